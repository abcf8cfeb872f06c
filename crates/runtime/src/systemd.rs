//! Moving a supervisor out of the systemd unit of the command that started it.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, Instant};

use crate::errors::OrLog;
use crate::{cgroup, users};

const SCOPE: &str = "slotline-jobs-";
const MOVE_TIMEOUT: Duration = Duration::from_secs(2);

/// Whether systemd runs this host.
pub fn is_running() -> bool {
    Path::new("/run/systemd/system").is_dir()
}

/// Whether this user's own systemd outlasts their logout. One that does not would take their jobs
/// down with it, so they are safer in the session that submitted them.
pub fn user_manager_lingers() -> bool {
    let runs = |folder| PathBuf::from(folder).join("systemd/private").exists();
    std::env::var_os("XDG_RUNTIME_DIR").is_some_and(runs)
        && Path::new("/var/lib/systemd/linger")
            .join(users::user_name(users::current_uid()))
            .exists()
}

/// Puts this process in a scope of its own, whose cgroup is delegated to it: under the system's
/// manager, or else the user's. Where there is none it stays where it is.
pub fn leave_callers_unit(system: bool) {
    if !(if system { is_running() } else { user_manager_lingers() }) {
        return;
    }
    let pid = std::process::id().to_string();
    let unit = format!("{SCOPE}{pid}.scope");
    let mut call = Command::new("/usr/bin/busctl");
    call.args([if system { "--system" } else { "--user" }, "--timeout=2", "call"])
        .args(["org.freedesktop.systemd1", "/org/freedesktop/systemd1"])
        .args(["org.freedesktop.systemd1.Manager", "StartTransientUnit", "ssa(sv)a(sa(sv))"])
        .args([&unit, "fail", "5", "PIDs", "au", "1", &pid, "Delegate", "b", "true"])
        .args(["TasksMax", "t", &u64::MAX.to_string(), "CollectMode", "s", "inactive-or-failed"])
        .args(["Description", "s", "Slotline's jobs", "0"]);
    let Some(output) = call.output().or_log("run busctl, to leave the caller's systemd unit")
    else {
        return;
    };
    if !output.status.success() {
        let said = String::from_utf8_lossy(&output.stderr);
        return tracing::error!("cannot have systemd start {unit}: {}", said.trim());
    }
    // The call only queues the move.
    let deadline = Instant::now() + MOVE_TIMEOUT;
    while !is_in(&unit) {
        if Instant::now() > deadline {
            return tracing::error!("systemd has not moved the supervisor into {unit}");
        }
        std::thread::sleep(Duration::from_millis(1));
    }
}

/// Whether this process is in a scope that [`leave_callers_unit`] made.
pub fn has_own_scope() -> bool {
    is_in(SCOPE)
}

fn is_in(unit: &str) -> bool {
    cgroup::memberships().iter().any(|cgroup| cgroup.pathname.contains(unit))
}
