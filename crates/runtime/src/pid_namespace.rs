//! What this process can know of the processes of another PID namespace.

use std::fs::{self, File};
use std::os::fd::AsRawFd;
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
use std::path::Path;

use nix::errno::Errno;
use procfs::FromRead;
use procfs::process::Stat;

/// The first namespace, from which every process can be seen. The kernel fixes its number.
pub const HOST: u64 = 0xEFFF_FFFC;
/// From `<fcntl.h>`, where it is the same on every architecture but PA-RISC.
const F_SETSIG: libc::c_int = 10;

/// When the first process of this namespace started, in ticks since the boot. `hidepid` hides it.
pub fn created() -> Option<u64> {
    Stat::from_file("/proc/1/stat").ok().map(|stat| stat.starttime)
}

/// Whether `/proc` lists this namespace's processes. After a bare `unshare --pid` it does not.
pub fn has_own_proc() -> bool {
    fs::read_link("/proc/self").is_ok_and(|it| it == Path::new(&std::process::id().to_string()))
}

/// Whether a process of that namespace is in sight, as then all are.
pub fn is_in_sight(namespace: u64) -> bool {
    let is_its =
        |path: &Path| fs::metadata(path.join("ns/pid")).is_ok_and(|it| it.ino() == namespace);
    fs::read_dir("/proc").into_iter().flatten().flatten().any(|entry| is_its(&entry.path()))
}

/// Whether any process, in whatever namespace, has a file open for writing. The kernel then refuses
/// a read lease. None where it cannot say: of a device, a missing file, or one on NFS.
pub fn has_writers(path: &Path) -> Option<bool> {
    fs::metadata(path).ok().filter(|it| it.is_file())?;
    if crate::host::network_file_system(path).is_some() {
        return None;
    }
    let file = File::options().read(true).custom_flags(libc::O_NONBLOCK).open(path).ok()?;
    // SAFETY: neither call touches memory. Closing the file ends the lease, and a writer that comes
    // before that raises a signal that is ignored by default.
    let leased = unsafe {
        libc::fcntl(file.as_raw_fd(), F_SETSIG, libc::SIGURG);
        libc::fcntl(file.as_raw_fd(), libc::F_SETLEASE, libc::F_RDLCK)
    };
    match Errno::result(leased) {
        Ok(_) => Some(false),
        Err(error) => (error == Errno::EAGAIN).then_some(true),
    }
}
