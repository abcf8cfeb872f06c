//! sacct: lists the accounting records of jobs and steps.

mod selection;

use std::ffi::OsString;

use clap::{Command, Parser, arg};
use slotline_formats::exit::EarlyExit;
use slotline_formats::info::{JobInfo, ListingContext};
use slotline_formats::json::LongList;
use slotline_formats::output::Output;
use slotline_formats::sacct::{self, Row, RowOptions};
use slotline_formats::table::{Column, Layout};
use slotline_formats::{invocation, json};
use slotline_model::JobRef;
use slotline_protocol::{JobRecord, ReadContext, ReadScript};
use slotline_syntax::size::{Scale, Unit};

use self::selection::Selection;
use crate::connection::Connection;
use crate::flags::output::{JsonFlags, TableFlags};
use crate::flags::{self, Flags, Support, support};
use crate::history_pages::HistoryPages;

/// List jobs and steps, past and present, with what they used
#[derive(Parser)]
#[command(name = "sacct", args = support::federation())]
#[command(arg = support::verbose(), args = [
    arg!(-L --allclusters "There is one cluster"),
    arg!(--"use-local-uid" "All users are local"),
].map(|arg| Support::Needless.mark(arg)), args = [
    arg!(-c --completion "There is no log of completions but the accounting records"),
    arg!(-f --file <FILE> "There is no log of completions but the accounting records"),
    arg!(-R --reason <LIST> "Why a job waited is not recorded"),
].map(|arg| Support::Refused.mark(arg)))]
struct Sacct {
    #[command(flatten)]
    json: JsonFlags,
    #[command(flatten)]
    selection: Selection,
    #[command(flatten)]
    table: TableFlags,
    /// Give each task of an array its own line
    #[arg(long)]
    array: bool,
    /// Print the script of each job that --jobs names
    #[arg(short = 'B', long, requires = "jobs")]
    batch_script: bool,
    /// Print only the id, state and exit code
    #[arg(short, long)]
    brief: bool,
    /// This cluster, or a real Slurm that clusters.conf names
    #[arg(short = 'M', long, value_name = "NAMES")]
    clusters: Option<String>,
    /// Use this in place of | in parsable output
    #[arg(long, value_name = "TEXT")]
    delimiter: Option<String>,
    /// Print the environment of each job that --jobs names
    #[arg(long, requires = "jobs")]
    env_vars: bool,
    /// Fill in the patterns of StdIn, StdOut and StdErr
    #[arg(long)]
    expand_patterns: bool,
    /// Columns by name, such as JobID,JobName%30,MaxRSS
    #[arg(short = 'o', long, alias = "fields")]
    format: Vec<String>,
    /// List the names of the columns
    #[arg(short = 'e', long)]
    helpformat: bool,
    /// Print most of the columns
    #[arg(short, long)]
    long: bool,
    /// Print sizes in the units that they are kept in
    #[arg(long)]
    noconvert: bool,
    /// Cut times to fit between --starttime and --endtime
    #[arg(short = 'T', long)]
    truncate: bool,
    /// Print sizes in K, M, G, T or P
    #[arg(long, value_parser = parse_unit)]
    units: Option<Unit>,
    #[arg(hide = true)]
    operands: Vec<String>,
}

impl Flags for Sacct {}

fn parse_unit(text: &str) -> Result<Unit, &'static str> {
    text.chars().next().and_then(Unit::from_letter).ok_or("it is not one of K, M, G, T and P")
}

pub fn definition() -> Command {
    flags::definition::<Sacct>()
}

pub fn run(words: Vec<OsString>) -> Result<(), EarlyExit> {
    let flags: Sacct = flags::parse(words)?;
    let mut out = Output::new();
    match &flags.operands[..] {
        [] if flags.helpformat => Column::list(&sacct::all(), &mut out),
        [] => flags.list(&mut out)?,
        strays => {
            return Err(EarlyExit::error(format_args!(
                "Unknown arguments:\n {}",
                strays.join("\n ")
            )));
        }
    }
    out.print()
}

impl Sacct {
    fn format(&self) -> String {
        let built_in = [(self.brief, sacct::BRIEF_FORMAT), (self.long, sacct::LONG_FORMAT)]
            .into_iter()
            .filter(|it| it.0);
        let given: Vec<_> =
            built_in.map(|it| it.1).chain(self.format.iter().map(String::as_str)).collect();
        match given.is_empty() {
            true => {
                invocation::variable("SACCT_FORMAT").unwrap_or_else(|| sacct::DEFAULT_FORMAT.into())
            }
            false => given.join(","),
        }
    }

    fn list(&self, out: &mut Output) -> Result<(), EarlyExit> {
        let query = self.selection.query()?;
        let mut connection = Connection::open(self.clusters.as_deref())?;
        let (history, mut pages) = HistoryPages::open(&mut connection, query.request.clone())?;
        let mut context = ListingContext::new(history.header).unconverted(self.noconvert);
        context.scale = self.units.map_or(context.scale, Scale::To);
        let window = self.truncate.then(|| query.window.clone());
        let options =
            RowOptions { qos_ids: history.qos_ids, window, expand_patterns: self.expand_patterns };
        let mut document = self.json.is_json().then(|| LongList::new(self.json.syntax(), "jobs"));
        let mut header = !self.table.noheader;
        while let Some(records) = pages.next(&mut connection)? {
            let jobs = records.iter().map(|record| job_row(record, &context, &options));
            let mut jobs = jobs.filter(|row| query.admits(row));
            if self.batch_script || self.env_vars {
                document = None;
                jobs.try_for_each(|row| self.print_contents(out, &mut connection, row.job))?;
            } else if let Some(list) = &mut document {
                jobs.for_each(|row| list.add(out, json::record::job(row.job, row.steps)));
            } else {
                let rows = Vec::from_iter(jobs.flat_map(|row| self.rows(row, &query.ids)));
                self.layout()?.table(out, std::mem::take(&mut header), &rows);
            }
            out.print()?;
        }
        document.into_iter().for_each(|list| list.end(out, &context));
        Ok(())
    }

    fn layout<'r>(&self) -> Result<Layout<Row<'r>>, EarlyExit> {
        let style = self.table.style(self.delimiter.as_deref());
        Layout::ruled(&self.format(), &sacct::all(), style)
            .map_err(|name| EarlyExit::error(format_args!("Invalid field requested: \"{name}\"")))
    }

    fn print_contents(
        &self,
        out: &mut Output,
        connection: &mut Connection,
        job: JobInfo,
    ) -> Result<(), EarlyExit> {
        let (id, title) =
            (job.id.into(), if self.env_vars { "Environment used" } else { "Batch Script" });
        let text = match self.env_vars {
            _ if !job.is_batch() => b"NONE\n".into(),
            true => connection.call(ReadContext(id))?.assignments(b'\n'),
            false => connection.call(ReadScript(id))?.0,
        };
        out.line(format_args!("{title} for {}\n{:-<80}", job.label(), ""));
        out.passage(&text);
        out.line("");
        Ok(())
    }

    /// A job's rows, and then those of its steps.
    fn rows<'a>(&self, row: Row<'a>, ids: &[JobRef]) -> impl Iterator<Item = Row<'a>> {
        let tasks = row.job.spread(self.array).map(move |job| Row { job, ..row });
        let steps = row.steps.iter().map(move |step| Row { step: Some(step), ..row });
        tasks.chain(steps).filter(move |row| row.job.is_picked(ids, row.step.map(|step| step.id)))
    }
}

fn job_row<'a>(
    record: &'a JobRecord,
    context: &'a ListingContext,
    options: &'a RowOptions,
) -> Row<'a> {
    Row { options, job: JobInfo::new(&record.job, context), steps: &record.steps, step: None }
}
