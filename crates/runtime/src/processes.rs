//! Finding a job's processes, wherever they have gone, and reading what they use.
//!
//! A process may end at any moment, so one that cannot be read is left out and is no error.

use std::collections::{BTreeMap, BTreeSet};
use std::hash::{BuildHasher, RandomState};
use std::ptr;
use std::time::Duration;

use nix::sys::resource::{Resource, getrlimit, setrlimit};
use nix::time::ClockId;
use procfs::process::{Io, LimitValue, Limits, Stat};
use procfs::{FromRead, ProcResult};

/// Says which task of which attempt of a job a process descends from.
///
/// It is kept as the soft `RLIMIT_LOCKS`, which Linux has not enforced since 2.4. Unlike a parent,
/// a session or a variable, that outlasts `setsid`, `env -i` and the death of the supervisor.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Mark(pub u64);

impl Mark {
    const TASK_BITS: u32 = 24;

    /// A mark for a new attempt. It is below 2^63, so that shells show it as a number.
    pub fn random() -> Self {
        Self((RandomState::new().hash_one(std::process::id()) >> 2 | 1 << 62) & !Self::tasks())
    }

    /// The mark of the attempt's `serial`th task.
    pub fn of_task(self, serial: u64) -> Self {
        Self(self.0 & !Self::tasks() | serial & Self::tasks())
    }

    pub fn serial(self) -> u64 {
        self.0 & Self::tasks()
    }

    pub fn same_attempt(self, other: Self) -> bool {
        self.of_task(0) == other.of_task(0)
    }

    const fn tasks() -> u64 {
        (1 << Self::TASK_BITS) - 1
    }

    /// This process's, if it descends from a job.
    pub fn current() -> Option<Self> {
        let (soft, _) = getrlimit(Resource::RLIMIT_LOCKS).ok()?;
        (soft >> 62 == 1).then_some(Self(soft))
    }

    /// Anyone may read `/proc`, which is far slower than the call that only its user may.
    pub fn of_process(pid: u32) -> Option<Self> {
        let mut limit = libc::rlimit { rlim_cur: 0, rlim_max: 0 };
        // SAFETY: it sets nothing, and writes only to `limit`.
        if unsafe {
            libc::prlimit(pid.cast_signed(), libc::RLIMIT_LOCKS, ptr::null(), &raw mut limit)
        } == 0
        {
            return (limit.rlim_cur != libc::RLIM_INFINITY).then_some(Self(limit.rlim_cur));
        }
        match read::<Limits>(pid, "limits")?.max_file_locks.soft_limit {
            LimitValue::Value(value) => Some(Self(value)),
            LimitValue::Unlimited => None,
        }
    }

    pub(crate) fn apply(self) {
        if let Ok((_, hard)) = getrlimit(Resource::RLIMIT_LOCKS) {
            // A value within the hard limit cannot be refused.
            let _ = setrlimit(Resource::RLIMIT_LOCKS, self.0.min(hard), hard);
        }
    }

    pub(crate) fn clear() {
        Self(u64::MAX).apply();
    }
}

/// What one process, or all of one task's, has used.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Usage {
    pub user_micros: u64,
    pub system_micros: u64,
    pub resident_bytes: u64,
    pub virtual_bytes: u64,
    pub page_faults: u64,
    pub read_bytes: u64,
    pub written_bytes: u64,
}

impl Usage {
    /// Joins each measure with the other's.
    pub fn combine(self, other: Self, join: fn(u64, u64) -> u64) -> Self {
        Self {
            user_micros: join(self.user_micros, other.user_micros),
            system_micros: join(self.system_micros, other.system_micros),
            resident_bytes: join(self.resident_bytes, other.resident_bytes),
            virtual_bytes: join(self.virtual_bytes, other.virtual_bytes),
            page_faults: join(self.page_faults, other.page_faults),
            read_bytes: join(self.read_bytes, other.read_bytes),
            written_bytes: join(self.written_bytes, other.written_bytes),
        }
    }
}

#[derive(Clone, Debug)]
pub struct Process {
    pub pid: u32,
    /// Its topmost ancestor in the list, whose [`Mark`] stands for it too.
    pub root: u32,
    /// It has ended, and only waits to be reaped.
    pub defunct: bool,
    /// By a signal, or by a debugger.
    pub stopped: bool,
    /// The first 15 bytes of its program's name.
    pub name: String,
    /// Since the boot.
    started: Duration,
    only_forked: bool,
    threads: i64,
    parent: u32,
    usage: Usage,
}

impl Process {
    /// Its memory now, and the rest so far, with that of the children it has waited for.
    pub fn usage(&self) -> Usage {
        let counters = read::<Io>(self.pid, "io").map(|io| (io.rchar, io.wchar));
        let (read_bytes, written_bytes) = counters.unwrap_or_default();
        Usage { read_bytes, written_bytes, ..self.usage }
    }

    pub fn age(&self) -> Duration {
        // Linux has had this clock since 2.6.39.
        let uptime = ClockId::CLOCK_BOOTTIME.now().map_or(Duration::MAX, Duration::from);
        uptime.saturating_sub(self.started)
    }

    /// None if it has gone.
    pub fn read(pid: u32) -> Option<Self> {
        let stat: Stat = read(pid, "stat")?;
        let tick_micros = 1_000_000 / procfs::ticks_per_second();
        let usage = Usage {
            user_micros: (stat.utime + stat.cutime.unsigned_abs()) * tick_micros,
            system_micros: (stat.stime + stat.cstime.unsigned_abs()) * tick_micros,
            resident_bytes: stat.rss * procfs::page_size(),
            virtual_bytes: stat.vsize,
            page_faults: stat.majflt + stat.cmajflt,
            ..Usage::default()
        };
        Some(Self {
            pid,
            root: pid,
            // A process whose first thread has ended shows as a zombie while its others run on.
            defunct: matches!(stat.state, 'Z' | 'X') && stat.num_threads <= 1,
            only_forked: stat.flags & libc::PF_FORKNOEXEC.cast_unsigned() != 0,
            threads: stat.num_threads,
            parent: stat.ppid.cast_unsigned(),
            stopped: matches!(stat.state, 'T' | 't'),
            started: Duration::from_micros(stat.starttime * tick_micros),
            name: stat.comm,
            usage,
        })
    }
}

fn read<T: FromRead>(pid: u32, file: &str) -> Option<T> {
    T::from_file(format!("/proc/{pid}/{file}")).ok()
}

/// Whether a process, which may have ended but has not been reaped, never executed a program.
pub fn is_only_forked(pid: u32) -> bool {
    Process::read(pid).is_some_and(|process| process.only_forked)
}

/// Whether a process was started under this name.
pub fn is_named(pid: u32, name: &str) -> bool {
    let arguments = procfs::process::Process::new(pid.cast_signed()).and_then(|it| it.cmdline());
    arguments.is_ok_and(|arguments| arguments.first().is_some_and(|first| first == name))
}

/// All that descend from this process, each parent before its children. Signalled in this order,
/// a shell is stopped before it can see its command die and go on to the next.
///
/// The `members` of the job's cgroup are taken as given. Only the rest are searched for: all of a
/// job that has no cgroup, a Prolog, a task that has yet to join.
pub fn descendants(members: &BTreeSet<u32>) -> Vec<Process> {
    walk(members, |_| true)
}

/// The same of some of this process's children, at no cost for what descends from the others.
pub fn descendants_through(is_chosen: impl Fn(u32) -> bool) -> Vec<Process> {
    walk(&BTreeSet::new(), is_chosen)
}

fn walk(members: &BTreeSet<u32>, is_chosen: impl Fn(u32) -> bool) -> Vec<Process> {
    let this = std::process::id();
    let Ok(mut unvisited) = children(this, 1) else {
        // The kernel was built without CONFIG_PROC_CHILDREN.
        return trees(all(), |process| process.parent == this && is_chosen(process.pid));
    };
    unvisited.retain(|&pid| is_chosen(pid));
    let mut found = BTreeMap::from_iter(members.iter().map(|&pid| (pid, Process::read(pid))));
    while let Some(pid) = unvisited.pop() {
        found.entry(pid).or_insert_with(|| {
            let process = Process::read(pid)?;
            unvisited.extend(children(pid, process.threads).unwrap_or_default());
            Some(process)
        });
    }
    let found = Vec::from_iter(found.into_values().flatten());
    let pids = BTreeSet::from_iter(found.iter().map(|process| process.pid));
    trees(found, |process| !pids.contains(&process.parent))
}

/// All the processes of an attempt, whoever their parents are by now. It reads all of `/proc`.
pub fn of_attempt(attempt: Mark) -> Vec<Process> {
    trees(all(), |it| Mark::of_process(it.pid).is_some_and(|mark| mark.same_attempt(attempt)))
}

/// The kernel's list may skip a child when another is reaped during the read, so it is read twice.
/// This process's own children are reaped only by itself.
fn children(pid: u32, threads: i64) -> ProcResult<Vec<u32>> {
    let process = procfs::process::Process::new(pid.cast_signed())?;
    let list = || match threads {
        1 => process.task_main_thread()?.children(),
        _ => Ok(process.tasks()?.flatten().flat_map(|task| task.children()).flatten().collect()),
    };
    let mut found = list()?;
    if !found.is_empty() && pid != std::process::id() {
        found.extend(list().unwrap_or_default());
    }
    Ok(found)
}

fn all() -> Vec<Process> {
    let listed = procfs::process::all_processes().into_iter().flatten().flatten();
    listed.filter_map(|process| Process::read(process.pid.cast_unsigned())).collect()
}

fn trees(processes: Vec<Process>, is_root: impl Fn(&Process) -> bool) -> Vec<Process> {
    let (mut found, mut by_parent) = (Vec::new(), BTreeMap::<u32, Vec<Process>>::new());
    for process in processes {
        if is_root(&process) {
            found.push(process);
        } else {
            by_parent.entry(process.parent).or_default().push(process);
        }
    }
    let mut next = 0;
    while let Some(&Process { pid, root, .. }) = found.get(next) {
        let children = by_parent.remove(&pid).unwrap_or_default();
        found.extend(children.into_iter().map(|child| Process { root, ..child }));
        next += 1;
    }
    found
}
