//! Changes to all that is not a job.

mod nodes;
mod partitions;
mod reservations;
mod reserving;

use chrono::{Datelike, Days, Local, NaiveDate, NaiveTime, TimeZone};
use slotline_model::{Cluster, Config, JobState, ResetPeriod, Timestamp, Usage};

use super::scheduling::Clock;
use super::{Ledger, Result};

impl Ledger<'_> {
    /// Puts a configuration in force. Jobs stay, and so do the outages of nodes that do.
    pub fn reconfigure(&mut self, config: Config) -> Result<()> {
        let before = std::mem::replace(&mut self.cluster.config, config);
        let Cluster { config, outages, .. } = &mut self.cluster;
        outages.retain(|node, outage| {
            config.node(node).is_some() && before.outages.get(node) != Some(outage)
        });
        outages.extend(config.outages.clone());
        self.tx.put_document(config)?;
        self.tx.put_document(outages)?;
        self.set_clock(Clock { configured: self.now, ..self.clock.clone() })?;
        self.unscheduled = true;
        if before.priority == self.cluster.config.priority
            && before.enforce == self.cluster.config.enforce
        {
            return Ok(());
        }
        // The queue's classes depend on what priority depends on.
        let pending = self.tx.live_jobs()?.into_iter().filter(|job| job.state == JobState::Pending);
        pending.into_iter().try_for_each(|job| self.save(job))
    }
}

/// Forgets all usage if a `PriorityUsageResetPeriod` has begun since it was last forgotten.
pub(super) fn reset_usage_if_due(cluster: &mut Cluster, now: Timestamp) {
    let began = cluster.config.priority.usage_reset.and_then(|period| start_of(period, now));
    if let Some(reset) = began.filter(|&began| began > cluster.usage.reset) {
        cluster.usage = Usage { as_of: now, reset, ..Usage::default() };
    }
}

/// The local midnight at which the period that holds `now` began. Weeks begin on Sunday.
fn start_of(period: ResetPeriod, now: Timestamp) -> Option<Timestamp> {
    let today = Local.timestamp_opt(now.0, 0).earliest()?.date_naive();
    let first_of = |month| NaiveDate::from_ymd_opt(today.year(), month, 1);
    let day = match period {
        ResetPeriod::Daily => today,
        ResetPeriod::Weekly => {
            today.checked_sub_days(Days::new(today.weekday().num_days_from_sunday().into()))?
        }
        ResetPeriod::Monthly => first_of(today.month())?,
        ResetPeriod::Quarterly => first_of(today.month0() / 3 * 3 + 1)?,
        ResetPeriod::Yearly => first_of(1)?,
    };
    Some(Timestamp(day.and_time(NaiveTime::MIN).and_local_timezone(Local).earliest()?.timestamp()))
}
