//! Each remedy that a message gives is followed, and must work.

use crate::corpora::corpus;
use crate::support::Folder;
use crate::tables::series;

#[test]
fn every_remedy_works() {
    let (hmm, classifier, tagger) =
        ("hmm train in -o m --states 1", "classifier train in -o m", "tagger train in -o m");
    let rows = |row: fn(usize) -> String| String::from_iter((0..40).map(|at| row(at) + "\n"));
    let grouped = series("x\ty\n", |at, x, _| format!("1,{}\t{}", x - 1000, at * at % 7));
    let swallowed = series("x,y,note\n", |at, x, y| {
        format!("{x},{y},{}", ["a", "\"b", "c\""][[0, 1, 0, 2].get(at).copied().unwrap_or(0)])
    });
    // A command, its file, the words of the remedy, and what the user fills in.
    let cases: [(&str, Vec<u8>, &str, &str); 19] = [
        (hmm, grouped.clone().into(), "--thousands ','", ""),
        (hmm, grouped.into(), "--decimal comma", ""),
        (hmm, swallowed.clone().into(), "--quotes no", ""),
        (hmm, swallowed.into(), "--quotes yes", ""),
        (hmm, series("x,y,z\n1,2,\"a\n", |_, x, y| format!("{x},{y},b")).into(), "--quotes no", ""),
        (hmm, series("Run 7\n", |_, x, y| format!("{x},{y}")).into(), "--skip", "1"),
        (hmm, series("x:y\n", |_, x, y| format!("{x}:{y}")).into(), "--separator", ":"),
        (hmm, series("day,id\n", |at, _, _| format!("{at},{}", 90 - at)).into(), "--columns", "id"),
        (
            hmm,
            [b"caf\xE9\n", series("", |_, x, _| x.to_string()).as_bytes()].concat(),
            "--encoding windows-1252",
            "",
        ),
        (
            hmm,
            series("x\n", |_, x, _| x.to_string()).bytes().flat_map(|byte| [byte, 0]).collect(),
            "--encoding utf-16le",
            "",
        ),
        (
            classifier,
            format!(
                "code,label\n{}",
                rows(|at| format!("{}{},{}", ["", "", "X "][at % 3], 70 + at * 7 % 11, at % 2))
            )
            .into(),
            "--categorical code",
            "",
        ),
        (
            classifier,
            format!("kind,x,y\n{}", rows(|at| format!("{},{},{}.5", at % 2, at % 3, at * at)))
                .into(),
            "--label",
            "kind",
        ),
        (
            classifier,
            format!("z,z,q\n{}", rows(|at| format!("a{},b{},c{}", at % 2, at % 3, at % 4))).into(),
            "--header no",
            "",
        ),
        (
            classifier,
            format!("name,label\n{}", rows(|at| format!("n{at},{}", at % 2))).into(),
            "--text",
            "name",
        ),
        (tagger, rows(|at| format!("T{} w{at}", at % 3)).into(), "--label", "1"),
        (tagger, rows(|at| format!("T{}\tw{at}\tv{at}", at % 3)).into(), "--format", "crfsuite"),
        (
            tagger,
            corpus("s\tword\ttag\n", "", |n, _, w, l| {
                format!("{}\t{w}\t{l}\n", ["odd", "even"][n % 2])
            })
            .into(),
            "--sequence",
            "s",
        ),
        (
            tagger,
            "{\"label\": [\"a\", \"b\"], \"tag\": [\"N\", \"V\"]}\n".into(),
            "--word",
            "label",
        ),
        (
            "pmi in --format csv",
            format!("a,b\n{}", rows(|_| "red wine,old oak".into()).replace("red", "dry")).into(),
            "--text",
            "b",
        ),
    ];
    let folder = Folder::new();
    for (command, file, remedy, value) in cases {
        folder.write("in", file).fails(command, 1, &[remedy]);
        folder.run(&format!("{command} {} {value}", remedy.replace('\'', "")));
    }
}

#[test]
fn a_model_of_several_columns_says_how_to_train_on_words_alone() {
    let folder = Folder::new();
    folder
        .write("in", corpus("", "\n", |_, at, w, l| format!("{at} {w} L{} {l}", w.len())))
        .run("tagger train in -o m");
    folder.write("new", "Ivo likes Bern a lot.\n").fails(
        "tagger predict m new",
        1,
        &["--columns 2"],
    );
    folder.run("tagger train in -o m --columns 2");
    assert!(folder.run("tagger predict m new").starts_with("Ivo\tB-PER\n"));
}

#[test]
fn templates_can_count_a_counter_as_crf_plus_plus_does() {
    let folder = Folder::new();
    folder
        .write("in", corpus("", "\n", |_, at, w, l| format!("{at} {w} {l}")))
        .write("t", "U00:%x[0,0]\nB00:edge\n");
    assert!(folder.notes("tagger train in -o m --features t").contains(
        "%x[0,0] is column \"2\"; to count every column, as CRF++ does, pass --columns 1,2"
    ));
    folder.write("t", "U00:%x[0,1]\nB\n").run("tagger train in -o m --features t --columns 1,2");
    assert_eq!(folder.json("tagger eval m in")["errors"], 0);
    assert!(folder.run("tagger inspect m").contains("U00:Bern"));
}
