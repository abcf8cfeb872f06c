//! The requests that show the plan. They put names to what the scheduler says, and decide nothing.

mod advice;
mod explanation;
mod plan;

use slotline_model::{Holder, Job, Limit};
use slotline_scheduler::Seat;
use slotline_syntax::job_ref;

use super::{Caller, Ledger};
use slotline_protocol::{JobTag, Setter};

impl Ledger<'_> {
    fn tag(&self, caller: &Caller, job: &Job) -> Option<JobTag> {
        let tag = || JobTag {
            id: job_ref::of(job),
            name: job.name.clone(),
            user: job.owner.name.clone(),
        };
        self.may_see(caller, job).then(tag)
    }
}

/// What sets a limit on the job in this seat.
fn setter(seat: &Seat, limit: &Limit) -> Option<Setter> {
    Some(match &limit.holder {
        Holder::Qos(name) => {
            let partition = seat.partition.filter(|it| it.qos.as_ref() == Some(name));
            Setter::Qos { name: name.clone(), of_partition: partition.map(|it| it.name.clone()) }
        }
        Holder::Association(id) => {
            let association = seat.cluster.accounts.associations.get(id)?;
            let account = association.account.clone();
            match association.user.clone() {
                Some(user) => Setter::User { user, account },
                None => Setter::Account(account),
            }
        }
    })
}
