//! The values of a sweep: `lr=0.1,0.01`, `seed=1..5`, and files of rows.

use itertools::Itertools;

/// The most tasks in a sweep, and the most bytes in all their values.
pub const MAX_ROWS: usize = 100_000;
pub const MAX_BYTES: usize = 8 << 20;

/// Names, and for each task a value of each.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Table {
    pub names: Vec<String>,
    pub rows: Vec<Vec<String>>,
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum TableError {
    #[error("\"{0}\" is not NAME=VALUE,VALUE or NAME=FIRST..LAST")]
    Axis(String),
    #[error("\"{0}\" is no name: use letters, digits, _, - and .")]
    Name(String),
    #[error("{0} is given values twice")]
    Twice(String),
    #[error("{0} has an empty value")]
    Empty(String),
    #[error("the range {0} runs backwards")]
    Backwards(String),
    #[error("line {0}: {1}")]
    Row(u64, String),
    #[error("it needs a line of names, and then a line for each task")]
    NoRows,
    #[error("a sweep has at most {MAX_ROWS} tasks, with {} MiB of values in all", MAX_BYTES >> 20)]
    TooLarge,
}

impl Table {
    /// One name with its values. `\,` is a comma within a value.
    pub fn of_axis(text: &str) -> Result<Self, TableError> {
        let (name, list) = text.split_once('=').ok_or_else(|| TableError::Axis(text.into()))?;
        let mut rows = Vec::new();
        // No argument can hold a NUL, so that stands in for an escaped comma.
        for item in list.replace("\\,", "\0").split(',').map(|it| it.trim().replace('\0', ",")) {
            match range(&item) {
                _ if item.is_empty() => return Err(TableError::Empty(name.into())),
                Some((first, last, _)) if first > last => return Err(TableError::Backwards(item)),
                Some((first, last, width)) => {
                    let numbers = (first..=last).take((MAX_ROWS + 1).saturating_sub(rows.len()));
                    rows.extend(numbers.map(|number| vec![format!("{number:0width$}")]));
                }
                None => rows.push(vec![item]),
            }
        }
        Self { names: vec![name.trim().into()], rows }.checked()
    }

    /// A line of names and then the rows, divided by tabs, semicolons or commas as a spreadsheet
    /// saves them.
    pub fn of_file(text: &str) -> Result<Self, TableError> {
        let text = text.trim_start_matches('\u{feff}');
        let header =
            text.split(['\n', '\r']).find(|line| !line.trim().is_empty()).unwrap_or_default();
        let delimiter = [b'\t', b';'].into_iter().find(|&it| header.contains(char::from(it)));
        let mut reader = csv::ReaderBuilder::new();
        reader.delimiter(delimiter.unwrap_or(b',')).has_headers(false).flexible(true);
        let mut lines = Vec::<Vec<String>>::new();
        for record in reader.trim(csv::Trim::All).from_reader(text.as_bytes()).records() {
            let line_of = |at: Option<&csv::Position>| at.map_or(0, csv::Position::line);
            let record =
                record.map_err(|it| TableError::Row(line_of(it.position()), it.to_string()))?;
            let fault = |cause: String| Err(TableError::Row(line_of(record.position()), cause));
            match lines.first().map(Vec::len) {
                _ if record.iter().all(str::is_empty) => continue,
                _ if record.as_slice().contains('\0') => {
                    return fault("it is not UTF-8 text".into());
                }
                _ if record.as_slice().contains(['\n', '\r']) => {
                    return fault("a quotation mark is not closed on that line".into());
                }
                Some(names) if names != record.len() => {
                    return fault(format!("it has {} values for {names} names", record.len()));
                }
                _ if lines.len() > MAX_ROWS => return Err(TableError::TooLarge),
                _ => lines.push(record.iter().map(String::from).collect()),
            }
        }
        // A spreadsheet saves a column that was once used as an empty one.
        while !lines.is_empty()
            && lines.iter().all(|line| line.last().is_some_and(String::is_empty))
        {
            lines.iter_mut().for_each(|line| line.truncate(line.len() - 1));
        }
        let rows = lines.split_off(lines.len().min(1));
        let names = lines.pop().filter(|_| !rows.is_empty()).ok_or(TableError::NoRows)?;
        Self { names, rows }.checked()
    }

    /// Each row of this with each of the other, which varies faster.
    pub fn times(self, other: Self) -> Result<Self, TableError> {
        let (own, others) = (self.rows.len(), other.rows.len());
        if own * others > MAX_ROWS || self.bytes() * others + other.bytes() * own > MAX_BYTES {
            return Err(TableError::TooLarge);
        }
        let pairs = self.rows.iter().cartesian_product(&other.rows);
        let rows = pairs.map(|(own, other)| [&own[..], other].concat()).collect();
        Self { names: [self.names, other.names].concat(), rows }.checked()
    }

    fn bytes(&self) -> usize {
        self.rows.iter().flatten().map(|value| value.len() + 1).sum()
    }

    fn checked(self) -> Result<Self, TableError> {
        let allowed = |letter: char| letter.is_alphanumeric() || "_-.".contains(letter);
        if let Some(name) = self.names.iter().find(|it| it.is_empty() || !it.chars().all(allowed)) {
            return Err(TableError::Name(name.clone()));
        }
        if let Some(name) = self.names.iter().duplicates().next() {
            return Err(TableError::Twice(name.clone()));
        }
        let fits = self.rows.len() <= MAX_ROWS && self.bytes() <= MAX_BYTES;
        if fits { Ok(self) } else { Err(TableError::TooLarge) }
    }
}

/// Its ends, and the width that a leading zero asks for: `01..12`.
fn range(item: &str) -> Option<(i64, i64, usize)> {
    let (first, last) = item.split_once("..")?;
    let width = if first.starts_with('0') { first.len() } else { 0 };
    Some((first.parse().ok()?, last.parse().ok()?, width.min(20)))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn rows(table: Result<Table, TableError>) -> String {
        table.unwrap().rows.iter().map(|row| row.join("+")).join(" ")
    }

    #[test]
    fn axes_make_a_grid() {
        let [one, other] =
            ["x=a\\,b, ../c", "n=-1..0,09..10"].map(|it| Table::of_axis(it).unwrap());
        assert_eq!(
            rows(one.times(other)),
            "a,b+-1 a,b+0 a,b+09 a,b+10 ../c+-1 ../c+0 ../c+09 ../c+10"
        );
    }

    #[test]
    fn mistakes_are_named() {
        let huge = Table::of_axis("n=1..9000000000000000000");
        assert_eq!(huge, Err(TableError::TooLarge));
        assert_eq!(Table::of_axis("n=5..1"), Err(TableError::Backwards("5..1".into())));
        assert_eq!(Table::of_axis("n=1,,2"), Err(TableError::Empty("n".into())));
        assert_eq!(Table::of_file("a,a\n1,2"), Err(TableError::Twice("a".into())));
        assert_eq!(Table::of_file("a,b\n"), Err(TableError::NoRows));
        assert!(matches!(Table::of_file("a,b\n1,2\n3\n"), Err(TableError::Row(3, _))));
        assert!(matches!(Table::of_file("a\n\"1\n2\n"), Err(TableError::Row(2, _))));
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn a_file_reads_the_same_however_it_was_saved(
            values in prop::collection::vec(["[a-z$][a-z,;\" $]{0,5}[a-z]"; 2], 1..5),
            delimiter in prop::sample::select(vec![",", ";", "\t", ", "]),
            ending in prop::sample::select(vec!["\n", "\r\n", "\r", "\n\n"]),
            unused in 0..3_usize,
            mark in prop::sample::select(vec!["", "\u{feff}"]),
        ) {
            let quoted = |value: &String| format!("\"{}\"", value.replace('"', "\"\""));
            let lines = values.iter().map(|row| row.iter().map(quoted).join(delimiter.trim_matches(' ')));
            let header = format!("{mark}x{delimiter}y");
            let lines = [header].into_iter().chain(lines).map(|line| line + &delimiter.trim_matches(' ').repeat(unused));
            let table = Table::of_file(&lines.collect_vec().join(ending)).unwrap();
            prop_assert_eq!(table.names, ["x", "y"]);
            prop_assert_eq!(table.rows, values);
        }
    }
}
