//! The cluster as counters on the timeline, and the jobs and reservations that hold them.

mod basis;
mod caps;
mod counters;
mod devices;
mod nodes;
mod reservations;

use std::collections::HashMap;
use std::rc::Rc;

use basis::Bases;
pub(crate) use counters::{Cause, JobCounters};
use counters::{Key, NodeCounters, NodeUser};
use slotline_model::{Basis, Job, JobId, Moment, Seconds, TimeLimit, Timestamp, Tres};

use crate::machine::{Machine, NodeIndex};
use crate::placement::Piece;
use crate::policy::JobPolicy;
use crate::priority::Priorities;
use crate::timeline::{Claim, Counter, Timeline, Window};
use crate::{State, limits};

pub(crate) struct Planner<'s> {
    pub state: State<'s>,
    pub machine: Machine<'s>,
    pub priorities: Priorities<'s>,
    pub timeline: Timeline,
    /// First one for each of the state's holders, in their order; then what the pass has planned.
    pub holdings: Vec<Holding>,
    /// The latest time at which a waiting job is planned to start.
    pub last_start: Timestamp,
    pub bases: Bases,
    /// The holdings that only jobs with no time limit must keep clear of.
    guards: Vec<usize>,
    /// Some holding keeps other users off its nodes.
    has_exclusive_user: bool,
    nodes: Vec<NodeCounters>,
    /// The sum over all nodes, which rules most times out without a look at any node.
    all_cpus: Counter,
    /// For each reservation, a counter for each node and how many CPUs it has there.
    reserved: HashMap<&'s str, (Counter, Rc<[u32]>)>,
    named: HashMap<Key, Counter>,
}

/// What a job holds, now or in the plan.
#[derive(Clone, Debug)]
pub(crate) struct Holding {
    pub job: JobId,
    pub window: Window,
    /// What the window's end rests on.
    pub basis: Basis,
    pub nodes: Vec<NodeIndex>,
    user: NodeUser,
    /// Those on CPUs come first.
    claims: Vec<Claim>,
    cpu_claims: usize,
    extent: Extent,
}

/// How much of a holding is on the timeline.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Extent {
    All,
    /// That of a suspended job.
    AllButCpus,
    CpusOnly,
    Nothing,
}

impl Holding {
    pub(crate) fn claims(&self, extent: Extent) -> &[Claim] {
        match extent {
            Extent::All => &self.claims,
            Extent::AllButCpus => &self.claims[self.cpu_claims..],
            Extent::CpusOnly => &self.claims[..self.cpu_claims],
            Extent::Nothing => &[],
        }
    }

    pub(crate) fn end(&self) -> Moment {
        Moment { at: self.window.end, basis: self.basis }
    }

    pub(crate) fn extent(&self) -> Extent {
        self.extent
    }
}

impl<'s> Planner<'s> {
    pub(crate) fn open(state: State<'s>) -> Self {
        let (machine, mut timeline) = (Machine::new(&state.cluster.config), Timeline::default());
        let mut planner = Self {
            state,
            priorities: Priorities::new(state),
            last_start: state.now,
            bases: Bases::default(),
            guards: Vec::new(),
            has_exclusive_user: false,
            holdings: Vec::with_capacity(state.holders.len()),
            nodes: machine
                .nodes
                .iter()
                .map(|node| NodeCounters::new(state.cluster, node, &mut timeline))
                .collect(),
            all_cpus: timeline.levels(1),
            reserved: HashMap::new(),
            named: HashMap::new(),
            machine,
            timeline,
        };
        planner.enter_reservations();
        state.holders.iter().for_each(|job| planner.enter_holder(job));
        planner
    }

    /// The claims of a job with these pieces, not yet on the timeline.
    pub(crate) fn holding(
        &self,
        job: JobId,
        counters: &JobCounters,
        pieces: &[Piece],
        tres: &Tres,
        window: Window,
    ) -> Holding {
        let mut claims = Vec::with_capacity(2 * pieces.len() + 1 + counters.caps.len());
        let total = self.total_claim(counters, pieces.iter().map(|it| u64::from(it.cpus)).sum());
        claims.extend((total.counter == self.all_cpus).then_some(total));
        claims.extend(pieces.iter().flat_map(|it| self.cpu_claims(counters, it.node, it.cpus)));
        let cpu_claims = claims.len();
        claims.extend(pieces.iter().filter_map(|it| self.memory_claim(it.node, it.memory)));
        claims.extend(pieces.iter().flat_map(|it| self.claims_on_devices(counters, it)));
        claims.extend(counters.caps.iter().map(|cap| cap.claim(tres)));
        let nodes = pieces.iter().map(|piece| piece.node).collect();
        Holding {
            job,
            window,
            basis: Basis::Limits,
            nodes,
            claims,
            user: counters.user,
            cpu_claims,
            extent: Extent::Nothing,
        }
    }

    /// For a holding that overlaps others on the same CPUs. The sum over all nodes would count
    /// those twice, and so keep jobs off idle nodes.
    pub(crate) fn leave_out_of_pool(&self, holding: &mut Holding) {
        holding
            .claims
            .iter_mut()
            .filter(|it| it.counter == self.all_cpus)
            .for_each(|it| it.amount = 0);
    }

    /// Puts a holding on the timeline, and returns its place among the others.
    pub(crate) fn enter(&mut self, holding: Holding, extent: Extent) -> usize {
        self.has_exclusive_user |= holding.user.exclusive;
        self.holdings.push(Holding { extent: Extent::Nothing, ..holding });
        self.set_extent(self.holdings.len() - 1, extent);
        self.holdings.len() - 1
    }

    /// Takes back the holdings that `trial` enters, and the times at which they would have ended.
    pub(crate) fn try_out<T>(&mut self, trial: impl FnOnce(&mut Self) -> T) -> T {
        let (count, ends) = (self.holdings.len(), self.timeline.ends.clone());
        let result = trial(self);
        (count..self.holdings.len()).for_each(|index| self.set_extent(index, Extent::Nothing));
        self.holdings.truncate(count);
        self.timeline.ends = ends;
        result
    }

    /// Enters all of a holding whose length rests on this `basis`.
    pub(crate) fn plan(&mut self, mut holding: Holding, basis: Basis) -> usize {
        holding.basis = basis.max(self.bases.moment(holding.window.start).basis);
        self.bases.note(holding.end());
        self.enter(holding, Extent::All)
    }

    pub(crate) fn set_extent(&mut self, index: usize, extent: Extent) {
        let holding = &mut self.holdings[index];
        if holding.extent != extent {
            self.timeline.remove(holding.claims(holding.extent), &holding.nodes, &holding.window);
            self.timeline.add(holding.claims(extent), &holding.nodes, &holding.window);
            holding.extent = extent;
        }
    }

    /// Brings a holding's end forward.
    pub(crate) fn cut_short(&mut self, index: usize, end: Moment) {
        let at = end.at.max(self.state.now + Seconds(1));
        if at < self.holdings[index].window.end {
            self.set_end(index, Moment { at, ..end });
        }
    }

    pub(crate) fn set_end(&mut self, index: usize, end: Moment) {
        let extent = self.holdings[index].extent;
        self.set_extent(index, Extent::Nothing);
        (self.holdings[index].window.end, self.holdings[index].basis) = (end.at, end.basis);
        self.set_extent(index, extent);
    }

    /// For when the running jobs' ends are settled, and before any slot is found.
    pub(crate) fn note_holders_ends(&mut self) {
        self.holdings.iter().for_each(|it| self.bases.note(it.end()));
    }

    /// Adds a holding that is on the timeline only while [`show_guards`](Self::show_guards) says.
    pub(crate) fn add_guard(&mut self, mut holding: Holding) {
        self.leave_out_of_pool(&mut holding);
        let index = self.enter(holding, Extent::Nothing);
        self.guards.push(index);
    }

    pub(crate) fn show_guards(&mut self, shown: bool) {
        for place in 0..self.guards.len() {
            self.set_extent(self.guards[place], if shown { Extent::All } else { Extent::Nothing });
        }
    }

    /// The jobs whose guards are shown.
    pub(crate) fn guarded(&self) -> impl Iterator<Item = JobId> {
        let guards = self.guards.iter().map(|&index| &self.holdings[index]);
        guards.filter(|it| it.extent == Extent::All).map(|it| it.job)
    }

    /// When a reservation's jobs are ended, if its window closes then.
    pub(crate) fn cut_off(&self, closes: Timestamp) -> Timestamp {
        match self.state.cluster.config.reservation_overrun {
            TimeLimit::Limited(overrun) => closes + overrun,
            TimeLimit::Unlimited => Timestamp::NEVER,
        }
    }

    /// When a running job is ended for its reservation's sake.
    pub(crate) fn cut_off_of(&self, policy: &JobPolicy) -> Timestamp {
        let Some((reservation, started)) = policy.binding_reservation().zip(policy.job.started())
        else {
            return Timestamp::NEVER;
        };
        self.cut_off(reservation.occurrences(started).next().map_or(reservation.end(), |it| it.end))
    }

    fn enter_holder(&mut self, job: &Job) {
        let (policy, now) = (JobPolicy::of_run(self.state.cluster, job), self.state.now);
        let counters = self.counters(&policy, &limits::rules(&policy));
        let pieces: Vec<_> =
            job.nodes().iter().filter_map(|it| Piece::of(it, &self.machine)).collect();
        let tres = job.run.as_ref().map_or(&job.requested, |run| &run.tres);
        let Moment { at, basis } = self.end_of(&policy);
        let holding = Holding { basis, ..self.holding(job.id, &counters, &pieces, tres, now..at) };
        self.enter(holding, if job.is_suspended() { Extent::AllButCpus } else { Extent::All });
    }

    /// A job that should be gone already is planned to go in the next second.
    fn end_of(&self, policy: &JobPolicy) -> Moment {
        let (job, now, cut_off) = (policy.job, self.state.now, self.cut_off_of(policy));
        let end = job.expected_end(now).filter(|_| !job.is_stopping()).unwrap_or(now);
        let sure = job.ask.time_limit != TimeLimit::Unlimited
            || job.is_stopping()
            || job.run.as_ref().is_some_and(|run| run.grace_ends.is_some())
            || cut_off <= end;
        let basis = if sure { Basis::Limits } else { Basis::Unknown };
        Moment { at: end.min(cut_off).max(now + Seconds(1)), basis }
    }
}
