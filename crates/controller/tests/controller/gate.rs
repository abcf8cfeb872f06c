//! No sequence of a user's requests reaches a job that the gate would have refused.
//!
//! After each step the queue is judged twice: by the gate, as if each waiting job were new, and by
//! this cluster's rules written out by hand, which would also catch a fault of the gate's own.

use std::collections::BTreeSet;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use slotline_controller::attempts::{self, AttemptEvent};
use slotline_model::{
    ArraySpec, Hold, Job, JobId, JobRef, JobState, LimitKey, LimitKind, Mebibytes, Memory,
    NodeGrant, QosFlag, Shape, Suspender, Tally, TaskSet, TimeLimit, TresKind,
};
use slotline_protocol::{
    AccountsEdit, Action, Change, Edit, EditAccounts, EditPartition, JobUpdate, ListEdit, Payload,
    PendingUpdate, Selection, Subject, Submit, TimeChange,
};
use slotline_scheduler::admission::{Applicant, Gate};

use crate::cluster::Cluster;

const CONF: &str = "SelectTypeParameters=CR_CPU_Memory; DefMemPerCPU=100; EnforcePartLimits=ALL
    AccountingStorageEnforce=associations,limits,qos; SchedulerParameters=requeue_delay=0
    NodeName=n[1-2] CPUs=4 RealMemory=8000
    PartitionName=main Nodes=n1 Default=YES
    PartitionName=small Nodes=n2 MaxTime=30 MaxMemPerCPU=500 QOS=small
    PartitionName=staff Nodes=n2 AllowGroups=staff";
const PARTITIONS: [&[&str]; 6] =
    [&[], &["main"], &["small"], &["main", "small"], &["small", "main"], &["main", "staff"]];

/// Ada may have three jobs in each account, two in `small`, and any number under the QOS `bulk`.
fn cluster() -> Cluster {
    let cluster = Cluster::new(CONF);
    let names = |names: &[&str]| names.iter().map(|&it| it.to_owned()).collect::<Vec<_>>();
    let limit = |kind, tres, value| Change::Limit(LimitKey { kind, tres }, Some(value));
    let small = vec![
        limit(LimitKind::MaxSubmitJobsPerUser, None, 2),
        limit(LimitKind::MaxTres, Some(TresKind::Cpu), 2),
        Change::Flags(ListEdit::Set(vec![QosFlag::DenyOnLimit])),
    ];
    let ada =
        Selection { accounts: names(&["a", "b"]), ..Selection::of(Subject::User, names(&["ada"])) };
    let own = vec![
        limit(LimitKind::MaxSubmitJobs, None, 3),
        Change::Qoses(ListEdit::Set(names(&["normal", "bulk"]))),
    ];
    let bulk = vec![limit(LimitKind::MaxSubmitJobsPerUser, None, 100)];
    let edits = vec![
        AccountsEdit::Add(Selection::of(Subject::Qos, names(&["small"])), small),
        AccountsEdit::Add(Selection::of(Subject::Qos, names(&["bulk"])), bulk),
        AccountsEdit::Add(Selection::of(Subject::Account, names(&["a", "b"])), Vec::new()),
        AccountsEdit::Add(ada, own),
    ];
    cluster.call("root", EditAccounts { edits, dry_run: false, imported: false }).unwrap();
    cluster
}

#[derive(Clone, Debug)]
enum Step {
    Submit(Box<Submit>),
    /// On one of the jobs so far, and perhaps on one task of it.
    User(prop::sample::Index, Option<u32>, Action),
    Root(prop::sample::Index, Action),
    /// A job's processes end, and so do those of all that were told to.
    Exit(prop::sample::Index),
    DrainMain(bool),
}

fn changes() -> impl Strategy<Value = (PendingUpdate, Option<TimeLimit>)> {
    fn sometimes<T: std::fmt::Debug + Clone + 'static>(
        all: Vec<T>,
    ) -> impl Strategy<Value = Option<T>> {
        prop::option::weighted(0.3, prop::sample::select(all))
    }
    let partitions = PARTITIONS.map(|names| names.iter().map(|&it| it.to_owned()).collect());
    let parts = (
        prop::option::weighted(0.6, prop::sample::select(partitions.to_vec())),
        sometimes(vec!["a".to_owned(), "b".into(), "root".into()]),
        sometimes(vec!["normal".to_owned(), "bulk".into(), "small".into()]),
        sometimes(vec![1, 2, 3, 4]),
        sometimes([400, 1000, 1500].map(|it| Memory::PerCpu(Mebibytes(it))).into()),
        sometimes([10, 60].map(TimeLimit::minutes).into()),
    );
    parts.prop_map(|(partitions, account, qos, cpus_per_task, memory, time)| {
        let rest = PendingUpdate::default();
        (PendingUpdate { partitions, account, qos, cpus_per_task, memory, ..rest }, time)
    })
}

fn submission() -> impl Strategy<Value = Submit> {
    (changes(), any::<bool>(), prop::bool::weighted(0.2)).prop_map(
        |((it, time_limit), hold, array)| Submit {
            payload: Payload::Batch { script: "#!/bin/sh".into(), context: Default::default() },
            partitions: it.partitions.unwrap_or_default(),
            account: it.account,
            qos: it.qos,
            shape: Shape { cpus_per_task: it.cpus_per_task, ..Shape::default() },
            memory: it.memory,
            time_limit,
            hold,
            array: array.then(|| ArraySpec { tasks: (1..=2).collect(), step: 1, throttle: None }),
            ..Submit::default()
        },
    )
}

fn step() -> impl Strategy<Value = Step> {
    let update = changes().prop_map(|(pending, limit)| {
        let time_limit = limit.map(TimeChange::To);
        Action::Update(Box::new(JobUpdate { pending, time_limit, ..JobUpdate::default() }))
    });
    let action = prop_oneof![
        3 => update,
        3 => prop::option::of(Just(Hold::Requeued)).prop_map(|hold| Action::Requeue { hold }),
        2 => Just(Action::Cancel),
        2 => Just(Action::Release),
        1 => any::<bool>().prop_map(|releasable| Action::Hold { releasable }),
    ];
    let of_root = prop::sample::select(vec![Action::Hold { releasable: false }, Action::Suspend]);
    prop_oneof![
        6 => submission().prop_map(|it| Step::Submit(Box::new(it))),
        12 => (any::<prop::sample::Index>(), prop::option::weighted(0.3, 1..=2_u32), action)
            .prop_map(|(job, task, action)| Step::User(job, task, action)),
        1 => (any::<prop::sample::Index>(), of_root).prop_map(|(job, action)| Step::Root(job, action)),
        4 => any::<prop::sample::Index>().prop_map(Step::Exit),
        1 => prop::bool::weighted(0.4).prop_map(Step::DrainMain),
    ]
}

/// A refusal is as good an answer as any: only the jobs that result are judged.
fn take(cluster: &Cluster, step: Step) {
    let last = cluster.store.read().unwrap().last_job_id().unwrap().map_or(1, |id| id.0 as usize);
    let id = |index: prop::sample::Index| JobId(index.index(last) as u32 + 1);
    match step {
        Step::Submit(submit) => drop(cluster.call("ada", *submit)),
        Step::User(job, task, action) => {
            let job = JobRef { tasks: task.map(TaskSet::single), ..id(job).into() };
            cluster.act("ada", job, action);
        }
        Step::Root(job, action) => drop(cluster.act("root", id(job).into(), action)),
        Step::Exit(job) => {
            for job in live(cluster).iter().filter(|it| it.id == id(job) || it.is_stopping()) {
                let finished = AttemptEvent::Finished(Box::default());
                cluster.transact(|tx| attempts::record(tx, job.id, finished)).unwrap();
            }
        }
        Step::DrainMain(drains) => {
            let settings = vec![("State".into(), if drains { "DRAIN" } else { "UP" }.into())];
            let edit = EditPartition { name: "main".into(), edit: Edit::Update, settings };
            cluster.call("root", edit).unwrap();
        }
    }
    for job in live(cluster).into_iter().filter(|job| job.state == JobState::Starting) {
        cluster.transact(|tx| attempts::claim(tx, job, Default::default())).unwrap();
    }
}

fn live(cluster: &Cluster) -> Vec<Job> {
    cluster.store.read().unwrap().live_jobs().unwrap()
}

/// Each waiting job is what its request would make of it as a new one, in the partitions that it has.
fn check_by_gate(cluster: &Cluster, jobs: &[Job]) {
    let mut settings = cluster.transact(|tx| Ok(tx.cluster().clone())).unwrap();
    settings.config.partitions.iter_mut().for_each(|it| it.state = Default::default());
    let gate = Gate::new(&settings, &[], cluster.now);
    for job in jobs.iter().filter(|job| job.state == JobState::Pending) {
        let mut new = job.clone();
        new.request_mut().partitions.clone_from(&job.ask.partitions);
        let admitted =
            gate.admit(new, None, Applicant::default()).map(|it| (it.ask, it.partition_asks));
        assert_eq!(admitted, Ok((job.ask.clone(), job.partition_asks.clone())));
    }
}

fn is_in(job: &Job, partition: &str) -> bool {
    job.partitions().iter().any(|it| it == partition)
}

fn check_by_hand(before: &[Job], after: &[Job]) {
    let count = |counts: &dyn Fn(&Job) -> bool| {
        after.iter().filter(|job| counts(job)).map(Job::count).sum::<u64>()
    };
    assert!(count(&|job| is_in(job, "small")) <= 2);
    for job in after {
        assert!(!is_in(job, "staff") && ["normal", "bulk"].contains(&&*job.ask.qos));
        if let Some(run) = job.run.as_ref().filter(|run| run.partition == "small") {
            assert!(run.tres.cpus <= 2 && run.tres.memory <= 500 * run.tres.cpus, "{job:?}");
            assert!(job.ask.time_limit <= TimeLimit::minutes(30), "{job:?}");
        }
        // The association's limit binds in `main`, for a job that is not under `bulk`.
        let binds = |it: &Job| is_in(it, "main") && it.ask.qos == "normal";
        let was_bound = before.iter().any(|it| {
            it.array_id() == job.array_id() && it.ask.account == job.ask.account && binds(it)
        });
        if binds(job) && !was_bound {
            assert!(count(&|it| it.ask.account == job.ask.account) <= 3, "{job:?}");
        }
    }
}

/// What the store keeps beside the records agrees with them.
fn check_store(cluster: &Cluster, jobs: &[Job]) {
    let tx = cluster.store.read().unwrap();
    let tallies = tx.tallies().unwrap();
    for (tally, count) in &tallies {
        let own = jobs.iter().filter(|job| Tally::of(job) == *tally);
        assert_eq!(own.map(Job::count).sum::<u64>(), *count);
    }
    assert!(jobs.iter().all(|job| tallies.iter().any(|it| it.0 == Tally::of(job))));
    let amounts =
        |it: &NodeGrant| (it.node.clone(), it.cpus, it.tasks, it.memory, it.devices.clone());
    let summary = |job: &Job| {
        let nodes = Vec::from_iter(job.nodes().iter().map(amounts));
        (job.id, job.state, job.ask.clone(), job.started(), nodes)
    };
    let holders = jobs.iter().filter(|job| job.state.holds_resources());
    let running = holders.clone().filter(|job| !job.is_suspended()).flat_map(Job::nodes);
    assert!(running.clone().all(|it| it.cpu_ids.len() == u64::from(it.cpus)));
    let ids = |it: &NodeGrant| (it.node.clone(), it.cpu_ids.clone());
    assert!(running.map(ids).eq(tx.bound_cpus().unwrap().iter().map(ids)));
    assert!(holders.map(summary).eq(tx.allocations().unwrap().iter().map(summary)));
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn no_requests_of_a_user_get_round_the_gate(steps in prop::collection::vec(step(), 1..80)) {
        let (cluster, mut draining, mut held) = (cluster(), false, BTreeSet::new());
        for step in steps {
            let before = live(&cluster);
            draining = if let Step::DrainMain(drains) = step { drains } else { draining };
            take(&cluster, step.clone());
            let after = live(&cluster);
            check_by_gate(&cluster, &after);
            check_by_hand(&before, &after);
            check_store(&cluster, &after);
            for job in &after {
                let was = before.iter().find(|it| it.id == job.id);
                let was_in_main = before.iter().any(|it| {
                    it.array_id() == job.array_id() && it.ask.partitions.contains(&"main".into())
                });
                prop_assert!(!draining || !is_in(job, "main") || was_in_main, "{job:?}");
                prop_assert!(!held.contains(&job.id) || job.hold == Some(Hold::Admin), "{job:?}");
                if was.is_some_and(|it| it.state == JobState::Suspended(Suspender::Operator)) {
                    prop_assert!(job.is_suspended() || matches!(step, Step::User(_, _, Action::Cancel)));
                }
            }
            held.extend(after.iter().filter(|it| it.hold == Some(Hold::Admin)).map(|it| it.id));
        }
    }
}
