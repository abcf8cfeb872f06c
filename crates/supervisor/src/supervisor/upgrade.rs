//! What a supervisor does once a later release has migrated the store.

use slotline_controller::attempts::AttemptEvent;
use slotline_controller::host::{SupervisorArgs, SupervisorLocks};
use slotline_model::{JobId, Seconds};
use slotline_runtime::errors::OrLog;

use super::Supervisor;
use crate::election::Duty;

impl Supervisor {
    /// The later program takes over the queue at once, and this one's job when that has ended.
    /// False if there is a result that nobody has taken.
    pub(super) fn hand_over(&mut self) -> bool {
        let had_duty = !matches!(std::mem::take(&mut self.duty), Duty::None);
        (self.idle_pipe, self.launcher_pipe) = (None, None);
        // Each step goes ahead by itself, since the arguments must fit in one variable.
        let mut events = std::mem::take(&mut self.events);
        events.retain(|it| {
            !(matches!(it, AttemptEvent::StepEnded(_)) && self.start_apart(vec![it.clone()]))
        });
        self.events = events;
        if self.is_free() && self.job.is_some() {
            return self.start_later(self.job, self.events.clone(), &self.handles.locks);
        }
        if had_duty {
            self.start_apart(Vec::new());
        }
        self.events.is_empty()
    }

    /// With none of this supervisor's locks.
    fn start_apart(&self, events: Vec<AttemptEvent>) -> bool {
        let locks = SupervisorLocks::new(&self.handles.controller.state_dir);
        locks
            .or_log("open the supervisors' locks")
            .is_some_and(|it| self.start_later(None, events, &it))
    }

    fn start_later(
        &self,
        job: Option<JobId>,
        events: Vec<AttemptEvent>,
        locks: &SupervisorLocks,
    ) -> bool {
        let state_dir = self.handles.controller.state_dir.clone();
        let Some(program) = state_dir.later_program() else { return false };
        let (attributes, kill_wait) = (self.handles.controller.lineage.known_id(), Seconds::ZERO);
        let args = SupervisorArgs {
            state_dir,
            job,
            events,
            first: false,
            attributes,
            kill_wait,
            yields: false,
        };
        let started = args.start(program.as_ref(), locks, true);
        started.or_log(format_args!("hand over to {}", program.display())).is_some()
    }
}
