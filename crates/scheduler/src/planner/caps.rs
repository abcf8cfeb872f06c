//! Which counters a job draws on, beside those of its nodes.

use slotline_model::{Limit, Measure, Scope, TresKind};

use super::Planner;
use super::counters::{CPU, Cap, Cause, JobCounters, Key, NodeUser, Rate};
use super::devices::ReservedGpus;
use crate::limits::{Member, Rule};
use crate::policy::JobPolicy;
use crate::timeline::{Counter, Sum};

/// Limits on minutes are counted in thousandths, so that a QOS's usage factor need not be whole.
const MILLI: f64 = 1000.0;

impl Planner<'_> {
    pub(crate) fn counters(&mut self, policy: &JobPolicy, rules: &[Rule]) -> JobCounters {
        let mut caps = Vec::from_iter(self.throttle(policy));
        caps.extend(rules.iter().filter_map(|rule| self.limit(policy, rule)));
        for license in &policy.shape.licenses {
            caps.push(self.license(policy, &license.name, license.amount()));
        }
        let reservation = policy.reservation.and_then(|it| self.reserved.get(it.name.as_str()));
        let reserved = reservation.cloned();
        let partition_cpus = policy.partition.and_then(|it| {
            let (most, nodes) = (it.max_cpus_per_node?, self.machine.nodes.len());
            let key = Key::PartitionCpus(it.name.clone());
            Some((*self.named.entry(key).or_insert_with(|| self.timeline.levels(nodes)), most))
        });
        let cpu_weight = CPU / u64::from(policy.oversubscribe().unwrap_or(1));
        JobCounters {
            cpu_weight: cpu_weight.max(1),
            reserved,
            reserved_gpus: policy.reservation.and_then(|it| ReservedGpus::of(it, &self.machine)),
            has_gpus: policy.shape.wants_gpus(),
            user: NodeUser { uid: policy.job.owner.uid, exclusive: policy.excludes_other_users() },
            partition_cpus,
            caps,
        }
    }

    pub(super) fn counter(&mut self, key: Key, sum: Sum) -> Counter {
        *self.named.entry(key).or_insert_with(|| self.timeline.counter(sum))
    }

    fn throttle(&mut self, policy: &JobPolicy) -> Option<Cap> {
        let array = policy.job.array.as_ref()?;
        let capacity = array.throttle?.into();
        let counter = self.counter(Key::Array(array.id), Sum::default());
        Some(Cap { counter, capacity, rate: Rate::Flat(1), cause: Cause::Throttle })
    }

    /// A reservation's jobs have its licenses, and no others of that name.
    fn license(&mut self, policy: &JobPolicy, name: &str, amount: u64) -> Cap {
        let reserved = policy.reservation.and_then(|it| Some((&it.name, *it.licenses.get(name)?)));
        let (key, capacity) = match reserved {
            Some((reservation, count)) => (
                Key::ReservedLicense { reservation: reservation.clone(), license: name.into() },
                count,
            ),
            None => (
                Key::License(name.into()),
                policy.cluster.config.licenses.get(name).copied().unwrap_or(0),
            ),
        };
        let counter = self.counter(key, Sum::default());
        Cap { counter, capacity, rate: Rate::Flat(amount), cause: Cause::License(name.into()) }
    }

    /// The counter of a limit on a sum of running work. Other limits have none.
    fn limit(&mut self, policy: &JobPolicy, Rule { limit, binds }: &Rule) -> Option<Cap> {
        let (kind, safe) = (limit.key.kind, policy.cluster.config.enforce.safe);
        let per = |scale| limit.key.tres.clone().map(|kind| Rate::Per(kind, scale));
        let billed = MILLI * policy.usage_factor();
        let left = || (self.seconds_left(limit) * MILLI) as u64;
        let (sum, rate, capacity) = match kind.measure() {
            _ if kind.scope() == Scope::Job => return None,
            Measure::RunningJobs => (Sum::default(), Rate::Flat(1), limit.value),
            Measure::Tres if limit.key.tres == Some(TresKind::Node) => {
                (Sum::DistinctCount(Default::default()), Rate::DistinctNodes, limit.value)
            }
            Measure::Tres => (Sum::default(), per(1.0)?, limit.value),
            Measure::TresRunMinutes => (
                Sum::Backlog(Default::default()),
                per(billed)?,
                (limit.value as f64 * 60.0 * MILLI) as u64,
            ),
            Measure::TresMinutes if safe => (Sum::Budget(0), per(billed)?, left()),
            Measure::Wall if safe => (Sum::Budget(0), Rate::Flat(MILLI as u64), left()),
            _ => return None,
        };
        let key = Key::Limit(limit.holder.clone(), limit.key.clone(), Member::of(policy, kind));
        let capacity = if *binds { capacity } else { u64::MAX };
        Some(Cap {
            counter: self.counter(key, sum),
            capacity,
            rate,
            cause: Cause::Limit(limit.clone()),
        })
    }

    /// What is left of a budget of minutes.
    pub(crate) fn seconds_left(&self, limit: &Limit) -> f64 {
        let spent =
            self.priorities.usage().of(&limit.holder).and_then(|spent| match &limit.key.tres {
                Some(kind) => spent.tres_seconds.get(kind).copied(),
                None => Some(spent.wall_seconds),
            });
        limit.value as f64 * 60.0 - spent.unwrap_or(0.0)
    }
}
