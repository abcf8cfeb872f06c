//! slotline restore.

use std::path::PathBuf;

use clap::Args;
use itertools::Itertools;
use slotline_controller::host::{Restored, Service};
use slotline_formats::exit::EarlyExit;
use slotline_formats::output::Output;
use slotline_model::JobId;

/// More ids than this are written to a file, and not printed.
const LONGEST_LIST: usize = 50;

/// Go back to a backup. Its unfinished jobs come back held, and no job id is given again
#[derive(Args)]
pub(super) struct Restore {
    /// A copy that slotline backup wrote. It is only read
    file: PathBuf,
    /// Go on from this job id, in place of a guess where the present store is lost
    #[arg(long, value_name = "ID", value_parser = clap::value_parser!(u32).range(1..1 << 31))]
    next_job_id: Option<u32>,
}

impl Restore {
    pub(super) fn run(self) -> Result<(), EarlyExit> {
        let restored = Service::local()?.restore(&self.file, self.next_job_id.map(JobId))?;
        let mut out = Output::new();
        out.line(format_args!("Restored {}.", self.file.display()));
        if restored.replaced.read_dir().is_ok_and(|mut files| files.next().is_some()) {
            out.line(format_args!(
                "The store that it replaced is kept in {}.",
                restored.replaced.display()
            ));
        }
        self.describe_ids(&restored, &mut out);
        describe_jobs(&restored, &mut out);
        out.print()
    }

    fn describe_ids(&self, restored: &Restored, out: &mut Output) {
        if let Some(last) = restored.last_id_found.filter(|_| self.next_job_id.is_none()) {
            out.line(format_args!(
                "The store was damaged, missing or another cluster's, so the last job id is not known. \
                 The highest found is {last}, and it is assumed that none reached {}.",
                restored.next_id
            ));
        }
        out.line(format_args!("The next job id is {}.", restored.next_id));
    }
}

fn describe_jobs(restored: &Restored, out: &mut Output) {
    let Restored { jobs, dropped, ended_since, .. } = restored;
    for (name, ids, text) in [
        ("dropped", dropped, "Waiting jobs that were submitted after the backup, and are gone"),
        (
            "ended",
            &jobs.ended,
            "Allocations and --no-requeue jobs that cannot come back, and are ended",
        ),
        (
            "finished",
            ended_since,
            "Jobs that had ended since the backup, and would run again if released",
        ),
    ] {
        if !ids.is_empty() {
            out.line(format_args!("{text}: {}", list(restored, name, ids)));
        }
    }
    if !jobs.held.is_empty() {
        out.line(
            "Unfinished jobs are held, since they may have run after the backup. To run them all:",
        );
        out.line(match list(restored, "held", &jobs.held) {
            List::Inline(ids) => format!("    scontrol release {ids}"),
            List::File(path) => format!("    xargs -a {path} scontrol release"),
        });
    }
}

enum List {
    Inline(String),
    /// Its name, quoted for a shell.
    File(String),
}

impl std::fmt::Display for List {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Inline(ids) => write!(formatter, "{ids}"),
            Self::File(path) => write!(formatter, "see {path}"),
        }
    }
}

/// A long list that cannot be written to its file is printed after all.
fn list(restored: &Restored, name: &str, ids: &[JobId]) -> List {
    let path = restored.replaced.join(format!("{name}-jobs"));
    let filed =
        ids.len() > LONGEST_LIST && std::fs::write(&path, ids.iter().join("\n") + "\n").is_ok();
    match shlex::try_quote(&path.to_string_lossy()) {
        Ok(path) if filed => List::File(path.into()),
        _ => List::Inline(ids.iter().join(",")),
    }
}
