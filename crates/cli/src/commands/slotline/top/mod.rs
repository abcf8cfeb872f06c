//! slotline top: the queue, what jobs really use, and the plan, live.

use std::io::{self, IsTerminal};
use std::time::{Duration, Instant};

use clap::Args;
use ratatui::DefaultTerminal;
use ratatui::crossterm::event::{self, Event, KeyCode, KeyEvent, KeyModifiers};
use slotline_controller::host::GpuProbe;
use slotline_formats::exit::EarlyExit;
use slotline_formats::wording;
use slotline_model::{Job, JobRef, Status};
use slotline_protocol::{
    ActOnJobs, Action, DescribeCluster, DescribePlan, Explain, JobFilter, ListJobs, ListLastEnded,
    Refusal,
};
use slotline_views::gpus::Gpus;
use slotline_views::top::screen;
use slotline_views::top::snapshot::Snapshot;
use slotline_views::top::state::{Pane, State};

use super::logs::tail;
use crate::commands::sstat;
use crate::connection::Connection;

/// On a deep queue it rests this many times as long as a look took.
const REST: u32 = 5;
/// How many jobs that have just ended are listed.
const ENDED: u32 = 10;
/// How often it sees whether a probe of the GPUs has answered.
const PROBE_POLL: Duration = Duration::from_millis(100);

/// Watch the queue, what jobs use, and the plan
#[derive(Args)]
pub(super) struct Top {
    /// Seconds between looks
    #[arg(short, long, value_name = "SECONDS", default_value_t = 2, value_parser = clap::value_parser!(u64).range(1..=3600))]
    delay: u64,
}

struct App {
    connection: Connection,
    state: State,
    /// A slow driver must not hold the keys up, so its answer is taken when it has come.
    gpu_probe: GpuProbe,
}

impl Top {
    pub(super) fn run(self) -> Result<(), EarlyExit> {
        if !io::stdout().is_terminal() {
            return Err(EarlyExit::error("top needs a terminal; squeue and slotline plan do not"));
        }
        let mut connection = Connection::open(None)?;
        let state = State::new(take_snapshot(&mut connection)?);
        let mut app = App { state, connection, gpu_probe: GpuProbe::default() };
        let watched = ratatui::try_init()
            .and_then(|mut screen| app.watch(&mut screen, Duration::from_secs(self.delay)));
        ratatui::restore();
        watched.map_err(|error| EarlyExit::error(format_args!("cannot use the terminal: {error}")))
    }
}

impl App {
    fn watch(&mut self, terminal: &mut DefaultTerminal, delay: Duration) -> io::Result<()> {
        let mut next_look = Instant::now();
        loop {
            self.take_gpu_report();
            terminal.draw(|frame| screen::draw(frame, &mut self.state))?;
            let rest = next_look.saturating_duration_since(Instant::now());
            if !event::poll(if self.gpu_probe.is_asked() { rest.min(PROBE_POLL) } else { rest })? {
                let began = Instant::now();
                if began >= next_look {
                    self.look();
                    next_look = Instant::now() + delay.max(began.elapsed() * REST);
                }
            } else if let Event::Key(key) = event::read()? {
                if is_quit(key) && self.state.to_cancel.is_none() {
                    return Ok(());
                }
                self.press(key.code);
            }
        }
    }

    /// A failure is shown, and the last good picture stays.
    fn look(&mut self) {
        match take_snapshot(&mut self.connection) {
            Ok(snapshot) => self.state.snapshot = snapshot,
            Err(refusal) => self.state.notice = Some(wording::refusal(&refusal).to_string()),
        }
        let (first, count) = self.state.visible_rows;
        // Another user's job refuses at every look. Its row then has only what it was given.
        let measure = |job: &Job| sstat::measure(&self.connection, job).ok();
        self.state.meter.read(&self.state.snapshot, first..first + count, measure);
        if !self.state.snapshot.plan.header.config.gpus.is_empty() {
            self.gpu_probe.ask();
        }
        self.fill_pane();
    }

    fn take_gpu_report(&mut self) {
        if let Some(report) = self.gpu_probe.report() {
            self.state.meter.gpus = report;
            if matches!(self.state.pane, Pane::Gpus(_)) {
                self.fill_pane();
            }
        }
    }

    fn press(&mut self, key: KeyCode) {
        self.state.notice = None;
        if let Some(job) = self.state.to_cancel.take() {
            return if key == KeyCode::Char('y') {
                self.cancel(job)
            };
        }
        let (place, visible_rows) = (self.state.place(), self.state.visible_rows.1);
        match key {
            KeyCode::Up | KeyCode::Char('k') => self.select(place.saturating_sub(1)),
            KeyCode::Down | KeyCode::Char('j') => self.select(place + 1),
            KeyCode::PageUp => self.select(place.saturating_sub(visible_rows)),
            KeyCode::PageDown => self.select(place + visible_rows),
            KeyCode::Home => self.select(0),
            KeyCode::End => self.select(usize::MAX),
            KeyCode::Char('w') | KeyCode::Enter => self.show(Pane::Why(None)),
            KeyCode::Char('o') => self.show(Pane::Output(Vec::new())),
            KeyCode::Char('g') => self.show(Pane::Gpus(None)),
            KeyCode::Char('p') | KeyCode::Esc => {
                if matches!((&self.state.pane, key), (Pane::Plan, KeyCode::Char('p'))) {
                    self.state.by = self.state.by.next();
                }
                self.show(Pane::Plan);
            }
            KeyCode::Char(']') => self.state.scroll = self.state.scroll.saturating_add(1),
            KeyCode::Char('[') => self.state.scroll = self.state.scroll.saturating_sub(1),
            KeyCode::Char('c') => {
                self.state.to_cancel = self.state.job().map(|view| reference(&view.job))
            }
            _ => {}
        }
    }

    fn cancel(&mut self, job: JobRef) {
        let filter = JobFilter { ids: vec![job], ..JobFilter::default() };
        let acted = self.connection.client.call(ActOnJobs { filter, action: Action::Cancel });
        let refusal = acted.map_or_else(Some, |acted| acted.into_iter().find_map(|it| it.refusal));
        self.state.notice =
            Some(refusal.map_or("Cancelled.".into(), |it| wording::refusal(&it).to_string()));
        self.look();
    }

    fn show(&mut self, pane: Pane) {
        (self.state.pane, self.state.scroll) = (pane, 0);
        self.fill_pane();
    }

    fn fill_pane(&mut self) {
        let job = self.state.job().map(|view| view.job.clone());
        match &mut self.state.pane {
            Pane::Plan => {}
            Pane::Why(answer) => {
                match job
                    .map(|job| self.connection.client.call(Explain(reference(&job))))
                    .transpose()
                {
                    Ok(explanation) => *answer = explanation.map(Box::new),
                    Err(why) => {
                        (*answer, self.state.notice) = (None, Some(wording::refusal(&why).into()))
                    }
                }
            }
            Pane::Gpus(gpus) => match self.connection.client.call(DescribeCluster) {
                Ok(cluster) => {
                    *gpus =
                        Some(Gpus::new(&cluster, &self.state.snapshot.jobs, &self.state.meter.gpus))
                }
                Err(why) => self.state.notice = Some(wording::refusal(&why).into()),
            },
            Pane::Output(lines) => *lines = job.as_ref().map(tail::of).unwrap_or_default(),
        }
    }

    fn select(&mut self, place: usize) {
        let jobs = &self.state.snapshot.jobs;
        self.state.selected = jobs.get(place).or(jobs.last()).map(|view| view.job.id);
        self.fill_pane();
    }
}

/// Just this row: an array's id alone would take in its other tasks.
fn reference(job: &Job) -> JobRef {
    JobRef { tasks: job.array.as_ref().map(|array| array.tasks.to_set()), ..job.array_id().into() }
}

fn is_quit(key: KeyEvent) -> bool {
    key.code == KeyCode::Char('q')
        || (key.code, key.modifiers) == (KeyCode::Char('c'), KeyModifiers::CONTROL)
}

fn take_snapshot(connection: &mut Connection) -> Result<Snapshot, Refusal> {
    let filter = JobFilter { statuses: Status::LIVE.into(), ..JobFilter::default() };
    let jobs = connection.client.call(ListJobs { filter, ..ListJobs::default() })?.jobs;
    let ended = connection.client.call(ListLastEnded(ENDED))?;
    Ok(Snapshot::new(jobs, ended, connection.client.call(DescribePlan)?))
}
