//! Finding a job's processes in `/proc`, wherever they have gone, and reading what they use.

use std::collections::BTreeMap;
use std::fs;
use std::hash::{BuildHasher, RandomState};

use nix::sys::resource::{Resource, getrlimit, setrlimit};
use nix::unistd::{SysconfVar, sysconf};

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

    pub fn of_process(pid: u32) -> Option<Self> {
        let limits = fs::read_to_string(format!("/proc/{pid}/limits")).ok()?;
        let (_, values) = limits.split_once("Max file locks")?;
        values.split_whitespace().next()?.parse().ok().map(Self)
    }

    pub(crate) fn apply(self) {
        if let Ok((_, hard)) = getrlimit(Resource::RLIMIT_LOCKS) {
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
    /// That of its topmost ancestor in the list.
    pub mark: Option<Mark>,
    /// It has ended, and only waits to be reaped.
    pub defunct: bool,
    only_forked: bool,
    parent: u32,
    usage: Usage,
}

impl Process {
    /// Its memory now, and the rest so far, with that of the children it has waited for.
    pub fn usage(&self) -> Usage {
        let counters = fs::read_to_string(format!("/proc/{}/io", self.pid)).unwrap_or_default();
        let counter =
            |name| counters.lines().find_map(|line| line.strip_prefix(name)?.parse().ok());
        let (read, written) = (counter("rchar: "), counter("wchar: "));
        Usage { read_bytes: read.unwrap_or(0), written_bytes: written.unwrap_or(0), ..self.usage }
    }

    fn read(pid: u32) -> Option<Self> {
        let stat = fs::read(format!("/proc/{pid}/stat")).ok()?;
        // The name before the fields is the process's own choice, and may hold anything.
        let fields = &stat[stat.iter().rposition(|&byte| byte == b')')? + 1..];
        let fields: Vec<_> = str::from_utf8(fields).ok()?.split_whitespace().collect();
        // Numbered as in proc(5).
        let field = |number: usize| fields.get(number - 3)?.parse::<u64>().ok();
        let constant = |name| Some(sysconf(name).ok()??.unsigned_abs());
        let tick_micros = 1_000_000 / constant(SysconfVar::CLK_TCK)?;
        let usage = Usage {
            user_micros: (field(14)? + field(16)?) * tick_micros,
            system_micros: (field(15)? + field(17)?) * tick_micros,
            resident_bytes: field(24)? * constant(SysconfVar::PAGE_SIZE)?,
            virtual_bytes: field(23)?,
            page_faults: field(12)? + field(13)?,
            ..Usage::default()
        };
        // A process whose first thread has ended shows as a zombie while its others run on.
        let defunct = matches!(*fields.first()?, "Z" | "X") && field(20)? <= 1;
        let only_forked = field(9)? & u64::from(libc::PF_FORKNOEXEC.cast_unsigned()) != 0;
        Some(Self { pid, mark: None, defunct, only_forked, parent: field(4)? as u32, usage })
    }
}

/// Whether a process, which may have ended but has not been reaped, never executed a program.
pub fn is_only_forked(pid: u32) -> bool {
    Process::read(pid).is_some_and(|process| process.only_forked)
}

/// All that descend from this process, each parent before its children. Signalled in this order,
/// a shell is stopped before it can see its command die and go on to the next.
pub fn descendants() -> Vec<Process> {
    let this = std::process::id();
    families(|process| process.parent == this)
}

/// All the processes of an attempt, whoever their parents are by now.
pub fn of_attempt(attempt: Mark) -> Vec<Process> {
    families(|process| Mark::of_process(process.pid).is_some_and(|mark| mark.same_attempt(attempt)))
}

fn families(is_head: impl Fn(&Process) -> bool) -> Vec<Process> {
    let entries = fs::read_dir("/proc").into_iter().flatten().flatten();
    let pids = entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok());
    let (mut found, mut by_parent) = (Vec::new(), BTreeMap::<u32, Vec<Process>>::new());
    for process in pids.filter_map(Process::read) {
        if is_head(&process) {
            found.push(Process { mark: Mark::of_process(process.pid), ..process });
        } else {
            by_parent.entry(process.parent).or_default().push(process);
        }
    }
    let mut next = 0;
    while let Some(&Process { pid, mark, .. }) = found.get(next) {
        let children = by_parent.remove(&pid).unwrap_or_default();
        found.extend(children.into_iter().map(|child| Process { mark, ..child }));
        next += 1;
    }
    found
}
