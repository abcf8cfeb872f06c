//! Which prologs and epilogs a task has: slurm.conf's, and those of its srun's flags.

use std::time::Duration;

use slotline_model::{Execution, HookPair, RawText};
use slotline_runtime::task::{TaskHook, TaskHooks};

use crate::countdown::duration;

/// Slurm gives `--task-epilog` "a few seconds".
const USER_EPILOG_TIMEOUT: Duration = Duration::from_secs(5);

fn hook<'a>(
    name: &'static str,
    program: Option<&'a RawText>,
    timeout: Option<Duration>,
) -> Option<TaskHook<'a>> {
    program.map(|program| TaskHook { name, program: program.as_path(), timeout })
}

pub(crate) fn prologs<'a>(execution: &'a Execution, own: Option<&'a HookPair>) -> TaskHooks<'a> {
    let site = hook("TaskProlog", execution.hooks.task.prolog.as_ref(), None);
    let own = hook("--task-prolog", own.and_then(|it| it.prolog.as_ref()), None);
    TaskHooks::Prologs(site.into_iter().chain(own).collect())
}

/// None if it has none.
pub(crate) fn epilogs<'a>(
    execution: &'a Execution,
    own: Option<&'a HookPair>,
) -> Option<TaskHooks<'a>> {
    let timeout = execution.script_timeout.map(duration);
    let site = hook("TaskEpilog", execution.hooks.task.epilog.as_ref(), timeout);
    let own =
        hook("--task-epilog", own.and_then(|it| it.epilog.as_ref()), Some(USER_EPILOG_TIMEOUT));
    let all = Vec::from_iter(own.into_iter().chain(site));
    (!all.is_empty()).then_some(TaskHooks::Epilogs(all))
}
