//! Running the libraries without the GIL, on threads that a forked process makes anew.

use std::ops::ControlFlow;
use std::sync::{Mutex, PoisonError, mpsc};
use std::time::Duration;

use pyo3::prelude::*;
use rayon::{ThreadPool, ThreadPoolBuilder};
use trellium::report::Progress;

use crate::error::{Failure, Result};

/// This process's pool. A parent's has no threads after a fork, and cannot even be dropped.
pub(crate) fn pool(_: Python<'_>) -> Result<&'static ThreadPool> {
    static POOL: Mutex<Option<(u32, &ThreadPool)>> = Mutex::new(None);
    let mut held = POOL.lock().unwrap_or_else(PoisonError::into_inner);
    match *held {
        Some((process, pool)) if process == std::process::id() => Ok(pool),
        _ => {
            let pool = Box::leak(Box::new(ThreadPoolBuilder::new().build().map_err(Failure::new)?));
            Ok(held.insert((std::process::id(), pool)).1)
        }
    }
}

/// Runs `work` on the pool.
pub(crate) fn run<T: Send>(py: Python<'_>, work: impl FnOnce() -> Result<T> + Send) -> Result<T> {
    let pool = pool(py)?;
    py.detach(|| pool.install(work))
}

/// What a fit calls after each iteration.
pub(crate) type Watch<'a> = &'a (dyn Fn(Progress) -> ControlFlow<()> + Sync);

/// Runs a fit on the pool. This thread meanwhile calls `show` with its progress, and stops it on Ctrl-C.
pub(crate) fn fit<T: Send>(
    show: &Bound<'_, PyAny>,
    work: impl FnOnce(Watch<'_>) -> Result<T> + Send,
) -> Result<T> {
    let callback = show.as_unbound();
    let deliver = |py: Python<'_>, now: Progress| {
        callback.call1(py, (now.iteration, now.objective)).map(drop)
    };
    attend(show.py(), deliver, work)
}

/// Runs `work` on the pool, and has this thread `deliver` its events in order. It is told to stop once that
/// fails, and on Ctrl-C.
pub(crate) fn attend<Event: Send, T: Send>(
    py: Python<'_>,
    deliver: impl Fn(Python<'_>, Event) -> PyResult<()> + Sync,
    work: impl FnOnce(&(dyn Fn(Event) -> ControlFlow<()> + Sync)) -> Result<T> + Send,
) -> Result<T> {
    let (pool, mut result) = (pool(py)?, None);
    py.detach(|| {
        pool.in_place_scope(|scope| {
            let ((sender, receiver), result) = (mpsc::channel(), &mut result);
            scope.spawn(move |_| {
                let send = |event| {
                    sender.send(event).map_or(ControlFlow::Break(()), ControlFlow::Continue)
                };
                *result = Some(work(&send));
            });
            loop {
                let first = receiver.recv_timeout(Duration::from_millis(100));
                if matches!(first, Err(mpsc::RecvTimeoutError::Disconnected)) {
                    return Ok(());
                }
                let events = Vec::from_iter(first.into_iter().chain(receiver.try_iter()));
                Python::attach(|py| {
                    py.check_signals()
                        .and_then(|()| events.into_iter().try_for_each(|event| deliver(py, event)))
                })?;
            }
        })
    })
    .map_err(<Failure as From<PyErr>>::from)?;
    result.unwrap_or_else(|| Err(Failure::new("the fit gave no result")))
}
