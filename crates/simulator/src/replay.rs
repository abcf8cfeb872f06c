//! The clock: at each moment with an event come all the ends, then all the arrivals, then a pass.

use std::ops::Range;

use slotline_model::{Cluster, Outcome, Reason, Refusal, Seconds, Timestamp, WrongState};
use slotline_scheduler::{Machine, VirtualCluster, diagnose, outlooks};

use crate::submission::Submitters;
use crate::trace::Trace;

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
    loop {
        let arrival = arrivals.peek().map(|(_, record)| record.arrives);
        let event = virtual_cluster
            .next_event()
            .filter(|_| arrival.is_some() || !is_stuck(&virtual_cluster));
        let Some(now) = arrival.into_iter().chain(event).min() else { break };
        virtual_cluster.advance(now)?;
        while let Some((count, record)) = arrivals.next_if(|(_, record)| record.arrives == now) {
            let job = submitters.job(&virtual_cluster.cluster, record);
            let refusal = virtual_cluster.submit(job, record.length).err();
            result.refused.extend(refusal.map(|refusal| (count - 1, refusal)));
            progress(count);
        }
        virtual_cluster.settle(|_, _| {})?;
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
fn place(job: &slotline_model::Job) -> usize {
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
