//! Who may change the accounts. It is judged from the difference that a request makes, so that no
//! way of asking gets round it.

use std::collections::BTreeMap;

use slotline_model::{Accounts, AccountsRefusal, AdminLevel, Association, Refusal, Scope, User};
use slotline_protocol::{AccountsEdit, AccountsEdited, Change, EditAccounts};

use super::caller::{Caller, level};
use crate::error::{Result, require};
use crate::transaction::Transaction;

/// Keeps out those who could change nothing, before an error tells them anything.
pub(crate) fn may_try_editing(
    tx: &Transaction,
    caller: &Caller,
    request: &EditAccounts,
) -> Result<()> {
    let name = &caller.identity.name;
    let coordinates =
        tx.cluster.accounts.accounts.values().any(|it| it.coordinators.contains(name));
    let own_default = |edit: &AccountsEdit| match edit {
        AccountsEdit::Modify(picked, changes) => {
            picked.users == [name.clone()] && matches!(changes[..], [Change::DefaultAccount(_)])
        }
        _ => false,
    };
    let resets = request.changes().any(|change| *change == Change::ResetUsage);
    let allowed = match level(tx, caller) {
        AdminLevel::Administrator => true,
        _ if resets => false,
        AdminLevel::Operator => true,
        AdminLevel::None => coordinates || request.edits.iter().all(own_default),
    };
    require(allowed, Refusal::Denied)
}

pub(crate) fn authorise_accounts(
    tx: &Transaction,
    caller: &Caller,
    after: &Accounts,
    edited: &AccountsEdited,
) -> Result<()> {
    let (before, level) = (&tx.cluster.accounts, level(tx, caller));
    let rank = |user: Option<&User>| user.map_or(AdminLevel::None, |user| user.admin_level);
    let within_rank = differences(&before.users, &after.users)
        .all(|(_, was, is)| rank(was).max(rank(is)) <= level);
    require(within_rank, Refusal::Denied)?;
    if level >= AdminLevel::Operator {
        return Ok(());
    }
    let coordinator = Coordinator { name: &caller.identity.name, before, after };
    require(coordinator.keeps_within(edited), Refusal::Denied)?;
    let mut changed = differences(&before.associations, &after.associations);
    require(
        !changed.any(|(_, was, is)| is.is_some_and(|is| coordinator.exceeds(was, is))),
        AccountsRefusal::BeyondParent.into(),
    )
}

/// The keys whose values differ, with the old value and the new.
fn differences<'m, K: Ord, V: PartialEq>(
    before: &'m BTreeMap<K, V>,
    after: &'m BTreeMap<K, V>,
) -> impl Iterator<Item = (&'m K, Option<&'m V>, Option<&'m V>)> {
    let keys = before.keys().chain(after.keys().filter(|key| !before.contains_key(key)));
    keys.map(|key| (key, before.get(key), after.get(key))).filter(|(_, was, is)| was != is)
}

struct Coordinator<'a> {
    name: &'a str,
    before: &'a Accounts,
    after: &'a Accounts,
}

impl Coordinator<'_> {
    /// Whether an account is theirs wherever it is, by the appointments that they had before.
    fn has(&self, account: &str) -> bool {
        let appointed = |name: &str| {
            self.before.accounts.get(name).is_some_and(|it| it.coordinators.contains(self.name))
        };
        let trees =
            [self.before, self.after].into_iter().filter(|all| all.accounts.contains_key(account));
        trees.into_iter().all(|all| all.ancestry(account).any(appointed))
    }

    /// The account that they were appointed to is not theirs to change: its limits are what bind them.
    fn has_association(&self, it: &Association) -> bool {
        let trees = [self.before, self.after].into_iter();
        let mut parents = trees
            .filter(|all| all.associations.contains_key(&it.id))
            .map(|all| all.lineage(it.id).nth(1));
        parents.all(|parent| parent.is_some_and(|parent| self.has(&parent.account)))
    }

    fn has_user(&self, name: &str) -> bool {
        let all = self.before.associations.values().chain(self.after.associations.values());
        all.filter(|it| it.user.as_deref() == Some(name)).all(|it| self.has(&it.account))
    }

    fn keeps_within(&self, edited: &AccountsEdited) -> bool {
        let (before, after) = (self.before, self.after);
        let changed = differences(&before.associations, &after.associations)
            .filter_map(|(_, was, is)| was.or(is));
        let users =
            differences(&before.users, &after.users).map(|(name, ..)| name).chain(&edited.users);
        let accounts = differences(&before.accounts, &after.accounts)
            .map(|(name, ..)| name)
            .chain(&edited.accounts);
        before.qoses == after.qoses
            && edited.qoses.is_empty()
            && changed
                .chain(edited.associations.iter().map(|it| &it.0))
                .all(|it| self.has_association(it))
            && users.into_iter().all(|name| name == self.name || self.has_user(name))
            && accounts.chain(edited.coordinators.iter().map(|it| &it.1)).all(|name| self.has(name))
    }

    /// Whether an association has newly been given more than its parent has.
    fn exceeds(&self, was: Option<&Association>, is: &Association) -> bool {
        let above = || self.after.lineage(is.id).skip(1);
        let raised = is.limits.0.iter().any(|(key, value)| {
            let mut caps = above().filter_map(|it| it.limits.0.get(key));
            let cap = if key.kind.scope() == Scope::Group { caps.min() } else { caps.next() };
            cap.is_some_and(|cap| value > cap)
                && was.and_then(|it| it.limits.0.get(key)) != Some(value)
        });
        let parent = above().next().map(|it| self.after.inherited(it)).unwrap_or_default();
        let had = &self.before.allowed_qoses(is.id) | &self.after.allowed_qoses(parent.id);
        let promoted =
            is.priority > parent.priority && is.priority != was.and_then(|it| it.priority);
        raised || promoted || !self.after.allowed_qoses(is.id).is_subset(&had)
    }
}
