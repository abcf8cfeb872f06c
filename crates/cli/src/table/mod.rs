//! The one column engine, under every command that lists things.
//!
//! A command describes its columns, one row of [`columns!`] each. A format picks some of them
//! into a [`Layout`], which prints. Widths count bytes, as Slurm's do.

mod cell;
mod format;
mod layout;

use std::cmp::Ordering;

pub use cell::Cell;
pub use format::Tabulation;
pub use layout::{Field, Layout, Style};
use slotline_syntax::{abbreviates, items};

use crate::program::Stop;

pub struct Column<R> {
    /// Its names in a format, with `|` between them.
    pub names: &'static str,
    /// Its letter after `%`.
    pub letter: Option<char>,
    pub header: &'static str,
    /// In a ruled table. Negative is aligned to the left.
    pub width: i32,
    pub get: for<'r> fn(&'r R) -> Cell<'r>,
}

impl<R> Clone for Column<R> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<R> Copy for Column<R> {}

impl<R> Column<R> {
    pub fn name(&self) -> &'static str {
        self.names.split('|').next().unwrap_or_default()
    }

    pub fn is_named(&self, name: &str) -> bool {
        self.names.split('|').any(|own| own.eq_ignore_ascii_case(name))
    }

    pub fn by_letter(columns: &[Self], letter: char) -> Option<Self> {
        columns.iter().find(|column| column.letter == Some(letter)).copied()
    }

    /// The column with this name, or else the first whose name starts so.
    pub fn by_prefix(columns: &[Self], word: &str) -> Option<Self> {
        let starts = |column: &&Self| column.names.split('|').any(|own| abbreviates(word, own, 1));
        let exact = columns.iter().find(|column| column.is_named(word));
        exact.or_else(|| columns.iter().find(starts)).copied()
    }
}

/// Lists columns as `NAMES [% LETTER] [as HEADER] [in WIDTH] => VALUE;`. The header is the first
/// name unless it is given, and a value is anything that makes a [`Cell`].
macro_rules! columns {
    ($row:ident: $type:ty; $(
        $names:literal $(% $letter:literal)? $(as $header:literal)? $(in $width:literal)?
            => $value:expr;
    )*) => {
        vec![$($crate::table::Column::<$type> {
            names: $names,
            letter: None $(.or(Some($letter)))?,
            header: None $(.or(Some($header)))?.or($names.split('|').next()).unwrap_or_default(),
            width: 0 $(+ $width)?,
            get: |$row| {
                let _ = $row;
                $value.into()
            },
        }),*]
    };
}
pub(crate) use columns;

/// An order of rows: `P,-t,+i`, by the columns' letters or names.
pub struct Order<R>(Vec<(Column<R>, bool)>);

impl<R> Order<R> {
    pub fn parse(keys: &str, columns: &[Column<R>]) -> Result<Self, Stop> {
        let mut order = Vec::new();
        for key in items(keys) {
            let word = key.trim_start_matches(['+', '-', '#']);
            let lettered = word.parse().ok().and_then(|letter| Column::by_letter(columns, letter));
            let named = || columns.iter().find(|column| column.is_named(word)).copied();
            let unknown = || Stop::error(format_args!("Invalid sort specification: {key}"));
            order.push((lettered.or_else(named).ok_or_else(unknown)?, key.starts_with('-')));
        }
        Ok(Self(order))
    }

    pub fn columns(&self) -> impl Iterator<Item = &Column<R>> {
        self.0.iter().map(|(column, _)| column)
    }

    /// The rows in this order. Rows that it does not tell apart stay as they were.
    pub fn apply<'r>(&self, rows: &'r [R]) -> Vec<&'r R> {
        let cells = |row: &'r R| self.0.iter().map(move |(column, _)| (column.get)(row));
        let keys: Vec<Cell> = rows.iter().flat_map(cells).collect();
        let compare = |left: usize, right: usize| {
            let by_key = self.0.iter().enumerate().map(|(place, &(_, descending))| {
                let [left, right] = [left, right].map(|row| &keys[row * self.0.len() + place]);
                let order = (left.rank, &left.text).cmp(&(right.rank, &right.text));
                if descending { order.reverse() } else { order }
            });
            by_key.into_iter().find(|order| order.is_ne()).unwrap_or(Ordering::Equal)
        };
        let mut places: Vec<_> = (0..rows.len()).collect();
        places.sort_by(|&left, &right| compare(left, right));
        places.into_iter().map(|place| &rows[place]).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::page::Page;

    type Pet = (&'static str, u32);
    const PETS: [Pet; 2] = [("été", 10), ("tortoise", 9)];

    fn pets() -> Vec<Column<Pet>> {
        columns! { pet: Pet;
            "Name" % 'n' as "NAME" in -6 => pet.0;
            "Age|Years" % 'a' in 4 => pet.1;
        }
    }

    fn printed(layout: &Layout<Pet>) -> String {
        let mut page = Page::default();
        layout.table(&mut page, true, &PETS);
        String::from_utf8_lossy(page.bytes()).into()
    }

    #[test]
    fn widths_count_bytes_and_cut_without_a_mark() {
        let layout = Layout::lettered("<%6n|%.3a>", &pets());
        assert_eq!(printed(&layout), "<NAME  |Age>\n<été | 10>\n<tortoi|  9>\n");
        assert_eq!(
            printed(&Layout::named("years:.3|,name:", &pets())),
            "Age|NAME\n 10|été\n  9|tortoise\n"
        );
    }

    #[test]
    fn a_ruled_table_marks_a_cut() {
        let layout = Layout::ruled("n,years%2", &pets(), Style::Ruled).unwrap();
        assert_eq!(printed(&layout), "NAME   Ag \n------ -- \nété  10 \ntorto+  9 \n");
    }

    #[test]
    fn numbers_sort_by_value() {
        assert_eq!(Order::parse("a", &pets()).unwrap().apply(&PETS), [&PETS[1], &PETS[0]]);
        assert_eq!(Order::parse("-years", &pets()).unwrap().apply(&PETS), [&PETS[0], &PETS[1]]);
    }
}
