//! The store's format and its migrations. SQLite's `user_version` counts those that were applied.

use rusqlite::Connection;

use crate::{Error, Result};

/// A released migration is never edited: a change of format is a new entry.
const MIGRATIONS: &[&str] = &[include_str!("migrations/1.sql"), include_str!("migrations/2.sql")];

pub(crate) const CURRENT: u32 = MIGRATIONS.len() as u32;

/// The store's format, unless it is one from a later release.
pub(crate) fn version(connection: &Connection) -> Result<u32> {
    let found =
        connection.prepare_cached("PRAGMA user_version")?.query_row([], |row| row.get(0))?;
    if found > CURRENT { Err(Error::Newer { found, known: CURRENT }) } else { Ok(found) }
}

/// Applies the migrations that are missing, all or none.
pub(crate) fn migrate(connection: &Connection) -> Result<()> {
    let transaction = connection.unchecked_transaction()?;
    for migration in MIGRATIONS.iter().skip(version(&transaction)? as usize) {
        transaction.execute_batch(migration)?;
    }
    transaction.pragma_update(None, "user_version", CURRENT)?;
    Ok(transaction.commit()?)
}
