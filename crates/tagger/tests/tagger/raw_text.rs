//! Splitting text as a corpus does, and offsets into it.

use std::sync::LazyLock;

use proptest::prelude::*;
use trellium_tagger::{Corpus, Decoding, Tagger, Training};

use crate::{config, read};

/// A tagger of `lines` of tokens, in which capitals after the first word start names.
fn trained(lines: &[&str]) -> Tagger {
    let mut corpus = Corpus::new();
    for line in lines.iter().cycle().take(10 * lines.len()) {
        let words = Vec::from_iter(line.split(' '));
        let is_name = |at: usize| {
            at > 0
                && !words[at].starts_with(|first: char| first.is_ascii() && !first.is_uppercase())
        };
        let label = |at: usize| {
            if !is_name(at) {
                "O"
            } else if is_name(at - 1) {
                "I-X"
            } else {
                "B-X"
            }
        };
        corpus.push(&words, &Vec::from_iter((0..words.len()).map(label))).unwrap();
    }
    Tagger::from_bytes(&Training::new().fit(&corpus).unwrap().model.to_bytes().unwrap()).unwrap()
}

fn sentences(corpus: &Corpus) -> Vec<String> {
    corpus
        .ranges()
        .map(|tokens| Vec::from_iter(tokens.filter_map(|token| corpus.word(token))).join(" "))
        .collect()
}

static TAGGERS: LazyLock<[Tagger; 3]> = LazyLock::new(|| {
    [
        trained(&[
            "We ca n't hear the well-fed owl , @kim !",
            "It did n't see Dr. Ito 's half-built shed .",
            "So I do n't go to New York .",
        ]),
        trained(&["We saw a well - fed owl in Oslo .", "It 's a half - built shed ."]),
        trained(&["我 们 去 上 海 2 0 次 。"]),
    ]
});

#[test]
fn one_unsplit_use_does_not_outweigh_many_split_ones() {
    let mut corpus = Corpus::new();
    let usual = [
        "So you 're late .",
        "I say they 're here .",
        "Now we 're in .",
        "Ask O'Hara .",
        "See O'Hara now .",
    ];
    for line in usual.iter().cycle().take(100).chain(&["Take you're hat ."]) {
        let words = Vec::from_iter(line.split(' '));
        corpus
            .push(
                &words,
                &Vec::from_iter(words.iter().map(|word| if *word == "." { "P" } else { "W" })),
            )
            .unwrap();
    }
    let tagger = Training::new().fit(&corpus).unwrap().model;
    assert_eq!(sentences(&tagger.split("Now you're here.")), ["Now you 're here ."]);
}

#[test]
fn conventions_come_from_the_tokens() {
    let split = |tagger: usize, text| sentences(&TAGGERS[tagger].split(text));
    assert_eq!(
        split(0, "She isn't Dr. Wu's ill-fed cat, @lee! We\nleft."),
        ["She is n't Dr. Wu 's ill-fed cat , @lee !", "We left ."]
    );
    assert_eq!(
        split(1, "An ill-fed cat.\n \nno stop\n\nhere"),
        ["An ill - fed cat .", "no stop", "here"]
    );
    assert_eq!(split(0, "a 北京"), ["a 北 京"]);
    assert_eq!(split(2, "他来35天。好"), ["他 来 3 5 天 。", "好"]);
    assert_eq!(sentences(&TAGGERS[1].split_lines("One. Two.\n\nThree")), ["One . Two .", "Three"]);
}

#[test]
fn a_treebank_shows_its_text_in_three_ways() {
    let row = |id: &str, form: &str, notes: &str| {
        format!("{id}\t{form}\t_\t{}\t_\t_\t_\t_\t_\t{notes}\n", form.len())
    };
    let [one, two, stop] = [row("1", "can", "_"), row("2", "not", "_"), row("3", ".", "_")];
    for sentence in [
        format!("# text = cannot.\n{one}{two}{stop}\n"),
        format!("{}{}{stop}\n", row("1", "can", "SpaceAfter=No"), row("2", "not", "SpaceAfter=No")),
        format!("{}{one}{two}{stop}\n", row("1-2", "cannot", "SpaceAfter=No")),
    ] {
        let corpus = read(sentence.repeat(8)).unwrap();
        assert_eq!(corpus.phrase(0..6), "cannot. cannot.");
        let tagger = Training::new().fit(&corpus).unwrap().model;
        assert_eq!(sentences(&tagger.split("We cannot knit.")), ["We can not knit ."]);
        assert!(
            tagger
                .review_raw(&corpus, Decoding::new())
                .unwrap()
                .scores()
                .iter()
                .all(|scores| scores.f1 == 1.0)
        );
    }
}

proptest! {
    #![proptest_config(config(300))]

    #[test]
    fn tokens_and_spans_are_the_slices_that_their_offsets_name(
        text in "(\\PC|[ \n\r\t\u{a0}\u{200d}\u{301}.'\\-。]|[a-cA-C]{1,4}|n't|\n\n|🇳🇴|(?s:.)){0,40}",
        tagger in 0..3_usize,
        by_line: bool,
    ) {
        let tagger = &TAGGERS[tagger];
        let corpus = if by_line { tagger.split_lines(&text) } else { tagger.split(&text) };
        let mut joined = String::new();
        for (tokens, offsets) in corpus.ranges().zip(corpus.offsets()) {
            let lines = text.split_inclusive('\n').skip(corpus.line(tokens.start).unwrap() - 1);
            let points = Vec::from_iter(lines.flat_map(str::chars));
            for (token, [start, end]) in tokens.zip(offsets) {
                let word = corpus.word(token).unwrap();
                prop_assert_eq!(&text[corpus.bytes(token..token + 1).unwrap()], word);
                prop_assert_eq!(String::from_iter(&points[start..end]), word);
                joined += word;
            }
        }
        prop_assert_eq!(joined, String::from_iter(text.split_whitespace()));
        let predictions = tagger.worker().predict(&corpus, Decoding::new().spans(true))?;
        for (tokens, prediction) in corpus.ranges().zip(predictions) {
            for span in prediction.spans() {
                let words = span.tokens.clone().filter_map(|at| corpus.word(tokens.start + at));
                let slice = &text[span.bytes.clone().unwrap()];
                prop_assert_eq!(slice.trim(), slice);
                prop_assert_eq!(String::from_iter(slice.split_whitespace()), String::from_iter(words));
            }
        }
    }
}
