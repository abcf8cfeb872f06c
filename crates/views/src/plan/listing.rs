//! The jobs of the plan, as a table.

use slotline_formats::wording::status;
use slotline_model::{Status, TresKind};
use slotline_protocol::{Booking, PlanView};
use slotline_syntax::hostlist;

use crate::phrases::{self, Calendar, count};

/// How many jobs are listed below the drawing.
const LISTED: usize = 30;

pub fn text(view: &PlanView, calendar: Calendar) -> String {
    let mut bookings: Vec<_> = view.bookings.iter().collect();
    bookings.sort_by_key(|booking| (booking.status == Status::Pending, booking.start));
    let header =
        ["JOB", "NAME", "USER", "STATE", "START", "END", "NODES", "CPUS", "GPUS"].map(String::from);
    let rows = bookings.iter().take(LISTED).map(|booking| row(booking, calendar));
    let mut lines = vec![match bookings.is_empty() {
        true => "No job is running or planned.".into(),
        false => phrases::table([header.into()].into_iter().chain(rows), 7),
    }];
    if bookings.len() > LISTED {
        lines.push(format!("And {} more, which --json lists.", bookings.len() - LISTED));
    }
    if view.unplanned > 0 {
        lines.push(format!(
            "Not in the plan: {}. Ask slotline why JOB.",
            count(view.unplanned, "pending job")
        ));
    }
    lines.join("\n")
}

fn row(booking: &Booking, calendar: Calendar) -> Vec<String> {
    let (id, name, user) =
        booking.job.as_ref().map_or(("-", "(private)", "-"), |it| (&it.id, &it.name, &it.user));
    let clock = |at| if calendar.foresees(at) { calendar.clock(at) } else { "unknown".into() };
    vec![
        id.into(),
        phrases::clip(name, 24),
        user.into(),
        state(booking).to_lowercase(),
        clock(booking.start),
        if booking.endless { "no limit".into() } else { clock(booking.end) },
        hostlist::fold(booking.nodes.iter().map(|grant| &grant.node)),
        booking.tres.cpus.to_string(),
        booking.tres.get(&TresKind::gres(slotline_model::GPU, None)).to_string(),
    ]
}

pub(super) fn state(booking: &Booking) -> &'static str {
    if booking.status == Status::Pending { "PLANNED" } else { status::of(booking.status).name }
}
