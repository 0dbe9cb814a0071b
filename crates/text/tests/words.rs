//! Words and tokens, against the Unicode rules.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use trellium_text::{Words, compose, tokens};
use unicode_normalization::UnicodeNormalization;
use unicode_segmentation::UnicodeSegmentation;

#[test]
fn a_long_text_is_split_like_its_parts() {
    let mut words = Vec::new();
    Words::new().split(&"Élan won't ".repeat(9000), |word| words.push(word.to_owned()));
    assert_eq!(words, ["élan", "won't"].repeat(9000));
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 2000, rng_seed: RngSeed::Fixed(1), ..Default::default() })]

    #[test]
    fn composing_is_nfc(text in "([eиж中\n\u{301}\u{306}\u{323}\u{212b}\u{1100}\u{1161}]|\\PC){0,8}") {
        prop_assert_eq!(compose(&text), text.nfc().collect::<String>());
    }

    #[test]
    fn words_are_those_of_the_unicode_rules(
        text in "([aZ19.,;:'’_\" \t/@`{éЖжΣ中가ı\u{a0}-]|[a-z]{15,18}|[ -~]){0,14}"
    ) {
        let mut words = Vec::new();
        Words::new().split(&text, |word| words.push(word.to_owned()));
        let expected = text.unicode_words().map(|word| word.to_lowercase().replace('’', "'"));
        prop_assert_eq!(words, expected.collect::<Vec<_>>());
    }

    #[test]
    fn tokens_lose_nothing_but_spaces(text in "([a.! ]|\\PC){0,12}") {
        prop_assert!(tokens(&text).all(|token| !token.is_empty()));
        prop_assert_eq!(tokens(&text).collect::<String>(), text.replace(char::is_whitespace, ""));
    }
}
