//! A time zone as data, so that every process reads a wall clock alike, whatever its own `TZ`.

use serde::{Deserialize, Serialize};

use crate::{Seconds, Timestamp, sparse};

sparse! {
    /// A zone's offsets from UTC over some span of years. The default is UTC.
    pub struct TimeZone {
        /// In order.
        pub changes: Vec<OffsetChange>,
        /// After the last change.
        pub offset: Seconds,
    }
}

/// A moment at which the clocks change, and the offset until then.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct OffsetChange(pub Timestamp, pub Seconds);

/// What a wall clock reads, counted from its own midnight of 1 January 1970.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct WallTime(pub Seconds);

impl WallTime {
    pub(crate) fn later_by(self, length: Seconds) -> Self {
        Self(self.0 + length)
    }

    pub(crate) fn is_weekend(self) -> bool {
        // The epoch fell on a Thursday.
        matches!(self.0.0.div_euclid(Seconds::DAY.0).rem_euclid(7), 2 | 3)
    }
}

impl TimeZone {
    pub fn wall_time(&self, moment: Timestamp) -> WallTime {
        let passed = self.changes.partition_point(|change| change.0 <= moment);
        WallTime(Seconds(moment.0) + self.offset_after(passed))
    }

    /// The first moment at which the clocks read so. A time that they skip is taken as if they had
    /// not yet changed, so 02:30 becomes 03:30.
    pub fn moment(&self, wall: WallTime) -> Timestamp {
        let reading = Timestamp(wall.0.0);
        let passed = self.changes.partition_point(|change| change.0 + change.1 <= reading);
        let moment = reading - self.offset_after(passed);
        match self.changes[..passed].last() {
            Some(&OffsetChange(changed, before)) if moment < changed => reading - before,
            _ => moment,
        }
    }

    fn offset_after(&self, changes: usize) -> Seconds {
        self.changes.get(changes).map_or(self.offset, |change| change.1)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_skipped_time_comes_later_and_a_repeated_one_comes_once() {
        // The clocks go from 100 to 110, and later from 210 back to 200.
        let changes =
            [(100, 0), (200, 10)].map(|(at, was)| OffsetChange(Timestamp(at), Seconds(was)));
        let zone = TimeZone { changes: changes.into(), offset: Seconds::ZERO };
        let moments = [99, 105, 110, 205, 210].map(|it| zone.moment(WallTime(Seconds(it))).0);
        assert_eq!(moments, [99, 105, 100, 195, 210]);
        assert_eq!(
            [99, 100, 199, 200].map(|it| zone.wall_time(Timestamp(it)).0.0),
            [99, 110, 209, 200]
        );
    }
}
