//! What listings say of associations, limits and what counts against them.

use slotline_model::{Accounts, Association, LimitKind, Limits, Share};
use slotline_syntax::size::Scale;
use slotline_syntax::tres;

/// The path to it from the root: `/physics/` for an account, `/physics/0-alice/` for a user.
pub fn lineage(accounts: &Accounts, association: &Association) -> String {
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
pub fn parent<'a>(accounts: &'a Accounts, association: &Association) -> Option<&'a Association> {
    accounts.associations.get(&association.parent.filter(|_| association.user.is_none())?)
}

/// Whether it is of its user's default account.
pub fn is_default(accounts: &Accounts, association: &Association) -> bool {
    let user = association.user.as_ref().and_then(|name| accounts.users.get(name));
    user.is_some_and(|user| user.default_account == association.account)
}

pub fn share(share: Share) -> String {
    match share {
        Share::Own(count) => count.to_string(),
        Share::Parent => "parent".into(),
    }
}

/// `cpu=16,mem=64G`.
pub fn tres_limits(limits: &Limits, kind: LimitKind) -> String {
    tres::write_by_name(limits.by_tres(kind), Scale::Exact)
}
