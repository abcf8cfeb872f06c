//! Who else has a claim on what a reservation would have.

use slotline_model::{Job, Node, NodeGrant, Reservation, ReservationFlag, ReservedNode};

use crate::transaction::Transaction;

/// What the other reservations that it may not overlap have of a node at the same time.
pub(super) fn reserved<'t>(
    tx: &'t Transaction,
    reservation: &Reservation,
    node: &Node,
) -> Vec<&'t ReservedNode> {
    let overlays =
        |it: &Reservation| it.has(ReservationFlag::Overlap) || it.has(ReservationFlag::Maintenance);
    let coincides = |other: &&Reservation| {
        let mut own = reservation.occurrences(tx.now);
        own.any(|own| {
            other.occurrences(own.start).next().is_some_and(|theirs| theirs.start < own.end)
        })
    };
    let rivals =
        tx.cluster.reservations.iter().filter(|it| !overlays(it) && !overlays(reservation));
    rivals.filter(coincides).flat_map(|it| &it.nodes).filter(|it| it.name == node.name).collect()
}

/// What the jobs that will still be running when it starts have of a node.
pub(super) fn granted<'j>(
    tx: &Transaction,
    reservation: &Reservation,
    node: &Node,
    holders: &'j [Job],
) -> Vec<&'j NodeGrant> {
    let heeds_jobs = !reservation.has(ReservationFlag::IgnoreJobs);
    let in_the_way = holders.iter().filter(|job| {
        let outlasts = job.expected_end(tx.now).is_some_and(|end| end > reservation.start);
        heeds_jobs && outlasts && !job.is_stopping() && job.reservation().is_none()
    });
    in_the_way.flat_map(Job::nodes).filter(|it| it.node == node.name).collect()
}
