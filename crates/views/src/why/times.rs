//! When a job will start and end, and what that rests on.

use slotline_model::{JobState, Slot, TimeLimit};
use slotline_syntax::hostlist;

use super::{Paragraph, Story};
use crate::estimates;

impl Story<'_> {
    pub(super) fn times(&self) -> Option<Paragraph> {
        let start = (self.it.job.state == JobState::Pending).then(|| self.start()).flatten();
        let array_end =
            self.it.array_end.and_then(|end| estimates::ending("The array", self.calendar, end));
        let sentences = Vec::from_iter([start, self.run_time(), array_end].into_iter().flatten());
        (!sentences.is_empty()).then(|| sentences.join(" ").into())
    }

    fn start(&self) -> Option<String> {
        let Some(slot) = &self.it.slot else {
            let never =
                "It does not fit anywhere in the plan, so it has no start and holds nothing up.";
            return (!self.it.shortages.is_empty()).then(|| never.into());
        };
        let likely = estimates::beside(slot.start, self.it.likely.start);
        let likely = likely.map(|at| self.calendar.moment(at));
        Some(match (slot.start.known(), likely) {
            (None, None) => {
                "No start can be foreseen, because it waits for a job that has no time \
                             limit and no estimate. It starts when that ends."
                    .into()
            }
            (None, Some(likely)) => format!("It is likely to start at about {likely}."),
            (Some(_), None) => self.planned_start(slot),
            (Some(_), Some(likely)) => format!(
                "{} If jobs with limits take only their estimated time, it starts at about {likely}.",
                self.planned_start(slot)
            ),
        })
    }

    fn planned_start(&self, slot: &Slot) -> String {
        let (job, nodes) = (&self.it.job, hostlist::fold(slot.nodes.iter().map(|it| &it.node)));
        let about = if slot.start.is_estimated() { "about " } else { "" };
        let start = format!("{about}{} on {nodes}", self.calendar.moment(slot.start.at));
        match self.it.holds_slot {
            true if job.promised => {
                format!("Jobs are being preempted for it. It starts by {start}.")
            }
            true if slot.start.is_estimated() => {
                format!("It is likely to start at {start}, by the estimates of the jobs before it.")
            }
            true => format!("It is planned to start at {start}, or sooner if jobs end early."),
            false if job.is_queued(self.calendar.now) => format!(
                "It would fit at {start}, but holds no slot in the plan, so other jobs may take that room."
            ),
            false => format!("If all goes well it starts at {start}. Until then it holds nothing."),
        }
    }

    fn run_time(&self) -> Option<String> {
        let (job, likely) = (&self.it.job, self.it.likely);
        let Some(estimate) = likely.estimate else {
            let held_back =
                job.ask.time_limit == TimeLimit::Unlimited && !self.it.rivals.is_empty();
            let rule = "With no time limit and no estimate, it passes no job that it could delay.";
            return held_back.then(|| rule.into());
        };
        let subject = if job.count() > 1 { "Each task's" } else { "Its" };
        let end = likely.end.filter(|_| job.count() == 1).map(|at| self.calendar.moment(at));
        let end =
            end.map(|end| format!(" It is likely to end at about {end}.")).unwrap_or_default();
        Some(format!("{subject} estimated run time is {}.{end}", estimates::words(estimate)))
    }
}
