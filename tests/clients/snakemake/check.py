"""Snakemake: an array, job steps, the account check, a failed job and an interrupted run."""
import csv
import getpass
import shutil
import signal
import subprocess
from collections.abc import Sequence
from pathlib import Path

from common import account, expect, output, wait_for, wait_state


def start(folder: str, target: str, *options: str, resources: Sequence[str] = ()) -> subprocess.Popen[bytes]:
    Path(folder).mkdir()
    shutil.copy("Snakefile", folder)
    with open(f"{folder}.log", "w") as log:
        return subprocess.Popen(
            ["snakemake", target, "--executor=slurm", "--jobs=8", "--scheduler=greedy",
             "--latency-wait=40", "--seconds-between-status-checks=1",
             "--slurm-init-seconds-before-status-checks=1", *options,
             "--default-resources", "mem_mb=500", "runtime=5", *resources],
            cwd=folder, stdout=log, stderr=log)


def finish(process: subprocess.Popen[bytes], folder: str, status: int, text: str) -> None:
    process.wait()
    log = read(f"{folder}.log")
    print(log)
    expect(f"{folder}: exit status, and {text!r} logged", (process.returncode, text in log), (status, True))


def read(path: str) -> str:
    return Path(path).read_text().strip() if Path(path).exists() else ""


mine = output("sacctmgr", "-nP", "show", "user", getpass.getuser(), "format=DefaultAccount")

good = start("good", "total", "--slurm-array-jobs=square", "--slurm-efficiency-report",
             resources=[f"slurm_account={mine}"])
broken = start("broken", "broken", "--slurm-pass-command-as-script")
refused = start("refused", "step", resources=["slurm_account=nonesuch"])
slow = start("slow", "slow", "--slurm-status-command=squeue", "--slurm-requeue")
finish(refused, "refused", 1, "account nonesuch appears to be invalid")
job = wait_for("slow job starts", lambda: read("slow/started"))
slow.send_signal(signal.SIGINT)
wait_state(job, "CANCELLED")
slow.wait()
finish(broken, "broken", 1, "SLURM status is: 'FAILED'")

finish(good, "good", 0, "Submitted array job")
expect("total", read("good/total"), "25")
expect("array indexes", {read(f"good/square-{n}").split()[1] for n in (3, 4)}, {"1", "2"})
expect("ranks", read("good/ranks").split(), ["0", "1"])
job, step, cpus = read("good/step").split()
expect("step and its CPUs", (step, cpus), ("0", "2"))
expect("accounting", account(job, "State,Account,Partition,AllocCPUS"), f"COMPLETED|{mine}|short|2")
with next(Path("good").rglob("efficiency_report*.csv")).open() as report:
    expect("step in the efficiency report", f"{job}.0" in [row["JobID"] for row in csv.DictReader(report)], True)
