//! `Notify`: tells a program or a webhook that a batch job, or the last task of an array, has ended.

use serde_json::json;
use slotline_model::{Config, Exit, Status};
use slotline_syntax::status;

use super::environment;
use super::message::Message;
use crate::transaction::Notice;

/// The most characters of a job's name that a notice has.
const NAME_LENGTH: usize = 200;

impl Notice {
    pub(super) fn message(&self, config: &Config) -> Option<Message> {
        let (Self { job, completed, tasks }, target) = (self, config.execution.notify.as_ref()?);
        let name: String = job.array_name().chars().take(NAME_LENGTH).collect();
        let sentence = self.sentence(&name.replace(char::is_control, " "));
        let body = json!({
            // Chat services show this key, and take these three characters for markup.
            "text": sentence.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;"),
            "cluster": config.cluster_name,
            "job": job.array_id(),
            "name": name,
            "user": job.owner.name,
            "state": status::name(job.state.status()),
            "exit_code": if let Exit::Code(code) = job.exit { Some(code) } else { None },
            "tasks": tasks,
            "completed": completed,
        });
        let command = match target.starts_with('/') {
            true => vec![target.as_str(), &sentence],
            false => vec![
                "curl",
                "--disable",
                "--silent",
                "--show-error",
                "--fail",
                "--globoff",
                "--max-time",
                "30",
                "--header",
                "Content-Type: application/json",
                "--data-binary",
                "@-",
                "--url",
                target,
            ],
        };
        let (what, command) = (
            format!("the notice of job {}", job.array_id()),
            command.into_iter().map(String::from),
        );
        Some(Message::new(
            what,
            command.collect(),
            format!("{body}\n"),
            environment::of_hook(job, config, None),
        ))
    }

    fn sentence(&self, name: &str) -> String {
        let Self { job, completed, tasks } = self;
        let result = match (job.state.status(), job.exit) {
            _ if job.array.is_some() => {
                format!("has ended: {completed} of {tasks} tasks completed")
            }
            (Status::Completed, _) => "has completed".into(),
            (Status::Failed, Exit::Code(code)) => format!("has failed with exit code {code}"),
            (other, _) => format!("has ended as {}", status::name(other)),
        };
        format!("Job {} ({name}, {}) {result}", job.array_id(), job.owner.name)
    }
}
