//! `--mail-type`: a subject line, handed to `MailProg` as `-s SUBJECT ADDRESS`.

use slotline_model::{Config, Exit, Job, JobState, MailEvent, Status};
use slotline_runtime::host;
use slotline_syntax::{mail, status, time};

use super::environment;
use super::message::Message;

const DEFAULT_PROGRAM: &str = "/bin/mail";

/// None if the address is one that a mail program could take for an option, a file or a pipe.
pub(super) fn about(job: &Job, event: MailEvent, config: &Config) -> Option<Message> {
    let user = job.details.mail_user.as_ref().unwrap_or(&job.owner.name);
    let address = match &config.execution.mail_domain {
        Some(domain) if !user.contains('@') => format!("{user}@{domain}"),
        _ => user.clone(),
    };
    let program = config.execution.mail_program.as_deref().unwrap_or(DEFAULT_PROGRAM);
    let mut variables = environment::of_hook(job, config, None);
    variables.insert("SLURM_JOB_MAIL_TYPE".into(), occasion(event).into());
    variables.insert("SLURM_JOB_STATE".into(), state(job).into());
    if !mail::is_address(&address) {
        tracing::warn!("cannot mail about job {}: {address} is no address", job.id);
        return None;
    }
    let command = [program, "-s", &subject(job, event), &address].map(String::from).into();
    Some(Message::new(format!("mail about job {}", job.id), command, String::new(), variables))
}

fn subject(job: &Job, event: MailEvent) -> String {
    let id = match (job.array_id(), job.task()) {
        (array, Some(task)) if job.details.mail_events.contains(&MailEvent::ArrayTasks) => {
            format!("Array Task Job_id={array}_{task} ({})", job.id)
        }
        (array, _) if job.array.is_some() => format!("Array Summary Job_id={array}_* ({array})"),
        _ => format!("Job_id={}", job.id),
    };
    let ran = time::write(job.elapsed(host::now()));
    let figures = match (event, job.exit) {
        (MailEvent::InvalidDependency, _) => String::new(),
        (MailEvent::Begin, _) => {
            format!(
                ", Queued time {}",
                time::write(job.started().unwrap_or(job.submitted) - job.submitted)
            )
        }
        (MailEvent::End | MailEvent::Fail, Exit::Code(code)) => {
            format!(", Run time {ran}, {}, ExitCode {code}", state(job))
        }
        (MailEvent::End | MailEvent::Fail, _) => format!(", Run time {ran}, {}", state(job)),
        _ => format!(", Run time {ran}"),
    };
    let name = job.name.replace(char::is_control, " ");
    format!("Slurm {id} Name={name} {}{figures}", occasion(event))
}

fn occasion(event: MailEvent) -> String {
    match event {
        MailEvent::InvalidDependency => "Invalid dependency".into(),
        MailEvent::Begin => "Began".into(),
        MailEvent::End | MailEvent::StageOut | MailEvent::ArrayTasks => "Ended".into(),
        MailEvent::Fail => "Failed".into(),
        MailEvent::Requeue => "Requeued".into(),
        MailEvent::TimeUsed(100) => "Reached time limit".into(),
        MailEvent::TimeUsed(percent) => format!("Reached {percent}% of time limit"),
    }
}

fn state(job: &Job) -> &'static str {
    status::name(match job.state {
        JobState::Pending | JobState::Ended(_) => job.state.status(),
        _ => Status::Running,
    })
}
