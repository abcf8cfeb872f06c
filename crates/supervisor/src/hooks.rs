//! Prolog and Epilog: the administrator's programs, run one by one before and after each job.

use std::collections::VecDeque;
use std::io;
use std::path::{Path, PathBuf};
use std::time::Instant;

use glob::MatchOptions;
use slotline_controller::host::environment::{self, Variables};
use slotline_model::{Exit, JobId};
use slotline_runtime::affinity::Binding;
use slotline_runtime::errors::OrLog;
use slotline_runtime::task::{Environment, Streams, Task, TaskHooks};
use slotline_runtime::users;

use crate::claimed_job::ClaimedJob;
use crate::countdown::duration;
use crate::sigterm::{SIGTERM_SPREAD, looks_terminated};

struct Hook {
    program: PathBuf,
    /// None for one that runs once for the whole job.
    node: Option<String>,
    context: &'static str,
}

#[derive(Default)]
pub(crate) struct Hooks {
    waiting: VecDeque<Hook>,
    running: Option<(Hook, u32, Option<Instant>)>,
    /// One has died of SIGTERM. If the supervisor gets it too by then, a shutdown was the cause.
    paused_until: Option<Instant>,
    /// For each that has failed, its node if it has one.
    pub failures: Vec<Option<String>>,
}

impl Hooks {
    pub(crate) fn before(claimed: &ClaimedJob) -> Self {
        let execution = &claimed.config.execution;
        let once = once(&execution.job_prolog, "prolog_slurmctld");
        Self::of(once.chain(on_each_node(&execution.prolog, "prolog_slurmd", claimed)))
    }

    pub(crate) fn after(claimed: &ClaimedJob) -> Self {
        let execution = &claimed.config.execution;
        let each = on_each_node(&execution.epilog, "epilog_slurmd", claimed);
        Self::of(each.chain(once(&execution.job_epilog, "epilog_slurmctld")))
    }

    fn of(hooks: impl Iterator<Item = Hook>) -> Self {
        Self { waiting: hooks.collect(), ..Self::default() }
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.waiting.is_empty()
    }

    pub(crate) fn is_paused(&mut self) -> bool {
        self.paused_until = self.paused_until.filter(|&time| time > Instant::now());
        self.paused_until.is_some()
    }

    /// Whether the one that runs has had its time, and is to be killed.
    pub(crate) fn is_overdue(&self) -> bool {
        self.running.as_ref().and_then(|it| it.2).is_some_and(|time| time <= Instant::now())
    }

    pub(crate) fn failed_nodes(&self) -> Vec<String> {
        self.failures.iter().flatten().cloned().collect()
    }

    /// Starts the next if none is running. True when all are done.
    pub(crate) fn advance(&mut self, claimed: &ClaimedJob) -> bool {
        while self.running.is_none() {
            let Some(hook) = self.waiting.pop_front() else { return true };
            let timeout = claimed.config.execution.script_timeout;
            match hook.start(claimed).or_log(format_args!(
                "start {} for job {}",
                hook.program.display(),
                claimed.job.id
            )) {
                Some(pid) => {
                    self.running =
                        Some((hook, pid, timeout.map(|it| Instant::now() + duration(it))))
                }
                None => self.failures.push(hook.node),
            }
        }
        false
    }

    pub(crate) fn note_exit(&mut self, pid: u32, exit: Exit, job: JobId) {
        let ended = self.running.take_if(|(_, running, _)| *running == pid);
        if let Some((hook, ..)) = ended.filter(|_| exit != Exit::SUCCESS) {
            tracing::error!(
                "{} failed for job {job} with status {}",
                hook.program.display(),
                exit.status()
            );
            self.failures.push(hook.node);
            self.paused_until = looks_terminated(exit).then(|| Instant::now() + SIGTERM_SPREAD);
        }
    }

    /// When a pause ends, or the one that runs is to be killed.
    pub(crate) fn deadline(&self) -> Option<Instant> {
        self.paused_until.or_else(|| self.running.as_ref()?.2)
    }
}

fn once(programs: &[String], context: &'static str) -> impl Iterator<Item = Hook> {
    programs.iter().flat_map(|it| expand(it)).map(move |program| Hook {
        program,
        node: None,
        context,
    })
}

/// A pattern's matches, in reverse order as Slurm runs them. It may have none. One that cannot be
/// expanded is left as it is, and so fails as a missing program does.
fn expand(program: &str) -> Vec<PathBuf> {
    let is_pattern = program.contains(['*', '?', '[']);
    let mut programs =
        is_pattern.then(|| matches(program)).flatten().unwrap_or(vec![program.into()]);
    programs.reverse();
    programs
}

fn matches(pattern: &str) -> Option<Vec<PathBuf>> {
    let options = MatchOptions { require_literal_leading_dot: true, ..MatchOptions::new() };
    let found = glob::glob_with(pattern, options).or_log(format_args!("expand {pattern}"))?;
    found.collect::<Result<_, _>>().or_log(format_args!("expand {pattern}"))
}

fn on_each_node(
    programs: &[String],
    context: &'static str,
    claimed: &ClaimedJob,
) -> impl Iterator<Item = Hook> {
    let here = move |node: String| {
        once(programs, context).map(move |it| Hook { node: Some(node.clone()), ..it })
    };
    claimed.job.nodes().iter().map(|grant| grant.node.clone()).flat_map(here)
}

impl Hook {
    /// It runs as the cluster's owner, so it gets nothing of the job's own environment.
    fn start(&self, claimed: &ClaimedJob) -> io::Result<u32> {
        let mut environment =
            environment::of_hook(&claimed.job, &claimed.config, self.node.as_deref());
        environment.insert("SLURM_SCRIPT_CONTEXT".into(), self.context.into());
        environment.extend(self.node.as_ref().map(|node| ("SLURMD_NODENAME".into(), node.into())));
        let environment = describe(claimed, environment);
        let task = Task {
            command: vec![self.program.clone().into()],
            environment,
            hooks: TaskHooks::default(),
            login: None,
            pid_variable: None,
            work_dir: Path::new("/"),
            umask: 0o022,
            limits: &[],
            attributes: None,
            user: None,
            mark: claimed.mark(),
            cgroup: &[],
            mounts: None,
            yields: false,
            binding: &Binding::default(),
            streams: Streams::Null,
            channel: None,
            error_prefix: String::new(),
        };
        task.start().map(|(pid, _)| pid)
    }
}

/// Adds what a Prolog and an Epilog are told beyond what a mail program is.
fn describe(claimed: &ClaimedJob, environment: Environment) -> Environment {
    let (job, mut variables) = (&claimed.job, Variables(environment));
    variables.offer("SLURM_JOB_CONSTRAINTS", job.ask.shape.constraint.as_ref().map(|it| &it.text));
    variables.set("SLURM_JOB_GROUP", users::group_name(job.owner.gid));
    variables.set("SLURM_JOB_RESTART_COUNT", job.restarts);
    variables.set("SLURM_NTASKS", job.nodes().iter().map(|it| it.tasks).sum::<u32>());
    if let Some(Streams::Files { input, output, error, .. }) =
        job.is_batch().then(|| claimed.files())
    {
        let paths =
            [("SLURM_JOB_STDIN", input), ("SLURM_JOB_STDOUT", output), ("SLURM_JOB_STDERR", error)];
        variables.0.extend(paths.map(|(name, path)| (name.into(), path.into())));
    }
    variables.0
}
