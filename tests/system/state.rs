//! The state is found again, and stays whole, whatever is done to the host around it.

use crate::faults::is_sound;
use crate::harness::{PROMPT_REQUEUE, in_lab, kill, supervisors, until, with_users};
use crate::lab::{DEFAULT_CONF, Lab};

/// Runs commands with no configuration, on a host that has this name.
fn on_host(lab: &Lab, name: &str, commands: &str) -> String {
    lab.script(
        "commands",
        &format!("{}\nset -e; hostname {name}\n{commands}", crate::lab::PRELUDE),
    );
    lab.sh("env -u SLURM_CONF unshare --uts bash commands")
}

#[test]
fn a_renamed_host_keeps_its_queue_history_and_ids() {
    in_lab(|lab| {
        on_host(lab, "before", "sbatch -W --wrap 'echo first'; sbatch -H -w before --wrap true");
        assert_eq!(on_host(lab, "after", "sbatch --parsable -W --wrap true"), "3");
        assert_eq!(lab.read("slurm-1.out"), "first\n");
        // The node keeps the name that a job knows it by, until that job has run.
        let states =
            on_host(lab, "after", "scontrol release 2; drain; sacct -nXP -o state,nodelist");
        assert_eq!(states, ["COMPLETED|before"; 3].join("\n"));
        assert_eq!(on_host(lab, "after", "sinfo -h -o %N"), "after");
    });
}

#[test]
fn what_the_first_release_stored_under_an_old_name_is_found() {
    in_lab(|lab| {
        lab.sh("mkdir -p ../state .local/state/slotline/{empty,older}");
        lab.database().execute_batch(include_str!("format-2.sql")).unwrap();
        lab.sh(
            "cd .local/state/slotline; touch -d 2020-01-01 older/slotline.db; mv ~/../state old",
        );
        assert_eq!(on_host(lab, "new", "squeue -h -j 8 -o %j"), "held");
    });
}

#[test]
fn systemd_tmpfiles_deletes_nothing_that_matters() {
    in_lab(|lab| {
        lab.needs("systemd-tmpfiles", "systemd-tmpfiles --version");
        let sh = |commands| lab.sh(&format!("export SLOTLINE_STATE=$PWD/tmp/state; {commands}"));
        // With an age of zero, everything is old.
        let clean = || lab.sh("echo e $PWD/tmp - - - 0 | systemd-tmpfiles --clean -");
        sh("sbatch -W --wrap true; sbatch -H gate; touch tmp/state/old");
        lab.await_quiet();
        clean();
        assert_eq!(sh("[ ! -e tmp/state/old ]; srun echo ran; scontrol release 2"), "ran");
        lab.await_file("up-2");
        clean();
        let states = sh("scancel 2; drain; sacct -nXP -o state | paste -sd,");
        assert_eq!(states, "COMPLETED,CANCELLED by 0,COMPLETED");
    });
}

#[test]
fn no_job_runs_twice_and_no_id_is_lost_when_a_file_beside_the_store_is_deleted() {
    in_lab(|lab| {
        lab.configure(&format!("{DEFAULT_CONF}{PROMPT_REQUEUE}\n"));
        lab.sh("sbatch --wrap 'echo >>starts; ./gate'");
        lab.await_file("up-1");
        for files in ["*.lock", "*-shm", "{watcher,idle,waiters,*.lock,*-shm}"] {
            lab.sh(&format!("rm -rf ../state/{files}; sbatch -H gate; sbatch -W --wrap true"));
        }
        lab.sh("touch go; await 1 COMPLETED; scontrol release 2,4,6; drain");
        assert_eq!(lab.read("starts"), "\n");
        assert_eq!(lab.states(), ["COMPLETED"; 7].join(","));
        assert!(is_sound(lab));
    });
}

#[test]
fn a_supervisor_records_nothing_in_a_cluster_that_has_taken_the_place_of_its_own() {
    in_lab(|lab| {
        lab.sh("sbatch --wrap 'touch old; until [ -e end ]; do sleep 0.05; done; exit 3'");
        lab.await_file("old");
        let old = supervisors();
        lab.sh("rm -r ../state; sbatch gate");
        lab.await_file("up-1");
        lab.sh("touch end");
        until("the old supervisor to leave", || !supervisors().contains(&old[0]));
        assert_eq!(lab.states(), "RUNNING");
    });
}

#[test]
fn a_reader_that_never_finishes_stalls_no_writer() {
    in_lab(|lab| {
        lab.sh("sbatch -H gate");
        let reader = lab.database();
        reader.execute_batch("BEGIN; SELECT count(*) FROM jobs").unwrap();
        // Past the length of log at which writers wait for readers.
        let submit = "until [ $(stat -c %s ../state/*-wal) -gt 5200000 ]; do timeout 50 sbatch -H gate; done";
        lab.sh(submit);
        drop(reader);
        lab.sh("sbatch -H gate; sbatch -H gate; [ $(stat -c %s ../state/*-wal) -lt 5000000 ]");
    });
}

#[test]
fn the_pipe_of_a_command_that_died_before_its_commit_ends_no_other_job() {
    in_lab(|lab| assert_eq!(lab.sh("srun true; mkfifo ../state/waiters/2; srun echo ran"), "ran"));
}

#[test]
fn root_leaves_nothing_in_a_users_state() {
    with_users(|lab| {
        let user = "as daemon env -u SLURM_CONF HOME=$PWD/home";
        let sudo = "env -u SLURM_CONF HOME=$PWD/home SUDO_UID=$(id -u daemon)";
        lab.sh("as daemon mkdir home; mount -t tmpfs tmpfs ~root");
        for _ in 0..2 {
            lab.sh(&format!("{sudo} sbatch -W -o /dev/null --wrap true; {user} srun true"));
        }
        let (existing, new) = ("$(echo home/.local/state/slotline/*)", "home/new");
        let named = |state: &str| format!("{sudo} SLOTLINE_STATE={state} sbatch gate");
        assert!(lab.refused(&named(new)).contains("without sudo"));
        assert!(lab.refused(&named(existing).replace("SUDO_", "")).contains("belongs to daemon"));
        assert_eq!(lab.sh("find home ! -user daemon"), "");
    });
}

#[test]
fn a_umask_is_the_jobs_and_not_the_states() {
    with_users(|lab| {
        for mask in ["0177", "0777", "0000"] {
            let user = format!("as daemon env -u SLURM_CONF HOME=$PWD/home{mask}");
            lab.sh(&format!("as daemon mkdir home{mask}"));
            assert_eq!(lab.sh(&format!("{user} sh -c 'umask {mask}; srun sh -c umask'")), mask);
            lab.sh(&format!("{user} sbatch -W -o /dev/null --wrap true"));
            assert_eq!(lab.sh(&format!("find home{mask}/.local ! -type l,s -perm /066")), "");
        }
    });
}

#[test]
fn a_mistake_in_the_configuration_troubles_only_who_would_put_it_in_force() {
    with_users(|lab| {
        lab.share();
        lab.sh("as bin sbatch --wrap './gate; srun true'; as bin sbatch -H gate");
        lab.await_file("up-1");
        lab.sh("printf 'Include missing\\nPartitionName=gpu MaxTime 60\\n' >>$SLURM_CONF");
        assert!(lab.refused("scontrol reconfigure").contains("missing"));
        lab.sh("as bin scancel 2; touch go; eventually COMPLETED as bin sacct -nXP -j 1 -o state");
        lab.sh("as bin srun true");
        assert!(lab.refused("sinfo").contains("missing"));
        assert!(lab.refused("env -u SLOTLINE_SOCKET SLURM_CONF=/none squeue").contains("/none"));
    });
}

#[test]
fn the_node_and_the_gpus_of_a_running_job_keep_their_names() {
    in_lab(|lab| {
        lab.configure(
            "GresTypes=gpu\nNodeName=n1 CPUs=4 Gres=gpu:2\nPartitionName=p Nodes=ALL Default=YES\n",
        );
        let gres = |first, second| {
            format!("printf 'Name=gpu File=/dev/%s\\n' {first} {second} >../etc/gres.conf")
        };
        lab.sh(&format!("{}; sbatch --gres=gpu:1 gate", gres("null", "zero")));
        let swap = format!("{}; scontrol reconfigure", gres("zero", "null"));
        assert!(lab.refused(&swap).contains("job 1 runs on gpu 0 of node n1"));
        let rename = "sed -i s/n1/box/ $SLURM_CONF; scontrol reconfigure";
        assert!(lab.refused(rename).contains("job 1 runs on node n1"));
        assert_eq!(lab.sh("touch go; drain; sinfo -h -o %N"), "box");
    });
}

#[test]
fn a_containers_limits_are_the_nodes_size_and_follow_a_resizing() {
    in_lab(|lab| {
        let limit = |mebibytes: u64| format!("echo {} >/sys/fs/cgroup/memory.max", mebibytes << 20);
        let size = || lab.sh("env -u SLURM_CONF sinfo -h -o '%c %m'");
        lab.sh("mount -t tmpfs tmpfs /sys/fs/cgroup; echo 100000 100000 >/sys/fs/cgroup/cpu.max");
        lab.sh(&format!("{}; env -u SLURM_CONF sbatch gate", limit(512)));
        assert_eq!(size(), "1 512");
        lab.sh(&limit(1024));
        assert_eq!(size(), "1 1024");
    });
}

#[test]
fn requeues_that_a_job_asks_for_are_no_failures() {
    in_lab(|lab| {
        lab.configure(&format!("{DEFAULT_CONF}{PROMPT_REQUEUE}\nMaxBatchRequeue=1\n"));
        let script =
            "n=${SLURM_RESTART_COUNT-0}; touch run-$n; [ $n -ge 3 ] || scontrol requeue 1; ./gate";
        lab.sh(&format!("sbatch --wrap '{script}'"));
        lab.await_file("run-3");
        kill(supervisors());
        lab.sh("eventually run-4 eval 'squeue >/dev/null; ls run-4'");
        kill(supervisors());
        lab.sh("await_reason 1 JobHoldMaxRequeue");
    });
}
