//! The cluster's nodes by number, which is how the scheduler refers to them.

use std::cell::OnceCell;
use std::collections::HashMap;
use std::rc::Rc;

use slotline_model::{Config, Node, Partition, Tres};

/// A node's place in the configuration.
pub(crate) type NodeIndex = usize;

pub struct Machine<'s> {
    pub nodes: &'s [Node],
    by_name: HashMap<&'s str, NodeIndex>,
    partitions: Vec<Pool<'s>>,
    pub cpus: u64,
}

/// A partition's nodes.
pub struct Pool<'s> {
    pub partition: &'s Partition,
    /// In the order in which they are used: by weight, then as configured. Were the order to
    /// depend on anything that changes, one pass would undo the last one's plan.
    pub nodes: Rc<[NodeIndex]>,
    total: OnceCell<Tres>,
}

impl<'s> Machine<'s> {
    pub fn new(config: &'s Config) -> Self {
        let nodes = config.nodes.as_slice();
        let by_name = nodes.iter().enumerate().map(|(index, node)| (&*node.name, index)).collect();
        let cpus = nodes.iter().map(|node| u64::from(node.usable_cpus())).sum();
        let mut machine = Self { nodes, by_name, partitions: Vec::new(), cpus };
        machine.partitions = config.partitions.iter().map(|it| machine.pool_of(it)).collect();
        machine
    }

    pub fn node(&self, name: &str) -> Option<NodeIndex> {
        self.by_name.get(name).copied()
    }

    /// Those of these nodes that still exist, sorted.
    pub fn indices(&self, names: &[String]) -> Vec<NodeIndex> {
        let mut nodes: Vec<_> = names.iter().filter_map(|name| self.node(name)).collect();
        nodes.sort_unstable();
        nodes
    }

    pub fn pool(&self, partition: &str) -> Option<&Pool<'s>> {
        self.partitions.iter().find(|pool| pool.partition.name == partition)
    }

    pub fn total_of<'p>(&self, pool: &'p Pool) -> &'p Tres {
        pool.total.get_or_init(|| total(pool.nodes.iter().map(|&node| &self.nodes[node])))
    }

    fn pool_of(&self, partition: &'s Partition) -> Pool<'s> {
        let mut nodes = self.indices(&partition.nodes);
        nodes.sort_by_key(|&node| self.nodes[node].weight);
        Pool { partition, nodes: nodes.into(), total: OnceCell::new() }
    }
}

/// What some nodes have in all, billing aside.
pub(crate) fn total<'n>(nodes: impl IntoIterator<Item = &'n Node>) -> Tres {
    let mut total = Tres::default();
    for node in nodes {
        node.tres().iter().for_each(|(kind, amount)| total.add(kind.clone(), amount));
    }
    total
}
