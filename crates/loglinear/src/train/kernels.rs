//! The vector arithmetic of dual coordinate ascent.

use trellium_simd::{
    Select, Simd, SimdBase, Vector, dispatch, exp, lanes, ln, load, load_or, splat, store,
    store_clipped,
};

/// Turns a row's `scores`, with the `rare` features' and the `bias` added, into the change in its
/// `belief` q. `bias` is padded with −∞.
///
/// The best new belief solves ln q′ + a·q′ = ln p + a·q + constant, for a `curvature` a. With the
/// logarithm replaced by a secant, q′ = (s·p + a·m·q) / (1 + a·m), where m = (p + q) / 2 and s
/// makes the sum 1. That is always a distribution, and has the right fixed point.
#[inline(always)]
pub(super) fn belief_step<S: Simd>(
    simd: S,
    belief: &[f32],
    curvature: f32,
    [rare, bias]: [&[f32]; 2],
    scores: &mut [f32],
    scratch: &mut [f32],
) {
    let places = (0..belief.len()).step_by(lanes::<f32, S>(simd));
    let zero: Vector<f32, S> = splat(simd, 0.0_f32);
    let mut top = splat(simd, f32::NEG_INFINITY);
    for at in places.clone() {
        let score = load(simd, scores, at) + (load(simd, rare, at) + load(simd, bias, at));
        store(score, scores, at);
        top = top.max(score);
    }
    let (top, mut total) = (top.reduce_max(), zero);
    for at in places.clone() {
        let power = exp::<f32, S>(simd, load(simd, scores, at) - top);
        store(power, scores, at);
        total += power;
    }
    let (scale, mut of_p, mut of_q) = (total.reduce_sum().recip(), zero, zero);
    for at in places.clone() {
        let (p, q) = (load(simd, scores, at) * scale, load_or(simd, belief, at, 0.0));
        let give = splat(simd, 1.0_f32) / ((p + q) * (curvature / 2.0) + 1.0);
        store(p * give, scores, at);
        store(q * give, scratch, at);
        (of_p, of_q) = (of_p + p * give, of_q + q * give);
    }
    let balance = of_q.reduce_sum() / of_p.reduce_sum();
    for at in places {
        store(load(simd, scores, at) * balance - load(simd, scratch, at), scores, at);
    }
}

/// Writes the first `length` of `sums`, each moved towards 0 by up to `threshold`.
#[inline(always)]
pub(super) fn shrink<S: Simd>(
    simd: S,
    sums: &[f32],
    length: usize,
    threshold: f32,
    out: &mut [f32],
) {
    for at in (0..length).step_by(lanes::<f32, S>(simd)) {
        let sum = load_or(simd, sums, at, 0.0);
        let shrunk = sum - sum.min(splat(simd, threshold)).max(splat(simd, -threshold));
        // The lanes past the end belong to the next feature, whose threshold may differ.
        let lane = Vector::<f32, S>::from_fn(simd, |lane| lane as f32);
        let is_own = lane.simd_lt(splat(simd, (length - at) as f32));
        store_clipped(is_own.select(shrunk, load_or(simd, out, at, 0.0)), out, at);
    }
}

/// KL(q ‖ p), as Σ q·ln(q / p) − q + p, whose terms are never negative.
pub(super) fn divergence(q: &[f32], p: &[f32]) -> f32 {
    const TINY: f32 = 1e-30;
    dispatch!(simd => {
        let mut sum = splat(simd, 0.0_f32);
        for at in (0..q.len()).step_by(lanes::<f32, _>(simd)) {
            let q = load_or(simd, q, at, 0.0).max(splat(simd, TINY));
            let p = load_or(simd, p, at, 0.0).max(splat(simd, TINY));
            sum += q * ln::<f32, _>(simd, q / p) + (p - q);
        }
        sum.reduce_sum()
    })
}
