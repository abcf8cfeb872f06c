//! For tests: a real controller and store on a clock that stands still, so that answers are exact.

use chrono::DateTime;
use clap::Parser;
use slotline_controller::{Caller, Error, Transaction, config, requests, scheduling};
use slotline_model::{
    Identity, Job, JobId, JobRef, JobState, Outcome, Run, Seconds, Timestamp, Uid,
};
use slotline_protocol::{
    ActOnJobs, Action, Call, DescribePlan, EditReservation, Explain, Explanation, JobFilter,
    ListEdit, Payload, PlanView, Refusal, ReservationLength,
};
use slotline_store::Store;
use slotline_syntax::conf::Source;
use slotline_syntax::hostlist;
use slotline_views::phrases::Calendar;
use tempfile::TempDir;

use crate::commands::sacctmgr;
use crate::flags::Flags;
use crate::job_options::{self, Submitter};

/// Nine on a Monday morning, in UTC.
pub(super) const CALENDAR: Calendar = Calendar {
    now: Timestamp(1_767_603_600),
    zone: |at| DateTime::from_timestamp(at.0, 0).unwrap().naive_utc(),
};
const USERS: [&str; 3] = ["root", "ada", "bob"];

#[derive(Parser)]
struct NoFlags {}

impl Flags for NoFlags {}

pub(super) struct TestCluster {
    store: Store,
    /// Who makes the requests.
    pub(super) user: &'static str,
    _folder: TempDir,
}

impl TestCluster {
    /// Four CPUs and no time limits: a long job, a sweep, and what follows the sweep.
    pub(super) fn pipeline() -> Self {
        let cluster = Self::new(
            "NodeName=box CPUs=4 RealMemory=4000; PartitionName=main Nodes=ALL Default=YES",
            "",
        );
        cluster.sbatch("train -c2; sweep -H -a1-12; report -c4 -dafterok:2; plots -dafterok:3");
        for (job, minutes) in [(1, &[150, 170][..]), (2, &[38, 40, 42]), (3, &[30]), (4, &[20, 20])]
        {
            cluster.took(job, minutes);
        }
        cluster.act(2, Action::Release);
        cluster
    }

    /// From the lines of a slurm.conf and of a sacctmgr dump, which `;` may separate.
    pub(super) fn new(conf: &str, dump: &str) -> Self {
        let conf =
            format!("SelectTypeParameters=CR_CPU_Memory; DefMemPerCPU=100; GresTypes=gpu; {conf}");
        let source = Source::from_text(&conf.replace(';', "\n"), String::new()).unwrap();
        let folder = TempDir::new().unwrap();
        let file = folder.path().join("dump");
        std::fs::write(
            &file,
            format!("Cluster - 'slotline'; Parent - 'root'; {dump}").replace(';', "\n"),
        )
        .unwrap();
        let store = Store::open(folder.path()).unwrap();
        store.set_up().unwrap();
        let store_tx = store.write().unwrap();
        let config = source.load(CALENDAR.now).unwrap().config;
        config::create_cluster(&store_tx, config, None, &caller("root").identity, CALENDAR.now)
            .unwrap();
        store_tx.put_document(&sacctmgr::load::accounts(file.to_str().unwrap()).unwrap()).unwrap();
        store_tx.commit().unwrap();
        Self { store, user: "root", _folder: folder }
    }

    pub(super) fn call<C: Call>(&self, call: C) -> Result<C::Reply, Refusal> {
        let store_tx = self.store.write().unwrap();
        let mut tx = Transaction::open(&store_tx, CALENDAR.now).unwrap().unwrap();
        let response = match requests::answer(&mut tx, &caller(self.user), call.into()) {
            Err(Error::Refused(refusal)) => return Err(refusal),
            answer => answer.unwrap(),
        };
        scheduling::schedule(&mut tx).unwrap();
        store_tx.commit().unwrap();
        Ok(C::reply(response).unwrap())
    }

    /// What would be said of a job after an action, which is not kept.
    pub(super) fn supposing(&self, job: JobRef, action: Action) -> Explanation {
        let (store_tx, caller) = (self.store.write().unwrap(), caller(self.user));
        let mut tx = Transaction::open(&store_tx, CALENDAR.now).unwrap().unwrap();
        let acted = ActOnJobs::reply(
            requests::answer(&mut tx, &caller, act(job.clone(), action).into()).unwrap(),
        );
        assert!(acted.unwrap().iter().all(|it| it.refusal.is_none()));
        scheduling::schedule(&mut tx).unwrap();
        Explain::reply(requests::answer(&mut tx, &caller, Explain(job).into()).unwrap()).unwrap()
    }

    /// A job's name, then its options.
    pub(super) fn try_sbatch(&self, line: &str) -> Result<JobId, Refusal> {
        let mut words = line.split_whitespace();
        let name = words.next().unwrap();
        let (NoFlags {}, options) =
            job_options::parse(Submitter::Sbatch, words.map(Into::into).collect()).unwrap();
        let payload = Payload::Batch {
            script: format!("#!/bin/sh\n{name}").into(),
            context: Default::default(),
        };
        let mut submit = options.submit(name, payload)?;
        submit.details.work_dir = "/home".into();
        Ok(self.call(submit)?.job.array_id())
    }

    /// Jobs that `;` separates.
    pub(super) fn sbatch(&self, lines: &str) {
        lines.split(';').for_each(|line| _ = self.try_sbatch(line).unwrap());
    }

    /// As if jobs like this one had completed in so many minutes.
    pub(super) fn took(&self, job: u32, minutes: &[i64]) {
        let store_tx = self.store.write().unwrap();
        let (run, state) = (Some(Run::default()), JobState::Ended(Outcome::Completed));
        let job = Job { run, state, ..store_tx.job(JobId(job)).unwrap().unwrap() };
        for &minutes in minutes {
            let ended = Some(Timestamp(0) + Seconds::from_minutes(minutes));
            store_tx.learn_run_time(&Job { ended, ..job.clone() }).unwrap();
        }
        store_tx.commit().unwrap();
    }

    pub(super) fn act(&self, job: u32, action: Action) {
        assert_eq!(self.call(act(JobId(job).into(), action)).unwrap()[0].refusal, None);
    }

    /// For root, from and for so many minutes.
    pub(super) fn reserve(&self, name: &str, nodes: &str, from: i64, minutes: i64) {
        let edit = EditReservation {
            name: Some(name.into()),
            start: Some(CALENDAR.now + Seconds::from_minutes(from)),
            length: Some(ReservationLength::Lasting(Seconds::from_minutes(minutes))),
            nodes: Some(ListEdit::Set(hostlist::expand(nodes).unwrap())),
            users: Some(ListEdit::Set(vec!["root".into()])),
            ..EditReservation::default()
        };
        self.call(edit).unwrap();
    }

    pub(super) fn explain(&self, job: u32) -> Explanation {
        self.call(Explain(JobId(job).into())).unwrap()
    }

    pub(super) fn plan(&self) -> PlanView {
        self.call(DescribePlan).unwrap()
    }
}

fn act(job: JobRef, action: Action) -> ActOnJobs {
    ActOnJobs { filter: JobFilter { ids: vec![job], ..JobFilter::default() }, action }
}

fn caller(name: &str) -> Caller {
    let uid = Uid(USERS.iter().position(|it| *it == name).unwrap() as u32 * 1000);
    let identity = Identity { uid, name: name.into(), ..Identity::default() };
    Caller { identity, groups: Vec::new(), owns_cluster: uid == Uid::ROOT }
}
