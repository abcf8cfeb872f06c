//! Advance reservations: resources set aside for a time.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use serde::{Deserialize, Serialize};

use crate::{Access, Seconds, Timestamp, sparse};

sparse! {
    pub struct Reservation {
        pub name: String,
        /// Of the current occurrence, or else the next, if it repeats.
        pub start: Timestamp,
        pub duration: Seconds,
        /// In the cluster's order.
        pub nodes: Vec<ReservedNode>,
        pub licenses: BTreeMap<String, u64>,
        pub partition: Option<String>,
        pub features: Option<String>,
        pub users: Access,
        pub accounts: Access,
        pub groups: Vec<String>,
        pub qoses: Access,
        pub partitions: Access,
        pub flags: BTreeSet<ReservationFlag>,
        pub comment: Option<String>,
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ReservedNode {
    pub name: String,
    /// None is the whole node.
    pub cpus: Option<u32>,
}

/// In the order that Slurm prints them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum ReservationFlag {
    Maintenance,
    /// Its jobs may also use other nodes and other times.
    Flex,
    Overlap,
    IgnoreJobs,
    Hourly,
    Daily,
    Weekday,
    Weekend,
    Weekly,
    /// Its nodes were given by name.
    SpecificNodes,
    AllNodes,
    /// Its jobs may use any node: it reserves licenses.
    AnyNodes,
    /// Its nodes are never swapped for others, which is true of every reservation here.
    Static,
    PartitionNodes,
    /// It goes away once no job is left that uses it.
    PurgeWhenDone,
    /// Its pending jobs run as ordinary ones after it ends, instead of being held.
    NoHoldJobsAfter,
    /// Jobs that may use it do so without naming it.
    Magnetic,
    /// Its users may delete it.
    UserDelete,
}

impl Reservation {
    /// How far ahead the plan knows of a reservation that repeats.
    const OCCURRENCES: usize = 400;

    pub fn has(&self, flag: ReservationFlag) -> bool {
        self.flags.contains(&flag)
    }

    pub fn end(&self) -> Timestamp {
        self.start + self.duration
    }

    pub fn is_active(&self, now: Timestamp) -> bool {
        self.occurrences(now).next().is_some_and(|window| window.contains(&now))
    }

    /// The windows that have not ended by `now`, in order.
    pub fn occurrences(&self, now: Timestamp) -> impl Iterator<Item = Range<Timestamp>> {
        use ReservationFlag::{Daily, Hourly, Weekday, Weekend, Weekly};
        let period = self.flags.iter().find_map(|flag| match flag {
            Hourly => Some(Seconds::HOUR),
            Daily | Weekday | Weekend => Some(Seconds::DAY),
            Weekly => Some(Seconds::WEEK),
            _ => None,
        });
        let passed = period.map_or(0, |period| (now - self.end()).0.max(0) / period.0 * period.0);
        let on_its_day = |start: &Timestamp| {
            // The epoch fell on a Thursday.
            let weekend = matches!(start.0.div_euclid(Seconds::DAY.0).rem_euclid(7), 2 | 3);
            !self.has(if weekend { Weekday } else { Weekend })
        };
        std::iter::successors(Some(self.start + Seconds(passed)), move |&at| Some(at + period?))
            .take(Self::OCCURRENCES)
            .filter(on_its_day)
            .map(|start| start..start + self.duration)
            .filter(move |window| window.end > now)
    }
}
