//! What has happened to a job or a node, who did it and why.

use serde::{Deserialize, Serialize};

use crate::{Exit, Hold, Job, JobId, Outcome, PreemptMode, Timestamp, Uid};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Event<K> {
    pub at: Timestamp,
    /// None where no user asked for it: it was the scheduler, the clock or the job itself.
    pub by: Option<Uid>,
    pub what: K,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum JobEvent {
    Submitted,
    Updated,
    Held(Hold),
    Released,
    /// The cluster has changed, and would now refuse it for this cause. It stays in the queue.
    Inadmissible(String),
    /// On these nodes, as a host list.
    Started {
        partition: String,
        nodes: String,
    },
    /// Its script could not be started, for this cause.
    LaunchFailed(String),
    Suspended,
    Resumed,
    /// None if the reader may not see the job that the room was for.
    Preempted {
        mode: PreemptMode,
        for_job: Option<JobId>,
    },
    NodeDown(String),
    /// Its supervisor was killed, or the host went down.
    SupervisorLost,
    /// It was unfinished in a backup that was put in place of the store.
    Restored,
    /// Its processes were told to end.
    Stopping(Outcome),
    /// An attempt that ended so was followed by another.
    Requeued(Outcome),
    Ended(Outcome, Exit),
}

impl Job {
    /// A job's last event is in its record, and is stored apart only if a requeue replaces that.
    pub fn end_event(&self) -> Option<Event<JobEvent>> {
        let outcome = self.state.outcome()?;
        // A job that ran was told to end before it did, and that event names who told it.
        let by = match outcome {
            Outcome::Cancelled(by) if self.run.is_none() => by,
            _ => None,
        };
        Some(Event { at: self.ended?, by, what: JobEvent::Ended(outcome, self.exit) })
    }
}

/// An outage comes with its reason.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum NodeEvent {
    Drained(String),
    Down(String),
    Resumed,
    /// Of its GPU with this index.
    GpuDrained(u32, String),
    GpuResumed(u32),
}
