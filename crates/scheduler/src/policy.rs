//! Under whose rules a job runs.

use std::ops::RangeInclusive;

use slotline_model::{
    Association, Cluster, Holder, Job, Memory, OverSubscribe, Partition, Qos, QosFlag, Reservation,
    ReservationFlag, Shape, Sharing, TimeLimit, Tres, Unit,
};

/// A job in one of its partitions, with its names looked up. A running job keeps going if what it
/// named has been deleted, so each may be missing.
#[derive(Clone, Copy)]
pub struct JobPolicy<'s> {
    pub cluster: &'s Cluster,
    pub job: &'s Job,
    pub partition: Option<&'s Partition>,
    pub reservation: Option<&'s Reservation>,
    pub association: Option<&'s Association>,
    /// One of the job's, where it names several.
    pub qos_name: &'s String,
    pub qos: Option<&'s Qos>,
    pub partition_qos: Option<&'s Qos>,
    /// What the job asks for in this partition, whose defaults may be its own.
    pub shape: &'s Shape,
    pub memory: Memory,
    pub time_limit: TimeLimit,
    pub requested: &'s Tres,
}

impl<'s> JobPolicy<'s> {
    pub fn new(cluster: &'s Cluster, job: &'s Job, partition: &str) -> Self {
        let accounts = &cluster.accounts;
        let association = match &job.run {
            Some(run) => run.association.and_then(|id| accounts.associations.get(&id)),
            None => (job.ask.account.as_ref())
                .and_then(|account| accounts.of_user(&job.owner.name, account, partition)),
        };
        let (own, partition) = (job.partition_ask(partition), cluster.config.partition(partition));
        Self {
            cluster,
            job,
            partition,
            reservation: job.reservation().and_then(|name| cluster.reservation(name)),
            association,
            qos_name: &job.ask.qos,
            qos: accounts.qos(&job.ask.qos),
            partition_qos: partition.and_then(|it| accounts.qos(it.qos.as_ref()?)),
            shape: own.map_or(&job.ask.shape, |it| &it.shape),
            memory: own.map_or(job.ask.memory, |it| it.memory),
            time_limit: own.map_or(job.ask.time_limit, |it| it.time_limit),
            requested: own.map_or(&job.requested, |it| &it.requested),
        }
    }

    /// In the partition where the job runs, or ran. One that has not started has [`each`](Self::each).
    pub fn of_run(cluster: &'s Cluster, job: &'s Job) -> Self {
        Self::new(cluster, job, job.run.as_ref().map_or("", |run| &run.partition))
    }

    /// In the partition where the job runs, or else in each where it may.
    pub fn each(cluster: &'s Cluster, job: &'s Job) -> impl Iterator<Item = Self> + Clone {
        job.partitions().iter().map(move |partition| Self::new(cluster, job, partition))
    }

    /// In each of a waiting job's partitions under its first QOS, and then under each of the others.
    pub(crate) fn alternatives(
        cluster: &'s Cluster,
        job: &'s Job,
    ) -> impl Iterator<Item = (&'s String, Self)> {
        job.ask.qoses().flat_map(move |qos_name| {
            let qos = cluster.accounts.qos(qos_name);
            let under = move |name: &'s String| {
                (name, Self { qos_name, qos, ..Self::new(cluster, job, name) })
            };
            job.ask.partitions.iter().map(under)
        })
    }

    /// The QOSes that apply, the one whose limits prevail first.
    pub fn qoses(&self) -> impl Iterator<Item = &'s Qos> + use<'s> {
        let partition_qos = self.partition_qos.filter(|it| it.name != *self.qos_name);
        let order = match self.qos_has(QosFlag::OverPartQos) {
            true => [self.qos, partition_qos],
            false => [partition_qos, self.qos],
        };
        order.into_iter().flatten()
    }

    pub(crate) fn qos_has(&self, flag: QosFlag) -> bool {
        self.qos.is_some_and(|qos| qos.has(flag))
    }

    /// Its association and those above it.
    pub fn lineage(&self) -> impl Iterator<Item = &'s Association> + use<'s> {
        let accounts = &self.cluster.accounts;
        self.association.into_iter().flat_map(|own| accounts.lineage(own.id))
    }

    /// All that the job's usage is charged to.
    pub fn charged_to(&self) -> impl Iterator<Item = Holder> + use<'s> {
        let qoses = self.qoses().map(|qos| Holder::Qos(qos.name.clone()));
        qoses.chain(self.lineage().map(|it| Holder::Association(it.id)))
    }

    pub fn usage_factor(&self) -> f64 {
        self.qos.and_then(|qos| qos.usage_factor).unwrap_or(1.0)
    }

    /// The reservation whose windows the job must keep to.
    pub fn binding_reservation(&self) -> Option<&'s Reservation> {
        self.reservation.filter(|it| !it.has(ReservationFlag::Flex))
    }

    /// Whether a reservation's lists let the job in. Its groups are for the caller to check.
    pub fn may_enter(&self, reservation: &Reservation) -> bool {
        let (job, accounts) = (self.job, &self.cluster.accounts);
        reservation.users.admits([job.owner.name.as_str()])
            && reservation
                .accounts
                .admits(job.ask.account.iter().flat_map(|it| accounts.ancestry(it)))
            && reservation.qoses.admits([self.qos_name.as_str()])
            && reservation.partitions.admits(self.partition.map(|it| it.name.as_str()))
    }

    /// How many nodes the partition lets the job have.
    pub fn node_bounds(&self) -> RangeInclusive<u32> {
        let unless = |flag| self.partition.filter(|_| !self.qos_has(flag));
        let least = unless(QosFlag::PartitionMinNodes).map_or(0, |it| it.min_nodes);
        least..=unless(QosFlag::PartitionMaxNodes).and_then(|it| it.max_nodes).unwrap_or(u32::MAX)
    }

    /// Whether the job gets whole nodes.
    pub fn is_exclusive(&self) -> bool {
        let sharing = self.partition.map(|partition| partition.oversubscribe);
        let forced = matches!(sharing, Some(OverSubscribe::Force(2..)));
        self.cluster.config.select.unit == Unit::Node
            || sharing == Some(OverSubscribe::Exclusive)
            || (self.shape.sharing == Sharing::Exclusive && !forced)
    }

    /// Whether it keeps other users' jobs off its nodes.
    pub(crate) fn excludes_other_users(&self) -> bool {
        self.shape.sharing == Sharing::User || self.partition.is_some_and(|it| it.exclusive_user)
    }

    /// How many jobs may have each of its CPUs at once, if more than one.
    pub fn oversubscribe(&self) -> Option<u32> {
        if let Some(run) = &self.job.run {
            return run.oversubscribe;
        }
        let willing = self.shape.sharing == Sharing::Oversubscribe;
        match self.partition?.oversubscribe {
            OverSubscribe::Force(jobs @ 2..) => Some(jobs),
            OverSubscribe::Yes(jobs @ 2..) if willing => Some(jobs),
            _ => None,
        }
    }
}
