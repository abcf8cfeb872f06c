//! Ending an attempt because its supervisor has had SIGTERM.
//!
//! At a shutdown every process gets SIGTERM, in any order. So the job may have had its own already:
//! it may be saving its work, or have died of it.

use std::time::{Duration, Instant};

use slotline_controller::attempts::AttemptEvent;
use slotline_model::{Exit, Outcome};
use slotline_runtime::processes::Process;
use slotline_runtime::signals;

use super::{Attempt, Phase};
use crate::countdown::duration;
use crate::sigterm::{SIGTERM_SPREAD, looks_terminated};

/// A trap may exit with any status. Other failures wait so long, if that is little beside their run.
const FAILURE_PAUSE: Duration = Duration::from_millis(100);
const LONG_RUN: Duration = Duration::from_secs(10);
/// A process that is younger may have been started by a trap, to save the job's work.
const YOUNG: Duration = Duration::from_millis(250);

impl Attempt {
    /// `sender` is the process that sent the supervisor its SIGTERM.
    pub(crate) fn shut_down(&mut self, sender: u32) {
        self.shutting_down = true;
        let launched = match self.phase {
            Phase::Prolog(_) | Phase::Launch(_) => false,
            Phase::Work | Phase::Failed(_) => true,
            _ => return,
        };
        if !launched {
            self.exit = Exit::Signal(signals::TERMINATE);
        }
        self.events.push(AttemptEvent::ShutDown { launched });
        self.begin_grace(Outcome::NodeFail);
        // systemd signals all of a unit, and many programs take a second SIGTERM as an order to abort.
        if Process::read(sender).is_none_or(|sender| !sender.name.starts_with("systemd")) {
            self.terminate_all_but_the_young();
        }
        self.resume();
    }

    /// How long to wait for the supervisor's SIGTERM before the script's failure is its own.
    pub(super) fn pause_after_exit(&self) -> Option<Duration> {
        match self.exit {
            Exit::SUCCESS | Exit::NotLaunched => None,
            _ if self.sent_sigterm || self.out_of_memory => None,
            exit if looks_terminated(exit) => Some(SIGTERM_SPREAD),
            _ => (self.countdown.used() >= LONG_RUN).then_some(FAILURE_PAUSE),
        }
    }

    /// The young get theirs half-way through `KillWait`.
    fn terminate_all_but_the_young(&mut self) {
        let mut young = Vec::new();
        for process in self.claimed.processes().list() {
            match process.pid != process.root && process.age() < YOUNG {
                true => young.push(process.pid),
                false => signals::send(process.pid, signals::TERMINATE),
            }
        }
        let half_way = Instant::now() + duration(self.claimed.config.execution.kill_wait) / 2;
        self.spared = Some((half_way, young));
    }

    pub(super) fn terminate_spared(&mut self) {
        let Some((_, pids)) = self.spared.take_if(|(time, _)| *time <= Instant::now()) else {
            return;
        };
        let left = self.claimed.processes().list().into_iter().filter(|it| pids.contains(&it.pid));
        left.for_each(|process| signals::send(process.pid, signals::TERMINATE));
    }
}
