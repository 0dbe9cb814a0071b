//! k-means, for starts. Single precision is enough, and hides the rounding of a change of units.

use rand::RngExt;
use rand::rngs::Xoshiro256PlusPlus;
use trellium_emissions::pick;
use trellium_simd::dispatch;

const ROUNDS: usize = 8;
/// Each new centre is the best of this many draws.
const DRAWS: usize = 4;

/// The cluster of each point. `features` holds a list of values for each feature. If there are
/// fewer distinct points than clusters, some stay empty.
pub(super) fn cluster(
    features: &[Vec<f32>],
    clusters: usize,
    random: &mut Xoshiro256PlusPlus,
) -> Vec<u32> {
    let count = features[0].len();
    let mut labels = vec![0; count];
    if clusters == 1 || count == 0 {
        return labels;
    }
    let mut centres = spread_centres(features, clusters, random);
    let (mut distances, mut nearest) = (vec![0.0; count], vec![0.0; count]);
    for round in 0..ROUNDS {
        let before = labels.clone();
        nearest.fill(f32::INFINITY);
        for (label, centre) in (0..).zip(&centres) {
            measure(features, centre, &mut distances);
            dispatch!(_simd => for ((nearest, own), &distance) in nearest.iter_mut().zip(&mut labels).zip(&distances) {
                *own = if distance < *nearest { label } else { *own };
                *nearest = if distance < *nearest { distance } else { *nearest };
            });
        }
        if round > 0 && labels == before {
            break;
        }
        let mut sizes = vec![0_u32; clusters];
        let mut sums = vec![0.0; clusters * features.len()];
        for (point, &label) in labels.iter().enumerate() {
            sizes[label as usize] += 1;
            let sums = &mut sums[label as usize * features.len()..];
            sums.iter_mut().zip(features).for_each(|(sum, values)| *sum += values[point]);
        }
        for ((centre, sums), size) in centres.iter_mut().zip(sums.chunks(features.len())).zip(sizes)
        {
            if size > 0 {
                centre.iter_mut().zip(sums).for_each(|(mean, sum)| *mean = sum / size as f32);
            }
        }
    }
    labels
}

/// Greedy k-means++: points far from the centres so far are likely to become the next.
fn spread_centres(
    features: &[Vec<f32>],
    clusters: usize,
    random: &mut Xoshiro256PlusPlus,
) -> Vec<Vec<f32>> {
    let count = features[0].len();
    let point = |at: usize| features.iter().map(|values| values[at]).collect::<Vec<_>>();
    let mut centres = vec![point(random.random_range(0..count))];
    let mut nearest = vec![0.0; count];
    measure(features, &centres[0], &mut nearest);
    let ones = vec![1.0; count];
    while centres.len() < clusters {
        let total = trellium_simd::dot(&nearest, &ones);
        let draws = (0..DRAWS).map(|_| {
            let centre =
                point(pick(nearest.iter().map(|&d| d.into()), total * random.random::<f64>()));
            let mut distances = vec![0.0; count];
            measure(features, &centre, &mut distances);
            distances.iter_mut().zip(&nearest).for_each(|(new, &old)| *new = new.min(old));
            (trellium_simd::dot(&distances, &ones), centre, distances)
        });
        let Some((_, centre, distances)) = draws.min_by(|a, b| a.0.total_cmp(&b.0)) else { break };
        centres.push(centre);
        nearest = distances;
    }
    centres
}

/// The squared distance of each point from `centre`.
fn measure(features: &[Vec<f32>], centre: &[f32], distances: &mut [f32]) {
    distances.fill(0.0);
    dispatch!(_simd => for (values, centre) in features.iter().zip(centre) {
        for (distance, value) in distances.iter_mut().zip(values) {
            *distance += (value - centre) * (value - centre);
        }
    });
}
