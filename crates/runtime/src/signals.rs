//! Signals: naming them, sending them, and receiving them as events.

use std::ffi::CStr;
use std::io;
use std::os::fd::{AsFd, BorrowedFd};
use std::os::unix::process::CommandExt;
use std::process::Command;
use std::time::Duration;

use nix::sys::signal::{self, SigHandler, SigSet};
use nix::sys::signalfd::{self, SfdFlags};
use slotline_model::Signal;

pub const HANGUP: Signal = Signal(libc::SIGHUP);
pub const INTERRUPT: Signal = Signal(libc::SIGINT);
pub const QUIT: Signal = Signal(libc::SIGQUIT);
pub const KILL: Signal = Signal(libc::SIGKILL);
pub const USER1: Signal = Signal(libc::SIGUSR1);
pub const USER2: Signal = Signal(libc::SIGUSR2);
pub const FILE_TOO_LARGE: Signal = Signal(libc::SIGXFSZ);
pub const ALARM: Signal = Signal(libc::SIGALRM);
pub const TERMINATE: Signal = Signal(libc::SIGTERM);
pub const CHILD: Signal = Signal(libc::SIGCHLD);
pub const CONTINUE: Signal = Signal(libc::SIGCONT);
pub const STOP: Signal = Signal(libc::SIGSTOP);
pub const TERMINAL_OUTPUT: Signal = Signal(libc::SIGTTOU);
pub const WINDOW_CHANGE: Signal = Signal(libc::SIGWINCH);

/// The system's words for a signal, such as `Segmentation fault`.
pub fn describe(signal: Signal) -> String {
    // SAFETY: strsignal takes any number, and returns a C string that lasts until this thread
    // calls it again. It is copied before that.
    unsafe { CStr::from_ptr(libc::strsignal(signal.0)) }.to_string_lossy().into_owned()
}

/// Sends a signal to one process. One that has just gone needs none, so nothing is reported.
pub fn send(pid: u32, signal: Signal) {
    if let Ok(pid @ 1..) = i32::try_from(pid) {
        // SAFETY: kill touches no memory. The id is positive, so it names one process.
        unsafe { libc::kill(pid, signal.0) };
    }
}

/// Has the kernel end this process after so long, whatever it is then stuck in.
pub fn die_after(time: Duration) {
    nix::unistd::alarm::set(time.as_secs().try_into().unwrap_or(u32::MAX));
}

/// Makes a write to a closed pipe end the process quietly, as it does a C program.
pub(crate) fn die_on_broken_pipe() {
    // SAFETY: the default action runs no code of ours. It is refused only for a bad signal.
    let _ = unsafe { signal::signal(signal::SIGPIPE, SigHandler::SigDfl) };
}

/// Runs a write so that a closed pipe fails it, whatever that would otherwise do to the process.
pub(crate) fn without_broken_pipe<T>(write: impl FnOnce() -> T) -> T {
    // SAFETY: ignoring a signal runs no code of ours.
    let before = unsafe { libc::signal(libc::SIGPIPE, libc::SIG_IGN) };
    let result = write();
    // SAFETY: this puts back the action that was in force.
    unsafe { libc::signal(libc::SIGPIPE, before) };
    result
}

/// Undoes whatever the parent did to signals: an ignored or blocked one outlives `execve`.
pub(crate) fn reset() {
    // All zeros is the default action, however this architecture lays the rest out.
    let (default, set_bytes) = ([0_u64; 8], 8_usize);
    for number in 1..=libc::SIGRTMAX() {
        // SAFETY: it reads less than `default` holds, and the default action runs no code of ours.
        // The C library's own call would refuse the two signals that it keeps for itself.
        unsafe {
            libc::syscall(libc::SYS_rt_sigaction, number, &raw const default, 0_usize, set_bytes)
        };
    }
    // Setting a mask fails only on an argument that these types cannot express.
    let _ = SigSet::empty().thread_set_mask();
}

/// Undoes what a supervisor, which began with a [`reset`], has done to signals since.
pub(crate) fn restore_for_task() {
    die_on_broken_pipe();
    // Setting a mask fails only on an argument that these types cannot express.
    let _ = SigSet::empty().thread_set_mask();
}

/// Makes a command start with no signal blocked, whatever a [`SignalFd`] here has taken over.
pub fn unblock_in(command: &mut Command) -> &mut Command {
    // SAFETY: setting the mask is async-signal-safe.
    unsafe { command.pre_exec(|| Ok(SigSet::empty().thread_set_mask()?)) }
}

/// Lets signals that a [`SignalFd`] has taken over act on the process, during a call that may wait.
pub fn while_unblocked<T>(
    signals: &[Signal],
    call: impl FnOnce() -> io::Result<T>,
) -> io::Result<T> {
    let before = set_of(signals).thread_swap_mask(signal::SigmaskHow::SIG_UNBLOCK)?;
    let result = call();
    before.thread_set_mask()?;
    result
}

/// Keeps a signal from this process for as long as it lives.
pub fn block(signal: Signal) {
    // Setting a mask fails only on an argument that these types cannot express.
    let _ = set_of(&[signal]).thread_block();
}

fn set_of(signals: &[Signal]) -> SigSet {
    signals.iter().filter_map(|signal| signal::Signal::try_from(signal.0).ok()).collect()
}

/// Puts off Ctrl-Z for as long as it lives.
pub struct TerminalStopBlocked(Option<SigSet>);

impl TerminalStopBlocked {
    pub fn begin() -> Self {
        // Setting a mask cannot fail, as in `drop`.
        Self(SigSet::from(signal::SIGTSTP).thread_swap_mask(signal::SigmaskHow::SIG_BLOCK).ok())
    }
}

impl Drop for TerminalStopBlocked {
    fn drop(&mut self) {
        // Setting a mask fails only on an argument that these types cannot express.
        let _ = self.0.map(|before| before.thread_set_mask());
    }
}

/// Signals that no longer act on the process, and are read from a descriptor instead.
pub struct SignalFd(signalfd::SignalFd);

impl SignalFd {
    /// Call it before starting any thread, since it acts on this one and those that it starts.
    pub fn open(signals: &[Signal]) -> io::Result<Self> {
        let set = set_of(signals);
        set.thread_block()?;
        Ok(Self(signalfd::SignalFd::with_flags(
            &set,
            SfdFlags::SFD_CLOEXEC | SfdFlags::SFD_NONBLOCK,
        )?))
    }

    /// A signal that has arrived, without waiting for one. Reading a signalfd cannot otherwise fail.
    pub fn take(&self) -> Option<Signal> {
        self.take_with_sender().map(|(signal, _)| signal)
    }

    /// The same, with the id of the process that sent it.
    pub fn take_with_sender(&self) -> Option<(Signal, u32)> {
        let info = self.0.read_signal().ok()??;
        Some((Signal(info.ssi_signo.cast_signed()), info.ssi_pid))
    }
}

impl AsFd for SignalFd {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.0.as_fd()
    }
}
