//! What a job that could run is short of, who has it, and who is ahead.

use itertools::Itertools;
use slotline_model::{Limit, Measure, Scope, Timestamp, Tres, TresKind};
use slotline_protocol::{Advantage, Bottleneck, Holding, Rival, Shortage};
use slotline_syntax::hostlist;

use super::{Paragraph, Story};
use crate::phrases::{self, amount, count, length};

impl Story<'_> {
    /// Resources that the same jobs hold share a paragraph.
    pub(super) fn shortages(&self) -> impl Iterator<Item = Paragraph> {
        let of_nodes = |it: &Shortage| {
            matches!(it.what, Bottleneck::Cpus | Bottleneck::Memory | Bottleneck::Gres(_))
        };
        let alike = move |one: &Shortage, next: &Shortage| {
            of_nodes(one)
                && of_nodes(next)
                && (&one.holders, one.more_holders) == (&next.holders, next.more_holders)
        };
        self.it.shortages.chunk_by(alike).map(|alike| {
            self.shortage(
                &alike[0],
                &alike.iter().filter_map(|it| resource(&it.what)).collect_vec(),
            )
        })
    }

    fn shortage(&self, shortage: &Shortage, kinds: &[TresKind]) -> Paragraph {
        let needs = amounts(kinds, self.needs()).unwrap_or_default();
        let (text, lead) = match &shortage.what {
            Bottleneck::Limit(limit) => (self.limit(limit), "Counting against that"),
            Bottleneck::Throttle => {
                let most = self.it.job.array.as_ref().and_then(|array| array.throttle).unwrap_or(0);
                (format!("Its array may run {} at a time.", count(most, "task")), "Counting against that")
            }
            Bottleneck::NoPassing => ("A job ahead of it waits for the same nodes, and under SchedulerType=sched/builtin no job passes another.".into(), ""),
            Bottleneck::Reservation(name, from, until) => (self.reservation(name, *from, *until), ""),
            Bottleneck::Withheld { node, index, cause } => (format!("GPU {index} of {node} is {}.", phrases::withheld(cause)), ""),
            _ => (format!("It needs {needs}{}, and that much is not free for that long.", self.for_its_time()), "In the way"),
        };
        let mut items: Vec<_> = shortage.holders.iter().map(|it| self.holding(it, kinds)).collect();
        items.extend(
            (shortage.more_holders > 0).then(|| format!("and {} more", shortage.more_holders)),
        );
        Paragraph { text: if items.is_empty() { text } else { format!("{text} {lead}:") }, items }
    }

    pub(super) fn limit(&self, limit: &Limit) -> String {
        let setter = self.it.setter.as_ref().map_or("its account".into(), phrases::setter);
        let whose = match limit.key.kind.scope() {
            Scope::Job => "each job",
            Scope::Group => "all its jobs together",
            Scope::Association | Scope::User => "each user's jobs together",
            Scope::Account => "each account's jobs together",
        };
        let needs = limit.key.tres.as_ref().map(|kind| amount(kind, self.needs().get(kind)));
        let needs = match (limit.key.kind.measure(), needs) {
            (Measure::RunningJobs, _) => String::new(),
            (Measure::Tres | Measure::LeastTres, Some(needs)) => {
                format!(" This job needs {needs}.")
            }
            (Measure::TresPerNode, Some(needs)) => {
                format!(" This job needs {needs} on {}.", count(self.needs().nodes, "node"))
            }
            (_, needs) => format!(
                " This job needs {}{}.",
                needs.unwrap_or("to run".into()),
                self.for_its_time()
            ),
        };
        format!(
            "The limit {} holds it back, which {setter} sets for {whose}.{needs}",
            phrases::limit(limit)
        )
    }

    pub(super) fn rivals(&self) -> Option<Paragraph> {
        let (ahead, named) = (self.it.jobs_ahead, self.it.rivals.len());
        let among = if named < ahead { ", among them" } else { "" };
        let text = format!("The plan has {} ahead of it{among}:", count(ahead, "job"));
        (named > 0).then(|| Paragraph {
            text,
            items: self.it.rivals.iter().map(|it| self.rival(it)).collect(),
        })
    }

    pub(super) fn expected_start(&self) -> Option<Paragraph> {
        let Some(slot) = &self.it.slot else {
            let never =
                "It does not fit anywhere in the plan, so it has no start and holds nothing up.";
            return (!self.it.shortages.is_empty()).then(|| never.to_owned().into());
        };
        if !self.calendar.foresees(slot.start) {
            return Some("No start can be foreseen, because it waits for something with no time limit. It starts when that ends.".to_owned().into());
        }
        let (start, nodes) = (
            self.calendar.moment(slot.start),
            hostlist::fold(slot.nodes.iter().map(|it| &it.node)),
        );
        Some(Paragraph::from(match self.it.holds_slot {
            true if self.it.job.promised => {
                format!("Jobs are being preempted for it. It starts by {start} on {nodes}.")
            }
            true => format!(
                "It is planned to start at {start} on {nodes}, or sooner if jobs end early."
            ),
            false => format!(
                "It would fit at {start} on {nodes}, but holds no slot in the plan, so other jobs may take that room."
            ),
        }))
    }

    /// What it would have where it is planned, or else the least that it could.
    fn needs(&self) -> &Tres {
        self.it.slot.as_ref().map_or(&self.it.job.requested, |slot| &slot.tres)
    }

    fn for_its_time(&self) -> String {
        self.it
            .job
            .ask
            .time_limit
            .length()
            .map_or(" for an unlimited time".into(), |it| format!(" for {}", length(it)))
    }

    fn holding(&self, holding: &Holding, kinds: &[TresKind]) -> String {
        let calendar = self.calendar;
        let has = amounts(kinds, &holding.tres);
        let what = match (holding.from, has) {
            (None, Some(has)) => format!("has {has}"),
            (None, None) => "runs".into(),
            (Some(from), has) => {
                let when = if calendar.foresees(from) {
                    format!("from {}", calendar.clock(from))
                } else {
                    "next".into()
                };
                format!("is to {} {when}", has.map_or("run".into(), |has| format!("have {has}")))
            }
        };
        let until = match holding.until {
            None => ", with no time limit".into(),
            Some(until) if holding.from.is_none() => format!(" until {}", calendar.moment(until)),
            Some(until) if calendar.foresees(until) => format!(" until {}", calendar.clock(until)),
            Some(_) => String::new(),
        };
        format!("{} {what}{until}", phrases::job(holding.job.as_ref()))
    }

    fn reservation(&self, name: &str, from: Timestamp, until: Timestamp) -> String {
        let (calendar, end) = (self.calendar, self.calendar.moment(until));
        match (self.it.job.reservation() == Some(name), from > calendar.now) {
            (true, _) => format!("Its reservation, {name}, opens at {}.", calendar.moment(from)),
            (false, true) => format!(
                "It would run into reservation {name}, which has nodes that it could use from {} until {end}.",
                calendar.clock(from)
            ),
            (false, false) => {
                format!("Reservation {name} has nodes that it could use, until {end}.")
            }
        }
    }

    fn rival(&self, rival: &Rival) -> String {
        let why = match rival.by {
            Advantage::Promise => "has had jobs preempted for it".into(),
            Advantage::Preemption => "goes first because it may preempt".into(),
            Advantage::Reservation => "goes first because it is in a reservation".into(),
            Advantage::Tier => {
                format!("is in partition {}, of a higher PriorityTier", rival.partition)
            }
            Advantage::Arrival => "has the same priority, and came first".into(),
            Advantage::Priority => {
                let leads = rival
                    .leads
                    .iter()
                    .map(|(factor, lead)| format!("{lead} more from {factor}"))
                    .join(", ");
                let leads = if leads.is_empty() { leads } else { format!(", with {leads}") };
                format!("has priority {} to its {}{leads}", rival.priority, self.it.priority)
            }
        };
        format!("{} {why}", phrases::job(rival.job.as_ref()))
    }
}

/// `2 GPUs and 8 CPUs`.
fn amounts(kinds: &[TresKind], tres: &Tres) -> Option<String> {
    let mut amounts = kinds.iter().map(|kind| amount(kind, tres.get(kind)));
    let last = amounts.next_back()?;
    Some(if kinds.len() > 1 { format!("{} and {last}", amounts.join(", ")) } else { last })
}

/// What a bottleneck is counted in, unless that is jobs.
pub(super) fn resource(what: &Bottleneck) -> Option<TresKind> {
    match what {
        Bottleneck::Cpus => Some(TresKind::Cpu),
        Bottleneck::Memory => Some(TresKind::Memory),
        Bottleneck::Gres(name) => Some(TresKind::gres(name, None)),
        Bottleneck::License(name) => Some(TresKind::license(name)),
        Bottleneck::Limit(limit) => limit.key.tres.clone(),
        Bottleneck::Throttle
        | Bottleneck::NoPassing
        | Bottleneck::Reservation(..)
        | Bottleneck::Withheld { .. } => None,
    }
}
