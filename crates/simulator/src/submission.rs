//! From a log's record to a job of the cluster that it is replayed on, which may have other
//! partitions, accounts and QOSes than the one that it ran on.

use std::collections::HashMap;

use slotline_model::{
    AdminLevel, Ask, Cluster, Identity, Job, JobRequest, Mebibytes, Memory, Node, Shape, Uid,
};

use crate::trace::Record;

pub(crate) struct Submitters<'t> {
    uids: HashMap<&'t str, Uid>,
    /// Who owns a job makes no difference here. Jobs with no owner fall into fewer classes.
    anonymous: bool,
}

impl<'t> Submitters<'t> {
    /// Adds the log's users that the cluster does not know to its root account.
    pub(crate) fn new(cluster: &mut Cluster, records: &'t [Record]) -> Self {
        let (has_accounts, scheduler) =
            (!cluster.accounts.associations.is_empty(), &cluster.config.scheduler);
        let no_limit = |it: &Record| it.request.time_limit.is_none_or(|it| it.length().is_none());
        let estimated = scheduler.short_first.is_some() || records.iter().any(no_limit);
        let (mut uids, anonymous) = (HashMap::new(), !has_accounts && !estimated);
        for user in records.iter().map(|record| record.user.as_str()).filter(|_| !anonymous) {
            let next = Uid(uids.len() as u32 + 1);
            uids.entry(user).or_insert(next);
            if has_accounts && !cluster.accounts.users.contains_key(user) {
                cluster.accounts.enrol(user, AdminLevel::None);
            }
        }
        Self { uids, anonymous }
    }

    /// The job as it would be submitted.
    pub(crate) fn job(&self, cluster: &Cluster, record: &Record) -> Job {
        let mut job = Job {
            request: Some(Box::new(request(cluster, record))),
            ask: Ask { nice: record.nice, fixed_priority: record.fixed_priority, ..Ask::default() },
            name: record.name.clone(),
            requeueable: cluster.config.job_requeue,
            ..Job::default()
        };
        if !self.anonymous {
            let uid = self.uids.get(record.user.as_str()).copied().unwrap_or_default();
            job.owner = Identity { uid, name: record.user.clone(), ..Identity::default() };
        }
        job
    }
}

/// A name that the cluster does not have is left out, so that its default applies.
fn request(cluster: &Cluster, record: &Record) -> JobRequest {
    let (config, accounts, mut request) =
        (&cluster.config, &cluster.accounts, record.request.clone());
    request.partitions.retain(|name| config.partition(name).is_some());
    if request.partitions.is_empty() {
        let default = config.default_partition().or(config.partitions.first());
        request.partitions.extend(default.map(|it| it.name.clone()));
    }
    let is_member = |account: &String| {
        request.partitions.iter().any(|it| accounts.of_user(&record.user, account, it).is_some())
    };
    request.account = request.account.take().filter(is_member);
    request.qos.take_if(|name| accounts.qos(name).is_none());
    request.reservation = None;
    // A pool has processors and nothing else.
    if let [Node { memory: Mebibytes(0), .. }] = config.nodes[..] {
        request.shape = Shape { cpus_per_task: Some(record.cpus), ..Shape::default() };
        request.memory = Some(Memory::WholeNode);
    }
    request
}
