//! A step from srun's side: launching its tasks, then relaying until it has ended.

use std::collections::BTreeMap;
use std::io;
use std::os::fd::AsFd;
use std::time::{Duration, Instant};

use itertools::Itertools;
use slotline_controller::host::Channel;
use slotline_formats::exit::EarlyExit;
use slotline_formats::stderr;
use slotline_model::{Exit, Signal, TaskSet};
use slotline_protocol::supervisor::{Launch, StepGrant, SupervisorReply, SupervisorRequest};
use slotline_runtime::descriptors::{Interest, PollSet};
use slotline_runtime::limits;
use slotline_runtime::signals::{self, SignalFd};
use slotline_runtime::terminal::{self, RawMode};
use slotline_syntax::pattern::Writer;

use super::flags::Srun;
use super::pmi::PmiServer;
use super::programs::CommandLine;
use super::relay::Flow;
use super::streams::Streams;
use crate::allocation::Allocation;
use crate::job_options::JobOptions;

/// The signals that srun takes beside those that end it.
pub(super) const RELAYED: [Signal; 5] =
    [signals::USER1, signals::USER2, signals::ALARM, signals::WINDOW_CHANGE, signals::CONTINUE];
/// A second Ctrl-C within this time ends the step.
const SECOND_INTERRUPT: Duration = Duration::from_secs(1);
/// A shell that brings a running job to the foreground does not tell it.
const BACKGROUND_PAUSE: Duration = Duration::from_millis(250);

pub(super) struct Session<'a> {
    flags: &'a Srun,
    allocation: &'a Allocation,
    channel: Channel,
    grant: StepGrant,
    streams: Streams<'a>,
    pmi_server: PmiServer,
    /// The worst of the tasks', as a shell would give it.
    status: u8,
    interrupted: Option<Instant>,
    /// `--wait`: when the tasks that are left are ended.
    stragglers_end: Option<Instant>,
    cancelled: bool,
}

enum Event {
    Input,
    Output(usize),
    Rank(usize),
    Other,
}

impl<'a> Session<'a> {
    pub(super) fn launch(
        mut channel: Channel,
        grant: StepGrant,
        commands: impl Iterator<Item = CommandLine>,
        pmi: bool,
        flags: &'a Srun,
        options: &'a JobOptions,
        allocation: &'a Allocation,
    ) -> Result<Self, EarlyExit> {
        // Each task may take three descriptors here. What the tasks inherit has been read by now.
        limits::lift();
        let (details, tasks) = (&options.request.details, grant.node_of_task.len() as u32);
        let mode = allocation.config.execution.open_mode(details.open_mode);
        let streams = Streams::new(flags, details, options.work_dir()?, mode, tasks);
        let mut streams = streams.map_err(EarlyExit::error)?;
        let mut pmi_server = PmiServer::new(format!("{}.{}", allocation.job.id, grant.id), tasks);
        for ((task, command), &node) in (0..).zip(commands).zip(&grant.node_of_task) {
            let name = grant.nodes.get(node as usize).map(String::as_str);
            let writer =
                Writer { job: &allocation.job, step: grant.id, task, node: name, node_index: node };
            let mut passed = Vec::from(streams.connect(&writer).map_err(EarlyExit::error)?);
            passed
                .extend(pmi.then(|| pmi_server.add_rank()).transpose().map_err(EarlyExit::error)?);
            let launch = Launch { task, command, terminal: flags.pty && task == 0, channel: pmi };
            // A supervisor that has hung up is noticed by reading, which also gives its last word.
            let _ = channel.send(
                &SupervisorRequest::Launch(launch),
                &passed.iter().map(AsFd::as_fd).collect_vec(),
                None,
            );
        }
        let (status, interrupted, stragglers_end, cancelled) = Default::default();
        Ok(Self {
            flags,
            allocation,
            channel,
            grant,
            streams,
            pmi_server,
            status,
            interrupted,
            stragglers_end,
            cancelled,
        })
    }

    /// Returns srun's exit status.
    pub(super) fn run(mut self, signals: &SignalFd) -> Result<u8, EarlyExit> {
        let mut raw = self.flags.pty.then(RawMode::enter).flatten();
        loop {
            let (mut exits, mut lines) = (Vec::new(), Vec::new());
            let end = loop {
                match self.channel.poll() {
                    Ok(None) => break None,
                    Ok(Some(SupervisorReply::Exited { task, exit })) => exits.push((task, exit)),
                    Ok(Some(SupervisorReply::Aborted(line))) => lines.push(line),
                    Ok(Some(SupervisorReply::Notice(line))) => stderr::say(line),
                    Ok(Some(SupervisorReply::Ended)) => break Some(Ok(())),
                    _ => break Some(Err(EarlyExit::error("the job has ended under this step"))),
                }
            };
            if end.is_some() || !exits.is_empty() || !lines.is_empty() {
                self.flush(end.is_some());
                raw.take_if(|_| end.is_some() || exits.iter().any(|&(task, _)| task == 0));
                lines.into_iter().for_each(|line| self.announce_abort(&line));
                self.note_exits(&exits);
            }
            if let Some(end) = end {
                return end.map(|()| self.status);
            }
            self.relay(signals);
        }
    }

    fn relay(&mut self, signals: &SignalFd) {
        let (mut waiting, input) = (PollSet::default(), &self.streams.input);
        waiting.add(&self.channel, self.channel.interest(), Event::Other);
        waiting.add(signals, Interest::Read, Event::Other);
        let source = input.source.as_ref().filter(|_| input.needs_more());
        let behind = source.is_some() && terminal::in_background();
        source
            .filter(|_| !behind)
            .into_iter()
            .for_each(|it| waiting.add(it, Interest::Read, Event::Input));
        input.blocked().for_each(|sink| waiting.add(sink, Interest::Write, Event::Other));
        // From the last, so that removing one moves none that is still to come.
        for (place, relay) in self.streams.outputs.iter().enumerate().rev() {
            waiting.add(&relay.source, Interest::Read, Event::Output(place));
        }
        self.pmi_server
            .sockets()
            .for_each(|(rank, it)| waiting.add(it, Interest::Read, Event::Rank(rank)));
        let pause = behind.then(|| Instant::now() + BACKGROUND_PAUSE);
        for event in waiting.until(pause.into_iter().chain(self.stragglers_end).min()) {
            match event {
                Event::Input if !terminal::in_background() => self.streams.input.fill(),
                Event::Output(place) if self.streams.outputs[place].pump() == Flow::Closed => {
                    self.streams.outputs.remove(place);
                }
                Event::Rank(rank) if self.pmi_server.receive(rank).is_break() => self.cancel(),
                _ => {}
            }
        }
        self.streams.input.feed();
        while let Some(signal) = signals.take() {
            self.pass_on(signal);
        }
        if self.stragglers_end.take_if(|time| *time <= Instant::now()).is_some() {
            stderr::error("First task exited too long ago");
            self.cancel();
        }
    }

    /// A task's last words come before the news of its end.
    fn flush(&mut self, last: bool) {
        for relay in &mut self.streams.outputs {
            while relay.pump() == Flow::Moved && last {}
        }
        if last {
            self.streams.outputs.clear();
        }
    }

    fn announce_abort(&mut self, line: &str) {
        let wait = self.allocation.config.execution.kill_wait.0;
        stderr::info(format_args!(
            "Job step aborted: PollSet up to {wait} seconds for job step to finish."
        ));
        stderr::say(line);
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
            stderr::error(format_args!(
                "{}: {}",
                self.grant.nodes[*node as usize],
                failure(tasks, *exit)
            ));
        }
        let execution = &self.allocation.config.execution;
        if !failures.is_empty()
            && self.flags.kill_on_bad_exit.map_or(execution.kill_on_bad_exit, |it| it > 0)
        {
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
            signals::INTERRUPT if self.flags.disable_status || self.flags.pty => {
                self.channel.send_or_queue(&SupervisorRequest::Signal(signal))
            }
            signals::INTERRUPT => self.interrupt(),
            signals::TERMINATE | signals::HANGUP | signals::QUIT => self.cancel(),
            signals::WINDOW_CHANGE | signals::CONTINUE => {
                let sized = self.streams.terminal.as_ref().zip(terminal::size(&io::stdin()));
                sized.into_iter().for_each(|(pty, size)| terminal::resize(pty, size));
            }
            _ => self.channel.send_or_queue(&SupervisorRequest::Signal(signal)),
        }
    }

    fn interrupt(&mut self) {
        let again = self
            .interrupted
            .replace(Instant::now())
            .is_some_and(|it| it.elapsed() < SECOND_INTERRUPT);
        if !(again || self.flags.quit_on_interrupt) {
            return stderr::info("interrupt (one more within 1 sec to abort)");
        }
        stderr::info(format_args!("sending Ctrl-C to {}", self.name()));
        self.channel.send_or_queue(&SupervisorRequest::Signal(if self.cancelled {
            signals::KILL
        } else {
            signals::INTERRUPT
        }));
        self.cancel();
    }

    fn cancel(&mut self) {
        if !std::mem::replace(&mut self.cancelled, true) {
            stderr::info(format_args!("Terminating {}", self.name()));
            self.channel.send_or_queue(&SupervisorRequest::Cancel);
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
