//! What can go wrong with a store, sorted by what a user can do about it.

use std::io::{self, ErrorKind};

use rusqlite::{ErrorCode, ffi};

pub type Result<T> = std::result::Result<T, Error>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("the store has format {found}, and this Slotline knows only up to {known}")]
    Newer { found: u32, known: u32 },
    /// It is new, or of an older format: [`Store::set_up`](crate::Store::set_up) comes first.
    #[error("the store has not been set up")]
    NotSetUp,
    #[error("the store has been deleted or replaced")]
    Replaced,
    #[error("the disk is full")]
    Full,
    #[error("the store cannot be opened for writing")]
    ReadOnly,
    #[error("the store is damaged: {0}")]
    Damaged(String),
    #[error("a value in the {0} could not be read back if it were stored: {1}")]
    Unstorable(&'static str, serde_json::Error),
    #[error(transparent)]
    Sqlite(rusqlite::Error),
    #[error(transparent)]
    Io(io::Error),
}

impl From<io::Error> for Error {
    fn from(error: io::Error) -> Self {
        match error.kind() {
            ErrorKind::StorageFull | ErrorKind::QuotaExceeded => Self::Full,
            _ => Self::Io(error),
        }
    }
}

impl From<rusqlite::Error> for Error {
    fn from(error: rusqlite::Error) -> Self {
        let detail = error.sqlite_error().map(|it| it.extended_code);
        match error.sqlite_error_code() {
            _ if detail == Some(ffi::SQLITE_IOERR_SHMSIZE) => Self::Full,
            Some(ErrorCode::DiskFull) => Self::Full,
            Some(ErrorCode::ReadOnly | ErrorCode::CannotOpen) => Self::ReadOnly,
            Some(ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase) => {
                Self::Damaged(error.to_string())
            }
            _ => Self::Sqlite(error),
        }
    }
}

impl From<serde_json::Error> for Error {
    fn from(error: serde_json::Error) -> Self {
        Self::Damaged(format!("a record cannot be read: {error}"))
    }
}
