//! A supercomputer whose partition's QOS caps it at 1,400 of its 1,628 nodes. It is too large for
//! the audit, so its passes are the virtual cluster's own.

use slotline_model::Seconds;

use super::{Lab, Spec, job};

/// Seven jobs of 200 nodes run, with staggered ends. Behind them wait so many more, and the job
/// named `wide`, of 1,400 nodes and top priority.
pub(crate) fn crowded(pending: i64) -> Lab {
    let mut lab = Lab::new(
        "PriorityWeightPartition=1000; NodeName=n[0001-1628] CPUs=32; PartitionName=regular Nodes=ALL QOS=capped
         PartitionName=debug Nodes=ALL",
    );
    lab.qos("capped", "GrpTRES=node=1400");
    let stream = lab.complete(job("stream").whole_nodes(200));
    for number in 0..7 + pending {
        let Spec { job, .. } = stream.clone().minutes(60 + number * 17 % 120);
        lab.virtual_cluster.insert(job, Seconds::DAY);
    }
    lab.virtual_cluster.settle(|_, _| {}).unwrap();
    lab.enqueue(job("wide").whole_nodes(1400).minutes(60).nice(-100));
    lab
}
