//! The process that runs one job at a time, and leaves when there is none.
//!
//! It alternates between a round at the store and a wait. While jobs wait on the clock, one
//! supervisor is also the *sleeper*, which stays to make the pass when their time comes.

mod attempt;
mod bells;
mod countdown;
pub mod environment;
mod hooks;
mod meter;
mod post;
mod round;
mod salvage;
mod steps;

use std::io;
use std::ops::ControlFlow;
use std::time::{Duration, Instant};

use slotline_model::JobId;
use slotline_runtime::bell::Bell;
use slotline_runtime::descriptors::{self, Interest, Waiting};
use slotline_runtime::signals::{self, Inbox};
use slotline_runtime::{detach, host, systemd};

use self::attempt::Attempt;
use self::bells::Bells;
use self::post::Post;
use self::salvage::Salvage;
use crate::host::{Mandate, Presence, Role, Site};
use crate::ledger::{Error, Report};
use slotline_protocol::supervisor::*;

/// How often it looks for what a killed process has left undone.
const PATROL_PERIOD: Duration = Duration::from_secs(3);
/// How long it waits after a round that failed, as on a full disk.
const RETRY_DELAY: Duration = Duration::from_millis(500);

/// Every `main` calls this first. In a process that was started as a supervisor it never returns.
pub fn become_one_if_asked() {
    if let Some(mandate) = Mandate::received() {
        std::process::exit(Supervisor::start(mandate).map(Supervisor::run).is_err().into());
    }
}

struct Supervisor {
    post: Post,
    children: Inbox,
    bells: Bells,
    /// The job whose lock it holds, and which it runs or salvages.
    attended: Option<JobId>,
    attempt: Option<Attempt>,
    salvage: Option<Salvage>,
    /// What has happened to that job and is not yet in the store.
    reports: Vec<Report>,
    next_round: Option<Instant>,
    next_patrol: Instant,
    /// When it gives back memory, which is not worth it for a brief job.
    next_rest: Option<Instant>,
    /// Its patrol has found something wrong.
    troubled: bool,
}

enum Event<'b> {
    Rung(&'b Bell),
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
        Ok(Self {
            // Neither a logout nor a limit on the size of files is to end it.
            children: Inbox::open(&[signals::CHILD, signals::HANGUP, signals::FILE_TOO_LARGE])?,
            post: Post::take(Site::open(mandate.folder, Role::Supervisor)?, presence.into())?,
            bells: Bells::default(),
            attended: mandate.job,
            attempt: None,
            salvage: None,
            reports: mandate.reports,
            next_round: Some(Instant::now()),
            next_patrol: Instant::now() + PATROL_PERIOD,
            next_rest: None,
            troubled: false,
        })
    }

    fn run(mut self) {
        loop {
            if self.next_round.take_if(|time| *time <= Instant::now()).is_some() {
                if self.round().unwrap_or_else(|error| self.recover(&error)).is_break() {
                    return;
                }
            } else {
                self.wait();
            }
            self.attend();
        }
    }

    fn is_free(&self) -> bool {
        self.salvage.is_none() && self.attempt.as_ref().is_none_or(Attempt::is_over)
    }

    /// A result is never dropped: the round is tried again, unless another will record it or the
    /// cluster has been deleted.
    fn recover(&mut self, error: &Error) -> ControlFlow<()> {
        self.next_round = Some(Instant::now() + RETRY_DELAY);
        let relieved = error.is_newer_store() && self.hand_over().is_some();
        let done = self.is_free() && (relieved || !self.post.site.folder.liveness().exists());
        if done { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    }

    /// A later release has migrated the store. Its program takes over the queue at once, and this
    /// one's job when that has ended. None if there is a result that nobody has taken.
    fn hand_over(&mut self) -> Option<()> {
        let was_listening = std::mem::take(&mut self.bells).all().count() > 0;
        let (program, folder) = (detach::replacement(), &self.post.site.folder);
        let start = |job, reports, presence: &Presence| {
            let mandate = Mandate { folder: folder.clone(), job, reports, first: false };
            mandate.start(program.as_ref()?.as_ref(), presence).ok()
        };
        let start_apart = |reports| start(None, reports, &Presence::new(folder).ok()?);
        // Each step goes ahead by itself, since a mandate must fit in one variable.
        self.reports.retain(|report| {
            !matches!(report, Report::StepEnded(_)) || start_apart(vec![report.clone()]).is_none()
        });
        if self.is_free() && self.attended.is_some() {
            return start(self.attended, self.reports.clone(), &self.post.presence);
        }
        was_listening.then(|| start_apart(Vec::new()));
        self.reports.is_empty().then_some(())
    }

    /// Does all that is due outside the store.
    fn attend(&mut self) {
        while self.children.take().is_some() {}
        match &mut self.attempt {
            Some(attempt) => self.reports.extend(attempt.advance(&self.post)),
            None => drop(self.post.next_caller()),
        }
        self.reports.extend(self.salvage.take_if(|it| it.sweep()).map(|_| Report::Lost));
        if !self.reports.is_empty() || self.bells.alarm().is_some_and(|time| time <= host::now()) {
            self.call_round();
        }
        if self.next_patrol <= Instant::now() {
            self.next_patrol = Instant::now() + PATROL_PERIOD;
            self.next_rest.get_or_insert_with(Instant::now);
            self.patrol();
        }
        if self.next_rest.take_if(|time| *time <= Instant::now()).is_some() {
            self.post.rest();
        }
    }

    fn patrol(&mut self) {
        let site = &self.post.site;
        let seen = site.read(|ledger| {
            let job = self.attended.map(|id| ledger.job(id)).transpose()?.flatten();
            let alarm_moved = self.bells.alarm().is_some_and(|time| Some(time) != ledger.wake_at());
            Ok((job, alarm_moved || site.needs_care(ledger)?))
        });
        let (job, troubled) = seen.unwrap_or((None, true));
        if let Some((attempt, job)) = self.attempt.as_mut().zip(job) {
            attempt.follow(job, &self.post);
        }
        self.troubled |= troubled || !site.folder.liveness().exists();
        if self.troubled {
            self.call_round();
        }
    }

    /// One that is being retried keeps its delay.
    fn call_round(&mut self) {
        if self.next_round.is_none() || self.bells.is_on_bench() {
            self.next_round = Some(Instant::now());
        }
    }

    fn wait(&mut self) {
        let mut waiting = Waiting::default();
        waiting.add(&self.children, Interest::Read, Event::Other);
        self.bells.all().for_each(|bell| waiting.add(bell, Interest::Read, Event::Rung(bell)));
        if self.attempt.as_ref().is_none_or(Attempt::admits_guests) {
            waiting.add(&self.post.listener, Interest::Read, Event::Knock);
        }
        for (descriptor, interest) in self.attempt.iter().flat_map(Attempt::descriptors) {
            waiting.add_borrowed(descriptor, interest, Event::Other);
        }
        let mut rung = false;
        for event in waiting.until(Some(self.deadline())) {
            match event {
                Event::Rung(bell) => rung |= bell.answer(),
                Event::Knock => self.post.knocked.set(true),
                Event::Other => {}
            }
        }
        if rung {
            self.call_round();
        }
    }

    /// The wall clock may be stepped meanwhile. The patrol bounds the harm of that.
    fn deadline(&self) -> Instant {
        let alarm = self.bells.alarm().map(|time| Instant::now() + host::until(time));
        let work = self
            .attempt
            .as_ref()
            .and_then(Attempt::deadline)
            .or(self.salvage.as_ref().map(Salvage::deadline));
        [self.next_round.or(alarm), self.next_rest, work]
            .into_iter()
            .flatten()
            .fold(self.next_patrol, Instant::min)
    }
}
