//! `PriorityUsageResetPeriod`.

use chrono::{Datelike, TimeZone};
use chrono::{Days, Local, NaiveDate, NaiveTime};
use slotline_model::{Cluster, ResetPeriod, Timestamp, Usage};

/// Forgets all usage if a `PriorityUsageResetPeriod` has begun since it was last forgotten.
pub(crate) fn reset_usage_if_due(cluster: &mut Cluster, now: Timestamp) {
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
