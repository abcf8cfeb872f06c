//! A column: its names, its header, its width and how to get its value.

use slotline_syntax::abbreviates;

use super::cell::Cell;

pub struct Column<R> {
    /// Its names in a format, with `|` between them.
    pub(crate) names: &'static str,
    /// Its letter after `%`.
    pub letter: Option<char>,
    pub(crate) header: &'static str,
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

    pub(super) fn is_named(&self, name: &str) -> bool {
        self.names.split('|').any(|own| own.eq_ignore_ascii_case(name))
    }

    pub(super) fn by_letter(columns: &[Self], letter: char) -> Option<Self> {
        columns.iter().find(|column| column.letter == Some(letter)).copied()
    }

    /// The column with this name, or else the first whose name starts so.
    pub(super) fn by_prefix(columns: &[Self], word: &str) -> Option<Self> {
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
                // A constant column does not use its row.
                let _ = $row;
                $value.into()
            },
        }),*]
    };
}

pub(crate) use columns;
