//! Heterogeneous jobs. Their components have one turn, that of the last of them in the order, and
//! start or hold slots at one time. One whose components are not all in the queue holds nothing.

use std::cmp::Reverse;
use std::collections::HashMap;

use itertools::Itertools;
use slotline_model::{JobId, Timestamp};

use super::Pass;
use super::order::{Subqueue, Turn};
use crate::fit::{Obstacle, Placement};
use crate::planner::{Extent, Planner};
use crate::route::{Demand, Route};

/// A component, in each of its partitions.
pub(super) struct Component<'a, 'j> {
    pub turn: Turn,
    pub subqueues: &'a [Subqueue<'j>],
}

/// The components whose turns have come, by their leaders.
#[derive(Default)]
pub(super) struct Arrivals<'a, 'j>(HashMap<JobId, Vec<Component<'a, 'j>>>);

impl<'a, 'j> Arrivals<'a, 'j> {
    /// Gives all the components of the turn's job, once, when it is the last of them to come.
    pub(super) fn note(
        &mut self,
        subqueues: &'a [Subqueue<'j>],
        turn: Turn,
    ) -> Option<&[Component<'a, 'j>]> {
        let own = &subqueues[turn.subqueue];
        let (job, het) = (own.policy.job, own.policy.job.het?);
        let arrived = self.0.entry(het.leader).or_default();
        if arrived.iter().any(|it| it.turn.entry.position.id == job.id) {
            return None;
        }
        // A job's subqueues lie side by side.
        let is_own = |it| it == (own.policy.qos_name, own.partition);
        let mut alternatives =
            job.ask.qoses().cartesian_product(job.ask.partitions.iter().map(String::as_str));
        let first = turn.subqueue - alternatives.position(is_own)?;
        arrived.push(Component { turn, subqueues: &subqueues[first..][..job.ask.alternatives()] });
        (arrived.len() == het.size as usize).then_some(arrived)
    }
}

/// What a component needs in one of its partitions.
#[derive(Clone)]
pub(super) struct Choice<'a, 'j> {
    pub subqueue: &'a Subqueue<'j>,
    pub route: &'a Route<'j>,
    pub demand: Demand<'a>,
    pub turn: Turn,
}

/// A place for each component, in the order of their ids.
pub(super) type Places<'a, 'j> = Vec<(Choice<'a, 'j>, Placement)>;

impl<'j> Pass<'j> {
    pub(super) fn take_joint_turn(&mut self, components: &[Component<'_, 'j>]) {
        let now = self.planner.state.now;
        let subqueues = || components.iter().flat_map(|it| it.subqueues);
        self.planner.show_guards(subqueues().any(Subqueue::has_no_limit));
        let Some(choices) = self.choices(components) else { return };
        if let Some(places) = self.fit_together(&choices, now) {
            return places.into_iter().for_each(|(it, at)| self.start(&it.demand, &it.turn, at));
        }
        let holds = choices.iter().all(|it| self.quota.allows(it[0].route, &it[0].turn));
        let wanted = holds || subqueues().any(Subqueue::is_focus);
        let Some(places) = wanted.then(|| self.earliest_together(&choices, now)).flatten() else {
            return;
        };
        // Asked of all first, since no component is behind another.
        let reason = |(Choice { subqueue, demand, .. }, _): &(Choice, _)| {
            let obstacle = self.planner.fit_at(demand, now).err().unwrap_or(Obstacle::Nodes);
            let behind = self.contested.contains(&subqueue.line());
            (self.planner.reason(demand, &obstacle, behind), obstacle)
        };
        let reasons = places.iter().map(reason).collect_vec();
        let waiting = places.into_iter().zip(reasons).collect_vec();
        for ((it, place), (reason, obstacle)) in &waiting {
            if it.subqueue.is_focus() {
                self.note_those_ahead(it.subqueue, &it.turn);
                self.diagnose(it.subqueue, it.route, &it.demand, &it.turn, obstacle, reason);
                let slot = self.slot(it.turn.entry.position.id, it.subqueue.partition, place);
                if let Some(diagnosis) = &mut self.diagnosis {
                    (diagnosis.outlook.slot, diagnosis.holds_slot) = (Some(slot), holds);
                }
            }
        }
        for ((it, place), (reason, _)) in waiting.into_iter().filter(|_| holds) {
            self.guard(it.subqueue, &it.demand, &it.turn, &place, &reason);
            self.hold(it.subqueue, it.route, &it.turn, place, reason, false);
            self.quota.take(it.route);
        }
    }

    /// For each component, its partitions that could run it, the best first. None if one has none.
    /// Those with least choice come first, so that the others do not take their room.
    pub(super) fn choices<'a>(
        &mut self,
        components: &[Component<'a, 'j>],
    ) -> Option<Vec<Vec<Choice<'a, 'j>>>> {
        let mut all = Vec::with_capacity(components.len());
        for &Component { turn, subqueues } in components {
            let choice = |subqueue: &'a Subqueue<'j>| {
                let route = subqueue.routes(&mut self.planner).plain.as_ref().ok()?;
                let turn = Turn { priority: subqueue.priority(&self.planner, &turn.entry), ..turn };
                let demand = subqueue.demand(&self.planner, route, &turn).ok()?;
                Some(Choice { subqueue, route, demand, turn })
            };
            let mut own = subqueues.iter().filter_map(choice).collect_vec();
            own.sort_by_key(|it| Reverse((it.subqueue.precedence, it.turn.priority)));
            all.push(Some(own).filter(|own| !own.is_empty())?);
        }
        all.sort_by_key(|own| {
            let Choice { route, demand, turn, .. } = &own[0];
            let wants_devices = route.policy.shape.gres().next().is_some();
            let freedom = (route.required.is_empty(), route.nodes.len(), !wants_devices);
            (freedom, Reverse(demand.least.cpus), turn.entry.position.id)
        });
        Some(all)
    }

    /// Places every component at exactly this time, each beside those before it.
    fn fit_together<'a>(
        &mut self,
        choices: &[Vec<Choice<'a, 'j>>],
        start: Timestamp,
    ) -> Option<Places<'a, 'j>> {
        let place = |planner: &mut Planner, own: &Vec<Choice<'a, 'j>>| {
            let (choice, place) =
                own.iter().find_map(|it| Some((it, planner.fit_at(&it.demand, start).ok()?)))?;
            let (id, window) = (choice.turn.entry.position.id, place.window.clone());
            let holding =
                planner.holding(id, &choice.route.counters, &place.pieces, &place.tres, window);
            planner.enter(holding, Extent::All);
            Some((choice.clone(), place))
        };
        let places: Option<Places> =
            self.planner.try_out(|planner| choices.iter().map(|own| place(planner, own)).collect());
        Some(places?.into_iter().sorted_by_key(|it| it.0.turn.entry.position.id).collect())
    }

    /// It leaps to the first time at which each component would fit alone, and tries them together.
    pub(super) fn earliest_together<'a>(
        &mut self,
        choices: &[Vec<Choice<'a, 'j>>],
        mut from: Timestamp,
    ) -> Option<Places<'a, 'j>> {
        while from < Timestamp::NEVER {
            let alone = |it: &Choice| Some(self.planner.earliest(&it.demand, from)?.window.start);
            let mut each = choices.iter().map(|own| own.iter().filter_map(alone).min());
            let start = each.try_fold(from, |last, next| Some(last.max(next?)))?;
            if start > from {
                from = start;
            } else if let Some(places) = self.fit_together(choices, start) {
                return Some(places);
            } else {
                from = self.planner.timeline.next_end(start);
            }
        }
        None
    }
}
