//! Laying the screen out: gauges, the jobs, a pane, and the keys.

use owo_colors::AnsiColors;
use ratatui::Frame;
use ratatui::layout::Constraint::{self, Fill, Length};
use ratatui::layout::{Layout, Rect};
use ratatui::style::{Color, Style, Stylize};
use ratatui::text::{Line, Span};
use ratatui::widgets::{Block, Borders, LineGauge, Paragraph, Row, Table};
use slotline_formats::wording::{self, status};
use slotline_model::{GPU, Status, TresKind};
use slotline_protocol::{Booking, JobView, PlanView};
use slotline_syntax::{hostlist, job_ref, time};

use super::state::{Pane, State};
use crate::estimates::{self, MARK};
use crate::gpus::Gpus;
use crate::phrases::{self, Calendar, printable};
use crate::plan::chart::{By, Chart};
use crate::plan::{drawing, listing};
use crate::status::cause;
use crate::why::Story;

const KEYS: &str = "↑↓ choose  w why  o output  p plan  g GPUs  [ ] scroll  c cancel  q quit";
const TITLES: [&str; 9] =
    ["JOB", "NAME", "USER", "ST", "TIME", "CPUS", "PEAK MEM", "GPUS", "WHERE, OR WHY NOT"];

pub fn draw(frame: &mut Frame, state: &mut State) {
    let rows =
        (state.snapshot.jobs.len().max(1) + 1).min(usize::from(frame.area().height) * 2 / 5).max(2);
    let [heading, gauges, jobs, pane, footer] =
        Layout::vertical([Length(1), Length(2), Length(rows as u16), Fill(1), Length(1)])
            .areas(frame.area());
    let calendar = Calendar::local(state.snapshot.plan.header.now);
    frame.render_widget(summary(state, calendar), heading);
    draw_gauges(frame, &state.snapshot.plan, gauges);
    draw_jobs(frame, state, calendar, jobs);
    draw_pane(frame, state, calendar, pane);
    let footer_line = match (&state.to_cancel, &state.notice) {
        (Some(job), _) => Line::from(format!("Cancel job {}? y/n", job_ref::write(job))).reversed(),
        (None, Some(notice)) => Line::from(printable(notice)).reversed(),
        (None, None) => Line::from(KEYS).dim(),
    };
    frame.render_widget(footer_line, footer);
}

fn summary(state: &State, calendar: Calendar) -> Line<'static> {
    let plan = &state.snapshot.plan;
    let (planned, running): (Vec<_>, Vec<_>) =
        plan.bookings.iter().partition(|it| it.status == Status::Pending);
    let waiting = planned.iter().map(|it| it.tasks).sum::<u64>() + plan.unplanned;
    let running = running.len();
    let counts =
        format!("  {}  {running} running, {waiting} waiting", calendar.clock(calendar.now));
    Line::from(vec![printable(&plan.header.config.cluster_name).bold(), counts.into()])
}

/// How much of the cluster is given out.
fn draw_gauges(frame: &mut Frame, plan: &PlanView, area: Rect) {
    let gauges = [
        ("CPUs", TresKind::Cpu),
        ("Memory", TresKind::Memory),
        ("GPUs", TresKind::gres(GPU, None)),
    ]
    .map(|(name, kind)| {
        let has_it = |status| {
            status != Status::Pending && (status != Status::Suspended || kind != TresKind::Cpu)
        };
        let given: u64 =
            plan.bookings.iter().filter(|it| has_it(it.status)).map(|it| it.tres.get(&kind)).sum();
        let all: u64 = plan.header.config.nodes.iter().map(|node| node.tres().get(&kind)).sum();
        let write = |amount: u64| {
            if kind == TresKind::Memory { phrases::memory(amount) } else { amount.to_string() }
        };
        let gauge = LineGauge::default().label(format!("{name} {}/{}", write(given), write(all)));
        (all > 0).then(|| {
            gauge
                .ratio((given as f64 / all as f64).min(1.0))
                .filled_symbol("█")
                .unfilled_symbol("·")
                .filled_style(Color::Green)
        })
    });
    let gauges: Vec<_> = gauges.into_iter().flatten().collect();
    let areas = Layout::horizontal(vec![Fill(1); gauges.len()]).spacing(2).split(area);
    gauges
        .into_iter()
        .zip(areas.iter())
        .for_each(|(gauge, area)| frame.render_widget(gauge, *area));
}

fn draw_jobs(frame: &mut Frame, state: &mut State, calendar: Calendar, area: Rect) {
    let (place, visible) = (state.place(), usize::from(area.height.saturating_sub(1)).max(1));
    let first = state
        .visible_rows
        .0
        .clamp((place + 1).saturating_sub(visible), place)
        .min(state.snapshot.jobs.len().saturating_sub(visible));
    state.visible_rows = (first, visible);
    let cells: Vec<_> = state
        .snapshot
        .jobs
        .iter()
        .skip(first)
        .take(visible)
        .map(|view| cells(state, view, calendar))
        .collect();
    if cells.is_empty() {
        return frame.render_widget("The queue is empty.", area);
    }
    let roomy = usize::from(area.width) / 8;
    let width = |column: usize| -> Constraint {
        let widest =
            cells.iter().map(|row| row[column].width()).fold(TITLES[column].len(), usize::max);
        match column {
            0..=2 => Length(widest.min(roomy) as u16),
            7 if cells.iter().all(|row| row[column].width() == 0) => Length(0),
            8 => Fill(1),
            _ => Length(widest as u16),
        }
    };
    let widths: Vec<_> = (0..TITLES.len()).map(width).collect();
    let style = |index| if index == place { Style::new().reversed() } else { Style::new() };
    let rows = (first..).zip(cells).map(|(index, cells)| Row::new(cells).style(style(index)));
    let table = Table::new(rows, widths)
        .header(Row::new(TITLES).bold())
        .column_spacing(1 + u16::from(area.width >= 120));
    frame.render_widget(table, area);
}

/// What a job uses stands before what it was given.
fn cells(state: &State, view: &JobView, calendar: Calendar) -> [Span<'static>; 9] {
    let (job, words) = (&view.job, status::of(view.job.state.status()));
    let (tres, reading) =
        (job.run.as_ref().map_or(&job.requested, |run| &run.tres), state.meter.of(job));
    let against = |used: Option<String>, given: String| {
        used.map_or(given.clone(), |used| format!("{used}/{given}"))
    };
    let gpus = Some(tres.get(&TresKind::gres(GPU, None))).filter(|&gpus| gpus > 0);
    [
        job_ref::of(job).into(),
        printable(&job.title()).into(),
        printable(&job.owner.name).into(),
        words.code.fg(colour(words.tint)),
        job.run
            .as_ref()
            .map(|_| time::write_short(job.elapsed(calendar.now)))
            .unwrap_or_default()
            .into(),
        against(reading.map(|it| format!("{:.1}", it.cpus)), tres.cpus.to_string()).into(),
        against(reading.map(|it| phrases::memory(it.peak_mebibytes)), phrases::memory(tres.memory))
            .into(),
        gpus.map(|gpus| {
            against(state.meter.gpu_load(job).map(|it| format!("{it}%")), gpus.to_string())
        })
        .unwrap_or_default()
        .into(),
        printable(&whereabouts(view, state.snapshot.bookings(job), calendar)).into(),
    ]
}

/// Its nodes or its start and its reason, then when it is likely to end.
fn whereabouts(view: &JobView, bookings: &[Booking], calendar: Calendar) -> String {
    let (job, first) = (&view.job, bookings.first());
    if let Some(ended) = job.ended {
        return format!("{} at {}", cause(job), calendar.clock(ended));
    }
    let start = first.filter(|it| it.start.known().or(it.likely.start).is_some());
    let reason = wording::reason(job, view.reason.as_ref());
    let place = match (&job.run, start) {
        (Some(run), _) => hostlist::fold(run.nodes.iter().map(|grant| &grant.node)),
        (None, Some(it)) => {
            format!("{} {reason}", estimates::clock(calendar, it.start, it.likely.start))
        }
        (None, None) => reason.into(),
    };
    match first.and_then(|it| it.likely.estimate.zip(listing::last_end(bookings).1)) {
        Some((estimate, end)) => {
            format!("{place}, ends {MARK}{} ({})", calendar.clock(end), estimates::words(estimate))
        }
        None => place,
    }
}

fn draw_pane(frame: &mut Frame, state: &mut State, calendar: Calendar, area: Rect) {
    let (width, height) = (usize::from(area.width), usize::from(area.height.saturating_sub(1)));
    let (title, lines): (_, Vec<Line>) = match &state.pane {
        Pane::Plan => {
            let lines = drawing::draw(
                &Chart::new(&state.snapshot.plan, calendar, state.by, None),
                width,
                height,
            );
            let span =
                |run: drawing::Run| Span::from(run.text).fg(run.tint.map_or(Color::Reset, colour));
            (
                plan_title(state.by),
                lines.into_iter().map(|line| line.into_iter().map(span).collect()).collect(),
            )
        }
        Pane::Why(answer) => {
            let text =
                answer.as_ref().map(|it| Story::new(it, calendar).text(width)).unwrap_or_default();
            ("Why", text.lines().map(|line| line.to_owned().into()).collect())
        }
        Pane::Gpus(gpus) => {
            let text = gpus.as_ref().map(Gpus::text).unwrap_or_default();
            ("GPUs", text.lines().map(|line| line.to_owned().into()).collect())
        }
        Pane::Output(lines) => (
            "Output",
            lines[lines.len().saturating_sub(height)..]
                .iter()
                .map(|line| line.clone().into())
                .collect(),
        ),
    };
    let hidden = lines.len().saturating_sub(height);
    state.scroll = state.scroll.min(hidden.try_into().unwrap_or(u16::MAX));
    let more = if hidden > state.scroll.into() { "(] for more) " } else { "" };
    let frame_top = Block::new().borders(Borders::TOP).title(format!("─ {title} {more}"));
    frame.render_widget(Paragraph::new(lines).block(frame_top).scroll((state.scroll, 0)), area);
}

fn plan_title(by: By) -> &'static str {
    match by {
        By::Node => "Plan: CPUs",
        By::Memory => "Plan: memory",
        By::Gpu => "Plan: GPUs",
        By::Limit => "Plan: limits",
    }
}

fn colour(tint: AnsiColors) -> Color {
    match tint {
        AnsiColors::Red => Color::Red,
        AnsiColors::Green => Color::Green,
        AnsiColors::Yellow => Color::Yellow,
        AnsiColors::Blue => Color::Blue,
        AnsiColors::Magenta => Color::Magenta,
        AnsiColors::Cyan => Color::Cyan,
        _ => Color::DarkGray,
    }
}
