//! The jobs of the plan, as a table.

use slotline_formats::wording::status;
use slotline_model::{Status, TresKind};
use slotline_protocol::{Booking, End, PlanView, last_of};
use slotline_syntax::hostlist;

use crate::estimates::{self, MARK};
use crate::phrases::{self, Calendar, count};

/// How many rows are listed below the drawing.
const LISTED: usize = 30;
/// An array with more slots than this has one row for them all.
const SLOTS_LISTED: usize = 4;

const HEADER: [&str; 9] = ["JOB", "NAME", "USER", "STATE", "START", "END", "NODES", "CPUS", "GPUS"];

pub fn text(view: &PlanView, calendar: Calendar) -> String {
    let records = view.bookings.chunk_by(|one, next| one.ids.is_some() && one.ids == next.ids);
    let rows =
        records.flat_map(|all| all.chunks(if all.len() > SLOTS_LISTED { all.len() } else { 1 }));
    let mut rows = Vec::from_iter(rows);
    rows.sort_by_key(|row| (row[0].status == Status::Pending, row[0].start.at));
    let listed = &rows[..rows.len().min(LISTED)];
    let cells = listed.iter().map(|bookings| row(bookings, calendar));
    let mut lines = vec![match rows.is_empty() {
        true => "No job is running or planned.".into(),
        false => phrases::table([HEADER.map(String::from).into()].into_iter().chain(cells), 7),
    }];
    if rows.len() > LISTED {
        lines.push(format!("And {} more, which --json lists.", rows.len() - LISTED));
    }
    if view.unplanned > 0 {
        lines.push(format!(
            "Not in the plan: {}. Ask slotline why JOB.",
            count(view.unplanned, "pending job")
        ));
    }
    lines.extend(sources(listed));
    lines.join("\n")
}

fn row(bookings: &[Booking], calendar: Calendar) -> Vec<String> {
    let (first, (end, likely_end)) = (&bookings[0], last_end(bookings));
    let (name, user) = first.job.as_ref().map_or(("(private)", "-"), |it| (&it.name, &it.user));
    let endless = !first.limited && first.likely.estimate.is_none() && end.known().is_none();
    vec![
        id(bookings),
        phrases::clip(name, 24),
        user.into(),
        state(first).to_lowercase(),
        estimates::clock(calendar, first.start, first.likely.start),
        if endless { "no limit".into() } else { estimates::clock(calendar, end, likely_end) },
        hostlist::fold(first.nodes.iter().map(|grant| &grant.node)),
        first.tres.cpus.to_string(),
        first.tres.get(&TresKind::gres(slotline_model::GPU, None)).to_string(),
    ]
}

fn id(bookings: &[Booking]) -> String {
    match (bookings, bookings[0].ids) {
        ([_, _, ..], Some((_, array))) => {
            format!("{array} ({})", count(bookings.iter().map(|it| it.tasks).sum::<u64>(), "task"))
        }
        _ => bookings[0].job.as_ref().map_or("-".into(), |it| it.id.clone()),
    }
}

/// When all of some bookings, which are not none, are planned and likely to have ended.
pub(crate) fn last_end(bookings: &[Booking]) -> End {
    let end = |it: &Booking| (it.end, it.likely.end);
    last_of(bookings.iter().map(end)).unwrap_or(end(&bookings[0]))
}

/// What the estimates rest on, once for each job or array.
fn sources(rows: &[&[Booking]]) -> Option<String> {
    let mut seen = Vec::new();
    let mut lines = String::new();
    for booking in rows.iter().rev().map(|row| &row[0]) {
        let (Some(estimate), Some((_, array))) = (booking.likely.estimate, booking.ids) else {
            continue;
        };
        if !seen.contains(&array) {
            seen.push(array);
            lines = format!("\n  {array}: {}{lines}", estimates::words(estimate));
        }
    }
    (!lines.is_empty())
        .then(|| format!("\n{MARK} marks an estimate. Jobs are likely to run for:{lines}"))
}

pub(super) fn state(booking: &Booking) -> &'static str {
    match booking.status {
        Status::Pending if booking.dependent => "DEPENDENT",
        Status::Pending => "PLANNED",
        other => status::of(other).name,
    }
}
