//! What lies where in a cluster's state folder.

use std::ffi::OsString;
use std::fs::{self, DirBuilder, Permissions};
use std::io;
use std::os::unix::fs::{DirBuilderExt, PermissionsExt};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use slotline_model::{Custody, JobId, RawText};
use slotline_runtime::{host, sockets};

use super::Channel;

/// Others may reach a name that they know, and list nothing. Every file but a supervisor's socket
/// is its owner's alone.
const PASSABLE: u32 = 0o711;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Folder {
    pub path: RawText,
    /// The socket that users reach it by, if the cluster is shared.
    pub socket: Option<RawText>,
}

impl Folder {
    pub(crate) const SOCKET: &str = "socket";

    pub(super) fn create(&self) -> io::Result<()> {
        match host::network_file_system(self.path.as_path()) {
            Some(kind) => Err(io::Error::other(format!("it is on {kind}, where SQLite is unsafe"))),
            None => self.make(&self.waiters()),
        }
    }

    /// Makes a supervisor's folder, where jobs find their script and its socket.
    pub(crate) fn create_desk(&self, number: u32) -> io::Result<PathBuf> {
        let desk = self.desk(number);
        self.make(&desk)?;
        // The state folder may have been made by hand.
        let opened = desk.ancestors().take(if self.socket.is_some() { 3 } else { 0 });
        opened
            .into_iter()
            .try_for_each(|it| fs::set_permissions(it, Permissions::from_mode(PASSABLE)))?;
        Ok(desk)
    }

    /// Opens a conversation with the supervisor that has a job.
    pub fn call_on(&self, custody: &Custody) -> io::Result<Channel> {
        Channel::asking(sockets::connect(&self.desk(custody.desk), Self::SOCKET)?)
    }

    /// The variable by which a job's commands find this cluster.
    pub fn variable(&self) -> (&'static str, OsString) {
        match &self.socket {
            Some(socket) => ("SLOTLINE_SOCKET", socket.as_os_str().into()),
            None => ("SLOTLINE_STATE", self.path.as_os_str().into()),
        }
    }

    /// The file whose `flock` writers queue on.
    pub(super) fn turnstile(&self) -> PathBuf {
        self.join("writers.lock")
    }

    /// The file whose bytes supervisors lock to show that they live.
    pub(crate) fn liveness(&self) -> PathBuf {
        self.join("supervisors.lock")
    }

    /// Every supervisor listens here, for jobs that need one.
    pub(crate) fn doorbell(&self) -> PathBuf {
        self.join("doorbell")
    }

    /// Those that have no job listen here too, and are asked first.
    pub(crate) fn bench(&self) -> PathBuf {
        self.join("bench")
    }

    /// One supervisor listens here, while jobs wait on the clock.
    pub(crate) fn alarm(&self) -> PathBuf {
        self.join("alarm")
    }

    pub(super) fn waiters(&self) -> PathBuf {
        self.join("waiters")
    }

    /// A command that waits for a job listens here. For srun and salloc that is their lease.
    pub(crate) fn waiter(&self, job: JobId) -> PathBuf {
        self.waiters().join(job.to_string())
    }

    fn make(&self, folder: &Path) -> io::Result<()> {
        let mode = if self.socket.is_some() { PASSABLE } else { 0o700 };
        DirBuilder::new().recursive(true).mode(mode).create(folder)
    }

    fn desk(&self, number: u32) -> PathBuf {
        self.join("supervisors").join(number.to_string())
    }

    fn join(&self, name: &str) -> PathBuf {
        self.path.as_path().join(name)
    }
}
