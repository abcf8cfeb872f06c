//! Advance reservations: resources set aside for a time.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use serde::{Deserialize, Serialize};

use crate::{Access, DeviceGrant, Seconds, TimeZone, Timestamp, sparse};

sparse! {
    pub struct Reservation {
        pub name: String,
        /// Of its first occurrence. A listing has the current one here, or else the next.
        pub start: Timestamp,
        pub duration: Seconds,
        /// Whose wall clock it repeats by. With none, that of UTC.
        pub zone: Option<TimeZone>,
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
    /// The GPUs that only the reservation's jobs may have.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub gpus: Vec<DeviceGrant>,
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

    /// Whether it repeats after so many days, which are not all of one length.
    pub fn follows_wall_clock(&self) -> bool {
        self.period().is_some_and(|period| period >= Seconds::DAY)
    }

    /// The windows that have not ended by `now`, in order.
    pub fn occurrences(&self, now: Timestamp) -> impl Iterator<Item = Range<Timestamp>> {
        use ReservationFlag::{Weekday, Weekend};
        static UTC: TimeZone = TimeZone { changes: Vec::new(), offset: Seconds::ZERO };
        let zone = self.zone.as_ref().filter(|_| self.follows_wall_clock()).unwrap_or(&UTC);
        let (start, end) = (zone.wall_time(self.start), zone.wall_time(self.end()));
        let period = self.period();
        let passed = period.map_or(0, |period| (now - self.end()).0.max(0) / period.0 * period.0);
        let window = move |shift: Seconds| {
            let window = zone.moment(start.later_by(shift))..zone.moment(end.later_by(shift));
            match shift {
                Seconds::ZERO => self.start..self.end(),
                // It lies in an hour that the clocks skip or repeat.
                _ if window.is_empty() => window.start..window.start + self.duration,
                _ => window,
            }
        };
        std::iter::successors(Some(Seconds(passed)), move |&shift| Some(shift + period?))
            .take(Self::OCCURRENCES)
            .filter(move |&shift| {
                !self.has(if start.later_by(shift).is_weekend() { Weekday } else { Weekend })
            })
            .map(window)
            .filter(move |window| window.end > now)
    }

    fn period(&self) -> Option<Seconds> {
        use ReservationFlag::{Daily, Hourly, Weekday, Weekend, Weekly};
        self.flags.iter().find_map(|flag| match flag {
            Hourly => Some(Seconds::HOUR),
            Daily | Weekday | Weekend => Some(Seconds::DAY),
            Weekly => Some(Seconds::WEEK),
            _ => None,
        })
    }
}
