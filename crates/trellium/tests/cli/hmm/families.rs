//! Columns that are not Gaussian, through every verb.

use serde_json::json;

use crate::support::Folder;

/// Two regimes of 20 rows each, four times over: a word, a count, a covariate and some true states.
fn log() -> Folder {
    let row = |at: usize| {
        let (regime, noise) = (at / 20 % 2, at * at % 7);
        let truth = if at.is_multiple_of(10) { ["calm", "busy"][regime] } else { "" };
        format!(
            "{},{},{}.5,{truth}\n",
            ["dry", "dry", "dry", "damp", "wet", "wet", "wet"][noise / 2 + 3 * regime],
            noise / 2 + 9 * regime,
            at * 5 % 11
        )
    };
    let folder = Folder::new();
    folder
        .write("in.csv", format!("sky,calls,wind,truth\n{}", String::from_iter((0..160).map(row))));
    folder
}

#[test]
fn words_counts_covariates_and_known_states_go_through_every_verb() {
    let folder = log();
    let fit = folder.json("hmm train in.csv -o m --family sky=categorical,2=poisson --covariates wind --known-states truth");
    assert_eq!(
        (&fit["families"], &fit["states"]),
        (&json!({"sky": "categorical", "calls": "poisson"}), &json!(2))
    );
    let rows = folder.json("hmm predict m in.csv --densities");
    assert_eq!([&rows[5]["state_name"], &rows[25]["state_name"]], ["calm", "busy"]);
    let total: f64 =
        rows.as_array().unwrap().iter().map(|row| row["log_density"].as_f64().unwrap()).sum();
    assert!(
        (total - folder.json("hmm eval m in.csv")["log_likelihood"].as_f64().unwrap()).abs() < 1e-6
    );
    assert_eq!(
        folder.pipe("hmm predict m - --filter", folder.read("in.csv")),
        folder.run("hmm predict m in.csv --filter")
    );

    let next = &folder.json("hmm forecast m in.csv --quantiles 0.5")[0];
    assert!(
        next["p(sky=wet)"].as_f64() > Some(0.5)
            && (8.0..=11.0).contains(&next["quantiles"]["0.5"][1].as_f64().unwrap()),
        "{next}"
    );
    assert!(folder.run("hmm sample m").contains(",wet,"));
    let shown = folder.run("hmm inspect m --standard-errors=10");
    assert!(
        shown.contains("p(damp)") && shown.contains("calls: log mean") && shown.contains(" ± "),
        "{shown}"
    );
    folder.write("new.csv", "sky,calls,wind\nhail,2.5,1\n");
    assert!(folder.json("hmm eval m new.csv")["log_likelihood"].is_f64());
}

#[test]
fn json_and_a_saved_model_start_the_same_fit() {
    let folder = Folder::new();
    let fit = folder.json(
        "hmm train datasets/earthquakes.csv -o m --states 2 --family negative-binomial --lags 1",
    );
    folder.write("m.json", folder.run("hmm inspect m --json"));
    for start in ["m", "m.json"] {
        let again = folder.json(&format!(
            "hmm train datasets/earthquakes.csv -o n --start {start} --iterations 0"
        ));
        assert_eq!(again["log_likelihood"], fit["log_likelihood"]);
    }
}

#[test]
fn a_value_outside_its_family_is_named() {
    let folder = log();
    folder.fails(
        "hmm train in.csv -o m --states 2 --family poisson",
        1,
        &["in.csv:2: column \"wind\" holds 0.5, expected a count"],
    );
    folder.fails("hmm train in.csv -o m --states 2 --family weibull", 2, &["von-mises"]);
    folder.write("words", format!("sky\n{}", "dry\nwet\n".repeat(9))).fails(
        "hmm train words -o m --states 2",
        1,
        &["--family categorical"],
    );
    folder.run("hmm train words -o m --states 2 --family categorical");
}
