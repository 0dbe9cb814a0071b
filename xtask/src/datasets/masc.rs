//! Tagged sentences, running text and tweets from MASC, whose tokens read `word_TAG`.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Result, ensure};

use super::{Files, Sentence, columns, interleave};
use crate::read;

const GENRES: [&str; 8] = [
    "essays",
    "fiction",
    "govt-docs",
    "journal",
    "newspaper",
    "non-fiction",
    "technical",
    "travel-guides",
];
const PENN_TAGS: &str = "CC CD DT EX FW IN JJ JJR JJS LS MD NN NNS NNP NNPS PDT POS PRP PRP$ RB \
    RBR RBS RP SYM TO UH VB VBD VBG VBN VBP VBZ WDT WP WP$ WRB . , : ( ) `` '' # $";
const TRAIN_SENTENCES: usize = 4000;
const TEST_SENTENCES: usize = 1000;
const TEXT_SENTENCES: usize = 2900;
/// Longer lines are tables and lists that were never split.
const LONGEST_SENTENCE: usize = 60;
/// A longer paragraph in the Twitter files is a run of tweets, one a line.
const LONGEST_TWEET: usize = 140;

pub(super) fn derive(folder: &Path) -> Result<Files> {
    let index = read(&folder.join("categories.txt"))?;
    let mut genres: BTreeMap<&str, Vec<String>> = BTreeMap::new();
    for (file, genre) in index.lines().filter_map(|line| line.trim().split_once(' ')) {
        if GENRES.contains(&genre) || genre == "twitter" {
            genres.entry(genre).or_default().push(read(&folder.join(file))?);
        }
    }
    let twitter = genres.remove("twitter").unwrap_or_default();
    let mixed = |wanted: fn(usize) -> bool, count: usize| -> Result<Vec<Sentence>> {
        let mut all = interleave(genres.values().map(|documents| {
            let documents = documents.iter().enumerate().filter(|&(number, _)| wanted(number));
            interleave(documents.map(|(_, text)| text.lines().filter_map(sentence).collect()))
        }));
        ensure!(all.len() >= count, "{} has only {} sentences", folder.display(), all.len());
        all.truncate(count);
        Ok(all)
    };
    let running_text = mixed(|_| true, TEXT_SENTENCES)?;
    let line = |sentence: &Sentence| {
        sentence.iter().map(|(word, _)| word.as_str()).collect::<Vec<_>>().join(" ") + "\n"
    };
    Ok(vec![
        ("pos/train.txt", columns(&mixed(|document| document % 4 != 1, TRAIN_SENTENCES)?)),
        ("pos/test.txt", columns(&mixed(|document| document % 4 == 1, TEST_SENTENCES)?)),
        ("text.txt", running_text.iter().map(line).collect()),
        ("tweets.txt", twitter.iter().flat_map(|file| tweets(file)).map(|t| t + "\n").collect()),
    ])
}

/// The line's tokens, unless it is a fragment or holds something other than Penn tags.
fn sentence(line: &str) -> Option<Sentence> {
    let token = |token: &str| {
        let (word, tag) = token.rsplit_once('_')?;
        let sound = !word.is_empty() && PENN_TAGS.split(' ').any(|known| known == tag);
        sound.then(|| (word.to_owned(), tag.to_owned()))
    };
    let tokens: Sentence = line.split_whitespace().map(token).collect::<Option<_>>()?;
    (3..=LONGEST_SENTENCE).contains(&tokens.len()).then_some(tokens)
}

fn tweets(file: &str) -> Vec<String> {
    let text = |tagged: &str| {
        let words = tagged.split_whitespace().filter_map(|token| Some(token.rsplit_once('_')?.0));
        // Some handles are split from their mark.
        let mut before = "";
        words
            .filter(|word| std::mem::replace(&mut before, word) != "@" && !is_handle_or_link(word))
            .collect::<Vec<_>>()
            .join(" ")
    };
    let paragraphs = file.split("\n\n").flat_map(|paragraph| match text(paragraph) {
        whole if whole.chars().count() <= LONGEST_TWEET => vec![whole],
        _ => paragraph.lines().map(text).collect(),
    });
    let mut seen = std::collections::HashSet::new();
    // One game's automatic posts are lists of its players' handles.
    paragraphs
        .filter(|tweet| {
            !tweet.contains("playing CoD4") && tweet.contains(' ') && seen.insert(tweet.clone())
        })
        .collect()
}

fn is_handle_or_link(word: &str) -> bool {
    ["@", "http", "www.", ".com", ".ly/"].iter().any(|mark| word.contains(mark)) || word == "url"
}
