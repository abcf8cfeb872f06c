//! The reports as one page, with no script and nothing to fetch.

use itertools::Itertools;
use slotline_simulator::Summary;

use super::summary::{self, length};
use crate::phrases::{PALETTE, markup};

const LEFT: f64 = 70.0;
const WIDTH: f64 = 850.0;
const TOP: f64 = 12.0;
const HEIGHT: f64 = 200.0;
/// In seconds: the marks of a scale on which each is about ten times the last.
const WAITS: [f64; 8] = [0.0, 10.0, 60.0, 600.0, 3600.0, 21_600.0, 86_400.0, 604_800.0];

/// Marks along one side, each with how far along it is from 0 to 1.
type Axis = Vec<(f64, String)>;
/// Points, from 0 to 1 both ways.
type Curve = Vec<(f64, f64)>;

pub fn document(heading: &str, reports: &[Summary]) -> String {
    let mut key = reports.iter().zip(PALETTE.iter().cycle()).map(|(report, colour)| {
        format!(r#"<span><b style="color: {colour}">━</b> {}</span>"#, markup(&report.name))
    });
    let key = format!(r#"<div class="key">{}</div>"#, key.join(" "));
    let charts = [
        ("Waits, by percentile", waits(reports)),
        (
            "Utilisation, by time since the first arrival",
            over_time(
                reports,
                |it| &it.series.utilisation,
                1.0,
                |it| format!("{:.0}%", it * 100.0),
            ),
        ),
        ("Jobs waiting, by time since the first arrival", backlog(reports)),
    ];
    format!(
        "<!doctype html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n\
         <meta name=\"viewport\" content=\"width=device-width\">\n<title>Slotline simulation</title>\n\
         <style>\n{}</style>\n<h1>Slotline simulation</h1>\n<p>{}</p>\n{}\n{}\n<h2>By user, the heaviest first</h2>\n{}\n</html>\n",
        include_str!("style.css"),
        markup(heading),
        table(&summary::overall(reports)),
        charts.iter().map(|(title, chart)| format!("<h2>{title}</h2>\n{key}\n{chart}")).join("\n"),
        table(&summary::by_user(reports, usize::MAX)),
    )
}

fn table(rows: &[Vec<String>]) -> String {
    let row = |(index, cells): (usize, &Vec<String>)| {
        let tag = if index == 0 { "th" } else { "td" };
        format!(
            "<tr>{}</tr>",
            cells.iter().map(|cell| format!("<{tag}>{}</{tag}>", markup(cell))).join("")
        )
    };
    format!("<table>\n{}\n</table>", rows.iter().enumerate().map(row).join("\n"))
}

/// On a logarithmic scale, since waits run from seconds to weeks.
fn waits(reports: &[Summary]) -> String {
    let longest = reports.iter().map(|it| it.overall.max_wait).fold(60, u64::max) as f64;
    let up = |wait: f64| wait.ln_1p() / longest.ln_1p();
    let curve = |it: &Summary| {
        (0..)
            .zip(&it.series.wait_percentiles)
            .map(|(rank, &wait)| (f64::from(rank) / 100.0, up(wait as f64)))
            .collect()
    };
    let marks =
        WAITS.into_iter().filter(|&wait| wait <= longest).map(|wait| (up(wait), length(wait)));
    chart(
        reports.iter().map(curve),
        quarters(|part| format!("{:.0}%", part * 100.0)),
        marks.collect(),
    )
}

fn backlog(reports: &[Summary]) -> String {
    let most =
        reports.iter().flat_map(|it| &it.series.jobs_waiting).fold(4.0, |most, &it| it.max(most));
    let step = 10_f64.powf((most / 4.0).log10().floor());
    over_time(
        reports,
        |it| &it.series.jobs_waiting,
        (most / 4.0 / step).ceil() * step * 4.0,
        |it| format!("{it:.0}"),
    )
}

fn over_time(
    reports: &[Summary],
    series: fn(&Summary) -> &[f64],
    top: f64,
    label: fn(f64) -> String,
) -> String {
    let longest = reports.iter().map(|it| it.makespan).fold(1, u64::max) as f64;
    let curve = |report: &Summary| {
        let stretch = report.makespan as f64 / longest / series(report).len() as f64;
        (0..)
            .zip(series(report))
            .map(|(index, value)| ((f64::from(index) + 0.5) * stretch, (value / top).min(1.0)))
            .collect()
    };
    chart(
        reports.iter().map(curve),
        quarters(|part| length(part * longest)),
        quarters(|part| label(part * top)),
    )
}

fn quarters(label: impl Fn(f64) -> String) -> Axis {
    [0.0, 0.25, 0.5, 0.75, 1.0].map(|part| (part, label(part))).into()
}

fn chart(curves: impl Iterator<Item = Curve>, across: Axis, up: Axis) -> String {
    let (x, y) = (|part: f64| LEFT + part * WIDTH, |part: f64| TOP + (1.0 - part) * HEIGHT);
    let across = across.into_iter().map(|(part, label)| {
        format!(
            r#"<text x="{:.0}" y="{}" text-anchor="middle">{label}</text>"#,
            x(part),
            y(0.0) + 20.0
        )
    });
    let up = up.into_iter().map(|(part, label)| {
        format!(r##"<path d="M{LEFT} {0:.0}h{WIDTH}" stroke="#e4e4e4"/><text x="{1}" y="{0:.0}" dy="4" text-anchor="end">{label}</text>"##, y(part), LEFT - 8.0)
    });
    let curves = curves.zip(PALETTE.iter().cycle()).map(|(curve, colour)| {
        let points = curve
            .into_iter()
            .map(|(along, high)| format!("{:.1},{:.1}", x(along), y(high)))
            .join(" ");
        format!(r#"<polyline points="{points}" fill="none" stroke="{colour}" stroke-width="1.6"/>"#)
    });
    format!(
        "<svg viewBox=\"0 0 960 240\" role=\"img\">\n{}\n</svg>",
        across.chain(up).chain(curves).join("\n")
    )
}
