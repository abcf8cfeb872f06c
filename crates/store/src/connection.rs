//! Opening a store, and keeping its write-ahead log short and synced.

use std::cell::OnceCell;
use std::fs::{self, File, Permissions};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use rusqlite::Connection;
use rusqlite::config::DbConfig;

use crate::{Error, Result, Transaction, schema};

/// A process that finds no other connected reads the whole log, so it is rewound at this length.
const REWIND_AT_FRAMES: i64 = 96;
/// While one stays connected nobody does, and the syncs of a rewind can be spread further.
const REWIND_WATCHED_AT_FRAMES: i64 = 720;
/// At this length readers have kept it from being rewound for too long, and are waited for.
const INSIST_AT_FRAMES: i64 = 1200;
/// For so long at each commit, since a reader that has been stopped may never finish.
const READERS_TIMEOUT: Duration = Duration::from_millis(20);
/// Its owner's alone, and sticky, which keeps systemd-tmpfiles from deleting a file however old.
pub(crate) const MODE: u32 = 0o1600;
/// Writers queue on the caller's lock, so this only covers another process's log recovery.
const BUSY_TIMEOUT: Duration = Duration::from_secs(60);

pub struct Store {
    pub(crate) connection: Connection,
    pub(crate) folder: PathBuf,
    /// Those of the files that the connection has open, once it has them all.
    inodes: OnceCell<Inodes>,
}

/// None for a file that is missing. No number is used again while its file is open.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Inodes {
    database: Option<u64>,
    log: Option<u64>,
    index: Option<u64>,
}

impl Store {
    /// The database's name in its folder. Nothing but SQLite may open it or its `-shm` file:
    /// closing any descriptor of a file drops all of the process's locks on it.
    pub const FILE: &str = "slotline.db";
    const LOG: &str = "slotline.db-wal";
    const INDEX: &str = "slotline.db-shm";

    /// Connects, and changes nothing. The connection must not be carried over a `fork`.
    pub fn open(folder: &Path) -> Result<Self> {
        let length = |name| fs::metadata(folder.join(name)).ok().map(|file| file.len());
        // SQLite would take it for a new store, and delete the log.
        if length(Self::LOG) > Some(0) && length(Self::FILE) == Some(0) {
            return Err(Error::Damaged(format!("{} has been emptied", Self::FILE)));
        }
        let connection = Connection::open(folder.join(Self::FILE))?;
        connection.busy_timeout(BUSY_TIMEOUT)?;
        connection.set_prepared_statement_cache_capacity(48);
        connection.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, true)?;
        // Without this a statement is compiled again for each new value that is bound to it.
        connection.set_db_config(DbConfig::SQLITE_DBCONFIG_ENABLE_QPSG, true)?;
        // The cache grows only as it is used, and a change to the whole queue must fit in it.
        connection.execute_batch(
            "PRAGMA synchronous = NORMAL; PRAGMA wal_autocheckpoint = 0;
             PRAGMA journal_size_limit = 4194304; PRAGMA cache_size = -32768",
        )?;
        Ok(Self { connection, folder: folder.into(), inodes: OnceCell::new() })
    }

    /// None if the folder has no store.
    pub fn last_written(folder: &Path) -> Option<SystemTime> {
        let modified = |name| fs::metadata(folder.join(name)).and_then(|it| it.modified()).ok();
        Some(modified(Self::FILE)?).max(modified(Self::LOG))
    }

    /// Whether other processes now find another log or index than this connection has, as after
    /// one was deleted. It would overwrite their commits, and must be closed and opened again.
    pub fn is_outdated(&self) -> Result<bool> {
        match self.inodes.get().map(|opened| (*opened, self.inodes_now())) {
            Some((opened, now)) if opened.database != now.database => Err(Error::Replaced),
            both => Ok(both.is_some_and(|(opened, now)| opened != now)),
        }
    }

    /// Whether the database itself has been deleted, or another put in its place.
    pub fn is_replaced(&self) -> bool {
        self.inodes.get().is_some_and(|opened| opened.database != self.inode(Self::FILE))
    }

    /// Creates or migrates the store. The writers' lock must be held.
    pub fn set_up(&self) -> Result<()> {
        schema::version(&self.connection)?;
        fs::set_permissions(self.folder.join(Self::FILE), Permissions::from_mode(MODE))?;
        self.connection.execute_batch("PRAGMA journal_mode = WAL")?;
        schema::migrate(&self.connection)?;
        self.sync()
    }

    /// A consistent view. End it before printing: a slow pipe would pin the log.
    pub fn read(&self) -> Result<Transaction<'_>> {
        self.begin("BEGIN")
    }

    /// The writers' lock must be held.
    pub fn write(&self) -> Result<Transaction<'_>> {
        let transaction = self.begin("BEGIN IMMEDIATE")?;
        // A copy that has been put back has no log yet.
        let journal: Option<String> = transaction.value("PRAGMA journal_mode", [])?;
        if journal.as_deref() == Some("wal") { Ok(transaction) } else { Err(Error::NotSetUp) }
    }

    /// Rewinds the log if it has grown long. It is `watched` if some process will stay connected.
    /// The writers' lock must be held.
    pub fn tidy(&self, watched: bool) -> Result<()> {
        let (frames, _) = self.checkpoint("NOOP")?;
        if frames < if watched { REWIND_WATCHED_AT_FRAMES } else { REWIND_AT_FRAMES } {
            return Ok(());
        }
        let mode = if frames < INSIST_AT_FRAMES { "PASSIVE" } else { "RESTART" };
        self.connection.busy_timeout(READERS_TIMEOUT)?;
        let checkpoint = self.checkpoint(mode);
        self.connection.busy_timeout(BUSY_TIMEOUT)?;
        let (frames, copied) = checkpoint?;
        if copied == frames {
            // Only a write rewinds the log, and the next process would not know that it may.
            self.connection.pragma_update(None, "user_version", schema::CURRENT)?;
        }
        Ok(())
    }

    /// Makes every commit so far durable. It needs no lock, so one writer's sync overlaps the
    /// next one's work.
    pub fn sync(&self) -> Result<()> {
        let log = File::open(self.folder.join(Self::LOG))?;
        // SQLite makes a new log with no more than the database's permissions.
        if log.metadata()?.mode() & 0o7777 != MODE {
            log.set_permissions(Permissions::from_mode(MODE))?;
        }
        Ok(log.sync_data()?)
    }

    /// Gives back the memory of the page cache, for a process that is about to wait a long time.
    pub fn rest(&self) -> Result<()> {
        self.connection.flush_prepared_statement_cache();
        Ok(self.connection.execute_batch("PRAGMA shrink_memory")?)
    }

    /// Writes a consistent copy to an empty file.
    pub fn copy_to(&self, file: &Path) -> Result<()> {
        self.connection
            .execute("VACUUM INTO CAST(? AS TEXT)", [file.as_os_str().as_encoded_bytes()])?;
        Ok(File::open(file)?.sync_all()?)
    }

    /// What SQLite finds wrong with the database: nothing, if it is sound.
    pub fn problems(&self) -> Result<Vec<String>> {
        let mut check = self.connection.prepare("PRAGMA integrity_check")?;
        let mut lines: Vec<String> =
            check.query_map([], |row| row.get(0))?.collect::<rusqlite::Result<_>>()?;
        lines.retain(|line| line != "ok");
        Ok(lines)
    }

    fn begin(&self, statement: &str) -> Result<Transaction<'_>> {
        let transaction = Transaction::begin(&self.connection, statement)?;
        if self.inodes.get().is_none() {
            let found = self.inodes_now();
            // A copy that has been put back has no index until it is set up.
            if found.index.is_some() {
                self.inodes.get_or_init(|| found);
            }
        }
        Ok(transaction)
    }

    fn inodes_now(&self) -> Inodes {
        let [database, log, index] = [Self::FILE, Self::LOG, Self::INDEX].map(|it| self.inode(it));
        Inodes { database, log, index }
    }

    fn inode(&self, name: &str) -> Option<u64> {
        fs::metadata(self.folder.join(name)).ok().map(|file| file.ino())
    }

    /// The frames in the log, and how many of them are in the database too.
    fn checkpoint(&self, mode: &str) -> Result<(i64, i64)> {
        let mut pragma =
            self.connection.prepare_cached(&format!("PRAGMA wal_checkpoint({mode})"))?;
        Ok(pragma.query_row([], |row| Ok((row.get(1)?, row.get(2)?)))?)
    }
}
