//! The best labelling of a pairwise model, by max-product linear programming (MPLP).
//!
//! ```
//! use trellium_mplp::{Graph, Mplp};
//!
//! // Three nodes in a ring that like to agree. The first leans to label 1.
//! let mut graph = Graph::new();
//! for scores in [[0.0, 2.0], [0.5, 0.0], [0.5, 0.0]] {
//!     graph.add_node(&scores)?;
//! }
//! let agree = graph.add_table(2, 2, &[1.0, 0.0, 0.0, 1.0])?;
//! [(0, 1), (1, 2), (2, 0)].into_iter().try_for_each(|(a, b)| graph.add_edge(a, b, agree))?;
//! let best = Mplp::new().solve(&graph)?;
//! assert!(best.labels == [1, 1, 1] && best.score == 5.0 && best.optimal);
//! # Ok::<(), trellium_mplp::Error>(())
//! ```
//!
//! MPLP (Globerson and Jaakkola, 2007) moves score between each edge and its two nodes, which
//! changes no labelling's total. The sum of each node's and each edge's own maximum is then an upper
//! bound on the best total, and every move lowers it or leaves it. A labelling that reaches the bound
//! is optimal. On a graph with cycles the bound may stay above every labelling.

mod graph;
mod messages;
mod mplp;

pub use graph::{Error, Graph, Table};
pub use mplp::{Mplp, Solution, Worker};
