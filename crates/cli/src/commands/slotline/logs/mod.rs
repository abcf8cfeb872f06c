//! slotline logs: shows or follows the output of a job, a task or a whole array.

mod file;
pub(super) mod tail;

use std::collections::HashMap;
use std::io;
use std::time::Duration;

use clap::Args;
use serde_json::json;
use slotline_formats::exit::EarlyExit;
use slotline_formats::output::Output;
use slotline_formats::stderr;
use slotline_model::{Job, JobRef, Progress, RawText, TaskSet};
use slotline_protocol::{JobFilter, ListHistory};
use slotline_runtime::descriptors::{self, Interest};
use slotline_syntax::job_ref;

use super::polling::Pace;
use super::status;
use crate::connection::Connection;

/// How much is read at a time. A longer line is shown in parts.
const CHUNK: u64 = 1 << 20;

/// Show a job's output, or follow it until the job ends
#[derive(Args)]
#[command(after_help = "Example:\n  slotline logs -f 7_3")]
pub(super) struct Logs {
    /// A job, an array or some of its tasks: 7, 8_3. Lines of several tasks begin with their ids
    #[arg(value_parser = job_ref::parse)]
    job: JobRef,
    /// Wait for it to start, and go on until it ends
    #[arg(short, long)]
    follow: bool,
    /// Print a JSON object for each line
    #[arg(long)]
    json: bool,
}

struct Reader {
    flags: Logs,
    labelled: bool,
    /// How much of each file has been shown. Tasks may share one.
    offsets: HashMap<RawText, u64>,
    failures: stderr::WorstStatus,
}

impl Logs {
    pub(super) fn run(self) -> Result<(), EarlyExit> {
        let (mut connection, mut wanted, mut pace) =
            (Connection::open(None)?, self.job.clone(), Pace::new());
        connection.client.outlast_upgrades();
        let mut jobs = records(&mut connection, &wanted)?;
        self.check(&jobs)?;
        let labelled = jobs.iter().map(Job::count).sum::<u64>() > 1;
        let mut reader =
            Reader { flags: self, labelled, offsets: HashMap::new(), failures: Default::default() };
        loop {
            let before: u64 = reader.offsets.values().sum();
            jobs.iter().filter(|job| job.run.is_some()).try_for_each(|job| reader.show(job))?;
            jobs.retain(|job| job.ended.is_none() && job.dependency_progress() != Progress::Failed);
            let unread = descriptors::ready_within(&io::stdout(), Interest::HangUp, Duration::ZERO);
            if jobs.is_empty() || !reader.flags.follow || unread {
                return reader.failures.finish();
            }
            if let Some(first) = jobs.first().filter(|job| job.array.is_some()) {
                let sets = Vec::from_iter(
                    jobs.iter().flat_map(|job| &job.array).map(|it| it.tasks.to_set()),
                );
                let tasks = Some(TaskSet::from_ranges(sets.iter().flat_map(TaskSet::ranges)));
                wanted = JobRef { tasks, ..first.array_id().into() };
            }
            pace.rest(reader.offsets.values().sum::<u64>() != before);
            jobs = records(&mut connection, &wanted)?;
        }
    }

    fn check(&self, jobs: &[Job]) -> Result<(), EarlyExit> {
        let (first, id) =
            (jobs.first().ok_or_else(|| status::no_such(&self.job))?, job_ref::write(&self.job));
        let unstarted = jobs.iter().all(|job| job.run.is_none());
        let never =
            |job: &Job| job.ended.is_some() || job.dependency_progress() == Progress::Failed;
        let obstacle = match file::obstacle(first) {
            None if unstarted && jobs.iter().all(never) => "It never started.",
            None if unstarted && !self.follow => "It has not started. With -f, this waits for it.",
            None if unstarted => {
                stderr::hint(format_args!("job {id} has not started yet"));
                return Ok(());
            }
            None => return Ok(()),
            Some(obstacle) => obstacle,
        };
        Err(EarlyExit::error(format_args!("job {id} has no output to show. {obstacle}")))
    }
}

fn records(connection: &mut Connection, job: &JobRef) -> Result<Vec<Job>, EarlyExit> {
    let filter = JobFilter { ids: vec![job.clone()], ..JobFilter::default() };
    let history = connection.call(ListHistory { filter, ..ListHistory::default() })?;
    Ok(history.records.into_iter().map(|record| record.job).collect())
}

impl Reader {
    fn show(&mut self, job: &Job) -> Result<(), EarlyExit> {
        let (output, errors) = file::paths(job);
        for path in [output].into_iter().chain(errors) {
            loop {
                match self.next_lines(job, &path) {
                    Ok(lines) if lines.is_empty() => break,
                    Ok(lines) => self.print(job, &path, &lines)?,
                    // Its supervisor is about to make it.
                    Err(error)
                        if error.kind() == io::ErrorKind::NotFound && job.ended.is_none() =>
                    {
                        break;
                    }
                    Err(error) => {
                        let failure = EarlyExit::error(format_args!("cannot read {path}: {error}"));
                        if !self.labelled {
                            return Err(failure);
                        }
                        break self.failures.note(Err(failure));
                    }
                }
            }
        }
        Ok(())
    }

    /// What has been added to a file. A line that is still being written is kept back if it is to
    /// have a label, or to be a record.
    fn next_lines(&mut self, job: &Job, path: &RawText) -> io::Result<Vec<u8>> {
        let (mut file, length, written) = file::open(path.as_path())?;
        let growing = self.flags.follow && job.ended.is_none();
        // An earlier job's file of the same name is about to be emptied.
        if growing && job.started().is_some_and(|started| written < started.0 - 1) {
            return Ok(Vec::new());
        }
        let offset = self.offsets.entry(path.clone()).or_default();
        if length < *offset {
            *offset = 0;
        }
        let mut bytes = file::read(&mut file, *offset, CHUNK)?;
        let whole = bytes.iter().rposition(|byte| b"\n\r".contains(byte)).map(|last| last + 1);
        match whole {
            _ if bytes.len() as u64 == CHUNK => bytes.truncate(whole.unwrap_or(bytes.len())),
            _ if growing && (self.labelled || self.flags.json) => {
                bytes.truncate(whole.unwrap_or(0))
            }
            _ => {}
        }
        *offset += bytes.len() as u64;
        Ok(bytes)
    }

    fn print(&self, job: &Job, path: &RawText, bytes: &[u8]) -> Result<(), EarlyExit> {
        let (mut out, id) = (Output::new(), job_ref::of(job));
        let lines = bytes
            .split_inclusive(|&byte| byte == b'\n')
            .map(|it| it.strip_suffix(b"\n").unwrap_or(it));
        if self.flags.json {
            let record = |line| json!({ "job": id, "file": path.to_string(), "line": String::from_utf8_lossy(line) });
            lines.for_each(|line| out.line(record(line)));
        } else if self.labelled {
            let values = job.values().map(|it| format!(" {it}")).unwrap_or_default();
            for line in lines {
                out.text(format_args!("{id}{values}: "));
                out.log(
                    line.rsplit(|&byte| byte == b'\r')
                        .find(|it| !it.is_empty())
                        .unwrap_or_default(),
                );
                out.line("");
            }
        } else {
            out.log(bytes);
        }
        out.print()
    }
}
