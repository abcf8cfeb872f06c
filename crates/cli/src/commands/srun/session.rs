//! A step from srun's side: relaying until it has ended.

use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::time::{Duration, Instant};

use itertools::Itertools;
use slotline_controller::host::Channel;
use slotline_formats::exit::EarlyExit;
use slotline_model::{Exit, MpiType, Signal, TaskSet};
use slotline_protocol::supervisor::{StepGrant, SupervisorReply, SupervisorRequest, TaskNews};
use slotline_runtime::descriptors::{Interest, PollSet};
use slotline_runtime::limits;
use slotline_runtime::signals::{self, SignalFd};
use slotline_runtime::terminal::{self, RawMode};

use super::flags::Srun;
use super::input::InputRelay;
use super::launch;
use super::mpi::{self, MpiServers};
use super::output::Flow;
use super::part::Part;
use super::streams::Streams;
use crate::allocation::{Allocation, CANCELLING_SIGNALS};

/// The signals that srun takes beside those that end it.
pub(super) const RELAYED: [Signal; 6] = [
    signals::USER1,
    signals::USER2,
    signals::ALARM,
    signals::WINDOW_CHANGE,
    signals::CONTINUE,
    signals::FILE_TOO_LARGE,
];
/// A second Ctrl-C within this time ends the step.
const SECOND_INTERRUPT: Duration = Duration::from_secs(1);
/// A shell that brings a running job to the foreground does not tell it.
const BACKGROUND_PAUSE: Duration = Duration::from_millis(250);
/// How long a reader may stall once srun has been told to end.
const READER_PATIENCE: Duration = Duration::from_secs(2);

pub(super) struct Session<'a> {
    flags: &'a Srun,
    allocation: &'a Allocation,
    links: Vec<Link>,
    /// Of all its components together.
    grant: StepGrant,
    streams: Streams<'a>,
    mpi: MpiServers,
    /// The worst of the tasks', as a shell would give it.
    status: u8,
    interrupted: Option<Instant>,
    /// `--wait`: when the tasks that are left are ended.
    stragglers_end: Option<Instant>,
    cancelled: bool,
    /// Some input or output did not arrive.
    lost: bool,
    /// A signal has told srun itself to end.
    quitting: bool,
    /// When it then stops waiting for its readers.
    patience_ends: Option<Instant>,
}

/// The connection to the supervisor of one component.
struct Link {
    channel: Channel,
    first_rank: u32,
    phase: Phase,
}

/// A step is in the earliest of its components' phases.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Phase {
    Running,
    /// The tasks have ended, and the supervisor waits to hear that their output has been written.
    Flushing,
    /// It has been told.
    Flushed,
    /// The supervisor went before the step ended.
    Dropped,
    Ended,
}

enum Event {
    Input,
    Output(usize),
    Mpi(mpi::Source),
    Written,
    Other,
}

impl<'a> Session<'a> {
    pub(super) fn launch(
        mut parts: Vec<Part>,
        mpi: Option<MpiType>,
        flags: &'a Srun,
        allocation: &'a Allocation,
    ) -> Result<Self, EarlyExit> {
        // Each task may take three descriptors here. What the tasks inherit has been read by now.
        limits::lift();
        let (streams, mpi, grant) = launch::all(&mut parts, mpi, flags, allocation)?;
        let link = |first_rank: &mut u32, Part { channel, grant, .. }| {
            let link = Link { channel, first_rank: *first_rank, phase: Phase::Running };
            *first_rank += grant.node_of_task.len() as u32;
            Some(link)
        };
        let links = parts.into_iter().scan(0, link).collect();
        let (status, interrupted, stragglers_end, cancelled) = Default::default();
        let (lost, quitting, patience_ends) = Default::default();
        Ok(Self {
            flags,
            allocation,
            links,
            grant,
            streams,
            mpi,
            status,
            interrupted,
            stragglers_end,
            cancelled,
            lost,
            quitting,
            patience_ends,
        })
    }

    /// Returns srun's exit status.
    pub(super) fn run(mut self, signals: &SignalFd) -> Result<u8, EarlyExit> {
        self.streams.raw_mode = self.flags.pty.then(RawMode::enter).flatten();
        loop {
            self.hear_supervisors();
            match (self.settle_output(), self.phase()) {
                (true, Phase::Flushing) => {
                    for link in self.links.iter_mut().filter(|it| it.phase == Phase::Flushing) {
                        link.channel.send_or_queue(&SupervisorRequest::Flushed { lost: self.lost });
                        link.phase = Phase::Flushed;
                    }
                }
                (true, Phase::Ended) => return Ok(self.status.max(self.lost.into())),
                (true, Phase::Dropped) => return Err(EarlyExit::silent(1)),
                _ => {}
            }
            self.relay(signals);
        }
    }

    fn phase(&self) -> Phase {
        self.links.iter().map(|link| link.phase).min().unwrap_or(Phase::Ended)
    }

    fn tell(&mut self, request: &SupervisorRequest) {
        let connected = self.links.iter_mut().filter(|link| link.phase < Phase::Dropped);
        connected.for_each(|link| link.channel.send_or_queue(request));
    }

    fn hear_supervisors(&mut self) {
        let (mut exits, mut lines, mut dropped) = (Vec::new(), Vec::new(), false);
        for link in &mut self.links {
            while link.phase < Phase::Dropped {
                match link.channel.poll() {
                    Ok(None) => break,
                    Ok(Some(SupervisorReply::Exited { task, exit })) => {
                        exits.push((link.first_rank + task, exit))
                    }
                    Ok(Some(SupervisorReply::Aborted(line))) => lines.push(line),
                    Ok(Some(SupervisorReply::Notice(line))) => self.streams.say(line),
                    Ok(Some(SupervisorReply::Attached)) => {
                        let added =
                            link.channel.take_descriptor().map(|it| self.streams.attached.add(it));
                        if let Some(Err(error)) = added {
                            self.streams.error(format_args!("cannot serve sattach: {error}"));
                        }
                    }
                    Ok(Some(SupervisorReply::TasksEnded)) => link.phase = Phase::Flushing,
                    Ok(Some(SupervisorReply::Ended)) => link.phase = Phase::Ended,
                    _ => (link.phase, dropped) = (Phase::Dropped, true),
                }
            }
        }
        // A task's last words come before the news of its end.
        let exited: BTreeSet<u32> = exits.iter().map(|&(task, _)| task).collect();
        self.streams.pump_where(|task| !lines.is_empty() || exited.contains(&task));
        let aborted = !lines.is_empty();
        lines.into_iter().for_each(|line| self.announce_abort(&line));
        exits.iter().for_each(|&(task, exit)| {
            self.streams.attached.tell(|| TaskNews::Exited { task, exit })
        });
        self.note_exits(&exits);
        if dropped {
            self.streams.error("the job has ended under this step");
        }
        // A step's components are one program, and do not outlive each other's removal.
        if (dropped || aborted) && self.links.len() > 1 {
            self.tell(&SupervisorRequest::Cancel);
        }
    }

    /// Deals with output that cannot be written. True if none is left on its way.
    fn settle_output(&mut self) -> bool {
        if self.phase() != Phase::Running {
            self.streams.drain();
            self.limit_patience();
        }
        // Asked first, since a sink that is still writing may yet fail.
        let was_idle = self.streams.is_idle();
        for failure in self.streams.sinks().filter_map(|sink| sink.take_failure()) {
            self.streams.error(failure);
            self.lost = true;
        }
        self.streams.outputs.retain(|relay| !relay.sink.has_failed());
        let settled = was_idle && self.streams.outputs.is_empty() && self.streams.is_idle();
        self.streams.raw_mode.take_if(|_| settled);
        settled
    }

    fn limit_patience(&mut self) {
        if self.patience_ends.take_if(|time| *time <= Instant::now()).is_some() {
            self.streams.sinks().for_each(|sink| sink.give_up());
        }
        if self.quitting {
            self.patience_ends.get_or_insert(Instant::now() + READER_PATIENCE);
        }
    }

    fn relay(&mut self, signals: &SignalFd) {
        for event in self.wait(signals) {
            match event {
                Event::Input if !terminal::in_background() => self.move_input(InputRelay::fill),
                Event::Output(place) => self.pump(place),
                Event::Mpi(source) => self.serve_mpi(source),
                Event::Written => {
                    self.streams.progress.clear();
                    self.patience_ends = None;
                }
                Event::Input | Event::Other => {}
            }
        }
        self.move_input(InputRelay::feed);
        while let Some(signal) = signals.take() {
            self.pass_on(signal);
        }
        let late = self.stragglers_end.take_if(|time| *time <= Instant::now()).is_some();
        if late && self.phase() == Phase::Running {
            self.streams.error("First task exited too long ago");
            self.cancel();
        }
    }

    fn wait(&self, signals: &SignalFd) -> Vec<Event> {
        let (mut waiting, input) = (PollSet::default(), &self.streams.input);
        for Link { channel, .. } in self.links.iter().filter(|it| it.phase < Phase::Dropped) {
            waiting.add(channel, channel.interest(), Event::Other);
        }
        waiting.add(signals, Interest::Read, Event::Other);
        waiting.add(&self.streams.progress, Interest::Read, Event::Written);
        let source =
            input.source.as_ref().filter(|_| input.needs_more() && self.phase() == Phase::Running);
        let behind = source.is_some() && terminal::in_background();
        if let Some(source) = source.filter(|_| !behind) {
            waiting.add(source, Interest::Read, Event::Input);
        }
        input.blocked().for_each(|pipe| waiting.add(pipe, Interest::Write, Event::Other));
        // From the last, so that removing one moves none that is still to come.
        let outputs = self.streams.outputs.iter().enumerate().rev();
        let mut at_once = false;
        for (place, relay) in outputs.filter(|(_, relay)| !relay.sink.is_full()) {
            waiting.add(&relay.source, Interest::Read, Event::Output(place));
            // No more is coming, so there is nothing to wait for.
            at_once |= self.phase() != Phase::Running;
        }
        for (source, descriptor) in self.mpi.descriptors() {
            waiting.add_borrowed(descriptor, Interest::Read, Event::Mpi(source));
        }
        let pause = behind.then(|| Instant::now() + BACKGROUND_PAUSE);
        let deadlines =
            [at_once.then(Instant::now), pause, self.stragglers_end, self.patience_ends];
        waiting.until(deadlines.into_iter().flatten().min())
    }

    /// Every task that is ready has its turn, even if that overfills the sink, so that none starves.
    fn pump(&mut self, place: usize) {
        if self.streams.outputs[place].pump() == Flow::Closed {
            self.streams.outputs.remove(place);
        }
    }

    fn move_input(&mut self, step: fn(&mut InputRelay) -> Result<(), String>) {
        if let Err(failure) = step(&mut self.streams.input) {
            self.streams.error(failure);
            self.streams.input.abandon();
            self.lost = true;
            self.cancel();
        }
    }

    fn serve_mpi(&mut self, source: mpi::Source) {
        if self.mpi.serve(source, |error| self.streams.error(error)).is_break() {
            self.cancel();
        }
    }

    fn announce_abort(&mut self, line: &str) {
        let wait = self.allocation.config.execution.kill_wait.0;
        self.streams.info(format_args!(
            "Job step aborted: Waiting up to {wait} seconds for job step to finish."
        ));
        self.streams.say(line);
        self.cancelled = true;
    }

    fn note_exits(&mut self, exits: &[(u32, Exit)]) {
        let mut failures = BTreeMap::<_, (Exit, Vec<u32>)>::new();
        for &(task, exit) in exits.iter().filter(|(_, exit)| *exit != Exit::SUCCESS) {
            self.status = self.status.max(exit.status());
            let node = self.grant.node_of_task.get(task as usize).copied().unwrap_or(0);
            failures.entry((node, exit.status())).or_insert((exit, Vec::new())).1.push(task);
        }
        for ((node, _), (exit, tasks)) in &failures {
            self.streams.error(format_args!(
                "{}: {}",
                self.grant.nodes[*node as usize],
                failure(tasks, *exit)
            ));
        }
        let execution = &self.allocation.config.execution;
        // The other ranks of an MPI program would wait for it for ever.
        let is_missed = failures.values().flat_map(|it| &it.1).any(|&it| self.mpi.is_connected(it));
        let by_default = execution.kill_on_bad_exit || is_missed;
        if !failures.is_empty() && self.flags.kill_on_bad_exit.map_or(by_default, |it| it > 0) {
            self.cancel();
        }
        let wait =
            self.flags.wait.map(u64::from).or(execution.straggler_wait.map(|it| it.unsigned()));
        if let Some(wait @ 1..) = wait.filter(|_| !exits.is_empty() && !self.cancelled) {
            self.stragglers_end.get_or_insert(Instant::now() + Duration::from_secs(wait));
        }
    }

    fn pass_on(&mut self, signal: Signal) {
        match signal {
            // The write that caused it has failed, and that is reported.
            signals::FILE_TOO_LARGE => {}
            _ if self.phase() != Phase::Running => {
                self.quitting |= CANCELLING_SIGNALS.contains(&signal)
            }
            signals::INTERRUPT if self.flags.disable_status || self.flags.pty => {
                self.tell(&SupervisorRequest::Signal(signal))
            }
            signals::INTERRUPT => self.interrupt(),
            signals::TERMINATE | signals::HANGUP | signals::QUIT => self.quit(),
            signals::WINDOW_CHANGE | signals::CONTINUE => {
                let sized = self.streams.terminal.as_ref().zip(terminal::size(&io::stdin()));
                sized.into_iter().for_each(|(pty, size)| terminal::resize(pty, size));
            }
            _ => self.tell(&SupervisorRequest::Signal(signal)),
        }
    }

    fn interrupt(&mut self) {
        let again = self
            .interrupted
            .replace(Instant::now())
            .is_some_and(|it| it.elapsed() < SECOND_INTERRUPT);
        if !(again || self.flags.quit_on_interrupt) {
            return self.streams.info("interrupt (one more within 1 sec to abort)");
        }
        self.streams.info(format_args!("sending Ctrl-C to {}", self.name()));
        self.tell(&SupervisorRequest::Signal(if self.cancelled {
            signals::KILL
        } else {
            signals::INTERRUPT
        }));
        self.quit();
    }

    fn quit(&mut self) {
        self.quitting = true;
        self.cancel();
    }

    fn cancel(&mut self) {
        if !std::mem::replace(&mut self.cancelled, true) {
            self.streams.info(format_args!("Terminating {}", self.name()));
            self.tell(&SupervisorRequest::Cancel);
        }
    }

    fn name(&self) -> String {
        format!("StepId={}.{}", self.allocation.job.id, self.grant.id)
    }
}

/// `tasks 0-2: Exited with exit code 3`.
fn failure(tasks: &[u32], exit: Exit) -> String {
    let span = |range: std::ops::RangeInclusive<u32>| {
        [range.start(), range.end()].into_iter().dedup().join("-")
    };
    let list =
        TaskSet::from_ranges(tasks.iter().map(|&task| task..=task)).ranges().map(span).join(",");
    let how = match exit {
        Exit::Code(code) => format!("Exited with exit code {code}"),
        Exit::Signal(signal) => signals::describe(signal),
        Exit::NotLaunched => "Could not be started".into(),
    };
    format!("task{} {list}: {how}", if tasks.len() > 1 { "s" } else { "" })
}
