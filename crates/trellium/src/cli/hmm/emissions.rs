//! The options of `trellium hmm train` that say what the states emit.

use anyhow::Result;
use trellium::gmm_hmm::{Dataset, Em, Kind, Roles};
use trellium::io::{Header, quoted};

use crate::cli::usage;

#[derive(clap::Args, Default)]
#[command(next_help_heading = "Emissions", about = None, long_about = None)]
pub(super) struct EmissionArguments {
    /// gaussian, t, categorical, poisson, negative-binomial, gamma or von-mises: for all columns, or for the named ones
    /// [default: what suits how each was recorded]
    #[arg(long, value_name = "NAME|COLUMN=NAME,...", value_delimiter = ',', value_parser = family)]
    family: Vec<(Option<String>, Kind)>,
    /// Make each state's mean or log rate linear in the last P frames; the likelihood is given the first P
    #[arg(long, value_name = "P", default_value_t = 0)]
    lags: usize,
    /// Make each state's mean or log rate linear in these columns
    #[arg(long, value_name = "A,B,...", value_delimiter = ',')]
    covariates: Vec<String>,
    /// The column with the true state of some rows; the others are empty
    #[arg(long, value_name = "COLUMN")]
    pub(super) known_states: Option<String>,
}

fn family(text: &str) -> Result<(Option<String>, Kind), trellium::gmm_hmm::Error> {
    let (column, name) = text
        .rsplit_once('=')
        .map_or((None, text), |(column, name)| (Some(column.to_owned()), name));
    Ok((column, name.trim().parse()?))
}

/// The name of the column that the user gives by name or number.
pub(super) fn name_in(header: &Header, column: &str) -> Result<String> {
    Ok(header.names()[header.choose(column)?].clone())
}

impl EmissionArguments {
    /// Whether any option needs a table's columns.
    pub(super) fn needs_table(&self) -> bool {
        !self.covariates.is_empty() || self.known_states.is_some()
    }

    /// Adds the roles that the options give the columns of `header`.
    pub(super) fn add_roles(&self, header: &Header, roles: &mut Roles) -> Result<()> {
        for (column, kind) in &self.family {
            let name = column.as_ref().map(|column| name_in(header, column)).transpose()?;
            roles.takes_words |= name.is_none() && *kind == Kind::Categorical;
            roles.symbols.extend(
                name.clone().filter(|_| *kind == Kind::Categorical).map(|name| (name, Vec::new())),
            );
            roles.included.extend(name);
        }
        if !self.covariates.is_empty() {
            roles.covariates = self
                .covariates
                .iter()
                .map(|column| name_in(header, column))
                .collect::<Result<_>>()?;
        }
        roles.known_states =
            self.known_states.as_ref().map(|column| name_in(header, column)).transpose()?;
        Ok(())
    }

    /// `em` with the families and the regression, for the columns of `data`.
    pub(super) fn apply(&self, mut em: Em, data: &Dataset) -> Result<Em> {
        let (columns, roles) = (&data.schema().columns, data.roles());
        let mut named = roles.included.iter().skip(
            roles
                .included
                .len()
                .saturating_sub(self.family.iter().filter(|(column, _)| column.is_some()).count()),
        );
        for (column, kind) in &self.family {
            let Some(column) = column else {
                em = em.family(*kind);
                continue;
            };
            let name = named.next().unwrap_or(column);
            let place = columns.iter().position(|own| own == name);
            em = em.column_family(
                place.ok_or_else(|| {
                    usage(format!("--family names {}, which is not among --columns", quoted(name)))
                })?,
                *kind,
            );
        }
        Ok(em.lags(self.lags).covariates(roles.covariates.len()))
    }
}
