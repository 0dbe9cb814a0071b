//! A tagger's mistakes in context, and its scores from raw text.

use std::fmt;
use std::ops::Range;

use trellium_io::Labels;
use trellium_report::ClassScores;

use crate::raw::Raw;
use crate::spans::{Part, spans};
use crate::{Corpus, Decoding, Error, Format, Prediction, Tagger};

/// The bytes of context on each side of a mistake.
const CONTEXT: usize = 40;

/// How a prediction is wrong.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Fault {
    /// Nothing was predicted on a true span.
    Missed,
    /// A span was predicted where there is none.
    Spurious,
    /// The edges are right and the type or label is not.
    WrongType,
    /// A predicted span overlaps a true one, with other edges.
    WrongBoundary,
}

impl fmt::Display for Fault {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(["missed", "spurious", "wrong type", "wrong boundary"][*self as usize])
    }
}

/// True and predicted spans that overlap and disagree.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Mistake {
    /// Its kind.
    pub fault: Fault,
    /// The file and the line, or the sentence.
    pub place: String,
    /// The type and the text of each true span.
    pub truth: Vec<(String, String)>,
    /// The same for the predicted ones.
    pub predicted: Vec<(String, String)>,
    /// The text before the spans, theirs, and that after them.
    pub context: [String; 3],
}

/// Predicted spans against the true ones, by their places in the text. Where labels mark no spans,
/// each word is one.
#[derive(Clone, Debug, Default)]
pub struct Review {
    /// The mistakes, in the order of the text.
    pub mistakes: Vec<Mistake>,
    /// Whether the spacing was made up, since the corpus has only tokens.
    pub is_restored: bool,
    /// The right, predicted and true words, sentences and spans.
    counts: [[u64; 3]; 3],
}

impl Review {
    /// The scores of the words, of the sentences, and of the spans with their types. Where
    /// the sentences were given, they have no support.
    pub fn scores(&self) -> [ClassScores; 3] {
        std::array::from_fn(|at| {
            let [right, predicted, truth] = self.counts[at];
            ClassScores::new(["words", "sentences", "spans"][at], right, predicted, truth)
        })
    }

    /// Adds the review of further sentences.
    pub fn merge(&mut self, other: Self) {
        self.mistakes.extend(other.mistakes);
        self.is_restored |= other.is_restored;
        let counts = self.counts.as_flattened_mut().iter_mut();
        counts.zip(other.counts.as_flattened()).for_each(|(sum, count)| *sum += count);
    }
}

/// A span's start, end and type.
type Placed<'a> = (usize, usize, &'a str);

/// The words, the sentences and the spans of one side, each in order.
fn placed<'a>(
    corpus: &Corpus,
    raw: &Raw,
    spans: impl Iterator<Item = Vec<(&'a str, Range<usize>)>>,
) -> [Vec<Placed<'a>>; 3] {
    let place = |tokens: Range<usize>, kind| {
        (raw.offsets[tokens.start].start, raw.offsets[tokens.end - 1].end, kind)
    };
    let own = |(tokens, spans): (Range<usize>, Vec<(&'a str, Range<usize>)>)| {
        spans
            .into_iter()
            .map(move |(kind, own)| place(tokens.start + own.start..tokens.start + own.end, kind))
    };
    [
        (0..corpus.tokens()).map(|token| place(token..token + 1, "")).collect(),
        corpus
            .ranges()
            .filter(|tokens| !tokens.is_empty())
            .map(|tokens| place(tokens, ""))
            .collect(),
        corpus.ranges().zip(spans).flat_map(own).collect(),
    ]
}

impl Tagger {
    /// Tags the tokens of a labelled corpus, and lists the mistakes.
    pub fn review(&self, corpus: &Corpus, decoding: Decoding) -> Result<Review, Error> {
        let mut raw = Raw::default();
        for tokens in corpus.ranges() {
            raw.text.push('\n');
            tokens.clone().for_each(|token| {
                raw.push(corpus.word(token).unwrap_or("·"), token == tokens.start)
            });
        }
        self.compare((corpus, &raw), (corpus, &raw), &self.worker().predict(corpus, decoding)?)
    }

    /// Tags the raw text of a labelled corpus, so that mistakes in splitting it count too. CoNLL-U is
    /// read as paragraphs, and any other corpus a sequence at a time.
    pub fn review_raw(&self, corpus: &Corpus, decoding: Decoding) -> Result<Review, Error> {
        if self.columns() != 1 {
            return Err(
                corpus.error("this tagger reads more than words, so it cannot tag raw text")
            );
        }
        let (raw, mut found) = (corpus.natural_text(), Corpus::new());
        let is_prose = corpus.format() == Some(Format::Conllu);
        let mut cuts = vec![0];
        for (sentence, tokens) in corpus.ranges().enumerate().skip(1) {
            let starts = !is_prose || raw.origins[sentence] != raw.origins[sentence - 1];
            cuts.extend(raw.offsets.get(tokens.start).filter(|_| starts).map(|first| first.start));
        }
        cuts.push(raw.text.len());
        let texts = cuts.array_windows().map(|&[start, end]| &raw.text[start..end]);
        found.read_paragraphs(texts, &mut self.splitter(), is_prose);
        let mut review = self.compare(
            (corpus, &raw),
            (&found, &found.raw),
            &self.worker().predict(&found, decoding)?,
        )?;
        if !is_prose {
            review.counts[1] = [0; 3];
        }
        Ok(Review { is_restored: corpus.tokens() > 0 && !corpus.has_text(), ..review })
    }

    fn compare(
        &self,
        (corpus, raw): (&Corpus, &Raw),
        found: (&Corpus, &Raw),
        predictions: &[Prediction],
    ) -> Result<Review, Error> {
        if corpus.tokens() > 0 {
            corpus.check_labelled()?;
        }
        let (parts, equal) =
            (Part::parse_all(&self.tagset.labels), Labels::of(&self.tagset.labels));
        let true_spans = corpus.ranges().map(|tokens| {
            let (labels, mut own) = (
                tokens.filter_map(|token| corpus.label(token)).map(|label| equal.spelling(label)),
                Vec::new(),
            );
            match parts {
                Some(_) => spans(labels.map(Part::parse), &mut own),
                None => own.extend((0..).zip(labels).map(|(at, label)| (label, at..at + 1))),
            }
            own
        });
        let truth = placed(corpus, raw, true_spans);
        let predicted =
            predictions.iter().map(|each| self.tagset.spans(parts.as_deref(), &each.best().labels));
        let predicted = placed(found.0, found.1, predicted);
        let counts = std::array::from_fn(|at| {
            let right =
                predicted[at].iter().filter(|span| truth[at].binary_search(span).is_ok()).count();
            [right, predicted[at].len(), truth[at].len()].map(|count| count as u64)
        });
        Ok(Review {
            mistakes: mistakes(corpus, raw, [&truth[2], &predicted[2]]),
            is_restored: false,
            counts,
        })
    }
}

/// Groups the spans of both `sides` that overlap, and describes each group that is not a match.
fn mistakes(corpus: &Corpus, raw: &Raw, mut sides: [&[Placed<'_>]; 2]) -> Vec<Mistake> {
    let (text, mut found) = (&raw.text, Vec::new());
    while let Some(&(start, first_end, _)) = sides.iter().filter_map(|side| side.first()).min() {
        let (mut end, mut taken) = (first_end, [0, 0]);
        while let Some(side) = (0..2).find(|&side| {
            sides[side].get(taken[side]).is_some_and(|span| span.0 < end || span.0 == start)
        }) {
            end = end.max(sides[side][taken[side]].1);
            taken[side] += 1;
        }
        let [truth, predicted] =
            [0, 1].map(|side| sides[side].split_off(..taken[side]).unwrap_or_default());
        let fault = match (truth, predicted) {
            _ if truth == predicted => continue,
            (_, []) => Fault::Missed,
            ([], _) => Fault::Spurious,
            ([one], [other]) if (one.0, one.1) == (other.0, other.1) => Fault::WrongType,
            _ => Fault::WrongBoundary,
        };
        let before = &text[text.ceil_char_boundary(start.saturating_sub(CONTEXT))..start];
        let after = &text[end..text.floor_char_boundary(end + CONTEXT)];
        let (before, after) = (before.rsplit('\n').next(), after.split('\n').next());
        let described = |spans: &[Placed<'_>]| {
            spans
                .iter()
                .map(|&(start, end, kind)| (kind.to_owned(), text[start..end].to_owned()))
                .collect()
        };
        found.push(Mistake {
            fault,
            place: corpus.place(raw.offsets.partition_point(|token| token.end <= start)),
            truth: described(truth),
            predicted: described(predicted),
            context: [before.unwrap_or_default(), &text[start..end], after.unwrap_or_default()]
                .map(str::to_owned),
        });
    }
    found
}
