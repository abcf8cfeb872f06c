//! A chart in characters, for `plan` and `top` alike. It reads without colour too.

use std::ops::Range;

use itertools::Itertools;
use owo_colors::AnsiColors::{self, Blue, BrightBlack, Cyan, Green, Magenta, Red, Yellow};
use slotline_model::{Status, Timestamp};
use textwrap::core::display_width;

use super::chart::{By, Chart, Row};
use crate::phrases::{clip, printable};

const HUES: [AnsiColors; 6] = [Green, Blue, Yellow, Magenta, Cyan, Red];
const RUNNING: char = '█';
const PLANNED: char = '▒';
const CLOSED: char = '╱';
const IDLE: char = '·';
/// Rows share about this many lines, and one has no more than the most.
const LINES: usize = 24;
const MOST_LINES: usize = 8;
const COLUMNS_PER_TICK: usize = 12;

/// Text of one colour, safe to show.
pub struct Run {
    pub text: String,
    pub tint: Option<AnsiColors>,
}

type Cell = (char, Option<AnsiColors>);

/// Every row gets a line, even if that comes to more than `height`.
pub fn draw(chart: &Chart, width: usize, height: usize) -> Vec<Vec<Run>> {
    if chart.rows.is_empty() {
        return vec![vec![plain(chart.emptiness().into())]];
    }
    // A limit's name is long, so it stands above its row.
    let headed = usize::from(chart.by == By::Limit);
    let most = ((LINES.min(height.saturating_sub(2)) / chart.rows.len()).saturating_sub(headed))
        .clamp(1, MOST_LINES);
    let labels: Vec<_> =
        chart.rows.iter().map(|row| labels(row, lines_for(row, most), width / 4)).collect();
    let margin = labels
        .iter()
        .flatten()
        .map(|it| display_width(it) + 1)
        .max()
        .filter(|_| headed == 0)
        .unwrap_or(0);
    let columns = width.saturating_sub(margin + 1).max(1);
    let mut lines = vec![vec![plain(" ".repeat(margin) + &axis(chart, columns + 1))]];
    for (row, labels) in chart.rows.iter().zip(labels) {
        lines.extend(
            (headed == 1)
                .then(|| vec![plain(clip(&format!("{} of {}", row.name, row.detail), width))]),
        );
        let cells = Canvas::paint(chart, row, lines_for(row, most), columns);
        for (index, cells) in cells.into_iter().enumerate() {
            let label = labels.get(index).filter(|_| headed == 0).map_or("", String::as_str);
            let edge = if index == 0 { '┬' } else { '│' };
            let label =
                plain(format!("{label}{}{edge}", " ".repeat(margin - display_width(label))));
            lines.push([label].into_iter().chain(runs(&cells)).collect());
        }
    }
    lines.push(vec![plain(format!(
        "{:margin$} {RUNNING} running  {PLANNED} planned  {CLOSED} reserved or down  {IDLE} idle",
        ""
    ))]);
    lines
}

/// A divisor of its height where there is one nearly as good, so that equal jobs look equal.
fn lines_for(row: &Row, most: usize) -> usize {
    let (height, most) = (row.height(), most as u64);
    (most.div_ceil(2)..=most)
        .rev()
        .find(|&lines| height.is_multiple_of(lines))
        .unwrap_or(most.min(height)) as usize
}

fn labels(row: &Row, lines: usize, width: usize) -> Vec<String> {
    [&row.name, &row.detail].into_iter().take(lines).map(|label| clip(label, width)).collect()
}

fn axis(chart: &Chart, columns: usize) -> String {
    let mut axis = String::from("now");
    for (across, label) in chart.ticks(columns / COLUMNS_PER_TICK) {
        let (column, used) =
            (1 + (across * (columns - 1) as f64).round() as usize, axis.chars().count());
        if column > used && column + 1 + label.len() <= columns {
            axis += &format!("{}╷{label}", " ".repeat(column - used));
        }
    }
    axis
}

fn runs(cells: &[Cell]) -> impl Iterator<Item = Run> {
    let alike = cells.chunk_by(|one, next| one.1 == next.1);
    alike.map(|cells| Run { text: cells.iter().map(|cell| cell.0).collect(), tint: cells[0].1 })
}

fn plain(text: String) -> Run {
    Run { text, tint: None }
}

struct Canvas<'c> {
    chart: &'c Chart<'c>,
    cells: Vec<Vec<Cell>>,
    columns: usize,
}

impl Canvas<'_> {
    /// Small blocks are painted last, so that each shows even if it comes to less than a cell.
    fn paint(chart: &Chart, row: &Row, lines: usize, columns: usize) -> Vec<Vec<Cell>> {
        let mut canvas =
            Canvas { chart, cells: vec![vec![(IDLE, Some(BrightBlack)); columns]; lines], columns };
        for (window, words) in &row.closures {
            canvas.fill(0..lines, window, (CLOSED, Some(BrightBlack)), "", words);
        }
        let down = |units: u64| units as f64 / row.height() as f64;
        for block in row.blocks.iter().sorted_by_key(|it| {
            std::cmp::Reverse((
                it.units.end - it.units.start,
                it.booking.end.at - it.booking.start.at,
            ))
        }) {
            let (booking, tint) = (block.booking, Some(HUES[block.hue % HUES.len()]));
            let shade = if booking.status == Status::Pending { PLANNED } else { RUNNING };
            let (id, name) = booking.job.as_ref().map_or(("", ""), |tag| (&tag.id, &tag.name));

            canvas.fill(
                cover(down(block.units.start)..down(block.units.end), lines),
                &(booking.start.at..booking.end.at),
                (shade, tint),
                id,
                name,
            );
        }
        canvas.cells
    }

    /// Each line begins with the id, which parts neighbours; the first has the name too.
    fn fill(
        &mut self,
        lines: Range<usize>,
        window: &Range<Timestamp>,
        cell: Cell,
        id: &str,
        name: &str,
    ) {
        let columns =
            cover(self.chart.across(window.start)..self.chart.across(window.end), self.columns);
        let narrow = |letter: char| {
            if display_width(letter.encode_utf8(&mut [0; 4])) == 1 { letter } else { '?' }
        };
        for (index, line) in self.cells[lines].iter_mut().enumerate() {
            let cells = &mut line[columns.clone()];
            cells.fill(cell);
            let label = if index == 0 {
                clip(format!("{id} {name}").trim(), cells.len().saturating_sub(1))
            } else {
                id.into()
            };
            let label =
                if label.contains(' ') && label.starts_with(id) { label } else { printable(id) };
            if label.chars().count() < cells.len() {
                cells
                    .iter_mut()
                    .zip(label.chars())
                    .for_each(|(cell, letter)| cell.0 = narrow(letter));
            }
        }
    }
}

/// The cells, of so many, that a part of the whole covers. There is always one.
fn cover(part: Range<f64>, cells: usize) -> Range<usize> {
    let cell = |part: f64| (part * cells as f64).round() as usize;
    let first = cell(part.start).min(cells - 1);
    first..cell(part.end).clamp(first + 1, cells)
}
