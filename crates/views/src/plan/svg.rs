//! A chart as a picture. A block tells all about its job when the pointer rests on it.

use std::ops::Range;

use itertools::Itertools;
use slotline_model::{Status, Timestamp};

use super::chart::{Block, Chart, Row};
use crate::estimates;
use crate::phrases::{self, PALETTE, clip, markup};

const WIDTH: f64 = 1100.0;
const MARGIN: f64 = 200.0;
const PLOT: f64 = WIDTH - MARGIN - 20.0;
const TOP: f64 = 64.0;
const GAP: f64 = 8.0;
/// The width of a letter, about.
const LETTER: f64 = 7.0;

pub fn draw(chart: &Chart) -> String {
    let row_height = (480.0 / chart.rows.len() as f64).clamp(32.0, 160.0);
    let height = TOP + chart.rows.len().max(1) as f64 * (row_height + GAP) + GAP;
    let top = |index: usize| TOP + index as f64 * (row_height + GAP);
    let mut rows =
        chart.rows.iter().enumerate().map(|(index, it)| row(chart, it, top(index), row_height));
    let mut ticks = chart.ticks(10).into_iter().map(|(across, label)| {
        let x = MARGIN + across * PLOT;
        format!(r##"<path d="M{x:.1} {}V{}" stroke="#0002"/><text x="{x:.1}" y="{}" text-anchor="middle">{label}</text>"##, TOP - 4.0, height - 2.0 * GAP, TOP - 10.0)
    });
    let body = match chart.rows.is_empty() {
        true => format!(r#"<text x="12" y="{TOP}">{}</text>"#, chart.emptiness()),
        false => ticks.join("\n") + &rows.join("\n"),
    };
    let now = (chart.calendar.zone)(chart.calendar.now).format("%-d %b %Y, %H:%M");
    format!(
        r##"<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{height:.0}" viewBox="0 0 {WIDTH} {height:.0}" font-family="sans-serif" font-size="12">
<pattern id="closed" width="8" height="8" patternUnits="userSpaceOnUse"><path d="M0 8L8 0" stroke="#999"/></pattern>
<rect width="100%" height="100%" fill="white"/>
<text x="12" y="24"><tspan font-size="16" font-weight="bold">The plan at {now}</tspan><tspan dx="16" fill="#555">Solid jobs run, pale ones are planned, and what is hatched is reserved or down.</tspan></text>
{body}
</svg>
"##
    )
}

fn row(chart: &Chart, row: &Row, top: f64, height: f64) -> String {
    let label = |text: &str| markup(&clip(text, (MARGIN / LETTER) as usize));
    let unit = height / row.height() as f64;
    let mut parts = vec![format!(
        r##"<text x="12" y="{:.1}" font-weight="bold">{}</text><text x="12" y="{:.1}" fill="#555">{}</text><rect x="{MARGIN}" y="{top:.1}" width="{PLOT}" height="{:.1}" fill="#0000000d"/>"##,
        top + 12.0,
        label(&row.name),
        top + 27.0,
        label(&row.detail),
        unit * row.capacity as f64,
    )];
    for (window, words) in &row.closures {
        let style = r#"fill="url(#closed)""#;
        parts.push(rectangle(chart, window, top..top + height, style, (words, "#222"), words));
    }
    let down = |units: u64| top + units as f64 * unit;
    parts.extend(
        row.blocks.iter().map(|it| block(chart, it, down(it.units.start)..down(it.units.end))),
    );
    parts.join("\n")
}

fn block(chart: &Chart, block: &Block, down: Range<f64>) -> String {
    let (booking, colour) = (block.booking, PALETTE[block.hue % PALETTE.len()]);
    let (style, ink) = match booking.status {
        Status::Pending => {
            (format!(r#"fill="{colour}" fill-opacity="0.25" stroke="{colour}""#), "#222")
        }
        _ => (format!(r#"fill="{colour}" stroke="white""#), "white"),
    };
    let label = booking.job.as_ref().map(|it| format!("{} {}", it.id, it.name)).unwrap_or_default();
    let end = match booking.end.known() {
        None => "no time limit".into(),
        Some(_) => {
            format!("until {}", estimates::clock(chart.calendar, booking.end, booking.likely.end))
        }
    };
    let estimate = booking.likely.estimate.map(|it| format!("; {}", estimates::words(it)));
    let title = format!(
        "{}: from {}, {end}; {}{}",
        phrases::job(booking.job.as_ref()),
        estimates::clock(chart.calendar, booking.start, booking.likely.start),
        phrases::size(&booking.tres),
        estimate.unwrap_or_default()
    );
    rectangle(chart, &(booking.start.at..booking.end.at), down, &style, (&label, ink), &title)
}

fn rectangle(
    chart: &Chart,
    window: &Range<Timestamp>,
    down: Range<f64>,
    style: &str,
    (label, ink): (&str, &str),
    title: &str,
) -> String {
    let (x, y, height) =
        (MARGIN + chart.across(window.start) * PLOT, down.start, down.end - down.start);
    let width = (MARGIN + chart.across(window.end) * PLOT - x).max(1.0);
    let label = if height >= 13.0 {
        markup(&clip(label, ((width - 4.0) / LETTER) as usize))
    } else {
        String::new()
    };
    format!(
        r#"<g><title>{}</title><rect x="{x:.1}" y="{y:.1}" width="{width:.1}" height="{height:.1}" {style}/><text x="{:.1}" y="{:.1}" fill="{ink}">{label}</text></g>"#,
        markup(title),
        x + 4.0,
        y + (height / 2.0 + 4.0).min(15.0),
    )
}
