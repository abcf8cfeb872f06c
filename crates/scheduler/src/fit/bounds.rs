//! Times before which a job cannot fit, which let the search leap.

use slotline_model::{GresAsk, Seconds, Timestamp};
use smallvec::SmallVec;

use crate::machine::NodeIndex;
use crate::placement::devices;
use crate::planner::Planner;
use crate::route::Demand;
use crate::timeline::Claim;

impl Planner<'_> {
    /// A time from `from` before which too few nodes have room for the job's least piece. `ready`
    /// keeps each node's own answer from call to call.
    pub(super) fn nodes_ready(
        &self,
        demand: &Demand,
        ready: &mut [Timestamp],
        from: Timestamp,
        length: Seconds,
    ) -> Timestamp {
        let (route, needed) = (demand.route, demand.least.nodes.max(1) as usize);
        let (mut latest_required, mut ready_now) = (from, 0);
        for (&node, time) in route.nodes.iter().zip(ready.iter_mut()) {
            if *time < from {
                *time = self.node_ready(demand, node, from, length);
            }
            if route.required.binary_search(&node).is_ok() {
                latest_required = latest_required.max(*time);
            }
            ready_now += usize::from(*time == from);
            if ready_now >= needed && route.required.is_empty() {
                return from;
            }
        }
        nth_earliest(ready.iter().copied(), needed).max(latest_required)
    }

    fn node_ready(
        &self,
        demand: &Demand,
        node: NodeIndex,
        from: Timestamp,
        length: Seconds,
    ) -> Timestamp {
        let geometry = &demand.geometry;
        let (tasks, portions) = (geometry.least_tasks(), geometry.least_portions());
        let need = geometry.need(&self.machine.nodes[node], tasks, &portions);
        let mut claims: SmallVec<[Claim; 4]> =
            self.cpu_claims(&demand.route.counters, node, need.cpus).collect();
        claims.extend(self.memory_claim(node, need.memory));
        let start = self.timeline.first_fit_all(&claims, from.max(self.opens(node)), length);
        let asks = geometry.gres(tasks, &portions).filter(|&(_, amount)| amount > 0);
        asks.fold(start, |start, (ask, amount)| {
            self.devices_ready(demand, node, ask, amount, start, length)
        })
    }

    /// A time before which too few of a node's devices can serve a request.
    fn devices_ready(
        &self,
        demand: &Demand,
        node: NodeIndex,
        ask: &GresAsk,
        amount: u64,
        from: Timestamp,
        length: Seconds,
    ) -> Timestamp {
        let all = self.machine.nodes[node].devices.iter().enumerate();
        let mut most_from_one = 1;
        let times: SmallVec<[_; 8]> = all
            .filter_map(|(index, device)| {
                let shares = devices::serves(device, ask)?;
                most_from_one = most_from_one.max(if shares { amount } else { device.count });
                let amount = if shares { amount } else { devices::unit(device) };
                let claims: SmallVec<[Claim; 2]> =
                    self.device_claims(&demand.route.counters, node, index, amount).collect();
                Some(self.timeline.first_fit_all(&claims, from, length))
            })
            .collect();
        nth_earliest(times.into_iter(), amount.div_ceil(most_from_one) as usize)
    }
}

/// Counting from 1.
fn nth_earliest(times: impl Iterator<Item = Timestamp>, nth: usize) -> Timestamp {
    let mut times: SmallVec<[_; 8]> = times.collect();
    if nth > times.len() { Timestamp::NEVER } else { *times.select_nth_unstable(nth - 1).1 }
}
