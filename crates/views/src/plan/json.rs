//! The plan for programs. Times are seconds since the epoch, and memory is in mebibytes.

use serde_json::{Map, Value, json};
use slotline_protocol::{Booking, PlanView};

use super::chart::describe_cap;
use super::listing::state;
use crate::estimates;

pub fn plan(view: &PlanView) -> Value {
    let limits = view
        .caps
        .iter()
        .map(describe_cap)
        .map(|(name, of, capacity)| json!({ "name": name, "of": of, "capacity": capacity }));
    let nodes = view.header.config.nodes.iter().map(|node| {
        let outage = view.outages.get(&node.name).map(|it| &it.reason);
        let (cpus, memory) = (node.usable_cpus(), node.usable_memory());
        json!({ "name": node.name, "cpus": cpus, "memory": memory, "outage": outage })
    });
    let reservations = view.reservations.iter().map(|it| {
        let nodes: Vec<_> = it.nodes.iter().map(|node| &node.name).collect();
        json!({ "name": it.name, "start": it.start, "end": it.end(), "nodes": nodes })
    });
    json!({
        "now": view.header.now,
        "jobs": view.bookings.iter().map(booking).collect::<Vec<_>>(),
        "unplanned": view.unplanned,
        "nodes": nodes.collect::<Vec<_>>(),
        "limits": limits.collect::<Vec<_>>(),
        "reservations": reservations.collect::<Vec<_>>(),
    })
}

fn booking(it: &Booking) -> Value {
    let nodes = it.nodes.iter().map(|grant| {
        let gpus = Vec::from_iter(grant.gpus());
        json!({ "name": grant.node, "cpus": grant.cpus, "memory": grant.memory, "gpus": gpus })
    });
    let tres = it.tres.iter().map(|(kind, amount)| (kind.to_string(), amount.into()));
    let limits = it.draws.iter().map(|(place, amount)| json!({ "limit": place, "amount": amount }));
    json!({
        "job": it.job,
        "state": state(it),
        "tasks": it.tasks,
        "start": it.start.known(),
        "end": it.end.known(),
        "start_is_estimate": it.start.is_estimated(),
        "end_is_estimate": it.end.is_estimated(),
        "likely_start": it.likely.start,
        "likely_end": it.likely.end,
        "estimate": estimates::json(it.likely.estimate),
        "nodes": nodes.collect::<Vec<_>>(),
        "tres": tres.collect::<Map<_, _>>(),
        "limits": limits.collect::<Vec<_>>(),
    })
}
