//! The report as data. Sections add blocks to it, and two renderers write it out.
//!
//! Prose, captions and answers are Markdown, with `x_{t}` and `x^{2}` for sub- and superscripts.
//! Table cells are plain text.

mod render;

use std::fmt::Display;

/// The sheets: the letter that starts a question's id, the name, and the lettered questions.
const SHEETS: [(char, &str, &[&str]); 2] = [
    ('T', "Tutorial", &["1a", "1b", "1c", "1d", "2a", "2b", "2c", "2d"]),
    ('P', "Problem set", &["1a", "1b", "1c", "1d", "2a", "2b", "2c", "2d", "2e"]),
];

pub(super) struct Document {
    pub(super) sections: Vec<Section>,
}

pub(super) struct Section {
    number: usize,
    title: &'static str,
    blocks: Vec<Block>,
    headlines: Vec<(String, String)>,
    answers: Vec<Answer>,
}

enum Block {
    Heading(String),
    Question(String),
    Prose(String),
    Formula(String),
    Table { name: String, caption: String, rows: Vec<Vec<String>> },
    Figure { name: String, caption: String, svg: String },
}

struct Answer {
    id: &'static str,
    summary: String,
    /// The number of the heading that it stands under, such as `2.1`.
    place: String,
}

impl Section {
    pub(super) fn new(number: usize, title: &'static str) -> Self {
        Self { number, title, blocks: Vec::new(), headlines: Vec::new(), answers: Vec::new() }
    }

    /// Starts a numbered subsection.
    pub(super) fn heading(&mut self, title: impl Display) {
        self.blocks.push(Block::Heading(title.to_string()));
    }

    /// A sheet's question, in our words.
    pub(super) fn question(&mut self, text: impl Display) {
        self.blocks.push(Block::Question(text.to_string()));
    }

    pub(super) fn prose(&mut self, text: impl Display) {
        self.blocks.push(Block::Prose(text.to_string()));
    }

    /// Displayed formulas, one a line. They are plain text but for sub- and superscripts.
    pub(super) fn formula(&mut self, text: impl Display) {
        self.blocks.push(Block::Formula(text.to_string()));
    }

    /// A table, which is also written to `name.csv`.
    pub(super) fn table<R: IntoIterator<Item: Display>>(
        &mut self,
        name: &str,
        caption: impl Display,
        header: impl IntoIterator<Item: Display>,
        rows: impl IntoIterator<Item = R>,
    ) {
        let mut all = vec![header.into_iter().map(|cell| cell.to_string()).collect()];
        all.extend(
            rows.into_iter().map(|row| row.into_iter().map(|cell| cell.to_string()).collect()),
        );
        self.blocks.push(Block::Table {
            name: name.into(),
            caption: caption.to_string(),
            rows: all,
        });
    }

    /// A figure, which the Markdown version keeps in `figures/name.svg`.
    pub(super) fn figure(&mut self, name: &str, caption: impl Display, svg: String) {
        self.blocks.push(Block::Figure { name: name.into(), caption: caption.to_string(), svg });
    }

    /// A result for the top of the report and for the terminal, in plain text.
    pub(super) fn headline(&mut self, what: impl Display, value: impl Display) {
        self.headlines.push((what.to_string(), value.to_string()));
    }

    /// Enters the current subsection in the map of questions, with the answer in one line.
    /// `T1a` is the tutorial's exercise 1(a), and `P2e` the problem set's question 2(e).
    pub(super) fn answer(&mut self, id: &'static str, summary: impl Display) {
        assert!(questions().any(|(known, _)| known == id), "no question is called {id}");
        let headings =
            self.blocks.iter().filter(|block| matches!(block, Block::Heading(_))).count();
        let place = if headings == 0 {
            self.number.to_string()
        } else {
            format!("{}.{headings}", self.number)
        };
        self.answers.push(Answer { id, summary: summary.to_string(), place });
    }
}

/// The id and the name of every question.
fn questions() -> impl Iterator<Item = (String, String)> {
    SHEETS.into_iter().flat_map(|(letter, sheet, questions)| {
        questions
            .iter()
            .map(move |q| (format!("{letter}{q}"), format!("{sheet} {}({})", &q[..1], &q[1..])))
    })
}

impl Document {
    fn answers<'a>(&'a self, id: &'a str) -> impl Iterator<Item = &'a Answer> {
        self.sections
            .iter()
            .flat_map(|section| &section.answers)
            .filter(move |answer| answer.id == id)
    }

    fn headlines(&self) -> impl Iterator<Item = &(String, String)> {
        self.sections.iter().flat_map(|section| &section.headlines)
    }

    /// The names of the questions that no section answers.
    pub(super) fn unanswered(&self) -> Vec<String> {
        questions()
            .filter(|(id, _)| self.answers(id).next().is_none())
            .map(|(_, name)| name)
            .collect()
    }

    /// The headline results, for a terminal.
    pub(super) fn summary(&self) -> String {
        let width = self.headlines().map(|(what, _)| what.chars().count()).max().unwrap_or(0);
        self.headlines()
            .map(|(what, value)| format!("\n{what:width$}  {value}"))
            .collect::<String>()
            + "\n"
    }
}
