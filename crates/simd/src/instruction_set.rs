//! The choice of instruction set.

use std::cell::Cell;
use std::sync::LazyLock;

use fearless_simd::Level;

/// An instruction set that this CPU offers.
#[derive(Clone, Copy, Debug)]
pub struct InstructionSet {
    name: &'static str,
    level: Level,
}

thread_local! {
    static PINNED: Cell<Option<InstructionSet>> = const { Cell::new(None) };
}

static BEST: LazyLock<InstructionSet> = LazyLock::new(|| {
    let sets = InstructionSet::available();
    let cap = std::env::var("TRELLIUM_SIMD").unwrap_or_default();
    sets[sets.iter().position(|set| set.name == cap).unwrap_or(sets.len() - 1)]
});

impl InstructionSet {
    /// Every instruction set of this CPU, the narrowest first.
    pub fn available() -> Vec<Self> {
        let levels = [
            ("portable", Some(Level::baseline())),
            #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
            ("avx2", Level::new().as_avx2().map(Level::Avx2)),
            #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
            ("avx512", Level::new().as_avx512().map(Level::Avx512)),
        ];
        levels.into_iter().filter_map(|(name, level)| Some(Self { name, level: level? })).collect()
    }

    /// The set that kernels on this thread use.
    #[inline]
    pub fn current() -> Self {
        PINNED.get().unwrap_or_else(|| *BEST)
    }

    /// `portable`, `avx2` or `avx512`.
    pub fn name(self) -> &'static str {
        self.name
    }

    #[doc(hidden)]
    #[inline]
    pub fn level_for(self, _bytes: usize) -> Level {
        #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
        if let Some(avx2) = self.level.as_avx2().filter(|_| _bytes <= 32) {
            return Level::Avx2(avx2);
        }
        self.level
    }

    #[doc(hidden)]
    #[inline]
    pub fn level(self) -> Level {
        self.level
    }
}

/// Runs `work` once for each available instruction set, in a thread pool that is held to that set.
///
/// # Panics
/// If `work` panics, or the system cannot start two threads.
pub fn on_every_instruction_set(work: impl Fn() + Sync) {
    for set in InstructionSet::available() {
        rayon::ThreadPoolBuilder::new()
            .num_threads(2)
            .thread_name(move |_| set.name.to_owned())
            .start_handler(move |_| PINNED.set(Some(set)))
            .build()
            .expect("two threads start")
            .install(&work);
    }
}
