//! Which limits of associations and QOSes apply to a job, and which of them bind it.
//!
//! Where several set the same limit, the first of these binds: the partition's QOS, the job's QOS
//! (the other way round under `OverPartQOS`), the association, the accounts above it. Group limits
//! are the exception: those of the association and of every account above it all bind, unless a
//! QOS sets the same one. A job counts against every sum in its scope, whether it binds or not.

mod per_job;

use slotline_model::{
    AssocId, Holder, Limit, LimitKey, LimitKind, Measure, Qos, QosFlag, Scope, Uid,
};

pub(crate) use per_job::{broken_by, longest_time};

use crate::machine;
use crate::policy::JobPolicy;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Rule {
    pub limit: Limit,
    pub binds: bool,
}

/// The jobs that one sum adds up: those of a holder, or one member's among them.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Member {
    All,
    Association(AssocId),
    User(Uid),
    Account(Option<String>),
}

impl Member {
    /// Which of a limit's sums the job under this policy belongs to.
    pub fn of(policy: &JobPolicy, kind: LimitKind) -> Self {
        match (kind.scope(), policy.association) {
            (Scope::Association, Some(own)) => Self::Association(own.id),
            (Scope::User, _) => Self::User(policy.job.owner.uid),
            (Scope::Account, _) => Self::Account(policy.job.ask.account.clone()),
            _ => Self::All,
        }
    }
}

/// Every limit that applies, in order of precedence. None, unless limits are enforced.
pub fn rules(policy: &JobPolicy) -> Vec<Rule> {
    let mut rules: Vec<Rule> = Vec::new();
    if !policy.cluster.config.enforce.limits {
        return rules;
    }
    let mut apply = |holder: Holder, key: &LimitKey, value: u64| {
        let overrides = |earlier: &Limit| {
            let stacks = key.kind.scope() == Scope::Group
                && matches!(earlier.holder, Holder::Association(_));
            !stacks && earlier.key.tres == key.tres && twin(earlier.key.kind) == twin(key.kind)
        };
        let binds = !rules.iter().any(|rule| overrides(&rule.limit));
        rules.push(Rule { limit: Limit { holder, key: key.clone(), value }, binds });
    };
    for qos in policy.qoses() {
        for (key, &value) in &qos.limits.0 {
            apply(Holder::Qos(qos.name.clone()), key, absolute(policy, qos, key, value));
        }
    }
    for association in policy.lineage() {
        for (key, &value) in &association.limits.0 {
            apply(Holder::Association(association.id), key, scaled(policy, key, value));
        }
    }
    rules
}

/// The limits that bind.
pub fn binding(rules: &[Rule]) -> impl Iterator<Item = &Limit> {
    rules.iter().filter(|rule| rule.binds).map(|rule| &rule.limit)
}

/// The association's limit that a QOS's per-user limit stands in for.
fn twin(kind: LimitKind) -> LimitKind {
    match kind {
        LimitKind::MaxJobsPerUser => LimitKind::MaxJobs,
        LimitKind::MaxJobsAccruePerUser => LimitKind::MaxJobsAccrue,
        LimitKind::MaxSubmitJobsPerUser => LimitKind::MaxSubmitJobs,
        other => other,
    }
}

/// A `Relative` QOS gives percentages: of its partition if it is one's QOS, else of the cluster.
fn absolute(policy: &JobPolicy, qos: &Qos, key: &LimitKey, value: u64) -> u64 {
    let amount =
        matches!(key.kind.measure(), Measure::Tres | Measure::TresPerNode | Measure::LeastTres);
    let Some(kind) = key.tres.as_ref().filter(|_| amount && qos.has(QosFlag::Relative)) else {
        return value;
    };
    let own = policy.partition.filter(|it| it.qos.as_ref() == Some(&qos.name));
    let nodes = policy.cluster.config.nodes.iter();
    let total =
        machine::total(nodes.filter(|node| own.is_none_or(|it| it.nodes.contains(&node.name))));
    total.get(kind).saturating_mul(value) / 100
}

/// An association's limit under the `LimitFactor` of the job's QOS.
fn scaled(policy: &JobPolicy, key: &LimitKey, value: u64) -> u64 {
    match policy.qos.and_then(|qos| qos.limit_factor) {
        Some(factor) if key.kind.measure() == Measure::Tres => (value as f64 * factor) as u64,
        _ => value,
    }
}

/// Whether it is on the time that some jobs have together, spent or still to run.
pub(crate) fn sums_minutes(kind: LimitKind) -> bool {
    kind.scope() != Scope::Job
        && matches!(kind.measure(), Measure::TresRunMinutes | Measure::TresMinutes | Measure::Wall)
}
