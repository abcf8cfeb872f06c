//! Times the commands from outside, as ratios to what the same host does with less: one process
//! and one synced write, xargs, task-spooler and pueue. Debian's Slurm is timed too where it is installed.
//!
//! `cargo bench --bench speed -- --help` has the options. It all runs in PID and network namespaces
//! of its own, so nothing that it starts outlives it.

#![allow(clippy::unwrap_used)]

mod baselines;
mod cluster;
mod mixed;
mod parts;
mod timing;

use std::path::Path;
use std::process::{Command, ExitCode};

use clap::Parser;
use slotline_model::Uid;
use slotline_runtime::users;

use self::baselines::Baselines;
use self::cluster::Cluster;
use self::mixed::Mixed;
use self::parts::Figures;

#[derive(Parser)]
struct Options {
    /// The jobs that wait in the deep queue
    #[arg(long, default_value_t = 10_000)]
    depth: u32,
    /// The finished jobs in the long history
    #[arg(long, default_value_t = 1_000_000)]
    history: u32,
    /// The jobs, or the tasks of an array, that are run to measure throughput
    #[arg(long, default_value_t = 500)]
    jobs: u32,
    /// Leave Slurm out, which takes most of the time
    #[arg(long)]
    no_slurm: bool,
    /// Leave out shared mode and the mixed queue, which need root
    #[arg(long)]
    no_shared: bool,
    /// Cargo passes this.
    #[arg(long, hide = true)]
    bench: bool,
    /// It is in its namespaces, and works in this folder.
    #[arg(long, hide = true)]
    inside: Option<String>,
}

fn main() -> ExitCode {
    let options = Options::parse();
    match &options.inside {
        Some(folder) => report(&options, Path::new(folder)),
        None => return enter(),
    }
    ExitCode::SUCCESS
}

/// The folder is beside the build and not in /tmp, where a sync may cost nothing.
fn enter() -> ExitCode {
    let folder = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
    let root = users::current_uid() == Uid::ROOT;
    let mut unshare = Command::new("unshare");
    unshare.args((!root).then_some("--map-root-user"));
    unshare.args(["--pid", "--net", "--fork", "--kill-child", "--mount-proc"]);
    // The shell is the first process, and reaps orphans.
    unshare.args(["bash", "-c", r#""$@" & wait $!"#, "-"]).arg(std::env::current_exe().unwrap());
    unshare.args(std::env::args_os().skip(1)).arg("--inside").arg(folder.path());
    // Slurm's daemons and other users need the real root.
    unshare.args((!root && !Options::parse().no_slurm).then_some("--no-slurm"));
    unshare.args((!root && !Options::parse().no_shared).then_some("--no-shared"));
    // Cargo's would lengthen the start of every process, and so flatter each ratio.
    unshare.env_remove("LD_LIBRARY_PATH");
    let status = unshare.current_dir(&folder).status().unwrap();
    if status.success() { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}

fn report(options: &Options, folder: &Path) {
    let base = Baselines::measure(folder, options.jobs);
    let ours = Figures::measure(&Cluster::slotline(&folder.join("slotline")), options);
    let fresh = Cluster::slotline(&folder.join("fresh"));
    let (array, memory) = (parts::array_over_job(&fresh), parts::supervisor_kibibytes(&fresh));
    let [submit, list] =
        parts::history_over_none(&Cluster::slotline(&folder.join("old")), options.history);
    let slurm = (!options.no_slurm).then(|| Cluster::slurm(&folder.join("slurm"))).flatten();
    let slurm = slurm
        .map(|cluster| (cluster.run("sinfo", &["--version"]), Figures::measure(&cluster, options)));

    let shared = (!options.no_shared).then(|| {
        let figures =
            Figures::measure(&Cluster::shared(&folder.join("shared"), &cluster::node()), options);
        (figures, Mixed::measure(&folder.join("mixed"), options.depth))
    });

    let peer = slurm.as_ref().map_or("Slurm", |(version, _)| version);
    println!("\n| Figure | Slotline | Shared | {peer} |\n| --- | --- | --- | --- |");
    let others = [shared.as_ref().map(|it| &it.0), slurm.as_ref().map(|it| &it.1)];
    let others = others.map(|figures| figures.map(|it| rows(it, &base, options.depth)));
    for (place, (name, value)) in rows(&ours, &base, options.depth).into_iter().enumerate() {
        let [shared, peer] =
            others.each_ref().map(|it| it.as_ref().map_or("not run", |it| &it[place].1));
        println!("| {name} | {value} | {shared} | {peer} |");
    }
    if let Some((_, it)) = shared {
        let row = |name: &str, seconds: f64, other: f64| {
            println!("| {name} | | {:.2} ({:.1} ms) | |", seconds / other, seconds * 1e3);
        };
        let depth = options.depth;
        row(&format!("sbatch with {depth} mixed ÷ with few"), it.deep_submit, it.submit);
        row(&format!("`squeue` of {depth} mixed ÷ floor"), it.list_all, base.floor);
        row(&format!("Cancelling {depth} mixed ÷ floor"), it.cancel_all, base.floor);
    }
    let history = options.history;
    println!("| Submitting {} tasks ÷ one job | {array:.2} | | |", parts::LARGE_ARRAY);
    println!("| sbatch with {history} finished ÷ with none | {submit:.2} | | |");
    println!("| squeue with {history} finished ÷ with none | {list:.2} | | |");
    println!("| A supervisor's private memory | {memory} KiB | | |");
    println!("\n{base}");
}

/// Each ratio, with the figure that it came from.
fn rows(it: &Figures, base: &Baselines, depth: u32) -> Vec<(String, String)> {
    let time = |seconds: f64, other: Option<f64>| {
        let ratio = other.map_or("?".into(), |other| format!("{:.2}", seconds / other));
        format!("{ratio} ({:.1} ms)", seconds * 1e3)
    };
    let rate = |per_second: f64, other: Option<f64>| {
        let ratio = other.map_or("?".into(), |other| format!("{:.2}", other / per_second));
        format!("{ratio} ({per_second:.0} a second)")
    };
    let (floor, spooler) = (Some(base.floor), base.spooler.as_ref());
    vec![
        ("sbatch ÷ floor".into(), time(it.submit, floor)),
        (format!("sbatch with {depth} pending ÷ with few"), time(it.deep_submit, Some(it.submit))),
        (
            "Submit to first instruction ÷ task-spooler's".into(),
            time(it.start, spooler.map(|it| it.start)),
        ),
        ("`srun true` ÷ floor".into(), time(it.srun, floor)),
        (
            "task-spooler's jobs a second ÷ these".into(),
            rate(it.job_rate, spooler.map(|it| it.rate)),
        ),
        ("xargs's jobs a second ÷ array tasks".into(), rate(it.task_rate, Some(base.xargs_rate))),
        (format!("`squeue -j` with {depth} pending ÷ floor"), time(it.list_one, floor)),
        (format!("`squeue` of {depth} ÷ floor"), time(it.list_all, floor)),
        (format!("Cancelling {depth} ÷ floor"), time(it.cancel_all, floor)),
    ]
}
