//! The few times and marks that the cluster as a whole keeps.

use std::ops::Range;

use chrono::{DateTime, Datelike, Days, NaiveDate, NaiveTime};
use serde::{Deserialize, Serialize};
use slotline_model::{
    AttributesId, Cluster, JobId, ResetPeriod, Seconds, TimeZone, Timestamp, Usage, WallTime,
};
use slotline_store::Document;
use slotline_syntax::date;

use crate::hooks::HookMarks;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Clock {
    pub wake_at: Option<Timestamp>,
    pub founded: Timestamp,
    pub configured: Timestamp,
    pub purged: Timestamp,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub usage_reset_zone: Option<TimeZone>,
    /// Lower ids were given before a backup was restored.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub least_job_id: Option<JobId>,
    /// Of the last command that submitted a job or started a supervisor.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub submitter: Option<AttributesId>,
    /// A live job or a supervisor may have others.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub mixed: bool,
    /// So many kinds of job waited at the last pass that submissions share the next.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub crowded: bool,
    /// Of the jobs that are held until a process comes that can start them.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub deferred: Vec<AttributesId>,
    /// Where the monotonic clock's zero lay when running jobs' times were last put right.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub monotonic_epoch: Option<Timestamp>,
    /// From the last probe of the GPUs until one that finds them lacking may be repeated.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub gpus_resting: Option<Range<Timestamp>>,
    #[serde(skip_serializing_if = "HookMarks::is_empty")]
    pub hooks: HookMarks,
    /// Their document is read only if so.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub has_triggers: bool,
    /// When `sdiag --reset` was last run, and the id of the first job after that.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub statistics_reset: Option<(Timestamp, JobId)>,
}

impl Document for Clock {
    const NAME: &str = "clock";
}

impl Clock {
    /// Forgets all usage if a period has begun since it was last forgotten.
    pub(crate) fn reset_usage_if_due(&self, cluster: &mut Cluster, now: Timestamp) {
        let Some(period) = cluster.config.priority.usage_reset else { return };
        let began = match &self.usage_reset_zone {
            Some(zone) => start_of(period, zone, now).filter(|&began| began > self.configured),
            None => start_of(period, &date::local_zone(now, now), now),
        };
        if let Some(reset) = began.filter(|&began| began > cluster.usage.reset) {
            cluster.usage = Usage { as_of: now, reset, ..Usage::default() };
        }
    }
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
