//! The commands about a job's processes: notify, listpids and pidinfo.

use slotline_formats::exit::EarlyExit;
use slotline_formats::output::Output;
use slotline_formats::{scontrol, stderr, wording};
use slotline_model::{Job, JobRef, JobState, Refusal, Status, StepId};
use slotline_protocol::supervisor::{SupervisorReply, SupervisorRequest};
use slotline_protocol::{JobFilter, JobList, ListJobs};
use slotline_runtime::host;
use slotline_runtime::processes::Mark;
use slotline_syntax::job_ref;

use super::Scontrol;
use crate::connection::Connection;
use crate::keyword;

/// With no `job`, all that have processes.
fn look_up(connection: &mut Connection, job: Option<&JobRef>) -> Result<JobList, Refusal> {
    let mut filter = JobFilter::default();
    match job {
        Some(job) => filter.ids.push(JobRef { step: None, ..job.clone() }),
        None => filter.statuses = vec![Status::Running, Status::Suspended, Status::Completing],
    }
    connection.call(ListJobs { filter, steps: false, unplanned: true })
}

impl Scontrol {
    pub(super) fn notify(&self, keyword: &str, words: &[String]) -> Result<(), EarlyExit> {
        let (id, text) = match words {
            [id, text @ ..] if !text.is_empty() => (id, text.join(" ")),
            _ => return Err(keyword::too_few(keyword)),
        };
        let failed = |cause: &str| EarlyExit::plain(format_args!("job notify failure: {cause}"));
        let refused = |why: Refusal| failed(&wording::refusal(&why));
        let id = job_ref::parse(id).map_err(|_| refused(Refusal::UnknownJob))?;
        let mut connection = self.connection()?;
        let list = look_up(&mut connection, Some(&id)).map_err(refused)?;
        let job = &list.jobs.first().ok_or_else(|| refused(Refusal::UnknownJob))?.job;
        if job.state == JobState::Pending {
            return Err(failed("Requested operation is presently disabled"));
        }
        match connection.ask_supervisor(job, &SupervisorRequest::Notify(job.id, text)) {
            Ok(Some(SupervisorReply::Notified { heard: true })) => Ok(()),
            Ok(Some(_)) => Err(failed("The job has no script or srun to show it")),
            Ok(None) => Err(refused(Refusal::JobEnded)),
            Err(why) => Err(refused(why)),
        }
    }

    pub(super) fn list_pids(&self, keyword: &str, words: &[String]) -> Result<(), EarlyExit> {
        if words.len() > 2 {
            return Err(keyword::too_many(keyword));
        }
        let (named, node) = (words.first().filter(|it| *it != "*"), words.get(1));
        let wanted = named.map(|it| job_ref::parse(it)).transpose().map_err(EarlyExit::plain)?;
        let mut connection = self.connection()?;
        let jobs = match look_up(&mut connection, wanted.as_ref()) {
            Err(Refusal::UnknownJob) => Vec::new(),
            list => list?.jobs,
        };
        let is_there =
            |job: &&Job| node.is_none_or(|name| job.nodes().iter().any(|it| it.node == *name));
        let (step, mut rows) = (wanted.and_then(|it| it.step), Vec::new());
        for job in jobs.iter().map(|view| &view.job).filter(is_there) {
            let mut own =
                match connection.ask_supervisor(job, &SupervisorRequest::ListProcesses(job.id)) {
                    Ok(Some(SupervisorReply::Processes(own))) => own,
                    Ok(_) => continue,
                    // A list of all is of all that the caller may see.
                    Err(Refusal::Denied) if named.is_none() => continue,
                    Err(why) => return Err(why.into()),
                };
            own.retain(|it| step.is_none_or(|id| id == it.step));
            own.sort_by_key(|it| {
                (it.step != StepId::Batch, it.step, it.task.map_or(u32::MAX, |ids| ids.global))
            });
            rows.extend(own.into_iter().map(|it| (job.id, it)));
        }
        let mut out = Output::new();
        scontrol::processes::table(&mut out, &rows);
        if !rows.is_empty() {
            return out.print();
        }
        let is_busy = look_up(&mut connection, None)?.jobs.iter().any(|view| is_there(&&view.job));
        let node = node.cloned().unwrap_or_else(host::short_hostname);
        stderr::say(match (named, step) {
            (None, _) => "No job steps exist on this node.".into(),
            (Some(id), None) if is_busy => {
                format!("There are no steps for job {id} on node {node}.")
            }
            (Some(id), None) => format!("JobId={id} does not exist on node {node}."),
            (Some(id), Some(_)) => format!("StepId={id} does not exist on node {node}."),
        });
        out.print().and(Err(EarlyExit::silent(1)))
    }

    pub(super) fn pid_info(&self, keyword: &str, words: &[String]) -> Result<(), EarlyExit> {
        let pid = match words {
            [] => {
                return Err(EarlyExit::plain(format_args!(
                    "missing argument for keyword:{keyword}"
                )));
            }
            [pid] => pid
                .parse()
                .map_err(|_| EarlyExit::plain(format_args!("Invalid process id {pid}")))?,
            _ => return Err(keyword::too_many(keyword)),
        };
        let (mark, list) = (Mark::of_process(pid), look_up(&mut self.connection()?, None)?);
        let is_its = |job: &&Job| {
            job.supervisor().zip(mark).is_some_and(|(it, mark)| mark.same_attempt(Mark(it.mark)))
        };
        let job = list.jobs.iter().map(|view| &view.job).find(is_its);
        let job = job.ok_or_else(|| EarlyExit::plain("Failed to locate job for requested pid"))?;
        let mut out = Output::new();
        scontrol::processes::remaining_time(&mut out, job, list.header.now);
        out.print()
    }
}
