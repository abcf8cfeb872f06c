//! A supervisor's one transaction: record what has happened, make the pass, and take the next job.

use std::ops::ControlFlow;
use std::time::{Duration, Instant};

use slotline_model::{Job, JobId, JobState};

use slotline_controller::host::unsupervised;
use slotline_controller::{
    Result, Transaction, attempts, attempts::AttemptEvent, scheduling, steps,
};

use crate::Supervisor;
use crate::attempt::{self, Attempt};
use crate::claimed_job::ClaimedJob;
use crate::cleanup::Cleanup;
use crate::handles::Handles;
use crate::wake_pipes::WakePipes;

/// How long it stays after a brief job, in case another comes. Starting a supervisor costs more
/// than such a job does, and a script submits one every few milliseconds.
const LINGER: Duration = Duration::from_millis(25);

enum Assignment {
    Run(Box<ClaimedJob>),
    Cleanup(Cleanup),
}

impl Supervisor {
    /// Breaks when there is nothing left to stay for.
    pub(super) fn round(&mut self) -> Result<ControlFlow<()>> {
        let (free, handles, mut taken) = (self.is_free(), &self.handles, None);
        let (controller, turn) = (&handles.controller, handles.controller.lock()?);
        self.pipes.stand_up();
        let outcome = turn.transact(self.troubled, |tx| {
            self.pipes.open_door(&controller.state_dir)?;
            for report in self.reports.iter().cloned() {
                match (self.job, report) {
                    (Some(job), report) => attempts::record(tx, job, report)?,
                    (None, AttemptEvent::StepEnded(step)) => steps::end_step(tx, *step)?,
                    (None, _) => {}
                }
            }
            scheduling::schedule(tx)?;
            let assignment =
                free.then(|| take_job(handles, self.job, tx, &mut taken)).transpose()?;
            // Taking a job may call for another pass.
            scheduling::schedule(tx)?;
            self.pipes.set_alarm(tx.wake_at(), &controller.state_dir)?;
            Ok(assignment.flatten())
        });
        let (kept, given_up) =
            if free && outcome.is_ok() { (taken, self.job) } else { (self.job, taken) };
        given_up
            .filter(|&job| Some(job) != kept)
            .map(|job| handles.locks.unlock_job(job))
            .transpose()?;
        self.job = kept;
        let (assignment, after_commit) = outcome?;
        (self.reports, self.troubled) = (Vec::new(), false);
        let finished = self.attempt.take_if(|attempt| attempt.is_over());
        if kept.is_none() && finished.as_ref().is_some_and(Attempt::was_short) {
            self.pipes.sit_down(&controller.state_dir);
            self.next_round = Some(Instant::now() + LINGER);
        }
        let idle = kept.is_none() && !self.pipes.is_on_bench();
        let leaving = idle && self.pipes.alarm().is_none();
        if leaving {
            self.pipes = WakePipes::default();
            turn.tidy_up();
        }
        drop(turn);
        // A claim that is not durable could be made again after a crash. It is left to be salvaged.
        after_commit.carry_out(controller)?;
        finished.into_iter().for_each(Attempt::close_connections);
        idle.then(|| handles.remove_script());
        assignment.into_iter().for_each(|assignment| self.take_up(assignment));
        Ok(if leaving { ControlFlow::Break(()) } else { ControlFlow::Continue(()) })
    }

    fn take_up(&mut self, assignment: Assignment) {
        match assignment {
            Assignment::Run(claimed) => {
                self.attempt = Some(Attempt::begin(*claimed, &self.handles))
            }
            Assignment::Cleanup(cleanup) => self.cleanup = Some(cleanup),
        }
        self.next_rest = Some(Instant::now() + attempt::SHORT_JOB);
    }
}

/// Its `own` job comes first, since nobody else will launch one whose lock it holds. The lock that
/// it has `taken` is noted even if the claim then fails.
fn take_job(
    handles: &Handles,
    own: Option<JobId>,
    tx: &mut Transaction,
    taken: &mut Option<JobId>,
) -> Result<Option<Assignment>> {
    for id in own.into_iter().chain(unsupervised(&handles.controller, tx)?) {
        let Some(job) = tx.job(id)?.filter(Job::needs_supervisor) else { continue };
        if !handles.locks.lock_job(id)? {
            continue;
        }
        *taken = Some(id);
        if job.state != JobState::Starting {
            attempts::orphan(tx, id)?;
            return Ok(Some(Assignment::Cleanup(Cleanup::of(&job, handles))));
        }
        let config = tx.cluster().config.clone();
        let claimed = attempts::claim(tx, job, handles.supervisor(&config))?;
        return Ok(Some(Assignment::Run(Box::new(ClaimedJob::new(claimed, config)))));
    }
    Ok(None)
}
