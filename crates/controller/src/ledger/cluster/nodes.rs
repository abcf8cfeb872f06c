//! Taking nodes out of service, and putting them back.

use slotline_model::{Outage, Uid};

use crate::ledger::{Caller, Ledger, Result, require};
use slotline_protocol::{NodeTransition, Refusal, UpdateNodes};

impl Ledger<'_> {
    pub(in crate::ledger) fn update_nodes(
        &mut self,
        caller: &Caller,
        update: &UpdateNodes,
    ) -> Result<()> {
        let known = update.names.iter().all(|name| self.cluster.config.node(name).is_some());
        require(known && !update.names.is_empty(), Refusal::UnknownNode)?;
        for node in
            self.cluster.config.nodes.iter_mut().filter(|node| update.names.contains(&node.name))
        {
            node.weight = update.weight.unwrap_or(node.weight);
            node.comment = update.comment.clone().unwrap_or(node.comment.take());
            node.extra = update.extra.clone().unwrap_or(node.extra.take());
            if let Some(features) = &update.features {
                node.features.clone_from(features);
            }
        }
        for name in &update.names {
            self.transit(name, update, caller.identity.uid)?;
        }
        self.tx.put_document(&self.cluster.config)?;
        Ok(self.tx.put_document(&self.cluster.outages)?)
    }

    /// Drains a node on the system's own account.
    pub(in crate::ledger) fn drain(&mut self, node: &str, reason: &str) -> Result<()> {
        let outage = Outage { down: false, reason: reason.into(), by: Uid::ROOT, since: self.now };
        self.cluster.outages.entry(node.into()).or_insert(outage);
        Ok(self.tx.put_document(&self.cluster.outages)?)
    }

    fn transit(&mut self, node: &str, update: &UpdateNodes, by: Uid) -> Result<()> {
        let before = self.cluster.outages.remove(node);
        let down = match (update.state, &before) {
            (Some(NodeTransition::Resume), None) => return Err(Refusal::NodeTransition.into()),
            (Some(NodeTransition::Resume | NodeTransition::Idle), _) | (None, None) => {
                return Ok(());
            }
            (Some(NodeTransition::Down), _) => true,
            (Some(NodeTransition::Drain) | None, _) => before.as_ref().is_some_and(|it| it.down),
        };
        let reason = update.reason.clone().or(before.map(|it| it.reason)).unwrap_or_default();
        self.cluster.outages.insert(node.into(), Outage { down, reason, by, since: self.now });
        for job in self.tx.holders()? {
            if down && !job.is_stopping() && job.nodes().iter().any(|it| it.node == node) {
                self.stop_for_failure(job)?;
            }
        }
        Ok(())
    }
}
