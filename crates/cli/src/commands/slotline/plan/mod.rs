//! slotline plan: running and planned jobs against time.

#[cfg(test)]
mod tests;

use std::path::PathBuf;

use clap::{Args, ValueEnum};
use slotline_formats::exit::EarlyExit;
use slotline_formats::output::{Output, print_line};
use slotline_model::Seconds;
use slotline_protocol::DescribePlan;
use slotline_runtime::terminal;
use slotline_syntax::time;
use slotline_views::phrases::Calendar;
use slotline_views::plan::chart::{By, Chart};
use slotline_views::plan::{drawing, json, listing, svg};

use crate::connection::Connection;
use crate::files;

const DEFAULT_WIDTH: u16 = 80;

/// Draw running and planned jobs against time
#[derive(Args)]
pub(super) struct Plan {
    /// What each row stands for
    #[arg(long, value_enum, default_value_t)]
    by: Rows,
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

#[derive(Clone, Copy, Default, ValueEnum)]
enum Rows {
    /// Each node's CPUs
    #[default]
    Node,
    /// Each node's memory
    Memory,
    /// Each GPU
    Gpu,
    /// Each limit on a sum of running jobs, and each license
    Limit,
}

impl From<Rows> for By {
    fn from(rows: Rows) -> Self {
        match rows {
            Rows::Node => Self::Node,
            Rows::Memory => Self::Memory,
            Rows::Gpu => Self::Gpu,
            Rows::Limit => Self::Limit,
        }
    }
}

impl Plan {
    pub(super) fn run(self) -> Result<(), EarlyExit> {
        let view = Connection::open(None)?.call(DescribePlan)?;
        if self.json {
            return print_line(format_args!("{:#}", json::plan(&view)));
        }
        let chart = Chart::new(&view, Calendar::local(view.header.now), self.by.into(), self.span);
        if let Some(file) = &self.svg {
            return files::write(file, &svg::draw(&chart));
        }
        let width = self.width.or_else(|| Some(terminal::size(&std::io::stdout())?.columns));
        let mut out = Output::new();
        for line in drawing::draw(
            &chart,
            width.filter(|&it| it > 0).unwrap_or(DEFAULT_WIDTH).into(),
            usize::MAX,
        ) {
            line.iter().for_each(|run| out.tinted(run.text.as_bytes(), run.tint));
            out.line("");
        }
        out.line(format_args!("\n{}", listing::text(&view, chart.calendar)));
        out.print()
    }
}
