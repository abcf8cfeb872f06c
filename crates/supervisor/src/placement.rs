//! Which of a job's CPUs and GPUs a step gets, and where its tasks go.
//!
//! Steps are not charged for memory. All share the job's, so none waits beside idle CPUs because an
//! earlier one was handed all of it.

use std::cmp::Reverse;

use itertools::Itertools;
use slotline_model::{
    DeviceGrant, GPU, GresAsk, Job, Memory, NodeGrant, RawText, Shape, Step, StepId, Tres,
};
use slotline_protocol::supervisor::{StepAsk, StepRefusal};
use slotline_runtime::host;

/// As Slurm's `MaxTasksPerNode`. It bounds what `--overcommit` can start.
const MAX_TASKS_PER_NODE: u32 = 512;
/// A step's name and command line are cut to this in its record, which must fit in a variable.
const LONGEST_RECORDED: usize = 8 << 10;

/// The step's part of each of its nodes. None if it must wait for other steps, which hold `taken`.
pub(crate) fn place<'t>(
    job: &Job,
    ask: &StepAsk,
    taken: impl Iterator<Item = &'t NodeGrant>,
) -> Result<Option<Vec<NodeGrant>>, StepRefusal> {
    let alone = fit(job.nodes(), job.nodes(), ask)?;
    if ask.overlap {
        return Ok(Some(alone));
    }
    let mut free = job.nodes().to_vec();
    for share in taken {
        for node in free.iter_mut().filter(|node| node.node == share.node) {
            node.cpus = node.cpus.saturating_sub(share.cpus);
            node.devices.retain(|device| !share.devices.contains(device));
        }
    }
    Ok(fit(job.nodes(), &free, ask).ok())
}

/// A node that the step may use.
struct Offer<'a> {
    whole: &'a NodeGrant,
    free: &'a NodeGrant,
    /// How many tasks fit there.
    room: u32,
    tasks: u32,
}

fn fit(
    whole: &[NodeGrant],
    free: &[NodeGrant],
    ask: &StepAsk,
) -> Result<Vec<NodeGrant>, StepRefusal> {
    let shape = &ask.shape;
    let required = &shape.required_nodes;
    let mut offers: Vec<_> = (whole.iter().zip(free))
        .filter(|(whole, _)| !shape.excluded_nodes.contains(&whole.node))
        .map(|(whole, free)| Offer { whole, free, room: room(whole, free, ask), tasks: 0 })
        .collect();
    let usual = if required.is_empty() { offers.len() } else { required.len() } as u32;
    let (least, most) = shape.nodes.map_or((1, usual), |range| (range.min, range.max));
    let named = offers.iter().filter(|it| required.contains(&it.whole.node)).count();
    if named < required.len() || least as usize > offers.len() {
        return Err(StepRefusal::Nodes);
    }
    let width = most.min(offers.len() as u32);
    let tasks = shape.tasks.unwrap_or(width.saturating_mul(shape.tasks_per_node.unwrap_or(1)));
    let width = width.min(tasks);
    offers.retain(|it| it.room > 0);
    // Named nodes first, then those that can take their part, each in the job's order.
    let part = tasks.div_ceil(width.max(1));
    offers.sort_by_key(|it| (!required.contains(&it.whole.node), Reverse(it.room.min(part))));
    offers.truncate(width as usize);
    offers.sort_by_key(|it| whole.iter().position(|node| node.node == it.whole.node));
    let named_now = offers.iter().filter(|it| required.contains(&it.whole.node)).count();
    let room: u32 = offers.iter().map(|it| it.room).sum();
    if room < tasks
        || (offers.len() as u32) < least.min(tasks)
        || named_now < named.min(width as usize)
    {
        return Err(shortage(ask, tasks, width));
    }
    spread(&mut offers, tasks);
    let mut for_job: u64 = gpus_in(&shape.gres_per_job);
    let shares: Vec<_> = offers.iter().map(|it| share(it, ask, &mut for_job)).try_collect()?;
    if for_job > 0 { Err(StepRefusal::Gres) } else { Ok(shares) }
}

fn shortage(ask: &StepAsk, tasks: u32, nodes: u32) -> StepRefusal {
    match ask.shape.overcommit && tasks > nodes.saturating_mul(MAX_TASKS_PER_NODE) {
        true => StepRefusal::TooManyTasks,
        false => StepRefusal::TooManyCpus,
    }
}

fn room(whole: &NodeGrant, free: &NodeGrant, ask: &StepAsk) -> u32 {
    let shape = &ask.shape;
    let usable = if ask.exact || free.cpus == whole.cpus { free.cpus } else { 0 };
    let by_cpus = match usable / shape.cpus_per_task.unwrap_or(1).max(1) {
        1.. if shape.overcommit => MAX_TASKS_PER_NODE,
        tasks => tasks,
    };
    let by_gpus = (free.gpus().count() as u64).checked_div(gpus_in(&shape.gres_per_task));
    let limits = [by_gpus.map(|tasks| tasks as u32), shape.tasks_per_node];
    limits.into_iter().flatten().fold(by_cpus, u32::min)
}

/// As the job's own tasks lie, if these are as many. Else evenly, as far as there is room.
fn spread(offers: &mut [Offer], mut tasks: u32) {
    let as_the_job = offers.iter().map(|it| it.whole.tasks).sum::<u32>() == tasks
        && offers.iter().all(|it| (1..=it.room).contains(&it.whole.tasks));
    while tasks > 0 {
        for offer in offers.iter_mut() {
            let room = if as_the_job { offer.whole.tasks } else { offer.room };
            if tasks > 0 && offer.tasks < room {
                (offer.tasks, tasks) = (offer.tasks + 1, tasks - 1);
            }
        }
    }
}

/// `for_job` is what is left of `--gpus`, which each node gives as much of as it can.
fn share(offer: &Offer, ask: &StepAsk, for_job: &mut u64) -> Result<NodeGrant, StepRefusal> {
    let (shape, free) = (&ask.shape, offer.free);
    let needed = offer.tasks.saturating_mul(shape.cpus_per_task.unwrap_or(1));
    let cpus = if ask.exact { needed.min(free.cpus) } else { free.cpus };
    let kind = shape.gres().find(|it| it.name == GPU).and_then(|it| it.kind.as_ref());
    let suits = |it: &&DeviceGrant| it.name == GPU && kind.is_none_or(|_| it.kind.as_ref() == kind);
    let gpus = free.devices.iter().filter(suits);
    let here = gpus_in(&shape.gres_per_node)
        .max(gpus_in(&shape.gres_per_task).saturating_mul(offer.tasks.into()));
    let devices: Vec<_> = gpus.take(here.max(*for_job) as usize).cloned().collect();
    *for_job = for_job.saturating_sub(devices.len() as u64);
    let memory = match ask.memory {
        Some(Memory::PerNode(amount)) => amount,
        Some(Memory::PerCpu(amount)) => amount.times(cpus.into()).min(free.memory),
        _ => free.memory,
    };
    if (devices.len() as u64) < here {
        Err(StepRefusal::Gres)
    } else if memory > free.memory && free.memory.0 > 0 {
        Err(StepRefusal::TooMuchMemory)
    } else {
        Ok(NodeGrant { node: free.node.clone(), cpus, tasks: offer.tasks, memory, devices })
    }
}

fn gpus_in(asks: &[GresAsk]) -> u64 {
    asks.iter().filter(|it| it.name == GPU).map(GresAsk::amount).fold(0, u64::saturating_add)
}

/// For each task, its node's place among the shares.
pub(crate) fn deal(shares: &[NodeGrant], cyclic: bool) -> Vec<u32> {
    let places =
        shares.iter().zip(0..).flat_map(|(it, node)| (0..it.tasks).map(move |nth| (nth, node)));
    places.sorted_by_key(|&(nth, _)| if cyclic { nth } else { 0 }).map(|(_, node)| node).collect()
}

/// A step that names no GPUs sees all that its job has on the node.
pub(crate) fn visible_gpus(job: &Job, shape: &Shape, share: &NodeGrant) -> Vec<u32> {
    let whole = job.nodes().iter().find(|node| node.node == share.node);
    whole.filter(|_| shape.gres().all(|it| it.name != GPU)).unwrap_or(share).gpus().collect()
}

pub(crate) fn record(job: &Job, number: u32, ask: &StepAsk, shares: &[NodeGrant]) -> Step {
    Step {
        job: job.id,
        attempt: job.restarts,
        id: StepId::Numbered(number),
        started: host::now(),
        name: ask.name.chars().take(LONGEST_RECORDED).collect(),
        nodes: shares.iter().map(|share| share.node.clone()).collect(),
        tasks: shares.iter().map(|share| share.tasks).sum(),
        tres: Tres::of_grants(shares),
        cyclic: ask.cyclic,
        submit_line: RawText(
            ask.submit_line.as_bytes().iter().copied().take(LONGEST_RECORDED).collect(),
        ),
        ..Step::default()
    }
}

#[cfg(test)]
mod tests {
    use slotline_model::{NodeRange, Run};

    use super::*;

    fn job(cpus: &[u32]) -> Job {
        let grant = |(&cpus, number)| NodeGrant {
            node: format!("n{number}"),
            cpus,
            tasks: cpus,
            ..NodeGrant::default()
        };
        Job {
            run: Some(Run { nodes: cpus.iter().zip(1..).map(grant).collect(), ..Run::default() }),
            ..Job::default()
        }
    }

    fn exact(tasks: u32, cpus_per_task: u32) -> StepAsk {
        let shape =
            Shape { tasks: Some(tasks), cpus_per_task: Some(cpus_per_task), ..Shape::default() };
        StepAsk { shape, exact: true, ..StepAsk::default() }
    }

    fn tasks(shares: &[NodeGrant]) -> String {
        shares.iter().map(|it| format!("{}:{}", it.node, it.tasks)).join(" ")
    }

    #[test]
    fn tasks_spread_as_far_as_there_is_room() {
        let shares = place(&job(&[4, 1, 3]), &exact(6, 1), [].iter()).unwrap().unwrap();
        assert_eq!(tasks(&shares), "n1:3 n2:1 n3:2");
        assert_eq!(deal(&shares, true), [0, 1, 2, 0, 2, 0]);
    }

    #[test]
    fn a_step_takes_the_node_that_is_free_or_else_waits() {
        let (job, mut taken) = (job(&[2, 2]), Vec::new());
        for expected in ["n1:1", "n2:1"] {
            let shares = place(&job, &exact(1, 2), taken.iter()).unwrap().unwrap();
            assert_eq!(tasks(&shares), expected);
            taken.extend(shares);
        }
        assert_eq!(place(&job, &exact(1, 1), taken.iter()), Ok(None));
    }

    #[test]
    fn a_step_that_could_never_fit_is_refused() {
        let mut wide = exact(3, 1);
        wide.shape.nodes = Some(NodeRange::exactly(3));
        assert_eq!(place(&job(&[2, 2]), &wide, [].iter()), Err(StepRefusal::Nodes));
        assert_eq!(place(&job(&[2, 2]), &exact(1, 3), [].iter()), Err(StepRefusal::TooManyCpus));
    }
}
