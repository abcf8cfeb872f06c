//! Who may be preempted for whom, and which victims to take.

use std::cmp::Reverse;

use slotline_model::{Cluster, Job, PreemptBy, PreemptMode, Qos, Seconds, Status, Timestamp};

use crate::planner::{Extent, Planner};
use crate::policy::JobPolicy;
use crate::route::Demand;

/// With up to this many possible victims, every set of them is tried.
const EXHAUSTIVE: usize = 8;

/// How a running job stands to be preempted.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Terms {
    pub mode: PreemptMode,
    pub grace: Seconds,
    /// When its exempt time is over.
    pub from: Timestamp,
    /// Lower ranks are taken first.
    rank: u32,
}

/// None if the job does not run, or the cluster preempts nothing.
pub fn terms(cluster: &Cluster, job: &Job) -> Option<Terms> {
    let (config, by, started) =
        (&cluster.config.preempt, cluster.config.preempt.by?, job.started()?);
    let policy = JobPolicy::of_run(cluster, job);
    let (mode, grace, rank) = match by {
        PreemptBy::PartitionTier => {
            policy.partition.map(|it| (it.preempt_mode, it.grace_time, it.priority_tier))?
        }
        PreemptBy::Qos => policy.qos.map(|it| (it.preempt_mode, it.grace_time, it.priority))?,
    };
    let mode = mode.unwrap_or(config.mode);
    let exempt =
        policy.qoses().find_map(|qos| qos.preempt_exempt_time).unwrap_or(config.exempt_time);
    // A suspended job loses nothing, so it is given neither.
    let (grace, exempt) =
        if mode == PreemptMode::Suspend { Default::default() } else { (grace, exempt) };
    Some(Terms { mode, grace, from: started + exempt, rank })
}

/// Whether a job of this priority outranks a running one.
pub(crate) fn outranks(policy: &JobPolicy, priority: u32, victim: &Job) -> bool {
    let Some(run) = &victim.run else { return false };
    match policy.cluster.config.preempt.by {
        Some(PreemptBy::PartitionTier) => {
            (policy.partition.zip(policy.cluster.config.partition(&run.partition)))
                .is_some_and(|(own, theirs)| own.priority_tier > theirs.priority_tier)
        }
        Some(PreemptBy::Qos) => policy.qos.is_some_and(|own| {
            let within =
                own.preempt_within && own.name == victim.ask.qos && priority > run.priority;
            within || own.preempts.contains(&victim.ask.qos)
        }),
        None => false,
    }
}

/// Zero for a job that can preempt none, and greater than that of any job that it can.
pub(crate) fn precedence(policy: &JobPolicy) -> u32 {
    let (config, accounts) = (&policy.cluster.config, &policy.cluster.accounts);
    match config.preempt.by {
        Some(PreemptBy::PartitionTier) => {
            let own = policy.partition.map_or(0, |it| it.priority_tier);
            let mut lower = config.partitions.iter().filter(|it| it.priority_tier < own);
            let any =
                lower.any(|it| it.preempt_mode.unwrap_or(config.preempt.mode) != PreemptMode::Off);
            if any { own } else { 0 }
        }
        // The number of QOSes below it, which is finite even if they should form a loop.
        Some(PreemptBy::Qos) => {
            let (mut below, mut next) = (Vec::<&Qos>::from_iter(policy.qos), 0);
            while let Some(qos) = below.get(next).copied() {
                let new = |it: &&Qos| !below.iter().any(|known| known.name == it.name);
                let more: Vec<_> =
                    qos.preempts.iter().filter_map(|it| accounts.qos(it)).filter(new).collect();
                below.extend(more);
                next += 1;
            }
            (below.len() as u32).saturating_sub(1)
        }
        None => 0,
    }
}

/// A running job that could be preempted, by its place among the holders.
#[derive(Clone, Copy, Debug)]
pub struct Victim {
    pub index: usize,
    pub terms: Terms,
    /// The CPU time that would be thrown away.
    work: u64,
}

/// Tries sets of victims on the timeline, and leaves it as it was.
pub(crate) struct Search<'a, 's> {
    planner: &'a mut Planner<'s>,
    demand: &'a Demand<'a>,
    /// Those to spare first come first: higher ranks, then smaller jobs, then more work done.
    candidates: Vec<Victim>,
    /// Holders that are on their way out, with how much of each is held.
    leaving: Vec<(usize, Extent)>,
}

impl<'a, 's> Search<'a, 's> {
    /// None if the job could preempt nobody. `ending` lists this pass's victims so far.
    pub(crate) fn new(
        planner: &'a mut Planner<'s>,
        demand: &'a Demand<'a>,
        priority: u32,
        ending: &[usize],
    ) -> Option<Self> {
        let (cluster, holders, now) =
            (planner.state.cluster, planner.state.holders, planner.state.now);
        cluster.config.preempt.by?;
        let (mut candidates, mut leaving) = (Vec::new(), Vec::new());
        for (index, job) in holders.iter().enumerate() {
            let extent = planner.holdings[index].extent();
            let in_grace = job.run.as_ref().is_some_and(|run| run.grace_ends.is_some());
            if job.is_stopping() || in_grace || ending.contains(&index) {
                leaving.push((index, extent));
            } else if job.state.status() == Status::Running
                && extent == Extent::All
                && outranks(&demand.route.policy, priority, job)
            {
                let terms =
                    terms(cluster, job).filter(|it| it.mode != PreemptMode::Off && it.from <= now);
                let work = cpus(job) * job.elapsed(now).unsigned();
                candidates.extend(terms.map(|terms| Victim { index, terms, work }));
            }
        }
        if candidates.is_empty() && !demand.route.policy.job.promised {
            return None;
        }
        candidates
            .sort_by_key(|it| (Reverse(it.terms.rank), cpus(&holders[it.index]), Reverse(it.work)));
        leaving.iter().for_each(|&(index, _)| planner.set_extent(index, Extent::Nothing));
        Some(Self { planner, demand, candidates, leaving })
    }

    /// Whether preempting all that may be would let the job start.
    pub(crate) fn is_possible(&mut self) -> bool {
        self.fits_without(&self.candidates.clone())
    }

    /// The cheapest victims: the fewest of the highest rank, then of the next, and so on; then
    /// the least work lost. None of them is spare, and there are none at all if it is enough
    /// that the jobs already on their way out go.
    pub(crate) fn cheapest(&mut self) -> Option<Vec<Victim>> {
        let all = self.candidates.clone();
        let mut options = vec![self.spare_most(all.clone())?];
        if all.len() <= EXHAUSTIVE {
            let subset =
                |bits: u32| all.iter().enumerate().filter(move |(n, _)| bits >> n & 1 == 1);
            let subsets =
                (0..1 << all.len()).map(|bits| subset(bits).map(|(_, &it)| it).collect::<Vec<_>>());
            let mut subsets: Vec<_> = subsets.collect();
            subsets.sort_by_cached_key(|victims| cost(victims));
            options.extend(subsets.into_iter().find(|victims| self.fits_without(victims)));
        } else if self.demand.least.nodes == 1 {
            for &node in self.demand.route.nodes.iter() {
                let here =
                    all.iter().filter(|it| self.planner.holdings[it.index].nodes.contains(&node));
                options.extend(self.spare_most(here.copied().collect()));
            }
        }
        options.into_iter().min_by_key(|victims| cost(victims))
    }

    /// Spares one after another each of these that the job can do without.
    fn spare_most(&mut self, mut victims: Vec<Victim>) -> Option<Vec<Victim>> {
        self.evict(&victims);
        let enough = self.fits();
        if enough {
            victims.retain(|victim| {
                self.restore(&[*victim]);
                let needed = !self.fits();
                if needed {
                    self.evict(&[*victim]);
                }
                needed
            });
        }
        self.restore(&victims);
        enough.then_some(victims)
    }

    fn fits_without(&mut self, victims: &[Victim]) -> bool {
        self.evict(victims);
        let fits = self.fits();
        self.restore(victims);
        fits
    }

    fn fits(&self) -> bool {
        self.planner.fit_at(self.demand, self.planner.state.now).is_ok()
    }

    fn evict(&mut self, victims: &[Victim]) {
        for victim in victims {
            let suspended = victim.terms.mode == PreemptMode::Suspend;
            self.planner.set_extent(
                victim.index,
                if suspended { Extent::AllButCpus } else { Extent::Nothing },
            );
        }
    }

    fn restore(&mut self, victims: &[Victim]) {
        victims.iter().for_each(|victim| self.planner.set_extent(victim.index, Extent::All));
    }
}

impl Drop for Search<'_, '_> {
    fn drop(&mut self) {
        self.leaving.iter().for_each(|&(index, extent)| self.planner.set_extent(index, extent));
    }
}

fn cost(victims: &[Victim]) -> (Vec<u32>, u64) {
    let mut ranks: Vec<_> = victims.iter().map(|victim| victim.terms.rank).collect();
    ranks.sort_by_key(|&rank| Reverse(rank));
    (ranks, victims.iter().map(|victim| victim.work).sum())
}

fn cpus(job: &Job) -> u64 {
    job.run.as_ref().map_or(0, |run| run.tres.cpus)
}
