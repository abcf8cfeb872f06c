//! What jobs are charged, and how the charge fades.
//!
//! Usage decays continuously. A job is charged once, when it ends, with each second of it already
//! decayed by its age; until then its charge is added afresh whenever usage is read. So the result
//! does not depend on when or how often anything ran to work it out.

use std::f64::consts::LN_2;

// Not the system's, which every command would have to load for these two alone.
use libm::{exp2, expm1};
use slotline_model::{
    Cluster, Holder, Job, Partition, PriorityConfig, QosFlag, Seconds, Spent, Timestamp, Tres,
    TresKind, Usage,
};

use crate::policy::JobPolicy;

/// What a charge is cut to, so that usage stays finite under any `UsageFactor`. It is beyond every
/// limit, and no sum of such charges overflows.
const MOST_BILLED_SECONDS: f64 = 1e30;

/// The billing units that some resources come to in a partition.
pub fn billing(tres: &Tres, partition: Option<&Partition>, config: &PriorityConfig) -> u64 {
    let Some(weights) = partition.map(|it| &it.billing_weights).filter(|it| !it.is_empty()) else {
        return tres.cpus;
    };
    let (mut on_nodes, mut licenses) = (0.0_f64, 0.0);
    for (kind, weight) in weights.iter().filter(|(kind, _)| **kind != TresKind::Billing) {
        let cost = tres.get(kind) as f64 * weight;
        if kind.name().starts_with("license/") {
            licenses += cost;
        } else {
            on_nodes = if config.flags.max_tres { on_nodes.max(cost) } else { on_nodes + cost };
        }
    }
    (on_nodes + licenses) as u64
}

/// The cluster's usage at `now`, with these jobs charged for what they have run until then.
pub fn charged<'j>(
    cluster: &Cluster,
    jobs: impl IntoIterator<Item = &'j Job>,
    now: Timestamp,
) -> Usage {
    let mut usage = cluster.usage.clone();
    let age = (now - usage.as_of).max(Seconds::ZERO);
    let associations = usage.associations.iter_mut().map(|(&id, it)| (Holder::Association(id), it));
    let qoses = usage.qoses.iter_mut().map(|(name, it)| (Holder::Qos(name.clone()), it));
    for (holder, spent) in associations.chain(qoses) {
        fade(spent, half_life(cluster, &holder).map_or(1.0, |half| exp2(-age.0 as f64 / half)));
    }
    usage.as_of = usage.as_of.max(now);
    jobs.into_iter().for_each(|job| charge(&mut usage, JobPolicy::of_run(cluster, job), now));
    usage
}

fn charge(usage: &mut Usage, policy: JobPolicy, now: Timestamp) {
    let Some(run) = &policy.job.run else { return };
    let ran = policy.job.elapsed(now).min(now - usage.reset).unsigned() as f64;
    for holder in policy.charged_to() {
        let seconds = match half_life(policy.cluster, &holder) {
            Some(half) => -half / LN_2 * expm1(-ran * LN_2 / half),
            None => ran,
        };
        let spent = match holder {
            Holder::Association(id) => usage.associations.entry(id).or_default(),
            Holder::Qos(name) => usage.qoses.entry(name).or_default(),
        };
        let billed = (seconds * policy.usage_factor()).min(MOST_BILLED_SECONDS);
        spent.wall_seconds += seconds;
        spent.raw += run.tres.billing as f64 * billed;
        for (kind, amount) in run.tres.iter() {
            *spent.tres_seconds.entry(kind.clone()).or_default() += amount as f64 * billed;
        }
    }
}

/// In seconds. None if this holder's usage does not decay.
fn half_life(cluster: &Cluster, holder: &Holder) -> Option<f64> {
    let exempt = matches!(holder, Holder::Qos(name)
        if cluster.accounts.qos(name).is_some_and(|qos| qos.has(QosFlag::NoDecay)));
    let half_life = cluster.config.priority.decay_half_life;
    (half_life > Seconds::ZERO && !exempt).then_some(half_life.0 as f64)
}

fn fade(spent: &mut Spent, factor: f64) {
    spent.raw *= factor;
    spent.wall_seconds *= factor;
    spent.tres_seconds.values_mut().for_each(|seconds| *seconds *= factor);
}
