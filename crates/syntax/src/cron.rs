//! scrontab's files, and the five fields of cron that say when an entry runs.

use chrono::{DateTime, Datelike};
use slotline_model::{Seconds, TimeZone, Timestamp, WallTime};

use crate::{Invalid, directives, lookup};

const SHORTHANDS: &[(&str, &str)] = &[
    ("@yearly", "0 0 1 1 *"),
    ("@annually", "0 0 1 1 *"),
    ("@monthly", "0 0 1 * *"),
    ("@weekly", "0 0 * * 0"),
    ("@daily", "0 0 * * *"),
    ("@midnight", "0 0 * * *"),
    ("@hourly", "0 * * * *"),
    ("@elevenses", "0 11 * * *"),
    ("@fika", "0 15 * * *"),
    ("@teatime", "0 16 * * *"),
];
const MONTHS: &[&str] =
    &["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"];
const WEEKDAYS: &[&str] = &["sun", "mon", "tue", "wed", "thu", "fri", "sat"];
/// A 29 February comes within so many days.
const HORIZON_DAYS: i64 = 8 * 366;

/// Each field has a bit for each of its values.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Schedule {
    minutes: u64,
    hours: u64,
    days: u64,
    months: u64,
    weekdays: u64,
    /// Both the day of the month and that of the week are restricted, so either will do.
    either_day: bool,
}

/// `1-5,30` or `8-17/2`. `names` stand for the values from `least` on.
fn field(text: &str, least: u32, most: u32, names: &[&str]) -> Option<u64> {
    let value = |word: &str| {
        let named = (least..).zip(names).find(|it| it.1.eq_ignore_ascii_case(word));
        named.map(|it| it.0).or(word.parse().ok()).filter(|it| (least..=most).contains(it))
    };
    text.split(',').try_fold(0, |bits, item| {
        let (span, step) =
            item.split_once('/').map_or((item, None), |(span, step)| (span, Some(step)));
        let (first, last) = match span.split_once('-') {
            _ if span == "*" => (least, most),
            Some((first, last)) => (value(first)?, value(last)?),
            None => (value(span)?, if step.is_some() { most } else { value(span)? }),
        };
        let step =
            step.map_or(Some(1), |it| it.parse().ok()).filter(|&it| it > 0 && first <= last)?;
        Some((first..=last).step_by(step).fold(bits, |bits, it| bits | 1 << it))
    })
}

impl Schedule {
    pub fn parse(text: &str) -> Result<Self, Invalid> {
        let words = Vec::from_iter(lookup(SHORTHANDS, text).unwrap_or(text).split_whitespace());
        let read = || {
            let [minutes, hours, days, months, weekdays] = words[..] else { return None };
            let with_both_sundays = field(weekdays, 0, 7, WEEKDAYS)?;
            Some(Self {
                minutes: field(minutes, 0, 59, &[])?,
                hours: field(hours, 0, 23, &[])?,
                days: field(days, 1, 31, &[])?,
                months: field(months, 1, 12, MONTHS)?,
                weekdays: with_both_sundays | with_both_sundays >> 7,
                either_day: !days.starts_with('*') && !weekdays.starts_with('*'),
            })
        };
        read().ok_or_else(|| {
            Invalid::new(text, "a minute, hour, day, month and weekday, or a word such as @daily")
        })
    }

    /// None if no date ever matches. A time that the clocks repeat comes once.
    pub fn next_after(&self, now: Timestamp, zone: &TimeZone) -> Option<Timestamp> {
        let today = zone.wall_time(now).0.0.div_euclid(Seconds::DAY.0);
        let midnights = (today..today + HORIZON_DAYS).map(|day| day * Seconds::DAY.0);
        let minutes = || {
            (0..24 * 60).filter(|it| self.hours >> (it / 60) & self.minutes >> (it % 60) & 1 == 1)
        };
        midnights.filter(|&it| self.has_day(it)).find_map(|midnight| {
            let moments = minutes().map(|it| zone.moment(WallTime(Seconds(midnight + it * 60))));
            moments.filter(|&it| it > now).min()
        })
    }

    fn has_day(&self, midnight: i64) -> bool {
        let Some(date) = DateTime::from_timestamp(midnight, 0) else { return false };
        let has = |bits: u64, value: u32| bits >> value & 1 == 1;
        let (day, weekday) =
            (has(self.days, date.day()), has(self.weekdays, date.weekday().num_days_from_sunday()));
        has(self.months, date.month())
            && if self.either_day { day || weekday } else { day && weekday }
    }
}

#[derive(Debug, PartialEq, Eq)]
pub struct Entry {
    /// From 1.
    pub line: usize,
    pub schedule: String,
    pub command: String,
    /// The words of the `#SCRON` lines since the entry before.
    pub options: Vec<String>,
    /// The lines above it that set a variable.
    pub assignments: Vec<String>,
}

/// An error has the number of its line.
pub fn parse(text: &str) -> Result<Vec<Entry>, (usize, Invalid)> {
    let (mut entries, mut options, mut assignments) = (Vec::new(), Vec::new(), Vec::new());
    for (line, text) in (1..).zip(text.lines().map(str::trim)) {
        if let Some(words) = text.strip_prefix("#SCRON") {
            let words = directives::split(words.as_bytes())
                .or(Err((line, Invalid::new(text, "options with matching quotes"))))?;
            options.extend(words.iter().map(ToString::to_string));
        } else if is_assignment(text) {
            assignments.push(text.to_owned());
        } else if !text.is_empty() && !text.starts_with('#') {
            let fields = if text.starts_with('@') { 1 } else { 5 };
            let rest = (0..fields).fold(text, |rest, _| {
                rest.trim_start_matches(|it: char| !it.is_whitespace()).trim_start()
            });
            let schedule = text[..text.len() - rest.len()].trim_end();
            Schedule::parse(schedule).map_err(|cause| (line, cause))?;
            if rest.is_empty() {
                return Err((line, Invalid::new(text, "a time and then a command")));
            }
            let (options, assignments) = (std::mem::take(&mut options), assignments.clone());
            entries.push(Entry {
                line,
                schedule: schedule.into(),
                command: rest.into(),
                options,
                assignments,
            });
        }
    }
    Ok(entries)
}

fn is_assignment(line: &str) -> bool {
    let is_name = |name: &str| {
        name.starts_with(|it: char| !it.is_ascii_digit())
            && name.chars().all(|it| it.is_ascii_alphanumeric() || it == '_')
    };
    line.split_once('=').is_some_and(|(name, _)| is_name(name))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use slotline_model::OffsetChange;

    use super::*;

    fn next(schedule: &str, now: &str, zone: &TimeZone) -> Option<String> {
        let now = Timestamp(DateTime::parse_from_rfc3339(now).unwrap().timestamp());
        let next = Schedule::parse(schedule).unwrap().next_after(now, zone)?;
        Some(DateTime::from_timestamp(next.0, 0)?.format("%F %R").to_string())
    }

    #[test]
    fn each_field_has_its_say() {
        for (schedule, expected) in [
            ("1-5,30 8-17/2 * * wed", Some("2030-01-02 08:01")),
            ("* * * * *", Some("2030-01-01 12:01")),
            ("@weekly", Some("2030-01-06 00:00")),
            ("0 0 * * 7", Some("2030-01-06 00:00")),
            ("0 0 20 * fri", Some("2030-01-04 00:00")),
            ("0 0 29 feb *", Some("2032-02-29 00:00")),
            ("0 0 30 2 *", None),
        ] {
            let found = next(schedule, "2030-01-01T12:00:00Z", &TimeZone::default());
            assert_eq!(found.as_deref(), expected, "{schedule}");
        }
    }

    #[test]
    fn a_time_that_the_clocks_skip_or_repeat_comes_once() {
        // Berlin: 2030-03-31 01:00 and 2030-10-27 01:00, in UTC.
        let changes = [(1_901_149_200, 3600), (1_919_293_200, 7200)];
        let changes = changes.map(|(at, was)| OffsetChange(Timestamp(at), Seconds(was))).into();
        let zone = TimeZone { changes, offset: Seconds::HOUR };
        assert_eq!(next("30 2 * * *", "2030-03-31T00:00:00Z", &zone).unwrap(), "2030-03-31 01:30");
        assert_eq!(next("30 2 * * *", "2030-10-27T00:30:00Z", &zone).unwrap(), "2030-10-28 01:30");
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn the_next_time_is_the_first_that_matches(minute in 0..60i64, step in 1..24i64, now in 0..4_000_000_000i64) {
            let schedule = Schedule::parse(&format!("{minute} */{step} * * *")).unwrap();
            let first = (now / 60 + 1..).find(|it| it % 60 == minute && it / 60 % 24 % step == 0);
            prop_assert_eq!(schedule.next_after(Timestamp(now), &TimeZone::default()), first.map(|it| Timestamp(it * 60)));
        }

        #[test]
        fn every_entry_has_a_schedule(text in "(([0-9*]{1,2}([-/,][0-9]{1,2})? ){5}|@daily |#SCRON |é=)[a-z' ]{0,4}\n") {
            for entry in parse(&text).unwrap_or_default() {
                prop_assert!(Schedule::parse(&entry.schedule).is_ok() && !entry.command.is_empty());
            }
        }
    }
}
