//! Which of a job's processes a signal reaches.

use crate::harness::{in_lab, processes, until};
use crate::lab::{DEFAULT_CONF, Lab};

/// It and a child of its each note their signals in `heard`. As `shell` it also runs a `task`.
const LISTENER: &str = r#"#!/bin/bash
listen() {
  for signal in USR1 TERM URG; do trap "echo $1 $signal >>heard" $signal; done
  touch "up-$1"
  while :; do read -rt 0.1 <>pipe; done
}
[ "$1" = task ] || srun ./listener task &
listen "$1-child" &
listen "$1"
"#;
const TICKER: &str = "#!/bin/bash\ntrap 'touch trapped' TERM\necho $$ >$1\nwhile :; do :; done\n";

fn start_listeners(lab: &Lab, options: &str) {
    lab.script("listener", LISTENER);
    lab.sh(&format!("mkfifo pipe; sbatch {options} listener shell"));
    ["shell", "shell-child", "task", "task-child"]
        .into_iter()
        .for_each(|it| lab.await_file(&format!("up-{it}")));
}

/// Who has had a signal since this was last asked. Bash runs the trap of SIGURG after the others.
fn hearers(lab: &Lab, signal: &str) -> String {
    lab.sh(&format!("for _ in 1 2; do {BARRIER}; done"));
    lab.sh(&format!("sed -n 's/ {signal}$//p' heard | sort -u | xargs; rm heard"))
}

/// Returns when all four have run their traps.
const BARRIER: &str = "n=$(grep -c URG heard || :)
    for pid in $(pgrep -f '^/bin/bash .*(listener task|slurm_script shell)'); do kill -URG $pid; done
    eventually $((n + 4)) grep -c URG heard";

fn after(lab: &Lab, command: &str, signal: &str) -> String {
    lab.sh(command);
    until("the signal", || lab.read("heard").contains(signal));
    hearers(lab, signal)
}

#[test]
fn a_signal_reaches_tasks_and_spares_their_children() {
    in_lab(|lab| {
        lab.needs("pgrep", "pgrep -V");
        start_listeners(lab, "");
        let usr1 = |command| after(lab, command, "USR1");
        assert_eq!(usr1("scancel -s USR1 1"), "task");
        assert_eq!(usr1("scancel -s USR1 1.0"), "task");
        assert_eq!(usr1("kill -USR1 $(pgrep -x srun)"), "task");
        assert_eq!(usr1("scancel --batch -s USR1 1"), "shell");
        assert_eq!(usr1("scancel --full -s USR1 1"), "shell shell-child task");
        lab.sh("scancel 1.0");
        until("the step's processes to go", || processes("/bin/bash ./listener task").is_empty());
        lab.sh("scancel 1; drain");
        assert_eq!(lab.sh("pgrep -cf '^/bin/bash .*slurm_script' || :"), "0");
    });
}

#[test]
fn signal_children_processes_widens_a_steps_signal() {
    in_lab(|lab| {
        lab.needs("pgrep", "pgrep -V");
        lab.sh(
            "printf '%s\\n' CgroupPlugin=disabled SignalChildrenProcesses=yes >../etc/cgroup.conf",
        );
        start_listeners(lab, "");
        assert_eq!(after(lab, "scancel -s USR1 1.0", "USR1"), "task task-child");
        assert_eq!(after(lab, "scancel --batch -s USR1 1", "USR1"), "shell");
    });
}

#[test]
fn preemption_warns_only_the_tasks() {
    in_lab(|lab| {
        lab.needs("pgrep", "pgrep -V");
        lab.configure(&format!(
            "{DEFAULT_CONF}PreemptType=preempt/partition_prio\nPreemptMode=CANCEL\n\
             PartitionName=low Nodes=ALL GraceTime=600\nPartitionName=high Nodes=ALL PriorityTier=5"
        ));
        start_listeners(lab, "-p low");
        assert_eq!(after(lab, "sbatch -p high -N2 -c4 gate", "TERM"), "task");
    });
}

#[test]
fn nothing_but_its_resumption_lets_a_suspended_job_run() {
    in_lab(|lab| {
        lab.script("ticker", TICKER);
        lab.sh("sbatch --wrap 'srun ./ticker task & exec ./ticker shell'");
        until("both", || !lab.read("task").is_empty() && !lab.read("shell").is_empty());
        let states = "states() { for it; do cut -d' ' -f3 /proc/$(cat $it)/stat; done | xargs; }";
        let await_stopped = || lab.sh(&format!("{states}; eventually 'T T' states task shell"));
        lab.sh("scontrol suspend 1");
        await_stopped();
        // The signal stays pending in a process that is never continued.
        lab.sh(
            "scancel -f -s TERM 1; for how in 1 1.0 '-b 1' '-f 1'; do scancel -s CONT $how; done",
        );
        lab.sh("scancel 1.0; eventually 1.batch squeue -h -s -o %i");
        assert_eq!(lab.sh(&format!("{states}; states shell; ls trapped || :")), "T");
        lab.sh(&format!("{states}; kill -CONT $(cat shell); eventually T states shell"));
        lab.sh("rm -f trapped; scancel 1; drain; ! [ -e trapped ]");
    });
}

/// strace keeps the command from exiting until the supervisor has acted.
#[test]
fn a_command_that_has_its_own_job_signalled_still_succeeds() {
    in_lab(|lab| {
        lab.needs("strace", "strace -o /dev/null true");
        lab.script(
            "own",
            "#!/bin/bash\ntrap 'touch heard' TERM USR1\n\
             env --ignore-signal=USR1 strace -o /dev/null -e inject=sendmsg:delay_exit=300000 \
             env --default-signal=USR1 \"$@\" $SLURM_JOB_ID\n\
             echo $? >status\nuntil [ -e heard ]; do sleep 0.1; done\n",
        );
        for command in ["scancel", "scancel --full --signal=USR1", "scontrol requeuehold"] {
            lab.sh(&format!("rm -f heard status; sbatch own {command}"));
            lab.await_file("heard");
            until("its status", || !lab.read("status").is_empty());
            assert_eq!(lab.read("status").trim(), "0", "{command}");
        }
    });
}
