//! Which of a job's nodes a step runs on, what it has there, and where its tasks go.

mod shares;

use std::cmp::Reverse;

use itertools::Itertools;
use slotline_model::{
    Config, Distribution, GPU, Job, Node, NodeDistribution, NodeGrant, RawText, Step, StepId, Tres,
};
use slotline_protocol::supervisor::{StepAsk, StepRefusal};
use slotline_runtime::host;

pub(crate) use self::shares::host_cpus;
use self::shares::{MAX_TASKS_PER_NODE, Offer, gpus_in};

/// A step's name and command line are cut to this in its record, which must fit in a variable.
const LONGEST_RECORDED: usize = 8 << 10;

/// The step's part of each of its nodes. None if it must wait for other steps, which hold `taken`.
pub(crate) fn place(
    job: &Job,
    config: &Config,
    ask: &StepAsk,
    taken: &[NodeGrant],
) -> Result<Option<Vec<NodeGrant>>, StepRefusal> {
    // A node that has left the configuration has one thread to a core.
    let unknown = Node::default();
    let offers = |taken: &[NodeGrant]| {
        let usable = job.nodes().iter().filter(|it| !ask.shape.excluded_nodes.contains(&it.node));
        let offers = usable.map(|whole| {
            let node = config.node(&whole.node).unwrap_or(&unknown);
            let mut offer = Offer { ask, node, whole, free: whole.clone() };
            taken.iter().filter(|it| it.node == whole.node).for_each(|it| offer.take_out(it));
            offer
        });
        offers.collect_vec()
    };
    let pack = ask.distribution.pack.or(config.task_defaults.pack_nodes.then_some(true));
    let order = Distribution { pack, ..ask.distribution };
    let alone = fit(&offers(&[]), ask, order)?;
    Ok(if ask.overlap || taken.is_empty() {
        Some(alone)
    } else {
        fit(&offers(taken), ask, order).ok()
    })
}

/// Whether two steps fit in just the same room. A component's place also depends on its siblings.
pub(crate) fn is_same_demand(one: &StepAsk, other: &StepAsk) -> bool {
    let modes = |it: &StepAsk| (it.exact, it.overlap, it.takes_memory, it.no_gpus, it.interactive);
    (one.component, other.component) == (None, None)
        && modes(one) == modes(other)
        && (&one.shape, one.memory) == (&other.shape, other.memory)
        && (one.distribution, &one.node_of_task) == (other.distribution, &other.node_of_task)
}

fn fit(
    offers: &[Offer],
    ask: &StepAsk,
    order: Distribution,
) -> Result<Vec<NodeGrant>, StepRefusal> {
    let layout = match ask.node_of_task.is_empty() {
        true => lay_out(offers, ask, order)?,
        false => as_listed(offers, &ask.node_of_task)?,
    };
    let mut for_job = gpus_in(&ask.shape.gres_per_job);
    let shares = layout.into_iter().map(|(offer, tasks)| offer.share(tasks, &mut for_job));
    let shares: Vec<_> = shares.try_collect()?;
    if for_job > 0 { Err(StepRefusal::Gres) } else { Ok(shares) }
}

/// The nodes that are used, in the job's order, each with its count of tasks.
type Layout<'o> = Vec<(&'o Offer<'o>, u32)>;

fn as_listed<'o>(offers: &'o [Offer], node_of_task: &[String]) -> Result<Layout<'o>, StepRefusal> {
    let counts = node_of_task.iter().counts();
    let layout = offers.iter().filter_map(|it| Some((it, *counts.get(&it.whole.node)? as u32)));
    match layout.collect_vec() {
        layout if layout.len() < counts.len() => Err(StepRefusal::Nodes),
        layout if layout.iter().any(|(offer, tasks)| offer.room() < *tasks) => {
            Err(StepRefusal::TooManyCpus)
        }
        layout => Ok(layout),
    }
}

fn lay_out<'o>(
    offers: &'o [Offer],
    ask: &StepAsk,
    order: Distribution,
) -> Result<Layout<'o>, StepRefusal> {
    let shape = &ask.shape;
    let required = &shape.required_nodes;
    let is_named = |offer: &Offer| required.contains(&offer.whole.node);
    let usual = if required.is_empty() { offers.len() } else { required.len() } as u32;
    let (least, most) = shape.nodes.map_or((1, usual), |range| (range.min, range.max));
    let named = offers.iter().filter(|it| is_named(it)).count();
    if named < required.len() || least as usize > offers.len() {
        return Err(StepRefusal::Nodes);
    }
    let width = most.min(offers.len() as u32);
    let tasks = shape.tasks.unwrap_or(width.saturating_mul(shape.tasks_per_node.unwrap_or(1)));
    let width = width.min(tasks);
    // Named nodes first, then those that can take their part, each in the job's order.
    let part = tasks.div_ceil(width.max(1));
    let roomy = offers.iter().map(|it| (it, it.room())).filter(|&(_, room)| room > 0).enumerate();
    let best = roomy.sorted_by_key(|&(_, (it, room))| (!is_named(it), Reverse(room.min(part))));
    let chosen = best.take(width as usize).sorted_by_key(|&(place, _)| place);
    let (chosen, rooms): (Vec<_>, Vec<_>) = chosen.map(|(_, offer)| offer).unzip();
    if rooms.iter().sum::<u32>() < tasks
        || (chosen.len() as u32) < least.min(tasks)
        || chosen.iter().filter(|it| is_named(it)).count() < named.min(width as usize)
    {
        return Err(shortage(ask, tasks, width));
    }
    let counts = as_the_jobs(&chosen, &rooms, tasks).filter(|_| order.is_even());
    Ok(chosen
        .into_iter()
        .zip(counts.unwrap_or_else(|| order.tasks_per_node(&rooms, tasks)))
        .collect())
}

/// How the job's own tasks lie, if these are as many and fit so.
fn as_the_jobs(offers: &[&Offer], rooms: &[u32], tasks: u32) -> Option<Vec<u32>> {
    let counts = offers.iter().map(|it| it.whole.tasks).collect_vec();
    let fit = counts.iter().zip(rooms).all(|(count, &room)| (1..=room).contains(count));
    (fit && counts.iter().sum::<u32>() == tasks).then_some(counts)
}

fn shortage(ask: &StepAsk, tasks: u32, nodes: u32) -> StepRefusal {
    match ask.shape.overcommit && tasks > nodes.saturating_mul(MAX_TASKS_PER_NODE) {
        true => StepRefusal::TooManyTasks,
        false => StepRefusal::TooManyCpus,
    }
}

/// For each task, its node's place among the shares.
pub(crate) fn deal(shares: &[NodeGrant], ask: &StepAsk) -> Vec<u32> {
    if !ask.node_of_task.is_empty() {
        let place = |node: &String| shares.iter().position(|it| it.node == *node);
        return ask.node_of_task.iter().filter_map(place).map(|it| it as u32).collect();
    }
    let in_a_row = match ask.distribution.nodes {
        NodeDistribution::Plane(size) => size.max(1),
        _ if ask.cyclic => 1,
        _ => u32::MAX,
    };
    let places =
        shares.iter().zip(0..).flat_map(|(it, node)| (0..it.tasks).map(move |nth| (nth, node)));
    places.sorted_by_key(|&(nth, _)| nth / in_a_row).map(|(_, node)| node).collect()
}

/// Whether a step has only the GPUs of its shares. One that names none sees all its job's.
pub(crate) fn has_own_gpus(ask: &StepAsk) -> bool {
    ask.no_gpus || ask.shape.gres().any(|it| it.name == GPU)
}

pub(crate) fn record(job: &Job, number: u32, ask: &StepAsk, shares: &[NodeGrant]) -> Step {
    Step {
        job: job.id,
        attempt: job.restarts,
        id: if ask.interactive { StepId::Interactive } else { StepId::Numbered(number) },
        component: ask.component,
        started: host::now(),
        name: if ask.interactive { "interactive" } else { &ask.name }
            .chars()
            .take(LONGEST_RECORDED)
            .collect(),
        nodes: shares.iter().map(|share| share.node.clone()).collect(),
        tasks: shares.iter().map(|share| share.tasks).sum(),
        tres: Tres::of_grants(shares),
        cyclic: ask.cyclic,
        distribution: Some(ask.distribution.nodes)
            .filter(|it| matches!(it, NodeDistribution::Plane(_) | NodeDistribution::Arbitrary)),
        submit_line: RawText(
            ask.submit_line.as_bytes().iter().copied().take(LONGEST_RECORDED).collect(),
        ),
        ..Step::default()
    }
}

#[cfg(test)]
mod tests {
    use slotline_model::{Mebibytes, Memory, NodeRange, Run, Shape};

    use super::*;

    fn job(cpus: &[u32]) -> Job {
        let grant = |(&cpus, number)| NodeGrant {
            node: format!("n{number}"),
            cpus,
            tasks: cpus,
            memory: Mebibytes(100),
            ..NodeGrant::default()
        };
        Job {
            run: Some(Run { nodes: cpus.iter().zip(1..).map(grant).collect(), ..Run::default() }),
            ..Job::default()
        }
    }

    fn place(
        job: &Job,
        ask: &StepAsk,
        taken: &[NodeGrant],
    ) -> Result<Option<Vec<NodeGrant>>, StepRefusal> {
        super::place(job, &Config::default(), ask, taken)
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
        let shares = place(&job(&[4, 1, 3]), &exact(6, 1), &[]).unwrap().unwrap();
        assert_eq!(tasks(&shares), "n1:3 n2:1 n3:2");
        assert_eq!(
            deal(&shares, &StepAsk { cyclic: true, ..StepAsk::default() }),
            [0, 1, 2, 0, 2, 0]
        );
    }

    #[test]
    fn a_step_takes_the_node_that_is_free_or_else_waits() {
        let (job, mut taken) = (job(&[2, 2]), Vec::new());
        for expected in ["n1:1", "n2:1"] {
            let shares = place(&job, &exact(1, 2), &taken).unwrap().unwrap();
            assert_eq!(tasks(&shares), expected);
            taken.extend(shares);
        }
        assert_eq!(place(&job, &exact(1, 1), &taken), Ok(None));
    }

    #[test]
    fn a_step_that_takes_memory_goes_where_that_is_free() {
        let (job, mut taken) = (job(&[4, 4]), Vec::new());
        let memory = Some(Memory::PerNode(Mebibytes(60)));
        let ask = StepAsk { memory, takes_memory: true, ..exact(1, 1) };
        for expected in ["n1:1", "n2:1"] {
            let shares = place(&job, &ask, &taken).unwrap().unwrap();
            assert_eq!(tasks(&shares), expected);
            taken.extend(shares);
        }
        assert_eq!(place(&job, &ask, &taken), Ok(None));
        assert!(place(&job, &StepAsk { takes_memory: false, ..ask }, &taken).unwrap().is_some());
    }

    #[test]
    fn a_step_that_could_never_fit_is_refused() {
        let mut wide = exact(3, 1);
        wide.shape.nodes = Some(NodeRange::exactly(3));
        assert_eq!(place(&job(&[2, 2]), &wide, &[]), Err(StepRefusal::Nodes));
        assert_eq!(place(&job(&[2, 2]), &exact(1, 3), &[]), Err(StepRefusal::TooManyCpus));
    }
}
