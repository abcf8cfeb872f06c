import reframe.utility.sanity as sn
from reframe.core.builtins import run_before, sanity_function, variable

import reframe as rfm


class Base(rfm.RunOnlyRegressionTest):
    valid_systems = ["lab"]
    valid_prog_environs = ["builtin"]
    time_limit = "5m"
    executable = "printenv"
    options = variable(list, value=[])
    lines = variable(list, value=[])

    @run_before("run")
    def pass_options(self) -> None:
        self.job.options = list(self.options)

    @sanity_function
    def succeeds_and_prints_lines(self) -> object:
        printed = sorted(sn.extractall(r"^\S+$", self.stdout).evaluate())
        return sn.assert_eq(self.job.exitcode or 0, 0) and sn.assert_eq(printed, self.lines)


@rfm.simple_test
class Ranks(Base):
    num_tasks = 4
    num_tasks_per_node = 2
    executable_opts = ["SLURM_PROCID"]
    lines = ["0", "1", "2", "3"]


@rfm.simple_test
class EveryNode(Base):
    num_tasks = 0
    num_tasks_per_node = 1
    num_cpus_per_task = 2
    executable_opts = ["SLURMD_NODENAME"]
    lines = ["n1", "n2"]


@rfm.simple_test
class Array(Base):
    options = ["--array=1-3"]
    executable_opts = ["SLURM_ARRAY_TASK_ID"]
    lines = ["1", "2", "3"]


@rfm.simple_test
class Broken(Base):
    valid_systems = ["lab:slurm"]
    executable = "sh -c 'exit 3'"


@rfm.simple_test
class Held(Base):
    options = ["--hold"]
    max_pending_time = "3s"
    lines = ["never"]
