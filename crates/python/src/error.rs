//! The libraries' errors as Python's exceptions.

use std::io::ErrorKind;

use pyo3::exceptions::{PyOSError, PyValueError};
use pyo3::prelude::*;
use trellium::io::{Error, Setting};
use trellium::{counts, gmm_hmm, loglinear, tagger};

/// A fault of the system is an `OSError`, and any other a `ValueError`.
pub(crate) struct Failure(PyErr);

pub(crate) type Result<T> = std::result::Result<T, Failure>;

impl Failure {
    pub(crate) fn new(message: impl ToString) -> Self {
        Self(PyValueError::new_err(message.to_string()))
    }
}

impl From<Failure> for PyErr {
    fn from(failure: Failure) -> Self {
        failure.0
    }
}

impl From<PyErr> for Failure {
    fn from(error: PyErr) -> Self {
        Self(error)
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        if let Error::Io { cause, .. } = &error {
            return Self(match cause.kind() {
                kind @ (ErrorKind::NotFound | ErrorKind::PermissionDenied) => {
                    std::io::Error::new(kind, error.to_string()).into()
                }
                _ => PyOSError::new_err(error.to_string()),
            });
        }
        // Only these settings have a parameter, and it has the setting's own name.
        let named = error
            .remedies()
            .iter()
            .map(|remedy| (remedy, format!("{:?}", remedy.setting).to_lowercase()));
        let named = named.filter(|(_, name)| {
            ["label", "text", "categorical", "ignore", "partial"].contains(&name.as_str())
        });
        let advice =
            named.map(|(remedy, name)| format!("; {} {name}={}", remedy.advice, remedy.value));
        let is_encoding = error.remedies().iter().any(|own| own.setting == Setting::Encoding);
        let encoding = is_encoding.then(|| "; save the file as UTF-8".to_owned());
        Self::new(error.to_string() + &String::from_iter(advice.chain(encoding)))
    }
}

macro_rules! from_libraries {
    ($($library:ident),*) => {$(
        impl From<$library::Error> for Failure {
            fn from(error: $library::Error) -> Self {
                match error {
                    $library::Error::File(error) => error.into(),
                    other => Self::new(other),
                }
            }
        }
    )*};
}

macro_rules! as_value_errors {
    ($($error:ty),*) => {$(
        impl From<$error> for Failure {
            fn from(error: $error) -> Self { Self::new(error) }
        }
    )*};
}
as_value_errors!(postcard::Error, trellium::linear_chain::Error, trellium::optim::Error);
from_libraries!(counts, gmm_hmm, loglinear, tagger);
