//! Exact inference on a chain of labels, from score arrays alone.
//!
//! ```
//! use trellium_chain::Chain;
//!
//! // Two labels that like to repeat, and three positions with a score for each label.
//! let chain = Chain::<f32>::new(2, &[1.0, -1.0, -1.0, 1.0])?;
//! let scores = [3.0, 0.0, 0.0, 1.0, 2.0, 0.0];
//! let mut worker = chain.worker();
//! let path = worker.viterbi(&scores)?;
//! assert_eq!((&path.labels[..], path.score), (&[0, 0, 0][..], 7.0));
//!
//! let posterior = worker.forward_backward(&scores)?;
//! assert!(posterior.marginals[0] > 0.95 && posterior.log_partition > 7.0);
//! # Ok::<(), trellium_chain::Error>(())
//! ```
//!
//! The score of labels y₁ … yₙ is
//! `start[y₁] + Σₜ scores[t][yₜ] + Σₜ transitions[yₜ₋₁][yₜ] + end[yₙ]`, and their probability is
//! proportional to its exponential. Every array is flat and row-major. A score is finite, or −∞ to
//! forbid something. A sequence of length 0 has one path, of score 0.
//!
//! | To get | Call |
//! |---|---|
//! | The best path | [`Worker::viterbi`], [`Chain::viterbi_batch`] |
//! | log Z and marginals | [`Worker::forward_backward`], [`Chain::forward_backward_batch`] |
//! | Marginals of label pairs | [`Worker::expectations`] and [`Worker::expectations_batch`] (summed), [`Worker::edge_marginals`] |
//! | The same for a long sequence, a part at a time | [`Worker::piece`] |
//! | The most violating path | [`Worker::loss_augmented`] |
//! | Constraints | [`Chain::forbid`], [`Chain::restrict`] |
//! | Transitions that vary with the position | [`Worker::edges_mut`] |
//! | Other paths | [`Worker::n_best`], [`Worker::sample`] |
//! | Beliefs from the past alone | [`Chain::filter`] |

mod batch;
mod chain;
mod error;
mod few_labels;
mod filter;
mod forward_backward;
mod lanes;
mod lattice;
mod log_space;
mod marginals;
mod matrix;
mod n_best;
mod pieces;
mod pruned;
mod sample;
mod scaled;
mod score;
mod varying;
mod viterbi;
mod worker;

pub use batch::{Paths, Posteriors};
pub use chain::Chain;
pub use error::Error;
pub use filter::Filter;
pub use pieces::{Piece, Totals};
pub use score::Score;
pub use viterbi::Path;
pub use worker::{Posterior, Worker};
