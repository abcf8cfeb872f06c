//! What a supervisor keeps from one job to the next: its locks, and a folder for a script and socket.

use std::cell::Cell;
use std::fs::{self, File};
use std::io::{self, Write};
use std::os::unix::fs::{OpenOptionsExt, fchown};
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::PathBuf;

use slotline_model::{Config, Confinement, Identity, RawText, SupervisorInfo};
use slotline_runtime::cgroup::Hierarchy;
use slotline_runtime::processes::Mark;
use slotline_runtime::task::Credentials;
use slotline_runtime::{heap, host, sockets, systemd, users};

use slotline_controller::host::{Controller, StateDir, SupervisorLocks};

/// Scripts test for this name to tell that they run as a job.
const SCRIPT: &str = "slurm_script";

pub(crate) struct Handles {
    pub controller: Controller,
    pub locks: SupervisorLocks,
    pub listener: UnixListener,
    /// The listener has been found ready.
    pub listener_ready: Cell<bool>,
    pub boot: String,
    delegated: bool,
    dir: u32,
    dir_path: PathBuf,
}

impl Handles {
    pub(crate) fn take(controller: Controller, locks: SupervisorLocks) -> io::Result<Self> {
        let dir = locks.lock_free_dir()?;
        let dir_path = controller.state_dir.create_supervisor_dir(dir)?;
        let listener = sockets::listen(&dir_path, StateDir::SOCKET)?;
        Ok(Self {
            controller,
            locks,
            listener,
            listener_ready: Cell::new(false),
            boot: host::boot_id(),
            delegated: systemd::has_own_scope(),
            dir,
            dir_path,
        })
    }

    pub(crate) fn accept(&self) -> Option<UnixStream> {
        let caller = self.listener_ready.get().then(|| self.listener.accept().ok()).flatten();
        self.listener_ready.set(caller.is_some());
        caller.map(|(stream, _)| stream)
    }

    /// For a new attempt.
    pub(crate) fn supervisor(&self, config: &Config) -> SupervisorInfo {
        let (mark, hierarchy) = (Mark::random().0, self.hierarchy(config).unwrap_or_default());
        let cgroups =
            hierarchy.bases().iter().map(|base| base.join(cgroup_name(mark)).into()).collect();
        SupervisorInfo { boot: self.boot.clone(), dir: self.dir, mark, cgroups }
    }

    /// With no cgroup.conf, a scope that systemd has delegated is still used to measure and clear.
    pub(crate) fn confinement(&self, config: &Config) -> Option<Confinement> {
        config.execution.confinement.clone().or_else(|| self.delegated.then(Confinement::default))
    }

    pub(crate) fn hierarchy(&self, config: &Config) -> Option<Hierarchy> {
        self.confinement(config).map(|rules| Hierarchy::find(rules.version))
    }

    /// None where the job is this process's own user's, as in a personal cluster.
    pub(crate) fn credentials(&self, owner: &Identity) -> Option<Credentials> {
        let needed =
            self.controller.state_dir.socket.is_some() || owner.uid != users::current_uid();
        needed.then(|| Credentials { uid: owner.uid, gid: owner.gid, groups: users::groups(owner) })
    }

    /// For another user it is always a new file, since the last job's owner may have theirs open.
    pub(crate) fn write_script(
        &self,
        text: &RawText,
        owner: Option<&Credentials>,
    ) -> io::Result<PathBuf> {
        let path = self.dir_path.join(SCRIPT);
        if owner.is_none() && fs::read(&path).is_ok_and(|written| written == text.as_bytes()) {
            return Ok(path);
        }
        self.remove_script();
        let mut file = File::options().write(true).create_new(true).mode(0o700).open(&path)?;
        file.write_all(text.as_bytes())?;
        owner.map(|owner| fchown(&file, Some(owner.uid.0), Some(owner.gid.0))).transpose()?;
        Ok(path)
    }

    pub(crate) fn remove_script(&self) {
        let _ = fs::remove_file(self.dir_path.join(SCRIPT));
    }

    /// Gives back the memory that a pass took, before a long wait.
    pub(crate) fn rest(&self) {
        let _ = self.controller.store().map(|store| store.rest());
        heap::release();
    }
}

/// Of an attempt's cgroup, which is thus known before it is made.
pub(crate) fn cgroup_name(mark: u64) -> String {
    format!("slotline-{mark:x}")
}
