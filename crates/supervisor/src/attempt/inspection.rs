//! `scontrol listpids`, `scontrol notify` and sattach.

use slotline_model::StepId;
use slotline_protocol::supervisor::{StepProcess, StepRefusal, SupervisorReply, TaskIds};

use super::Attempt;
use crate::claimed_job::error_line;
use crate::connection::Connection;
use crate::job_processes::SCRIPT_SERIAL;

impl Attempt {
    /// Those of its Prolog and Epilog belong to no step.
    pub(super) fn step_processes(&self) -> Vec<StepProcess> {
        let place = |serial, pid| {
            if serial == SCRIPT_SERIAL {
                let is_script = self.script.as_ref().is_some_and(|it| it.0 == pid);
                let task = is_script.then_some(TaskIds { local: 0, global: 0 });
                return Some(StepProcess { step: StepId::Batch, task, pid });
            }
            let mut steps = self.connections.iter().filter_map(Connection::step);
            let step = steps.find(|step| step.serials().contains(&serial))?;
            Some(StepProcess { step: step.record.id, task: step.task_of(pid), pid })
        };
        let living =
            self.claimed.processes().by_task().filter(|(_, it)| !it.defunct).collect::<Vec<_>>();
        living.into_iter().filter_map(|(serial, it)| place(serial, it.pid)).collect()
    }

    /// `place` is that of sattach's own connection.
    pub(super) fn attach(&mut self, place: usize, step: StepId) {
        let socket = self.connections[place].take_descriptor();
        let srun = self
            .connections
            .iter_mut()
            .find(|it| it.step().is_some_and(|own| own.record.id == step));
        let reply = srun.and_then(|it| it.attach(socket)).map(SupervisorReply::Granted);
        self.connections[place]
            .tell(&reply.unwrap_or(SupervisorReply::Refused(StepRefusal::JobEnded)));
    }

    /// Writes to the script's standard error, or else to each srun's. False if there is neither.
    pub(super) fn notify(&mut self, text: &str) -> bool {
        let text = text.replace(char::is_control, " ");
        if let Some((_, status)) = &mut self.script {
            status.tell(&error_line(&text));
            return true;
        }
        let sruns = self.connections.iter_mut().filter(|it| it.step().is_some());
        sruns.map(|it| it.tell(&SupervisorReply::Notice(format!("srun: {text}")))).count() > 0
    }
}
