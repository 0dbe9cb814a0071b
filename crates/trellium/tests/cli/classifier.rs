//! `trellium classifier`.

use crate::support::Folder;

const TABLE: &str = "\
label,unit_price,town,note
=yes,1.5,Orléans,a good and ripe one
no,-2.25,Rome,sour and far too hard
=yes,3,Rome,so good and so sweet
no,,Orléans,hard as a stone
no,0.5,Rome,not good at all
=yes,2,Orléans,ripe and sweet
";

#[test]
fn every_form_of_a_table_trains_and_predicts_the_same() {
    let folder = Folder::new();
    folder.write("clean.csv", TABLE).run("classifier train clean.csv -o clean");
    let predictions = folder.run("classifier predict clean clean.csv");
    assert!(predictions.starts_with("label,probability,p(=yes),p(no)\n'=yes,0."), "{predictions}");
    let utf16 = format!("\u{feff}{}", TABLE.replace(',', "\t").replace('\n', "\r\n"));
    for form in [
        utf16.encode_utf16().flat_map(u16::to_le_bytes).collect(),
        TABLE.replace(',', ";").replace('.', ",").into_bytes(),
        TABLE.replace(",,", ",N/A,").replace('\n', " \r\r").into_bytes(),
        format!("Tasting notes\n\n{}", TABLE.replacen('é', "e\u{301}", 1)).into_bytes(),
    ] {
        folder.write("form.csv", form).run("classifier train form.csv -o form");
        assert_eq!(folder.read("form"), folder.read("clean"));
        assert_eq!(folder.run("classifier predict clean form.csv"), predictions);
    }
    let reversed =
        TABLE.lines().map(|line| line.rsplit(',').take(3).collect::<Vec<_>>().join(",") + "\n");
    let reversed = reversed.collect::<String>().replace("unit_price", "Unit Price");
    assert_eq!(folder.pipe("classifier predict clean -", reversed), predictions);

    let dated = (0..).zip(TABLE.lines()).map(|(row, line)| match row {
        0 => format!(",when,{line}\n"),
        _ => format!("{},2024-01-0{row},{line}\n", 9 - row),
    });
    let notes = folder
        .write("dated.csv", dated.collect::<String>())
        .run("classifier train dated.csv -o dated");
    assert!(notes.contains("left out: column 1") && notes.contains("\"when\""), "{notes}");
    assert_eq!(folder.read("dated"), folder.read("clean"));
    assert_eq!(folder.json("classifier predict dated dated.csv")[0]["id"], "8");
}

#[test]
fn the_senses_of_plant_are_learnt_from_text() {
    let folder = Folder::new();
    let train =
        "classifier train datasets/plant.csv -o m --label sense --ignore document,position,pos";
    let fit = folder.json(&format!("{train} --l2 auto"));
    assert!(fit["validation"].as_array().unwrap().len() > 3 && fit["stopped"] == "converged");
    let labels =
        folder.pipe("classifier predict m -", "Seeds of plants\n\nThe company built a new plant\n");
    let labels: Vec<_> = labels.lines().map(|line| line.split(',').next().unwrap()).collect();
    assert_eq!(labels, ["label", "flora", "factory"]);
    let sparse = folder.json(&format!("{train} --l1 0.5"));
    assert!(10 * sparse["features"].as_u64().unwrap() < fit["features"].as_u64().unwrap());
    assert_eq!(
        folder.json("classifier inspect m")["classes"][2]["features"][0]["feature"],
        "text:planted"
    );
}

#[test]
fn evaluation_and_weights_match_a_worked_example() {
    let folder = Folder::new();
    // With no penalty, P(a | x) = 3/4 and P(a | y) = 1/3.
    folder.write("t.csv", "c,n,label\nx,3,a\nx,1,b\ny,1,a\ny,2,b\n");
    folder.run("classifier train t.csv -o m --weight n --l2 0");
    let scores =
        folder.write("e.csv", "c,label\nx,a\ny,a\ny,new\n").json("classifier eval m e.csv");
    assert_eq!((scores["rows"].as_u64(), scores["errors"].as_u64()), (Some(3), Some(2)));
    assert!((scores["log_loss"].as_f64().unwrap() - 4.0_f64.ln() / 2.0).abs() < 1e-6);
    let why = folder.json("classifier predict m e.csv --explain 1");
    assert!((why["log_odds"].as_f64().unwrap() - 3.0_f64.ln()).abs() < 1e-5 && why["best"] == "a");
}

#[test]
fn lists_are_reranked_from_svmlight_and_from_tables() {
    let folder = Folder::new();
    let lists =
        "0 qid:a 1:1 2:5 # one\n1 qid:a 1:2 2:5 # two\n0 qid:b 2:1\n0 qid:b 1:1\n2 qid:b 1:3 2:1\n";
    folder
        .write("lists", lists)
        .write("lists.csv", "q,x,y,label\na,1,5,0\na,2,5,1\nb,0,1,0\nb,1,0,0\nb,3,1,2\n");
    let objective = |data: &str| {
        folder.json(&format!("classifier train {data} -o m --l2 1"))["objective"].as_f64().unwrap()
    };
    assert!((objective("lists.csv --group q") - objective("lists")).abs() < 1e-9);
    let ranked = folder.run("classifier predict m lists");
    assert!(
        ranked.starts_with("comment,list,rank,probability\none,a,2,0.")
            && ranked.contains("\ntwo,a,1,")
    );
    let scores = folder.json("classifier eval m lists");
    assert!(scores["lists"] == 2 && scores["accuracy"] == 1.0 && scores["reciprocal_rank"] == 1.0);
    assert_eq!(folder.json("classifier predict m lists --explain 3")["best"], "row 5");
}

#[test]
fn faults_name_their_place_and_remedy() {
    let folder = Folder::new();
    folder.write("good.csv", TABLE).run("classifier train good.csv -o m");
    let model = folder.read("m");
    let prose: String = (0..99).map(|row| format!("{},sentence {row}\n", row % 2)).collect();
    for (contents, options, words) in [
        ("", "", &["bad: ", "empty"][..]),
        (&TABLE.replace("0.5", "n.a."), "", &["bad:6", "\"unit_price\" holds \"n.a.\""]),
        (&TABLE.replace("0.5", "inf"), "", &["bad:6", "finite"]),
        (&TABLE.replace("no,0.5,", "no,"), "", &["bad:6", "3 cells"]),
        (&TABLE.replace("no,0.5", ",0.5"), "", &["bad:6", "no label"]),
        (&TABLE.replace("=yes", "no"), "", &["two classes"]),
        (TABLE, "--label sense", &["\"sense\"", "\"town\""]),
        (
            TABLE,
            "--l2 0 --presence --ignore unit_price",
            &["diverge", "\"note:", "always goes with", "--l2"],
        ),
        (&format!("a,label\n{prose}"), "", &["99 labels", "--label"]),
        ("1 1:1\n2 2:nan\n", "", &["bad:2", "2:nan"]),
        ("1 qid:1 1:1\n0 qid:2 1:1\n0 qid:1 1:2\n", "", &["bad:3", "sort"]),
    ] {
        folder.write("bad", contents).fails(
            &format!("classifier train bad -o m {options}"),
            1,
            words,
        );
    }
    folder.write("few.csv", "town,note\nRome,fine\n").write("cut", &model[..model.len() / 2]);
    folder.fails("classifier predict m few.csv", 1, &["few.csv", "\"unit_price\""]);
    folder.fails("classifier predict good.csv m", 1, &["good.csv", "order of the arguments"]);
    folder.fails("classifier predict m good.csv --explain 7", 1, &["no row 7"]);
    folder.fails("classifier inspect cut", 1, &["cut off"]);
    folder.fails("classifier train good.csv -o good.csv", 1, &["overwrite"]);
    folder.fails("classifier train good.csv -o m --l2 strong", 2, &["auto"]);
    assert_eq!(folder.read("m"), model);
}
