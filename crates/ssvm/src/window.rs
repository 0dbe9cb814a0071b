//! The stretches of the training data that are worth working on.
//!
//! Most tokens soon lie well beyond the margin, and have all their flow on the gold label. They cut each sequence
//! into windows whose steps cannot affect one another's flow. Work between two full passes goes to the windows
//! alone, and a corpus without sentence breaks costs no more than one with them.

use std::ops::Range;

use rayon::prelude::*;
use trellium_linear_chain::{Decoder, Parameters};

use crate::Error;
use crate::direction::Directions;
use crate::flow::Flow;

/// A token is worked on until its margin passes 1 by this much: the weights may yet move that far.
const SLACK: f32 = 0.15;
/// The sequences in one thread's task.
const TASK: usize = 64;

/// Consecutive tokens of one sequence, and the flow through them.
#[derive(Debug)]
pub(crate) struct Window {
    pub(crate) sequence: usize,
    pub(crate) tokens: Range<usize>,
    /// Whether the first token, and the last, is only there to hold the gold label.
    pub(crate) held: [bool; 2],
    pub(crate) flow: Flow,
    pub(crate) directions: Directions,
    /// What its last visit added to the dual.
    pub(crate) gain: f64,
}

/// The full pass under `weights`. It returns Σ maxᵧ [Δ(yᵢ, y) + w·f(xᵢ, y) − w·f(xᵢ, yᵢ)], and marks the tokens that
/// are within or near the margin.
pub(crate) fn survey(
    parameters: &Parameters<'_>,
    weights: &[f32],
) -> Result<(f64, Vec<bool>), Error> {
    let examples = parameters.examples();
    let task = |decoder: &mut Result<Decoder<'_>, Error>, first: usize| {
        let (decoder, mut loss, mut marks) =
            (decoder.as_mut().map_err(|error| error.clone())?, 0.0, Vec::new());
        for sequence in first..examples.sequences().min(first + TASK) {
            let (gold, marked) = (examples.gold_of(sequence), marks.len());
            parameters.prefetch(sequence + 1);
            decoder.score(weights, sequence, examples.tokens(sequence), [false; 2]);
            marks.extend(
                decoder
                    .decode(1.0 + SLACK)?
                    .labels
                    .iter()
                    .zip(gold)
                    .map(|(label, gold)| label != gold),
            );
            if !marks[marked..].contains(&true) {
                continue;
            }
            let worst = decoder.decode(1.0)?;
            marks[marked..]
                .iter_mut()
                .zip(&worst.labels)
                .zip(gold)
                .for_each(|((mark, label), gold)| *mark |= label != gold);
            let (worst, (worker, scores)) = (worst.score, decoder.last());
            loss += f64::from(examples.weight(sequence))
                * (worst - worker.score(scores, gold)?).max(0.0);
        }
        Ok((loss, marks))
    };
    let tasks = (0..examples.sequences())
        .into_par_iter()
        .step_by(TASK)
        .map_init(|| Decoder::new(parameters, weights), task);
    let (losses, marks): (Vec<f64>, Vec<Vec<bool>>) =
        tasks.collect::<Result<Vec<_>, Error>>()?.into_iter().unzip();
    Ok((losses.iter().sum(), marks.concat()))
}

/// New windows with the flow of the `old`, over the tokens that are `marked` or have flow off the gold label. Where
/// the flow allows, a window ends after `longest` tokens.
pub(crate) fn redraw(
    parameters: &Parameters<'_>,
    mut old: Vec<Window>,
    marked: &[bool],
    longest: usize,
) -> Vec<Window> {
    let examples = parameters.examples();
    old.par_iter_mut().for_each(|window| {
        window.flow.tidy();
        window.directions = Directions::default();
    });
    old.par_sort_unstable_by_key(|window| (window.tokens.start, window.tokens.end));
    let cut = |sequence: usize| {
        let (tokens, gold) = (examples.tokens(sequence), examples.gold_of(sequence));
        let own = old[old.partition_point(|window| window.sequence < sequence)..]
            .iter()
            .take_while(|window| window.sequence == sequence);
        let flow = Flow::joined(
            gold,
            own.map(|window| (window.tokens.start - tokens.start, &window.flow, window.held[0])),
        );
        let mut has_strays = vec![false; gold.len()];
        flow.strays(gold).for_each(|position| has_strays[position] = true);
        let (mut windows, mut start) = (Vec::new(), 0);
        for end in 0..=gold.len() {
            if end < gold.len()
                && (has_strays[end] || marked[tokens.start + end] && end - start < longest)
            {
                continue;
            }
            if start < end {
                let held = [start > 0, end < gold.len()];
                let own = start - usize::from(held[0])..end + usize::from(held[1]);
                let (tokens, flow) =
                    (tokens.start + own.start..tokens.start + own.end, flow.part(own));
                windows.push(Window {
                    sequence,
                    tokens,
                    held,
                    flow,
                    directions: Directions::default(),
                    gain: 0.0,
                });
            }
            start = end + 1;
        }
        windows
    };
    (0..examples.sequences()).into_par_iter().with_min_len(TASK).flat_map_iter(cut).collect()
}
