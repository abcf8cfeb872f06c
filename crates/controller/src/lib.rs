//! Authorises, admits, applies and schedules Slotline's requests.
//!
//! Each module but [`host`] is a set of functions over a [`Transaction`], named for its subject,
//! and knows nothing of processes. What must be done outside the store is noted in the
//! transaction, and `host` does it once the transaction is durable.

mod accounts;
mod authority;
mod clock;
pub mod config;
mod cpu_ids;
mod error;
pub mod gpus;
mod hooks;
pub mod host;
mod jobs;
mod listing;
mod nodes;
mod partitions;
mod plan;
pub mod requests;
mod reservations;
pub mod scheduling;
pub mod steps;
mod transaction;
mod triggers;
mod usage_reset;

pub use accounts::apply_edits;
pub use authority::{Caller, may_enter};
pub use error::{Error, Result};
pub use jobs::attempts;
pub use transaction::Transaction;
