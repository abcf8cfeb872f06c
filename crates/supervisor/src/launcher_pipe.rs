//! Where submitters differ, the pipe on which one supervisor is asked to launch the jobs of its kind.

use std::fs;
use std::path::PathBuf;

use slotline_controller::host::Lineage;
use slotline_controller::{Result, Transaction};
use slotline_runtime::errors::{self, OrLog};
use slotline_runtime::wake_pipe::{WakePipe, Waker};

pub(crate) struct LauncherPipe {
    pub pipe: WakePipe,
    path: PathBuf,
}

impl LauncherPipe {
    /// None if none is needed, or another supervisor has it. The writers' lock must be held.
    pub(crate) fn listen_if_vacant(lineage: &Lineage, tx: &Transaction) -> Result<Option<Self>> {
        Ok(match lineage.own_pipe(tx)? {
            Some(path) if Waker::open(&path)?.is_none() => {
                Some(Self { pipe: WakePipe::listen(&path)?, path })
            }
            _ => None,
        })
    }

    /// The writers' lock must be held, so that no transaction counts on one that is leaving.
    pub(crate) fn close(self) {
        errors::unless_missing(fs::remove_file(&self.path))
            .or_log(format_args!("remove {}", self.path.display()));
    }
}
