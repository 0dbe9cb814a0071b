//! This crate's families, by name.

use std::sync::Arc;

use crate::masses::SUFFIX;
use crate::{
    Categorical, Family, Gamma, NegativeBinomial, Normal, Poisson, StudentT, VonMises, WithMasses,
};

/// The family of this crate with this [`name`](Family::name) and these [`settings`](Family::settings), if there is one.
pub fn restore(name: &str, settings: &[f64]) -> Option<Arc<dyn Family>> {
    if !settings.iter().all(|setting| setting.abs() <= 1e101) {
        return None;
    }
    if let Some(name) = name.strip_suffix(SUFFIX).filter(|name| !name.contains(SUFFIX)) {
        let (&count, rest) = settings.split_first()?;
        let (values, rest) = rest.split_at_checked(count as usize)?;
        return Some(Arc::new(WithMasses::new(restore(name, rest)?, values.iter().copied())));
    }
    Some(match (name, settings) {
        ("poisson", []) => Arc::new(Poisson),
        ("negative-binomial", []) => Arc::new(NegativeBinomial),
        ("gamma", []) => Arc::new(Gamma),
        ("von-mises", []) => Arc::new(VonMises),
        ("t", &[floor @ (1e-150..)]) => Arc::new(StudentT { floor }),
        ("gaussian", &[floor @ (1e-150..), 0.0, origin]) => {
            Arc::new(Normal { floor, step: 0.0, origin })
        }
        ("rounded-gaussian", &[floor @ (1e-150..), step @ (1e-150..), origin]) => {
            Arc::new(Normal { floor, step, origin })
        }
        ("categorical", [_, ..]) => Arc::new(Categorical::new(settings.iter().copied())),
        _ => return None,
    })
}
