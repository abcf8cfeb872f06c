//! Why a request was refused.

use std::borrow::Cow;

use slotline_protocol::Refusal;

use crate::program::Stop;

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

/// The line that Slurm prints ahead of some refusals of a new job.
fn cause(refusal: &Refusal) -> Stop {
    match refusal {
        Refusal::UnknownPartition(name) => {
            Stop::error(format_args!("invalid partition specified: {name}"))
        }
        Refusal::TooManyCpusPerNode => Stop::error("CPU count per node can not be satisfied"),
        Refusal::TooMuchMemory => Stop::error("Memory specification can not be satisfied"),
        Refusal::TooMuchTmpDisk => Stop::error("Temporary disk specification can not be satisfied"),
        Refusal::QueueFull => Stop::error(refusal),
        Refusal::OverLimit(limit) => Stop::error(super::limit(limit)),
        _ => Stop::silent(1),
    }
}

/// `what` is the command's own phrase, such as `Batch job submission failed`.
pub fn submission_failed(what: &str, why: &Refusal) -> Stop {
    match why {
        // Slurm's commands find this one themselves, before they submit.
        Refusal::InvalidGres => Stop::error(refusal(why)),
        _ => cause(why).then(Stop::error(format_args!("{what}: {}", refusal(why)))),
    }
}

/// The same for `--test-only`.
pub fn test_failed(why: &Refusal) -> Stop {
    let verdict = Stop::plain(format_args!("allocation failure: {}", refusal(why)));
    match why {
        Refusal::UnknownPartition(_) | Refusal::OverLimit(_) => cause(why).then(verdict),
        _ => verdict,
    }
}
