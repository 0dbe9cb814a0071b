//! The text of a CoNLL-U file, from its `# text` lines, `SpaceAfter` and multiword tokens.

use crate::raw::Raw;

/// What the lines so far say about the next word.
#[derive(Default)]
pub(super) struct Spacing {
    starts_paragraph: bool,
    /// The sentence's `# text`, and how much of it has been read.
    text: String,
    taken: usize,
    is_joined: bool,
    /// In a multiword token: the words still to come, and what is left of it.
    parts: usize,
    rest: String,
}

impl Spacing {
    pub(super) fn comment(&mut self, line: &str) {
        let line = line.trim_start_matches(['#', ' ']);
        self.starts_paragraph |= line.starts_with("newpar") || line.starts_with("newdoc");
        if let Some(text) =
            line.strip_prefix("text").and_then(|rest| rest.trim_start().strip_prefix('='))
        {
            text.trim_start().clone_into(&mut self.text);
            self.taken = 0;
        }
    }

    /// Takes in a line with an `id` such as `3` or `3-4`, which `starts_sentence` or not.
    pub(super) fn token(
        &mut self,
        [id, form, notes]: [&str; 3],
        starts_sentence: bool,
        raw: &mut Raw,
    ) {
        if starts_sentence && self.parts == 0 {
            raw.start_sentence(self.starts_paragraph);
            self.is_joined &= !std::mem::take(&mut self.starts_paragraph);
        }
        let range = id
            .split_once('-')
            .and_then(|(from, to)| to.parse::<usize>().ok()?.checked_sub(from.parse().ok()?));
        if self.parts > 0 && range.is_none() {
            // A word that its token does not spell, as `de` in Spanish `del`, takes all that is left.
            self.parts -= 1;
            let length = if self.parts > 0 && self.rest.starts_with(form) {
                form.len()
            } else {
                self.rest.len()
            };
            let start = raw.text.len() - self.rest.len();
            raw.offsets.push(start..start + length);
            self.rest.drain(..length);
            return;
        }
        let after = self.text[self.taken..].trim_start().strip_prefix(form);
        self.taken = self.text.len() - after.map_or(0, str::len);
        raw.push(form, self.is_joined);
        self.is_joined = match after.filter(|after| !after.is_empty()) {
            Some(after) => !after.starts_with(char::is_whitespace),
            None => notes.contains("SpaceAfter=No"),
        };
        if let Some(more) = range {
            raw.offsets.pop();
            self.parts = more.saturating_add(1);
            form.clone_into(&mut self.rest);
        }
    }

    pub(super) fn end_sentence(&mut self) {
        self.parts = 0;
    }
}
