//! Starting a job now: on idle resources if they suffice, and else by preemption.

use slotline_model::{PreemptMode, Run, Seconds, TimeLimit};

use super::order::{Lane, Turn};
use super::{Pass, rules_out_larger};
use crate::books::Grip;
use crate::fit::Placement;
use crate::placement::greatest;
use crate::preemption::{Search, Victim};
use crate::route::{Route, Want};
use crate::{Move, Size};

impl<'j> Pass<'j> {
    /// False if no job of the lane can start now; true if its smallest conceivable one could.
    pub(super) fn could_start(&mut self, lane: &Lane<'j>, priority: u32) -> bool {
        let time_min = lane.seat.job.ask.time_min.map_or(TimeLimit::Unlimited, TimeLimit::Limited);
        let least = Size { time: lane.least.time.min(time_min), ..lane.least };
        self.has_slots_to_trade(lane)
            || lane.routes(&mut self.books).all().any(|route| {
                match route.want(&self.books, least) {
                    Ok(want) => {
                        self.books.fit_at(&want, self.books.state.now).is_ok()
                            || Search::new(&mut self.books, &want, priority, &self.doomed)
                                .is_some_and(|mut it| it.is_possible())
                    }
                    Err(reason) => !rules_out_larger(&reason),
                }
            })
    }

    /// Starts the job, or one task of it, if that needs no job to end first.
    pub(super) fn try_start(&mut self, lane: &Lane<'j>, turn: &Turn) -> bool {
        let routes = lane.routes(&mut self.books);
        let favoured = routes.favoured.iter().find_map(|route| {
            // A job that did not ask for a reservation is not to be cut short by one.
            let whole =
                |it: &Placement| it.window.end - it.window.start >= turn.entry.size.time.planned();
            self.fit_now(route, turn.entry.size).filter(|(_, placement)| whole(placement))
        });
        let found = favoured
            .or_else(|| self.fit_now_or_shorter(routes.plain.as_ref().ok()?, turn.entry.size));
        found.map(|(want, placement)| self.start(&want, turn, placement)).is_some()
    }

    fn fit_now<'r>(&self, route: &'r Route, size: Size) -> Option<(Want<'r>, Placement)> {
        let want = route.want(&self.books, size).ok()?;
        let placement = self.books.fit_at(&want, self.books.state.now).ok()?;
        Some((want, placement))
    }

    /// With `--time-min`, the job takes the longest limit that lets it start.
    fn fit_now_or_shorter<'r>(
        &self,
        route: &'r Route,
        size: Size,
    ) -> Option<(Want<'r>, Placement)> {
        self.fit_now(route, size).or_else(|| {
            let (least, most) =
                (route.seat.job.ask.time_min?.minutes(), size.time.planned().minutes());
            let lasting =
                |minutes: u64| Size { time: TimeLimit::minutes(minutes.cast_signed()), ..size };
            let fits = |minutes| self.fit_now(route, lasting(minutes)).is_some();
            self.fit_now(
                route,
                lasting(greatest(least.unsigned_abs().max(1), most.unsigned_abs(), fits)?),
            )
        })
    }

    pub(super) fn start(&mut self, want: &Want, turn: &Turn, placement: Placement) {
        let (seat, job) = (&want.route.seat, turn.entry.position.id);
        let Placement { window, pieces, tres } = placement;
        let holding = self.books.holding(job, &want.route.tariff, &pieces, &tres, window);
        self.books.enter(holding, Grip::All);
        *self.started.entry(job).or_default() += 1;
        let run = Run {
            partition: seat.partition.map(|it| it.name.clone()).unwrap_or_default(),
            reservation: seat.reservation.map(|it| it.name.clone()),
            association: seat.association.map(|it| it.id),
            nodes: pieces.iter().map(|piece| piece.grant(self.books.machine.nodes)).collect(),
            tres,
            oversubscribe: seat.oversubscribe(),
            priority: turn.priority,
            backfilled: !self.quota.is_untouched(),
            started: self.books.state.now,
            ..Run::default()
        };
        self.decisions.moves.push(Move::Start { job, run: Box::new(run), time_limit: want.time });
    }

    /// Preempts for the job if that gives it room, and returns the room. Its window begins when
    /// the last job in the way will be gone.
    pub(super) fn make_room(&mut self, want: &Want, turn: &Turn) -> Option<Placement> {
        let victims =
            Search::new(&mut self.books, want, turn.priority, &self.doomed)?.cheapest()?;
        let (now, promised) = (self.books.state.now, want.route.seat.job.promised);
        if !promised && !self.is_worth_it(want, &victims) {
            return None;
        }
        for victim in victims {
            let (mode, grace_ends) = (victim.terms.mode, now + victim.terms.grace);
            if mode == PreemptMode::Suspend {
                self.books.set_grip(victim.index, Grip::AllButCpus);
                self.suspended.push(victim.index);
            } else {
                self.books.cut_short(victim.index, grace_ends);
                self.doomed.push(victim.index);
            }
            self.decisions.unsettled = true;
            let victim = self.books.holdings[victim.index].job;
            self.decisions.moves.push(Move::Preempt { victim, mode, grace_ends });
        }
        self.books.earliest(want, now)
    }

    /// Whether preempting these would start the job any sooner than waiting. A job that is overdue
    /// is planned to end at once, and that is not to be waited for.
    fn is_worth_it(&self, want: &Want, victims: &[Victim]) -> bool {
        let now = self.books.state.now;
        let Some(grace) = victims.iter().map(|victim| victim.terms.grace).max() else {
            return false;
        };
        let comes_anyway =
            |it: Placement| (now + Seconds(2)..=now + grace).contains(&it.window.start);
        grace == Seconds::ZERO || !self.books.earliest(want, now).is_some_and(comes_anyway)
    }

    /// Whether a job of this lane may hold a slot in another partition, and be in its own way.
    pub(super) fn has_slots_to_trade(&self, lane: &Lane) -> bool {
        lane.seat.job.ask.partitions.len() > 1 && !self.undecided.is_empty()
    }

    /// If the job holds slots in another partition, lets it give them up to start in this one.
    pub(super) fn trade_slots(&mut self, lane: &Lane<'j>, turn: &Turn) -> bool {
        let id = turn.entry.position.id;
        let Some(mut slots) = self.undecided.remove(&id) else { return false };
        while let Some(&slot) = slots.last() {
            let holding = self.waits[slot].holding;
            self.books.set_grip(holding, Grip::Nothing);
            if self.waits[slot].promised || !self.try_start(lane, turn) {
                self.books.set_grip(holding, Grip::All);
                break;
            }
            self.decisions.unsettled = true;
            slots.pop();
        }
        self.undecided.insert(id, slots);
        true
    }
}
