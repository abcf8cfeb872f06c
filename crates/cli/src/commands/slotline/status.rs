//! slotline status: how far an array or a pipeline has come, and what has failed.

use clap::Args;
use slotline_formats::exit::EarlyExit;
use slotline_formats::output::print_line;
use slotline_model::JobRef;
use slotline_protocol::{DescribeProgress, ProgressView, Refusal};
use slotline_syntax::job_ref;
use slotline_views::phrases::Calendar;
use slotline_views::status::Report;

use super::logs::tail;
use crate::connection::Connection;

/// Sum up an array or a pipeline: how much is done, when it will end, and what has failed
#[derive(Args)]
#[command(after_help = "Example:\n  slotline status 7")]
pub(super) struct Status {
    /// Any job of a pipeline, or some tasks of an array [default: your jobs of the last day]
    #[arg(value_parser = job_ref::parse)]
    job: Option<JobRef>,
    /// Print the same as JSON
    #[arg(long)]
    json: bool,
}

impl Status {
    pub(super) fn run(self) -> Result<(), EarlyExit> {
        let request =
            DescribeProgress { jobs: Vec::from_iter(self.job), pipelines: true, ends: true };
        print(&ask(&mut Connection::open(None)?, &request)?, self.json)
    }
}

pub(super) fn ask(
    connection: &mut Connection,
    request: &DescribeProgress,
) -> Result<ProgressView, EarlyExit> {
    connection.call(request.clone()).map_err(|refusal| match (refusal, &request.jobs[..]) {
        (Refusal::UnknownJob, [job]) => no_such(job),
        (Refusal::UnknownJob, _) => EarlyExit::error("one of those jobs does not exist"),
        (other, _) => other.into(),
    })
}

pub(super) fn no_such(job: &JobRef) -> EarlyExit {
    EarlyExit::error(format_args!("there is no job {}", job_ref::write(job)))
}

pub(super) fn report(view: &ProgressView) -> Report<'_> {
    Report { view, calendar: Calendar::local(view.now), last_words: tail::last_words }
}

pub(super) fn print(view: &ProgressView, json: bool) -> Result<(), EarlyExit> {
    match json {
        true => print_line(format_args!("{:#}", report(view).json())),
        false => print_line(report(view).text()),
    }
}
