//! Shared mode's privileged end: one request on one connection.
//!
//! The request is read whole before any lock is taken, and the reply is written after the last is
//! released. So a slow or silent client holds up nobody but itself.

use std::io;
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};
use slotline_model::Identity;
use slotline_protocol::{Refusal, Request, Response};
use slotline_runtime::wake_pipe::WakePipe;
use slotline_runtime::{limits, sockets, users};

use super::acceptor;
use super::channel::Channel;
use super::location::{Location, SHARED_SOCKET};
use super::service::Service;
use super::state_dir::StateDir;

const REQUEST_TIMEOUT: Duration = Duration::from_secs(10);
const REPLY_TIMEOUT: Duration = Duration::from_secs(60);

/// The wake pipe of an awaited job comes with it.
#[derive(Serialize, Deserialize)]
pub(super) struct Reply {
    pub response: Response,
    #[serde(rename = "folder")]
    pub state_dir: StateDir,
    pub notices: Vec<String>,
    #[serde(default)]
    pub messages: Vec<String>,
}

/// Answers a connection or, given a listening socket, all that come until none has for a while.
pub fn serve(socket: OwnedFd) -> io::Result<()> {
    limits::set_umask(0o066);
    match sockets::is_listening(&socket)? {
        true => acceptor::accept(socket.into())?.map_or(Ok(()), converse),
        false => converse(socket.into()),
    }
}

fn converse(connection: UnixStream) -> io::Result<()> {
    let (uid, gid) = sockets::peer(&connection)?;
    let address = connection.local_addr()?;
    let mut channel = Channel::server(connection)?;
    let request = channel.receive(Some(Instant::now() + REQUEST_TIMEOUT));
    let outcome = request
        .map_err(|error| Refusal::Fault(format!("the request could not be read: {error}")))
        .and_then(|request| {
            let socket = address.as_pathname().unwrap_or(SHARED_SOCKET.as_ref());
            answer(socket, users::identity(uid, gid)?, request)
        });
    let (reply, wake_pipe) = match outcome {
        Ok((reply, wake_pipe)) => (Ok(reply), wake_pipe),
        Err(refusal) => (Err(refusal), None),
    };
    let passed = Vec::from_iter(wake_pipe.as_ref().map(AsFd::as_fd));
    channel.send(&reply, &passed, Some(Instant::now() + REPLY_TIMEOUT))
}

fn answer(
    socket: &std::path::Path,
    caller: Identity,
    request: Request,
) -> Result<(Reply, Option<WakePipe>), Refusal> {
    let (state_dir, settings) = Location::behind(socket)?;
    let mut service = Service::open(state_dir.clone(), settings)?;
    let answer = service.execute(caller, request)?;
    Ok((
        Reply {
            response: answer.response,
            state_dir,
            notices: service.notices,
            messages: service.messages,
        },
        answer.wake_pipe,
    ))
}
