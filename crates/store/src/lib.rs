//! Slotline's state in SQLite: schema, migrations and queries.
//!
//! Many short-lived processes share one store. A writer goes through these steps, of which the
//! lock is the caller's: lock, [`Store::write`], [`Transaction::commit`], [`Store::tidy`], unlock,
//! [`Store::sync`], and only then print or act. Readers take no lock.

mod allocations;
mod attributes;
mod blobs;
mod connection;
mod dependents;
mod documents;
mod error;
mod events;
mod families;
mod history;
mod jobs;
mod logs;
mod long_texts;
mod purge;
mod queue;
mod records;
mod restore;
mod run_times;
mod schema;
mod steps;
mod sweeps;
mod tallies;
mod transaction;

pub use attributes::attributes_id;
pub use connection::Store;
pub use dependents::{Countdown, Interest};
pub use documents::Document;
pub use error::{Error, Result};
pub use families::{Family, Member, family_id, is_repeatable};
pub use history::HistoryScope;
pub use logs::Log;
pub use records::Filing;
pub use transaction::Transaction;

use sha2::{Digest, Sha256};

/// The first 64 bits of a hash that cannot be steered towards a chosen value.
fn digest(bytes: &[u8]) -> i64 {
    Sha256::digest(bytes).iter().take(8).fold(0, |sum, &byte| sum << 8 | i64::from(byte))
}
