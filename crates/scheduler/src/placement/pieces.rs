//! A job's part of a node, by number, and its translation to and from the stored form.

use slotline_model::{DeviceGrant, Mebibytes, Node, NodeGrant, Tres, TresKind};

use super::devices::Pick;
use crate::machine::{Machine, NodeIndex};
use crate::policy::JobPolicy;
use crate::priority::usage;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Piece {
    pub node: NodeIndex,
    pub tasks: u32,
    pub cpus: u32,
    pub memory: Mebibytes,
    pub devices: Vec<Pick>,
}

impl Piece {
    /// What has since left the configuration is left out.
    pub(crate) fn of(grant: &NodeGrant, machine: &Machine) -> Option<Self> {
        let node = machine.node(&grant.node)?;
        let pick = |it: &DeviceGrant| {
            let device = machine.nodes[node].device(it)?;
            Some(Pick { device, count: it.count, shares: it.shares.is_some() })
        };
        let devices = grant.devices.iter().filter_map(pick).collect();
        Some(Self { node, tasks: grant.tasks, cpus: grant.cpus, memory: grant.memory, devices })
    }

    pub(crate) fn grant(&self, nodes: &[Node]) -> NodeGrant {
        NodeGrant {
            node: nodes[self.node].name.clone(),
            cpus: self.cpus,
            tasks: self.tasks,
            memory: self.memory,
            devices: self.device_grants(nodes).collect(),
            ..NodeGrant::default()
        }
    }

    fn device_grants(&self, nodes: &[Node]) -> impl Iterator<Item = DeviceGrant> {
        self.devices.iter().map(|pick| {
            let device = &nodes[self.node].devices[pick.device];
            let shares = device.shares.as_ref().filter(|_| pick.shares);
            let shares = shares.map(|shares| shares.name.clone());
            DeviceGrant { count: pick.count, shares, ..device.grant() }
        })
    }
}

/// All that a job with these pieces has, licenses and billing included.
pub(crate) fn total(pieces: &[Piece], policy: &JobPolicy) -> Tres {
    let config = &policy.cluster.config;
    let mut tres = Tres { nodes: pieces.len() as u64, ..Tres::default() };
    for piece in pieces {
        tres.cpus += u64::from(piece.cpus);
        tres.add(TresKind::Memory, piece.memory.0);
        for it in piece.device_grants(&config.nodes) {
            tres.add_gres(it.shares.as_ref().unwrap_or(&it.name), it.kind.as_deref(), it.count);
        }
    }
    for license in &policy.shape.licenses {
        tres.add(TresKind::license(&license.name), license.amount());
    }
    tres.billing = usage::billing(&tres, policy.partition, &config.priority);
    tres
}
