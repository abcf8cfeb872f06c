//! What `PrivateData` lets a caller see of the cluster beside the plan.

use std::collections::BTreeMap;

use slotline_model::{Job, Outage, Withheld};
use slotline_protocol::ReplyHeader;

use crate::authority;
use crate::authority::Caller;
use crate::transaction::Transaction;

/// Without what `PrivateData` keeps from the caller.
pub(crate) fn visible_header(tx: &Transaction, caller: &Caller) -> ReplyHeader {
    let (mut header, private) = (tx.header(), &tx.cluster.config.private);
    if authority::withholds(tx, caller, private.nodes) {
        (header.config.nodes, header.config.outages) = Default::default();
    }
    if authority::withholds(tx, caller, private.partitions) {
        header.config.partitions.clear();
    }
    header
}

pub(crate) fn visible_outages(tx: &Transaction, caller: &Caller) -> BTreeMap<String, Outage> {
    let hidden = authority::withholds(tx, caller, tx.cluster.config.private.nodes);
    if hidden { BTreeMap::new() } else { tx.cluster.outages.clone() }
}

pub(crate) fn visible_withheld(tx: &Transaction, caller: &Caller) -> BTreeMap<String, Withheld> {
    let hidden = authority::withholds(tx, caller, tx.cluster.config.private.nodes);
    let gpus = tx.cluster.config.gpu_devices().filter(|_| !hidden);
    gpus.filter_map(|(node, gpu)| Some((gpu.key(node), tx.cluster.withheld(node, gpu)?))).collect()
}

/// A limit names its account and user, and what counts against it is their usage.
pub(crate) fn may_see_limits(tx: &Transaction, caller: &Caller, job: &Job) -> bool {
    let private = &tx.cluster.config.private;
    job.owner.uid == caller.identity.uid
        || !authority::withholds(
            tx,
            caller,
            private.jobs || private.accounts || private.users || private.usage,
        )
}
