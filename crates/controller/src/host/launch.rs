//! Getting supervisors started.

use std::io;
use std::time::{Duration, Instant};

use slotline_model::{Job, JobId, JobState, Timestamp};
use slotline_runtime::errors::{self, OrLog};
use slotline_runtime::processes::Mark;
use slotline_runtime::users;
use slotline_runtime::wake_pipe::{self, Waker};

use super::lineage::Role;
use super::lineage::{self, Lineage};
use super::liveness::Liveness;
use super::state_dir::StateDir;
use super::supervisor_args::SupervisorArgs;
use super::supervisor_locks::SupervisorLocks;
use crate::jobs::{deferral, records};
use crate::{Result, Transaction, attempts};

/// A job that has waited so long has been launched in vain before, or left to a supervisor that
/// hangs. So it is left to none again, and `execve` is now waited for.
const OVERDUE: Duration = Duration::from_secs(2);
/// So many supervisors may die before they claim an overdue job.
const MOST_RELAUNCHES: u32 = 5;
/// How long a command waits for a sign of life from the supervisor that it has left a job to.
const ANSWER_TIMEOUT: Duration = Duration::from_secs(1);
const FIRST_PAUSE: Duration = Duration::from_micros(50);
/// How long a launch is retried while the host is short of processes, memory or descriptors.
const SHORTAGE_TIMEOUT: Duration = Duration::from_secs(30);

/// Whether a launch that has been failing for so long should be tried again, or its job given up.
pub fn is_worth_retrying(error: &io::Error, waited: Duration) -> bool {
    errors::is_disk_full(error)
        || users::is_lookup_error(error)
        || errors::is_shortage(error) && waited < SHORTAGE_TIMEOUT
}

/// Tells the watcher if the next pass is due sooner than it was, or no longer due at all. A watcher
/// that wakes too early only sleeps again.
pub(super) fn update_watcher(
    state_dir: &StateDir,
    before: Option<Timestamp>,
    after: Option<Timestamp>,
) -> io::Result<()> {
    if after < before || before.is_none() && after.is_some() {
        Waker::open(&state_dir.watcher_pipe())?.iter().for_each(Waker::wake);
    }
    Ok(())
}

/// A job that has been left to a supervisor, which may turn out to be stopped, frozen or hung.
pub(super) struct Delegated {
    job: JobId,
    /// None if it was left to whichever supervisor next becomes the watcher.
    pipe: Option<Waker>,
}

impl Delegated {
    /// Waits until the job has been taken or the call heard. As a rule the sync has outlasted that.
    pub(super) fn is_answered(&self, probe: &SupervisorLocks) -> io::Result<bool> {
        let began = Instant::now();
        while self.pipe.as_ref().is_none_or(Waker::is_unheard) && !probe.is_job_locked(self.job)? {
            if began.elapsed() > ANSWER_TIMEOUT {
                return Ok(false);
            }
            std::thread::sleep(FIRST_PAUSE.max(began.elapsed() / 4));
        }
        Ok(true)
    }
}

/// One transaction's launches.
pub(super) struct Launches<'a> {
    pub state_dir: &'a StateDir,
    pub role: Role,
    pub lineage: &'a Lineage,
    /// No job is to be left to another supervisor that this process could launch.
    pub unanswered: bool,
    pub delegated: Option<Delegated>,
}

impl Launches<'_> {
    /// Sees that every job which has resources gets a supervisor, and that one of them keeps time.
    pub(super) fn ensure_supervisors(
        &mut self,
        liveness: &Liveness,
        tx: &mut Transaction,
    ) -> Result<()> {
        let (jobs, lacks_watcher) = (liveness.unsupervised(tx)?, liveness.lacks_watcher(tx)?);
        let mut lacks_one =
            self.role == Role::Command && (lacks_watcher || self.lacks_launcher(tx)?);
        if jobs.is_empty() && !lacks_watcher && !lacks_one {
            return Ok(());
        }
        lineage::note_strangers(tx, &jobs)?;
        let overdue = self.unanswered || jobs.iter().any(|job| is_overdue(job, tx));
        // A child of a command inside a job would share that job's limits and fate.
        let in_job = self.is_in_running_job(liveness, tx)?;
        let (insists, mixed) = (overdue && !in_job, tx.clock.mixed);
        if !mixed && !insists && self.leave_to_any(jobs.first(), tx)? {
            return Ok(());
        }
        for job in jobs {
            let launched = self.see_to(job, insists, in_job, tx)?;
            lacks_one &= !launched;
            // The first supervisor becomes the watcher, and sees to the rest.
            if launched && self.role == Role::Command && !mixed && !insists {
                break;
            }
        }
        if lacks_one && !in_job {
            let args = self.args(None, tx)?;
            self.launch(&args, false).or_log("start a supervisor for the jobs that wait");
        }
        Ok(())
    }

    /// Whether another's supervisor may come to start the job that this command has submitted, and
    /// find nobody to ask.
    fn lacks_launcher(&self, tx: &Transaction) -> Result<bool> {
        let Some(pipe) = self.lineage.own_pipe(tx).transpose().filter(|_| tx.needs_launcher) else {
            return Ok(false);
        };
        let is_busy = tx.wake_at().is_some() || !tx.supervised_ids()?.is_empty();
        Ok(is_busy && Waker::open(&pipe?)?.is_none())
    }

    fn is_in_running_job(&self, liveness: &Liveness, tx: &Transaction) -> Result<bool> {
        let job = lineage::enclosing_job(tx)?;
        Ok(job.map(|job| liveness.is_supervised(job.id)).transpose()? == Some(true))
    }

    /// False if there is no supervisor to leave the jobs to.
    fn leave_to_any(&mut self, first: Option<&Job>, tx: &Transaction) -> Result<bool> {
        // One that is idle takes a job and then sees to the rest, if it will test every lock.
        if Liveness::are_few(&tx.supervised_ids()?)
            && let Some(idle) = Waker::open(&self.state_dir.idle_pipe())?
        {
            self.delegate(first, Some(idle));
            return Ok(true);
        }
        Ok(self.role == Role::Command && self.leave_to_watcher(first)?)
    }

    fn leave_to_watcher(&mut self, job: Option<&Job>) -> io::Result<bool> {
        for pipe in [self.state_dir.watcher_pipe(), self.state_dir.first_release_pipe()] {
            if let Some(waker) = Waker::open(&pipe)? {
                self.delegate(job, Some(waker));
                return Ok(true);
            }
        }
        // The watcher has just gone, and whichever of these takes its place tests every lock.
        let has_successor = wake_pipe::has_wakers(&self.state_dir.watcher_pipe());
        self.delegate(job.filter(|_| has_successor), None);
        Ok(has_successor)
    }

    /// Only a command that could launch the job itself has reason to wait for an answer.
    fn delegate(&mut self, job: Option<&Job>, pipe: Option<Waker>) {
        pipe.iter().for_each(Waker::wake);
        if let Some(job) = job.filter(|_| self.role == Role::Command && Mark::current().is_none()) {
            self.delegated = Some(Delegated { job: job.id, pipe });
        }
    }

    /// Launches a job, leaves it to a supervisor that can, or else puts it back. True if the first.
    fn see_to(
        &mut self,
        job: Job,
        insists: bool,
        in_job: bool,
        tx: &mut Transaction,
    ) -> Result<bool> {
        let unfitness = self.lineage.unfitness(tx, &job)?;
        if unfitness.is_some() || self.role == Role::Command && !insists {
            let due = job.attributes.filter(|_| tx.clock.mixed);
            if let Some(pipe) = due.map(|it| self.lineage.listener(tx, it)).transpose()?.flatten() {
                self.delegate(Some(&job), Some(pipe));
                return Ok(false);
            }
            let watcher_will_do = in_job || !tx.clock.mixed && unfitness.is_some();
            if watcher_will_do && self.role == Role::Command && self.leave_to_watcher(None)? {
                return Ok(false);
            }
        }
        match unfitness {
            Some(cause) => deferral::put_back(tx, job, &cause).map(|()| false),
            None => self.launch_for(job, tx),
        }
    }

    /// Unless it fails for good, whoever next finds the job unsupervised tries again, as they always
    /// do for one whose processes have to be cleared away.
    fn launch_for(&self, mut job: Job, tx: &mut Transaction) -> Result<bool> {
        let (id, overdue, waited) = (job.id, is_overdue(&job, tx), waited(&job, tx));
        if job.run.as_ref().is_some_and(|run| overdue && run.relaunches >= MOST_RELAUNCHES) {
            tracing::error!("the supervisors of job {id} keep dying before they claim it");
            attempts::launch_failed(tx, id, "its supervisors keep dying as they start")?;
            return Ok(false);
        }
        let Err(error) = self.launch(&self.args(Some(id), tx)?, waited >= OVERDUE) else {
            if overdue {
                job.run.iter_mut().for_each(|run| run.relaunches += 1);
                records::save(tx, job)?;
            }
            return Ok(true);
        };
        tracing::error!("cannot start a supervisor for job {id}: {error}");
        if job.state == JobState::Starting && !is_worth_retrying(&error, waited) {
            attempts::launch_failed(tx, id, &format!("cannot start a supervisor: {error}"))?;
        }
        Ok(false)
    }

    fn args(&self, job: Option<JobId>, tx: &mut Transaction) -> Result<SupervisorArgs> {
        Ok(SupervisorArgs {
            state_dir: self.state_dir.clone(),
            job,
            events: Vec::new(),
            first: self.role == Role::Command,
            attributes: self.lineage.register(tx)?,
            kill_wait: tx.cluster().config.execution.kill_wait,
            yields: tx.cluster().config.execution.yields,
        })
    }

    fn launch(&self, args: &SupervisorArgs, confirm: bool) -> io::Result<()> {
        let locks = SupervisorLocks::new(self.state_dir)?;
        args.job.map(|job| locks.lock_job(job)).transpose()?;
        // This very program, even if an upgrade has replaced its file.
        args.start("/proc/self/exe".as_ref(), &locks, confirm)
    }
}

fn waited(job: &Job, tx: &Transaction) -> Duration {
    Duration::from_secs(job.elapsed(tx.now).unsigned())
}

fn is_overdue(job: &Job, tx: &Transaction) -> bool {
    job.state == JobState::Starting && waited(job, tx) >= OVERDUE
}
