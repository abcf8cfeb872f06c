//! What a job's processes inherit, what they are charged, and that none is left behind.

use crate::harness::{in_lab, kill, processes, until};
use crate::lab::DEFAULT_CONF;

/// Leaves a process that has its own session, no environment, and no ear for SIGTERM.
pub(crate) const LEAVE_ONE: &str = r#"(trap "" TERM; setsid env -i sleep 7777 &)"#;

#[test]
fn nothing_outlives_its_job() {
    in_lab(|lab| {
        lab.sh(&format!("for i in 1 2; do sbatch --wrap '{LEAVE_ONE}; ./gate'; done"));
        until("both strays", || processes("sleep 7777").len() == 2);
        lab.sh("touch go-1; await 1 COMPLETED");
        assert_eq!(processes("sleep 7777").len(), 1);
        lab.sh("scancel 2; await 2 CANCELLED");
        assert_eq!(processes("sleep 7777"), [0; 0]);
    });
}

#[test]
fn nothing_outlives_its_step() {
    in_lab(|lab| {
        lab.sh("sbatch gate; await 1 RUNNING");
        lab.sh(&format!("srun --jobid=1 sh -c '{LEAVE_ONE}; until pgrep -f \"^sleep 7777\"; do sleep 0.05; done'"));
        until("the stray to go", || processes("sleep 7777").is_empty());
        assert_eq!(lab.states(), "RUNNING");
    });
}

#[test]
fn a_job_inherits_from_its_submitter_and_not_from_whoever_ran_the_pass() {
    in_lab(|lab| {
        let probe = "grep -E '^Sig(Ign|Blk)' /proc/self/status; ls /proc/self/fd | xargs; umask; ulimit -Sn; nproc";
        lab.sh(&format!("umask 027; ulimit -Sn 321; sbatch -H --wrap \"{probe}\""));
        lab.sh("trap '' INT PIPE; umask 0; ulimit -Sn 64; taskset 1 scontrol release 1 9</dev/null || scontrol release 1");
        lab.sh("drain");
        let clear = "0000000000000000";
        let expected = format!(
            "SigBlk:\t{clear}\nSigIgn:\t{clear}\n0 1 2 3\n0027\n321\n{}\n",
            lab.sh("nproc")
        );
        assert_eq!(lab.read("slurm-1.out"), expected);
    });
}

#[test]
fn cpu_time_and_peak_memory_are_accounted() {
    in_lab(|lab| {
        let spin = "until [ \\$(cut -d' ' -f14 /proc/\\$\\$/stat) -ge 20 ]; do for i in \\$(seq 5000); do :; done; done";
        lab.sh(&format!(
            "sbatch -W --wrap \"dd if=/dev/zero of=/dev/null bs=64M count=1; {spin}\""
        ));
        let used = lab.sh("sacct -nP -j 1.batch --units=M -o usercpu,maxrss");
        let (cpu, memory) = used.split_once('|').unwrap();
        assert!(("00:00.200".."00:05").contains(&cpu), "{used}");
        assert!(
            (64.0..80.0).contains(&memory.trim_end_matches('M').parse::<f64>().unwrap()),
            "{used}"
        );
    });
}

#[test]
fn memory_is_enforced_by_polling_where_that_is_asked_for() {
    in_lab(|lab| {
        lab.configure(&format!("JobAcctGatherParams=OverMemoryKill\n{DEFAULT_CONF}"));
        lab.sh("sbatch --mem=200 gate; sbatch --mem=20 --wrap 'dd if=/dev/zero bs=64M count=1 | sleep 300'");
        lab.sh("await 2 OUT_OF_MEMORY");
        assert_eq!(lab.states(), "RUNNING,OUT_OF_MEMORY");
        assert!(lab.read("slurm-2.out").contains("exceeded memory limit"));
    });
}

#[test]
fn a_killed_srun_or_salloc_frees_what_it_held() {
    in_lab(|lab| {
        lab.sh("srun -w n1 -c4 ./gate &>/dev/null & await 1 RUNNING
                salloc -w n2 -c4 ./gate &>/dev/null & await 2 RUNNING
                srun true &>/dev/null & await 3 PENDING
                sbatch -N2 -c4 --wrap 'touch ran'");
        kill(processes("srun true"));
        lab.sh("await 3 CANCELLED");
        ["up-1", "up-2"].into_iter().for_each(|name| lab.await_file(name));
        kill([processes("srun"), processes("salloc")].concat());
        lab.await_file("ran");
        lab.await_quiet();
        assert_eq!(lab.states(), "CANCELLED,CANCELLED,CANCELLED,COMPLETED");
    });
}

#[test]
fn lines_of_tasks_do_not_mix_and_bytes_pass_unchanged() {
    in_lab(|lab| {
        let halves =
            "srun -n4 sh -c 'for i in $(seq 200); do printf a; printf \"b\\n\"; done' | uniq -c";
        assert_eq!(lab.sh(halves).trim(), "800 ab");
        lab.sh("head -c 3000000 /dev/urandom >data; srun -u cat <data | cmp - data");
        assert_eq!(lab.sh("srun -n2 cksum <data | uniq"), lab.sh("cksum <data"));
    });
}

#[test]
fn four_mpi_ranks_find_their_sum() {
    in_lab(|lab| {
        lab.needs(
            "Debian's MPICH and Open MPI",
            "command -v mpicc.mpich && command -v mpicc.openmpi",
        );
        lab.script("sum.c", include_str!("sum.c"));
        lab.sh("for mpi in mpich openmpi; do mpicc.$mpi -Wall -Wextra -Werror -o $mpi sum.c; done");
        for nodes in [1, 2] {
            for launch in [
                "mpirun.mpich ./mpich",
                "mpirun.openmpi --allow-run-as-root --bind-to none ./openmpi",
                "srun --mpi=pmi2 ./mpich",
            ] {
                let (_, _, errors) = lab.attempt(&format!(
                    "sbatch -W -N{nodes} -n4 -o sum -e errors --wrap '{launch}'"
                ));
                assert_eq!(
                    lab.read("sum"),
                    "4 ranks sum to 10\n",
                    "{launch} on {nodes}: {errors}{}",
                    lab.read("errors")
                );
            }
        }
        assert!(lab.refused("srun --mpi=pmix true").contains("pmix"));
    });
}

#[test]
fn ranks_exchange_values_in_the_second_version_of_pmi() {
    in_lab(|lab| {
        let rank = r#"#!/bin/bash
            ask() { printf '%-6d%s' ${#1} "$1" >&$PMI_FD; read -rN6 -u $PMI_FD n; read -rN $n -u $PMI_FD reply; }
            echo 'cmd=init pmi_version=2 pmi_subversion=0' >&$PMI_FD; read -ru $PMI_FD reply
            ask "cmd=fullinit;pmirank=$PMI_RANK;"
            ask "cmd=kvs-put;key=k$PMI_RANK;value=from;;$PMI_RANK;"
            ask 'cmd=kvs-fence;'
            ask "cmd=kvs-get;key=k$((1 - PMI_RANK));"; echo "$reply"
            ask 'cmd=finalize;'"#;
        lab.script("rank", rank);
        assert_eq!(
            lab.sh("srun -n2 -l --mpi=pmi2 ./rank | sort"),
            "0: cmd=kvs-get-response;rc=0;found=TRUE;value=from;;1;\n\
             1: cmd=kvs-get-response;rc=0;found=TRUE;value=from;;0;"
        );
    });
}

#[test]
fn a_rank_that_garbles_a_pmi_message_is_hung_up_on() {
    in_lab(|lab| {
        let rank = "#!/bin/bash\necho 'cmd=init pmi_version=2' >&$PMI_FD; read -u $PMI_FD\n\
                    printf garble >&$PMI_FD; cat <&$PMI_FD";
        lab.script("rank", rank);
        let errors = lab.sh("timeout 60 srun --mpi=pmi2 ./rank 2>&1");
        assert!(errors.contains("starts with \"garble\""), "{errors}");
    });
}
