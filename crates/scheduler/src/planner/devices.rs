//! What a job or a reservation claims of one device.

use slotline_model::{GPU, Reservation, ReservationFlag};

use super::Planner;
use super::counters::JobCounters;
use crate::machine::{Machine, NodeIndex};
use crate::placement::{Piece, devices};
use crate::timeline::Claim;

/// The GPUs that a job's reservation has.
pub(super) struct ReservedGpus {
    /// Each one's node, and its place there.
    places: Vec<(NodeIndex, usize)>,
    /// Its jobs may use others too.
    flexible: bool,
}

impl ReservedGpus {
    /// None if it names no GPUs. Its jobs then compete for them as any job does.
    pub(super) fn of(reservation: &Reservation, machine: &Machine) -> Option<Self> {
        let mut named = reservation.nodes.iter().filter(|it| !it.gpus.is_empty()).peekable();
        named.peek()?;
        let named = named.filter_map(|it| Some((machine.node(&it.name)?, &it.gpus)));
        let places = named.flat_map(|(node, gpus)| {
            gpus.iter().filter_map(move |gpu| Some((node, machine.nodes[node].device(gpu)?)))
        });
        Some(Self { places: places.collect(), flexible: reservation.has(ReservationFlag::Flex) })
    }
}

impl Planner<'_> {
    /// On the device itself and, unless the job's reservation has it, on what reservations leave.
    /// A device that the job may not have has no capacity.
    pub(crate) fn device_claims(
        &self,
        counters: &JobCounters,
        node: NodeIndex,
        place: usize,
        amount: u64,
    ) -> impl Iterator<Item = Claim> + use<> {
        let (of_node, device) = (&self.nodes[node], &self.machine.nodes[node].devices[place]);
        let reserved = counters.reserved_gpus.as_ref().filter(|_| device.name == GPU);
        let is_own = reserved.is_some_and(|it| it.places.contains(&(node, place)));
        let is_barred =
            of_node.withheld.contains(&place) || !is_own && reserved.is_some_and(|it| !it.flexible);
        let capacity = if is_barred { 0 } else { devices::capacity(device) };
        let unreserved = of_node.first_unreserved_device.filter(|_| !is_own);
        let firsts = [of_node.first_device].into_iter().chain(unreserved);
        firsts.map(move |first| Claim { counter: first.nth(place), amount, capacity })
    }

    pub(super) fn claims_on_devices(
        &self,
        counters: &JobCounters,
        piece: &Piece,
    ) -> impl Iterator<Item = Claim> {
        let devices = &self.machine.nodes[piece.node].devices;
        piece.devices.iter().filter(|it| !devices[it.device].no_consume).flat_map(|it| {
            self.device_claims(counters, piece.node, it.device, it.amount(&devices[it.device]))
        })
    }

    pub(super) fn claims_on_reserved_gpus(&mut self, reservation: &Reservation) -> Vec<Claim> {
        let reserved = ReservedGpus::of(reservation, &self.machine);
        let claim = |(node, place): (NodeIndex, usize)| {
            let all = &self.machine.nodes[node].devices;
            let first = &mut self.nodes[node].first_unreserved_device;
            let counter = first.get_or_insert_with(|| self.timeline.levels(all.len())).nth(place);
            Claim { counter, amount: devices::capacity(&all[place]), capacity: u64::MAX }
        };
        reserved.into_iter().flat_map(|it| it.places).map(claim).collect()
    }
}
