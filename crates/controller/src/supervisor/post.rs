//! What a supervisor keeps from one job to the next: its locks, and a desk for a script and socket.

use std::cell::Cell;
use std::fs::{self, File};
use std::io::{self, Write};
use std::os::unix::fs::{OpenOptionsExt, fchown};
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::PathBuf;

use slotline_model::{Config, Confinement, Custody, Identity, RawText};
use slotline_runtime::cgroup::Hierarchy;
use slotline_runtime::processes::Mark;
use slotline_runtime::task::Credentials;
use slotline_runtime::{heap, host, sockets, systemd, users};

use super::attempt::enclosure;
use crate::host::{Folder, Presence, Site};

/// Scripts test for this name to tell that they run as a job.
const SCRIPT: &str = "slurm_script";

pub struct Post {
    pub site: Site,
    pub presence: Presence,
    pub listener: UnixListener,
    /// The listener has been found ready.
    pub knocked: Cell<bool>,
    pub boot: String,
    delegated: bool,
    desk: u32,
    desk_path: PathBuf,
}

impl Post {
    pub fn take(site: Site, presence: Presence) -> io::Result<Self> {
        let desk = presence.take_desk()?;
        let desk_path = site.folder.create_desk(desk)?;
        let listener = sockets::listen(&desk_path, Folder::SOCKET)?;
        Ok(Self {
            site,
            presence,
            listener,
            knocked: Cell::new(false),
            boot: host::boot_id(),
            delegated: systemd::has_own_scope(),
            desk,
            desk_path,
        })
    }

    pub fn next_caller(&self) -> Option<UnixStream> {
        let caller = self.knocked.get().then(|| self.listener.accept().ok()).flatten();
        self.knocked.set(caller.is_some());
        caller.map(|(stream, _)| stream)
    }

    /// For a new attempt.
    pub fn custody(&self, config: &Config) -> Custody {
        let (mark, hierarchy) = (Mark::random().0, self.hierarchy(config).unwrap_or_default());
        let cgroups =
            hierarchy.bases().iter().map(|base| base.join(enclosure::name(mark)).into()).collect();
        Custody { boot: self.boot.clone(), desk: self.desk, mark, cgroups }
    }

    /// With no cgroup.conf, a scope that systemd has delegated is still used to measure and clear.
    pub fn confinement(&self, config: &Config) -> Option<Confinement> {
        config.execution.confinement.clone().or_else(|| self.delegated.then(Confinement::default))
    }

    pub fn hierarchy(&self, config: &Config) -> Option<Hierarchy> {
        self.confinement(config).map(|rules| Hierarchy::find(rules.version))
    }

    /// None where the job is this process's own user's, as in a personal cluster.
    pub fn credentials(&self, owner: &Identity) -> Option<Credentials> {
        let needed = self.site.folder.socket.is_some() || owner.uid != users::current_uid();
        needed.then(|| Credentials { uid: owner.uid, gid: owner.gid, groups: users::groups(owner) })
    }

    /// For another user it is always a new file, since the last job's owner may have theirs open.
    pub fn lay_out_script(
        &self,
        text: &RawText,
        owner: Option<&Credentials>,
    ) -> io::Result<PathBuf> {
        let path = self.desk_path.join(SCRIPT);
        if owner.is_none() && fs::read(&path).is_ok_and(|laid_out| laid_out == text.as_bytes()) {
            return Ok(path);
        }
        self.clear_desk();
        let mut file = File::options().write(true).create_new(true).mode(0o700).open(&path)?;
        file.write_all(text.as_bytes())?;
        owner.map(|owner| fchown(&file, Some(owner.uid.0), Some(owner.gid.0))).transpose()?;
        Ok(path)
    }

    pub fn clear_desk(&self) {
        let _ = fs::remove_file(self.desk_path.join(SCRIPT));
    }

    /// Gives back the memory that a pass took, before a long wait.
    pub fn rest(&self) {
        let _ = self.site.store().map(|store| store.rest());
        heap::release();
    }
}
