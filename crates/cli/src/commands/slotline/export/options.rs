//! The options of sbatch that would make a job again.

use std::ffi::OsString;

use slotline_formats::table::Cell;
use slotline_model::{GPU, GresAsk, Job, Memory, OpenMode, RawText, Shape, Sharing};
use slotline_syntax::{array, date, gres, hostlist, license, mail, signal, time};

use crate::flags::Occurrence;

/// Lists options as `NAME => VALUE;`. One whose value makes an empty [`Cell`] is left out.
macro_rules! valued {
    ($($name:literal => $value:expr;)*) => {
        [$(($name, Cell::from($value))),*].into_iter().filter(|(_, cell)| !cell.text.is_empty())
            .map(|(name, cell)| option(name, Some(RawText(cell.text.into()))))
    };
}

fn option(name: &str, value: Option<RawText>) -> OsString {
    Occurrence { flag: name.into(), value: value.map(|it| it.as_os_str().into()) }.spelled()
}

/// All but its dependency. `held` holds it whether or not it is held here.
pub(super) fn of(job: &Job, held: bool) -> Vec<OsString> {
    let (ask, details) = (&job.ask, &job.details);
    let size =
        |wanted: bool| wanted.then(|| format!("{}M", ask.memory.amount().unwrap_or_default().0));
    let switches = [
        ("hold", held || job.hold.is_some()),
        (if job.requeueable { "requeue" } else { "no-requeue" }, true),
        ("exclusive", ask.shape.sharing == Sharing::Exclusive),
        ("exclusive=user", ask.shape.sharing == Sharing::User),
        ("oversubscribe", ask.shape.sharing == Sharing::Oversubscribe),
        ("overcommit", ask.shape.overcommit),
    ];
    let valued = valued! {
        "job-name" => &job.name;
        "partition" => ask.partitions.join(",");
        "account" => &ask.account;
        "qos" => ask.qos_list().into_owned();
        "reservation" => &ask.reservation;
        "array" => job.array.as_ref().map(|it| array::write(&it.tasks.to_set(), it.throttle));
        "time" => time::write_limit(ask.time_limit);
        "time-min" => ask.time_min.map(time::write);
        "begin" => job.begin.map(date::write);
        "deadline" => job.deadline.map(date::write);
        "nice" => Some(ask.nice).filter(|&nice| nice != 0);
        "mem" => size(matches!(ask.memory, Memory::WholeNode | Memory::PerNode(_)));
        "mem-per-cpu" => size(matches!(ask.memory, Memory::PerCpu(_)));
        "mem-per-gpu" => size(matches!(ask.memory, Memory::PerGpu(_)));
        "kill-on-invalid-dep" => job.kill_on_invalid_dependency.then_some("yes");
        "chdir" => &details.work_dir;
        "input" => &details.stdin;
        "output" => &details.stdout;
        "error" => &details.stderr;
        "open-mode"
            => details.open_mode.map(|it| if it == OpenMode::Append { "append" } else { "truncate" });
        "comment" => &details.comment;
        "container" => &details.container;
        "wckey" => &details.wckey;
        "mail-user" => &details.mail_user;
        "mail-type" => (!details.mail_events.is_empty()).then(|| mail::write(&details.mail_events));
        "signal" => details.warning.map(signal::write_warning);
    };
    let switches = switches.into_iter().filter(|it| it.1).map(|(name, _)| option(name, None));
    valued.chain(of_shape(&ask.shape)).chain(switches).collect()
}

fn of_shape(shape: &Shape) -> impl Iterator<Item = OsString> {
    let list = |asks: &[GresAsk], write: fn(&GresAsk) -> Option<String>| {
        asks.iter().filter_map(write).collect::<Vec<_>>().join(",")
    };
    let gpus = |ask: &GresAsk| {
        let kind = ask.kind.as_ref().map(|kind| format!("{kind}:")).unwrap_or_default();
        (ask.name == GPU).then(|| format!("{kind}{}", ask.amount()))
    };
    let others =
        |ask: &GresAsk| (ask.name != GPU).then(|| format!("gres/{}", gres::write_one(ask)));
    valued! {
        "nodes" => shape.nodes.map(|range| format!("{}-{}", range.min, range.max));
        "ntasks" => shape.tasks;
        "ntasks-per-node" => shape.tasks_per_node;
        "ntasks-per-gpu" => shape.tasks_per_gpu;
        "ntasks-per-socket" => shape.tasks_per_socket;
        "ntasks-per-core" => shape.tasks_per_core;
        "cpus-per-task" => shape.cpus_per_task;
        "cpus-per-gpu" => shape.cpus_per_gpu;
        "mincpus" => shape.min_cpus_per_node;
        "threads-per-core" => shape.threads_per_core;
        "tmp" => Some(shape.tmp_disk.0).filter(|&size| size > 0);
        "gres" => list(&shape.gres_per_node, |ask| Some(gres::write_one(ask)));
        "gpus" => list(&shape.gres_per_job, gpus);
        "gpus-per-task" => list(&shape.gres_per_task, gpus);
        "tres-per-task" => list(&shape.gres_per_task, others);
        "licenses" => license::write(&shape.licenses);
        "constraint" => shape.constraint.as_ref().map(|it| &it.text);
        "prefer" => shape.prefer.as_ref().map(|it| &it.text);
        "nodelist" => hostlist::fold(&shape.required_nodes);
        "exclude" => hostlist::fold(&shape.excluded_nodes);
    }
}
