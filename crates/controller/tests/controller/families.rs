//! A request for many jobs does just what a request for each of them would.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use slotline_controller::{Transaction, requests};
use slotline_model::{JobId, Seconds, Shape, TimeLimit};
use slotline_protocol::{
    ActOnJobs, Action, Call, Edit, EditPartition, JobFilter, ListJobs, Payload, Submit,
    SummarizeQueue,
};
use slotline_scheduler::Queue;
use slotline_syntax::dependency;

use crate::cluster::{Cluster, START, caller};

const CONFS: [&str; 2] = ["", "PriorityType=priority/multifactor; PriorityWeightAge=1000"];
const NODES: &str = "NodeName=n1 CPUs=2; PartitionName=main Nodes=n1 Default=YES
    EnforcePartLimits=ALL";
const USERS: [&str; 2] = ["root", "ada"];
const JOBS: u32 = 24;

#[derive(Clone, Debug)]
enum Step {
    /// By whom, on which jobs or else on all, and on those of which name.
    Act(&'static str, Action, Vec<u32>, Option<&'static str>),
    /// The longer jobs can then no longer be released.
    ShortenMaxTime,
}

fn submission() -> impl Strategy<Value = (&'static str, Submit)> {
    let rarely = || prop::bool::weighted(0.15);
    let odd = (rarely(), rarely(), rarely(), rarely());
    (prop::sample::select(&USERS), "[ab]", prop::sample::select(&[10, 60]), odd).prop_map(
        |(user, name, minutes, (wide, hold, waits, begins))| {
            let submit = Submit {
                payload: Payload::Batch { script: "#!/bin/sh".into(), context: Default::default() },
                name,
                shape: Shape { cpus_per_task: wide.then_some(2), ..Shape::default() },
                time_limit: Some(TimeLimit::minutes(minutes)),
                hold,
                dependency: dependency::parse("afterany:8:9:10").unwrap().filter(|_| waits),
                begin: begins.then_some(START + Seconds(JOBS.into()) + Seconds(2)),
                ..Submit::default()
            };
            (user, submit)
        },
    )
}

fn step() -> impl Strategy<Value = Step> {
    let action = prop_oneof![
        1 => Just(Action::Cancel),
        2 => any::<bool>().prop_map(|releasable| Action::Hold { releasable }),
        2 => Just(Action::Release),
    ];
    let ids = prop_oneof![Just(Vec::new()), prop::collection::vec(1..=JOBS, 1..20)];
    let name = prop::option::weighted(0.3, Just("a"));
    let act = (prop::sample::select(&USERS), action, ids, name);
    prop_oneof![
        8 => act.prop_map(|(user, action, ids, name)| Step::Act(user, action, ids, name)),
        1 => Just(Step::ShortenMaxTime),
    ]
}

/// A request for each list of ids, with no pass in between. Gives the jobs for which one succeeded.
fn act(cluster: &Cluster, user: &str, request: &ActOnJobs, lists: &[&[u32]]) -> Vec<JobId> {
    let mut done = Vec::new();
    let each = |tx: &mut Transaction| {
        for ids in lists {
            let mut request = request.clone();
            request.filter.ids = ids.iter().map(|&id| JobId(id).into()).collect();
            let acted = ActOnJobs::reply(requests::answer(tx, &caller(user), request.into())?);
            done.extend(
                acted.unwrap().iter().filter(|it| it.refusal.is_none()).map(|it| it.job.id),
            );
        }
        Ok(())
    };
    cluster.transact(each).unwrap();
    done
}

fn shorten_max_time(cluster: &Cluster) {
    let settings = vec![("MaxTime".into(), "30".into())];
    cluster
        .call("root", EditPartition { name: "main".into(), edit: Edit::Update, settings })
        .unwrap();
}

/// All that is stored of the jobs, and how the scheduler finds them.
fn contents(cluster: &Cluster) -> Vec<String> {
    let tx = cluster.store.read().unwrap();
    let of_job = |id| {
        let row = tx.member(id).unwrap().map(|it| (it.entry, it.name, it.family));
        format!("{:?}", (tx.job(id).unwrap(), tx.job_events(id).unwrap(), row))
    };
    let queue = format!("{:?}", (tx.tallies().unwrap(), tx.classes().unwrap()));
    (1..=JOBS).map(JobId).map(of_job).chain([queue]).collect()
}

/// Each live job's id, priority and reason: as a summary has them, and as its own record does.
fn listings(cluster: &Cluster) -> [Vec<String>; 2] {
    let jobs = ListJobs { filter: JobFilter::default(), steps: false, unplanned: false };
    let whole = cluster.call("root", jobs.clone()).unwrap().jobs;
    let summary = cluster.call("root", SummarizeQueue { jobs, starts: true }).unwrap();
    let members = summary.alike_jobs.into_iter().flat_map(|it| it.members);
    let members = members.map(|it| (it.id, it.outlook.priority, it.outlook.reason));
    [(summary.list.jobs, Some(members)), (whole, None)].map(|(views, members)| {
        let own = views.into_iter().map(|it| (it.job.id, it.priority, it.reason));
        let all = own.chain(members.into_iter().flatten());
        let mut lines = Vec::from_iter(all.map(|it| format!("{it:?}")));
        lines.sort();
        lines
    })
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 32, rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..ProptestConfig::default()
    })]

    #[test]
    fn acting_on_many_jobs_is_acting_on_each(
        conf in prop::sample::select(&CONFS),
        jobs in prop::collection::vec(submission(), JOBS as usize),
        steps in prop::collection::vec(step(), 1..8),
    ) {
        let mut clusters = [(); 2].map(|()| Cluster::new(&format!("{NODES}; {conf}")));
        for cluster in &mut clusters {
            for (id, (user, mut submit)) in (1..).zip(jobs.clone()) {
                submit.dependency.take_if(|_| id <= 10);
                cluster.call(user, submit).unwrap();
                cluster.wait(Seconds(1));
            }
        }
        for step in steps {
            let [together, apart] = &clusters;
            match step {
                Step::Act(user, action, ids, name) => {
                    let names = name.map(String::from).into_iter().collect();
                    let request = ActOnJobs { filter: JobFilter { names, ..JobFilter::default() }, action };
                    let meant = if ids.is_empty() { (1..=JOBS).collect() } else { ids.clone() };
                    let each = Vec::from_iter(meant.chunks(1));
                    prop_assert_eq!(act(together, user, &request, &[&ids]), act(apart, user, &request, &each));
                }
                Step::ShortenMaxTime => clusters.iter().for_each(shorten_max_time),
            }
            clusters.iter_mut().for_each(|cluster| cluster.wait(Seconds(1)));
            let [together, apart] = &clusters;
            for (together, apart) in contents(together).into_iter().zip(contents(apart)) {
                prop_assert_eq!(together, apart);
            }
            let [summary, whole] = listings(together);
            prop_assert_eq!(summary, whole);
        }
    }
}
