//! Signals by name or number, and `--signal=B:USR1@90`.

use slotline_model::{Seconds, Signal, Warning};

use crate::Invalid;

const SIGNALS: &[(&str, i32, &str)] = &[
    ("HUP", libc::SIGHUP, "Hangup"),
    ("INT", libc::SIGINT, "Interrupt"),
    ("QUIT", libc::SIGQUIT, "Quit"),
    ("ILL", libc::SIGILL, "Illegal instruction"),
    ("TRAP", libc::SIGTRAP, "Trace/breakpoint trap"),
    ("ABRT", libc::SIGABRT, "Aborted"),
    ("BUS", libc::SIGBUS, "Bus error"),
    ("FPE", libc::SIGFPE, "Floating point exception"),
    ("KILL", libc::SIGKILL, "Killed"),
    ("USR1", libc::SIGUSR1, "User defined signal 1"),
    ("SEGV", libc::SIGSEGV, "Segmentation fault"),
    ("USR2", libc::SIGUSR2, "User defined signal 2"),
    ("PIPE", libc::SIGPIPE, "Broken pipe"),
    ("ALRM", libc::SIGALRM, "Alarm clock"),
    ("TERM", libc::SIGTERM, "Terminated"),
    ("CHLD", libc::SIGCHLD, "Child exited"),
    ("CONT", libc::SIGCONT, "Continued"),
    ("STOP", libc::SIGSTOP, "Stopped (signal)"),
    ("TSTP", libc::SIGTSTP, "Stopped"),
    ("TTIN", libc::SIGTTIN, "Stopped (tty input)"),
    ("TTOU", libc::SIGTTOU, "Stopped (tty output)"),
    ("URG", libc::SIGURG, "Urgent I/O condition"),
    ("XCPU", libc::SIGXCPU, "CPU time limit exceeded"),
    ("XFSZ", libc::SIGXFSZ, "File size limit exceeded"),
    ("VTALRM", libc::SIGVTALRM, "Virtual timer expired"),
    ("PROF", libc::SIGPROF, "Profiling timer expired"),
    ("WINCH", libc::SIGWINCH, "Window changed"),
    ("IO", libc::SIGIO, "I/O possible"),
    ("SYS", libc::SIGSYS, "Bad system call"),
];

pub const KILL: Signal = Signal(libc::SIGKILL);

/// `USR1`, `SIGUSR1` or `10`, in any letter case.
pub fn parse(text: &str) -> Result<Signal, Invalid> {
    let upper = text.to_ascii_uppercase();
    let name = upper.strip_prefix("SIG").unwrap_or(&upper);
    let named = SIGNALS.iter().find(|signal| signal.0 == name).map(|signal| signal.1);
    let numbered = || text.parse().ok().filter(|number| (1..=libc::SIGRTMAX()).contains(number));
    named.or_else(numbered).map(Signal).ok_or_else(|| Invalid::new(text, "a signal"))
}

/// What the C library calls it: `Segmentation fault`.
pub fn describe(signal: Signal) -> String {
    match SIGNALS.iter().find(|known| known.1 == signal.0) {
        Some(known) => known.2.into(),
        None => format!("Unknown signal {signal}"),
    }
}

/// `[B:]SIGNAL[@SECONDS]`, a minute ahead where no time is given.
pub fn parse_warning(text: &str) -> Result<Warning, Invalid> {
    let invalid = || Invalid::new(text, "[B:]SIGNAL[@SECONDS], at most 65535 seconds");
    let (flags, rest) = text.split_once(':').unwrap_or(("", text));
    let (signal, lead) = rest.split_once('@').unwrap_or((rest, "60"));
    if !flags.chars().all(|flag| "BRbr".contains(flag)) {
        return Err(invalid());
    }
    let lead = Seconds(lead.parse::<u16>().map_err(|_| invalid())?.into());
    Ok(Warning { signal: parse(signal)?, lead, batch_only: flags.contains(['B', 'b']) })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_warning_has_a_target_a_signal_and_a_lead() {
        let expected = Warning { signal: KILL, lead: Seconds(90), batch_only: true };
        assert_eq!(parse_warning("B:sigkill@90"), Ok(expected));
        assert_eq!(parse_warning("9").unwrap().lead, Seconds::MINUTE);
        for text in ["NOPE@60", "USR1@soon", "USR1@70000", "X:USR1", "0"] {
            assert!(parse_warning(text).is_err(), "{text}");
        }
    }
}
