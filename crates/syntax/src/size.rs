//! Sizes and counts with a binary suffix: `500`, `4G`, `512MB`.

use nom::Parser;
use nom::character::complete::{char, digit1, one_of, u64 as number};
use nom::combinator::{opt, recognize};
use nom::sequence::terminated;
use slotline_model::Mebibytes;

use crate::{Invalid, Parsed, whole};

/// A power of 1024.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Unit {
    One,
    Kibi,
    Mebi,
    Gibi,
    Tebi,
    Pebi,
}

impl Unit {
    const ALL: [Self; 6] = [Self::One, Self::Kibi, Self::Mebi, Self::Gibi, Self::Tebi, Self::Pebi];

    pub fn from_letter(letter: char) -> Option<Self> {
        "KMGTP".find(letter.to_ascii_uppercase()).map(|place| Self::ALL[place + 1])
    }

    pub(crate) const fn factor(self) -> u64 {
        1 << (10 * self as u32)
    }

    const fn suffix(self) -> &'static str {
        ["", "K", "M", "G", "T", "P"][self as usize]
    }
}

fn suffix(input: &str) -> Parsed<'_, Unit> {
    terminated(one_of("kKmMgGtTpP").map_opt(Unit::from_letter), opt(one_of("bB"))).parse(input)
}

fn suffixed(input: &str) -> Parsed<'_, (u64, Option<Unit>)> {
    (number, opt(suffix)).parse(input)
}

/// A size, in mebibytes where it has no suffix. Kibibytes round up.
pub fn parse(text: &str) -> Result<Mebibytes, Invalid> {
    let size = suffixed.map_opt(|(count, unit)| {
        let bytes = count.checked_mul(unit.unwrap_or(Unit::Mebi).factor())?;
        Some(Mebibytes(bytes.div_ceil(Unit::Mebi.factor())))
    });
    whole(size, text, "a size, such as 500M or 4G")
}

fn count(input: &str) -> Parsed<'_, u64> {
    let scale =
        |(count, unit): (u64, Option<Unit>)| count.checked_mul(unit.map_or(1, Unit::factor));
    suffixed.map_opt(scale).parse(input)
}

/// A number of things, where `2k` is 2048.
pub fn parse_count(text: &str) -> Result<u64, Invalid> {
    whole(count, text, "a count")
}

/// A count that is a whole number of mebis or more has its suffix, since it is a size.
pub fn write_count(count: u64) -> String {
    let divides = |unit: &&Unit| count > 0 && count.is_multiple_of(unit.factor());
    let unit = Unit::ALL[2..].iter().rfind(divides).unwrap_or(&Unit::One);
    format!("{}{}", count / unit.factor(), unit.suffix())
}

/// An amount as [`Scale`] writes it, such as `1.50G`, to the nearest whole `unit`. Only nothing
/// comes to none. Flags and settings take no fractions.
pub fn parse_written(text: &str, unit: Unit) -> Result<u64, Invalid> {
    let number = recognize((digit1, opt((char('.'), digit1)))).map_res(str::parse::<f64>);
    let amount = (number, opt(suffix)).map_opt(|(number, written)| {
        let amount = number * written.unwrap_or(unit).factor() as f64 / unit.factor() as f64;
        (amount < u64::MAX as f64).then(|| (amount.round() as u64).max((amount > 0.0).into()))
    });
    whole(amount, text, "an amount, such as 16, 500M or 1.50G")
}

/// How an amount picks its suffix.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Scale {
    /// The largest unit in which it is a whole number of halves: `1500M`, but `1.50G`.
    #[default]
    Exact,
    /// The largest unit that it fills.
    Rounded,
    /// The unit that it is kept in: `--noconvert`.
    Unchanged,
    To(Unit),
}

impl Scale {
    pub fn write(self, amount: u64, unit: Unit) -> String {
        if amount == 0 {
            return "0".into();
        }
        let in_unit = |to: Unit| amount as f64 * unit.factor() as f64 / to.factor() as f64;
        let fits = |to: &Unit| {
            in_unit(*to) >= 1.0 && (self == Self::Rounded || (in_unit(*to) * 2.0).fract() == 0.0)
        };
        let to = match self {
            Self::To(to) => to,
            Self::Unchanged => unit,
            _ => Unit::ALL.into_iter().skip(unit as usize).take_while(fits).last().unwrap_or(unit),
        };
        match in_unit(to) {
            value if value.fract() == 0.0 => format!("{}{}", value as u64, to.suffix()),
            value => format!("{value:.2}{}", to.suffix()),
        }
    }
}

pub fn write(size: Mebibytes) -> String {
    Scale::Exact.write(size.0, Unit::Mebi)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sizes_print_in_the_largest_exact_unit() {
        let pairs =
            [("2gb", "2G"), ("1536", "1.50G"), ("1500mb", "1500M"), ("1025K", "2M"), ("0", "0")];
        for (text, expected) in pairs {
            assert_eq!(write(parse(text).unwrap()), expected);
        }
        assert_eq!(Scale::To(Unit::Gibi).write(100, Unit::Mebi), "0.10G");
        assert_eq!(Scale::Rounded.write(1500, Unit::Kibi), "1.46M");
    }

    #[test]
    fn near_misses_are_refused() {
        for text in ["", "1.5G", "4GiB", "4 G", "-1", "4B", "99999999999P"] {
            assert!(parse(text).is_err(), "{text}");
        }
    }
}
