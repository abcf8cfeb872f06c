//! Holding an attempt to its time and its memory, and measuring it.

use std::collections::BTreeMap;
use std::time::Instant;

use slotline_controller::attempts::AttemptEvent;
use slotline_model::{JobState, Outcome};
use slotline_protocol::Recipients;
use slotline_protocol::supervisor::Delivery;
use slotline_runtime::processes::Usage;
use slotline_runtime::signals;

use super::Attempt;
use crate::claimed_job::error_line;
use crate::countdown::Milestone;
use crate::job_processes::SCRIPT_SERIAL;
use crate::step::RunningStep;

impl Attempt {
    pub(super) fn watch_clock(&mut self) {
        // A script that has exited has not run out of time, however late that is seen.
        while self.is_under_way()
            && !self.exit_unreported
            && let Some(milestone) = self.countdown.take_due(&self.claimed.job)
        {
            match milestone {
                Milestone::Warning => self.warn(),
                Milestone::Used(percent) => self.events.push(AttemptEvent::TimeUsed(percent)),
                Milestone::End => {
                    let preempted =
                        self.claimed.job.run.as_ref().is_some_and(|it| it.grace_ends.is_some());
                    self.events.push(AttemptEvent::TimedOut);
                    self.terminate(if preempted { Outcome::Preempted } else { Outcome::Timeout });
                }
            }
        }
    }

    /// `send_user_signal`, for a job that has been preempted and has not had its signal yet.
    pub(super) fn warn_of_preemption(&mut self) {
        let job = &self.claimed.job;
        let in_grace = job.run.as_ref().is_some_and(|run| run.grace_ends.is_some());
        let ends = matches!(job.state, JobState::Stopping(it) if it.outcome == Outcome::Preempted);
        if self.claimed.config.preempt.user_signal
            && (in_grace || ends)
            && self.countdown.take_warning()
        {
            self.warn();
        }
    }

    fn warn(&mut self) {
        let Some(warning) = self.claimed.job.details.warning else { return };
        let recipients =
            if warning.batch_only { Recipients::BatchShell } else { Recipients::Steps };
        let (job, signal) = (self.claimed.job.id, Some(warning.signal));
        self.deliver(Delivery { job, step: None, recipients, signal });
    }

    pub(super) fn watch_usage(&mut self) {
        if self.next_sample.is_none_or(|time| time > Instant::now()) {
            return;
        }
        self.next_sample = self.claimed.next_sample();
        let allowed: u64 = self.claimed.job.nodes().iter().map(|grant| grant.memory.bytes()).sum();
        let held = self.sample();
        let enforced = self.claimed.config.execution.over_memory_kill && allowed > 0;
        if enforced && held > allowed && self.is_under_way() {
            let job = self.claimed.job.id;
            let line =
                format!("Job {job} exceeded memory limit ({held} > {allowed}), being killed");
            self.script.iter_mut().for_each(|(_, status)| status.tell(&error_line(&line)));
            self.out_of_memory = true;
            self.terminate(Outcome::OutOfMemory);
            self.claimed.processes().signal_all(signals::KILL);
        }
    }

    pub(super) fn watch_gpus(&mut self) {
        let Some(gpu_meter) = &mut self.gpu_meter else { return };
        let Some(tasks) = gpu_meter.advance() else { return };
        let steps = self.connections.iter_mut().filter_map(|connection| connection.step_mut());
        let meters = steps.flat_map(RunningStep::running_meters);
        for (serial, meter) in meters.chain([(SCRIPT_SERIAL, &mut self.meter)]) {
            meter.add_gpu_sample(tasks.get(&serial).copied().unwrap_or_default());
        }
        let held: u64 = tasks.values().map(|it| it.bytes).sum();
        if let Some(share) = gpu_meter.exceeded_share(held) {
            let line = format!(
                "Job {} has {} MiB of GPU memory, more than its share of {} MiB. Other jobs on the GPU may fail.",
                self.claimed.job.id,
                held >> 20,
                share.0
            );
            self.script.iter_mut().for_each(|(_, status)| status.tell(&error_line(&line)));
        }
    }

    /// Measures every task. Returns the memory that all hold together.
    pub(super) fn sample(&mut self) -> u64 {
        let mut tasks = BTreeMap::<u64, Usage>::new();
        // Until there is a step every process is the script's, and no mark need be read.
        let processes: Vec<_> =
            match (self.claimed.processes(), self.next_serial == SCRIPT_SERIAL + 1) {
                (job, true) => job.list().into_iter().map(|it| (SCRIPT_SERIAL, it)).collect(),
                (job, false) => job.by_task().collect(),
            };
        for (serial, process) in processes {
            let sum = tasks.entry(serial).or_default();
            *sum = sum.combine(process.usage(), u64::saturating_add);
        }
        for (&serial, &living) in &tasks {
            let mut steps =
                self.connections.iter_mut().filter_map(|connection| connection.step_mut());
            steps
                .find_map(|step| step.meter_of(serial))
                .unwrap_or(&mut self.meter)
                .add_sample(living);
        }
        tasks.values().map(|usage| usage.resident_bytes).sum()
    }
}
