//! `scontrol create`, `update` and `delete` of partitions. The next reload undoes them.

use slotline_model::Partition;
use slotline_syntax::conf::{self, PartitionError};

use crate::ledger::{Ledger, Result, require};
use slotline_protocol::{Edit, EditPartition, Refusal};

impl Ledger<'_> {
    pub(in crate::ledger) fn edit_partition(
        &mut self,
        EditPartition { name, edit, settings }: &EditPartition,
    ) -> Result<()> {
        let partitions = &self.cluster.config.partitions;
        match (edit, partitions.iter().position(|it| it.name == *name)) {
            (Edit::Create, Some(_)) => return Err(Refusal::PartitionExists.into()),
            (Edit::Update | Edit::Delete, None) => {
                return Err(Refusal::UnknownPartition(name.clone()).into());
            }
            (Edit::Update, Some(place)) => self.change_partition(place, settings)?,
            (Edit::Create, None) => {
                let place = partitions.len();
                self.cluster
                    .config
                    .partitions
                    .push(Partition { min_nodes: 1, ..Partition::named(name) });
                self.change_partition(place, settings)?;
            }
            (Edit::Delete, Some(place)) => {
                let in_use = self.tx.live_jobs()?.iter().any(|job| job.partitions().contains(name));
                require(!in_use, Refusal::PartitionInUse)?;
                self.cluster.config.partitions.remove(place);
            }
        }
        Ok(self.tx.put_document(&self.cluster.config)?)
    }

    fn change_partition(&mut self, place: usize, settings: &[(String, String)]) -> Result<()> {
        let config = &mut self.cluster.config;
        let mut partition = config.partitions[place].clone();
        for (key, value) in settings {
            conf::apply_partition(&mut partition, key, value, &config.nodes).map_err(|error| {
                match error {
                    PartitionError::UnknownNode(_) => Refusal::UnknownNode,
                    other => Refusal::BadSetting(other.to_string()),
                }
            })?;
        }
        let new_qos =
            partition.qos.as_ref().filter(|_| partition.qos != config.partitions[place].qos);
        require(
            new_qos.is_none_or(|qos| self.cluster.accounts.qos(qos).is_some()),
            Refusal::InvalidQos,
        )?;
        if partition.default {
            config.partitions.iter_mut().for_each(|other| other.default = false);
        }
        config.partitions[place] = partition;
        Ok(())
    }
}
