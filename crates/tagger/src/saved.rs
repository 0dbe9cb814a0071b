//! A tagger's file: its features, its small parts, its known words, its weights and its tokeniser.

use std::io;
use std::path::Path;

use trellium_io::{FileFormat, Loaded, Payload, PayloadWriter, Source};
use trellium_linear_chain::{Layout, Model, Weights};
use trellium_text::{Dictionary, Vocabulary};

use crate::crfsuite::ModelFile;
use crate::layout;
use crate::tagset::Tagset;
use crate::tokeniser::Tokeniser;
use crate::{Encoder, Error, Tagger};

const FORMAT: FileFormat = FileFormat::new("tagger", 2);

impl Tagger {
    /// The bytes of the tagger's file.
    pub fn to_bytes(&self) -> Result<Vec<u8>, Error> {
        Ok(FORMAT.to_bytes(|file| self.write(file))?)
    }

    /// The tagger in the `bytes` of a file of any version, or of a CRFsuite model.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self, Error> {
        if bytes.starts_with(&ModelFile::MAGIC) {
            return ModelFile::from_bytes(bytes, &Source::from("tagger bytes"))?.to_tagger();
        }
        Ok(FORMAT.from_bytes(bytes, Self::read)?)
    }

    /// Saves the tagger. If anything fails, an old file at `path` stays whole.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<(), Error> {
        Ok(FORMAT.save(path, |file| self.write(file))?)
    }

    /// Loads a saved tagger, or a CRFsuite model.
    pub fn load(path: impl AsRef<Path>) -> Result<Self, Error> {
        match FORMAT.load_or(path, Self::read, &ModelFile::MAGIC)? {
            Loaded::Own(tagger) => Ok(tagger),
            Loaded::Foreign(bytes, source) => ModelFile::from_bytes(&bytes, &source)?.to_tagger(),
        }
    }

    fn write(&self, file: &mut PayloadWriter) -> io::Result<()> {
        let Self { settings, layout, tagset, words, tokeniser, encoder, model, chains: _ } = self;
        let (starts, labels) = model.weights().layout().parts();
        encoder.write(file)?;
        file.value(&(
            settings,
            &**layout,
            tagset,
            model.inverse_temperature(),
            model.transitions(),
        ))?;
        file.dictionary(words)?;
        file.array(starts)?;
        file.array(labels)?;
        file.array(model.weights().values())?;
        tokeniser.write(file)
    }

    fn read(file: &mut Payload) -> Result<Self, trellium_io::Error> {
        let encoder = Encoder::read(file)?;
        let (settings, layout, tagset, inverse_temperature, transitions): (
            _,
            layout::Layout,
            Tagset,
            _,
            Vec<f32>,
        );
        let (words, starts) = if file.version() == 1 {
            let (words, format, width, label): (Vocabulary, _, _, _);
            (settings, (format, width, label), tagset, inverse_temperature, transitions, words) =
                file.value_after_length()?;
            layout = layout::Layout { format, width, label, fields: None };
            let mut starts = vec![0_u32];
            for &length in file.array::<u16>()?.iter() {
                starts.push(starts[starts.len() - 1].saturating_add(length.into()));
            }
            (Dictionary::new(words.iter()).map_err(|error| file.invalid(error))?, starts.into())
        } else {
            (settings, layout, tagset, inverse_temperature, transitions) = file.value()?;
            (file.dictionary()?, file.array()?)
        };
        let (labels, values) = (file.array()?, file.array()?);
        let tokeniser =
            if file.version() == 1 { Tokeniser::default() } else { Tokeniser::read(file)? };
        let model = || {
            let weights =
                Weights::new(Layout::from_parts(tagset.states(), starts, labels)?, values)?;
            Model::new(weights, &transitions)?.with_inverse_temperature(inverse_temperature)
        };
        let model = model().map_err(|error| file.invalid(error))?;
        let fits = encoder.features() == model.weights().layout().features()
            && encoder.fits(tagset.states())
            && layout.is_valid()
            && tagset.is_valid();
        if !fits {
            return Err(file.invalid("its labels, features and weights disagree"));
        }
        let (layout, chains) = (layout.into(), Default::default());
        Ok(Self { settings, layout, tagset, words, tokeniser, encoder, model, chains })
    }
}
