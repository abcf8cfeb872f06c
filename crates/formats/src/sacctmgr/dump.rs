//! `dump`: the accounts as a file that `load` reads, here or in Slurm.

use itertools::Itertools;
use slotline_model::{Accounts, AdminLevel, Association, LimitKind, Limits, Measure, Qos};
use slotline_syntax::dump::Entry;
use slotline_syntax::time;

use crate::info::association::{self, flag_name};

type Settings = Vec<(&'static str, String)>;

const HEAD: &str = "\
# Accounts, users and QOSes, as sacctmgr load reads them.
# The accounts and users after a Parent line are in that account.
";

pub fn write(all: &Accounts, qoses: &[Qos], cluster: &str) -> String {
    let tree = all.tree().into_iter().map(|(_, it)| it).collect_vec();
    let children = tree.iter().into_group_map_by(|it| it.parent);
    let mut entries = qoses.iter().map(of_qos).collect_vec();
    entries.extend(tree.first().map(|root| entry("Cluster", cluster, of_association(root))));
    for (parent, below) in tree.iter().filter_map(|it| Some((it, children.get(&Some(it.id))?))) {
        entries.push(entry("Parent", &parent.account, Vec::new()));
        entries.extend(below.iter().map(|it| of_member(it, all)));
    }
    HEAD.to_owned() + &entries.iter().map(|entry| format!("{entry}\n")).join("")
}

/// A setting with no value is left out.
fn entry(kind: &str, name: &str, settings: Settings) -> Entry {
    let set = settings.into_iter().filter(|(_, value)| !value.is_empty());
    Entry {
        kind: kind.into(),
        name: name.into(),
        settings: set.map(|(key, value)| (key.into(), value)).collect(),
    }
}

fn text(value: Option<impl ToString>) -> String {
    value.map(|it| it.to_string()).unwrap_or_default()
}

fn of_member(it: &Association, all: &Accounts) -> Entry {
    let Some((name, user)) = it.user.as_ref().and_then(|name| all.users.get_key_value(name)) else {
        let account = all.accounts.get(&it.account).cloned().unwrap_or_default();
        let own =
            vec![("Description", account.description), ("Organization", account.organization)];
        return entry("Account", &it.account, [own, of_association(it)].concat());
    };
    let level = Some(user.admin_level).filter(|&level| level != AdminLevel::None);
    let coordinated =
        all.accounts.iter().filter(|(_, account)| account.coordinators.contains(name));
    let own = vec![
        ("Partition", text(it.partition.as_ref())),
        ("DefaultAccount", user.default_account.clone()),
        ("AdminLevel", text(level.map(|level| format!("{level:?}")))),
        ("Coordinator", coordinated.map(|(account, _)| account).join(",")),
    ];
    entry("User", name, [own, of_association(it)].concat())
}

fn of_association(it: &Association) -> Settings {
    let before = vec![
        ("Comment", text(it.comment.as_ref())),
        ("DefaultQOS", text(it.default_qos.as_ref())),
        ("Fairshare", association::share(it.share)),
    ];
    let after = vec![("Priority", text(it.priority)), ("QOS", association::qos_list(&it.qoses))];
    [before, of_limits(&it.limits), after].concat()
}

/// Times are in minutes and memory in mebibytes, with no suffix.
fn of_limits(limits: &Limits) -> Settings {
    let setting = |kind: LimitKind| {
        let amounts =
            limits.by_tres(kind).map(|(tres, amount)| format!("{tres}={amount}")).join(",");
        let name = match (kind, kind.measure()) {
            (LimitKind::MaxWall, _) => "MaxWallDurationPerJob",
            (_, Measure::Priority) => "MinPrioThresh",
            _ => kind.name(),
        };
        (name, limits.get(kind).map_or(amounts, |value| value.to_string()))
    };
    LimitKind::ALL.iter().copied().map(setting).collect()
}

pub fn of_qos(qos: &Qos) -> Entry {
    let own_mode = qos.preempt_mode.is_some() || qos.preempt_within;
    let before = vec![
        ("Description", qos.description.clone()),
        ("Flags", qos.flags.iter().map(|&flag| flag_name(flag)).join(",")),
        ("GraceTime", text(Some(qos.grace_time.0).filter(|&it| it > 0))),
    ];
    let after = vec![
        ("Preempt", qos.preempts.iter().join(",")),
        ("PreemptMode", text(own_mode.then(|| association::preempt_mode(qos)))),
        ("PreemptExemptTime", text(qos.preempt_exempt_time.map(time::write))),
        ("Priority", text(Some(qos.priority).filter(|&it| it > 0))),
        ("UsageFactor", text(qos.usage_factor)),
        ("UsageThreshold", text(qos.usage_threshold)),
        ("LimitFactor", text(qos.limit_factor)),
    ];
    entry("QOS", &qos.name, [before, of_limits(&qos.limits), after].concat())
}
