//! Which CPUs jobs are bound to, on a host of two sockets of two cores of two threads.

use itertools::Itertools;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use slotline_model::{Config, Cpu, CpuDistribution, Gpu, Job, NodeGrant, Run, TaskSet, Timestamp};
use slotline_scheduler::CpuLoads;
use slotline_syntax::array;
use slotline_syntax::conf::Source;

const HOST: &str = "NodeName=n1 Sockets=2 CoresPerSocket=2 ThreadsPerCore=2";

/// The kernel numbers the first thread of every core, and then the second.
fn config(lines: &str) -> Config {
    let source = Source::from_text(lines, String::new()).unwrap();
    let mut config = source.load(Timestamp(0)).unwrap().config;
    let cpu = |nth: u32| {
        let (socket, core, thread) = (nth / 4, nth / 2, nth % 2);
        Cpu { socket, numa_node: socket, core, thread, id: core + 4 * thread }
    };
    config.cpus.threads = (0..8).map(cpu).collect();
    config
}

fn job(node: &str, tasks: u32, cpus: u32) -> Job {
    let grant = NodeGrant { node: node.into(), tasks, cpus, ..NodeGrant::default() };
    Job { run: Some(Run { nodes: vec![grant], ..Run::default() }), ..Job::default() }
}

/// Binds them in turn, each in a transaction of its own. Gives the node's ids, and the host's.
fn bound(config: &Config, jobs: impl IntoIterator<Item = Job>) -> Vec<String> {
    let mut held = Vec::<NodeGrant>::new();
    for mut job in jobs {
        CpuLoads::new(config, &held).bind(config, &mut job);
        held.extend(job.nodes().iter().cloned());
    }
    let ids = |it: &NodeGrant| {
        format!("{} on {}", array::write_ranges(&it.cpu_ids), it.host_cpus.iter().join(","))
    };
    held.iter().map(ids).collect()
}

#[test]
fn one_task_stays_in_a_socket_and_several_go_round() {
    let config = config(HOST);
    assert_eq!(
        bound(&config, [job("n1", 1, 2), job("n1", 1, 4)]),
        ["0-1 on 0,4", "4-7 on 2,6,3,7"]
    );
    assert_eq!(bound(&config, [job("n1", 4, 4)]), ["0-1,4-5 on 0,4,2,6"]);
    let mut block = job("n1", 4, 4);
    block.ask.shape.socket_distribution = Some(CpuDistribution::Block);
    assert_eq!(bound(&config, [block.clone()]), ["0-3 on 0,4,1,5"]);
    block.ask.shape.tasks_per_socket = Some(2);
    assert_eq!(bound(&config, [block]), ["0-1,4-5 on 0,4,2,6"]);
}

#[test]
fn jobs_share_a_core_only_when_none_is_idle() {
    let config = config(&format!("SelectTypeParameters=CR_CPU\n{HOST}"));
    let ids = bound(&config, vec![job("n1", 1, 1); 5]);
    assert_eq!(ids[..4].iter().sorted().join(" "), "0 on 0 2 on 1 4 on 2 6 on 3");
    assert_eq!(ids[4], "1 on 4");
}

#[test]
fn the_systems_cores_go_to_no_job() {
    assert_eq!(
        bound(&config(&format!("{HOST} CpuSpecList=0,5")), [job("n1", 1, 4)]),
        ["2-3,6-7 on 1,5,3,7"]
    );
    assert_eq!(
        bound(&config(&format!("{HOST} CoreSpecCount=1")), [job("n1", 6, 6)]),
        ["0-5 on 0,4,1,5,2,6"]
    );
}

#[test]
fn a_cpu_that_stands_for_a_core_has_both_its_threads() {
    assert_eq!(bound(&config(&format!("{HOST} CPUs=4")), [job("n1", 1, 2)]), ["0-1 on 0,4,1,5"]);
}

#[test]
fn the_cpus_near_a_card_go_to_its_job_and_last_to_others() {
    let mut config = config(&format!("{HOST} Gres=gpu:1"));
    let cpus = [0, 1, 4, 5].into_iter().collect();
    config.gpus.cards = vec![Gpu { uuid: "GPU-0".into(), cpus, ..Gpu::default() }];
    config.nodes[0].devices[0].uuid = Some("GPU-0".into());
    let mut with_gpu = job("n1", 2, 4);
    with_gpu.run.as_mut().unwrap().nodes[0].devices = vec![config.nodes[0].devices[0].grant()];
    let jobs = [job("n1", 1, 2), with_gpu];
    assert_eq!(bound(&config, jobs.clone()), ["4-5 on 2,6", "0-3 on 0,4,1,5"]);
    // gres.conf outranks the probe.
    config.nodes[0].devices[0].cores = (2..4).collect();
    assert_eq!(bound(&config, jobs), ["0-1 on 0,4", "4-7 on 2,6,3,7"]);
}

#[test]
fn nodes_divide_the_host_or_else_take_its_idlest_threads() {
    let jobs = [job("n2", 1, 2), job("n1", 1, 2)];
    assert_eq!(
        bound(&config("NodeName=n[1-2] CPUs=4"), jobs.clone()),
        ["0-1 on 2,6", "0-1 on 0,4"]
    );
    assert_eq!(bound(&config("NodeName=n[1-2] CPUs=8"), jobs), ["0-1 on 0,4", "0-1 on 1,5"]);
}

#[test]
fn a_job_that_resumes_keeps_the_cpus_that_are_still_free() {
    let mut suspended = job("n1", 1, 4);
    suspended.run.as_mut().unwrap().nodes[0].cpu_ids = [0, 1, 6, 7].into_iter().collect();
    assert_eq!(bound(&config(HOST), [job("n1", 1, 2), suspended])[1], "2-3,6-7 on 1,5,3,7");
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default()
    })]

    /// Each event starts a job of so many cores if they are free, or else ends the oldest.
    #[test]
    fn no_thread_is_given_twice_and_no_core_is_split(
        two_nodes: bool,
        events in prop::collection::vec((0..2_usize, 1..5_u32, 1..5_u32), 1..30),
    ) {
        let halves = "NodeName=n[1-2] Sockets=1 CoresPerSocket=2 ThreadsPerCore=2";
        let config = config(if two_nodes { halves } else { HOST });
        let mut held = Vec::<NodeGrant>::new();
        for (node, tasks, cores) in events {
            let node = &config.nodes[node % config.nodes.len()];
            let taken: u32 = held.iter().filter(|it| it.node == node.name).map(|it| it.cpus).sum();
            if taken + 2 * cores > node.cpus {
                held.drain(..held.len().min(1));
                continue;
            }
            let mut job = job(&node.name, tasks.min(2 * cores), 2 * cores);
            CpuLoads::new(&config, &held).bind(&config, &mut job);
            let grant = &job.nodes()[0];
            prop_assert_eq!((grant.cpu_ids.len(), grant.host_cpus.len()), (grant.cpus.into(), grant.cpus as usize));
            prop_assert_eq!(grant.host_cpus.iter().map(|id| id % 4).collect::<TaskSet>().len(), u64::from(cores));
            held.push(grant.clone());
            prop_assert!(held.iter().flat_map(|it| &it.host_cpus).all_unique());
        }
    }
}
