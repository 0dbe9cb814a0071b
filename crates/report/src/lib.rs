//! What every trainer and evaluator says: progress, why a fit stopped, and scores by label.
//!
//! ```
//! use trellium_report::Confusion;
//!
//! let mut confusion = Confusion::new(["ham", "spam"]);
//! for (truth, predicted) in [(0, 0), (0, 0), (1, 1), (1, 0)] {
//!     confusion.add(truth, predicted);
//! }
//! assert_eq!(confusion.accuracy(), 0.75);
//! assert_eq!(confusion.classes()[1].recall, 0.5);
//! ```

mod confusion;
mod fit;
mod setting;

pub use confusion::{ClassScores, Confusion, Mistake};
pub use fit::{Progress, Report, Stopped};
pub use setting::BadSetting;
