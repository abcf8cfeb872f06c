//! The reasons that no running job is to blame for.

use itertools::Itertools;
use slotline_formats::wording::status;
use slotline_model::{Hold, Limit, Measure, Partition, Reason, Scope, TimeLimit, TresKind};
use slotline_syntax::{dependency, hostlist, time};

use super::{Paragraph, Story};
use crate::phrases::{self, amount, count, size};

impl Story<'_> {
    pub(super) fn reason(&self, reason: &Reason) -> Paragraph {
        let (job, ask) = (&self.it.job, &self.it.job.ask);
        let (partition, account) =
            (ask.partitions.join(","), ask.account.as_deref().unwrap_or("(none)"));
        let (qos, reservation) = (&ask.qos, ask.reservation.as_deref().unwrap_or_default());
        Paragraph::from(match reason {
            Reason::Dependency | Reason::DependencyNeverSatisfied => {
                return self.dependency(reason);
            }
            Reason::NodesUnavailable | Reason::RequiredNodesUnavailable(_) => {
                return self.outages(reason);
            }
            Reason::Held(hold) => {
                format!("{} It does not start until it is released.", held(*hold))
            }
            Reason::BeginTime => {
                let why = if job.restarts > 0 { "It was requeued, and" } else { "It" };
                format!(
                    "{why} may not begin before {}.",
                    self.calendar.moment(job.eligible.unwrap_or(self.calendar.now))
                )
            }
            Reason::Limit(limit) => format!("{} {}", self.limit(limit), outlook_under(limit)),
            Reason::Resources | Reason::Priority | Reason::Licenses | Reason::ArrayThrottle => {
                "What it needs is taken, or planned for jobs ahead of it.".into()
            }
            Reason::Maintenance | Reason::NodesReserved => {
                "It would run into a reservation that it is not in.".into()
            }
            Reason::Reservation => format!(
                "Its reservation, {reservation}, is over or cannot hold it. It needs {}.",
                size(&self.it.job.requested)
            ),
            Reason::ReservationDeleted => {
                format!("Its reservation, {reservation}, no longer exists.")
            }
            Reason::PartitionDown | Reason::PartitionInactive => format!(
                "Partition {partition} starts no jobs until an administrator sets its State to UP."
            ),
            Reason::PartitionTimeLimit => format!(
                "Its time limit is {}, and partition {partition} allows less{}.",
                time::write_limit(ask.time_limit),
                self.setting("MaxTime", |it| Some(time::write_limit(it.max_time))
                    .filter(|_| it.max_time != TimeLimit::Unlimited))
            ),
            Reason::PartitionNodeLimit => format!(
                "It needs {}, which partition {partition} does not allow{}.",
                count(job.requested.nodes, "node"),
                self.setting("nodes", node_bounds)
            ),
            Reason::PartitionConfig => format!(
                "It needs {}, and partition {partition} does not have that much, or no longer exists.",
                size(&self.it.job.requested)
            ),
            Reason::BadConstraints => format!(
                "It needs {}, and no set of partition {partition}'s nodes can give that \
                 with the features and the layout that it asks for.",
                size(&self.it.job.requested)
            ),
            Reason::MemoryLimit => format!(
                "It needs {}, which is over partition {partition}'s MaxMemPerNode.",
                amount(&TresKind::Memory, job.requested.memory)
            ),
            Reason::InvalidAccount => format!(
                "{} is not a user of account {account}. An administrator can add them with sacctmgr.",
                job.owner.name
            ),
            Reason::InvalidQos => {
                format!("{} may not use QOS {qos} under account {account}.", job.owner.name)
            }
            Reason::AccountNotAllowed => format!(
                "Partition {partition}'s AllowAccounts or DenyAccounts keeps account {account} out."
            ),
            Reason::QosNotAllowed => {
                format!("Partition {partition}'s AllowQos or DenyQos keeps QOS {qos} out.")
            }
            Reason::UsageThreshold => format!(
                "Its owner's fair share is below the UsageThreshold of QOS {qos}. It rises as past usage decays."
            ),
        })
    }

    /// ` (NAME: VALUE)`, of its first partition if the caller may see that.
    fn setting(&self, name: &str, value: impl Fn(&Partition) -> Option<String>) -> String {
        let partition =
            self.it.job.ask.partitions.first().and_then(|it| self.it.header.config.partition(it));
        partition.and_then(value).map(|value| format!(" ({name}: {value})")).unwrap_or_default()
    }

    fn dependency(&self, reason: &Reason) -> Paragraph {
        let clauses = self
            .it
            .job
            .dependency
            .as_ref()
            .and_then(dependency::write_remaining)
            .unwrap_or_default();
        let text = match reason {
            Reason::Dependency => format!("It depends on other jobs: {clauses}."),
            _ => format!(
                "Its dependency can no longer be met: {clauses}. It waits until it is changed or cancelled."
            ),
        };
        let state = |(tag, state): &(_, _)| {
            format!("{} is {}", phrases::job(Some(tag)), status::of(*state).name)
        };
        Paragraph { text, items: self.it.awaited.iter().map(state).collect() }
    }

    fn outages(&self, reason: &Reason) -> Paragraph {
        let text = match reason {
            Reason::RequiredNodesUnavailable(nodes) => format!(
                "It asks by name for {}, which an administrator must put back in service.",
                hostlist::fold(nodes)
            ),
            _ => format!(
                "It needs {}, and too few nodes are in service for that.",
                size(&self.it.job.requested)
            ),
        };
        let alike = self.it.outages.iter().into_group_map_by(|(_, it)| (it.down, &it.reason));
        let items = alike.into_iter().map(|((down, why), nodes)| {
            let nodes = hostlist::fold_sorted(nodes.into_iter().map(|(name, _)| name));
            format!("{nodes}: {} ({why})", if down { "down" } else { "drained" })
        });
        Paragraph { text, items: items.sorted().collect() }
    }
}

fn held(hold: Hold) -> &'static str {
    match hold {
        Hold::User => "Its owner has held it.",
        Hold::Admin => "An operator has held it, and only an operator can release it.",
        Hold::Requeued | Hold::RequeuedAsSpecialExit => {
            "It was requeued and held, with scontrol requeuehold."
        }
        Hold::SpecialExit => "Its script exited with a code that RequeueExitHold lists.",
        Hold::LaunchFailed => "It could not be launched, so it was requeued and held.",
        Hold::Restored => "It came back with a backup, and may have run since that was taken.",
        Hold::SubmittedElsewhere => {
            "Nothing here can start it as it was submitted. Any command from where it was does, such as squeue."
        }
        Hold::TooManyRequeues => "Failures have requeued it MaxBatchRequeue times, so it is held.",
    }
}

fn outlook_under(limit: &Limit) -> &'static str {
    match (limit.key.kind.scope(), limit.key.kind.measure()) {
        (Scope::Group, Measure::TresMinutes | Measure::Wall) => {
            "That budget is used up, until usage decays or is reset, or the limit is raised."
        }
        _ => "It would break the limit even alone, so it waits until one of the two is changed.",
    }
}

fn node_bounds(partition: &Partition) -> Option<String> {
    let all = partition.nodes.len() as u32;
    Some(format!(
        "{} to {}",
        partition.min_nodes.max(1),
        partition.max_nodes.map_or(all, |most| most.min(all))
    ))
}
