//! Templates, corpora and saved taggers.

use std::sync::LazyLock;

use trellium_io::Text;
use trellium_tagger::{
    Corpus, Decoding, Error, Format, Perceptron, Reader, Tagger, Templates, Training,
};

use crate::{FILE, Outcome, Target, payload, sealed, with_options};

const CORPUS_FILES: [&str; 15] = [
    "Ann B-P\nLee I-P\nleft O\n\nAnn B-P\n",
    "-DOCSTART-\t-X-\tO\n\nCafé\tx\tS-P\n#\ty\tO\n\n# text = _ go\n_\tx\tB-L\ngo\ty\tE-L\n",
    "A\tw=a\tx:2\nB\tw=\\:\tx:1\n\nA\tw=a\n",
    "# text = a\n1-2\tab\t_\t_\t_\t_\t_\t_\t_\t_\n1\ta\t_\tN\tn\t_\t0\t_\t_\t_\n2\tb\t_\tV\tv\t_\t1\t_\t_\t_\n",
    "Ann/B-P left/O 1/2/O|B-P\nLee/_ go/O\n",
    "Ann_B-P left_O\n",
    "Ann,2,1,1,0,5,201\n,,9,1,0,0,2,2\n",
    "1 qid:1 1:1 7:0.5 # a\n2 qid:1 2:1\n1 qid:2 9:1\n",
    "Ann didn't go, \"Lee\" said.\n",
    "Sentence #,Word,Tag\nS: 1,Ann,B-P\n,\",\",O\nS: 2,\"\"\"\",O\n,go,P-B\n",
    "# global.columns = ID FORM NE\n# sent_id = 1\n1\tAnn\tB-P\n2\tgo\tO\n",
    "@weight:2\nA\tw=a\nB\tw=b\n\nB\tw=a\n",
    "{\"id\":1,\"tokens\":[\"Ann\",\"go\"],\"pos\":[1,2],\"tags\":[\"B-P\",\"O\"],\"x\":NaN}\n",
    "{\"text\":\"Zoë's go\",\"label\":[[0,3,\"P\"],[1,2,\"Q\"]]}\n[\"a b\",{\"label\":[]}]\n",
    "{\"text\":\"a b\",\"tokens\":[{\"start\":0,\"end\":1},{\"start\":2,\"end\":3}],\"spans\":[{\"start\":0,\"end\":1,\"label\":\"P\"}]}\n",
];

const TEMPLATE_FILES: [&str; 3] = [
    "U:%x[0,0,top(2)]\nU1:%x[-1,0,shape]/%x[0,0]/%x[1,0]\nB\nSPANS",
    "# all\nU:%x[1,*,lower,prefix(2)]/%x[0,0,suffix(1),length]\nUb\nU2:%x[0,0,pattern]%x[0,0,capitals]\n",
    "U:%x[0,0,capital]",
];

fn read(text: &str) -> Corpus {
    Reader::new().read_text(Text::new("in.txt", text)).unwrap()
}

fn train(corpus: &Corpus, templates: Option<Templates>) -> Result<Tagger, Error> {
    Ok(Training::new().trainer(Perceptron::new().epochs(1)).templates(templates).fit(corpus)?.model)
}

/// Taggers of words, of columns and of items.
static TAGGERS: LazyLock<[Tagger; 3]> = LazyLock::new(|| {
    let templates = |index: usize| (index < 2).then(|| TEMPLATE_FILES[index].parse().unwrap());
    [0, 1, 2].map(|index| train(&read(CORPUS_FILES[index]), templates(index)).unwrap())
});

fn predict(tagger: &Tagger, reader: &Reader<'_>, text: &[u8], decoding: Decoding) -> Outcome {
    std::fs::write(&*FILE, text).unwrap();
    let (files, ignore) = ([&*FILE], |_| Ok::<_, Error>(()));
    tagger.predict_files(reader, &files, decoding, |tagged| tagged.to_string(), ignore)?;
    tagger.evaluate_files(reader, &files, Decoding::new())?;
    Ok(())
}

pub const TEMPLATES: Target = Target {
    name: "templates",
    seeds: || TEMPLATE_FILES.map(Vec::from).into(),
    run: |data| {
        let (templates, corpus) =
            (Templates::from_text(Text::new("in", data))?, read(CORPUS_FILES[1]));
        let tagger = train(&corpus, Some(templates))?;
        let loaded = Tagger::from_bytes(&tagger.to_bytes().unwrap()).unwrap();
        assert_eq!(loaded.strongest_features(3), tagger.strongest_features(3));
        loaded.evaluate(&corpus, Decoding::new()).unwrap();
        Ok(())
    },
};

pub const CORPORA: Target = Target {
    name: "corpora",
    seeds: || with_options(&CORPUS_FILES),
    run: |data| {
        let [options, text @ ..] = data else { return Ok(()) };
        let format = Format::NAMES.iter().rev().nth(15 - usize::from(options & 15));
        let label = Some(usize::from(options >> 6)).filter(|&number| number > 0);
        let reader = Reader::new().format(format.map(|&(_, format)| format));
        let reader = label.iter().map(usize::to_string).fold(reader, Reader::label);
        let n_best = (options & 16 == 0).then_some(2);
        let decoding = Decoding::new().n_best(n_best).confidence(true).fixed(options & 32 > 0);
        TAGGERS.iter().for_each(|tagger| _ = predict(tagger, &reader, text, decoding));
        let corpus = reader.read_text(Text::new("in.txt", text))?;
        let templates = (corpus.columns() > 0).then(|| TEMPLATE_FILES[0].parse().unwrap());
        predict(&train(&corpus, templates)?, &reader, text, decoding)
    },
};

pub const MODELS: Target = Target {
    name: "tagger",
    seeds: || {
        let old = include_bytes!("../../../crates/tagger/tests/tagger/version-1.tagger");
        let files = TAGGERS.iter().map(|tagger| tagger.to_bytes().unwrap()).chain([old.to_vec()]);
        files.map(|file| payload("tagger", &file)).collect()
    },
    run: |data| {
        let tagger = Tagger::from_bytes(&sealed("tagger", 2, data))?;
        assert_eq!(tagger.strongest_features(3).len(), tagger.states().len());
        let decoding = Decoding::new().n_best(2).confidence(true);
        for text in &CORPUS_FILES[..4] {
            _ = predict(&tagger, &Reader::new(), text.as_bytes(), decoding);
        }
        assert_eq!(tagger.worker().tag(&["Ann", "left"])?.len(), 2);
        Ok(())
    },
};

pub const CRFSUITE: Target = Target {
    name: "crfsuite",
    seeds: || vec![include_bytes!("../../../crates/tagger/tests/tagger/weather.crfsuite").to_vec()],
    run: |data| {
        let tagger = Tagger::from_bytes(data)?;
        let saved = Tagger::from_bytes(&tagger.to_bytes().unwrap()).unwrap();
        assert_eq!(saved.strongest_features(3), tagger.strongest_features(3));
        predict(
            &tagger,
            &Reader::new().format(Format::Crfsuite),
            b"sun\twalk\tshop:0.5\nrain\tclean\n",
            Decoding::new().confidence(true),
        )
    },
};
