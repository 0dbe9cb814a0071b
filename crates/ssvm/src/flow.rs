//! A distribution over the labellings of one sequence, as a flow through its trellis.

use std::ops::Range;

use trellium_chain::Worker;

/// The whole flow. Masses are integers, so that what enters a node is exactly what leaves it.
pub(crate) const WHOLE: u32 = 1 << 30;

/// Flow into `to` at `position`. At position 0, `from` is 0.
#[derive(Clone, Copy, Debug)]
struct Edge {
    position: u32,
    from: u16,
    to: u16,
    mass: u32,
}

/// The edges that carry flow, in order of position. Those emptied stay until [`Flow::tidy`].
#[derive(Debug, Default)]
pub(crate) struct Flow(Vec<Edge>);

/// Scratch space for [`Flow::lowest_path`]: for each edge, the lowest score of a path that ends
/// with it, and that path's edge before.
pub(crate) type Trail = Vec<(f32, usize)>;

fn edge_of(path: &[u32], position: usize, mass: u32) -> Edge {
    let from = position.checked_sub(1).map_or(0, |before| path[before] as u16);
    Edge { position: position as u32, from, to: path[position] as u16, mass }
}

impl Flow {
    /// The flow along the `gold` labels, except in some `parts`, in order. Each has its first position,
    /// and whether it is held to the gold label there.
    pub(crate) fn joined<'a>(
        gold: &[u32],
        parts: impl Iterator<Item = (usize, &'a Self, bool)>,
    ) -> Self {
        let (mut edges, mut next) = (Vec::with_capacity(gold.len()), 0);
        for (first, part, is_held) in parts {
            edges.extend(
                (next..first + usize::from(is_held)).map(|position| edge_of(gold, position, WHOLE)),
            );
            let own = part.0.iter().filter(|edge| edge.position > 0 || !is_held);
            edges.extend(own.map(|edge| Edge { position: edge.position + first as u32, ..*edge }));
            next = edges.last().map_or(0, |edge| edge.position as usize + 1);
        }
        edges.extend((next..gold.len()).map(|position| edge_of(gold, position, WHOLE)));
        Self(edges)
    }

    /// The positions at which some flow has another label than the `gold` one.
    pub(crate) fn strays(&self, gold: &[u32]) -> impl Iterator<Item = usize> {
        self.0
            .iter()
            .filter(|edge| u32::from(edge.to) != gold[edge.position as usize])
            .map(|edge| edge.position as usize)
    }

    /// The flow through some `positions`. Unless the first is 0, all of it must be on one label there.
    pub(crate) fn part(&self, positions: Range<usize>) -> Self {
        let [start, end] = [positions.start, positions.end]
            .map(|bound| self.0.partition_point(|edge| (edge.position as usize) < bound));
        let shifted = |edge: &Edge| {
            let position = edge.position - positions.start as u32;
            Edge { position, from: if position == 0 { 0 } else { edge.from }, ..*edge }
        };
        let mut part = Self(self.0[start..end].iter().map(shifted).collect());
        part.tidy();
        part
    }

    /// Asks for its memory.
    pub(crate) fn prefetch(&self) {
        (0..self.0.len().min(16)).step_by(5).for_each(|at| trellium_simd::prefetch(&self.0, at));
    }

    /// Of the paths that carry flow, finds the one with the lowest score plus Hamming loss.
    /// `edges` gets the index of its edge into each position.
    pub(crate) fn lowest_path(
        &self,
        (worker, scores): (&Worker<f32>, &[f32]),
        gold: &[u32],
        trail: &mut Trail,
        path: &mut Vec<u32>,
        edges: &mut Vec<usize>,
    ) {
        trail.clear();
        let (mut layer, mut start) = (0..0, 0);
        let lower = |a: (f32, usize), b: (f32, usize)| if b.0 < a.0 { b } else { a };
        for edges in self.0.chunk_by(|a, b| a.position == b.position) {
            let position = edges[0].position as usize;
            for edge in edges {
                let (from, to) = (usize::from(edge.from), usize::from(edge.to));
                let feeding =
                    layer.clone().filter(|&before: &usize| self.0[before].to == edge.from);
                let (score, before) = feeding
                    .map(|before| (trail[before].0, before))
                    .reduce(lower)
                    .unwrap_or_default();
                let step = if position == 0 { 0.0 } else { worker.step(position, from, to) };
                let loss = f32::from(to != gold[position] as usize);
                trail.push((
                    score + step + scores[position * worker.chain().labels() + to] + loss,
                    before,
                ));
            }
            // Only differences matter, and a lone edge is on every path.
            if edges.len() == 1 {
                trail[start].0 = 0.0;
            }
            (layer, start) = (start..start + edges.len(), start + edges.len());
        }
        let mut edge = layer.map(|last| (trail[last].0, last)).reduce(lower).unwrap_or_default().1;
        path.resize(gold.len(), 0);
        edges.resize(gold.len(), 0);
        for (label, index) in path.iter_mut().zip(edges).rev() {
            (*label, *index) = (self.0[edge].to.into(), edge);
            edge = trail[edge].1;
        }
    }

    /// The index of the edge of `path` into a `position`, which is added if it is new. `near` is any edge into there.
    pub(crate) fn open(&mut self, path: &[u32], position: usize, near: usize) -> usize {
        let wanted = edge_of(path, position, 0);
        let is_beside = |&at: &usize| self.0[at].position == wanted.position;
        let layer =
            (0..near).rev().take_while(is_beside).chain((near..self.0.len()).take_while(is_beside));
        let found = layer
            .into_iter()
            .find(|&at| (self.0[at].from, self.0[at].to) == (wanted.from, wanted.to));
        found.unwrap_or_else(|| {
            self.0.push(wanted);
            self.0.len() - 1
        })
    }

    /// Moves up to `most` from one `side` of these pairs of `edges` to the other, and returns how much.
    pub(crate) fn divert(&mut self, edges: &[[usize; 2]], side: usize, most: u32) -> u32 {
        let mass = edges.iter().fold(most, |mass, pair| mass.min(self.0[pair[side]].mass));
        for pair in edges {
            self.0[pair[side]].mass -= mass;
            self.0[pair[1 - side]].mass += mass;
        }
        mass
    }

    /// Restores the order after [`Self::open`], merges repeats and drops empty edges.
    pub(crate) fn tidy(&mut self) {
        let key = |edge: &Edge| {
            u64::from(edge.position) << 32 | u64::from(edge.from) << 16 | u64::from(edge.to)
        };
        self.0.sort_by_key(key);
        self.0.dedup_by(|repeat, kept| {
            kept.mass += if key(repeat) == key(kept) { repeat.mass } else { 0 };
            key(repeat) == key(kept)
        });
        self.0.retain(|edge| edge.mass > 0);
    }
}
