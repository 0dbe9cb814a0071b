//! A model that python-crfsuite 0.9.12 wrote, and the answers that it gave.

use trellium_io::{Source, Text};
use trellium_tagger::crfsuite::ModelFile;
use trellium_tagger::{Decoding, Format, Reader, Tagger};

const FILE: &[u8] = include_bytes!("weather.crfsuite");

#[test]
fn it_tags_as_crfsuite_does() {
    let tagger = Tagger::from_bytes(FILE).unwrap();
    let text = Text::new("in.txt", "sun\twalk\tshop:0.5\nrain\tclean\nfog\ta\\:b\n");
    let corpus = Reader::new().format(Format::Crfsuite).read_text(text).unwrap();
    for tagger in [Tagger::from_bytes(&tagger.to_bytes().unwrap()).unwrap(), tagger] {
        let predictions =
            tagger.worker().predict(&corpus, Decoding::new().confidence(true)).unwrap();
        let best = predictions[0].best();
        assert!(best.labels.iter().map(|&label| tagger.label(label)).eq(["sun", "rain", "fog"]));
        for (found, expected) in best.confidences.iter().zip([0.799405, 0.818032, 0.707837]) {
            assert!((found - expected).abs() < 1e-5);
        }
        assert!(
            (tagger.worker().probability(&corpus, &best.labels).unwrap() - 0.483853).abs() < 1e-5
        );
    }
}

#[test]
fn the_tables_of_strings_are_written_byte_for_byte() {
    let model = ModelFile::from_bytes(FILE, &Source::from("weather")).unwrap();
    let written = model.to_bytes().unwrap();
    let tables = |file: &[u8]| {
        let [start, end] =
            [32, 40].map(|at| u32::from_le_bytes(file[at..at + 4].try_into().unwrap()));
        file[start as usize..end as usize].to_vec()
    };
    assert_eq!(tables(&written), tables(FILE));
    assert_eq!(ModelFile::from_bytes(&written, &Source::from("written")).unwrap(), model);
}

#[test]
fn damage_is_an_error_and_never_a_panic() {
    for at in 4..FILE.len() {
        assert!(Tagger::from_bytes(&FILE[..at]).unwrap_err().to_string().contains("CRFsuite"));
        let mut changed = FILE.to_vec();
        changed[at] ^= 0xC1;
        assert!(Tagger::from_bytes(&changed).is_err() || !(8..16).contains(&at));
    }
}
