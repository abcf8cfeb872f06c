//! What must be true of the accounts once all of a request's edits are made.

use std::collections::BTreeSet;

use slotline_model::{Accounts, Association, Qos, QosGrant};

use slotline_protocol::AccountsRefusal;

pub(super) type Checked<T = ()> = Result<T, AccountsRefusal>;

const MAX_NAME_BYTES: usize = 255;

/// A name must survive being put in a list, a parsable table and a dump.
pub(super) fn name(name: &str) -> Checked {
    let unfit = |letter: char| letter.is_control() || ",|'\"=".contains(letter);
    match name.is_empty() || name.len() > MAX_NAME_BYTES || name.contains(unfit) {
        true => Err(AccountsRefusal::BadName(name.chars().take(MAX_NAME_BYTES).collect())),
        false => Ok(()),
    }
}

pub(super) fn label(it: &Association) -> String {
    match &it.user {
        Some(user) => format!("user {user} in account {}", it.account),
        None => format!("account {}", it.account),
    }
}

pub(super) fn whole(all: &Accounts) -> Checked {
    let granted = all.associations.values().flat_map(|it| {
        let (names, more) = match &it.qoses {
            QosGrant::Exactly(names) => (names, None),
            QosGrant::Inherited { added, removed } => (added, Some(removed)),
        };
        names.iter().chain(more.into_iter().flatten()).chain(&it.default_qos)
    });
    let mut named = granted.chain(all.qoses.iter().flat_map(|qos| &qos.preempts));
    if let Some(name) = named.find(|name| all.qos(name).is_none()) {
        return Err(AccountsRefusal::UnknownQos(name.clone()));
    }
    if all.qoses.iter().any(|qos| preempts_itself(all, qos)) {
        return Err(AccountsRefusal::PreemptionLoop);
    }
    let memberships: BTreeSet<_> =
        all.associations.values().map(|it| (it.user.as_ref(), &it.account)).collect();
    match all
        .users
        .iter()
        .find(|(name, it)| !memberships.contains(&(Some(name), &it.default_account)))
    {
        Some((user, it)) => Err(AccountsRefusal::NoDefaultAccount {
            user: user.clone(),
            account: it.default_account.clone(),
        }),
        None => Ok(()),
    }
}

fn preempts_itself(all: &Accounts, qos: &Qos) -> bool {
    let (mut reached, mut unvisited) = (BTreeSet::new(), Vec::from_iter(&qos.preempts));
    while let Some(name) = unvisited.pop() {
        if reached.insert(name) {
            unvisited.extend(all.qos(name).into_iter().flat_map(|next| &next.preempts));
        }
    }
    reached.contains(&qos.name)
}

/// No association may come to have a default QOS that it cannot use.
pub(super) fn default_qoses(before: &Accounts, after: &Accounts) -> Checked {
    let unusable = |all: &Accounts, it: &Association| {
        let default = all.lineage(it.id).find_map(|above| above.default_qos.clone());
        default.filter(|name| !all.allowed_qoses(it.id).contains(name))
    };
    after.associations.values().try_for_each(|it| match unusable(after, it) {
        Some(qos) if unusable(before, it).is_none() => {
            Err(AccountsRefusal::NoDefaultQos { holder: label(it), qos })
        }
        _ => Ok(()),
    })
}
