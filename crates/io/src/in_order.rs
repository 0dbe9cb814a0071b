//! Work on all threads, with results in order.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::sync::{Mutex, MutexGuard, PoisonError};

use rayon::Scope;

/// The items that may be under way or waiting for their turn, for each thread.
const AHEAD: usize = 4;

/// Runs `work` on the `items` in parallel, and gives the results to `consume` in the items' order,
/// until it fails. Taking an item and consuming a result overlap with the work on others, and only
/// a few items are in memory at a time.
pub fn map_in_order<I, T: Send, E: Send>(
    items: impl Iterator<Item = I> + Send,
    work: impl Fn(I) -> T + Sync,
    mut consume: impl FnMut(T) -> Result<(), E> + Send,
) -> Result<(), E> {
    let threads = rayon::current_num_threads();
    let (items, waiting) = (Mutex::new(items.fuse().enumerate()), Mutex::new(BTreeMap::new()));
    let [taken, consumed, idle] = [0; 3].map(AtomicUsize::new);
    let (is_over, mut outcome) = (AtomicBool::new(false), Ok(()));

    let take = || {
        let mut items = lock(&items);
        let has_space = taken.load(SeqCst) < consumed.load(SeqCst) + AHEAD * threads;
        if !has_space || is_over.load(SeqCst) {
            return None;
        }
        let item = items.next();
        is_over.fetch_or(item.is_none(), SeqCst);
        item.inspect(|_| _ = taken.fetch_add(1, SeqCst))
    };
    let next_result = || lock(&waiting).remove(&consumed.load(SeqCst));
    let drain = Mutex::new(|resume: &dyn Fn()| {
        while let Some(result) = outcome.is_ok().then(next_result).flatten() {
            outcome = consume(result);
            consumed.fetch_add(1, SeqCst);
            is_over.fetch_or(outcome.is_err(), SeqCst);
            resume();
        }
    });
    // No worker waits for another's result: under work stealing, that could be its own caller.
    // One that gets too far ahead leaves, and resumes when there is space.
    let worker = |spawn: &dyn Fn()| {
        let resume = || {
            let is_idle = idle.try_update(SeqCst, SeqCst, |idle| idle.checked_sub(1)).is_ok();
            if is_idle {
                spawn();
            }
        };
        while let Some((index, item)) = take() {
            resume();
            let result = work(item);
            lock(&waiting).insert(index, result);
            drain.try_lock().into_iter().for_each(|mut drain| drain(&resume));
        }
        idle.fetch_add(1, SeqCst);
    };
    // A result that arrives just as the consumer leaves may be left behind by every worker.
    while !is_over.load(SeqCst) {
        idle.store(threads - 1, SeqCst);
        rayon::scope(|scope| run(scope, &worker));
        lock(&drain)(&|| ());
    }
    outcome
}

/// Runs `worker`, and lets it start copies of itself.
fn run<'a>(scope: &Scope<'a>, worker: &'a (dyn Fn(&dyn Fn()) + Sync)) {
    worker(&|| scope.spawn(|scope| run(scope, worker)));
}

/// A panic that poisoned the lock is already on its way to the caller.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
