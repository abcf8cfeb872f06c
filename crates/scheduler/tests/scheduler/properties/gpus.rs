//! One node whose cards are linked, reserved and withheld at random.

use proptest::collection::vec;
use proptest::prelude::*;
use slotline_model::{Device, GpuDetection};
use slotline_scheduler::{Decisions, VirtualCluster};

use super::{seeded, starts_spare_those_ahead};
use crate::lab::{Lab, job, minute};

const CPUS: u32 = 12;
/// Card 0 never works, and card 4 is reserved for these minutes.
const RESERVED: (i64, i64) = (10, 25);

fn lab(links: &[u32], gpu_detection: GpuDetection) -> Lab {
    let mut lab = Lab::new(&format!("DefMemPerCPU=10; NodeName=n1 CPUs={CPUS} Gres=gpu:5"));
    lab.reserve("course", "n1", RESERVED, &[]);
    lab.change(|cluster| {
        let (node, reserved) =
            (&mut cluster.config.nodes[0], &mut cluster.reservations[0].nodes[0]);
        (node.gpu_detection, node.restricted_cores_per_gpu) = (gpu_detection, 1);
        for (one, device) in node.devices.iter_mut().enumerate() {
            device.links = (0..5).map(|other| links[one.min(other) * 5 + one.max(other)]).collect();
        }
        node.devices[0].fault = Some("lost".into());
        (reserved.cpus, reserved.gpus) = (Some(0), vec![Device::grant(&node.devices[4])]);
    });
    lab
}

fn cards_and_cores_are_kept(cluster: &VirtualCluster, _: &Decisions) {
    let state = cluster.state();
    let grants = || state.holders.iter().flat_map(|job| job.nodes());
    let is_reserved = (minute(RESERVED.0)..minute(RESERVED.1)).contains(&state.now);
    assert!(grants().flat_map(|it| it.gpus()).all(|gpu| gpu != 0 && (gpu != 4 || !is_reserved)));
    let without = Vec::from_iter(grants().filter(|it| it.devices.is_empty()).map(|it| it.cpus));
    assert!(without.len() == 1 || without.iter().sum::<u32>() <= CPUS - 5);
}

/// Each job's GPUs, tasks and minutes. One comes every minute, and all have run in the end.
fn play(mut lab: Lab, jobs: &[(u32, u32, i64)]) {
    for (&(gpus, tasks, minutes), number) in jobs.iter().zip(1..) {
        let spec = job(&format!("job{number}")).tasks(tasks).minutes(minutes);
        lab.submit(if gpus > 0 { spec.gres(&format!("gpu:{gpus}")) } else { spec });
        lab.run_until(number);
    }
    lab.run_until(1000);
    assert_eq!(lab.virtual_cluster.ended.len(), jobs.len());
}

fn jobs() -> impl Strategy<Value = Vec<(u32, u32, i64)>> {
    vec((0..4_u32, 1..9_u32, 1..20_i64), 1..14)
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn no_job_gets_what_is_kept_from_it(links in vec(0..3_u32, 25), jobs in jobs()) {
        play(Lab { watch: cards_and_cores_are_kept, ..lab(&links, GpuDetection::Host) }, &jobs);
    }

    #[test]
    fn no_choice_of_cards_delays_a_job_that_is_ahead(links in vec(0..3_u32, 25), jobs in jobs()) {
        play(Lab { watch: starts_spare_those_ahead, ..lab(&links, GpuDetection::Implied) }, &jobs);
    }
}
