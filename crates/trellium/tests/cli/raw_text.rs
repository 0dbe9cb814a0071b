//! `trellium tagger` on raw text, and its tools for improving a model.

use serde_json::json;

use crate::support::Folder;

fn trained() -> Folder {
    let folder = Folder::new();
    let corpus =
        "We/O left/O New/B-LOC York/I-LOC ./O\nRain/O fell/O on/O Oslo/B-LOC ,/O too/O ./O\n";
    folder.write("train", corpus.repeat(12)).run("tagger train train -o m");
    folder
}

#[test]
fn spans_point_into_documents() {
    let folder = trained();
    folder
        .write("docs/a.txt", "\nRain fell on\r\n Oslo, too. We left New\nYork.\n")
        .write("docs/b/c.txt", "e\u{301}  fell on Oslo.");
    assert_eq!(
        folder.run("tagger predict m docs --format prose --spans").replace('\\', "/"),
        "file,line,start,end,type,text\ndocs/a.txt,3,1,5,LOC,Oslo\ndocs/a.txt,3,20,28,LOC,\"New\nYork\"\ndocs/b/c.txt,1,12,16,LOC,Oslo\n"
    );
    let found = folder.json("tagger predict m docs/a.txt --format prose");
    assert_eq!(
        (&found[0]["line"], &found[1]["line"], &found[1]["offsets"][0]),
        (&json!(2), &json!(3), &json!([12, 14]))
    );
    assert_eq!(
        found[0]["spans"],
        json!([{ "start": 14, "end": 18, "type": "LOC", "text": "Oslo" }])
    );
    folder.fails("tagger predict m docs", 1, &["--format prose"]);
}

#[test]
fn text_comes_back_as_conllu_or_with_its_blank_lines() {
    let folder = trained();
    assert_eq!(
        folder.pipe("tagger predict m - --conllu", "on  Oslo.\n"),
        "# sent_id = standard_input:1:0\n# text = on Oslo.\n1\ton\t_\t_\t_\t_\t_\t_\t_\tNER=O\n\
        2\tOslo\t_\t_\t_\t_\t_\t_\t_\tNER=B-LOC|SpaceAfter=No\n3\t.\t_\t_\t_\t_\t_\t_\t_\tNER=O\n\n"
    );
    assert_eq!(
        folder.pipe("tagger predict m - --format text", "We\n\nleft\n"),
        "We\tO\n\n\nleft\tO\n\n"
    );
}

#[test]
fn a_model_is_scored_and_tuned() {
    let folder = trained();
    folder.write("test", "We/O left/O Oslo/B-PER ,/O too/O\n");
    let listed = folder.run("tagger eval m test --errors");
    assert!(
        listed.contains("wrong type (1)\n  test:1: PER taken for LOC: We left [Oslo] , too\n"),
        "{listed}"
    );
    assert_eq!(folder.json("tagger eval m train --raw")["spans"]["f1"], 1.0);
    assert_eq!(folder.json("tagger eval m train --recall -50")["spans"]["recall"], 0.0);
    assert_eq!(
        folder.json("tagger train train --folds 3")["folds"]["scores"],
        json!([1.0, 1.0, 1.0])
    );
    folder.write("some", "on/O Oslo/B-LOC now/_\n".repeat(30)).fails(
        "tagger train some -o p",
        1,
        &["some:1", "--partial"],
    );
    assert_eq!(folder.json("tagger train some -o p --partial")["labels"], 2);
}

#[test]
fn spacing_is_restored_from_all_the_files() {
    let folder = Folder::new();
    folder.write("hyphens", "a/D well-known/A left-wing/A paper/N\n".repeat(20));
    folder.write("dash", "a/D paper/N -/P known/A\n").run("tagger train hyphens -o m");
    assert_eq!(folder.json("tagger eval m dash hyphens --raw")["words"]["f1"], 1.0);
}

#[test]
fn a_column_of_texts_is_tagged_as_prose() {
    let folder = trained();
    let rows = [
        ["id", "day", "note"],
        ["7", "2024-03-01", "We left New York."],
        ["8", "2024-03-02", ""],
        ["9", "2024-03-04", "\"We left.\n\nRain fell on Oslo, too.\""],
        ["10", "2024-03-05", "We left Oslo."],
    ];
    for (name, separator) in [("notes.csv", ","), ("notes.tsv", "\t")] {
        folder.write(name, String::from_iter(rows.map(|row| row.join(separator) + "\n")));
        assert_eq!(
            folder.run(&format!("tagger predict m {name} --spans")),
            format!(
                "file,line,start,end,type,text\n{name},2,8,16,LOC,New York\n\
                 {name},6,13,17,LOC,Oslo\n{name},7,8,12,LOC,Oslo\n"
            )
        );
    }
    folder.write(
        "tokens.csv",
        "sentence,word\nWe left Oslo,We\nWe left Oslo,left\nWe left Oslo,Oslo\n",
    );
    assert!(folder.run("tagger predict m tokens.csv").ends_with("We left Oslo,Oslo,B-LOC\n"));
}

#[test]
fn the_column_that_was_trained_on_comes_before_one_of_texts() {
    let folder = Folder::new();
    let rows =
        (0..12).map(|n| format!("{n},in,just before Oslo,O\n{n},Oslo,just after in,B-LOC\n"));
    folder.write("table.csv", format!("sent,tok,context,tag\n{}", String::from_iter(rows)));
    folder.run("tagger train table.csv -o m --word tok --columns tok");
    let tagged = folder.run("tagger predict m table.csv");
    assert!(tagged.ends_with("11,Oslo,just after in,B-LOC,B-LOC\n"), "{tagged}");
}
