//! Taggers whose graph is not a chain: trained by the perceptron, decoded by MPLP.

use std::ops::{ControlFlow, Range};

use rayon::prelude::*;
use trellium_linear_chain::{Examples, Features, Layout, Pairs, Parameters};
use trellium_mplp::{Graph, Mplp, Solution};
use trellium_perceptron::Structure;
use trellium_text::{Dictionary, Vocabulary};

use crate::tagset::Tagset;
use crate::{Corpus, Encoder, Error, Evaluation, Perceptron, Templates};

/// A kind of edge between tokens that are not neighbours. Each kind has a weight for every pair of
/// labels.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Skip {
    /// From each word to its next repeat in the sentence, in any letter case.
    Repeat,
    /// From each token to the next but one.
    TwoApart,
}

/// An edge between two positions of a sentence, and its table of weights: 0 is the chain's own.
#[derive(Clone, Copy)]
struct Edge {
    from: usize,
    to: usize,
    table: usize,
}

/// The skip edges of each sentence.
fn skip_edges(corpus: &Corpus, skips: &[Skip]) -> Vec<Vec<Edge>> {
    let sentence = |tokens: Range<usize>| {
        let (mut words, mut latest, mut edges) = (Vocabulary::new(), Vec::new(), Vec::new());
        for (to, token) in tokens.enumerate() {
            let word =
                words.intern(&corpus.word(token).unwrap_or_default().to_lowercase()) as usize;
            latest.resize(words.len(), None);
            let repeated = latest[word].replace(to).filter(|from| from + 1 < to);
            for (table, skip) in (1..).zip(skips) {
                let from = if *skip == Skip::Repeat { repeated } else { to.checked_sub(2) };
                edges.extend(from.map(|from| Edge { from, to, table }));
            }
        }
        edges
    };
    corpus.ranges().map(sentence).collect()
}

/// Builds a sentence's graph and solves it.
struct Decoder {
    graph: Graph,
    mplp: trellium_mplp::Worker,
    scores: Vec<f32>,
    wide: Vec<f64>,
}

impl Decoder {
    fn new(mplp: Mplp) -> Self {
        Self { graph: Graph::new(), mplp: mplp.worker(), scores: Vec::new(), wide: Vec::new() }
    }

    /// `weights` holds the features' weights, then each table.
    fn decode(
        &mut self,
        layout: &Layout,
        weights: &[f32],
        features: &Features,
        tokens: Range<usize>,
        skips: &[Edge],
    ) -> Result<&Solution, Error> {
        let Self { graph, mplp, scores, wide } = self;
        let labels = layout.labels();
        scores.resize(tokens.len() * labels, 0.0);
        layout.score(weights, features, tokens.clone(), scores);
        wide.clear();
        wide.extend(scores.iter().chain(&weights[layout.size()..]).map(|&score| f64::from(score)));
        let (nodes, tables) = wide.split_at(scores.len());

        graph.clear();
        nodes.chunks(labels).try_for_each(|scores| graph.add_node(scores).map(drop))?;
        let tables: Vec<_> = tables
            .chunks(labels * labels)
            .map(|table| graph.add_table(labels, labels, table))
            .collect::<Result<_, _>>()?;
        let chain = (1..tokens.len()).map(|to| Edge { from: to - 1, to, table: 0 });
        chain
            .chain(skips.iter().copied())
            .try_for_each(|edge| graph.add_edge(edge.from, edge.to, tables[edge.table]))?;
        Ok(mplp.solve(graph)?)
    }
}

/// The training sentences, as the perceptron sees them.
struct Graphs<'a> {
    chain: &'a Parameters<'a>,
    edges: Vec<Vec<Edge>>,
    kinds: usize,
    decoder: Decoder,
}

impl Structure for Graphs<'_> {
    type Error = Error;

    fn examples(&self) -> usize {
        self.edges.len()
    }

    fn size(&self) -> usize {
        self.chain.transitions().end + self.kinds * self.chain.transitions().len()
    }

    fn gold(&self, example: usize) -> &[u32] {
        self.chain.examples().gold_of(example)
    }

    fn predict(
        &mut self,
        example: usize,
        weights: &[f32],
        labels: &mut Vec<u32>,
    ) -> Result<(), Error> {
        let (examples, layout) = (self.chain.examples(), self.chain.layout());
        let solution = self.decoder.decode(
            layout,
            weights,
            examples.features(),
            examples.tokens(example),
            &self.edges[example],
        )?;
        labels.clone_from(&solution.labels);
        Ok(())
    }

    fn difference(&self, example: usize, predicted: &[u32], mut visit: impl FnMut(usize, f32)) {
        let (gold, labels) = (self.gold(example), self.chain.layout().labels());
        self.chain.difference(
            example,
            self.chain.examples().tokens(example).start,
            gold,
            predicted,
            &mut visit,
        );
        for edge in &self.edges[example] {
            let table = self.chain.transitions().start + edge.table * labels * labels;
            let [right, wrong] = [gold, predicted]
                .map(|path| table + path[edge.from] as usize * labels + path[edge.to] as usize);
            if right != wrong {
                visit(right, 1.0);
                visit(wrong, -1.0);
            }
        }
    }
}

/// The settings of a tagger with skip edges.
#[derive(Clone, Debug)]
pub struct SkipChain {
    skips: Vec<Skip>,
    perceptron: Perceptron,
    mplp: Mplp,
}

/// A trained tagger with skip edges. It lives in memory only: saved taggers are chains.
#[derive(Clone, Debug)]
pub struct SkipTagger {
    settings: SkipChain,
    labels: Vocabulary,
    words: Dictionary,
    encoder: Encoder,
    layout: Layout,
    weights: Vec<f32>,
}

impl SkipChain {
    /// A chain with these `skips` added, the default perceptron, and 50 iterations of MPLP.
    pub fn new(skips: &[Skip]) -> Self {
        Self {
            skips: skips.to_vec(),
            perceptron: Perceptron::new(),
            mplp: Mplp::new().iterations(50).tolerance(1e-6),
        }
    }

    /// The trainer.
    pub fn perceptron(self, perceptron: Perceptron) -> Self {
        Self { perceptron, ..self }
    }

    /// The decoder, in training and after.
    pub fn mplp(self, mplp: Mplp) -> Self {
        Self { mplp, ..self }
    }

    /// Trains on the features that `templates` find in `corpus`.
    pub fn fit(&self, templates: &Templates, corpus: &Corpus) -> Result<SkipTagger, Error> {
        if templates.has_edges() {
            return Err(Error::Data(
                "with skip edges, transitions cannot depend on the tokens".to_owned(),
            ));
        }
        let ((Tagset { labels, .. }, gold), (encoder, features)) = (
            Tagset::of(corpus, None, false)?,
            Encoder::learn(templates, &Default::default(), corpus)?,
        );
        let examples =
            Examples::new(features, gold, &corpus.lengths())?.declare(0, labels.len())?;
        let chain = &Parameters::new(&examples, (Pairs::All, 0), None, 1.0)?.indexed();
        let edges = skip_edges(corpus, &self.skips);
        let mut graphs =
            Graphs { chain, edges, kinds: self.skips.len(), decoder: Decoder::new(self.mplp) };
        let (weights, _) = self.perceptron.learn(&mut graphs, |_, _| ControlFlow::Continue(()))?;
        Ok(SkipTagger {
            settings: self.clone(),
            labels,
            words: corpus.words(None)?,
            encoder,
            layout: chain.layout().clone(),
            weights,
        })
    }
}

impl SkipTagger {
    /// The labels, in order of their numbers.
    pub fn labels(&self) -> impl ExactSizeIterator<Item = &str> {
        self.labels.iter()
    }

    /// MPLP's solution for each sentence: its labels, and whether they are proved the best.
    pub fn predict(&self, corpus: &Corpus) -> Result<Vec<Solution>, Error> {
        let features = &*self.encoder.encode(corpus)?;
        let sentences: Vec<_> =
            corpus.ranges().zip(skip_edges(corpus, &self.settings.skips)).collect();
        let decode = |decoder: &mut Decoder, (tokens, edges): (_, Vec<_>)| {
            decoder.decode(&self.layout, &self.weights, features, tokens, &edges).cloned()
        };
        sentences.into_par_iter().map_init(|| Decoder::new(self.settings.mplp), decode).collect()
    }

    /// The scores on a labelled corpus, and the number of sentences whose labels are proved the best.
    pub fn evaluate(&self, corpus: &Corpus) -> Result<(Evaluation, usize), Error> {
        self.score(corpus, &self.predict(corpus)?)
    }

    /// The same for `solutions` that [`Self::predict`] has given for `corpus`.
    pub fn score(
        &self,
        corpus: &Corpus,
        solutions: &[Solution],
    ) -> Result<(Evaluation, usize), Error> {
        corpus.check_labelled()?;
        let fits = |(solution, tokens): (&Solution, Range<usize>)| {
            solution.labels.len() == tokens.len()
                && solution.labels.iter().all(|&label| (label as usize) < self.labels.len())
        };
        if solutions.len() != corpus.sentences() || !solutions.iter().zip(corpus.ranges()).all(fits)
        {
            return Err(corpus.error("the solutions are not this tagger's for these sentences"));
        }
        let evaluation = Evaluation::new(
            corpus,
            &self.labels,
            &self.words,
            solutions.iter().map(|solution| &solution.labels[..]),
        );
        Ok((evaluation, solutions.iter().filter(|solution| solution.optimal).count()))
    }
}
