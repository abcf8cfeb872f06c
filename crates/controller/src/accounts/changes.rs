//! What each setting does. Each kind of record takes the settings that are its own.

use std::collections::BTreeSet;

use slotline_model::{Account, Accounts, Association, LimitKey, Limits, Qos, QosGrant, User};

use super::checks::Checked;
use slotline_protocol::{AccountsRefusal, Change, ListEdit};

pub(super) fn account(account: &mut Account, changes: &[Change]) {
    for change in changes.iter().cloned() {
        match change {
            Change::Description(text) => account.description = text,
            Change::Organization(text) => account.organization = text,
            _ => {}
        }
    }
}

pub(super) fn user(user: &mut User, changes: &[Change]) {
    for change in changes.iter().cloned() {
        match change {
            Change::DefaultAccount(name) => user.default_account = name,
            Change::AdminLevel(level) => user.admin_level = level,
            _ => {}
        }
    }
}

pub(super) fn association(it: &mut Association, changes: &[Change], all: &Accounts) -> Checked {
    for change in changes.iter().cloned() {
        match change {
            Change::Limit(key, value) => limit(&mut it.limits, key, value),
            Change::Priority(priority) => it.priority = priority,
            Change::Share(share) => it.share = share,
            Change::Qoses(edit) => grant(&mut it.qoses, &edit),
            Change::DefaultQos(name) => it.default_qos = name,
            Change::Comment(text) => it.comment = text,
            Change::Parent(name) if it.user.is_none() => {
                let parent = all.of_account(&name).ok_or(AccountsRefusal::UnknownParent(name))?;
                if all.lineage(parent.id).any(|above| above.id == it.id) {
                    return Err(AccountsRefusal::AccountLoop(it.account.clone()));
                }
                it.parent = Some(parent.id);
            }
            _ => {}
        }
    }
    Ok(())
}

pub(super) fn qos(qos: &mut Qos, changes: &[Change]) {
    for change in changes.iter().cloned() {
        match change {
            Change::Description(text) => qos.description = text,
            Change::Limit(key, value) => limit(&mut qos.limits, key, value),
            Change::Priority(priority) => qos.priority = priority.unwrap_or(0),
            Change::Flags(edit) => edit_set(&mut qos.flags, &edit),
            Change::Preempts(edit) => edit_set(&mut qos.preempts, &edit),
            Change::PreemptMode { mode, within } => {
                (qos.preempt_mode, qos.preempt_within) = (mode, within)
            }
            Change::PreemptExemptTime(length) => qos.preempt_exempt_time = length,
            Change::GraceTime(length) => qos.grace_time = length,
            Change::UsageFactor(factor) => qos.usage_factor = factor,
            Change::UsageThreshold(threshold) => qos.usage_threshold = threshold,
            Change::LimitFactor(factor) => qos.limit_factor = factor,
            _ => {}
        }
    }
}

fn limit(limits: &mut Limits, key: LimitKey, value: Option<u64>) {
    limits.0.remove(&key);
    limits.0.extend(value.map(|value| (key, value)));
}

fn edit_set<T: Ord + Clone>(set: &mut BTreeSet<T>, edit: &ListEdit<T>) {
    let mut items = Vec::from_iter(std::mem::take(set));
    edit.apply(&mut items);
    set.extend(items);
}

/// An association that inherits its QOSes keeps `+=` and `-=` as differences from its parent's.
fn grant(qoses: &mut QosGrant, edit: &ListEdit<String>) {
    match (qoses, edit) {
        (own, ListEdit::Set(names)) if names.is_empty() => *own = QosGrant::default(),
        (own, ListEdit::Set(names)) => *own = QosGrant::Exactly(names.iter().cloned().collect()),
        (QosGrant::Exactly(own), edit) => edit_set(own, edit),
        (QosGrant::Inherited { added: to, removed: from }, ListEdit::Add(names))
        | (QosGrant::Inherited { added: from, removed: to }, ListEdit::Remove(names)) => {
            from.retain(|name| !names.contains(name));
            to.extend(names.iter().cloned());
        }
    }
}
