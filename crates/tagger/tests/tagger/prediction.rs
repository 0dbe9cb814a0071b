//! Decoding, spans and scores.

use trellium_tagger::{
    Corpus, Crf, Decoding, Perceptron, Prediction, Scheme, Skip, SkipChain, Tagger, Templates,
    Training,
};

use crate::read;

fn word_only(extra: &str) -> Templates {
    format!("U:%x[0,0]\n{extra}").parse().unwrap()
}

fn crf(text: &str, extra: &str) -> Tagger {
    Training::new()
        .trainer(Crf::new().l2(0.01))
        .templates(word_only(extra))
        .fit(&read(text).unwrap())
        .unwrap()
        .model
}

fn predict(tagger: &Tagger, text: &str, decoding: Decoding) -> Prediction {
    tagger.worker().predict(&read(text).unwrap(), decoding).unwrap().remove(0)
}

fn spelt(tagger: &Tagger, labels: &[u32]) -> String {
    labels.iter().map(|&label| tagger.label(label)).collect::<Vec<_>>().join(" ")
}

const NAMES: &str =
    "Ann/B-PER Lee/I-PER saw/O New/B-LOC York/I-LOC\nAnn/B-PER left/O\nsaw/O Ann/B-PER Ann/B-PER\n";

#[test]
fn spans_are_well_formed_by_default() {
    let tagger = crf(NAMES, "");
    let best = |decoding| spelt(&tagger, &predict(&tagger, "Ann/_ York/_", decoding).best().labels);
    assert_eq!(best(Decoding::new().unconstrained(true)), "B-PER I-LOC");
    assert_ne!(best(Decoding::new()), "B-PER I-LOC");
}

/// With O and B, I for two kinds, each scheme allows 11 labellings of two tokens: 3 × 3, and one
/// more for each kind.
#[test]
fn n_best_lists_every_legal_labelling_once_and_agrees_with_the_confidences() {
    let iob1 = "Ann/I-PER Lee/I-PER saw/O York/I-LOC York/B-LOC\nsaw/O Ann/I-PER Ann/B-PER\n";
    for (text, scheme, extra) in [
        (NAMES, Scheme::Iob2, "B"),
        (NAMES, Scheme::Iob2, "B\nSPANS"),
        (iob1, Scheme::Iob1, "B\nSPANS"),
    ] {
        let tagger = crf(text, extra);
        assert_eq!(tagger.scheme(), Some(scheme));
        let all = predict(&tagger, "Ann/_ new/_", Decoding::new().n_best(99).confidence(true));
        let mut distinct: Vec<_> = all.labellings().iter().map(|each| &each.labels).collect();
        distinct.sort();
        distinct.dedup();
        assert_eq!((all.labellings().len(), distinct.len()), (11, 11));
        let mass = |keep: &dyn Fn(&[u32]) -> bool| -> f64 {
            all.labellings()
                .iter()
                .filter(|each| keep(&each.labels))
                .filter_map(|each| each.probability)
                .sum()
        };
        assert!((mass(&|_| true) - 1.0).abs() < 1e-5);
        assert!(
            (mass(&|labels| labels[1] == all.best().labels[1])
                - f64::from(all.best().confidences[1]))
            .abs()
                < 1e-5
        );
        assert_eq!(
            tagger.evaluate(&read(text).unwrap(), Decoding::new()).unwrap().confusion.errors(),
            0
        );
    }
}

#[test]
fn schemes_are_told_apart_and_a_stray_violation_is_reported() {
    let stray = format!("{NAMES}saw/O York/I-LOC\n");
    let cases = [
        (&stray[..], Some((Scheme::Iob2, 1, Some("in.txt:4")))),
        ("a/I-X b/I-X c/B-X d/O e/I-Y\n", Some((Scheme::Iob1, 0, None))),
        ("a/B-X b/L-X c/U-X d/O\n", Some((Scheme::Bioes, 0, None))),
        ("a/B b/E c/S d/M\n", Some((Scheme::Bioes, 2, Some("in.txt:1")))),
        ("a/IN b/NN c/O\n", None),
    ];
    for (text, expected) in cases {
        let spans = Training::new().fit(&read(text).unwrap()).unwrap().spans;
        assert_eq!(
            spans.as_ref().map(|spans| (
                spans.scheme,
                spans.violations,
                spans.first_violation.as_deref()
            )),
            expected
        );
    }
}

#[test]
fn fixed_labels_are_kept_and_steer_the_rest() {
    for extra in ["B", "B\nSPANS"] {
        let (tagger, fixed) = (crf(NAMES, extra), Decoding::new().fixed(true));
        assert_eq!(
            spelt(&tagger, &predict(&tagger, "Ann/_ Lee/I-LOC left/O|I-PER", fixed).best().labels),
            "B-LOC I-LOC O"
        );
        let refusal =
            |text| tagger.worker().predict(&read(text).unwrap(), fixed).unwrap_err().to_string();
        assert!(refusal("a O\nb I-LOC\n").starts_with("in.txt:2: no well-formed labelling"));
        assert!(
            refusal("a O\nb B-ORG\n").starts_with("in.txt:2: the model has no label \"B-ORG\"")
        );
    }
}

/// The tagger says B-PER I-PER O B-LOC I-LOC O. By conlleval's rules the truth has four spans: an I
/// after O starts one, and so does an I of another kind.
#[test]
fn span_scores_follow_conlleval_and_every_token_counts() {
    let truth = read("Ann/I-PER Lee/I-PER saw/O New/B-LOC York/I-ORG left/B-NEW\n").unwrap();
    let scores = crf(NAMES, "B").evaluate(&truth, Decoding::new()).unwrap();
    let spans = scores.spans().unwrap();
    assert_eq!((spans.precision, spans.recall, spans.support), (0.5, 0.25, 4));
    assert_eq!((scores.confusion.errors(), scores.known.tokens, scores.unknown.tokens), (3, 6, 0));
}

#[test]
fn the_order_of_calls_does_not_matter() {
    let (tagger, corpus) = (crf(NAMES, "B"), read(NAMES).unwrap());
    let (mut worker, marginals) = (tagger.worker(), Decoding::new().confidence(true));
    let before = worker.predict(&corpus, marginals).unwrap();
    assert_eq!(worker.tag(&["Ann", "left"]).unwrap(), ["B-PER", "O"]);
    assert!(worker.tag(&[""; 0]).unwrap().is_empty());
    assert_eq!(worker.predict(&corpus, marginals).unwrap(), before);
}

fn items(values: [f32; 2]) -> Corpus {
    let mut corpus = Corpus::new();
    for round in 0..20 {
        let token = |class: usize| [("size", values[class] + round as f32 * 1e-3), ("bias", 1.0)];
        corpus.push_items(&[token(round % 2)], &[["A", "B"][round % 2]]).unwrap();
    }
    corpus
}

#[test]
fn negative_and_huge_values_are_learnt_or_named() {
    for values in [[-3.0, -1.0], [1e4, 3e4], [1.6e9, 1.7e9]] {
        let corpus = items(values);
        let tagger = Training::new().trainer(Crf::new().l2(1e-4)).fit(&corpus).unwrap().model;
        assert_eq!(
            tagger.evaluate(&corpus, Decoding::new()).unwrap().confusion.errors(),
            0,
            "{values:?}"
        );
        let both = tagger.worker().predict(&corpus, Decoding::new().n_best(2)).unwrap().remove(0);
        assert!(
            (both.labellings().iter().filter_map(|each| each.probability).sum::<f64>() - 1.0).abs()
                < 1e-4
        );
    }
    let refusal = Training::new().trainer(Crf::new()).fit(&items([1.0, 1.7e19])).unwrap_err();
    assert!(refusal.to_string().starts_with("sentence 2: feature \"size\" has the value 1.7e19"));
    // Zeros say nothing of a feature's size.
    let mut corpus = Corpus::new();
    for (size, label) in [(0.0, "A"); 40].into_iter().chain([(3e6, "B"); 3]) {
        corpus.push_items(&[[("size", size), ("bias", 1.0)]], &[label]).unwrap();
    }
    let tagger = Training::new().trainer(Crf::new()).fit(&corpus).unwrap().model;
    assert_eq!(tagger.evaluate(&corpus, Decoding::new()).unwrap().confusion.errors(), 0);
}

/// The last label copies the first, across tokens that are all alike. A chain cannot carry that.
#[test]
fn skip_edges_learn_what_a_chain_cannot() {
    let cases = [
        (Skip::TwoApart, "a/A x/O y/A\nb/B x/O y/B\n"),
        (Skip::Repeat, "a/C y/A x/O x/O Y/A\nb/D y/B x/O x/O Y/B\n"),
    ];
    for (skip, text) in cases {
        let corpus = read(text).unwrap();
        let errors = |skips: &[Skip]| {
            let tagger = SkipChain::new(skips)
                .perceptron(Perceptron::new().epochs(40))
                .fit(&word_only("B"), &corpus)
                .unwrap();
            tagger.evaluate(&corpus).unwrap().0.confusion.errors()
        };
        assert!(errors(&[]) > 0 && errors(&[skip]) == 0, "{skip:?}");
    }
}
