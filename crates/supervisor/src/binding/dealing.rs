//! Dealing a step's CPUs on one node to its tasks there, as `--distribution` orders.

use std::collections::BTreeMap;

use itertools::Itertools;
use slotline_model::{BindUnit, CpuDistribution};

/// One of the step's CPUs.
#[derive(Clone, Debug, Default)]
pub(super) struct Slot {
    /// The node's number for it, and for its core and socket.
    pub id: u32,
    pub core: u32,
    pub socket: u32,
    /// The host's, as are its `threads`.
    pub numa_node: u32,
    pub threads: Vec<u32>,
}

impl Slot {
    pub(super) fn within(&self, unit: BindUnit) -> u32 {
        match unit {
            BindUnit::Thread => self.id,
            BindUnit::Core => self.core,
            BindUnit::Socket => self.socket,
            BindUnit::NumaNode => self.numa_node,
            BindUnit::Node => 0,
        }
    }
}

pub(super) struct Dealer<'s> {
    pub slots: &'s [Slot],
    pub cpus_per_task: usize,
    pub sockets: CpuDistribution,
    pub cores: CpuDistribution,
    /// Each of these units is given so many tasks before any is given more.
    pub sharing: Option<(BindUnit, u32)>,
}

/// What has been dealt so far.
#[derive(Default)]
struct Dealt {
    by_slot: BTreeMap<u32, u32>,
    by_core: BTreeMap<u32, u32>,
    tasks_by_unit: BTreeMap<u32, u32>,
    /// Where the next task starts, if they go round the sockets.
    next_socket: u32,
}

fn count(counts: &BTreeMap<u32, u32>, key: u32) -> u32 {
    counts.get(&key).copied().unwrap_or(0)
}

impl<'s> Dealer<'s> {
    /// No CPU goes to a second task before each has gone to one.
    pub(super) fn deal(&self, tasks: u32) -> Vec<Vec<&'s Slot>> {
        let mut dealt = Dealt::default();
        (0..tasks).map(|_| self.next_task(&mut dealt)).collect()
    }

    fn next_task(&self, dealt: &mut Dealt) -> Vec<&'s Slot> {
        let mut own = Vec::<&Slot>::new();
        while own.len() < self.cpus_per_task.min(self.slots.len()) {
            let next = match own.last() {
                Some(last) => self.after(last, &own, dealt),
                None => self.first(dealt),
            };
            let Some(slot) = next else { break };
            *dealt.by_slot.entry(slot.id).or_default() += 1;
            *dealt.by_core.entry(slot.core).or_default() += 1;
            own.push(slot);
        }
        for unit in own.iter().filter_map(|it| Some(it.within(self.sharing?.0))).unique() {
            *dealt.tasks_by_unit.entry(unit).or_default() += 1;
        }
        if let Some(first) = own.first().filter(|_| self.sockets != CpuDistribution::Block) {
            dealt.next_socket = first.socket + 1;
        }
        own
    }

    /// Where it can, a task starts in a socket that has room for all of it.
    fn first(&self, dealt: &Dealt) -> Option<&'s Slot> {
        let least_used = self.slots.iter().min_set_by_key(|it| count(&dealt.by_slot, it.id));
        let room = least_used.iter().counts_by(|it| it.socket);
        least_used.into_iter().min_by_key(|slot| {
            let is_short = room[&slot.socket] < self.cpus_per_task;
            let socket = slot.socket.wrapping_sub(dealt.next_socket);
            (self.crowding(slot, dealt), is_short, socket, self.core_use(slot, dealt))
        })
    }

    fn after(&self, last: &Slot, own: &[&Slot], dealt: &Dealt) -> Option<&'s Slot> {
        let moves_on = |order| u32::from(order == CpuDistribution::FullyCyclic);
        let others = self.slots.iter().filter(|slot| own.iter().all(|it| it.id != slot.id));
        others.min_by_key(|slot| {
            let socket = slot.socket.wrapping_sub(last.socket + moves_on(self.sockets));
            let stays = slot.core == last.core && moves_on(self.cores) == 0;
            let uses = count(&dealt.by_slot, slot.id);
            (uses, self.crowding(slot, dealt), socket, !stays, self.core_use(slot, dealt))
        })
    }

    fn crowding(&self, slot: &Slot, dealt: &Dealt) -> u32 {
        self.sharing.map_or(0, |(unit, tasks)| {
            count(&dealt.tasks_by_unit, slot.within(unit)) / tasks.max(1)
        })
    }

    fn core_use(&self, slot: &Slot, dealt: &Dealt) -> u32 {
        if self.cores == CpuDistribution::Block { 0 } else { count(&dealt.by_core, slot.core) }
    }
}

#[cfg(test)]
mod tests {
    use slotline_model::CpuDistribution::{Block, Cyclic, FullyCyclic};

    use super::*;

    /// On two sockets of two cores of two threads.
    fn dealt(
        tasks: u32,
        cpus_per_task: usize,
        [sockets, cores]: [CpuDistribution; 2],
        sharing: Option<(BindUnit, u32)>,
    ) -> String {
        let slots = (0..8)
            .map(|id| Slot { id, core: id / 2, socket: id / 4, ..Slot::default() })
            .collect_vec();
        let dealer = Dealer { slots: &slots, cpus_per_task, sockets, cores, sharing };
        dealer.deal(tasks).iter().map(|own| own.iter().map(|it| it.id).join("")).join(" ")
    }

    #[test]
    fn each_order_is_as_the_manual_describes_it() {
        assert_eq!(dealt(4, 1, [Block, Block], None), "0 1 2 3");
        assert_eq!(dealt(4, 1, [Block, Cyclic], None), "0 2 1 3");
        assert_eq!(dealt(4, 1, [Cyclic, Block], None), "0 4 1 5");
        assert_eq!(dealt(4, 1, [Cyclic, Cyclic], None), "0 4 2 6");
        assert_eq!(dealt(4, 2, [Cyclic, Cyclic], None), "01 45 23 67");
        assert_eq!(dealt(2, 2, [FullyCyclic, FullyCyclic], None), "04 62");
        assert_eq!(dealt(2, 2, [Block, FullyCyclic], None), "02 13");
    }

    #[test]
    fn a_task_stays_in_one_socket_if_it_can() {
        assert_eq!(dealt(2, 3, [Block, Block], None), "012 456");
    }

    #[test]
    fn a_limit_for_each_core_or_socket_spreads_a_block() {
        assert_eq!(dealt(4, 1, [Block, Block], Some((BindUnit::Core, 1))), "0 2 4 6");
        assert_eq!(dealt(4, 1, [Block, Block], Some((BindUnit::Socket, 2))), "0 1 4 5");
    }

    #[test]
    fn cpus_are_shared_only_once_all_are_taken() {
        assert_eq!(dealt(3, 4, [Cyclic, Cyclic], None), "0123 4567 0123");
    }
}
