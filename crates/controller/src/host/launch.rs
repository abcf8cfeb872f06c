//! Getting supervisors started.

use std::ffi::OsStr;
use std::io;
use std::os::fd::AsFd;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use slotline_model::{Job, JobId, JobState, Timestamp};
use slotline_runtime::detach::Detached;
use slotline_runtime::errors::{self, OrLog};
use slotline_runtime::host;
use slotline_runtime::wake_pipe::{self, Waker};

use super::liveness::Liveness;
use super::state_dir::StateDir;
use super::supervisor_locks::SupervisorLocks;
use crate::attempts::AttemptEvent;
use crate::{Result, Transaction};

/// A job that has waited so long has been launched in vain before, so `execve` is now waited for.
const CONFIRM_AFTER: Duration = Duration::from_secs(2);
/// How long a launch is retried while the host is short of processes, memory or descriptors.
const SHORTAGE_TIMEOUT: Duration = Duration::from_secs(30);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Command,
    Supervisor,
}

/// What a supervisor is started with, beside its [`SupervisorLocks`]. Releases pass it to later ones.
#[derive(Debug, Serialize, Deserialize)]
pub struct SupervisorArgs {
    #[serde(rename = "folder")]
    pub state_dir: StateDir,
    /// The job whose lock it inherits.
    pub job: Option<JobId>,
    /// What an earlier release has seen of that job, or of any step, and could not record.
    #[serde(rename = "reports")]
    pub events: Vec<AttemptEvent>,
    /// A command started it, so it is still in that command's unit.
    pub first: bool,
}

impl SupervisorArgs {
    /// Any of the binaries becomes a supervisor when it is run under this name.
    pub(super) const NAME: &str = "slotline-supervisor";
    const VARIABLE: &str = "SLOTLINE_MANDATE";

    /// Those of this process, if it is a supervisor.
    pub fn received() -> Option<io::Result<Self>> {
        std::env::args_os().next().filter(|name| name == Self::NAME)?;
        let text = std::env::var_os(Self::VARIABLE)?;
        Some(serde_json::from_slice(text.as_encoded_bytes()).map_err(Into::into))
    }

    /// With `confirm`, it returns only once the program has been executed.
    pub fn start(&self, program: &OsStr, locks: &SupervisorLocks, confirm: bool) -> io::Result<()> {
        // Jobs get none of these. They are for loading this same program the same way.
        let mut environment =
            Vec::from_iter(std::env::vars_os().filter(|(name, _)| name != Self::VARIABLE));
        environment.push((Self::VARIABLE.into(), serde_json::to_string(self)?.into()));
        let arguments = vec![Self::NAME.into(), self.state_dir.path.as_os_str().into()];
        let process = Detached { program, arguments, environment, passed: vec![locks.as_fd()] };
        if confirm { process.start_and_confirm() } else { process.start() }
    }
}

/// Whether a launch that has been failing for so long should be tried again, or its job given up.
pub fn is_worth_retrying(error: &io::Error, waited: Duration) -> bool {
    errors::is_disk_full(error) || errors::is_shortage(error) && waited < SHORTAGE_TIMEOUT
}

/// Tells the watcher if the next pass is due sooner than it was, or no longer due at all. A watcher
/// that wakes too early only sleeps again.
pub(super) fn update_watcher(
    state_dir: &StateDir,
    before: Option<Timestamp>,
    after: Option<Timestamp>,
) -> io::Result<()> {
    if after < before || before.is_none() && after.is_some() {
        Waker::open(&state_dir.watcher_pipe())?.iter().for_each(Waker::wake);
    }
    Ok(())
}

/// Sees that every job which has resources gets a supervisor, and that one of them keeps time.
/// Returns the jobs for which none can be started, each with the cause.
pub(super) fn ensure_supervisors(
    state_dir: &StateDir,
    role: Role,
    liveness: &Liveness,
    tx: &Transaction,
) -> Result<Vec<(JobId, String)>> {
    let mut jobs = liveness.unsupervised(tx)?;
    if jobs.is_empty() && !liveness.lacks_watcher(tx)? {
        return Ok(Vec::new());
    }
    // One that is idle takes a job and then sees to the rest, if it will test every lock.
    if Liveness::are_few(&tx.supervised_ids()?)
        && let Some(idle) = Waker::open(&state_dir.idle_pipe())?
    {
        idle.wake();
        return Ok(Vec::new());
    }
    if role == Role::Command {
        // The command may be inside a job, whose limits and fate its child would share.
        if leave_to_a_supervisor(state_dir)? {
            return Ok(Vec::new());
        }
        jobs.truncate(1);
        if jobs.is_empty() {
            launch(state_dir, role, None, false).or_log("start a supervisor to keep time");
        }
    }
    Ok(jobs.iter().filter_map(|job| Some((job.id, launch_for(state_dir, role, job)?))).collect())
}

/// False if there is none.
fn leave_to_a_supervisor(state_dir: &StateDir) -> io::Result<bool> {
    for pipe in [state_dir.watcher_pipe(), state_dir.first_release_pipe()] {
        if let Some(waker) = Waker::open(&pipe)? {
            waker.wake();
            return Ok(true);
        }
    }
    // The watcher has just gone, and whichever of these takes its place tests every lock.
    Ok(wake_pipe::has_wakers(&state_dir.watcher_pipe()))
}

/// Returns the cause if it fails for good. Otherwise whoever next finds the job unsupervised tries
/// again, as they always do for one whose processes have to be cleared away.
fn launch_for(state_dir: &StateDir, role: Role, job: &Job) -> Option<String> {
    let waited = Duration::from_secs(job.elapsed(host::now()).unsigned());
    let error = launch(state_dir, role, Some(job.id), waited >= CONFIRM_AFTER).err()?;
    tracing::error!("cannot start a supervisor for job {}: {error}", job.id);
    let for_good = job.state == JobState::Starting && !is_worth_retrying(&error, waited);
    for_good.then(|| format!("cannot start a supervisor: {error}"))
}

fn launch(state_dir: &StateDir, role: Role, job: Option<JobId>, confirm: bool) -> io::Result<()> {
    let locks = SupervisorLocks::new(state_dir)?;
    job.map(|job| locks.lock_job(job)).transpose()?;
    let (state_dir, first) = (state_dir.clone(), role == Role::Command);
    let args = SupervisorArgs { state_dir, job, events: Vec::new(), first };
    // This very program, even if an upgrade has replaced its file.
    args.start("/proc/self/exe".as_ref(), &locks, confirm)
}
