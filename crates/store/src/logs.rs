//! The events that are of no job or node. Their subjects are names that no node can have.

use serde::Serialize;
use serde::de::DeserializeOwned;
use slotline_model::{Event, Timestamp, Uid};

use crate::error::Result;
use crate::transaction::{Transaction, record};

#[derive(Clone, Copy)]
pub enum Log {
    /// What was done with sacctmgr.
    Accounting,
    /// The reservations that have ended or been deleted.
    Reservations,
}

impl Log {
    fn subject(self) -> &'static str {
        match self {
            Self::Accounting => "log, accounting",
            Self::Reservations => "log, reservations",
        }
    }
}

impl Transaction<'_> {
    pub fn add_to_log(&self, log: Log, event: &Event<impl Serialize>) -> Result<()> {
        self.add_event(log.subject(), event)
    }

    /// Oldest first.
    pub fn log<K: DeserializeOwned>(
        &self,
        log: Log,
        from: Timestamp,
        until: Timestamp,
    ) -> Result<Vec<Event<K>>> {
        let sql = "SELECT what, at, by FROM events WHERE subject = ? AND at BETWEEN ? AND ? ORDER BY number";
        self.rows(sql, (log.subject(), from.0, until.0), |row| {
            let by = row.get::<_, Option<u32>>(2)?.map(Uid);
            Ok(Event { at: Timestamp(row.get(1)?), by, what: record(row)? })
        })
    }
}
