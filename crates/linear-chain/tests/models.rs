//! Examples, the pairs that get a weight, and workers.

use trellium_chain::Chain;
use trellium_linear_chain::{Error, Examples, Features, Layout, Model, Pairs, Parameters, Weights};

/// Features 0, 1 and 0, with labels 0, 1 and 2.
fn examples() -> Examples {
    Examples::new([0, 1, 0].map(|id| [(id, 1.0)]).into_iter().collect(), vec![0, 1, 2], &[3])
        .unwrap()
}

#[test]
fn bad_examples_are_refused() {
    let rows = || [[(0, 1.0)], [(1, f32::NAN)]].into_iter().collect();
    let message = |result: Result<Examples, Error>| result.unwrap_err().to_string();
    assert_eq!(
        message(Examples::new(rows(), vec![0], &[2])),
        "the labels cover 1 tokens, but the features have 2 rows"
    );
    assert!(
        message(Examples::new(rows(), vec![0, 1], &[usize::MAX, 3])).starts_with("the lengths")
    );
    assert!(message(Examples::new(rows(), vec![0, u32::MAX], &[2])).contains("limit of 2000"));
    assert_eq!(Examples::new(rows(), vec![0, 1], &[0, 2, 0]).unwrap().sequences(), 3);
}

#[test]
fn each_choice_of_pairs_has_its_count() {
    let count = |examples: &Examples, pairs| {
        Parameters::new(examples, (pairs, 0), None, 1.0).unwrap().count()
    };
    assert_eq!(count(&examples(), Pairs::Observed), 3 + 2);
    assert_eq!(count(&examples(), Pairs::AllTransitions), 3 + 9);
    assert_eq!(count(&examples(), Pairs::All), 6 + 9);
    assert_eq!(count(&examples().without_rare(2), Pairs::Observed), 2 + 2);
    assert_eq!(count(&examples().with_transitions(false), Pairs::All), 6);
}

#[test]
fn features_that_the_examples_lack_keep_their_weights_from_the_start() {
    let weights =
        Weights::new(Layout::all(3, 3).unwrap(), Vec::from_iter((1..10).map(|x| x as f32)));
    let (start, examples) = (Model::new(weights.unwrap(), &[0.0; 9]).unwrap(), examples());
    let parameters = Parameters::new(&examples, (Pairs::Observed, 0), Some(&start), 1.0).unwrap();
    let weights = parameters.initial_weights().iter().map(|weight| -weight).collect();
    let model = parameters.model(weights).unwrap();
    assert_eq!([model.weights().get(1, 0), model.weights().get(2, 1)], [-4.0, 8.0]);
}

#[test]
fn a_worker_refuses_what_does_not_fit_its_model() {
    let weights = Weights::new(Layout::all(1, 2).unwrap(), vec![0.0, 1.0]).unwrap();
    let model = Model::new(weights, &[0.0; 4]).unwrap();
    let other = model.worker_on(Chain::new(3, &[0.0; 9]).unwrap().into());
    assert!(matches!(other, Err(Error::Mismatch { found: 3, expected: 2, .. })));
    let tokens: Features = [[(0, 1.0)]; 2].into_iter().collect();
    for (start, end) in [(2, 0), (0, 3)] {
        assert!(matches!(model.worker().predict(&tokens, start..end), Err(Error::Rows { .. })));
    }
}
