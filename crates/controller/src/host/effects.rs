//! What follows a commit: the sync, and then word to supervisors, waiting commands and mailboxes.
//!
//! A process may die before it has told anyone. So supervisors and waiters also look for themselves
//! now and then, and a failure to tell them is no error.

use std::fs;
use std::time::{Duration, Instant};

use slotline_model::{Custody, Job, JobId};
use slotline_runtime::bell::BellPull;

use super::Site;
use super::mail::Letter;
use crate::ledger::{Ledger, Result};
use slotline_protocol::supervisor::Order;

const TELLING_TIMEOUT: Duration = Duration::from_secs(2);

#[must_use]
#[derive(Default)]
pub struct Sequel {
    orders: Vec<(Custody, Order)>,
    /// Jobs whose waiters are to look again, and whether for the last time.
    awaited: Vec<(JobId, bool)>,
    letters: Vec<Letter>,
}

impl Sequel {
    pub(super) fn of(mut ledger: Ledger) -> Result<Self> {
        let (effects, mut sequel) = (ledger.take_effects(), Self::default());
        let held = |job: Job| Some((job.custody()?.clone(), job));
        for id in effects.changed {
            let order = |(custody, job)| (custody, Order::Changed(Box::new(job)));
            sequel.orders.extend(ledger.job(id)?.and_then(held).map(order));
        }
        for delivery in effects.signals {
            let order = |(custody, _)| (custody, Order::Deliver(delivery));
            sequel.orders.extend(ledger.job(delivery.job)?.and_then(held).map(order));
        }
        for id in effects.awaited {
            sequel.awaited.push((id, ledger.job(id)?.is_none_or(|job| job.ended.is_some())));
        }
        let letter = |(job, event)| Letter::about(&job, event, &ledger.cluster().config);
        sequel.letters = effects.mail.into_iter().filter_map(letter).collect();
        Ok(sequel)
    }

    /// Whether a supervisor is to end its job, and so to have a turn of its own soon.
    pub(super) fn stops_a_job(&self) -> bool {
        self.orders
            .iter()
            .any(|(_, order)| matches!(order, Order::Changed(job) if job.is_stopping()))
    }

    pub(super) fn is_empty(&self) -> bool {
        self.orders.is_empty() && self.awaited.is_empty() && self.letters.is_empty()
    }

    pub fn carry_out(self, site: &Site) -> Result<()> {
        site.store()?.sync()?;
        for (custody, order) in self.orders {
            let deadline = Some(Instant::now() + TELLING_TIMEOUT);
            let _ = site.folder.call_on(&custody).and_then(|mut it| it.send(&order, &[], deadline));
        }
        for (job, last) in self.awaited {
            let path = site.folder.waiter(job);
            BellPull::find(&path).into_iter().flatten().for_each(|waiter| waiter.ring());
            if last {
                let _ = fs::remove_file(path);
            }
        }
        self.letters.into_iter().for_each(Letter::send);
        Ok(())
    }
}
