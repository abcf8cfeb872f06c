//! An explanation for programs. Times are seconds since the epoch.

use serde_json::{Value, json};
use slotline_formats::wording::{self, status};
use slotline_model::{JobState, Moment, Reason};
use slotline_protocol::{Bottleneck, Holding, JobTag, Rival, Shortage, Suggestion};
use slotline_syntax::job_ref;

use super::causes::resource;
use super::events;
use super::{Story, WIDTH};
use crate::{estimates, phrases};

impl Story<'_> {
    pub fn json(&self) -> Value {
        let (it, job) = (self.it, &self.it.job);
        let slot =
            it.slot.as_ref().filter(|slot| job.run.is_none() && slot.start.known().is_some());
        let limit = match &it.reason {
            Some(Reason::Limit(limit)) => {
                json!({ "name": phrases::limit(limit), "set_by": it.setter.as_ref().map(phrases::setter) })
            }
            _ => Value::Null,
        };
        json!({
            "job": JobTag { id: job_ref::of(job), name: job.name.clone(), user: job.owner.name.clone() },
            "now": self.calendar.now,
            "state": status::of(job.state.status()).name,
            "reason": wording::reason(job, it.reason.as_ref().filter(|_| job.state == JobState::Pending)),
            "limit": limit,
            "priority": it.priority,
            "expected_start": slot.map(|slot| slot.start.at),
            "start_is_estimate": slot.is_some_and(|slot| slot.start.is_estimated()),
            "likely_start": it.likely.start,
            "likely_end": it.likely.end,
            "estimate": estimates::json(it.likely.estimate),
            "array_end": it.array_end.and_then(|(planned, _)| planned.known()),
            "likely_array_end": it.array_end.and_then(|(_, likely)| likely),
            "expected_nodes": slot.map(|slot| slot.nodes.iter().map(|it| &it.node).collect::<Vec<_>>()),
            "holds_slot": it.holds_slot,
            "blockers": it.shortages.iter().map(blocker).collect::<Vec<_>>(),
            "jobs_ahead": it.jobs_ahead,
            "ahead": it.rivals.iter().map(rival).collect::<Vec<_>>(),
            "suggestions": it.suggestions.iter().map(|it| self.suggested(it)).collect::<Vec<_>>(),
            "events": events::json(&it.events),
            "text": self.text(WIDTH),
        })
    }

    fn suggested(&self, it: &Suggestion) -> Value {
        json!({ "command": self.command(&it.remedy), "expected_start": it.start, "preempts": it.victims })
    }
}

fn blocker(shortage: &Shortage) -> Value {
    let resource = resource(&shortage.what);
    let (kind, name) = match &shortage.what {
        Bottleneck::Limit(limit) => ("limit", Some(phrases::limit(limit))),
        Bottleneck::Reservation { name, .. } => ("reservation", Some(name.clone())),
        Bottleneck::Throttle => ("array_throttle", None),
        Bottleneck::Overrun => ("overrun", None),
        Bottleneck::NoPassing => ("no_backfill", None),
        Bottleneck::Withheld { node, index, .. } => {
            ("withheld_gpu", Some(format!("{node}:{index}")))
        }
        _ => ("resource", resource.as_ref().map(ToString::to_string)),
    };
    let holder = |it: &Holding| {
        let amount = resource.as_ref().map_or(1, |kind| it.tres.get(kind));
        let [from, until] = [it.from, it.until].map(|time| time.and_then(Moment::known));
        let estimate = estimates::json(it.estimate);
        json!({ "job": it.job, "amount": amount, "from": from, "until": until, "estimate": estimate })
    };
    let holders: Vec<_> = shortage.holders.iter().map(holder).collect();
    json!({ "kind": kind, "name": name, "holders": holders, "more_holders": shortage.more_holders })
}

fn rival(it: &Rival) -> Value {
    let leads: serde_json::Map<_, _> =
        it.leads.iter().map(|(name, lead)| (name.clone(), json!(lead))).collect();
    json!({ "job": it.job, "priority": it.priority, "by": format!("{:?}", it.by).to_lowercase(), "leads": leads })
}
