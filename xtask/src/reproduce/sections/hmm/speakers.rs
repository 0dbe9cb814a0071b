//! Speaker identification on Japanese Vowels.

use anyhow::Result;
use trellium::gmm_hmm::{Dataset, Em, Schema, Selected, Selection};
use trellium::io::{TableOptions, Text};

use crate::reproduce::{Inputs, Section};

/// Kudo, Toyama and Shimbo (1999), with a 5-state HMM.
const PUBLISHED: &str = "96.2%";

pub(super) fn write(inputs: &Inputs, page: &mut Section) -> Result<()> {
    let read = |name: &str, schema: &Schema| {
        Dataset::read(Text::from_path(inputs.dataset(name), None)?, TableOptions::new(), schema)
    };
    let (sequence, label) = (Some("utterance".into()), Some("speaker".into()));
    let train = read("vowels/train.csv", &Schema { columns: Vec::new(), sequence, label })?;
    let test = read("vowels/test.csv", train.schema())?;
    let selection = Selection::new(Em::new(1).textbook()).states(1..=4).mixtures(1..=2);
    let Selected { fit, best, candidates, .. } =
        selection.fit_classes(train.sequences(), train.labels().unwrap_or_default())?;
    let confusion =
        fit.model.evaluate(test.sequences(), test.labels().unwrap_or_default())?.confusion;

    page.heading("Who is speaking?");
    page.prose(format_args!(
        "In the Japanese Vowels data, {} men say the same two vowels, and each utterance is a \
         short sequence of {} cepstral coefficients. We fit one model with full covariances to \
         each speaker's share of the {} training utterances, and give a new utterance to the \
         speaker whose model finds it most likely. The size is chosen by BIC, on the training \
         utterances alone.",
        fit.model.labels().len(),
        train.sequences().dimensions(),
        train.sequences().len()
    ));
    let rows = candidates.iter().enumerate().map(|(row, size)| {
        let counts = [size.states, size.mixtures, size.parameters].map(|count| count.to_string());
        let scores = [size.log_likelihood, size.bic].map(|score| format!("{score:.0}"));
        counts.into_iter().chain(scores).chain([if row == best { "yes" } else { "" }.to_owned()])
    });
    page.table(
        "hmm-speaker-sizes",
        "The sizes tried, with figures summed over the speakers. A lower BIC is better.",
        ["States", "Components", "Parameters", "Log-likelihood", "BIC", "Chosen"],
        rows,
    );
    let (total, accuracy) = (confusion.total(), 100.0 * confusion.accuracy());
    page.prose(format_args!(
        "The chosen models name the right speaker for {} of the {total} test utterances: \
         **{accuracy:.1}%**. The data's authors report {PUBLISHED} for a 5-state HMM. Larger models \
         fit the training data better, but 30 utterances a speaker do not pay for their parameters.",
        total - confusion.errors()
    ));
    page.headline(
        "GMM-HMM: speakers identified, Japanese Vowels",
        format_args!("{accuracy:.1}% (published: {PUBLISHED})"),
    );
    Ok(())
}
