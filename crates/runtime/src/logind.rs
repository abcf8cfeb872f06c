//! What systemd-logind will do to a user's jobs when they log out, going by logind.conf(5).

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use crate::processes::Mark;
use crate::systemd::{self, lingers};
use crate::{cgroup, users};

/// A file in an earlier folder hides one of the same name in a later.
const FOLDERS: [&str; 4] =
    ["/etc/systemd", "/run/systemd", "/usr/local/lib/systemd", "/usr/lib/systemd"];
/// `RemoveIPC` spares system users.
const LAST_SYSTEM_UID: u32 = 999;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LogoutRisk {
    /// `KillUserProcesses` ends the session that the jobs are in.
    SessionKilled,
    /// The jobs are under the user's own systemd, which stops after their last session.
    ManagerStopped,
    /// `RemoveIPC` deletes their shared memory and semaphores.
    IpcRemoved,
}

impl LogoutRisk {
    pub fn consequence(self) -> &'static str {
        match self {
            Self::SessionKilled => {
                "logind will kill your jobs when you log out (KillUserProcesses)"
            }
            Self::ManagerStopped => {
                "systemd will kill your jobs when you log out, as you do not linger"
            }
            Self::IpcRemoved => {
                "logind will delete your jobs' shared memory when you log out (RemoveIPC)"
            }
        }
    }

    pub fn remedy(self, shared: bool) -> &'static str {
        match shared {
            true => "sudo slotline setup, or loginctl enable-linger",
            false if lingers() => "install the user session bus (dbus-user-session)",
            false => "loginctl enable-linger",
        }
    }
}

/// For the jobs that this process submits. Inside a job it has been said already.
pub fn logout_risk(shared: bool) -> Option<LogoutRisk> {
    if !systemd::is_running() || Mark::current().is_some() {
        return None;
    }
    if !shared && systemd::user_manager_lingers() && systemd::has_user_bus() {
        return None;
    }
    let unit = if shared { Unit::Service } else { Unit::of(&cgroup::paths()) };
    let (settings, is_system_user) = (Settings::read(), users::current_uid().0 <= LAST_SYSTEM_UID);
    match unit {
        Unit::UserManager => (!lingers()).then_some(LogoutRisk::ManagerStopped),
        Unit::Session | Unit::Unknown if settings.kills(&name()) => Some(LogoutRisk::SessionKilled),
        // A session lasts as long as its processes, and so its user is not yet fully logged out.
        Unit::Session => None,
        Unit::Service | Unit::Unknown => {
            (settings.remove_ipc && !is_system_user && !lingers()).then_some(LogoutRisk::IpcRemoved)
        }
    }
}

pub fn is_running() -> bool {
    Path::new("/run/systemd/seats").is_dir()
}

pub fn removes_ipc() -> bool {
    Settings::read().remove_ipc
}

/// Whether a process in these cgroups ends with its user's last session, whatever logind.conf says.
pub(crate) fn stops_with_user_manager(cgroups: &[(String, String)]) -> bool {
    Unit::of(cgroups) == Unit::UserManager && !lingers()
}

fn name() -> String {
    users::user_name(users::current_uid())
}

#[derive(PartialEq, Eq)]
enum Unit {
    Session,
    UserManager,
    Service,
    Unknown,
}

impl Unit {
    fn of(cgroups: &[(String, String)]) -> Self {
        let systemds =
            cgroups.iter().find(|it| ["", "name=systemd"].contains(&&*it.0) && it.1 != "/");
        match systemds.map_or("", |(_, path)| path) {
            path if path.contains("/user@") => Self::UserManager,
            path if path.contains("/user.slice/") => Self::Session,
            path if path.contains("/system.slice/") => Self::Service,
            _ => Self::Unknown,
        }
    }
}

struct Settings {
    kill_user_processes: bool,
    kill_only_users: Vec<String>,
    kill_exclude_users: Option<Vec<String>>,
    remove_ipc: bool,
}

impl Settings {
    fn read() -> Self {
        // A file that is not there sets nothing.
        let text = |path: PathBuf| fs::read_to_string(path).ok();
        let main = FOLDERS.iter().find_map(|it| text(Path::new(it).join("logind.conf")));
        let folders = FOLDERS.iter().rev().map(|it| Path::new(it).join("logind.conf.d"));
        let drop_ins: BTreeMap<_, _> = (folders.flat_map(fs::read_dir).flatten().flatten())
            .map(|entry| (entry.file_name(), entry.path()))
            .filter(|(_, path)| path.extension().is_some_and(|it| it == "conf"))
            .collect();
        Self::parse(&main.unwrap_or_default(), drop_ins.into_values().filter_map(text))
    }

    fn parse(main: &str, drop_ins: impl Iterator<Item = String>) -> Self {
        let mut settings = Self {
            // Each distribution builds in its own default, and shows it as a comment.
            kill_user_processes: main.lines().any(|line| line == "#KillUserProcesses=yes"),
            kill_only_users: Vec::new(),
            kill_exclude_users: None,
            remove_ipc: true,
        };
        for text in [main.to_owned()].into_iter().chain(drop_ins) {
            let assignments = text.lines().filter_map(|line| line.split_once('='));
            assignments.for_each(|(key, value)| settings.set(key.trim(), value.trim()));
        }
        settings
    }

    fn set(&mut self, key: &str, value: &str) {
        let is_true = ["1", "yes", "y", "true", "t", "on"].contains(&&*value.to_lowercase());
        let add = |list: &mut Vec<String>| match value {
            "" => list.clear(),
            names => list.extend(names.split_whitespace().map(String::from)),
        };
        match key {
            "KillUserProcesses" => self.kill_user_processes = is_true,
            "KillOnlyUsers" => add(&mut self.kill_only_users),
            "KillExcludeUsers" => add(self.kill_exclude_users.get_or_insert_default()),
            "RemoveIPC" => self.remove_ipc = is_true,
            _ => {}
        }
    }

    fn kills(&self, user: &str) -> bool {
        let names = |list: &Vec<String>| list.iter().any(|it| it == user);
        match self.kill_exclude_users.as_ref().map_or(user == "root", names) {
            true => false,
            false if self.kill_only_users.is_empty() => self.kill_user_processes,
            false => names(&self.kill_only_users),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_lists_outrank_the_switch() {
        let killed =
            |text| ["root", "ada"].map(|it| Settings::parse(text, [].into_iter()).kills(it));
        assert_eq!(killed("#KillUserProcesses=no"), [false, false]);
        assert_eq!(killed("#KillUserProcesses=yes"), [false, true]);
        assert_eq!(killed("KillUserProcesses=on\nKillExcludeUsers="), [true, true]);
        assert_eq!(killed("KillUserProcesses=yes\nKillExcludeUsers=ada"), [true, false]);
        assert_eq!(killed("KillOnlyUsers=bob\nKillOnlyUsers=ada root"), [false, true]);
        assert_eq!(killed("KillUserProcesses=yes\nKillOnlyUsers=bob"), [false, false]);
    }
}
