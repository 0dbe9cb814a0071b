//! What a fit returns.

use std::fmt;

use crate::{Hmm, Stopped};

/// A fitted model, and how the fit went.
#[derive(Clone, Debug)]
pub struct Fit {
    /// The model.
    pub model: Hmm,
    /// How the fit went.
    pub report: Report,
}

/// How a fit went.
#[derive(Clone, Debug, PartialEq)]
pub struct Report {
    /// The number of steps from the chosen start to the model.
    pub iterations: usize,
    /// Why EM stopped. [`Stopped::Stalled`] means that rounding made a step lose likelihood, and
    /// that the step was undone.
    pub stopped: Stopped,
    /// The log-likelihood before each step. It can fall a little where the prior gains more.
    pub history: Vec<f64>,
    /// What EM raises, before each step and at the end: the log-likelihood plus the log of the prior. It falls only
    /// after a [`Note::Reseeded`].
    pub penalised: Vec<f64>,
    /// The log-likelihood of the model.
    pub log_likelihood: f64,
    /// The part of `log_likelihood` that components owe to the floor, having too few frames for
    /// a covariance. Starts and sizes are compared without it. 0 in a healthy fit.
    pub unearned: f64,
    /// The number of free parameters that were fitted.
    pub parameters: usize,
    /// What was unusual about the data or the fit.
    pub notes: Vec<Note>,
}

impl Report {
    /// Fits that ran side by side, taken as one. Figures add up, a fit that has ended stays at its last
    /// likelihood, and the whole has converged if each has. Notes stay with their own fits.
    pub fn merge(reports: &[Self]) -> Self {
        let sum = |figure: &dyn Fn(&Self) -> f64| reports.iter().map(figure).sum();
        let iterations = reports.iter().map(|report| report.iterations).max().unwrap_or(0);
        let before =
            |step| sum(&|report| *report.history.get(step).unwrap_or(&report.log_likelihood));
        let reasons = reports.iter().map(|report| &report.stopped);
        let gravest =
            reasons.min_by_key(|&why| (*why != Stopped::Interrupted, *why == Stopped::Converged));
        Self {
            iterations,
            stopped: gravest.cloned().unwrap_or(Stopped::Converged),
            history: (0..iterations).map(before).collect(),
            penalised: (0..=iterations)
                .map(|step| {
                    sum(&|report| {
                        report
                            .penalised
                            .get(step)
                            .or(report.penalised.last())
                            .copied()
                            .unwrap_or(0.0)
                    })
                })
                .collect(),
            log_likelihood: sum(&|report| report.log_likelihood),
            unearned: sum(&|report| report.unearned),
            parameters: reports.iter().map(|report| report.parameters).sum(),
            notes: Vec::new(),
        }
    }
}

/// Something unusual about the data or the fit. Columns, states and components count from 0.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Note {
    /// A column has one value throughout.
    ConstantColumn {
        /// The column.
        column: usize,
    },
    /// A column has no observed value.
    EmptyColumn {
        /// The column.
        column: usize,
    },
    /// A column is a linear function of others.
    DependentColumn {
        /// The column.
        column: usize,
        /// The others.
        on: Vec<usize>,
    },
    /// No sequence has two frames, so the transitions could not be fitted.
    NoTransitions,
    /// An empty state or component took over half of the busiest one.
    Reseeded {
        /// The step that did it, from 1. The likelihood may fall there.
        iteration: usize,
        /// The state.
        state: usize,
        /// The component, or `None` for the whole state.
        component: Option<usize>,
    },
    /// A state or component of the model accounts for no frame.
    Empty {
        /// The state.
        state: usize,
        /// The component, or `None` for the whole state.
        component: Option<usize>,
    },
    /// A covariance of the model rests on the floor.
    Floored {
        /// The state.
        state: usize,
        /// The component, or `None` if the state has only one.
        component: Option<usize>,
        /// The columns in which it has no spread.
        columns: Vec<usize>,
        /// How many frames it accounts for.
        frames: f64,
    },
}

impl Note {
    /// The note in words, with columns under their `names` where there are any.
    pub fn describe(&self, names: &[String]) -> String {
        let name =
            |&column: &usize| names.get(column).map_or(column.to_string(), |n| format!("{n:?}"));
        let list = |columns: &[usize]| {
            let shown: Vec<_> = columns.iter().take(6).map(name).collect();
            let plural = if columns.len() > 1 { "s" } else { "" };
            let more = if columns.len() > shown.len() { " and more" } else { "" };
            format!("column{plural} {}{more}", shown.join(", "))
        };
        let place = |state: &usize, component: &Option<usize>| match component {
            Some(component) => format!("component {component} of state {state}"),
            None => format!("state {state}"),
        };
        const INFLATES: &str = "which inflates the log-likelihood; consider leaving it out";
        match self {
            Self::ConstantColumn { column } => {
                format!("column {} is constant, {INFLATES}", name(column))
            }
            Self::EmptyColumn { column } => {
                format!("column {} has no values, so its parameters mean nothing", name(column))
            }
            Self::DependentColumn { column, on } => {
                format!("column {} is a linear function of {}, {INFLATES}", name(column), list(on))
            }
            Self::NoTransitions => {
                "no sequence has two frames, so the transitions were not fitted".into()
            }
            Self::Reseeded { iteration, state, component } => format!(
                "{} was empty and was reseeded in iteration {iteration}, where the likelihood may fall",
                place(state, component)
            ),
            Self::Empty { state, component } => {
                format!("{} is empty: the data supports a smaller model", place(state, component))
            }
            Self::Floored { state, component, columns, frames } => format!(
                "{} has next to no spread in {} (frames: {frames:.0}), so its covariance rests on the floor",
                place(state, component),
                list(columns)
            ),
        }
    }
}

impl fmt::Display for Note {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(&self.describe(&[]))
    }
}
