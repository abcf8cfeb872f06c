//! Reading a process's attributes, and giving a job those of its submitter.

mod mismatch;
mod mounts;

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::Path;

use nix::errno::Errno;
use nix::sys::prctl;
use nix::unistd;
use slotline_model::{Gid, ProcessAttributes};

pub use self::mismatch::{mismatch, sees_the_same_files};
use crate::errors::{self, OrLog};
use crate::{cgroup, host, limits, systemd, users};

/// The kernel gives the first namespace of this kind a fixed number.
const HOST_USER_NAMESPACE: u64 = 0xEFFF_FFFD;
/// Only the first network namespace has this setting.
const HOST_NETWORK_SETTING: &str = "/proc/sys/net/core/netdev_max_backlog";
const OOM_SCORE_ADJ: &str = "/proc/self/oom_score_adj";
const IOPRIO_WHO_PROCESS: libc::c_int = 1;

/// This process's.
pub fn current() -> io::Result<ProcessAttributes> {
    Ok(ProcessAttributes { mounts: mounts::current()?, ..identifying()? })
}

/// Enough of them to tell that two processes have the same: the mounts are named, and not described.
/// What the kernel was built without is taken to be the host's.
pub fn identifying() -> io::Result<ProcessAttributes> {
    let own_users = namespace("user").is_some_and(|it| it != HOST_USER_NAMESPACE);
    let mut groups = Vec::from_iter(unistd::getgroups()?.iter().map(|gid| Gid(gid.as_raw())));
    groups.sort_unstable();
    Ok(ProcessAttributes {
        boot: host::boot_id(),
        mounts: mounts::named()?.0,
        user_map: own_users.then(|| read("/proc/self/uid_map").map(digest)).transpose()?,
        network: (!Path::new(HOST_NETWORK_SETTING).exists()).then(|| namespace("net")).flatten(),
        gid: users::current_gid(),
        groups,
        no_new_privs: prctl::get_no_new_privs()?,
        seccomp_filters: seccomp_filters(),
        hard_limits: limits::hard_limits(),
        // SAFETY: getpriority touches no memory, and cannot fail for the caller itself.
        nice: unsafe { libc::getpriority(libc::PRIO_PROCESS, 0) },
        oom_score_adj: read(OOM_SCORE_ADJ)?.trim().parse().map_err(io::Error::other)?,
        // SAFETY: nor does ioprio_get.
        io_priority: unsafe { libc::syscall(libc::SYS_ioprio_get, IOPRIO_WHO_PROCESS, 0) } as i32,
        cgroups: cgroup::paths(),
    })
}

/// For a job's process, whose supervisor has found no [`mismatch`]. A job that has a cgroup of its
/// own is `confined`, and stays there.
pub(crate) fn assume(
    ours: &ProcessAttributes,
    due: &ProcessAttributes,
    confined: bool,
) -> io::Result<()> {
    // The cgroups of systemd's units are its own to fill and to empty.
    if !confined && ours.mounts.instance == due.mounts.instance && !systemd::is_running() {
        cgroup::join(&cgroup::joinable(&due.cgroups)).or_log("join the submitter's cgroup");
    }
    if (ours.gid, &ours.groups) != (due.gid, &due.groups) && mismatch::may_set_groups(ours) {
        unistd::setgroups(&Vec::from_iter(due.groups.iter().map(|gid| gid.0.into())))?;
        unistd::setgid(due.gid.0.into())?;
    }
    set_priorities(ours, due);
    limits::apply_hard(&due.hard_limits);
    Ok(if due.no_new_privs { prctl::set_no_new_privs() } else { Ok(()) }?)
}

fn set_priorities(ours: &ProcessAttributes, due: &ProcessAttributes) {
    if ours.nice != due.nice {
        // SAFETY: setpriority touches no memory.
        let set = unsafe { libc::setpriority(libc::PRIO_PROCESS, 0, due.nice) };
        Errno::result(set).or_log("set a job's nice value");
    }
    if ours.io_priority != due.io_priority {
        // SAFETY: nor does ioprio_set.
        let set =
            unsafe { libc::syscall(libc::SYS_ioprio_set, IOPRIO_WHO_PROCESS, 0, due.io_priority) };
        Errno::result(set).or_log("set a job's I/O priority");
    }
    if ours.oom_score_adj != due.oom_score_adj {
        set_oom_score_adj(due.oom_score_adj).or_log("set a job's oom_score_adj");
    }
}

fn set_oom_score_adj(value: i32) -> io::Result<()> {
    fs::write(OOM_SCORE_ADJ, value.to_string())
}

/// Kernels before 5.9 say only whether there is one.
fn seccomp_filters() -> u32 {
    // SAFETY: this prctl touches no memory.
    if unsafe { libc::prctl(libc::PR_GET_SECCOMP) } <= 0 {
        return 0;
    }
    status("Seccomp_filters:").and_then(|count| count.parse().ok()).unwrap_or(1)
}

fn status(field: &str) -> Option<String> {
    let text = read("/proc/self/status").or_log("read this process's status")?;
    Some(text.lines().find_map(|line| line.strip_prefix(field))?.trim().into())
}

fn namespace(kind: &str) -> Option<u64> {
    // Reading the link takes a fraction of the time that following it does.
    let link = fs::read_link(format!("/proc/self/ns/{kind}")).ok()?;
    link.to_str()?.split(['[', ']']).nth(1)?.parse().ok()
}

/// In two calls. A file of `/proc` has no size, so the standard way would take many small reads.
pub(crate) fn read(path: &str) -> io::Result<String> {
    let mut bytes = Vec::with_capacity(8 << 10);
    let read = File::open(path).and_then(|file| file.take(u64::MAX).read_to_end(&mut bytes));
    read.map_err(errors::naming(path.as_ref()))?;
    Ok(String::from_utf8_lossy(&bytes).into())
}

/// FNV-1a, which unlike the standard hasher is the same in every release.
fn digest(text: impl AsRef<[u8]>) -> u64 {
    let step = |hash: u64, &byte: &u8| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3);
    text.as_ref().iter().fold(0xcbf2_9ce4_8422_2325, step)
}
