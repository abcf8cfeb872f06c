//! The flags that choose the form of the output, which several commands share.

use std::num::NonZeroU64;
use std::time::Duration;

use clap::Args;
use slotline_formats::exit::EarlyExit;
use slotline_formats::info::ListingContext;
use slotline_formats::json::{SCHEMA, Syntax};
use slotline_formats::output::Output;
use slotline_formats::table::Style;

/// The flags that ask for structured output.
#[derive(Args, Clone, Debug, Default)]
pub(crate) struct JsonFlags {
    /// Print JSON, in Slurm's schema v0.0.45
    #[arg(long, value_name = "SCHEMA", num_args = 0..=1, require_equals = true)]
    #[arg(default_missing_value = SCHEMA, value_parser = known_schema)]
    json: Option<()>,
    /// Print the same as YAML
    #[arg(long, value_name = "SCHEMA", num_args = 0..=1, require_equals = true, overrides_with = "json")]
    #[arg(default_missing_value = SCHEMA, value_parser = known_schema)]
    yaml: Option<()>,
}

fn known_schema(name: &str) -> Result<(), String> {
    let known = [SCHEMA, "latest"].contains(&name.trim_start_matches("data_parser/"));
    known.then_some(()).ok_or_else(|| format!("the only schema is {SCHEMA}"))
}

impl JsonFlags {
    /// In either syntax.
    pub(crate) fn is_json(&self) -> bool {
        self.json.is_some() || self.is_yaml()
    }

    pub(crate) fn is_yaml(&self) -> bool {
        self.yaml.is_some()
    }

    pub(crate) fn syntax(&self) -> Syntax {
        if self.is_yaml() { Syntax::Yaml } else { Syntax::Json }
    }
}

/// The flags of the commands that print ruled tables.
#[derive(Args, Clone, Debug, Default)]
pub(crate) struct TableFlags {
    /// Leave the header out
    #[arg(short, long)]
    pub(crate) noheader: bool,
    /// Put | after each value, instead of aligning them
    #[arg(short, long, overrides_with = "parsable2")]
    parsable: bool,
    /// Put | between the values, instead of aligning them
    #[arg(short = 'P', long)]
    parsable2: bool,
}

impl TableFlags {
    pub(crate) fn style(&self, delimiter: Option<&str>) -> Style {
        let delimiter = delimiter.unwrap_or("|").into();
        match self.parsable || self.parsable2 {
            true => Style::Delimited { delimiter, trailing: self.parsable },
            false => Style::Ruled,
        }
    }
}

/// The flags that sinfo and squeue share.
#[derive(Args)]
pub(crate) struct ListingFlags {
    /// Include hidden partitions
    #[arg(short, long, overrides_with = "hide")]
    pub(crate) all: bool,
    /// This cluster, or a real Slurm that clusters.conf names
    #[arg(short = 'M', long, value_name = "NAMES")]
    pub(crate) clusters: Option<String>,
    /// Columns by letter, such as "%.10P %N"
    #[arg(short = 'o', long)]
    pub(crate) format: Option<String>,
    /// Columns by name, such as Partition:.10,NodeList
    #[arg(short = 'O', long = "Format", value_name = "FORMAT")]
    pub(crate) named_format: Option<String>,
    /// Leave hidden partitions out, which is the default
    #[arg(long)]
    hide: bool,
    /// List again after each interval
    #[arg(short, long, value_name = "SECONDS")]
    iterate: Option<NonZeroU64>,
    /// Leave the header out
    #[arg(short = 'h', long)]
    pub(crate) noheader: bool,
}

impl ListingFlags {
    /// Prints a listing once, or with `--iterate` again and again.
    pub(crate) fn repeatedly(
        &self,
        mut list: impl FnMut(&mut Output) -> Result<(), EarlyExit>,
    ) -> Result<(), EarlyExit> {
        let mut out = Output::new();
        loop {
            list(&mut out)?;
            let Some(seconds) = self.iterate else { return out.print() };
            out.line("");
            out.print()?;
            std::thread::sleep(Duration::from_secs(seconds.get()));
        }
    }

    /// The date and the cluster's name, where they go above the header.
    pub(crate) fn preamble(&self, out: &mut Output, context: &ListingContext, long: bool) {
        if !self.noheader {
            context.preamble(out, long || self.iterate.is_some(), self.clusters.is_some());
        }
    }
}
