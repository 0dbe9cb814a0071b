//! `trellium tagger`.

use std::io::{BufRead, BufReader, Write};
use std::process::Stdio;

use serde_json::json;

use crate::support::Folder;

const COLUMNS: &str = "the D\ndog N\nbarks V\n\nthe D\ncat N\nsleeps V\n";
const CONLLU: &str = "# text = the dog\n1-2\tthedog\t_\t_\t_\t_\t_\t_\t_\t_\n1\tthe\tthe\tD\tDT\t_\t2\tdet\t_\t_\n\
    2\tdog\tdog\tN\tNN\t_\t0\troot\t_\tSpaceAfter=No\n2.1\te\u{301}\t_\t_\t_\t_\t_\t_\t_\t_\n\n";

fn trained(data: &str, options: &str) -> Folder {
    let folder = Folder::new();
    folder.write("train", data).run(&format!("tagger train train -o m {options}"));
    folder
}

#[test]
fn each_format_comes_back_with_its_labels() {
    let folder = trained(COLUMNS, "--l2 0.1");
    let blank = CONLLU.replace("\tD\t", "\t_\t").replace("\tN\t", "\t_\t");
    let cases = [
        (&blank[..], CONLLU),
        ("-DOCSTART- O\n\nthe X\ndog N\n", "-DOCSTART- O O\n\nthe X D\ndog N N\n\n"),
        ("the\ncat\n\n", "the\tD\ncat\tN\n\n"),
        ("the/N dog/V\n", "the/D dog/N\n"),
        ("the dog barks\nthe cat\n", "the\tD\ndog\tN\nbarks\tV\n\nthe\tD\ncat\tN\n\n"),
        ("the dog\n", "the\tD\ndog\tN\n\n"),
        ("", ""),
    ];
    for (input, expected) in cases {
        assert_eq!(folder.pipe("tagger predict m -", input), expected);
    }
    assert_eq!(
        folder.pipe("tagger predict m - --fixed", "the/_ dog/V|D cat/?\n").matches("dog/N").count(),
        0
    );
    assert_eq!(folder.pipe("tagger predict m - --fixed", "the/_ dog/V\n"), "the/D dog/V\n");
    let pairs: String = (0..30).map(|line| format!("the dog{line}\n")).collect();
    assert_eq!(folder.pipe("tagger predict m -", pairs).lines().count(), 3 * 30);
    let items = trained("A\tw=a\tx:2\nB\tw=b\tx:-1\n", "--l2 0.1");
    assert_eq!(items.pipe("tagger predict m -", "\tw=b\tnew\n\tw=a\n\nB\tx:3\n"), "B\nA\n\nA\n\n");
}

#[test]
fn conllu_gives_only_its_words_and_the_chosen_label() {
    let folder = trained(CONLLU, "--label XPOS");
    let model = folder.json("tagger inspect m");
    assert_eq!(model["labels"], json!(["DT", "NN"]));
    assert!(!model["templates"].to_string().contains(",1]/%x[0,1]"));
    assert_eq!(folder.json("tagger eval m train")["errors"], 0);
    let lines = folder.run("tagger predict m train --confidence --n-best 2");
    assert!(
        lines.starts_with("# rank = 1, probability = 0.")
            && lines.contains("\tSpaceAfter=No|Confidence=0.")
    );
    assert_eq!(lines.matches("2.1\te\u{301}\t").count(), 2);
}

#[test]
fn a_sentence_from_a_pipe_is_tagged_before_the_next_arrives() {
    let folder = trained(COLUMNS, "--l2 0.1");
    let mut child = folder.command("tagger predict m").stdin(Stdio::piped()).spawn().unwrap();
    let mut lines = BufReader::new(child.stdout.take().unwrap()).lines();
    writeln!(child.stdin.as_mut().unwrap(), "the cat sleeps").unwrap();
    assert_eq!(lines.next().unwrap().unwrap(), "the\tD");
    assert!(child.wait().unwrap().success());
}

#[test]
fn the_sheets_files_are_taken_in_numeric_order() {
    let folder = Folder::new();
    for (name, tag) in [("train-1", 1), ("train-10", 3), ("train-2", 2), ("test-1", 2)] {
        folder.write(&format!("pos/{name}.txt"), format!(",,{tag},1,0,0,{tag},201\n"));
    }
    let options = "-o m --algorithm perceptron --epochs 50 --no-shuffle --first 2";
    for data in ["pos", "pos/train-1.txt pos/train-10.txt pos/train-2.txt"] {
        assert_eq!(folder.json(&format!("tagger train {data} {options}"))["parameters"], 4170);
        assert_eq!(folder.run("tagger predict m pos"), ",,2,1,0,0,2,201,2\n\n");
    }
}

#[test]
fn models_are_the_same_bytes_at_any_thread_count() {
    let folder = Folder::new();
    for algorithm in ["crf", "perceptron", "ssvm"] {
        let [one, two, seven] = [1, 2, 7].map(|threads| {
            folder.run(&format!("tagger train datasets/names/train.txt -o m --algorithm {algorithm} --epochs 3 --threads {threads}"));
            folder.read("m")
        });
        assert!(one == two && one == seven, "{algorithm}");
    }
}

#[test]
fn with_held_out_data_the_best_model_is_kept() {
    let folder = Folder::new();
    for algorithm in ["crf", "perceptron", "ssvm"] {
        let line = format!(
            "tagger train datasets/names/train.txt --first 200 -o m --algorithm {algorithm} --epochs 12 --dev datasets/names/test.txt"
        );
        let fit = folder.json(&line);
        let history = fit["dev"]["history"].as_array().unwrap();
        let best = history.iter().filter_map(|score| score.as_f64()).fold(0.0, f64::max);
        assert_eq!(fit["iterations"], history.len());
        assert_eq!(folder.json("tagger eval m datasets/names/test.txt")["spans"]["f1"], best);
        assert_eq!(
            (fit["objective"].is_number(), fit["duality_gap"].is_number()),
            (algorithm != "perceptron", algorithm == "ssvm")
        );
    }
}

#[test]
fn a_missing_column_is_named() {
    let folder = trained("the d D\ndog n N\n", "");
    assert_eq!(folder.pipe("tagger predict m -", "the d\ndog n\n"), "the d D\ndog n N\n\n");
    folder.write("words", "the\ndog\n").fails(
        "tagger predict m words",
        1,
        &["words:", "reads 2 columns"],
    );
    folder.write("short", "the D\ndog N\n").fails(
        "tagger predict m short",
        1,
        &["short:", "column 2 holds labels"],
    );
    folder.write("t", "U:%x[0,2]\n").fails(
        "tagger train train -o m --features t",
        1,
        &["column 3", "%x[row,2]"],
    );
}

#[test]
fn faults_end_with_a_message_and_leave_the_model_alone() {
    let folder = trained(COLUMNS, "");
    let model = folder.read("m");
    folder.write("one", "a X\nb X\n").write("empty", "").write("cut", &model[..model.len() / 2]);
    folder.write("free", (0..3000).map(|word| format!("X w{word}\n")).collect::<String>());
    let cases: [(&str, i32, &[&str]); 10] = [
        ("train one -o m", 1, &["one:", "every token has the label \"X\""]),
        ("train free -o m", 1, &["3000 labels", "--label"]),
        ("train train -o m --label 3", 1, &["\"3\"", "1 to 2"]),
        ("train missing -o nowhere/m", 1, &["nowhere"]),
        ("train train -o train", 1, &["train"]),
        ("train train -o m --algorithm perceptron --l2 1", 2, &["--l2", "crf or ssvm"]),
        ("train train -o m --algorithm ssvm --l1 1", 2, &["--l1"]),
        ("eval empty train", 1, &["empty"]),
        ("eval cut train", 1, &["cut off"]),
        ("predict m train --n-best 20000", 2, &["10000"]),
    ];
    for (line, status, words) in cases {
        folder.fails(&format!("tagger {line}"), status, words);
    }
    assert_eq!(folder.read("m"), model);
}
