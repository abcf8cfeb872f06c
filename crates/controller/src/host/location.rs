//! Which cluster a command means, and where its configuration and state are.

use std::fs::{self, DirBuilder};
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{Path, PathBuf};

use slotline_model::Uid;
use slotline_protocol::Refusal;
use slotline_runtime::errors::OrLog;
use slotline_runtime::{host, limits, users};
use slotline_store::Store;

use super::settings::{Settings, path_in};
use super::state_dir::StateDir;

pub const SHARED_SOCKET: &str = "/run/slotline.sock";
pub const SHARED_CONFIG: &str = "/etc/slotline/slurm.conf";
pub const SHARED_STATE: &str = "/var/lib/slotline";

pub enum Location {
    /// This process works on the store itself.
    Personal(StateDir, Settings),
    /// It sends its requests to this socket.
    Shared(PathBuf),
}

impl Location {
    pub fn find() -> Result<Self, Refusal> {
        let personal = path_in("SLOTLINE_STATE").or(path_in("SLURM_CONF")).is_some();
        let installed =
            || Some(SHARED_SOCKET.into()).filter(|it: &PathBuf| !personal && it.exists());
        if let Some(socket) = path_in("SLOTLINE_SOCKET").or_else(installed) {
            return Ok(Self::Shared(socket));
        }
        let usual = home_folder("XDG_CONFIG_HOME", ".config").map(|it| it.join("slurm.conf"));
        let settings = Settings::find(path_in("SLURM_CONF"), usual);
        let path = named_state(&settings).map_or_else(default_state, Ok)?;
        check_not_sudoers(&path)?;
        settings.check_for_new_cluster(&path)?;
        Ok(Self::Personal(StateDir { path: path.into(), socket: None }, settings))
    }

    /// The cluster behind a socket, as root finds it.
    pub fn behind(socket: &Path) -> Result<(StateDir, Settings), Refusal> {
        let settings = Settings::find(path_in("SLURM_CONF"), Some(SHARED_CONFIG.into()));
        let path = named_state(&settings).unwrap_or(SHARED_STATE.into());
        settings.check_for_new_cluster(&path)?;
        Ok((StateDir { path: path.into(), socket: Some(socket.to_owned().into()) }, settings))
    }
}

fn named_state(settings: &Settings) -> Option<PathBuf> {
    path_in("SLOTLINE_STATE").or_else(|| settings.state_location())
}

/// Root has another's `HOME` under `sudo -E`, and keeps out of it.
fn home_folder(variable: &str, in_home: &str) -> Option<PathBuf> {
    let folder = path_in(variable).or_else(|| Some(std::env::home_dir()?.join(in_home)))?;
    let folder = folder.join("slotline");
    match users::current_uid() == Uid::ROOT && owner(&folder) != Some(Uid::ROOT) {
        true => Some(
            users::login(Uid::ROOT)
                .or_log("find the home of root")??
                .home
                .join(in_home)
                .join("slotline"),
        ),
        false => Some(folder),
    }
}

/// Of a folder, or else of the nearest above it that exists.
fn owner(folder: &Path) -> Option<Uid> {
    folder.ancestors().find_map(|it| it.metadata().ok()).map(|it| Uid(it.uid()))
}

/// A folder that is named may be anyone's to start a cluster in, but for the user behind sudo.
fn check_not_sudoers(folder: &Path) -> Result<(), Refusal> {
    let sudoer = std::env::var("SUDO_UID").ok().and_then(|uid| uid.parse().ok()).map(Uid);
    let is_theirs = |&uid: &Uid| uid != users::current_uid() && owner(folder) == Some(uid);
    match sudoer.filter(is_theirs).map(users::user_name) {
        None => Ok(()),
        Some(user) => Err(Refusal::Fault(format!(
            "{} is {user}'s, who could not use a state that sudo made there. Run this without sudo.",
            folder.display()
        ))),
    }
}

/// It is named for the host as that was when it was made. A host whose name has no state takes the
/// one that was last used, since this disk is no other host's.
fn default_state() -> Result<PathBuf, Refusal> {
    let base = home_folder("XDG_STATE_HOME", ".local/state");
    let Some(base) = base.filter(|base| host::network_file_system(base).is_none()) else {
        return local_state();
    };
    let own = base.join(host::short_hostname());
    if Store::last_written(&own).is_some() {
        return Ok(own);
    }
    // A folder that cannot be listed is reported when the state is made in it.
    let others = fs::read_dir(&base).into_iter().flatten().flatten().map(|entry| entry.path());
    let used = others.filter_map(|folder| Some((Store::last_written(&folder)?, folder)));
    Ok(used.max().map_or(own, |(_, folder)| folder))
}

/// For a home that SQLite cannot use. Anyone could have made this folder first, so it is checked.
fn local_state() -> Result<PathBuf, Refusal> {
    let uid = users::current_uid();
    let path = PathBuf::from(format!("/var/tmp/slotline-{uid}"));
    // Whether it was made now or before is settled below.
    let _ = limits::with_umask(0, || DirBuilder::new().mode(0o700).create(&path));
    match path.symlink_metadata() {
        Ok(found) if found.is_dir() && found.uid() == uid.0 => Ok(path),
        _ => Err(Refusal::Fault(format!(
            "your home is not on a local disk, and {} is not yours. \
             Set SLOTLINE_STATE to a folder on a local disk.",
            path.display()
        ))),
    }
}
