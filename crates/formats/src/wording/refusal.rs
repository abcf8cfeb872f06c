//! Why a request was refused.

use std::borrow::Cow;

use slotline_protocol::Refusal;

use super::limit::limit_name;
use crate::exit::EarlyExit;

pub fn refusal(refusal: &Refusal) -> Cow<'static, str> {
    use Refusal::*;
    Cow::Borrowed(match refusal {
        UnknownJob => "Invalid job id specified",
        JobEnded => "Job/step already completing or completed",
        JobPending => "Job is pending execution",
        JobNotPending => "Job is no longer pending execution",
        JobNotSuspended => "Job is not suspended",
        NotBatch => "Only batch jobs are accepted or processed",
        RequeueDisabled => "Requested operation is presently disabled",
        WrongUser | UnknownUser(_) => "Invalid user id",
        Denied => "Access/permission denied",
        JobSubmit { code, .. } => return refusal_by_script(code),
        NegativeNice => "Invalid --nice value",
        UnknownPartition(_) | PartitionExists => "Invalid partition name specified",
        NoDefaultPartition => "No partition specified or system default partition",
        PartitionClosed => "Required partition not available (inactive or drain)",
        PartitionInUse => "Partition is in use",
        GroupNotAllowed => "User's group not permitted to use this partition",
        UnknownNode => "Invalid node name specified",
        TooManyCpusPerNode | TooMuchMemory | TooMuchTmpDisk | Unsatisfiable => {
            "Requested node configuration is not available"
        }
        TooManyCpus => "More processors requested than permitted",
        NodeCount => "Node count specification invalid",
        TimeLimit => "Requested time limit is invalid (missing or exceeds some limit)",
        TimeMin => "Invalid time-min specification (exceeds job's time or other limits)",
        MemoryLimit => "Memory required by task is not available",
        NodesBusy => "Requested nodes are busy",
        NodeTransition => "Invalid node state transition",
        UnknownFeature => "Invalid feature specification",
        InvalidGres => "Invalid generic resource (gres) specification",
        InvalidLicense => "Invalid license specification",
        InvalidArray => "Invalid job array specification",
        InvalidDependency => "Job dependency problem",
        CircularDependency => "Circular job dependency",
        OneComponent => "Operation not permitted on individual component of heterogeneous job",
        QueueFull => "Resource temporarily unavailable",
        InvalidAccount => "Invalid account or account/partition combination specified",
        InvalidQos => "Invalid qos specification",
        OverLimit(_) => {
            "Job violates accounting/QOS policy (job submit limit, user's size and/or time limits)"
        }
        UnknownReservation => "Requested reservation is invalid",
        ReservationDenied => "Access denied to requested reservation",
        ReservationRequired => "Requested partition requires a reservation",
        ReservationExists => "Duplicate reservation name",
        ReservationOverlaps => "Requested reservation overlaps with another reservation",
        ReservationInUse => "Requested reservation is in use",
        ReservationTime => "Invalid time specified",
        ReservationEmpty => "Reservation request has no users, accounts or resources",
        // These are Slotline's own, and explain themselves.
        other => return other.to_string().into(),
    })
}

fn refusal_by_script(code: &str) -> Cow<'static, str> {
    refusal(&match code.trim_start_matches("ESLURM_") {
        "ACCESS_DENIED" => Refusal::Denied,
        "INVALID_ACCOUNT" => Refusal::InvalidAccount,
        "INVALID_FEATURE" => Refusal::UnknownFeature,
        "INVALID_GRES" => Refusal::InvalidGres,
        "INVALID_LICENSES" => Refusal::InvalidLicense,
        "INVALID_NODE_COUNT" => Refusal::NodeCount,
        "INVALID_PARTITION_NAME" => Refusal::PartitionExists,
        "INVALID_QOS" => Refusal::InvalidQos,
        "INVALID_TASK_MEMORY" => Refusal::MemoryLimit,
        "INVALID_TIME_LIMIT" => Refusal::TimeLimit,
        "ACCOUNTING_POLICY" => {
            return "Job violates accounting/QOS policy (job submit limit, user's size and/or time limits)".into();
        }
        "JOB_MISSING_SIZE_SPECIFICATION" => {
            return "Job size specification needs to be provided".into();
        }
        "MISSING_TIME_LIMIT" => {
            return "Time limit specification required, but not provided".into();
        }
        "ERROR" => return "Unspecified error".into(),
        number => return format!("Unknown error {number}").into(),
    })
}

/// The line that Slurm prints ahead of some refusals of a new job.
fn cause(refusal: &Refusal) -> EarlyExit {
    match refusal {
        Refusal::UnknownPartition(name) => {
            EarlyExit::error(format_args!("invalid partition specified: {name}"))
        }
        Refusal::TooManyCpusPerNode => EarlyExit::error("CPU count per node can not be satisfied"),
        Refusal::TooMuchMemory => EarlyExit::error("Memory specification can not be satisfied"),
        Refusal::TooMuchTmpDisk => {
            EarlyExit::error("Temporary disk specification can not be satisfied")
        }
        Refusal::QueueFull => EarlyExit::error(refusal),
        Refusal::OverLimit(limit) => EarlyExit::error(limit_name(limit)),
        _ => EarlyExit::silent(1),
    }
}

/// `what` is the command's own phrase, such as `Batch job submission failed`.
pub fn submission_failed(what: &str, why: &Refusal) -> EarlyExit {
    if *why == Refusal::InvalidAccount {
        crate::stderr::hint(
            "only members of an account can submit here. An administrator adds one with: \
            sacctmgr add user NAME account=ACCOUNT",
        );
    }
    match why {
        // Slurm's commands find this one themselves, before they submit.
        Refusal::InvalidGres => EarlyExit::error(refusal(why)),
        _ => cause(why).then(EarlyExit::error(format_args!("{what}: {}", refusal(why)))),
    }
}

/// The same for `--test-only`.
pub fn test_failed(why: &Refusal) -> EarlyExit {
    let verdict = EarlyExit::plain(format_args!("allocation failure: {}", refusal(why)));
    match why {
        Refusal::UnknownPartition(_) | Refusal::OverLimit(_) => cause(why).then(verdict),
        _ => verdict,
    }
}

/// For a refusal that the command has no words of its own for.
impl From<Refusal> for EarlyExit {
    fn from(why: Refusal) -> Self {
        Self::error(refusal(&why))
    }
}

/// The queue could not be listed.
pub fn load_failed(why: &Refusal) -> EarlyExit {
    EarlyExit::plain(format_args!("slurm_load_jobs error: {}", refusal(why)))
}
