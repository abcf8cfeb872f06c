//! Which waiting jobs hold a slot in the plan. The others start only if they fit around those.
//!
//! Every test here, once it fails for a job, fails for the rest of its subqueue.

use std::collections::HashMap;

use slotline_model::{AssocId, LimitKind, QosFlag, SchedulerConfig, Seconds, Timestamp, Uid};

use super::order::Turn;
use crate::limits;
use crate::route::Route;

#[derive(PartialEq, Eq, Hash)]
enum Group<'j> {
    User(Uid),
    Association(Option<AssocId>),
    Partition(Option<&'j str>),
    /// A partition's jobs that want devices, or those that do not.
    Kind(Option<&'j str>, bool),
}

pub(super) struct Quota<'j> {
    config: &'j SchedulerConfig,
    now: Timestamp,
    taken: u32,
    taken_by: HashMap<Group<'j>, u32>,
}

impl<'j> Quota<'j> {
    pub(super) fn new(config: &'j SchedulerConfig, now: Timestamp) -> Self {
        Self { config, now, taken: 0, taken_by: HashMap::new() }
    }

    pub(super) fn allows(&self, route: &Route<'j>, turn: &Turn) -> bool {
        let waited = (self.now - turn.entry.position.since).max(Seconds::ZERO);
        let threshold =
            limits::binding(&route.rules).find(|it| it.key.kind == LimitKind::MinPrioThreshold);
        let least_priority =
            threshold.map_or(self.config.min_priority_for_slot.into(), |it| it.value);
        self.taken < self.config.max_slots
            && waited >= self.config.min_age_for_slot
            && u64::from(turn.priority) >= least_priority
            && !route.policy.qoses().any(|qos| qos.has(QosFlag::NoReserve))
            && self
                .caps(route)
                .all(|(group, cap)| self.taken_by.get(&group).is_none_or(|&it| it < cap))
    }

    pub(super) fn take(&mut self, route: &Route<'j>) {
        self.taken += 1;
        for (group, _) in self.caps(route) {
            *self.taken_by.entry(group).or_default() += 1;
        }
    }

    pub(crate) fn is_untouched(&self) -> bool {
        self.taken == 0
    }

    fn caps(&self, route: &Route<'j>) -> impl Iterator<Item = (Group<'j>, u32)> + use<'j> {
        let (policy, config) = (&route.policy, self.config);
        let per_partition =
            config.max_slots_per_partition.into_iter().chain(config.reserve_per_partition).min();
        let partition = policy.partition.map(|it| it.name.as_str());
        let caps = [
            (Group::User(policy.job.owner.uid), config.max_slots_per_user),
            (
                Group::Association(policy.association.map(|it| it.id)),
                config.max_slots_per_association,
            ),
            (Group::Partition(partition), per_partition),
            // An order that changes with every arrival is not worth idle room for more than its first.
            (
                Group::Kind(partition, policy.shape.gres().next().is_some()),
                config.short_first.map(|_| 1),
            ),
        ];
        caps.into_iter().filter_map(|(group, cap)| Some((group, cap?)))
    }
}
