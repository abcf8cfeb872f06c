//! The clock: at each moment with an event come all the ends, then all the arrivals, then a pass.

use std::collections::HashMap;
use std::ops::Range;

use slotline_model::{
    Cluster, Job, JobId, Outcome, Reason, Refusal, Seconds, Timestamp, WrongState,
};
use slotline_scheduler::{Lengths, Machine, VirtualCluster, diagnose, forecast, outlooks};

use crate::submission::Submitters;
use crate::trace::Trace;

/// A forecast costs far more than a pass, so about this many arrivals, evenly spread, are given one.
const PREDICTIONS: usize = 2000;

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
    /// Those that it would not take.
    pub refused: Vec<(usize, Refusal)>,
    /// For some of the records that had to wait, the start that squeue gave when they arrived.
    pub predictions: Vec<(usize, Option<Timestamp>)>,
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

/// `progress` is told how many jobs have arrived. An error is a fault of the scheduler's.
pub fn replay(
    trace: &Trace,
    mut cluster: Cluster,
    mut progress: impl FnMut(usize),
) -> Result<Replay, WrongState> {
    let submitters = Submitters::new(&mut cluster, &trace.records);
    let cpus = Machine::new(&cluster.config).cpus;
    let mut result = Replay { runs: vec![None; trace.records.len()], cpus, ..Replay::default() };
    let mut virtual_cluster = VirtualCluster::new(cluster, Timestamp::default());
    let mut arrivals = (1..).zip(&trace.records).peekable();
    let stride = trace.records.len().div_ceil(PREDICTIONS);
    loop {
        let arrival = arrivals.peek().map(|(_, record)| record.arrives);
        let event = virtual_cluster
            .next_event()
            .filter(|_| arrival.is_some() || !is_stuck(&virtual_cluster));
        let Some(now) = arrival.into_iter().chain(event).min() else { break };
        virtual_cluster.advance(now)?;
        let mut sampled = Vec::new();
        while let Some((count, record)) = arrivals.next_if(|(_, record)| record.arrives == now) {
            let job = submitters.job(&virtual_cluster.cluster, record);
            match virtual_cluster.submit(job, record.length) {
                Ok(id) => sampled.extend((count % stride == 0).then_some(id)),
                Err(refusal) => result.refused.push((count - 1, refusal)),
            }
            progress(count);
        }
        virtual_cluster.settle(|_, _| {})?;
        result.predict(&virtual_cluster, &sampled);
        result.collect(&mut virtual_cluster);
    }
    let left: Vec<_> = virtual_cluster.queue().jobs().collect();
    let Ok((found, _)) = outlooks(virtual_cluster.state(), virtual_cluster.queue(), &left);
    let reasons = left.iter().zip(found).filter_map(|(job, it)| Some((place(job), it.reason?)));
    result.stranded = reasons.collect();
    result.stranded.sort_by_key(|&(place, _)| place);
    Ok(result)
}

impl Replay {
    fn predict(&mut self, virtual_cluster: &VirtualCluster, ids: &[JobId]) {
        let (state, queue) = (virtual_cluster.state(), virtual_cluster.queue());
        let waiting = Vec::from_iter(ids.iter().filter_map(|&id| queue.job(id)));
        if !waiting.is_empty() {
            let Ok(expected) = forecast(state, queue, &[], Lengths::Limits);
            let starts: HashMap<_, _> =
                expected.iter().map(|it| (it.slot.job, it.slot.start)).collect();
            let start = |job: &Job| starts.get(&job.id).and_then(|it| it.known());
            self.predictions.extend(waiting.into_iter().map(|job| (place(job), start(job))));
        }
    }

    fn collect(&mut self, virtual_cluster: &mut VirtualCluster) {
        for job in virtual_cluster.ended.drain(..) {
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

/// The cluster numbers jobs from 1 as they arrive.
fn place(job: &Job) -> usize {
    job.id.0 as usize - 1
}

/// Whether all that is left is jobs that can never start, which the clock would wake for in vain.
fn is_stuck(virtual_cluster: &VirtualCluster) -> bool {
    let never_starts = |job| {
        let Ok(diagnosis) = diagnose(virtual_cluster.state(), virtual_cluster.queue(), job);
        diagnosis.outlook.slot.is_none()
    };
    !virtual_cluster.is_busy() && virtual_cluster.queue().jobs().all(never_starts)
}
