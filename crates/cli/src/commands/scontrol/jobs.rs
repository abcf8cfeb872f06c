//! The commands that name jobs: hold, release, requeue, suspend, resume, top and their kin.

use std::time::Duration;

use slotline_formats::exit::EarlyExit;
use slotline_formats::info::{JobInfo, ListingContext};
use slotline_formats::output::{Output, print_line};
use slotline_formats::stderr::{self, WorstStatus};
use slotline_formats::{invocation, wording};
use slotline_model::{Hold, JobRef, Status};
use slotline_protocol::{
    ActOnJobs, Acted, Action, DescribeCluster, JobFilter, ListJobs, ReadScript, Refusal,
};
use slotline_syntax::{conf, date, job_ref};

use super::Scontrol;
use crate::flags;
use crate::keyword::{self, Setting, by_keyword, resolve};

/// How often `wait_job` looks at a job that waits.
const POLL: Duration = Duration::from_millis(250);

/// Ids, which `JobId=` may precede, or `JobName=`.
fn filter(keyword: &str, words: &[String]) -> Result<JobFilter, EarlyExit> {
    let mut filter = JobFilter::default();
    for setting in Setting::all(words) {
        let lists = [if setting.is_bare() { setting.word } else { setting.value }.to_owned()];
        match resolve(setting.key, &["JobId", "JobName", "Name"]).filter(|_| !setting.is_bare()) {
            Some("JobName" | "Name") => filter.names.extend(setting.filled()),
            _ => filter.ids.extend(flags::job_refs(&lists).map_err(|id| no_such_job(&id))?),
        }
    }
    let picks_all = filter.ids.is_empty() && filter.names.is_empty();
    if picks_all { Err(keyword::too_few(keyword)) } else { Ok(filter) }
}

fn no_such_job(id: &str) -> EarlyExit {
    EarlyExit::plain(format_args!("{} for job {id}", wording::refusal(&Refusal::UnknownJob)))
}

/// Slurm has two ways to say that a job has ended, and uses this one for all that is an update.
fn cause(why: &Refusal, action: &Action) -> String {
    match (why, action) {
        (Refusal::JobEnded, Action::Hold { .. } | Action::Release | Action::Update(_)) => {
            "Job has already finished".into()
        }
        _ => wording::refusal(why).into(),
    }
}

impl Scontrol {
    /// Reports each job that is refused.
    fn apply(&self, filter: JobFilter, action: Action) -> Result<(), EarlyExit> {
        let mut worst = WorstStatus::default();
        let request = ActOnJobs { filter, action: action.clone() };
        for Acted { job, refusal } in self.connection()?.call(request)? {
            let Some(cause) = refusal.map(|why| cause(&why, &action)) else { continue };
            let mut exit =
                EarlyExit::plain(format_args!("{cause} for job {}", job_ref::write(&job)));
            if matches!(action, Action::Hold { .. } | Action::Release) {
                exit = exit.then(EarlyExit::plain(format_args!("slurm_suspend error:{cause}")));
            }
            worst.note(Err(exit));
        }
        worst.finish()
    }

    pub(super) fn act(
        &self,
        keyword: &str,
        words: &[String],
        action: Action,
    ) -> Result<(), EarlyExit> {
        self.apply(filter(keyword, words)?, action)
    }

    pub(super) fn requeue(
        &self,
        keyword: &str,
        words: &[String],
        held: bool,
    ) -> Result<(), EarlyExit> {
        let (mut hold, mut incomplete, mut jobs) = (held.then_some(Hold::Requeued), false, words);
        while let Some((option, rest)) = jobs.split_first() {
            match option.to_lowercase().as_str() {
                "state=specialexit" | "state=se" if held => {
                    hold = Some(Hold::RequeuedAsSpecialExit)
                }
                "incomplete" => incomplete = true,
                _ => break,
            }
            jobs = rest;
        }
        let mut filter = filter(keyword, jobs)?;
        if incomplete {
            let all = wording::status::ALL.iter().map(|words| words.status);
            filter.statuses = all.filter(|&status| status != Status::Completed).collect();
        }
        self.apply(filter, Action::Requeue { hold })
    }

    pub(super) fn wait_job(&self, words: &[String]) -> Result<(), EarlyExit> {
        let (id, mut connection) = (one_job("wait_job", words)?, self.connection()?);
        let filter = JobFilter { ids: vec![id.clone()], ..JobFilter::default() };
        let (request, id) = (ListJobs { filter, steps: false, unplanned: true }, id.id);
        loop {
            // Slurm has one message, below, for every failure.
            let list = connection.call(request.clone()).inspect_err(|why| stderr::hint(why));
            match list.ok().and_then(|list| Some(list.jobs.first()?.job.state.status())) {
                Some(Status::Pending) => std::thread::sleep(POLL),
                Some(Status::Running | Status::Suspended) => break,
                _ => {
                    return Err(EarlyExit::plain(format_args!(
                        "scontrol: Problem running job {id}"
                    )));
                }
            }
        }
        stderr::info(format_args!("Nodes are ready for job {id}"));
        Ok(())
    }

    pub(super) fn completing(&self) -> Result<(), EarlyExit> {
        let filter = JobFilter { statuses: vec![Status::Completing], ..JobFilter::default() };
        let list = self.connection()?.call(ListJobs { filter, steps: false, unplanned: true })?;
        let (context, mut out) = (ListingContext::new(list.header), Output::new());
        for job in list.jobs.iter().map(|view| JobInfo::new(&view.job, &context)) {
            out.line(format_args!("JobId={} Nodes(COMPLETING)={}", job.id, job.node_list()));
        }
        out.print()
    }

    pub(super) fn write(&self, words: &[String]) -> Result<(), EarlyExit> {
        let Some((what, words)) = words.split_first() else {
            return Err(keyword::too_few("write"));
        };
        by_keyword! { what;
            "batch_script" => self.write_script(words),
            "config" => self.write_config(words.first()),
            _ => Err(EarlyExit::plain(format_args!("invalid write argument:{what}"))),
        }
    }

    fn write_config(&self, file: Option<&String>) -> Result<(), EarlyExit> {
        let header = self.connection()?.call(DescribeCluster)?.header;
        let usual = header.config.origin.file.as_deref().unwrap_or("slurm.conf");
        let named = file.cloned().or_else(|| invocation::variable("SLURM_CONF_OUT"));
        let file = named.unwrap_or_else(|| format!("{usual}.{}", date::write(header.now)));
        save(&file, conf::write(&header.config).as_bytes())?;
        print_line(format_args!("Slurm config saved to {file}"))
    }

    fn write_script(&self, words: &[String]) -> Result<(), EarlyExit> {
        let (id, file) = match words {
            [id, file] => (one_job("write", std::slice::from_ref(id))?, Some(file)),
            _ => (one_job("write", words)?, None),
        };
        // Slurm's status is 0 after this.
        let failed = |why| {
            let text = format!("job script retrieval failed: {}", wording::refusal(&why));
            EarlyExit::plain(text).with_status(0)
        };
        let script = self.connection()?.call(ReadScript(id.clone())).map_err(failed)?;
        let id = job_ref::write(&id);
        let file = file.cloned().unwrap_or_else(|| format!("slurm-{id}.sh"));
        if file == "-" {
            let mut out = Output::new();
            out.passage(script.as_bytes());
            return out.print();
        }
        save(&file, script.as_bytes())?;
        print_line(format_args!("batch script for job {id} written to {file}"))
    }
}

fn save(file: &str, contents: &[u8]) -> Result<(), EarlyExit> {
    std::fs::write(file, contents)
        .map_err(|error| EarlyExit::plain(format_args!("failed to open file `{file}`: {error}")))
}

fn one_job(keyword: &str, words: &[String]) -> Result<JobRef, EarlyExit> {
    match words {
        [] => Err(keyword::too_few(keyword)),
        [id] => job_ref::parse(id).map_err(|_| no_such_job(id)),
        _ => Err(keyword::too_many(keyword)),
    }
}
