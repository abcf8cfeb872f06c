//! Reading the plan. It is never stored: each reader makes it again, with the code that decides.

use std::collections::HashMap;

use itertools::Itertools;
use slotline_model::{Basis, Job, JobId, Moment, Outlook, Reason, Slot};

use super::forecast::forecast_classes;
use super::order::Subqueue;
use super::{Goal, Lengths, Pass, estimating};
use crate::fit::Obstacle;
use crate::planner::Extent;
use crate::{ClassKey, Decision, Decisions, Diagnosis, Entry, Queue, Size, State};

/// How much of the plan a reader needs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Depth {
    /// It is made only as far as it bears on why jobs wait, so some slots may be missing.
    Reasons,
    Starts,
}

/// The outlook of each of these queued jobs, and what a pass would decide now.
pub fn outlooks<Q: Queue>(
    state: State,
    queue: &Q,
    jobs: &[&Job],
) -> Result<(Vec<Outlook>, Decisions), Q::Error> {
    outlooks_of_entries(state, queue, jobs.iter().map(|&job| (job, Entry::of(job))), Depth::Starts)
}

/// The same for entries of the queue, each given with any job of its class.
pub fn outlooks_of_entries<'j, Q: Queue, T: From<Outlook>>(
    state: State,
    queue: &Q,
    entries: impl Iterator<Item = (&'j Job, Entry)>,
    depth: Depth,
) -> Result<(Vec<T>, Decisions), Q::Error> {
    let classes = queue.classes()?;
    let estimated = estimating::matters(state, &classes);
    let goal = if depth == Depth::Reasons || estimated { Goal::Reasons } else { Goal::WholePlan };
    let mut pass = Pass::new(state, goal);
    pass.run(queue, &classes, None)?;
    // The plan's own slots would mislead, being cautious or ahead of tasks that it has left out.
    let mut forecast = None;
    if depth == Depth::Starts && (estimated || pass.left_tasks_out) {
        let expected = forecast_classes(state, queue, &classes, &[], Lengths::Limits)?;
        let slots = expected.into_iter().rev().map(|it| (it.slot.job, it.slot));
        forecast = Some(slots.collect::<HashMap<_, _>>());
    }
    let mut first_waits = HashMap::new();
    for (index, wait) in pass.waits.iter().enumerate() {
        first_waits.entry(pass.planner.holdings[wait.holding].job).or_insert(index);
    }
    let (mut subqueues_by_class, mut outlooks) = (HashMap::new(), Vec::new());
    for (_, mut alike) in &entries.chunk_by(|(job, _)| job.id) {
        let Some(first @ (job, _)) = alike.next() else { continue };
        let subqueues =
            subqueues_by_class.entry(ClassKey::of(job, &state.cluster.config)).or_insert_with(
                || Vec::from_iter(Subqueue::all_of(&pass.planner, None, job, Size::of(job))),
            );
        outlooks.extend([first].into_iter().chain(alike).map(|(_, entry)| {
            let mut outlook = match first_waits.get(&entry.position.id) {
                Some(&index) => pass.outlook_of_wait(index),
                None => pass.outlook_beyond_plan(subqueues, entry),
            };
            if let Some(forecast) = forecast.as_mut().filter(|_| outlook.reason.is_some()) {
                outlook.slot = forecast.remove(&entry.position.id);
            }
            T::from(outlook)
        }));
    }
    Ok((outlooks, pass.decisions))
}

/// Every slot of the plan, in the order of the queue.
pub fn plan<Q: Queue>(state: State, queue: &Q) -> Result<Vec<Slot>, Q::Error> {
    let classes = queue.classes()?;
    let mut pass = Pass::new(state, Goal::WholePlan);
    pass.run(queue, &classes, None)?;
    let held = pass.waits.iter().map(|wait| (wait, &pass.planner.holdings[wait.holding]));
    let held = held.filter(|(_, holding)| holding.extent() == Extent::All);
    Ok(held
        .map(|(wait, holding)| pass.slot(holding.job, wait.partition, &wait.placement))
        .collect())
}

/// How this job would fare, in place of the queue's job with its id or beside all the others.
pub fn diagnose<Q: Queue>(state: State, queue: &Q, job: &Job) -> Result<Diagnosis, Q::Error> {
    let classes = queue.classes()?;
    let mut pass = Pass::new(state, Goal::Focus);
    pass.run(queue, &classes, Some(job))?;
    let started = pass.decisions.list.iter().find_map(|it| starting(it, job.id));
    let outlook = match started {
        Some(outlook) => outlook,
        // A component with no slot has the reason that it would have alone.
        None if job.het.is_some() => {
            let own = Vec::from_iter(Subqueue::all_of(&pass.planner, None, job, Size::of(job)));
            pass.outlook_beyond_plan(&own, Entry::of(job))
        }
        None => Outlook { priority: 0, reason: Some(Reason::PartitionConfig), slot: None },
    };
    Ok(match pass.diagnosis {
        Some(diagnosis) if outlook.reason.is_some() => diagnosis,
        other => Diagnosis {
            victims: other.map(|it| it.victims).unwrap_or_default(),
            ahead: pass.ahead_of_focus,
            ..outlook.into()
        },
    })
}

fn starting(decided: &Decision, id: JobId) -> Option<Outlook> {
    let Decision::Start { job, run, time_limit } = decided else { return None };
    let basis = time_limit.length().map_or(Basis::Unknown, |_| Basis::Limits);
    let slot = || Slot {
        job: id,
        start: Moment { at: run.started, basis: Basis::Limits },
        end: Moment { at: run.started + time_limit.planned(), basis },
        partition: run.partition.clone(),
        nodes: run.nodes.clone(),
        tres: run.tres.clone(),
    };
    (*job == id).then(|| Outlook { priority: run.priority, reason: None, slot: Some(slot()) })
}

impl<'j> Pass<'j> {
    fn outlook_of_wait(&self, index: usize) -> Outlook {
        let wait = &self.waits[index];
        let slot =
            self.slot(self.planner.holdings[wait.holding].job, wait.partition, &wait.placement);
        Outlook { priority: wait.priority, reason: Some(wait.reason.clone()), slot: Some(slot) }
    }

    /// For a job that holds no slot: how it fares against the whole plan, in the best of its
    /// partitions that could ever run it.
    fn outlook_beyond_plan(&mut self, subqueues: &[Subqueue<'j>], entry: Entry) -> Outlook {
        let priority = subqueues
            .iter()
            .map(|subqueue| subqueue.priority(&self.planner, &entry))
            .max()
            .unwrap_or(0);
        if self.started.get(&entry.position.id) == Some(&entry.count) {
            return Outlook { priority, reason: None, slot: None };
        }
        let verdicts = subqueues.iter().rev().map(|subqueue| {
            (self.verdict(subqueue, subqueue.size(&entry)), subqueue.rank(&self.planner, &entry))
        });
        let best = verdicts
            .max_by(|(a, rank_a), (b, rank_b)| (a.is_ok(), rank_a).cmp(&(b.is_ok(), rank_b)));
        let reason = best.map_or(Reason::PartitionConfig, |(Ok(reason) | Err(reason), _)| reason);
        Outlook { priority, reason: Some(reason), slot: None }
    }

    /// An error if the subqueue could never run a job of this size.
    fn verdict(&mut self, subqueue: &Subqueue<'j>, size: Size) -> Result<Reason, Reason> {
        let route = subqueue.routes(&mut self.planner).plain.as_ref().map_err(Reason::clone)?;
        let (demand, now) = (route.demand(&self.planner, size)?, self.planner.state.now);
        self.planner.show_guards(subqueue.has_no_limit());
        let behind = self.contested.contains(&subqueue.line());
        let obstacle = match self.planner.window(&demand, now).filter(|it| it.start == now) {
            // Deep in a busy queue, a look at the nodes would only find them taken.
            Some(window) if behind => self.planner.check_least(&demand, &window).err(),
            _ => self.planner.fit_at(&demand, now).err(),
        };
        Ok(self.planner.reason(&demand, &obstacle.unwrap_or(Obstacle::Nodes), behind))
    }
}
