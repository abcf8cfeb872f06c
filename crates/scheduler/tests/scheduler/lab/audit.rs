//! The invariants, checked by adding jobs up one moment at a time. It shares no arithmetic with
//! the scheduler, and asks it only which limits bind a job.

use std::ops::Range;

use itertools::Itertools;
use slotline_model::{
    Cluster, Holder, Job, Limit, Measure, NodeGrant, ReservationFlag, Run, Scope, Seconds, Slot,
    Status, Timestamp, TresKind,
};
use slotline_scheduler::{
    Decision, Decisions, JobPolicy, VirtualCluster, decide, estimates, limits, outlooks, plan,
};

/// A job's use of the cluster, real or planned.
#[derive(Clone, Debug)]
pub(crate) struct Span<'j> {
    pub job: &'j Job,
    pub window: Range<Timestamp>,
    pub run: Run,
}

impl<'j> Span<'j> {
    pub(crate) fn of_holders(virtual_cluster: &'j VirtualCluster) -> Vec<Self> {
        let now = virtual_cluster.state().now;
        let span = |job: &'j Job| {
            let (run, end) = (job.run.clone().unwrap(), job.expected_end(now).unwrap());
            let policy = JobPolicy::of_run(&virtual_cluster.cluster, job);
            let open =
                policy.binding_reservation().and_then(|it| it.occurrences(run.started).next());
            let end = open.map_or(end, |open| open.end.min(end));
            Self { job, window: run.started..end.max(now + Seconds(1)), run }
        };
        virtual_cluster.state().holders.iter().map(span).collect()
    }

    pub(crate) fn of_slot(virtual_cluster: &'j VirtualCluster, slot: Slot) -> Self {
        let job = virtual_cluster.queue().job(slot.job).unwrap();
        let Slot { start, end, partition, nodes, tres, .. } = slot;
        let oversubscribe =
            JobPolicy::new(&virtual_cluster.cluster, job, &partition).oversubscribe();
        let reservation = job.ask.reservation.clone();
        let run = Run { partition, reservation, nodes, tres, oversubscribe, ..Run::default() };
        Self { job, window: start.at..end.at, run }
    }

    fn policy<'s>(&'s self, cluster: &'s Cluster) -> JobPolicy<'s> {
        JobPolicy::new(cluster, self.job, &self.run.partition)
    }

    fn on(&self, node: &str) -> Option<&NodeGrant> {
        self.run.nodes.iter().find(|grant| grant.node == node)
    }

    fn cpus_on(&self, node: &str) -> f64 {
        let cpus = self.on(node).filter(|_| !self.job.is_suspended()).map_or(0, |it| it.cpus);
        f64::from(cpus) / f64::from(self.run.oversubscribe.unwrap_or(1))
    }
}

/// Whatever a pass starts or resumes has room, and planning lazily has changed no decision.
pub(crate) fn pass(before: &VirtualCluster, decisions: &Decisions) {
    let Ok((_, mut thorough)) = outlooks(before.state(), before.queue(), &[]);
    let mut jobs = before.state().holders.iter().chain(before.queue().jobs());
    if jobs.any(|it| it.ask.time_limit.length().is_none()) {
        // Only a pass that decides asks for another when an estimate will change.
        thorough.unsettled |= decisions.unsettled;
        thorough.wake_at = [thorough.wake_at, decisions.wake_at].into_iter().flatten().min();
    }
    assert_eq!(*decisions, thorough, "a lazy pass and a whole one differ");
    let mut virtual_cluster = before.clone();
    for decided in &decisions.list {
        assert!(is_allowed(&virtual_cluster, decided), "{decided:?} in {decisions:?}");
        virtual_cluster.carry_out(decided).unwrap();
        let mut spans = Span::of_holders(&virtual_cluster);
        let fault = match decided {
            Decision::Start { .. } => {
                spans.pop().and_then(|new| clash(&virtual_cluster.cluster, &spans, &new))
            }
            Decision::Resume(id) => {
                let resumed = spans.iter().find(|span| span.job.id == *id).unwrap();
                overload(
                    &virtual_cluster.cluster,
                    &spans.iter().collect_vec(),
                    resumed,
                    virtual_cluster.state().now,
                )
            }
            _ => None,
        };
        assert_eq!(fault, None, "after {decided:?}");
    }
}

fn is_allowed(virtual_cluster: &VirtualCluster, decided: &Decision) -> bool {
    let status = |id| {
        virtual_cluster.state().holders.iter().find(|it| it.id == id).map(|it| it.state.status())
    };
    match *decided {
        Decision::Start { job, .. } | Decision::Promise(job) | Decision::BreakPromise(job) => {
            virtual_cluster.queue().job(job).is_some()
        }
        Decision::Preempt { victim, .. } => status(victim) == Some(Status::Running),
        Decision::Resume(job) => status(job) == Some(Status::Suspended),
        Decision::TimeOut(job) => status(job).is_some_and(|it| it != Status::Completing),
    }
}

/// Another pass would do nothing, and every slot of the plan has room.
pub(crate) fn settled(virtual_cluster: &VirtualCluster) {
    let Ok(again) = decide(virtual_cluster.state(), virtual_cluster.queue());
    assert_eq!(again.list, [], "the last pass left something to do");
    let Ok(slots) = plan(virtual_cluster.state(), virtual_cluster.queue());
    let mut spans = Span::of_holders(virtual_cluster);
    let state = virtual_cluster.state();
    for span in spans.iter_mut().filter(|it| it.job.ask.time_limit.length().is_none()) {
        if let Ok(Some(estimate)) = estimates::of(state, virtual_cluster.queue(), span.job) {
            let end = state.now + (estimate.cautious - span.job.elapsed(state.now));
            span.window.end = span.window.end.min(end);
        }
    }
    for slot in slots {
        let new = Span::of_slot(virtual_cluster, slot);
        assert!(
            new.window.start > virtual_cluster.state().now,
            "{} is planned, not started",
            new.job.name
        );
        assert_eq!(
            clash(&virtual_cluster.cluster, &spans, &new),
            None,
            "the slot of {}",
            new.job.name
        );
        spans.push(new);
    }
}

/// What is wrong with adding a span to others. Use only rises where something begins.
pub(crate) fn clash(cluster: &Cluster, spans: &[Span], new: &Span) -> Option<String> {
    let reserved =
        cluster.reservations.iter().flat_map(|it| it.occurrences(new.window.start).next());
    let beginnings = spans.iter().map(|span| span.window.start).chain(reserved.map(|it| it.start));
    let mut moments = beginnings.filter(|at| new.window.contains(at)).chain([new.window.start]);
    moments.find_map(|at| {
        let all = spans.iter().filter(|span| span.window.contains(&at)).chain([new]).collect_vec();
        // It must also leave room under the limits of a job that is planned to begin meanwhile.
        let beginners = all.iter().filter(|it| it.window.start == at && at > new.window.start);
        overload(cluster, &all, new, at).or_else(|| {
            beginners.chain([&new]).find_map(|bound| over_limit(cluster, &all, bound, new, at))
        })
    })
}

fn overload(cluster: &Cluster, all: &[&Span], new: &Span, at: Timestamp) -> Option<String> {
    let licenses = new.job.ask.shape.licenses.iter().find(|ask| {
        let used = all.iter().map(|span| span.run.tres.get(&TresKind::license(&ask.name)));
        used.sum::<u64>() > cluster.config.licenses[&ask.name]
    });
    let throttled = new.job.array.as_ref().and_then(|array| array.throttle).is_some_and(|most| {
        all.iter().filter(|span| span.job.array_id() == new.job.array_id()).count() > most as usize
    });
    let mut nodes = new.run.nodes.iter().map(|grant| &grant.node);
    (licenses.map(|ask| format!("too many {}", ask.name)))
        .or(throttled.then(|| "too many tasks".into()))
        .or_else(|| nodes.find_map(|node| overloaded_node(cluster, all, new, node, at)))
}

fn overloaded_node(
    cluster: &Cluster,
    all: &[&Span],
    new: &Span,
    name: &str,
    at: Timestamp,
) -> Option<String> {
    let node = cluster.config.node(name).unwrap();
    let grants = || all.iter().filter_map(|span| span.on(name));
    let device = node.devices.iter().find(|device| {
        let parts = grants().flat_map(|grant| &grant.devices);
        let parts = parts.filter(|it| it.name == device.name && it.index == device.index);
        let each =
            |shares: bool| device.shares.as_ref().filter(|_| shares).map_or(1, |it| it.count);
        let used = parts.map(|it| it.count as f64 / each(it.shares.is_some()) as f64);
        used.sum::<f64>() > device.count as f64 + 1e-9
    });
    let parts = cluster.reservations.iter().filter(|it| it.is_active(at)).filter_map(|it| {
        Some((
            Some(&it.name) == new.run.reservation.as_ref(),
            it.nodes.iter().find(|it| it.name == name)?,
        ))
    });
    let granted = || new.on(name).into_iter().flat_map(|grant| &grant.devices);
    let intrudes = parts.clone().any(|(own, part)| {
        !own && (part.cpus.is_none() || granted().any(|it| part.gpus.contains(it)))
    });
    let confinement =
        new.policy(cluster).binding_reservation().filter(|it| !it.has(ReservationFlag::AnyNodes));
    let fault =
        if all.iter().map(|span| span.cpus_on(name)).sum::<f64>() > f64::from(node.cpus) + 1e-9 {
            "too many CPUs"
        } else if grants().map(|grant| grant.memory.0).sum::<u64>() > node.memory.0 {
            "too much memory"
        } else if device.is_some() {
            "a device given twice"
        } else if intrudes {
            "a job in another's reservation"
        } else if confinement.is_some() && !parts.clone().any(|(own, _)| own) {
            "a job outside its reservation"
        } else {
            return None;
        };
    Some(format!("{fault} on {name} at {at:?}"))
}

/// A limit that binds one job, that a new one counts against, and that is passed.
fn over_limit(
    cluster: &Cluster,
    all: &[&Span],
    bound: &Span,
    new: &Span,
    at: Timestamp,
) -> Option<String> {
    let rules = limits::rules(&bound.policy(cluster));
    let passed = |limit: &&Limit| {
        let counts =
            |span: &&Span| shares_sum(limit, &bound.policy(cluster), &span.policy(cluster));
        let counted = all.iter().copied().filter(counts).collect_vec();
        let sum_of = |spans: &[&Span]| sum(limit, spans, at);
        counts(&new) && sum_of(&counted) > limit.value.max(sum_of(&counted[..counted.len() - 1]))
    };
    let limit = limits::binding(&rules).find(passed)?;
    Some(format!("{} is over {limit:?} at {at:?}", bound.job.name))
}

fn shares_sum(limit: &Limit, bound: &JobPolicy, other: &JobPolicy) -> bool {
    let held = match &limit.holder {
        Holder::Association(id) => other.lineage().any(|it| it.id == *id),
        Holder::Qos(name) => {
            [other.qos, other.partition_qos].iter().flatten().any(|it| it.name == *name)
        }
    };
    held && match limit.key.kind.scope() {
        Scope::Job => false,
        Scope::Group => true,
        Scope::Association => bound.association == other.association,
        Scope::User => bound.job.owner == other.job.owner,
        Scope::Account => bound.job.ask.account == other.job.ask.account,
    }
}

fn sum(limit: &Limit, spans: &[&Span], at: Timestamp) -> u64 {
    let amount = |span: &Span| span.run.tres.get(limit.key.tres.as_ref().unwrap());
    match limit.key.kind.measure() {
        Measure::RunningJobs => spans.len() as u64,
        Measure::Tres if limit.key.tres == Some(TresKind::Node) => {
            spans.iter().flat_map(|span| &span.run.nodes).unique_by(|it| &it.node).count() as u64
        }
        Measure::Tres => spans.iter().map(|span| amount(span)).sum(),
        Measure::TresRunMinutes => {
            let left = spans.iter().map(|span| amount(span) * (span.window.end - at).unsigned());
            left.sum::<u64>().div_ceil(60)
        }
        _ => 0,
    }
}
