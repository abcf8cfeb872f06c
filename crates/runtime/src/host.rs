//! What this host is and has.

use std::fs;
use std::path::Path;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use nix::sys::statfs::statfs;
use nix::sys::statvfs::FsFlags;
use nix::sys::sysinfo::sysinfo;
use nix::sys::utsname::uname;
use nix::time::ClockId;
use nix::unistd::{self, Pid};
use slotline_model::{Mebibytes, Seconds, Timestamp};

use crate::affinity;
use crate::errors::OrLog;

pub fn now() -> Timestamp {
    let since_epoch = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default();
    Timestamp(since_epoch.as_secs().cast_signed())
}

/// How long it is until a moment, by the wall clock as it now stands.
pub fn until(moment: Timestamp) -> Duration {
    let now = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default();
    let wait = Duration::from_secs(Seconds(moment.0).unsigned()).saturating_sub(now);
    // An `Instant` cannot hold the end of time.
    wait.min(Duration::from_secs(u32::MAX.into()))
}

/// When the monotonic clock was zero, by the wall clock. It moves by as much as the host sleeps or
/// the wall clock is stepped, and with each boot. It takes no system call.
pub fn monotonic_epoch() -> Timestamp {
    // Every kernel has this clock.
    let running = ClockId::CLOCK_MONOTONIC.now().map_or(Duration::ZERO, Duration::from);
    let now = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default();
    Timestamp((now.as_secs_f64() - running.as_secs_f64()).round() as i64)
}

/// How far the [`monotonic_epoch`] has moved from `known`, unless that may be rounding.
pub fn clock_jump_since(known: Timestamp) -> Option<Seconds> {
    Some(monotonic_epoch() - known).filter(|jump| jump.0.abs() > 1)
}

/// How far this process's time namespace has put its monotonic clock ahead of the host's.
pub fn monotonic_offset() -> Seconds {
    // A kernel with no such file has no time namespaces.
    let offsets = fs::read_to_string("/proc/self/timens_offsets").unwrap_or_default();
    let seconds = offsets.split_whitespace().skip_while(|&word| word != "monotonic").nth(1);
    Seconds(seconds.and_then(|it| it.parse().ok()).unwrap_or(0))
}

pub fn hostname() -> String {
    unistd::gethostname().map_or("localhost".into(), |name| name.to_string_lossy().into_owned())
}

/// The host's name without its domain.
pub fn short_hostname() -> String {
    hostname().split('.').next().unwrap_or_default().to_owned()
}

/// The session of this process.
pub fn session() -> u32 {
    unistd::getsid(None).map_or(0, |session| session.as_raw().cast_unsigned())
}

/// The machine's architecture, such as `x86_64`.
pub fn architecture() -> String {
    uname().map(|names| names.machine().to_string_lossy().into_owned()).unwrap_or_default()
}

/// The kernel's name, release and version.
pub fn operating_system() -> String {
    let Ok(names) = uname() else { return String::new() };
    [names.sysname(), names.release(), names.version()].map(|part| part.to_string_lossy()).join(" ")
}

/// The load average over five minutes.
pub fn load() -> f64 {
    sysinfo().map_or(0.0, |info| info.load_average().1)
}

pub fn total_memory() -> Mebibytes {
    Mebibytes(sysinfo().map_or(0, |info| info.ram_total() >> 20))
}

pub fn free_memory() -> Mebibytes {
    Mebibytes(sysinfo().map_or(0, |info| info.ram_unused() >> 20))
}

pub fn has_swap() -> bool {
    sysinfo().is_ok_and(|info| info.swap_total() > 0)
}

pub fn boot_time() -> Timestamp {
    now() - Seconds(sysinfo().map_or(0, |info| info.uptime().as_secs().cast_signed()))
}

/// Differs after each boot.
pub fn boot_id() -> String {
    procfs::sys::kernel::random::boot_id().or_log("read the boot id").unwrap_or_default()
}

/// Asks what the first process may use, since this one may have been pinned by its caller.
pub(crate) fn usable_cpus() -> impl Iterator<Item = u32> + Clone {
    affinity::of(Pid::from_raw(1)).unwrap_or_else(|_| affinity::current()).into_iter()
}

pub fn cpu_count() -> u32 {
    usable_cpus().count().max(1) as u32
}

/// The kind of network file system that holds a path, or would once it was made.
pub fn network_file_system(path: &Path) -> Option<&'static str> {
    const KINDS: [(u32, &str); 9] = [
        (0x6969, "NFS"),
        (0xff53_4d42, "CIFS"),
        (0xfe53_4d42, "SMB"),
        (0x0bd0_0bd0, "Lustre"),
        (0x4750_4653, "GPFS"),
        (0x00c3_6400, "Ceph"),
        (0x1983_0326, "BeeGFS"),
        (0x5346_414f, "AFS"),
        (0x0102_1997, "9P"),
    ];
    let magic = path.ancestors().find_map(|folder| statfs(folder).ok())?.filesystem_type().0;
    KINDS.iter().find(|&&(known, _)| known == magic as u32).map(|&(_, name)| name)
}

/// Whether a folder is on a file system that is mounted `noexec`.
pub fn forbids_programs(folder: &Path) -> bool {
    statfs(folder).is_ok_and(|it| it.flags().contains(FsFlags::ST_NOEXEC))
}

/// Whether the file system of a folder has no block left for an ordinary user.
pub fn is_full(folder: &Path) -> bool {
    statfs(folder).is_ok_and(|it| it.blocks() > 0 && it.blocks_available() == 0)
}
