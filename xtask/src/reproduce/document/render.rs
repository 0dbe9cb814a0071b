//! The report as Markdown, and from that as one HTML page.

use anyhow::Result;
use pulldown_cmark::{Options, Parser};
use trellium::io::CsvWriter;

use super::{Block, Document, Section, questions};

const TITLE: &str = "Trellium: two course sheets, answered";
const INTRODUCTION: &str = "The answers to a tutorial on PMI and log-linear models (ANLP, \
    University of Edinburgh, by Sharon Goldwater) and to a problem set on EM and structured \
    prediction (Probabilistic Graphical Models, 2012). `cargo xtask reproduce` computes every \
    result here; `datasets/README.md` gives the sources and licences of the data.";

/// Paths within the output folder, the page first, and their contents.
type Files = Vec<(String, String)>;

#[derive(Clone, Copy, PartialEq)]
enum Target {
    /// Markdown that becomes the HTML page, with figures in place.
    Page,
    /// Markdown that is read as such, with figures beside it.
    Docs,
}

impl Document {
    /// `report.html`, and a CSV file for each table.
    pub(in crate::reproduce) fn html_files(&self) -> Result<Files> {
        let mut body = String::new();
        let markdown = self.markdown(Target::Page);
        pulldown_cmark::html::push_html(
            &mut body,
            Parser::new_ext(&markdown, Options::ENABLE_TABLES),
        );
        let page = include_str!("page.html").replace("{title}", TITLE).replace("{body}", &body);
        let mut files = vec![("report.html".to_owned(), page)];
        for block in self.sections.iter().flat_map(|section| &section.blocks) {
            if let Block::Table { name, rows, .. } = block {
                let mut bytes = Vec::new();
                let mut writer = CsvWriter::new(&mut bytes);
                rows.iter().try_for_each(|row| writer.row(row)).and_then(|()| writer.flush())?;
                drop(writer);
                files.push((format!("{name}.csv"), String::from_utf8(bytes)?));
            }
        }
        Ok(files)
    }

    /// `results.md`, and an SVG file for each figure.
    pub(in crate::reproduce) fn markdown_files(&self) -> Files {
        let blocks = self.sections.iter().flat_map(|section| &section.blocks);
        let figures = blocks.filter_map(|block| match block {
            Block::Figure { name, svg, .. } => Some((format!("figures/{name}.svg"), svg.clone())),
            _ => None,
        });
        [("results.md".to_owned(), self.markdown(Target::Docs))]
            .into_iter()
            .chain(figures)
            .collect()
    }

    fn markdown(&self, target: Target) -> String {
        let mut headlines = vec![vec!["Result".to_owned(), "Value".to_owned()]];
        headlines.extend(
            self.headlines()
                .map(|(what, value)| vec![escape(what), format!("**{}**", escape(value))]),
        );
        let mut map = vec![["Question", "Answer", "Section"].map(String::from).to_vec()];
        for (id, name) in questions() {
            map.extend(self.answers(&id).map(|answer| {
                let link = format!("[§{0}](#s{0})", answer.place);
                vec![
                    name.replace(' ', "\u{a0}"),
                    scripts(&answer.summary).replace('|', "\\|"),
                    link,
                ]
            }));
        }
        let mut parts = vec![format!("# {TITLE}"), INTRODUCTION.to_owned()];
        if target == Target::Docs {
            parts.push("`cargo xtask reproduce --docs` writes this page.".to_owned());
        }
        parts.extend([
            "## Headline results".into(),
            table(&headlines),
            "## The questions".into(),
            table(&map),
        ]);
        parts.extend(self.sections.iter().flat_map(|section| section.markdown(target)));
        parts.join("\n\n") + "\n"
    }
}

impl Section {
    fn markdown(&self, target: Target) -> Vec<String> {
        let heading = |marks: &str, place: String, title: &str| {
            format!("{marks} <a id=\"s{place}\"></a>{place} {}", scripts(title))
        };
        let note = |text: &str| match target {
            Target::Page => format!("<div class=\"caption\">\n\n{}\n\n</div>", scripts(text)),
            Target::Docs => scripts(text),
        };
        let mut headings = 0;
        let blocks = self.blocks.iter().map(|block| match block {
            Block::Heading(title) => {
                headings += 1;
                heading("###", format!("{}.{headings}", self.number), title)
            }
            Block::Question(text) => format!("> {}", scripts(text).replace('\n', "\n> ")),
            Block::Prose(text) => scripts(text),
            Block::Formula(text) => {
                let text =
                    text.trim().replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;");
                format!("<p align=\"center\">{}</p>", scripts(&text).replace('\n', "<br>"))
            }
            Block::Table { caption, rows, .. } => {
                let escaped = |row: &Vec<String>| row.iter().map(|cell| escape(cell)).collect();
                format!(
                    "{}\n\n{}",
                    note(caption),
                    table(&rows.iter().map(escaped).collect::<Vec<_>>())
                )
            }
            Block::Figure { name, caption, svg } => match target {
                // A blank line would end the block of HTML.
                Target::Page => {
                    format!("<figure>{}</figure>\n\n{}", svg.replace('\n', " "), note(caption))
                }
                Target::Docs => format!("![{name}](figures/{name}.svg)\n\n{}", note(caption)),
            },
        });
        [heading("##", self.number.to_string(), self.title)].into_iter().chain(blocks).collect()
    }
}

/// A Markdown table whose first row is the header. Columns of numbers are set to the right.
fn table(rows: &[Vec<String>]) -> String {
    let is_number = |cell: &String| {
        cell.trim_start_matches(['+', '-', '−'])
            .chars()
            .all(|c| c.is_ascii_digit() || ".,%×".contains(c))
    };
    let rule = |column: usize| {
        let mut cells = rows[1..].iter().filter_map(|row| row.get(column));
        if cells.all(is_number) { "--:" } else { ":--" }.to_owned()
    };
    let line = |cells: &Vec<String>| format!("| {} |", cells.join(" | "));
    let mut lines: Vec<String> = rows.iter().map(line).collect();
    lines.insert(1, line(&(0..rows[0].len()).map(rule).collect()));
    lines.join("\n")
}

/// Plain text as Markdown that shows just that text.
fn escape(text: &str) -> String {
    let mut escaped = String::new();
    for character in text.chars() {
        escaped.extend("\\`*_[]<>&|~$".contains(character).then_some('\\'));
        escaped.push(if character.is_control() { ' ' } else { character });
    }
    escaped
}

/// Turns `_{…}` and `^{…}`, which may nest, into tags.
fn scripts(text: &str) -> String {
    let (mut out, mut closers) = (String::new(), Vec::new());
    for character in text.chars() {
        match character {
            '{' if out.ends_with(['_', '^']) => {
                let is_low = out.pop() == Some('_');
                out.push_str(if is_low { "<sub>" } else { "<sup>" });
                closers.push(if is_low { "</sub>" } else { "</sup>" });
            }
            '{' => {
                out.push('{');
                closers.push("}");
            }
            '}' => out.push_str(closers.pop().unwrap_or("}")),
            _ => out.push(character),
        }
    }
    out
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn cells_stay_text_and_formulas_get_scripts() {
        let mut section = Section::new(1, "Title");
        section.heading("Part");
        section.formula("b_{q_{t}} < {x}^{2}");
        section.table("words", "Words", ["word", "score"], [["<b>|*x*", "-1.5"], ["=1+1", "2"]]);
        section.answer("T1a", "P(x | y)");
        let document = Document { sections: vec![section] };
        let files = document.html_files().unwrap();
        for expected in [
            "b<sub>q<sub>t</sub></sub> &lt; {x}<sup>2</sup>",
            ">&lt;b&gt;|*x*</td>",
            ">P(x | y)</td>",
            "<a href=\"#s1.1\">",
            "<a id=\"s1.1\">",
        ] {
            assert!(files[0].1.contains(expected), "{expected}");
        }
        assert_eq!(files[1], ("words.csv".into(), "word,score\n<b>|*x*,-1.5\n'=1+1,2\n".into()));
        assert_eq!(document.unanswered().len(), 16);
    }
}
