//! slotline plan: running and planned jobs against time.

pub mod chart;
pub mod drawing;
mod json;
mod svg;
#[cfg(test)]
mod tests;

use std::path::PathBuf;

use chart::{By, Chart};
use clap::Args;
use slotline_model::{Seconds, Status, TresKind};
use slotline_protocol::{Booking, DescribePlan, PlanView};
use slotline_runtime::terminal;
use slotline_syntax::{hostlist, time};

use super::phrases::{self, Calendar, count};
use crate::link::Link;
use crate::page::{Page, print_line};
use crate::program::Stop;
use crate::wording::status;

/// How many jobs are listed below the drawing.
const LISTED: usize = 30;
const DEFAULT_WIDTH: u16 = 80;

/// Draw running and planned jobs against time
#[derive(Args)]
pub struct Plan {
    /// What each row stands for
    #[arg(long, value_enum, default_value_t)]
    by: By,
    /// How far ahead to look, such as 90 or 2-0 [default: to the last planned end]
    #[arg(long, value_name = "TIME", value_parser = time::parse_length)]
    span: Option<Seconds>,
    /// In columns [default: the terminal's]
    #[arg(long, value_parser = clap::value_parser!(u16).range(40..=1000))]
    width: Option<u16>,
    /// Write a picture instead
    #[arg(long, value_name = "FILE", conflicts_with = "width")]
    svg: Option<PathBuf>,
    /// Print every job of the plan as JSON instead
    #[arg(long, conflicts_with_all = ["by", "span", "width", "svg"])]
    json: bool,
}

impl Plan {
    pub fn run(self) -> Result<(), Stop> {
        let view = Link::open(None)?.call(DescribePlan)?;
        if self.json {
            return print_line(format_args!("{:#}", json::plan(&view)));
        }
        let chart = Chart::new(&view, Calendar::local(view.backdrop.now), self.by, self.span);
        if let Some(file) = &self.svg {
            return phrases::write_file(file, &svg::draw(&chart));
        }
        let width = self.width.or_else(|| Some(terminal::size(&std::io::stdout())?.columns));
        let mut page = Page::new();
        for line in drawing::draw(
            &chart,
            width.filter(|&it| it > 0).unwrap_or(DEFAULT_WIDTH).into(),
            usize::MAX,
        ) {
            line.iter().for_each(|run| page.tinted(run.text.as_bytes(), run.tint));
            page.line("");
        }
        page.line(format_args!("\n{}", listing(&view, chart.calendar)));
        page.print()
    }
}

fn listing(view: &PlanView, calendar: Calendar) -> String {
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

fn state(booking: &Booking) -> &'static str {
    if booking.status == Status::Pending { "PLANNED" } else { status::of(booking.status).name }
}
