//! Bad data and bad usage.

use super::known;

#[test]
fn bad_data_is_refused_with_its_place() {
    let many_labels: String = (0..1200).map(|n| format!("s{n},word{n},0.5\n")).collect();
    let wide = |count| (vec!["1.5"; count].join(",") + "\n").repeat(2);
    let by_class = "--sequence id --label kind";
    for (contents, options, expected) in [
        (String::new(), "", "empty"),
        ("x,y\n".into(), "", "no rows"),
        ("x,y\n1.5,2\n2.5,3\n3.5,oops\n".into(), "", "bad.csv:4: column \"y\" holds \"oops\""),
        ("x,y\n1.5,2\n2.5,3\ninf,1\n".into(), "", "bad.csv:4"),
        ("x,y\n1.5,2\n1e200,1\n".into(), "", "bad.csv:3"),
        ("x,y\n1.5,2\n2.5,3\n3.5,1,8\n".into(), "", "bad.csv:4"),
        ("x,y\nred,a\nblue,b\n".into(), "", "no column holds measurements"),
        ("x,y\n1.5,2\n".into(), "--columns x,z", "no column is called \"z\""),
        ("x,y\n1.5,2\n".into(), "--columns x,X", "twice"),
        ("x,y\n1.5,NA\n2.5,NA\n".into(), "--columns y", "no observed value"),
        ("id,x\nNA,NA\n".into(), "--sequence id --header yes", "every cell"),
        ("id,x\na,1.5\n,2.5\n".into(), "--sequence id", "bad.csv:3"),
        ("id,kind,x\na,u,1.5\nb,u,2.5\n".into(), by_class, "at least two classes"),
        (
            "id,kind,x\na,u,1.5\na,v,2.5\n".into(),
            by_class,
            "bad.csv:3: column \"kind\" holds \"v\"",
        ),
        ("id,kind,x\na,u,1.5\nb,,2.5\n".into(), by_class, "bad.csv:3"),
        ("id,kind,x\na,u,1.5\nb,v,\n".into(), by_class, "class \"v\""),
        (format!("id,kind,x\n{many_labels}"), by_class, "over 1000 labels"),
        (wide(600), "", "expected 1 to 512"),
        (wide(5000), "--covariance diag", "limit of 4096"),
    ] {
        let folder = known();
        let before = folder.read("known.hmm");
        let line = format!("hmm train bad.csv -o known.hmm --states 1 {options}");
        folder.write("bad.csv", contents).fails(&line, 1, &["bad.csv", expected]);
        assert_eq!(folder.read("known.hmm"), before);
    }
}

#[test]
fn bad_files_and_options_are_refused_before_the_work() {
    let folder = known();
    folder.write("other.csv", "a,b\n1.5,2.5\n").write("cut.hmm", &folder.read("known.hmm")[..50]);
    folder.write("legacy.csv", b"caf\xe9,x\n1.5,2.5\n");
    for (line, status, expected) in [
        ("train x.csv -o absent/m --states 2", 1, "does not exist"),
        ("train x.csv -o x.csv --states 2", 1, "overwrite an input"),
        ("train x.csv -o m --states 2 --plot m", 2, "same file"),
        ("train x.csv -o m --states 5000", 2, "1024"),
        ("train x.csv -o m --states 1..100 --mixtures 1..100", 2, "sizes to try"),
        ("train x.csv -o m", 2, "--states"),
        ("train x.csv -o m --states 3..2", 2, "range"),
        ("train x.csv -o m --states 3 --start start.json", 2, "--states must be 2"),
        ("train x.csv -o m --start start.json --restarts 2", 2, "--restarts"),
        ("train x.csv -o m --states 2 --label date", 2, "--sequence"),
        ("train other.csv -o m --start start.json", 1, "the start has 1"),
        ("train x.csv -o m --start other.csv", 1, "expected a saved model or JSON"),
        ("train legacy.csv -o m --states 1", 1, "--encoding"),
        ("predict known.hmm x.csv --plot known.hmm", 1, "overwrite an input"),
        ("predict known.hmm other.csv", 1, "no column is called \"x\""),
        ("predict known.hmm other.csv --columns a,b", 2, "the model has 1"),
        ("predict x.csv known.hmm", 1, "order of the arguments"),
        ("inspect cut.hmm", 1, "cut off"),
    ] {
        folder.fails(&format!("hmm {line}"), status, &[expected]);
    }
    assert!(!folder.path("m").exists());
}
