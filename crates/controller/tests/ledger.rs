//! The ledger over a real store, for what would take too many commands or too long a wait.

#![allow(clippy::unwrap_used)]

use slotline_controller::ledger::{Caller, Ledger};
use slotline_model::{Identity, JobId, Seconds, Timestamp};
use slotline_protocol::{ActOnJobs, Action, JobFilter, Submit};
use slotline_store::{Store, Transaction};
use slotline_syntax::conf::Source;
use slotline_syntax::dependency;

const START: Timestamp = Timestamp(1_800_000_000);

fn with_cluster(settings: &str, test: impl FnOnce(&Transaction)) {
    let folder = tempfile::tempdir().unwrap();
    let store = Store::open(folder.path()).unwrap();
    store.set_up().unwrap();
    let text = format!("{settings}\nNodeName=n1\nPartitionName=main Nodes=ALL Default=YES");
    let config = Source::from_text(&text, String::new()).unwrap().load(START).unwrap().config;
    let tx = store.write().unwrap();
    Ledger::found(&tx, config, &root().identity, START).unwrap();
    test(&tx);
}

fn root() -> Caller {
    let identity = Identity { name: "root".into(), ..Identity::default() };
    Caller { identity, groups: Vec::new(), owns_cluster: true }
}

fn at<'t>(tx: &'t Transaction, later: Seconds) -> Ledger<'t> {
    Ledger::open(tx, START + later).unwrap().unwrap()
}

fn submit(ledger: &mut Ledger, submit: Submit) {
    ledger.answer(&root(), submit.into()).unwrap();
}

fn held() -> Submit {
    Submit { hold: true, ..Submit::default() }
}

fn cancel(ledger: &mut Ledger, id: u32) {
    let filter = JobFilter { ids: vec![JobId(id).into()], ..JobFilter::default() };
    ledger.answer(&root(), ActOnJobs { filter, action: Action::Cancel }.into()).unwrap();
    ledger.schedule().unwrap();
}

#[test]
fn a_chain_of_ten_thousand_falls_in_one_step_on_a_small_stack() {
    let test = |tx: &Transaction| {
        let mut ledger = at(tx, Seconds::ZERO);
        submit(&mut ledger, held());
        for before in 1..10_000 {
            let dependency = dependency::parse(&format!("afterok:{before}")).unwrap();
            submit(&mut ledger, Submit { dependency, ..Submit::default() });
        }
        assert_eq!(tx.live_jobs().unwrap().len(), 10_000);
        cancel(&mut ledger, 1);
        assert!(!ledger.has_live_jobs().unwrap());
    };
    let settings = "DependencyParameters=kill_invalid_depend";
    let thread = std::thread::Builder::new().stack_size(1 << 20);
    thread.spawn(move || with_cluster(settings, test)).unwrap().join().unwrap();
}

#[test]
fn old_records_are_purged_and_their_ids_are_not_given_again() {
    with_cluster("PurgeJobAfter=2days", |tx| {
        let mut ledger = at(tx, Seconds::ZERO);
        (0..3).for_each(|_| submit(&mut ledger, held()));
        (2..=3).for_each(|id| cancel(&mut ledger, id));
        let exists = |id| tx.job(JobId(id)).unwrap().is_some();
        at(tx, Seconds::DAY).touch().unwrap();
        assert!(exists(2));
        at(tx, Seconds::WEEK).touch().unwrap();
        assert!(exists(1) && !exists(2));
        submit(&mut at(tx, Seconds::WEEK), held());
        assert!(exists(4));
    });
}

#[test]
fn ageing_calls_for_a_later_pass_only_while_a_job_waits() {
    with_cluster("PriorityWeightAge=100", |tx| {
        let mut ledger = at(tx, Seconds::ZERO);
        submit(&mut ledger, Submit::default());
        assert_eq!(ledger.wake_at(), None);
        submit(&mut ledger, Submit::default());
        assert!(ledger.wake_at().is_some());
    });
}
