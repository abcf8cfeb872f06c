//! Which CPUs a job gets, once a pass has decided how many.
//!
//! The plan counts CPUs, since any of a node's will do. As a job starts or resumes, it is bound to the
//! free ones that suit it best, and through them to threads of the host.

use std::collections::HashMap;
use std::ops::Range;

use itertools::Itertools;
use slotline_model::{Config, CpuDistribution, Job, Node, NodeGrant, Shape, TaskSet, Unit};

/// How many running jobs have each CPU, under one configuration.
pub struct CpuLoads {
    nodes: HashMap<String, NodeLoads>,
    /// By the kernel's numbers. It is kept only where the nodes add up to more than the host has.
    host: Option<HashMap<u32, usize>>,
}

struct NodeLoads {
    /// Its place in the configuration.
    index: usize,
    /// The place in the host's inventory of its first thread. The nodes lie there one after another.
    first_thread: usize,
    /// By the node's numbers, as far as any is taken.
    jobs: Vec<u32>,
}

/// How well a CPU suits a job. The least is the best.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Tier {
    jobs: u32,
    /// The job did not have it before it was suspended.
    is_new: bool,
    /// It is not near the job's GPUs or, for a job with none, it is near some.
    is_far: bool,
    shares_core: bool,
}

impl CpuLoads {
    /// `held` is what the jobs that run have. Only the node and the ids of each are read.
    pub fn new(config: &Config, held: &[NodeGrant]) -> Self {
        let mut next_thread = 0;
        let idle = |(index, node): (usize, &Node)| {
            let first_thread = next_thread;
            next_thread += node.cpus as usize * node.threads_per_cpu() as usize;
            (node.name.clone(), NodeLoads { index, first_thread, jobs: Vec::new() })
        };
        let mut nodes: HashMap<_, _> = config.nodes.iter().enumerate().map(idle).collect();
        for grant in held {
            nodes.get_mut(&grant.node).into_iter().for_each(|node| node.take(&grant.cpu_ids));
        }
        let threads = held.iter().flat_map(|grant| grant.host_cpus.iter().copied());
        Self { nodes, host: (!config.nodes_fit_host()).then(|| threads.counts()) }
    }

    /// Gives each of a job's grants its ids. It keeps those that it had, where they are still free.
    pub fn bind(&mut self, config: &Config, job: &mut Job) {
        for grant in job.run.iter_mut().flat_map(|run| &mut run.nodes) {
            let Some(loads) = self.nodes.get_mut(&grant.node) else { continue };
            let choice = Choice { config, node: &config.nodes[loads.index], loads, grant };
            let ids = choice.best(&job.ask.shape);
            let places = ids.iter().flat_map(|id| choice.threads_of(id));
            let threads = places.filter_map(|place| thread_at(config, place, self.host.as_mut()));
            (grant.host_cpus, grant.cpu_ids) = (threads.collect(), ids);
            loads.take(&grant.cpu_ids);
        }
    }
}

/// The host's thread at a place or, where nodes must share them, the least loaded from there on.
fn thread_at(
    config: &Config,
    place: usize,
    loads: Option<&mut HashMap<u32, usize>>,
) -> Option<u32> {
    let threads = &config.cpus.threads;
    let (before, from) = threads.split_at(place.checked_rem(threads.len())?);
    let mut ids = from.iter().chain(before).map(|cpu| cpu.id);
    let Some(loads) = loads else { return ids.next() };
    let id = ids.min_by_key(|id| loads.get(id).copied().unwrap_or(0))?;
    *loads.entry(id).or_default() += 1;
    Some(id)
}

impl NodeLoads {
    fn take(&mut self, ids: &TaskSet) {
        let needed = ids.last().map_or(0, |last| last as usize + 1);
        self.jobs.resize(self.jobs.len().max(needed), 0);
        ids.iter().for_each(|id| self.jobs[id as usize] += 1);
    }

    fn jobs_on(&self, id: u32) -> u32 {
        self.jobs.get(id as usize).copied().unwrap_or(0)
    }
}

/// The choice of one grant's CPUs.
struct Choice<'a> {
    config: &'a Config,
    node: &'a Node,
    loads: &'a NodeLoads,
    grant: &'a NodeGrant,
}

impl Choice<'_> {
    /// Takes the best tier first. Within a tier, each socket in turn gives a run of CPUs, and runs
    /// that a socket cannot complete come last.
    fn best(&self, shape: &Shape) -> TaskSet {
        let (system, run) = (self.node.system_cpu_ids(), self.run_length(shape));
        let usable = (0..self.node.cpus).filter(|&id| !system.contains(id));
        let by_tier = usable.map(|id| (self.tier(id), self.node.socket_of(id), id));
        let by_tier = by_tier.sorted_unstable().collect_vec();
        let sockets = by_tier.chunk_by(|one, next| (one.0, one.1) == (next.0, next.1));
        let runs = sockets.flat_map(|socket| socket.chunks(run).enumerate());
        let runs = runs.sorted_by_key(|&(nth, cpus)| (cpus[0].0, cpus.len() < run, nth));
        runs.flat_map(|(_, cpus)| cpus).take(self.grant.cpus as usize).map(|cpu| cpu.2).collect()
    }

    /// How many CPUs the job takes from one socket before it goes on to the next: whole cores.
    fn run_length(&self, shape: &Shape) -> usize {
        let (node, all, tasks) = (self.node, self.grant.cpus, self.grant.tasks.max(1));
        let usual = self.config.task_defaults.socket_distribution();
        let cpus = match (shape.socket_distribution.unwrap_or(usual), shape.tasks_per_socket) {
            (CpuDistribution::Block, Some(most)) => all.div_ceil(tasks) * most.min(tasks),
            (CpuDistribution::Block, None) => all,
            (CpuDistribution::Cyclic, _) => all / tasks,
            (CpuDistribution::FullyCyclic, _) => 1,
        };
        let by_socket = self.config.select.unit == Unit::Socket;
        let unit = if by_socket { node.cpus_per_socket() } else { node.cpus_per_core() };
        cpus.max(1).next_multiple_of(unit).min(node.cpus_per_socket()) as usize
    }

    fn tier(&self, id: u32) -> Tier {
        let Self { config, node, loads, grant } = self;
        let (core, per_core, jobs) = (node.core_of(id), node.cpus_per_core(), loads.jobs_on(id));
        let host_cpu = thread_at(config, self.threads_of(id).start, None);
        let mut near = node.gpus().filter(|gpu| config.is_near(gpu, core, host_cpu));
        Tier {
            jobs,
            is_new: !grant.cpu_ids.contains(id),
            is_far: match grant.gpus().next() {
                Some(_) => !near.any(|gpu| grant.devices.iter().any(|it| it.is_of(gpu))),
                None => near.next().is_some(),
            },
            shares_core: (0..per_core).any(|thread| loads.jobs_on(core * per_core + thread) > jobs),
        }
    }

    /// Their places in the host's inventory.
    fn threads_of(&self, id: u32) -> Range<usize> {
        let each = self.node.threads_per_cpu() as usize;
        let first = self.loads.first_thread + id as usize * each;
        first..first + each
    }
}
