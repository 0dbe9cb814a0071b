//! The vector functions against the standard library's, on every instruction set.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use trellium_simd::{
    Real, axpy, dot, exp_in_place, find_bytes, ln_in_place, on_every_instruction_set, softmax,
};

fn agrees<F: Real>(inputs: &[f64], ours: fn(&mut [F]), exact: fn(f64) -> f64) {
    let tolerance = if F::SINGLE { 4e-7 } else { 1e-15 };
    let inputs: Vec<F> = inputs.iter().map(|&x| F::of(x)).collect();
    on_every_instruction_set(|| {
        let mut results = inputs.clone();
        ours(&mut results);
        for (x, result) in inputs.iter().zip(results) {
            let expected = exact(x.widen());
            let error = (result.widen() - expected).abs();
            assert!(error <= tolerance * expected.abs(), "at {x}: {result}, not {expected}");
        }
    });
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 64, rng_seed: RngSeed::Fixed(1), ..Default::default() })]

    #[test]
    fn every_wanted_byte_is_found(bytes in prop_oneof![prop::collection::vec(0..3_u8, 0..300), prop::collection::vec(0..40_u8, 0..300)]) {
        let expected: Vec<usize> = (0..bytes.len()).filter(|&at| bytes[at] < 2).collect();
        on_every_instruction_set(|| assert_eq!(find_bytes(&bytes, [0, 1]), expected));
    }

    #[test]
    fn exp_and_ln(xs in prop::collection::vec(-1.0..1.0_f64, 0..100)) {
        for range in [0.01, 1.0, 85.0, 700.0] {
            let exponents: Vec<f64> = xs.iter().map(|x| x * range).collect();
            let powers: Vec<f64> = exponents.iter().map(|x| x.exp()).collect();
            agrees::<f64>(&exponents, exp_in_place, f64::exp);
            agrees::<f64>(&powers, ln_in_place, f64::ln);
            if range < 100.0 {
                agrees::<f32>(&exponents, exp_in_place, f64::exp);
                agrees::<f32>(&powers, ln_in_place, f64::ln);
            }
        }
    }

    #[test]
    fn dot_and_axpy(pairs in prop::collection::vec((-9..9_i8, -9..9_i8), 0..5000)) {
        let (x, y): (Vec<f32>, Vec<f32>) = pairs.iter().map(|&(x, y)| (f32::from(x), f32::from(y))).unzip();
        on_every_instruction_set(|| {
            assert_eq!(dot(&x, &y), pairs.iter().map(|&(x, y)| f64::from(x * y)).sum::<f64>());
            let mut sum = y.clone();
            axpy(2.0, &x, &mut sum);
            assert!(sum.iter().zip(&pairs).all(|(&sum, &(x, y))| sum == f32::from(2 * x + y)));
        });
    }
}

#[test]
fn the_ends_of_the_range() {
    on_every_instruction_set(|| {
        let mut single = [f32::NEG_INFINITY, -1e30, -104.0, 0.0, 100.0, f32::INFINITY];
        exp_in_place(&mut single);
        assert_eq!(single, [0.0, 0.0, 0.0, 1.0, f32::INFINITY, f32::INFINITY]);
        let mut double = [0.0, 1.0];
        ln_in_place(&mut double);
        assert_eq!(double, [f64::NEG_INFINITY, 0.0]);
        let mut scores = [1e6, f64::NEG_INFINITY, 1e6];
        assert_eq!(softmax(&mut scores), 1e6 + 2_f64.ln());
        assert_eq!(scores, [0.5, 0.0, 0.5]);
    });
}
