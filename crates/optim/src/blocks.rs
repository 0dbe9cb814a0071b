//! Passes over long vectors in blocks that fit the cache.
//!
//! The optimiser is bound by memory, so each pass does all that it can with a block before moving
//! on. Blocks are fixed by the data and their sums added in order: threads change no result.

use std::ops::Range;

use rayon::prelude::*;

const BLOCK: usize = 2048;
/// Blocks in one thread's task.
const TASK: usize = 16;

/// The most steps that the optimiser remembers.
pub(crate) const MAX_MEMORY: usize = 16;
/// The most sums that one pass returns.
const SUMS: usize = 2 * MAX_MEMORY + 2;

/// Gives `work` each block's range, that range of each of the `outputs`, and sums to add to.
pub(crate) fn pass<F: Send, const N: usize>(
    outputs: [&mut [F]; N],
    work: impl Fn(Range<usize>, [&mut [F]; N], &mut [f64; SUMS]) + Sync,
) -> [f64; SUMS] {
    let run = |start: usize, outputs: [&mut [F]; N]| {
        let mut sums = [0.0; SUMS];
        for (range, blocks) in split(outputs, BLOCK) {
            work(start + range.start..start + range.end, blocks, &mut sums);
        }
        sums
    };
    if outputs[0].len() <= BLOCK * TASK {
        return run(0, outputs);
    }
    let tasks: Vec<_> = split(outputs, BLOCK * TASK).collect();
    let parts: Vec<_> = tasks.into_par_iter().map(|(range, task)| run(range.start, task)).collect();
    std::array::from_fn(|sum| parts.iter().map(|part| part[sum]).sum())
}

fn split<F, const N: usize>(
    mut slices: [&mut [F]; N],
    size: usize,
) -> impl Iterator<Item = (Range<usize>, [&mut [F]; N])> {
    let length = slices[0].len();
    (0..length).step_by(size).map(move |start| {
        let range = start..length.min(start + size);
        let pieces =
            slices.each_mut().map(|rest| rest.split_off_mut(..range.len()).unwrap_or_default());
        (range, pieces)
    })
}
