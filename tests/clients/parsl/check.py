"""Parsl: a two-node block launched by srun, failing apps, scale-in, and a block that dies."""
from pathlib import Path
from typing import Any

from parsl.app.errors import BashExitFailure
from parsl.executors import HighThroughputExecutor
from parsl.executors.errors import BadStateException
from parsl.launchers import SrunLauncher
from parsl.providers import SlurmProvider

import parsl
from common import account, expect, raises, wait_for, wait_state


class Provider(SlurmProvider):
    status_polling_interval = 1


def load(**options: object) -> parsl.DataFlowKernel:
    provider = Provider(partition="main", walltime="00:05:00", launcher=SrunLauncher(), **options)
    executor = HighThroughputExecutor(address="127.0.0.1", max_workers_per_node=1, provider=provider)
    config = parsl.Config(executors=[executor], strategy="none", strategy_period=1, usage_tracking=0)
    return parsl.load(config), executor


@parsl.python_app
def square(n: int) -> Any:
    import os
    import time
    time.sleep(0.5)
    return n * n, os.environ["SLURMD_NODENAME"]


@parsl.bash_app
def shell(command: str, stdout: str | None = None) -> Any:
    return command


kernel, executor = load(nodes_per_block=2, cores_per_node=2, mem_per_node=1)
with kernel:
    wait_for("a manager on each node", lambda: len(executor.connected_managers()) == 2)
    (job,) = executor.provider.resources
    results = [future.result(30) for future in [square(n) for n in range(8)]]
    expect("result", sum(value for value, _ in results), 140)
    expect("nodes", {node for _, node in results}, {"n1", "n2"})
    shell("echo $SLURM_JOB_ID", stdout="id").result(30)
    expect("job id", Path("id").read_text().strip(), job)
    with raises(BashExitFailure, "3"):
        shell("exit 3").result(30)
    wait_for("block is seen running", lambda: executor.provider.status([job])[0].state.name == "RUNNING")
    expect("exclusive nodes", account(job, "NNodes,AllocCPUS"), "2|8")
wait_state(job, "CANCELLED")

kernel, executor = load(exclusive=False, worker_init="echo no such module >&2; exit 3")
with kernel, raises(BadStateException, "no such module"):
    square(1).result(60)
(job,) = executor.provider.resources
expect("dead block", account(job, "State,ExitCode"), "FAILED|3:0")
