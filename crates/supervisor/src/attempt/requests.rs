//! The commands that connect to a job's supervisor, and the steps that they run in it.

use std::time::{Duration, Instant};

use slotline_controller::attempts::AttemptEvent;
use slotline_controller::host::Channel;
use slotline_controller::steps::{self, batch_step};
use slotline_controller::{Error, may_enter};
use slotline_model::{Step, StepId};
use slotline_protocol::supervisor::{StepRefusal, SupervisorReply, SupervisorRequest};
use slotline_runtime::errors::OrLog;
use slotline_runtime::wake_pipe::WakePipe;
use slotline_runtime::{sockets, users};

use super::{Attempt, Phase};
use crate::connection::Connection;
use crate::gpu_meter::GpuMeter;
use crate::handles::Handles;
use crate::node_part::NodePart;
use crate::step::RunningStep;
use crate::watcher::Watcher;
use crate::{meter, placement};

/// So many that have not yet said what they want keep the next waiting, and bound the memory.
const MAX_SILENT_CONNECTIONS: usize = 16;
/// So that no stream of connections or requests keeps the supervisor from the job's time limit.
const SERVED_AT_ONCE: usize = 64;
const CLOSE_TIMEOUT: Duration = Duration::from_secs(1);

impl Attempt {
    pub(crate) fn accepts_connections(&self) -> bool {
        !self.is_over()
            && self.connections.iter().filter(|it| it.is_silent()).count() < MAX_SILENT_CONNECTIONS
    }

    /// Once the job's end is on record.
    pub(crate) fn close_connections(self) {
        let deadline = Instant::now() + CLOSE_TIMEOUT;
        self.connections.into_iter().for_each(|connection| connection.close(deadline));
    }

    pub(super) fn serve_connections(&mut self, handles: &Handles) {
        for _ in 0..SERVED_AT_ONCE {
            let Some(stream) = self.accepts_connections().then(|| handles.accept()).flatten()
            else {
                break;
            };
            let (Ok((uid, _)), Ok(mut channel)) = (sockets::peer(&stream), Channel::server(stream))
            else {
                continue;
            };
            match may_enter(&self.claimed.job, uid, users::current_uid()) {
                true => self.connections.push(Connection::new(channel, uid)),
                false => channel.send_or_queue(&SupervisorReply::Refused(StepRefusal::Denied)),
            }
        }
        for place in 0..self.connections.len() {
            for _ in 0..SERVED_AT_ONCE {
                let Some(request) = self.connections[place].next_request() else { break };
                self.handle(place, request, handles);
            }
        }
    }

    fn handle(&mut self, place: usize, request: SupervisorRequest, handles: &Handles) {
        let (id, connection) = (self.claimed.job.id, &mut self.connections[place]);
        let from_cluster = connection.uid == users::current_uid();
        match request {
            SupervisorRequest::Changed(job) if from_cluster && job.id == id => {
                // Two commands may tell of their changes out of order. The store has the last.
                let stored = handles.controller.read(|tx| tx.job(id));
                // It cannot be read once a later release has migrated it.
                self.follow(stored.ok().flatten().unwrap_or(*job), handles);
            }
            SupervisorRequest::Deliver(delivery) if from_cluster && delivery.job == id => {
                self.deliver(delivery)
            }
            SupervisorRequest::Watch if from_cluster => {
                let pipe = WakePipe::listen(&handles.controller.state_dir.watcher_pipe());
                self.new_watcher = pipe.and_then(Watcher::new).or_log("take the watcher's place");
                self.new_watcher.iter().for_each(|_| connection.tell(&SupervisorReply::Watching));
            }
            SupervisorRequest::Open(ask) if ask.job == id => connection.ask_for(*ask),
            SupervisorRequest::Launch(launch) => connection.launch(launch, &self.claimed, handles),
            SupervisorRequest::Signal(signal) => {
                connection.step().into_iter().for_each(|step| step.signal(signal, &self.claimed))
            }
            SupervisorRequest::Cancel => {
                connection.step_mut().into_iter().for_each(|step| step.cancel(&self.claimed))
            }
            SupervisorRequest::Flushed { lost } => connection.note_flushed(lost),
            SupervisorRequest::Measure(job) if job == id => {
                self.gpu_meter.iter_mut().for_each(GpuMeter::hurry);
                let steps = self.measure();
                self.connections[place].tell(&SupervisorReply::Measured(steps));
            }
            SupervisorRequest::Attach(job, step) if job == id => self.attach(place, step),
            SupervisorRequest::ListProcesses(job) if job == id => {
                let processes = self.step_processes();
                self.connections[place].tell(&SupervisorReply::Processes(processes));
            }
            SupervisorRequest::Notify(job, text) if job == id => {
                let heard = self.notify(&text);
                self.connections[place].tell(&SupervisorReply::Notified { heard });
            }
            _ => connection.tell(&SupervisorReply::Refused(StepRefusal::JobEnded)),
        }
    }

    /// Ends the steps that are done, and starts those that there is now room for.
    pub(super) fn advance_steps(&mut self, handles: &Handles) {
        for connection in &mut self.connections {
            self.events.extend(connection.step_mut().and_then(RunningStep::sweep));
            connection.watch_clock(&self.claimed, &self.countdown);
            self.out_of_memory |= connection.check_memory();
            self.events.extend(connection.close_step(false, handles));
        }
        self.connections.retain(|connection| !connection.has_left());
        // A script may start a thousand at once. Where one must wait, so must the next of its size.
        let mut last_kept: Option<usize> = None;
        for place in 0..self.connections.len() {
            let Some(ask) = self.connections[place].wanted() else { continue };
            let kept = last_kept.and_then(|kept| self.connections[kept].told_to_wait());
            if kept.is_some_and(|kept| placement::is_same_demand(kept, ask)) {
                self.connections[place].keep_waiting();
            } else {
                self.consider(place, handles);
                last_kept = Some(place);
            }
        }
    }

    /// For the steps whose tasks were never all launched.
    pub(super) fn close_steps(&mut self, handles: &Handles) {
        let events: Vec<AttemptEvent> =
            self.connections.iter_mut().flat_map(|it| it.close_step(true, handles)).collect();
        self.events.extend(events);
    }

    fn consider(&mut self, place: usize, handles: &Handles) {
        let (connection, job) = (&self.connections[place], &self.claimed.job);
        let Some(ask) = connection.wanted() else { return };
        let (config, others) =
            (&self.claimed.config, self.connections.iter().filter_map(Connection::step));
        let joins = ask.component.is_some_and(|offset| offset > 0);
        let number = if joins { ask.least_number } else { self.next_step.max(ask.least_number) };
        let siblings = others.clone().filter(|it| it.record.id == StepId::Numbered(number));
        let place_beside = |taken: Vec<_>| placement::place(job, config, ask, &taken);
        // The other components of its own step would never make room for it.
        let is_hopeless = || {
            let taken = siblings.clone().flat_map(RunningStep::held).collect();
            siblings.clone().any(|it| it.record.component >= ask.component)
                || matches!(place_beside(taken), Ok(None))
        };
        let placed = match self.phase {
            Phase::Prolog(_) | Phase::Launch(_) => return,
            Phase::Work if job.is_suspended() => Ok(None),
            Phase::Work if joins && siblings.clone().next().is_none() => Err(StepRefusal::JobEnded),
            Phase::Work
                if ask.interactive
                    && others.clone().any(|it| it.record.id == StepId::Interactive) =>
            {
                Ok(None)
            }
            Phase::Work if joins && is_hopeless() => Err(StepRefusal::TooManyCpus),
            Phase::Work => place_beside(others.flat_map(RunningStep::held).collect()),
            _ => Err(StepRefusal::JobEnded),
        };
        let begun = placed.and_then(|shares| {
            let Some(shares) = shares else { return Ok(None) };
            let record = placement::record(job, number, ask, &shares);
            let parts = shares.into_iter().map(|share| NodePart::new(job, config, ask, share));
            let parts = parts.collect::<Result<Vec<_>, _>>()?;
            match handles.controller.write_step(|tx| steps::begin_step(tx, &record)) {
                Err(Error::Refused(_)) => Err(StepRefusal::JobEnded),
                // Neither a full disk nor an upgrade is to fail the job. The step's end records it.
                noted => {
                    noted.or_log(format_args!("record the start of step {}.{}", job.id, record.id));
                    Ok(Some((record, parts)))
                }
            }
        });
        let connection = &mut self.connections[place];
        match begun {
            Ok(Some((record, parts))) => {
                if record.id != StepId::Interactive {
                    self.next_step = self.next_step.max(number.saturating_add(1));
                }
                connection.grant(
                    record,
                    parts,
                    &mut self.next_serial,
                    &self.countdown,
                    &self.claimed,
                )
            }
            Ok(None) => connection.keep_waiting(),
            Err(refusal) => connection.refuse(refusal),
        }
    }

    fn measure(&mut self) -> Vec<Step> {
        self.sample();
        let consumed = meter::consumption([(&self.meter, 0)].into_iter());
        let script =
            self.script.as_ref().map(|_| Step { consumed, ..batch_step(&self.claimed.job) });
        let steps = self.connections.iter().filter_map(Connection::step).map(RunningStep::measured);
        script.into_iter().chain(steps).collect()
    }
}
