//! The queue in order of rank, as a merge of one subqueue for each class in each of its partitions.

use std::borrow::Cow;
use std::cell::OnceCell;
use std::cmp::Reverse;
use std::collections::{BinaryHeap, VecDeque};

use slotline_model::{Advantage, ClassId, Estimate, Job, JobId, Reason, TimeLimit};

use crate::planner::Planner;
use crate::policy::JobPolicy;
use crate::priority::Score;
use crate::route::{Demand, Route, Routes};
use crate::{Class, Entry, Position, Queue, Size, preemption};

/// A subqueue reads this many jobs at first, and twice as many each time after, up to the most.
const CHUNK: std::ops::Range<usize> = 4..512;

/// What comes before priority in the order of the queue. Greater goes first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Precedence {
    promised: bool,
    preemption: u32,
    reserved: bool,
    tier: u32,
}

impl Precedence {
    /// None if it is for priority to decide.
    pub(crate) fn advantage(self, other: Self) -> Option<Advantage> {
        let rules = [
            (self.promised != other.promised, Advantage::Promise),
            (self.preemption != other.preemption, Advantage::Preemption),
            (self.reserved != other.reserved, Advantage::Reservation),
            (self.tier != other.tier, Advantage::Tier),
        ];
        rules.into_iter().find_map(|(differs, rule)| differs.then_some(rule))
    }
}

/// A partition, and perhaps a reservation: jobs in the same line want the same nodes.
pub(super) type Line<'j> = (&'j str, Option<&'j str>);

/// The jobs of one class, as they stand in one partition and under one QOS.
pub(super) struct Subqueue<'j> {
    /// None for the job in focus, which has subqueues to itself.
    class: Option<ClassId>,
    pub policy: JobPolicy<'j>,
    pub partition: &'j str,
    pub least: Size,
    /// The size of all its jobs, where this partition's defaults make it another than the queue's.
    own_size: Option<Size>,
    /// Its jobs have no limit, and their owner has a history.
    pub estimable: bool,
    pub precedence: Precedence,
    score: Score,
    routes: OnceCell<Routes<'j>>,
}

impl<'j> Subqueue<'j> {
    pub(crate) fn all_of(
        planner: &Planner<'j>,
        class: Option<ClassId>,
        job: &'j Job,
        least: Size,
    ) -> impl Iterator<Item = Self> {
        JobPolicy::alternatives(planner.state.cluster, job).map(move |(partition, policy)| {
            let precedence = Precedence {
                promised: job.promised,
                preemption: preemption::precedence(&policy),
                reserved: job.ask.reservation.is_some(),
                tier: policy.partition.map_or(0, |it| it.priority_tier),
            };
            let score = planner.priorities.score(&policy, &planner.machine);
            let own_size = job.partition_ask(partition).map(|it| Size {
                time: it.time_limit,
                memory: it.memory.amount().unwrap_or_default(),
            });
            let least = own_size.unwrap_or(least);
            Self {
                class,
                policy,
                partition,
                least,
                own_size,
                estimable: false,
                precedence,
                score,
                routes: OnceCell::new(),
            }
        })
    }

    pub(crate) fn of_class(planner: &Planner<'j>, class: &'j Class) -> impl Iterator<Item = Self> {
        Self::all_of(planner, Some(class.id), &class.first, class.least)
    }

    /// Worked out only for a subqueue that the pass comes to.
    pub(crate) fn routes(&self, planner: &mut Planner<'j>) -> &Routes<'j> {
        self.routes.get_or_init(|| Routes::new(planner, self.policy))
    }

    pub(super) fn priority(&self, planner: &Planner, entry: &Entry) -> u32 {
        planner.priorities.priority(self.score, entry.position.since)
    }

    pub(super) fn size(&self, entry: &Entry) -> Size {
        self.own_size.unwrap_or(entry.size)
    }

    pub(super) fn has_no_limit(&self) -> bool {
        self.least.time == TimeLimit::Unlimited
    }

    /// What the job whose turn it is needs on one of the subqueue's routes.
    pub(super) fn demand<'r>(
        &self,
        planner: &Planner,
        route: &'r Route,
        turn: &Turn,
    ) -> Result<Demand<'r>, Reason> {
        let demand = route.demand(planner, self.size(&turn.entry))?;
        Ok(demand.estimated(turn.estimate.map(|it| it.cautious)))
    }

    pub(super) fn record<'a, Q: Queue>(
        &'a self,
        queue: &'a Q,
        entry: &Entry,
    ) -> Result<Option<Cow<'a, Job>>, Q::Error> {
        let (first, id) = (self.policy.job, entry.position.id);
        if first.id == id { Ok(Some(Cow::Borrowed(first))) } else { queue.record(id) }
    }

    pub(super) fn line(&self) -> Line<'j> {
        (self.partition, self.policy.job.ask.reservation.as_deref())
    }

    pub(crate) fn is_focus(&self) -> bool {
        self.class.is_none()
    }

    /// Among a job's subqueues, the greatest is the one that it is first considered in.
    pub(super) fn rank(&self, planner: &Planner, entry: &Entry) -> impl Ord + use<> {
        (self.precedence, self.priority(planner, entry))
    }
}

/// A subqueue's next job, by standing, priority and position, with the subqueue's index.
type Head = (Precedence, u32, Reverse<(Position, usize)>);

/// How far a subqueue has been read.
struct Cursor {
    /// The first is the subqueue's next job.
    ahead: VecDeque<Entry>,
    read_to: Option<Position>,
    chunk: usize,
    /// Sizes that have been found unable to start or to hold a slot. None covers another.
    too_large: Vec<Size>,
    /// Those of its jobs whose turns were put back, the next last.
    put_back: Vec<Entry>,
}

/// A job's turn in one of its subqueues.
#[derive(Clone, Copy)]
pub(super) struct Turn {
    pub subqueue: usize,
    pub entry: Entry,
    pub priority: u32,
    pub estimate: Option<Estimate>,
}

pub(super) struct Order<'a, 'j, Q> {
    queue: &'a Q,
    subqueues: &'a [Subqueue<'j>],
    cursors: Vec<Cursor>,
    heads: BinaryHeap<Head>,
    focus: Option<JobId>,
    /// Turns that come before all the heads, the next last.
    put_back: Vec<Turn>,
    /// The last turn was one of those, so its subqueue has been advanced already.
    advanced: bool,
}

impl<'a, 'j, Q: Queue> Order<'a, 'j, Q> {
    pub(super) fn new(
        planner: &Planner,
        queue: &'a Q,
        subqueues: &'a [Subqueue<'j>],
        focus: Option<JobId>,
    ) -> Self {
        let (cursors, heads) =
            (Vec::with_capacity(subqueues.len()), BinaryHeap::with_capacity(subqueues.len()));
        let mut order =
            Self { queue, subqueues, cursors, heads, focus, put_back: Vec::new(), advanced: false };
        for (index, subqueue) in subqueues.iter().enumerate() {
            let first = Entry::of(subqueue.policy.job);
            let read_to = subqueue.class.map(|_| first.position);
            order.cursors.push(Cursor {
                ahead: [first].into(),
                read_to,
                chunk: CHUNK.start,
                too_large: Vec::new(),
                put_back: Vec::new(),
            });
            order.enqueue(planner, index, first);
        }
        order
    }

    /// The subqueue of the turn that this gives stays out of the order until it is [`advance`](Self::advance)d.
    pub(super) fn next(&mut self, planner: &Planner) -> Result<Option<Turn>, Q::Error> {
        self.advanced = !self.put_back.is_empty();
        if let Some(turn) = self.put_back.pop() {
            return Ok(Some(turn));
        }
        while let Some((_, priority, Reverse((_, subqueue)))) = self.heads.pop() {
            let Some(&entry) = self.cursors[subqueue].ahead.front() else { continue };
            if self.subqueues[subqueue].is_focus() || self.focus != Some(entry.position.id) {
                return Ok(Some(Turn { subqueue, entry, priority, estimate: None }));
            }
            self.advance(planner, subqueue)?;
        }
        Ok(None)
    }

    /// Moves a subqueue on to its next job that is not too large.
    pub(super) fn advance(&mut self, planner: &Planner, index: usize) -> Result<(), Q::Error> {
        let cursor = &mut self.cursors[index];
        if self.advanced {
            cursor.put_back.pop();
            return Ok(());
        }
        cursor.ahead.pop_front();
        loop {
            match (cursor.ahead.front(), self.subqueues[index].class.zip(cursor.read_to)) {
                (Some(next), _) if cursor.too_large.iter().any(|&it| next.size.covers(it)) => {
                    cursor.ahead.pop_front();
                }
                (Some(&next), _) => {
                    self.enqueue(planner, index, next);
                    return Ok(());
                }
                (None, None) => return Ok(()),
                (None, Some((class, after))) => {
                    let chunk = self.queue.entries(
                        class,
                        after,
                        cursor.too_large.last().copied(),
                        cursor.chunk,
                    )?;
                    cursor.read_to =
                        chunk.last().filter(|_| chunk.len() == cursor.chunk).map(|it| it.position);
                    cursor.chunk = (cursor.chunk * 2).min(CHUNK.end);
                    cursor.ahead = chunk.into();
                }
            }
        }
    }

    /// Turns that have been read are to come again, in this order.
    pub(super) fn put_back(&mut self, mut turns: Vec<Turn>) {
        turns.reverse();
        turns.iter().for_each(|turn| self.cursors[turn.subqueue].put_back.push(turn.entry));
        self.put_back = turns;
    }

    /// No later job of the subqueue that is at least this size needs a turn.
    pub(crate) fn rule_out(&mut self, subqueue: usize, size: Size) {
        let too_large = &mut self.cursors[subqueue].too_large;
        too_large.retain(|it| !it.covers(size));
        too_large.push(size);
    }

    pub(super) fn close(&mut self, subqueue: usize) {
        let cursor = &mut self.cursors[subqueue];
        cursor.ahead.clear();
        cursor.read_to = None;
        if !std::mem::take(&mut cursor.put_back).is_empty() {
            self.put_back.retain(|turn| turn.subqueue != subqueue);
        }
    }

    /// A subqueue's next job, unless it has none or is closed.
    pub(super) fn head(&self, subqueue: usize) -> Option<Entry> {
        let cursor = &self.cursors[subqueue];
        cursor.put_back.last().or(cursor.ahead.front()).copied()
    }

    fn enqueue(&mut self, planner: &Planner, index: usize, entry: Entry) {
        let subqueue = &self.subqueues[index];
        self.heads.push((
            subqueue.precedence,
            subqueue.priority(planner, &entry),
            Reverse((entry.position, index)),
        ));
    }
}
