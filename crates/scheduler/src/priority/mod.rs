//! Multifactor priority: a weighted sum of factors that each run from 0 to 1.

pub mod fair_tree;
pub mod usage;

use std::cell::OnceCell;
use std::collections::BTreeMap;

use slotline_model::{
    AssocId, Factors, Job, PriorityConfig, Standing, Timestamp, TresWeights, Usage,
};

use crate::machine::Machine;
use crate::policy::JobPolicy;
use crate::state::State;

/// Every job's priority under `priority/basic`, before its nice value.
const BASIC: f64 = 4_294_901_759.0;

/// A class's priority, with only its jobs' ages still to come.
#[derive(Clone, Copy, Debug, Default)]
pub struct Score {
    base: f64,
    age_weight: f64,
}

/// Works priorities out for one moment.
pub struct Priorities<'s> {
    state: State<'s>,
    config: &'s PriorityConfig,
    usage: OnceCell<Usage>,
    standings: OnceCell<BTreeMap<AssocId, Standing>>,
}

impl<'s> Priorities<'s> {
    pub fn new(state: State<'s>) -> Self {
        let config = &state.cluster.config.priority;
        Self { state, config, usage: OnceCell::new(), standings: OnceCell::new() }
    }

    /// With what running jobs have used so far.
    pub fn usage(&self) -> &Usage {
        let State { cluster, holders, now, .. } = self.state;
        self.usage.get_or_init(|| usage::charged(cluster, holders, now))
    }

    pub fn fair_share(&self, policy: &JobPolicy) -> f64 {
        let accounts = &self.state.cluster.accounts;
        let standings = self.standings.get_or_init(|| fair_tree::standings(accounts, self.usage()));
        policy.association.and_then(|it| standings.get(&it.id)?.fair_share).unwrap_or(0.0)
    }

    pub fn score(&self, policy: &JobPolicy, machine: &Machine) -> Score {
        let ask = &policy.job.ask;
        let adjustment = f64::from(ask.site_factor) - f64::from(ask.nice);
        match ask.fixed_priority {
            Some(fixed) => Score { base: fixed.into(), age_weight: 0.0 },
            None if !self.config.multifactor => Score { base: BASIC + adjustment, age_weight: 0.0 },
            None => {
                let parts = self.factors(policy, machine, Timestamp::NEVER).weighted(self.config);
                let base = parts.iter().map(|(_, part)| part).sum::<f64>() + adjustment;
                Score { base, age_weight: self.config.weights.age.into() }
            }
        }
    }

    /// A waiting job's score in the partition where it stands best.
    pub fn best_score(&self, job: &Job, machine: &Machine) -> Score {
        let scores = JobPolicy::each(self.state.cluster, job).map(|it| self.score(&it, machine));
        scores.max_by(|one, other| one.base.total_cmp(&other.base)).unwrap_or_default()
    }

    /// Never zero, which means held.
    pub fn priority(&self, score: Score, since: Timestamp) -> u32 {
        (self.exact(score, since) as u32).max(1)
    }

    pub fn exact(&self, score: Score, since: Timestamp) -> f64 {
        score.base + score.age_weight * self.age(since)
    }

    pub fn factors(&self, policy: &JobPolicy, machine: &Machine, since: Timestamp) -> Factors {
        let weights = &self.config.weights;
        let weighed =
            |weight: u32, factor: &dyn Fn() -> f64| if weight > 0 { factor() } else { 0.0 };
        Factors {
            age: weighed(weights.age, &|| self.age(since)),
            association: weighed(weights.association, &|| self.association(policy)),
            fair_share: weighed(weights.fair_share, &|| self.fair_share(policy)),
            job_size: weighed(weights.job_size, &|| self.job_size(policy, machine)),
            partition: weighed(weights.partition, &|| self.partition(policy)),
            qos: weighed(weights.qos, &|| self.qos(policy)),
            tres: self.tres(policy, machine),
        }
    }

    fn age(&self, since: Timestamp) -> f64 {
        let waited = (self.state.now - since).unsigned();
        (waited as f64 / self.config.max_age.0.max(1) as f64).min(1.0)
    }

    fn association(&self, policy: &JobPolicy) -> f64 {
        let all = policy.cluster.accounts.associations.values().filter_map(|it| it.priority);
        normalised(
            policy.lineage().find_map(|it| it.priority),
            all,
            self.config.flags.raw_association,
        )
    }

    fn partition(&self, policy: &JobPolicy) -> f64 {
        let all = policy.cluster.config.partitions.iter().map(|it| it.priority_job_factor);
        normalised(
            policy.partition.map(|it| it.priority_job_factor),
            all,
            self.config.flags.raw_partition,
        )
    }

    fn qos(&self, policy: &JobPolicy) -> f64 {
        let all = policy.cluster.accounts.qoses.iter().map(|qos| qos.priority);
        normalised(policy.qos.map(|qos| qos.priority), all, self.config.flags.raw_qos)
    }

    /// The mean of the job's part of the cluster's nodes and its part of the cluster's CPUs.
    fn job_size(&self, policy: &JobPolicy, machine: &Machine) -> f64 {
        let nodes = policy.requested.nodes as f64 / machine.nodes.len().max(1) as f64;
        let cpus = policy.requested.cpus as f64 / machine.cpus.max(1) as f64;
        let size = match self.config.flags.small_relative_to_time {
            true => nodes.max(cpus) / policy.time_limit.planned().minutes().max(1) as f64,
            false => f64::midpoint(nodes, cpus),
        };
        if self.config.favor_small { 1.0 - size.min(1.0) } else { size.min(1.0) }
    }

    /// The job's part of each weighted resource of its partition.
    fn tres(&self, policy: &JobPolicy, machine: &Machine) -> TresWeights {
        let pool = policy.partition.and_then(|partition| machine.pool(&partition.name));
        let factors = self.config.weights.tres.keys().filter_map(|kind| {
            let licenses = kind
                .name()
                .strip_prefix("license/")
                .and_then(|name| policy.cluster.config.licenses.get(name));
            let whole = match self.config.flags.raw_tres {
                true => 1,
                false => licenses.copied().or(pool.map(|pool| machine.total_of(pool).get(kind)))?,
            };
            let part = policy.requested.get(kind);
            (part > 0 && whole > 0).then(|| (kind.clone(), part as f64 / whole as f64))
        });
        factors.collect()
    }
}

/// A value over the greatest of its kind.
fn normalised(value: Option<u32>, all: impl Iterator<Item = u32>, raw: bool) -> f64 {
    let greatest = if raw { 1 } else { all.max().unwrap_or(0).max(1) };
    f64::from(value.unwrap_or(0)) / f64::from(greatest)
}
