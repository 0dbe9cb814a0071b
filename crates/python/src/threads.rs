//! Running the libraries without the GIL, on threads that a forked process makes anew.

use std::ops::ControlFlow;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Mutex, PoisonError, mpsc};
use std::time::Duration;

use pyo3::prelude::*;
use rayon::{ThreadPool, ThreadPoolBuilder};
use trellium::report::Progress;

use crate::error::{Failure, Result};

/// This process's pool. A parent's has no threads after a fork, and cannot even be dropped.
fn pool(_: Python<'_>) -> Result<&'static ThreadPool> {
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
    let (py, callback, pool) = (show.py(), show.as_unbound(), pool(show.py())?);
    let (latest, is_stopped) = (Mutex::new(None), AtomicBool::new(false));
    let watch = |now: Progress| {
        *latest.lock().unwrap_or_else(PoisonError::into_inner) = Some(now);
        if is_stopped.load(Relaxed) { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    };
    let attend = |py: Python<'_>| {
        let now = latest.lock().unwrap_or_else(PoisonError::into_inner).take();
        py.check_signals()?;
        now.map_or(Ok(()), |now| callback.call1(py, (now.iteration, now.objective)).map(drop))
    };
    py.detach(|| {
        pool.in_place_scope(|scope| {
            let (sender, receiver) = mpsc::channel();
            let watch = &watch;
            scope.spawn(move |_| _ = sender.send(work(watch)));
            loop {
                match receiver.recv_timeout(Duration::from_millis(100)) {
                    Ok(result) => return result,
                    Err(mpsc::RecvTimeoutError::Timeout) => {
                        Python::attach(attend).inspect_err(|_| is_stopped.store(true, Relaxed))?
                    }
                    Err(broken) => return Err(Failure::new(broken)),
                }
            }
        })
    })
}
