//! Putting a configuration in force.

use slotline_model::{Accounts, Config, Identity, Job, NodeGrant, Refusal, Timestamp};

use crate::clock::Clock;
use crate::error::Result;
use crate::gpus::{self, Probed};
use crate::jobs::{admission, records};
use crate::transaction::Transaction;
use crate::{nodes, scheduling, triggers, usage_reset};

/// Starts a cluster in an empty store, with `owner` as its administrator.
pub fn create_cluster(
    store: &slotline_store::Transaction,
    config: Config,
    probed: Option<&Probed>,
    owner: &Identity,
    now: Timestamp,
) -> Result<()> {
    store.put_document(&Accounts::new(&owner.name))?;
    let mut tx = Transaction::with(store, Config::default(), now)?;
    tx.clock.founded = now;
    reconfigure(&mut tx, config, probed)?;
    scheduling::schedule(&mut tx)
}

/// Jobs stay, and so do the outages of nodes and GPUs that do.
pub fn reconfigure(
    tx: &mut Transaction,
    mut config: Config,
    probed: Option<&Probed>,
) -> Result<()> {
    gpus::equip(tx, &mut config, probed)?;
    check_hardware_in_use(tx, &config)?;
    let before = std::mem::replace(&mut tx.cluster.config, config);
    tx.store.put_document(&tx.cluster.config)?;
    nodes::follow_config(tx, &before)?;
    gpus::forget_outsiders(tx)?;
    usage_reset::follow_config(tx)?;
    triggers::follow_config(tx)?;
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

/// A running job's CPUs and GPUs are counted by their node's name and their index. Under another
/// name or index they would be given out again.
fn check_hardware_in_use(tx: &Transaction, after: &Config) -> Result<()> {
    let check =
        |job: &Job| match job.nodes().iter().find_map(|it| lost(it, &tx.cluster.config, after)) {
            Some(what) => Err(Refusal::HardwareInUse { job: job.id, what }.into()),
            None => Ok(()),
        };
    tx.store.allocations()?.iter().try_for_each(check)
}

/// The part of a grant that is not the same hardware in both configurations.
fn lost(grant: &NodeGrant, before: &Config, after: &Config) -> Option<String> {
    let (was, name) = (before.node(&grant.node)?, &grant.node);
    let Some(is) = after.node(name) else { return Some(format!("node {name}")) };
    let moved = grant.devices.iter().find(|device| {
        let [was, is] = [was, is].map(|node| Some(&node.devices[node.device(device)?]));
        let Some((was, is)) = was.zip(is) else { return is.is_none() };
        let (had, has) = (before.files_of(was), after.files_of(is));
        // A device that had no file may be given one.
        device.uuid.as_ref().and(is.uuid.as_ref()).is_none() && !had.is_subset(&has)
    });
    moved.map(|device| format!("{} {} of node {name}", device.name, device.index))
}
