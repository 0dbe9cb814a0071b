//! `trellium pmi`.

use serde_json::json;

use crate::support::Folder;

const TEXT: &str = "New York is big.\nShe is in New York!\nCafé au lait is big\n";
const ALL: &str = "--min-count 1 --top all";

#[test]
fn a_pair_comes_with_the_counts_of_its_score() {
    let folder = Folder::new();
    let pair = |first, second| {
        json!({"first": first, "second": second, "count": 2, "score": 5.5_f64.log2(),
               "first_count": 2, "second_count": 2, "total": 11})
    };
    let listed = folder.write("a.txt", TEXT).json("pmi a.txt --min-count 2 --top 1");
    assert_eq!(listed, json!([pair("new", "york")]));
    assert_eq!(folder.json("pmi a.txt --min-count 2 --with YORK"), listed);
    assert_eq!(
        folder.write("stop", "Big\n").json("pmi a.txt --min-count 2 --stop-words stop"),
        listed
    );
    assert_eq!(folder.json("pmi a.txt --min-count 2 --bottom 1")[0]["second"], "big");
    assert_eq!(folder.json("pmi a.txt --min-count 1 --tokens --with York!")[0]["first"], "New");
    assert_eq!(folder.json("pmi a.txt --within line --summary")["total"], 3);
    assert_eq!(folder.json("pmi a.txt a.txt --within file --summary")["total"], 2);
    assert!(folder.notes("pmi a.txt").contains("--min-count"));
    assert!(folder.notes("pmi a.txt --with paris").contains("does not occur"));
}

#[test]
fn every_form_of_the_text_gives_the_same_pairs() {
    let folder = Folder::new();
    let each = |form: fn(&str) -> String| TEXT.lines().map(form).collect::<String>();
    let (first, rest) = TEXT.split_once('\n').unwrap();
    folder
        .write("clean.txt", TEXT)
        .write("windows.txt", format!("\u{feff}{}", TEXT.replace('\n', " \r\n\r\n")))
        .write("mac.txt", TEXT.replace('\n', "\r").replace('é', "e\u{301}").trim_end())
        .write("latin.txt", TEXT.chars().map(|letter| letter as u8).collect::<Vec<_>>())
        .write("one.csv", format!("n,Body\n{}", each(|line| format!("1,\"{line}\"\n"))))
        .write("two.dat", format!("who;said\n{}", each(|line| format!("me;{line}\n"))))
        .write("a.jsonl", each(|line| format!("{}\n\n", json!({"id": 1, "text": line}))))
        .write("tree/1", first)
        .write("tree/below/2", rest)
        .write("tree/.hidden", "not this");
    for pairing in ["", "--window 3 --symmetric", "--within line"] {
        let pairs = |input: &str| folder.run(&format!("pmi {input} {ALL} {pairing}"));
        let clean = pairs("clean.txt");
        assert!(clean.contains("café"));
        assert_eq!(folder.pipe(&format!("pmi - {ALL} {pairing}"), TEXT), clean);
        pairs("tree/1 --save first.counts");
        pairs("tree/below --save rest.counts");
        assert_eq!(folder.run(&format!("pmi rest.counts first.counts {ALL}")), clean);
        for input in [
            "windows.txt",
            "mac.txt",
            "latin.txt --encoding latin1",
            "one.csv",
            "two.dat --text SAID",
            "a.jsonl",
            "tree --memory 64K",
            "first.counts tree/below/2",
        ] {
            assert_eq!(pairs(input), clean, "{input} {pairing}");
        }
    }
}

#[test]
fn the_matrix_holds_positive_pmi_in_both_orders() {
    let folder = Folder::new();
    folder.write("a.txt", "b a\nc c\n").run("pmi a.txt --symmetric --min-count 1 --matrix m.mtx");
    let expected = "%%MatrixMarket matrix coordinate real general\n3 3 3\n1 2 2\n2 1 2\n3 3 1\n";
    assert_eq!(folder.read("m.mtx"), expected.as_bytes());
    assert_eq!(folder.read("m.mtx.vocab"), b"a\nb\nc\n");
}

#[test]
fn faults_name_their_place_and_remedy() {
    let folder = Folder::new();
    folder
        .write("a.txt", TEXT)
        .write("empty.txt", "")
        .write("latin.txt", b"fine\ncaf\xE9\n")
        .write("two.csv", "who,said\nme,hello there\n")
        .write("a.jsonl", "{\"text\": \"a b\"}\n{\"body\": \"a b\"}\n")
        .run("pmi a.txt --save a.counts");
    folder.write("cut.counts", &folder.read("a.counts")[..40]);
    for (arguments, status, words) in [
        ("absent.txt", 1, &["absent.txt"][..]),
        ("empty.txt", 1, &["empty.txt", "empty"]),
        ("latin.txt", 1, &["latin.txt:2", "--encoding"]),
        ("two.csv", 1, &["two.csv", "--text"]),
        ("a.jsonl", 1, &["a.jsonl:2", "--text"]),
        ("cut.counts", 1, &["cut.counts", "cut off"]),
        ("a.counts --window 2", 1, &["a.counts", "adjacent pairs"]),
        ("a.txt --save a.txt", 1, &["overwrite"]),
        ("a.txt --save no/a.counts", 1, &["does not exist"]),
        ("a.txt --window 1001", 2, &["1000"]),
        ("a.txt --window 2 --within line", 2, &["--within"]),
        ("a.txt --measure dice --smoothing 0.75", 2, &["--smoothing"]),
        ("a.txt --memory 256", 2, &["256M"]),
    ] {
        folder.fails(&format!("pmi {arguments}"), status, words);
    }
    assert_eq!(folder.read("a.txt"), TEXT.as_bytes());
}
