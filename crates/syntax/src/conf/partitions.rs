//! `PartitionName=` and `NodeSet=` lines. `scontrol` changes a partition with the same keys.

use std::collections::{BTreeMap, BTreeSet};

use slotline_model::{Node, OverSubscribe, Partition, PartitionState};

use super::draft::Draft;
use super::line::{Line, Setting};
use super::problem::Problem;
use super::source::Source;
use super::value::{self, boolean, limit, number, one_of, positive};
use crate::{Invalid, hostlist, items};

/// The nodes of each `NodeSet`.
type NodeSets = BTreeMap<String, Vec<String>>;

/// These concern where jobs are submitted from, power saving and the network.
const NEEDLESS: [&str; 6] =
    ["allocnodes", "powerdownonidle", "resumetimeout", "suspendtime", "suspendtimeout", "topology"];
const UNSUPPORTED: [&str; 3] = ["exclusivetopo", "maxcpuspersocket", "selecttypeparameters"];

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum PartitionError {
    #[error("unknown key {0} for a partition")]
    UnknownKey(String),
    #[error("{0} is not supported for a partition")]
    Unsupported(String),
    #[error("there is no node {0}")]
    UnknownNode(String),
    #[error("{0}: {1}")]
    Value(String, Invalid),
}

pub(super) fn define(draft: &mut Draft, source: &Source) -> Result<(), Problem> {
    let sets = node_sets(&source.lines, &draft.config.nodes)?;
    let mut defaults = Partition::named("");
    for line in &source.lines {
        let Some((name, settings)) = line.defines("PartitionName") else { continue };
        draft.reading(line, |draft| {
            let mut partition = Partition { name: name.into(), ..defaults.clone() };
            for Setting { key, value } in settings {
                match apply(&mut partition, key, value, &draft.config.nodes, &sets) {
                    Err(PartitionError::Unsupported(key)) => {
                        draft.ignore(&key, "it is not supported")
                    }
                    applied => applied.map_err(|error| error.to_string())?,
                }
            }
            if name.eq_ignore_ascii_case("DEFAULT") {
                defaults = partition;
                return Ok(());
            }
            add(&mut draft.config.partitions, partition)
        })?;
    }
    Ok(())
}

fn add(partitions: &mut Vec<Partition>, partition: Partition) -> Result<(), String> {
    if partitions.iter().any(|other| other.name == partition.name) {
        return Err(format!("partition {} is defined twice", partition.name));
    }
    partitions.iter_mut().for_each(|other| other.default &= !partition.default);
    partitions.push(partition);
    Ok(())
}

fn node_sets(lines: &[Line], nodes: &[Node]) -> Result<NodeSets, Problem> {
    let mut sets = NodeSets::new();
    for line in lines {
        let Some((name, settings)) = line.defines("NodeSet") else { continue };
        if let Some(other) = settings.iter().find(|s| !s.is("Nodes") && !s.is("Feature")) {
            return Err(line.problem(format!("unknown key {} for a node set", other.key)));
        }
        let named = members(line.get("Nodes").unwrap_or(""), nodes, &NodeSets::new());
        let (mut members, _) = named.map_err(|error| line.problem(error))?;
        let has_feature =
            |node: &&Node| node.features.iter().any(|f| Some(&**f) == line.get("Feature"));
        members.extend(nodes.iter().filter(has_feature).map(|node| node.name.clone()));
        sets.insert(name.into(), members.into_iter().collect());
    }
    Ok(sets)
}

/// The nodes that a list stands for, and the sets that it names.
fn members(
    list: &str,
    nodes: &[Node],
    sets: &NodeSets,
) -> Result<(BTreeSet<String>, Vec<String>), PartitionError> {
    let known: BTreeSet<_> = nodes.iter().map(|node| node.name.clone()).collect();
    if list.eq_ignore_ascii_case("ALL") {
        return Ok((known, vec!["ALL".into()]));
    }
    let (mut members, mut named) = (BTreeSet::new(), Vec::new());
    let invalid = |error| PartitionError::Value("Nodes".into(), error);
    for name in hostlist::expand(list.trim()).map_err(invalid)? {
        match sets.get(&name) {
            Some(set) => {
                members.extend(set.iter().cloned());
                named.push(name);
            }
            None if known.contains(&name) => drop(members.insert(name)),
            None => return Err(PartitionError::UnknownNode(name)),
        }
    }
    Ok((members, named))
}

/// Applies one `Key=value`. A list's key may end in `+` or `-`, as in `Nodes+=n3`.
pub fn apply_partition(
    partition: &mut Partition,
    key: &str,
    value: &str,
    nodes: &[Node],
) -> Result<(), PartitionError> {
    apply(partition, key, value, nodes, &NodeSets::new())
}

fn apply(
    partition: &mut Partition,
    key: &str,
    value: &str,
    nodes: &[Node],
    sets: &NodeSets,
) -> Result<(), PartitionError> {
    let lower = key.to_lowercase();
    let name = lower.trim_end_matches(['+', '-']);
    let edit = |list: &mut Vec<String>, given: Vec<String>| match &lower[name.len()..] {
        "" => *list = given,
        sign => {
            list.retain(|item| !given.contains(item));
            list.extend(given.into_iter().filter(|_| sign == "+"));
        }
    };
    if name == "nodes" {
        let (members, named) = members(value, nodes, sets)?;
        edit(&mut partition.nodes, members.into_iter().collect());
        partition.nodes.sort_by(|left, right| hostlist::natural_order(left, right));
        partition.node_sets = if name == lower { named } else { Vec::new() };
    } else if let Some(list) = list_named(partition, name) {
        let everyone = value.eq_ignore_ascii_case("ALL") && name.starts_with("allow");
        edit(list, items(value).filter(|_| !everyone).map(String::from).collect());
    } else if UNSUPPORTED.contains(&name) && !value::is_off(value) {
        return Err(PartitionError::Unsupported(key.into()));
    } else if !set(partition, &lower, value).map_err(|e| PartitionError::Value(key.into(), e))? {
        return Err(PartitionError::UnknownKey(key.into()));
    }
    Ok(())
}

fn list_named<'p>(partition: &'p mut Partition, key: &str) -> Option<&'p mut Vec<String>> {
    Some(match key {
        "allowgroups" => &mut partition.allow_groups,
        "allowaccounts" => &mut partition.accounts.allow,
        "denyaccounts" => &mut partition.accounts.deny,
        "allowqos" => &mut partition.qoses.allow,
        "denyqos" => &mut partition.qoses.deny,
        _ => return None,
    })
}

/// False if there is no such key.
fn set(partition: &mut Partition, key: &str, text: &str) -> Result<bool, Invalid> {
    let unset = text.is_empty() || text.eq_ignore_ascii_case("NONE");
    match key {
        "default" => partition.default = boolean(text)?,
        "hidden" => partition.hidden = boolean(text)?,
        "state" => partition.state = state(text)?,
        "alternate" => partition.alternate = (!unset).then(|| text.into()),
        "qos" => partition.qos = (!unset).then(|| text.to_lowercase()),
        "defaulttime" => partition.default_time = (!unset).then(|| limit(text)).transpose()?,
        "maxtime" => partition.max_time = limit(text)?,
        "overtimelimit" => partition.over_time_limit = (!unset).then(|| limit(text)).transpose()?,
        "minnodes" => partition.min_nodes = number(text)?,
        "maxnodes" => partition.max_nodes = cap(text)?,
        "maxcpuspernode" => partition.max_cpus_per_node = cap(text)?,
        "defmempercpu" => partition.default_memory = value::memory_per_cpu(text)?,
        "defmempernode" => partition.default_memory = value::memory_per_node(text)?,
        "maxmempercpu" => partition.max_memory = value::memory_per_cpu(text)?,
        "maxmempernode" => partition.max_memory = value::memory_per_node(text)?,
        "defcpupergpu" => partition.gpu_defaults.cpus = positive(text)?,
        "defmempergpu" => partition.gpu_defaults.memory = value::memory(text)?,
        "priorityjobfactor" => partition.priority_job_factor = number(text)?,
        "prioritytier" => partition.priority_tier = number(text)?,
        "priority" => [partition.priority_job_factor, partition.priority_tier] = [number(text)?; 2],
        "oversubscribe" | "shared" => partition.oversubscribe = oversubscribe(text)?,
        "cpubind" => partition.cpu_bind = Some(crate::binding::parse_unit(text)?),
        "lln" => partition.least_loaded = boolean(text)?,
        "preemptmode" => partition.preempt_mode = Some(value::preempt_mode(text)?),
        "gracetime" => partition.grace_time = value::seconds(text)?,
        "exclusiveuser" => partition.exclusive_user = boolean(text)?,
        "rootonly" => partition.root_only = boolean(text)?,
        "disablerootjobs" => partition.disable_root_jobs = boolean(text)?,
        "reqresv" => partition.requires_reservation = boolean(text)?,
        "tresbillingweights" => {
            partition.billing_weights = value::weights(text)?;
            partition.billing_text = value::text(text)?;
        }
        _ => return Ok(NEEDLESS.contains(&key) || UNSUPPORTED.contains(&key)),
    }
    Ok(true)
}

fn cap(text: &str) -> Result<Option<u32>, Invalid> {
    (!value::is_unlimited(text)).then(|| number(text)).transpose()
}

fn state(text: &str) -> Result<PartitionState, Invalid> {
    use PartitionState::{Down, Drain, Inactive, Up};
    let table = [("UP", Up), ("DOWN", Down), ("DRAIN", Drain), ("INACTIVE", Inactive)];
    one_of(text, "UP, DOWN, DRAIN or INACTIVE", &table)
}

fn oversubscribe(text: &str) -> Result<OverSubscribe, Invalid> {
    use OverSubscribe::{Exclusive, Force, No, Yes};
    let (mode, jobs) = text.split_once(':').unwrap_or((text, "4"));
    let jobs = number::<u32>(jobs)?.max(1);
    let table = [("NO", No), ("EXCLUSIVE", Exclusive), ("YES", Yes(jobs)), ("FORCE", Force(jobs))];
    one_of(mode, "NO, YES, FORCE or EXCLUSIVE", &table)
}
