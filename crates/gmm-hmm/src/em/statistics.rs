//! The sufficient statistics of an E step. Those of shards merge into those of all the data.

use super::columns::Columns;
use super::expectation::{Expectation, Expectations};
use super::floor::Floor;
use crate::error::check_length;
use crate::kernel::{Accumulator, Centres};
use crate::{Covariance, Error, Hmm, Parameters, Sequences, Shape, Shard};

/// A component with fewer expected frames keeps its mean and covariance.
pub(super) const NO_FRAMES: f64 = 1e-100;
/// A mean whose squared distance from the centre is this many variances has cost the covariance
/// five of its sixteen digits.
const FAR: f64 = 1e5;

/// All that the M step needs of some sequences, under one model.
///
/// ```
/// use trellium_gmm_hmm::{Em, Sequences, Statistics};
///
/// let shards = [[0.1, -0.2, 5.1, 4.8], [5.3, 4.9, 0.2, -0.1]];
/// let model = Em::new(2).fit(&Sequences::single(&shards[0], 1)?)?.model;
/// let mut all = model.statistics(&Sequences::single(&shards[0], 1)?)?;
/// let sent = model.statistics(&Sequences::single(&shards[1], 1)?)?.to_bytes();
/// all.merge(&Statistics::from_bytes(&sent)?)?;
/// let next = Em::new(2).step(&model, &all)?;
/// assert!((next.parameters().means[1] - 5.025).abs() < 1e-3);
/// # Ok::<(), trellium_gmm_hmm::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct Statistics {
    /// That of the regressors and the Gaussian columns together.
    pub(super) shape: Shape,
    pub(super) log_likelihood: f64,
    /// Σ over sequences of γ₁(k).
    pub(super) start: Vec<f64>,
    /// Σₜ ξₜ(i, j).
    pub(super) transitions: Vec<f64>,
    /// For each component, n = Σ γ.
    pub(super) counts: Vec<f64>,
    /// ȳ = Σ γ·y / n.
    pub(super) means: Vec<f64>,
    /// S = Σ γ·(y − ȳ)(y − ȳ)ᵀ / n.
    pub(super) covariances: Vec<f64>,
    /// The sums of each term.
    pub(super) terms: Vec<Vec<f64>>,
}

impl Hmm {
    /// The E step on one shard of the data.
    ///
    /// # Errors
    /// If the frames do not fit the model, or there are none.
    pub fn statistics(&self, data: &Sequences) -> Result<Statistics, Error> {
        Shard::new(data, self)?.statistics(self)
    }

    /// The mixtures that the kernel scores.
    pub(super) fn joint(&self) -> &Parameters {
        self.kernel.as_ref().map_or(&self.parts.gaussians, |kernel| &kernel.parameters)
    }
}

impl Statistics {
    /// The E step, taken again around each component's own mean if it lost precision.
    pub(super) fn expect(
        expectation: &Expectation,
        model: &Hmm,
        accumulator: &mut Accumulator,
        floor: &Floor,
    ) -> Result<Self, Error> {
        let step = |accumulator: &Accumulator| {
            let expected = expectation.step(model, accumulator)?;
            Ok::<_, Error>(Self::new(accumulator, expected, model, floor))
        };
        let (statistics, is_imprecise) = step(accumulator)?;
        if !is_imprecise {
            return Ok(statistics);
        }
        *accumulator = Accumulator::new(statistics.shape, Centres::Own(statistics.means));
        Ok(step(accumulator)?.0)
    }

    /// Also tells whether the moments should be taken again, around the means. A component without
    /// frames gets its values in `model`.
    pub(super) fn new(
        accumulator: &Accumulator,
        Expectations { log_likelihood, start, transitions, moments, terms }: Expectations,
        model: &Hmm,
        floor: &Floor,
    ) -> (Self, bool) {
        let (current, shape) = (model.joint(), model.joint().shape);
        let (mut means, mut covariances) = (current.means.clone(), current.covariances.clone());
        let (mut shift, mut squares) =
            (vec![0.0; shape.dimensions], vec![0.0; shape.covariance_len()]);
        let (mut counts, mut is_imprecise) = (Vec::new(), false);
        let components = means.chunks_mut(shift.len()).zip(covariances.chunks_mut(squares.len()));
        for (component, (mean, covariance)) in components.enumerate() {
            let count = accumulator.read(&moments, component, &mut shift, &mut squares);
            counts.push(count);
            shift.iter_mut().chain(&mut squares).for_each(|sum| *sum /= count);
            if count < NO_FRAMES || !squares.iter().all(|square| square.abs() < 1e210) {
                continue;
            }
            add_outer(shape, &mut squares, -1.0, &shift);
            covariance.copy_from_slice(&squares);
            for (column, centre) in accumulator.centre(component).iter().enumerate() {
                mean[column] = centre + shift[column];
                let variance = squares[column * shape.diagonal_step()]
                    .max(floor.joint_variance(column, shape.dimensions));
                is_imprecise |= shift[column].powi(2) > FAR * variance && mean[column] != *centre;
            }
        }
        if model.kernel.is_none() {
            // Every frame of a state starts a sequence or follows a transition.
            let frames = |state: usize| {
                start[state] + transitions[state..].iter().step_by(shape.states).sum::<f64>()
            };
            counts = (0..shape.components())
                .map(|component| frames(component / shape.mixtures) / shape.mixtures as f64)
                .collect();
        }
        (
            Self { shape, log_likelihood, start, transitions, counts, means, covariances, terms },
            is_imprecise,
        )
    }

    /// The log-likelihood of the sequences.
    pub fn log_likelihood(&self) -> f64 {
        self.log_likelihood
    }

    /// The expected number of sequences that start in each state.
    pub fn start(&self) -> &[f64] {
        &self.start
    }

    /// The expected number of each transition.
    pub fn transitions(&self) -> &[f64] {
        &self.transitions
    }

    /// Each component's expected number of frames, and their mean and covariance in the Gaussian columns.
    pub fn moments(&self) -> [&[f64]; 3] {
        [&self.counts, &self.means, &self.covariances]
    }

    /// The [sums](trellium_emissions::Term::sums) of each column of another family.
    pub fn terms(&self) -> &[Vec<f64>] {
        &self.terms
    }

    /// Statistics with these [`moments`](Self::moments), for Gaussians of this `shape`, and none of the chain.
    ///
    /// # Errors
    /// If the arrays do not fit the shape.
    pub fn from_moments(shape: Shape, moments: [&[f64]; 3]) -> Result<Self, Error> {
        shape.check()?;
        for (values, each) in moments.into_iter().zip([1, shape.dimensions, shape.covariance_len()])
        {
            check_length("the moments", values.len(), each * shape.components())?;
        }
        let [counts, means, covariances] = moments.map(<[f64]>::to_vec);
        let (start, transitions) = (vec![0.0; shape.states], vec![0.0; shape.states.pow(2)]);
        Ok(Self {
            shape,
            log_likelihood: 0.0,
            start,
            transitions,
            counts,
            means,
            covariances,
            terms: Vec::new(),
        })
    }

    /// Adds the statistics of another shard under the same model.
    ///
    /// # Errors
    /// If they are those of a model of another shape.
    pub fn merge(&mut self, other: &Self) -> Result<(), Error> {
        other.check(self.shape)?;
        let size = |own: &Self| own.terms.iter().map(Vec::len).sum();
        check_length("the statistics' families", size(other), size(self))?;
        self.terms
            .iter_mut()
            .flatten()
            .zip(other.terms.iter().flatten())
            .for_each(|(sum, x)| *sum += x);
        self.log_likelihood += other.log_likelihood;
        let chain = self.start.iter_mut().chain(&mut self.transitions);
        chain.zip(other.start.iter().chain(&other.transitions)).for_each(|(sum, x)| *sum += x);
        let (size, len) = (self.shape.dimensions, self.shape.covariance_len());
        for (at, &count) in other.counts.iter().enumerate().filter(|&(_, &n)| n >= NO_FRAMES) {
            // With the other's share s of the frames and the gap d between the means,
            // ȳ gains s·d, and S becomes (1 − s)·S + s·S′ + s·(1 − s)·d·dᵀ.
            let total = self.counts[at] + count;
            let (own, share) = (self.counts[at] / total, count / total);
            self.counts[at] = total;
            let means = self.means[at * size..][..size].iter_mut().zip(&other.means[at * size..]);
            let mut gaps = Vec::new();
            for (mean, other) in means {
                gaps.push(other - *mean);
                *mean = own * *mean + share * other;
            }
            let covariance = &mut self.covariances[at * len..][..len];
            for (entry, other) in covariance.iter_mut().zip(&other.covariances[at * len..]) {
                *entry = own * *entry + share * other;
            }
            add_outer(self.shape, covariance, own * share, &gaps);
        }
        Ok(())
    }

    /// The shape and then every number, in this machine's byte order: a message, not a file.
    pub fn to_bytes(&self) -> Vec<u8> {
        let Shape { states, mixtures, dimensions, covariance } = self.shape;
        let shape = [states, mixtures, dimensions, covariance as usize].map(|size| size as f64);
        let Self { log_likelihood, start, transitions, counts, means, covariances, .. } = self;
        let numbers =
            [&shape[..], &[*log_likelihood], start, transitions, counts, means, covariances];
        let terms = self
            .terms
            .iter()
            .flat_map(|sums| [sums.len() as f64].into_iter().chain(sums.iter().copied()));
        bytemuck::cast_slice(&Vec::from_iter(numbers.concat().into_iter().chain(terms))).to_vec()
    }

    /// What [`Statistics::to_bytes`] wrote.
    ///
    /// # Errors
    /// If the bytes are too few or too many for the shape that they give.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self, Error> {
        let mut numbers = bytemuck::pod_collect_to_vec::<_, f64>(bytes).into_iter();
        let [states, mixtures, dimensions, form] =
            [(); 4].map(|()| numbers.next().unwrap_or(0.0) as usize);
        let shape =
            Shape { states, mixtures, dimensions, covariance: Covariance::ALL[form.min(3)] };
        shape.check()?;
        let each = [1, dimensions, shape.covariance_len()].map(|len| len * shape.components());
        let lengths = [1, states, states * states, each[0], each[1], each[2]];
        let mut expected = 4 + lengths.iter().sum::<usize>();
        let [total, start, transitions, counts, means, covariances] =
            lengths.map(|length| Vec::from_iter(numbers.by_ref().take(length)));
        let mut terms = Vec::new();
        while let Some(length) = numbers.next() {
            expected = expected.saturating_add(length as usize).saturating_add(1);
            terms.push(Vec::from_iter(numbers.by_ref().take(length as usize)));
        }
        check_length("the statistics", bytes.len(), expected.saturating_mul(8))?;
        Ok(Self {
            shape,
            log_likelihood: total[0],
            start,
            transitions,
            counts,
            means,
            covariances,
            terms,
        })
    }

    pub(super) fn check_model(&self, model: &Hmm) -> Result<(), Error> {
        check_length("the statistics' families", self.terms.len(), model.terms().len())?;
        for (sums, term) in self.terms.iter().zip(model.terms()) {
            check_length("a family's statistics", sums.len(), term.sums_len())?;
        }
        self.check(model.joint().shape)
    }

    pub(super) fn check(&self, shape: Shape) -> Result<(), Error> {
        check_length("the statistics' start", self.shape.states, shape.states)?;
        check_length("the statistics' weights", self.shape.mixtures, shape.mixtures)?;
        check_length("the statistics' means", self.shape.dimensions, shape.dimensions)?;
        check_length(
            "the statistics' covariances",
            self.shape.covariance_len(),
            shape.covariance_len(),
        )
    }

    /// The mean and standard deviation of each column after the `regressors`, over all components. `floor` is a share of its variance.
    pub(super) fn columns(&self, regressors: usize, floor: f64) -> Columns {
        let (shape, total) = (self.shape, self.counts.iter().sum::<f64>());
        let average = |value: &dyn Fn(usize) -> f64| -> f64 {
            self.counts.iter().enumerate().map(|(at, count)| count / total * value(at)).sum()
        };
        let mut columns = Columns::default();
        for column in regressors.min(shape.dimensions - 1)..shape.dimensions {
            let own = |at: usize| self.means[at * shape.dimensions + column];
            let mean = average(&own);
            let variance = average(&|at| {
                let diagonal = at * shape.covariance_len() + column * shape.diagonal_step();
                self.covariances[diagonal] + (own(at) - mean).powi(2)
            });
            let varies = variance > (f64::EPSILON * mean).powi(2);
            columns.centres.push(mean);
            columns.spreads.push(if varies { variance.sqrt() } else { 1.0 });
            columns.floors.push((floor * if varies { variance } else { 1.0 }).sqrt());
            columns.varies.push(varies);
        }
        columns
    }
}

/// matrix += scale · v·vᵀ, on the entries that a covariance stores.
pub(super) fn add_outer(shape: Shape, matrix: &mut [f64], scale: f64, v: &[f64]) {
    if shape.has_matrices() {
        for (row, left) in matrix.chunks_mut(v.len()).zip(v) {
            row.iter_mut().zip(v).for_each(|(entry, right)| *entry += scale * (left * right));
        }
    } else {
        matrix.iter_mut().zip(v).for_each(|(entry, v)| *entry += scale * (v * v));
    }
}
