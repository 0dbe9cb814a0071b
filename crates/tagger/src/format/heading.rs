//! The header of a column file, as spreadsheets, pandas and R write it.

use trellium_io::Block;

use super::dialect::fields;

/// How many lines of titles may stand above a header.
const TITLE_LINES: usize = 5;

const WORDS: &[&str] = &["word", "words", "token", "tokens", "form"];
const LABELS: &[&str] = &["tag", "tags", "label", "labels"];
const ANNOTATIONS: &[&str] =
    &["pos", "postag", "postags", "upos", "xpos", "ner", "nertag", "nertags", "chunk", "entity"];
const SENTENCES: &[&str] = &["sentence", "sentenceid", "sentenceidx", "sent", "sentid"];
const IDS: &[&str] = &["", "id", "index", "unnamed0", "tokenid", "wordid", "docid", "documentid"];

/// What the fields of a column file are for.
#[derive(Clone, Debug, Default)]
pub(super) struct Heading {
    /// The line of the header, or 0. Tokens come after it.
    pub(super) line: usize,
    /// The fields that are not ids, with the word first and a column called `label` or `tag` last.
    pub(super) order: Vec<usize>,
    /// The field that changes where a sentence starts.
    pub(super) sentence: Option<usize>,
}

impl Heading {
    /// No header, over lines of `width` fields.
    pub(super) fn none(width: usize) -> Self {
        Self { order: (0..width).collect(), ..Self::default() }
    }

    /// The header near the top of `block`, if it has one.
    pub(super) fn find(block: &Block, tabs: bool, width: usize) -> Self {
        let lines = block.lines().filter(|(_, line)| !line.trim_ascii().is_empty());
        let lines: Vec<_> = lines.take(TITLE_LINES + 2).collect();
        let header = lines.windows(2).find_map(|pair| {
            let [(number, line), (_, below)] = *pair else { return None };
            let mut names: Vec<_> = fields(line, tabs).map(folded).collect();
            // pandas and R give their column of row numbers no name.
            let is_numbered = fields(below, tabs).next()?.parse::<u64>().is_ok();
            if is_numbered && names.len() + 1 == width {
                names.insert(0, "index".to_owned());
            }
            Self::of(number, &names).filter(|_| names.len() == width)
        });
        header.unwrap_or_else(|| {
            let first = usize::from(width > 1 && starts_with_row_numbers(block, tabs));
            Self { order: (first..width).collect(), ..Self::default() }
        })
    }

    fn of(line: usize, names: &[String]) -> Option<Self> {
        let is = |field: usize, list: &[&str]| list.contains(&names[field].as_str());
        let find = |list| (0..names.len()).find(|&field| is(field, list));
        let (word, sentence) = (find(WORDS)?, find(SENTENCES));
        let id = find(IDS).filter(|&field| field < word && !names[field].is_empty());
        find(LABELS).or(find(ANNOTATIONS)).or(sentence).or(id)?;
        let mut order: Vec<_> =
            (0..names.len()).filter(|&field| !is(field, IDS) && Some(field) != sentence).collect();
        order.sort_by_key(|&field| (field != word, is(field, LABELS)));
        Some(Self { line, order, sentence })
    }
}

/// Whether the first column counts up by 1, through the file or within each sentence.
fn starts_with_row_numbers(block: &Block, tabs: bool) -> bool {
    let firsts = block.lines().filter_map(|(_, line)| fields(line, tabs).next());
    let numbers = firsts.filter(|field| !field.is_empty() && !field.starts_with('#')).take(100);
    numbers.map(str::parse).collect::<Result<Vec<u32>, _>>().is_ok_and(|numbers| {
        let rises = |pair: &[u32]| pair[0].checked_add(1) == Some(pair[1]);
        numbers.windows(2).any(rises)
            && numbers.windows(2).all(|pair| rises(pair) || pair[1] == numbers[0].min(1))
    })
}

fn folded(name: &str) -> String {
    name.chars().filter(|mark| mark.is_alphanumeric()).flat_map(char::to_lowercase).collect()
}
