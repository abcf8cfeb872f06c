//! Who makes a request, and what they are to the cluster, a job or a reservation.

use slotline_model::{AdminLevel, Identity, Job};
use slotline_scheduler::admission::Applicant;

use crate::transaction::Transaction;

/// Who makes a request. It is looked up before any lock is taken.
#[derive(Clone, Debug)]
pub struct Caller {
    pub identity: Identity,
    /// The names of all the caller's groups.
    pub groups: Vec<String>,
    /// Root, or the owner of a personal cluster.
    pub owns_cluster: bool,
}

/// What a caller is to a job. Each may do all that those before it may.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Role {
    Stranger,
    Owner,
    Coordinator,
    Operator,
}

pub(crate) fn level(tx: &Transaction, caller: &Caller) -> AdminLevel {
    let user = tx.cluster.accounts.users.get(&caller.identity.name);
    let is_slurm_user = tx.cluster.config.slurm_user.as_ref() == Some(&caller.identity.name);
    match caller.owns_cluster || is_slurm_user {
        true => AdminLevel::Administrator,
        false => user.map_or(AdminLevel::None, |user| user.admin_level),
    }
}

pub(crate) fn is_operator(tx: &Transaction, caller: &Caller) -> bool {
    level(tx, caller) >= AdminLevel::Operator
}

pub(crate) fn role(tx: &Transaction, caller: &Caller, job: &Job) -> Role {
    let coordinates =
        |account: &String| tx.cluster.accounts.coordinates(&caller.identity.name, account);
    if is_operator(tx, caller) {
        Role::Operator
    } else if job.ask.account.as_ref().is_some_and(coordinates) {
        Role::Coordinator
    } else if job.owner.uid == caller.identity.uid {
        Role::Owner
    } else {
        Role::Stranger
    }
}

pub(crate) fn may_see(tx: &Transaction, caller: &Caller, job: &Job) -> bool {
    !tx.cluster.config.private.jobs || role(tx, caller, job) > Role::Stranger
}

/// Whether something that `PrivateData` may cover is kept from this caller.
pub(crate) fn withholds(tx: &Transaction, caller: &Caller, private: bool) -> bool {
    private && !is_operator(tx, caller)
}

/// Whether the caller could run a job in a reservation, under some account of theirs.
pub(crate) fn is_open_to(
    tx: &Transaction,
    caller: &Caller,
    reservation: &slotline_model::Reservation,
) -> bool {
    let (name, accounts) = (&caller.identity.name, &tx.cluster.accounts);
    let own = accounts.associations.values().filter(|it| it.user.as_ref() == Some(name));
    reservation.users.admits([name.as_str()])
        && reservation.accounts.admits(own.flat_map(|it| accounts.ancestry(&it.account)))
        && caller.applicant().is_in_any(&reservation.groups)
}

impl Caller {
    pub(crate) fn applicant(&self) -> Applicant<'_> {
        Applicant { groups: &self.groups, owns_cluster: self.owns_cluster }
    }
}
