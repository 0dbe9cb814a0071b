//! A distribution over the labellings of one sequence, as a flow through its trellis.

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
#[derive(Debug)]
pub(crate) struct Flow(Vec<Edge>);

/// Scratch space for [`Flow::lowest_path`]: for each edge, the lowest score of a path that ends
/// with it, and that path's edge before.
pub(crate) type Trail = Vec<(f32, usize)>;

fn edge_of(path: &[u32], position: usize, mass: u32) -> Edge {
    let from = position.checked_sub(1).map_or(0, |before| path[before] as u16);
    Edge { position: position as u32, from, to: path[position] as u16, mass }
}

impl Flow {
    /// All the flow on one path.
    pub(crate) fn along(path: &[u32]) -> Self {
        Self((0..path.len()).map(|position| edge_of(path, position, WHOLE)).collect())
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

    /// The most flow that can leave all these edges.
    pub(crate) fn capacity(&self, edges: &[usize]) -> u32 {
        edges.iter().map(|&edge| self.0[edge].mass).min().unwrap_or(0)
    }

    /// Moves `mass` from the `edges` into the positions from `first` on, to those of `path`.
    pub(crate) fn divert(&mut self, first: usize, edges: &[usize], path: &[u32], mass: u32) {
        for (position, &edge) in (first..).zip(edges) {
            self.0[edge].mass -= mass;
            self.0.push(edge_of(path, position, mass));
        }
    }

    /// Restores the order after [`Self::divert`], merges repeats and drops empty edges.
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
