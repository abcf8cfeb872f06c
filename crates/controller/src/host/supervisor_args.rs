//! How a supervisor is executed, and what it is told.

use std::ffi::OsStr;
use std::io;
use std::os::fd::AsFd;

use serde::{Deserialize, Serialize};
use slotline_model::{AttributesId, JobId, Seconds};
use slotline_runtime::detach::Detached;

use super::state_dir::StateDir;
use super::supervisor_locks::SupervisorLocks;
use crate::attempts::AttemptEvent;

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
    /// Those of the command that it descends from, in a personal cluster.
    #[serde(default)]
    pub attributes: Option<AttributesId>,
    /// How long its jobs may take to end at a shutdown.
    #[serde(default)]
    pub kill_wait: Seconds,
    /// Its jobs give way to the host's other processes.
    #[serde(default)]
    pub yields: bool,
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
