//! Prints rows in the columns that a format picked.

use super::cell::Cell;
use super::column::Column;
use crate::output::Output;

/// A column as one format uses it.
pub struct Field<R> {
    pub column: Column<R>,
    /// None is as wide as each value.
    pub(super) width: Option<usize>,
    pub(super) right: bool,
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
    pub(super) prefix: String,
    pub fields: Vec<Field<R>>,
    pub(super) style: Style,
}

impl<R> Layout<R> {
    /// Whether any of the columns with these names is printed.
    pub fn shows(&self, names: &[&str]) -> bool {
        self.fields.iter().any(|field| names.contains(&field.column.name()))
    }

    pub fn columns(&self) -> impl Iterator<Item = &Column<R>> {
        self.fields.iter().map(|field| &field.column)
    }

    pub fn table<'r>(&self, out: &mut Output, header: bool, rows: impl IntoIterator<Item = &'r R>)
    where
        R: 'r,
    {
        if header {
            self.header(out);
        }
        for row in rows {
            self.line(out, self.style == Style::Ruled, |field| (field.column.get)(row));
        }
    }

    fn header(&self, out: &mut Output) {
        self.line(out, false, |field| field.column.header.into());
        if self.style == Style::Ruled {
            self.line(out, false, |field| "-".repeat(field.width.unwrap_or(0)).into());
        }
    }

    fn line<'c>(
        &self,
        out: &mut Output,
        mark_cuts: bool,
        mut cell: impl FnMut(&Field<R>) -> Cell<'c>,
    ) {
        out.raw(self.prefix.as_bytes());
        for (count, field) in (1..).zip(&self.fields) {
            let (width, after) = match &self.style {
                Style::Free => (field.width, field.suffix.as_str()),
                Style::Ruled => (field.width, " "),
                Style::Delimited { trailing: false, .. } if count == self.fields.len() => {
                    (None, "")
                }
                Style::Delimited { delimiter, .. } => (None, delimiter.as_str()),
            };
            put(out, cell(field), width, field.right, mark_cuts, after);
        }
        out.raw(b"\n");
    }
}

/// A ruled or delimited table whose columns, each a header and a width, are known only at run time.
pub(crate) fn of_texts(
    out: &mut Output,
    style: Style,
    columns: &[(&str, i32)],
    header: bool,
    rows: impl Iterator<Item = Vec<String>>,
) {
    let width = |place: usize| columns[place].1.unsigned_abs() as usize;
    let field = |place| Field {
        column: Column::<()> {
            names: "",
            letter: None,
            header: "",
            width: 0,
            get: |()| Cell::default(),
        },
        width: Some(width(place)),
        right: columns[place].1 > 0,
        suffix: String::new(),
    };
    let layout =
        Layout { prefix: String::new(), fields: (0..columns.len()).map(field).collect(), style };
    let names = header.then(|| columns.iter().map(|it| it.0.into()).collect());
    let is_ruled = layout.style == Style::Ruled;
    let rule =
        (header && is_ruled).then(|| (0..columns.len()).map(|it| "-".repeat(width(it))).collect());
    for texts in names.into_iter().chain(rule).chain(rows) {
        let mut texts = texts.into_iter();
        layout.line(out, is_ruled, |_| texts.next().into());
    }
}

fn put(
    out: &mut Output,
    cell: Cell,
    width: Option<usize>,
    right: bool,
    mark_cut: bool,
    after: &str,
) {
    let text = out.safe(&cell.text, &[]);
    let width = width.filter(|&width| !cell.whole || text.len() <= width).unwrap_or(text.len());
    let mark = cell.ending.or(mark_cut.then_some(b'+')).filter(|_| text.len() > width);
    let padding = width.saturating_sub(text.len());
    out.repeat(b' ', if right { padding } else { 0 });
    out.tinted(&text[..text.len().min(width).saturating_sub(mark.iter().len())], cell.tint);
    mark.into_iter().for_each(|mark| out.repeat(mark, 1));
    out.repeat(b' ', if right { 0 } else { padding });
    out.raw(after.as_bytes());
}
