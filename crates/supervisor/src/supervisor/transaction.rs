//! A supervisor's one transaction: record what has happened, make the pass, and take the next job.

use std::io;
use std::ops::ControlFlow;
use std::time::{Duration, Instant};

use slotline_controller::attempts::{self, AttemptEvent};
use slotline_controller::host::{Checks, Liveness, is_worth_retrying};
use slotline_controller::{Result, Transaction, gpus, scheduling, steps};
use slotline_model::{Job, JobId, JobState};
use slotline_runtime::errors::OrLog;
use slotline_runtime::host;
use slotline_runtime::wake_pipe::WakePipe;

use super::Supervisor;
use crate::attempt::Attempt;
use crate::claimed_job::ClaimedJob;
use crate::cleanup::Cleanup;
use crate::countdown::duration;
use crate::election::{self, Departure, Duty};
use crate::handles::Handles;
use crate::launcher_pipe::LauncherPipe;
use crate::watcher::Watcher;

/// How long it stays after a short job, in case another comes. Starting a supervisor costs more
/// than such a job does, and a script submits one every few milliseconds.
const LINGER: Duration = Duration::from_millis(25);

/// What a supervisor does after a transaction.
enum Next {
    /// With the job that it has, or as the watcher.
    GoOn,
    Run(Box<ClaimedJob>),
    Clean(Cleanup),
    Linger,
    Depart(Departure),
}

impl Supervisor {
    /// Breaks when there is nothing left to stay for.
    pub(super) fn transact(&mut self) -> Result<ControlFlow<()>> {
        // Making its folder must not bring back a state folder that has been deleted.
        let may_take_job = self.is_free() && !self.is_cluster_deleted();
        let listening = if may_take_job { self.handles.listen() } else { Ok(()) };
        let next = self.commit(&listening)?;
        self.attempt.iter_mut().for_each(Attempt::note_recorded);
        self.asked_successor = matches!(next, Next::Depart(Departure::HandTo(_)));
        match next {
            Next::Run(claimed) => {
                self.gpu_check.rest();
                self.attempt = Some(Attempt::begin(*claimed, &self.handles));
            }
            Next::Clean(cleanup) => self.cleanup = Some(cleanup),
            Next::Linger => self.next_transaction = Some(Instant::now() + LINGER),
            Next::GoOn | Next::Depart(Departure::Stay) => {}
            Next::Depart(Departure::HandTo(successor)) => {
                // If it does not answer, all that stand by wake up and elect one of themselves.
                let _ = election::ask_to_watch(&self.handles.controller.state_dir, &successor);
                self.next_transaction = Some(Instant::now());
            }
            Next::Depart(Departure::Leave) => return Ok(ControlFlow::Break(())),
        }
        Ok(ControlFlow::Continue(()))
    }

    fn commit(&mut self, listening: &io::Result<()>) -> Result<Next> {
        let (free, handles, mut taken) = (self.is_free(), &self.handles, None);
        let state_dir = &handles.controller.state_dir;
        let lingers = self.attempt.as_ref().is_some_and(Attempt::was_short);
        let watched = self.duty.watcher().map(Watcher::watched);
        let watched = watched.or_else(|| self.asked_to_launch.then(Default::default));
        let probed = self.gpu_check.result.take();
        let (is_probing, mut held_before_probe) = (self.gpu_check.probe.is_asked(), None);
        let lock = handles.controller.lock()?;
        self.idle_pipe = None;
        let checks = Checks { deaths: self.check_deaths, watched, unanswered: false };
        let outcome = lock.transact(checks, |tx, liveness| {
            self.duty.elect(state_dir)?;
            if self.shutting_down {
                tx.start_nothing();
                self.launcher_pipe.take().into_iter().for_each(LauncherPipe::close);
            } else if self.launcher_pipe.is_none() {
                self.launcher_pipe =
                    LauncherPipe::listen_if_vacant(&handles.controller.lineage, tx)?;
            }
            probed.iter().try_for_each(|probed| gpus::follow(tx, probed))?;
            record(tx, self.job, &self.events)?;
            let mut next = Some(Next::GoOn);
            if free && self.shutting_down {
                next = Some(Next::Depart(Departure::Leave));
            } else if free {
                let mut taker = Taker { handles, listening, locked: &mut taken };
                next = taker.take_any(self.job, tx, liveness)?;
            }
            // Taking a job may call for another pass.
            scheduling::schedule(tx)?;
            self.duty.watcher_mut().into_iter().for_each(|it| it.wake_at = tx.wake_at());
            let starts_probe = tx.awaits_probe() && !is_probing && !self.shutting_down;
            held_before_probe = starts_probe.then(|| gpus::held(tx)).transpose()?;
            match next {
                Some(next) => Ok(next),
                None if is_probing || starts_probe => Ok(Next::GoOn),
                None if lingers => Ok(Next::Linger),
                None if self.launcher_pipe.is_some() && may_start_more(tx)? => Ok(Next::GoOn),
                None => without_a_job(&self.duty, self.asked_successor, tx),
            }
        });
        self.job = keep_one_lock(handles, self.job, taken, free && outcome.is_ok())?;
        let (next, after_commit) = outcome?;
        (self.events, self.check_deaths, self.asked_to_launch) = (Vec::new(), false, false);
        match next {
            Next::Linger => {
                self.idle_pipe = WakePipe::listen(&state_dir.idle_pipe()).or_log("listen for jobs");
            }
            Next::Depart(Departure::Leave) => {
                self.duty = Duty::None;
                self.launcher_pipe.take().into_iter().for_each(LauncherPipe::close);
                lock.checkpoint(false);
            }
            _ => {}
        }
        drop(lock);
        held_before_probe.into_iter().for_each(|held| self.gpu_check.start(held));
        let finished = self.attempt.take_if(|attempt| attempt.is_over());
        // A claim that is not durable could be made again after a crash. It is left to be cleared.
        handles.controller.sync_and_act(after_commit)?;
        finished.into_iter().for_each(Attempt::close_connections);
        if self.job.is_none() && self.idle_pipe.is_none() {
            handles.remove_script();
        }
        Ok(next)
    }
}

/// Records what has happened to its job, or to steps that an earlier release handed over.
fn record(tx: &mut Transaction, job: Option<JobId>, events: &[AttemptEvent]) -> Result<()> {
    for event in events.iter().cloned() {
        match (job, event) {
            (Some(job), event) => attempts::record(tx, job, event)?,
            (None, AttemptEvent::StepEnded(step)) => steps::end_step(tx, *step)?,
            (None, _) => {}
        }
    }
    scheduling::schedule(tx)
}

/// Whether a job could start although no command comes.
fn may_start_more(tx: &Transaction) -> Result<bool> {
    Ok(tx.wake_at().is_some() || !tx.supervised_ids()?.is_empty())
}

fn without_a_job(duty: &Duty, asked_successor: bool, tx: &Transaction) -> Result<Next> {
    Ok(match duty.watcher() {
        Some(watcher) if watcher.wake_at.is_some() => Next::GoOn,
        Some(_) if !asked_successor => Next::Depart(election::departure(tx)?),
        _ => Next::Depart(Departure::Leave),
    })
}

/// Keeps the lock that it has `taken` if the change of job is `committed`, and else its `own`.
fn keep_one_lock(
    handles: &Handles,
    own: Option<JobId>,
    taken: Option<JobId>,
    committed: bool,
) -> io::Result<Option<JobId>> {
    let (kept, given_up) = if committed { (taken, own) } else { (own, taken) };
    given_up
        .filter(|&job| Some(job) != kept)
        .map(|job| handles.locks.unlock_job(job))
        .transpose()?;
    Ok(kept)
}

/// A free supervisor's search for a job.
struct Taker<'a> {
    handles: &'a Handles,
    /// Whether it has the folder and the socket that running a job needs.
    listening: &'a io::Result<()>,
    /// The job whose lock it has taken, noted even if the claim then fails.
    locked: &'a mut Option<JobId>,
}

impl Taker<'_> {
    /// Its `own` job comes first, since nobody else will launch one whose lock it holds.
    fn take_any(
        &mut self,
        own: Option<JobId>,
        tx: &mut Transaction,
        liveness: &Liveness,
    ) -> Result<Option<Next>> {
        let own = own.map(|id| tx.job(id)).transpose()?.flatten();
        let lineage = &self.handles.controller.lineage;
        if let Some(own) = own.filter(Job::needs_supervisor)
            && lineage.may_take(tx, &own)?
        {
            return self.take(own, tx);
        }
        for job in liveness.unsupervised(tx)? {
            if lineage.may_take(tx, &job)? {
                return self.take(job, tx);
            }
        }
        Ok(None)
    }

    fn take(&mut self, job: Job, tx: &mut Transaction) -> Result<Option<Next>> {
        if let (JobState::Starting, Err(error)) = (job.state, self.listening) {
            tracing::error!("cannot launch job {}: {error}", job.id);
            if is_worth_retrying(error, duration(job.elapsed(host::now()))) {
                return Err(io::Error::new(error.kind(), error.to_string()).into());
            }
            attempts::launch_failed(tx, job.id, &error.to_string())?;
            return Ok(None);
        }
        if !self.handles.locks.lock_job(job.id)? {
            return Ok(None);
        }
        *self.locked = Some(job.id);
        if job.state != JobState::Starting {
            tracing::warn!("the supervisor of job {} has died", job.id);
            attempts::orphan(tx, job.id)?;
            return Ok(Some(Next::Clean(Cleanup::of(&job, &tx.cluster().config, self.handles))));
        }
        let config = tx.cluster().config.clone();
        let attributes = self.handles.controller.lineage.changes_for(tx, &job)?;
        let claimed = attempts::claim(tx, job, self.handles.supervisor_info(&config))?;
        Ok(Some(Next::Run(Box::new(ClaimedJob::new(claimed, config, attributes, self.handles)))))
    }
}
