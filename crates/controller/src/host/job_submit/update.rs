//! `scontrol update job` has the fields of a submission in job_submit.lua, so it is put in that form.

use slotline_model::{Details, Job, Shape, Timestamp};
use slotline_protocol::{JobUpdate, Submit, TimeChange};

/// A job as it stands.
pub(super) fn of_job(job: &Job) -> Submit {
    let ask = job.ask.clone();
    Submit {
        name: job.name.clone(),
        partitions: job.partitions().to_vec(),
        account: ask.account,
        qos: Some(ask.qos),
        reservation: ask.reservation,
        shape: ask.shape,
        memory: Some(ask.memory),
        time_limit: Some(ask.time_limit),
        time_min: ask.time_min,
        nice: ask.nice,
        details: job.details.clone(),
        ..Submit::default()
    }
}

/// What an update to a job asks for, and nothing else.
pub(super) fn of_update(update: &JobUpdate, job: &Job, now: Timestamp) -> Submit {
    let JobUpdate { name, comment, admin_comment, extra, wckey, mail_user, pending, .. } =
        update.clone();
    Submit {
        name: name.unwrap_or_default(),
        partitions: pending.partitions.unwrap_or_default(),
        account: pending.account,
        qos: pending.qos,
        reservation: pending.reservation.flatten(),
        shape: Shape {
            nodes: pending.nodes,
            tasks: pending.tasks.or(pending.cpus),
            tasks_per_node: pending.tasks_per_node,
            cpus_per_task: pending.cpus_per_task,
            min_cpus_per_node: pending.min_cpus_per_node,
            sharing: pending.sharing.unwrap_or_default(),
            gres_per_node: pending.gres_per_node.unwrap_or_default(),
            licenses: pending.licenses.unwrap_or_default(),
            constraint: pending.constraint.flatten(),
            required_nodes: pending.required_nodes.unwrap_or_default(),
            excluded_nodes: pending.excluded_nodes.unwrap_or_default(),
            ..Shape::default()
        },
        memory: pending.memory,
        time_limit: update.time_limit.map(|change| change.applied_to(job, now)),
        time_min: pending.time_min,
        nice: pending.nice.unwrap_or_default(),
        priority: pending.priority,
        begin: pending.begin,
        requeue: update.requeue,
        dependency: pending.dependency.flatten(),
        details: Details {
            comment: comment.flatten(),
            admin_comment: admin_comment.flatten(),
            extra: extra.flatten(),
            wckey: wckey.flatten(),
            mail_user,
            ..Details::default()
        },
        ..Submit::default()
    }
}

/// Puts the script's changes into the update. What it has unset is no longer asked for.
pub(super) fn revise(update: &mut JobUpdate, before: &Submit, after: &Submit) {
    fn filled<T: PartialEq + Default>(value: T) -> Option<T> {
        (value != T::default()).then_some(value)
    }
    macro_rules! follow {
        ($($($source:ident).+ => $($target:ident).+ = $convert:expr;)*) => {$(
            if before.$($source).+ != after.$($source).+ {
                update.$($target).+ = $convert(Clone::clone(&after.$($source).+));
            }
        )*};
    }
    use std::convert::identity;
    follow! {
        name => name = filled;
        requeue => requeue = identity;
        time_limit => time_limit = |it: Option<_>| it.map(TimeChange::To);
        details.comment => comment = filled;
        details.admin_comment => admin_comment = filled;
        details.extra => extra = filled;
        details.wckey => wckey = filled;
        details.mail_user => mail_user = identity;
        partitions => pending.partitions = filled;
        account => pending.account = identity;
        qos => pending.qos = identity;
        reservation => pending.reservation = filled;
        memory => pending.memory = identity;
        time_min => pending.time_min = identity;
        nice => pending.nice = Some;
        priority => pending.priority = identity;
        begin => pending.begin = identity;
        dependency => pending.dependency = filled;
        shape.nodes => pending.nodes = identity;
        shape.tasks => pending.tasks = identity;
        shape.tasks_per_node => pending.tasks_per_node = identity;
        shape.cpus_per_task => pending.cpus_per_task = identity;
        shape.min_cpus_per_node => pending.min_cpus_per_node = identity;
        shape.sharing => pending.sharing = filled;
        shape.gres_per_node => pending.gres_per_node = filled;
        shape.licenses => pending.licenses = filled;
        shape.constraint => pending.constraint = filled;
        shape.required_nodes => pending.required_nodes = filled;
        shape.excluded_nodes => pending.excluded_nodes = filled;
    }
}
