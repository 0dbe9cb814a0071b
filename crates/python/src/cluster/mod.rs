//! Shards that live on a cluster's workers, and the fits that drive them. Python moves the messages.

mod classifier;
mod hmm;
mod tagger;

use std::ops::ControlFlow;
use std::sync::{Mutex, PoisonError, mpsc};

pub(crate) use classifier::ClassifierShard;
pub(crate) use hmm::HmmShard;
use numpy::{Element, PyArray1, PyReadonlyArray1};
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;
use serde::Serialize;
use serde::de::DeserializeOwned;
pub(crate) use tagger::TaggerShard;
use trellium::optim::{LossSum, Progress, Shards};
use trellium::sparse::Census;
use trellium::{gmm_hmm, loglinear};

use crate::error::{Failure, Result};
use crate::threads::{attend, run};

fn pack(value: &impl Serialize) -> Result<Vec<u8>> {
    Ok(postcard::to_stdvec(value)?)
}

fn unpack<T: DeserializeOwned>(bytes: &[u8]) -> Result<T> {
    Ok(postcard::from_bytes(bytes)?)
}

/// Reads the `parts`, and merges them in order.
fn fold<T>(
    parts: &[PyBackedBytes],
    read: impl Fn(&[u8]) -> Result<T>,
    merge: impl Fn(T, T) -> Result<T>,
) -> Result<T> {
    let (first, others) = parts.split_first().ok_or_else(|| Failure::new("there are no shards"))?;
    others.iter().try_fold(read(first)?, |all, part| merge(all, read(part)?))
}

/// Merges the answers that shards gave to the method of this `name`.
#[pyfunction]
pub(crate) fn merge(py: Python<'_>, name: &str, parts: Vec<PyBackedBytes>) -> Result<Vec<u8>> {
    use gmm_hmm::Statistics;
    use trellium::tagger::Outline;
    run(py, || match name {
        "census" => pack(&fold(&parts, unpack, |all: Census, own| Ok(all.merge(own)))?),
        "sample" => pack(&fold(&parts, unpack, |all: gmm_hmm::Sample, own| Ok(all.merge(&own)?))?),
        "columns" => {
            pack(&fold(&parts, unpack, |all: loglinear::Outline, own| Ok(all.merge(&own)?))?)
        }
        "outline" => Ok(fold(
            &parts,
            |bytes| Ok(Outline::from_bytes(bytes)?),
            |all, own| Ok(all.merge(&own)?),
        )?
        .to_bytes()?),
        "statistics" => Ok(fold(
            &parts,
            |bytes| Ok(Statistics::from_bytes(bytes)?),
            |mut all, own| Ok(all.merge(&own).map(|()| all)?),
        )?
        .to_bytes()),
        "histogram" => pack(&fold(&parts, unpack, |all: Vec<f64>, own| {
            Ok(all.iter().zip(own).map(|(sum, own)| sum + own).collect())
        })?),
        _ => Err(Failure::new(format!("no shard answers to {name:?}"))),
    })
}

/// What a shard has worked out from its data. It is not sent with the shard, but made again.
struct Cache<T>(Mutex<Option<T>>);

impl<T> Default for Cache<T> {
    fn default() -> Self {
        Self(Mutex::new(None))
    }
}

impl<T> Cache<T> {
    /// Runs `work` on what is kept, which `make` renews unless it `suits`.
    fn with<R>(
        &self,
        suits: impl FnOnce(&T) -> bool,
        make: impl FnOnce() -> Result<T>,
        work: impl FnOnce(&mut T) -> Result<R>,
    ) -> Result<R> {
        let held = || self.0.lock().unwrap_or_else(PoisonError::into_inner);
        // No lock is held during the work, in which this thread may take up another call's.
        let kept = held().take().filter(suits);
        let mut kept = kept.map_or_else(make, Ok)?;
        let result = work(&mut kept);
        *held() = Some(kept);
        result
    }
}

type Call = Box<dyn FnOnce(&Bound<'_, PyAny>) + Send>;

/// A fit's way to the Python object that speaks to the workers.
struct Driver<'a>(&'a (dyn Fn(Call) -> ControlFlow<()> + Sync));

/// Runs a fit on the pool, and its calls to `cluster` on this thread.
fn drive<T: Send>(
    cluster: &Bound<'_, PyAny>,
    work: impl FnOnce(Driver<'_>) -> Result<T> + Send,
) -> Result<T> {
    let unbound = cluster.as_unbound();
    let deliver = |py: Python<'_>, call: Call| {
        call(unbound.bind(py));
        Ok(())
    };
    attend(cluster.py(), deliver, |send| work(Driver(send)))
}

impl Driver<'_> {
    fn call<T: Send + 'static>(
        &self,
        call: impl FnOnce(&Bound<'_, PyAny>) -> PyResult<T> + Send + 'static,
    ) -> Result<T> {
        let (sender, receiver) = mpsc::channel();
        _ = self.0(Box::new(move |cluster| _ = sender.send(call(cluster))));
        Ok(receiver.recv().map_err(Failure::new)??)
    }

    /// The merged answers of the shards to a `question` for their method of this `name`.
    fn total(&self, name: &'static str, question: Vec<u8>) -> Result<Vec<u8>> {
        self.call(move |cluster| cluster.call_method1("ask", (name, question))?.extract())
    }

    /// Shows an iteration, and offers a checkpoint.
    fn keep(&self, now: Progress, state: Vec<u8>) -> Result<()> {
        self.call(move |cluster| {
            cluster.call_method1("reached", (now.iteration, now.objective, state)).map(drop)
        })
    }
}

impl<F: Element + trellium::simd::Real> Shards<F> for Driver<'_> {
    type Error = Failure;

    fn sum(&mut self, weights: &[F]) -> Result<LossSum<F>> {
        let weights = weights.to_vec();
        self.call(move |cluster| {
            let (loss, gradient): (f64, PyReadonlyArray1<'_, F>) = cluster
                .call_method1("sum", (PyArray1::from_vec(cluster.py(), weights),))?
                .extract()?;
            Ok(LossSum { loss, gradient: gradient.as_slice()?.to_vec() })
        })
    }

    fn reached(&mut self, now: Progress, point: &[F]) -> Result<()> {
        self.keep(now, LossSum { loss: now.objective, gradient: point.to_vec() }.to_bytes())
    }
}

/// The point in a checkpoint.
fn resumed<F: trellium::simd::Real>(state: Option<&[u8]>) -> Option<Vec<F>> {
    Some(LossSum::from_bytes(state?)?.gradient)
}
