//! Connecting to a supervisor, also after its socket or its folder has been deleted.
//!
//! A supervisor sleeps, and does not notice that. SIGHUP has it make both again; earlier releases
//! ignore that signal. The watcher sends it for commands that may not.

use std::io::{self, ErrorKind};
use std::time::{Duration, Instant};

use slotline_model::SupervisorInfo;
use slotline_runtime::{host, pidfds, processes, signals, sockets};

use super::channel::Channel;
use super::state_dir::StateDir;
use super::supervisor_args::SupervisorArgs;

/// How long a supervisor that has been asked may take.
const ANSWER_TIME: Duration = Duration::from_secs(1);
/// That, and the time until the watcher's next check.
const WATCHER_TIME: Duration = Duration::from_secs(5);
const RETRY_DELAY: Duration = Duration::from_millis(10);

impl StateDir {
    /// Connects to the supervisor that has a job.
    pub fn connect_to(&self, supervisor: &SupervisorInfo) -> io::Result<Channel> {
        match self.connect_until(supervisor, Instant::now()) {
            Err(error) if error.kind() == ErrorKind::NotFound && ask_to_listen(supervisor) => {
                self.connect_until(supervisor, Instant::now() + ANSWER_TIME)
            }
            connected => connected,
        }
    }

    /// The same for a user's command, which may be unable to see or signal the supervisor.
    pub fn connect_patiently(&self, supervisor: &SupervisorInfo) -> io::Result<Channel> {
        match self.connect_to(supervisor) {
            Err(error) if error.kind() == ErrorKind::NotFound => {
                self.connect_until(supervisor, Instant::now() + WATCHER_TIME)
            }
            connected => connected,
        }
    }

    /// Has a supervisor make its socket again if that is gone.
    pub fn restore_socket(&self, supervisor: &SupervisorInfo) {
        if !self.supervisor_dir(supervisor.dir).join(Self::SOCKET).exists() {
            ask_to_listen(supervisor);
        }
    }

    /// A socket that is being made is first missing, then closed to others, and then refuses.
    fn connect_until(&self, supervisor: &SupervisorInfo, deadline: Instant) -> io::Result<Channel> {
        loop {
            match sockets::connect(&self.supervisor_dir(supervisor.dir), Self::SOCKET) {
                Err(_) if Instant::now() < deadline => std::thread::sleep(RETRY_DELAY),
                connected => return Channel::client(connected?),
            }
        }
    }
}

/// Whether there is an answer to wait for. If the id has passed to another supervisor, that one
/// only looks at its own socket.
fn ask_to_listen(supervisor: &SupervisorInfo) -> bool {
    let visible = supervisor.boot == host::boot_id()
        && pidfds::pid_namespace().is_ok_and(|own| supervisor.pid_namespace == Some(own));
    let pid = supervisor.pid.filter(|&it| visible && processes::is_named(it, SupervisorArgs::NAME));
    pid.into_iter().for_each(|pid| signals::send(pid, signals::HANGUP));
    pid.is_some_and(|pid| pid != std::process::id())
}
