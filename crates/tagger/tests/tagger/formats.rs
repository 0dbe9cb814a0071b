//! Each format, in each form that people save it.

use trellium_tagger::{Corpus, Decoding, Error, Format, Perceptron, Reader, Tagged, Training};

use crate::read;

const WORDS: &str = "Café/N #/# 1/2/N | _/: go/V";

/// A format, a clean file, and what it holds.
const FILES: [(Format, &str, &str); 8] = [
    (Format::Columns, "Café N\n# #\n1/2 N\n\n_ :\ngo V\n", WORDS),
    (
        Format::Columns,
        "-DOCSTART-\t-X-\tO\n\nCafé\tx\tN\n#\ty\t#\n1/2\tz\tN\n\n# text = _ go\n_\tx\t:\ngo\ty\tV\n",
        WORDS,
    ),
    (
        Format::Conllu,
        "# text = Café\n1-2\tCafé#\t_\t_\t_\t_\t_\t_\t_\t_\n1\tCafé\t_\tN\t_\t_\t0\t_\t_\t_\n2\t#\t_\t#\t_\t_\t1\t_\t_\t_\n\
         2.1\tis\t_\tV\t_\t_\t_\t_\t_\t_\n3\t1/2\t_\tN\t_\t_\t1\t_\t_\t_\n\n1\t_\t_\t:\t_\t_\t0\t_\t_\t_\n2\tgo\t_\tV\t_\t_\t1\t_\t_\t_\n",
        WORDS,
    ),
    (Format::Slash, "Café/N #/# 1/2/N\n_/: go/V\n", WORDS),
    (Format::Underscore, "Café_N #_# 1/2_N\n__: go_V\n", WORDS),
    (
        Format::Assignment,
        "Café,2,1,1,0,5,201\n,,9,1,0,0,2,2\n\",9,1,0,0,19,31\n200,000,8,1,0,0,7,7\n",
        "Café/2 ,/9 \"/9 200,000/8",
    ),
    (Format::Crfsuite, "N\tw=Café\tn:2\n#\tw=#\n\n:\tw=\\:\tb=1\nV\tw=go\n", "/N /# | /: /V"),
    (
        Format::Svmlight,
        "1 qid:1 1:1 7:0.5 # Café\n2 qid:1 2:1\n3 qid:2 18446744073709551615:1\n",
        "/1 /2 | /3",
    ),
];

fn utf_16(text: &str) -> Vec<u8> {
    "\u{feff}".encode_utf16().chain(text.encode_utf16()).flat_map(u16::to_le_bytes).collect()
}

type Form = (&'static str, fn(&str) -> Vec<u8>);

const FORMS: [Form; 11] = [
    ("clean", |text| text.into()),
    ("byte-order mark", |text| format!("\u{feff}{text}").into()),
    ("UTF-16", |text| utf_16(&text.replace('\n', "\r\n"))),
    ("Windows line ends", |text| text.replace('\n', "\r\n").into()),
    ("old Mac line ends", |text| text.replace('\n', "\r").into()),
    ("no final line end", |text| text.trim_end().into()),
    ("trailing spaces", |text| text.replace('\n', "  \n").into()),
    ("trailing tabs", |text| text.replace('\n', "\t\n").into()),
    ("leading spaces", |text| {
        text.lines().map(|line| format!(" {line}\n")).collect::<String>().into()
    }),
    ("extra blank lines", |text| format!("\n\n{}\n\n", text.replace("\n\n", "\n\n \n\n")).into()),
    ("decomposed accents", |text| text.replace('é', "e\u{301}").into()),
];

fn contents(corpus: &Corpus) -> String {
    let token = |token| {
        format!("{}/{}", corpus.word(token).unwrap_or_default(), corpus.label(token).unwrap())
    };
    corpus
        .ranges()
        .map(|tokens| tokens.map(token).collect::<Vec<_>>().join(" "))
        .collect::<Vec<_>>()
        .join(" | ")
}

/// The name of each feature that gets a weight, and those weights.
fn learnt(corpus: &Corpus) -> Vec<Vec<(String, f32)>> {
    Training::new().trainer(Perceptron::new()).fit(corpus).unwrap().model.strongest_features(100)
}

#[test]
fn every_form_reads_as_the_clean_file() {
    for (format, file, expected) in FILES {
        let model = learnt(&read(file).unwrap());
        for (name, form) in FORMS {
            let corpus =
                read(form(file)).unwrap_or_else(|error| panic!("{format}, {name}: {error}"));
            assert_eq!(
                (corpus.format(), &contents(&corpus)[..]),
                (Some(format), expected),
                "{name}"
            );
            assert_eq!(learnt(&corpus), model, "{format}, {name}");
        }
    }
}

#[test]
fn separators_and_headers_change_nothing() {
    let cases = [
        ("Word\tTag\nNew York\tN\ngo\tV\n", "New York/N go/V"),
        ("My corpus\t\n\t\nWord\tPOS\na\tN\nb\tV\n", "a/N b/V"),
        ("Label\tToken\tRemarks\nN\ta\tok\nV\tb\tok\n", "a/N b/V"),
        ("\tword\ttag\n0\ta\tN\n1\tb\tV\n", "a/N b/V"),
        ("sentence_id\twords\tlabels\n0\ta\tN\n0\tb\tV\n1\tc\tN\n", "a/N b/V | c/N"),
        ("\"word\" \"tag\"\n\"1\" \"a\" \"N\"\n\"2\" \"\\\"\" \"V\"\n", "a/N \"/V"),
        ("\"a\"\t\"N\"\n\"\"\t\"\"\n\"\"\"\"\t\"V\"\n", "a/N | \"/V"),
        ("\"\t\"\na\tN\n\"\t\"\nb\tV\n", "\"/\" a/N \"/\" b/V"),
        ("# Exported today\nN\tw=a\tx=1\nV\tw=b\tx=2\nN\tw=c\tx=3\n", "/N /V /N"),
        ("sep=,\na,1.0,1,0,0,1,1,\n,,9.0,1,0,0,1,1,\n", "a/1 ,/9"),
        ("\"a\",\"1\",\"1\",\"0\",\"0\",\"1\",\"1\"\n", "a/1"),
        ("1 a N\n2 b V\n\n1 c N\n", "a/N b/V | c/N"),
        ("a;N\nb;V\n", "a/N b/V"),
        ("a   N\nb \t V\n", "a/N b/V"),
        (
            "Token,TagID,Bias,InitCap,AllCap,Pre,Suff\na,1,1,0,0,1,1\n,,,,,,\nb,02,1,0,0,1,1\n",
            "a/1 b/2",
        ),
        ("a;1;1;0;0;1;1\n;;9;1;0;0;1;1\n", "a/1 ;/9"),
        ("a\t1\t1\t0\t0\t1\t1\nb\t9\t1\t0\t0\t1\t1\n", "a/1 b/9"),
    ];
    for (file, expected) in cases {
        assert_eq!(contents(&read(file).unwrap()), expected);
    }
}

#[test]
fn only_a_number_after_the_last_unescaped_colon_is_a_weight() {
    let long = "x".repeat(10_000);
    let file = format!("A\tu=http://x\tt=12\\:30\tv=a:b:-2.5\tback\\\\:3\tc=\\d\t{long}\nB\tw=1\n");
    let mut expected = Corpus::new();
    let first = [
        ("u=http://x", 1.0),
        ("t=12:30", 1.0),
        ("v=a:b", -2.5),
        ("back\\", 3.0),
        ("c=\\d", 1.0),
        (&long, 1.0),
    ];
    expected.push_items(&[&first[..], &[("w=1", 1.0)]], &["A", "B"]).unwrap();
    assert_eq!(learnt(&read(file).unwrap()), learnt(&expected));
}

#[test]
fn faults_name_the_file_the_line_and_the_cause() {
    let cases: [(&[u8], &str); 14] = [
        (b"", "in.txt: the file has no sentences"),
        (b"\n \n", "in.txt: the file has no sentences"),
        (b"a x N\nb V\nc y N\n", "in.txt:2: found 2 columns in \"b V\", expected 3"),
        (b"My own corpus\n\na N\nb V\n", "in.txt:1: found 3 columns"),
        (b"a\nb\n", "in.txt: found no labels"),
        (b"a N\ncaf\xe9 N\n", "in.txt:2: byte 0xE9 is not UTF-8"),
        (b"a/N b/V\nc/N d/V\ne/N f\n", "in.txt:3: found \"f\", expected word/TAG"),
        (b"A\tw=a\tx:nan\n", "in.txt:1: feature \"x\" has the value NaN"),
        (b"A\tw=a\tx=1\nB\tw=b\tx:-inf\n", "in.txt:2: feature \"x\" has the value -inf"),
        (b"A\tw=a\tx=1\nB\tw=b\tx=2\n\tw=c\n", "in.txt:3: the line does not start with a label"),
        (
            b"A\tw=a\tx=1\nB w=b x=2\nB\tw=c\tx=1\n",
            "in.txt:2: found \"B w=b x=2\", expected a label",
        ),
        (b"1 qid:1 1:1\n2 2:1\n", "in.txt:2: the line has no qid"),
        (b"a,1,1,0,0,1,1\nb,11,1,0,0,1,1\n", "in.txt:2: TagID is 11, expected 1 to 10"),
        (b"1\ta\t_\t_\t_\t_\t_\t_\t_\t_\n", "in.txt:1: the token has no UPOS"),
    ];
    for (file, expected) in cases {
        let message = read(file).unwrap_err().to_string();
        assert!(message.starts_with(expected), "{message}");
    }
}

#[test]
fn sentences_stay_whole_across_blocks() {
    let lines = |line: fn(usize, usize) -> String| {
        (0..120_000).map(|token| line(token / 7, token % 7)).collect::<String>()
    };
    let files = [
        lines(|sentence, at| format!("{at} qid:{sentence} {at}:1\n")),
        lines(|sentence, at| format!("{}w{sentence} {at}\n", if at == 0 { "\n" } else { "" })),
    ];
    for file in files {
        let corpus = read(file).unwrap();
        assert_eq!(corpus.sentences(), 120_000_usize.div_ceil(7));
        assert!(corpus.ranges().all(|tokens| tokens.start % 7 == 0));
    }
}

#[test]
fn predictions_follow_a_header_and_extend_it() {
    let tagger = Training::new().fit(&read("a N\nb V\n\nb V\na N\n").unwrap()).unwrap().model;
    let pandas = [
        format!("\tword\n{}", "0\tb\n1\ta\n\n".repeat(10)),
        format!("\tword\tpredicted\n{}", "0\tb\tV\n1\ta\tN\n\n".repeat(10)),
    ];
    let cases = [
        ("id\tword\n1\tb\n2\ta\n", "id\tword\tpredicted\n1\tb\tV\n2\ta\tN\n\n"),
        (&pandas[0], &pandas[1]),
        ("Tag\tWord\nN\tb\nN\ta\n", "Tag\tWord\tpredicted\nN\tb\tV\nN\ta\tN\n\n"),
    ];
    let file = tempfile::NamedTempFile::new().unwrap();
    for (text, expected) in cases {
        std::fs::write(&file, text).unwrap();
        let mut found = String::new();
        let keep = |piece: String| {
            found += &piece;
            Ok::<_, Error>(())
        };
        let render = |tagged: Tagged<'_>| tagged.to_string();
        tagger.predict_files(&Reader::new(), &[&file], Decoding::new(), render, keep).unwrap();
        assert_eq!(found, expected);
    }
}

fn numbered(count: usize, line: impl Fn(usize) -> String) -> String {
    (0..count).map(line).collect()
}

#[test]
fn mistaken_and_oversized_corpora_are_refused() {
    let cases = [
        (format!("My corpus\n\n{}", "a\tN\n".repeat(20)), "in.txt:1: found 1 columns"),
        (numbered(1000, |at| format!("N\tw{}\n", at % 400)), "look like free text"),
        (numbered(9000, |at| format!("a\tsee page {}\n", at % 400)), "look like free text"),
        (numbered(140_000, |at| format!("a\tL{}\n", at % 2000)), "above the limit of 134217"),
    ];
    for (file, expected) in cases {
        let message = read(file).unwrap_err().to_string();
        assert!(message.contains(expected), "{message}");
    }
    let large_tag_set = numbered(9000, |at| format!("a\tL{}\n", at % 1500));
    assert_eq!(read(large_tag_set).unwrap().tokens(), 9000);
}

#[test]
fn long_n_best_lists_come_in_pieces_or_are_refused() {
    let file = tempfile::NamedTempFile::new().unwrap();
    for (format, clean, _) in FILES {
        let tagger = Training::new().fit(&read(clean).unwrap()).unwrap().model;
        let pieces = |text: &str, n| {
            std::fs::write(&file, text).unwrap();
            let (mut pieces, decoding) = (Vec::new(), Decoding::new().n_best(n));
            let keep = |piece| {
                pieces.push(piece);
                Ok::<_, Error>(())
            };
            let render = |tagged: Tagged<'_>| tagged.to_string();
            tagger.predict_files(&Reader::new(), &[&file], decoding, render, keep).map(|()| pieces)
        };
        if format == Format::Assignment {
            let message = pieces(&clean.repeat(500), 10_000).unwrap_err().to_string();
            assert!(message.contains("2000 tokens, above the limit of 1677"), "{message}");
            continue;
        }
        // No sentence has as many as 1,000 labellings, so both lists hold them all.
        let text = format!("{clean}\n").repeat(40);
        let (whole, cut) = (pieces(&text, 1000).unwrap(), pieces(&text, 10_000).unwrap());
        assert!(cut.len() > whole.len() && cut.concat() == whole.concat(), "{format}");
    }
}
