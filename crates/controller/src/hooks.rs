//! The administrator's programs that no job waits for. A transaction decides that one is due, and it
//! is started after the commit.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use slotline_model::{CheckedState, Job, Node, RawText, Seconds, StepId, Timestamp};

use crate::clock::Clock;
use crate::error::Result;
use crate::transaction::Transaction;

/// A program to run as the cluster's owner.
pub(crate) struct HookRun {
    /// `ResvProlog for maint`.
    pub what: String,
    pub command: Vec<String>,
    pub variables: Vec<(&'static str, String)>,
    pub timeout: Option<Seconds>,
}

/// What has been run, so that nothing runs twice.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct HookMarks {
    /// The reservations that have begun, each with the start of that occurrence.
    begun: BTreeMap<String, Timestamp>,
    health_checked: Option<Timestamp>,
}

impl HookMarks {
    pub(crate) fn is_empty(&self) -> bool {
        *self == Self::default()
    }
}

/// After a pass. Returns when the next is due.
pub(crate) fn run_due(tx: &mut Transaction) -> Result<Option<Timestamp>> {
    let mut hooks = tx.clock.hooks.clone();
    let next = [follow_reservations(tx, &mut hooks), check_health(tx, &mut hooks)?];
    tx.set_clock(Clock { hooks, ..tx.clock.clone() })?;
    Ok(next.into_iter().flatten().min())
}

fn follow_reservations(tx: &mut Transaction, marks: &mut HookMarks) -> Option<Timestamp> {
    let (pair, now) = (&tx.cluster.config.execution.hooks.reservation, tx.now);
    let followed =
        tx.cluster.reservations.iter().filter(|_| pair.prolog.is_some() || pair.epilog.is_some());
    let windows: Vec<_> =
        followed.filter_map(|it| Some((&it.name, it.occurrences(now).next()?))).collect();
    let begun = windows.iter().filter(|(_, window)| window.start <= now);
    let begun: BTreeMap<_, _> =
        begun.map(|(name, window)| (String::clone(name), window.start)).collect();
    let mut run = |key, context: &str, program: &Option<RawText>, name: &String| {
        tx.effects.hooks.extend(program.as_ref().map(|program| HookRun {
            what: format!("{key} for {name}"),
            command: vec![program.to_string(), name.clone()],
            variables: vec![("SLURM_SCRIPT_CONTEXT", context.into())],
            timeout: tx.cluster.config.execution.script_timeout,
        }));
    };
    for (name, _) in marks.begun.iter().filter(|(name, start)| begun.get(*name) != Some(start)) {
        run("ResvEpilog", "resv_epilog", &pair.epilog, name);
    }
    for (name, _) in begun.iter().filter(|(name, start)| marks.begun.get(*name) != Some(start)) {
        run("ResvProlog", "resv_prolog", &pair.prolog, name);
    }
    marks.begun = begun;
    windows
        .iter()
        .map(|(_, window)| if window.start <= now { window.end } else { window.start })
        .min()
}

/// Only while there is work, so that an idle cluster still has no process.
fn check_health(tx: &mut Transaction, marks: &mut HookMarks) -> Result<Option<Timestamp>> {
    let check = &tx.cluster.config.execution.hooks.health_check;
    let Some((program, interval)) = check.program.as_ref().zip(check.interval) else {
        return Ok(None);
    };
    if tx.store.allocated_ids()?.is_empty() && tx.store.is_queue_empty()? {
        return Ok(None);
    }
    // A time that is still to come was noted before the clock was set back.
    if marks.health_checked.is_none_or(|last| last + interval <= tx.now || last > tx.now) {
        marks.health_checked = Some(tx.now);
        let holders = tx.store.allocations()?;
        let is_checked = |node: &&Node| {
            let in_service = !tx.cluster.outages.contains_key(&node.name);
            check.node_states.is_empty()
                || check.node_states.iter().any(|&state| is_in(state, node, in_service, &holders))
        };
        tx.effects.hooks.extend(tx.cluster.config.nodes.iter().filter(is_checked).map(|node| {
            HookRun {
                what: format!("HealthCheckProgram for {}", node.name),
                command: vec![program.clone()],
                variables: vec![("SLURMD_NODENAME", node.name.clone())],
                timeout: check.timeout,
            }
        }));
    }
    Ok(marks.health_checked.map(|last| last + interval))
}

fn is_in(state: CheckedState, node: &Node, in_service: bool, holders: &[Job]) -> bool {
    let grants = holders.iter().flat_map(Job::nodes).filter(|grant| grant.node == node.name);
    let (used, all) = (grants.map(|grant| u64::from(grant.cpus)).sum::<u64>(), node.tres().cpus);
    match state {
        CheckedState::Any => true,
        CheckedState::Allocated => used >= all,
        CheckedState::Mixed => used > 0 && used < all,
        CheckedState::Idle => used == 0,
        CheckedState::IdleInService => used == 0 && in_service,
    }
}

/// With no `step`, the processes may be any of the job's, and its first step is named.
pub(crate) fn report_unkillable(
    tx: &mut Transaction,
    job: &Job,
    step: Option<StepId>,
) -> Result<()> {
    let Some(program) = tx.cluster.config.execution.hooks.unkillable_step.clone() else {
        return Ok(());
    };
    let first = tx.store.open_steps(job)?.iter().map(|it| it.id).min();
    let step = step.or(first).unwrap_or(StepId::Batch);
    tx.effects.hooks.push(HookRun {
        what: format!("UnkillableStepProgram for job {}", job.id),
        command: vec![program],
        variables: vec![
            ("SLURM_JOB_ID", job.id.to_string()),
            ("SLURM_JOBID", job.id.to_string()),
            ("SLURM_STEP_ID", step.to_string()),
            ("SLURM_STEPID", step.to_string()),
        ],
        timeout: None,
    });
    Ok(())
}
