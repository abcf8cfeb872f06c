//! The CPUs that jobs and tasks really run on. A lab makes do with two of the host's.

use crate::harness::in_lab;
use crate::lab::Lab;

const PARTITION: &str = "DefMemPerCPU=1\nPartitionName=main Nodes=ALL Default=YES";
const TWO_CORES: &str = "NodeName=n1 Sockets=1 CoresPerSocket=2 RealMemory=99";

/// `./cpus` prints the CPUs that it may run on, and `tasks OPTIONS` those of each of a step's tasks.
fn on_two_cpus(lines: &str, test: impl FnOnce(&Lab)) {
    in_lab(|lab| {
        lab.needs("CPUs 0 and 1", "taskset -pc 0,1 1 && [ $(taskset -c 0,1 nproc) = 2 ]");
        lab.configure(&format!("{lines}\n{PARTITION}"));
        lab.script(
            "cpus",
            "#!/bin/sh\nsed -n 's/^Cpus_allowed_list:\\t//p' /proc/${1:-self}/status",
        );
        test(lab);
    });
}

fn tasks(lab: &Lab, options: &str) -> String {
    lab.sh(&format!("srun -Q -l {options} ./cpus | sort | cut -d' ' -f2 | paste -sd' '"))
}

fn cpu_ids(lab: &Lab, job: u32) -> String {
    lab.sh(&format!(
        "scontrol -d show job {job} | grep -oE '[A-Za-z]*CPU_IDs=[^ ]*' | paste -sd' '"
    ))
}

#[test]
fn with_task_affinity_each_job_runs_on_the_cpus_that_scontrol_shows() {
    on_two_cpus(&format!("TaskPlugin=task/affinity\n{TWO_CORES}"), |lab| {
        for job in [1, 2] {
            lab.sh("sbatch --wrap './cpus; ./gate'");
            lab.await_file(&format!("up-{job}"));
            assert_eq!(lab.read(&format!("slurm-{job}.out")), format!("{}\n", job - 1));
            assert_eq!(cpu_ids(lab, job), format!("CPU_IDs={}", job - 1));
        }
        lab.sh("touch go-1; await 1 COMPLETED");
        assert_eq!(tasks(lab, ""), "0");
    });
}

#[test]
fn tasks_are_bound_as_asked_or_else_automatically() {
    on_two_cpus(&format!("TaskPlugin=task/affinity\n{TWO_CORES}"), |lab| {
        for (options, expected) in [
            ("-n2", "0 1"),
            ("-n1 -c2", "0-1"),
            ("-n2 --cpu-bind=none", "0-1 0-1"),
            ("-n2 --cpu-bind=sockets", "0-1 0-1"),
            ("-n2 --cpu-bind=rank", "0 1"),
            ("-n2 --cpu_bind=map_cpu:1,0", "1 0"),
            ("-n2 --cpu-bind=mask_cpu:0x3,2", "0-1 1"),
        ] {
            assert_eq!(tasks(lab, options), expected, "{options}");
        }
        let said = lab.sh("srun -n2 --cpu-bind=verbose,cores printenv SLURM_CPU_BIND_LIST 2>said");
        assert_eq!(said, "0x1,0x2\n0x1,0x2");
        assert!(
            lab.read("said").contains("cpu-bind=MASK - n1, task  1  1 ["),
            "{}",
            lab.read("said")
        );
        let refusal = lab.refused("srun -n1 --cpu-bind=map_cpu:1 true");
        assert!(
            refusal.contains("outside of job step allocation, allocated CPUs are: 0x1"),
            "{refusal}"
        );
        assert!(
            lab.refused("srun --cpu-bind=boards true")
                .contains("unrecognized --cpu-bind argument \"boards\"")
        );
    });
}

#[test]
fn without_task_affinity_only_tasks_that_ask_are_bound() {
    on_two_cpus(TWO_CORES, |lab| {
        let all = lab.sh("taskset -c 0-1023 ./cpus");
        assert_eq!(tasks(lab, "-n2"), format!("{all} {all}"));
        assert_eq!(tasks(lab, "-n2 --cpu-bind=cores"), "0 1");
    });
}

#[test]
fn steps_side_by_side_have_cpus_of_their_own() {
    on_two_cpus(&format!("TaskPlugin=affinity\n{TWO_CORES}"), |lab| {
        lab.sh("sbatch -n2 --wrap \"srun -n1 --exact sh -c './cpus; ./gate'\"");
        lab.await_file("up-1");
        assert_eq!(
            (lab.read("slurm-1.out"), tasks(lab, "--jobid=1 -n1 --exact")),
            ("0\n".into(), "1".into())
        );
    });
}

#[test]
fn two_threads_of_a_core_are_detected_and_one_can_be_left_idle() {
    on_two_cpus("", |lab| {
        lab.sh("echo 0-1 >siblings; for cpu in 0 1; do
                mount --bind siblings /sys/devices/system/cpu/cpu$cpu/topology/thread_siblings_list; done");
        let detected = "env -u SLURM_CONF SLOTLINE_STATE=$PWD/detected sinfo -h -o %z";
        assert_eq!(lab.sh(detected), "1:1:2");
        lab.configure(&format!(
            "TaskPlugin=task/affinity\nNodeName=n1 ThreadsPerCore=2 RealMemory=9\n{PARTITION}"
        ));
        assert_eq!(tasks(lab, "-n1"), "0-1");
        assert_eq!(tasks(lab, "-n2"), "0 1");
        assert_eq!(tasks(lab, "--hint=nomultithread"), "0");
        assert_eq!(
            lab.sh(
                "sbatch -Q -W -o out --threads-per-core=1 --wrap './cpus; srun ./cpus'; cat out"
            ),
            "0\n0"
        );
    });
}

#[test]
fn the_systems_cpu_is_left_alone() {
    on_two_cpus(&format!("TaskPlugin=task/affinity\n{TWO_CORES} CpuSpecList=0"), |lab| {
        assert_eq!(tasks(lab, "--exclusive"), "1");
        assert!(lab.sh("scontrol show node n1").contains("CoreSpecCount=1 CPUSpecList=0 "));
    });
}

#[test]
fn nodes_that_outgrow_the_host_spread_over_it() {
    on_two_cpus("TaskPlugin=task/affinity\nNodeName=n[1-2] CPUs=4 RealMemory=99", |lab| {
        lab.sh("sbatch -w n1 gate; sbatch -w n2 gate");
        assert_eq!([cpu_ids(lab, 1), cpu_ids(lab, 2)], ["CPU_IDs=0", "CPU_IDs=0 HostCPU_IDs=1"]);
        lab.sh("touch go; drain");
        assert_eq!(tasks(lab, "-n8"), "0 1 0 1 0 1 0 1");
    });
}

#[test]
fn a_job_that_resumes_moves_off_the_cpu_that_another_has_taken() {
    on_two_cpus(&format!("TaskPlugin=task/affinity\n{TWO_CORES}"), |lab| {
        for confinement in ["CgroupPlugin=disabled", "ConstrainCores=yes"] {
            lab.sh(&format!("rm -rf ../state up-* go; echo {confinement} >../etc/cgroup.conf"));
            lab.sh("sbatch --wrap 'echo $$ >script; srun sh -c \"echo \\$\\$ >task; ./gate\"'");
            lab.await_file("up-1");
            lab.sh("scontrol suspend 1; sbatch gate; scontrol resume 1");
            assert_eq!([cpu_ids(lab, 1), cpu_ids(lab, 2)], ["CPU_IDs=1", "CPU_IDs=0"]);
            lab.sh("for process in script task; do eventually 1 ./cpus $(cat $process); done");
            assert_eq!(tasks(lab, "--jobid=1 --overlap"), "1");
            lab.sh("touch go; drain");
            lab.await_quiet();
        }
    });
}

#[test]
fn memory_is_bound_to_the_numa_nodes_that_are_asked_for() {
    on_two_cpus(TWO_CORES, |lab| {
        lab.needs("NUMA", "[ -e /sys/devices/system/node/node0/cpu0 -a -e /proc/self/numa_maps ]");
        let policy = "awk 'NR == 1 { print $2 }' /proc/self/numa_maps";
        assert_eq!(lab.sh(&format!("srun --mem-bind=prefer,map_mem:0 {policy}")), "prefer:0");
        assert_eq!(lab.sh(&format!("srun --mem-bind=none {policy}")), "default");
        lab.script("job", &format!("#!/bin/sh\nsrun {policy}"));
        assert_eq!(lab.sh("sbatch -Q -W -o out --mem-bind=local job; cat out"), "bind:0");
        assert!(
            lab.refused("srun --mem-bind=map_mem:999 true")
                .contains("NUMA node 999 does not exist")
        );
    });
}
