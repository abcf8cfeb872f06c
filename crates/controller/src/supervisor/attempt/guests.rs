//! The commands that call on a job's supervisor, and the steps that they run in it.

use std::time::{Duration, Instant};

use slotline_model::{Outcome, Step, StepId};
use slotline_runtime::{signals, sockets, users};

use super::{Attempt, Brief, Phase, signal_where};
use crate::host::Channel;
use crate::ledger::{Delivery, Error, Report, batch_step, may_enter};
use crate::supervisor::post::Post;
use crate::supervisor::steps::{Guest, Running, placement};
use crate::supervisor::{News, Order, StepRefusal, meter};
use slotline_protocol::Recipients;

/// So many that have not yet said what they want keep the next waiting, and bound the memory.
const MAX_SILENT_GUESTS: usize = 16;
/// So that no stream of callers or orders keeps the supervisor from the job's time limit.
const HEARD_AT_ONCE: usize = 64;
const PARTING_TIMEOUT: Duration = Duration::from_secs(1);

impl Attempt {
    pub fn admits_guests(&self) -> bool {
        !self.is_over()
            && self.guests.iter().filter(|it| it.is_silent()).count() < MAX_SILENT_GUESTS
    }

    /// Once the job's end is on record.
    pub fn dismiss_guests(self) {
        let deadline = Instant::now() + PARTING_TIMEOUT;
        self.guests.into_iter().for_each(|guest| guest.dismiss(deadline));
    }

    pub(super) fn hear_guests(&mut self, post: &Post) {
        for _ in 0..HEARD_AT_ONCE {
            let Some(stream) = self.admits_guests().then(|| post.next_caller()).flatten() else {
                break;
            };
            let (Ok((uid, _)), Ok(mut channel)) =
                (sockets::peer(&stream), Channel::answering(stream))
            else {
                continue;
            };
            match may_enter(&self.brief.job, uid, users::current_uid()) {
                true => self.guests.push(Guest::new(channel, uid)),
                false => channel.post(&News::Refused(StepRefusal::Denied)),
            }
        }
        for place in 0..self.guests.len() {
            for _ in 0..HEARD_AT_ONCE {
                let Some(order) = self.guests[place].next_order() else { break };
                self.obey(place, order, post);
            }
        }
    }

    fn obey(&mut self, place: usize, order: Order, post: &Post) {
        let (id, guest) = (self.brief.job.id, &mut self.guests[place]);
        let from_cluster = guest.uid == users::current_uid();
        match order {
            Order::Changed(job) if from_cluster && job.id == id => {
                // Two commands may tell of their changes out of order. The store has the last.
                let stored = post.site.read(|ledger| ledger.job(id));
                self.follow(stored.ok().flatten().unwrap_or(*job), post);
            }
            Order::Deliver(delivery) if from_cluster && delivery.job == id => {
                self.deliver(delivery)
            }
            Order::Open(ask) if ask.job == id => guest.ask_for(*ask),
            Order::Launch(launch) => guest.launch(launch, &self.brief, post),
            Order::Signal(signal) => guest.step().into_iter().for_each(|step| step.signal(signal)),
            Order::Cancel => guest.step_mut().into_iter().for_each(|step| step.cancel(&self.brief)),
            Order::Measure(job) if job == id => {
                let steps = self.measure();
                self.guests[place].tell(&News::Measured(steps));
            }
            _ => guest.tell(&News::Refused(StepRefusal::JobEnded)),
        }
    }

    pub(super) fn deliver(&mut self, delivery: Delivery) {
        let Delivery { step, recipients, signal, .. } = delivery;
        let sent = signal.unwrap_or(signals::TERMINATE);
        match (step, recipients) {
            (Some(StepId::Batch), _) | (None, Recipients::BatchShell) => {
                self.script.iter().for_each(|(pid, _)| signals::send(*pid, sent));
            }
            (None, Recipients::All) => signal_where(sent, |serial| serial >= Brief::SCRIPT),
            _ => {
                let named = |it: &Running| step.is_none_or(|id| id == it.record.id);
                for guest in self.guests.iter_mut().filter(|it| it.step().is_some_and(named)) {
                    match signal {
                        Some(signal) => guest.step().into_iter().for_each(|it| it.signal(signal)),
                        None => guest.abort(&self.brief, Outcome::Cancelled(None)),
                    }
                }
            }
        }
    }

    /// Ends the steps that are done, and starts those that there is now room for.
    pub(super) fn tend_steps(&mut self, post: &Post) {
        for guest in &mut self.guests {
            guest.watch_clock(&self.brief, &self.countdown);
            self.out_of_memory |= guest.check_memory(&mut self.brief);
            self.reports.extend(guest.close_step(false, post));
        }
        self.guests.retain(|guest| !guest.has_left());
        for place in 0..self.guests.len() {
            if self.guests[place].wanted().is_some() {
                self.consider(place, post);
            }
        }
    }

    /// For the steps whose tasks were never all launched.
    pub(super) fn close_steps(&mut self, post: &Post) {
        let reports: Vec<Report> =
            self.guests.iter_mut().flat_map(|it| it.close_step(true, post)).collect();
        self.reports.extend(reports);
    }

    fn consider(&mut self, place: usize, post: &Post) {
        let (guest, job) = (&self.guests[place], &self.brief.job);
        let Some(ask) = guest.wanted() else { return };
        let others = self.guests.iter().filter_map(Guest::step).filter(|it| !it.overlaps());
        let placed = match self.phase {
            Phase::Prolog(_) | Phase::Launch(_) => return,
            Phase::Work if job.is_suspended() => Ok(None),
            Phase::Work => placement::place(job, ask, others.flat_map(|step| &step.shares)),
            _ => Err(StepRefusal::JobEnded),
        };
        let begun = placed.and_then(|shares| {
            let Some(shares) = shares else { return Ok(None) };
            let record = placement::record(job, self.next_step, ask, &shares);
            match post.site.note(|ledger| ledger.begin_step(&record)) {
                Err(Error::Refused(_)) => Err(StepRefusal::JobEnded),
                // Neither a full disk nor an upgrade is to fail the job. The step's end records it.
                Ok(()) | Err(Error::Store(_)) => Ok(Some((record, shares))),
            }
        });
        let guest = &mut self.guests[place];
        match begun {
            Ok(Some((record, shares))) => {
                self.next_step += 1;
                guest.grant(record, shares, &mut self.next_serial, &self.countdown)
            }
            Ok(None) => guest.keep_waiting(),
            Err(refusal) => guest.refuse(refusal),
        }
    }

    fn measure(&mut self) -> Vec<Step> {
        self.sample();
        let consumed = meter::consumption([(&self.meter, 0)].into_iter());
        let script = self.script.as_ref().map(|_| Step { consumed, ..batch_step(&self.brief.job) });
        let steps = self.guests.iter().filter_map(Guest::step).map(Running::measured);
        script.into_iter().chain(steps).collect()
    }
}
