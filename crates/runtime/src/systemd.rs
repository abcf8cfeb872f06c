//! Moving a supervisor out of the systemd unit of the command that started it.

use std::io::{self, ErrorKind, Read};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use crate::descriptors::{self, Interest};
use crate::errors::{self, OrLog};
use crate::yielding::CPU_WEIGHT;
use crate::{cgroup, users};

const SCOPE: &str = "slotline-jobs-";
const CALL_TIMEOUT: Duration = Duration::from_secs(2);
const MOVE_TIMEOUT: Duration = Duration::from_secs(2);
/// What a scope has to stop in beyond its jobs' grace: for an Epilog, and to record their ends.
const STOP_MARGIN: Duration = Duration::from_secs(60);
/// The `TimeoutStopSec` that `user@.service` comes with, which bounds all that is under it.
pub const USER_MANAGER_STOP_TIMEOUT: Duration = Duration::from_secs(120);

/// Whether systemd runs this host.
pub fn is_running() -> bool {
    Path::new("/run/systemd/system").is_dir()
}

/// Whether this user's own systemd outlasts their logout. One that does not would take their jobs
/// down with it, so they are safer in the session that submitted them.
pub fn user_manager_lingers() -> bool {
    runtime_dir().join("systemd/private").exists() && lingers()
}

pub(crate) fn lingers() -> bool {
    Path::new("/var/lib/systemd/linger").join(users::user_name(users::current_uid())).exists()
}

pub(crate) fn has_user_bus() -> bool {
    runtime_dir().join("bus").exists()
}

/// Under cron or `su` the variable is not set.
fn runtime_dir() -> PathBuf {
    let usual = || format!("/run/user/{}", users::current_uid()).into();
    std::env::var_os("XDG_RUNTIME_DIR").map_or_else(usual, PathBuf::from)
}

/// Whether supervisors ask a manager for a scope: the system's, or else the user's.
pub fn gives_scopes(system: bool) -> bool {
    if system { is_running() } else { user_manager_lingers() }
}

/// Puts this process in a scope of its own, whose cgroup is delegated to it. Where there is no
/// manager, or it does not answer, it stays where it is. Its jobs have `grace` at a shutdown.
pub fn leave_callers_unit(system: bool, grace: Duration, yields: bool) {
    if gives_scopes(system) {
        let unit = format!("{SCOPE}{}.scope", std::process::id());
        start_scope(system, &unit, grace, yields).or_log(format_args!("have systemd start {unit}"));
    }
}

fn start_scope(system: bool, unit: &str, grace: Duration, yields: bool) -> io::Result<()> {
    let (pid, no_limit) = (std::process::id().to_string(), u64::MAX.to_string());
    let stop_timeout = grace.saturating_add(STOP_MARGIN).as_micros().to_string();
    let weight = CPU_WEIGHT.to_string();
    let always: [&[&str]; 7] = [
        &["PIDs", "au", "1", &pid],
        &["Delegate", "b", "true"],
        &["TasksMax", "t", &no_limit],
        &["CollectMode", "s", "inactive-or-failed"],
        &["TimeoutStopUSec", "t", &stop_timeout],
        // So it stops first, while its jobs can still save their work to a network file system.
        &["After", "as", "2", "remote-fs.target", "network.target"],
        &["Description", "s", "Slotline's jobs"],
    ];
    let low_weight: &[&str] = &["CPUWeight", "t", &weight];
    // A weight counts among siblings, and the desktop's is that of `user.slice`.
    let beside_users: &[&str] = &["Slice", "s", "-.slice"];
    let chosen = [yields.then_some(low_weight), (yields && system).then_some(beside_users)];
    let properties = Vec::from_iter(always.into_iter().chain(chosen.into_iter().flatten()));
    let method = ["org.freedesktop.systemd1.Manager", "StartTransientUnit", "ssa(sv)a(sa(sv))"];
    let head = [unit, "fail", &properties.len().to_string()];
    call(system, &[&method[..], &head, &properties.concat(), &["0"]].concat())?;
    // The call only queues the move.
    let deadline = Instant::now() + MOVE_TIMEOUT;
    while !is_in(unit) {
        if Instant::now() > deadline {
            return Err(io::Error::other("the supervisor has not been moved there"));
        }
        std::thread::sleep(Duration::from_millis(1));
    }
    Ok(())
}

/// Whether the manager can be reached over D-Bus.
pub fn ping(system: bool) -> io::Result<()> {
    call(system, &["org.freedesktop.DBus.Peer", "Ping"])
}

/// busctl's own `--timeout` does not cover a bus that accepts and then says nothing.
fn call(system: bool, words: &[&str]) -> io::Result<()> {
    let program = Path::new("/usr/bin/busctl");
    let mut command = Command::new(program);
    command.args([if system { "--system" } else { "--user" }, "--", "call"]);
    command.args(["org.freedesktop.systemd1", "/org/freedesktop/systemd1"]).args(words);
    command.env("XDG_RUNTIME_DIR", runtime_dir()).stdin(Stdio::null()).stdout(Stdio::null());
    let mut child = command.stderr(Stdio::piped()).spawn().map_err(errors::naming(program))?;
    let ended = |errors: &_| descriptors::ready_within(errors, Interest::HangUp, CALL_TIMEOUT);
    let Some(mut errors) = child.stderr.take().filter(ended) else {
        child.kill().and_then(|()| child.wait())?;
        return Err(io::Error::new(ErrorKind::TimedOut, "D-Bus does not answer"));
    };
    let mut said = String::new();
    errors.read_to_string(&mut said)?;
    if child.wait()?.success() { Ok(()) } else { Err(io::Error::other(said.trim())) }
}

/// Whether this process is in a scope that [`leave_callers_unit`] made.
pub fn has_own_scope() -> bool {
    is_in(SCOPE)
}

fn is_in(unit: &str) -> bool {
    cgroup::memberships().iter().any(|cgroup| cgroup.pathname.contains(unit))
}
