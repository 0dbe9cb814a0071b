//! Finding out why, with no penalty, an objective has no minimum.

use crate::examples::highest;
use crate::{Examples, Features, Model};

/// Why weights grow without bound when there is no penalty.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Separation {
    /// A feature occurs only in rows of one class.
    Always {
        /// The feature.
        feature: u32,
        /// The class.
        class: usize,
    },
    /// A feature occurs in no row of one class.
    Never {
        /// The feature.
        feature: u32,
        /// The class.
        class: usize,
    },
    /// A threshold on a feature has one class on one side, and all others on the other.
    Threshold {
        /// The feature.
        feature: u32,
        /// The class.
        class: usize,
    },
    /// In every list, the right answers have a feature's highest value, or in every list its lowest.
    Ranks {
        /// The feature.
        feature: u32,
    },
    /// No one feature does it, but the model gets every example right.
    Together,
}

/// The values of one feature in some rows.
#[derive(Clone, Copy)]
struct Span {
    low: f64,
    high: f64,
    /// How many rows have a value other than 0.
    present: usize,
}

impl Span {
    const EMPTY: Self = Self { low: f64::INFINITY, high: f64::NEG_INFINITY, present: 0 };

    fn of(value: f64) -> Self {
        Self { low: value, high: value, present: 1 }
    }

    fn join(self, other: Self) -> Self {
        let present = self.present + other.present;
        Self { low: self.low.min(other.low), high: self.high.max(other.high), present }
    }

    /// With the zeros of those among `rows` rows that lack the feature.
    fn among(self, rows: usize) -> Self {
        if self.present < rows { self.join(Self { present: 0, ..Self::of(0.0) }) } else { self }
    }

    fn is_above(self, other: Self) -> bool {
        self.low >= other.high
    }
}

impl Separation {
    /// The cause in words, given the names of features and of classes.
    pub fn describe(
        self,
        feature_name: impl Fn(u32) -> String,
        class_name: impl Fn(usize) -> String,
    ) -> String {
        let (feature, verb, class) = match self {
            Self::Always { feature, class } => (feature, "always goes with", class),
            Self::Never { feature, class } => (feature, "never goes with", class),
            Self::Threshold { feature, class } => {
                (feature, "has a threshold that sets apart", class)
            }
            Self::Ranks { feature } => {
                return format!("{} never favours a worse candidate", feature_name(feature));
            }
            Self::Together => return "the features together get every example right".to_owned(),
        };
        format!("{} {verb} {}", feature_name(feature), class_name(class))
    }

    /// Of several separating features, this names a perfect predictor first, then the commonest.
    pub(super) fn find(examples: &Examples, model: &Model) -> Option<Self> {
        let single = if examples.has_bias() { by_class(examples) } else { by_list(examples) };
        single.or_else(|| {
            let scores = model.scores(examples.features).ok()?;
            let is_right = |at| {
                highest(&scores[examples.scores(at)])
                    .eq(examples.answers(at).iter().map(|&a| a as usize))
            };
            counted(examples).all(is_right).then_some(Self::Together)
        })
    }
}

fn counted<'a>(examples: &'a Examples) -> impl Iterator<Item = usize> + 'a {
    (0..examples.len()).filter(|&example| examples.weights[example] > 0.0)
}

/// Calls `visit` with each feature of `row` that is not 0, with repeats added up.
fn each_value(features: &Features<f64>, row: usize, mut visit: impl FnMut(usize, Span)) {
    let mut entries: Vec<_> = features.row(row).iter().collect();
    entries.sort_by_key(|&(id, _)| id);
    for repeats in entries.chunk_by(|a, b| a.0 == b.0) {
        let value: f64 = repeats.iter().map(|&(_, value)| value).sum();
        if value != 0.0 {
            visit(repeats[0].0 as usize, Span::of(value));
        }
    }
}

fn by_class(examples: &Examples) -> Option<Separation> {
    let classes = examples.classes;
    let mut spans = vec![Span::EMPTY; examples.features.width() * classes];
    let mut sizes = vec![0; classes];
    for row in counted(examples) {
        let class = examples.class(row);
        sizes[class] += 1;
        each_value(examples.features, row, |feature, value| {
            spans[feature * classes + class] = spans[feature * classes + class].join(value);
        });
    }
    let mut best = None;
    let mut later = vec![Span::EMPTY; classes + 1];
    for (feature, spans) in (0..).zip(spans.chunks(classes)) {
        let span = |class: usize| spans[class].among(sizes[class]);
        (0..classes).rev().for_each(|class| later[class] = later[class + 1].join(span(class)));
        let (all, mut earlier) = (later[0], Span::EMPTY);
        for class in (0..classes).take_while(|_| all.low < all.high) {
            let (own, others) = (span(class), earlier.join(later[class + 1]));
            earlier = earlier.join(own);
            let has_gap = own.low > others.high || others.low > own.high;
            let one_sign = all.low >= 0.0 || all.high <= 0.0;
            let (strength, found) = match (own.present, others.present) {
                _ if !(own.is_above(others) || others.is_above(own)) => continue,
                (_, 0) if one_sign => (1, Separation::Always { feature, class }),
                (0, _) => (0, Separation::Never { feature, class }),
                _ => (u8::from(has_gap), Separation::Threshold { feature, class }),
            };
            let merit = (all.present > 1 && strength == 1, all.present, strength);
            if best.is_none_or(|(best, _)| merit > best) {
                best = Some((merit, found));
            }
        }
    }
    best.map(|(_, found)| found)
}

fn by_list(examples: &Examples) -> Option<Separation> {
    let width = examples.features.width();
    // By feature: whether the answers were always highest, always lowest, and in how many lists
    // it varies.
    let mut records = vec![(true, true, 0); width];
    let (mut spans, mut touched) = (vec![[Span::EMPTY; 2]; width], Vec::new());
    for list in counted(examples) {
        let (rows, answers) = (examples.rows(list..list + 1), examples.answers(list));
        for (place, row) in (0..).zip(rows.clone()) {
            let is_answer = usize::from(answers.binary_search(&place).is_ok());
            each_value(examples.features, row, |feature, value| {
                touched
                    .extend(spans[feature].iter().all(|span| span.present == 0).then_some(feature));
                spans[feature][is_answer] = spans[feature][is_answer].join(value);
            });
        }
        for feature in touched.drain(..) {
            let [wrong, right] = std::mem::replace(&mut spans[feature], [Span::EMPTY; 2]);
            let (right, all) = (right.among(answers.len()), right.join(wrong).among(rows.len()));
            let (highest, lowest, lists) = &mut records[feature];
            *highest &= right.is_above(all);
            *lowest &= all.is_above(right);
            *lists += usize::from(all.low < all.high);
        }
    }
    let ranking = (0..).zip(records).filter(|&(_, (high, low, lists))| (high || low) && lists > 0);
    let best = ranking.min_by_key(|&(_, (.., lists))| std::cmp::Reverse(lists));
    best.map(|(feature, _)| Separation::Ranks { feature })
}
