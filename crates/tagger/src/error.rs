//! What can go wrong.

use trellium_io::Setting;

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
    /// The model would be too large.
    #[error(transparent)]
    TooLarge(#[from] trellium_text::TooLarge),
    /// Inference with skip edges failed.
    #[error(transparent)]
    Graph(#[from] trellium_mplp::Error),
}

impl Error {
    /// Adds a remedy, if this is a fault in a file.
    pub(crate) fn remedy(self, advice: &'static str, setting: Setting, value: &str) -> Self {
        match self {
            Self::File(error) => Self::File(error.remedy(advice, setting, value)),
            other => other,
        }
    }

    /// For labels that cannot be what was meant.
    pub(crate) fn about_labels(self) -> Self {
        let error = self.remedy("name the column of labels with", Setting::Label, "");
        error.remedy("or the layout with", Setting::Format, "")
    }
}
