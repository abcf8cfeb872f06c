"""PSI/J: srun on two nodes, failure, cancel, list and attach, and a refused submission."""
from datetime import timedelta
from pathlib import Path

from psij.executors.batch.slurm import SlurmExecutorConfig

from common import expect, raises, wait_for, wait_state
from psij import Job, JobAttributes, JobExecutor, JobSpec, JobState, ResourceSpecV1, SubmitException


def make_executor() -> JobExecutor:
    config = SlurmExecutorConfig(queue_polling_interval=1, initial_queue_polling_delay=1)
    return JobExecutor.get_instance("slurm", config=config)


def submit(name: str, script: str, queue: str = "main", custom: dict[str, object] | None = None, **spec: object) -> Job:
    attributes = JobAttributes(timedelta(minutes=5), queue_name=queue, custom_attributes=custom)
    job = Job(JobSpec(name=name, executable="/bin/sh", arguments=["-c", script], directory=Path.cwd(),
                      stdout_path=Path(f"{name}.out").resolve(), attributes=attributes, **spec))
    executor.submit(job)
    return job


def outcome(job: Job) -> tuple[object, ...]:
    status = job.wait(timedelta(seconds=60))
    return status and (status.state, status.exit_code)


executor = make_executor()
Path("rank.sh").write_text("echo $SLURM_PROCID $SLURMD_NODENAME $WORD $(cat $PSIJ_NODEFILE)\n")
ranks = submit("ranks", "sh rank.sh", launcher="srun", environment={"WORD": "hello"},
               resources=ResourceSpecV1(node_count=2, processes_per_node=2, memory=200_000_000))
broken = submit("broken", "exit 3", queue="short")
slow = submit("slow", "sleep 200")
waiting = submit("waiting", "true", custom={"slurm.dependency": f"afterok:{slow.native_id}"})

expect("ranks end", outcome(ranks), (JobState.COMPLETED, 0))
expect("ranks", sorted(Path("ranks.out").read_text().splitlines()),
       [f"{rank} n{rank // 2 + 1} hello n1 n1 n2 n2" for rank in range(4)])
expect("failure", outcome(broken), (JobState.FAILED, 3))
wait_for("slow job is active", lambda: slow.status.state == JobState.ACTIVE)
expect("dependent job", waiting.status.state, JobState.QUEUED)
expect("list", {slow.native_id, waiting.native_id} - set(executor.list()), set())

other, attached = make_executor(), Job()
other.attach(attached, slow.native_id)
wait_for("attached job is active", lambda: attached.status.state == JobState.ACTIVE)
for job in (waiting, slow):
    job.cancel()
    wait_state(job.native_id, "CANCELLED")
wait_for("attached job sees the cancel", lambda: attached.status.state == JobState.CANCELED)
with raises(SubmitException, "Invalid partition name"):
    submit("refused", "true", queue="nonesuch")
