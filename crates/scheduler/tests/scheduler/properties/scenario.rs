//! Random clusters and workloads, small enough to search and crowded enough to matter.

use proptest::prelude::*;
use proptest::sample::select;
use proptest::{collection, option};
use slotline_model::{NodeRange, QosFlag, Seconds, Sharing};
use slotline_scheduler::{Decisions, VirtualCluster};

use crate::lab::{Lab, Spec, USERS, job};

/// What a scenario may have beside nodes, GPUs, licenses, tiers, limits and a reservation.
#[derive(Clone, Copy, Debug)]
pub(super) struct Features {
    pub preemption: bool,
    /// Not every waiting job holds a slot.
    pub bounded: bool,
    /// What brute force cannot plan: arrays, tasks and ranges of nodes, several partitions,
    /// `--time-min`, run-minutes, priorities that change, and `sched/builtin`.
    pub intricate: bool,
    /// Most jobs have no time limit, and the order may be `short_first`.
    pub unlimited: bool,
}

impl Features {
    pub(super) const PLAIN: Self =
        Self { preemption: false, bounded: false, intricate: false, unlimited: false };
    pub(super) const ALL: Self =
        Self { preemption: true, bounded: true, intricate: true, unlimited: false };
}

#[derive(Clone, Debug)]
pub(super) struct Scenario {
    settings: Vec<&'static str>,
    /// CPUs and GPUs.
    nodes: Vec<(u32, u32)>,
    /// Of the faculty, of its two groups, of the low partition's QOS and of the `special` QOS.
    limits: [Option<&'static str>; 5],
    /// When the first node is reserved, and for how long.
    reservation: Option<(i64, i64)>,
    arrivals: Vec<Arrival>,
}

#[derive(Clone, Debug)]
struct Arrival {
    /// Minutes after the one before, its time limit, and how long it would run.
    times: (i64, i64, i64),
    /// Nodes; and CPUs, memory and GPUs on each.
    size: (u32, u32, u64, u32),
    /// User, account, QOS and partition.
    names: [&'static str; 4],
    nice: i32,
    limited: bool,
    quirk: Option<Quirk>,
}

#[derive(Clone, Copy, Debug)]
enum Quirk {
    Exclusive,
    License,
    Reserved,
    Array,
    Tasks,
    NodeRange,
    BothPartitions,
    TimeMin,
}

pub(super) fn scenario(features: Features) -> impl Strategy<Value = Scenario> {
    let one_of = |allowed: bool, settings: &[&'static str]| {
        select([&[""][..], if allowed { settings } else { &[] }].concat())
    };
    let settings = vec![
        select(if features.preemption {
            vec!["PreemptMode=REQUEUE", "PreemptMode=CANCEL", "PreemptMode=SUSPEND,GANG"]
        } else {
            vec![""]
        }),
        one_of(features.preemption, &["PreemptType=preempt/partition_prio"; 3]),
        one_of(
            features.bounded,
            &["SchedulerParameters=bf_max_job_test=1", "SchedulerParameters=bf_max_job_user=1"],
        ),
        one_of(
            features.intricate,
            &[
                "PriorityWeightAge=100; PriorityMaxAge=20",
                "PriorityWeightFairshare=100",
                "SchedulerType=sched/builtin",
            ],
        ),
        one_of(features.unlimited, &["SchedulerParameters=short_first=5"]),
        one_of(true, &["PartitionName=DEFAULT GraceTime=120"]),
    ];
    let mut limits = vec![
        "GrpTRES=cpu=4",
        "GrpTRES=cpu=7",
        "GrpTRES=node=2",
        "GrpTRES=mem=4000",
        "GrpTRES=gres/gpu=1",
        "GrpJobs=2",
    ];
    limits.extend(features.intricate.then_some("GrpTRESRunMins=cpu=60"));
    let limit = |own: &'static str| option::weighted(0.4, select([&limits[..], &[own]].concat()));
    let limits =
        ["MaxJobs=2", "MaxJobs=1", "MaxJobs=1", "MaxTRESPerUser=cpu=4", "MaxJobsPerAccount=1"]
            .map(limit);
    let nodes = collection::vec((select(vec![2, 4, 4]), 0..=2_u32), 1..=3);
    let reservation = option::weighted(0.4, (0..20_i64, 1..30_i64));
    (settings, nodes, limits, reservation, collection::vec(arrival(features), 1..12)).prop_map(
        |(mut settings, nodes, limits, reservation, arrivals)| {
            if settings[1].is_empty() {
                settings[0] = "";
            }
            settings.retain(|setting| !setting.is_empty());
            Scenario { settings, nodes, limits, reservation, arrivals }
        },
    )
}

fn arrival(features: Features) -> impl Strategy<Value = Arrival> {
    use Quirk::*;
    let quirks = [Exclusive, License, Reserved, Array, Tasks, NodeRange, BothPartitions, TimeMin];
    let quirk = option::of(select(quirks[..if features.intricate { 8 } else { 3 }].to_vec()));
    let size = (
        select(vec![1, 1, 1, 2]),
        1..=4_u32,
        select(vec![500, 1500, 3000]),
        select(vec![0, 0, 0, 1, 2]),
    );
    let names = [
        &USERS[..],
        &["left", "right", "root"],
        &["normal", "normal", "special"],
        &["low", "high"],
    ];
    ((0..3_i64, 1..20_i64, 1..30_i64), size, names.map(|names| select(names.to_vec())), 0..3, quirk)
        .prop_map(move |(times, size, names, nice, quirk)| {
            let limited = !features.unlimited || times.1 % 4 == 0;
            Arrival { times, size, names, nice, limited, quirk }
        })
}

impl Scenario {
    /// Runs until the last job has come, and for a while after.
    pub(super) fn play(&self, watch: fn(&VirtualCluster, &Decisions)) -> Lab {
        let mut lab = Lab { watch, ..self.lab() };
        if self.arrivals.iter().any(|it| !it.limited) {
            USERS[..2].iter().for_each(|user| lab.remember(job("past").by(user).lasting(8)));
        }
        let mut minute = 0;
        for (number, arrival) in (1..).zip(&self.arrivals) {
            minute += arrival.times.0;
            lab.run_until(minute);
            lab.submit(arrival.spec(number, self.reservation.is_some()));
        }
        lab.run_until(minute + 20);
        lab
    }

    fn lab(&self) -> Lab {
        let nodes = self.nodes.iter().zip(1..).map(|((cpus, gpus), number)| {
            let gres = if *gpus > 0 { format!("Gres=gpu:{gpus}") } else { String::new() };
            format!("NodeName=n{number} CPUs={cpus} {gres};")
        });
        let mut lab = Lab::new(&format!(
            "PriorityType=priority/multifactor; PriorityWeightPartition=100; Licenses=matlab:1; {}; {}
             PartitionName=low Nodes=ALL QOS=low; PartitionName=high Nodes=ALL PriorityTier=2",
            self.settings.join(";"),
            nodes.collect::<String>()
        ));
        let [faculty, left, right, low, special] = self.limits.map(Option::unwrap_or_default);
        lab.account("faculty", "root", faculty);
        lab.account("left", "faculty", left);
        lab.account("right", "faculty", right);
        lab.qos("low", low);
        lab.qos("special", special);
        lab.edit_qos("special", |qos| qos.flags = [QosFlag::OverPartQos].into());
        if let Some((start, length)) = self.reservation {
            lab.reserve("kept", "n1", (start, start + length), &[]);
        }
        lab
    }
}

impl Arrival {
    fn spec(&self, number: u32, reservation: bool) -> Spec {
        let Self {
            times: (_, limit, length),
            size: (nodes, cpus, memory, gpus),
            names,
            nice,
            limited,
            quirk,
        } = *self;
        let [user, account, qos, partition] = names;
        let spec =
            job(&format!("job{number}")).by(user).account(account).qos(qos).partition(partition);
        let spec = if limited { spec.minutes(limit) } else { spec };
        let spec = spec.lasting(length).nodes(nodes).cpus(cpus).memory(memory).nice(nice);
        let spec = if gpus > 0 { spec.gres(&format!("gpu:{gpus}")) } else { spec };
        match quirk {
            Some(Quirk::Exclusive) => spec.with(|ask| ask.shape.sharing = Sharing::Exclusive),
            Some(Quirk::License) => spec.licenses("matlab"),
            Some(Quirk::Reserved) if reservation => spec.reservation("kept"),
            Some(Quirk::Array) => spec.array("1-3%2"),
            Some(Quirk::Tasks) => spec.with(|ask| ask.shape.nodes = None).cpus(1).tasks(cpus),
            Some(Quirk::NodeRange) => {
                spec.with(|ask| ask.shape.nodes = Some(NodeRange { min: nodes, max: 3 }))
            }
            Some(Quirk::BothPartitions) => spec.partition("low,high"),
            Some(Quirk::TimeMin) => spec.with(|ask| ask.time_min = Some(Seconds::MINUTE)),
            Some(Quirk::Reserved) | None => spec,
        }
    }
}
