//! Saved hidden Markov models, and parameters in JSON.

use trellium_gmm_hmm::{Classifier, Em, Hmm, Model, Saved, Schema, Sequences};
use trellium_io::Text;

use crate::{Outcome, Target, assert_probabilities, payload, sealed};

const JSON: [&str; 3] = [
    r#"{"start":[0.5,0.5],"transitions":[[0.9,0.1],[0,1]],"means":[[0,1],[2,3]],"covariances":[[[1,0.5],[0.5,1]],[[2,0],[0,1e-3]]]}"#,
    r#"{"start":[1],"transitions":[[1]],"weights":[[0.5,0.5]],"means":[[[0,1],[2,3]]],"covariances":[[[1,2],[1,2]]],"covariance":"tied"}"#,
    r#"{"start":[1,0],"transitions":[[0,1],[1,0]],"means":[0,1e9],"covariances":[1,2]}"#,
];

fn frames(model: &Hmm) -> Vec<f64> {
    let values = [0.5, 1.0, f64::NAN, -2.0, 3.0].into_iter().cycle();
    values.take(4 * model.shape().dimensions).collect()
}

fn predict(model: &Hmm) -> Outcome {
    let (frames, mut filter) = (frames(model), model.filter());
    _ = (model.to_json(), model.sample(3, 0), model.state_summary(0), model.expected_durations());
    assert_eq!(model.decode(&frames)?.len(), 4);
    assert!(!model.log_likelihood(&frames)?.is_nan());
    assert_probabilities(model.worker().posteriors(&frames)?);
    filter.extend(&frames, assert_probabilities)?;
    filter.forecast().nth(1);
    let sequences = Sequences::single(frames, model.shape().dimensions)?;
    Em::from_start(model.clone()).iterations(1).fit(&sequences)?;
    Ok(())
}

fn seeds() -> Vec<Vec<u8>> {
    let [full, tied, _] = JSON.map(|json| Hmm::from_json(Text::new("in", json)).unwrap());
    let names = || vec!["a".to_owned(), "b".to_owned()];
    let classes = Classifier::new(names(), vec![0.5; 2], vec![tied.clone(); 2]).unwrap();
    let saved = [Model::Single(full), Model::Single(tied), Model::Classes(classes)].map(|model| {
        let saved = Saved::new(Schema { columns: names(), ..Schema::default() }, model);
        payload("hmm", &saved.to_bytes().unwrap())
    });
    [saved, JSON.map(Vec::from)].concat()
}

pub const MODELS: Target = Target {
    name: "hmm",
    seeds,
    run: |data| {
        if data.starts_with(b"{") {
            return predict(&Hmm::from_json(Text::new("in", data))?);
        }
        let Saved { model, .. } = Saved::from_bytes(&sealed("hmm", 2, data))?;
        let first = &model.models()[0];
        if let Model::Classes(classifier) = &model {
            _ = classifier.predict(&Sequences::single(frames(first), first.shape().dimensions)?);
        }
        model.models().iter().try_for_each(predict)
    },
};
