//! Putting a configuration in force.

use slotline_model::{Accounts, Config, Identity, Timestamp};

use crate::error::Result;
use crate::jobs::{admission, records};
use crate::transaction::{Clock, Transaction};
use crate::{nodes, scheduling, usage_reset};

/// Starts a cluster in an empty store, with `owner` as its administrator.
pub fn create_cluster(
    store: &slotline_store::Transaction,
    config: Config,
    owner: &Identity,
    now: Timestamp,
) -> Result<()> {
    store.put_document(&Accounts::new(&owner.name))?;
    let mut tx = Transaction::with(store, Config::default(), now)?;
    tx.clock.founded = now;
    reconfigure(&mut tx, config)?;
    scheduling::schedule(&mut tx)
}

/// Jobs stay, and so do the outages of nodes that do.
pub fn reconfigure(tx: &mut Transaction, config: Config) -> Result<()> {
    let before = std::mem::replace(&mut tx.cluster.config, config);
    tx.store.put_document(&tx.cluster.config)?;
    nodes::follow_config(tx, &before)?;
    usage_reset::follow_config(tx)?;
    tx.set_clock(Clock { configured: tx.now, ..tx.clock.clone() })?;
    tx.unscheduled = true;
    admission::readmit_waiting(tx, |_| true)?;
    // The queue's classes depend on what priority depends on.
    let config = &tx.cluster.config;
    if before.priority != config.priority || before.enforce != config.enforce {
        records::each_waiting(tx, records::save)?;
    }
    Ok(())
}
