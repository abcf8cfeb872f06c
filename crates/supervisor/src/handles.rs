//! What a supervisor keeps from one job to the next: its locks, and a folder for a script and socket.

use std::cell::Cell;
use std::fs::{self, File, Permissions};
use std::io::{self, ErrorKind, Write};
use std::os::unix::fs::{OpenOptionsExt, PermissionsExt, fchown};
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::PathBuf;

use slotline_controller::host::{Controller, StateDir, SupervisorLocks};
use slotline_model::{Config, Confinement, Identity, RawText, SupervisorInfo};
use slotline_runtime::cgroup::Hierarchy;
use slotline_runtime::errors::{self, OrLog};
use slotline_runtime::processes::Mark;
use slotline_runtime::task::Credentials;
use slotline_runtime::{heap, host, pid_namespace, pidfds, sockets, systemd, users};

/// Scripts test for this name to tell that they run as a job.
const SCRIPT: &str = "slurm_script";

pub(crate) struct Handles {
    pub controller: Controller,
    pub locks: SupervisorLocks,
    /// None until its folder has been made.
    pub listener: Option<UnixListener>,
    /// The listener has been found ready.
    pub listener_ready: Cell<bool>,
    pub boot: String,
    pid_namespace: Option<u64>,
    pid_namespace_created: Option<u64>,
    /// It is in a scope of its own, which systemd has delegated.
    pub delegated: bool,
    dir: u32,
    dir_path: PathBuf,
}

impl Handles {
    pub(crate) fn open(controller: Controller, locks: SupervisorLocks) -> io::Result<Self> {
        let dir = locks.lock_free_dir()?;
        let pid_namespace = pidfds::pid_namespace().or_log("identify the PID namespace");
        let may_end = pid_namespace != Some(pid_namespace::HOST);
        Ok(Self {
            dir_path: controller.state_dir.supervisor_dir(dir),
            controller,
            locks,
            listener: None,
            listener_ready: Cell::new(false),
            boot: host::boot_id(),
            pid_namespace,
            pid_namespace_created: may_end.then(pid_namespace::created).flatten(),
            delegated: systemd::has_own_scope(),
            dir,
        })
    }

    /// Makes its folder and its socket, or makes them again if they have been removed.
    pub(crate) fn listen(&mut self) -> io::Result<()> {
        if self.listener.is_none() || !self.dir_path.join(StateDir::SOCKET).exists() {
            let made = self.controller.state_dir.create_supervisor_dir(self.dir);
            let listener = made.and_then(|()| sockets::listen(&self.dir_path, StateDir::SOCKET));
            self.listener = Some(listener.map_err(errors::naming(&self.dir_path))?);
        }
        Ok(())
    }

    pub(crate) fn accept(&self) -> Option<UnixStream> {
        let listener = self.listener.as_ref().filter(|_| self.listener_ready.get())?;
        let accepted = match listener.accept() {
            Err(error) if error.kind() == ErrorKind::WouldBlock => None,
            accepted => accepted.or_log("accept a connection to a supervisor"),
        };
        self.listener_ready.set(accepted.is_some());
        accepted.map(|(stream, _)| stream)
    }

    /// For a new attempt.
    pub(crate) fn supervisor_info(&self, config: &Config) -> SupervisorInfo {
        let (mark, hierarchy) = (Mark::random().0, self.hierarchy(config).unwrap_or_default());
        let cgroups =
            hierarchy.bases().iter().map(|base| base.join(cgroup_name(mark)).into()).collect();
        SupervisorInfo {
            boot: self.boot.clone(),
            dir: self.dir,
            mark,
            cgroups,
            pid: Some(std::process::id()),
            pid_namespace: self.pid_namespace,
            pid_namespace_created: self.pid_namespace_created,
            changes: 0,
        }
    }

    /// With no cgroup.conf, a scope that systemd has delegated is still used to measure and clear.
    pub(crate) fn confinement(&self, config: &Config) -> Option<Confinement> {
        config.execution.confinement.clone().or_else(|| self.delegated.then(Confinement::default))
    }

    pub(crate) fn hierarchy(&self, config: &Config) -> Option<Hierarchy> {
        self.confinement(config).map(|rules| Hierarchy::find(rules.version))
    }

    /// False where the job is this process's own user's, as in a personal cluster.
    pub(crate) fn changes_user(&self, owner: &Identity) -> bool {
        self.controller.state_dir.socket.is_some() || owner.uid != users::current_uid()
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
        let write = || {
            let mut file = File::options().write(true).create_new(true).mode(0o700).open(&path)?;
            file.write_all(text.as_bytes())?;
            owner.map_or(Ok(()), |owner| fchown(&file, Some(owner.uid.0), Some(owner.gid.0)))
        };
        write().map_err(errors::naming(&path))?;
        Ok(path)
    }

    /// A file for the job's processes to read, whoever they run as.
    pub(crate) fn write_public(&self, name: &str, text: &str) -> io::Result<PathBuf> {
        let path = self.dir_path.join(name);
        let readable = || fs::set_permissions(&path, Permissions::from_mode(0o644));
        fs::write(&path, text).and_then(|()| readable()).map_err(errors::naming(&path))?;
        Ok(path)
    }

    pub(crate) fn remove_script(&self) {
        let path = self.dir_path.join(SCRIPT);
        if self.listener.is_some() {
            errors::unless_missing(fs::remove_file(&path))
                .or_log(format_args!("remove {}", path.display()));
        }
    }

    /// Gives back the memory that a pass took, before a long wait.
    pub(crate) fn release_memory(&self) {
        self.controller.release_memory();
        heap::release();
    }
}

/// Of an attempt's cgroup, which is thus known before it is made.
pub(crate) fn cgroup_name(mark: u64) -> String {
    format!("slotline-{mark:x}")
}
