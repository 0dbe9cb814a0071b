//! Tables as they are published and exported.

use serde_json::json;

use crate::support::Folder;

/// Sixty rows, from each one's number, level and change.
pub(crate) fn series(head: &str, row: impl Fn(usize, usize, f64) -> String) -> String {
    let line = |at: usize| {
        row(
            at,
            1100 + 800 * (at / 15 % 2) + at * at * 7 % 61,
            (at * at * at % 23) as f64 / 4.0 - 2.0,
        ) + "\n"
    };
    head.to_owned() + &String::from_iter((0..60).map(line))
}

/// Forty rows, from each one's number, class and text.
fn messages(head: &str, row: impl Fn(usize, &str, String) -> String) -> String {
    let line = |at: usize| match at % 2 {
        0 => row(at, "work", format!("the meeting moved to room {at}")) + "\n",
        _ => row(at, "play", format!("bring the ball at {at} sharp")) + "\n",
    };
    head.to_owned() + &String::from_iter((0..40).map(line))
}

fn day(at: usize) -> String {
    format!("2023-{:02}-{:02}", 1 + at / 28, 1 + at % 28)
}

#[test]
fn every_export_is_the_same_series() {
    let folder = Folder::new();
    let fit = |file: &str| {
        let fit = folder.write("in", file).json("hmm train in -o m --states 2");
        (fit["log_likelihood"].as_f64().unwrap() as f32, fit["frames"].clone())
    };
    let clean = series("x,y\n", |_, x, y| format!("{x},{y}"));
    let comma = |y: f64| format!("{y:.2}").replace('.', ",");
    let files = [
        series("Field,x,y\nSensor,a7,a7\nDay,,\n", |at, x, y| format!("{},{x},{y}", day(at))),
        series("day,flow,flow\n,in,out\n,[l/s],[l/s]\n", |at, x, y| format!("{},{x},{y}", day(at))),
        series("Preis;Änderung\n", |_, x, y| format!("1.{:03},00 €;{} %", x - 1000, comma(y))),
        series("x\ty\n", |_, x, y| format!("$1'{:03}\t{y}kg", x - 1000)),
        series("minute of day,x,y\n", |at, x, y| format!("{},{x},{y}", at % 24 * 60)),
        series("x,y\n", |at, x, y| {
            if at % 2 == 0 { format!("{x},{y}") } else { format!("{}K,{y}", x as f64 / 1e3) }
        }),
        series("paid_date,y\n", |_, x, y| format!("{x},{y}")),
        series("x,y,,\n", |at, x, y| format!("{x},{y},,{}", if at == 9 { "checked" } else { "" })),
        series("", |_, x, y| format!("{{\"x\": {x}, \"more\": {{\"y\": {y}}}, \"z\": NaN}}")),
        series("day,x,y\n", |at, x, y| format!("{},{x},{y}", day(at)))
            + "\nSource: the harbour office,,\nAll rights reserved\n",
        series("# x y\n", |_, x, y| format!("{x} {y}")) + "# 60 rows\n",
    ];
    let expected = fit(&clean);
    files.iter().for_each(|file| assert_eq!(fit(file), expected, "{file}"));
}

#[test]
fn dates_that_repeat_under_a_name_make_a_panel() {
    let folder = Folder::new();
    let towns = ["Ayr", "Bogota\u{301}", "Cork"];
    for place in [|at: usize| (at / 3, at % 3), |at: usize| (at % 20, at / 20)] {
        folder.write(
            "in",
            series("when,where,x\n", |at, x, _| {
                format!("{},{},{x}", day(place(at).0), towns[place(at).1])
            }),
        );
        assert_eq!(folder.json("hmm train in -o m --states 2")["sequences"], 3);
        assert!(folder.run("hmm predict m in").contains(towns[1]));
        assert_eq!(folder.json("hmm train in -o m --states 2 --ignore 2")["sequences"], 1);
        assert_eq!(folder.json("hmm eval m in")["sequences"], 1);
    }
    folder.write(
        "in",
        series("year,name,x\n", |at, x, _| {
            format!("{},{},{x}", 2000 + at / 3, ["Jan", "May", "Sep"][at % 3])
        }),
    );
    assert_eq!(folder.json("hmm train in -o m --states 2")["sequences"], 1);
    folder.write("in", "1.5 2.5 1.25 7 3\n").fails(
        "hmm train in -o m --states 2",
        1,
        &["one frame"],
    );
}

#[test]
fn every_export_is_the_same_texts() {
    let folder = Folder::new();
    let quote = |is_there: bool| if is_there { "\"" } else { "" };
    for file in [
        messages("", |_, class, text| format!("{class}\t{text}")),
        messages("class\tbody\n", |at, class, text| {
            format!("{class}\t{}{text}{}", quote(at == 7 || at == 39), quote(at == 20))
        }),
        messages("body\tclass\n", |at, class, text| {
            format!("{}{text}\t{class}", quote(at % 9 == 1))
        }),
        messages("a,b,,\n", |at, class, text| {
            format!("{class},{text},{}", if at == 30 { "or,not" } else { "," })
        }),
        messages("", |_, class, text| format!("__label__{class} {text}")),
        messages("", |_, class, text| format!("{text} __label__{class}")),
        messages("", |_, class, text| {
            json!({"text": text, "cats": {"work": class == "work", "play": class == "play"}})
                .to_string()
        }),
        messages("", |at, class, text| {
            json!({"id": at, "label": [class], "text": text}).to_string()
        }),
    ] {
        let fit = folder.write("in", &file).json("classifier train in -o m");
        assert_eq!([&fit["rows"], &fit["classes"]], [40, 2], "{file}");
        assert_eq!(folder.json("classifier eval m in")["accuracy"], 1.0, "{file}");
    }
}

#[test]
fn several_labels_share_the_target() {
    let folder = Folder::new();
    let objective = |file: &str, options: &str| {
        folder.write("in", file).json(&format!("classifier train in -o m {options}"))["objective"]
            .as_f64()
            .unwrap()
    };
    let halves =
        objective("label,text,w\na,red,0.5\nb,red,0.5\na,green,1\n", "--weight w --text text");
    assert!(
        (objective("__label__a __label__b red\n__label__a green\n", "--text text") - halves).abs()
            < 1e-9
    );
    assert_eq!(folder.json("classifier eval m in")["errors"], 0);
}

#[test]
fn svmlight_may_be_written_loosely() {
    let folder = Folder::new();
    let fit = |file: &str| {
        let fit = folder.write("in", file).json("classifier train in -o m");
        [&fit["objective"], &fit["features"], &fit["classes"]].map(Clone::clone)
    };
    assert_eq!(
        fit("1.000000\n2 sid:4 1.000000:2\n+1 1:1 10:1\n"),
        fit("1 1:0\n2 1:2\n1 1:1 10:1\n")
    );
}

#[test]
fn every_real_type_of_array_opens() {
    let folder = Folder::new();
    let expected = folder.write("in", "x\n1\n2\n2\n1\n2\n").json("hmm train in -o m --states 1")["log_likelihood"].clone();
    let types: [(&str, [&[u8]; 2]); 4] = [
        ("<f2", [&[0, 0x3C], &[0, 0x40]]),
        ("|i1", [&[1], &[2]]),
        (">u4", [&[0, 0, 0, 1], &[0, 0, 0, 2]]),
        (">f4", [&[0x3F, 0x80, 0, 0], &[0x40, 0, 0, 0]]),
    ];
    for (name, [one, two]) in types {
        let header = format!(
            "{:117}\n",
            format!("{{'descr': '{name}', 'fortran_order': False, 'shape': (5,), }}")
        );
        let bytes =
            [b"\x93NUMPY\x01\x00\x76\x00", header.as_bytes(), one, two, two, one, two].concat();
        trellium::io::write_atomically(folder.path("in.npy.gz"), |file| file.write_all(&bytes))
            .unwrap();
        assert_eq!(
            folder.json("hmm train in.npy.gz -o m --states 1")["log_likelihood"],
            expected,
            "{name}"
        );
    }
}
