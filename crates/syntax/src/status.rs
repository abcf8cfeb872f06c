//! The states of a job, by name and by code: `PENDING`, `PD`.

use slotline_model::Status;

/// In the order of [`Status`].
const ALL: [(Status, &str, &str); 15] = [
    (Status::Pending, "PENDING", "PD"),
    (Status::Running, "RUNNING", "R"),
    (Status::Suspended, "SUSPENDED", "S"),
    (Status::Completing, "COMPLETING", "CG"),
    (Status::Completed, "COMPLETED", "CD"),
    (Status::Cancelled, "CANCELLED", "CA"),
    (Status::Failed, "FAILED", "F"),
    (Status::Timeout, "TIMEOUT", "TO"),
    (Status::NodeFail, "NODE_FAIL", "NF"),
    (Status::Preempted, "PREEMPTED", "PR"),
    (Status::Deadline, "DEADLINE", "DL"),
    (Status::OutOfMemory, "OUT_OF_MEMORY", "OOM"),
    (Status::Requeued, "REQUEUED", "RQ"),
    (Status::RequeueHold, "REQUEUE_HOLD", "RH"),
    (Status::SpecialExit, "SPECIAL_EXIT", "SE"),
];

pub const fn name(status: Status) -> &'static str {
    ALL[status as usize].1
}

pub const fn code(status: Status) -> &'static str {
    ALL[status as usize].2
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_state_finds_its_own_row() {
        assert!(ALL.iter().all(|&(status, own, _)| name(status) == own));
    }
}
