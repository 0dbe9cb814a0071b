//! How each column is to be modelled. The likelihood must be a proper one for the data as it was recorded:
//! a value on a coarse grid has a probability, a value that repeats is a point mass, and a few values are
//! categories.

use std::str::FromStr;
use std::sync::Arc;

use rayon::prelude::*;
use trellium_emissions::{
    Categorical, Family, Gamma, NegativeBinomial, Normal, Poisson, StudentT, Term, VonMises,
    WithMasses,
};

use super::recording::Recording;
use super::{Columns, Em};
use crate::design::{Design, Regression};
use crate::shape::check_count;
use crate::{Covariance, Error, Hmm, MAX_CATEGORIES, Sequences, Shape};

/// A column with this many values is taken for categories at first, and with the larger number it still may be.
const CATEGORIES: (usize, usize) = (6, 12);

/// A family that a column can be given.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Kind {
    /// The plain density, jointly with the other Gaussian columns.
    Gaussian,
    /// Student's t.
    T,
    /// A probability for each value in the data.
    Categorical,
    /// Counts.
    Poisson,
    /// Counts that vary more than their mean.
    NegativeBinomial,
    /// Positive amounts, with a mass at zero if the data has any.
    Gamma,
    /// Angles in radians.
    VonMises,
}

impl Kind {
    /// Every kind and its name.
    pub const NAMES: [(&str, Self); 7] = [
        ("gaussian", Self::Gaussian),
        ("t", Self::T),
        ("categorical", Self::Categorical),
        ("poisson", Self::Poisson),
        ("negative-binomial", Self::NegativeBinomial),
        ("gamma", Self::Gamma),
        ("von-mises", Self::VonMises),
    ];
}

impl FromStr for Kind {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self, Error> {
        let found = Self::NAMES.into_iter().find(|(own, _)| own.eq_ignore_ascii_case(name));
        let expected = || {
            Error::Conflict(format!(
                "the family is {name:?}, expected one of {}",
                Self::NAMES.map(|(own, _)| own).join(", ")
            ))
        };
        found.map(|(_, kind)| kind).ok_or_else(expected)
    }
}

#[derive(Clone, Debug)]
pub(super) enum Asked {
    Kind(Kind),
    Custom(Arc<dyn Family>),
}

/// The families that a column may have. BIC chooses among them.
#[derive(Debug, Default)]
pub(super) struct Candidates {
    pub(super) families: Vec<Arc<dyn Family>>,
    /// How many of the first are flexible enough for starts to take turns at them.
    pub(super) openers: usize,
}

impl Candidates {
    fn only(family: Arc<dyn Family>) -> Self {
        Self { families: vec![family], openers: 1 }
    }
}

pub(crate) struct Plan {
    pub(super) design: Arc<Design>,
    /// Those of each column that is not Gaussian.
    pub(super) candidates: Vec<Candidates>,
    /// Every column of a frame, and the Gaussian ones alone.
    pub(super) columns: Columns,
    pub(super) gaussians: Columns,
    /// The given start, in the form that the settings ask for.
    pub(super) given: Option<Hmm>,
}

impl Plan {
    pub(super) fn new(em: &Em, shape: Shape, data: &Sequences) -> Result<Self, Error> {
        if let Some((column, _)) =
            em.families.iter().find(|(column, _)| *column >= shape.dimensions)
        {
            return Err(Error::Conflict(format!(
                "column {column} is given a family, but the modelled ones are 0 to {}",
                shape.dimensions - 1
            )));
        }
        let mut columns = Columns::new(data);
        let settle = |column: usize| {
            let asked = em
                .families
                .iter()
                .rfind(|(own, _)| *own == column)
                .map(|(_, asked)| asked.clone())
                .or(em.family.map(Asked::Kind));
            let recording = Recording::new(data, column);
            let floor = least_deviation(em, &recording, columns.spreads[column], asked.is_none());
            let given = em.start.as_ref().map(|start| start.term(column));
            let candidates = match (asked, given) {
                (Some(Asked::Custom(family)), _) => Candidates::only(family),
                (Some(Asked::Kind(kind)), _) => {
                    of_kind(kind, data, column, floor)?.map(Candidates::only).unwrap_or_default()
                }
                (None, Some(term)) => {
                    term.map(|term| Candidates::only(term.family.clone())).unwrap_or_default()
                }
                (None, None) => as_recorded(em, &recording, data, column, floor),
            };
            if let [family] = &candidates.families[..] {
                refuse_strangers(&**family, data, column)?;
            }
            Ok((candidates, floor))
        };
        let settled: Vec<Result<_, Error>> =
            (0..shape.dimensions).into_par_iter().map(settle).collect();
        let (mut candidates, floors): (Vec<_>, Vec<_>) =
            settled.into_iter().collect::<Result<_, _>>()?;
        columns.floors = floors;
        let others = Vec::from_iter(
            (0..shape.dimensions).filter(|&column| !candidates[column].families.is_empty()),
        );
        candidates.retain(|own| !own.families.is_empty());

        let kept = em.start.as_ref().map(Hmm::regression).filter(|given| !given.centres.is_empty());
        let design = Design::new(
            shape.dimensions,
            others,
            kept.cloned().unwrap_or_else(|| regression(em, shape, data, &columns)),
        );
        let mut gaussians = columns.select(&design.gaussian);
        if shape.has_matrices() {
            gaussians.note_dependence(data, &design.gaussian, em.floor.unwrap_or(Em::FLOOR));
        }
        let given = em
            .start
            .as_ref()
            .map(|start| recast(start, &design, &candidates)?.with_covariance(shape.covariance))
            .transpose()?;
        Ok(Self { design: design.into(), candidates, columns, gaussians, given })
    }
}

impl Em {
    /// Checks each modelled column against the family that [`Em::family`] gives them all, as a fit does.
    ///
    /// # Errors
    /// At the first value that cannot come from it.
    pub fn check_values(&self, data: &Sequences) -> Result<(), Error> {
        let Some(kind) = self.family.filter(|&kind| kind != Kind::Categorical) else {
            return Ok(());
        };
        let columns = 0..data.dimensions().saturating_sub(self.covariates);
        for column in columns.filter(|column| self.families.iter().all(|(own, _)| own != column)) {
            of_kind(kind, data, column, 1.0)?
                .map_or(Ok(()), |family| refuse_strangers(&*family, data, column))?;
        }
        Ok(())
    }
}

/// The least standard deviation of a column. On a grid, a Gaussian of half a step gains nothing by sitting on one
/// value. A Gaussian that was asked for is only kept from being narrower than the rounding itself.
fn least_deviation(em: &Em, recording: &Recording, spread: f64, is_chosen: bool) -> f64 {
    if let Some(floor) = em.floor {
        return floor.sqrt() * spread;
    }
    let finest = (Em::FLOOR.sqrt() * spread)
        .min(recording.spacing.unwrap_or(f64::INFINITY))
        .max(1e-12 * spread);
    match em.start {
        Some(_) => finest,
        None if is_chosen => finest.max(recording.step / 2.0),
        None => finest.max(recording.step / 12_f64.sqrt()),
    }
}

/// The distinct values of a column, if there are at most `most`.
fn categories(data: &Sequences, column: usize, most: usize) -> Option<Categorical> {
    let mut seen = std::collections::BTreeSet::new();
    let mut values = data.column(column).filter(|value| !value.is_nan());
    let has_few = values.all(|value| !seen.insert(value.to_bits()) || seen.len() <= most);
    (has_few && !seen.is_empty()).then(|| Categorical::new(seen.into_iter().map(f64::from_bits)))
}

fn of_kind(
    kind: Kind,
    data: &Sequences,
    column: usize,
    floor: f64,
) -> Result<Option<Arc<dyn Family>>, Error> {
    Ok(Some(match kind {
        Kind::Gaussian => return Ok(None),
        Kind::T => Arc::new(StudentT { floor }),
        Kind::Poisson => Arc::new(Poisson),
        Kind::NegativeBinomial => Arc::new(NegativeBinomial),
        Kind::Gamma if data.column(column).any(|value| value == 0.0) => {
            Arc::new(WithMasses::new(Arc::new(Gamma), [0.0]))
        }
        Kind::Gamma => Arc::new(Gamma),
        Kind::VonMises => Arc::new(VonMises),
        Kind::Categorical => {
            let family = categories(data, column, usize::MAX).ok_or(Error::NoData)?;
            check_count("values of a categorical column", family.settings().len(), MAX_CATEGORIES)?;
            Arc::new(family)
        }
    }))
}

fn refuse_strangers(family: &dyn Family, data: &Sequences, column: usize) -> Result<(), Error> {
    let mut values = data.column(column).enumerate().filter(|(_, value)| !value.is_nan());
    values.try_for_each(|(frame, value)| {
        family
            .objection(value)
            .map_or(Ok(()), |expected| Err(Error::Family { frame, column, value, expected }))
    })
}

/// The families that suit how a column was recorded; none if it is continuous.
fn as_recorded(
    em: &Em,
    recording: &Recording,
    data: &Sequences,
    column: usize,
    floor: f64,
) -> Candidates {
    let Recording { distinct, masses, step, origin, .. } = recording;
    let has_few = (1..=CATEGORIES.1).contains(distinct)
        && (recording.is_coarse() || *distinct <= 2 || !masses.is_empty());
    let categorical = has_few
        .then(|| categories(data, column, 2 * CATEGORIES.1))
        .flatten()
        .map(|family| Arc::new(family) as Arc<dyn Family>);
    let with_masses = |family: Arc<dyn Family>| {
        if masses.is_empty() {
            family
        } else {
            Arc::new(WithMasses::new(family, masses.iter().copied()))
        }
    };
    // Mixtures and shared covariances are the Gaussian's own, and its floor keeps it proper on a grid.
    let needs_gaussian = em.has_mixtures
        || em.mixtures > 1
        || matches!(em.covariance, Covariance::Tied | Covariance::Spherical);
    if let Some(family) =
        categorical.clone().filter(|_| *distinct <= if needs_gaussian { CATEGORIES.0 } else { 2 })
    {
        return Candidates::only(family);
    } else if needs_gaussian || !recording.is_coarse() {
        let plain = Arc::new(Normal { floor, step: 0.0, origin: 0.0 });
        return if masses.is_empty() {
            Candidates::default()
        } else {
            Candidates::only(with_masses(plain))
        };
    }
    let mut plain: Vec<Arc<dyn Family>> = vec![Arc::new(Normal::rounded(*step, *origin))];
    if refuse_strangers(&Poisson, data, column).is_ok() {
        plain.extend([Arc::new(NegativeBinomial) as Arc<dyn Family>, Arc::new(Poisson)]);
    }
    let mut families =
        Vec::from_iter(categorical.into_iter().chain(plain.iter().cloned().map(with_masses)));
    let openers = if *distinct <= CATEGORIES.0 { 1 } else { families.len() - plain.len() / 3 };
    families.extend(plain.into_iter().filter(|_| !masses.is_empty()));
    Candidates { families, openers }
}

fn regression(em: &Em, shape: Shape, data: &Sequences, columns: &Columns) -> Regression {
    let mut regression =
        Regression { lags: em.lags, covariates: em.covariates, ..Regression::default() };
    for (_, column) in regression.sources(shape.dimensions) {
        let (centre, scale) = (columns.centres[column], columns.spreads[column]);
        regression.centres.push(centre);
        regression.scales.push(scale);
        regression.reach.push(
            data.column(column)
                .map(|value| (value - centre).abs() / scale)
                .fold(1.0, f64::max)
                .min(1e6),
        );
    }
    regression
}

/// A given start under `design`. A column of another family gets that family's parameters from its moments.
fn recast(start: &Hmm, design: &Design, candidates: &[Candidates]) -> Result<Hmm, Error> {
    let (shape, regressors) = (start.shape(), design.regressors());
    let term = |(&column, own): (&usize, &Candidates)| {
        let family = own.families[0].clone();
        let kept = start.term(column).filter(|term| {
            term.family.name() == family.name() && term.is_valid(shape.states, regressors)
        });
        let moments =
            || Vec::from_iter((0..shape.states).map(|state| start.state_summary(state)[column]));
        kept.cloned().unwrap_or_else(|| Term::with_moments(column, family, &moments(), regressors))
    };
    let terms = design.others.iter().zip(candidates).map(term).collect();
    let count = shape.components() * design.gaussian.len() * regressors;
    let slopes =
        if start.slopes().len() == count { start.slopes().to_vec() } else { vec![0.0; count] };
    Hmm::with_terms(start.parameters().clone(), terms, design.regression.clone(), slopes)
}
