//! Putting another store in place of the one in a folder. The writers' lock must be held.

use std::fs::{self, File, Permissions};
use std::io::{self, BufRead, BufReader, ErrorKind, Write};
use std::os::unix::fs::{OpenOptionsExt, PermissionsExt};
use std::path::{Path, PathBuf};

use rusqlite::backup::{Backup, StepResult};
use slotline_model::{JobId, Timestamp};

use crate::connection::MODE;
use crate::{Error, Result, Store, Transaction};

impl Store {
    /// Copies a database, and its log if it has one, into a folder, without a look at what is in them.
    /// This process must not have that database open.
    pub fn copy_files(database: &Path, folder: &Path) -> io::Result<()> {
        let target = folder.join(Self::FILE);
        for suffix in ["", "-wal"] {
            let Some(mut source) = existing(File::open(beside(database, suffix)))? else {
                continue;
            };
            let mut copy = private_file(&beside(&target, suffix))?;
            io::copy(&mut source, &mut copy)?;
            copy.sync_all()?;
        }
        File::open(folder)?.sync_all()
    }

    /// Fails unless SQLite finds the database sound, and every record is whole.
    pub fn check(&self) -> Result<()> {
        let broken = "SELECT job FROM records WHERE NOT json_valid(record)";
        let problem = match self.problems()?.into_iter().next() {
            None => {
                self.read()?.value(broken, [])?.map(|id: u32| format!("job {id} cannot be read"))
            }
            problem => problem,
        };
        problem.map_or(Ok(()), |problem| Err(Error::Damaged(problem)))
    }

    /// Makes this the store in a folder, all or nothing.
    pub fn install_in(&self, folder: &Path) -> Result<()> {
        if !folder.join(Self::FILE).exists() {
            return self.replace_files(folder);
        }
        match self.overwrite(folder) {
            Err(Error::Damaged(_) | Error::Sqlite(_)) => self.replace_files(folder),
            outcome => outcome,
        }
    }

    /// The highest id in what is left of a damaged store, found without SQLite. Nothing may have
    /// that store open.
    pub fn salvage_last_job_id(folder: &Path) -> io::Result<Option<JobId>> {
        let mut last = None;
        for suffix in ["", "-wal"] {
            let Some(file) = existing(File::open(beside(&folder.join(Self::FILE), suffix)))? else {
                continue;
            };
            for object in BufReader::new(file).split(b'{') {
                last = last.max(id_of_record(&object?));
            }
        }
        Ok(last)
    }

    /// In one transaction, so that a process that has the store open sees the change like any other.
    fn overwrite(&self, folder: &Path) -> Result<()> {
        // A store that was never set up may be open to all.
        for suffix in ["", "-wal", "-shm"] {
            let file = beside(&folder.join(Self::FILE), suffix);
            existing(fs::set_permissions(file, Permissions::from_mode(MODE)))?;
        }
        let mut target = Self::open(folder)?;
        target.connection.execute_batch("PRAGMA synchronous = FULL")?;
        if Backup::new(&self.connection, &mut target.connection)?.step(-1)? != StepResult::Done {
            return Err(io::Error::other("another program is writing to the store").into());
        }
        // The log now holds every page, and may begin with some that are damaged.
        target.connection.execute_batch("PRAGMA wal_checkpoint(TRUNCATE)")?;
        target.check()
    }

    /// For a store that SQLite will not write to.
    fn replace_files(&self, folder: &Path) -> Result<()> {
        let (database, next) = (folder.join(Self::FILE), self.folder.join("next"));
        // Without its log the old database might pass for a sound one, so it goes first.
        private_file(&next)?.write_all(b"slotline restore was interrupted\n")?;
        fs::rename(&next, &database)?;
        for suffix in ["-wal", "-shm"] {
            existing(fs::remove_file(beside(&database, suffix)))?;
        }
        File::open(folder)?.sync_all()?;
        private_file(&next)?;
        self.copy_to(&next)?;
        fs::rename(&next, &database)?;
        Ok(File::open(folder)?.sync_all()?)
    }
}

impl Transaction<'_> {
    /// When the last thing happened to a job or a node.
    pub fn last_event_time(&self) -> Result<Option<Timestamp>> {
        Ok(self.value("SELECT max(at) FROM events", [])?.map(Timestamp))
    }
}

/// A job's record starts `{"id":7,"name":"`. An id too high to go on from is taken for noise.
fn id_of_record(object: &[u8]) -> Option<JobId> {
    let rest = object.strip_prefix(br#""id":"#)?;
    let (digits, rest) = rest.split_at(rest.iter().position(|byte| !byte.is_ascii_digit())?);
    let id: i32 = std::str::from_utf8(digits).ok()?.parse().ok()?;
    rest.starts_with(br#","name":""#).then_some(JobId(id.unsigned_abs()))
}

fn beside(database: &Path, suffix: &str) -> PathBuf {
    let mut name = database.as_os_str().to_owned();
    name.push(suffix);
    name.into()
}

fn private_file(path: &Path) -> io::Result<File> {
    File::options().write(true).create_new(true).mode(MODE).open(path)
}

fn existing<T>(outcome: io::Result<T>) -> io::Result<Option<T>> {
    match outcome {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        outcome => outcome.map(Some),
    }
}
