//! A tagger's file: five arrays, which hold its features, its small parts, and the three parts of
//! its weights. The features come first, so that one thread decodes them while another reads on.

use std::borrow::Cow;
use std::path::Path;

use serde::{Deserialize, Serialize};
use trellium_io::{FileFormat, Payload, Source, Vocabulary, write_array};
use trellium_linear_chain::{Lists, Model, Weights};

use crate::corpus::Schema;
use crate::tagset::Tagset;
use crate::{Encoder, Error, Tagger};

const FORMAT: FileFormat = FileFormat::new("tagger", 1);

#[derive(Serialize, Deserialize)]
struct SmallParts<'a> {
    settings: Cow<'a, [(String, String)]>,
    schema: Schema,
    tagset: Cow<'a, Tagset>,
    sharpness: f32,
    transitions: Vec<f32>,
    words: Cow<'a, Vocabulary>,
}

impl Tagger {
    /// Saves the tagger. If anything fails, an old file at `path` stays whole.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<(), Error> {
        let source = &Source::from(path.as_ref());
        let small = SmallParts {
            settings: Cow::Borrowed(&self.settings),
            schema: self.schema,
            tagset: Cow::Borrowed(&self.tagset),
            sharpness: self.sharpness,
            transitions: self.model.transitions(),
            words: Cow::Borrowed(&self.words),
        };
        let (features, Lists { lengths, labels, weights }) =
            rayon::join(|| FORMAT.encode(&self.encoder, source), || self.model.weights().lists());
        let encoded = [features?, FORMAT.encode(&small, source)?];
        Ok(FORMAT.save_model_with(path, |file| {
            encoded.iter().try_for_each(|bytes| write_array(file, bytes, u8::to_le_bytes))?;
            write_array(file, &lengths, u16::to_le_bytes)?;
            write_array(file, &labels, u16::to_le_bytes)?;
            write_array(file, &weights, f32::to_le_bytes)
        })?)
    }

    /// Loads a saved tagger.
    pub fn load(path: impl AsRef<Path>) -> Result<Self, Error> {
        let source = &Source::from(path.as_ref());
        let (encoder, (small, model)) = FORMAT.load_with(&path, |payload| {
            let features = payload.array(u8::from_le_bytes)?;
            let decode = move || FORMAT.decode::<Encoder>(&features, source);
            let (encoder, rest) = rayon::join(decode, || read_rest(payload, source));
            Ok((encoder?, rest?))
        })?;
        let SmallParts { settings, schema, tagset, sharpness, words, .. } = small;
        let fits = encoder.features() == model.weights().layout().features()
            && schema.label <= schema.width
            && schema.width < usize::MAX
            && sharpness.is_finite()
            && sharpness > 0.0
            && tagset.is_valid();
        if !fits {
            return Err(FORMAT.invalid(source, "its labels, features and weights disagree").into());
        }
        let (settings, tagset) = (settings.into_owned(), tagset.into_owned());
        Ok(Self { settings, schema, tagset, sharpness, words: words.into_owned(), encoder, model })
    }
}

/// What follows the features.
fn read_rest(
    payload: &mut Payload,
    source: &Source,
) -> Result<(SmallParts<'static>, Model), trellium_io::Error> {
    let small: SmallParts = FORMAT.decode(&payload.array(u8::from_le_bytes)?, source)?;
    let lists = Lists {
        lengths: payload.array(u16::from_le_bytes)?,
        labels: payload.array(u16::from_le_bytes)?,
        weights: payload.array(f32::from_le_bytes)?,
    };
    let weights = Weights::from_lists(small.tagset.states(), lists).map_err(Into::into);
    let model = weights.and_then(|weights| Model::new(weights, &small.transitions));
    Ok((small, model.map_err(|error| FORMAT.invalid(source, error))?))
}
