//! The variables that stand in for job options.

use super::source::Submitter;
use crate::flags::Flags;

/// An option, and its variable's name after `SBATCH_`, `SLURM_` (for srun) and `SALLOC_`. A
/// command with none has the empty name.
#[rustfmt::skip]
const PREFIXED: &[(&str, [&str; 3])] = &[
    ("account",             ["ACCOUNT"; 3]),
    ("array",               ["ARRAY_INX", "", ""]),
    ("batch",               ["BATCH", "", ""]),
    ("bb",                  ["BURST_BUFFER"; 3]),
    ("chdir",               ["", "REMOTE_CWD", ""]),
    ("chdir",               ["", "WORKING_DIR", ""]),
    ("clusters",            ["CLUSTERS"; 3]),
    ("constraint",          ["CONSTRAINT"; 3]),
    ("container",           ["CONTAINER"; 3]),
    ("core-spec",           ["CORE_SPEC"; 3]),
    ("cpu-freq",            ["", "CPU_FREQ_REQ", ""]),
    ("cpus-per-gpu",        ["CPUS_PER_GPU"; 3]),
    ("cpus-per-task",       ["", "CPUS_PER_TASK", ""]),
    ("dependency",          ["", "DEPENDENCY", ""]),
    ("distribution",        ["DISTRIBUTION", "DISTRIBUTION", ""]),
    ("error",               ["ERROR", "STDERRMODE", ""]),
    ("exclusive",           ["EXCLUSIVE"; 3]),
    ("export",              ["EXPORT", "EXPORT_ENV", ""]),
    ("get-user-env",        ["GET_USER_ENV", "", ""]),
    ("gpu-bind",            ["GPU_BIND"; 3]),
    ("gpu-freq",            ["GPU_FREQ"; 3]),
    ("gpus",                ["GPUS"; 3]),
    ("gpus-per-node",       ["GPUS_PER_NODE"; 3]),
    ("gpus-per-task",       ["GPUS_PER_TASK"; 3]),
    ("gres",                ["GRES"; 3]),
    ("hint",                ["HINT"; 3]),
    ("ignore-pbs",          ["IGNORE_PBS", "", ""]),
    ("input",               ["INPUT", "STDINMODE", ""]),
    ("job-name",            ["JOB_NAME", "JOB_NAME", ""]),
    ("mem",                 ["MEM_PER_NODE"; 3]),
    ("mem-bind",            ["MEM_BIND"; 3]),
    ("mem-per-cpu",         ["MEM_PER_CPU"; 3]),
    ("mem-per-gpu",         ["MEM_PER_GPU"; 3]),
    ("no-requeue",          ["NO_REQUEUE", "", ""]),
    ("nodes",               ["", "NNODES", ""]),
    ("nodes",               ["", "JOB_NUM_NODES", ""]),
    ("ntasks",              ["", "NPROCS", ""]),
    ("ntasks",              ["", "NTASKS", ""]),
    ("ntasks-per-core",     ["", "NTASKS_PER_CORE", ""]),
    ("ntasks-per-gpu",      ["", "NTASKS_PER_GPU", ""]),
    ("ntasks-per-node",     ["", "NTASKS_PER_NODE", ""]),
    ("ntasks-per-socket",   ["", "NTASKS_PER_SOCKET", ""]),
    ("open-mode",           ["OPEN_MODE", "OPEN_MODE", ""]),
    ("output",              ["OUTPUT", "STDOUTMODE", ""]),
    ("overcommit",          ["OVERCOMMIT"; 3]),
    ("partition",           ["PARTITION"; 3]),
    ("power",               ["POWER"; 3]),
    ("profile",             ["PROFILE"; 3]),
    ("qos",                 ["QOS"; 3]),
    ("requeue",             ["REQUEUE", "", ""]),
    ("reservation",         ["RESERVATION"; 3]),
    ("signal",              ["SIGNAL"; 3]),
    ("thread-spec",         ["THREAD_SPEC"; 3]),
    ("threads-per-core",    ["THREADS_PER_CORE"; 3]),
    ("time",                ["TIMELIMIT"; 3]),
    ("tres-bind",           ["TRES_BIND"; 3]),
    ("tres-per-task",       ["TRES_PER_TASK", "", "TRES_PER_TASK"]),
    ("use-min-nodes",       ["USE_MIN_NODES"; 3]),
    ("verbose",             ["DEBUG"; 3]),
    ("wckey",               ["WCKEY"; 3]),
];

/// A command's variables with their options. Where two stand for one option, the later outranks the
/// earlier.
pub(super) fn of<F: Flags>(submitter: Submitter) -> Vec<(String, &'static str)> {
    let (prefix, place) = match submitter {
        Submitter::Sbatch => ("SBATCH", 0),
        Submitter::Srun => ("SLURM", 1),
        Submitter::Salloc => ("SALLOC", 2),
    };
    let whole = |(name, option): (&str, _)| (name.to_owned(), option);
    let mut all = [("SLURM_CLUSTERS", "clusters"), ("SLURM_HINT", "hint")].map(whole).to_vec();
    let own = PREFIXED.iter().filter(|(_, names)| !names[place].is_empty());
    all.extend(own.map(|(option, names)| ([prefix, "_", names[place]].concat(), *option)));
    if submitter == Submitter::Srun {
        let overrides = [("SRUN_CPUS_PER_TASK", "cpus-per-task"), ("SRUN_EXPORT_ENV", "export")];
        all.extend(overrides.map(whole));
    }
    all.extend(F::VARIABLES.iter().copied().map(whole));
    all
}
