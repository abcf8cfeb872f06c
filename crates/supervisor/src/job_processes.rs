//! Listing and signalling the processes of a supervisor's job.

use std::collections::BTreeMap;
use std::path::PathBuf;

use slotline_model::Signal;
use slotline_runtime::children::{self, Children};
use slotline_runtime::processes::{self, Mark, Process};
use slotline_runtime::{cgroup, signals};

/// The serial of the batch script's [`Mark`]. Steps' tasks come after it, and hooks before.
pub(crate) const SCRIPT_SERIAL: u64 = 1;

#[derive(Clone)]
pub(crate) struct JobProcesses {
    /// A folder of the job's cgroup, if it has one.
    pub cgroup: Option<PathBuf>,
}

impl JobProcesses {
    /// Each parent comes before its children.
    pub(crate) fn list(&self) -> Vec<Process> {
        if children::poll() == Children::None {
            return Vec::new();
        }
        processes::descendants(&self.cgroup.as_deref().map(cgroup::members).unwrap_or_default())
    }

    /// Each with the serial of the task that it descends from.
    pub(crate) fn by_task(&self) -> impl Iterator<Item = (u64, Process)> {
        let mut serials = BTreeMap::new();
        self.list().into_iter().map(move |process| {
            let read = || Mark::of_process(process.root).map_or(SCRIPT_SERIAL, Mark::serial);
            (*serials.entry(process.root).or_insert_with(read), process)
        })
    }

    pub(crate) fn signal_all(&self, signal: Signal) {
        send(self.list(), signal);
    }

    /// Sends SIGKILL to all that descend from the `chosen` tasks, and returns them.
    pub(crate) fn kill_tasks(&self, chosen: impl Fn(u64) -> bool) -> Vec<Process> {
        send(self.of_tasks(chosen), signals::KILL)
    }

    /// Sends SIGKILL to all, and returns them.
    pub(crate) fn kill_all(&self) -> Vec<Process> {
        send(self.list(), signals::KILL)
    }

    pub(crate) fn signal_tasks(&self, signal: Signal, chosen: impl Fn(u64) -> bool) {
        send(self.of_tasks(chosen), signal);
    }

    /// All marks are read before any signal: a process that has been killed and reaped has none.
    fn of_tasks(&self, chosen: impl Fn(u64) -> bool) -> Vec<Process> {
        // What has no mark counts as the script's, and may be known only to the cgroup.
        if !chosen(SCRIPT_SERIAL) {
            let is_chosen = |pid| Mark::of_process(pid).is_some_and(|mark| chosen(mark.serial()));
            return processes::descendants_through(is_chosen);
        }
        self.by_task().filter(|(serial, _)| chosen(*serial)).map(|(_, process)| process).collect()
    }
}

fn send(processes: Vec<Process>, signal: Signal) -> Vec<Process> {
    processes.iter().for_each(|process| signals::send(process.pid, signal));
    processes
}
