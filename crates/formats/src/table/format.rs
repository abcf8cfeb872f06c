//! The three ways in which Slurm's commands let users pick columns.

use itertools::Itertools;
use slotline_syntax::items;

use super::column::Column;
use super::layout::{Field, Layout, Style};
use crate::output::Output;
use crate::stderr;

/// A wider field is narrowed to this.
const MAX_WIDTH: usize = 1 << 16;
/// The width of a field of `--Format` that gives none.
const NAMED_WIDTH: usize = 20;

/// Reads `[.][WIDTH]`: the width, whether it is aligned to the right, and the rest of the text.
fn measure(text: &str) -> (Option<usize>, bool, &str) {
    let sized = text.strip_prefix('.').unwrap_or(text);
    let rest = sized.trim_start_matches(|letter: char| letter.is_ascii_digit());
    let width = sized[..sized.len() - rest.len()].parse().ok().filter(|&width| width > 0);
    (width.map(|width: usize| width.min(MAX_WIDTH)), text.starts_with('.'), rest)
}

/// As in Slurm, a field that does not exist is reported and the rest are printed.
fn complain(field: impl std::fmt::Display) {
    stderr::error(format_args!("Invalid job format specification: {field}"));
}

impl<R> Layout<R> {
    /// `--format`: `%.18i %j`.
    pub fn lettered(format: &str, columns: &[Column<R>]) -> Self {
        if format.eq_ignore_ascii_case("%all") {
            return Self::every_letter(columns);
        }
        let mut pieces = format.split('%');
        let prefix = pieces.next().unwrap_or_default().into();
        let mut layout = Self { prefix, fields: Vec::new(), style: Style::Free };
        for piece in pieces.filter(|piece| !piece.is_empty()) {
            let (width, right, rest) = measure(piece.strip_prefix('-').unwrap_or(piece));
            let mut rest = rest.chars();
            let letter = rest.next().unwrap_or('%');
            if let Some(column) = Column::by_letter(columns, letter) {
                layout.fields.push(Field { column, width, right, suffix: rest.collect() });
                continue;
            }
            complain(letter);
            let last = layout.fields.last_mut().map_or(&mut layout.prefix, |it| &mut it.suffix);
            last.extend(["%", piece]);
        }
        layout
    }

    fn every_letter(columns: &[Column<R>]) -> Self {
        let letters = ('a'..='z').chain('A'..='Z');
        let used = letters.filter(|&letter| Column::by_letter(columns, letter).is_some());
        Self::lettered(&used.map(|letter| format!("%{letter}")).join("|"), columns)
    }

    /// `--Format`: `jobid:.8|,name`.
    pub fn named(format: &str, columns: &[Column<R>]) -> Self {
        if format.eq_ignore_ascii_case("all") {
            return Self::every_letter(columns);
        }
        let field = |item: &str| {
            let (name, (width, right, suffix)) = match item.split_once(':') {
                Some((name, size)) => (name, measure(size)),
                None => (item, (Some(NAMED_WIDTH), false, "")),
            };
            let column = columns.iter().find(|column| column.is_named(name.trim()));
            if column.is_none() {
                complain(name);
            }
            Some(Field { column: *column?, width, right, suffix: suffix.into() })
        };
        let fields = format.split(',').filter(|item| !item.is_empty()).filter_map(field).collect();
        Self { prefix: String::new(), fields, style: Style::Free }
    }

    /// `jobid,name%-20,part`, or `all`. An error is the name that no column has.
    pub fn ruled<'f>(
        format: &'f str,
        columns: &[Column<R>],
        style: Style,
    ) -> Result<Self, &'f str> {
        let mut fields = Vec::new();
        for item in items(format).flat_map(str::split_whitespace) {
            let (name, size) = item.split_once('%').unwrap_or((item, ""));
            let picked = match name.eq_ignore_ascii_case("all") {
                true => columns.to_vec(),
                false => vec![Column::by_prefix(columns, name).ok_or(name)?],
            };
            fields.extend(picked.into_iter().map(|column| {
                let signed: i32 = size.parse().ok().filter(|&it| it != 0).unwrap_or(column.width);
                let width = Some(MAX_WIDTH.min(signed.unsigned_abs() as usize));
                Field { column, width, right: signed > 0, suffix: String::new() }
            }));
        }
        Ok(Self { prefix: String::new(), fields, style })
    }
}

impl<R> Column<R> {
    /// `--helpformat`: the names, four to a line.
    pub fn list(columns: &[Self], out: &mut Output) {
        for line in columns.chunks(4) {
            out.line(line.iter().map(|column| format!("{:<19}", column.name())).join(" "));
        }
    }
}
