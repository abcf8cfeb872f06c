//! slotline run: queues a plain command, or an array of them over a grid of values.

mod snapshot;

use std::ffi::{OsStr, OsString};
use std::num::NonZeroU32;
use std::path::{Path, PathBuf};

use clap::{Command, Parser};
use itertools::Itertools;
use slotline_formats::exit::EarlyExit;
use slotline_formats::{stderr, wording};
use slotline_model::{ArraySpec, RawText, Sweep, TaskSet};
use slotline_protocol::{Payload, Submit};
use slotline_syntax::sweep::Table;

use self::snapshot::Snapshot;
use super::receipt::Receipt;
use crate::connection::Connection;
use crate::files;
use crate::flags::Flags;
use crate::job_options::{self, JobOptions, Submitter};

/// Queue a command, or one for each combination of some values
///
/// It takes sbatch's options. No shell reads the command or the values.
#[derive(Parser)]
#[command(name = "run", bin_name = "slotline run", after_help = EXAMPLE)]
struct Run {
    /// A task for each value, which takes the place of {NAME}: lr=0.1,0.01 or seed=1..5
    #[arg(long, value_name = "NAME=VALUES")]
    each: Vec<String>,
    /// A task for each row of a CSV file, whose first line has the names
    #[arg(long, value_name = "FILE")]
    rows: Option<PathBuf>,
    /// Run at most so many tasks at a time
    #[arg(long, value_name = "COUNT")]
    at_once: Option<NonZeroU32>,
    /// Run in a copy of this git work tree, so that later edits change nothing
    #[arg(long)]
    snapshot: bool,
    #[command(flatten)]
    receipt: Receipt,
    /// The program and its arguments
    #[arg(trailing_var_arg = true)]
    command: Vec<OsString>,
}

const EXAMPLE: &str = "Example:
  slotline run --gpus=1 --each lr=0.1,0.01 --each seed=1..5 -- python train.py {lr} {seed}";

impl Flags for Run {}

pub(super) fn definition() -> Command {
    job_options::definition::<Run>(Submitter::Sbatch)
}

pub(super) fn run(words: Vec<OsString>) -> Result<(), EarlyExit> {
    let (flags, options) = job_options::parse::<Run>(Submitter::Sbatch, words)?;
    let mut submit = flags.submit(&options)?;
    let mut connection = Connection::open(options.clusters.as_deref())?;
    if options.test_only {
        return job_options::test_only(&mut connection, Ok(submit));
    }
    let snapshot = flags.snapshot.then(|| Snapshot::take(&mut submit)).transpose()?;
    let submitted = connection
        .call(submit)
        .map_err(|why| wording::submission_failed("Submission failed", &why))?;
    if let Some(folder) = snapshot.map(Snapshot::keep).filter(|_| !options.quiet) {
        stderr::info(format_args!("it runs in {}, where new files stay", folder.display()));
    }
    flags.receipt.give(&mut connection, &submitted, options.quiet)
}

impl Run {
    fn submit(&self, options: &JobOptions) -> Result<Submit, EarlyExit> {
        let program = self.command.first().ok_or_else(|| {
            EarlyExit::error("no command was given, as in: slotline run -- python train.py")
        })?;
        let mut context = options.context()?;
        if context.environment.iter().all(|(name, _)| name.as_bytes() != b"PYTHONUNBUFFERED") {
            context.environment.push(("PYTHONUNBUFFERED".into(), "1".into()));
        }
        // The comment makes it one script for each command, whose run times are learned apart.
        let script = format!("#!/bin/sh\n# {:?}\nexec \"$@\"\n", self.command).into();
        let mut submit = options.submit(&self.name(program), Payload::Batch { script, context })?;
        submit.details.command = Some(program.clone().into());
        submit.details.arguments = self.command.iter().cloned().map(RawText::from).collect();
        if let Some(table) = self.table()? {
            self.spread(table, &mut submit, options.name.is_none())?;
        }
        match (&mut submit.array, self.at_once) {
            (Some(array), Some(most)) => array.throttle = Some(most.get()),
            (None, Some(_)) => return Err(EarlyExit::error("--at-once needs --each or --rows")),
            (_, None) => {}
        }
        Ok(submit)
    }

    /// `train.py` says more than `python`.
    fn name(&self, program: &OsStr) -> String {
        let paths = self.command.iter().take(3).map(Path::new);
        let named = paths.filter(|path| path.is_relative()).find(|path| path.is_file());
        named.unwrap_or(program.as_ref()).file_name().unwrap_or(program).to_string_lossy().into()
    }

    fn table(&self) -> Result<Option<Table>, EarlyExit> {
        let of_file = |file: &PathBuf| {
            let fault =
                |cause: String| EarlyExit::error(format_args!("{}: {cause}", file.display()));
            let text = files::text(file).map_err(|it| fault(it.to_string()))?;
            Table::of_file(&text).map_err(|it| fault(it.to_string()))
        };
        let axes = self.each.iter().map(|axis| Table::of_axis(axis).map_err(EarlyExit::error));
        let tables: Vec<_> = self.rows.iter().map(of_file).chain(axes).try_collect()?;
        // A file may have columns that only label its tasks. Any other name that is unused is a typo.
        for table in &tables {
            if !table.names.iter().any(|name| self.uses(name)) {
                let names = table.names.iter().map(|name| format!("{{{name}}}")).join(" or ");
                return Err(EarlyExit::error(format_args!(
                    "the command has no {names} to fill in"
                )));
            }
        }
        let mut tables = tables.into_iter();
        let product = tables.next().map(|first| tables.try_fold(first, Table::times));
        product.transpose().map_err(EarlyExit::error)
    }

    fn uses(&self, name: &str) -> bool {
        self.command.iter().any(|word| word.to_string_lossy().contains(&format!("{{{name}}}")))
    }

    fn spread(&self, table: Table, submit: &mut Submit, unnamed: bool) -> Result<(), EarlyExit> {
        if submit.array.is_some() {
            return Err(EarlyExit::error("--array cannot be given with --each or --rows"));
        }
        submit.sweep_rows = (1..).zip(table.rows).collect();
        let tasks = TaskSet::from_iter(submit.sweep_rows.iter().map(|&(task, _)| task));
        submit.array = Some(ArraySpec { tasks, step: 1, throttle: None });
        let unnamed = unnamed.then(|| submit.name.clone());
        submit.details.sweep =
            Some(Box::new(Sweep { names: table.names, values: Vec::new(), unnamed }));
        Ok(())
    }
}
