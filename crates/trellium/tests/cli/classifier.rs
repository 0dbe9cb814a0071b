//! `trellium classifier`.
