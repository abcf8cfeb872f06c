//! One pass: each job in order starts if it fits now, preempts if that lets it start, and else
//! holds the first slot that it fits. So no job delays one that is ahead of it.

mod diagnosis;
mod order;
mod quota;
mod starting;
mod survey;
mod upkeep;
mod waiting;

use std::collections::{HashMap, HashSet};

use order::{Lane, Line, Order, Turn};
use quota::Quota;
use slotline_model::{Job, JobId, Measure, Reason, Seconds};
pub use survey::{Depth, diagnose, plan, survey, survey_entries};
use waiting::Wait;

use crate::books::Books;
use crate::route::Route;
use crate::{Decisions, Diagnosis, Queue, Size, State};

/// Decides what happens now.
///
/// It plans only as far down the queue as it must: once no job that is left could start on what
/// the plan so far leaves, more slots would change no decision.
pub fn decide<Q: Queue>(state: State, queue: &Q) -> Result<Decisions, Q::Error> {
    let classes = queue.classes()?;
    if classes.is_empty() && !upkeep::is_needed(state) {
        return Ok(Decisions::default());
    }
    let mut pass = Pass::new(state, Goal::Decisions);
    pass.run(queue, &classes, None)?;
    Ok(pass.decisions)
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Goal {
    Decisions,
    /// Those, and why each job waits.
    Reasons,
    WholePlan,
    /// Nothing behind the job in focus matters.
    Focus,
}

/// What a job's turn showed about the jobs of its lane that are no smaller.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Lesson {
    Nothing,
    /// They can neither start nor hold a slot.
    Hopeless,
}

struct Pass<'j> {
    books: Books<'j>,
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
    doomed: Vec<usize>,
    suspended: Vec<usize>,
    diagnosis: Option<Diagnosis>,
}

impl<'j> Pass<'j> {
    fn new(state: State<'j>, goal: Goal) -> Self {
        Self {
            books: Books::open(state),
            goal,
            quota: Quota::new(&state.cluster.config.scheduler, state.now),
            decisions: Decisions::default(),
            waits: Vec::new(),
            started: HashMap::new(),
            undecided: HashMap::new(),
            contested: HashSet::new(),
            doomed: Vec::new(),
            suspended: upkeep::resumable(state.holders),
            diagnosis: None,
        }
    }

    /// The job in `focus` takes the place of the one in the queue with its id, if there is one.
    fn run<Q: Queue>(
        &mut self,
        queue: &Q,
        classes: &'j [crate::Class],
        focus: Option<&'j Job>,
    ) -> Result<(), Q::Error> {
        self.end_overdue();
        self.schedule_wake(!classes.is_empty() || !self.suspended.is_empty());
        if self.goal == Goal::Decisions && self.is_jammed() {
            return Ok(());
        }
        let mut lanes = Vec::with_capacity(classes.len() + 1);
        lanes.extend(classes.iter().flat_map(|it| Lane::of_class(&self.books, it)));
        lanes.extend(
            focus.into_iter().flat_map(|job| Lane::all_of(&self.books, None, job, Size::of(job))),
        );
        let mut order = Order::new(&self.books, queue, &lanes, focus.map(|job| job.id));
        let mut hopeful: Vec<_> = (0..lanes.len()).collect();
        let mut unexplained = hopeful.clone();
        let mut focus_turns = focus.map_or(0, |job| job.ask.partitions.len());
        while let Some(turn) = order.next(&self.books)? {
            let lane = &lanes[turn.lane];
            let done = match self.goal {
                Goal::Decisions => !self.any_could_start(&mut hopeful, &lanes, &order, &turn),
                Goal::Reasons => {
                    !self.any_could_start(&mut hopeful, &lanes, &order, &turn)
                        && !self.any_reason_open(&mut unexplained, &lanes)
                }
                Goal::WholePlan => false,
                Goal::Focus => focus_turns == 0,
            };
            if done {
                break;
            }
            focus_turns -= usize::from(lane.is_focus());
            self.resume_before(Some((lane, turn.priority)));
            if !lane.is_focus()
                && !self.may_hold(lane, &turn)
                && !self.could_start(lane, turn.priority)
            {
                order.close(turn.lane);
                continue;
            }
            if self.take_turn(lane, &turn) == Lesson::Hopeless && !self.has_slots_to_trade(lane) {
                order.rule_out(turn.lane, turn.entry.size);
            }
            order.advance(&self.books, turn.lane)?;
        }
        self.resume_before(None);
        Ok(())
    }

    /// Starts as many of a record's tasks as can be, and finds slots for those that are left.
    fn take_turn(&mut self, lane: &Lane<'j>, turn: &Turn) -> Lesson {
        let id = turn.entry.position.id;
        if self.trade_slots(lane, turn) {
            return Lesson::Nothing;
        }
        while self.unstarted(turn) > 0 && self.try_start(lane, turn) {}
        if self.unstarted(turn) == 0 {
            return Lesson::Nothing;
        }
        let first = self.waits.len();
        let lesson = self.wait(lane, turn);
        if lane.seat.job.ask.partitions.len() > 1 && self.waits.len() > first {
            self.undecided.insert(id, (first..self.waits.len()).collect());
        }
        lesson
    }

    fn unstarted(&self, turn: &Turn) -> u64 {
        turn.entry.count - self.started.get(&turn.entry.position.id).unwrap_or(&0)
    }

    fn may_hold(&mut self, lane: &Lane<'j>, turn: &Turn) -> bool {
        lane.routes(&mut self.books)
            .plain
            .as_ref()
            .is_ok_and(|route| self.quota.allows(route, turn))
    }

    /// Whether nothing at all can start or resume, whatever waits.
    fn is_jammed(&self) -> bool {
        let State { cluster, now, .. } = self.books.state;
        cluster.config.preempt.by.is_none()
            && self.suspended.is_empty()
            && !self.books.has_free_cpu(&(now..now + Seconds(1)))
    }

    /// Unless room is freed the timeline only fills, so a lane that is once found unable to start
    /// anything stays so.
    fn any_could_start<Q: Queue>(
        &mut self,
        hopeful: &mut Vec<usize>,
        lanes: &[Lane<'j>],
        order: &Order<Q>,
        turn: &Turn,
    ) -> bool {
        let freed = self.decisions.unsettled || !self.doomed.is_empty();
        if freed || !self.suspended.is_empty() || lanes[turn.lane].seat.job.promised {
            return true;
        }
        if self.is_jammed() {
            return false;
        }
        while let Some(&index) = hopeful.last() {
            let priority = order.head(index).map(|head| lanes[index].priority(&self.books, &head));
            if priority.is_some_and(|priority| self.could_start(&lanes[index], priority)) {
                return true;
            }
            hopeful.pop();
        }
        false
    }

    /// Whether more slots could change why a job waits that cannot start. They cannot if only nodes
    /// can be in its way, and a job ahead already waits for those.
    fn any_reason_open(&mut self, open: &mut Vec<usize>, lanes: &[Lane<'j>]) -> bool {
        while let Some(lane) = open.last().map(|&index| &lanes[index]) {
            let settled = |route: &Route| {
                let only_nodes = route.rules.is_empty() && route.tariff.tolls.is_empty();
                only_nodes && self.contested.contains(&lane.line())
            };
            if lane.seat.job.ask.partitions.len() > 1
                || !lane.routes(&mut self.books).plain.as_ref().ok().is_none_or(settled)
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
