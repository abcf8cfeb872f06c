//! How a waiting command outlives its release: once a later one has migrated the store, that one's
//! program answers its requests, as a shared cluster's server would.

use std::io;
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use slotline_protocol::{Refusal, Request, Response};
use slotline_runtime::errors::OrLog;

use super::channel::Channel;
use super::service::Service;
use super::state_dir::StateDir;

/// Any of the binaries answers one request on its standard input when it is run under this name.
/// Releases call on later ones so.
const NAME: &str = "slotline-proxy";
const ANSWER_TIMEOUT: Duration = Duration::from_secs(10);

type Answer = Result<Response, Refusal>;

/// Every `main` calls this first. In a process that was started as a proxy it never returns.
pub fn answer_if_asked() {
    if std::env::args_os().next().is_some_and(|name| name == NAME) {
        std::process::exit(answer().or_log("answer an earlier release").is_none().into());
    }
}

fn answer() -> io::Result<()> {
    let deadline = Some(Instant::now() + ANSWER_TIMEOUT);
    let mut channel = Channel::server(io::stdin().as_fd().try_clone_to_owned()?.into())?;
    let request = channel.receive(deadline)?;
    let answer = Service::local().and_then(|mut it| it.execute_as_owner(request));
    let answer: Answer = answer.map(|it| it.response);
    channel.send(&answer, &[], deadline)
}

/// None if there is no later program, or it cannot answer yet, as in the middle of an installation.
pub(super) fn ask(state_dir: &StateDir, request: &Request) -> Option<Answer> {
    let program = state_dir.later_program()?;
    let ask = || {
        let (ours, theirs) = UnixStream::pair()?;
        let mut channel = Channel::client(ours)?;
        let mut child = Command::new(&program)
            .arg0(NAME)
            .envs([state_dir.variable()])
            .env_remove("SLOTLINE_SOCKET")
            .stdin(OwnedFd::from(theirs))
            .stdout(Stdio::null())
            .spawn()?;
        let deadline = Some(Instant::now() + ANSWER_TIMEOUT);
        let answer = channel.send(request, &[], deadline).and_then(|()| channel.receive(deadline));
        child.kill().and_then(|()| child.wait()).and(answer)
    };
    let answer = ask().or_log(format_args!("have {} answer", program.display()));
    answer.filter(|it| !matches!(it, Err(Refusal::NewerStore(_))))
}
