//! Everything that a job names must exist, and be open to its owner.

use itertools::Itertools;
use slotline_model::{
    Association, DEFAULT_QOS, GresAsk, Job, LicenseAsk, NodeRange, Partition, PartitionState,
    QosFlag, Shape, Uid,
};
use slotline_scheduler::Seat;

use super::Given;
use crate::ledger::{Caller, Ledger, Result, require};
use slotline_protocol::Refusal;

impl Ledger<'_> {
    pub(super) fn admit_names(&self, caller: &Caller, job: &mut Job, given: &Given) -> Result<()> {
        self.admit_partitions(caller, job, given)?;
        let association = self.admit_account(job)?;
        job.ask.qos = self.admit_qos(job, association, given.qos)?;
        self.admit_reservation(caller, job)?;
        self.admit_shape(&mut job.ask.shape)
    }

    /// Of several partitions, those that would not take the job are dropped.
    fn admit_partitions(&self, caller: &Caller, job: &mut Job, given: &Given) -> Result<()> {
        let config = &self.cluster.config;
        if given
            .already_counted
            .as_ref()
            .is_some_and(|before| before.partitions == job.ask.partitions)
        {
            return Ok(());
        }
        if job.ask.partitions.is_empty() {
            let reserved = job
                .reservation()
                .and_then(|name| self.cluster.reservation(name)?.partition.clone());
            let default = reserved.or_else(|| Some(config.default_partition()?.name.clone()));
            job.ask.partitions.push(default.ok_or(Refusal::NoDefaultPartition)?);
        }
        let named = job.ask.partitions.iter().map(|name| {
            config.partition(name).ok_or_else(|| Refusal::UnknownPartition(name.clone()))
        });
        let named: Vec<_> = named.try_collect()?;
        let (open, refusals): (Vec<_>, Vec<_>) =
            named.into_iter().map(|it| self.entrance(caller, job, it)).partition_result();
        if let (None, Some(refusal)) = (open.first(), refusals.into_iter().next()) {
            return Err(refusal.into());
        }
        job.ask.partitions = open.into_iter().map(|it| it.name.clone()).unique().collect();
        Ok(())
    }

    /// The partition that takes the jobs sent to this one: itself, or its alternate.
    fn entrance<'p>(
        &'p self,
        caller: &Caller,
        job: &Job,
        named: &'p Partition,
    ) -> std::result::Result<&'p Partition, Refusal> {
        let config = &self.cluster.config;
        let chain =
            std::iter::successors(Some(named), |it| config.partition(it.alternate.as_ref()?));
        let takes_jobs =
            |it: &&Partition| matches!(it.state, PartitionState::Up | PartitionState::Down);
        let partition =
            chain.take(config.partitions.len()).find(takes_jobs).ok_or(Refusal::PartitionClosed)?;
        let no_root = config.disable_root_jobs || partition.disable_root_jobs;
        if no_root && job.owner.uid == Uid::ROOT || partition.root_only && !caller.owns_cluster {
            Err(Refusal::Denied)
        } else if !caller.owns_cluster && !caller.is_in_any(&partition.allow_groups) {
            Err(Refusal::GroupNotAllowed)
        } else {
            Ok(partition)
        }
    }

    /// Unless associations are enforced, an account that the user is not in gives way to their
    /// default one, as in Slurm.
    fn admit_account(&self, job: &mut Job) -> Result<Option<&Association>> {
        let (accounts, user) = (&self.cluster.accounts, &job.owner.name);
        let membership = |account: &String| {
            job.ask.partitions.iter().find_map(|it| accounts.of_user(user, account, it))
        };
        let default =
            || accounts.users.get(user).and_then(|user| membership(&user.default_account));
        let named = job.ask.account.as_ref().map(|name| name.to_lowercase());
        let association = named.as_ref().map_or_else(default, membership);
        require(
            association.is_some() || !self.cluster.config.enforce.associations,
            Refusal::InvalidAccount,
        )?;
        let association = association.or_else(default);
        job.ask.account = association.map(|it| it.account.clone()).or(named);
        Ok(association)
    }

    fn admit_qos(
        &self,
        job: &Job,
        association: Option<&Association>,
        given: bool,
    ) -> Result<String> {
        let accounts = &self.cluster.accounts;
        let allowed = || association.map(|it| accounts.allowed_qoses(it.id)).unwrap_or_default();
        let default = || {
            let set = association
                .and_then(|own| accounts.lineage(own.id).find_map(|it| it.default_qos.clone()));
            set.or_else(|| allowed().into_iter().exactly_one().ok())
                .unwrap_or_else(|| DEFAULT_QOS.into())
        };
        let name = if given { job.ask.qos.to_lowercase() } else { default() };
        require(
            !self.cluster.config.enforce.qos || allowed().contains(&name),
            Refusal::InvalidQos,
        )?;
        Ok(if accounts.qos(&name).is_some() { name } else { default() })
    }

    fn admit_reservation(&self, caller: &Caller, job: &Job) -> Result<()> {
        let seat = Seat::of(&self.cluster, job);
        if job.ask.reservation.is_none() {
            let required = seat.partition.is_some_and(|it| it.requires_reservation)
                || seat.qos_has(QosFlag::RequiresReservation);
            return require(!required, Refusal::ReservationRequired);
        }
        let reservation = seat.reservation.filter(|it| it.occurrences(self.now).next().is_some());
        let reservation = reservation.ok_or(Refusal::UnknownReservation)?;
        let open = seat.may_enter(reservation) && caller.is_in_any(&reservation.groups);
        require(open || caller.owns_cluster, Refusal::ReservationDenied)
    }

    fn admit_shape(&self, shape: &mut Shape) -> Result<()> {
        let config = &self.cluster.config;
        for nodes in [&mut shape.required_nodes, &mut shape.excluded_nodes] {
            *nodes = nodes.drain(..).unique().collect();
            require(nodes.iter().all(|name| config.node(name).is_some()), Refusal::UnknownNode)?;
        }
        require(
            !shape.required_nodes.iter().any(|it| shape.excluded_nodes.contains(it)),
            Refusal::UnknownNode,
        )?;
        let mut features =
            shape.constraint.iter().chain(&shape.prefer).flat_map(|it| it.features.names());
        let exists =
            |name: &str| config.nodes.iter().any(|node| node.features.iter().any(|it| it == name));
        require(features.all(exists), Refusal::UnknownFeature)?;
        let enough = |ask: &LicenseAsk| {
            config.licenses.get(&ask.name).is_some_and(|&all| ask.amount() <= all)
        };
        require(shape.licenses.iter().all(enough), Refusal::InvalidLicense)?;
        require(shape.licenses.iter().map(|ask| &ask.name).all_unique(), Refusal::InvalidLicense)?;
        self.admit_gres(shape)
    }

    fn admit_gres(&self, shape: &mut Shape) -> Result<()> {
        for asks in [&mut shape.gres_per_node, &mut shape.gres_per_job, &mut shape.gres_per_task] {
            asks.retain(|ask| ask.amount() > 0);
        }
        let config = &self.cluster.config;
        let devices = || config.nodes.iter().flat_map(|node| &node.devices);
        let shared_as =
            |name: &str| devices().find(|it| it.shares.as_ref().is_some_and(|it| it.name == name));
        for ask in shape.gres() {
            let known =
                config.gres_types.contains(&ask.name) || devices().any(|it| it.name == ask.name);
            let whole_too =
                shared_as(&ask.name).map(|device| shape.gres().any(|it| it.name == device.name));
            require(whole_too.map_or(known, |clash| !clash), Refusal::InvalidGres)?;
        }
        reconcile_totals(shape)
    }
}

/// Beside a count for each node or each task, a count for the job says how many nodes or tasks
/// there are. It is turned into that, so that nothing is counted twice.
fn reconcile_totals(shape: &mut Shape) -> Result<()> {
    for total in std::mem::take(&mut shape.gres_per_job) {
        let parts = |asks: &[GresAsk]| {
            let each = asks.iter().find(|ask| ask.name == total.name)?.amount();
            Some(
                u32::try_from(total.amount() / each)
                    .ok()
                    .filter(|_| total.amount().is_multiple_of(each)),
            )
        };
        if let Some(tasks) = parts(&shape.gres_per_task) {
            require(
                tasks.is_some() && shape.tasks.is_none_or(|it| Some(it) == tasks),
                Refusal::InvalidGres,
            )?;
            shape.tasks = tasks;
        } else if let Some(nodes) = parts(&shape.gres_per_node) {
            let nodes = nodes
                .filter(|nodes| shape.nodes.is_none_or(|it| (it.min..=it.max).contains(nodes)));
            shape.nodes = Some(NodeRange::exactly(nodes.ok_or(Refusal::InvalidGres)?));
        } else {
            require(
                total.amount() >= shape.nodes.map_or(1, |it| it.min.into()),
                Refusal::InvalidGres,
            )?;
            shape.gres_per_job.push(total);
        }
    }
    Ok(())
}
