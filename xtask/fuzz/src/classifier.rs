//! Tables, svmlight and saved classifiers.

use std::sync::LazyLock;

use trellium_gmm_hmm::{Dataset, Schema};
use trellium_io::{Decimal, TableOptions, Text};
use trellium_loglinear::{Classifier, Error, Reading, Softmax};

use crate::{Outcome, Target, assert_probabilities, payload, sealed, with_options};

const FILES: [&str; 11] = [
    "label,x,c,t\na,1,u,p q r s\nb,2,v,\"q, \"\"r\"\" s t\"\na,NA,v,\n",
    "+1 1:1 7:0.5 # a\n-1 cost:2 2:1\n2 18446744073709551615:1e3\n",
    "1 qid:1 1:1\n0 qid:1 2:1\n0 qid:2 1:2\n1 qid:2 2:3\n",
    "sep=;\r\nTitle\r\n;date;x;label\r\n0;2024-01-31;1,5;a\r\n1;2024-02-01;2,25;b\r\n",
    "# x y\n1.5  2\n-1e3 1\n",
    "id\tx\tlabel\na\t1\tu\na\t2\tu\n\t\t\nb\t3\tv\n",
    "__label__a p q\n__label__a __label__b r\n",
    "{\"t\":\"p q\",\"m\":{\"x\":NaN},\"label\":[\"a\",\"b\"]}\n{\"t\":\"r\",\"m\":{\"x\":2},\"label\":\"b\"}\n",
    "Price,x,x,,\nTicker,A,B,,\nDate,,,,\n\"Jan 31st, 2024 3:05 PM\",\"$1,250.5\",2%,,\n2024Q1,$3,4%,a,\nSource: b\n",
    "label\tt\na\t\"p q\nb\tr \\\"s\\\"\"\n",
    "c,date,x\nu,2024-W05,1\nv,2024-W05,2\nu,31/01/24,3\nv,31/01/24,4\nu,20240202,5\nv,20240202,6\nTotal,,21\n",
];

fn train(reading: &Reading, text: &[u8]) -> Result<Classifier, Error> {
    let set = reading.training_set(Text::new("in", text))?;
    Ok(set.fit(&Softmax::new().iterations(2))?.model)
}

fn predict(classifier: &Classifier, reading: &Reading, text: &[u8]) -> Outcome {
    let cases = classifier.read(Text::new("in", text), reading)?;
    assert_probabilities(&classifier.probabilities(&cases)?);
    classifier.explain(&cases, 0)?;
    classifier.evaluate(&cases)?;
    Ok(())
}

/// Of a table, of svmlight, and a reranker.
static CLASSIFIERS: LazyLock<[Classifier; 3]> = LazyLock::new(|| {
    [0, 1, 2].map(|index| train(&Reading::new(), FILES[index].as_bytes()).unwrap())
});

pub const TABLES: Target = Target {
    name: "tables",
    seeds: || with_options(&FILES),
    run: |data| {
        let [options, text @ ..] = data else { return Ok(()) };
        let table = match options & 7 {
            1 => TableOptions::new().header(true),
            2 => TableOptions::new().header(false),
            3 => TableOptions::new().decimal(Decimal::Comma),
            4 => TableOptions::new().separator(b' '),
            5 => TableOptions::new().separator(b';'),
            6 => TableOptions::new().skip(1).quotes(false),
            7 => TableOptions::new().thousands('.').quotes(true),
            _ => TableOptions::new(),
        };
        let named = |bit: u8, name: &str| (options & bit > 0).then(|| name.to_owned());
        let schema =
            Schema { sequence: named(8, "id"), label: named(16, "label"), columns: vec![] };
        _ = Dataset::read(Text::new("in", text), table, &schema);
        let reading = match options >> 5 {
            1 => Reading::new().group("c"),
            2 => Reading::new().weight("x"),
            3 => Reading::new().text("x").label("c"),
            _ => Reading::new(),
        };
        let reading = reading.table(table);
        CLASSIFIERS.iter().for_each(|classifier| _ = predict(classifier, &reading, text));
        predict(&train(&reading, text)?, &reading, text)
    },
};

pub const MODELS: Target = Target {
    name: "classifier",
    seeds: || {
        let old = include_bytes!("../../../crates/loglinear/tests/loglinear/version-1.classifier");
        let files = CLASSIFIERS.iter().map(|model| model.to_bytes().unwrap()).chain([old.to_vec()]);
        files.map(|file| payload("classifier", &file)).collect()
    },
    run: |data| {
        let classifier = Classifier::from_bytes(&sealed("classifier", 2, data))?;
        assert!(classifier.strongest(0, 2).len() <= 2);
        FILES[..3]
            .iter()
            .for_each(|text| _ = predict(&classifier, &Reading::new(), text.as_bytes()));
        Ok(())
    },
};
