//! `scontrol listpids` and `pidinfo`.

use slotline_model::{Job, JobId, Seconds, Timestamp};
use slotline_protocol::supervisor::StepProcess;
use slotline_syntax::date;

use crate::output::Output;
use crate::table::Cell;

/// Slurm has a job with no time limit end after this long.
const YEAR: Seconds = Seconds(365 * 24 * 3600);

pub fn table(out: &mut Output, rows: &[(JobId, StepProcess)]) {
    out.line("PID      JOBID    STEPID   LOCALID GLOBALID");
    for (job, StepProcess { step, task, pid }) in rows {
        let ids = [task.map(|it| it.local), task.map(|it| it.global)];
        let [local, global] = ids.map(|id| Cell::or(id, "-").to_string());
        let (job, step) = (job.to_string(), step.to_string());
        out.line(format_args!("{pid:<8} {job:<8} {step:<8} {local:<7} {global:<8}"));
    }
}

pub fn remaining_time(out: &mut Output, job: &Job, now: Timestamp) {
    let started = job.started().unwrap_or(now);
    let end = job.expected_end(started).unwrap_or(started + YEAR);
    let (id, left) = (job.id, (end - now).0.max(0));
    out.line(format_args!("Slurm JobId={id} ends at {}", date::write_in_full(end)));
    out.line(format_args!("Job remaining time is {left} seconds"));
}
