//! slotline wait: shows the status until the end, and exits with the result.

use clap::Args;
use indicatif::{ProgressBar, ProgressStyle};
use slotline_formats::exit::EarlyExit;
use slotline_model::{Exit, JobRef};
use slotline_protocol::{Counts, DescribeProgress, ProgressView};
use slotline_syntax::job_ref;

use super::polling::Pace;
use super::status;
use crate::connection::Connection;

/// Wait for jobs to end, say how they did, and exit with 0 only if all completed
///
/// Otherwise the status is the highest exit code among them, or 1. Of a task that was rerun, the last
/// run counts. Interrupting it leaves the jobs alone.
#[derive(Args)]
#[command(after_help = "Example:\n  slotline wait 7 8 && ./report.sh")]
pub(super) struct Wait {
    /// Jobs, arrays or some of their tasks [default: all of yours that are live, or else the last]
    #[arg(value_parser = job_ref::parse)]
    pub(super) jobs: Vec<JobRef>,
    /// Print nothing
    #[arg(short, long, conflicts_with = "json")]
    pub(super) quiet: bool,
    /// Print the result as JSON
    #[arg(long)]
    pub(super) json: bool,
}

impl Wait {
    pub(super) fn run(self) -> Result<(), EarlyExit> {
        self.watch(&mut Connection::open(None)?)
    }

    pub(super) fn watch(self, connection: &mut Connection) -> Result<(), EarlyExit> {
        connection.client.outlast_upgrades();
        let display = if self.quiet { ProgressBar::hidden() } else { ProgressBar::no_length() };
        display.set_style(ProgressStyle::with_template("{msg}").map_err(EarlyExit::error)?);
        let jobs = if self.jobs.is_empty() { own_jobs(connection)? } else { self.jobs };
        let request = DescribeProgress { jobs, pipelines: false, ends: !display.is_hidden() };
        let (mut pace, mut last) = (Pace::new(), Counts::default());
        let view = loop {
            let view = status::ask(connection, &request)?;
            let counts: Counts = view.stages.iter().map(|it| it.counts).sum();
            if !counts.is_under_way() {
                break view;
            }
            if !display.is_hidden() {
                display.set_message(status::report(&view).text());
            }
            pace.rest(std::mem::replace(&mut last, counts) != counts);
        };
        display.finish_and_clear();
        if !self.quiet {
            status::print(&view, self.json)?;
        }
        Err(EarlyExit::silent(result(&view)))
    }
}

fn own_jobs(connection: &mut Connection) -> Result<Vec<JobRef>, EarlyExit> {
    let mut stages = status::ask(connection, &DescribeProgress::default())?.stages;
    if stages.iter().any(|it| it.counts.is_under_way()) {
        stages.retain(|it| it.counts.is_under_way());
    } else {
        let last = stages.into_iter().max_by_key(|it| it.sample.array_id());
        stages = vec![last.ok_or_else(|| EarlyExit::error("you have had no job in the last day"))?];
    }
    Ok(stages.into_iter().map(|it| it.id).collect())
}

fn result(view: &ProgressView) -> u8 {
    let failed = view.stages.iter().flat_map(|it| &it.failures).flat_map(|it| &it.examples);
    let codes = failed.map(|job| if let Exit::Code(code @ 1..) = job.exit { code } else { 1 });
    let stuck = view.stages.iter().any(|it| it.counts.stuck > 0);
    codes.fold(stuck.into(), u8::max)
}
