//! Getting supervisors started.

use std::ffi::OsStr;
use std::io;
use std::os::fd::AsFd;

use serde::{Deserialize, Serialize};
use slotline_model::{JobId, Timestamp};
use slotline_runtime::detach::Detached;
use slotline_runtime::wake_pipe::Waker;

use super::{Controller, StateDir, SupervisorLocks, liveness};
use crate::{Result, Transaction, attempts::AttemptEvent};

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
    pub reports: Vec<AttemptEvent>,
    /// A command started it, so it is still in that command's unit.
    pub first: bool,
}

impl SupervisorArgs {
    /// Any of the binaries becomes a supervisor when it is run under this name.
    const NAME: &str = "slotline-supervisor";
    const VARIABLE: &str = "SLOTLINE_MANDATE";

    /// That of this process, if it is a supervisor.
    pub fn received() -> Option<Self> {
        std::env::args_os().next().filter(|name| name == Self::NAME)?;
        serde_json::from_str(&std::env::var(Self::VARIABLE).ok()?).ok()
    }

    pub fn start(&self, program: &OsStr, locks: &SupervisorLocks) -> io::Result<()> {
        // Jobs get none of these. They are for loading this same program the same way.
        let mut environment =
            Vec::from_iter(std::env::vars_os().filter(|(name, _)| name != Self::VARIABLE));
        environment.push((Self::VARIABLE.into(), serde_json::to_string(self)?.into()));
        let arguments = vec![Self::NAME.into(), self.state_dir.path.as_os_str().into()];
        Detached { program, arguments, environment, passed: vec![locks.as_fd()] }.start()
    }
}

/// Sees that every job which has resources gets a supervisor, and that one of them keeps time.
pub(super) fn ensure_supervisors(
    controller: &Controller,
    tx: &Transaction,
    alarm_was: Option<Timestamp>,
) -> Result<()> {
    // A sleeper that wakes too early only sleeps again. With nothing to wake for, it must leave.
    let sooner = tx.wake_at() < alarm_was || alarm_was.is_none() && tx.wake_at().is_some();
    if sooner && let Some(alarm) = Waker::open(&controller.state_dir.alarm())? {
        alarm.wake();
    }
    let jobs = liveness::unsupervised(controller, tx)?;
    if jobs.is_empty() && !liveness::lacks_sleeper(&controller.state_dir, tx)? {
        return Ok(());
    }
    // One that is idle takes a job, and then sees to the rest in its own turn.
    if let Some(bench) = Waker::open(&controller.state_dir.bench())? {
        bench.wake();
        return Ok(());
    }
    // A launch that fails is tried again by whoever next finds the job unsupervised.
    match controller.role {
        Role::Supervisor => jobs.into_iter().for_each(|job| drop(launch(controller, Some(job)))),
        // The command may be inside a job, whose limits and fate its child would share.
        Role::Command => match Waker::open(&controller.state_dir.doorbell())? {
            Some(doorbell) => doorbell.wake(),
            None => drop(launch(controller, jobs.first().copied())),
        },
    }
    Ok(())
}

fn launch(controller: &Controller, job: Option<JobId>) -> io::Result<()> {
    let locks = SupervisorLocks::new(&controller.state_dir)?;
    job.map(|job| locks.lock_job(job)).transpose()?;
    let (state_dir, first) = (controller.state_dir.clone(), controller.role == Role::Command);
    // This very program, even if an upgrade has replaced its file.
    SupervisorArgs { state_dir, job, reports: Vec::new(), first }
        .start("/proc/self/exe".as_ref(), &locks)
}
