//! Taking one GPU out of service, and putting it back.

use itertools::Itertools;
use slotline_model::{Config, NodeEvent, Outage, Refusal};
use slotline_protocol::DrainGpus;

use crate::authority::Caller;
use crate::error::Result;
use crate::transaction::Transaction;

/// A job that has the GPU keeps it. The drain follows the card, whatever its index becomes.
pub(crate) fn drain_gpus(tx: &mut Transaction, caller: &Caller, request: &DrainGpus) -> Result<()> {
    let by = caller.identity.uid;
    let outage =
        request.reason.clone().map(|reason| Outage { down: false, reason, by, since: tx.now });
    for name in &request.gpus {
        let key = find(&tx.cluster.config, name)?;
        let drained = &mut tx.cluster.gpu_outages.drained;
        match &outage {
            Some(outage) => drop(drained.insert(key.clone(), outage.clone())),
            None if drained.remove(&key).is_some() => {}
            None => return Err(Refusal::BadSetting(format!("GPU {name} is not drained")).into()),
        }
        for (node, gpu) in tx.cluster.config.gpu_devices().filter(|(node, it)| it.key(node) == key)
        {
            let event = match &request.reason {
                Some(reason) => NodeEvent::GpuDrained(gpu.index, reason.clone()),
                None => NodeEvent::GpuResumed(gpu.index),
            };
            tx.store.add_node_event(&node.name, &tx.event(event))?;
        }
    }
    Ok(tx.store.put_document(&tx.cluster.gpu_outages)?)
}

/// The key of the one GPU that has this index, `NODE:INDEX`, UUID or PCI address.
fn find(config: &Config, name: &str) -> std::result::Result<String, Refusal> {
    let named = config.gpu_devices().filter(|(node, gpu)| {
        let of_card =
            config.card_of(gpu).into_iter().flat_map(|it| [it.uuid.clone(), it.pci.clone()]);
        let numbers = [gpu.index.to_string(), format!("{}:{}", node.name, gpu.index)];
        of_card.chain(numbers).any(|it| it.eq_ignore_ascii_case(name))
    });
    named.map(|(node, gpu)| gpu.key(node)).unique().exactly_one().map_err(|mut found| {
        Refusal::BadSetting(match found.next() {
            None => format!("there is no GPU {name}"),
            Some(_) => format!("{name} names several GPUs: give a UUID, or NODE:INDEX"),
        })
    })
}
