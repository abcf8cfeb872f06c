//! Signals by name or number, and `--signal=B:USR1@90`.

use slotline_model::{Seconds, Signal, Warning};

use crate::{Invalid, lookup};

const SIGNALS: &[(&str, i32)] = &[
    ("HUP", libc::SIGHUP),
    ("INT", libc::SIGINT),
    ("QUIT", libc::SIGQUIT),
    ("ILL", libc::SIGILL),
    ("TRAP", libc::SIGTRAP),
    ("ABRT", libc::SIGABRT),
    ("BUS", libc::SIGBUS),
    ("FPE", libc::SIGFPE),
    ("KILL", libc::SIGKILL),
    ("USR1", libc::SIGUSR1),
    ("SEGV", libc::SIGSEGV),
    ("USR2", libc::SIGUSR2),
    ("PIPE", libc::SIGPIPE),
    ("ALRM", libc::SIGALRM),
    ("TERM", libc::SIGTERM),
    ("CHLD", libc::SIGCHLD),
    ("CONT", libc::SIGCONT),
    ("STOP", libc::SIGSTOP),
    ("TSTP", libc::SIGTSTP),
    ("TTIN", libc::SIGTTIN),
    ("TTOU", libc::SIGTTOU),
    ("URG", libc::SIGURG),
    ("XCPU", libc::SIGXCPU),
    ("XFSZ", libc::SIGXFSZ),
    ("VTALRM", libc::SIGVTALRM),
    ("PROF", libc::SIGPROF),
    ("WINCH", libc::SIGWINCH),
    ("IO", libc::SIGIO),
    ("SYS", libc::SIGSYS),
];

pub fn name(signal: Signal) -> Option<&'static str> {
    SIGNALS.iter().find(|&&(_, number)| number == signal.0).map(|&(name, _)| name)
}

/// `USR1`, `SIGUSR1` or `10`, in any letter case.
pub fn parse(text: &str) -> Result<Signal, Invalid> {
    let upper = text.to_ascii_uppercase();
    let name = upper.strip_prefix("SIG").unwrap_or(&upper);
    let named = lookup(SIGNALS, name);
    let numbered = || text.parse().ok().filter(|number| (1..=libc::SIGRTMAX()).contains(number));
    named.or_else(numbered).map(Signal).ok_or_else(|| Invalid::new(text, "a signal"))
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

pub fn write_warning(Warning { signal, lead, batch_only }: Warning) -> String {
    format!("{}{signal}@{}", if batch_only { "B:" } else { "" }, lead.0)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_warning_has_a_target_a_signal_and_a_lead() {
        let expected =
            Warning { signal: Signal(libc::SIGKILL), lead: Seconds(90), batch_only: true };
        assert_eq!(parse_warning("B:sigkill@90"), Ok(expected));
        assert_eq!(parse_warning("9").unwrap().lead, Seconds::MINUTE);
        for text in ["NOPE@60", "USR1@soon", "USR1@70000", "X:USR1", "0"] {
            assert!(parse_warning(text).is_err(), "{text}");
        }
    }
}
