//! Prints rows in the columns that a format picked.

use super::{Cell, Column};
use crate::page::Page;

/// A column as one format uses it.
pub struct Field<R> {
    pub column: Column<R>,
    /// None is as wide as each value.
    pub width: Option<usize>,
    pub right: bool,
    pub suffix: String,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Style {
    /// squeue, sinfo and sprio: the format gives all the text between the fields.
    Free,
    /// sacct, sacctmgr and sshare: a rule under the header, and `+` where a value is cut.
    Ruled,
    /// The same commands' parsable output.
    Delimited { delimiter: String, trailing: bool },
}

pub struct Layout<R> {
    pub prefix: String,
    pub fields: Vec<Field<R>>,
    pub style: Style,
}

impl<R> Layout<R> {
    /// Whether any of the columns with these names is printed.
    pub fn shows(&self, names: &[&str]) -> bool {
        self.fields.iter().any(|field| names.contains(&field.column.name()))
    }

    pub fn columns(&self) -> impl Iterator<Item = &Column<R>> {
        self.fields.iter().map(|field| &field.column)
    }

    pub fn table<'r>(&self, page: &mut Page, header: bool, rows: impl IntoIterator<Item = &'r R>)
    where
        R: 'r,
    {
        if header {
            self.header(page);
        }
        for row in rows {
            self.line(page, self.style == Style::Ruled, |field| (field.column.get)(row));
        }
    }

    fn header(&self, page: &mut Page) {
        self.line(page, false, |field| field.column.header.into());
        if self.style == Style::Ruled {
            self.line(page, false, |field| "-".repeat(field.width.unwrap_or(0)).into());
        }
    }

    fn line<'c>(&self, page: &mut Page, mark_cuts: bool, cell: impl Fn(&Field<R>) -> Cell<'c>) {
        page.raw(self.prefix.as_bytes());
        for (count, field) in (1..).zip(&self.fields) {
            let (width, after) = match &self.style {
                Style::Free => (field.width, field.suffix.as_str()),
                Style::Ruled => (field.width, " "),
                Style::Delimited { trailing: false, .. } if count == self.fields.len() => {
                    (None, "")
                }
                Style::Delimited { delimiter, .. } => (None, delimiter.as_str()),
            };
            put(page, &cell(field), width, field.right, mark_cuts);
            page.raw(after.as_bytes());
        }
        page.raw(b"\n");
    }
}

fn put(page: &mut Page, cell: &Cell, width: Option<usize>, right: bool, mark_cut: bool) {
    let text = page.safe(&cell.text, &[]);
    let width = width.filter(|&width| !cell.whole || text.len() <= width).unwrap_or(text.len());
    let mark = cell.ending.or(mark_cut.then_some(b'+')).filter(|_| text.len() > width);
    let padding = width.saturating_sub(text.len());
    page.repeat(b' ', if right { padding } else { 0 });
    page.tinted(&text[..text.len().min(width).saturating_sub(mark.iter().len())], cell.tint);
    page.raw(mark.as_slice());
    page.repeat(b' ', if right { 0 } else { padding });
}
