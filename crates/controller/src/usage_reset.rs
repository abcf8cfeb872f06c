//! `PriorityUsageResetPeriod`.
//!
//! Midnight is that of the time zone in which the configuration was loaded. If each caller used its
//! own, usage would be forgotten once a period for every zone.

use chrono::{DateTime, Datelike, Days, NaiveDate, NaiveTime};
use slotline_model::{Cluster, ResetPeriod, Seconds, TimeZone, Timestamp, Usage, WallTime};
use slotline_syntax::date;

use crate::error::Result;
use crate::transaction::{Clock, Transaction};

/// Forgets all usage if a period has begun since it was last forgotten.
pub(crate) fn reset_usage_if_due(cluster: &mut Cluster, clock: &Clock, now: Timestamp) {
    let Some(period) = cluster.config.priority.usage_reset else { return };
    let began = match &clock.usage_reset_zone {
        Some(zone) => start_of(period, zone, now).filter(|&began| began > clock.configured),
        None => start_of(period, &date::local_zone(now, now), now),
    };
    if let Some(reset) = began.filter(|&began| began > cluster.usage.reset) {
        cluster.usage = Usage { as_of: now, reset, ..Usage::default() };
    }
}

/// For a configuration that has just been put in force.
pub(crate) fn follow_config(tx: &mut Transaction) -> Result<()> {
    if tx.cluster.config.priority.usage_reset == Some(ResetPeriod::Now) {
        tx.cluster.usage = Usage { as_of: tx.now, reset: tx.now, ..Usage::default() };
    }
    store_zone(tx)
}

/// A configuration that an earlier release loaded has no zone yet.
pub(crate) fn ensure_zone(tx: &mut Transaction) -> Result<()> {
    match (tx.cluster.config.priority.usage_reset, &tx.clock.usage_reset_zone) {
        (Some(_), None) => store_zone(tx),
        _ => Ok(()),
    }
}

fn store_zone(tx: &mut Transaction) -> Result<()> {
    // A reset that has fallen due may so far have been made only in memory.
    tx.store.put_document(&tx.cluster.usage)?;
    let zone = tx.cluster.config.priority.usage_reset.map(|_| date::local_zone(tx.now, tx.now));
    tx.set_clock(Clock { usage_reset_zone: zone, ..tx.clock.clone() })
}

/// The midnight at which the period that holds `now` began. Weeks begin on Sunday.
fn start_of(period: ResetPeriod, zone: &TimeZone, now: Timestamp) -> Option<Timestamp> {
    let WallTime(Seconds(wall)) = zone.wall_time(now);
    let today = DateTime::from_timestamp(wall, 0)?.date_naive();
    let first_of = |month| NaiveDate::from_ymd_opt(today.year(), month, 1);
    let day = match period {
        ResetPeriod::Now => return None,
        ResetPeriod::Daily => today,
        ResetPeriod::Weekly => {
            today.checked_sub_days(Days::new(today.weekday().num_days_from_sunday().into()))?
        }
        ResetPeriod::Monthly => first_of(today.month())?,
        ResetPeriod::Quarterly => first_of(today.month0() / 3 * 3 + 1)?,
        ResetPeriod::Yearly => first_of(1)?,
    };
    Some(zone.moment(WallTime(Seconds(day.and_time(NaiveTime::MIN).and_utc().timestamp()))))
}
