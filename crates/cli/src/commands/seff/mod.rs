//! seff, which is also `slotline efficiency`: what a job used against what it was given.

use std::ffi::OsString;

use clap::{Command, Parser};
use slotline_formats::exit::EarlyExit;
use slotline_formats::info::{JobInfo, ListingContext};
use slotline_formats::output::Output;
use slotline_formats::seff;
use slotline_protocol::{JobFilter, ListHistory};

use crate::connection::Connection;
use crate::flags::{self, Flags};

/// Compare the CPU time, memory and time that a job used with what it asked for
#[derive(Parser)]
#[command(name = "seff")]
pub(crate) struct Seff {
    /// Jobs, or tasks such as 7_3. An array stands for all its tasks
    #[arg(required = true, value_name = "IDS")]
    jobs: Vec<String>,
}

impl Flags for Seff {}

pub fn definition() -> Command {
    flags::definition::<Seff>()
}

pub fn run(words: Vec<OsString>) -> Result<(), EarlyExit> {
    flags::parse::<Seff>(words)?.run()
}

impl Seff {
    pub(crate) fn run(self) -> Result<(), EarlyExit> {
        let ids = flags::job_refs(&self.jobs)
            .map_err(|id| EarlyExit::error(format_args!("Invalid job id: {id}")))?;
        let filter = JobFilter { ids, ..JobFilter::default() };
        let history = Connection::open(None)?.call(ListHistory {
            filter,
            steps: true,
            ..Default::default()
        })?;
        if history.records.is_empty() {
            return Err(EarlyExit::plain("Job not found.").with_status(2));
        }
        let (context, mut out) = (ListingContext::new(history.header), Output::new());
        for (place, record) in history.records.iter().enumerate() {
            let job = JobInfo::new(&record.job, &context);
            out.repeat(b'\n', place.min(1));
            seff::write(&mut out, job, &record.steps);
        }
        out.print()
    }
}
