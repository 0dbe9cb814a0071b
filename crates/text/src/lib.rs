//! Words, and the tables that number them. Nothing here touches a file.
//!
//! ```
//! use trellium_text::{Dictionary, Vocabulary, tokens};
//!
//! // A vocabulary grows while text is read. A model keeps it as a dictionary.
//! let vocabulary: Vocabulary = tokens("To be, or not to be?").collect();
//! assert_eq!((vocabulary.len(), &vocabulary[1]), (7, "be"));
//! let dictionary = Dictionary::new(vocabulary.iter())?;
//! assert_eq!((dictionary.id("not"), dictionary.id("that")), (Some(4), None));
//! # Ok::<(), trellium_text::TooLarge>(())
//! ```

#[cfg(feature = "clusters")]
mod clusters;
mod compose;
mod dictionary;
mod hash_index;
mod sentences;
mod vectors;
mod vocabulary;
mod words;

#[cfg(feature = "clusters")]
pub use clusters::Clusters;
pub use compose::compose;
pub use dictionary::{Dictionary, TooLarge};
pub use hash_index::HashIndex;
pub use sentences::{ends_sentence, sentences};
pub use vectors::Vectors;
pub use vocabulary::Vocabulary;
pub use words::{Words, tokens};
