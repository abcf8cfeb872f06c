//! Accounts, users, associations, QOSes and shares.

use itertools::Itertools;
use serde_json::{Value, json};
use slotline_model::LimitKind::*;
use slotline_model::{Accounts, Association, LimitKey, LimitKind, Limits, Qos, TresKind};
use slotline_protocol::{Load, Standing};

use super::{number, or_infinite, or_unset, text, tres};
use crate::info::association::{self, QOS_FLAGS};
use crate::info::{ListingContext, partition};

fn reference(it: &Association, context: &ListingContext) -> Value {
    json!({
        "account": it.account, "cluster": context.config.cluster_name,
        "partition": text(&it.partition), "user": text(&it.user), "id": it.id,
    })
}

pub fn account(
    name: &str,
    own: &[&Association],
    all: &Accounts,
    context: &ListingContext,
) -> Value {
    let account = all.accounts.get(name).cloned().unwrap_or_default();
    let coordinator =
        |user: &str| json!({ "name": user, "direct": account.coordinators.contains(user) });
    json!({
        "associations": own.iter().map(|it| reference(it, context)).collect_vec(),
        "coordinators":
            association::coordinators(all, name).into_iter().map(coordinator).collect_vec(),
        "description": account.description, "name": name, "organization": account.organization,
        "flags": [],
    })
}

pub fn user(name: &str, own: &[&Association], all: &Accounts, context: &ListingContext) -> Value {
    let user = all.users.get(name).cloned().unwrap_or_default();
    let direct =
        |account: &str| all.accounts.get(account).is_some_and(|it| it.coordinators.contains(name));
    let coordinated = |account: &str| json!({ "name": account, "direct": direct(account) });
    json!({
        "administrator_level": [format!("{:?}", user.admin_level)],
        "associations": own.iter().map(|it| reference(it, context)).collect_vec(),
        "coordinators":
            association::coordinated_by(all, name).into_iter().map(coordinated).collect_vec(),
        "default": { "qos": 0, "account": user.default_account, "wckey": "" },
        "flags": ["NONE"], "name": name, "old_name": "", "wckeys": [],
    })
}

pub fn cluster(root: &Association, context: &ListingContext) -> Value {
    json!({
        "controller": { "host": "", "port": 0 }, "flags": [], "name": context.config.cluster_name,
        "nodes": slotline_syntax::hostlist::fold(context.config.nodes.iter().map(|node| &node.name)),
        "associations": { "root": reference(root, context) }, "rpc_version": 0, "tres": [],
    })
}

/// A list of resources, or one number.
fn limit(limits: &Limits, kind: LimitKind, context: &ListingContext) -> Value {
    match kind.is_by_tres() {
        true => limits.by_tres(kind).map(|(kind, count)| tres(kind, count, context)).collect(),
        false => or_infinite(limits.get(kind)),
    }
}

pub fn association(it: &Association, all: &Accounts, context: &ListingContext) -> Value {
    let limit = |kind| limit(&it.limits, kind, context);
    json!({
        "accounting": [], "account": it.account, "cluster": context.config.cluster_name,
        "comment": text(&it.comment), "default": { "qos": text(&it.default_qos) }, "flags": [],
        "max": {
            "jobs": {
                "per": {
                    "count": limit(GrpJobs), "accruing": limit(GrpJobsAccrue),
                    "submitted": limit(GrpSubmitJobs), "wall_clock": limit(MaxWall),
                },
                "active": limit(MaxJobs), "accruing": limit(MaxJobsAccrue),
                "total": limit(MaxSubmitJobs),
            },
            "tres": {
                "total": limit(GrpTres),
                "group": { "minutes": limit(GrpTresMins), "active": limit(GrpTresRunMins) },
                "minutes": { "total": [], "per": { "job": limit(MaxTresMins) } },
                "per": { "job": limit(MaxTres), "node": limit(MaxTresPerNode) },
            },
            "per": { "account": { "wall_clock": limit(GrpWall) } },
        },
        "id": it.id, "is_default": association::is_default(all, it),
        "lineage": association::lineage(all, it),
        "min": { "priority_threshold": limit(MinPrioThreshold) },
        "parent_account": text(association::parent(all, it).map(|parent| &parent.account)),
        "partition": text(&it.partition), "priority": or_infinite(it.priority),
        "qos": all.allowed_qoses(it.id), "shares_raw": association::share_number(it.share),
        "user": text(&it.user),
    })
}

pub fn qos(qos: &Qos, context: &ListingContext) -> Value {
    let limit = |kind| limit(&qos.limits, kind, context);
    let per = |account, user| json!({ "account": limit(account), "user": limit(user) });
    json!({
        "description": qos.description,
        "flags": QOS_FLAGS.iter().filter(|it| qos.has(it.2)).map(|it| it.1).collect_vec(),
        "id": qos.id,
        "limits": {
            "grace_time": qos.grace_time,
            "max": {
                "active_jobs": { "accruing": limit(GrpJobsAccrue), "count": limit(GrpJobs) },
                "jobs": {
                    "count": limit(GrpSubmitJobs),
                    "active_jobs": { "per": per(MaxJobsPerAccount, MaxJobsPerUser) },
                    "per": per(MaxSubmitJobsPerAccount, MaxSubmitJobsPerUser),
                },
                "tres": {
                    "total": limit(GrpTres),
                    "minutes": {
                        "total": limit(GrpTresMins),
                        "per": {
                            "qos": limit(GrpTresRunMins), "job": limit(MaxTresMins),
                            "account": limit(MaxTresRunMinsPerAccount),
                            "user": limit(MaxTresRunMinsPerUser),
                        },
                    },
                    "per": {
                        "account": limit(MaxTresPerAccount), "job": limit(MaxTres),
                        "node": limit(MaxTresPerNode), "user": limit(MaxTresPerUser),
                    },
                },
                "wall_clock": { "per": { "qos": limit(GrpWall), "job": limit(MaxWall) } },
                "accruing": { "per": per(MaxJobsAccruePerAccount, MaxJobsAccruePerUser) },
            },
            "factor": or_infinite(qos.limit_factor),
            "min": {
                "priority_threshold": limit(MinPrioThreshold),
                "tres": { "per": { "job": limit(MinTres) } },
            },
        },
        "name": qos.name,
        "preempt": {
            "list": qos.preempts,
            "mode": [qos.preempt_mode.map_or("DISABLED", partition::mode_name)],
            "exempt_time": or_infinite(qos.preempt_exempt_time.map(|length| length.0)),
        },
        "priority": number(qos.priority),
        "usage_factor": number(qos.usage_factor.unwrap_or(1.0)),
        "usage_threshold": or_infinite(qos.usage_threshold),
    })
}

pub fn share(
    it: &Association,
    standing: &Standing,
    load: &Load,
    all: &Accounts,
    context: &ListingContext,
) -> Value {
    let each = |value: &dyn Fn(&TresKind) -> Value| {
        context
            .tres_kinds()
            .map(|kind| json!({ "name": kind, "value": value(&kind) }))
            .collect_vec()
    };
    let budget = |kind: &TresKind| {
        it.limits.0.get(&LimitKey { kind: GrpTresMins, tres: Some(kind.clone()) }).copied()
    };
    let parent = it.parent.and_then(|id| all.associations.get(&id));
    json!({
        "id": it.id, "cluster": context.config.cluster_name,
        "name": it.user.as_ref().unwrap_or(&it.account),
        "parent": text(parent.map(|parent| &parent.account)), "partition": text(&it.partition),
        "shares_normalized": number(standing.shares),
        "shares": or_unset(parent.map(|_| association::share_number(it.share))),
        "tres": {
            "run_seconds": each(&|kind| number(load.run_minutes.get(kind).saturating_mul(60))),
            "group_minutes": each(&|kind| or_infinite(budget(kind))),
            "usage":
                each(&|kind| (load.spent.tres_seconds.get(kind).map_or(0, |&it| it as u64)).into()),
        },
        "effective_usage": number(standing.effective_usage),
        "usage_normalized": or_unset(parent.map(|_| standing.normalised_usage)),
        "usage": load.spent.raw as u64,
        "fairshare": {
            "factor": number(standing.fair_share.unwrap_or(0.0)),
            "level": parent.map_or_else(super::unset, |_| or_infinite(standing.level)),
        },
        "type": [if it.user.is_some() { "USER" } else { "ASSOCIATION" }],
    })
}
