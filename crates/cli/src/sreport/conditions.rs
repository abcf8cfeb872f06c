//! The words after a report's name.

use std::ops::Range;

use slotline_model::{Job, Seconds, Timestamp};
use slotline_runtime::host;
use slotline_syntax::date::{self, Toward};

use crate::keyword::{Setting, by_keyword};
use crate::program::Stop;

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
    pub fn read(words: &[String]) -> Result<Self, Stop> {
        let (now, mut it) = (host::now(), Self { top: 10, ..Self::default() });
        let today = date::midnight(now);
        it.period = date::midnight(today - Seconds(1))..today;
        for setting in Setting::all(words) {
            let moment = || date::parse(setting.value, now, Toward::Past).map_err(Stop::plain);
            let unknown = || Stop::plain(format_args!(" Unknown condition: {setting}"));
            by_keyword! { setting.key;
                "Start" | "StartTime" => it.period.start = moment()?,
                "End" | "EndTime" => it.period.end = moment()?,
                "Users" => it.users.extend(setting.names()),
                "Accounts" => it.accounts.extend(setting.lowered()),
                "Clusters" => it.clusters.extend(setting.lowered()),
                "QOS" => it.qoses.extend(setting.lowered()),
                "WCKeys" => it.keys.extend(setting.names()),
                "Format" => it.format = setting.filled(),
                "Tree" => it.tree = true,
                "Group" => it.group = true,
                "TopCount" => it.top = setting.value.parse().map_err(|_| unknown())?,
                "All_Clusters" | "where" => {},
                _ => return Err(unknown()),
            }
        }
        // As in Slurm, a period is at least an hour long.
        it.period.end = it.period.end.max(it.period.start + Seconds::HOUR);
        Ok(it)
    }

    /// `ancestry` is the job's account and those above it.
    pub fn admits<'a>(&self, job: &Job, mut ancestry: impl Iterator<Item = &'a str>) -> bool {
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
