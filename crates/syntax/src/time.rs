//! Lengths of time: `90`, `1:30:00`, `2-12`. Moments are in [`date`](crate::date).

use nom::Parser;
use nom::character::complete::{char, u32 as number};
use nom::combinator::opt;
use nom::multi::separated_list1;
use nom::sequence::terminated;
use slotline_model::{Seconds, TimeLimit};

use crate::{Invalid, whole};

/// `M`, `M:S`, `H:M:S`, `D-H`, `D-H:M` or `D-H:M:S`, to the second.
pub fn parse_length(text: &str) -> Result<Seconds, Invalid> {
    let fields = (opt(terminated(number, char('-'))), separated_list1(char(':'), number));
    let length = fields.map_opt(|(days, fields)| {
        let units: &[i64] = match (days, fields.len()) {
            (None, 1 | 2) => &[60, 1],
            (_, 1..=3) => &[3600, 60, 1],
            _ => return None,
        };
        let rest: i64 = fields.iter().zip(units).map(|(&n, unit)| i64::from(n) * unit).sum();
        Some(Seconds(i64::from(days.unwrap_or(0)) * Seconds::DAY.0 + rest))
    });
    whole(length, text, "a length of time, such as 30, 1:30:00 or 2-12")
}

/// A length rounded up to whole minutes, or `UNLIMITED`, `INFINITE` or `-1`. Zero stays zero.
pub fn parse_limit(text: &str) -> Result<TimeLimit, Invalid> {
    if ["unlimited", "infinite", "-1"].iter().any(|word| word.eq_ignore_ascii_case(text)) {
        return Ok(TimeLimit::Unlimited);
    }
    parse_length(text).map(|length| TimeLimit::minutes(length.minutes()))
}

/// A job's limit, where zero also means none.
pub fn parse_job_limit(text: &str) -> Result<TimeLimit, Invalid> {
    let limit = parse_limit(text)?;
    Ok(if limit == TimeLimit::minutes(0) { TimeLimit::Unlimited } else { limit })
}

fn fields(length: Seconds) -> (u64, u64, u64, u64) {
    let total = length.unsigned();
    (total / 86_400, total / 3600 % 24, total / 60 % 60, total % 60)
}

/// `00:05:00` or `1-02:00:00`, as scontrol and sacct print a length.
pub fn write(length: Seconds) -> String {
    match fields(length) {
        (0, hours, minutes, seconds) => format!("{hours:02}:{minutes:02}:{seconds:02}"),
        (days, hours, minutes, seconds) => format!("{days}-{hours:02}:{minutes:02}:{seconds:02}"),
    }
}

/// `5:00` or `1:30:00`, as squeue and sinfo print a length.
pub fn write_short(length: Seconds) -> String {
    match fields(length) {
        (0, 0, minutes, seconds) => format!("{minutes}:{seconds:02}"),
        (0, hours, minutes, seconds) => format!("{hours}:{minutes:02}:{seconds:02}"),
        _ => write(length),
    }
}

pub fn write_limit(limit: TimeLimit) -> String {
    limit.length().map_or_else(|| "UNLIMITED".into(), write)
}

/// CPU time, which has milliseconds while it is under an hour: `00:00.026`.
pub fn write_micros(micros: u64) -> String {
    let length = Seconds((micros / 1_000_000).cast_signed());
    match (fields(length), micros / 1000 % 1000) {
        ((0, 0, minutes, seconds), millis @ 1..) => {
            format!("{minutes:02}:{seconds:02}.{millis:03}")
        }
        _ => write(length),
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn the_fields_mean_what_their_count_says() {
        let minutes = [("90", 90), ("5:01", 6), ("0:99:99", 101), ("1-12", 2160), ("0-00:10", 10)];
        for (text, expected) in minutes {
            assert_eq!(parse_limit(text), Ok(TimeLimit::minutes(expected)), "{text}");
        }
        assert_eq!(parse_job_limit("0"), Ok(TimeLimit::Unlimited));
        for text in ["", "1h", "1.5", "1:2:3:4", "1-", "99999999999"] {
            assert!(parse_limit(text).is_err(), "{text}");
        }
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn both_forms_read_back(length in (0..400_000i64).prop_map(Seconds)) {
            prop_assert_eq!(parse_length(&write(length)), Ok(length));
            prop_assert_eq!(parse_length(&write_short(length)), Ok(length));
        }
    }
}
