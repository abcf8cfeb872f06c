//! `PriorityUsageResetPeriod`.
//!
//! Midnight is that of the time zone in which the configuration was loaded. If each caller used its
//! own, usage would be forgotten once a period for every zone.

use slotline_model::{ResetPeriod, Usage};
use slotline_syntax::date;

use crate::clock::Clock;
use crate::error::Result;
use crate::transaction::Transaction;

/// For a configuration that has just been put in force.
pub(crate) fn follow_config(tx: &mut Transaction) -> Result<()> {
    if tx.cluster.config.priority.usage_reset == Some(ResetPeriod::Now) {
        tx.cluster.usage = Usage { as_of: tx.now, reset: tx.now, ..Usage::default() };
    }
    store_zone(tx)
}

/// A configuration that an earlier release loaded has no zone yet.
pub(crate) fn ensure_zone(tx: &mut Transaction) -> Result<()> {
    match (tx.cluster.config.priority.usage_reset, &tx.clock.usage_reset_zone) {
        (Some(_), None) => store_zone(tx),
        _ => Ok(()),
    }
}

fn store_zone(tx: &mut Transaction) -> Result<()> {
    // A reset that has fallen due may so far have been made only in memory.
    tx.store.put_document(&tx.cluster.usage)?;
    let zone = tx.cluster.config.priority.usage_reset.map(|_| date::local_zone(tx.now, tx.now));
    tx.set_clock(Clock { usage_reset_zone: zone, ..tx.clock.clone() })
}
