//! Templates, and the features that they find.

use trellium_tagger::{Corpus, Encoder, Templates};

use crate::read;

/// The names of each token's features in `corpus`, as learnt from `training`.
fn features(templates: &str, training: &Corpus, corpus: &Corpus) -> Vec<String> {
    let encoder = Encoder::new(&templates.parse().unwrap(), training).unwrap();
    let names =
        |ids: &[u32]| ids.iter().map(|&id| encoder.name(id).unwrap()).collect::<Vec<_>>().join(" ");
    encoder.encode(corpus).unwrap().rows().map(|row| names(row.ids())).collect()
}

#[test]
fn templates_expand_as_in_crf_plus_plus() {
    let corpus = read("He PRP B\nruns VBZ O\n\nGo VB O\n").unwrap();
    let templates = "# comment\nU00:%x[-2,0]\r\n\nU1:%x[0,0]/%x[1,1]/%x[2,0]\nU2:%x[ 0, * ]\nB\n";
    let expected = [
        "U00:_B-2 U1:He/VBZ/_B+1 U1.2:PRP",
        "U00:_B-1 U1:runs/_B+1/_B+2 U1.2:VBZ",
        "U00:_B-2 U1:Go/_B+1/_B+2 U1.2:VB",
    ];
    assert_eq!(features(templates, &corpus, &corpus), expected);
}

#[test]
fn templates_of_one_name_share_features_and_unseen_ones_are_dropped() {
    let (training, other) = (read("a X\nb Y\n").unwrap(), read("b X\nc Y\na X\n").unwrap());
    assert_eq!(
        features("U:%x[-1,0]\nU:%x[1,0]", &training, &other),
        ["U:_B-1", "U:b U:a", "U:_B+1"]
    );
}

#[test]
fn functions_know_unicode() {
    let cases = [
        ("lower", "ΟΔΟΣ", "οδος"),
        ("prefix(2)", "Ñandú", "Ña"),
        ("lower,suffix(3)", "N\u{303}ANDU\u{301}", "ndú"),
        ("suffix(9)", "ab", "ab"),
        ("shape", "Éa-東京42", "Xx-a9"),
        ("pattern", "McB4", "XxX9"),
        ("capital", "Élan", "1"),
        ("capitals", "U.S.", "0"),
        ("length", "東京", "2"),
    ];
    for (functions, word, expected) in cases {
        let mut corpus = Corpus::new();
        corpus.push(&[word], &["X"]).unwrap();
        assert_eq!(
            features(&format!("U%x[0,0,{functions}]"), &corpus, &corpus),
            [format!("U{expected}")]
        );
    }
}

#[test]
fn top_merges_rare_and_unseen_values() {
    let (training, other) = (read("a X\nb Y\nb Y\n").unwrap(), read("b X\na Y\nc Y\n").unwrap());
    assert_eq!(features("U:%x[0,0,top(1)]", &training, &other), ["U:b", "U:(other)", "U:(other)"]);
}

#[test]
fn a_typo_is_an_error_with_its_line() {
    let cases = [
        ("V01:%x[0,0]", "expected a U or B template"),
        ("U01:x[0,0]", "expected %x[row,column]"),
        ("U01:%x[0;0]", "expected %x[row,column]"),
        ("U01:%x[0,0", "no closing"),
        ("U01:%y[0,0]", "expected %x[row,column]"),
        ("U01:%t[0,0,a\"]", "a pattern in quotes"),
        ("U01:%x[99,0]", "from -32 to 32"),
        ("U01:%x[0,0,sufix(2)]", "found the function \"sufix(2)\""),
        ("U01:%x[0,0,top(2),lower]", "must be the last"),
        ("B01:%x[@1,0]", "from -32 to 32"),
    ];
    for (line, expected) in cases {
        let message =
            format!("U00:%x[0,0]\n\n{line}\nB").parse::<Templates>().unwrap_err().to_string();
        assert!(message.starts_with("templates:3: ") && message.contains(expected), "{message}");
    }
}
