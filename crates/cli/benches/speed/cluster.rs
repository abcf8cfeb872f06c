//! A throwaway cluster of one node: Slotline's, or a real Slurm's with the same policy.

use std::fs::{self, File, Permissions};
use std::io::Write;
use std::os::fd::OwnedFd;
use std::os::unix::fs::{OpenOptionsExt, PermissionsExt};
use std::os::unix::net::UnixListener;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use slotline_runtime::host;

use crate::timing::{output, wait_until};

pub(crate) const CPUS: u32 = 8;

/// Slurm is told not to delay or batch its scheduling.
const POLICY: &str = "\
ClusterName=bench
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU_Memory
SchedulerParameters=batch_sched_delay=0,sched_min_interval=0
PriorityType=priority/multifactor
PriorityWeightAge=1000
PriorityWeightFairshare=1000
DefMemPerCPU=10
MaxJobCount=3000000
MaxArraySize=1000001
PartitionName=main Nodes=ALL Default=YES MaxTime=INFINITE State=UP
";

pub(crate) fn node() -> String {
    format!("NodeName=n1 CPUs={CPUS} RealMemory=16000")
}

fn built() -> &'static Path {
    Path::new(env!("CARGO_BIN_EXE_sbatch")).parent().unwrap()
}

pub(crate) struct Cluster {
    pub folder: PathBuf,
    /// Where its commands are.
    commands: PathBuf,
    /// Of a shared one.
    socket: Option<PathBuf>,
}

impl Cluster {
    fn configured(folder: &Path, commands: &Path, site: &str) -> Self {
        fs::create_dir_all(folder).unwrap();
        let state = folder.join("state");
        let text = format!("{site}\nStateSaveLocation={}\n{POLICY}", state.display());
        fs::write(folder.join("slurm.conf"), text).unwrap();
        Self { folder: folder.into(), commands: commands.into(), socket: None }
    }

    pub(crate) fn slotline(folder: &Path) -> Self {
        Self::configured(folder, built(), &node())
    }

    /// A thread stands in for systemd's socket activation. It needs root, and a mount namespace in
    /// which to put its folder and the commands where every user can reach them.
    pub(crate) fn shared(folder: &Path, site: &str) -> Self {
        let (place, commands) = (Path::new("/mnt"), Path::new("/mnt/bin"));
        fs::create_dir_all(folder.join("bin")).unwrap();
        fs::set_permissions(folder, Permissions::from_mode(0o755)).unwrap();
        for (source, target) in [(folder, place), (built(), commands)] {
            output(Command::new("mount").arg("--bind").args([source, target]));
        }
        let socket = place.join("socket");
        let listener = UnixListener::bind(&socket).unwrap();
        fs::set_permissions(&socket, Permissions::from_mode(0o666)).unwrap();
        let cluster = Self { socket: Some(socket), ..Self::configured(place, commands, site) };
        let mut serve = cluster.command("slotline", &["serve"]);
        std::thread::spawn(move || {
            for connection in listener.incoming() {
                let mut server = serve.stdin(OwnedFd::from(connection.unwrap())).spawn().unwrap();
                serve.stdin(Stdio::null());
                std::thread::spawn(move || server.wait());
            }
        });
        cluster
    }

    /// None unless Debian's slurmctld, slurmd and munge are installed.
    pub(crate) fn slurm(folder: &Path) -> Option<Self> {
        let daemons =
            ["munged", "slurmctld", "slurmd"].map(|name| Path::new("/usr/sbin").join(name));
        daemons.iter().all(|daemon| daemon.exists()).then_some(())?;
        let (host, at) = (host::short_hostname(), folder.display());
        let host_keys = format!(
            "SlurmctldHost={host}(127.0.0.1)\nSlurmUser=root\nAuthInfo=socket={at}/munge\n\
             SlurmdSpoolDir={at}/spool\nSlurmctldPidFile={at}/ctld.pid\nSlurmdPidFile={at}/d.pid\n\
             SlurmdParameters=config_overrides\nProctrackType=proctrack/linuxproc\nMailProg=/bin/true\n"
        );
        let site = format!("{host_keys}{} NodeHostname={host} NodeAddr=127.0.0.1", node());
        let cluster = Self::configured(folder, Path::new("/usr/bin"), &site);
        // Slurm resolves no name while 127.0.0.1 is the only address.
        output(
            Command::new("sh").args(["-c", "ip link set lo up && ip addr add 127.0.0.2/8 dev lo"]),
        );
        let key = File::options().write(true).create_new(true).mode(0o600).open(folder.join("key"));
        key.unwrap().write_all(&[7; 128]).unwrap();
        let files = ["key", "pid", "log", "seed"].map(|name| format!("--{name}-file={at}/{name}"));
        output(
            Command::new(&daemons[0])
                .args(["--force", &format!("--socket={at}/munge")])
                .args(files),
        );
        for (daemon, words) in [(&daemons[1], &["-i"][..]), (&daemons[2], &["-N", "n1"])] {
            assert!(
                cluster.command(daemon, words).stderr(Stdio::null()).status().unwrap().success()
            );
        }
        let state = || cluster.command("sinfo", &["-h", "-o", "%T"]).output().unwrap().stdout;
        wait_until(|| state() == b"idle\n");
        Some(cluster)
    }

    pub(crate) fn command(&self, name: impl AsRef<Path>, words: &[&str]) -> Command {
        let mut command = Command::new(self.commands.join(name));
        command.args(words).current_dir(&self.folder).env_clear().env("PATH", "/usr/bin:/bin");
        command.env("SLURM_CONF", self.folder.join("slurm.conf"));
        command.envs(self.socket.iter().map(|socket| ("SLOTLINE_SOCKET", socket)));
        command
    }

    pub(crate) fn run(&self, name: &str, words: &[&str]) -> String {
        output(&mut self.command(name, words))
    }

    pub(crate) fn submission(&self, options: &[&str], job: &str) -> Command {
        self.command(
            "sbatch",
            &[&["--parsable", "-o", "/dev/null", "--wrap", job], options].concat(),
        )
    }

    /// Gives the job's id.
    pub(crate) fn submit(&self, options: &[&str], job: &str) -> String {
        output(&mut self.submission(options, job))
    }

    /// Runs a job on all CPUs but one, until it is cancelled.
    pub(crate) fn occupy(&self) {
        let id =
            self.submit(&["-c", &(CPUS - 1).to_string(), "-t", "600"], "touch up; sleep 30000");
        wait_until(|| fs::remove_file(self.folder.join("up")).is_ok());
        assert_eq!(self.run("squeue", &["-h", "-j", &id, "-o", "%t"]), "R");
    }

    pub(crate) fn drain(&self) {
        wait_until(|| self.run("squeue", &["-h", "-o", "%i"]).is_empty());
    }

    pub(crate) fn clear(&self) {
        self.run("scancel", &["--me"]);
        self.drain();
    }
}
