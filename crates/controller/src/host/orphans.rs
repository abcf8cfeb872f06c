//! Whether this process can vouch for the end of what a dead supervisor left running.
//!
//! It sees only its own PID namespace and those below. One that is out of sight may be gone, as
//! when a container is made again, and then so are its processes. Or it may be alive, as the host's
//! is from inside a container. The kernel does not say which, so the signs are weighed.

use slotline_model::{Job, ProcessAttributes, SupervisorInfo};
use slotline_runtime::{attributes, pid_namespace, pidfds};
use slotline_syntax::pattern::{self, Writer};

use crate::{Result, Transaction};

/// True if a search from here finds every process of the job that is left.
pub(super) fn are_in_reach(tx: &Transaction, job: &Job, ours: &ProcessAttributes) -> Result<bool> {
    let here = pidfds::pid_namespace()?;
    // The first release did not record the namespace.
    let Some((supervisor, there)) = job.supervisor().and_then(|it| Some((it, it.pid_namespace?)))
    else {
        return Ok(true);
    };
    if here == pid_namespace::HOST {
        return Ok(true);
    }
    if supervisor.boot != ours.boot {
        // Some containers make up a boot id of their own.
        return Ok(there == here || output_is_open(job) != Some(true));
    }
    if there == here || pid_namespace::has_own_proc() && pid_namespace::is_in_sight(there) {
        return Ok(true);
    }
    let due = job.attributes.map(|id| tx.store.attributes(id)).transpose()?;
    Ok(there != pid_namespace::HOST && seems_gone(job, supervisor, ours, due.as_ref()))
}

fn seems_gone(
    job: &Job,
    supervisor: &SupervisorInfo,
    ours: &ProcessAttributes,
    due: Option<&ProcessAttributes>,
) -> bool {
    let nested =
        !pid_namespace::has_own_proc() || due.is_some_and(|it| ours.mounts.procs > it.mounts.procs);
    // A namespace that is older than the job's cannot be inside it.
    let younger = pid_namespace::created() > supervisor.pid_namespace_created;
    let made_again = || due.is_none_or(|due| attributes::sees_the_same_files(ours, due));
    match output_is_open(job) {
        _ if nested && younger => false,
        Some(open) => !open,
        None => !younger || made_again(),
    }
}

/// A job's processes inherit its output file, wherever they are. Only its owner may ask this.
pub fn output_is_open(job: &Job) -> Option<bool> {
    let path = job.runs_script().then(|| Writer::batch(job).path(&pattern::output_of(job)))?;
    pid_namespace::has_writers(path.as_path())
}
