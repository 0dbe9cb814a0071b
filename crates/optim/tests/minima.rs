//! Problems whose minimum is known in closed form or by its optimality conditions.

use std::ops::ControlFlow;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use trellium_optim::{Block, Cholesky, Error, Lbfgs, Loss, Stopped};
use trellium_simd::{Real, on_every_instruction_set};

/// ½‖Ax − 1‖² for rows of five.
fn least_squares(rows: &[[f64; 5]], x: &[f64], gradient: &mut [f64]) -> f64 {
    gradient.fill(0.0);
    let mut loss = 0.0;
    for row in rows {
        let residual = row.iter().zip(x).map(|(a, x)| a * x).sum::<f64>() - 1.0;
        gradient.iter_mut().zip(row).for_each(|(slope, a)| *slope += residual * a);
        loss += residual * residual / 2.0;
    }
    loss
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 64, rng_seed: RngSeed::Fixed(3), ..Default::default() })]

    #[test]
    fn the_elastic_net_meets_its_optimality_conditions(
        rows in prop::collection::vec(prop::array::uniform5(-2.0..2.0_f64), 8..30),
        l1 in prop_oneof![Just(0.0), 0.1..5.0],
        l2 in prop_oneof![Just(0.0), 0.1..5.0],
    ) {
        on_every_instruction_set(|| {
            let (mut x, mut gradient) = ([0.0; 5], [0.0; 5]);
            let mut loss = |x: &[f64], gradient: &mut [f64]| least_squares(&rows, x, gradient);
            let optimiser = Lbfgs::new().l1(l1).l2(l2).unpenalised(1).tolerance(1e-13);
            let report = optimiser.minimise(&mut loss, &mut x).unwrap();
            assert_eq!(report.stopped, Stopped::Converged);
            assert!(report.history.windows(2).all(|pair| pair[1] <= pair[0] + 1e-12));
            loss(&x, &mut gradient);
            assert!(gradient[4].abs() < 1e-5);
            for (&x, slope) in x[..4].iter().zip(gradient) {
                let violation = if x == 0.0 { slope.abs() - l1 } else { (slope + l2 * x + l1 * x.signum()).abs() };
                assert!(violation < 1e-5, "{violation} at {x}");
            }
        });
    }
}

/// Σ ½·cᵢ·(xᵢ − 1)², with curvatures over twelve orders of magnitude.
struct BadlyScaled;

fn curvature(i: usize) -> f32 {
    10_f32.powi(i as i32 % 13 - 6)
}

impl Loss<f32> for BadlyScaled {
    fn evaluate(&mut self, x: &[f32], gradient: &mut [f32]) -> f64 {
        gradient.iter_mut().enumerate().for_each(|(i, slope)| *slope = curvature(i) * (x[i] - 1.0));
        gradient.iter().zip(x).map(|(slope, x)| f64::from(slope * (x - 1.0)) / 2.0).sum()
    }

    fn curvature(&mut self, _: usize, _: &[f32], diagonal: &mut [f32]) -> bool {
        diagonal.iter_mut().enumerate().for_each(|(i, value)| *value = curvature(i));
        true
    }
}

#[test]
fn curvature_undoes_bad_scaling_and_threads_change_nothing() {
    let solve = |threads| {
        let mut x = vec![0.0; 100_000];
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        let report =
            pool.install(|| Lbfgs::new().l2(1.0).minimise(&mut BadlyScaled, &mut x)).unwrap();
        (x, report)
    };
    let (x, report) = solve(1);
    assert!(report.iterations < 10);
    assert!(x.iter().enumerate().all(|(i, x)| (x * (1.0 + 1.0 / curvature(i)) - 1.0).abs() < 1e-3));
    assert_eq!((x, report), solve(3));
}

#[test]
fn the_report_gives_the_true_reason() {
    let mut loss = |x: &[f64], gradient: &mut [f64]| {
        gradient[0] = -(-x[0]).exp();
        -gradient[0]
    };
    let report = Lbfgs::new().iterations(20).minimise(&mut loss, &mut [0.0]).unwrap();
    assert_eq!((report.stopped, report.iterations), (Stopped::IterationLimit, 20));
    let report = Lbfgs::new()
        .minimise_with(&mut loss, &mut [0.0], &mut |_, _| ControlFlow::Break(()))
        .unwrap();
    assert_eq!((report.stopped, report.iterations), (Stopped::Interrupted, 1));
    let mut wrong_gradient = |x: &[f64], gradient: &mut [f64]| {
        gradient[0] = -1.0;
        1.0 + x[0]
    };
    assert_eq!(
        Lbfgs::new().minimise(&mut wrong_gradient, &mut [0.0]).unwrap().stopped,
        Stopped::Stalled
    );
    assert!(matches!(Lbfgs::new().minimise(&mut loss, &mut [-1e9]), Err(Error::Start(_))));
    let error = Lbfgs::new().l2(-1.0).minimise(&mut loss, &mut [0.0]).unwrap_err();
    assert_eq!(error.to_string(), "l2 is -1, expected a finite number, 0 or more");
}

/// min(i, j) + 1 is L·Lᵀ for the triangle of ones: L adds up what comes before, and Lᵀ what follows.
fn running_sums<F: Real>(size: usize) -> Vec<Vec<F>> {
    (1..=size).map(|length| (1..=length).map(|j| F::of(j as f64)).collect()).collect()
}

#[test]
fn cholesky_undoes_running_sums() {
    fn check<F: Real>(size: usize) {
        let factor = Cholesky::new(&running_sums::<F>(size));
        let mut values = Vec::from_iter((1..=size).map(|i| F::of(i as f64)));
        factor.solve(&mut values);
        // The ridge on the diagonal grows with the running sums.
        let margin = size.pow(2) as f64 * if F::SINGLE { 1e-5 } else { 1e-9 };
        assert!(values.iter().all(|value| (value.widen() - 1.0).abs() <= margin), "{values:?}");
        factor.solve_transposed(&mut values);
        for i in 0..size {
            let product = values.iter().enumerate().map(|(j, x)| (i.min(j) + 1) as f64 * x.widen());
            assert!(
                (product.sum::<f64>() - (i + 1) as f64).abs() <= margin / 10.0 + 2e-5,
                "row {i} of {size}"
            );
        }
    }
    on_every_instruction_set(|| {
        [0, 1, 64].into_iter().for_each(check::<f32>);
        [3, 33, 150].into_iter().for_each(check::<f64>);
    });
}

/// ½‖Lᵀ(x − 1)‖² in the even coordinates, and ½(x − 1)² in the odd ones.
struct Coupled;

impl Loss<f64> for Coupled {
    fn evaluate(&mut self, x: &[f64], gradient: &mut [f64]) -> f64 {
        for (i, slope) in gradient.iter_mut().enumerate() {
            let term = |j: usize| (i.min(j) / 2 + 1) as f64 * (x[j] - 1.0);
            *slope = if i % 2 == 0 { (0..x.len()).step_by(2).map(term).sum() } else { x[i] - 1.0 };
        }
        gradient.iter().zip(x).map(|(slope, x)| slope * (x - 1.0) / 2.0).sum()
    }

    fn block(&mut self, iteration: usize, x: &[f64], diagonal: &mut [f64]) -> Option<Block<f64>> {
        (iteration == 2).then(|| diagonal.fill(1.0))?;
        Some(Block {
            coordinates: (0..x.len()).step_by(2).collect(),
            rows: running_sums(x.len() / 2),
        })
    }
}

#[test]
fn a_block_of_the_hessian_undoes_the_coupling_within_it() {
    let mut x = Vec::from_iter((0..200).map(|i| f64::from(i * i).sin()));
    Lbfgs::new().iterations(12).minimise(&mut Coupled, &mut x).unwrap();
    assert!(x.iter().all(|x| (x - 1.0).abs() < 1e-6), "{x:?}");
}

/// The step that the gradient suggests is a million times too long.
#[test]
fn a_start_at_a_steep_minimum_has_converged() {
    let mut loss = |x: &[f32], gradient: &mut [f32]| {
        gradient[0] = 1e6 * x[0] + 0.5;
        1000.0 + f64::from(x[0] * (5e5 * x[0] + 0.5))
    };
    let report = Lbfgs::new().minimise(&mut loss, &mut [0.0]).unwrap();
    assert_eq!(report.stopped, Stopped::Converged);
}
