//! sbcast: copies a file for a job. Its nodes share one file system, so one copy serves them all.

use std::ffi::OsString;
use std::fs::{self, File, FileTimes, Permissions};
use std::io;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use clap::{Command, Parser, arg};
use slotline_formats::exit::EarlyExit;
use slotline_formats::wording;
use slotline_model::{Job, JobRef, JobState, Refusal};
use slotline_protocol::{JobFilter, ListJobs};
use slotline_runtime::task::describe;
use slotline_syntax::{hostlist, job_ref};

use crate::connection::Connection;
use crate::flags::{self, Flags, Support, support};

const FAILURE: u8 = 255;

/// Copy a file to where a running job's tasks will look for it
#[derive(Parser)]
#[command(name = "sbcast", arg = support::verbose(), args = [
    arg!(-C --compress [LIBRARY] "There is no network between nodes").require_equals(true),
    arg!(--exclude <PATHS> "The libraries are already on every node"),
    arg!(-F --fanout <COUNT> "There is no network between nodes"),
    arg!(--"send-libs" [WHETHER] "The libraries are already on every node").require_equals(true),
    arg!(-s --size <SIZE> "There is no network between nodes"),
    arg!(-t --timeout <SECONDS> "There is no network between nodes"),
    arg!(--treewidth <COUNT> "There is no network between nodes"),
].map(|arg| Support::Needless.mark(arg)))]
struct Sbcast {
    /// Replace a file that exists
    #[arg(short, long)]
    force: bool,
    /// The job; by default the one that this runs in
    #[arg(short, long, value_name = "JOB[.STEP]")]
    jobid: Option<String>,
    /// Keep the file's times, as well as its mode
    #[arg(short, long)]
    preserve: bool,
    /// The file, and then the name of its copy
    #[arg(value_name = "FILE")]
    files: Vec<PathBuf>,
}

impl Flags for Sbcast {
    const VARIABLES: &[(&str, &str)] =
        &[("SBCAST_FORCE", "force"), ("SBCAST_PRESERVE", "preserve"), ("SLURM_JOB_ID", "jobid")];
}

pub fn definition() -> Command {
    flags::definition::<Sbcast>()
}

pub fn run(words: Vec<OsString>) -> Result<(), EarlyExit> {
    let flags: Sbcast = flags::parse(words)?;
    let [source, target] = &flags.files[..] else {
        let count = flags.files.len();
        return Err(EarlyExit::plain(format_args!("Need two file names, have {count} names"))
            .then(EarlyExit::plain("Try \"sbcast --help\" for more information")));
    };
    let id = flags.jobid.as_deref().ok_or_else(|| {
        EarlyExit::error(
            "Need a job id to run this command.  Run from within a Slurm job or use the --jobid option.",
        )
    })?;
    if target.as_os_str().as_encoded_bytes().ends_with(b"/") {
        return Err(EarlyExit::error("Target filename cannot be a directory."));
    }
    let file = File::open(source).map_err(|error| {
        let (name, cause) = (source.display(), describe(&error));
        EarlyExit::error(format_args!("Can't open `{name}`: {cause}")).with_status(FAILURE)
    })?;
    let job = running(&mut Connection::open(None)?, id).map_err(|why| {
        let cause = wording::refusal(&why);
        EarlyExit::error(format_args!("Slurm job {id} lookup error: {cause}")).with_status(FAILURE)
    })?;
    flags.copy(file, target).map_err(|error| {
        let nodes = hostlist::fold(job.nodes().iter().map(|grant| &grant.node));
        let status = error.raw_os_error().and_then(|it| it.try_into().ok()).unwrap_or(1);
        EarlyExit::error(format_args!("REQUEST_FILE_BCAST({nodes}): {}", describe(&error)))
            .with_status(status)
    })
}

fn running(connection: &mut Connection, id: &str) -> Result<Job, Refusal> {
    let id = job_ref::parse(id).map_err(|_| Refusal::UnknownJob)?;
    let filter = JobFilter { ids: vec![JobRef { step: None, ..id }], ..JobFilter::default() };
    let list = connection.call(ListJobs { filter, steps: false, unplanned: true })?;
    let job = list.jobs.into_iter().next().ok_or(Refusal::UnknownJob)?.job;
    match job.state {
        JobState::Pending => Err(Refusal::JobPending),
        JobState::Stopping(_) | JobState::Ended(_) => Err(Refusal::JobEnded),
        _ => Ok(job),
    }
}

impl Sbcast {
    /// The copy is renamed into place, since here the target may be the source, or a program that runs.
    fn copy(&self, mut source: File, target: &Path) -> io::Result<()> {
        let (facts, target) = (source.metadata()?, std::path::absolute(target)?);
        let folder = target.parent().unwrap_or(&target);
        // The library's error for a missing folder has no number.
        fs::metadata(folder)?;
        if self.force && fs::metadata(&target).is_ok_and(|it| !it.is_file()) {
            return Err(io::Error::other("The target is not a regular file"));
        }
        let mut copy = tempfile::NamedTempFile::new_in(folder)?;
        io::copy(&mut source, copy.as_file_mut())?;
        copy.as_file()
            .set_permissions(Permissions::from_mode(facts.permissions().mode() & 0o777))?;
        if self.preserve {
            let times =
                FileTimes::new().set_accessed(facts.accessed()?).set_modified(facts.modified()?);
            copy.as_file().set_times(times)?;
        }
        let placed =
            if self.force { copy.persist(&target) } else { copy.persist_noclobber(&target) };
        Ok(placed.map(drop)?)
    }
}
