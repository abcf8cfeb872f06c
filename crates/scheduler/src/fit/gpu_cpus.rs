//! The CPUs that come with a GPU on a host that has no configuration.
//!
//! A fixed default would have to choose between starving the card and making it wait for jobs that
//! have no GPU. So a job that names no CPUs starts as soon as it can have one, and takes as much of
//! its cards' part of the host as is free by then.

use slotline_model::{GPU, GpuDetection, Memory, Node};

use crate::placement::{Piece, Room};
use crate::planner::Planner;
use crate::route::Demand;
use crate::timeline::Window;

/// The cards share this many quarters of the host, so that a shell or a small job can still run.
const QUARTERS: u32 = 3;

impl Planner<'_> {
    /// The same pieces with more CPUs, if the job is due any.
    pub(super) fn with_cpus_for_gpus(
        &self,
        demand: &Demand,
        pieces: &[Piece],
        window: &Window,
    ) -> Option<Vec<Piece>> {
        let ([piece], shape) = (pieces, demand.geometry.shape) else { return None };
        let (node, config) = (&self.machine.nodes[piece.node], &self.state.cluster.config);
        let named = shape.cpus_per_task.or(shape.cpus_per_gpu).or(shape.min_cpus_per_node);
        if piece.devices.is_empty() || node.gpu_detection != GpuDetection::Host || named.is_some() {
            return None;
        }
        let mut room = self.room(&demand.route.counters, piece.node, window);
        // The default memory grows with the CPUs. Memory that the job names is not multiplied.
        let each = match demand.geometry.memory {
            memory @ Memory::PerCpu(each) if Some(memory) == config.default_memory => Some(each),
            Memory::PerCpu(_) => return None,
            _ => None,
        };
        let affordable = each.and_then(|each| room.memory.0.checked_div(each.0));
        room.cpus = affordable.map_or(room.cpus, |it| it.min(room.cpus.into()) as u32);
        let cpus = cpus_due(node, piece, &room);
        let memory = each.map_or(piece.memory, |each| each.times(cpus.into()));
        (cpus > piece.cpus).then(|| vec![Piece { cpus, memory, ..piece.clone() }])
    }
}

/// In whole cores, leaving each card that is still free its restricted ones.
fn cpus_due(node: &Node, piece: &Piece, room: &Room) -> u32 {
    let is_gpu = |device: usize| node.devices[device].name == GPU;
    let own = piece.devices.iter().filter(|it| is_gpu(it.device) && !it.shares).count() as u32;
    let free = (0..node.devices.len()).filter(|&it| is_gpu(it) && room.devices[it] > 0).count();
    let (all, core) = (node.gpus().count().max(1) as u32, node.cpus_per_core());
    let kept = (node.restricted_cpus() * (free as u32).saturating_sub(own)).div_ceil(all);
    let part = (node.usable_cpus() * QUARTERS * own).div_ceil(4 * all).next_multiple_of(core);
    part.min(room.cpus.saturating_sub(kept) / core * core)
}
