//! Which jobs a report counts, and how it groups them.

use std::ops::Range;

use slotline_model::{Job, Seconds, Timestamp};

use crate::info::ListingContext;

#[derive(Default)]
pub struct Conditions {
    pub period: Range<Timestamp>,
    pub clusters: Vec<String>,
    pub users: Vec<String>,
    pub accounts: Vec<String>,
    pub qoses: Vec<String>,
    pub keys: Vec<String>,
    pub format: Option<String>,
    pub tree: bool,
    /// One line for each user, whatever their accounts.
    pub group: bool,
    pub top: usize,
}

impl Conditions {
    pub(super) fn covers(&self, context: &ListingContext) -> bool {
        self.clusters.is_empty() || self.clusters.contains(&context.config.cluster_name)
    }

    /// How much of this span the report covers.
    pub(super) fn within(
        &self,
        start: Timestamp,
        end: Timestamp,
        context: &ListingContext,
    ) -> Seconds {
        let length = end.min(self.period.end) - start.max(self.period.start);
        if self.covers(context) { length.max(Seconds::ZERO) } else { Seconds::ZERO }
    }

    /// For how long a job ran in the period. When it was suspended is not kept, so that time is
    /// taken off evenly.
    pub(super) fn seconds_of(&self, job: &Job, context: &ListingContext) -> f64 {
        let Some(start) = job.started() else { return 0.0 };
        let end = job.ended.unwrap_or(context.now);
        let active = job.elapsed(context.now).0 as f64 / (end - start).0.max(1) as f64;
        self.within(start, end, context).0 as f64 * active
    }

    /// `ancestry` is the job's account and those above it.
    pub(super) fn admits<'a>(
        &self,
        job: &Job,
        mut ancestry: impl Iterator<Item = &'a str>,
    ) -> bool {
        let passes = |list: &[String], own: Option<&String>| {
            list.is_empty() || own.is_some_and(|it| list.contains(it))
        };
        passes(&self.users, Some(&job.owner.name))
            && passes(&self.qoses, Some(&job.ask.qos))
            && passes(&self.keys, job.details.wckey.as_ref())
            && (self.accounts.is_empty()
                || ancestry.any(|own| self.accounts.iter().any(|it| it == own)))
    }
}
