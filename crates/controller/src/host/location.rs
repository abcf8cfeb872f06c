//! Which cluster a command means, and where its configuration and state are.

use std::fs::DirBuilder;
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{Path, PathBuf};

use slotline_protocol::Refusal;
use slotline_runtime::{host, users};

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
        let usual =
            home_folder("XDG_CONFIG_HOME", ".config").map(|it| it.join("slotline/slurm.conf"));
        let settings = Settings::find(path_in("SLURM_CONF"), usual)?;
        let path = named_state(&settings).map_or_else(default_state, Ok)?;
        Ok(Self::Personal(StateDir { path: path.into(), socket: None }, settings))
    }

    /// The cluster behind a socket, as root finds it.
    pub fn behind(socket: &Path) -> Result<(StateDir, Settings), Refusal> {
        let settings = Settings::find(path_in("SLURM_CONF"), Some(SHARED_CONFIG.into()))?;
        let path = named_state(&settings).unwrap_or(SHARED_STATE.into());
        Ok((StateDir { path: path.into(), socket: Some(socket.to_owned().into()) }, settings))
    }
}

fn named_state(settings: &Settings) -> Option<PathBuf> {
    path_in("SLOTLINE_STATE").or_else(|| settings.state_location())
}

fn home_folder(variable: &str, in_home: &str) -> Option<PathBuf> {
    path_in(variable).or_else(|| Some(std::env::home_dir()?.join(in_home)))
}

/// Keyed by host, since several may share a home.
fn default_state() -> Result<PathBuf, Refusal> {
    let base = home_folder("XDG_STATE_HOME", ".local/state");
    match base.filter(|base| host::network_file_system(base).is_none()) {
        Some(base) => Ok(base.join("slotline").join(host::short_hostname())),
        None => local_state(),
    }
}

/// For a home that SQLite cannot use. Anyone could have made this folder first, so it is checked.
fn local_state() -> Result<PathBuf, Refusal> {
    let uid = users::current_uid();
    let path = PathBuf::from(format!("/var/tmp/slotline-{uid}"));
    // Whether it was made now or before is settled below.
    let _ = DirBuilder::new().mode(0o700).create(&path);
    match path.symlink_metadata() {
        Ok(found) if found.is_dir() && found.uid() == uid.0 => Ok(path),
        _ => Err(Refusal::Fault(format!(
            "your home is not on a local disk, and {} is not yours. \
             Set SLOTLINE_STATE to a folder on a local disk.",
            path.display()
        ))),
    }
}
