//! Classifiers from files, and as files.

use std::io::{Read, Write};
use std::path::Path;

use proptest::prelude::*;
use trellium_io::{FileFormat, Text};
use trellium_loglinear::{Cases, Classifier, Error, Reading, Softmax};

use crate::{assert_close, seeded};

const TABLE: &str = "\
label,size,colour,text
pear,1.5,green,a sweet ripe pear
plum,0.5,blue,one small sour plum
pear,,green,not a sour one
fig,0.75,,very sweet and small
plum,0.25,green,a hard sour thing
";

fn train(name: &str, contents: &str) -> Result<Classifier, Error> {
    let set = Reading::new().training_set(Text::new(name, contents))?;
    Ok(set.fit(&Softmax::new().iterations(100))?.model)
}

fn probabilities(classifier: &Classifier, contents: &str) -> Result<Vec<f64>, Error> {
    classifier.probabilities(&classifier.read(Text::new("new", contents), &Reading::new())?)
}

#[test]
fn a_gap_in_training_counts_as_the_mean_of_its_column() {
    let table = "size,label\n0,a\n,b\n6,a\n3,b\n";
    let set = Reading::new().training_set(Text::new("a.csv", table)).unwrap();
    assert_eq!(Vec::from_iter(set.cases().features().row(1).iter()), [(0, 3.0), (1, 1.0)]);
}

#[test]
fn a_row_gets_the_documented_features() {
    let set = Reading::new().presence(true).training_set(Text::new("a.csv", TABLE)).unwrap();
    let classifier = set.fit(&Softmax::new()).unwrap().model;
    let new = Text::new("new", "text,colour,size\n\"Sweet, sweet ripe KIWI\",red,NA");
    let cases = classifier.read(new, &Reading::new()).unwrap();
    let named = cases.features().row(0).iter().map(|(id, x)| (&classifier.feature_names()[id], x));
    let expected = [
        ("size", 0.75),
        ("size is missing", 1.0),
        ("text:sweet", 1.0),
        ("text:sweet ripe", 1.0),
        ("text:ripe", 1.0),
    ];
    assert_eq!(named.collect::<Vec<_>>(), expected);
    assert!(cases.notes()[0].contains("\"red\""));

    let (why, p) =
        (classifier.explain(&cases, 0).unwrap(), classifier.probabilities(&cases).unwrap());
    let sum: f64 = why.contributions.iter().map(|term| term.contribution).sum();
    assert_close(&[why.bias + sum], &[(p[why.best] / p[why.rival]).ln()], 1e-12);
}

#[test]
fn a_pipe_gives_the_same_rows_as_they_arrive() {
    let files = [
        (
            TABLE,
            ["id,size,colour,text\nk1,1,green,sour\nk2,2,blue,ripe\n", "k2,3,,fig\n\n", "k2,,,a"],
        ),
        ("a 1:1\nb 2:1\n", ["a 1:2 # k1\nb 2:1 # k2\n", "1:1 2:3\n", "2:1"]),
        (
            "label,text\na,a sweet ripe pear\nb,one small sour plum\n",
            ["a pear\nsour\n", "plum\n", "one"],
        ),
    ];
    for (training, parts @ [first, second, third]) in files {
        let (classifier, reading) = (train("in", training).unwrap(), Reading::new());
        let whole = classifier.read(Text::new("new", parts.concat()), &reading).unwrap();
        let pipe = first.as_bytes().chain(second.as_bytes()).chain(third.as_bytes());
        let (mut lengths, mut found, mut ids) = (Vec::new(), Vec::new(), Vec::new());
        let keep = |cases: Cases| {
            lengths.push(cases.len());
            ids.extend((0..cases.len()).map(|row| cases.id(row).to_owned()));
            classifier.probabilities(&cases).map(|more| found.extend(more))
        };
        classifier.read_pieces(Text::from_reader("new", pipe, None), &reading, keep).unwrap();
        assert_eq!(lengths, [2, 1, 1]);
        assert_eq!(found, classifier.probabilities(&whole).unwrap());
        assert!(training != TABLE || ids == ["k1", "k2", "k2", "k2"], "{ids:?}");
    }
}

#[test]
fn svmlight_ids_near_2_to_the_64_are_names() {
    let classifier =
        train("a", "+1 18446744073709551615:1\n-1 18446744073709551616:1\n1 7:1\n").unwrap();
    assert!(classifier.labels().iter().eq(["-1", "1"]));
    assert_eq!(classifier.model().features(), 3);
}

#[test]
fn a_version_1_classifier_still_opens() {
    // Trained on TABLE. The expected values are scikit-learn's, on the same features.
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/loglinear/version-1.classifier");
    let found =
        probabilities(&Classifier::load(path).unwrap(), "size,colour,text\n1,green,a sour plum");
    assert_close(&found.unwrap(), &[0.080208, 0.448205, 0.471587], 1e-5);
}

#[test]
fn a_column_named_like_a_category_has_a_feature_of_its_own() {
    let table = "a,a=u,label\nu,2,x\nv,3,y\nu,5,y\n";
    let set = Reading::new().training_set(Text::new("a.csv", table)).unwrap();
    assert_eq!(set.cases().features().width(), 3);
}

#[test]
fn a_classifier_goes_on_from_a_start_and_keeps_its_other_words() {
    let start = train("a.csv", TABLE).unwrap();
    let more = "label,size,colour,text\nplum,1,blue,a plum\nfig,2,red,a fig\npear,3,green,a pear\n";
    let set = Reading::new().text("text").training_set(Text::new("b.csv", more)).unwrap();
    let next = set.start(&start).unwrap().fit(&Softmax::new()).unwrap().model;
    let sour = |of: &Classifier| of.model().weights_of(of.feature_names().id("text:sour").unwrap());
    assert_eq!(sour(&next), sour(&start));
    assert!(next.feature_names().id("text:fig").is_some());
}

proptest! {
    #![proptest_config(seeded(400))]

    #[test]
    fn any_file_trains_or_gets_a_message(
        contents in "(([ab01]|-2.5|1e60|NA|qid:1|cost:0|1:1|2:-3)([, ]([ab01]|2:1|1:.5|qid:2)){0,2}\n){0,6}"
    ) {
        match train("f", &contents) {
            Ok(classifier) => prop_assert!(probabilities(&classifier, &contents)?.iter().all(|p| (0.0..=1.0).contains(p))),
            Err(error) => prop_assert!(error.to_string().starts_with("f:"), "{}", error),
        }
    }

    #[test]
    fn a_model_with_a_right_checksum_is_sound_or_refused(
        edits in prop::collection::vec((any::<prop::sample::Index>(), any::<u8>()), 0..3)
    ) {
        const SMALL: &str = "label,x,c,t\na,1,u,p q\nb,2,v,q r\n";
        let (format, classifier) = (FileFormat::new("classifier", 2), train("a.csv", SMALL)?);
        let bytes = classifier.to_bytes()?;
        prop_assert_eq!(probabilities(&Classifier::from_bytes(&bytes)?, SMALL)?, probabilities(&classifier, SMALL)?);
        let mut payload = format.from_bytes(&bytes, |payload| Ok(payload.rest().to_vec()))?;
        edits.into_iter().for_each(|(at, byte)| *at.get_mut(&mut payload) = byte);
        let bytes = format.to_bytes(|writer| writer.write_all(&payload))?;
        if let Ok(found) = Classifier::from_bytes(&bytes).and_then(|edited| probabilities(&edited, SMALL)) {
            prop_assert!(found.iter().all(|p| (0.0..=1.0).contains(p)));
        }
    }
}
