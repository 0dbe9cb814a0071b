//! Tokens with features, from Python's dicts and lists.

use std::borrow::Cow;
use std::sync::mpsc;

use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::types::{PyBool, PyBytes, PyDict, PyFloat, PyInt, PyString};
use trellium::tagger::{self, Decoding, Items, Prediction};

use crate::error::Result;
use crate::threads::pool;

/// The tokens that are handed to another thread at a time.
const BATCH: usize = 1024;

/// How deeply dicts may nest.
const DEEPEST: usize = 16;

/// One sentence's features, read once.
#[pyclass(frozen, subclass)]
pub(crate) struct ItemSequence(Items);

#[pymethods]
impl ItemSequence {
    #[new]
    fn new(pyseq: &Bound<'_, PyAny>) -> PyResult<Self> {
        Ok(Self(read(pyseq)?.into_owned()))
    }

    /// A dict of each token's features, by their whole names.
    fn items<'py>(&self, py: Python<'py>) -> PyResult<Vec<Bound<'py, PyDict>>> {
        let dict = |token| {
            let dict = PyDict::new(py);
            for (name, value) in self.0.token(token) {
                // The shortest decimal undoes the rounding to single precision: 0.1 stays 0.1.
                dict.set_item(name, value.to_string().parse::<f64>()?)?;
            }
            Ok(dict)
        };
        (0..self.0.tokens()).map(dict).collect()
    }

    fn __len__(&self) -> usize {
        self.0.tokens()
    }

    fn __repr__(&self) -> String {
        format!("<ItemSequence of size {}>", self.0.tokens())
    }
}

/// The items of one sentence.
pub(crate) fn read<'a>(sentence: &'a Bound<'_, PyAny>) -> PyResult<Cow<'a, Items>> {
    if let Ok(ready) = sentence.cast::<ItemSequence>() {
        return Ok(Cow::Borrowed(&ready.get().0));
    }
    let mut items = Items::new();
    add_sentence(&mut items, sentence)?;
    Ok(Cow::Owned(items))
}

fn add_sentence(items: &mut Items, sentence: &Bound<'_, PyAny>) -> PyResult<()> {
    if let Ok(ready) = sentence.cast::<ItemSequence>() {
        for token in 0..ready.get().0.tokens() {
            ready.get().0.token(token).for_each(|(name, value)| items.push([name], value));
            items.end_token();
        }
    } else {
        for token in sentence.try_iter()? {
            add_features(items, "", &token?, 0)?;
            items.end_token();
        }
    }
    items.end_sentence();
    Ok(())
}

/// Adds a dict of features or a collection of their names, after `prefix`.
fn add_features(
    items: &mut Items,
    prefix: &str,
    features: &Bound<'_, PyAny>,
    depth: usize,
) -> PyResult<()> {
    let Ok(dict) = features.cast::<PyDict>() else {
        for name in features.try_iter()? {
            items.push([prefix, &text(&name?)?], 1.0);
        }
        return Ok(());
    };
    for (name, value) in dict {
        let name = &*text(&name)?;
        if let Ok(string) = value.cast_exact::<PyString>() {
            items.push([prefix, name, ":", string.to_str()?], 1.0);
        } else if let Ok(flag) = value.cast_exact::<PyBool>() {
            items.push([prefix, name], flag.is_true().into());
        } else if let Ok(number) = value.cast_exact::<PyFloat>() {
            items.push([prefix, name], number.value() as f32);
        } else if value.is_instance_of::<PyString>() || value.is_instance_of::<PyBytes>() {
            items.push([prefix, name, ":", &text(&value)?], 1.0);
        } else if value.is_instance_of::<PyInt>()
            || !value.hasattr(pyo3::intern!(value.py(), "__iter__"))?
        {
            let refuse = |_| {
                PyTypeError::new_err(format!(
                    "the feature {name:?} is {value}, expected a number, a string, a list or a dict"
                ))
            };
            value
                .extract::<Option<f32>>()
                .map_err(refuse)?
                .into_iter()
                .for_each(|number| items.push([prefix, name], number));
        } else if depth < DEEPEST {
            add_features(items, &[prefix, name, ":"].concat(), &value, depth + 1)?;
        } else {
            return Err(PyTypeError::new_err(format!(
                "the feature {prefix:?} is nested too deeply"
            )));
        }
    }
    Ok(())
}

/// A string, or bytes in UTF-8.
#[inline]
pub(crate) fn text<'a>(name: &'a Bound<'_, PyAny>) -> PyResult<Cow<'a, str>> {
    if let Ok(string) = name.cast_exact::<PyString>() {
        return string.to_str().map(Cow::Borrowed);
    }
    match name.cast::<PyBytes>() {
        Ok(bytes) => Ok(String::from_utf8_lossy(bytes.as_bytes())),
        Err(_) => name.cast::<PyString>()?.to_str().map(Cow::Borrowed),
    }
}

/// Tags `sentences` of items. Other threads tag each batch while this one reads the next.
pub(crate) fn predict(
    tagger: &tagger::Tagger,
    sentences: &Bound<'_, PyAny>,
    decoding: Decoding,
) -> Result<Vec<Prediction>> {
    let tag = |items: &Items| tagger.worker().predict(&tagger.read_items(items)?, decoding);
    let (pool, mut parts, mut items) = (pool(sentences.py())?, Vec::new(), Items::new());
    pool.in_place_scope(|scope| {
        for sentence in sentences.try_iter()? {
            add_sentence(&mut items, &sentence?)?;
            if items.tokens() >= BATCH {
                let (batch, (sender, receiver)) = (std::mem::take(&mut items), mpsc::channel());
                scope.spawn(move |_| _ = sender.send(tag(&batch)));
                parts.push(receiver);
                sentences.py().check_signals()?;
            }
        }
        let last = tag(&items);
        let parts = sentences
            .py()
            .detach(move || Vec::from_iter(parts.iter().flat_map(mpsc::Receiver::recv)));
        let mut all = Vec::new();
        for part in parts.into_iter().chain([last]) {
            all.extend(part?);
        }
        Ok(all)
    })
}
