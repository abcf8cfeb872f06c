//! A job's partitions, account, QOS and reservation must exist, and be open to it.

use std::cmp::Reverse;

use itertools::Itertools;
use slotline_model::{
    Ask, Association, Cluster, Config, DEFAULT_QOS, Job, JobRequest, Partition, PartitionState,
    QosFlag, Refusal, Uid,
};

use super::{Applicant, Gate, require};
use crate::policy::JobPolicy;

/// Fills the names in the job's `ask`.
pub(super) fn resolve(
    gate: &Gate,
    job: &mut Job,
    request: &JobRequest,
    live: Option<&Job>,
    applicant: Applicant,
) -> Result<(), Refusal> {
    let cluster = gate.cluster;
    if live.is_none_or(|it| it.request().partitions != request.partitions) {
        job.ask.partitions = partitions(cluster, job, request, applicant)?;
    }
    if let Some(first) = job.ask.partitions.first()
        && job.ask.partitions.iter().all(|name| cluster.config.partition(name).is_none())
    {
        return Err(Refusal::UnknownPartition(first.clone()));
    }
    let (account, association) = account(cluster, job, request)?;
    let earlier_qos = Some(&job.ask.qos).filter(|it| !it.is_empty() && job.ask.account == account);
    let named = request.qos.as_ref().or(earlier_qos).into_iter().flat_map(|it| it.split(','));
    let mut qoses: Vec<_> = named.map(|it| qos(cluster, Some(it), association)).try_collect()?;
    qoses.sort_by_key(|name| Reverse(cluster.accounts.qos(name).map(|it| it.priority)));
    let mut qoses = qoses.into_iter().unique();
    job.ask.qos = qoses.next().map_or_else(|| qos(cluster, None, association), Ok)?;
    job.ask.other_qoses = qoses.collect();
    job.ask.account = account;
    job.ask.reservation.clone_from(&request.reservation);
    let is_inside = live.is_some_and(|it| names(&it.ask) == names(&job.ask));
    JobPolicy::each(cluster, job).try_for_each(|it| reservation(gate, &it, is_inside, applicant))
}

fn names(ask: &Ask) -> impl PartialEq {
    (&ask.partitions, &ask.account, &ask.qos, &ask.reservation)
}

/// Of several partitions, those that are closed to the job are dropped.
fn partitions(
    cluster: &Cluster,
    job: &Job,
    request: &JobRequest,
    applicant: Applicant,
) -> Result<Vec<String>, Refusal> {
    let config = &cluster.config;
    let reserved = request.reservation.as_ref().and_then(|name| cluster.reservation(name));
    let default = reserved.and_then(|it| it.partition.as_ref());
    let default = default.or(config.default_partition().map(|it| &it.name));
    let names = match (&request.partitions[..], &job.ask.partitions[..]) {
        ([], []) => std::slice::from_ref(default.ok_or(Refusal::NoDefaultPartition)?),
        ([], earlier) => earlier,
        (named, _) => named,
    };
    let find = |name: &String| {
        config.partition(name).ok_or_else(|| Refusal::UnknownPartition(name.clone()))
    };
    let named: Vec<_> = names.iter().map(find).try_collect()?;
    let (open, refusals): (Vec<_>, Vec<_>) =
        named.into_iter().map(|it| entrance(config, job, it, applicant)).partition_result();
    match refusals.into_iter().next().filter(|_| open.is_empty()) {
        Some(refusal) => Err(refusal),
        None => Ok(open.into_iter().map(|it| &it.name).unique().cloned().collect()),
    }
}

/// The partition that takes the jobs sent to this one: itself, or its alternate.
fn entrance<'c>(
    config: &'c Config,
    job: &Job,
    named: &'c Partition,
    applicant: Applicant,
) -> Result<&'c Partition, Refusal> {
    let chain = std::iter::successors(Some(named), |it| config.partition(it.alternate.as_ref()?));
    let takes_jobs =
        |it: &&Partition| matches!(it.state, PartitionState::Up | PartitionState::Down);
    let partition =
        chain.take(config.partitions.len()).find(takes_jobs).ok_or(Refusal::PartitionClosed)?;
    let no_root = config.disable_root_jobs || partition.disable_root_jobs;
    require(!no_root || job.owner.uid != Uid::ROOT, Refusal::Denied)?;
    if !applicant.owns_cluster {
        require(!partition.root_only, Refusal::Denied)?;
        require(applicant.is_in_any(&partition.allow_groups), Refusal::GroupNotAllowed)?;
    }
    Ok(partition)
}

/// Unless associations are enforced, an account that the user is not in gives way to their default
/// one, as in Slurm. A job never starts in a partition where it lacks one that is enforced.
fn account<'c>(
    cluster: &'c Cluster,
    job: &Job,
    request: &JobRequest,
) -> Result<(Option<String>, Option<&'c Association>), Refusal> {
    let (accounts, user) = (&cluster.accounts, &job.owner.name);
    let membership = |account: &String| {
        job.ask.partitions.iter().find_map(|it| accounts.of_user(user, account, it))
    };
    let default = || accounts.users.get(user).and_then(|user| membership(&user.default_account));
    let named = request.account.as_ref().or(job.ask.account.as_ref()).map(|it| it.to_lowercase());
    let association = named.as_ref().map_or_else(default, membership);
    require(
        association.is_some() || !cluster.config.enforce.associations,
        Refusal::InvalidAccount,
    )?;
    let association = association.or_else(default);
    Ok((association.map(|it| it.account.clone()).or(named), association))
}

fn qos(
    cluster: &Cluster,
    named: Option<&str>,
    association: Option<&Association>,
) -> Result<String, Refusal> {
    let accounts = &cluster.accounts;
    let allowed = || association.map(|it| accounts.allowed_qoses(it.id)).unwrap_or_default();
    let default = || {
        let set = association
            .and_then(|own| accounts.lineage(own.id).find_map(|it| it.default_qos.clone()));
        set.or_else(|| allowed().into_iter().exactly_one().ok())
            .unwrap_or_else(|| DEFAULT_QOS.into())
    };
    let name = named.map_or_else(default, |name| name.to_lowercase());
    require(!cluster.config.enforce.qos || allowed().contains(&name), Refusal::InvalidQos)?;
    Ok(if accounts.qos(&name).is_some() { name } else { default() })
}

/// A job that `is_inside` its reservation was let in under the names that it still has.
fn reservation(
    gate: &Gate,
    policy: &JobPolicy,
    is_inside: bool,
    applicant: Applicant,
) -> Result<(), Refusal> {
    if policy.job.ask.reservation.is_none() {
        let required = policy.partition.is_some_and(|it| it.requires_reservation)
            || policy.qos_has(QosFlag::RequiresReservation);
        return require(!required, Refusal::ReservationRequired);
    }
    let reservation = policy.reservation.filter(|it| it.occurrences(gate.now).next().is_some());
    let reservation = reservation.ok_or(Refusal::UnknownReservation)?;
    let open = policy.may_enter(reservation) && applicant.is_in_any(&reservation.groups);
    require(is_inside || open || applicant.owns_cluster, Refusal::ReservationDenied)
}
