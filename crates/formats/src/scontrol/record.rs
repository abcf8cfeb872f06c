//! scontrol's way to print a thing: `Key=Value` words, on several lines or on one.

use itertools::Itertools;

use crate::output::Output;
use crate::table::Cell;

pub struct Record(pub Vec<Vec<u8>>);

/// Lists lines as `[CONDITION] KEY = VALUE, …;`, where a value is anything that makes a [`Cell`].
macro_rules! record {
    ($($([$condition:expr])? $($key:literal = $value:expr),+;)*) => {{
        let mut record = $crate::scontrol::record::Record(Vec::new());
        $(if true $(&& $condition)? {
            record.line(&[$(($key, $value.into())),+]);
        })*
        record
    }};
}
pub(super) use record;

impl Record {
    pub(super) fn line(&mut self, fields: &[(&str, Cell)]) {
        let word = |(key, cell): &(&str, Cell)| [key.as_bytes(), b"=", &cell.text].concat();
        self.0.push(fields.iter().map(word).collect_vec().join(&b' '));
    }

    /// Adds the lines of others.
    pub(super) fn and(mut self, others: impl IntoIterator<Item = Self>) -> Self {
        self.0.extend(others.into_iter().flat_map(|other| other.0));
        self
    }

    /// `between` goes between its lines.
    pub fn print(&self, out: &mut Output, between: &str) {
        let lines = self.0.iter().map(|line| out.safe(line, &[]).into_owned()).collect_vec();
        out.raw(&lines.join(between.as_bytes()));
        out.raw(b"\n");
    }
}

pub(super) fn yes_no(yes: bool) -> &'static str {
    if yes { "YES" } else { "NO" }
}
