//! Getting supervisors started.

use std::ffi::OsStr;
use std::io;
use std::os::fd::AsFd;

use serde::{Deserialize, Serialize};
use slotline_model::{JobId, Timestamp};
use slotline_runtime::bell::BellPull;
use slotline_runtime::detach::Detached;

use super::{Folder, Presence, Role, Site, liveness};
use crate::ledger::{Ledger, Report, Result};

/// What a supervisor is started with, beside its [`Presence`]. Releases pass it to later ones.
#[derive(Debug, Serialize, Deserialize)]
pub struct Mandate {
    pub folder: Folder,
    /// The job whose lock it inherits.
    pub job: Option<JobId>,
    /// What an earlier release has seen of that job, or of any step, and could not record.
    pub reports: Vec<Report>,
    /// A command started it, so it is still in that command's unit.
    pub first: bool,
}

impl Mandate {
    /// Any of the binaries becomes a supervisor when it is run under this name.
    const NAME: &str = "slotline-supervisor";
    const VARIABLE: &str = "SLOTLINE_MANDATE";

    /// That of this process, if it is a supervisor.
    pub fn received() -> Option<Self> {
        std::env::args_os().next().filter(|name| name == Self::NAME)?;
        serde_json::from_str(&std::env::var(Self::VARIABLE).ok()?).ok()
    }

    pub fn start(&self, program: &OsStr, presence: &Presence) -> io::Result<()> {
        // Jobs get none of these. They are for loading this same program the same way.
        let mut environment =
            Vec::from_iter(std::env::vars_os().filter(|(name, _)| name != Self::VARIABLE));
        environment.push((Self::VARIABLE.into(), serde_json::to_string(self)?.into()));
        let arguments = vec![Self::NAME.into(), self.folder.path.as_os_str().into()];
        Detached { program, arguments, environment, passed: vec![presence.as_fd()] }.start()
    }
}

/// Sees that every job which has resources gets a supervisor, and that one of them keeps time.
pub(super) fn see_to(site: &Site, ledger: &Ledger, alarm_was: Option<Timestamp>) -> Result<()> {
    // A sleeper that wakes too early only sleeps again. With nothing to wake for, it must leave.
    let sooner = ledger.wake_at() < alarm_was || alarm_was.is_none() && ledger.wake_at().is_some();
    if sooner && let Some(alarm) = BellPull::find(&site.folder.alarm())? {
        alarm.ring();
    }
    let jobs = liveness::unattended(site, ledger)?;
    if jobs.is_empty() && !liveness::lacks_sleeper(&site.folder, ledger)? {
        return Ok(());
    }
    // One that is idle takes a job, and then sees to the rest in its own turn.
    if let Some(bench) = BellPull::find(&site.folder.bench())? {
        bench.ring();
        return Ok(());
    }
    // A launch that fails is tried again by whoever next finds the job unattended.
    match site.role {
        Role::Supervisor => jobs.into_iter().for_each(|job| drop(launch(site, Some(job)))),
        // The command may be inside a job, whose limits and fate its child would share.
        Role::Command => match BellPull::find(&site.folder.doorbell())? {
            Some(doorbell) => doorbell.ring(),
            None => drop(launch(site, jobs.first().copied())),
        },
    }
    Ok(())
}

fn launch(site: &Site, job: Option<JobId>) -> io::Result<()> {
    let presence = Presence::new(&site.folder)?;
    job.map(|job| presence.attend(job)).transpose()?;
    let (folder, first) = (site.folder.clone(), site.role == Role::Command);
    // This very program, even if an upgrade has replaced its file.
    Mandate { folder, job, reports: Vec::new(), first }.start("/proc/self/exe".as_ref(), &presence)
}
