//! slotline backup.

use std::path::PathBuf;

use clap::Args;
use slotline_controller::host::Service;
use slotline_runtime::limits;

use crate::program::Stop;

/// Write a consistent copy of the store, while jobs run
#[derive(Args)]
pub struct Backup {
    /// The copy, which must not exist yet
    file: PathBuf,
}

impl Backup {
    pub fn run(self) -> Result<(), Stop> {
        // It holds every job's script and environment.
        limits::set_umask(0o077);
        Ok(Service::local()?.back_up(&self.file)?)
    }
}
