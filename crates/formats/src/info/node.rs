//! A node as it is shown: its state, and its generic resources.

use std::ops::Deref;

use itertools::Itertools;
use owo_colors::AnsiColors;
use slotline_model::{
    Device, DeviceGrant, Node, Reservation, ReservationFlag, TaskSet, Timestamp, Tres, Withheld,
};
use slotline_protocol::{ClusterView, NodeView};
use slotline_syntax::{array, size};

use super::context::ListingContext;

/// In the order of Slurm's numbers for them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Activity {
    Down,
    Idle,
    Allocated,
    Mixed,
}

#[derive(Clone, Copy)]
pub struct NodeInfo<'a> {
    pub node: &'a Node,
    pub view: &'a NodeView,
    /// Its place in the cluster's order.
    pub place: usize,
    /// The reservation that has all of it just now.
    pub reservation: Option<&'a Reservation>,
}

impl Deref for NodeInfo<'_> {
    type Target = Node;

    fn deref(&self) -> &Node {
        self.node
    }
}

impl<'a> NodeInfo<'a> {
    pub fn all(context: &'a ListingContext, cluster: &'a ClusterView) -> Vec<Self> {
        let active: Vec<_> =
            cluster.reservations.iter().filter(|it| it.is_active(context.now)).collect();
        let listed = |(place, (node, view)): (usize, (&'a Node, _))| {
            let has = |it: &&Reservation| {
                it.nodes.iter().any(|it| it.name == node.name && it.cpus.is_none())
            };
            let reservation = active
                .iter()
                .copied()
                .filter(has)
                .max_by_key(|it| it.has(ReservationFlag::Maintenance));
            Self { node, view, place, reservation }
        };
        context.config.nodes.iter().zip(&cluster.nodes).enumerate().map(listed).collect()
    }

    /// Allocated, idle, other and in all. `count` gives a node's busy part and its whole.
    pub(crate) fn count_states(nodes: &[Self], count: impl Fn(&Self) -> (u32, u32)) -> [u64; 4] {
        let mut sums = [0; 4];
        for node in nodes {
            let (busy, all) = count(node);
            sums[0] += u64::from(busy);
            sums[if node.view.outage.is_some() { 2 } else { 1 }] +=
                u64::from(all.saturating_sub(busy));
            sums[3] += u64::from(all);
        }
        sums
    }

    pub fn hostname(&self) -> &str {
        self.node.hostname.as_ref().unwrap_or(&self.node.name)
    }

    pub fn address(&self) -> &str {
        self.node.address.as_deref().unwrap_or(self.hostname())
    }

    pub fn partitions<'s>(&self, context: &'s ListingContext) -> impl Iterator<Item = &'s str> {
        let own = context.config.partitions.iter().filter(|it| it.nodes.contains(&self.name));
        own.map(|partition| partition.name.as_str())
    }

    /// When a node went idle is not kept, so an idle one gives the time that it was configured.
    pub(crate) fn last_busy(&self, context: &ListingContext, cluster: &ClusterView) -> Timestamp {
        if self.is_busy() { context.now } else { cluster.configured }
    }

    pub(crate) fn configured_tres(&self) -> Tres {
        let all = self.node.tres();
        Tres { nodes: 0, billing: all.cpus, ..all }
    }

    pub(crate) fn allocated_tres(&self) -> Tres {
        let (cpus, memory) = (self.view.cpus.into(), self.view.memory.0);
        let mut tres = Tres { cpus, memory, ..Tres::default() };
        for grant in &self.view.devices {
            let name = grant.shares.as_ref().unwrap_or(&grant.name);
            tres.add_gres(name, grant.kind.as_deref(), grant.count);
        }
        tres
    }

    pub fn activity(&self) -> Activity {
        match &self.view.outage {
            Some(outage) if outage.down => Activity::Down,
            _ if self.view.jobs == 0 => Activity::Idle,
            _ if self.view.cpus >= self.usable_cpus() => Activity::Allocated,
            _ => Activity::Mixed,
        }
    }

    pub fn is_busy(&self) -> bool {
        matches!(self.activity(), Activity::Allocated | Activity::Mixed)
    }

    pub fn drains(&self) -> bool {
        self.view.outage.as_ref().is_some_and(|outage| !outage.down)
    }

    pub fn in_maintenance(&self) -> bool {
        self.reservation.is_some_and(|it| it.has(ReservationFlag::Maintenance))
    }

    /// What sinfo sorts states by.
    pub(crate) fn rank(&self) -> u32 {
        let flags = [
            self.in_maintenance(),
            self.view.completing,
            self.drains(),
            self.reservation.is_some(),
        ];
        flags.into_iter().fold(0, |rank, flag| rank << 1 | u32::from(flag)) << 2
            | self.activity() as u32
    }

    /// The one word for its state, short or long, and its colour.
    pub fn state(&self, long: bool) -> (String, AnsiColors) {
        use AnsiColors::{Blue, Cyan, Green, Magenta, Red, Yellow};
        let (short_word, long_word, tint) = match self.activity() {
            Activity::Down => ("down", "down", Red),
            Activity::Idle if self.drains() => ("drain", "drained", Red),
            _ if self.drains() => ("drng", "draining", Yellow),
            _ if self.view.completing => ("comp", "completing", Cyan),
            Activity::Idle if self.in_maintenance() => return ("maint".into(), Magenta),
            Activity::Idle if self.reservation.is_some() => ("resv", "reserved", Magenta),
            Activity::Idle => ("idle", "idle", Green),
            Activity::Allocated => ("alloc", "allocated", Blue),
            Activity::Mixed => ("mix", "mixed", Cyan),
        };
        let mark = if self.in_maintenance() { "$" } else { "" };
        (format!("{}{mark}", if long { long_word } else { short_word }), tint)
    }

    /// `IDLE+DRAIN`.
    pub(crate) fn whole_state(&self) -> String {
        let flags = [
            (self.view.completing, "COMPLETING"),
            (self.drains(), "DRAIN"),
            (self.in_maintenance(), "MAINTENANCE"),
            (self.reservation.is_some(), "RESERVED"),
        ];
        let base = ["DOWN", "IDLE", "ALLOCATED", "MIXED"][self.activity() as usize];
        std::iter::once(base).chain(flags.iter().filter(|it| it.0).map(|it| it.1)).join("+")
    }

    /// Its devices in groups of one name and type, with the label of each group.
    fn device_groups(&self) -> Vec<(String, Vec<&'a Device>)> {
        let label = |device: &Device| labelled(&device.name, &device.kind);
        let labels = self.node.devices.iter().map(label).unique();
        labels
            .map(|of| (of.clone(), self.node.devices.iter().filter(|it| label(it) == of).collect()))
            .collect()
    }

    /// The devices that can be shared, in groups by the name and type of their shares.
    fn share_groups(&self) -> Vec<(String, Vec<(&'a Device, u64)>)> {
        let shared = self.node.devices.iter().filter_map(|device| {
            let shares = device.shares.as_ref()?;
            let kind = device.kind.clone().filter(|_| shares.typed);
            Some((labelled(&shares.name, &kind), (device, shares.count)))
        });
        shared.into_group_map().into_iter().sorted_by(|a, b| a.0.cmp(&b.0)).collect()
    }

    /// `gpu:a100:2,shard:8`.
    pub fn gres(&self) -> String {
        let whole = self
            .device_groups()
            .into_iter()
            .map(|(label, all)| (label, all.iter().map(|it| it.count).sum()));
        let shared = self
            .share_groups()
            .into_iter()
            .map(|(label, all)| (label, all.iter().map(|it| it.1).sum()));
        whole
            .chain(shared)
            .map(|(label, count): (String, u64)| format!("{label}:{}", size::write_count(count)))
            .join(",")
    }

    fn used(&self, device: &Device, in_shares: bool) -> u64 {
        let grants = self
            .view
            .devices
            .iter()
            .filter(|it| it.is_of(device) && it.shares.is_some() == in_shares);
        if device.no_consume { 0 } else { grants.map(|grant| grant.count).sum() }
    }

    /// `gpu:1(IDX:1),shard:4(4/4,-/4)`.
    pub(crate) fn gres_used(&self) -> String {
        let whole = self.device_groups().into_iter().map(|(label, all)| {
            let count: u64 = all.iter().map(|device| self.used(device, false)).sum();
            let taken = all.iter().filter(|device| self.used(device, false) > 0);
            match all.iter().all(|device| device.count == 1) {
                true => format!(
                    "{label}:{count}{}",
                    indices(taken.map(|device| device.index).collect())
                ),
                false => format!("{label}:{count}"),
            }
        });
        let shared = self.share_groups().into_iter().map(|(label, all)| {
            let count: u64 = all.iter().map(|(device, _)| self.used(device, true)).sum();
            let each = all.iter().map(|(device, shares)| match self.used(device, false) {
                0 => format!("{}/{shares}", self.used(device, true)),
                _ => format!("-/{shares}"),
            });
            format!("{label}:{count}({})", each.format(","))
        });
        whole.chain(shared).join(",")
    }

    /// Its GPUs that are drained or do not work, as `gpu:1(IDX:2)`.
    pub(crate) fn gres_drained(&self) -> String {
        let out = self.view.withheld.iter().filter(|it| !matches!(it.1, Withheld::Outsiders(_)));
        let gpus = self.node.gpus().filter(|gpu| out.clone().any(|it| it.0 == gpu.index));
        let listed = Self::granted(gpus.map(Device::grant).collect_vec().iter(), true);
        if listed.is_empty() { "N/A".into() } else { listed }
    }

    /// Devices that were granted, as `gpu:2`, or `with_indices` as `gpu:2(IDX:1-2)`.
    pub(crate) fn granted<'g>(
        grants: impl Iterator<Item = &'g DeviceGrant>,
        with_indices: bool,
    ) -> String {
        let label = |grant: &&DeviceGrant| {
            labelled(grant.shares.as_ref().unwrap_or(&grant.name), &grant.kind)
        };
        let groups = grants.into_group_map_by(label).into_iter().sorted_by(|a, b| a.0.cmp(&b.0));
        let item = |(label, all): (String, Vec<&DeviceGrant>)| {
            if with_indices && all.iter().any(|it| it.count > 1 && it.shares.is_none()) {
                return format!("{label}(CNT:{})", all.iter().map(|it| it.count).sum::<u64>());
            }
            let places =
                with_indices.then(|| indices(all.iter().map(|grant| grant.index).collect()));
            format!(
                "{label}:{}{}",
                all.iter().map(|it| it.count).sum::<u64>(),
                places.unwrap_or_default()
            )
        };
        groups.map(item).join(",")
    }
}

fn labelled(name: &str, kind: &Option<String>) -> String {
    kind.as_ref().map_or_else(|| name.into(), |kind| format!("{name}:{kind}"))
}

fn indices(taken: TaskSet) -> String {
    if taken.is_empty() {
        "(IDX:N/A)".into()
    } else {
        format!("(IDX:{})", array::write_ranges(&taken))
    }
}
