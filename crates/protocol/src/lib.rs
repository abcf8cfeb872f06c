//! What a command can ask, and what it gets back. In shared mode these cross a socket.

mod accounts;
mod cluster;
mod crontab;
mod jobs;
mod loads;
mod plan;
mod progress;
mod records;
mod summary;
pub mod supervisor;
mod triggers;

use serde::{Deserialize, Serialize};
use slotline_model::{Context, Event, Job, JobId, RawText, SweepRow, Timestamp};

pub use accounts::*;
pub use cluster::*;
pub use crontab::*;
pub use jobs::*;
pub use loads::*;
pub use plan::*;
pub use progress::*;
pub use records::*;
pub use slotline_model::{
    AccountsRefusal, Advantage, Bottleneck, Factors, Refusal, Slot, Standing,
};
pub use summary::*;
pub use triggers::*;

/// A request that knows the type of its reply.
pub trait Call: Into<Request> {
    type Reply;
    /// As [`Request::writes`].
    const WRITES: bool;

    /// None if the response belongs to another kind of request.
    fn reply(response: Response) -> Option<Self::Reply>;
}

macro_rules! calls {
    ($($writes:literal $call:ident -> $reply:ty;)*) => {
        #[derive(Clone, Debug, Serialize, Deserialize)]
        pub enum Request { $($call(Box<$call>)),* }

        #[derive(Clone, Debug, Serialize, Deserialize)]
        pub enum Response { $($call(Box<$reply>)),* }

        impl Request {
            /// Whether it may change the state, and so needs the writers' lock.
            pub fn writes(&self) -> bool {
                match self { $(Self::$call(_) => $writes),* }
            }
        }

        $(
            impl From<$call> for Request {
                fn from(call: $call) -> Self {
                    Self::$call(Box::new(call))
                }
            }

            impl Call for $call {
                type Reply = $reply;
                const WRITES: bool = $writes;

                fn reply(response: Response) -> Option<$reply> {
                    match response {
                        Response::$call(reply) => Some(*reply),
                        _ => None,
                    }
                }
            }
        )*
    };
}

calls! {
    true  Submit            -> Submitted;
    true  ActOnJobs         -> Vec<Acted>;
    true  ReleaseAllocation -> ();
    true  UpdateNodes       -> ();
    true  DrainGpus         -> ();
    true  EditPartition     -> ();
    true  EditReservation   -> String;
    true  Reconfigure       -> ();
    true  EditAccounts      -> AccountsEdited;
    true  AnnotateJobs      -> Vec<(JobId, Timestamp)>;
    true  ResetStatistics   -> ();
    true  SetTrigger        -> ();
    true  ClearTriggers     -> ();
    true  SetCrontab        -> ();
    true  RemoveCrontab     -> ();
    false ReadCrontab       -> Option<String>;
    false ListTriggers      -> Vec<TriggerView>;
    false ReadStatistics    -> Statistics;
    false ListTransactions  -> Vec<Event<AccountingChange>>;
    false ListReservationHistory -> ReservationHistory;
    false WillRun          -> Forecast;
    false ListJobs          -> JobList;
    false SummarizeQueue      -> QueueSummary;
    false ListHistory       -> History;
    false ListNodeEvents    -> NodeEvents;
    false ReadScript        -> RawText;
    false ReadContext       -> Context;
    false ReadSweep         -> Vec<SweepRow>;
    false DescribeProgress  -> ProgressView;
    false ListLastEnded     -> Vec<Job>;
    false ListPriorities    -> PriorityList;
    false Explain           -> Explanation;
    false DescribePlan      -> PlanView;
    false DescribeCluster   -> ClusterView;
    false DescribeAccounts  -> AccountsView;
}

/// A change to a list: `Users=a`, `Users+=a`, `Users-=a`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum ListEdit<T> {
    Set(Vec<T>),
    Add(Vec<T>),
    Remove(Vec<T>),
}

impl<T: PartialEq + Clone> ListEdit<T> {
    pub fn apply(&self, list: &mut Vec<T>) {
        match self {
            Self::Remove(items) => list.retain(|item| !items.contains(item)),
            Self::Set(items) | Self::Add(items) => {
                if matches!(self, Self::Set(_)) {
                    list.clear();
                }
                for item in items {
                    if !list.contains(item) {
                        list.push(item.clone());
                    }
                }
            }
        }
    }
}

/// What every listing needs beside its rows.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ReplyHeader {
    pub now: Timestamp,
    pub config: slotline_model::Config,
}
