//! What one user of a shared cluster cannot do to another, or to root.

use std::io::{Read, Write};
use std::os::fd::OwnedFd;
use std::os::unix::net::{UnixListener, UnixStream};

use crate::harness::{supervisors, with_users};
use crate::lab::Lab;

fn shared(test: impl FnOnce(&Lab)) {
    with_users(|lab| {
        lab.share();
        test(lab);
    });
}

#[test]
fn the_caller_is_whom_the_kernel_says() {
    shared(|lab| {
        let claims = "USER=root LOGNAME=root SUDO_USER=root SLURM_JOB_UID=0 SLURM_JOB_USER=root";
        assert_eq!(
            lab.sh(&format!("as bin env {claims} srun sh -c 'id -un; echo $SLURM_JOB_USER'")),
            "bin\nbin"
        );
        lab.refused("as bin sbatch --uid=0 gate");
        lab.refused("as bin scontrol update NodeName=n1 State=DRAIN Reason=mine");
        // Root in a namespace of one's own is nobody outside it.
        lab.attempt("as bin unshare -r sbatch -H gate");
        assert_eq!(lab.sh("sacct -a -nXP -o user | sort -u"), "bin");
    });
}

#[test]
fn scripts_and_environments_are_their_owners() {
    shared(|lab| {
        lab.sh("as daemon env TOKEN=hush-one sbatch --wrap './gate # hush-two'");
        lab.await_file("up-1");
        let pry = "scontrol write batch_script 1 -; sacct -a -B -j 1; slotline backup /dev/stdout; cd ../state; ls -R; \
                   cat slotline.db slotline.db-wal supervisors/0/slurm_script /proc/*/environ";
        let (_, seen, _) = lab.attempt(&format!("as bin sh -c '{pry}'"));
        assert!(!seen.contains("hush") && !seen.contains("slotline.db"), "{seen}");
        let (_, seen, _) = lab.attempt(&format!("sh -c '{pry}'"));
        assert!(seen.contains("hush-one") && seen.contains("hush-two"));
    });
}

#[test]
fn anothers_job_cannot_be_entered_or_signalled() {
    shared(|lab| {
        lab.sh("as daemon sbatch gate");
        lab.await_file("up-1");
        for command in [
            "srun --jobid=1 --overlap touch in",
            "scancel -f -s KILL 1",
            "scancel 1.batch",
            "scontrol requeue 1",
        ] {
            assert!(lab.refused(&format!("as bin {command}")).contains("denied"), "{command}");
        }
        assert!(lab.attempt("as bin sstat -j 1.batch").2.contains("couldn't get steps"));
        assert_eq!(lab.sh("ls in 2>/dev/null || squeue -h -o %T"), "RUNNING");
    });
}

#[test]
fn root_opens_no_path_that_a_user_names() {
    shared(|lab| {
        lab.sh("mkdir -m 700 vault; echo precious >vault/file; echo precious >kept; as bin ln -s kept link; as bin ln -s vault/new dangling");
        for flags in [
            "-o kept",
            "-e link",
            "-o dangling",
            "-o vault/deep/new",
            "-D vault",
            "-o seen -i vault/file",
        ] {
            lab.refused(&format!("as bin sbatch -W {flags} --wrap 'cat; touch made'"));
            lab.refused(&format!("as bin srun {flags} cat file"));
        }
        assert_eq!(
            lab.sh("ls vault; cat kept; grep -c precious seen || true"),
            "file\nprecious\n0"
        );
    });
}

#[test]
fn a_users_environment_reaches_no_process_of_roots() {
    shared(|lab| {
        lab.script("hook", "#!/bin/sh\nenv >>\"${0%/*}/hooked\"\n");
        lab.sh("printf '%s=%s\\n' Prolog $PWD/hook MailProg $PWD/hook >>$SLURM_CONF");
        lab.sh(
            "as bin env TAINT=1 sbatch --mail-type=BEGIN --export=ALL,LD_PRELOAD=/tainted.so gate",
        );
        lab.await_file("up-1");
        lab.sh("eventually 2 grep -c ^SLURM_JOB_ID= hooked");
        let own = |pid| std::fs::read_to_string(format!("/proc/{pid}/environ")).unwrap();
        let seen = supervisors().into_iter().map(own).collect::<String>() + &lab.read("hooked");
        assert!(
            seen.contains("SLOTLINE_MANDATE") && !seen.to_lowercase().contains("taint"),
            "{seen}"
        );
    });
}

#[test]
fn a_bad_request_stalls_nobody() {
    shared(|lab| {
        let connect = || UnixStream::connect(lab.socket()).unwrap();
        let _silent: Vec<_> = (0..100).map(|_| connect()).collect();
        let mut slow = connect();
        slow.write_all(b"{\"Submit\":").unwrap();
        let (mut malformed, mut huge) = (connect(), connect());
        malformed.write_all(b"{\"Submit\":[[[\xff\n").unwrap();
        assert!((0..1000).any(|_| huge.write_all(&[b' '; 1 << 20]).is_err()));
        assert_eq!(lab.sh("as bin srun echo served"), "served");
        for (mut connection, cause) in
            [(malformed, "could not be read"), (huge, "MiB"), (slow, "timed out")]
        {
            let mut reply = String::new();
            let _ = connection.read_to_string(&mut reply);
            assert!(reply.contains(cause), "{reply}");
        }
    });
}

#[test]
fn one_users_flood_of_connections_holds_up_no_other() {
    with_users(|lab| {
        let listener = UnixListener::bind(lab.socket()).unwrap();
        lab.sh("chmod 666 ../socket");
        let mut serve = lab.command(lab.root.join("bin/slotline"));
        let mut server = serve.arg("serve").stdin(OwnedFd::from(listener)).spawn().unwrap();
        let flood: Vec<_> = (0..500).map(|_| UnixStream::connect(lab.socket()).unwrap()).collect();
        assert_eq!(
            lab.sh("as bin sh -c 'for i in $(seq 40); do sbatch -H gate & done; wait' | wc -l"),
            "40"
        );
        assert!(crate::harness::processes(serve.get_program().to_str().unwrap()).len() < 20);
        drop(flood);
        assert!(server.wait().unwrap().success(), "it leaves when there is a lull");
    });
}

#[test]
fn setup_changes_nothing_on_a_dry_run_and_doctor_names_a_fix() {
    with_users(|lab| {
        let before = lab.sh("ls -R /etc/slotline /etc/systemd/system 2>&1 || true");
        assert!(
            lab.sh("as bin slotline setup --dry-run")
                .contains("systemctl enable --now slotline.socket")
        );
        assert!(lab.refused("as bin slotline setup").contains("needs root"));
        assert_eq!(lab.sh("ls -R /etc/slotline /etc/systemd/system 2>&1 || true"), before);

        assert!(lab.sh("slotline doctor").contains("Store          sound"));
        let (healthy, report, _) =
            lab.attempt("echo JobSubmitPlugins=throttle >>$SLURM_CONF; slotline doctor");
        assert!(
            !healthy
                && report.contains("JobSubmitPlugins=throttle has no effect")
                && report.contains("fix"),
            "{report}"
        );
    });
}
