//! sstat: what the running steps of a job have used so far.

use std::ffi::OsString;
use std::fmt::Display;
use std::io;

use clap::{Command, Parser, arg};
use slotline_formats::exit::EarlyExit;
use slotline_formats::info::{JobInfo, ListingContext};
use slotline_formats::output::Output;
use slotline_formats::sstat::{self, Row};
use slotline_formats::stderr;
use slotline_formats::table::{Column, Layout};
use slotline_model::{Job, JobRef, Step, StepId};
use slotline_protocol::supervisor::{SupervisorReply, SupervisorRequest};
use slotline_protocol::{JobFilter, ListJobs};
use slotline_syntax::tres;

use crate::connection::Connection;
use crate::flags::output::TableFlags;
use crate::flags::{self, Flags, Support, support};

/// Show what the running steps of jobs have used so far
#[derive(Parser)]
#[command(name = "sstat", arg = support::verbose())]
#[command(arg = Support::Refused.mark(arg!(-i --pidformat "Use ps: the tasks are on this host")))]
struct Sstat {
    #[command(flatten)]
    table: TableFlags,
    /// Show every step of a job, and not only its first
    #[arg(short, long)]
    allsteps: bool,
    /// Columns by name, such as JobID,MaxRSS,AveCPU
    #[arg(short = 'o', long, alias = "fields")]
    format: Vec<String>,
    /// List the names of the columns
    #[arg(short = 'e', long)]
    helpformat: bool,
    /// Jobs or steps, such as 7,8.batch
    #[arg(short, long, value_name = "LIST")]
    jobs: Vec<String>,
    /// Print sizes in the units that they are kept in
    #[arg(long)]
    noconvert: bool,
    /// As --jobs
    #[arg(value_name = "JOB")]
    operands: Vec<String>,
}

impl Flags for Sstat {}

pub fn definition() -> Command {
    flags::definition::<Sstat>()
}

pub fn run(words: Vec<OsString>) -> Result<(), EarlyExit> {
    let (flags, mut out) = (flags::parse::<Sstat>(words)?, Output::new());
    if flags.helpformat {
        Column::list(&sstat::all(), &mut out);
        return out.print();
    }
    let format =
        if flags.format.is_empty() { sstat::DEFAULT_FORMAT.into() } else { flags.format.join(",") };
    let layout = Layout::ruled(&format, &sstat::all(), flags.table.style(None))
        .map_err(|name| EarlyExit::error(format_args!("Invalid field requested: \"{name}\"")))?;
    let wanted = flags::job_refs(flags.jobs.iter().chain(&flags.operands))
        .map_err(|word| EarlyExit::fatal(format_args!("Bad job/step specified: {word}")))?;
    if wanted.is_empty() {
        return Err(EarlyExit::error("You didn't give me any jobs to stat."));
    }
    let (mut connection, mut rows) = (Connection::open(None)?, Vec::new());
    for job in &wanted {
        // Slurm's sstat reports these and still succeeds.
        rows.extend(
            flags
                .rows(&mut connection, job)
                .inspect_err(|it| stderr::error(it))
                .unwrap_or_default(),
        );
    }
    layout.table(&mut out, !flags.table.noheader, &rows);
    out.print()
}

impl Sstat {
    fn rows(&self, connection: &mut Connection, wanted: &JobRef) -> Result<Vec<Row>, String> {
        let unknown = |cause: &dyn Display| {
            stderr::hint(cause);
            format!("couldn't get steps for JobId={}", wanted.id)
        };
        let filter = JobFilter {
            ids: vec![JobRef { step: None, ..wanted.clone() }],
            ..JobFilter::default()
        };
        let list = connection
            .call(ListJobs { filter, steps: false, unplanned: true })
            .map_err(|why| unknown(&why))?;
        let (context, mut rows) =
            (ListingContext::new(list.header).unconverted(self.noconvert), Vec::new());
        for job in list.jobs.iter().map(|view| &view.job).filter(|job| job.ended.is_none()) {
            let mut steps = measure(connection, job).map_err(|error| unknown(&error))?;
            steps.retain(|step| wanted.step.is_none_or(|id| id == step.id));
            if !self.allsteps {
                steps.sort_by_key(|step| (step.id == StepId::Batch, step.id));
                steps.truncate(1);
            }
            rows.extend(steps.into_iter().map(|step| Row {
                label: format!("{}.{}", JobInfo::new(job, &context).label(), step.label()),
                allocated: tres::write_by_name(context.tracked(&step.tres), context.scale),
                scale: context.scale,
                step,
            }));
        }
        if rows.is_empty() {
            Err(format!("No steps running for JobId={}", wanted.id))
        } else {
            Ok(rows)
        }
    }
}

/// Asks the job's supervisor. An error is why it gave no figures.
pub(crate) fn measure(connection: &Connection, job: &Job) -> io::Result<Vec<Step>> {
    let reply = connection.ask_supervisor(job, &SupervisorRequest::Measure(job.id));
    match reply.map_err(io::Error::other)? {
        Some(SupervisorReply::Measured(steps)) => Ok(steps),
        _ => Ok(Vec::new()),
    }
}
