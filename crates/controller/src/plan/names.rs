//! What jobs and the setters of limits are called in the plan.

use slotline_model::{Holder, Job, Limit};
use slotline_protocol::{JobTag, Setter};
use slotline_scheduler::JobPolicy;
use slotline_syntax::job_ref;

use crate::authority;
use crate::authority::Caller;
use crate::transaction::Transaction;

pub(super) fn tag(tx: &Transaction, caller: &Caller, job: &Job) -> Option<JobTag> {
    let tag = || JobTag { id: job_ref::of(job), name: job.title(), user: job.owner.name.clone() };
    authority::may_see(tx, caller, job).then(tag)
}

/// What sets a limit on the job in this partition.
pub(super) fn setter(policy: &JobPolicy, limit: &Limit) -> Option<Setter> {
    Some(match &limit.holder {
        Holder::Qos(name) => {
            let partition = policy.partition.filter(|it| it.qos.as_ref() == Some(name));
            Setter::Qos { name: name.clone(), of_partition: partition.map(|it| it.name.clone()) }
        }
        Holder::Association(id) => {
            let association = policy.cluster.accounts.associations.get(id)?;
            let account = association.account.clone();
            match association.user.clone() {
                Some(user) => Setter::User { user, account },
                None => Setter::Account(account),
            }
        }
    })
}
