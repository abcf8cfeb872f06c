"""submitit: calls, an array, tasks on two nodes, failure, cancel, and checkpoint with requeue."""
import os
import subprocess
import time
from pathlib import Path

from submitit.core.utils import FailedJobError

import submitit
from common import expect, output, raises, wait_for


class Training(submitit.helpers.Checkpointable):
    """Waits for a signal in its first run; only a checkpoint carries `runs` into the second."""
    runs = 0

    def __call__(self, marker: str) -> object:
        self.runs += 1
        if self.runs == 1:
            Path(marker).touch()
            time.sleep(200)
        return self.runs, os.environ.get("SLURM_RESTART_COUNT")


def where() -> tuple[object, ...]:
    env = submitit.JobEnvironment()
    return env.global_rank, env.local_rank, env.node, env.num_tasks, env.hostnames


def executor(**parameters: object) -> submitit.Executor:
    made = submitit.AutoExecutor("logs", cluster="slurm")
    made.update_parameters(**{"timeout_min": 5, "mem_gb": 0.5, **parameters})
    return made


def reaches(job: submitit.Job, state: str) -> None:
    wait_for(f"job {job.job_id} is {state}",
             lambda: job.get_info(mode="force").get("State", "").startswith(state))


def resumed(job: submitit.Job) -> bool:
    """Slurm holds a requeued job back for two minutes; ask for an earlier start."""
    if output("squeue", "-h", "-t", "all", "-j", job.job_id, "-o", "%T") == "PENDING":
        time.sleep(2)
        subprocess.run(["scontrol", "update", f"JobId={job.job_id}", "StartTime=now"], check=False)
    return job.done()


warned = executor(timeout_min=1, slurm_signal_delay_s=20).submit(Training(), "warned")
signalled = executor().submit(Training(), "signalled")
ranks = executor(nodes=2, tasks_per_node=2).submit(where)
squares = executor(slurm_array_parallelism=2).map_array(pow, [2, 3, 4], [2, 2, 2])
broken = executor(slurm_partition="short").submit(divmod, 1, 0)
slow = executor().submit(time.sleep, 200)

reaches(ranks, "COMPLETED")
expect("ranks", ranks.results(), [(i, i % 2, i // 2, 4, ["n1", "n2"]) for i in range(4)])
expect("array", [job.result() for job in squares], [4, 9, 16])
reaches(squares[1], "COMPLETED")
with raises(FailedJobError, "ZeroDivisionError"):
    broken.result()
reaches(broken, "FAILED")
with raises(FailedJobError):
    executor(slurm_partition="nonesuch").submit(abs, 1)
reaches(slow, "RUNNING")
slow.cancel()
reaches(slow, "CANCELLED")

wait_for("training starts", Path("signalled").exists)
output("scancel", signalled.job_id, "--signal", "USR2")
for job in (signalled, warned):
    wait_for(f"job {job.job_id} resumes", lambda: resumed(job), 90)
    expect("second run, from the checkpoint", job.result(), (2, "1"))
    expect("the log keeps the first run", "Caught signal SIGUSR2" in job.stdout() + job.stderr(), True)
    reaches(job, "COMPLETED")
