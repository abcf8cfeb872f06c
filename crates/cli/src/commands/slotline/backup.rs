//! slotline backup.

use std::fs::{self, File};
use std::os::unix::fs::OpenOptionsExt;
use std::path::PathBuf;

use clap::Args;
use slotline_controller::host::Service;
use slotline_formats::exit::EarlyExit;
use slotline_formats::stderr;

/// Write a consistent copy of the store, while jobs run
#[derive(Args)]
pub(super) struct Backup {
    /// The copy, which must not exist yet
    file: PathBuf,
}

impl Backup {
    pub(super) fn run(self) -> Result<(), EarlyExit> {
        let service = Service::local()?;
        // It holds every job's script and environment.
        let created = File::options().write(true).create_new(true).mode(0o600).open(&self.file);
        let failed =
            |error| EarlyExit::error(format_args!("cannot write {}: {error}", self.file.display()));
        // Made absolute, no name can be taken for one of SQLite's special ones.
        let path = created.and_then(|_| std::path::absolute(&self.file)).map_err(failed)?;
        let backed_up = service.back_up(&path);
        if backed_up.is_err()
            && let Err(error) = fs::remove_file(&path)
        {
            stderr::warning(format_args!(
                "cannot remove the incomplete {}: {error}",
                path.display()
            ));
        }
        Ok(backed_up?)
    }
}
