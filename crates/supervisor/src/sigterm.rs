//! Telling a death that a shutdown may have caused.

use std::time::Duration;

use slotline_model::Exit;
use slotline_runtime::signals;

/// How long after a death by SIGTERM the supervisor's own may still come.
pub(crate) const SIGTERM_SPREAD: Duration = Duration::from_secs(1);

/// Whether a process, or a command of a shell's, was ended by what systemd sends: SIGTERM, and in
/// a login session SIGHUP as well.
pub(crate) fn looks_terminated(exit: Exit) -> bool {
    [signals::TERMINATE, signals::HANGUP]
        .iter()
        .any(|&it| Exit::Signal(it).status() == exit.status())
}
