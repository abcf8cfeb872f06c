//! Moments in local time: `now+2hours`, `teatime`, `2030-01-31T10:00`, and `SLURM_TIME_FORMAT`.

use std::fmt::Write;

use chrono::{DateTime, Datelike, Days, Local, NaiveDate, NaiveTime, TimeZone};
use nom::Parser;
use nom::branch::alt;
use nom::bytes::complete::{tag_no_case, take_while, take_while_m_n};
use nom::character::complete::{alpha0, alpha1, char, i64 as integer, one_of, space0};
use nom::combinator::{not, opt, peek};
use nom::multi::many0;
use nom::sequence::{preceded, terminated};
use slotline_model::{OffsetChange, Seconds, Timestamp};

use crate::{Parsed, abbreviates, lookup};

/// Its text is the line that Slurm prints.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("Invalid time specification (pos={position}): {text}")]
pub struct InvalidDate {
    position: usize,
    text: String,
}

/// Which way to look for a time of day that has no date, or a date that has no year.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Toward {
    Future,
    Past,
}

#[derive(Clone, Copy)]
enum Token {
    Exactly(Timestamp),
    Time(NaiveTime),
    Date { year: Option<i32>, month: u32, day: u32 },
    DaysAhead(u64),
}

fn digits<'a>(least: usize, most: usize) -> impl FnMut(&'a str) -> Parsed<'a, u32> {
    move |input| {
        let run = take_while_m_n(least, most, |letter: char| letter.is_ascii_digit());
        run.map_res(str::parse).parse(input)
    }
}

fn offset(input: &str) -> Parsed<'_, Seconds> {
    let units =
        [("seconds", 1), ("minutes", 60), ("hours", 3600), ("days", 86_400), ("weeks", 604_800)];
    let unit = alpha0.map_opt(|word| units.iter().find(|unit| abbreviates(word, unit.0, 0)));
    let length = (peek(one_of("+-")), integer, unit);
    length.map_opt(|(_, count, unit)| count.checked_mul(unit.1).map(Seconds)).parse(input)
}

fn time_of_day(input: &str) -> Parsed<'_, Token> {
    let field = || preceded(char(':'), digits(2, 2));
    let half = preceded(space0, alt((tag_no_case("am").map(|_| 0), tag_no_case("pm").map(|_| 12))));
    let time = (digits(1, 2), opt(field()), opt(field()), opt(half));
    time.map_opt(|(hour, minute, second, half)| {
        let hour = match half {
            Some(half) if hour <= 12 => hour % 12 + half,
            None if minute.is_some() => hour,
            _ => return None,
        };
        NaiveTime::from_hms_opt(hour, minute.unwrap_or(0), second.unwrap_or(0)).map(Token::Time)
    })
    .parse(input)
}

fn date(input: &str) -> Parsed<'_, Token> {
    let iso = (digits(4, 4), char('-'), digits(2, 2), char('-'), digits(2, 2))
        .map(|(year, _, month, _, day)| (month, day, Some(year)));
    let year = || terminated(digits(2, 2), not(char(':'))).map(|year| 2000 + year);
    let (month, day) = (digits(1, 2), preceded(one_of("/."), digits(1, 2)));
    let separated = (month, day, opt(preceded(one_of("/."), year())));
    let joined = (digits(2, 2), digits(2, 2), opt(year()));
    alt((iso, separated, joined))
        .map(|(month, day, year)| Token::Date { year: year.map(u32::cast_signed), month, day })
        .parse(input)
}

fn word(input: &str) -> Parsed<'_, Token> {
    let hours = [("midnight", 0), ("elevenses", 11), ("noon", 12), ("fika", 15), ("teatime", 16)];
    let time = |word| NaiveTime::from_hms_opt(lookup(&hours, word)?, 0, 0).map(Token::Time);
    let day = |word| lookup(&[("today", 0), ("tomorrow", 1)], word).map(Token::DaysAhead);
    alpha1.map_opt(|word| time(word).or_else(|| day(word))).parse(input)
}

fn tokens(input: &str, now: Timestamp) -> Parsed<'_, Vec<Token>> {
    let relative = preceded(tag_no_case("now"), opt(offset))
        .map(move |offset| Token::Exactly(now + offset.unwrap_or_default()));
    let epoch = preceded(tag_no_case("uts"), integer).map(|at| Token::Exactly(Timestamp(at)));
    let gap = take_while(|letter| matches!(letter, ' ' | '\t' | '-' | 'T'));
    many0(terminated(alt((relative, epoch, word, time_of_day, date)), gap)).parse(input)
}

fn local(moment: Timestamp) -> Option<DateTime<Local>> {
    Local.timestamp_opt(moment.0, 0).single()
}

/// This process's time zone, from a year before one moment until 40 years after another.
pub fn local_zone(from: Timestamp, to: Timestamp) -> slotline_model::TimeZone {
    let offset =
        |at| Seconds(local(Timestamp(at)).map_or(0, |it| it.offset().local_minus_utc().into()));
    // No zone has changed its clocks and changed them back within it.
    let (step, year) = (Seconds::WEEK.0, Seconds::YEAR.0);
    let [from, to] = [from, to].map(|moment| moment.0.clamp(0, 10_000 * year));
    let (mut changes, mut current) = (Vec::new(), offset(from - year));
    for probe in (from - year..to + 40 * year).step_by(step as usize) {
        let (mut before, mut after) = (probe - step, probe);
        if offset(probe) != current {
            while after - before > 1 {
                let middle = before.midpoint(after);
                *(if offset(middle) == current { &mut before } else { &mut after }) = middle;
            }
            changes.push(OffsetChange(Timestamp(after), current));
            current = offset(probe);
        }
    }
    slotline_model::TimeZone { changes, offset: current }
}

fn at(day: NaiveDate, time: NaiveTime) -> Option<Timestamp> {
    let civil = day.and_time(time);
    // A time that the clocks skip in spring means the one an hour later.
    let moment = Local.from_local_datetime(&civil).earliest();
    let later = || Local.from_local_datetime(&(civil + chrono::TimeDelta::hours(1))).earliest();
    moment.or_else(later).map(|moment| Timestamp(moment.timestamp()))
}

fn resolve(tokens: &[Token], now: Timestamp, toward: Toward) -> Option<Timestamp> {
    let today = local(now)?.date_naive();
    let ahead = toward == Toward::Future;
    let (mut day, mut time) = (None, None);
    for &token in tokens {
        match token {
            Token::Exactly(moment) => return local(moment).map(|_| moment),
            Token::Time(given) => time = Some(given),
            Token::DaysAhead(days) => day = today.checked_add_days(Days::new(days)),
            Token::Date { year, month, day: of_month } => {
                let shift = match (month, of_month).cmp(&(today.month(), today.day())) {
                    std::cmp::Ordering::Less if ahead => 1,
                    std::cmp::Ordering::Greater if !ahead => -1,
                    _ => 0,
                };
                let year = year.unwrap_or(today.year() + shift);
                day = Some(NaiveDate::from_ymd_opt(year, month, of_month)?);
            }
        }
    }
    match (day, time) {
        (Some(day), time) => at(day, time.unwrap_or_default()),
        (None, Some(time)) if ahead && at(today, time)? <= now => at(today.succ_opt()?, time),
        (None, time) => at(today, time?),
    }
}

pub fn parse(text: &str, now: Timestamp, toward: Toward) -> Result<Timestamp, InvalidDate> {
    let (rest, tokens) = tokens(text.trim_start(), now).unwrap_or((text, Vec::new()));
    let moment = rest.is_empty().then(|| resolve(&tokens, now, toward)).flatten();
    moment.ok_or_else(|| InvalidDate { position: text.len() - rest.len(), text: text.into() })
}

/// The start of the local day.
pub fn midnight(now: Timestamp) -> Timestamp {
    resolve(&[Token::DaysAhead(0)], now, Toward::Past).unwrap_or(now)
}

/// How moments are printed.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum DateFormat {
    /// `2030-01-31T10:00:00`.
    #[default]
    Standard,
    /// As little of the date as tells it from the day of this moment.
    Relative(Timestamp),
    /// A pattern for strftime.
    Pattern(String),
}

impl DateFormat {
    /// Reads the value of `SLURM_TIME_FORMAT`.
    pub fn new(setting: Option<&str>, now: Timestamp) -> Self {
        match setting {
            Some("relative") => Self::Relative(now),
            Some(pattern) if pattern.contains('%') => Self::Pattern(pattern.into()),
            _ => Self::Standard,
        }
    }

    /// A moment that no calendar holds is `Unknown`, and a bad pattern prints as it is.
    pub fn write(&self, moment: Timestamp) -> String {
        let Some(moment) = local(moment) else { return "Unknown".into() };
        let pattern = match self {
            Self::Standard => "%Y-%m-%dT%H:%M:%S",
            Self::Relative(now) => relative_pattern(moment, local(*now).unwrap_or(moment)),
            Self::Pattern(pattern) => pattern,
        };
        let mut text = String::new();
        write!(text, "{}", moment.format(pattern)).map_or_else(|_| pattern.into(), |()| text)
    }
}

fn relative_pattern(moment: DateTime<Local>, now: DateTime<Local>) -> &'static str {
    match (moment.date_naive() - now.date_naive()).num_days() {
        -1 => "Ystday %H:%M",
        0 => "%H:%M:%S",
        1 => "Tomorr %H:%M",
        2..=6 => "%a %H:%M",
        _ if moment.year() == now.year() => "%-d %b %H:%M",
        _ => "%-d %b %Y",
    }
}

/// In the standard format.
pub fn write(moment: Timestamp) -> String {
    DateFormat::Standard.write(moment)
}

/// As `ctime` does.
pub fn write_in_full(moment: Timestamp) -> String {
    local(moment).map_or_else(|| write(moment), |it| it.format("%a %b %d %T %Y").to_string())
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn read(text: &str, toward: Toward) -> Result<String, InvalidDate> {
        let now = parse("2030-06-15T13:00", Timestamp(0), toward).unwrap();
        parse(text, now, toward).map(write)
    }

    #[test]
    fn every_spelling_names_its_moment() {
        for (text, expected) in [
            ("now+2hours", "2030-06-15T15:00:00"),
            ("now-1day", "2030-06-14T13:00:00"),
            ("now+66", "2030-06-15T13:01:06"),
            ("teatime", "2030-06-15T16:00:00"),
            ("noon", "2030-06-16T12:00:00"),
            ("tomorrow", "2030-06-16T00:00:00"),
            ("4:30 PM", "2030-06-15T16:30:00"),
            ("01/02", "2031-01-02T00:00:00"),
            ("070431", "2031-07-04T00:00:00"),
            ("07/04/31-08:15", "2031-07-04T08:15:00"),
        ] {
            assert_eq!(read(text, Toward::Future).unwrap(), expected, "{text}");
        }
        assert_eq!(read("noon", Toward::Past).unwrap(), "2030-06-15T12:00:00");
        assert_eq!(read("12/01", Toward::Past).unwrap(), "2029-12-01T00:00:00");
    }

    #[test]
    fn an_error_says_where_reading_stopped() {
        assert_eq!(read("someday", Toward::Past).unwrap_err().position, 0);
        assert_eq!(read("2030-01-01Tlate", Toward::Past).unwrap_err().position, 11);
        assert!(read("2030-02-30", Toward::Past).is_err() && read("", Toward::Past).is_err());
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn whatever_is_read_can_be_written(text in "(now[+-]|uts)?[0-9:/T-]{0,20}(weeks|pm)?") {
            prop_assert_ne!(read(&text, Toward::Future), Ok("Unknown".into()));
        }
    }
}
