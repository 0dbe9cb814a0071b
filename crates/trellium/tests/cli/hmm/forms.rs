//! The same series, saved in the ways that people save it.

use serde_json::{Value, json};

use crate::support::Folder;

const CLEAN: &str = "date,é,y\n2024-01-01,0.5,1\n2024-01-02,0.25,3\n2024-01-03,,2\n\
    2024-01-04,5.5,7\n2024-01-05,6.25,4\n2024-01-06,5.75,9\n";
const VALUES: [f64; 12] = [0.5, 1.0, 0.25, 3.0, f64::NAN, 2.0, 5.5, 7.0, 6.25, 4.0, 5.75, 9.0];

/// `CLEAN` with each line rewritten from its number and its three cells.
fn lines(write: impl Fn(usize, [&str; 3]) -> String) -> String {
    let cells =
        |line: &'static str| <[&str; 3]>::try_from(line.split(',').collect::<Vec<_>>()).unwrap();
    CLEAN.lines().enumerate().map(|(at, line)| write(at, cells(line)) + "\n").collect()
}

fn npy(kind: &str, is_fortran: bool, shape: &str, data: Vec<u8>) -> Vec<u8> {
    let order = if is_fortran { "True" } else { "False" };
    let header = format!(
        "{:117}\n",
        format!("{{'descr': '{kind}', 'fortran_order': {order}, 'shape': {shape}, }}")
    );
    [b"\x93NUMPY\x01\x00\x76\x00", header.as_bytes(), &data].concat()
}

fn fit(folder: &Folder, name: &str) -> Value {
    folder.json(&format!("hmm train {name} -o {name}.hmm --states 2 --covariance diag"))["history"]
        .clone()
}

#[test]
fn every_form_of_a_table_gives_the_clean_result() {
    let index = |at: usize| if at == 0 { String::new() } else { (at - 1).to_string() };
    let newest_first = CLEAN.lines().take(1).chain(CLEAN.lines().rev().take(6));
    let forms = [
        ("byte-order mark", format!("\u{feff}{CLEAN}")),
        ("Windows line ends", CLEAN.replace('\n', "\r\n")),
        ("old Mac line ends", CLEAN.replace('\n', "\r")),
        ("no final newline", CLEAN.trim_end().to_owned()),
        ("spaces", CLEAN.replace(',', " , ").replace('\n', " \n")),
        ("blank lines", CLEAN.replace('\n', "\n\n")),
        ("empty rows", CLEAN.replace("3\n", "3\n,,\n") + ",,\n"),
        ("a row of dashes", CLEAN.replace("y\n", "y\n,-,-\n")),
        ("tabs", CLEAN.replace(',', "\t")),
        ("decimal commas", CLEAN.replace(',', ";").replace('.', ",")),
        ("quotes", lines(|_, cells| format!("\"{}\"", cells.join("\",\"")))),
        ("title", format!("Daily figures\n\n{CLEAN}")),
        ("pandas' index", lines(|at, cells| format!("{},{}", index(at), cells.join(",")))),
        ("capitals", CLEAN.to_uppercase()),
        ("decomposed accent", CLEAN.replace('é', "e\u{301}")),
        ("NA", CLEAN.replace(",,", ",NA,")),
        ("NaN", CLEAN.replace(",,", ",nan,")),
        ("#N/A", CLEAN.replace(",,", ",#N/A,")),
        ("newest first", newest_first.map(|line| format!("{line}\n")).collect()),
        ("no header", lines(|_, [_, x, y]| format!("{x},{y}")).replace("é,y\n", "")),
    ];
    let folder = Folder::new();
    let expected = fit(folder.write("clean.csv", CLEAN), "clean.csv");
    let evaluation = folder.json("hmm eval clean.csv.hmm clean.csv");
    let utf16 = format!("\u{feff}{CLEAN}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    for (form, bytes) in
        forms.map(|(form, text)| (form, text.into_bytes())).into_iter().chain([("UTF-16", utf16)])
    {
        assert_eq!(fit(folder.write("form.csv", bytes), "form.csv"), expected, "{form}");
        assert_eq!(folder.json("hmm eval clean.csv.hmm form.csv"), evaluation, "{form}");
    }
    folder.write("turned.csv", lines(|_, [date, x, y]| format!("{y},{date},{x}")));
    assert_eq!(folder.json("hmm eval clean.csv.hmm turned.csv"), evaluation);
}

#[test]
fn every_form_of_an_array_gives_the_table_s_result() {
    let folder = Folder::new();
    let expected = fit(folder.write("clean.csv", CLEAN), "clean.csv");
    let by_column = (0..12).map(|at| VALUES[at % 6 * 2 + at / 6]);
    for bytes in [
        npy("<f8", false, "(6, 2)", VALUES.iter().flat_map(|v| v.to_le_bytes()).collect()),
        npy(
            ">f4",
            false,
            "(1, 6, 2)",
            VALUES.iter().flat_map(|&v| (v as f32).to_be_bytes()).collect(),
        ),
        npy("<f8", true, "(6, 2)", by_column.flat_map(f64::to_le_bytes).collect()),
    ] {
        assert_eq!(fit(folder.write("a.npy", bytes), "a.npy"), expected);
        assert_eq!(
            folder.run("hmm eval clean.csv.hmm a.npy"),
            folder.run("hmm eval clean.csv.hmm clean.csv")
        );
    }
    folder.write("b.npy", npy("|u1", true, "(2, 2, 2)", vec![1, 3, 1, 3, 5, 9, 5, 9]));
    let fitted = folder.json("hmm train b.npy -o m --states 1 --columns 2");
    assert_eq!(
        (&fitted["sequences"], &folder.json("hmm inspect m")["means"]),
        (&json!(2), &json!([[[7.0]]]))
    );

    for (bytes, expected) in [
        (npy("<f8", false, "(6, 2)", vec![0; 40]), "NumPy"),
        (npy("<f8", false, "(4000000000, 3)", vec![]), "cut off"),
        (npy("<f8", false, "(9999999999, 9999999999, 9999999999)", vec![]), "NumPy"),
        (npy("<f8", false, "(0, 2)", vec![]), "empty"),
        (npy("<c16", false, "(1,)", vec![0; 16]), "expected real numbers"),
        (
            npy("<f8", false, "(1,)", f64::INFINITY.to_le_bytes().into()),
            "frame 0, column 0 holds inf",
        ),
        (b"a,b\n1,2\n".to_vec(), "NumPy"),
    ] {
        folder.write("bad.npy", bytes).fails(
            "hmm train bad.npy -o m --states 1",
            1,
            &["bad.npy", expected],
        );
    }
}

#[test]
fn ids_and_counters_do_not_become_measurements() {
    let row = |t: usize| {
        format!("{},{},{},{}.5,{}\n", t / 6 + 1, t % 6, t / 12 * 7, t * t % 7, t * t % 5)
    };
    let folder = Folder::new();
    folder.write(
        "runs.csv",
        (0..24)
            .map(row)
            .fold("run,step,age,x,count\n-,-,-,-,-\n".to_owned(), |all, row| all + &row),
    );
    let train = "hmm train runs.csv -o m --states 1";
    assert_eq!(folder.json(&format!("{train} --sequence run"))["columns"], json!(["x", "count"]));
    assert!(folder.run(train).contains("\"run\" (seems to name sequences)"));
    assert_eq!(
        folder.json(&format!("{train} --columns step,age"))["columns"],
        json!(["step", "age"])
    );
}

#[test]
fn clocks_and_parts_of_dates_do_not_become_measurements() {
    let row =
        |t: usize| format!("{},{},{},{}.5\n", t % 4 + 1, t as f64 * 0.02, t * t + t, t * t % 7);
    let (folder, rows) = (Folder::new(), (0..12).map(row).collect::<String>());
    folder.write("a.csv", format!("quarter,s,time (ms),reaction time\n{rows}"));
    assert_eq!(folder.json("hmm train a.csv -o m --states 1")["columns"], json!(["reaction time"]));
}

#[test]
fn whole_labels_are_the_same_with_a_decimal_point() {
    let folder = Folder::new();
    folder.write("a.csv", "id,kind,x\na,1,0.5\na,1,1.5\nb,2,8.5\nb,2,9.5\n");
    folder.write("b.csv", "id,kind,x\nc,1.0,1.25\nd,2.0,8.75\n");
    folder.run("hmm train a.csv -o m --states 1 --sequence id --label kind");
    assert_eq!(folder.json("hmm eval m b.csv")["accuracy"], 1.0);
}

#[test]
fn an_empty_row_among_bare_values_is_a_missing_frame() {
    let folder = Folder::new();
    let fit = folder
        .write("a.csv", "x,y\n1.5,2\n,\n2.5,7\n0.5,1\n")
        .json("hmm train a.csv -o m --states 1");
    assert_eq!(fit["frames"], 4);
}

#[test]
fn the_filter_never_sees_the_future_whatever_the_form_of_the_dates() {
    let folder = super::known();
    for dates in [
        ["2024-01-30", "2024-01-31", "2024-02-01"],
        ["1/30/2024", "1/31/2024", "2/1/2024"],
        ["30.01.2024 09:00", "31.01.2024 08:00", "01.02.2024 07:00"],
        ["30 Mar 2024", "31 Mar 2024", "1 Apr 2024"],
        ["Q3 2023", "Q4 2023", "Q1 2024"],
        ["20240130", "20240131", "20240201"],
    ] {
        let rows = [0, 1, 2].map(|at| format!("{},{}\n", dates[at], [0.5, 3.5, -1.5][at]));
        let oldest_first = format!("date,x\n{}", rows.concat());
        let newest_first = format!("date,x\n{}{}{}", rows[2], rows[1], rows[0]);
        let streamed = folder.pipe("hmm predict known.hmm - --filter", oldest_first);
        let turned =
            folder.write("a.csv", newest_first).run("hmm predict known.hmm a.csv --filter");
        assert!(turned.lines().skip(1).eq(streamed.lines().rev().take(3)), "{turned}{streamed}");
    }
}
