//! Saved models and JSON parameters.

use std::io::Write;
use std::path::{Path, PathBuf};

use proptest::prelude::*;
use proptest::sample::{Index, select};
use trellium_gmm_hmm::*;
use trellium_io::{FileFormat, Text};

use crate::em::shapes;
use crate::support::*;

fn fixture() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/gmm_hmm/version-1.hmm")
}

/// Uses a model in every way. Errors are fine; panics and NaN are not.
fn exercise(model: &Hmm) {
    let values = [model.sample(4, 1).1, [f64::NAN, 0.5].repeat(model.shape().dimensions)].concat();
    if let Ok(log_likelihood) = model.log_likelihood(&values) {
        assert!(log_likelihood.is_finite());
        assert!(model.worker().posteriors(&values).unwrap().iter().all(|p| p.is_finite()));
        model.decode(&values).unwrap();
    }
    assert!(model.filter().forecast().nth(1).unwrap().covariance.iter().all(|c| c.is_finite()));
}

#[test]
fn a_version_1_file_gives_the_same_predictions() {
    let Saved { schema, model: Model::Classes(classes), .. } = Saved::load(fixture()).unwrap()
    else {
        panic!()
    };
    assert_eq!(
        (schema.columns.join(" "), schema.sequence, schema.label),
        ("c1 c2".into(), Some("utterance".into()), Some("speaker".into()))
    );
    let data =
        Sequences::new(vec![1.8, -0.2, 1.9, -0.3, 1.5, -0.4, 0.2, -0.9, 0.3, -1.0], 2, &[3, 2])
            .unwrap();
    // Computed from the file's parameters by hmmlearn 0.3.3.
    let expected = [-0.1797611607, -31.7656591439, -85.2448534034, 2.1472874845];
    assert_close(&classes.log_likelihoods(&data).unwrap(), &expected, 1e-9);
    assert_eq!(classes.predict(&data).unwrap(), ["1", "2"]);
}

#[test]
fn every_cut_and_flipped_bit_is_refused() {
    let (bytes, file) =
        (std::fs::read(fixture()).unwrap(), tempfile::NamedTempFile::new().unwrap());
    for at in 0..bytes.len() {
        let mut flipped = bytes.clone();
        flipped[at] ^= 1 << (at % 8);
        for damaged in [&bytes[..at], &flipped] {
            std::fs::write(&file, damaged).unwrap();
            assert!(Saved::load(&file).is_err(), "byte {at}");
        }
    }
}

#[test]
fn json_may_leave_out_what_a_simple_model_does_not_need() {
    let read = |rest: &str| {
        let text =
            format!(r#"{{"start": [1, 0], "transitions": [[0.666, 0.333], [0, 1]], {rest}}}"#);
        Hmm::from_json(Text::new("start.json", text)).map_err(|error| error.to_string())
    };
    for (rest, form) in [
        (
            r#""means": [[0, 1], [2, 3]], "covariances": [[[4, 0], [0, 4]], [[9, 0], [0, 9]]]"#,
            Covariance::Full,
        ),
        (r#""means": [[0, 1], [2, 3]], "covariances": [[4, 4], [9, 9]]"#, Covariance::Diag),
        (r#""means": [[[0, 1]], [[2, 3]]], "covariances": [[4], [9]]"#, Covariance::Spherical),
    ] {
        let model = read(rest).unwrap();
        assert_eq!(
            model.shape(),
            Shape { states: 2, mixtures: 1, dimensions: 2, covariance: form }
        );
        assert_eq!(model.covariance_matrix(1).as_slice(), [9.0, 0.0, 0.0, 9.0]);
        assert_close(&model.parameters().transitions, &[2.0 / 3.0, 1.0 / 3.0, 0.0, 1.0], 1e-15);
    }
    for (rest, expected) in [
        (r#""means": [0, 1]"#, "start.json: the key \"covariances\" is missing"),
        (r#""means": [[0, 1], [2]], "covariances": [1, 1]"#, "rows of \"means\" differ"),
        (
            r#""means": [0, 1, 2], "covariances": [1, 1, 1]"#,
            "\"start\" has the shape [2], expected [3]",
        ),
        (r#""means": [0, null], "covariances": [1, 1]"#, "\"means\" holds \"null\""),
        (r#""means": [0, 1], "covariances": [1, 0]"#, "covariances[1] is not positive definite"),
        (r#""means": [0, 1],"#, "line 1"),
    ] {
        let message = read(rest).unwrap_err();
        assert!(message.contains(expected), "{message}");
    }
}

proptest! {
    #![proptest_config(cases(32))]

    #[test]
    fn saving_keeps_every_bit_and_json_every_digit(shape in shapes(), seed: u64) {
        let (model, file) = (random_model(shape, &mut random(seed)), tempfile::NamedTempFile::new().unwrap());
        let schema = Schema { columns: vec!["é".into(); shape.dimensions], ..Schema::default() };
        Saved::new(schema.clone(), Model::Single(model.clone())).save(&file).unwrap();
        let loaded = Saved::load(&file).unwrap();
        assert_eq!((&loaded.schema, loaded.model.models()[0].parameters()), (&schema, model.parameters()));
        let read = Hmm::from_json(Text::new("model.json", model.to_json().to_string())).unwrap();
        assert_same_model(read.parameters(), model.parameters(), 1e-14);
    }
}

proptest! {
    #![proptest_config(cases(500))]

    #[test]
    fn nonsense_under_a_valid_checksum_is_refused_or_harmless(
        edits in proptest::collection::vec((any::<Index>(), select(&[0_u8, 1, 2, 9, 0x3f, 0x60, 0x7f, 0x80, 0xff][..])), 1..4),
    ) {
        let format = FileFormat::new("hmm", 1);
        let mut payload = format.load(fixture(), |payload| Ok(payload.rest().to_vec())).unwrap();
        edits.iter().for_each(|(at, byte)| *at.get_mut(&mut payload) = *byte);
        match Saved::from_bytes(&format.to_bytes(|out| out.write_all(&payload)).unwrap()) {
            Ok(saved) => saved.model.models().iter().for_each(exercise),
            Err(error) => assert!(error.to_string().contains("invalid"), "{error}"),
        }
    }

    #[test]
    fn edited_json_is_refused_or_harmless(
        shape in shapes(),
        edits in proptest::collection::vec((any::<Index>(), select(&["0", "-1", "1e300", "1e-300", "1e99", "[]", "[[]]", "[1]", "null", "\"\"", ""][..])), 1..4),
    ) {
        let json = random_model(shape, &mut random(1)).to_json().to_string();
        let mut pieces: Vec<&str> = json.split_inclusive(['[', ']', ',', ':']).flat_map(|piece| <[_; 2]>::from(piece.split_at(piece.len() - 1))).collect();
        edits.iter().for_each(|(at, text)| *at.get_mut(&mut pieces) = text);
        match Hmm::from_json(Text::new("start.json", pieces.concat())) {
            Ok(model) => exercise(&model),
            Err(error) => assert!(error.to_string().starts_with("start.json"), "{error}"),
        }
    }
}
