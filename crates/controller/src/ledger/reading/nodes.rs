//! What is in use of the nodes and the licenses.

use std::collections::BTreeMap;

use slotline_model::{Job, Mebibytes, Partition, Reservation, Tres};
use slotline_scheduler::Machine;
use slotline_scheduler::priority::usage;

use crate::ledger::{Caller, Ledger, Result};
use slotline_protocol::{ClusterView, NodeView};

impl Ledger<'_> {
    pub(in crate::ledger) fn describe_cluster(&self, caller: &Caller) -> Result<ClusterView> {
        let (config, holders) = (&self.cluster.config, self.tx.holders()?);
        let machine = Machine::new(config);
        let mut licenses_used = BTreeMap::new();
        for license in holders.iter().flat_map(|job| &job.ask.shape.licenses) {
            *licenses_used.entry(license.name.clone()).or_default() += license.amount();
        }
        let mut view = ClusterView {
            backdrop: self.backdrop(),
            nodes: self.node_views(&machine, &holders),
            partition_totals: config
                .partitions
                .iter()
                .map(|it| self.partition_total(&machine, it))
                .collect(),
            reservations: self.visible_reservations(caller),
            licenses_used,
            next_job_id: self.next_job_id()?.0,
            founded: self.clock.founded,
            configured: self.clock.configured,
        };
        if self.withholds(caller, config.private.nodes) {
            (view.nodes, view.backdrop.config.nodes) = Default::default();
        }
        if self.withholds(caller, config.private.partitions) {
            (view.partition_totals, view.backdrop.config.partitions) = Default::default();
        }
        Ok(view)
    }

    fn node_views(&self, machine: &Machine, holders: &[Job]) -> Vec<NodeView> {
        let idle = |name: &String| NodeView {
            outage: self.cluster.outages.get(name).cloned(),
            ..NodeView::default()
        };
        let mut views: Vec<_> = machine.nodes.iter().map(|node| idle(&node.name)).collect();
        for (job, grant) in
            holders.iter().flat_map(|job| job.nodes().iter().map(move |grant| (job, grant)))
        {
            let Some(index) = machine.node(&grant.node) else { continue };
            let (view, node) = (&mut views[index], &machine.nodes[index]);
            view.cpus =
                node.usable_cpus().min(view.cpus + if job.is_suspended() { 0 } else { grant.cpus });
            if self.cluster.config.select.memory {
                view.memory = Mebibytes(view.memory.0 + grant.memory.0);
            }
            view.devices.extend_from_slice(&grant.devices);
            view.jobs += 1;
            view.completing |= job.is_stopping();
        }
        views
    }

    fn partition_total(&self, machine: &Machine, partition: &Partition) -> Tres {
        let total = machine
            .pool(&partition.name)
            .map(|pool| machine.total_of(pool).clone())
            .unwrap_or_default();
        Tres {
            billing: usage::billing(&total, Some(partition), &self.cluster.config.priority),
            ..total
        }
    }

    /// Each at its current or its next occurrence.
    pub(in crate::ledger) fn visible_reservations(&self, caller: &Caller) -> Vec<Reservation> {
        let hidden = self.withholds(caller, self.cluster.config.private.reservations);
        let visible =
            self.cluster.reservations.iter().filter(|it| !hidden || self.is_open_to(caller, it));
        let current = |it: &Reservation| {
            Some(Reservation { start: it.occurrences(self.now).next()?.start, ..it.clone() })
        };
        visible.filter_map(current).collect()
    }
}
