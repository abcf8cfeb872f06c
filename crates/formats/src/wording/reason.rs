//! Why a job waits, or why it ended.

use std::borrow::Cow;

use slotline_model::{Exit, Hold, Job, JobState, Outcome, Progress, Reason};
use slotline_runtime::signals;
use slotline_syntax::hostlist;

use super::limit::limit_name;

/// `waits` is what the plan says of a pending job.
pub fn reason(job: &Job, waits: Option<&Reason>) -> Cow<'static, str> {
    match (job.state, waits) {
        (JobState::Pending, Some(reason)) => waiting(reason),
        (JobState::Ended(outcome), _) => ended(job, outcome),
        (JobState::Stopping(disposition), _) if disposition.outcome == Outcome::Timeout => {
            "TimeLimit".into()
        }
        _ => "None".into(),
    }
}

fn waiting(reason: &Reason) -> Cow<'static, str> {
    Cow::Borrowed(match reason {
        Reason::Held(Hold::User | Hold::Restored | Hold::SpecialExit) => "JobHeldUser",
        Reason::Held(Hold::Admin) => "JobHeldAdmin",
        Reason::Held(Hold::Requeued | Hold::RequeuedAsSpecialExit) => "job requeued in held state",
        Reason::Held(Hold::LaunchFailed) => "launch failed requeued held",
        Reason::Held(Hold::SubmittedElsewhere) => {
            "waiting for a command from where it was submitted"
        }
        Reason::Held(Hold::TooManyRequeues) => "JobHoldMaxRequeue",
        Reason::Dependency => "Dependency",
        Reason::DependencyNeverSatisfied => "DependencyNeverSatisfied",
        Reason::BeginTime => "BeginTime",
        Reason::Resources => "Resources",
        Reason::Priority => "Priority",
        Reason::Licenses => "Licenses",
        Reason::ArrayThrottle => "JobArrayTaskLimit",
        Reason::Limit(limit) => return limit_name(limit).into(),
        Reason::Reservation => "Reservation",
        Reason::ReservationDeleted => "ReservationDeleted",
        Reason::Maintenance => "ReqNodeNotAvail, Reserved for maintenance",
        Reason::NodesReserved => "ReqNodeNotAvail, May be reserved for other job",
        Reason::NodesUnavailable => {
            "Nodes required for job are DOWN, DRAINED or reserved for jobs in higher priority \
             partitions"
        }
        Reason::RequiredNodesUnavailable(nodes) => {
            return format!("ReqNodeNotAvail, UnavailableNodes:{}", hostlist::fold(nodes)).into();
        }
        Reason::PartitionDown => "PartitionDown",
        Reason::PartitionInactive => "PartitionInactive",
        Reason::PartitionTimeLimit => "PartitionTimeLimit",
        Reason::PartitionNodeLimit => "PartitionNodeLimit",
        Reason::PartitionConfig => "PartitionConfig",
        Reason::BadConstraints => "BadConstraints",
        Reason::MemoryLimit => "MaxMemPerLimit",
        Reason::InvalidAccount => "InvalidAccount",
        Reason::InvalidQos => "InvalidQOS",
        Reason::AccountNotAllowed => "AccountNotAllowed",
        Reason::QosNotAllowed => "QOSNotAllowed",
        Reason::UsageThreshold => "QOSUsageThreshold",
    })
}

fn ended(job: &Job, outcome: Outcome) -> Cow<'static, str> {
    Cow::Borrowed(match (outcome, job.exit) {
        (Outcome::Failed, Exit::Signal(signal)) => {
            return format!("RaisedSignal:{signal}({})", signals::describe(signal)).into();
        }
        (Outcome::Failed, Exit::NotLaunched) => "JobLaunchFailure",
        (Outcome::Failed, _) => "NonZeroExitCode",
        (Outcome::Timeout, _) => "TimeLimit",
        (Outcome::Deadline, _) => "DeadLine",
        (Outcome::NodeFail, _) => "NodeDown",
        (Outcome::OutOfMemory, _) => "OutOfMemory",
        (Outcome::Cancelled(_), _) if job.dependency_progress() == Progress::Failed => {
            "DependencyNeverSatisfied"
        }
        _ => "None",
    })
}

/// `CODE:SIGNAL`. Slurm's error number for a failed launch reads as signal 53.
pub(crate) fn exit_code(exit: Exit) -> String {
    match exit {
        Exit::Code(code) => format!("{code}:0"),
        Exit::Signal(signal) => format!("0:{signal}"),
        Exit::NotLaunched => "0:53".into(),
    }
}
