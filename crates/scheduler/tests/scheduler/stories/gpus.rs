use slotline_model::{
    Bottleneck, Device, GpuDetection, Mebibytes, Memory, Reason, ReservationFlag, Withheld,
};

use crate::lab::{Lab, job};

fn size(lab: &Lab, name: &str) -> (u32, u64) {
    let grant = &lab.find(name).nodes()[0];
    (grant.cpus, grant.memory.0)
}

/// As a host with no configuration is: 16 CPUs, with 10 MiB for each, and two cards.
fn workstation() -> Lab {
    let mut lab = Lab::new("DefMemPerCPU=10; NodeName=n1 CPUs=16 RealMemory=160 Gres=gpu:2");
    lab.change(|it| {
        let node = &mut it.config.nodes[0];
        (node.gpu_detection, node.restricted_cores_per_gpu) = (GpuDetection::Host, 1);
    });
    lab
}

/// The reservation has no CPUs, and the last two of four GPUs from minute 30 to 90.
fn with_course(flags: &[ReservationFlag]) -> Lab {
    let mut lab = Lab::new("NodeName=n1 CPUs=8 Gres=gpu:4");
    lab.reserve("course", "n1", (30, 90), flags);
    lab.change(|it| {
        let reserved = &mut it.reservations[0].nodes[0];
        reserved.cpus = Some(0);
        reserved.gpus = it.config.nodes[0].gpus().skip(2).map(Device::grant).collect();
    });
    lab
}

#[test]
fn a_job_gets_the_cards_that_are_linked() {
    let mut lab = Lab::new("NodeName=n1 Gres=gpu:4");
    lab.change(|it| {
        let links = [[0, 0, 4, 0], [0, 0, 0, 4], [4, 0, 0, 0], [0, 4, 0, 0]];
        it.config.nodes[0].devices.iter_mut().zip(links).for_each(|(it, to)| it.links = to.into());
    });
    lab.submit_each([job("one").gres("gpu:1"), job("pair").gres("gpu:2"), job("last").gres("gpu")]);
    assert_eq!(["one", "pair", "last"].map(|it| lab.gpus(it)), [vec![0], vec![1, 3], vec![2]]);
}

#[test]
fn a_job_that_needs_a_withheld_card_waits_and_holds_nothing_up() {
    let mut lab = Lab::new("NodeName=n1 Gres=gpu:2");
    lab.change(|it| it.config.nodes[0].devices[0].fault = Some("lost".into()));
    lab.submit_each([job("both").gres("gpu:2"), job("whole").whole_nodes(1).minutes(5)]);
    assert_eq!((lab.gpus("whole"), lab.start("both")), (vec![1], None));
    let cause = Withheld::Fault("lost".into());
    let withheld = Bottleneck::Withheld { node: "n1".into(), index: 0, cause };
    assert!(lab.diagnosis("both").blockers.iter().any(|it| it.what == withheld));
    lab.change(|it| it.config.nodes[0].devices[0].fault = None);
    assert_eq!(lab.start("both"), Some(5));
}

#[test]
fn reserved_gpus_go_only_to_jobs_that_end_in_time() {
    let mut lab = with_course(&[]);
    lab.submit_each([job("long").gres("gpu:2").minutes(200), job("late").gres("gpu").minutes(31)]);
    lab.submit_each([job("short").gres("gpu").minutes(30), job("three").gres("gpu:3")]);
    lab.submit(job("student").gres("gpu:2").reservation("course").minutes(10));
    assert_eq!(["short", "student", "late"].map(|it| lab.start(it)), [0, 30, 90].map(Some));
    assert_eq!(lab.reason("three"), Reason::NodesReserved);
}

#[test]
fn a_reservations_jobs_keep_to_its_gpus_unless_it_is_flexible() {
    for (flags, start) in [(&[][..], None), (&[ReservationFlag::Flex], Some(0))] {
        let mut lab = with_course(flags);
        lab.submit(job("greedy").gres("gpu:3").reservation("course").minutes(60));
        assert_eq!(lab.start("greedy"), start);
    }
}

#[test]
fn jobs_with_no_gpu_leave_a_core_for_each_card() {
    let mut lab = workstation();
    lab.submit(job("sweep").array("1-20").minutes(10));
    assert_eq!(lab.virtual_cluster.state().holders.len(), 14);
    lab.submit_each(["a", "b"].map(|name| job(name).gres("gpu").minutes(60)));
    assert_eq!([size(&lab, "a"), size(&lab, "b")], [(1, 10); 2]);
}

#[test]
fn one_job_alone_may_take_the_restricted_cores() {
    let mut lab = workstation();
    lab.submit_each([job("small").minutes(10), job("all").cpus(15).minutes(10)]);
    assert_eq!(lab.start("all"), Some(10));
}

#[test]
fn a_job_that_names_no_cpus_gets_its_cards_part_of_the_host() {
    let mut lab = workstation();
    lab.submit_each([job("a").gres("gpu").minutes(5), job("b").gres("gpu").memory(7).minutes(5)]);
    lab.submit(job("shell").cpus(4).minutes(5));
    assert_eq!(["a", "b", "shell"].map(|it| size(&lab, it)), [(6, 60), (6, 7), (4, 40)]);
    lab.run_until(5);
    let hungry = job("hungry").gres("gpu").with(|it| it.memory = Memory::PerCpu(Mebibytes(50)));
    lab.submit_each([job("named").gres("gpu").cpus(2), hungry]);
    assert_eq!([size(&lab, "named"), size(&lab, "hungry")], [(2, 20), (1, 50)]);
}
