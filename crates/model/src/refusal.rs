//! Why a request was not carried out. Slurm's wording for each is in `slotline-formats`.

use serde::{Deserialize, Serialize};

use crate::{JobId, Limit, Reason, TresKind};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
pub enum Refusal {
    #[error("there is no such job")]
    UnknownJob,
    #[error("the job has already ended")]
    JobEnded,
    #[error("the job has not started")]
    JobPending,
    #[error("the job is no longer pending")]
    JobNotPending,
    #[error("the job is not suspended")]
    JobNotSuspended,
    #[error("the job is not a batch job")]
    NotBatch,
    #[error("the job may not be requeued")]
    RequeueDisabled,

    /// The caller is not the owner, or not the administrator that the request needs.
    #[error("the request is not yours to make")]
    WrongUser,
    #[error("permission denied")]
    Denied,
    #[error("only an operator may give a negative nice value")]
    NegativeNice,

    /// `code` is the name that the script has for what it returned.
    #[error("job_submit.lua has refused it: {}", messages.join("; "))]
    JobSubmit { code: String, messages: Vec<String> },
    #[error("--container needs an oci.conf with RunTimeRun, beside slurm.conf")]
    NoContainerRuntime,

    #[error("there is no partition {0}")]
    UnknownPartition(String),
    #[error("no partition was named, and there is no default")]
    NoDefaultPartition,
    #[error("the partition is draining or inactive")]
    PartitionClosed,
    #[error("the partition already exists")]
    PartitionExists,
    #[error("the partition still has jobs")]
    PartitionInUse,
    #[error("the partition is not open to your groups")]
    GroupNotAllowed,

    #[error("there is no such node")]
    UnknownNode,
    #[error(
        "job {job} runs on {what}, which the new configuration lacks or has changed: try again when it has ended"
    )]
    HardwareInUse { job: JobId, what: String },
    #[error("no node has that many CPUs")]
    TooManyCpusPerNode,
    #[error("no node has that much memory")]
    TooMuchMemory,
    #[error("no node has that much temporary disk")]
    TooMuchTmpDisk,
    #[error("no set of nodes could ever run the job")]
    Unsatisfiable,
    #[error("the partition has too few CPUs")]
    TooManyCpus,
    #[error("the number of nodes is outside the partition's limits")]
    NodeCount,
    #[error("the time limit is over the partition's, or cannot meet the deadline")]
    TimeLimit,
    #[error("the least time is more than the time limit")]
    TimeMin,
    #[error("the memory is over the partition's limit")]
    MemoryLimit,
    #[error("the nodes are busy")]
    NodesBusy,
    #[error("the node cannot go to that state")]
    NodeTransition,
    #[error("no node has that feature")]
    UnknownFeature,
    #[error("the generic resources are unknown or do not go together")]
    InvalidGres,
    #[error("the licenses are unknown, or more than there are")]
    InvalidLicense,
    #[error("the array's indices are out of range")]
    InvalidArray,
    #[error("the dependency names an unknown job, or too many")]
    InvalidDependency,
    #[error("the dependency would form a circle")]
    CircularDependency,
    #[error("that is done to a whole heterogeneous job, and not to one component")]
    OneComponent,
    #[error("a heterogeneous job has at most {} components", crate::MAX_COMPONENTS)]
    TooManyComponents,
    #[error("the queue holds MaxJobCount jobs")]
    QueueFull,
    #[error("the {what} is larger than {limit} bytes")]
    TooLarge { what: String, limit: usize },

    #[error("you have no association with that account and partition")]
    InvalidAccount,
    #[error("the QOS is unknown, or not one that you may use here")]
    InvalidQos,
    #[error("the job is over the limit {}", .0.key.kind.name())]
    OverLimit(Box<Limit>),

    #[error("there is no such reservation")]
    UnknownReservation,
    #[error("the reservation is not open to you")]
    ReservationDenied,
    #[error("the job must be in a reservation")]
    ReservationRequired,
    #[error("the reservation already exists")]
    ReservationExists,
    #[error("the reservation overlaps another")]
    ReservationOverlaps,
    #[error("the reservation still has jobs")]
    ReservationInUse,
    #[error("the reservation has no length, or is already over")]
    ReservationTime,
    #[error("the reservation is open to nobody, or reserves nothing")]
    ReservationEmpty,
    #[error("there is no user {0}")]
    UnknownUser(String),

    /// A setting that cannot be read, or a configuration that does not load.
    #[error("{0}")]
    BadSetting(String),
    #[error(transparent)]
    Accounts(#[from] AccountsRefusal),
    /// A later release has migrated the store.
    #[error("{0}")]
    NewerStore(String),
    /// A shared cluster did not answer.
    #[error("{0}")]
    Unreachable(String),
    /// No fault of the request: the store, the host or the connection failed. It says what to do.
    #[error("{0}")]
    Fault(String),
}

/// What it comes to, for a job that is being refused, that it would wait for this reason for ever.
impl From<Reason> for Refusal {
    fn from(reason: Reason) -> Self {
        match reason {
            Reason::Limit(limit) => Self::OverLimit(limit),
            Reason::PartitionTimeLimit => Self::TimeLimit,
            Reason::PartitionNodeLimit => Self::NodeCount,
            Reason::PartitionConfig => Self::TooManyCpus,
            Reason::MemoryLimit => Self::MemoryLimit,
            Reason::PartitionDown | Reason::PartitionInactive => Self::PartitionClosed,
            Reason::InvalidAccount | Reason::AccountNotAllowed => Self::InvalidAccount,
            Reason::InvalidQos | Reason::QosNotAllowed => Self::InvalidQos,
            _ => Self::Unsatisfiable,
        }
    }
}

/// Why a change by sacctmgr is refused.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
pub enum AccountsRefusal {
    #[error("there is no account {0}")]
    UnknownAccount(String),
    #[error("there is no parent account {0}")]
    UnknownParent(String),
    #[error("there is no user {0}")]
    UnknownUser(String),
    #[error("there is no QOS {0}")]
    UnknownQos(String),
    #[error("the cluster has no resource {0}")]
    UnknownTres(TresKind),
    #[error("there is already a user {0}")]
    UserExists(String),
    #[error("\"{0}\" cannot be a name")]
    BadName(String),
    #[error("account {0} cannot be put below itself")]
    AccountLoop(String),
    #[error("QOS preemption would form a loop")]
    PreemptionLoop,
    #[error("{0} cannot be removed")]
    Permanent(String),
    #[error("user {user} would have no association with their default account, {account}")]
    NoDefaultAccount { user: String, account: String },
    #[error("{holder} would have no access to its default QOS, {qos}")]
    NoDefaultQos { holder: String, qos: String },
    #[error("jobs are active under what would be removed")]
    InUse,
    #[error("a coordinator may not go beyond what the parent has")]
    BeyondParent,
}
