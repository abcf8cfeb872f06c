//! What sacctmgr says back: the settings that it was given, and why it refuses.

use itertools::Itertools;
use slotline_model::{Association, LimitKind, Limits};
use slotline_protocol::{AccountsRefusal, Change, ListEdit, Refusal, Subject};
use slotline_syntax::time;

use crate::exit::EarlyExit;
use crate::info::{association, partition};
use crate::output::Output;
use crate::table::Cell;
use crate::wording;

/// The order in which Slurm repeats settings, by its labels for them.
const ORDER: &str = "Fairshare Flags GraceTime GrpJobs GrpJobsAccrue GrpSubmitJobs GrpTRES \
    GrpTRESMins GrpTRESRunMins GrpWall MaxJobs MaxJobsAccrue MaxSubmitJobs MaxJobsPerAccount \
    MaxJobsPerUser MaxJobsAccruePerAccount MaxJobsAccruePerUser MaxSubmitJobsPerAccount \
    MaxSubmitJobsPerUser MaxTRESPerAccount MaxTRES MaxTRESPerJob MaxTRESPerNode MaxTRESPerUser \
    MinPrioThreshold MinTRESPerJob MaxTRESMins MaxTRESRunMinsPerAccount MaxTRESRunMinsPerUser \
    MaxWall Parent Preempt PreemptMode PreemptExemptTime Priority UsageFactor UsageThreshold \
    LimitFactor QOS DefQOS Comment";

fn list<T: Ord>(edit: &ListEdit<T>, name: impl Fn(&T) -> String) -> String {
    let (sign, items) = match edit {
        ListEdit::Set(items) => ("", items),
        ListEdit::Add(items) => ("+", items),
        ListEdit::Remove(items) => ("-", items),
    };
    items.iter().sorted().map(|item| format!("{sign}{}", name(item))).join(",")
}

fn labelled(change: &Change) -> Option<(&'static str, String)> {
    let factor = |factor: &Option<f64>| factor.map(|it| format!("{it:.4}"));
    Some(match change {
        Change::Share(share) => ("Fairshare", association::share(*share)),
        Change::Priority(priority) => ("Priority", priority.as_ref()?.to_string()),
        Change::Parent(name) => ("Parent", name.clone()),
        Change::Qoses(edit) => ("QOS", list(edit, String::clone)),
        Change::DefaultQos(name) => ("DefQOS", name.clone()?),
        Change::Comment(text) => ("Comment", text.clone()?),
        Change::Flags(edit) => ("Flags", list(edit, |&it| association::flag_name(it).into())),
        Change::Preempts(edit) => ("Preempt", list(edit, String::clone)),
        Change::PreemptMode { mode, .. } => ("PreemptMode", partition::mode_name((*mode)?).into()),
        Change::PreemptExemptTime(length) => ("PreemptExemptTime", time::write((*length)?)),
        Change::GraceTime(length) => ("GraceTime", length.0.to_string()),
        Change::UsageFactor(it) => ("UsageFactor", factor(it)?),
        Change::UsageThreshold(it) => ("UsageThreshold", factor(it)?),
        Change::LimitFactor(it) => ("LimitFactor", factor(it)?),
        _ => return None,
    })
}

/// One setting as `Key=Value`, where -1 has cleared it.
pub(super) fn assignment(subject: Subject, change: &Change) -> String {
    match change {
        Change::Description(text) => format!("Description={text}"),
        Change::Organization(name) => format!("Organization={name}"),
        Change::DefaultAccount(name) => format!("DefaultAccount={name}"),
        Change::AdminLevel(level) => format!("AdminLevel={level:?}"),
        Change::Rename(name) => format!("NewName={name}"),
        Change::ResetUsage => "RawUsage=0".into(),
        Change::Limit(key, None) => {
            let resource = key.tres.iter().map(|it| format!("{}=", it.name())).join("");
            format!("{}={resource}-1", key.kind.name())
        }
        _ => match settings(subject, std::slice::from_ref(change))
            .first()
            .and_then(|it| it.split_once("= "))
        {
            Some((label, value)) => format!("{}={value}", label.trim()),
            None => {
                format!("{}=-1", format!("{change:?}").split(['(', ' ']).next().unwrap_or_default())
            }
        },
    }
}

/// The lines that repeat all but the personal settings.
pub fn settings(subject: Subject, changes: &[Change]) -> Vec<String> {
    let set = |change: &Change| {
        if let Change::Limit(key, value) = change { Some((key.clone(), (*value)?)) } else { None }
    };
    let limits = Limits(changes.iter().filter_map(set).collect());
    let limits = limits.0.keys().map(|key| key.kind).dedup().map(|kind| {
        let label = match kind {
            LimitKind::MaxTres if subject != Subject::Qos => "MaxTRES",
            LimitKind::MaxTresMins => "MaxTRESMins",
            _ => kind.name(),
        };
        (label, association::limit(&limits, kind))
    });
    let all = limits.chain(changes.iter().filter_map(labelled));
    let line = |(label, value)| match (subject, label) {
        (Subject::Qos, "MaxJobsPerUser") => format!("  {label} = {value}"),
        (Subject::Qos, _) => format!("  {label:<25}= {value}"),
        _ => format!("  {label:<14}= {value}"),
    };
    all.sorted_by_key(|it| ORDER.split(' ').position(|label| label == it.0)).map(line).collect()
}

/// A heading and its items, if there are any.
pub fn section(out: &mut Output, heading: &str, items: impl IntoIterator<Item: std::fmt::Display>) {
    for (place, item) in items.into_iter().enumerate() {
        if place == 0 {
            out.line(heading);
        }
        out.line(format_args!("  {item}"));
    }
}

/// `account_width` is all that differs between the commands.
pub fn association(cluster: &str, it: &Association, account_width: usize) -> String {
    let user = it.user.as_ref().map(|user| format!(" U = {user:<9}"));
    let partition = it.partition.as_ref().map(|name| format!(" P = {name}"));
    let (user, partition) = (Cell::from(user), Cell::from(partition));
    format!("C = {cluster:<10} A = {:<account_width$}{user}{partition}", it.account)
}

pub fn refusal(why: &Refusal) -> EarlyExit {
    let request = |text: &str| EarlyExit::plain(format_args!(" Error with request: {text}"));
    let Refusal::Accounts(cause) = why else { return request(&wording::refusal(why)) };
    match cause {
        AccountsRefusal::PreemptionLoop => EarlyExit::error("QOS Preemption loop detected")
            .then(request("QOS Preemption loop detected")),
        AccountsRefusal::BeyondParent => {
            request("Coordinators can not increase job limits beyond the parent ones")
        }
        AccountsRefusal::InUse => request("Job(s) active, cancel job(s) before remove"),
        _ => request(&cause.to_string()),
    }
}
