use std::collections::{BTreeMap, BTreeSet};

use proptest::prelude::*;
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};
use trellium_counts::{
    Counting, Counts, Error, MAX_DOCUMENT_WORDS, MAX_WINDOW, MIN_MEMORY, Measure, Pairing, Ranking,
};

use crate::{lines, pairings, seeded};

/// C(x, y), C(x), C(y) and N of every pair.
type Listing<'a> = BTreeMap<(&'a str, &'a str), [u64; 4]>;

fn enumerate(lines: &[String], pairing: Pairing) -> Listing<'_> {
    let mut joint = BTreeMap::<_, u64>::new();
    let (mut firsts, mut seconds) = (BTreeMap::<_, u64>::new(), BTreeMap::<_, u64>::new());
    let mut total = 0;
    for line in lines {
        let words: Vec<&str> = line.split_whitespace().collect();
        if let Pairing::Window(width) | Pairing::SymmetricWindow(width) = pairing {
            for (i, j) in (0..words.len()).flat_map(|i| (0..words.len()).map(move |j| (i, j))) {
                if i != j && i.abs_diff(j) <= width && (i < j || pairing.is_symmetric()) {
                    *joint.entry((words[i], words[j])).or_default() += 1;
                    *firsts.entry(words[i]).or_default() += 1;
                    *seconds.entry(words[j]).or_default() += 1;
                    total += 1;
                }
            }
            continue;
        }
        let present = BTreeSet::from_iter(words);
        total += u64::from(!present.is_empty());
        for &x in &present {
            *firsts.entry(x).or_default() += 1;
            *seconds.entry(x).or_default() += 1;
            present
                .iter()
                .filter(|&&y| y != x)
                .for_each(|&y| *joint.entry((x, y)).or_default() += 1);
        }
    }
    joint.into_iter().map(|((x, y), n)| ((x, y), [n, firsts[x], seconds[y], total])).collect()
}

fn everything(measure: Measure) -> Ranking {
    Ranking::new(measure).min_count(0).top(usize::MAX)
}

fn listing(counts: &Counts) -> Listing<'_> {
    let mut listing = Listing::new();
    for pair in counts.rank(&everything(Measure::Count)).unwrap() {
        let c = pair.counts;
        let old = listing
            .insert((pair.first, pair.second), [c.joint(), c.first(), c.second(), c.total()]);
        assert_eq!(old, None);
        if counts.pairing().is_symmetric() {
            listing
                .insert((pair.second, pair.first), [c.joint(), c.second(), c.first(), c.total()]);
        }
    }
    listing
}

fn zipf_lines(count: usize) -> Vec<String> {
    let mut random = Xoshiro256PlusPlus::seed_from_u64(7);
    let mut word = || format!("w{} ", 9000_f64.powf(random.random()) as u32);
    (0..count).map(|_| (0..9).map(|_| word()).collect()).collect()
}

#[test]
fn spills_and_threads_change_no_byte() {
    let lines = zipf_lines(9000);
    let folder = tempfile::tempdir().unwrap();
    for pairing in [Pairing::ADJACENT, Pairing::SymmetricWindow(2), Pairing::Document] {
        let counted = |memory: usize, threads: usize| {
            let counting = Counting::new(pairing).memory(memory).spill_folder(folder.path());
            let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
            let counts = pool.install(|| counting.count(&lines)).unwrap();
            assert_eq!(std::fs::read_dir(folder.path()).unwrap().count(), 0);
            if threads == 2 {
                assert!(listing(&counts) == enumerate(&lines, pairing));
            }
            (format!("{:?}", listing(&counts)), counts.mutual_information().unwrap())
        };
        let whole = counted(1 << 30, 1);
        assert!(counted(MIN_MEMORY, 2) == whole && counted(1 << 30, 7) == whole);
    }
}

#[test]
fn the_top_and_bottom_are_the_ends_of_the_whole_list() {
    let counts = Counting::new(Pairing::ADJACENT).count(&zipf_lines(6000)).unwrap();
    let all = counts.rank(&everything(Measure::Pmi)).unwrap();
    assert!(all.is_sorted_by(|a, b| a.score >= b.score));
    assert_eq!(counts.rank(&everything(Measure::Pmi).top(30)).unwrap(), all[..30]);
    let lowest = counts.rank(&everything(Measure::Pmi).bottom(30)).unwrap();
    assert!(lowest.iter().zip(all.iter().rev()).all(|(a, b)| a.score == b.score));
    let filtered = everything(Measure::Pmi).min_count(3).with("w2").stop_words(["w1"]);
    let expected = all.iter().filter(|pair| {
        let words = [pair.first, pair.second];
        pair.counts.joint() >= 3 && words.contains(&"w2") && !words.contains(&"w1")
    });
    assert!(counts.rank(&filtered).unwrap().iter().eq(expected));
}

#[test]
fn limits_are_refused() {
    for width in [0, MAX_WINDOW + 1] {
        assert!(matches!(Counting::new(Pairing::Window(width)).start(), Err(Error::Window(_))));
    }
    let documents = Counting::new(Pairing::Document);
    assert!(matches!(documents.clone().memory(1).start(), Err(Error::Memory(1))));
    assert!(matches!(documents.clone().spill_folder("no/such").start(), Err(Error::Spill { .. })));
    let words = (0..=MAX_DOCUMENT_WORDS).map(|word| word.to_string());
    assert!(matches!(documents.start().unwrap().add_words(words), Err(Error::LongDocument(_))));
    let bigrams = Counting::new(Pairing::ADJACENT).count(&["a b"]).unwrap();
    let merged = documents.count(&["a b"]).unwrap().merge(&bigrams);
    assert!(matches!(merged, Err(Error::Mismatch { .. })));
}

proptest! {
    #![proptest_config(seeded(400))]

    #[test]
    fn counts_are_those_of_enumeration(lines in lines(), pairing in pairings(), cut in 0..8usize) {
        let expected = enumerate(&lines, pairing);
        let counting = Counting::new(pairing);
        let counts = counting.count(&lines)?;
        prop_assert_eq!(&listing(&counts), &expected);
        for (&(x, y), cells) in &expected {
            prop_assert_eq!(counts.get(x, y)?.map(|table| table.joint()), Some(cells[0]));
        }

        let (head, tail) = lines.split_at(cut.min(lines.len()));
        let mut counter = counting.start()?;
        tail.iter().try_for_each(|line| counter.add_words(line.split_whitespace()))?;
        let merged = counting.count(head)?.merge(&counter.finish()?)?;
        prop_assert_eq!(&listing(&merged), &expected);

        if let Some(information) = counts.mutual_information()? {
            let terms = expected.values().map(|cells| cells.map(|n| n as f64));
            let sum: f64 = terms.map(|[xy, x, y, n]| xy / n * (n * xy / (x * y)).log2()).sum();
            prop_assert!((information - sum).abs() < 1e-12 && information >= 0.0);
        }
    }
}
