//! strigger's triggers. Each pass compares the cluster with what each of them last saw.

use serde::{Deserialize, Serialize};
use slotline_model::{JobState, Outcome, Refusal, Seconds, Timestamp};
use slotline_protocol::{NodeCondition, Trigger, TriggerCause, TriggerView};
use slotline_store::Document;
use slotline_syntax::hostlist;

use crate::authority::Caller;
use crate::clock::Clock;
use crate::error::{Result, require};
use crate::hooks::HookRun;
use crate::transaction::Transaction;

/// Slurm's.
const TIMEOUT: Seconds = Seconds(300);

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
struct Triggers {
    last_id: u32,
    armed: Vec<Armed>,
}

impl Document for Triggers {
    const NAME: &str = "triggers";
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
struct Armed {
    view: TriggerView,
    /// The nodes that were in its condition at the last pass.
    nodes: Vec<String>,
    /// When it is to run, with which argument, for each time that its cause has come about.
    due: Vec<(Timestamp, Option<String>)>,
    /// It waits for nothing but what is due.
    spent: bool,
}

fn load(tx: &Transaction) -> Result<Triggers> {
    Ok(tx.store.document()?.unwrap_or_default())
}

fn save(tx: &mut Transaction, triggers: &Triggers) -> Result<()> {
    tx.store.put_document(triggers)?;
    tx.set_clock(Clock { has_triggers: !triggers.armed.is_empty(), ..tx.clock.clone() })
}

pub(crate) fn list(tx: &Transaction) -> Result<Vec<TriggerView>> {
    Ok(load(tx)?.armed.into_iter().map(|it| it.view).collect())
}

pub(crate) fn set(tx: &mut Transaction, caller: &Caller, trigger: Trigger) -> Result<()> {
    let mut triggers = load(tx)?;
    let is_new = triggers.armed.iter().all(|it| it.view.trigger != trigger);
    require(is_new, Refusal::BadSetting("Duplicate event trigger".into()))?;
    if let Some(id) = trigger.cause.job() {
        tx.store.job(id)?.ok_or(Refusal::UnknownJob)?;
    }
    let mut nodes = Vec::new();
    if let TriggerCause::Nodes(condition, names) = &trigger.cause {
        require(names.iter().all(|it| tx.cluster.config.node(it).is_some()), Refusal::UnknownNode)?;
        nodes = nodes_in(tx, *condition, names)?;
    }
    triggers.last_id += 1;
    let view = TriggerView { id: triggers.last_id, owner: caller.identity.uid, trigger };
    triggers.armed.push(Armed { view, nodes, due: Vec::new(), spent: false });
    save(tx, &triggers)
}

pub(crate) fn clear(tx: &mut Transaction, ids: &[u32]) -> Result<()> {
    let mut triggers = load(tx)?;
    triggers.armed.retain(|it| !ids.contains(&it.view.id));
    save(tx, &triggers)
}

pub(crate) fn follow_config(tx: &mut Transaction) -> Result<()> {
    if !tx.clock.has_triggers {
        return Ok(());
    }
    let mut triggers = load(tx)?;
    let waiting =
        triggers.armed.iter_mut().filter(|it| it.view.trigger.cause == TriggerCause::Reconfigure);
    waiting.for_each(|armed| armed.fire(tx.now, None));
    save(tx, &triggers)
}

/// After a pass. Returns when the next is due.
pub(crate) fn run_due(tx: &mut Transaction) -> Result<Option<Timestamp>> {
    if !tx.clock.has_triggers {
        return Ok(None);
    }
    let (before, now, mut times) = (load(tx)?, tx.now, Vec::new());
    let mut triggers = before.clone();
    for armed in &mut triggers.armed {
        times.extend(armed.observe(tx)?);
        let TriggerView { id, trigger, .. } = &armed.view;
        tx.effects.hooks.extend(armed.due.extract_if(.., |it| it.0 <= now).map(|(_, argument)| {
            HookRun {
                what: format!("trigger {id}"),
                command: trigger.command.iter().cloned().chain(argument).collect(),
                variables: Vec::new(),
                timeout: Some(TIMEOUT),
            }
        }));
        times.extend(armed.due.iter().map(|it| it.0));
    }
    triggers.armed.retain(|it| !it.spent || !it.due.is_empty());
    if triggers != before {
        save(tx, &triggers)?;
    }
    Ok(times.into_iter().min())
}

impl Armed {
    fn fire(&mut self, at: Timestamp, argument: Option<String>) {
        let trigger = &self.view.trigger;
        if !self.spent {
            self.due.push((at + trigger.offset, argument));
            self.spent = !trigger.permanent || trigger.cause.job().is_some();
        }
    }

    /// Fires it if its cause has come about. Else gives when that will be, if the clock tells.
    fn observe(&mut self, tx: &Transaction) -> Result<Option<Timestamp>> {
        match self.view.trigger.cause.clone() {
            _ if self.spent => {}
            TriggerCause::Nodes(condition, names) => {
                let before = std::mem::replace(&mut self.nodes, nodes_in(tx, condition, &names)?);
                let new = hostlist::fold(self.nodes.iter().filter(|it| !before.contains(it)));
                if !new.is_empty() {
                    self.fire(tx.now, Some(new));
                }
            }
            TriggerCause::JobEnd(id) => {
                if tx.store.job(id)?.is_none_or(|it| it.ended.is_some())
                    && !tx.store.array_is_live(id)?
                {
                    self.fire(tx.now, Some(id.to_string()));
                }
            }
            TriggerCause::TimeLimit(id) => {
                let job = tx.store.job(id)?;
                let timed_out =
                    job.as_ref().is_some_and(|it| it.state == JobState::Ended(Outcome::Timeout));
                let job = job.filter(|it| it.ended.is_none() || timed_out);
                self.spent = job.is_none();
                let end = job.and_then(|it| {
                    it.ended.or_else(|| it.expected_end(it.started().and(Some(tx.now))?))
                });
                // The limit may be changed until then.
                match end.map(|end| (end, end + self.view.trigger.offset.min(Seconds::ZERO))) {
                    Some((end, time)) if time <= tx.now => self.fire(end, Some(id.to_string())),
                    times => return Ok(times.map(|it| it.1)),
                }
            }
            TriggerCause::Reconfigure => {}
        }
        Ok(None)
    }
}

fn nodes_in(tx: &Transaction, condition: NodeCondition, names: &[String]) -> Result<Vec<String>> {
    let holders =
        if tx.cluster.outages.is_empty() { Vec::new() } else { tx.store.allocations()? };
    let is_in = |name: &&String| {
        let down = tx.cluster.outages.get(*name).map(|outage| outage.down);
        let is_busy = || holders.iter().flat_map(|job| job.nodes()).any(|it| it.node == **name);
        match condition {
            NodeCondition::Down => down == Some(true),
            NodeCondition::Up => down != Some(true),
            NodeCondition::Draining => down == Some(false) && is_busy(),
            NodeCondition::Drained => down == Some(false) && !is_busy(),
            NodeCondition::Resumed => down.is_none(),
        }
    };
    let all = tx.cluster.config.nodes.iter().map(|node| &node.name);
    Ok(all.filter(|it| names.is_empty() || names.contains(it)).filter(is_in).cloned().collect())
}
