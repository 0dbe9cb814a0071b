//! Parameters as JSON: nested arrays under `start`, `transitions`, `weights`, `means` and
//! `covariances`.

use serde::Deserialize;
use serde_json::{Value, json};
use trellium_io::{Text, quoted};

use super::stored::Additions;
use crate::{Covariance, Error, Hmm, MAX_MATRIX_DIMENSIONS, Parameters, Shape};

impl Hmm {
    /// The parameters as `start` (K), `transitions` (K × K), `weights` (K × M), `means`
    /// (K × M × D) and `covariances` (K × M × D × D), and their form as `covariance`. Past
    /// [`MAX_MATRIX_DIMENSIONS`], the covariances are K × M × D variances. A model with other families or a
    /// regression also has `families`, `regression` and `slopes`.
    pub fn to_json(&self) -> Value {
        let Parameters { shape, start, transitions, weights, means, covariances } =
            self.parameters();
        let Shape { states, mixtures, dimensions, covariance } = *shape;
        let covariances = if dimensions > MAX_MATRIX_DIMENSIONS {
            nested(covariances, &[states, mixtures])
        } else {
            let matrices =
                (0..shape.components()).flat_map(|c| Vec::from(self.covariance_matrix(c).data));
            nested(&matrices.collect::<Vec<_>>(), &[states, mixtures, dimensions])
        };
        let mut json = json!({
                    "covariance": covariance.name(),
                    "start": start,
                    "transitions": nested(transitions, &[states]),
                    "weights": nested(weights, &[states]),
                    "means": nested(means, &[states, mixtures]),
                    "covariances": covariances,
        });
        if let (false, Value::Object(all), Value::Object(more)) =
            (self.parts.design.is_plain(), &mut json, json!(Additions::of(self)))
        {
            all.extend(more);
        }
        json
    }

    /// Reads what [`Hmm::to_json`] writes. With one component a state, `weights` and the axis M may
    /// be left out. A covariance may also be D variances, or one, and a tied one may be given once.
    ///
    /// # Errors
    /// If the text is not JSON, the arrays do not agree in size, and as [`Hmm::new`].
    pub fn from_json(text: Text) -> Result<Self, Error> {
        let source = text.source().clone();
        let json: Value = serde_json::from_str(&text.read_all()?.text).map_err(|cause| {
            source.error(format!("expected a saved model or JSON parameters: {cause}"))
        })?;
        let model = parameters(&json).and_then(|parameters| {
            let additions = Additions::deserialize(&json).map_err(|cause| cause.to_string())?;
            let model =
                additions.model(parameters).and_then(|model| match json["covariance"].as_str() {
                    Some(form) => model.with_covariance(form.parse()?),
                    None => Ok(model),
                });
            model.map_err(|cause| cause.to_string())
        });
        Ok(model.map_err(|cause| source.error(cause))?)
    }
}

/// `values` as arrays within arrays, whose outer lengths are `sizes`.
fn nested(values: &[f64], sizes: &[usize]) -> Value {
    match sizes.split_first() {
        Some((size, inner)) => {
            values.chunks(values.len() / size).map(|part| nested(part, inner)).collect()
        }
        None => values.into(),
    }
}

fn parameters(json: &Value) -> Result<Parameters, String> {
    let (sizes, means) = array(json, "means")?;
    let (outer, dimensions) = match sizes[..] {
        [_] => (&sizes[..], 1),
        [_, dimensions] | [_, _, dimensions] => (&sizes[..sizes.len() - 1], dimensions),
        _ => {
            return Err(format!(
                "\"means\" has the shape {sizes:?}, expected states × components × columns"
            ));
        }
    };
    let (states, mixtures) = (outer[0], outer.get(1).copied().unwrap_or(1));
    let sized = |key: &str, expected: &[usize]| match array(json, key)? {
        (sizes, values) if sizes == expected => Ok(values),
        (sizes, _) => Err(format!("\"{key}\" has the shape {sizes:?}, expected {expected:?}")),
    };
    let weights = match json.get("weights") {
        None if mixtures == 1 => vec![1.0; states],
        _ => sized("weights", &[states, mixtures])?,
    };
    let (mut found, mut given) = array(json, "covariances")?;
    // hmmlearn gives tied matrices once: for all states, or for the components of each.
    let shared = [&outer[..usize::from(mixtures > 1)], &[dimensions; 2]].concat();
    if json["covariance"] == "tied" && found == shared && dimensions > 0 {
        let copies = if mixtures > 1 { mixtures } else { states };
        given = given
            .chunks(dimensions * dimensions)
            .flat_map(|matrix| matrix.repeat(copies))
            .collect();
        found = [outer, &[dimensions; 2]].concat();
    }
    let covariance = match found.strip_prefix(outer) {
        Some(inner) if inner == [dimensions; 2] => Covariance::Full,
        Some(inner) if inner == [dimensions] => Covariance::Diag,
        Some([]) => Covariance::Spherical,
        _ => {
            let expected = [outer, &[dimensions; 2]].concat();
            return Err(format!("\"covariances\" has the shape {found:?}, expected {expected:?}"));
        }
    };
    let copies = if covariance == Covariance::Spherical { dimensions } else { 1 };
    Ok(Parameters {
        shape: Shape { states, mixtures, dimensions, covariance },
        start: sized("start", &[states])?,
        transitions: sized("transitions", &[states, states])?,
        weights,
        means,
        covariances: given
            .into_iter()
            .flat_map(|value| std::iter::repeat_n(value, copies))
            .collect(),
    })
}

/// The shape and the numbers of the rectangular array under `key`.
fn array(json: &Value, key: &str) -> Result<(Vec<usize>, Vec<f64>), String> {
    let mut level = vec![json.get(key).ok_or_else(|| format!("the key \"{key}\" is missing"))?];
    let mut sizes = Vec::new();
    while let Some(size) = level.first().and_then(|first| first.as_array()).map(Vec::len) {
        let rows = level.iter().map(|row| row.as_array().filter(|row| row.len() == size));
        let rows: Vec<_> = rows
            .collect::<Option<_>>()
            .ok_or_else(|| format!("the rows of \"{key}\" differ in length"))?;
        level = rows.into_iter().flatten().collect();
        sizes.push(size);
    }
    let number = |value: &Value| {
        value.as_f64().ok_or_else(|| {
            format!("\"{key}\" holds {}, expected a number", quoted(&value.to_string()))
        })
    };
    Ok((sizes, level.into_iter().map(number).collect::<Result<_, _>>()?))
}
