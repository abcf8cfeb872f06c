//! What is asked of systemd and said about it, against a mock of its files and of `busctl`.

use crate::harness::{add_to_default, until, with_users};
use crate::lab::Lab;

const USER: &str = "setpriv --reuid=6000 --regid=6000 --clear-groups";
const PERSONAL: &str = "env -u SLURM_CONF SLOTLINE_STATE=$PWD/state";

fn with_systemd(busctl: &str, test: impl FnOnce(&Lab)) {
    with_users(|lab| {
        lab.sh("mkdir -p bin etc/systemd/logind.conf.d var/systemd/linger");
        lab.script("bin/busctl", &format!("#!/bin/sh\ncd {}\n{busctl}\n", lab.work().display()));
        lab.needs(
            "overlays, and to be outside any unit of a real systemd",
            r#"! grep -q '\.slice' /proc/self/cgroup && mount -t tmpfs -o mode=755 none /run &&
               mkdir -p /run/systemd/system &&
               for pair in bin:/usr/bin etc:/etc var:/var/lib; do
                 mount -t overlay overlay -o "lowerdir=$PWD/$pair" "${pair#*:}" || exit
               done"#,
        );
        test(lab);
    });
}

fn set_logind(lab: &Lab, lines: &str) {
    lab.sh(&format!(
        "mkdir -p /run/systemd/logind.conf.d; printf '[Login]\\n{lines}\\n' >/run/systemd/logind.conf.d/zz.conf"
    ));
}

#[test]
fn a_user_whose_jobs_would_end_at_logout_is_told() {
    with_systemd("exit 0", |lab| {
        let said = || lab.attempt(&format!("{USER} {PERSONAL} sbatch -H --wrap true")).2;
        set_logind(lab, "KillUserProcesses=yes\\nRemoveIPC=no");
        assert!(said().contains("will kill your jobs when you log out"), "{}", said());
        let (healthy, report, _) = lab.attempt(&format!("{USER} {PERSONAL} slotline doctor"));
        assert!(!healthy && report.contains("loginctl enable-linger"), "{report}");
        set_logind(lab, "KillUserProcesses=yes\\nKillExcludeUsers=6000\\nRemoveIPC=no");
        assert_eq!(said(), "");
    });
}

#[test]
fn a_shared_cluster_turns_remove_ipc_off_and_warns_while_it_is_on() {
    with_systemd("exit 0", |lab| {
        lab.share();
        let said = || lab.attempt(&format!("{USER} sbatch -H --wrap true")).2;
        set_logind(lab, "RemoveIPC=yes");
        assert!(said().contains("RemoveIPC"));
        assert!(lab.sh("! slotline doctor").contains("RemoveIPC"));
        assert!(lab.sh("slotline setup --dry-run").contains("logind.conf.d/slotline.conf"));
        set_logind(lab, "RemoveIPC=no");
        assert_eq!(said(), "");
    });
}

#[test]
fn a_bus_that_never_answers_holds_no_job_up() {
    with_systemd("echo \"$@\" >>calls; exec sleep 1000", |lab| {
        add_to_default(lab, "KillWait=300\n");
        lab.share();
        lab.sh("sbatch --wrap true");
        until("the job to end", || lab.states() == "COMPLETED");
        assert!(lab.read("calls").contains("TimeoutStopUSec t 360000000"));
        assert!(lab.read("calls").contains("CPUWeight t 20 Slice s -.slice"));
        assert!(lab.sh("! slotline doctor").contains("systemd cannot be reached: D-Bus does not"));
    });
}
