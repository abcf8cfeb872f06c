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
