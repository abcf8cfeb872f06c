//! Keeping the cluster's GPUs true to the host's.
//!
//! No transaction asks a driver anything. A pass that would give out a card that no job has leaves
//! that job waiting, and calls for a probe. Whoever makes the probe brings it to a transaction of
//! their own, in which the cards that it found free and sound can be given out.

mod binding;
pub(crate) mod drain;
mod inventory;

use std::collections::BTreeSet;

use slotline_model::{Config, GpuReport, Job, NodeGrant, Refusal, Seconds, Timestamp};
use slotline_scheduler::Queue;

use crate::clock::Clock;
use crate::error::Result;
use crate::jobs::admission;
use crate::transaction::Transaction;

/// How often a card that fails, or that an outsider has, is looked at while a job waits for GPUs.
const RETRY_PERIOD: Seconds = Seconds(10);
/// A slow driver is left alone for this many times as long as it took.
const REST: i64 = 5;

/// The UUIDs of some cards.
pub type Uuids = BTreeSet<String>;

/// A probe that has been made.
pub struct Probed {
    pub report: GpuReport,
    /// The cards that jobs had when it began. What it saw on those was not the work of outsiders.
    pub held: Uuids,
}

/// The cards that jobs have, whole or in part.
pub fn held(tx: &Transaction) -> Result<Uuids> {
    let holders = tx.store.allocations()?;
    Ok(cards_in(holders.iter().flat_map(Job::nodes)).cloned().collect())
}

fn cards_in<'g>(grants: impl Iterator<Item = &'g NodeGrant>) -> impl Iterator<Item = &'g String> {
    grants.flat_map(|grant| &grant.devices).filter_map(|device| device.uuid.as_ref())
}

/// Takes a probe's findings into the configuration in force.
pub fn follow(tx: &mut Transaction, probed: &Probed) -> Result<()> {
    let (mut config, held) = (tx.cluster.config.clone(), held(tx)?);
    // Whoever probed may be in a container that has no NVML, while the jobs are not.
    config.gpus = inventory::updated(&config.gpus, &probed.report, &held, probed.report.lacks_nvml);
    binding::bind(&mut config);
    if config != tx.cluster.config {
        tx.store.put_document(&config)?;
        tx.cluster.config = config;
        tx.cluster.gpu_outages = tx.store.document()?.unwrap_or_default();
        admission::readmit_waiting(tx, |job| job.ask.shape.wants_gpus())?;
    }
    note_outsiders(tx, probed, &held)
}

/// Gives a configuration that has just been loaded the host's cards: those of a probe, or else
/// those that are known.
pub(crate) fn equip(
    tx: &mut Transaction,
    config: &mut Config,
    probed: Option<&Probed>,
) -> Result<()> {
    if !config.follows_gpus() {
        return Ok(());
    }
    config.gpus = tx.cluster.config.gpus.clone();
    if let Some(probed) = probed {
        let held = held(tx)?;
        config.gpus = inventory::updated(&config.gpus, &probed.report, &held, false);
        note_time(tx, probed)?;
    }
    binding::bind(config);
    Ok(())
}

/// After a reload, under which they may no longer count. The next probe finds them again.
pub(crate) fn forget_outsiders(tx: &mut Transaction) -> Result<()> {
    // A cluster with no GPUs has not read them.
    tx.cluster.gpu_outages = tx.store.document()?.unwrap_or_default();
    if !std::mem::take(&mut tx.cluster.gpu_outages.outsiders).is_empty() {
        tx.store.put_document(&tx.cluster.gpu_outages)?;
    }
    Ok(())
}

fn note_outsiders(tx: &mut Transaction, probed: &Probed, held: &Uuids) -> Result<()> {
    let heeded = !tx.cluster.config.scheduler.ignore_gpu_processes;
    let is_free = |uuid: &String| !held.contains(uuid) && !probed.held.contains(uuid);
    let loads = probed.report.loads.iter().filter(|(uuid, _)| heeded && is_free(uuid));
    let work = loads.map(|(uuid, load)| {
        (uuid.clone(), Vec::from_iter(load.processes.iter().filter(|it| it.is_work()).cloned()))
    });
    let outsiders = work.filter(|(_, processes)| !processes.is_empty()).collect();
    if outsiders != tx.cluster.gpu_outages.outsiders {
        tx.cluster.gpu_outages.outsiders = outsiders;
        tx.store.put_document(&tx.cluster.gpu_outages)?;
    }
    let cards = tx.cluster.config.gpus.cards.iter().map(|card| &card.uuid);
    tx.probed_gpus = cards.filter(|&uuid| !probed.held.contains(uuid)).cloned().collect();
    tx.unscheduled = true;
    note_time(tx, probed)
}

fn note_time(tx: &mut Transaction, probed: &Probed) -> Result<()> {
    let rest = RETRY_PERIOD.max(Seconds(probed.report.took.0.saturating_mul(REST)));
    tx.set_clock(Clock { gpus_resting: Some(tx.now..tx.now + rest), ..tx.clock.clone() })
}

/// Whether a job may start with these grants, or only after a probe. More shares of a card that a
/// job has already need none.
pub(crate) fn may_give(tx: &Transaction, grants: &[NodeGrant]) -> Result<bool> {
    let unprobed = cards_in(grants.iter()).filter(|&uuid| !tx.probed_gpus.contains(uuid));
    let unprobed = Uuids::from_iter(unprobed.cloned());
    Ok(unprobed.is_empty() || unprobed.is_subset(&held(tx)?))
}

/// Whether the GPUs have yet to be looked for since the host `booted`, which can renumber them.
pub(crate) fn are_unprobed(tx: &Transaction, booted: Timestamp) -> bool {
    let config = &tx.cluster.config;
    let is_current = tx.clock.gpus_resting.as_ref().is_some_and(|it| it.start >= booted);
    !(config.gpus.probed && is_current) && config.follows_gpus()
}

pub(crate) fn have_faults(config: &Config) -> bool {
    !config.gpus.faults.is_empty() || config.gpu_devices().any(|(_, it)| it.fault.is_some())
}

/// When a probe may next bring a card back, if any is to be brought back.
pub(crate) fn next_retry(tx: &Transaction) -> Option<Timestamp> {
    let config = &tx.cluster.config;
    let lacks_some =
        config.gpus.probed && (have_faults(config) || !tx.cluster.gpu_outages.outsiders.is_empty());
    // A clock that was set back must not put it off.
    let rest = tx.clock.gpus_resting.as_ref().filter(|it| it.contains(&tx.now));
    lacks_some.then(|| rest.map_or(tx.now, |it| it.end))
}

/// The same, if a job waits that could use one. An empty queue keeps no process alive.
pub(crate) fn next_retry_for_queue(tx: &Transaction) -> Result<Option<Timestamp>> {
    let Some(time) = next_retry(tx) else { return Ok(None) };
    Ok(tx.store.classes()?.iter().any(|it| it.first.ask.shape.wants_gpus()).then_some(time))
}

/// A job that asks for cards which cannot be seen just now is not told that there are none.
pub(crate) fn refusal_for_faults(config: &Config) -> Option<Refusal> {
    let faults = &config.gpus.faults;
    let text = || format!("not all of this host's GPUs can be found: {}", faults.join("; "));
    (!faults.is_empty()).then(|| Refusal::Fault(text()))
}
