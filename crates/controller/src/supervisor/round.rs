//! A supervisor's one transaction: record what has happened, make the pass, and take the next job.

use std::ops::ControlFlow;
use std::time::{Duration, Instant};

use slotline_model::{Job, JobId, JobState};

use super::Supervisor;
use super::attempt::{self, Attempt, Brief};
use super::bells::Bells;
use super::post::Post;
use super::salvage::Salvage;
use crate::host::unattended;
use crate::ledger::{Ledger, Report, Result};

/// How long it stays after a brief job, in case another comes. Starting a supervisor costs more
/// than such a job does, and a script submits one every few milliseconds.
const LINGER: Duration = Duration::from_millis(25);

enum Assignment {
    Run(Box<Brief>),
    Salvage(Salvage),
}

impl Supervisor {
    /// Breaks when there is nothing left to stay for.
    pub(super) fn round(&mut self) -> Result<ControlFlow<()>> {
        let (free, post, mut taken) = (self.is_free(), &self.post, None);
        let (site, turn) = (&post.site, post.site.turn()?);
        self.bells.stand_up();
        let outcome = turn.transact(self.troubled, |ledger| {
            self.bells.open_door(&site.folder)?;
            for report in self.reports.iter().cloned() {
                match (self.attended, report) {
                    (Some(job), report) => ledger.record(job, report)?,
                    (None, Report::StepEnded(step)) => ledger.end_step(*step)?,
                    (None, _) => {}
                }
            }
            ledger.schedule()?;
            let assignment =
                free.then(|| take_job(post, self.attended, ledger, &mut taken)).transpose()?;
            // Taking a job may call for another pass.
            ledger.schedule()?;
            self.bells.set_alarm(ledger.wake_at(), &site.folder)?;
            Ok(assignment.flatten())
        });
        let (kept, given_up) =
            if free && outcome.is_ok() { (taken, self.attended) } else { (self.attended, taken) };
        given_up
            .filter(|&job| Some(job) != kept)
            .map(|job| post.presence.leave(job))
            .transpose()?;
        self.attended = kept;
        let (assignment, sequel) = outcome?;
        (self.reports, self.troubled) = (Vec::new(), false);
        let finished = self.attempt.take_if(|attempt| attempt.is_over());
        if kept.is_none() && finished.as_ref().is_some_and(Attempt::was_brief) {
            self.bells.sit_down(&site.folder);
            self.next_round = Some(Instant::now() + LINGER);
        }
        let idle = kept.is_none() && !self.bells.is_on_bench();
        let leaving = idle && self.bells.alarm().is_none();
        if leaving {
            self.bells = Bells::default();
            turn.tidy_up();
        }
        drop(turn);
        // A claim that is not durable could be made again after a crash. It is left to be salvaged.
        sequel.carry_out(site)?;
        finished.into_iter().for_each(Attempt::dismiss_guests);
        idle.then(|| post.clear_desk());
        assignment.into_iter().for_each(|assignment| self.take_up(assignment));
        Ok(if leaving { ControlFlow::Break(()) } else { ControlFlow::Continue(()) })
    }

    fn take_up(&mut self, assignment: Assignment) {
        match assignment {
            Assignment::Run(brief) => self.attempt = Some(Attempt::begin(*brief, &self.post)),
            Assignment::Salvage(salvage) => self.salvage = Some(salvage),
        }
        self.next_rest = Some(Instant::now() + attempt::BRIEF);
    }
}

/// Its `own` job comes first, since nobody else will launch one whose lock it holds. The lock that
/// it has `taken` is noted even if the claim then fails.
fn take_job(
    post: &Post,
    own: Option<JobId>,
    ledger: &mut Ledger,
    taken: &mut Option<JobId>,
) -> Result<Option<Assignment>> {
    for id in own.into_iter().chain(unattended(&post.site, ledger)?) {
        let Some(job) = ledger.job(id)?.filter(Job::needs_supervisor) else { continue };
        if !post.presence.attend(id)? {
            continue;
        }
        *taken = Some(id);
        if job.state != JobState::Starting {
            ledger.orphan(id)?;
            return Ok(Some(Assignment::Salvage(Salvage::of(&job, post))));
        }
        let config = ledger.cluster().config.clone();
        let claimed = ledger.claim(job, post.custody(&config))?;
        return Ok(Some(Assignment::Run(Box::new(Brief::new(claimed, config)))));
    }
    Ok(None)
}
