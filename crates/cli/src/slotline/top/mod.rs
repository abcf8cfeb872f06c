//! slotline top: the queue, what jobs really use, and the plan, live.

mod screen;
mod snapshot;
mod tail;

use std::io::{self, IsTerminal};
use std::time::{Duration, Instant};

use clap::{Args, ValueEnum};
use ratatui::DefaultTerminal;
use ratatui::crossterm::event::{self, Event, KeyCode, KeyEvent, KeyModifiers};
use slotline_model::{JobId, JobRef};
use slotline_protocol::{ActOnJobs, Action, Explain, Explanation, JobFilter, JobView};
use snapshot::{Meter, Snapshot};

use super::plan::chart::By;
use crate::link::Link;
use crate::program::Stop;
use crate::wording;

/// On a deep queue it rests this many times as long as a look took.
const REST: u32 = 5;

/// Watch the queue, what jobs use, and the plan
#[derive(Args)]
pub struct Top {
    /// Seconds between looks
    #[arg(short, long, value_name = "SECONDS", default_value_t = 2, value_parser = clap::value_parser!(u64).range(1..=3600))]
    delay: u64,
}

/// What the lower half shows.
enum Pane {
    Plan,
    Why(Option<Box<Explanation>>),
    Output(Vec<String>),
}

struct App {
    link: Link,
    snapshot: Snapshot,
    meter: Meter,
    /// The selection follows a job as the list changes round it.
    selected: Option<JobId>,
    /// The first row that is on the screen, and how many are.
    page: (usize, usize),
    pane: Pane,
    scroll: u16,
    by: By,
    /// The job that the user is being asked whether to cancel.
    condemned: Option<JobRef>,
    notice: Option<String>,
}

impl Top {
    pub fn run(self) -> Result<(), Stop> {
        if !io::stdout().is_terminal() {
            return Err(Stop::error("top needs a terminal; squeue and slotline plan do not"));
        }
        let mut app = App::new(Link::open(None)?)?;
        let watched = ratatui::try_init()
            .and_then(|mut screen| app.watch(&mut screen, Duration::from_secs(self.delay)));
        ratatui::restore();
        watched.map_err(|error| Stop::error(format_args!("cannot use the terminal: {error}")))
    }
}

impl App {
    fn new(mut link: Link) -> Result<Self, Stop> {
        let snapshot = Snapshot::take(&mut link)?;
        let (meter, selected, page, scroll, by, condemned, notice) = Default::default();
        Ok(Self {
            link,
            snapshot,
            meter,
            selected,
            page,
            pane: Pane::Plan,
            scroll,
            by,
            condemned,
            notice,
        })
    }

    fn watch(&mut self, terminal: &mut DefaultTerminal, delay: Duration) -> io::Result<()> {
        let mut next_look = Instant::now();
        loop {
            terminal.draw(|frame| screen::draw(frame, self))?;
            if !event::poll(next_look.saturating_duration_since(Instant::now()))? {
                let began = Instant::now();
                self.look();
                next_look = Instant::now() + delay.max(began.elapsed() * REST);
            } else if let Event::Key(key) = event::read()? {
                if is_quit(key) && self.condemned.is_none() {
                    return Ok(());
                }
                self.press(key.code);
            }
        }
    }

    /// A failure is shown, and the last good picture stays.
    fn look(&mut self) {
        match Snapshot::take(&mut self.link) {
            Ok(snapshot) => self.snapshot = snapshot,
            Err(refusal) => self.notice = Some(wording::refusal(&refusal).to_string()),
        }
        self.meter.read(&self.link, &self.snapshot, self.page.0..self.page.0 + self.page.1);
        self.fill_pane();
    }

    fn press(&mut self, key: KeyCode) {
        self.notice = None;
        if let Some(job) = self.condemned.take() {
            return if key == KeyCode::Char('y') {
                self.cancel(job)
            };
        }
        let (place, page) = (self.place(), self.page.1);
        match key {
            KeyCode::Up | KeyCode::Char('k') => self.select(place.saturating_sub(1)),
            KeyCode::Down | KeyCode::Char('j') => self.select(place + 1),
            KeyCode::PageUp => self.select(place.saturating_sub(page)),
            KeyCode::PageDown => self.select(place + page),
            KeyCode::Home => self.select(0),
            KeyCode::End => self.select(usize::MAX),
            KeyCode::Char('w') | KeyCode::Enter => self.show(Pane::Why(None)),
            KeyCode::Char('o') => self.show(Pane::Output(Vec::new())),
            KeyCode::Char('p') | KeyCode::Esc => {
                if matches!((&self.pane, key), (Pane::Plan, KeyCode::Char('p'))) {
                    self.by =
                        By::value_variants()[(self.by as usize + 1) % By::value_variants().len()];
                }
                self.show(Pane::Plan);
            }
            KeyCode::Char(']') => self.scroll = self.scroll.saturating_add(1),
            KeyCode::Char('[') => self.scroll = self.scroll.saturating_sub(1),
            KeyCode::Char('c') => self.condemned = self.job().map(|view| reference(&view.job)),
            _ => {}
        }
    }

    fn cancel(&mut self, job: JobRef) {
        let filter = JobFilter { ids: vec![job], ..JobFilter::default() };
        let acted = self.link.client.call(ActOnJobs { filter, action: Action::Cancel });
        let refusal = acted.map_or_else(Some, |acted| acted.into_iter().find_map(|it| it.refusal));
        self.notice =
            Some(refusal.map_or("Cancelled.".into(), |it| wording::refusal(&it).to_string()));
        self.look();
    }

    fn show(&mut self, pane: Pane) {
        (self.pane, self.scroll) = (pane, 0);
        self.fill_pane();
    }

    fn fill_pane(&mut self) {
        let job = self.job().map(|view| view.job.clone());
        match &mut self.pane {
            Pane::Plan => {}
            Pane::Why(answer) => {
                *answer = job.and_then(|job| {
                    self.link.client.call(Explain(reference(&job))).ok().map(Box::new)
                })
            }
            Pane::Output(lines) => *lines = job.as_ref().map(tail::of).unwrap_or_default(),
        }
    }

    fn select(&mut self, place: usize) {
        let jobs = &self.snapshot.jobs;
        self.selected = jobs.get(place).or(jobs.last()).map(|view| view.job.id);
        self.fill_pane();
    }

    fn place(&self) -> usize {
        self.snapshot.jobs.iter().position(|view| Some(view.job.id) == self.selected).unwrap_or(0)
    }

    fn job(&self) -> Option<&JobView> {
        self.snapshot.jobs.get(self.place())
    }
}

/// Just this row: an array's id alone would take in its other tasks.
fn reference(job: &slotline_model::Job) -> JobRef {
    JobRef { tasks: job.array.as_ref().map(|array| array.tasks.to_set()), ..job.array_id().into() }
}

fn is_quit(key: KeyEvent) -> bool {
    key.code == KeyCode::Char('q')
        || (key.code, key.modifiers) == (KeyCode::Char('c'), KeyModifiers::CONTROL)
}
