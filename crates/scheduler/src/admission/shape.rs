//! The nodes, features, licenses and generic resources that a job names must exist, and go together.

use itertools::Itertools;
use slotline_model::{
    Config, GPU, GresAsk, JobRequest, LicenseAsk, Memory, NodeRange, Refusal, Shape,
};

use super::require;

/// The request's shape, with nothing said twice.
pub(super) fn checked(config: &Config, request: &JobRequest) -> Result<Shape, Refusal> {
    let mut shape = request.shape.clone();
    for asks in [&mut shape.gres_per_node, &mut shape.gres_per_job, &mut shape.gres_per_task] {
        asks.retain(|ask| ask.amount() > 0);
    }
    if let Some((tasks, each)) =
        shape.tasks.zip(shape.tasks_per_gpu).filter(|_| !shape.wants_gpus())
    {
        let count = Some(tasks.div_ceil(each.max(1)).into());
        shape.gres_per_job.push(GresAsk { name: GPU.into(), kind: None, count });
    }
    let per_gpu = shape.cpus_per_gpu.is_some() || matches!(request.memory, Some(Memory::PerGpu(_)));
    require(!per_gpu || shape.gres().next().is_some(), Refusal::InvalidGres)?;
    check_nodes(config, &mut shape)?;
    let enough =
        |ask: &LicenseAsk| config.licenses.get(&ask.name).is_some_and(|&all| ask.amount() <= all);
    require(shape.licenses.iter().all(enough), Refusal::InvalidLicense)?;
    require(shape.licenses.iter().map(|ask| &ask.name).all_unique(), Refusal::InvalidLicense)?;
    check_gres(config, &shape)?;
    reconcile_totals(&mut shape)?;
    Ok(shape)
}

fn check_nodes(config: &Config, shape: &mut Shape) -> Result<(), Refusal> {
    for nodes in [&mut shape.required_nodes, &mut shape.excluded_nodes] {
        *nodes = nodes.drain(..).unique().collect();
        require(nodes.iter().all(|name| config.node(name).is_some()), Refusal::UnknownNode)?;
    }
    let contradicts = shape.required_nodes.iter().any(|it| shape.excluded_nodes.contains(it));
    require(!contradicts, Refusal::UnknownNode)?;
    let mut features =
        shape.constraint.iter().chain(&shape.prefer).flat_map(|it| it.features.names());
    let exists =
        |name: &str| config.nodes.iter().any(|node| node.features.iter().any(|it| it == name));
    require(features.all(exists), Refusal::UnknownFeature)
}

/// A job cannot have both shares of a kind of device and whole ones.
fn check_gres(config: &Config, shape: &Shape) -> Result<(), Refusal> {
    let devices = || config.nodes.iter().flat_map(|node| &node.devices);
    let shared_as =
        |name: &str| devices().find(|it| it.shares.as_ref().is_some_and(|it| it.name == name));
    shape.gres().try_for_each(|ask| {
        let known =
            config.gres_types.contains(&ask.name) || devices().any(|it| it.name == ask.name);
        let whole_too =
            shared_as(&ask.name).map(|device| shape.gres().any(|it| it.name == device.name));
        require(whole_too.map_or(known, |clash| !clash), Refusal::InvalidGres)
    })
}

/// Beside a count for each node or each task, a count for the job says how many nodes or tasks
/// there are. It is turned into that, so that nothing is counted twice.
fn reconcile_totals(shape: &mut Shape) -> Result<(), Refusal> {
    for total in std::mem::take(&mut shape.gres_per_job) {
        let parts = |asks: &[GresAsk]| {
            let each = asks.iter().find(|ask| ask.name == total.name)?.amount();
            Some(
                u32::try_from(total.amount() / each)
                    .ok()
                    .filter(|_| total.amount().is_multiple_of(each)),
            )
        };
        if let Some(tasks) = parts(&shape.gres_per_task) {
            require(
                tasks.is_some() && shape.tasks.is_none_or(|it| Some(it) == tasks),
                Refusal::InvalidGres,
            )?;
            shape.tasks = tasks;
        } else if let Some(nodes) = parts(&shape.gres_per_node) {
            let nodes = nodes
                .filter(|nodes| shape.nodes.is_none_or(|it| (it.min..=it.max).contains(nodes)));
            shape.nodes = Some(NodeRange::exactly(nodes.ok_or(Refusal::InvalidGres)?));
        } else {
            require(
                total.amount() >= shape.nodes.map_or(1, |it| it.min.into()),
                Refusal::InvalidGres,
            )?;
            shape.gres_per_job.push(total);
        }
    }
    Ok(())
}
