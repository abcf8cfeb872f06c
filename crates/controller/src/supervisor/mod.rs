//! The process that runs one job at a time, and leaves when there is none.
//!
//! It alternates between a *round* and a wait. A round is one transaction: record what has
//! happened, make the pass, and claim the next job if it is free to. While jobs wait on the clock,
//! one supervisor is also the *sleeper*, which stays to make the pass when their time comes.

mod attempt;
mod countdown;
pub mod environment;
mod hooks;
mod meter;
mod post;
mod protocol;
mod salvage;
mod steps;

use std::io;
use std::time::{Duration, Instant};

use slotline_model::{Job, JobId, JobState, Timestamp};
use slotline_runtime::bell::{Bell, BellPull};
use slotline_runtime::descriptors::{self, Interest, Waiting};
use slotline_runtime::signals::{self, Inbox};
use slotline_runtime::{detach, host, systemd};

use self::attempt::{Attempt, Brief};
use self::post::Post;
pub use self::protocol::*;
use crate::host::{Mandate, Role, Site, unattended};
use crate::ledger::{Error, Ledger, Report, Result};

/// How often it looks for what a killed process has left undone.
const PATROL_PERIOD: Duration = Duration::from_secs(3);
/// How long it waits after a round that failed, as on a full disk.
const RETRY_DELAY: Duration = Duration::from_millis(500);

/// How long it stays after a brief job, in case another comes. Starting a supervisor costs more
/// than such a job does, and a script submits one every few milliseconds.
const LINGER: Duration = Duration::from_millis(25);

/// Every `main` calls this first. In a process that was started as a supervisor it never returns.
pub fn become_one_if_asked() {
    if let Some(mandate) = Mandate::received() {
        let outcome = Supervisor::start(mandate).and_then(Supervisor::run);
        std::process::exit(outcome.is_err().into());
    }
}

struct Supervisor {
    post: Post,
    children: Inbox,
    /// None once it has decided to leave.
    doorbell: Option<Bell>,
    /// Some while it lingers.
    bench: Option<Bell>,
    /// The sleeper's bell, and when the next pass is due.
    alarm: Option<(Bell, Timestamp)>,
    /// The job whose lock it holds.
    attended: Option<JobId>,
    attempt: Option<Attempt>,
    /// What has happened to the attended job and is not yet in the store.
    reports: Vec<Report>,
    next_round: Option<Instant>,
    next_patrol: Instant,
    /// When it gives back memory, which is not worth it for a brief job.
    next_rest: Option<Instant>,
    /// Its patrol has found something wrong.
    troubled: bool,
}

/// What a round gives a supervisor that is free.
enum Assignment {
    Run(Box<Brief>),
    /// The job of a supervisor that died.
    Salvage(Box<Job>),
}

enum Event {
    Doorbell,
    Bench,
    Alarm,
    Knock,
    Other,
}

impl Supervisor {
    fn start(mandate: Mandate) -> io::Result<Self> {
        let [presence] = descriptors::inherited().ok_or(io::ErrorKind::InvalidInput)?;
        detach::become_supervisor()?;
        if mandate.first {
            systemd::leave_callers_unit(mandate.folder.socket.is_some());
        }
        // Only a job's own limit or a cancellation ends it, and no logout does.
        let children = Inbox::open(&[signals::CHILD, signals::HANGUP, signals::FILE_TOO_LARGE])?;
        let doorbell = Some(Bell::listen(&mandate.folder.doorbell())?);
        let post = Post::take(Site::open(mandate.folder, Role::Supervisor)?, presence.into())?;
        let (attended, reports, now) = (mandate.job, mandate.reports, Instant::now());
        let (next_round, next_patrol) = (Some(now), now + PATROL_PERIOD);
        let (alarm, attempt) = (None, None);
        Ok(Self {
            post,
            children,
            doorbell,
            bench: None,
            next_rest: None,
            troubled: false,
            alarm,
            attended,
            attempt,
            reports,
            next_round,
            next_patrol,
        })
    }

    fn run(mut self) -> io::Result<()> {
        loop {
            if self.next_round.is_some_and(|time| time <= Instant::now()) {
                self.next_round = None;
                match self.round() {
                    Ok(()) if self.doorbell.is_none() => return Ok(()),
                    Ok(()) => {}
                    Err(error) if self.gives_up_on(&error) => return self.hand_over(&error),
                    Err(_) => self.next_round = Some(Instant::now() + RETRY_DELAY),
                }
            }
            self.attend();
            if self.next_round.is_none_or(|time| time > Instant::now()) {
                self.wait();
                self.attend();
            }
        }
    }

    fn is_free(&self) -> bool {
        self.attempt.as_ref().is_none_or(Attempt::is_over)
    }

    fn round(&mut self) -> Result<()> {
        let (site, mut alarm, mut taken) = (&self.post.site, None, None);
        let turn = site.turn()?;
        self.bench = None;
        let outcome = turn.transact(self.troubled, |ledger| {
            if let Some(job) = self.attended {
                self.reports.iter().try_for_each(|report| ledger.record(job, report.clone()))?;
            }
            ledger.schedule()?;
            let assignment = if self.is_free() { self.take_job(ledger, &mut taken)? } else { None };
            // Salvaging and claiming may call for another pass.
            ledger.schedule()?;
            if ledger.wake_at().is_some() && BellPull::find(&site.folder.alarm())?.is_none() {
                alarm = Some(Bell::listen(&site.folder.alarm())?);
            }
            Ok((assignment, ledger.wake_at()))
        });
        // Its locks and bells change during its turn, so that no pass counts on one that is going.
        let (kept, given_up) = match &outcome {
            Ok(_) if self.is_free() => (taken, self.attended),
            _ => (self.attended, taken),
        };
        given_up
            .filter(|&job| Some(job) != kept)
            .map(|job| self.post.presence.leave(job))
            .transpose()?;
        self.attended = kept;
        let ((assignment, wake_at), sequel) = outcome?;
        self.reports.clear();
        self.alarm = alarm.or(self.alarm.take().map(|(bell, _)| bell)).zip(wake_at);
        self.troubled = false;
        if self.attended.is_none() && self.attempt.as_ref().is_some_and(Attempt::was_brief) {
            self.bench = Bell::listen(&site.folder.bench()).ok();
            self.next_round = Some(Instant::now() + LINGER);
        } else if self.attended.is_none() && self.alarm.is_none() {
            self.doorbell = None;
        }
        drop(turn);
        let finished = self.attempt.take_if(|attempt| attempt.is_over());
        // A claim that is not durable could be made again after a crash. It is left to be salvaged.
        sequel.carry_out(site)?;
        finished.into_iter().for_each(Attempt::dismiss_guests);
        match assignment {
            Some(Assignment::Run(brief)) => {
                self.attempt = Some(Attempt::begin(*brief, &self.post));
                self.next_rest = Some(Instant::now() + attempt::BRIEF);
            }
            Some(Assignment::Salvage(job)) => {
                salvage::clear_away(&job, &self.post);
                self.reports.push(Report::Lost);
                self.next_round = Some(Instant::now());
            }
            None if self.attempt.is_none() && self.bench.is_none() => self.post.clear_desk(),
            None => {}
        }
        Ok(())
    }

    /// Its own job comes first, since nobody else will launch one whose lock it holds.
    fn take_job(
        &self,
        ledger: &mut Ledger,
        taken: &mut Option<JobId>,
    ) -> Result<Option<Assignment>> {
        for id in self.attended.into_iter().chain(unattended(&self.post.site, ledger)?) {
            let Some(job) = ledger.job(id)?.filter(Job::needs_supervisor) else { continue };
            if !self.post.presence.attend(id)? {
                continue;
            }
            *taken = Some(id);
            if job.state != JobState::Starting {
                ledger.orphan(id)?;
                return Ok(Some(Assignment::Salvage(Box::new(job))));
            }
            let config = ledger.cluster().config.clone();
            let claimed = ledger.claim(job, self.post.custody(&config))?;
            return Ok(Some(Assignment::Run(Box::new(Brief::new(claimed, config)))));
        }
        Ok(None)
    }

    /// Whether no later round could do better.
    fn gives_up_on(&self, error: &Error) -> bool {
        self.is_free() && (error.is_newer_store() || !self.post.site.folder.liveness().exists())
    }

    /// A later release has migrated the store, so only its program can record what is left.
    fn hand_over(self, error: &Error) -> io::Result<()> {
        let Self { post, attended: job, reports, doorbell, alarm, .. } = self;
        drop((doorbell, alarm));
        match detach::replacement().filter(|_| error.is_newer_store()) {
            Some(program) => {
                Mandate { folder: post.site.folder.clone(), job, reports, first: false }
                    .start(program.as_ref(), &post.presence)
            }
            None => Ok(()),
        }
    }

    /// Does all that is due outside the store.
    fn attend(&mut self) {
        while self.children.take().is_some() {}
        match &mut self.attempt {
            Some(attempt) => self.reports.extend(attempt.advance(&self.post)),
            None => while self.post.next_caller().is_some() {},
        }
        let alarm_due = self.alarm.as_ref().is_some_and(|(_, time)| *time <= host::now());
        if !self.reports.is_empty() || alarm_due {
            self.call_round();
        }
        if self.next_rest.take_if(|time| *time <= Instant::now()).is_some() {
            self.post.rest();
        }
        if self.next_patrol <= Instant::now() {
            self.next_patrol = Instant::now() + PATROL_PERIOD;
            self.patrol();
        }
    }

    fn patrol(&mut self) {
        let site = &self.post.site;
        let seen = site.read(|ledger| {
            let job = self.attended.map(|id| ledger.job(id)).transpose()?.flatten();
            let alarm_moved = self.alarm.as_ref().is_some_and(|it| Some(it.1) != ledger.wake_at());
            Ok((job, alarm_moved || site.needs_care(ledger)?))
        });
        let (job, troubled) = seen.unwrap_or((None, true));
        if let Some((attempt, job)) = self.attempt.as_mut().zip(job) {
            attempt.follow(job, &self.post);
        }
        self.post.rest();
        self.troubled |= troubled;
        if troubled || !site.folder.liveness().exists() {
            self.call_round();
        }
    }

    /// One that is being retried keeps its delay.
    fn call_round(&mut self) {
        if self.next_round.is_none() || self.bench.is_some() {
            self.next_round = Some(Instant::now());
        }
    }

    fn wait(&mut self) {
        let mut waiting = Waiting::default();
        waiting.add(&self.children, Interest::Read, Event::Other);
        self.doorbell.iter().for_each(|bell| waiting.add(bell, Interest::Read, Event::Doorbell));
        self.bench.iter().for_each(|bell| waiting.add(bell, Interest::Read, Event::Bench));
        self.alarm.iter().for_each(|(bell, _)| waiting.add(bell, Interest::Read, Event::Alarm));
        if self.attempt.as_ref().is_none_or(Attempt::admits_guests) {
            waiting.add(&self.post.listener, Interest::Read, Event::Knock);
        }
        for (descriptor, interest) in self.attempt.iter().flat_map(Attempt::descriptors) {
            waiting.add_borrowed(descriptor, interest, Event::Other);
        }
        // The wall clock may be stepped, which the patrol bounds the harm of.
        let alarm = self.alarm.as_ref().map(|(_, time)| Instant::now() + host::until(*time));
        let round = self.next_round.or(alarm);
        let deadlines = [round, self.next_rest, self.attempt.as_ref().and_then(Attempt::deadline)];
        let deadline = deadlines.into_iter().flatten().fold(self.next_patrol, Instant::min);
        let rung = waiting.until(Some(deadline)).into_iter().filter(|event| match event {
            Event::Doorbell => self.doorbell.as_ref().is_some_and(Bell::answer),
            Event::Alarm => self.alarm.as_ref().is_some_and(|(bell, _)| bell.answer()),
            Event::Bench => self.bench.as_ref().is_some_and(Bell::answer),
            Event::Knock => {
                self.post.knocked.set(true);
                false
            }
            Event::Other => false,
        });
        if rung.count() > 0 {
            self.call_round();
        }
    }
}
