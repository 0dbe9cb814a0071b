//! The model and the data that a verb works on.

use std::path::{Path, PathBuf};

use anyhow::{Result, bail, ensure};
use trellium::gmm_hmm::{Dataset, Hmm, Model, Roles, Saved, Schema};
use trellium::io::{TableReader, extension, quoted};

use super::emissions::{EmissionArguments, name_in};
use crate::cli::options::TableArguments;
use crate::cli::{Context, usage};

/// More notes than this are counted rather than shown.
const SHOWN_NOTES: usize = 12;

/// What a model knows of its columns.
#[derive(Default)]
pub(super) struct Columns {
    pub(super) schema: Schema,
    pub(super) roles: Roles,
}

#[derive(clap::Args)]
#[command(about = None, long_about = None)]
pub(super) struct ModelArguments {
    /// A model saved by `trellium hmm train`
    pub(super) model: PathBuf,
    /// Use the model of this one class of a classifier
    #[arg(long, value_name = "LABEL")]
    class: Option<String>,
}

impl ModelArguments {
    pub(super) fn load(&self) -> Result<Saved> {
        let saved = Saved::load(&self.model)?;
        let Some(wanted) = &self.class else { return Ok(saved) };
        let Model::Classes(classes) = &saved.model else {
            return Err(usage("--class needs a model that was trained with --label"));
        };
        let Some(class) = classes.labels().iter().position(|label| label == wanted) else {
            let labels: Vec<_> = classes.labels().iter().take(20).map(|l| quoted(l)).collect();
            bail!(
                "{}: no class is called {}; there are {}",
                self.model.display(),
                quoted(wanted),
                labels.join(", ")
            );
        };
        let training = Vec::from_iter(saved.training.get(class).cloned());
        Ok(Saved { model: Model::Single(classes.models()[class].clone()), training, ..saved })
    }

    /// The one model that `what` works on.
    pub(super) fn load_single(&self, what: &str) -> Result<(Hmm, Columns)> {
        match self.load()? {
            Saved { model: Model::Single(model), schema, roles, .. } => {
                Ok((model, Columns { schema, roles }))
            }
            _ => Err(usage(format!(
                "{what} needs one model, and this is a classifier; add --class LABEL"
            ))),
        }
    }
}

#[derive(clap::Args)]
#[command(about = None, long_about = None)]
pub(super) struct DataArguments {
    /// A table with a frame in each row, or a .npy array
    pub(super) data: PathBuf,
    /// The column that names each row's sequence [default: the model's, or all rows are one]
    #[arg(long, value_name = "COLUMN")]
    sequence: Option<String>,
    /// The columns to model [default: the model's, or all that hold measurements]
    #[arg(long, value_name = "A,B,...", value_delimiter = ',')]
    columns: Vec<String>,
    /// Columns to leave out, which then neither order the rows nor name sequences
    #[arg(long, value_name = "A,B,...", value_delimiter = ',')]
    ignore: Vec<String>,
    #[command(flatten)]
    table: TableArguments,
}

impl DataArguments {
    fn is_array(&self) -> bool {
        extension(&self.data) == "npy"
    }

    /// Whether rows may arrive one by one, as from a pipe.
    pub(super) fn is_stream(&self) -> bool {
        !self.is_array() && (self.data == Path::new("-") || !self.data.is_file())
    }

    fn columns(&self, known: &Schema) -> Result<Vec<String>> {
        let (given, expected) = (self.columns.len(), known.columns.len());
        if given > 0 && expected > 0 && given != expected {
            return Err(usage(format!(
                "--columns names {given} columns, and the model has {expected}"
            )));
        }
        Ok(if given > 0 {
            self.columns.iter().map(|name| name.trim().to_owned()).collect()
        } else {
            known.columns.clone()
        })
    }

    /// Opens the table, and lays the options over the `known` schema of a model.
    pub(super) fn open(
        &self,
        Columns { schema: known, roles }: &Columns,
        is_live: bool,
        context: &Context,
    ) -> Result<(TableReader, Columns)> {
        let mut columns = self.columns(known)?;
        let text = context.open(&self.data)?;
        let text = if is_live { text.streaming() } else { text };
        let reader = self.table.options().keep_empty_rows().open(text)?;
        let header = reader.header();
        if !self.columns.is_empty() {
            columns =
                columns.iter().map(|column| name_in(header, column)).collect::<Result<_>>()?;
        }
        let sequence = self
            .sequence
            .as_ref()
            .map(|column| name_in(header, column))
            .transpose()?
            .or(known.within(header).sequence);
        if let (None, Some(name)) = (&sequence, &known.sequence) {
            context.note(format_args!(
                "note: there is no column {}, so all rows are one sequence",
                quoted(name)
            ));
        }
        let mut roles = Roles { known_states: None, included: Vec::new(), ..roles.clone() };
        for column in &self.ignore {
            roles.ignored.push(name_in(header, column)?);
        }
        for (name, _) in &mut roles.symbols {
            if let Some(place) = known.columns.iter().position(|own| own == name) {
                name.clone_from(&columns[place]);
            }
        }
        Ok((reader, Columns { schema: Schema { columns, sequence, label: None }, roles }))
    }

    /// Reads all the data, with the labels in the column `label`.
    pub(super) fn read(
        &self,
        known: &Columns,
        label: Option<&String>,
        context: &Context,
    ) -> Result<Dataset> {
        self.read_with(known, label, &EmissionArguments::default(), context)
    }

    /// As [`Self::read`], with the roles that the options of a fit give.
    pub(super) fn read_with(
        &self,
        known: &Columns,
        label: Option<&String>,
        emissions: &EmissionArguments,
        context: &Context,
    ) -> Result<Dataset> {
        if self.is_array() {
            ensure!(
                !emissions.needs_table() && known.roles.covariates.is_empty(),
                "{}: covariates and known states need a table",
                self.data.display()
            );
            let path = self.data.display();
            ensure!(label.is_none(), "{path}: an array has no labels; use a table");
            if !self.ignore.is_empty() {
                return Err(usage(
                    "--ignore needs a table; choose an array's columns with --columns",
                ));
            }
            if self.sequence.is_some() {
                return Err(usage(
                    "--sequence needs a table; save an array as sequences × frames × columns",
                ));
            }
            return Ok(Dataset::from_npy(&self.data, &self.columns(&known.schema)?)?);
        }
        let (reader, Columns { schema, mut roles }) = self.open(known, false, context)?;
        let label = label.map(|column| name_in(reader.header(), column)).transpose()?;
        emissions.add_roles(reader.header(), &mut roles)?;
        let data =
            Dataset::from_table_with(reader.read_all()?, &Schema { label, ..schema }, &roles)?;
        show_notes(data.notes(), context);
        Ok(data)
    }
}

pub(super) fn show_notes(notes: &[String], context: &Context) {
    notes.iter().take(SHOWN_NOTES).for_each(|note| context.note(format_args!("note: {note}")));
    if notes.len() > SHOWN_NOTES {
        context.note(format_args!("note: and {} more", notes.len() - SHOWN_NOTES));
    }
}
