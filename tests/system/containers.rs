//! `--container`, with runc.

use crate::harness::{in_lab, with_users};
use crate::lab::Lab;

/// A bundle whose root has a file of its own, and borrows the host's programs.
const BUNDLE: &str = r#"
    mkdir -p bundle/root/{usr,tmp,proc,dev}; echo inside >bundle/root/mark
    for name in bin lib lib64; do ln -s usr/$name bundle/root/$name; done
    jq -n '{ociVersion: "1.0.0", root: {path: "root"},
        process: {cwd: "/", args: ["true"], env: ["PATH=/usr/bin", "OWN=bundle", "BOTH=bundle"], user: {uid: 0, gid: 0}},
        mounts: [{destination: "/usr", type: "bind", source: "/usr", options: ["rbind", "ro"]},
                 {destination: "/proc", type: "proc", source: "proc"},
                 {destination: "/dev", type: "tmpfs", source: "tmpfs"}],
        linux: {namespaces: [{type: "mount"}, {type: "pid"}]}}' >bundle/config.json
"#;

fn configure(lab: &Lab) {
    lab.sh(BUNDLE);
    lab.needs("runc", "runc --root=$PWD/state --rootless=true run --bundle bundle probe-$RANDOM");
    lab.sh(r#"runc="runc --root=$PWD/state --rootless=true"
        printf '%s\n' "RunTimeRun=\"$runc run --bundle %b %n.%u.%j.%s.%t\"" \
            "RunTimeDelete=\"$runc delete --force %n.%u.%j.%s.%t\"" >"${SLURM_CONF%/*}/oci.conf"
        scontrol reconfigure"#);
}

#[test]
fn tasks_and_scripts_run_inside_their_bundle() {
    in_lab(|lab| {
        configure(lab);
        let show = "'echo $(cat /mark) $OWN $BOTH $SLURM_PROCID \"$1\"'";
        let tasks = lab.sh(&format!(
            "BOTH=task srun -n2 --container=bundle sh -c {show} sh '$(a b'\\' | sort"
        ));
        assert_eq!(tasks, "inside bundle task 0 $(a b'\ninside bundle task 1 $(a b'");
        let script =
            "sbatch -Q -W -o out --container=bundle --wrap 'cat /mark; exit 3'; echo $?; cat out";
        assert_eq!(lab.sh(&format!("set +e; {script}")), "3\ninside");
        assert_eq!(lab.sh("salloc -Q --container=bundle srun cat /mark; ls state"), "inside");
    });
}

#[test]
fn a_cancelled_job_leaves_no_container() {
    in_lab(|lab| {
        configure(lab);
        lab.sh(
            "sbatch -o out --container=bundle --wrap 'echo up; sleep 987'; eventually up cat out",
        );
        lab.sh("scancel 1; drain; eventually '' pgrep -fx 'sleep 987'");
    });
}

#[test]
fn a_container_that_cannot_run_says_why() {
    in_lab(|lab| {
        assert!(lab.refused("sbatch --container=bundle --wrap true").contains("needs an oci.conf"));
        assert!(lab.refused("salloc srun --container=bundle true").contains("needs an oci.conf"));
        configure(lab);
        assert!(lab.refused("srun --container=missing true").contains("missing/config.json"));
    });
}

#[test]
fn the_runtime_has_only_its_users_rights() {
    with_users(|lab| {
        lab.share();
        lab.sh(BUNDLE);
        lab.sh(r#"echo 'RunTimeRun="id -un"' >"${SLURM_CONF%/*}/oci.conf"; scontrol reconfigure"#);
        let srun =
            "setpriv --reuid=nobody --regid=nogroup --clear-groups srun --container=bundle true";
        assert_eq!(lab.sh(srun), "nobody");
        lab.sh("chmod 600 bundle/config.json");
        assert!(lab.refused(srun).contains("Permission denied"));
    });
}
