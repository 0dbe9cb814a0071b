//! What can go wrong.

/// Why a corpus could not be read, learnt from or tagged.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A fault in a file, or in data that came from one. It names the file and the line.
    #[error(transparent)]
    File(#[from] trellium_io::Error),
    /// A fault in data or settings that were given in memory.
    #[error("{0}")]
    Data(String),
    /// Training or inference failed.
    #[error(transparent)]
    Model(#[from] trellium_linear_chain::Error),
    /// Inference with skip edges failed.
    #[error(transparent)]
    Graph(#[from] trellium_mplp::Error),
}
