//! A lab's queue: 50 users under limits, with arrays, dependencies and GPUs, and 300 jobs running.

use std::fs;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::Command;

use crate::cluster::Cluster;
use crate::timing::{self, output, typical, wait_until};

const USERS: u32 = 50;
const RUNNING: u32 = 300;
const FIRST_UID: u32 = 40_000;
/// A few CPUs stay idle, so that every pass has to plan.
const SITE: &str = "\
GresTypes=gpu
AccountingStorageEnforce=limits
NodeName=n1 CPUs=304 RealMemory=1000000 Gres=gpu:8
";

/// Times in seconds.
pub(crate) struct Mixed {
    pub submit: f64,
    pub deep_submit: f64,
    pub list_all: f64,
    pub cancel_all: f64,
}

impl Mixed {
    /// It needs root, and a mount namespace of its own.
    pub(crate) fn measure(folder: &Path, depth: u32) -> Self {
        eprintln!("timing a mixed queue");
        let it = Cluster::shared(folder, SITE);
        add_users(&it);
        let submit_as = |user: u32, options: &[String], job| {
            let options: Vec<_> = options.iter().map(String::as_str).collect();
            let id = FIRST_UID + user % USERS;
            output(it.submission(&options, job).uid(id).gid(id))
        };
        for n in 0..RUNNING {
            let gpus = (n < 8).then(|| "--gpus=1".into());
            let options = Vec::from_iter([format!("-t{}", 500 + n)].into_iter().chain(gpus));
            submit_as(n, &options, "exec sleep 30000");
        }
        let running = || it.run("squeue", &["-h", "-t", "R"]).lines().count();
        wait_until(|| running() == RUNNING as usize);
        it.submit(&["-c", "304", "-t", "60"], "true");

        let mut last = String::new();
        let mut waiting = |n: u32| {
            let mut options = vec![
                format!("-c{}", 1 << (n / USERS % 4)),
                format!("-t{}", 900 + n % 97),
                format!("--mem={}", 10 + n % 13),
            ];
            options.extend(n.is_multiple_of(7).then(|| format!("--gpus={}", 1 + n % 2)));
            options.extend(n.is_multiple_of(19).then(|| "--array=1-20".into()));
            options.extend((n % 11 == 1).then(|| format!("--dependency=afterok:{last}")));
            last = submit_as(n, &options, "true");
        };
        let submit = typical(100, || waiting(0));
        (0..depth).for_each(&mut waiting);
        Self {
            submit,
            deep_submit: typical(100, || waiting(0)),
            list_all: typical(3, || it.run("squeue", &[])),
            cancel_all: timing::once(|| it.run("scancel", &["--state=PENDING"])),
        }
    }
}

/// Five accounts of ten, each account with a limit on CPUs and each user with one on jobs.
fn add_users(it: &Cluster) {
    let line = |n| format!("user{n}:x:{0}:{0}::/:/bin/sh\n", FIRST_UID + n);
    let users =
        fs::read_to_string("/etc/passwd").unwrap() + &String::from_iter((0..USERS).map(line));
    fs::write(it.folder.join("passwd"), users).unwrap();
    output(Command::new("mount").arg("--bind").arg(it.folder.join("passwd")).arg("/etc/passwd"));
    for lab in 0..5 {
        let names = Vec::from_iter((lab..USERS).step_by(5).map(|n| format!("user{n}"))).join(",");
        it.run("sacctmgr", &["-i", "add", "account", &format!("lab{lab}"), "GrpTRES=cpu=80"]);
        it.run(
            "sacctmgr",
            &["-i", "add", "user", &names, &format!("account=lab{lab}"), "MaxJobs=20"],
        );
    }
}
