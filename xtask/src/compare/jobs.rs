//! The jobs.

use super::job::{Check, Cost, Job, Source};
use super::library::{SPARSE_FEATURES, SPARSE_LABELS};

/// The name, the heading and the jobs of each group.
pub(super) type Group = (&'static str, &'static str, fn() -> Vec<Job>);

pub(super) const GROUPS: [Group; 8] = [
    ("tagger", "Taggers", tagger),
    ("hmm", "Hidden Markov models", hmm),
    ("classifier", "Classifiers", classifier),
    ("pmi", "Collocations", pmi),
    ("python", "Python programs, on the stand-ins", python),
    ("chain", "Inference on chains", chain),
    ("start", "Start-up", start),
    ("kernel", "Other kernels, and the machine's limits", kernel),
];

pub(super) fn all() -> Vec<Job> {
    let named = |group, job: Job| Job { name: format!("{group}/{}", job.name), ..job };
    GROUPS
        .iter()
        .flat_map(|(group, _, jobs)| jobs().into_iter().map(move |job| named(group, job)))
        .collect()
}

const CRFSUITE: &str = "python-crfsuite";
const TRAIN_CRF: &str = "trellium tagger train @train.crfsuite -o %crf --algorithm crf --weights observed --l2 2 --json";
const TRAIN_POS: &str = "trellium tagger train @pos.txt -o %pos";
const TRAIN_MORPHOLOGY: &str = "trellium tagger train @morphology.txt -o %morphology";
const GIVEN_HMM: &str = "trellium hmm train @series.csv -o %hmm --start @series.json \
    --iterations 1 --fix start,transitions,weights,means,covariances";
const TRAIN_DENSE: &str = "trellium classifier train @dense.csv -o %dense --json";

/// Ours may be `margin` less accurate than the peer, and `lead` more.
fn accuracy(eval: &str, margin: f64, lead: f64) -> Check {
    let source = Source::After(format!("trellium {eval} --json"), "accuracy");
    Check { what: "accuracy", source, margin: -margin..=lead }
}

fn tagger() -> Vec<Job> {
    let objective = Check::within("objective", Source::Key("objective"), 2e-3);
    let eval = |model, data| format!("tagger eval %{model} @{data}.crfsuite --unconstrained");
    let crf = |name, title, data, l1: f64, l2: f64| {
        let ours = format!(
            "trellium tagger train @{data}.crfsuite -o %small --algorithm crf --weights observed \
             --l1 {l1} --l2 {l2} --json"
        );
        let peer = format!("run_crfsuite.py crf @{data}.crfsuite %peer {l1} {}", l2 / 2.0);
        Job::new(name, title, &ours).check(&objective).peer(CRFSUITE, &peer)
    };
    let perceptron = |name, title, data, test, epochs| {
        let ours = format!(
            "trellium tagger train @{data}.crfsuite -o %ap --algorithm perceptron --epochs {epochs}"
        );
        let peer = format!("perceptron @{data}.crfsuite @{test}.crfsuite %peer {epochs}");
        let check = accuracy(&eval("ap", test), 0.02, 0.1);
        Job::new(name, title, &ours)
            .check(&check)
            .peer(CRFSUITE, &format!("run_crfsuite.py {peer}"))
            .peer("crfs", &format!("rust {peer}"))
    };
    let predict = |name, title, data, option| {
        let ours =
            format!("trellium tagger predict %crf @{data}.crfsuite --unconstrained {option}");
        Job::new(name, title, &ours).after(TRAIN_CRF)
    };
    let same = |data| accuracy(&eval("crf", data), 0.005, 0.005);
    let tag = |name, title, data| {
        let peer = format!("tag @{data}.crfsuite %crfsuite");
        predict(name, title, data, "")
            .check(&same(data))
            .peer(CRFSUITE, &format!("run_crfsuite.py {peer}"))
            .peer("crfs", &format!("rust {peer}"))
    };
    let words = |name, title, ours, data| {
        let check = accuracy(&format!("tagger eval %pos @{data}"), 0.01, 0.05);
        let peer = format!("run_crfsuite.py tag_words @pos.txt @{data} %crfsuite-pos");
        Job::new(name, title, ours).after(TRAIN_POS).check(&check).peer(CRFSUITE, &peer)
    };
    let train = |name, title, rest| {
        Job::new(name, title, &format!("trellium tagger train -o %small @{rest}"))
    };
    vec![
        Job::new("crf", "CRF training", TRAIN_CRF)
            .check(&objective)
            .peer(CRFSUITE, "run_crfsuite.py crf @train.crfsuite %crfsuite 0 1")
            .headline(),
        perceptron("perceptron", "Perceptron, 10 epochs", "train", "test", 10).headline(),
        tag("tag", "Loading a model and tagging", "train").headline(),
        tag("load", "Loading a model for one sentence", "one"),
        Job {
            line: "library load %crf @one.crfsuite".to_owned(),
            ..tag("reload", "The same inside a program, as the peers are timed", "one")
        },
        predict("marginals", "Tagging with marginals", "test", "--confidence")
            .check(&same("test"))
            .peer(CRFSUITE, "run_crfsuite.py marginals @test.crfsuite %crfsuite"),
        predict("n-best", "The 10 best labellings", "test", "--n-best 10"),
        crf("l1", "CRF training with L1", "names", 0.5, 0.2),
        crf("2-labels", "CRF training, 2 labels", "2", 0.0, 2.0),
        perceptron("300-labels", "Perceptron, 300 labels", "300", "300", 5),
        words(
            "text",
            "Tagging plain text",
            "trellium tagger predict %pos @plain.txt --format text",
            "pos-test.txt",
        ),
        words(
            "sentence",
            "One short sentence a call",
            "library sentences %pos @pos-short.txt",
            "pos-short.txt",
        )
        .one_core(),
        train("defaults", "Training with no options, 300 sentences", "pos-few.txt"),
        train("large", "Training with no options, names", "named.txt"),
        train("unbroken", "The same without sentence breaks", "unbroken.txt"),
        train("large-crf", "A CRF on the default features", "entities.txt --algorithm crf"),
        Job::new("morphology", "Training with no options, hundreds of labels", TRAIN_MORPHOLOGY),
        Job::new(
            "morphology-tag",
            "Tagging with that model",
            "trellium tagger predict %morphology @morphology-test.txt",
        )
        .after(TRAIN_MORPHOLOGY),
        train("greek", "Training with no options, Greek letters", "pos-greek.txt"),
        train("svm", "Structured SVM training, items", "names.crfsuite"),
    ]
}

fn hmm() -> Vec<Job> {
    let likelihood = |source| Check::within("log-likelihood", source, 1e-8);
    let em = |name, title, peers: &[&'static str]| {
        let job = Job::new(name, title, &format!("library em @{name}.json"));
        peers.iter().fold(job, |job, &peer| {
            let program = if peer == "hmmlearn-rs" { "rust" } else { &format!("run_{peer}.py") };
            job.check(&likelihood(Source::Report)).peer(peer, &format!("{program} em @{name}.json"))
        })
    };
    let all = ["dynamax", "hmmlearn-rs", "hmmlearn"];
    let batched = ["dynamax", "hmmlearn-rs", "hmmlearn", "pomegranate"];
    // For each frame: every component's density and moments, and three products with transitions.
    let [states, components, d]: [usize; 3] = [8, 32, 13];
    let cost = |each: usize| Cost::Arithmetic("f64", components * each + 6 * states * states);
    let sum = |what| Check::within(what, Source::Report, 1e-6);
    vec![
        em("full", "EM iteration, 8 states × 4, full", &all).cost(cost(2 * d * (d + 3))).headline(),
        em("diag", "EM iteration, 8 states × 4, diagonal", &all).cost(cost(8 * d)).headline(),
        em("long", "EM iteration, one long sequence", &all).headline(),
        em("scalars", "EM iteration, short sequences, 1 dimension", &batched),
        em("wide", "EM iteration, 64 dimensions, full", &batched)
            .cost(Cost::Arithmetic("f64", 4 * 2 * 64 * 67)),
        em("categorical", "EM iteration, 8 states, 20 symbols", &["dynamax", "hmmlearn"]),
        em("poisson", "EM iteration, 8 states, 3 columns of counts", &["dynamax", "hmmlearn"]),
        em("gaps", "EM iteration, 8 states × 4, full, 5% missing", &[]),
        Job::new("decode", "Decoding one series", "library decode @series.json")
            .check(&sum("sum of states"))
            .peer("hmmlearn", "run_hmmlearn.py decode @series.json"),
        Job::new("filter", "Filtering one series", "library filter @series.json")
            .check(&sum("time in state 0"))
            .peer("dynamax", "run_dynamax.py filtering @series.json"),
        Job::new(
            "read",
            "Reading CSV for a likelihood",
            "trellium hmm eval %hmm @series.csv --json",
        )
        .after(GIVEN_HMM)
        .check(&likelihood(Source::Key("log_likelihood")))
        .peer("pandas, hmmlearn", "run_hmmlearn.py score_csv @series.json @series.csv"),
        Job::new(
            "write",
            "Writing posteriors as CSV",
            "trellium hmm predict %hmm @series.csv --posteriors",
        )
        .after(GIVEN_HMM)
        .check(&Check::within("lines", Source::Lines, 0.0))
        .peer("pandas, hmmlearn", "run_hmmlearn.py posteriors_csv @series.json @series.csv %peer"),
        Job::new(
            "defaults",
            "A whole fit, 5 states",
            "trellium hmm train @series.csv -o %small --states 5",
        ),
    ]
}

fn classifier() -> Vec<Job> {
    // Ours must get as low as the peer does, and may get lower where the peer stops early.
    let objective =
        Check { what: "objective", source: Source::Key("objective"), margin: -0.05..=1e-4 };
    let fit = |name, title, data, penalty, solvers: &[&'static str]| {
        let options = if penalty == "l1" { "--l1 1 --l2 0" } else { "--l2 1" };
        let ours = format!("trellium classifier train @{data} -o %small {options} --json");
        solvers.iter().fold(Job::new(name, title, &ours), |job, &peer| {
            let solver = peer.trim_start_matches("scikit-learn ");
            job.check(&objective)
                .peer(peer, &format!("run_sklearn.py fit @{data} {solver} {penalty}"))
        })
    };
    let [newton, lbfgs, cholesky, saga] = [
        "scikit-learn newton-cg",
        "scikit-learn lbfgs",
        "scikit-learn newton-cholesky",
        "scikit-learn saga",
    ];
    let text = |name, title| {
        let ours = format!(
            "trellium classifier train @texts-{name}.csv -o %small --label label --text text"
        );
        let files = format!("@texts-{name}.csv @texts-{name}-test.csv");
        Job::new(name, title, &ours)
            .check(&accuracy(&format!("classifier eval %small @texts-{name}-test.csv"), 0.02, 0.5))
            .peer("scikit-learn TF-IDF, SVM", &format!("run_sklearn.py fit_text {files}"))
            .peer("fastText", &format!("run_fasttext.py fit {files} %peer"))
    };
    vec![
        fit("softmax", "Softmax regression, sparse", "tokens.svm", "l2", &[newton]).headline(),
        Job::new(
            "rival",
            "The same, checked by accuracy",
            "trellium classifier train @tokens.svm -o %small --l2 1",
        )
        .check(&accuracy("classifier eval %small @tokens.svm", 0.002, 0.02))
        .peer("LIBLINEAR", "run_sklearn.py liblinear @tokens.svm"),
        fit("small", "Softmax regression, small and sparse", "names.svm", "l2", &[newton, lbfgs]),
        fit("l1", "Softmax regression with L1", "few.svm", "l1", &[saga]),
        fit("dense", "Softmax regression, 40 dense columns", "dense.csv", "l2", &[lbfgs, cholesky]),
        text("questions", "Training on texts: questions"),
        text("sentiment", "Training on texts: sentiment"),
        text("banking", "Training on texts: 77 intents"),
        text("emotion", "Training on texts: tweets"),
        text("senses", "Training on texts: word senses"),
        Job::new(
            "predict",
            "Probabilities from CSV to CSV",
            "trellium classifier predict %dense @dense.csv",
        )
        .after(TRAIN_DENSE)
        .check(&accuracy("classifier eval %dense @dense.csv", 0.002, 0.002))
        .peer("pandas, scikit-learn", "run_sklearn.py predict_csv @dense.csv %peer"),
    ]
}

fn pmi() -> Vec<Job> {
    let pairs = |text, window| {
        let line = format!("trellium pmi @{text} --tokens --window {window} --summary --json");
        Check::within("distinct pairs", Source::After(line, "distinct_pairs"), 1e-4)
    };
    let bigrams = |name, title, text, options| {
        Job::new(name, title, &format!("trellium pmi @{text} {options}"))
            .check(&pairs(text, 1))
            .peer("gensim", &format!("run_counts.py gensim @{text}"))
            .peer("NLTK", &format!("run_counts.py nltk @{text}"))
    };
    vec![
        bigrams("bigrams", "Bigram PMI", "english.txt", "").headline(),
        bigrams("tokens", "Bigram PMI, split at white space", "prose.txt", "--tokens"),
        bigrams("greek", "Bigram PMI, Greek letters", "greek.txt", ""),
        Job::new("window", "PMI in a window of 10", "trellium pmi @prose.txt --tokens --window 10")
            .check(&pairs("prose.txt", 10))
            .peer("NLTK", "run_counts.py nltk @prose.txt 10"),
        Job::new(
            "vectors",
            "Word vectors",
            "trellium vectors @english.txt -o %vectors --min-count 5 --json",
        )
        .check(&Check::within("words", Source::Key("words"), 0.1))
        .peer("gensim word2vec", "run_counts.py word2vec @english.txt %peer"),
        Job::new("write", "Writing every pair", "trellium pmi @prose.txt --top all --min-count 1"),
        Job::new(
            "memory",
            "A window of 2 in 64 MB",
            "trellium pmi @english.txt --window 2 --memory 64M",
        ),
    ]
}

/// Both sides run the same script.
fn python() -> Vec<Job> {
    const FIT: &str = "stand_in.py run_tutorial.py fit @entities.txt %tutorial";
    let both = |name, title, peer, line: &str, what, margin| {
        let check = Check::within(what, Source::Report, margin);
        Job::new(name, title, &format!("stand_in.py {line}")).check(&check).peer(peer, line)
    };
    let crf = |name, title, what| {
        let line = format!("run_tutorial.py {name} @entities-test.txt %tutorial");
        both(name, title, "sklearn-crfsuite", &line, what, 0.005).after(FIT)
    };
    let em = |name, title| {
        let line = format!("run_hmmlearn.py em @{name}.json 10");
        both(name, title, "hmmlearn", &line, "log-likelihood", 1e-8)
    };
    let files = "@entities.txt @entities-test.txt";
    vec![
        Job::new("fit", "CRF.fit on feature dicts", FIT)
            .check(&Check { what: "objective", source: Source::Report, margin: -0.05..=1e-5 })
            .peer("sklearn-crfsuite", "run_tutorial.py fit @entities.txt %peer"),
        Job::new(
            "rival",
            "The same fit, checked by accuracy",
            &format!("stand_in.py run_tutorial.py fit_and_score {files} %small"),
        )
        .check(&Check::within("accuracy", Source::Report, 0.005))
        .peer("underthesea-core", &format!("run_tutorial.py rival {files} %underthesea")),
        crf("predict", "CRF.predict", "accuracy").peer(
            "underthesea-core",
            "run_tutorial.py rival_predict @entities-test.txt %underthesea",
        ),
        crf("marginals", "CRF.predict_marginals", "expected O"),
        em("diag", "GMMHMM.fit, 10 steps"),
        em("long", "GaussianHMM.fit, 10 steps on one long sequence"),
        em("poisson", "PoissonHMM.fit, 10 steps"),
        both(
            "calls",
            "GaussianHMM.predict, ten frames a call",
            "hmmlearn",
            "run_hmmlearn.py calls @calls.json",
            "sum of states",
            0.0,
        )
        .one_core(),
    ]
}

fn chain() -> Vec<Job> {
    let routines = [
        ("viterbi", "Viterbi", "best score", 2),
        ("forward-backward", "Forward-backward", "log Z", 4),
    ];
    let sizes = [2, 10, 17, 48, 300].map(|labels| ("chain", labels));
    let mut jobs = Vec::new();
    for (routine, title, what, operations) in routines {
        for (kind, labels) in sizes.into_iter().chain([("batch", 4), ("batch", 10), ("batch", 17)])
        {
            for (precision, margin) in [("f32", 1e-5), ("f64", 1e-10)] {
                let (input, batch) = (format!("@{kind}-{labels}.json"), kind == "batch");
                let job = Job::new(
                    &format!("{routine}/{}{labels}/{precision}", if batch { "batch-" } else { "" }),
                    &format!(
                        "{title}, {}{labels} labels, {precision}",
                        if batch { "batch, " } else { "" }
                    ),
                    &format!("library {routine} {input} {kind} {precision}"),
                );
                let peer = format!("run_hmmlearn.py {} {input}", routine.replace('-', "_"));
                let job = job
                    .check(&Check::within(what, Source::Report, margin))
                    .peer("hmmlearn, f64", &peer);
                let headline = labels == 48 && precision == "f32";
                let cost = Cost::Arithmetic(precision, operations * labels * labels);
                let cost = (precision == "f32" && (batch || labels >= 48)).then_some(cost);
                jobs.push(Job { headline, cost, ..job.one_core() });
            }
        }
    }
    jobs
}

fn start() -> Vec<Job> {
    vec![
        Job::new("pmi", "pmi on one line", "trellium pmi @tiny.txt --min-count 1"),
        Job::new(
            "tagger",
            "tagger predict on one line",
            "trellium tagger predict %pos @tiny.txt --format text",
        )
        .after(TRAIN_POS),
        Job::new(
            "hmm",
            "hmm train on a tiny table",
            "trellium hmm train @tiny.csv -o %small --states 2",
        ),
    ]
}

fn kernel() -> Vec<Job> {
    let sparse = Cost::Memory(SPARSE_FEATURES * SPARSE_LABELS * size_of::<f32>());
    let jobs = [
        Job::new("mplp", "MPLP on grids of 10 × 10 nodes, 8 labels", "library mplp"),
        Job::new("scores", "Sparse scores from a large table of weights", "library scores")
            .cost(sparse),
        Job::new("axpy", "Adding long vectors, as the optimiser does", "library axpy")
            .cost(Cost::Memory(24)),
        Job::new("f32", "Peak multiply-adds, f32", "library fma f32"),
        Job::new("f64", "Peak multiply-adds, f64", "library fma f64"),
        Job::new("memory", "Peak memory traffic", "library memory"),
    ];
    jobs.map(Job::one_core).into()
}
