//! A suggestion, as the option that it amounts to and the command that follows it.

use slotline_model::{JobRef, Memory, Seconds};
use slotline_protocol::{Remedy, Suggestion};
use slotline_syntax::{gres, job_ref, time};

use super::{Paragraph, Story};
use crate::phrases::{count, whole_memory};

impl Story<'_> {
    pub(super) fn suggestion(&self, suggestion: &Suggestion) -> Paragraph {
        let Suggestion { remedy, start, victims } = suggestion;
        let when = match *start {
            // A victim is planned to be gone within the second.
            Some(start) if start <= self.calendar.now + Seconds(1) => "start now".into(),
            Some(start) => format!("start at {}", self.calendar.moment(start)),
            None => "join the queue".to_owned(),
        };
        let by = if *victims > 0 {
            format!(", by preempting {}", count(*victims, "job"))
        } else {
            String::new()
        };
        Paragraph {
            text: format!("{} it would {when}{by}:", words(remedy).0),
            items: vec![self.command(remedy)],
        }
    }

    /// It names only the tasks that wait, since an array's id would take in those that run.
    pub(super) fn command(&self, remedy: &Remedy) -> String {
        let job = &self.it.job;
        let tasks = job
            .array
            .as_ref()
            .filter(|_| !matches!(remedy, Remedy::Throttle(_)))
            .map(|it| it.tasks.to_set());
        let id = job_ref::write(&JobRef { tasks, ..job.array_id().into() });
        let words = match words(remedy).1 {
            Some(setting) => vec!["update".into(), format!("JobId={id}"), setting],
            None => vec!["release".into(), id],
        };
        words.iter().fold("scontrol".into(), |line, word| format!("{line} {}", quoted(word)))
    }
}

/// How a sentence puts a remedy, and the setting that `scontrol update` takes.
fn words(remedy: &Remedy) -> (String, Option<String>) {
    let with = |option: &str, key: &str, value: &dyn ToString| {
        let value = value.to_string();
        (format!("With --{option}={value}"), Some(format!("{key}={value}")))
    };
    let without =
        |option: &str, setting: &str| (format!("Without --{option}"), Some(setting.into()));
    match remedy {
        Remedy::Release => ("Once released,".into(), None),
        Remedy::BeginNow => without("begin", "StartTime=now"),
        Remedy::NoReservation => without("reservation", "ReservationName="),
        Remedy::NoConstraint => without("constraint", "Features="),
        Remedy::AnyNodes => without("nodelist", "ReqNodeList="),
        Remedy::Time(limit) => with("time", "TimeLimit", &time::write_limit(*limit)),
        Remedy::Memory(Memory::PerCpu(each)) => {
            with("mem-per-cpu", "MinMemoryCPU", &whole_memory(*each))
        }
        Remedy::Memory(other) => {
            with("mem", "MinMemoryNode", &whole_memory(other.amount().unwrap_or_default()))
        }
        Remedy::CpusPerTask(cpus) => with("cpus-per-task", "CPUsPerTask", cpus),
        Remedy::Tasks(tasks) => with("ntasks", "NumTasks", tasks),
        Remedy::Nodes(nodes) => with("nodes", "NumNodes", nodes),
        Remedy::Gres(asks) => with("gres", "Gres", &gres::write(asks).replace("gres/", "")),
        Remedy::Partition(name) => with("partition", "Partition", name),
        Remedy::Qos(name) => with("qos", "QOS", name),
        Remedy::Account(name) => with("account", "Account", name),
        Remedy::Throttle(tasks) => {
            (format!("With {tasks} tasks at a time"), Some(format!("ArrayTaskThrottle={tasks}")))
        }
    }
}

/// For a shell. Only what follows a setting's `=` may need it.
fn quoted(word: &str) -> String {
    let (key, value) = word.split_at(word.find('=').map_or(0, |place| place + 1));
    let value =
        if value.is_empty() { value.into() } else { shlex::try_quote(value).unwrap_or_default() };
    format!("{key}{value}")
}
