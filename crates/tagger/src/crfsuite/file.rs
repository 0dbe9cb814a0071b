//! CRFsuite's binary model file. Numbers are little-endian, and offsets count from the file's start.
//!
//! | Part | Contents |
//! |---|---|
//! | Header | `lCRF`, the size, `FOMC`, the version 100, 0, the numbers of labels and attributes, five offsets |
//! | `FEAT` | Its size and count, then for each weight: 0 or 1 for a transition, its source, its label, an `f64` |
//! | Two tables | The [strings](super::strings) of the labels, and of the attributes |
//! | `LFRF`, `AFRF` | For each label and each attribute, the weights whose source it is |

use trellium_io::{FileFormat, Source};
use trellium_linear_chain::{MAX_LABELS, Model, Weights};
use trellium_text::{Dictionary, Vocabulary};

use super::strings::{self, numbers, put};
use crate::layout::Layout;
use crate::tagset::Tagset;
use crate::tokeniser::Tokeniser;
use crate::{Encoder, Error, Format, Tagger};

const TYPE: u32 = u32::from_le_bytes(*b"FOMC");
const FEATURES: u32 = u32::from_le_bytes(*b"FEAT");
const VERSION: u32 = 100;
const HEADER: usize = 48;

/// What a CRFsuite model holds.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct ModelFile {
    labels: Vocabulary,
    attributes: Vocabulary,
    /// The weights (source, label, weight) of attributes, and of transitions. Each list is sorted.
    weights: [Vec<(u32, u32, f32)>; 2],
}

impl ModelFile {
    /// The first bytes of every such file.
    pub const MAGIC: [u8; 4] = *b"lCRF";

    /// The weights other than 0 of a `model` with these names.
    pub(super) fn of(model: &Model, labels: &Vocabulary, names: &Vocabulary) -> Self {
        let (mut attributes, count) = (Vocabulary::new(), labels.len() as u32);
        let states = model
            .weights()
            .entries()
            .map(|(id, label, weight)| (attributes.intern(&names[id]), label, weight))
            .collect();
        let steps = (0..).zip(model.transitions()).filter(|&(_, weight)| weight != 0.0);
        let transitions =
            steps.map(|(pair, weight)| (pair / count, pair % count, weight)).collect();
        Self { labels: labels.clone(), attributes, weights: [states, transitions] }
    }

    /// The labels, in order of their numbers.
    pub fn labels(&self) -> &Vocabulary {
        &self.labels
    }

    /// The names of the attributes that have a weight.
    pub fn attributes(&self) -> &Vocabulary {
        &self.attributes
    }

    /// Each (attribute, label, weight).
    pub fn state_weights(&self) -> &[(u32, u32, f32)] {
        &self.weights[0]
    }

    /// Each (label, next label, weight).
    pub fn transition_weights(&self) -> &[(u32, u32, f32)] {
        &self.weights[1]
    }

    /// Reads the `bytes` of a file. Errors name the `source`.
    pub fn from_bytes(bytes: &[u8], source: &Source) -> Result<Self, Error> {
        Ok(Self::parse(bytes).map_err(|cause| {
            FileFormat::invalid(source, format!("as a CRFsuite model, {cause}"))
        })?)
    }

    fn parse(bytes: &[u8]) -> Result<Self, &'static str> {
        let header =
            numbers::<{ HEADER / 4 }>(bytes, 0).filter(|_| bytes.starts_with(&Self::MAGIC));
        let Some(
            [
                _,
                size,
                TYPE,
                VERSION,
                _,
                labels,
                attributes,
                features_at,
                labels_at,
                attributes_at,
                ..,
            ],
        ) = header
        else {
            return Err("its header is wrong");
        };
        let bytes = bytes.get(..size as usize).ok_or("it is cut off")?;
        // Names that are not UTF-8 may fall together.
        let names = |at: u32, count| {
            let strings = bytes.get(at as usize..).and_then(|table| strings::read(table, count));
            let mut names = Vocabulary::new();
            let ids = strings?
                .into_iter()
                .map(|name| names.intern(&String::from_utf8_lossy(name)))
                .collect::<Vec<_>>();
            Some((names, ids))
        };
        let (labels, label_ids) = names(labels_at, labels).ok_or("its labels are damaged")?;
        let (attributes, attribute_ids) =
            names(attributes_at, attributes).ok_or("its attributes are damaged")?;
        let Some([FEATURES, _, count]) = numbers(bytes, features_at as usize) else {
            return Err("its weights are missing");
        };
        let mut weights = [Vec::new(), Vec::new()];
        let add = |index: usize| {
            let [kind, source, label, low, high] =
                numbers(bytes, features_at as usize + 12 + 20 * index)?;
            let weight = f64::from_bits(u64::from(high) << 32 | u64::from(low)) as f32;
            let source = [&attribute_ids, &label_ids].get(kind as usize)?.get(source as usize)?;
            weights[kind as usize].push((*source, *label_ids.get(label as usize)?, weight));
            weight.is_finite().then_some(())
        };
        (0..count as usize).try_for_each(add).ok_or("its weights are damaged")?;
        weights.iter_mut().for_each(|list| list.sort_by_key(|&(source, label, _)| (source, label)));
        Ok(Self { labels, attributes, weights })
    }

    /// The bytes of a file that CRFsuite opens too.
    pub fn to_bytes(&self) -> Result<Vec<u8>, Error> {
        let (mut out, count) = (vec![0; HEADER], self.weights.iter().map(Vec::len).sum::<usize>());
        let mut offsets = vec![HEADER];
        put(&mut out, [FEATURES, (12 + 20 * count) as u32, count as u32]);
        for (kind, list) in (0..).zip(&self.weights) {
            for &(source, label, weight) in list {
                put(&mut out, [kind, source, label]);
                out.extend(f64::from(weight).to_le_bytes());
            }
        }
        for names in [&self.labels, &self.attributes] {
            offsets.push(out.len());
            strings::write(names.iter(), &mut out);
        }
        out.resize(out.len().next_multiple_of(4), 0);
        let [states, transitions] = &self.weights;
        // Two more labels once stood for the start and the end.
        let indices = [
            (b"LFRF", self.labels.len() + 2, transitions, states.len()),
            (b"AFRF", self.attributes.len(), states, 0),
        ];
        for (name, sources, list, first) in indices {
            offsets.push(out.len());
            let (mut starts, mut lists, mut next) = (Vec::new(), Vec::new(), 0);
            for source in 0..sources as u32 {
                let own = list[next..].iter().take_while(|weight| weight.0 == source).count();
                starts.push((out.len() + 12 + 4 * (sources + lists.len())) as u32);
                lists.extend(
                    [own]
                        .into_iter()
                        .chain(first + next..first + next + own)
                        .map(|number| number as u32),
                );
                next += own;
            }
            out.extend(name);
            put(&mut out, [12 + 4 * (sources + lists.len()), sources].map(|number| number as u32));
            put(&mut out, starts.into_iter().chain(lists));
        }
        let size = u32::try_from(out.len()).map_err(|_| {
            Error::Data(format!(
                "the model takes {} bytes, above the 4 GB that a CRFsuite file holds",
                out.len()
            ))
        })?;
        let mut header = Self::MAGIC.to_vec();
        put(
            &mut header,
            [size, TYPE, VERSION, 0, self.labels.len() as u32, self.attributes.len() as u32],
        );
        put(&mut header, offsets.into_iter().map(|offset| offset as u32));
        out[..HEADER].copy_from_slice(&header);
        Ok(out)
    }

    /// A tagger of items that labels as CRFsuite does, with no span scheme.
    pub fn to_tagger(&self) -> Result<Tagger, Error> {
        /// The file holds no counts. With this one for all, a feature that has a quarter of the labels gets a full row.
        const FREQUENCY: u32 = 192;
        let (labels, features) = (self.labels.len(), self.attributes.len());
        if !(1..=MAX_LABELS).contains(&labels) {
            return Err(Error::Data(format!(
                "the CRFsuite model has {labels} labels, expected 1 to {MAX_LABELS}"
            )));
        }
        let mut transitions = vec![0.0; labels * labels];
        for &(from, to, weight) in self.transition_weights() {
            transitions[from as usize * labels + to as usize] = weight;
        }
        let weights = Weights::of_entries(self.state_weights(), features, labels)
            .map_err(trellium_linear_chain::Error::from)?;
        let mut encoder = Encoder::of_items(&self.attributes)?;
        let model =
            encoder.prune(&Model::new(weights, &transitions)?, &vec![FREQUENCY; features])?;
        Ok(Tagger {
            settings: vec![("algorithm".to_owned(), "crfsuite".to_owned())],
            layout: Layout { format: Format::Crfsuite, width: 1, label: 0, fields: None }.into(),
            tagset: Tagset::plain(self.labels.clone()),
            words: Dictionary::new([])?,
            tokeniser: Tokeniser::default(),
            encoder,
            model,
            chains: Default::default(),
        })
    }
}
