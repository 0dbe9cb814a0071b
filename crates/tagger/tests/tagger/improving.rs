//! Gazetteers, partial labels, transitions that read words, confidences of spans, and mistakes.

use trellium_tagger::{
    Corpus, Crf, Decoding, Fault, Gazetteer, Perceptron, Tagger, Templates, Training,
};

use crate::read;

fn templates(text: &str) -> Templates {
    text.parse().unwrap()
}

fn saved(training: &Training<'_>, corpus: &Corpus) -> Tagger {
    Tagger::from_bytes(&training.fit(corpus).unwrap().model.to_bytes().unwrap()).unwrap()
}

#[test]
fn a_gazetteer_finds_names_that_training_lacks_and_stays_with_the_model() {
    let corpus = read(
        "saw/O aa/B-P bb/I-P\nsaw/O cc/O dd/O\nsaw/O ee/B-P ff/I-P\nsaw/O gg/O hh/O\n".repeat(5),
    )
    .unwrap();
    let list = Gazetteer::new("places", ["AA BB", "ee ff", "Upper  Vale", "cc zz"]).unwrap();
    let first =
        saved(&Training::new().templates(templates("Uw:%x[0,0]\nB")).gazetteer(list), &corpus);
    for tagger in [&first, &saved(&Training::new().start(&first), &corpus)] {
        assert_eq!(tagger.worker().tag(&["saw", "upper", "vale"]).unwrap(), ["O", "B-P", "I-P"]);
        assert_eq!(tagger.worker().tag(&["saw", "upper", "valet"]).unwrap(), ["O", "O", "O"]);
    }
}

#[test]
fn partial_labels_add_up_to_whole_ones() {
    let corpus = read(
        "in/O New/B-P York/_ now/?\nin/_ New/? York/I-P now/O\nin/O|B-P Rome/B-P now/O\n".repeat(9),
    )
    .unwrap();
    let tagger = saved(&Training::new().trainer(Crf::new()).partial(true), &corpus);
    assert!(tagger.labels().eq(["B-P", "I-P", "O"]));
    assert_eq!(
        tagger.worker().tag(&["in", "New", "York", "now"]).unwrap(),
        ["O", "B-P", "I-P", "O"]
    );
    assert!(
        Training::new()
            .partial(true)
            .fit(&corpus)
            .unwrap_err()
            .to_string()
            .contains("only the CRF")
    );
}

#[test]
fn a_word_can_decide_a_transition() {
    // `same` keeps the label and `flip` changes it, which no sum of word and transition weights can say.
    let corpus = read(
        "a/A same/A flip/B\nb/B same/B flip/A\na/A flip/B same/B\nb/B flip/A same/A\n".repeat(5),
    )
    .unwrap();
    let trainers = || {
        [
            Training::new(),
            Training::new().trainer(Crf::new()),
            Training::new().trainer(Perceptron::new()),
        ]
    };
    for text in ["U00:%x[0,0]\nB01:%x[0,0]", "*:%X[ 0,0]\nb:%m[0,0,\"^.?.?\"]\nu:%t[0,0,\"\\u]\"]"]
    {
        for (training, again) in trainers().into_iter().zip(trainers()) {
            let first = saved(&training.templates(templates(text)), &corpus);
            for tagger in [&first, &saved(&again.start(&first), &corpus)] {
                assert_eq!(
                    tagger.worker().tag(&["b", "flip", "flip", "same", "flip"]).unwrap(),
                    ["B", "A", "B", "B", "A"]
                );
                let all = tagger
                    .worker()
                    .predict(&corpus.select(0..1), Decoding::new().n_best(9))
                    .unwrap();
                let shares =
                    Vec::from_iter(all[0].labellings().iter().filter_map(|each| each.probability));
                assert!(
                    shares.len() == 8
                        && shares.is_sorted_by(|a, b| a >= b)
                        && (shares.iter().sum::<f64>() - 1.0).abs() < 1e-4
                );
            }
        }
    }
}

#[test]
fn the_confidence_of_a_span_is_the_share_of_the_labellings_that_have_it() {
    let corpus =
        read("a/B-P b/I-P c/O\na/B-P b/B-Q c/I-Q\nc/O a/B-P b/I-P\nb/B-P a/O c/B-Q\n").unwrap();
    for text in ["Uw:%x[0,0]\nB", "Uw:%x[0,0]\nB\nSPANS", "Uw:%x[0,0]\nBw:%x[0,0]"] {
        let tagger =
            saved(&Training::new().trainer(Crf::new()).templates(templates(text)), &corpus);
        let decoding = Decoding::new().spans(true).confidence(true).n_best(1000).recall(1.0);
        for prediction in
            tagger.worker().predict(&tagger.split_lines("a b c a\nc a b\nb"), decoding).unwrap()
        {
            assert!(!prediction.spans().is_empty());
            for span in prediction.spans() {
                let with = prediction.labellings().iter().filter(|each| {
                    tagger.spans(&each.labels).contains(&(&span.kind, span.tokens.clone()))
                });
                let share: f64 = with.filter_map(|each| each.probability).sum();
                assert!(
                    (share - f64::from(span.confidence.unwrap())).abs() < 1e-4,
                    "{span:?} {share}"
                );
            }
        }
    }
}

#[test]
fn mistakes_are_told_apart() {
    let tagger = saved(
        &Training::new().templates(templates("Uw:%x[0,0]")),
        &read("p/B-P x/O q/B-Q r/I-Q\n".repeat(9)).unwrap(),
    );
    let truth = read("x/B-P x/O p/O x/O p/B-Q\nq/B-Q r/O x/O p/B-P\n").unwrap();
    let mistakes = tagger.review(&truth, Decoding::new()).unwrap().mistakes;
    let seen = Vec::from_iter(
        mistakes.iter().map(|each| (each.fault, &*each.place, each.context.join("|"))),
    );
    let expected = [
        (Fault::Missed, "in.txt:1", "|x| x p x p"),
        (Fault::Spurious, "in.txt:1", "x x |p| x p"),
        (Fault::WrongType, "in.txt:1", "x x p x |p|"),
        (Fault::WrongBoundary, "in.txt:2", "|q r| x p"),
    ];
    assert_eq!(seen, expected.map(|(fault, place, context)| (fault, place, context.to_owned())));
}

#[test]
fn each_fold_is_scored_by_a_tagger_that_has_not_seen_it() {
    let corpus = read("a/A b/B\na/A b/B\na/A c/C\n").unwrap();
    let folds = Training::new().cross_validate(&corpus, 3).unwrap();
    assert_eq!(Vec::from_iter(folds.iter().map(|fold| fold.score())), [1.0, 1.0, 0.5]);
}
