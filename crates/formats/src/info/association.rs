//! What listings say of associations, limits and what counts against them.

use std::collections::HashMap;

use itertools::Itertools;
use slotline_model::{
    Accounts, Association, LimitKind, Limits, Measure, Qos, QosFlag, QosGrant, Seconds, Share,
};
use slotline_syntax::size::Scale;
use slotline_syntax::{time, tres};

use super::partition::mode_name;

/// Each flag's name in sacctmgr, and in JSON.
pub const QOS_FLAGS: [(&str, &str, QosFlag); 11] = [
    ("DenyOnLimit", "DENY_LIMIT", QosFlag::DenyOnLimit),
    ("EnforceUsageThreshold", "ENFORCE_USAGE_THRESHOLD", QosFlag::EnforceUsageThreshold),
    ("PartitionMinNodes", "PARTITION_MINIMUM_NODE", QosFlag::PartitionMinNodes),
    ("PartitionMaxNodes", "PARTITION_MAXIMUM_NODE", QosFlag::PartitionMaxNodes),
    ("PartitionTimeLimit", "PARTITION_TIME_LIMIT", QosFlag::PartitionTimeLimit),
    ("RequiresReservation", "REQUIRED_RESERVATION", QosFlag::RequiresReservation),
    ("OverPartQOS", "OVERRIDE_PARTITION_QOS", QosFlag::OverPartQos),
    ("NoReserve", "NO_RESERVE", QosFlag::NoReserve),
    ("NoDecay", "NO_DECAY", QosFlag::NoDecay),
    ("Relative", "RELATIVE", QosFlag::Relative),
    ("UsageFactorSafe", "USAGE_FACTOR_SAFE", QosFlag::UsageFactorSafe),
];

/// The path to it from the root: `/physics/` for an account, `/physics/0-alice/` for a user.
pub(crate) fn lineage(accounts: &Accounts, association: &Association) -> String {
    let step = |it: &Association| match (&it.user, &it.partition) {
        (None, _) if it.parent.is_none() => "/".into(),
        (None, _) => format!("{}/", it.account),
        (Some(user), None) => format!("0-{user}/"),
        (Some(user), Some(partition)) => format!("0-{user}/{partition}/"),
    };
    let steps: Vec<String> = accounts.lineage(association.id).map(step).collect();
    steps.into_iter().rev().collect()
}

/// The account above an account. Slurm gives none for a user.
pub(crate) fn parent<'a>(
    accounts: &'a Accounts,
    association: &Association,
) -> Option<&'a Association> {
    accounts.associations.get(&association.parent.filter(|_| association.user.is_none())?)
}

/// Whether it is of its user's default account.
pub fn is_default(accounts: &Accounts, association: &Association) -> bool {
    let user = association.user.as_ref().and_then(|name| accounts.users.get(name));
    user.is_some_and(|user| user.default_account == association.account)
}

pub(crate) fn share(share: Share) -> String {
    match share {
        Share::Own(count) => count.to_string(),
        Share::Parent => "parent".into(),
    }
}

/// `4`, `2-00:00:00` or `cpu=16,mem=64G`. It is empty if the limit is not set.
pub(crate) fn limit(limits: &Limits, kind: LimitKind) -> String {
    match (limits.get(kind), kind.measure()) {
        (Some(minutes), Measure::Wall) => time::write(Seconds::from_minutes(minutes.cast_signed())),
        (Some(count), _) => count.to_string(),
        (None, _) => tres::write_by_name(limits.by_tres(kind), Scale::Exact),
    }
}

/// `low,normal`, or as differences from the parent's `+high,-low`.
pub(crate) fn qos_list(grant: &QosGrant) -> String {
    match grant {
        QosGrant::Exactly(names) => names.iter().join(","),
        QosGrant::Inherited { added, removed } => {
            let removed = removed.iter().map(|name| format!("-{name}"));
            added.iter().map(|name| format!("+{name}")).chain(removed).join(",")
        }
    }
}

pub(crate) fn flag_name(flag: QosFlag) -> &'static str {
    QOS_FLAGS.iter().find(|it| it.2 == flag).map_or("", |it| it.0)
}

pub(crate) fn preempt_mode(qos: &Qos) -> String {
    let mode = qos.preempt_mode.map_or("cluster", mode_name).to_lowercase();
    if qos.preempt_within { format!("within,{mode}") } else { mode }
}

/// Those of the accounts above it among them.
pub(crate) fn coordinators<'a>(accounts: &'a Accounts, account: &'a str) -> Vec<&'a str> {
    let above = accounts.ancestry(account).filter_map(|name| accounts.accounts.get(name));
    above.flat_map(|it| &it.coordinators).map(String::as_str).sorted().dedup().collect()
}

pub(crate) fn coordinated_by<'a>(accounts: &'a Accounts, user: &str) -> Vec<&'a str> {
    accounts
        .accounts
        .keys()
        .map(String::as_str)
        .filter(|it| accounts.coordinates(user, it))
        .collect()
}

/// The associations that are wanted, in the tree's order, each one step in from its parent if
/// that is among them.
pub fn indented(
    accounts: &Accounts,
    wanted: impl Fn(&Association) -> bool,
) -> Vec<(usize, &Association)> {
    let mut indents = HashMap::new();
    let listed = accounts.tree().into_iter().filter(|(_, it)| wanted(it)).map(|(_, it)| {
        let indent = it.parent.and_then(|id| indents.get(&id)).map_or(0, |above| above + 1);
        indents.insert(it.id, indent);
        (indent, it)
    });
    listed.collect()
}

/// Slurm stores `parent` as the largest signed number.
pub(crate) fn share_number(share: Share) -> u32 {
    match share {
        Share::Own(count) => count,
        Share::Parent => 0x7fff_ffff,
    }
}
