//! Vocabularies and dictionaries, on strings whose numbers are known.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use trellium_simd::on_every_instruction_set;
use trellium_text::{Dictionary, HashIndex, Vocabulary};

/// Among so many, some share their place and tag in the table with another.
#[test]
fn a_batch_of_look_ups_finds_short_and_long_strings() {
    let word = |number: u32| format!("{number:0width$}", width = number as usize % 20);
    let even: Vocabulary = (0..7000).map(|half| word(2 * half)).collect();
    let (words, dictionary) = (Vec::from_iter((0..14_000).map(word)), Dictionary::new(even.iter()));
    let expected = Vec::from_iter((0..14_000).map(|n| (n % 2 == 0).then_some(n / 2)));
    let dictionary = dictionary.unwrap();
    on_every_instruction_set(|| {
        let (mut growing, mut fixed) = (Vec::new(), Vec::new());
        even.ids(words.iter().map(String::as_str), |id| growing.push(id));
        dictionary.ids(words.iter().map(String::as_str), |id| fixed.push(id));
        assert_eq!((&growing, &fixed), (&expected, &expected));
    });
    assert!(words.iter().map(|word| dictionary.id(word)).eq(expected));
}

#[test]
fn items_with_one_hash_spill_round_the_end_of_the_table() {
    let index = HashIndex::new(&[u64::MAX; 31]);
    let find = |item| index.confirm(u64::MAX, index.guess(u64::MAX), |id| id == item);
    assert!((0..31).all(|item| find(item) == Some(item)) && find(31).is_none());
    assert_eq!(Dictionary::new([]).unwrap().id(""), None);
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 200, rng_seed: RngSeed::Fixed(2), ..Default::default() })]

    #[test]
    fn a_dictionary_of_any_parts_gives_only_true_answers(
        text in "[aé]{0,6}",
        starts in prop::collection::vec(0..9_u32, 0..4),
        slots in prop::array::uniform8(prop_oneof![0..5_u32, any::<u32>()]),
    ) {
        let starts = [starts, vec![text.len() as u32]].concat();
        let dictionary =
            Dictionary::from_parts(0, text.into_bytes().into(), starts.into(), vec![slots].into()).unwrap();
        prop_assert_eq!(dictionary.iter().count(), dictionary.len());
        for word in ["", "a", "é", "aé"] {
            dictionary.ids([word], |id| assert!(id.is_none_or(|id| &dictionary[id] == word)));
        }
    }
}
