//! `--sort`.

use std::cmp::Ordering;

use slotline_syntax::items;

use super::cell::Cell;
use super::column::Column;
use crate::exit::EarlyExit;

/// An order of rows: `P,-t,+i`, by the columns' letters or names.
pub struct Order<R>(Vec<(Column<R>, bool)>);

impl<R> Order<R> {
    pub fn parse(keys: &str, columns: &[Column<R>]) -> Result<Self, EarlyExit> {
        let mut order = Vec::new();
        for key in items(keys) {
            let word = key.trim_start_matches(['+', '-', '#']);
            let lettered = word.parse().ok().and_then(|letter| Column::by_letter(columns, letter));
            let named = || columns.iter().find(|column| column.is_named(word)).copied();
            let unknown = || EarlyExit::error(format_args!("Invalid sort specification: {key}"));
            order.push((lettered.or_else(named).ok_or_else(unknown)?, key.starts_with('-')));
        }
        Ok(Self(order))
    }

    pub fn columns(&self) -> impl Iterator<Item = &Column<R>> {
        self.0.iter().map(|(column, _)| column)
    }

    /// The rows in this order. Rows that it does not tell apart stay as they were.
    pub fn apply<'r>(&self, rows: &'r [R]) -> Vec<&'r R> {
        let mut keys = Vec::<Cell>::with_capacity(rows.len() * self.0.len());
        for row in rows {
            keys.extend(self.columns().map(|column| (column.get)(row)));
        }
        let descending = Vec::from_iter(self.0.iter().map(|&(_, descending)| descending));
        let places = sorted_places(rows.len(), &keys, &descending);
        places.into_iter().map(|place| &rows[place]).collect()
    }
}

/// `keys` are those of the first row, then those of the second, and so on.
fn sorted_places(rows: usize, keys: &[Cell], descending: &[bool]) -> Vec<usize> {
    let compare = |left: usize, right: usize| {
        let by_key = descending.iter().enumerate().map(|(place, &is_descending)| {
            let [left, right] = [left, right].map(|row| &keys[row * descending.len() + place]);
            let order = (left.rank, &left.text).cmp(&(right.rank, &right.text));
            if is_descending { order.reverse() } else { order }
        });
        by_key.into_iter().find(|order| order.is_ne()).unwrap_or(Ordering::Equal)
    };
    let mut places = Vec::from_iter(0..rows);
    places.sort_by(|&left, &right| compare(left, right));
    places
}
