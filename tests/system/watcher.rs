//! One supervisor watches the rest, which sleep.

use std::collections::BTreeMap;
use std::fs;

use crate::harness::{in_lab, kill, processes, supervisors, until};
use crate::lab::Lab;

/// More than commands test the locks of themselves.
const MANY: usize = 40;
/// No job is measured, so a supervisor has no work of its own.
const ROOMY: &str = "SchedulerParameters=requeue_delay=0\nSelectTypeParameters=CR_CPU\n\
    JobAcctGatherFrequency=0\nNodeName=n1 CPUs=64\nPartitionName=main Nodes=ALL Default=YES\n";
/// Writes its supervisor's id to `up-JOB-RESTARTS`, and sleeps.
const SLEEPER: &str = "#!/bin/sh\necho $PPID >$$; mv $$ up-$SLURM_JOB_ID-${SLURM_RESTART_COUNT-0}\n\
    exec sleep 7777\n";

/// Starts jobs one by one, so that the first one's supervisor is the watcher, and waits until that
/// watches the rest.
fn start(lab: &Lab, jobs: usize) {
    lab.configure(ROOMY);
    lab.script("sleeper", SLEEPER);
    for job in 1..=jobs {
        lab.sh("sbatch sleeper");
        supervisor_of(lab, job, 0);
    }
    await_watcher_of(jobs - 1);
}

fn supervisor_of(lab: &Lab, job: usize, restarts: u32) -> u32 {
    let name = format!("up-{job}-{restarts}");
    lab.await_file(&name);
    lab.read(&name).trim().parse().unwrap()
}

fn pidfds(pid: u32) -> usize {
    let open = fs::read_dir(format!("/proc/{pid}/fd")).into_iter().flatten().flatten();
    let targets = open.flat_map(|entry| fs::read_link(entry.path()));
    targets.filter(|target| target.to_string_lossy().contains("pidfd")).count()
}

/// Waits until one supervisor, and no other, watches so many.
fn await_watcher_of(others: usize) -> u32 {
    let mut watchers = Vec::new();
    until("one watcher", || {
        watchers = supervisors().into_iter().filter(|&pid| pidfds(pid) > 0).collect();
        watchers.len() == 1 && pidfds(watchers[0]) == others
    });
    watchers[0]
}

fn wake_ups(pid: u32) -> u64 {
    let status = fs::read_to_string(format!("/proc/{pid}/status")).unwrap();
    let count = status.lines().find_map(|line| line.strip_prefix("voluntary_ctxt_switches:"));
    count.unwrap().trim().parse().unwrap()
}

/// Returns the wake-ups of the others, once none has woken between two of the watcher's.
fn settle(watcher: u32) -> BTreeMap<u32, u64> {
    let others = Vec::from_iter(supervisors().into_iter().filter(|&pid| pid != watcher));
    let count = || BTreeMap::from_iter(others.iter().map(|&pid| (pid, wake_ups(pid))));
    until("the supervisors to sleep", || {
        let (before, watcher_before) = (count(), wake_ups(watcher));
        until("the watcher to check twice", || wake_ups(watcher) >= watcher_before + 2);
        count() == before
    });
    count()
}

#[test]
fn a_sleeping_supervisor_wakes_neither_for_a_new_job_nor_when_the_watcher_exits() {
    in_lab(|lab| {
        start(lab, MANY);
        let asleep = settle(supervisor_of(lab, 1, 0));
        lab.sh("sbatch sleeper");
        let newest = supervisor_of(lab, MANY + 1, 0);
        lab.sh("squeue; scancel 1");
        let first = supervisor_of(lab, 1, 0);
        until("the watcher to leave", || !supervisors().contains(&first));
        assert_eq!(await_watcher_of(MANY - 1), newest);
        assert_eq!(settle(newest), asleep);
    });
}

#[test]
fn the_duty_passes_on_when_the_watcher_exits() {
    in_lab(|lab| {
        start(lab, 3);
        lab.sh("scancel 1");
        let watcher = await_watcher_of(1);
        let other = if watcher == supervisor_of(lab, 2, 0) { 3 } else { 2 };
        kill([supervisor_of(lab, other, 0)]);
        supervisor_of(lab, other, 1);
        lab.sh("scancel --me");
        lab.await_quiet();
    });
}

#[test]
fn the_duty_passes_on_when_the_watcher_and_most_others_are_killed() {
    in_lab(|lab| {
        start(lab, MANY);
        lab.sh("sbatch -b now+2 --wrap 'touch ran'");
        kill((1..MANY).map(|job| supervisor_of(lab, job, 0)));
        (1..MANY).for_each(|job| _ = supervisor_of(lab, job, 1));
        lab.await_file("ran");
        until("each job to run once", || processes("sleep 7777").len() == MANY);
    });
}

#[test]
fn a_change_takes_effect_although_its_command_was_killed_before_telling() {
    in_lab(|lab| {
        lab.needs("strace", "strace -o /dev/null true");
        start(lab, 2);
        lab.refused("strace -o trace -e trace=fdatasync -e inject=fdatasync:signal=KILL scancel 2");
        until("the job to be ended", || processes("sleep 7777").len() == 1);
    });
}
