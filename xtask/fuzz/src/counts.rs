//! Saved count tables.

use trellium_counts::{Counting, Counts, Measure, Pairing, Ranking};

use crate::{Target, payload, sealed};

fn seed(pairing: Pairing) -> Vec<u8> {
    let counts = Counting::new(pairing).count(&["a b a c é", "b a a"]).unwrap();
    payload("counts", &counts.to_bytes().unwrap())
}

pub const TABLES: Target = Target {
    name: "counts",
    seeds: || [Pairing::ADJACENT, Pairing::Window(2), Pairing::Document].map(seed).into(),
    run: |data| {
        let counts = Counts::from_bytes(&sealed("counts", 1, data))?;
        counts.get("a", "b")?;
        for counts in [&counts, &counts.merge(&counts)?] {
            assert!(counts.mutual_information()?.is_none_or(f64::is_finite));
            for measure in [Measure::Pmi, Measure::NormalisedPmi, Measure::LogLikelihood] {
                let pairs = counts.rank(&Ranking::new(measure).min_count(0).top(20))?;
                assert!(pairs.iter().all(|pair| pair.score.is_finite()));
            }
        }
        counts.rank(&Ranking::new(Measure::Pmi).min_count(0).with("a").smoothing(0.75))?;
        Ok(())
    },
};
