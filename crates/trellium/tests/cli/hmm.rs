//! `trellium hmm`.

mod families;
mod forms;
mod plot;
mod refusals;

use std::io::{BufRead, BufReader, Write};
use std::process::Stdio;

use serde_json::{Value, json};

use crate::support::Folder;

/// Two states of unit variance, at 0 and at 2.
const START: &str = r#"{"start": [0.5, 0.5], "transitions": [[0.9, 0.1], [0.2, 0.8]],
    "means": [0, 2], "covariances": [1, 1]}"#;

/// A folder whose `known.hmm` is [`START`], for the column `x`.
fn known() -> Folder {
    let folder = Folder::new();
    folder.write("start.json", START).write("x.csv", "date,x\n2024-01-01,1\n2024-01-02,2\n");
    folder.run("hmm train x.csv -o known.hmm --start start.json --iterations 0");
    folder
}

#[track_caller]
fn assert_near(found: &Value, expected: f64) {
    assert!(
        (found.as_f64().unwrap() - expected).abs() < 1e-9 * (1.0 + expected.abs()),
        "{found}, expected {expected}"
    );
}

#[test]
fn every_verb_gives_the_figures_worked_out_by_hand() {
    let folder = known();
    // 1 is as likely under either state, so the prior of the second frame is (0.55, 0.45).
    let (low, high) = (0.55 * (-2.0_f64).exp(), 0.45);
    let belief = high / (low + high);
    let log_likelihood = -0.5 - std::f64::consts::TAU.ln() + (low + high).ln();
    assert_near(&folder.json("hmm eval known.hmm x.csv")["log_likelihood"], log_likelihood);
    assert_near(
        &folder.json("hmm eval known.hmm x.csv --by-sequence")[0]["log_likelihood"],
        log_likelihood,
    );

    assert_eq!(
        folder.run("hmm predict known.hmm x.csv"),
        "date,state\n2024-01-01,1\n2024-01-02,1\n"
    );
    assert!(folder.notes("hmm predict known.hmm x.csv").contains("--filter"));
    let filtered = folder.json("hmm predict known.hmm x.csv --filter");
    assert_near(&filtered[0]["p1"], 0.5);
    assert_near(&filtered[1]["p1"], belief);
    let smoothed = folder.json("hmm predict known.hmm x.csv --posteriors");
    assert_near(&smoothed[0]["p1"], 0.5 * (0.2 * (-2.0_f64).exp() + 0.8) / (low + high));

    let next = 0.1 * (1.0 - belief) + 0.8 * belief;
    let forecast = folder.json("hmm forecast known.hmm x.csv --steps 3");
    assert_near(&forecast[0]["mean"][0], 2.0 * next);
    assert_near(&forecast[0]["covariance"][0][0], 1.0 + 4.0 * next * (1.0 - next));
    assert_eq!(forecast[2]["step"], 3);
    assert!(
        folder.run("hmm forecast known.hmm x.csv").starts_with("step,p0,p1,mean_x,sd_x\n1,0.299")
    );

    let model = folder.json("hmm inspect known.hmm");
    assert_eq!(
        (&model["means"], &model["covariances"]),
        (&json!([[[0.0]], [[2.0]]]), &json!([[[[1.0]]], [[[1.0]]]]))
    );
    assert_near(&model["durations"][1], 5.0);
    let words: Vec<_> =
        folder.run("hmm inspect known.hmm").split_whitespace().map(String::from).collect();
    assert!(words.join(" ").contains("x 0.00 2.00") && words.join(" ").contains("frames 10.0 5.0"));
}

#[test]
fn a_sample_trains_back_to_its_model() {
    let folder = known();
    folder.write("sample.csv", folder.run("hmm sample known.hmm --frames 500 --sequences 20"));
    let fit = folder.json("hmm train sample.csv -o back.hmm --states 1..3 --sequence sequence");
    assert_eq!(
        (&fit["states"], &fit["columns"], &fit["sequences"]),
        (&json!(2), &json!(["x"]), &json!(20))
    );
    assert_eq!((&fit["stopped"], &fit["parameters"]), (&json!("converged"), &json!(7)));
    assert_eq!(fit["history"].as_array().unwrap().len(), fit["iterations"]);
    assert_near(
        &folder.json("hmm eval back.hmm sample.csv")["log_likelihood"],
        fit["log_likelihood"].as_f64().unwrap(),
    );
    assert!(
        (folder.json("hmm inspect back.hmm")["means"][1][0][0].as_f64().unwrap() - 2.0).abs() < 0.1
    );
    assert!(
        folder.run("hmm predict back.hmm sample.csv").starts_with("sequence,input_state,state\n")
    );
}

#[test]
fn a_fit_resumes_from_a_model_or_its_json_at_any_thread_count() {
    let folder = Folder::new();
    let train = |name: &str, options: &str| {
        folder.run(&format!("hmm train datasets/economy.csv -o {name} --tolerance 0 {options}"));
        folder.read(name)
    };
    let first =
        train("first", "--states 2 --mixtures 2 --covariance diag --iterations 3 --threads 1");
    assert_eq!(
        train("again", "--states 2 --mixtures 2 --covariance diag --iterations 3 --threads 7"),
        first
    );
    folder.write("first.json", folder.run("hmm inspect first --json"));
    let whole = train("whole", "--start first --iterations 4");
    train("half", "--start first.json --iterations 2");
    assert_eq!(train("rest", "--start half --iterations 2"), whole);

    train("held", "--start first --iterations 2 --fix means,transitions");
    let [before, after] = ["first", "held"].map(|name| folder.json(&format!("hmm inspect {name}")));
    let same =
        ["means", "transitions", "weights", "covariances"].map(|key| before[key] == after[key]);
    assert_eq!(same, [true, true, false, false]);
}

#[test]
fn speakers_are_identified_with_sizes_chosen_on_training_data() {
    let folder = Folder::new();
    let fit = folder.json("hmm train datasets/vowels/train.csv -o m --states 1..3 --sequence utterance --label speaker");
    assert_eq!(fit["classes"].as_array().unwrap().len(), 9);
    assert!(
        folder.json("hmm eval m datasets/vowels/test.csv")["accuracy"].as_f64().unwrap() >= 0.97
    );
    assert_near(
        &folder.json("hmm eval m datasets/vowels/train.csv")["log_likelihood"],
        fit["log_likelihood"].as_f64().unwrap(),
    );
    let predicted = folder.run("hmm predict m datasets/vowels/test.csv");
    assert!(
        predicted.starts_with("utterance,predicted,p_1,p_2,") && predicted.lines().count() == 371
    );
    assert_eq!(
        folder.json("hmm inspect m --class 4")["means"],
        folder.json("hmm inspect m")["classes"][3]["means"]
    );
    folder.fails("hmm sample m", 2, &["--class"]);
    folder.fails("hmm sample m --class 10", 1, &["no class is called \"10\""]);
}

#[test]
fn the_filter_answers_each_row_before_the_next_arrives() {
    let folder = known();
    let mut child =
        folder.command("hmm predict known.hmm - --filter").stdin(Stdio::piped()).spawn().unwrap();
    let (mut input, mut output) =
        (child.stdin.take().unwrap(), BufReader::new(child.stdout.take().unwrap()).lines());
    input.write_all(b"date,x\n2024-01-01,1\n").unwrap();
    assert_eq!(output.next().unwrap().unwrap(), "date,state,p0,p1");
    assert_eq!(output.next().unwrap().unwrap(), "2024-01-01,0,0.5,0.5");
    input.write_all(b"2024-01-02,9\n").unwrap();
    assert!(output.next().unwrap().unwrap().starts_with("2024-01-02,1,"));
    input.write_all(b"2023-12-31,0\n").unwrap();
    drop(input);
    let ended = child.wait_with_output().unwrap();
    assert!(
        ended.status.code() == Some(1)
            && String::from_utf8_lossy(&ended.stderr).contains("oldest to newest")
    );
}

#[test]
fn sequences_may_take_turns_in_a_file_or_a_stream() {
    let folder = known();
    let mixed = "id,x\na,0\nb,3\n,\na,0.5\nb,\nc,1\nb,2\n";
    folder.write("mixed.csv", mixed).write("sorted.csv", "id,x\na,0\na,0.5\nb,3\nb,\nb,2\nc,1\n");
    let filter = |name: &str| format!("hmm predict known.hmm {name} --filter --sequence id --json");
    let [sorted, file] = ["sorted.csv", "mixed.csv"].map(|name| folder.run(&filter(name)));
    let streamed = folder.pipe(&filter("-"), mixed);
    let [sorted, file, streamed] =
        [sorted, file, streamed].map(|text| serde_json::from_str::<Value>(&text).unwrap());
    for (row, place) in [0, 2, 1, 3, 5, 4].into_iter().enumerate() {
        for found in [&file[row], &streamed[row]] {
            assert_eq!(found["id"], sorted[place]["id"]);
            assert_near(&found["p0"], sorted[place]["p0"].as_f64().unwrap());
        }
    }
}

#[test]
fn text_stays_text_in_the_plot_and_the_table() {
    let folder = Folder::new();
    folder.write("odd.csv", "note,<b>&\u{1}\n=1+1,1.5\nb,2.5\n-3,\nd,9.5\ne,8.5\n");
    folder.run("hmm train odd.csv -o m --states 2 --plot states.svg");
    let svg = String::from_utf8(folder.read("states.svg")).unwrap();
    assert!(svg.contains("&lt;b&gt;&amp;") && svg.contains("state 1") && !svg.contains(['\u{1}']));
    assert!(folder.run("hmm predict m odd.csv").starts_with("note,state\n'=1+1,0\nb,0\n-3,"));
    assert_eq!(folder.json("hmm predict m odd.csv")[0], json!({"note": "=1+1", "state": 0}));
}
