//! Jobs are launched although a supervisor is stopped, and given up if none lives to claim them.

use crate::harness::{in_lab, until};

#[test]
fn a_stopped_watcher_keeps_no_job_waiting() {
    in_lab(|lab| {
        lab.sh("sbatch --wrap 'echo $PPID >supervisor; ./gate'");
        lab.await_file("up-1");
        lab.sh("flock ../state/writers.lock kill -STOP $(cat supervisor)");
        lab.sh("sbatch gate");
        lab.await_file("up-2");
    });
}

#[test]
fn a_job_whose_supervisors_die_as_they_start_is_held() {
    in_lab(|lab| {
        lab.needs("a C compiler", "command -v cc");
        lab.script(
            "die.c",
            "#include <stdlib.h>\n\
             __attribute__((constructor)) void die(void) { if (getenv(\"SLOTLINE_MANDATE\")) _Exit(1); }",
        );
        lab.sh("cc -shared -fPIC -o die.so die.c; LD_PRELOAD=$PWD/die.so sbatch gate");
        let reason = || lab.sh("LD_PRELOAD=$PWD/die.so squeue -h -o %r");
        until("the job to be held", || reason() == "launch failed requeued held");
    });
}
