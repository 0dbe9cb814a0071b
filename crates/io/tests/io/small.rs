use proptest::prelude::*;
use trellium_io::{CsvWriter, SvmlightLine, map_in_order};
use trellium_text::Vocabulary;

use crate::seeded;

#[test]
fn csv_escapes_formulas_and_never_numbers() {
    let mut bytes = Vec::new();
    let mut writer = CsvWriter::new(&mut bytes);
    writer.row(["=1+1", "-1.5", "+2", "@x", "-a", "a,b", "<b>", "-1,5"]).unwrap();
    [-0.5, 3.0, f64::NAN].into_iter().for_each(|number| writer.number(number).unwrap());
    writer.end_row().unwrap();
    drop(writer);
    assert_eq!(bytes, b"'=1+1,-1.5,+2,'@x,'-a,\"a,b\",<b>,\"-1,5\"\n-0.5,3,\n");
}

#[test]
fn svmlight_ids_are_names() {
    let mut features = Vec::new();
    let line = " +1 qid:7\tcost:2  18446744073709551616:1 3:-2.5e1 # a note ";
    let parsed = SvmlightLine::parse(line, |id, value| features.push((id, value))).unwrap();
    let (label, group, weight, comment) = (Some("+1"), Some("7"), Some(2.0), "a note");
    assert_eq!(parsed, Some(SvmlightLine { label, group, weight, comment }));
    assert_eq!(features, [("18446744073709551616", 1.0), ("3", -25.0)]);
    assert_eq!(SvmlightLine::parse(" # only this", |_, _| ()), Ok(None));
    for line in ["1 2", "1 2:nan", "1 2:inf", "1 2:", "1 :3", "1 2:1,5", "1 qid:"] {
        assert!(SvmlightLine::parse(line, |_, _| ()).is_err(), "{line}");
    }
}

#[test]
fn results_come_in_order_until_the_first_failure() {
    use rayon::prelude::*;
    for threads in [1, 2, 7] {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        // Both sides use the pool themselves, for uneven times.
        let busy = |n: u64| (0..n % 13 * 40).into_par_iter().map(|_| 0).sum::<u64>() + n;
        let mut seen = Vec::new();
        let consume = |n| (n < 700).then(|| seen.push(busy(n))).ok_or(n);
        assert_eq!(pool.install(|| map_in_order(0.., busy, consume)), Err(700));
        assert_eq!(seen, Vec::from_iter(0..700));
    }
}

proptest! {
    #![proptest_config(seeded(500))]

    #[test]
    fn svmlight_gives_finite_values_or_an_error(line in "([1é:# \te9.-]|qid|cost|nan){0,20}") {
        let mut values = Vec::new();
        let parsed = SvmlightLine::parse(&line, |_, value| values.push(value));
        prop_assert!(values.iter().all(|value| value.is_finite()));
        prop_assert!(parsed.is_ok() || !line.trim().is_empty());
    }

    #[test]
    fn a_vocabulary_tells_apart_strings_that_differ_in_any_byte(
        edits in prop::collection::vec((0..15usize, 0..15usize, "[\0aé]?"), 0..120)
    ) {
        let (mut vocabulary, mut plain) = (Vocabulary::new(), Vec::<String>::new());
        for (length, at, edit) in edits {
            let mut word = "a".repeat(length);
            word.insert_str(at.min(length), &edit);
            let known = plain.iter().position(|other| *other == word);
            prop_assert_eq!(vocabulary.id(&word), known.map(|id| id as u32));
            prop_assert_eq!(vocabulary.intern(&word) as usize, known.unwrap_or(plain.len()));
            plain.extend(known.is_none().then_some(word));
        }
        let loaded: Vocabulary = postcard::from_bytes(&postcard::to_stdvec(&vocabulary)?)?;
        prop_assert_eq!(loaded.iter().collect::<Vec<_>>(), plain);
    }

    #[test]
    fn a_loaded_vocabulary_is_sound(
        text in "[aé]{0,4}", lengths in prop::collection::vec(0..4usize, 0..4)
    ) {
        if let Ok(loaded) = postcard::from_bytes::<Vocabulary>(&postcard::to_stdvec(&(&text, lengths))?) {
            prop_assert!((0..).zip(loaded.iter()).all(|(id, word)| loaded.id(word) == Some(id)));
            prop_assert_eq!(loaded.iter().collect::<String>(), text);
        }
    }
}
