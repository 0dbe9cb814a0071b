//! Running the libraries without the GIL, on threads that a forked process makes anew.

use std::cell::Cell;
use std::ops::ControlFlow;
use std::sync::{Mutex, PoisonError, mpsc};
use std::time::Duration;

use pyo3::prelude::*;
use rayon::{ThreadPool, ThreadPoolBuilder};
use trellium::report::Progress;

use crate::error::{Failure, Result};

/// A process's id and its pool. A parent's has no threads after a fork, and cannot even be dropped.
type Held = Option<(u32, &'static ThreadPool)>;

thread_local! {
    /// The pool of a thread that keeps to one core.
    static OWN: Cell<Held> = const { Cell::new(None) };
}

/// The pool that is `held`, or a new one of so many `threads`; 0 is one for each core.
fn renewed(held: Held, threads: usize) -> Result<(u32, &'static ThreadPool)> {
    if let Some(own) = held.filter(|&(process, _)| process == std::process::id()) {
        return Ok(own);
    }
    let pool = ThreadPoolBuilder::new().num_threads(threads).build().map_err(Failure::new)?;
    Ok((std::process::id(), Box::leak(Box::new(pool))))
}

pub(crate) fn pool(_: Python<'_>) -> Result<&'static ThreadPool> {
    static SHARED: Mutex<Held> = Mutex::new(None);
    if let Some((_, pool)) = OWN.get().filter(|&(process, _)| process == std::process::id()) {
        return Ok(pool);
    }
    let mut held = SHARED.lock().unwrap_or_else(PoisonError::into_inner);
    let pool = renewed(*held, 0)?;
    Ok(held.insert(pool).1)
}

/// Keeps this thread's calls to one core from now on. A cluster shares out the cores itself.
#[pyfunction]
pub(crate) fn keep_to_one_core() -> Result<()> {
    OWN.set(Some(renewed(OWN.get(), 1)?));
    Ok(())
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
