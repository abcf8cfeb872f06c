//! From a log's record to a job of the cluster that it is replayed on, which may have other
//! partitions, accounts and QOSes than the one that it ran on.

use std::collections::HashMap;

use slotline_model::{
    AdminLevel, Ask, Cluster, DEFAULT_QOS, Identity, Job, Mebibytes, Memory, Node, Shape, Uid,
};
use slotline_scheduler::{Machine, Seat, eligibility};

use crate::Record;

pub struct Intake<'t> {
    uids: HashMap<&'t str, Uid>,
    /// Who owns a job makes no difference here. Jobs with no owner fall into fewer classes.
    anonymous: bool,
}

impl<'t> Intake<'t> {
    /// Adds the log's users that the cluster does not know to its root account.
    pub fn new(cluster: &mut Cluster, records: &'t [Record]) -> Self {
        let (mut uids, anonymous) = (HashMap::new(), cluster.accounts.associations.is_empty());
        for user in records.iter().map(|record| record.user.as_str()).filter(|_| !anonymous) {
            let next = Uid(uids.len() as u32 + 1);
            uids.entry(user).or_insert(next);
            if !cluster.accounts.users.contains_key(user) {
                cluster.accounts.enrol(user, AdminLevel::None);
            }
        }
        Self { uids, anonymous }
    }

    pub fn job(&self, cluster: &Cluster, machine: &Machine, record: &Record) -> Job {
        let mut job = Job {
            ask: record.ask.clone(),
            requeueable: cluster.config.job_requeue,
            ..Job::default()
        };
        if !self.anonymous {
            let uid = self.uids.get(record.user.as_str()).copied().unwrap_or_default();
            job.owner = Identity { uid, name: record.user.clone(), ..Identity::default() };
        }
        fill_names(cluster, &record.user, &mut job.ask);
        fill_size(cluster, record, &mut job.ask);
        let seat = Seat::of(cluster, &job);
        job.requested =
            eligibility::requested(&seat, machine).unwrap_or_else(|_| eligibility::nominal(&seat));
        job
    }
}

/// What the cluster does not have gives way to its default.
fn fill_names(cluster: &Cluster, user: &str, ask: &mut Ask) {
    let (config, accounts) = (&cluster.config, &cluster.accounts);
    ask.partitions.retain(|name| config.partition(name).is_some());
    if ask.partitions.is_empty() {
        ask.partitions.extend(
            config.default_partition().or(config.partitions.first()).map(|it| it.name.clone()),
        );
    }
    let membership = |account: &String| accounts.of_user(user, account, ask.partitions.first()?);
    let association = (ask.account.as_ref().and_then(membership))
        .or_else(|| membership(&accounts.users.get(user)?.default_account));
    ask.account = association.map(|it| it.account.clone());
    if accounts.qos(&ask.qos).is_none() {
        let default = association.and_then(|it| accounts.inherited(it).default_qos);
        ask.qos = default.unwrap_or_else(|| DEFAULT_QOS.into());
    }
    ask.reservation = None;
}

fn fill_size(cluster: &Cluster, record: &Record, ask: &mut Ask) {
    let config = &cluster.config;
    let partition = ask.partitions.first().and_then(|name| config.partition(name));
    if !record.states_memory {
        let default = partition.and_then(|it| it.default_memory).or(config.default_memory);
        ask.memory = default.unwrap_or_default();
    }
    if let Some(partition) = partition.filter(|_| !record.states_time) {
        ask.time_limit = partition.default_time.unwrap_or(partition.max_time);
    }
    // A pool has processors and nothing else.
    if let [Node { memory: Mebibytes(0), .. }] = config.nodes[..] {
        ask.shape = Shape { cpus_per_task: Some(record.cpus), ..Shape::default() };
        ask.memory = Memory::WholeNode;
    }
}
