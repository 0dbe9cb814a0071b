//! The four written answers. `docs/em.md` has them at length.

use super::diagram;
use crate::reproduce::Section;

pub(super) fn write(page: &mut Section) {
    model(page);
    objective(page);
    e_step(page);
    m_step(page);
}

fn model(page: &mut Section) {
    page.heading("The graphical model");
    page.question(
        "Each of an HMM's K states emits from a mixture of M Gaussians. Draw the model with a \
         variable for the component that each frame comes from.",
    );
    page.figure(
        "hmm-graphical-model",
        "The frames y (grey) are observed. The states q are hidden, and so are the added \
         component variables z (orange).",
        diagram::svg(),
    );
    page.prose(
        "The state q_{t} picks a component z_{t} with probabilities b, and the two together pick \
         the Gaussian that emits y_{t}. Summing z_{t} out gives back the mixture.",
    );
    page.formula(
        "p(q, z, y) = π(q_{1}) · ∏_{t>1} A(q_{t−1}, q_{t}) · ∏_{t} b(q_{t}, z_{t}) · \
         N(y_{t}; μ(q_{t}, z_{t}), Σ(q_{t}, z_{t}))",
    );
    page.answer(
        "P1a",
        "A chain of states q_{t}, each with a hidden component z_{t}; both are parents of y_{t}",
    );
}

fn objective(page: &mut Section) {
    page.heading("The expected complete log-likelihood");
    page.question(
        "Derive the expected complete log-likelihood, and say which expectations it needs.",
    );
    page.prose(
        "Take the logarithm of the product above, and pick out each factor with an indicator [·] \
         of the hidden values:",
    );
    page.formula(
        "ln p(q, z, y) = ∑_{i} [q_{1} = i] ln π_{i} + ∑_{t>1} ∑_{i,k} [q_{t−1} = i, q_{t} = k] ln A_{ik}\n\
         + ∑_{t} ∑_{i,j} [q_{t} = i, z_{t} = j] (ln b_{ij} + ln N(y_{t}; μ_{ij}, Σ_{ij}))",
    );
    page.prose(
        "This is linear in the indicators, and the expectation of an indicator is a probability. \
         So, given all the frames and the current parameters, three posteriors are all that is needed:",
    );
    page.formula(
        "γ_{t}(i) = p(q_{t} = i | y), \u{2003}ξ_{t}(i, k) = p(q_{t−1} = i, q_{t} = k | y), \u{2003}\
         γ_{t}(i, j) = p(q_{t} = i, z_{t} = j | y)\n\
         Q = ∑_{i} γ_{1}(i) ln π_{i} + ∑_{t>1} ∑_{i,k} ξ_{t}(i, k) ln A_{ik} \
         + ∑_{t} ∑_{i,j} γ_{t}(i, j) (ln b_{ij} + ln N(y_{t}; μ_{ij}, Σ_{ij}))",
    );
    page.prose(
        "With several sequences, Q is the sum of theirs. `docs/em.md` gives every step, covers \
         missing values and the other forms of covariance, and links each equation to its code.",
    );
    page.answer("P1b", "It needs the posteriors of each state, each pair of neighbouring states, and each state with its component");
}

fn e_step(page: &mut Section) {
    page.heading("The E step");
    page.question("Give an algorithm for those expectations.");
    page.prose(
        "Each z_{t} touches only q_{t} and the observed y_{t}, so it can be summed out first. What \
         remains is a chain with node potentials e_{t}, on which sum-product is the \
         forward-backward algorithm:",
    );
    page.formula(
        "e_{t}(i) = ∑_{j} b_{ij} N(y_{t}; μ_{ij}, Σ_{ij})\n\
         α_{1}(i) = π_{i} e_{1}(i), \u{2003}α_{t}(k) = e_{t}(k) ∑_{i} α_{t−1}(i) A_{ik}, \u{2003}p(y) = ∑_{i} α_{T}(i)\n\
         β_{T}(i) = 1, \u{2003}β_{t−1}(i) = ∑_{k} A_{ik} e_{t}(k) β_{t}(k)\n\
         γ_{t}(i) = α_{t}(i) β_{t}(i) / p(y), \u{2003}ξ_{t}(i, k) = α_{t−1}(i) A_{ik} e_{t}(k) β_{t}(k) / p(y)\n\
         γ_{t}(i, j) = γ_{t}(i) · b_{ij} N(y_{t}; μ_{ij}, Σ_{ij}) / e_{t}(i)",
    );
    page.prose(
        "The last line holds because, given q_{t} and y_{t}, the component is independent of all \
         else. T frames of D values cost O(T·K² + T·K·M·D²).",
    );
    page.answer("P1c", "Sum out z_{t}, run forward-backward, and share each state's posterior among its components");
}

fn m_step(page: &mut Section) {
    page.heading("The M step");
    page.question("Give the equations that update the parameters.");
    page.prose(
        "Q is a sum of separate terms for π, each row of A, each row of b and each Gaussian. The \
         distributions become normalised expected counts, and each Gaussian the weighted mean and \
         covariance of the frames. Sums run over all S sequences, and n_{ij} = ∑_{t} γ_{t}(i, j).",
    );
    page.formula(
        "π_{i} = ∑ γ_{1}(i) / S, \u{2003}A_{ik} = ∑_{t>1} ξ_{t}(i, k) / ∑_{t>1} γ_{t−1}(i), \u{2003}\
         b_{ij} = n_{ij} / ∑_{t} γ_{t}(i)\n\
         μ_{ij} = ∑_{t} γ_{t}(i, j) y_{t} / n_{ij}, \u{2003}\
         Σ_{ij} = ∑_{t} γ_{t}(i, j) (y_{t} − μ_{ij})(y_{t} − μ_{ij})^{T} / n_{ij}",
    );
    page.prose("The covariance is taken around the *new* mean.");
    page.answer(
        "P1d",
        "Normalised expected counts for π, A and b; posterior-weighted means and covariances",
    );
}
