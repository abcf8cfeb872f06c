//! What lies where in a cluster's state folder.

use std::ffi::OsString;
use std::fs::{self, DirBuilder, Permissions};
use std::io;
use std::os::unix::fs::{DirBuilderExt, MetadataExt, PermissionsExt, symlink};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use slotline_model::{AttributesId, JobId, RawText, Uid};
use slotline_protocol::Refusal;
use slotline_runtime::errors::{self, OrLog};
use slotline_runtime::wake_pipe::{WakePipe, Waker};
use slotline_runtime::{detach, host, users};
use slotline_store::Store;

/// Others may reach a name that they know, and list nothing. Every file but a supervisor's socket
/// is its owner's alone.
const PASSABLE: u32 = 0o711;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct StateDir {
    pub path: RawText,
    /// The socket that users reach it by, if the cluster is shared.
    pub socket: Option<RawText>,
}

impl StateDir {
    pub const SOCKET: &str = "socket";

    pub(super) fn create(&self) -> io::Result<()> {
        match host::network_file_system(self.path.as_path()) {
            Some(kind) => Err(io::Error::other(format!("it is on {kind}, where SQLite is unsafe"))),
            None => self.make(&self.waiters()),
        }
    }

    /// Makes a supervisor's folder, where jobs find their script and its socket.
    pub fn create_supervisor_dir(&self, number: u32) -> io::Result<()> {
        let dir = self.supervisor_dir(number);
        self.make(&dir)?;
        // The state folder may have been made by hand.
        let opened = dir.ancestors().take(if self.socket.is_some() { 3 } else { 0 });
        opened
            .into_iter()
            .try_for_each(|it| fs::set_permissions(it, Permissions::from_mode(PASSABLE)))?;
        Ok(())
    }

    /// The variable by which a job's commands find this cluster.
    pub fn variable(&self) -> (&'static str, OsString) {
        match &self.socket {
            Some(socket) => ("SLOTLINE_SOCKET", socket.as_os_str().into()),
            None => ("SLOTLINE_STATE", self.path.as_os_str().into()),
        }
    }

    /// The file whose `flock` writers queue on.
    pub(super) fn writers_lock(&self) -> PathBuf {
        self.join("writers.lock")
    }

    /// The file whose bytes the supervisors of the first release lock.
    pub(super) fn first_release_locks(&self) -> PathBuf {
        self.join("supervisors.lock")
    }

    /// The watcher listens here. Every other supervisor holds the writing end, which hangs up when
    /// there is no watcher.
    pub fn watcher_pipe(&self) -> PathBuf {
        self.join("watcher")
    }

    /// Supervisors that have no job listen here, and are asked first to take one.
    pub fn idle_pipe(&self) -> PathBuf {
        self.join("idle")
    }

    /// Where submitters differ, a supervisor that can start the jobs of this kind listens here.
    pub(super) fn launcher_pipe(&self, kind: AttributesId) -> PathBuf {
        self.join(&format!("launcher-{:x}", kind.0))
    }

    /// The supervisors of the first release listen here, until they learn of an upgrade.
    pub(super) fn first_release_pipe(&self) -> PathBuf {
        self.join("doorbell")
    }

    /// A link to the program that gave the store its format.
    fn program_link(&self) -> PathBuf {
        self.join("program")
    }

    /// For the processes of an earlier release, which may have been installed elsewhere.
    pub(super) fn note_program(&self) -> io::Result<()> {
        errors::unless_missing(fs::remove_file(self.program_link()))?;
        symlink(std::env::current_exe()?, self.program_link())
    }

    /// A program that can use a store which is too new for this one.
    pub fn later_program(&self) -> Option<PathBuf> {
        let is_other = |path: &PathBuf| std::env::current_exe().is_ok_and(|own| own != *path);
        // With no link, no release has migrated the store.
        detach::replacement().or_else(|| fs::read_link(self.program_link()).ok().filter(is_other))
    }

    /// Files that another user made there would be of no use to its owner, and their jobs would
    /// run as that user.
    pub(super) fn check_owner(&self) -> Result<(), Refusal> {
        // A store that is not there yet has no owner.
        let owner = fs::metadata(self.join(Store::FILE)).ok().map(|file| Uid(file.uid()));
        match owner.filter(|&owner| owner != users::current_uid()).map(users::user_name) {
            None => Ok(()),
            Some(owner) => Err(Refusal::Fault(format!(
                "the state in {} belongs to {owner}. Run this as {owner}, or if it should be \
                 yours, give it to yourself with chown -R.",
                self.path
            ))),
        }
    }

    pub fn log(&self) -> PathBuf {
        self.join("slotline.log")
    }

    pub(super) fn waiters(&self) -> PathBuf {
        self.join("waiters")
    }

    /// A command that waits for a job listens here. For srun and salloc that is their lease.
    pub fn waiter(&self, job: JobId) -> PathBuf {
        self.waiters().join(job.to_string())
    }

    pub(super) fn listen_for(&self, job: JobId) -> io::Result<WakePipe> {
        self.make(&self.waiters())?;
        WakePipe::listen(&self.waiter(job))
    }

    /// A pipe that cannot be tested proves nothing.
    pub(super) fn has_waiter_left(&self, job: JobId) -> bool {
        matches!(Waker::open(&self.waiter(job)), Ok(None))
    }

    /// For a job that has ended, or whose waiting command has left.
    pub(super) fn remove_waiter(&self, job: JobId) {
        let removed = errors::unless_missing(fs::remove_file(self.waiter(job)));
        removed.or_log(format_args!("remove the pipe of job {job}"));
    }

    fn make(&self, folder: &Path) -> io::Result<()> {
        let mode = if self.socket.is_some() { PASSABLE } else { 0o700 };
        DirBuilder::new().recursive(true).mode(mode).create(folder)
    }

    pub fn supervisor_dir(&self, number: u32) -> PathBuf {
        self.join("supervisors").join(number.to_string())
    }

    fn join(&self, name: &str) -> PathBuf {
        self.path.as_path().join(name)
    }
}
