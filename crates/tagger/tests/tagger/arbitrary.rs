//! No corpus, template or model file, however mangled, causes a panic.

use std::io::Write;
use std::sync::LazyLock;

use proptest::prelude::*;
use trellium_io::{FileFormat, Text};
use trellium_tagger::{Decoding, Error, Format, Perceptron, Reader, Tagger, Templates, Training};

use crate::read;

const FORMAT: FileFormat = FileFormat::new("tagger", 2);
const CORPUS: &str = "Ann B-P\nLee I-P\nleft O\n\nAnn B-P\n";

fn joined(pieces: &'static [&'static str]) -> impl Strategy<Value = String> {
    prop::collection::vec(prop::sample::select(pieces), 0..40).prop_map(|pieces| pieces.concat())
}

static TAGGERS: LazyLock<[Tagger; 2]> = LazyLock::new(|| {
    let templates = "U:%x[0,0,top(2)]\nU1:%x[-1,0,shape]/%x[0,0]/%x[1,0]\nB\nSPANS"
        .parse::<Templates>()
        .unwrap();
    let items = Training::new().fit(&read("A\tw=a\tx:2\nB\tw=b\tx:1\n").unwrap());
    [Training::new().templates(templates).fit(&read(CORPUS).unwrap()), items]
        .map(|fit| fit.unwrap().model)
});

proptest! {
    #![proptest_config(crate::config(400))]

    #[test]
    fn corpora(
        text in joined(&["\n", "\n", "\t", " ", "a", "é", "1", "2-3", "#", "_", "/", ":", "\\", ",", "qid:1", "B-P", "O", "\t_\t_\t_\t_", ",1,1,0,0,1,1", "-DOCSTART-"]),
        format in prop::option::of(prop::sample::select(Format::NAMES.to_vec())),
    ) {
        let (reader, file) = (Reader::new().format(format.map(|(_, format)| format)), tempfile::NamedTempFile::new().unwrap());
        match reader.read_text(Text::new("in.txt", text.clone())).and_then(|corpus| Training::new().trainer(Perceptron::new().epochs(1)).fit(&corpus)) {
            Ok(fit) => prop_assert!(fit.model.labels().len() >= 2),
            Err(error) => prop_assert!(error.to_string().starts_with("in.txt"), "{error}"),
        }
        std::fs::write(&file, text).unwrap();
        for tagger in &*TAGGERS {
            let outcome = tagger.predict_files(&reader, &[&file], Decoding::new().n_best(2).confidence(true), |tagged| tagged.to_string(), |_| Ok::<_, Error>(()));
            prop_assert!(matches!(outcome, Ok(()) | Err(Error::File(_))));
        }
    }

    #[test]
    fn templates(text in joined(&["\nU", "\nU", "\nB", ":", "%x[0,0]", "%x[-1,*]", "%x[1,0,", "%x[", "]", ",", "0", "é", "top(1)", "suffix(2)", "shape]"])) {
        let (corpus, outcome) = (read("a x A\nb y B\n").unwrap(), text.parse::<Templates>());
        match outcome.and_then(|templates| Training::new().templates(templates).fit(&corpus)) {
            Ok(fit) => prop_assert_eq!(fit.model.evaluate(&corpus, Decoding::new()).unwrap().confusion.total(), 2),
            Err(error) => prop_assert!(matches!(error, Error::File(_)), "{error}"),
        }
    }

    #[test]
    fn model_files_past_the_checksum(kind in 0..2_usize, edits in prop::collection::vec((any::<prop::sample::Index>(), any::<u8>()), 1..3)) {
        let bytes = TAGGERS[kind].to_bytes().unwrap();
        let mut payload = FORMAT.from_bytes(&bytes, |payload| Ok(payload.rest().to_vec())).unwrap();
        edits.iter().for_each(|(at, byte)| *at.get_mut(&mut payload) = *byte);
        match Tagger::from_bytes(&FORMAT.to_bytes(|file| file.write_all(&payload)).unwrap()) {
            Ok(tagger) => {
                prop_assert_eq!(tagger.strongest_features(3).len(), tagger.states().len());
                prop_assert!(tagger.worker().tag(&["Ann", "left"]).map_or(true, |labels| labels.len() == 2));
            }
            Err(error) => prop_assert!(error.to_string().contains("invalid"), "{error}"),
        }
    }
}
