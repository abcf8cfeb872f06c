//! The files of `sacctmgr dump`: lines such as `User - 'alice':DefaultAccount='physics':MaxJobs=4`.

use std::fmt;

use crate::{Invalid, typed};

/// One line.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Entry {
    /// `Cluster`, `Parent`, `Account`, `User` or `QOS`, as it was typed.
    pub kind: String,
    pub name: String,
    /// Keys and values. A key may end in `+` or `-`.
    pub settings: Vec<(String, String)>,
}

/// The entries, each with the number of its line.
pub fn parse(text: &str) -> impl Iterator<Item = (usize, Result<Entry, Invalid>)> {
    typed::statements(text).map(|(number, line)| (number, entry(line)))
}

fn entry(line: &str) -> Result<Entry, Invalid> {
    let invalid = || Invalid::new(line, "an entry, such as Account - 'physics':Fairshare=1");
    let (kind, rest) = line.split_once('-').ok_or_else(invalid)?;
    let (name, mut rest) = value(rest)?;
    let mut settings = Vec::new();
    while !rest.is_empty() {
        let (key, after) =
            rest.split_once('=').filter(|(key, _)| is_key(key)).ok_or_else(invalid)?;
        let (text, after) = value(after)?;
        settings.push((key.trim().into(), text.into()));
        rest = after;
    }
    Ok(Entry { kind: kind.trim().into(), name: name.into(), settings })
}

fn is_key(text: &str) -> bool {
    let name = text.trim().trim_end_matches(['+', '-']).trim_end();
    !name.is_empty() && name.chars().all(|letter| letter.is_ascii_alphabetic())
}

/// A value, and what follows the colon after it. A value may hold colons, as times and types of
/// GPU do, and one in quotes may hold quotes.
fn value(text: &str) -> Result<(&str, &str), Invalid> {
    let text = text.trim_start();
    let Some(quote) = text.chars().next().filter(|&first| first == '\'' || first == '"') else {
        let text = text.split_once('#').map_or(text, |(before, _)| before);
        let ends = |&(before, after): &(&str, &str)| {
            let names_gres = before.rsplit(['=', ',']).next().is_some_and(|it| it.contains('/'));
            !names_gres && after.split_once('=').map_or(after.trim().is_empty(), |it| is_key(it.0))
        };
        let mut splits = text.match_indices(':').map(|(at, _)| (&text[..at], &text[at + 1..]));
        let (value, rest) = splits.find(ends).unwrap_or((text, ""));
        return Ok((value.trim(), rest.trim()));
    };
    let inside = &text[1..];
    let closed = inside.match_indices(quote).find_map(|(at, _)| {
        let after = inside[at + 1..].trim_start();
        let rest = after
            .strip_prefix(':')
            .or((after.is_empty() || after.starts_with('#')).then_some(""))?;
        Some((&inside[..at], rest.trim()))
    });
    closed.ok_or_else(|| Invalid::new(text, "a value with its closing quote"))
}

/// The keys whose values are names or prose, and so go in quotes.
const QUOTED: [&str; 10] = [
    "AdminLevel",
    "Comment",
    "Coordinator",
    "DefaultAccount",
    "DefaultQOS",
    "Description",
    "Flags",
    "Organization",
    "Partition",
    "QOS",
];

impl fmt::Display for Entry {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} - '{}'", self.kind, self.name)?;
        self.settings.iter().try_for_each(|(key, value)| {
            let quote = match value.contains('\'') {
                true => "\"",
                false if QUOTED.contains(&&**key) || value.contains([':', '#']) => "'",
                false => "",
            };
            write!(f, ":{key}={quote}{}{quote}", value.replace(['\n', '\r'], " "))
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn colons_and_quotes_inside_values_survive_a_round_trip() {
        let line = "Account - bio-lab : Description='Ada's lab: 2':MaxWall=1:00:00:\
                    GrpTRES=cpu=4,gres/gpu:tesla=1:QOS+=high # why";
        let read = entry(line).unwrap();
        let values: Vec<_> = read.settings.iter().map(|(key, value)| (&**key, &**value)).collect();
        let expected = [
            ("Description", "Ada's lab: 2"),
            ("MaxWall", "1:00:00"),
            ("GrpTRES", "cpu=4,gres/gpu:tesla=1"),
            ("QOS+", "high"),
        ];
        assert_eq!((&*read.name, &values[..]), ("bio-lab", &expected[..]));
        assert_eq!(entry(&read.to_string()).unwrap(), read);
    }

    #[test]
    fn a_bad_line_has_its_number() {
        let mut entries = parse("\u{feff}# note\r\n\r\nUser - 'open\r\n");
        assert!(matches!(entries.next(), Some((3, Err(_)))));
    }
}
