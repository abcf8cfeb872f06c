//! Long chains, and what the passing of time does.

use slotline_controller::requests;
use slotline_model::{JobId, Seconds};
use slotline_protocol::{Action, Submit};
use slotline_syntax::dependency;

use crate::cluster::{Cluster, caller};

fn cluster(settings: &str) -> Cluster {
    Cluster::new(&format!("{settings}; NodeName=n1; PartitionName=main Nodes=ALL Default=YES"))
}

fn held() -> Submit {
    Submit { hold: true, ..Submit::default() }
}

#[test]
fn a_chain_of_ten_thousand_falls_in_one_step_on_a_small_stack() {
    let test = || {
        let cluster = cluster("DependencyParameters=kill_invalid_depend");
        let after = |before| Submit {
            dependency: dependency::parse(&format!("afterok:{before}")).unwrap(),
            ..Submit::default()
        };
        let mut chain = [held()].into_iter().chain((1..10_000).map(after));
        let submitted = cluster.transact(|tx| {
            chain.try_for_each(|job| requests::answer(tx, &caller("root"), job.into()).map(drop))
        });
        let live = || cluster.store.read().unwrap().live_ids().unwrap().len();
        assert_eq!((submitted, live()), (Ok(()), 10_000));
        assert_eq!(cluster.act("root", JobId(1).into(), Action::Cancel), None);
        assert_eq!(live(), 0);
    };
    std::thread::Builder::new().stack_size(1 << 20).spawn(test).unwrap().join().unwrap();
}

#[test]
fn old_records_and_their_events_are_purged_and_their_ids_are_not_given_again() {
    let mut cluster = cluster("PurgeJobAfter=2days");
    (0..3).for_each(|_| drop(cluster.call("root", held()).unwrap()));
    (2..=3).for_each(|id| assert_eq!(cluster.act("root", JobId(id).into(), Action::Cancel), None));
    let kept = |cluster: &Cluster, id| {
        let tx = cluster.store.read().unwrap();
        (tx.job(JobId(id)).unwrap().is_some(), tx.job_events(JobId(id)).unwrap().len())
    };
    cluster.wait(Seconds::DAY);
    assert_eq!(kept(&cluster, 2), (true, 2));
    cluster.wait(Seconds::WEEK);
    assert_eq!([1, 2].map(|id| kept(&cluster, id)), [(true, 2), (false, 0)]);
    assert_eq!(cluster.call("root", held()).unwrap().job.id, JobId(4));
}

#[test]
fn ageing_calls_for_a_later_pass_only_while_a_job_waits() {
    let cluster = cluster("PriorityWeightAge=100");
    let wakes = || cluster.transact(|tx| Ok(tx.wake_at().is_some())).unwrap();
    cluster.call("root", Submit::default()).unwrap();
    assert!(!wakes());
    cluster.call("root", Submit::default()).unwrap();
    assert!(wakes());
}
