//! The queue in outline, which is quick however many alike jobs wait.

use slotline_scheduler::{Depth, Entry};
use slotline_store as store;

use crate::ledger::jobs::{passes_but_for_name, wanted};
use crate::ledger::{Caller, Ledger, Result};
use slotline_protocol::{Family, ListJobs, Member, Outline, OutlineQueue};

impl Ledger<'_> {
    pub(in crate::ledger) fn outline_queue(
        &mut self,
        caller: &Caller,
        OutlineQueue { jobs: request, starts }: &OutlineQueue,
    ) -> Result<Outline> {
        let ListJobs { filter, unplanned, .. } = request;
        let depth = (!unplanned).then_some(if *starts { Depth::Starts } else { Depth::Reasons });
        if !filter.ids.is_empty() || !filter.wckeys.is_empty() {
            return Ok(Outline {
                list: self.list_to_depth(caller, request, depth)?,
                families: Vec::new(),
            });
        }
        let (mut families, mut jobs) = self.tx.outline_since(self.listed_since(filter))?;
        jobs.retain(|job| self.may_see(caller, job) && wanted(filter, job));
        families.retain_mut(|store::Family { model, members }| {
            members.retain(|(_, name)| filter.names.is_empty() || filter.names.contains(name));
            self.may_see(caller, model)
                && passes_but_for_name(filter, model)
                && filter.admits(model.state.status())
        });

        let holders = self.tx.holders()?;
        let members = families
            .iter()
            .flat_map(|family| family.members.iter().map(|&(entry, _)| (&family.model, entry)));
        let now = self.now;
        let whole = jobs.iter().filter(|job| job.is_queued(now));
        let entries = members.chain(whole.map(|job| (job, Entry::of(job))));
        let mut prospects = self.prospects(&holders, entries, depth)?.into_iter();

        let mut member = |(entry, name): (Entry, String)| {
            let prospect = prospects.next()?;
            Some(Member { id: entry.position.id, name, time_limit: entry.size.time, prospect })
        };
        let family = |store::Family { model, members }| Family {
            model,
            members: members.into_iter().filter_map(&mut member).collect(),
        };
        let families = families.into_iter().map(family).collect();
        Ok(Outline { list: self.job_list(jobs, prospects, &holders, request.steps)?, families })
    }
}
