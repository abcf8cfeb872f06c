//! A source of users and groups that does not answer is waited for, and not taken to say "none".

use crate::harness::{add_to_default, until, with_users};
use crate::lab::Lab;

const ADA: &str = "setpriv --reuid=5000 --regid=1 --clear-groups";

fn with_directory(test: impl FnOnce(&Lab)) {
    with_users(|lab| {
        lab.needs("a C compiler", "command -v cc");
        lab.script("nss.c", include_str!("nss.c"));
        lab.script("nsswitch.conf", "passwd: files lab\ngroup: files lab\n");
        lab.sh(
            r#"mkdir lib; cc -shared -fPIC -DDOWN="\"$PWD/down-\"" -o lib/libnss_lab.so.2 nss.c"#,
        );
        lab.needs(
            "an overlay on the C library's folder",
            r#"libc=$(dirname "$(realpath "$(cc -print-file-name=libc.so.6)")")
               mount -t overlay overlay -o "lowerdir=$PWD/lib:$libc" "$libc" &&
               mount --bind nsswitch.conf /etc/nsswitch.conf && id ada"#,
        );
        add_to_default(lab, "PartitionName=lab Nodes=ALL AllowGroups=lab\n");
        lab.share();
        test(lab);
    });
}

#[test]
fn a_failed_lookup_is_an_error_and_an_unknown_user_is_not() {
    with_directory(|lab| {
        let submit = format!("{ADA} sbatch -H -p lab --wrap true");
        lab.sh("touch down-passwd");
        assert!(lab.refused(&submit).contains("lookup of user 5000 failed"));
        assert!(lab.refused("squeue -u ada").contains("lookup of user ada failed"));
        lab.sh("mv down-passwd down-group");
        assert!(lab.refused(&submit).contains("lookup of the groups of ada failed"));
        lab.sh(&format!("rm down-group; {submit}"));
        lab.sh("setpriv --reuid=6000 --regid=6000 --clear-groups sbatch -H --wrap true");
        assert_eq!(lab.sh("squeue -h -S i -o %u"), "ada\n6000");
    });
}

#[test]
fn a_job_waits_for_its_groups() {
    with_directory(|lab| {
        lab.sh(&format!("sbatch gate; {ADA} sbatch --no-requeue -d afterok:1 --wrap 'id -G'"));
        lab.await_file("up-1");
        lab.sh("touch down-group go");
        until("a failed launch", || lab.read("../state/slotline.log").contains("groups of ada"));
        lab.sh("rm down-group");
        until("the job to end", || lab.states() == "COMPLETED,COMPLETED");
        assert_eq!(lab.read("slurm-2.out"), "1 5001\n");
    });
}
