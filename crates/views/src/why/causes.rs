//! What a job that could run is short of, who has it, and who is ahead.

use std::ops::Range;

use itertools::Itertools;
use slotline_model::{Limit, Measure, Moment, Scope, Timestamp, Tres, TresKind};
use slotline_protocol::{Advantage, Bottleneck, Holding, Rival, Shortage};

use super::{Paragraph, Story};
use crate::estimates;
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
            Bottleneck::Overrun => ("A job ahead of it is kept waiting by jobs that have outlived their estimates, so only a job with a time limit may pass that one.".into(), "Not to be passed"),
            Bottleneck::Reservation { name, window, maintenance } => (self.reservation(name, window, *maintenance), ""),
            Bottleneck::Withheld { node, index, cause } => (format!("GPU {index} of {node} is {}.", phrases::withheld(cause)), ""),
            _ => (format!("It needs {needs}{}, and that much is not free for that long.", self.for_its_time()), "In the way"),
        };
        let mut items = Vec::new();
        for alike in shortage.holders.chunk_by(|one, next| one.estimate == next.estimate) {
            items.extend(alike.iter().map(|it| self.holding(it, kinds)));
            items.extend(
                alike[0].estimate.map(|it| format!("  estimate: {}", estimates::words(it))),
            );
        }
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

    /// What it would have where it is planned, or else the least that it could.
    fn needs(&self) -> &Tres {
        self.it.slot.as_ref().map_or(&self.it.job.requested, |slot| &slot.tres)
    }

    fn for_its_time(&self) -> String {
        match (self.it.job.ask.time_limit.length(), self.it.likely.estimate) {
            (Some(limit), _) => format!(" for {}", length(limit)),
            (None, Some(estimate)) => format!(" for up to {}", length(estimate.cautious)),
            (None, None) => " for an unlimited time".into(),
        }
    }

    fn holding(&self, holding: &Holding, kinds: &[TresKind]) -> String {
        let calendar = self.calendar;
        let about = |it: Moment| if it.is_estimated() { "about " } else { "" };
        let clock = |it: Moment| Some(format!("{}{}", about(it), calendar.clock(it.known()?)));
        let has = amounts(kinds, &holding.tres);
        let what = match (holding.from, has) {
            (None, Some(has)) => format!("has {has}"),
            (None, None) => "runs".into(),
            (Some(from), has) => {
                let when = clock(from).map_or("next".into(), |from| format!("from {from}"));
                format!("is to {} {when}", has.map_or("run".into(), |has| format!("have {has}")))
            }
        };
        let until = match holding.until {
            None => ", with no time limit".into(),
            Some(it) if holding.from.is_none() => {
                format!(" until {}{}", about(it), calendar.moment(it.at))
            }
            Some(it) => clock(it).map(|until| format!(" until {until}")).unwrap_or_default(),
        };
        format!("{} {what}{until}", phrases::job(holding.job.as_ref()))
    }

    fn reservation(&self, name: &str, window: &Range<Timestamp>, maintenance: bool) -> String {
        let (calendar, end) = (self.calendar, self.calendar.moment(window.end));
        let (lower, upper) = match maintenance {
            true => ("maintenance reservation", "Maintenance reservation"),
            false => ("reservation", "Reservation"),
        };
        let limitless = match self.it.job.ask.time_limit.length() {
            Some(_) => "",
            None => " Only a time limit lets a job start before a reservation.",
        };
        match (self.it.job.reservation() == Some(name), window.start > calendar.now) {
            (true, _) => {
                format!("Its reservation, {name}, opens at {}.", calendar.moment(window.start))
            }
            (false, true) => format!(
                "It would run into {lower} {name}, which has nodes that it could use from {} until {end}.{limitless}",
                calendar.clock(window.start)
            ),
            (false, false) => format!("{upper} {name} has nodes that it could use, until {end}."),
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
            Advantage::Overdue => "goes first because it has waited so long".into(),
            Advantage::Shorter => "goes first because it is likely to be no longer".into(),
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
        | Bottleneck::Overrun
        | Bottleneck::Reservation { .. }
        | Bottleneck::Withheld { .. } => None,
    }
}
