//! Tagged corpora as they are published and exported.

use serde_json::{Value, json};

use crate::support::Folder;

const SENTENCES: [&[(&str, &str)]; 3] = [
    &[("Zoë", "B-PER"), ("Marsh", "I-PER"), ("sang", "O"), (",", "O"), ("badly", "O")],
    &[("We", "O"), ("left", "O"), ("Port", "B-LOC"), ("Ellen", "I-LOC")],
    &[("Ivo", "B-PER"), ("likes", "O"), ("Bern", "B-LOC")],
];

/// Thirty sentences. `row` gets the sentence's number, the token's from 1, the word and the label.
pub(crate) fn corpus(
    head: &str,
    end: &str,
    row: impl Fn(usize, usize, &str, &str) -> String,
) -> String {
    let sentence = |number: usize| {
        let rows = (1..)
            .zip(SENTENCES[number % 3])
            .map(|(at, (word, label))| row(number, at, word, label) + "\n");
        String::from_iter(rows) + end
    };
    head.to_owned() + &String::from_iter((0..30).map(sentence))
}

fn lines(object: impl Fn(&[(&str, &str)]) -> Value) -> String {
    (0..30).map(|number| format!("{}\n", object(SENTENCES[number % 3]))).collect()
}

/// The text of a sentence, with no space before a comma, and its spans in code points.
fn text(sentence: &[(&str, &str)]) -> (String, Vec<(usize, usize, String)>) {
    let (mut text, mut spans) = (String::new(), Vec::new());
    for (word, label) in sentence {
        text += if text.is_empty() || *word == "," { "" } else { " " };
        spans.extend(
            label.strip_prefix("B-").map(|kind| (text.chars().count(), 0, kind.to_owned())),
        );
        text += word;
        if *label != "O" {
            spans.last_mut().unwrap().1 = text.chars().count();
        }
    }
    (text, spans)
}

#[test]
fn every_export_is_the_same_corpus() {
    let cell = |word: &str| if word == "," { "\",\"".to_owned() } else { word.to_owned() };
    let once = |number: usize, at| if at == 1 { format!("Satz {number}") } else { String::new() };
    let suffixed = |label: &str| {
        label.split_once('-').map_or("O".into(), |(mark, kind)| format!("{kind}_{mark}"))
    };
    let objects = |spans: Vec<(usize, usize, String)>| {
        Value::from_iter(
            spans
                .iter()
                .map(|(start, end, kind)| json!({"start": start, "end": end, "label": kind})),
        )
    };
    let files = [
        corpus("Satz,Wort,Klasse\n", "", |n, at, w, l| format!("{},{},{l}", once(n, at), cell(w))),
        corpus("Export 3\n\nmot;phrase;étiquette\n", "", |n, _, w, l| format!("{w};p{n};{l}")),
        corpus("tag,token,sent\n", "", |n, _, w, l| format!("{l},{},{n}", cell(w))),
        corpus("part,w,y\n", "", |n, _, w, l| format!("{n},{},{l}\n", cell(w))),
        corpus("doc\tline\tform\tne\n", "", |n, _, w, l| {
            format!("d{}\t{}\t{w}\t{l}", n / 5, n % 5)
        }),
        corpus("", "", |_, at, w, l| format!("{at} {w} {l}")),
        corpus("", "\n", |_, _, w, l| format!("{l}\t{w}")),
        corpus("", "\n", |_, _, w, l| format!("{w}\t{}", suffixed(l))),
        corpus("", "\n", |_, at, w, l| {
            format!("{at}\t{w}\t{l}\t{}", if l.ends_with("LOC") { l } else { "O" })
        }),
        corpus("", "\n", |n, at, w, l| {
            format!("{}{w} {l}", if at == 1 { format!("# s{n}\n") } else { String::new() })
        }),
        corpus("# global.columns = ID FORM UPOS NAMES\n", "\n", |_, at, w, l| {
            format!("{at}\t{w}\tX\t{l}")
        }),
        lines(
            |own| json!({"y": Vec::from_iter(own.iter().map(|t| t.1)), "words": Vec::from_iter(own.iter().map(|t| t.0))}),
        ),
        lines(|own| json!({"id": 1, "data": text(own).0, "label": text(own).1})),
        lines(
            |own| json!({"text": text(own).0, "spans": objects(text(own).1), "answer": "accept"}),
        ),
        lines(|own| json!([text(own).0, {"entities": text(own).1}])),
    ];
    let folder = Folder::new();
    for file in files {
        let fit = folder.write("in", &file).json("tagger train in -o m --algorithm perceptron");
        assert_eq!([&fit["sentences"], &fit["tokens"], &fit["labels"]], [30, 120, 5], "{file}");
        let spans = &folder.json("tagger eval m in")["spans"];
        assert_eq!((&spans["f1"], &spans["support"]), (&json!(1.0), &json!(40)), "{file}");
        let tagged = folder.write("new", "Ivo likes Bern\n").json("tagger predict m new");
        assert_eq!(
            (&tagged[0]["tokens"][2], &tagged[0]["labels"][1]),
            (&json!("Bern"), &json!("O")),
            "{file}"
        );
    }
}

#[test]
fn train_shows_the_roles_and_options_overrule_them() {
    let folder = Folder::new();
    folder.write(
        "in.csv",
        corpus("id;s;word;size;tag\n", "", |n, at, w, l| {
            format!("t{n}_{at};{n};{w};{};{l}", w.len())
        }),
    );
    let expected = "read as csv (semicolons, header on line 1); sequence: \"s\"; word: \"word\"; feature: \"size\"; label: \"tag\"\nleft out: \"id\" (holds ids)\n";
    assert_eq!(&folder.run("tagger train in.csv -o m")[..expected.len()], expected);
    let roles = |options: &str| {
        let schema = &folder.json(&format!("tagger train in.csv -o m {options}"))["schema"];
        Vec::from_iter(
            schema["columns"]
                .as_array()
                .unwrap()
                .iter()
                .map(|column| column["role"].as_str().unwrap()),
        )
        .join(",")
    };
    assert_eq!(roles("--ignore 4"), "left out,sequence,word,left out,label");
    assert_eq!(
        roles("--label SIZE --columns id --sequence 2"),
        "feature,sequence,word,label,left out"
    );
    assert_eq!(roles("--word size --ignore word"), "left out,sequence,left out,word,label");
}

#[test]
fn predictions_come_in_the_inputs_own_format() {
    let folder = Folder::new();
    folder
        .write("in", corpus("", "\n", |_, _, w, l| format!("{w} {l}")))
        .run("tagger train in -o m");
    for (file, expected) in [
        (
            "sentence;word\n1;Ivo\n1;likes\n2;We\n",
            "sentence;word;predicted\n1;Ivo;B-PER\n1;likes;O\n2;We;O\n",
        ),
        (
            "{\"tokens\": [\"Ivo\", \"likes\"], \"x\": 1.50}\n",
            "{\"tokens\": [\"Ivo\", \"likes\"], \"x\": 1.50,\"predicted\":[\"B-PER\",\"O\"]}\n",
        ),
        (
            "{\"text\":\"Zoe\u{308}  Marsh sang\"}\n",
            "{\"text\":\"Zoe\u{308}  Marsh sang\",\"predicted\":[{\"start\":0,\"end\":11,\"label\":\"PER\"}]}\n",
        ),
        (
            "-DOCSTART- O\n\nIvo B-PER\nlikes O\n",
            "-DOCSTART- O O\n\nIvo B-PER B-PER\nlikes O O\n\n",
        ),
    ] {
        assert_eq!(folder.pipe("tagger predict m -", file), expected);
    }
    let ranked = folder
        .pipe("tagger predict m - --n-best 2", "# sent_id = a\n1\tIvo\t_\t_\t_\t_\t_\t_\t_\t_\n");
    assert_eq!(
        Vec::from_iter(ranked.lines().filter(|line| line.contains("sent_id"))),
        ["# sent_id = a", "# sent_id = a-rank2"]
    );
}

#[test]
fn span_edges_cut_tokens_and_overlaps_are_reported() {
    let folder = Folder::new();
    folder.write(
        "in",
        "{\"text\": \"preBern now\", \"label\": [[3, 7, \"LOC\"], [3, 5, \"PER\"]]}\n".repeat(3),
    );
    assert!(
        folder
            .notes("tagger train in -o m")
            .contains("3 spans overlap a longer one, and are left out; the first is on line 1")
    );
    assert_eq!(folder.json("tagger eval m in")["tokens"], 9);
    folder.write("in", "{\"text\": \"a b\", \"label\": [[2, 9, \"X\"]]}\n").fails(
        "tagger train in -o m",
        1,
        &["in:1", "3 characters"],
    );
}

#[test]
fn what_is_no_corpus_is_refused() {
    let folder = Folder::new();
    for (file, cause) in [
        ("{\"title\": \"a b\", \"page\": 2}\n".repeat(30), "\"title\", \"page\""),
        ("[\n {\"tokens\": [\"a\"],\n  \"tags\": [\"O\"]}\n]\n".to_owned(), "one JSON document"),
        (
            "id,text,names\n1,We left the port early,[]\n2,Ivo likes Bern a lot,[Ivo]\n".to_owned(),
            "whole phrases",
        ),
        ("<?xml version=\"1.0\"?>\n<a b>\n".to_owned(), "XML"),
        (corpus("", "", |_, _, w, l| format!("{w}/{l}")), "has one token"),
        (
            corpus("", "\n", |n, at, w, l| {
                format!("{w} {}", if (n, at) == (1, 2) { "OO" } else { l })
            }),
            "in:8: the label \"OO\"",
        ),
    ] {
        folder.write("in", file).fails("tagger train in -o m", 1, &[cause]);
    }
}

#[test]
fn a_weight_line_counts_as_copies() {
    let folder = Folder::new();
    let objective = |items: String| {
        folder.write("in", items).json("tagger train in -o m --algorithm crf")["objective"]
            .as_f64()
            .unwrap()
    };
    let [first, second] = ["N\tw=a\tx=1\nV\tw=b\tx=1\n\n", "V\tw=a\tx=2\n\n"];
    assert!(
        (objective(format!("{second}@weight:3\n{first}")) - objective(first.repeat(3) + second))
            .abs()
            < 1e-3
    );
}

#[test]
fn ends_marked_with_e_make_spans() {
    let folder = Folder::new();
    folder
        .write("in", "Port I-LOC\nEllen E-LOC\nor O\nBern E-LOC\n\n".repeat(3))
        .run("tagger train in -o m");
    assert_eq!(folder.json("tagger inspect m")["scheme"], "IOE2");
    assert_eq!(folder.json("tagger eval m in")["spans"]["support"], 6);
}

#[test]
fn a_tagger_goes_on_from_a_start_and_gives_every_marginal() {
    let folder = Folder::new();
    folder
        .write("old", "fig N\nruns V\n\n".repeat(3))
        .run("tagger train old -o a --algorithm crf --min-count 2");
    folder
        .write("new", "oh X\nruns V\n\n".repeat(3))
        .run("tagger train new -o b --algorithm perceptron --start a");
    let tagged =
        folder.write("in", "oh runs\n").json("tagger predict b in --marginals --format text");
    assert_eq!(tagged[0]["labels"], json!(["X", "V"]));
    assert_eq!(folder.json("tagger inspect b")["labels"], json!(["N", "V", "X"]));
    let total: f64 =
        tagged[0]["marginals"][0].as_object().unwrap().values().filter_map(Value::as_f64).sum();
    assert!((total - 1.0).abs() < 1e-5);
}
