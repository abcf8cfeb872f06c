//! Which jobs a report counts, and how it groups them.

use std::ops::Range;

use slotline_model::{Job, Timestamp};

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
