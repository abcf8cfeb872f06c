//! A cluster to tell stories about. Times are minutes since it began, and jobs go by name.

pub(crate) mod audit;
pub(crate) mod full_size;
mod policy;
mod spec;

use itertools::Itertools;
use slotline_model::{
    Accounts, AdminLevel, Cluster, HetPart, Job, JobId, JobState, Outcome, Outlook, ROOT_ACCOUNT,
    Reason, Run, Seconds, Slot, Status, Timestamp,
};
use slotline_scheduler::{
    Decisions, Diagnosis, JobPolicy, Machine, VirtualCluster, diagnose, eligibility, outlooks, plan,
};
use slotline_syntax::conf::Source;
use slotline_syntax::hostlist;
pub(crate) use spec::{Spec, USERS, job};

/// A Monday, at midnight.
pub(crate) const BEGINNING: Timestamp = Timestamp(1_767_571_200);

pub(crate) fn minute(minutes: i64) -> Timestamp {
    BEGINNING + Seconds::from_minutes(minutes)
}

#[derive(Clone)]
pub(crate) struct Lab {
    pub virtual_cluster: VirtualCluster,
    /// Sees each pass, beside the audit that every pass gets.
    pub watch: fn(&VirtualCluster, &Decisions),
}

impl Lab {
    /// From the lines of a slurm.conf, which `;` may separate. Limits are enforced, a node has
    /// 4 CPUs and 4,000 MiB unless it says otherwise, and with no partition there is `main`.
    pub(crate) fn new(conf: &str) -> Self {
        let main = if conf.contains("PartitionName") { "" } else { "PartitionName=main Nodes=ALL" };
        let text = format!(
            "SelectTypeParameters=CR_CPU_Memory; AccountingStorageEnforce=limits; GresTypes=gpu,shard
             NodeName=DEFAULT CPUs=4 RealMemory=4000; {conf}; {main}"
        );
        let source = Source::from_text(&text.replace(';', "\n"), String::new()).unwrap();
        let mut accounts = Accounts::new(USERS[0]);
        USERS[1..].iter().for_each(|user| accounts.enrol(user, AdminLevel::None));
        let config = source.load(BEGINNING).unwrap().config;
        let cluster = Cluster { config, accounts, ..Cluster::default() };
        Self { virtual_cluster: VirtualCluster::new(cluster, BEGINNING), watch: |_, _| {} }
    }

    pub(crate) fn submit(&mut self, spec: Spec) -> JobId {
        let id = self.enqueue(spec);
        self.settle();
        id
    }

    /// They arrive one after another.
    pub(crate) fn submit_each(&mut self, specs: impl IntoIterator<Item = Spec>) {
        specs.into_iter().for_each(|spec| _ = self.submit(spec));
    }

    /// As the components of one heterogeneous job.
    pub(crate) fn submit_together(&mut self, specs: impl IntoIterator<Item = Spec>) {
        let specs = Vec::from_iter(specs);
        let size = specs.len() as u32;
        for (mut spec, offset) in specs.into_iter().zip(0..) {
            spec.job.het = (size > 1).then_some(HetPart { leader: JobId(0), offset, size });
            self.enqueue(spec);
        }
        self.settle();
    }

    /// With no pass after it.
    pub(crate) fn enqueue(&mut self, spec: Spec) -> JobId {
        let Spec { job, length } = self.complete(spec);
        let length = length.unwrap_or(job.ask.time_limit.planned());
        self.virtual_cluster.insert(job, length)
    }

    /// Adds to the history a job that completed before the story began.
    pub(crate) fn remember(&mut self, Spec { job, length }: Spec) {
        let (run, state) = (Some(Run::default()), JobState::Ended(Outcome::Completed));
        let ended = length.map(|length| Timestamp(0) + length);
        self.virtual_cluster.learn(&Job { run, state, ended, ..job });
    }

    /// It passes no gate, as if the settings had changed since: stories need jobs that never fit.
    fn complete(&self, Spec { mut job, length }: Spec) -> Spec {
        let cluster = &self.virtual_cluster.cluster;
        if job.ask.partitions.is_empty() {
            job.ask.partitions.push(cluster.config.partitions[0].name.clone());
        }
        job.ask.account.get_or_insert(ROOT_ACCOUNT.into());
        let policy = JobPolicy::new(cluster, &job, &job.ask.partitions[0]);
        job.requested = eligibility::requested(&policy, &Machine::new(&cluster.config))
            .unwrap_or_else(|_| eligibility::nominal(&policy));
        Spec { job, length }
    }

    pub(crate) fn cancel(&mut self, name: &str) {
        self.virtual_cluster.cancel(self.find(name).id);
        self.settle();
    }

    pub(crate) fn change(&mut self, change: impl FnOnce(&mut Cluster)) {
        change(&mut self.virtual_cluster.cluster);
        self.settle();
    }

    /// Lets all happen that does by itself until this minute.
    pub(crate) fn run_until(&mut self, minutes: i64) {
        while self.now() < minute(minutes) {
            let next = self.virtual_cluster.next_event().unwrap_or(Timestamp::NEVER);
            self.virtual_cluster.advance(next.min(minute(minutes))).unwrap();
            self.settle();
        }
    }

    pub(crate) fn settle(&mut self) {
        let mut passes = 0..20;
        self.virtual_cluster
            .settle(|virtual_cluster, decisions| {
                assert!(passes.next().is_some(), "the passes go round in circles: {decisions:?}");
                audit::pass(virtual_cluster, decisions);
                (self.watch)(virtual_cluster, decisions);
            })
            .unwrap();
        audit::settled(&self.virtual_cluster);
    }

    pub(crate) fn now(&self) -> Timestamp {
        self.virtual_cluster.state().now
    }

    /// The names of the jobs that run, in the order in which they started.
    pub(crate) fn running(&self) -> String {
        let holders = self.virtual_cluster.state().holders.iter();
        holders.filter(|job| job.state.status() == Status::Running).map(|job| &job.name).join(" ")
    }

    /// The names of the jobs that hold slots, in the order of the queue.
    pub(crate) fn planned(&self) -> String {
        let queue = self.virtual_cluster.queue();
        self.slots().iter().map(|slot| &queue.job(slot.job).unwrap().name).join(" ")
    }

    pub(crate) fn slots(&self) -> Vec<Slot> {
        let Ok(slots) = plan(self.virtual_cluster.state(), self.virtual_cluster.queue());
        slots
    }

    /// The minute at which a job last started, or else is planned to.
    pub(crate) fn start(&self, name: &str) -> Option<i64> {
        let start =
            self.find(name).started().or_else(|| Some(self.outlook(name).slot?.start.at))?;
        Some((start - BEGINNING).minutes())
    }

    /// The nodes that a job has, or else is planned on.
    pub(crate) fn nodes(&self, name: &str) -> String {
        let nodes = match &self.find(name).run {
            Some(run) => run.nodes.clone(),
            None => self.outlook(name).slot.unwrap().nodes,
        };
        hostlist::fold(nodes.iter().map(|grant| &grant.node))
    }

    /// The indices of a running job's GPUs.
    pub(crate) fn gpus(&self, name: &str) -> Vec<u32> {
        self.find(name).nodes().iter().flat_map(|grant| grant.gpus()).collect()
    }

    pub(crate) fn reason(&self, name: &str) -> Reason {
        self.outlook(name).reason.unwrap()
    }

    /// The limit that a job waits for, as sacctmgr would set it.
    pub(crate) fn limit(&self, name: &str) -> String {
        let Reason::Limit(limit) = self.reason(name) else { panic!("{:?}", self.reason(name)) };
        let tres = limit.key.tres.iter().map(|kind| format!("{kind}=")).join("");
        format!("{}={tres}{}", limit.key.kind.name(), limit.value)
    }

    pub(crate) fn outlook(&self, name: &str) -> Outlook {
        let job = self.find(name);
        assert!(job.run.is_none(), "{name} has started");
        let Ok((mut outlooks, _)) =
            outlooks(self.virtual_cluster.state(), self.virtual_cluster.queue(), &[job]);
        outlooks.remove(0)
    }

    pub(crate) fn diagnosis(&self, name: &str) -> Diagnosis {
        let Ok(diagnosis) =
            diagnose(self.virtual_cluster.state(), self.virtual_cluster.queue(), self.find(name));
        diagnosis
    }

    /// The waiting job of this name, or else the one that holds resources, or else its last attempt.
    pub(crate) fn find(&self, name: &str) -> &Job {
        let (virtual_cluster, holders) =
            (&self.virtual_cluster, self.virtual_cluster.state().holders);
        let mut jobs =
            virtual_cluster.queue().jobs().chain(holders).chain(virtual_cluster.ended.iter().rev());
        jobs.find(|job| job.name == name).unwrap_or_else(|| panic!("no job is named {name}"))
    }
}
