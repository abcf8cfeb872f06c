//! Which supervisor is the watcher: the one that listens on the watcher's pipe.
//!
//! The others stand by on its writing end, which the kernel hangs up however the watcher goes. The
//! first of them to get the writers' lock then takes its place. A supervisor gives its part up
//! only under that lock, so that no transaction counts on one that is leaving.

use std::io;
use std::time::{Duration, Instant};

use slotline_controller::host::{Liveness, StateDir};
use slotline_controller::{Result, Transaction};
use slotline_model::SupervisorInfo;
use slotline_protocol::supervisor::{SupervisorReply, SupervisorRequest};
use slotline_runtime::descriptors::{self, Interest};
use slotline_runtime::wake_pipe::{WakePipe, Waker};

use crate::watcher::Watcher;

const SUCCESSOR_TIMEOUT: Duration = Duration::from_millis(250);

#[derive(Default)]
pub(crate) enum Duty {
    /// Before its first transaction, and once a later release has the store.
    #[default]
    None,
    Standby(Waker),
    Watcher(Watcher),
}

/// What a watcher with nothing of its own to stay for must do about the jobs that still run.
pub(crate) enum Departure {
    Leave,
    /// So many stand by that it is better not to wake them all.
    HandTo(SupervisorInfo),
    /// Their supervisors are of the first release, and cannot take its place.
    Stay,
}

impl Duty {
    pub(crate) fn watcher(&self) -> Option<&Watcher> {
        if let Self::Watcher(watcher) = self { Some(watcher) } else { None }
    }

    pub(crate) fn watcher_mut(&mut self) -> Option<&mut Watcher> {
        if let Self::Watcher(watcher) = self { Some(watcher) } else { None }
    }

    /// Becomes the watcher if there is none. The writers' lock must be held.
    pub(crate) fn elect(&mut self, state_dir: &StateDir) -> io::Result<()> {
        *self = match self {
            Self::Watcher(_) => return Ok(()),
            Self::Standby(it)
                if !descriptors::ready_within(it, Interest::HangUp, Duration::ZERO) =>
            {
                return Ok(());
            }
            _ => match Waker::open(&state_dir.watcher_pipe())? {
                Some(waker) => Self::Standby(waker),
                None => Self::Watcher(Watcher::new(WakePipe::listen(&state_dir.watcher_pipe())?)?),
            },
        };
        Ok(())
    }
}

/// The successor is the supervisor of the newest job, which is likely to stay longest.
pub(crate) fn departure(tx: &Transaction) -> Result<Departure> {
    let (mut running, mut departure) = (tx.supervised_ids()?, Departure::Leave);
    running.sort_unstable();
    for &id in running.iter().rev() {
        match tx.job(id)?.and_then(|job| job.run?.supervisor) {
            None => {}
            Some(supervisor) if supervisor.pid.is_none() => departure = Departure::Stay,
            Some(_) if Liveness::are_few(&running) => return Ok(Departure::Leave),
            Some(supervisor) => return Ok(Departure::HandTo(supervisor)),
        }
    }
    Ok(departure)
}

/// Has another supervisor listen too, so that the pipe does not hang up when this one leaves.
pub(crate) fn ask_to_watch(state_dir: &StateDir, successor: &SupervisorInfo) -> io::Result<()> {
    let deadline = Some(Instant::now() + SUCCESSOR_TIMEOUT);
    let mut channel = state_dir.connect_to(successor)?;
    channel.send(&SupervisorRequest::Watch, &[], deadline)?;
    channel.receive::<SupervisorReply>(deadline).map(drop)
}
