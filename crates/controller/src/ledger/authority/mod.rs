//! Who may do and see what. Nothing else in the ledger looks at who the caller is, and every match
//! here is exhaustive, so a new kind of request is refused by the compiler until it has a rule.

mod accounts;

use slotline_model::{AdminLevel, Hold, Identity, Job, ReservationFlag, Uid};

use super::{Ledger, Result, require};
use slotline_protocol::{Action, Edit, EditReservation, JobUpdate, Refusal, Request, Submit};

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
pub(super) enum Role {
    Stranger,
    Owner,
    Coordinator,
    Operator,
}

impl Ledger<'_> {
    pub(super) fn level(&self, caller: &Caller) -> AdminLevel {
        let user = self.cluster.accounts.users.get(&caller.identity.name);
        match caller.owns_cluster {
            true => AdminLevel::Administrator,
            false => user.map_or(AdminLevel::None, |user| user.admin_level),
        }
    }

    pub(super) fn is_operator(&self, caller: &Caller) -> bool {
        self.level(caller) >= AdminLevel::Operator
    }

    pub(super) fn role(&self, caller: &Caller, job: &Job) -> Role {
        let coordinates =
            |account: &String| self.cluster.accounts.coordinates(&caller.identity.name, account);
        if self.is_operator(caller) {
            Role::Operator
        } else if job.ask.account.as_ref().is_some_and(coordinates) {
            Role::Coordinator
        } else if job.owner.uid == caller.identity.uid {
            Role::Owner
        } else {
            Role::Stranger
        }
    }

    /// What can be settled before the request's jobs are known.
    pub(super) fn authorise(&self, caller: &Caller, request: &Request) -> Result<()> {
        let at_least = |level| require(self.level(caller) >= level, Refusal::WrongUser);
        match request {
            Request::UpdateNodes(_) | Request::EditPartition(_) | Request::Reconfigure(_) => {
                at_least(AdminLevel::Administrator)
            }
            Request::EditReservation(edit) if self.is_own_deletion(caller, edit) => Ok(()),
            Request::EditReservation(_) => at_least(AdminLevel::Operator),
            Request::Submit(submit) => self.authorise_submission(caller, submit),
            Request::Rehearse(rehearse) => self.authorise_submission(caller, &rehearse.0),
            // Each job is checked by `authorise_action` or `authorise_contents`.
            Request::ActOnJobs(_)
            | Request::ReleaseAllocation(_)
            | Request::ReadScript(_)
            | Request::ReadContext(_) => Ok(()),
            // What a coordinator may change depends on the change: see `authorise_accounts`.
            Request::EditAccounts(request) => self.may_try_editing(caller, request),
            // What the caller may not see is left out.
            Request::ListJobs(_)
            | Request::OutlineQueue(_)
            | Request::ListHistory(_)
            | Request::ListPriorities(_)
            | Request::Explain(_)
            | Request::DescribePlan(_)
            | Request::DescribeCluster(_)
            | Request::DescribeAccounts(_) => Ok(()),
        }
    }

    pub(super) fn authorise_action(
        &self,
        caller: &Caller,
        job: &Job,
        action: &Action,
    ) -> Result<()> {
        let role = self.role(caller, job);
        let needed = match action {
            Action::Hold { .. } | Action::Release | Action::Update(_) if role == Role::Stranger => {
                return Err(Refusal::WrongUser.into());
            }
            Action::Release if job.hold == Some(Hold::Admin) => Role::Operator,
            Action::Update(update) if self.raises_standing(job, update) => Role::Operator,
            Action::Top if !self.cluster.config.user_top => Role::Operator,
            Action::Suspend | Action::Resume => Role::Coordinator,
            Action::Cancel
            | Action::Signal(..)
            | Action::Hold { .. }
            | Action::Release
            | Action::Requeue { .. }
            | Action::Top
            | Action::Update(_) => Role::Owner,
        };
        require(role >= needed, Refusal::Denied)?;
        // Whoever says where a job reads and writes can make its owner overwrite any file.
        let redirects = matches!(action, Action::Update(update) if update.pending.moves_files());
        require(!redirects || self.authorise_contents(caller, job).is_ok(), Refusal::Denied)
    }

    /// A job's script and environment are for its owner and the administrators alone.
    pub(super) fn authorise_contents(&self, caller: &Caller, job: &Job) -> Result<()> {
        let own = job.owner.uid == caller.identity.uid;
        require(own || self.level(caller) == AdminLevel::Administrator, Refusal::WrongUser)
    }

    pub(super) fn may_see(&self, caller: &Caller, job: &Job) -> bool {
        !self.cluster.config.private.jobs || self.role(caller, job) > Role::Stranger
    }

    /// Whether something that `PrivateData` may cover is kept from this caller.
    pub(super) fn withholds(&self, caller: &Caller, private: bool) -> bool {
        private && !self.is_operator(caller)
    }

    fn authorise_submission(&self, caller: &Caller, submit: &Submit) -> Result<()> {
        let operator = self.is_operator(caller);
        require(operator || submit.nice >= 0, Refusal::NegativeNice)?;
        require(
            operator || submit.priority.is_none() && submit.details.admin_comment.is_none(),
            Refusal::Denied,
        )
    }

    fn raises_standing(&self, job: &Job, update: &JobUpdate) -> bool {
        let pending = &update.pending;
        let longer = |change| self.changed_limit(job, change) > job.ask.time_limit;
        update.admin_comment.is_some()
            || update.time_limit.is_some_and(longer)
            || pending.nice.is_some_and(|nice| nice < job.ask.nice.min(0))
            || pending.priority.is_some_and(|priority| priority > 0)
            || pending.site_factor.is_some()
    }

    fn is_own_deletion(&self, caller: &Caller, edit: &EditReservation) -> bool {
        let reservation = edit.name.as_ref().and_then(|name| self.cluster.reservation(name));
        let own = reservation.filter(|it| self.is_open_to(caller, it));
        edit.edit == Edit::Delete && own.is_some_and(|it| it.has(ReservationFlag::UserDelete))
    }

    /// Whether the caller could run a job in a reservation, under some account of theirs.
    pub(super) fn is_open_to(
        &self,
        caller: &Caller,
        reservation: &slotline_model::Reservation,
    ) -> bool {
        let (name, accounts) = (&caller.identity.name, &self.cluster.accounts);
        let own = accounts.associations.values().filter(|it| it.user.as_ref() == Some(name));
        reservation.users.admits([name.as_str()])
            && reservation.accounts.admits(own.flat_map(|it| accounts.ancestry(&it.account)))
            && caller.is_in_any(&reservation.groups)
    }
}

impl Caller {
    /// True of everyone if no group is named.
    pub(super) fn is_in_any(&self, groups: &[String]) -> bool {
        groups.is_empty() || groups.iter().any(|group| self.groups.contains(group))
    }
}

/// Whether a user may speak to a job's supervisor, and so run steps in the job and measure them.
pub fn may_enter(job: &Job, caller: Uid, cluster_owner: Uid) -> bool {
    [job.owner.uid, cluster_owner, Uid::ROOT].contains(&caller)
}
