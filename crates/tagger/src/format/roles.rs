//! Which column of a corpus is the word, which the label, and what the others are for.

use trellium_io::{Error, Header, Name, Schema, Setting, Table, quoted};

use super::choices::Choices;
use super::contents::Contents;
use crate::layout::{Fields, Layout};

/// The columns of a file, counted from 0.
#[derive(Clone, Debug, Default)]
pub(super) struct Roles {
    /// Those that the templates read, in their order.
    pub(super) inputs: Vec<usize>,
    pub(super) word: usize,
    pub(super) label: Option<usize>,
    /// Those that change where a sentence starts.
    pub(super) sequence: Vec<usize>,
    /// One that counts tokens, if a sentence starts where it does not rise.
    pub(super) counter: Option<usize>,
    /// Why each of the others is left out, if the user has not chosen so.
    pub(super) reasons: Vec<Option<&'static str>>,
}

/// The columns that the user has named.
pub(super) struct Given {
    pub(super) label: Option<usize>,
    pub(super) word: Option<usize>,
    sequence: Option<usize>,
    columns: Vec<usize>,
    ignored: Vec<usize>,
}

impl Given {
    pub(super) fn new(header: &Header, choices: &Choices) -> Result<Self, Error> {
        let one =
            |name: &Option<String>| name.as_deref().map(|name| header.choose(name)).transpose();
        let all = |names: &[String]| {
            names.iter().map(|name| header.choose(name)).collect::<Result<Vec<_>, _>>()
        };
        let (label, word, sequence) =
            (one(&choices.label)?, one(&choices.word)?, one(&choices.sequence)?);
        let given = Self {
            label,
            word,
            sequence,
            columns: all(&choices.columns)?,
            ignored: all(&choices.ignored)?,
        };
        let word = word.filter(|word| !given.columns.contains(word));
        let mut used = Vec::from_iter(
            given.columns.iter().chain(&given.ignored).copied().chain(word).chain(label),
        );
        used.sort_unstable();
        match used.array_windows().find(|[one, next]| one == next) {
            Some(&[twice, _]) => Err(header
                .source()
                .error(format!("column {} is given two uses", quoted(&header.names()[twice])))),
            None => Ok(given),
        }
    }

    /// The columns that the templates read: those that were named, or else the `others`.
    pub(super) fn inputs(
        &self,
        word: usize,
        others: impl Iterator<Item = usize>,
        choices: &Choices,
    ) -> Vec<usize> {
        let others = others.filter(|field| !self.ignored.contains(field));
        let mut inputs =
            if self.columns.is_empty() { others.collect() } else { self.columns.clone() };
        // The default templates read the word in column 0. The user's own may count as they like.
        if choices.template_columns.is_none() || !self.columns.contains(&word) {
            inputs.retain(|&field| field != word);
            inputs.insert(0, word);
        }
        inputs
    }
}

/// A sample, and what is known about its file.
pub(super) struct Casting<'a> {
    header: &'a Header,
    columns: Vec<Contents<'a>>,
    given: Given,
    choices: &'a Choices<'a>,
    /// Whether the file marks the ends of sentences by itself, as with blank lines.
    has_ends: bool,
    /// Whether there must be labels.
    strict: bool,
}

impl<'a> Casting<'a> {
    pub(super) fn roles(
        table: &'a Table,
        choices: &'a Choices,
        has_ends: bool,
        strict: bool,
    ) -> Result<Roles, Error> {
        let (header, columns) = (table.header(), Contents::of_each(table));
        let casting = Self {
            given: Given::new(header, choices)?,
            header,
            columns,
            choices,
            has_ends,
            strict,
        };
        let mut roles = casting.ids();
        let trained = choices.like.as_ref().and_then(|layout| layout.fields.as_ref());
        match trained
            .filter(|_| !choices.names_inputs())
            .and_then(|fields| casting.as_trained(fields))
        {
            Some(known) => {
                roles.sequence.extend(
                    known.sequence.into_iter().filter(|_| casting.given.sequence.is_none()),
                );
                (roles.inputs, roles.word, roles.label) =
                    (known.inputs, known.word, casting.given.label.or(known.label));
            }
            None => casting.by_contents(&mut roles)?,
        }
        roles.sequence.retain(|field| *field != roles.word && Some(*field) != roles.label);
        Ok(roles)
    }

    /// The columns that count or name the tokens and the sentences.
    fn ids(&self) -> Roles {
        let Given { label, word, sequence, .. } = self.given;
        let mut roles = Roles {
            reasons: vec![None; self.columns.len()],
            sequence: Vec::from_iter(sequence),
            ..Roles::default()
        };
        let mut spare = self.columns.len().saturating_sub(1 + usize::from(self.strict));
        let mut is_before_words = true;
        for (field, column) in self.columns.iter().enumerate() {
            let is_named = matches!(column.name, Some(Name::Word | Name::Label));
            // After the word, a column of numbers may well be a feature.
            let may_be_id = is_before_words || !self.has_ends && field + 1 < self.columns.len();
            let reason = if sequence == Some(field) {
                Some("names the sentences")
            } else if spare == 0 || is_named || [label, word].contains(&Some(field)) {
                None
            } else if column.counts && (may_be_id || column.is_id) {
                Some("counts the tokens")
            } else if column.has_runs
                && column.spans.is_none()
                && (is_before_words || !self.has_ends || column.name == Some(Name::Sequence))
            {
                if sequence.is_none()
                    && (!self.has_ends || column.name == Some(Name::Sequence))
                    && !self.given.ignored.contains(&field)
                {
                    roles.sequence.push(field);
                }
                Some("names runs of tokens")
            } else if column.is_id {
                Some("holds ids")
            } else if column.is_empty
                || is_before_words && column.is_constant() && column.spans.is_none()
            {
                Some("never changes")
            } else {
                None
            };
            roles.reasons[field] = reason;
            is_before_words &= reason.is_some();
            spare = spare.saturating_sub(usize::from(reason.is_some()));
        }
        if !self.has_ends && sequence.is_none() {
            let counts = |&field: &usize| {
                roles.reasons[field].is_some()
                    && self.columns[field].restarts()
                    && !self.given.ignored.contains(&field)
            };
            roles.counter = (0..self.columns.len()).find(counts);
        }
        roles
    }

    /// The columns of the training data, if this file has them: by name, or else in the same places, with or without the label.
    fn as_trained(&self, trained: &Fields) -> Option<Roles> {
        let by = |place: &dyn Fn(usize) -> Option<usize>| {
            let inputs = trained.inputs.iter().map(|&field| place(field)).collect::<Option<_>>()?;
            let sequence = trained.sequence.iter().filter_map(|&field| place(field)).collect();
            Some(Roles {
                inputs,
                word: place(trained.word)?,
                label: place(trained.label),
                sequence,
                ..Roles::default()
            })
        };
        if self.header.is_written() {
            let roles = by(&|field| self.header.position(&trained.names[field]))?;
            return (trained.has_header && (roles.label.is_some() || !self.strict))
                .then_some(roles);
        }
        let roles = match trained.names.len().checked_sub(self.columns.len())? {
            0 => by(&Some)?,
            1 => by(&|field| {
                (field != trained.label).then(|| field - usize::from(field > trained.label))
            })?,
            _ => return None,
        };
        // As many columns may be other ones, such as a counter and no label.
        let word = &self.columns[roles.word];
        let holds_labels = word.spans.is_some()
            || self.choices.tagger.is_some()
                && roles.label.is_none()
                && roles.word > 0
                && word.mostly(|cell| self.choices.is_label(cell));
        (!word.counts && !holds_labels && (roles.label.is_some() || !self.strict)).then_some(roles)
    }

    fn by_contents(&self, roles: &mut Roles) -> Result<(), Error> {
        let Self { columns, given, choices, .. } = self;
        let is_free =
            |&field: &usize| roles.reasons[field].is_none() && !given.ignored.contains(&field);
        let mut free = Vec::from_iter((0..columns.len()).filter(is_free));
        let named = |name| {
            free.iter()
                .copied()
                .find(|&field| columns[field].name == Some(name) && !given.columns.contains(&field))
        };
        let is_first = |layout: &Layout| {
            layout.label == 0 && layout.width == free.len() && !self.header.is_written()
        };
        let first = free
            .first()
            .copied()
            .filter(|_| choices.tagger.is_some_and(|tagger| is_first(&tagger.layout)));
        let label =
            given.label.or(named(Name::Label).or(first).filter(|&field| Some(field) != given.word));
        let others = || free.iter().copied().filter(|&field| Some(field) != label);
        let most = others().map(|field| columns[field].distinct).max().unwrap_or(0);
        let may_be_words = |&field: &usize| {
            columns[field].spans.is_none()
                && (!self.header.is_written() || 2 * columns[field].distinct >= most)
        };
        let word = given
            .word
            .or(others().find(|&field| columns[field].name == Some(Name::Word)))
            .or(others().find(may_be_words))
            .or(others().next());
        let word = word.ok_or_else(|| {
            self.header.source().error("no column is left for the words").remedy(
                "name it with",
                Setting::Word,
                "",
            )
        })?;
        free.retain(|&field| field != word);
        free.insert(0, word);

        let label = label.or_else(|| self.label_among(&free));
        free.retain(|&field| Some(field) != label);
        // A tagger whose columns are not known may have been trained on such a column.
        let needed = choices.tagger.map_or(1, crate::Tagger::columns);
        for at in (1..free.len()).rev() {
            if free.len() > needed
                && label.is_some_and(|label| columns[free[at]].answers(&columns[label]))
            {
                roles.reasons[free.remove(at)] = Some("is another answer");
            }
        }
        (roles.inputs, roles.word, roles.label) =
            (given.inputs(word, free.into_iter(), choices), word, label);
        Ok(())
    }

    /// The label among the `free` columns, of which the first is the word.
    fn label_among(&self, free: &[usize]) -> Option<usize> {
        let columns = &self.columns;
        let candidates =
            free[1..].iter().copied().filter(|field| !self.given.columns.contains(field));
        if let Some(tagger) = self.choices.tagger {
            let layout = &tagger.layout;
            if free.len() == layout.width && layout.label > 0 && !self.choices.names_inputs() {
                return free.get(layout.label).copied();
            }
            let known = candidates
                .clone()
                .rfind(|&field| columns[field].mostly(|cell| self.choices.is_label(cell)));
            let last = candidates.clone().next_back().filter(|_| self.strict);
            return known.or(last).filter(|_| free.len() > tagger.columns());
        }
        let last = candidates.clone().next_back()?;
        let inside = |field: usize| columns[field].spans.as_ref().map_or(0, |(_, inside)| *inside);
        let is_no_label =
            columns[last].is_constant() || columns[last].spans.is_none() && free[1] < free[0];
        let label =
            candidates.clone().rfind(|&field| is_no_label && inside(field) > 0).unwrap_or(last);
        // Of several layers of spans, the fullest is the outer one.
        let layers = candidates
            .filter(|&field| inside(field) > 0 && columns[label].answers(&columns[field]));
        let most = layers.clone().map(inside).max().unwrap_or(0);
        Some(layers.into_iter().find(|&field| 5 * inside(field) >= 4 * most).unwrap_or(label))
    }
}

impl Roles {
    /// The role of a `field` in a [`Schema`], or why it has none.
    pub(super) fn describe(&self, field: usize) -> Result<&'static str, &'static str> {
        if field == self.word {
            Ok("word")
        } else if Some(field) == self.label {
            Ok("label")
        } else if self.inputs.contains(&field) {
            Ok("feature")
        } else if self.sequence.contains(&field) || self.counter == Some(field) {
            Ok("sequence")
        } else {
            Err(self.reasons.get(field).copied().flatten().unwrap_or(Schema::AS_ASKED))
        }
    }
}
