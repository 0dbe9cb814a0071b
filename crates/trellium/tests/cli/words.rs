//! Sentences, phrases and keywords in `pmi`; word vectors; and the classifier on text.

use serde_json::{Value, json};

use crate::support::Folder;

fn pairs(folder: &Folder, options: &str) -> Vec<String> {
    let found = folder.json(&format!("pmi {options} --min-count 1 --top all"));
    let pair = |row: &Value| {
        format!("{} {}", row["first"].as_str().unwrap(), row["second"].as_str().unwrap())
    };
    let mut pairs = Vec::from_iter(found.as_array().unwrap().iter().map(pair));
    pairs.sort();
    pairs
}

#[test]
fn pairs_are_those_that_a_reader_would_count() {
    let folder = Folder::new();
    folder.write("a", "Dr. Ito\nleft. Why? \"Go!\" she said\n\nNow\n");
    assert_eq!(pairs(&folder, "a"), ["dr ito", "she said"]);
    assert_eq!(pairs(&folder, "a --format prose"), ["dr ito", "ito left", "she said"]);
    assert_eq!(pairs(&folder, "a --across-sentences").len(), 5);
    let row = |id, form, lemma| format!("{id}\t{form}\t{lemma}{}\n", "\t_".repeat(7));
    folder.write(
        "b",
        [
            row("1-2", "Cats've", "_"),
            row("1", "Cats", "cat"),
            row("2", "'ve", "have"),
            row("3", ".", "."),
        ]
        .concat(),
    );
    assert_eq!(
        (pairs(&folder, "b"), pairs(&folder, "b --text lemma")),
        (vec!["cats 've".to_owned()], vec!["cat have".to_owned()])
    );
    folder.write("c", "the tide came in over the flats and the birds rose from\n".repeat(12));
    assert!(
        folder.notes("pmi c").contains("--format prose")
            && !folder.notes("pmi c --format prose").contains("wrapped")
    );
}

#[test]
fn phrases_and_keywords_have_the_textbook_scores() {
    let folder = Folder::new();
    folder.write("a", "x y z. x y z w\n").write("b", "w w w x\n");
    let phrases = folder.json("pmi a --ngrams 3 --min-count 2");
    assert_eq!((&phrases[0]["words"], &phrases[1]), (&json!(["x", "y", "z"]), &Value::Null));
    assert!(
        (phrases[0]["score"].as_f64().unwrap() - (2.0 / (3.0 * (2.0_f64 / 7.0).powi(3))).log2())
            .abs()
            < 1e-12
    );
    // χ² of the table (1, 6; 3, 1) is 11 · 17² / (7 · 4 · 4 · 7).
    let last = &folder.json("pmi a --keyness b --measure chi2 --min-count 1 --bottom 1")[0];
    assert!(
        last["word"] == "w"
            && (last["score"].as_f64().unwrap() + 11.0 * 289.0 / 784.0).abs() < 1e-12
    );
}

/// Animals run and towns lie, and the last of each is in no labelled data.
fn with_vectors() -> Folder {
    let folder = Folder::new();
    let lines = (0..9).map(|n| format!("the beast{n} ran fast\nin town{n} lies snow\n").repeat(4));
    folder
        .write("text", String::from_iter(lines).replace("beast8", "fox").replace("town8", "oslo"))
        .run("vectors text -o v.vec.gz --dimensions 4");
    folder
}

#[test]
fn vectors_bring_words_of_one_use_together() {
    let folder = with_vectors();
    let near = folder.json("vectors v.vec.gz --near Oslo --top 8");
    assert!(
        near.as_array()
            .unwrap()
            .iter()
            .all(|row| row["word"].as_str().unwrap().starts_with("town")),
        "{near}"
    );
    let rows = (0..8).map(|n| format!("beast{n},A\ntown{n},T\n"));
    folder
        .write("rows.csv", format!("text,label\n{}", String::from_iter(rows)))
        .run("classifier train rows.csv --text text --vectors v.vec.gz -o c");
    let found = folder.write("new", "oslo\nfox\n").json("classifier predict c new");
    assert_eq!((&found[0]["label"], &found[1]["label"]), (&json!("T"), &json!("A")));
    folder
        .write(
            "tags",
            String::from_iter((0..8).map(|n| format!("beast{n}/A ./O\ntown{n}/T ./O\n"))),
        )
        .run("tagger train tags --vectors v.vec.gz -o t");
    assert_eq!(
        folder.pipe("tagger predict t - --format slash", "oslo .\nfox .\n"),
        "oslo/T ./O\nfox/A ./O\n"
    );
}

#[test]
fn every_format_of_vectors_reads_alike() {
    let folder = Folder::new();
    let floats = |values: [f32; 2]| values.map(f32::to_le_bytes).concat();
    let binary = [
        &b"3 2\na "[..],
        &floats([1.0, 0.0]),
        b"\nb ",
        &floats([0.0, 2.0]),
        b"c ",
        &floats([3.0, 4.0]),
        b"\n",
    ]
    .concat();
    for contents in [
        &binary[..],
        b"3 2\r\na 1 0 \r\nb 0 2 \r\nc 3 4 \r\n",
        b"a 1 0\n. . . 5 5\nb 0 2\n\nc\t3e0\t4.0",
    ] {
        let near = folder.write("v.vec", contents).json("vectors v.vec --near a");
        assert_eq!(near, json!([{ "word": "c", "cosine": 0.6 }, { "word": "b", "cosine": 0.0 }]));
    }
    folder.write("v.vec", "a 1 0\nb 0 nan\n").fails(
        "vectors v.vec --near a",
        1,
        &["v.vec:2", "2 finite numbers"],
    );
    folder.write("v.vec", &binary[..26]).fails("vectors v.vec --near a", 1, &["cut off"]);
}

#[test]
fn a_text_is_explained_in_its_own_words() {
    let folder = Folder::new();
    let rows =
        "it was wonderful 🙂,good\nit was dreadful!!,bad\nso wonderful,good\nso dreadful,bad\n";
    folder
        .write("train.csv", format!("text,label\n{}", rows.repeat(3)))
        .run("classifier train train.csv --text text -o m");
    let why = folder.write("new", "wonderfully so\n").json("classifier predict m new --explain 1");
    let odds = folder.json("classifier predict m new")[0]["probability"]
        .as_f64()
        .map(|p| (p / (1.0 - p)).ln())
        .unwrap();
    assert_eq!(
        (&why["best"], &why["contributions"][0]["feature"]),
        (&json!("good"), &json!("text:wonderfully"))
    );
    assert!((why["log_odds"].as_f64().unwrap() - odds).abs() < 1e-9);
    assert_eq!(
        folder.json("classifier inspect m --top 1")["classes"][0]["features"][0]["feature"],
        "text:dreadful"
    );
    let scores = folder
        .write("test.csv", "text,label\n🙂,good\n!!,good\n!!,bad\n")
        .json("classifier eval m test.csv --errors");
    assert_eq!(
        (&scores["mistakes"][0]["line"], &scores["mistakes"][0]["text"]),
        (&json!(3), &json!("!!"))
    );
    assert!((scores["macro_f1"].as_f64().unwrap() - 2.0 / 3.0).abs() < 1e-12);
    assert_eq!(
        folder.json("classifier train train.csv --text text --folds 3")["folds"]["mean"],
        1.0
    );
}

#[test]
fn units_and_class_sizes_matter_only_on_request() {
    let folder = Folder::new();
    let probability = |unit: f64, options: &str| {
        let rows = (0..40).map(|n| {
            format!("{},{}\n", unit * (f64::from(n * 7 % 40) + 0.5), n * 7 % 40 > 30 || n % 9 == 0)
        });
        folder
            .write("t.csv", format!("size,label\n{}", String::from_iter(rows)))
            .run(&format!("classifier train t.csv -o m {options}"));
        folder.json("classifier predict m t.csv")[5]["probabilities"]["true"].as_f64().unwrap()
    };
    assert!((probability(1e-4, "") - probability(1e3, "")).abs() < 1e-5);
    assert!((probability(1e-4, "--l2 1") - probability(1e3, "--l2 1")).abs() > 0.1);
    assert!((probability(1e-9, "--l2 1 --balance") - 0.5).abs() < 1e-5);
}
