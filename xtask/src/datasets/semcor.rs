//! Senses of *plant*, and names, from SemCor.

use std::path::Path;

use anyhow::{Context, Result};
use roxmltree::{Document, Node};

use super::{Files, Sentence, columns, interleave};
use crate::{read, to_csv};

const TRAIN_SENTENCES: usize = 900;
const TEST_SENTENCES: usize = 200;
const LONGEST_NAMES_SENTENCE: usize = 30;

pub(super) fn derive(folder: &Path) -> Result<Files> {
    let mut plants = vec![["sense", "document", "position", "pos", "text"].map(String::from)];
    let (mut train, mut test) = (Vec::new(), Vec::new());
    for part in ["brown1", "brown2", "brownv"] {
        let tagfiles = folder.join(part).join("tagfiles");
        let entries =
            std::fs::read_dir(&tagfiles).with_context(|| tagfiles.display().to_string())?;
        let mut paths = entries.map(|entry| Ok(entry?.path())).collect::<Result<Vec<_>>>()?;
        paths.sort();
        for (number, path) in paths.iter().enumerate() {
            let xml = read(path)?;
            let document = Document::parse(&xml).with_context(|| path.display().to_string())?;
            let name = path.file_stem().unwrap_or_default().to_string_lossy();
            let sentences = || document.descendants().filter(|node| node.has_tag_name("s"));
            plants.extend(sentences().flat_map(|sentence| plant_rows(&name, sentence)));
            // The third part marks verbs alone.
            if part != "brownv" {
                let split = if number % 5 == 2 { &mut test } else { &mut train };
                split.push(sentences().filter_map(names).collect());
            }
        }
    }
    let first = |documents, count| -> Vec<Sentence> {
        interleave(documents).into_iter().take(count).collect()
    };
    Ok(vec![
        ("plant.csv", to_csv(plants)?),
        ("names/train.txt", columns(&first(train, TRAIN_SENTENCES))),
        ("names/test.txt", columns(&first(test, TEST_SENTENCES))),
        ("LICENSE-SemCor.txt", read(&folder.join("LICENSE"))?),
    ])
}

/// Each word of a sentence, with its element and its place there: SemCor joins the words of a
/// name or an idiom with underscores.
fn words<'a>(sentence: Node<'a, 'a>) -> impl Iterator<Item = (&'a str, Node<'a, 'a>, usize)> {
    sentence.children().filter(Node::is_element).flat_map(|node| {
        let parts = node.text().unwrap_or_default().split(['_', ' ']).filter(|w| !w.is_empty());
        parts.enumerate().map(move |(place, word)| (word, node, place))
    })
}

fn plant_rows(document: &str, sentence: Node) -> Vec<[String; 5]> {
    let text = words(sentence).map(|(word, ..)| word).collect::<Vec<_>>().join(" ");
    let row = |(position, (_, node, _)): (usize, (&str, Node, usize))| {
        node.attribute("lemma").filter(|&lemma| lemma == "plant")?;
        // A sense key starts with the part of speech and the lexicographer's file.
        let sense = match node.attribute("lexsn")? {
            key if key.starts_with("1:03") => "flora",
            key if key.starts_with("1:06") => "factory",
            key if key.starts_with("2:") => "verb",
            _ => return None,
        };
        let pos = node.attribute("pos")?;
        Some([sense, document, &position.to_string(), pos, &text].map(String::from))
    };
    words(sentence).enumerate().filter_map(row).collect()
}

/// The sentence with BIO labels, if it is short and has a name.
fn names(sentence: Node) -> Option<Sentence> {
    let labelled = |(word, node, place): (&str, Node, usize)| {
        let prefix = if place == 0 { "B" } else { "I" };
        let label = match node.attribute("pn") {
            Some("person") => format!("{prefix}-PER"),
            Some("location") => format!("{prefix}-LOC"),
            Some("group") => format!("{prefix}-GRP"),
            _ => "O".to_owned(),
        };
        (word.to_owned(), label)
    };
    let tokens: Sentence = words(sentence).map(labelled).collect();
    let has_name = tokens.iter().any(|(_, label)| label != "O");
    (has_name && tokens.len() <= LONGEST_NAMES_SENTENCE).then_some(tokens)
}
