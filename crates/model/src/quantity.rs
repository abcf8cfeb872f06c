//! Time and memory, with their units in their types.

use std::ops::{Add, AddAssign, Sub};

use serde::{Deserialize, Serialize};

/// Seconds since the Unix epoch.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize,
)]
pub struct Timestamp(pub i64);

impl Timestamp {
    /// Later than anything that will happen. Adding to it leaves it as it is.
    pub const NEVER: Self = Self(i64::MAX);
}

/// A length of time.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize,
)]
pub struct Seconds(pub i64);

impl Seconds {
    pub const ZERO: Self = Self(0);
    pub const MINUTE: Self = Self(60);
    pub const HOUR: Self = Self(3600);
    pub const DAY: Self = Self(86_400);
    pub const WEEK: Self = Self(7 * 86_400);
    pub const YEAR: Self = Self(365 * 86_400);

    pub const fn from_minutes(minutes: i64) -> Self {
        Self(minutes.saturating_mul(60))
    }

    /// Whole minutes, rounded up.
    pub const fn minutes(self) -> i64 {
        self.0.saturating_add(59).div_euclid(60)
    }

    /// The count of seconds, with a negative length as none.
    pub const fn unsigned(self) -> u64 {
        if self.0 < 0 { 0 } else { self.0.unsigned_abs() }
    }
}

impl Add<Seconds> for Timestamp {
    type Output = Self;

    fn add(self, length: Seconds) -> Self {
        Self(self.0.saturating_add(length.0))
    }
}

impl Sub<Seconds> for Timestamp {
    type Output = Self;

    fn sub(self, length: Seconds) -> Self {
        Self(self.0.saturating_sub(length.0))
    }
}

impl Sub for Timestamp {
    type Output = Seconds;

    fn sub(self, earlier: Self) -> Seconds {
        Seconds(self.0.saturating_sub(earlier.0))
    }
}

impl Add for Seconds {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self(self.0.saturating_add(other.0))
    }
}

impl AddAssign for Seconds {
    fn add_assign(&mut self, other: Self) {
        *self = *self + other;
    }
}

impl Sub for Seconds {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        Self(self.0.saturating_sub(other.0))
    }
}

/// How long something may run. Every limited length sorts before `Unlimited`.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize,
)]
pub enum TimeLimit {
    Limited(Seconds),
    #[default]
    Unlimited,
}

impl TimeLimit {
    pub const fn minutes(minutes: i64) -> Self {
        Self::Limited(Seconds::from_minutes(minutes))
    }

    pub const fn length(self) -> Option<Seconds> {
        match self {
            Self::Limited(length) => Some(length),
            Self::Unlimited => None,
        }
    }

    /// The length to plan with: a year where there is no limit.
    pub fn planned(self) -> Seconds {
        self.length().unwrap_or(Seconds::YEAR)
    }
}

/// An amount of memory or disk.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize,
)]
pub struct Mebibytes(pub u64);

impl Mebibytes {
    pub const fn times(self, count: u64) -> Self {
        Self(self.0.saturating_mul(count))
    }

    pub const fn bytes(self) -> u64 {
        self.0.saturating_mul(1 << 20)
    }
}
