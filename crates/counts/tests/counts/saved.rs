use std::io::Write;
use std::path::Path;

use proptest::prelude::*;
use trellium_counts::{Counting, Counts, Measure, Pairing, Ranking};
use trellium_io::FileFormat;

use crate::{lines, pairings, seeded};

#[test]
fn a_version_1_table_still_opens() {
    // The bigrams of "the cat sat on the mat" and "the cat ate crème".
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/counts/version-1.counts");
    let counts = Counts::load(path).unwrap();
    assert_eq!((counts.pairing(), counts.total()), (Pairing::ADJACENT, 8));
    assert!(counts.words().eq(["ate", "cat", "crème", "mat", "on", "sat", "the"]));
    assert_eq!(counts.get("the", "cat").unwrap().unwrap().pmi(), (8.0_f64 / 3.0).log2());
}

proptest! {
    #![proptest_config(seeded(400))]

    #[test]
    fn a_table_with_a_right_checksum_is_sound_or_refused(
        lines in lines(),
        pairing in pairings(),
        edits in prop::collection::vec((any::<prop::sample::Index>(), 0..4u8, any::<bool>()), 0..3),
    ) {
        let format = FileFormat::new("counts", 2);
        let counts = Counting::new(pairing).count(&lines)?;
        let bytes = counts.to_bytes()?;
        let all = Ranking::new(Measure::LogLikelihood).min_count(0).top(usize::MAX);
        let loaded = Counts::from_bytes(&bytes)?;
        prop_assert_eq!(loaded.rank(&all)?, counts.rank(&all)?);

        let mut payload = format.from_bytes(&bytes, |payload| Ok(payload.rest().to_vec()))?;
        for (at, small, is_large) in edits {
            *at.get_mut(&mut payload) = if is_large { 0xFF - small } else { small };
        }
        let bytes = format.to_bytes(|writer| writer.write_all(&payload))?;
        if let Ok(edited) = Counts::from_bytes(&bytes) {
            let doubled = edited.merge(&edited)?;
            prop_assert!(doubled.rank(&all)?.iter().all(|pair| pair.score.is_finite()));
            prop_assert!(doubled.mutual_information()?.is_none_or(f64::is_finite));
        }
    }
}
