//! Likelihoods, states, filters, forecasts and samples of a given model.

use nalgebra::{DMatrix, DVector};
use proptest::prelude::*;
use proptest::sample::select;
use trellium_gmm_hmm::*;
use trellium_simd::on_every_instruction_set;

use crate::em::shapes;
use crate::support::*;
use crate::textbook;

/// The likelihood, the posteriors and the best paths, which gaps can tie, by listing every path.
fn enumerate(model: &Hmm, values: &[f64]) -> (f64, Vec<f64>, Vec<Vec<u32>>) {
    let (parameters, count) = (model.parameters(), model.shape().states);
    let emissions: Vec<_> =
        values.chunks(model.shape().dimensions).map(|y| textbook::emission(model, y)).collect();
    let (mut total, mut posteriors, mut paths) =
        (0.0, vec![0.0; emissions.len() * count], Vec::new());
    for code in 0..count.pow(emissions.len() as u32) {
        let path: Vec<usize> =
            (0..emissions.len()).map(|t| code / count.pow(t as u32) % count).collect();
        let moves: f64 =
            path.windows(2).map(|p| parameters.transitions[p[0] * count + p[1]]).product();
        let emitted: f64 = path.iter().zip(&emissions).map(|(&state, b)| b[state]).product();
        let joint = parameters.start[path[0]] * moves * emitted;
        total += joint;
        path.iter().enumerate().for_each(|(t, state)| posteriors[t * count + state] += joint);
        paths.push((joint, path.iter().map(|&state| state as u32).collect()));
    }
    let best = paths.iter().map(|path| path.0).fold(0.0, f64::max) * (1.0 - 1e-12);
    let best = paths.into_iter().filter(|path| path.0 >= best).map(|path| path.1).collect();
    (total.ln(), posteriors.iter().map(|joint| joint / total).collect(), best)
}

proptest! {
    #![proptest_config(cases(64))]

    #[test]
    fn inference_agrees_with_enumeration(shape in shapes(), gaps in select(&[0.0, 0.4][..]), seed: u64) {
        let random = &mut random(seed);
        let model = random_model(shape, random);
        let data = draw(&model, &[5, 1, 3], gaps, random);
        let expected: Vec<_> = (0..3).map(|sequence| enumerate(&model, data.get(sequence))).collect();
        let mut beliefs = Vec::new();
        for values in (0..3).map(|sequence| data.get(sequence)) {
            for end in (1..=values.len() / shape.dimensions).map(|frames| frames * shape.dimensions) {
                let smoothed = enumerate(&model, &values[..end]).1;
                beliefs.extend_from_slice(&smoothed[smoothed.len() - shape.states..]);
            }
        }
        on_every_instruction_set(|| {
            let likelihoods: Vec<_> = expected.iter().map(|e| e.0).collect();
            assert_close(&model.log_likelihoods(&data).unwrap(), &likelihoods, 1e-11);
            let posteriors: Vec<_> = expected.iter().flat_map(|e| e.1.clone()).collect();
            assert_close(&model.posteriors_all(&data).unwrap(), &posteriors, 1e-11);
            let paths = model.decode_all(&data).unwrap();
            assert!((0..3).all(|at| expected[at].2.contains(&paths[data.span(at)].to_vec())));
            assert_close(&model.filter_all(&data).unwrap(), &beliefs, 1e-11);

            let (mut worker, mut filter) = (model.worker(), model.filter());
            assert_close(worker.posteriors(data.get(0)).unwrap(), &expected[0].1, 1e-11);
            assert!(expected[2].2.contains(&worker.decode(data.get(2)).unwrap().to_vec()));
            for (frame, belief) in data.get(0).chunks(shape.dimensions).zip(beliefs.chunks(shape.states)) {
                assert_close(filter.push(frame).unwrap(), belief, 1e-11);
            }
            let totals = [filter.log_likelihood(), worker.log_likelihood(data.get(0)).unwrap()];
            assert_close(&totals, &[expected[0].0; 2], 1e-11);
        });
    }
}

#[test]
fn the_likelihood_of_long_sequences_is_the_textbooks() {
    let shape = Shape { states: 3, mixtures: 1, dimensions: 2, covariance: Covariance::Full };
    let model = random_model(shape, &mut random(2));
    let data = draw(&model, &[17_000, 9000], 0.05, &mut random(3));
    let total = model.log_likelihoods(&data).unwrap().iter().sum();
    assert_close(&[total], &[textbook::step(&model, &data, &[]).0], 1e-11);
}

#[test]
fn a_forecast_moves_the_last_belief_along_the_chain() {
    let mut filter = scalar_model(&[(0.0, 1.0), (100.0, 2.0)], &[0.9, 0.1, 0.3, 0.7]).filter();
    assert_eq!(filter.forecast().next().unwrap().states, [0.5, 0.5]);
    filter.push(&[0.0]).unwrap();
    assert!(filter.push(&[f64::INFINITY]).is_err() && filter.push(&[1.0, 2.0]).is_err());
    let forecasts: Vec<_> = filter.forecast().take(200).collect();
    for (step, high) in [(0, 0.1), (1, 0.9 * 0.1 + 0.1 * 0.7), (199, 0.25)] {
        let Forecast { states, mean, covariance, .. } = &forecasts[step];
        let variance = (1.0 - high) + 4.0 * high + 1e4 * high * (1.0 - high);
        assert_close(&[states[1], mean[0], covariance[0]], &[high, 100.0 * high, variance], 1e-12);
    }
}

#[test]
fn samples_have_the_moments_of_their_states() {
    for covariance in Covariance::ALL {
        let model = random_model(
            Shape { states: 2, mixtures: 3, dimensions: 3, covariance },
            &mut random(1),
        );
        let (states, values) = model.sample(60_000, 7);
        assert_eq!(model.sample(5, 7).1, values[..15]);
        let own = values.chunks(3).zip(&states).filter(|(_, state)| **state == 1);
        let own: Vec<_> = own.map(|(frame, _)| DVector::from_column_slice(frame)).collect();
        let mean = own.iter().sum::<DVector<f64>>() / own.len() as f64;
        let scatter: DMatrix<f64> = own.iter().map(|y| (y - &mean) * (y - &mean).transpose()).sum();
        let start = vec![0.0, 1.0];
        let from_there = Hmm::new(Parameters { start, ..model.parameters().clone() }).unwrap();
        let expected = from_there.filter().forecast().next().unwrap();
        assert_close(mean.as_slice(), expected.mean.as_slice(), 0.04);
        assert_close((scatter / own.len() as f64).as_slice(), expected.covariance.as_slice(), 0.04);
        let (mean, spread) = model.state_summary(1)[2];
        assert_close(&[mean, spread * spread], &[expected.mean[2], expected.covariance[8]], 1e-12);
        let visits = states.chunk_by(|a, b| a == b).filter(|run| run[0] == 1).count();
        assert_close(&[own.len() as f64 / visits as f64], &model.expected_durations()[1..], 0.03);
    }
}

#[test]
fn a_frame_far_from_every_state_still_has_a_state() {
    let model = scalar_model(&[(0.0, 1e-60), (1.0, 1.0)], &[0.5; 4]);
    let values = [0.0, 1e4, -1e100, 0.0];
    assert_eq!(model.decode(&values).unwrap()[..2], [0, 1]);
    assert!(model.log_likelihood(&values).unwrap().is_finite());
    assert_close(&model.worker().posteriors(&values).unwrap()[..4], &[1.0, 0.0, 0.0, 1.0], 1e-12);
}

#[test]
fn matrices_hold_a_frame_in_each_row() {
    let matrices =
        [DMatrix::from_row_slice(2, 2, &[1.0, 2.0, 3.0, 4.0]), DMatrix::repeat(1, 2, 5.0)];
    let data = Sequences::from_matrices(&matrices).unwrap();
    assert_eq!((data.get(0), data.get(1)), (&[1.0, 2.0, 3.0, 4.0][..], &[5.0, 5.0][..]));
    assert!(Sequences::from_matrices(&[DMatrix::zeros(1, 2), DMatrix::zeros(2, 1)]).is_err());
}

#[test]
fn invalid_parameters_are_named() {
    let shape = Shape { states: 2, mixtures: 1, dimensions: 2, covariance: Covariance::Full };
    type Fault = fn(&mut Parameters);
    let faults: [(Fault, &str); 8] = [
        (|p| p.start = vec![1.0], "start is 1, expected 2"),
        (|p| p.transitions[2] += 0.1, "transitions[1] sums to"),
        (|p| p.weights[0] = -1.0, "weights[0] holds -1"),
        (|p| p.means[3] = f64::NAN, "means[1] holds NaN"),
        (|p| p.covariances[1] += 0.1, "covariances[0] is not symmetric"),
        (|p| p.covariances[4..].fill(1.0), "covariances[1] is not positive definite"),
        (|p| p.shape.covariance = Covariance::Tied, "covariances[1] differs"),
        (|p| p.shape.dimensions = usize::MAX, "columns"),
    ];
    for (fault, expected) in faults {
        let mut parameters = random_model(shape, &mut random(1)).parameters().clone();
        fault(&mut parameters);
        let message = Hmm::new(parameters).unwrap_err().to_string();
        assert!(message.contains(expected), "{message}");
    }
}
