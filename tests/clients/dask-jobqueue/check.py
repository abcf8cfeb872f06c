"""dask-jobqueue: scale up, compute, lose a worker, close, and a refused submission."""
import os
from pathlib import Path

from dask_jobqueue import SLURMCluster
from distributed import Client

from common import account, expect, output, raises, wait_for, wait_state


def make_cluster(queue: str) -> SLURMCluster:
    return SLURMCluster(
        queue=queue, cores=2, processes=1, memory="1GiB", walltime="00:05:00",
        log_directory="logs", death_timeout=30,
        scheduler_options={"host": "127.0.0.1", "dashboard": False, "dashboard_address": "127.0.0.1:0"},
        worker_extra_args=["--host 127.0.0.1", "--no-dashboard", "--dashboard-address 127.0.0.1:0"])


def sum_of_squares(client: Client) -> object:
    return client.submit(sum, client.map(lambda n: n * n, range(20), pure=False)).result(timeout=30)


with make_cluster("main") as cluster, Client(cluster) as client:
    cluster.scale(jobs=2)
    client.wait_for_workers(2, timeout=60)
    jobs = sorted(client.run(lambda: os.environ["SLURM_JOB_ID"]).values())
    expect("workers run in the submitted jobs", jobs, sorted(job.job_id for job in cluster.workers.values()))
    expect("result", sum_of_squares(client), 2470)
    with raises(ZeroDivisionError):
        client.submit(divmod, 1, 0).result(timeout=30)
    wait_state(jobs[0], "RUNNING")
    expect("request", account(jobs[0], "JobName,AllocCPUS,ReqMem,Timelimit"), "dask-worker|2|1G|00:05:00")
    expect("log named by %J", "Start worker" in Path(f"logs/dask-worker-{jobs[0]}.err").read_text(), True)
    output("scancel", jobs[0])
    wait_state(jobs[0], "CANCELLED")
    wait_for("one worker is left", lambda: len(client.nthreads()) == 1)
    expect("result from the other worker", sum_of_squares(client), 2470)
wait_for("closing empties the queue", lambda: not output("squeue", "-h", "-j", ",".join(jobs)))

with make_cluster("nonesuch") as cluster, raises(RuntimeError, "Invalid partition name"):
    job = cluster.job_cls(cluster.scheduler_address, name="refused", **cluster.new_spec["options"])
    cluster.sync(job.start)
