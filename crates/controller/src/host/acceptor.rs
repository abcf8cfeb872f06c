//! Taking connections from a listening socket, so that systemd need not start a unit for each.
//!
//! Each is answered by a process of its own. One user has only so many at a time and the rest of
//! theirs wait, so that a flood of silent connections holds up nobody but its maker.

use std::collections::{BTreeMap, VecDeque};
use std::io;
use std::os::unix::net::{UnixListener, UnixStream};
use std::time::{Duration, Instant};

use slotline_model::Uid;
use slotline_runtime::children::{self, Children};
use slotline_runtime::descriptors::{Interest, PollSet};
use slotline_runtime::signals::{self, SignalFd};
use slotline_runtime::{detach, limits, sockets};

const ANSWERED_AT_ONCE: usize = 8;
const MOST_WAITING: usize = 4096;
/// With nothing to do for so long it leaves, and systemd listens again.
const IDLE_TIMEOUT: Duration = Duration::from_secs(2);

#[derive(Default)]
struct UserQueue {
    answering: Vec<u32>,
    waiting: VecDeque<UnixStream>,
}

/// Returns a connection in each new process, and None in this one once it has been idle.
pub(super) fn accept(listener: UnixListener) -> io::Result<Option<UnixStream>> {
    limits::lift();
    listener.set_nonblocking(true)?;
    let (exits, mut queues) =
        (SignalFd::open(&[signals::CHILD])?, BTreeMap::<Uid, UserQueue>::new());
    loop {
        for connection in listener.incoming().map_while(Result::ok).take(ANSWERED_AT_ONCE) {
            let Ok((uid, _)) = sockets::peer(&connection) else { continue };
            let waiting = &mut queues.entry(uid).or_default().waiting;
            waiting.extend((waiting.len() < MOST_WAITING).then_some(connection));
        }
        while exits.take().is_some() {}
        while let Children::Ended { pid, .. } = children::poll() {
            children::reap(pid);
            queues.values_mut().for_each(|queue| queue.answering.retain(|&other| other != pid));
        }
        for queue in queues.values_mut() {
            while queue.answering.len() < ANSWERED_AT_ONCE
                && let Some(connection) = queue.waiting.pop_front()
            {
                match detach::fork()? {
                    Some(pid) => queue.answering.push(pid),
                    None => return Ok(Some(connection)),
                }
            }
        }
        queues.retain(|_, queue| !queue.answering.is_empty());
        let mut waiting = PollSet::default();
        waiting.add(&listener, Interest::Read, ());
        waiting.add(&exits, Interest::Read, ());
        if waiting.until(Some(Instant::now() + IDLE_TIMEOUT)).is_empty() && queues.is_empty() {
            return Ok(None);
        }
    }
}
