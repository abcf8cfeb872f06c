//! The GPUs for programs. Memory is in mebibytes, and what is not known is null.

use serde_json::{Value, json};
use slotline_model::GpuProcess;
use slotline_runtime::users;

use super::{Gpus, Holder, Row};

impl Gpus {
    pub fn json(&self) -> Value {
        json!({ "gpus": Vec::from_iter(self.rows.iter().map(gpu)), "faults": self.faults })
    }
}

fn gpu(row: &Row) -> Value {
    let card = row.card.as_ref();
    json!({
        "index": row.index,
        "nodes": row.nodes,
        "type": row.kind,
        "state": row.state(),
        "reason": row.fault.as_ref().or(row.drain.as_ref()),
        "uuid": card.map(|it| &it.uuid),
        "vendor": card.map(|it| format!("{:?}", it.vendor).to_lowercase()),
        "model": card.map(|it| &it.model),
        "pci": card.map(|it| &it.pci),
        "files": card.map(|it| &it.files),
        "numa_node": card.and_then(|it| it.numa_node),
        "memory": card.and_then(|it| it.memory),
        "memory_used": row.load.memory,
        "percent": row.load.percent,
        "holders": Vec::from_iter(row.holders.iter().map(holder)),
        "outsiders": Vec::from_iter(row.outsiders.iter().map(process)),
    })
}

fn holder(it: &Holder) -> Value {
    let shares =
        it.grant.shares.as_ref().map(|name| json!({ "name": name, "count": it.grant.count }));
    json!({ "job": it.job, "shares": shares, "idle": it.idle })
}

fn process(it: &GpuProcess) -> Value {
    let user = it.uid.map(users::user_name);
    json!({ "pid": it.pid, "name": it.name, "user": user, "memory": it.memory, "percent": it.percent })
}
