//! One pass: each job in order starts if it fits now, preempts if that lets it start, and else
//! holds the first slot that it fits. So no job delays one that is ahead of it.

mod dependents;
mod diagnosis;
mod estimating;
mod forecast;
mod het;
mod order;
mod outlooks;
mod overruns;
mod quota;
mod short_first;
mod starting;
mod upkeep;
mod waiting;

use std::collections::{HashMap, HashSet};

pub use forecast::{Expected, forecast};
use het::Arrivals;
use order::{Line, Order, Precedence, Subqueue, Turn};
pub use outlooks::{Depth, diagnose, outlooks, outlooks_of_entries, plan};
use quota::Quota;
use slotline_model::{Job, JobId, Measure, Reason, Seconds, Timestamp};

use crate::estimates::Estimator;
use crate::fit::Placement;
use crate::planner::Planner;
use crate::route::Route;
use crate::{Ahead, Class, Decisions, Diagnosis, Queue, Size, State};

/// Decides what happens now.
///
/// It plans only as far down the queue as it must: once no job that is left could start on what
/// the plan so far leaves, more slots would change no decision.
pub fn decide<Q: Queue>(state: State, queue: &Q) -> Result<Decisions, Q::Error> {
    let classes = queue.classes()?;
    if classes.is_empty() && !upkeep::is_needed(state) {
        return Ok(Decisions::default());
    }
    if estimating::matters(state, &classes) && is_orderly(state, &classes) {
        let mut pass = Pass::new(state, Goal::Decisions);
        if pass.start_in_order(queue, &classes)? {
            return Ok(pass.decisions);
        }
    }
    let mut pass = Pass::new(state, Goal::Decisions);
    pass.run(queue, &classes, None)?;
    pass.ask_for_next_pass();
    Ok(pass.decisions)
}

/// Whether jobs take their turns by priority, and have only idle room to start on.
fn is_orderly(state: State, classes: &[Class]) -> bool {
    let config = &state.cluster.config;
    config.preempt.by.is_none()
        && config.scheduler.short_first.is_none()
        && !state.holders.iter().any(Job::is_suspended)
        && !classes.iter().any(|class| class.first.promised || class.first.het.is_some())
}

/// For how long a forecast has a job run if it has a limit. One with none runs for its likely time.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Lengths {
    Limits,
    Likely,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Goal {
    Decisions,
    /// Those, and why each job waits.
    Reasons,
    WholePlan,
    /// Nothing behind the job in focus matters.
    Focus,
    Forecast(Lengths),
}

/// What a job's turn showed about the jobs of its subqueue that are no smaller.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Skip {
    Nothing,
    /// They can neither start nor hold a slot.
    NoSmaller,
}

/// A slot that a job, or one task of an array, holds.
struct Wait<'j> {
    /// Its place among the holdings.
    holding: usize,
    partition: &'j str,
    placement: Placement,
    precedence: Precedence,
    priority: u32,
    since: Timestamp,
    reason: Reason,
    /// Jobs are being preempted for it.
    promised: bool,
}

struct Pass<'j> {
    planner: Planner<'j>,
    goal: Goal,
    quota: Quota<'j>,
    decisions: Decisions,
    /// The jobs that hold slots, in order.
    waits: Vec<Wait<'j>>,
    /// How many tasks of each record have started.
    started: HashMap<JobId, u64>,
    /// The slots, as places in `waits`, of the jobs that have another partition still to try.
    undecided: HashMap<JobId, Vec<usize>>,
    /// The lines in which a job waits for nodes.
    contested: HashSet<Line<'j>>,
    /// The jobs that this pass ends, and those that it may resume, as places among the holders.
    ending: Vec<usize>,
    suspended: Vec<usize>,
    /// An array has more tasks than it may hold slots for.
    left_tasks_out: bool,
    /// None where no estimate is used.
    estimator: Option<Estimator>,
    estimates_left: u32,
    started_on_estimate: bool,
    /// The kinds whose first job has had its turn, and when the first of those jobs is due to start.
    guarded: HashSet<overruns::Kind<'j>>,
    first_due: Timestamp,
    ahead_of_focus: Vec<Ahead>,
    diagnosis: Option<Diagnosis>,
}

impl<'j> Pass<'j> {
    fn new(state: State<'j>, goal: Goal) -> Self {
        Self {
            planner: Planner::open(state),
            goal,
            quota: Quota::new(&state.cluster.config.scheduler, state.now),
            decisions: Decisions::default(),
            waits: Vec::new(),
            started: HashMap::new(),
            undecided: HashMap::new(),
            contested: HashSet::new(),
            ending: Vec::new(),
            suspended: upkeep::resumable(state.holders),
            left_tasks_out: false,
            estimator: None,
            estimates_left: estimating::depth(state),
            started_on_estimate: false,
            guarded: HashSet::new(),
            first_due: Timestamp::NEVER,
            ahead_of_focus: Vec::new(),
            diagnosis: None,
        }
    }

    /// Does what is due whatever waits, and says whether the queue needs a look.
    fn begin(&mut self, classes: &[Class]) -> bool {
        self.end_overdue();
        self.schedule_wake(!classes.is_empty() || !self.suspended.is_empty());
        self.goal != Goal::Decisions || !self.is_full()
    }

    fn subqueues(&self, classes: &'j [Class], focus: Option<&'j Job>) -> Vec<Subqueue<'j>> {
        let of_focus = |job| Subqueue::all_of(&self.planner, None, job, Size::of(job));
        let mut subqueues = Vec::with_capacity(classes.len() + 1);
        subqueues.extend(classes.iter().flat_map(|it| Subqueue::of_class(&self.planner, it)));
        subqueues.extend(focus.into_iter().flat_map(of_focus));
        subqueues
    }

    /// The usual pass, in which no job passes another and so no estimate need be read. False if this
    /// is not one.
    fn start_in_order<Q: Queue>(
        &mut self,
        queue: &Q,
        classes: &'j [Class],
    ) -> Result<bool, Q::Error> {
        if !self.begin(classes) {
            return Ok(true);
        }
        let subqueues = self.subqueues(classes, None);
        let mut order = Order::new(&self.planner, queue, &subqueues, None);
        while let Some(turn) = order.next(&self.planner)? {
            let subqueue = &subqueues[turn.subqueue];
            while self.unstarted(&turn) > 0 && self.try_start(subqueue, &turn) {}
            order.advance(&self.planner, turn.subqueue)?;
            if self.unstarted(&turn) > 0 {
                let mut all = (0..subqueues.len()).collect();
                return Ok(!self.any_could_start(&mut all, &subqueues, &order, &turn));
            }
        }
        Ok(true)
    }

    /// The job in `focus` takes the place of the one in the queue with its id, if there is one.
    fn run<Q: Queue>(
        &mut self,
        queue: &Q,
        classes: &'j [Class],
        focus: Option<&'j Job>,
    ) -> Result<(), Q::Error> {
        if !self.begin(classes) {
            return Ok(());
        }
        let mut subqueues = self.subqueues(classes, focus);
        if focus.is_some() || estimating::matters(self.planner.state, classes) {
            self.estimate_holders(queue)?;
            self.mark_estimable(queue, &mut subqueues)?;
        } else {
            self.planner.note_holders_ends();
        }
        let mut order = Order::new(&self.planner, queue, &subqueues, focus.map(|job| job.id));
        self.put_short_first(queue, &subqueues, &mut order)?;
        let mut startable: Vec<_> = (0..subqueues.len()).collect();
        let mut unexplained = startable.clone();
        // A component's turn may come only with another's.
        let turns = |job: &Job| job.het.map_or(job.ask.alternatives(), |_| usize::MAX);
        let (mut focus_turns, mut arrivals) = (focus.map_or(0, turns), Arrivals::default());
        while let Some(turn) = order.next(&self.planner)? {
            let subqueue = &subqueues[turn.subqueue];
            let done = match self.goal {
                Goal::Decisions => !self.any_could_start(&mut startable, &subqueues, &order, &turn),
                Goal::Reasons => {
                    !self.any_could_start(&mut startable, &subqueues, &order, &turn)
                        && !self.any_reason_open(&mut unexplained, &subqueues)
                }
                Goal::WholePlan | Goal::Forecast(_) => false,
                Goal::Focus => focus_turns == 0,
            };
            if done {
                break;
            }
            focus_turns -= usize::from(subqueue.is_focus());
            self.resume_before(Some((subqueue, turn.priority)));
            if !subqueue.is_focus()
                && !self.may_hold(subqueue, &turn)
                && !self.could_start(subqueue, turn.priority)
            {
                order.close(turn.subqueue);
                continue;
            }
            let turn = self.estimated(queue, subqueue, turn)?;
            self.planner.show_guards(subqueue.has_no_limit());
            if subqueue.policy.job.het.is_some() {
                arrivals.note(&subqueues, turn).into_iter().for_each(|it| self.take_joint_turn(it));
            } else if self.take_turn(subqueue, &turn) == Skip::NoSmaller
                && !self.has_slots_to_trade(subqueue)
            {
                order.rule_out(turn.subqueue, turn.entry.size);
            }
            order.advance(&self.planner, turn.subqueue)?;
        }
        self.resume_before(None);
        Ok(())
    }

    /// Starts as many of a record's tasks as can be, and finds slots for those that are left.
    fn take_turn(&mut self, subqueue: &Subqueue<'j>, turn: &Turn) -> Skip {
        let id = turn.entry.position.id;
        if subqueue.is_focus() {
            self.note_those_ahead(subqueue, turn);
        }
        if self.trade_slots(subqueue, turn) {
            return Skip::Nothing;
        }
        while self.unstarted(turn) > 0 && self.try_start(subqueue, turn) {}
        if self.unstarted(turn) == 0 {
            return Skip::Nothing;
        }
        let first = self.waits.len();
        let skip = self.wait(subqueue, turn);
        if subqueue.policy.job.ask.alternatives() > 1 && self.waits.len() > first {
            self.undecided.insert(id, (first..self.waits.len()).collect());
        }
        skip
    }

    fn unstarted(&self, turn: &Turn) -> u64 {
        turn.entry.count - self.started.get(&turn.entry.position.id).unwrap_or(&0)
    }

    fn may_hold(&mut self, subqueue: &Subqueue<'j>, turn: &Turn) -> bool {
        subqueue
            .routes(&mut self.planner)
            .plain
            .as_ref()
            .is_ok_and(|route| self.quota.allows(route, turn))
    }

    /// Whether nothing at all can start or resume, whatever waits.
    fn is_full(&self) -> bool {
        let State { cluster, now, .. } = self.planner.state;
        cluster.config.preempt.by.is_none()
            && self.suspended.is_empty()
            && !self.planner.has_free_cpu(&(now..now + Seconds(1)))
    }

    /// Unless room is freed the timeline only fills, so a subqueue that is once found unable to start
    /// anything stays so.
    fn any_could_start<Q: Queue>(
        &mut self,
        startable: &mut Vec<usize>,
        subqueues: &[Subqueue<'j>],
        order: &Order<Q>,
        turn: &Turn,
    ) -> bool {
        let freed = self.decisions.unsettled || !self.ending.is_empty();
        if freed || !self.suspended.is_empty() || subqueues[turn.subqueue].policy.job.promised {
            return true;
        }
        self.planner.show_guards(false);
        if self.is_full() {
            return false;
        }
        while let Some(&index) = startable.last() {
            let priority =
                order.head(index).map(|head| subqueues[index].priority(&self.planner, &head));
            if priority.is_some_and(|priority| self.could_start(&subqueues[index], priority)) {
                return true;
            }
            startable.pop();
        }
        false
    }

    /// Whether more slots could change why a job waits that cannot start. They cannot if only nodes
    /// can be in its way, and a job ahead already waits for those.
    fn any_reason_open(&mut self, open: &mut Vec<usize>, subqueues: &[Subqueue<'j>]) -> bool {
        while let Some(subqueue) = open.last().map(|&index| &subqueues[index]) {
            let settled = |route: &Route| {
                let only_nodes = route.rules.is_empty() && route.counters.caps.is_empty();
                only_nodes && self.contested.contains(&subqueue.line())
            };
            if subqueue.policy.job.ask.alternatives() > 1
                || !subqueue.routes(&mut self.planner).plain.as_ref().ok().is_none_or(settled)
            {
                return true;
            }
            open.pop();
        }
        false
    }
}

/// Whether a job that is refused for this reason shows that larger ones would be too.
fn rules_out_larger(reason: &Reason) -> bool {
    !matches!(reason, Reason::Limit(limit) if limit.key.kind.measure() == Measure::LeastTres)
}
