//! A reservation as it is shown.

use std::ops::Deref;

use itertools::Itertools;
use slotline_model::{Access, DeviceGrant, Reservation, ReservationFlag, Tres, TresKind};
use slotline_protocol::ClusterView;
use slotline_syntax::hostlist;

use super::context::ListingContext;

/// Each flag under the name that is printed, and then under any others that may be typed.
pub const RESERVATION_FLAGS: &[(&str, ReservationFlag)] = {
    use ReservationFlag::*;
    &[
        ("MAINT", Maintenance),
        ("FLEX", Flex),
        ("OVERLAP", Overlap),
        ("IGNORE_JOBS", IgnoreJobs),
        ("HOURLY", Hourly),
        ("DAILY", Daily),
        ("WEEKDAY", Weekday),
        ("WEEKEND", Weekend),
        ("WEEKLY", Weekly),
        ("SPEC_NODES", SpecificNodes),
        ("ALL_NODES", AllNodes),
        ("ANY_NODES", AnyNodes),
        ("STATIC", Static),
        ("PART_NODES", PartitionNodes),
        ("PURGE_COMP", PurgeWhenDone),
        ("NO_HOLD_JOBS_AFTER_END", NoHoldJobsAfter),
        ("MAGNETIC", Magnetic),
        ("USER_DELETE", UserDelete),
        ("MAINTENANCE", Maintenance),
        ("LICENSE_ONLY", AnyNodes),
        ("STATIC_ALLOC", Static),
    ]
};

#[derive(Clone, Copy)]
pub struct ReservationInfo<'a> {
    reservation: &'a Reservation,
    context: &'a ListingContext,
}

/// What a reservation has of one node.
pub struct ReservedPart<'a> {
    pub node: &'a str,
    pub cpus: u32,
    pub cores: u32,
    pub whole: bool,
    pub gpus: &'a [DeviceGrant],
}

impl Deref for ReservationInfo<'_> {
    type Target = Reservation;

    fn deref(&self) -> &Reservation {
        self.reservation
    }
}

impl<'a> ReservationInfo<'a> {
    pub fn new(reservation: &'a Reservation, context: &'a ListingContext) -> Self {
        Self { reservation, context }
    }

    pub fn parts(&self) -> impl Iterator<Item = ReservedPart<'a>> {
        self.reservation.nodes.iter().filter_map(|reserved| {
            let node = self.context.config.node(&reserved.name)?;
            let (cpus, whole) =
                (reserved.cpus.unwrap_or(node.usable_cpus()), reserved.cpus.is_none());
            let (cores, gpus) = (cpus / node.cpus_per_core(), &reserved.gpus[..]);
            Some(ReservedPart { node: &node.name, cpus, cores, whole, gpus })
        })
    }

    pub fn cores(&self) -> u32 {
        self.parts().map(|part| part.cores).sum()
    }

    pub fn node_list(&self) -> String {
        hostlist::fold(self.nodes.iter().map(|node| &node.name))
    }

    pub fn flag_names(&self) -> Vec<&'static str> {
        let name = |flag| RESERVATION_FLAGS.iter().find(|(_, own)| own == flag).map(|it| it.0);
        self.flags.iter().filter_map(name).collect()
    }

    pub fn license_list(&self) -> String {
        self.licenses.iter().map(|(name, count)| format!("{name}:{count}")).join(",")
    }

    pub fn tres(&self) -> String {
        let cpus = self.parts().map(|part| u64::from(part.cpus)).sum();
        let named = self.licenses.iter().map(|(name, &count)| (TresKind::license(name), count));
        let mut tres = Tres { cpus, named: named.collect(), ..Tres::default() };
        let gpus = self.parts().flat_map(|part| part.gpus);
        gpus.for_each(|gpu| tres.add_gres(&gpu.name, gpu.kind.as_deref(), gpu.count));
        self.context.tres(&tres)
    }
}

/// Both lists as one, with `-` before each name that is denied.
pub fn signed(access: &Access) -> String {
    let denied = access.deny.iter().map(|name| format!("-{name}"));
    access.allow.iter().cloned().chain(denied).join(",")
}

/// How many of a license there are, how many jobs have, and how many are reserved just now.
pub(crate) fn license_counts(
    name: &str,
    context: &ListingContext,
    cluster: &ClusterView,
) -> (u64, u64, u64) {
    let active = cluster.reservations.iter().filter(|it| it.is_active(context.now));
    let [total, used] = [&context.config.licenses, &cluster.licenses_used]
        .map(|counts| counts.get(name).copied().unwrap_or(0));
    (total, used, active.filter_map(|it| it.licenses.get(name)).sum())
}
