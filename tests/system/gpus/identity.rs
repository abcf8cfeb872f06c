//! A job sees exactly the cards that it was given.

use super::{DETECTED, NODE, with_cards};
use crate::terminal::Screen;

#[test]
fn detected_cards_are_typed_and_numbered_in_pci_order() {
    with_cards(NODE, |lab| {
        let detected = |command: &str| lab.sh(&format!("{DETECTED}; {command}"));
        assert_eq!(detected("sinfo -h -o %G"), "gpu:t4:1,gpu:a100:2");
        let shown = "printenv CUDA_VISIBLE_DEVICES CUDA_DEVICE_ORDER SLURM_STEP_GPUS";
        assert_eq!(detected(&format!("srun --gpus=a100:2 {shown}")), "1,2\nPCI_BUS_ID\n1,2");
        let record = detected("scontrol -d show job 1");
        assert!(
            record.contains("GRES=gpu:a100:2(IDX:1-2)\n     GPU_UUIDs=GPU-b,GPU-a\n"),
            "{record}"
        );
        assert_eq!(lab.each_gpu("files"), "[/dev/nvidia2] [/dev/nvidia0] [/dev/nvidia1]");
        assert_eq!(lab.each_gpu("pci"), "0000:1a:00.0 0000:3b:00.0 0000:b1:00.0");
    });
}

#[test]
fn a_type_or_a_file_finds_its_card_however_they_are_listed() {
    with_cards("NodeName=n1 Gres=gpu:a100:2,gpu:t4:1", |lab| {
        assert_eq!([lab.visible("--gpus=t4:1"), lab.visible("--gpus=a100:2")], ["0", "1,2"]);
        lab.sh("sed -i 's/Gres=gpu:.*/Gres=gpu:mine:1/' $SLURM_CONF");
        lab.gres_conf("Name=gpu Type=mine File=/dev/nvidia1");
        assert_eq!(lab.visible("--gpus=1"), "2");
        lab.gres_conf("AutoDetect=off\nName=gpu Type=mine File=/dev/nvidia1");
        assert_eq!([lab.visible("--gpus=1"), lab.visible("")], ["1", ""]);
    });
}

#[test]
fn logical_nodes_get_cards_of_their_own_until_the_host_has_no_more() {
    with_cards("NodeName=n[1-2] Gres=gpu:2", |lab| {
        assert_eq!(
            lab.sh("srun -l -N2 --gpus-per-node=2 printenv CUDA_VISIBLE_DEVICES | sort"),
            "0: 0,1\n1: 0,2"
        );
        assert_eq!(lab.each_gpu("nodes"), "[n1,n2] [n1] [n2]");
    });
}

#[test]
fn a_job_that_asked_for_no_gpu_sees_none_and_is_told_so_on_a_terminal() {
    with_cards(NODE, |lab| {
        lab.sh("CUDA_VISIBLE_DEVICES=1 sbatch -W -o seen --wrap 'env | grep _VISIBLE_' 2>said");
        assert_eq!([lab.read("seen"), lab.read("said")], ["CUDA_VISIBLE_DEVICES=\n", ""]);
        assert_eq!(lab.sh("salloc -Q sh -c 'echo \"[${CUDA_VISIBLE_DEVICES-unset}]\"'"), "[]");
        Screen::open(lab, &["sbatch", "--wrap", "true"]).see("asks for no GPU");
    });
}

#[test]
fn a_cgroup_opens_only_the_jobs_own_file() {
    with_cards(NODE, |lab| {
        lab.needs_users();
        lab.needs("a cgroup for devices", "echo ConstrainDevices=yes >../etc/cgroup.conf; slotline doctor | grep '^GPUs *enforced'");
        // Each card's file is a device that can be read anywhere.
        lab.sh("mkdir dev; mount -t tmpfs tmpfs dev; ln -s /proc/self/fd dev/fd; mknod -m 666 dev/null c 1 3
                for it in 0:5 1:7 2:9; do mknod dev/nvidia${it%:*} c 1 ${it#*:}; done; mount --bind dev /dev");
        lab.script("opens", "#!/bin/sh\nfor it in /dev/nvidia?; do head -c0 $it 2>&- && echo $it; done; echo $CUDA_VISIBLE_DEVICES");
        lab.sh("sbatch --gpus=1 gate; await 1 RUNNING");
        assert_eq!(lab.sh("srun --gpus=1 ./opens"), "/dev/nvidia0\n0");
        assert_eq!(lab.sh("srun ./opens"), "");
        lab.sh("touch go; drain");
        lab.await_quiet();
    });
}

#[test]
fn mig_instances_and_their_neighbours_go_by_uuid() {
    with_cards("NodeName=n1 Gres=gpu:t4:1,gpu:a100:1,gpu:a100_1g.5gb:2", |lab| {
        lab.cards("mig MIG-x GPU-b 1 NVIDIA A100-SXM4-40GB MIG 1g.5gb\nmig MIG-y GPU-b 5 NVIDIA A100-SXM4-40GB MIG 1g.5gb");
        lab.sh("mount -t tmpfs tmpfs /proc/driver; mkdir /proc/driver/nvidia-caps
                printf 'gpu0/%s\\n' 'gi1/access 12' 'gi1/ci0/access 13' 'gi1/ci1/access 14' 'gi5/access 48' \\
                    'gi5/ci0/access 49' >/proc/driver/nvidia-caps/mig-minors");
        assert_eq!(lab.visible("--gpus=a100_1g.5gb:2"), "MIG-x,MIG-y");
        assert_eq!(lab.visible("--gpus=a100:1"), "GPU-a");
        assert_eq!(
            lab.sh(&format!("{DETECTED}; sinfo -h -o %G")),
            "gpu:t4:1,gpu:1g.5gb:2,gpu:a100:1"
        );
        let files = "/dev/nvidia0,/dev/nvidia-caps/nvidia-cap48,/dev/nvidia-caps/nvidia-cap49";
        assert!(lab.each_gpu("files").contains(files));
        lab.sh("sed -i 's/Gres=gpu:.*/Gres=gpu:1/' $SLURM_CONF");
        lab.gres_conf("Name=gpu MultipleFiles=/dev/nvidia0,/dev/nvidia-caps/nvidia-cap[48-49]");
        assert_eq!(lab.visible("--gpus=1"), "MIG-y");
    });
}

#[test]
fn amd_cards_come_from_sysfs_and_get_rocms_variable() {
    with_cards("NodeName=n1 Gres=gpu:2", |lab| {
        lab.host_is("");
        // A CPU, the processor's own graphics, and two cards that ROCm has against PCI order.
        lab.sh(r#"mount -t tmpfs tmpfs /sys/class; mount -t tmpfs tmpfs /sys/bus/pci/devices
            node() {
                local node=/sys/class/kfd/kfd/topology/nodes/$1 pci=/sys/bus/pci/devices/0000:$3:00.0
                mkdir -p $node $pci; echo 7$1 >$node/gpu_id; echo $(($4 << 30)) >$pci/mem_info_vram_total
                echo 1 >$pci/numa_node; echo 0 >$pci/gpu_busy_percent
                printf '%s\n' "simd_count $2" "location_id $((0x$3 << 8))" "drm_render_minor 12$1" \
                    'gfx_target_version 90010' "unique_id $1" >$node/properties
            }
            node 0 0 00 0; node 1 4 01 1; node 2 416 c3 64; node 3 416 43 64
            mkdir -p /sys/class/kfd/kfd/proc/999; echo $((2 << 30)) >/sys/class/kfd/kfd/proc/999/vram_72"#);
        assert_eq!(lab.sh(&format!("{DETECTED}; sinfo -h -o %G")), "gpu:gfx90a:2");
        assert_eq!(lab.variables("--gpus=1", "VISIBLE|ORDER"), "ROCR_VISIBLE_DEVICES=2");
        assert_eq!(lab.variables("", "VISIBLE"), "ROCR_VISIBLE_DEVICES=");
        assert_eq!(lab.each_gpu("files"), "[/dev/dri/renderD123] [/dev/dri/renderD122]");
        assert_eq!([lab.each_gpu("state"), lab.each_gpu("numa_node")], ["free outsider", "1 1"]);
    });
}

#[test]
fn flags_choose_the_variables() {
    with_cards(NODE, |lab| {
        let named = || lab.variables("--gpus=1", "VISIBLE|ORDINAL|AFFINITY");
        assert_eq!(named(), "CUDA_VISIBLE_DEVICES=0");
        lab.gres_conf("Name=gpu Flags=nvidia_gpu_env,opencl_env");
        assert_eq!(named(), "CUDA_VISIBLE_DEVICES=0 GPU_DEVICE_ORDINAL=0");
        lab.gres_conf("Name=gpu Flags=no_gpu_env");
        assert_eq!(named(), "");
        lab.gres_conf("Name=gpu File=/dev/nvidia0 Links=many");
        assert!(lab.refused("sinfo").contains("gres.conf:1: \"many\" is not a count of links"));
    });
}

#[test]
fn prolog_and_epilog_are_told_of_each_nodes_gpus() {
    with_cards("NodeName=n[1-2] Gres=gpu:1", |lab| {
        lab.script("hook", "#!/bin/sh\necho $SLURM_SCRIPT_CONTEXT $SLURMD_NODENAME $SLURM_JOB_GPUS $CUDA_VISIBLE_DEVICES >>$SLURM_JOB_WORK_DIR/told");
        lab.sh("printf '\\n%s' {Pro,Epi}log=$PWD/hook >>$SLURM_CONF; srun -N2 --gpus-per-node=1 true; drain");
        let told = "prolog_slurmd n1 0 0\nprolog_slurmd n2 1 1\nepilog_slurmd n1 0 0\nepilog_slurmd n2 1 1\n";
        assert_eq!(lab.read("told"), told);
    });
}

#[test]
fn gpu_bind_deals_a_steps_cards_to_its_tasks() {
    with_cards(NODE, |lab| {
        let ranks = |options: &str| {
            format!("srun -l {options} printenv CUDA_VISIBLE_DEVICES | sort | xargs")
        };
        lab.sh("sbatch --gpus=1 gate");
        assert_eq!(lab.sh(&ranks("-n3 --gpus=2 --gpu-bind=map_gpu:1*2,0")), "0: 2 1: 2 2: 1");
        assert_eq!(lab.sh(&ranks("-n3 --ntasks-per-gpu=2")), "0: 1 1: 1 2: 2");
        let script = format!("{}; {}", ranks(""), ranks("--gpu-bind=single:2"));
        lab.sh(&format!(
            "sbatch -W -o seen -n2 --gpus-per-task=1 --tres-bind=gres/gpu:none --wrap '{script}'"
        ));
        assert_eq!(lab.read("seen"), "0: 1,2 1: 1,2\n0: 1 1: 1\n");
        let told = lab.sh("srun --gpus=2 --gpu-bind=verbose,per_task:1 true 2>&1");
        assert_eq!(told, "gpu-bind: task 0: global_list=1");
        assert!(lab.refused("srun --gpus=1 --gpu-bind=mask_gpu:0x2 true").contains("needs 2 GPUs"));
        assert!(lab.refused("sbatch --gpu-bind=nearest gate").contains("Invalid --gpu-bind"));
    });
}
