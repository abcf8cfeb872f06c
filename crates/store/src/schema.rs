//! The store's format and its migrations. SQLite's `user_version` is the format's number.

use rusqlite::Connection;

use crate::{Error, Result, run_times};

/// The format that the first entry below makes.
const FIRST: u32 = 2;
/// A released migration is never edited: a change of format is a new entry.
const MIGRATIONS: &[&str] = &[include_str!("migrations/2.sql"), include_str!("migrations/3.sql")];

pub(crate) const CURRENT: u32 = FIRST + MIGRATIONS.len() as u32 - 1;

/// The store's format, or zero if it is new.
pub(crate) fn version(connection: &Connection) -> Result<u32> {
    let found =
        connection.prepare_cached("PRAGMA user_version")?.query_row([], |row| row.get(0))?;
    match found {
        0 | FIRST..=CURRENT => Ok(found),
        ..FIRST => Err(Error::Damaged(format!("no release has had its format, {found}"))),
        _ => Err(Error::Newer { found, known: CURRENT }),
    }
}

/// Applies the migrations that are missing, all or none.
pub(crate) fn migrate(connection: &Connection) -> Result<()> {
    let transaction = connection.unchecked_transaction()?;
    let found = version(&transaction)?;
    for (_, migration) in (FIRST..).zip(MIGRATIONS).filter(|&(format, _)| format > found) {
        transaction.execute_batch(migration)?;
    }
    if found == FIRST {
        run_times::learn_from_past(&transaction)?;
    }
    transaction.pragma_update(None, "user_version", CURRENT)?;
    Ok(transaction.commit()?)
}
