//! Turns the options into a request.

use std::os::unix::ffi::OsStringExt;

use itertools::Itertools;
use slotline_formats::exit::EarlyExit;
use slotline_formats::{stderr, wording};
use slotline_model::{Details, NodeRange, RawText, Shape};
use slotline_protocol::{Payload, Refusal, Submit, WillRun};
use slotline_runtime::host;
use slotline_syntax::{Invalid, array, date, dependency, features, gres, hostlist, license, mail};

use super::options::JobOptions;
use crate::connection::Connection;

fn read<T>(
    text: &Option<String>,
    parse: fn(&str) -> Result<T, Invalid>,
    refusal: Refusal,
) -> Result<Option<T>, Refusal> {
    text.as_deref().map(parse).transpose().inspect_err(|cause| stderr::hint(cause)).or(Err(refusal))
}

impl JobOptions {
    /// The resources as they were asked for, with nothing worked out from them.
    pub(crate) fn shape(&self) -> Result<Shape, Refusal> {
        let unparsed = &self.unparsed;
        let asks = |text, parse| {
            let asks = read(text, parse, Refusal::InvalidGres)?.into_iter().flatten();
            Ok::<Vec<_>, Refusal>(
                asks.filter(|ask: &slotline_model::GresAsk| ask.amount() > 0).collect(),
            )
        };
        let [named, gpus] = [gres::parse, gres::parse_gpus];
        let nodes = |text| {
            let names = read(text, hostlist::expand, Refusal::UnknownNode)?;
            Ok::<_, Refusal>(names.into_iter().flatten().unique().collect())
        };
        let licenses = read(&unparsed.licenses, license::parse, Refusal::InvalidLicense)?;
        Ok(Shape {
            gres_per_node: [asks(&unparsed.gres, named)?, asks(&unparsed.gpus_per_node, gpus)?]
                .concat()
                .into_iter()
                .unique()
                .collect(),
            gres_per_job: asks(&unparsed.gpus, gpus)?,
            gres_per_task: [
                asks(&unparsed.gres_per_task, named)?,
                asks(&unparsed.gpus_per_task, gpus)?,
            ]
            .concat(),
            licenses: licenses.unwrap_or_default(),
            constraint: read(&unparsed.constraint, features::parse, Refusal::UnknownFeature)?,
            prefer: read(&unparsed.prefer, features::parse, Refusal::UnknownFeature)?,
            required_nodes: nodes(&unparsed.required)?,
            excluded_nodes: nodes(&unparsed.excluded)?,
            ..self.request.shape.clone()
        })
    }

    /// The folder to run in.
    pub(crate) fn work_dir(&self) -> Result<RawText, Refusal> {
        let folder = self.chdir.clone().unwrap_or_else(|| ".".into());
        let absolute = std::path::absolute(folder.as_path());
        let fault = |error| Refusal::Fault(format!("cannot find the working folder: {error}"));
        absolute.map(RawText::from).map_err(fault)
    }

    /// A request for a new job, named `name` unless `--job-name` says otherwise.
    pub(crate) fn submit(&self, name: &str, payload: Payload) -> Result<Submit, Refusal> {
        let details = Details {
            work_dir: self.work_dir()?,
            submit_line: submit_line(),
            submit_host: host::hostname(),
            submit_session: host::session(),
            ..self.request.details.clone()
        };
        let mailed = details.mail_user.as_ref().filter(|_| !details.mail_events.is_empty());
        if let Some(address) = mailed.filter(|it| !mail::is_address(it)) {
            stderr::warning(format_args!(
                "--mail-user \"{address}\" is not an address, so gets no mail"
            ));
        }
        let waits_for =
            read(&self.unparsed.dependency, dependency::parse, Refusal::InvalidDependency);
        Ok(Submit {
            name: self.name.as_deref().unwrap_or(name).into(),
            payload,
            shape: self.settled(self.shape()?),
            array: read(&self.unparsed.array, array::parse, Refusal::InvalidArray)?,
            dependency: waits_for?.flatten(),
            details,
            ..self.request.clone()
        })
    }

    /// Makes the counts of nodes and tasks agree, as Slurm's commands do before they submit.
    fn settled(&self, mut shape: Shape) -> Shape {
        let Some(NodeRange { mut min, mut max }) = shape.nodes else { return shape };
        if self.use_min_nodes {
            max = min;
        }
        match shape.tasks {
            Some(tasks) if tasks < min => {
                if !self.quiet {
                    stderr::warning(format_args!(
                        "can't run {tasks} processes on {min} nodes, setting nnodes to {tasks}"
                    ));
                }
                (min, max) = (tasks, tasks);
            }
            None if min == max => {
                shape.tasks = shape.tasks_per_node.map(|it| it.saturating_mul(min))
            }
            _ => {}
        }
        Shape { nodes: Some(NodeRange { min, max }), ..shape }
    }
}

/// This command as it was typed, less its quotes.
pub(crate) fn submit_line() -> RawText {
    RawText(std::env::args_os().map(OsStringExt::into_vec).collect::<Vec<_>>().join(&b' '))
}

/// `--test-only`: says when and where the job would start.
pub(crate) fn test_only(
    connection: &mut Connection,
    submit: Result<Submit, Refusal>,
) -> Result<(), EarlyExit> {
    let forecast = submit.and_then(|mut submit| {
        let followers = std::mem::take(&mut submit.followers);
        let mut whole = connection.call(WillRun(submit))?;
        // A heterogeneous job starts no sooner than each of its components would alone.
        for follower in followers {
            let part = connection.call(WillRun(follower))?.slot;
            whole.slot.start = whole.slot.start.later(part.start);
            whole.slot.cpus += part.cpus;
            whole.slot.nodes = whole.slot.nodes.into_iter().chain(part.nodes).unique().collect();
        }
        Ok(whole)
    });
    let forecast = forecast.map_err(|why| wording::test_failed(&why))?;
    let slot = &forecast.slot;
    // The stray "a" is Slurm's.
    stderr::info(format_args!(
        "Job {} to start at {} a using {} processors on nodes {} in partition {}",
        forecast.id,
        slot.start.known().map_or("Unknown".into(), date::write),
        slot.cpus,
        hostlist::fold(&slot.nodes),
        slot.partition
    ));
    Ok(())
}
