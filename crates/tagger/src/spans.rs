//! Labels that mark spans, such as `B-PER I-PER O`.

use std::fmt;
use std::ops::Range;

use serde::{Deserialize, Serialize};
use trellium_io::{Setting, quoted, span_mark};
use trellium_text::Vocabulary;

use crate::{Corpus, Error};

// Saved taggers hold the position of a variant.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Role {
    Outside,
    Begin,
    Inside,
    End,
    Single,
}

/// A label, read as a token's part in a span of some kind.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Part<'a> {
    pub(crate) role: Role,
    pub(crate) kind: &'a str,
}

/// What lies before and after every sentence.
pub(crate) const OUTSIDE: Part<'static> = Part { role: Role::Outside, kind: "" };

impl<'a> Part<'a> {
    /// A label that marks no span is outside them all.
    pub(crate) fn parse(label: &'a str) -> Self {
        let Some((mark, kind)) = span_mark(label) else { return OUTSIDE };
        let role = match mark {
            'B' => Role::Begin,
            'I' | 'M' => Role::Inside,
            'E' | 'L' => Role::End,
            'S' | 'U' => Role::Single,
            _ => Role::Outside,
        };
        Self { role, kind }
    }

    pub(crate) fn parse_each(labels: &'a Vocabulary) -> Vec<Self> {
        labels.iter().map(Self::parse).collect()
    }

    /// The part of each label, if together they make a scheme, perhaps with a few others among them.
    /// Letters such as `i`, `M` and `o` can also be ordinary classes, but a scheme spells each role in
    /// one way and in one letter case.
    pub(crate) fn parse_all(labels: &'a Vocabulary) -> Option<Vec<Self>> {
        let parts = Self::parse_each(labels);
        let has = |role| parts.iter().any(|part| part.role == role);
        let marked = Vec::from_iter(labels.iter().filter(|label| span_mark(label).is_some()));
        let has_outside = marked.iter().any(|label| span_mark(label) == Some(('O', "")));
        let may_have_others = has_outside && has(Role::Begin) && 2 * marked.len() > labels.len();
        if marked.len() < labels.len() && !may_have_others {
            return None;
        }
        if parts.iter().any(|part| !part.kind.is_empty()) {
            let is_marked = has_outside || parts.iter().all(|part| !part.kind.is_empty());
            return (is_marked && (has(Role::Begin) || has(Role::Inside))).then_some(parts);
        }
        let mut letters = Vec::from_iter(marked.into_iter().flat_map(str::chars));
        letters.sort_unstable();
        let letters = String::from_iter(letters);
        let schemes = [
            "BI", "BIO", "IO", "BO", "BEIO", "EIO", "BEIS", "BEIOS", "BILOU", "BEM", "BEMS",
            "BEMOS",
        ];
        schemes
            .iter()
            .any(|scheme| scheme.eq_ignore_ascii_case(&letters) && !is_mixed(&letters))
            .then_some(parts)
    }

    fn is_open(self) -> bool {
        matches!(self.role, Role::Begin | Role::Inside)
    }

    /// Whether this token is in the same span as the one before, by conlleval's rules.
    pub(crate) fn continues(self, before: Self) -> bool {
        before.is_open()
            && matches!(self.role, Role::Inside | Role::End)
            && self.kind == before.kind
    }
}

fn is_mixed(letters: &str) -> bool {
    letters.contains(char::is_uppercase) && letters.contains(char::is_lowercase)
}

/// The kind and the tokens of each span in a sentence.
pub(crate) fn spans<'a>(
    parts: impl Iterator<Item = Part<'a>>,
    out: &mut Vec<(&'a str, Range<usize>)>,
) {
    out.clear();
    let mut before = OUTSIDE;
    for (position, part) in parts.enumerate() {
        match out.last_mut() {
            Some((_, tokens)) if part.continues(before) => tokens.end += 1,
            _ if part.role == Role::Outside => {}
            _ => out.push((part.kind, position..position + 1)),
        }
        before = part;
    }
}

/// A convention for marking spans.
// Saved taggers hold the position of a variant: add new ones at the end.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Scheme {
    /// Every span starts with B. It is also called BIO.
    Iob2,
    /// B only separates two spans of one kind.
    Iob1,
    /// A span is S alone, or runs from B to E. It is also spelt BILOU and BMES.
    Bioes,
    /// Every span ends with E.
    Ioe2,
    /// E only separates two spans of one kind.
    Ioe1,
}

impl fmt::Display for Scheme {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(["IOB2", "IOB1", "BIOES", "IOE2", "IOE1"][*self as usize])
    }
}

impl Scheme {
    pub(crate) fn allows(self, before: Part<'_>, part: Part<'_>) -> bool {
        match (self, part.role) {
            (Self::Ioe2, _) => before.role != Role::Inside || part.continues(before),
            (Self::Ioe1, _) => {
                before.role != Role::End || part.role != Role::Outside && part.kind == before.kind
            }
            (Self::Iob1, Role::Begin) => before.is_open() && before.kind == part.kind,
            (Self::Iob1, _) => true,
            (_, Role::Inside | Role::End) => part.continues(before),
            (Self::Iob2, _) => true,
            (Self::Bioes, _) => !before.is_open(),
        }
    }
}

/// How a training corpus marks its spans.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Spans {
    /// The scheme that it follows most closely.
    pub scheme: Scheme,
    /// The steps from one label to the next that break that scheme.
    pub violations: usize,
    /// Where the first is: its file and line, or its sentence.
    pub first_violation: Option<String>,
    /// Whether they are few enough for predictions to be held to the scheme.
    pub enforced: bool,
}

impl Spans {
    pub(crate) fn detect(
        labels: &Vocabulary,
        gold: &[u32],
        corpus: &Corpus,
        is_known: impl Fn(usize) -> bool + Copy,
    ) -> Result<Option<Self>, Error> {
        let mut counts = vec![0; labels.len()];
        gold.iter().for_each(|&label| counts[label as usize] += 1);
        let Some(parts) = check_labels(labels, gold, corpus, &counts)? else { return Ok(None) };
        let part = |token: usize| parts[gold[token] as usize];
        let steps = corpus.ranges().flat_map(|tokens| {
            let around = move |token: usize| {
                Some(token).filter(|token| (tokens.start..tokens.end).contains(token))
            };
            (tokens.start..=tokens.end)
                .map(move |token| (around(token.wrapping_sub(1)), around(token)))
        });
        let steps = steps.filter(move |(before, token)| {
            before.is_none_or(is_known) && token.is_none_or(is_known)
        });
        let steps = steps.map(|(before, token)| {
            (before.map_or(OUTSIDE, part), token.map_or(OUTSIDE, part), token.or(before))
        });
        let mut found =
            Self::of_steps(&parts, steps.clone().map(|(before, part, _)| (before, part, 1)));
        let first = steps.into_iter().find(|&(before, part, _)| !found.scheme.allows(before, part));
        found.first_violation = first.and_then(|step| step.2).map(|token| corpus.place(token));
        Ok(Some(found))
    }

    /// The scheme of labels with these `parts`, given each step from one to the next and how often it is taken.
    pub(crate) fn of_steps<'a>(
        parts: &[Part<'a>],
        steps: impl Iterator<Item = (Part<'a>, Part<'a>, usize)> + Clone,
    ) -> Self {
        let starts = steps
            .clone()
            .filter(|(before, part, _)| part.role != Role::Outside && !part.continues(*before));
        let count: usize = starts.map(|step| step.2).sum();
        let has = |role| parts.iter().any(|part| part.role == role);
        let candidates: &[_] = match (has(Role::Begin), has(Role::End) || has(Role::Single)) {
            (false, true) if !has(Role::Single) => &[Scheme::Ioe2, Scheme::Ioe1],
            (_, true) => &[Scheme::Bioes],
            (true, false) => &[Scheme::Iob2, Scheme::Iob1],
            (false, false) => &[Scheme::Iob1],
        };
        let measure = |&scheme: &Scheme| {
            let violations = steps
                .clone()
                .filter(|&(before, part, _)| !scheme.allows(before, part))
                .map(|step| step.2)
                .sum();
            // With no O and no S, a sentence of one token would have no legal label.
            let possible = scheme != Scheme::Bioes || has(Role::Outside) || has(Role::Single);
            Self {
                scheme,
                violations,
                first_violation: None,
                enforced: possible && 4 * violations <= count,
            }
        };
        candidates[1..].iter().map(measure).fold(measure(&candidates[0]), |best, next| {
            if next.violations < best.violations { next } else { best }
        })
    }
}

/// The part of each label, if they mark spans. `counts` says how often each occurs in all the training data.
pub(crate) fn check_labels<'a>(
    labels: &'a Vocabulary,
    gold: &[u32],
    corpus: &Corpus,
    counts: &[usize],
) -> Result<Option<Vec<Part<'a>>>, Error> {
    refuse_unknowns(labels, gold, corpus)?;
    let Some(parts) = Part::parse_all(labels) else { return Ok(None) };
    refuse_slips(labels, gold, corpus, counts)?;
    Ok(Some(parts))
}

/// Among span labels, `_` and `?` are no classes.
fn refuse_unknowns(labels: &Vocabulary, gold: &[u32], corpus: &Corpus) -> Result<(), Error> {
    let others = Vocabulary::from_iter(labels.iter().filter(|label| !matches!(*label, "_" | "?")));
    if others.len() == labels.len() || Part::parse_all(&others).is_none() {
        return Ok(());
    }
    let Some(token) = gold.iter().position(|&label| others.id(&labels[label]).is_none()) else {
        return Ok(());
    };
    let error = corpus.error_at(
        token,
        format!("found {} among span labels; write O outside a span", quoted(&labels[gold[token]])),
    );
    Err(error.remedy("if the label is unknown, pass", Setting::Partial, ""))
}

/// Among span labels, a rare label that marks no span is a slip. A common one is a class of its own.
fn refuse_slips(
    labels: &Vocabulary,
    gold: &[u32],
    corpus: &Corpus,
    counts: &[usize],
) -> Result<(), Error> {
    const COMMON: usize = 20;
    let total: usize = counts.iter().sum();
    let is_slip = |(label, &count): (&str, &usize)| {
        count < COMMON && 20 * count < total && span_mark(label).is_none()
    };
    let slips = Vec::from_iter(labels.iter().zip(counts).map(is_slip));
    let Some(token) = gold.iter().position(|&label| slips[label as usize]) else { return Ok(()) };
    let label = quoted(&labels[gold[token]]);
    Err(corpus.error_at(
        token,
        format!("the label {label} marks no span, as the others do; correct it, or write O"),
    ))
}
