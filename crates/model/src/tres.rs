//! Trackable resources (TRES): the things that accounting counts and limits cap.

use std::collections::BTreeMap;
use std::fmt;

use serde::{Deserialize, Serialize};

use crate::sparse;

/// One kind of trackable resource, in the order of Slurm's TRES ids.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(from = "String", into = "String")]
pub enum TresKind {
    Cpu,
    /// Counted in mebibytes.
    Memory,
    Energy,
    Node,
    Billing,
    Disk,
    VirtualMemory,
    Pages,
    /// A generic resource or a license, by its whole name: `gres/gpu:a100`, `license/matlab`.
    Named(String),
}

impl TresKind {
    /// The kinds that every cluster has. Their ids count from 1.
    pub const BUILT_IN: [Self; 8] = [
        Self::Cpu,
        Self::Memory,
        Self::Energy,
        Self::Node,
        Self::Billing,
        Self::Disk,
        Self::VirtualMemory,
        Self::Pages,
    ];

    pub fn gres(name: &str, kind: Option<&str>) -> Self {
        Self::Named(match kind {
            Some(kind) => format!("gres/{name}:{kind}"),
            None => format!("gres/{name}"),
        })
    }

    pub fn license(name: &str) -> Self {
        Self::Named(format!("license/{name}"))
    }

    pub fn name(&self) -> &str {
        match self {
            Self::Cpu => "cpu",
            Self::Memory => "mem",
            Self::Energy => "energy",
            Self::Node => "node",
            Self::Billing => "billing",
            Self::Disk => "fs/disk",
            Self::VirtualMemory => "vmem",
            Self::Pages => "pages",
            Self::Named(name) => name,
        }
    }
}

impl From<String> for TresKind {
    fn from(name: String) -> Self {
        let built_in = Self::BUILT_IN.into_iter().find(|kind| kind.name() == name);
        built_in.unwrap_or(Self::Named(name))
    }
}

impl From<TresKind> for String {
    fn from(kind: TresKind) -> Self {
        kind.name().to_owned()
    }
}

impl fmt::Display for TresKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.name().fmt(f)
    }
}

sparse! {
    /// How much of each resource a job, step, node or partition has.
    #[derive(Eq, Hash)]
    pub struct Tres {
        pub cpus: u64,
        /// In mebibytes.
        pub memory: u64,
        pub nodes: u64,
        pub billing: u64,
        /// Every generic resource and license, whether or not `AccountingStorageTRES` lists it.
        pub named: BTreeMap<TresKind, u64>,
    }
}

impl Tres {
    pub fn get(&self, kind: &TresKind) -> u64 {
        match kind {
            TresKind::Cpu => self.cpus,
            TresKind::Memory => self.memory,
            TresKind::Node => self.nodes,
            TresKind::Billing => self.billing,
            _ => self.named.get(kind).copied().unwrap_or(0),
        }
    }

    pub fn add(&mut self, kind: TresKind, amount: u64) {
        let total = match kind {
            TresKind::Cpu => &mut self.cpus,
            TresKind::Memory => &mut self.memory,
            TresKind::Node => &mut self.nodes,
            TresKind::Billing => &mut self.billing,
            _ => self.named.entry(kind).or_default(),
        };
        *total = total.saturating_add(amount);
    }

    /// Counts a generic resource under its name, and under its type if it has one.
    pub fn add_gres(&mut self, name: &str, kind: Option<&str>, amount: u64) {
        self.add(TresKind::gres(name, None), amount);
        if kind.is_some() {
            self.add(TresKind::gres(name, kind), amount);
        }
    }

    /// The amounts that are not zero, in the order of their kinds.
    pub fn iter(&self) -> impl Iterator<Item = (&TresKind, u64)> {
        let fixed = [
            (&TresKind::Cpu, self.cpus),
            (&TresKind::Memory, self.memory),
            (&TresKind::Node, self.nodes),
            (&TresKind::Billing, self.billing),
        ];
        let named = self.named.iter().map(|(kind, &amount)| (kind, amount));
        fixed.into_iter().chain(named).filter(|&(_, amount)| amount > 0)
    }
}

/// What one unit of each resource is worth: per mebibyte for memory.
pub type TresWeights = BTreeMap<TresKind, f64>;
