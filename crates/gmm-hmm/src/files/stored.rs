//! A model's terms and regression as plain data, for saved files and for JSON.

use serde::{Deserialize, Serialize};
use trellium_emissions::{Term, restore};

use crate::{Error, Hmm, Parameters, Regression};

/// All that a model has beside its [`Parameters`].
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Additions {
    families: Vec<StoredTerm>,
    regression: Regression,
    slopes: Vec<f64>,
}

#[derive(Serialize, Deserialize)]
struct StoredTerm {
    column: usize,
    family: String,
    #[serde(default)]
    settings: Vec<f64>,
    parameters: Vec<Vec<f64>>,
    #[serde(default)]
    slopes: Vec<Vec<f64>>,
}

impl Additions {
    pub(super) fn of(model: &Hmm) -> Self {
        let store = |Term { column, family, parameters, slopes }: Term| StoredTerm {
            column,
            family: family.name(),
            settings: family.settings(),
            parameters,
            slopes,
        };
        Self {
            families: model.terms().iter().cloned().map(store).collect(),
            regression: model.regression().clone(),
            slopes: model.slopes().to_vec(),
        }
    }

    pub(super) fn model(self, parameters: Parameters) -> Result<Hmm, Error> {
        let term = |(index, StoredTerm { column, family, settings, parameters, mut slopes })| {
            let unknown = || Error::Parameter {
                group: "families",
                index,
                problem: format!(
                    "is {family:?} with {} settings, which is no family of Trellium's",
                    settings.len()
                ),
            };
            slopes.resize(parameters.len(), Vec::new());
            Ok(Term {
                column,
                family: restore(&family, &settings).ok_or_else(unknown)?,
                parameters,
                slopes,
            })
        };
        let terms =
            self.families.into_iter().enumerate().map(term).collect::<Result<_, Error>>()?;
        Hmm::with_terms(parameters, terms, self.regression, self.slopes)
    }
}
