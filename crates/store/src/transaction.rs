//! A transaction, and the few ways in which the queries use one.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;

use rusqlite::types::FromSql;
use rusqlite::{Connection, OptionalExtension, Params, Row};
use serde::de::DeserializeOwned;
use slotline_model::JobId;

use crate::{Error, Result, schema};

/// What other tables have of a job, by its row.
#[derive(Default)]
pub(crate) struct Counted {
    pub tally: Option<String>,
    pub count: i64,
    pub has_allocation: bool,
    pub has_countdown: bool,
}

/// Rolls back unless it is committed.
pub struct Transaction<'s> {
    pub(crate) connection: &'s Connection,
    /// How many rows the connection had changed before it.
    changed_before: u64,
    /// What is still to be added to each tally.
    pub(crate) uncounted: RefCell<BTreeMap<String, i64>>,
    pub(crate) classes_read: Cell<usize>,
    pub(crate) last_read: Cell<Option<(JobId, Counted)>>,
}

impl<'s> Transaction<'s> {
    /// The format is checked every time: a newer release may have migrated it meanwhile.
    pub(crate) fn begin(connection: &'s Connection, begin: &str) -> Result<Self> {
        let changed_before = connection.total_changes();
        let (uncounted, classes_read, last_read) = Default::default();
        let transaction = Self { connection, changed_before, uncounted, classes_read, last_read };
        transaction.run(begin, [])?;
        match schema::version(connection)? {
            schema::CURRENT => Ok(transaction),
            _ => Err(Error::NotSetUp),
        }
    }

    pub fn has_changes(&self) -> bool {
        self.connection.total_changes() != self.changed_before
    }

    pub fn commit(self) -> Result<()> {
        self.write_tallies()?;
        self.run("COMMIT", []).map(drop)
    }

    /// Returns how many rows it changed.
    pub(crate) fn run(&self, sql: &str, params: impl Params) -> Result<usize> {
        Ok(self.connection.prepare_cached(sql)?.execute(params)?)
    }

    /// The first column of the first row, if there is one and it is not null.
    pub(crate) fn value<T: FromSql>(&self, sql: &str, params: impl Params) -> Result<Option<T>> {
        let mut statement = self.connection.prepare_cached(sql)?;
        Ok(statement.query_row(params, |row| row.get(0)).optional()?.flatten())
    }

    pub(crate) fn rows<T>(
        &self,
        sql: &str,
        params: impl Params,
        read: impl FnMut(&Row) -> Result<T>,
    ) -> Result<Vec<T>> {
        self.connection.prepare_cached(sql)?.query_and_then(params, read)?.collect()
    }

    /// The JSON in the first column of each row.
    pub(crate) fn records<T: DeserializeOwned>(
        &self,
        sql: &str,
        params: impl Params,
    ) -> Result<Vec<T>> {
        self.rows(sql, params, record)
    }
}

pub(crate) fn record<T: DeserializeOwned>(row: &Row) -> Result<T> {
    Ok(serde_json::from_str(text(row)?)?)
}

/// A row's first column.
pub(crate) fn text<'r>(row: &'r Row) -> Result<&'r str> {
    row.get_ref(0)?.as_str().map_err(|error| Error::Damaged(error.to_string()))
}

impl Drop for Transaction<'_> {
    fn drop(&mut self) {
        if !self.connection.is_autocommit() {
            // A rollback that fails leaves the log's tail uncommitted, which comes to the same.
            let _ = self.run("ROLLBACK", []);
        }
    }
}
