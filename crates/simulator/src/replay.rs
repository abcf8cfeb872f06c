//! The clock: at each moment with an event come all the ends, then all the arrivals, then a pass.

use std::ops::Range;

use slotline_model::{Cluster, Outcome, Reason, Seconds, Timestamp};
use slotline_scheduler::{Machine, Sandbox, diagnose, survey};

use crate::Trace;
use crate::intake::Intake;

/// What became of a trace's jobs.
#[derive(Clone, Debug, Default)]
pub struct Replay {
    /// For each record, its last attempt, if it had any.
    pub runs: Vec<Option<Attempt>>,
    /// The attempts that a preemption ended, and that were followed by another.
    pub repeated: Vec<Attempt>,
    pub preemptions: usize,
    /// The records that the cluster could never start, by their place in the trace.
    pub stranded: Vec<(usize, Reason)>,
    /// Those of the whole cluster.
    pub cpus: u64,
}

#[derive(Clone, Debug)]
pub struct Attempt {
    pub window: Range<Timestamp>,
    /// The window, less any suspensions.
    pub ran: Seconds,
    pub cpus: u64,
}

/// `progress` is told how many jobs have arrived.
pub fn replay(trace: &Trace, mut cluster: Cluster, mut progress: impl FnMut(usize)) -> Replay {
    let (intake, config) = (Intake::new(&mut cluster, &trace.records), cluster.config.clone());
    let machine = Machine::new(&config);
    let mut result =
        Replay { runs: vec![None; trace.records.len()], cpus: machine.cpus, ..Replay::default() };
    let mut sandbox = Sandbox::new(cluster, Timestamp::default());
    let mut arrivals = (1..).zip(&trace.records).peekable();
    loop {
        let arrival = arrivals.peek().map(|(_, record)| record.arrives);
        let event = sandbox.next_event().filter(|_| arrival.is_some() || !is_stuck(&sandbox));
        let Some(now) = arrival.into_iter().chain(event).min() else { break };
        sandbox.advance(now);
        while let Some((count, record)) = arrivals.next_if(|(_, record)| record.arrives == now) {
            sandbox.submit(intake.job(&sandbox.cluster, &machine, record), record.length);
            progress(count);
        }
        sandbox.settle(|_, _| {});
        result.collect(&mut sandbox);
    }
    let left: Vec<_> = sandbox.queue().jobs().collect();
    let Ok((outlooks, _)) = survey(sandbox.state(), sandbox.queue(), &left);
    let reasons = left.iter().zip(outlooks).filter_map(|(job, it)| Some((place(job), it.reason?)));
    result.stranded = reasons.collect();
    result.stranded.sort_by_key(|&(place, _)| place);
    result
}

impl Replay {
    fn collect(&mut self, sandbox: &mut Sandbox) {
        for job in sandbox.ended.drain(..) {
            let Some((run, ended)) = job.run.as_ref().zip(job.ended) else { continue };
            let attempt = Attempt {
                window: run.started..ended,
                ran: job.elapsed(ended),
                cpus: run.tres.cpus,
            };
            self.repeated.extend(self.runs[place(&job)].replace(attempt));
            self.preemptions += usize::from(job.state.outcome() == Some(Outcome::Preempted));
        }
    }
}

/// The sandbox numbers jobs from 1 as they arrive.
fn place(job: &slotline_model::Job) -> usize {
    job.id.0 as usize - 1
}

/// Whether all that is left is jobs that can never start, which the clock would wake for in vain.
fn is_stuck(sandbox: &Sandbox) -> bool {
    let hopeless = |job| {
        let Ok(diagnosis) = diagnose(sandbox.state(), sandbox.queue(), job);
        diagnosis.outlook.slot.is_none()
    };
    !sandbox.is_busy() && sandbox.queue().jobs().all(hopeless)
}
