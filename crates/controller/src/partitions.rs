//! `scontrol create`, `update` and `delete` of partitions. The next reload undoes them.

use slotline_model::{Partition, Refusal};
use slotline_protocol::{Edit, EditPartition};
use slotline_syntax::conf;
use slotline_syntax::conf::PartitionError;

use crate::error::{Result, require};
use crate::jobs::admission;
use crate::transaction::Transaction;

pub(crate) fn edit_partition(
    tx: &mut Transaction,
    EditPartition { name, edit, settings }: &EditPartition,
) -> Result<()> {
    let partitions = &tx.cluster.config.partitions;
    match (edit, partitions.iter().position(|it| it.name == *name)) {
        (Edit::Create, Some(_)) => return Err(Refusal::PartitionExists.into()),
        (Edit::Update | Edit::Delete, None) => {
            return Err(Refusal::UnknownPartition(name.clone()).into());
        }
        (Edit::Update, Some(place)) => {
            let before = partitions[place].clone();
            change_partition(tx, place, settings)?;
            // Its state says nothing of what its jobs get, and is changed far more often.
            let after = &tx.cluster.config.partitions[place];
            if *after != (Partition { state: after.state, ..before }) {
                admission::readmit_waiting(tx, |job| job.ask.partitions.contains(name))?;
            }
        }
        (Edit::Create, None) => {
            let place = partitions.len();
            tx.cluster.config.partitions.push(Partition { min_nodes: 1, ..Partition::named(name) });
            change_partition(tx, place, settings)?;
        }
        (Edit::Delete, Some(place)) => {
            let in_use = tx.store.live_jobs()?.iter().any(|job| job.partitions().contains(name));
            require(!in_use, Refusal::PartitionInUse)?;
            tx.cluster.config.partitions.remove(place);
        }
    }
    Ok(tx.store.put_document(&tx.cluster.config)?)
}

fn change_partition(
    tx: &mut Transaction,
    place: usize,
    settings: &[(String, String)],
) -> Result<()> {
    let config = &mut tx.cluster.config;
    let mut partition = config.partitions[place].clone();
    for (key, value) in settings {
        conf::apply_partition(&mut partition, key, value, &config.nodes).map_err(|error| {
            match error {
                PartitionError::UnknownNode(_) => Refusal::UnknownNode,
                other => Refusal::BadSetting(other.to_string()),
            }
        })?;
    }
    let new_qos = partition.qos.as_ref().filter(|_| partition.qos != config.partitions[place].qos);
    require(new_qos.is_none_or(|qos| tx.cluster.accounts.qos(qos).is_some()), Refusal::InvalidQos)?;
    if partition.default {
        config.partitions.iter_mut().for_each(|other| other.default = false);
    }
    config.partitions[place] = partition;
    Ok(())
}
