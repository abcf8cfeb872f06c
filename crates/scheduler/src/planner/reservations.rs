//! Reservations on the timeline.

use itertools::Itertools;
use slotline_model::{Reservation, Timestamp};

use super::Planner;
use super::counters::{CPU, Key};
use crate::timeline::{Claim, Sum, Window};

impl<'s> Planner<'s> {
    /// All windows go in by time, so that each is added at the timeline's end and moves nothing.
    pub(super) fn enter_reservations(&mut self) {
        let (reservations, now) = (&self.state.cluster.reservations, self.state.now);
        let claims = reservations.iter().map(|it| self.claims_of(it)).collect_vec();
        let each = reservations.iter().zip(&claims).map(|(reservation, claims)| {
            windows(reservation, now).into_iter().map(move |window| (window, claims))
        });
        for (window, claims) in each.kmerge_by(|one, other| one.0.start < other.0.start) {
            self.timeline.add(claims, &[], &window);
        }
    }

    /// Gives it counters of its own, and says what it takes from the rest.
    fn claims_of(&mut self, reservation: &'s Reservation) -> Vec<Claim> {
        let mut cpus = vec![0; self.machine.nodes.len()];
        let mut claims = self.claims_on_reserved_gpus(reservation);
        for reserved in &reservation.nodes {
            let Some(node) = self.machine.node(&reserved.name) else { continue };
            let all = self.machine.nodes[node].usable_cpus();
            cpus[node] = reserved.cpus.map_or(all, |some| some.min(all));
            let counter =
                *self.nodes[node].unreserved.get_or_insert_with(|| self.timeline.levels(1));
            claims.push(Claim { counter, amount: u64::from(cpus[node]) * CPU, capacity: u64::MAX });
        }
        for (name, &amount) in &reservation.licenses {
            let counter = self.counter(Key::License(name.clone()), Sum::default());
            claims.push(Claim { counter, amount, capacity: u64::MAX });
        }
        self.reserved.insert(&reservation.name, (self.timeline.levels(cpus.len()), cpus.into()));
        claims
    }
}

fn windows(reservation: &Reservation, now: Timestamp) -> Vec<Window> {
    let mut windows = reservation.occurrences(now).collect_vec();
    // Else a job too long for the gaps would be planned for after the last that is known.
    if let [_, .., last] = &mut windows[..] {
        last.end = Timestamp::NEVER;
    }
    windows
}
