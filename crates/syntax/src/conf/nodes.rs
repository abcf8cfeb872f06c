//! `NodeName=` and `DownNodes=` lines.

use std::collections::BTreeSet;

use slotline_model::{GresAsk, Mebibytes, Node, Outage, TaskSet, Timestamp, Uid};

use super::devices;
use super::draft::Draft;
use super::line::Setting;
use super::problem::Problem;
use super::source::Source;
use super::value::{names, number, positive};
use crate::{Invalid, array, binding, gres, hostlist, items, size};

/// What a line says of its nodes, over what the `DEFAULT` lines before it said.
#[derive(Clone, Default)]
struct Described {
    node: Node,
    cpus: Option<u32>,
    boards: Option<u32>,
    sockets: Option<u32>,
    sockets_per_board: Option<u32>,
    cores: Option<u32>,
    threads: Option<u32>,
    memory: Option<Mebibytes>,
    weight: Option<u32>,
    system_cores: u32,
    hostnames: Vec<String>,
    addresses: Vec<String>,
    gres: Vec<GresAsk>,
    /// The names of those that are `no_consume`.
    unconsumed: Vec<String>,
    /// Whether they are down, if they are out of service at all.
    down: Option<bool>,
    reason: Option<String>,
}

pub(super) fn define(draft: &mut Draft, source: &Source, now: Timestamp) -> Result<(), Problem> {
    let stock = devices::Stock::read(draft, &source.gres_lines)?;
    let (mut defaults, mut seen) = (Described::default(), BTreeSet::new());
    for line in &source.lines {
        let Some((list, settings)) = line.defines("NodeName") else { continue };
        draft.reading(line, |draft| {
            let described = defaults.with(settings)?;
            if list.eq_ignore_ascii_case("DEFAULT") {
                defaults = described;
                return Ok(());
            }
            let names = expand(list)?;
            if let Some(name) = names.iter().find(|&name| !seen.insert(name.clone())) {
                return Err(format!("node {name} is defined twice"));
            }
            if seen.len() as u64 > hostlist::MAX_HOSTS {
                return Err(format!("there are more than {} nodes", hostlist::MAX_HOSTS));
            }
            described.add_nodes(draft, &names, &stock, now)
        })?;
    }
    draft.config.nodes.sort_by(|left, right| hostlist::natural_order(&left.name, &right.name));
    for line in &source.lines {
        let Some((list, settings)) = line.defines("DownNodes") else { continue };
        draft.reading(line, |draft| {
            let described = Described { down: Some(true), ..Described::default() };
            let described = described.with(settings)?;
            for name in expand(list)? {
                seen.get(&name).ok_or_else(|| format!("there is no node {name}"))?;
                described.take_out(draft, &name, now);
            }
            Ok(())
        })?;
    }
    Ok(())
}

fn expand(list: &str) -> Result<Vec<String>, String> {
    if list.contains('=') {
        return Err(Invalid::new(list, "a list of nodes").to_string());
    }
    hostlist::expand(list).map_err(|error| error.to_string())
}

impl Described {
    fn with(&self, settings: &[Setting]) -> Result<Self, String> {
        let mut described = self.clone();
        for Setting { key, value } in settings {
            match described.apply(key, value) {
                Ok(true) => {}
                Ok(false) => return Err(format!("unknown key {key} for a node")),
                Err(error) => return Err(format!("{key}: {error}")),
            }
        }
        Ok(described)
    }

    /// False if there is no such key.
    fn apply(&mut self, key: &str, text: &str) -> Result<bool, Invalid> {
        match &*key.to_lowercase() {
            "cpus" | "procs" => self.cpus = positive(text)?,
            "boards" => self.boards = positive(text)?,
            "sockets" => (self.sockets, self.sockets_per_board) = (positive(text)?, None),
            "socketsperboard" => self.sockets_per_board = positive(text)?,
            "corespersocket" => self.cores = positive(text)?,
            "threadspercore" => self.threads = positive(text)?,
            "realmemory" => self.memory = Some(size::parse(text)?),
            "memspeclimit" => self.node.system_memory = size::parse(text)?,
            "corespeccount" => self.system_cores = number(text)?,
            "cpuspeclist" => self.node.cpu_spec_list = array::parse(text)?.tasks,
            "tmpdisk" => self.node.tmp_disk = size::parse(text)?,
            "weight" => self.weight = Some(positive(text)?.unwrap_or(0)),
            "feature" | "features" => self.node.features = names(text)?,
            "nodehostname" => self.hostnames = hostlist::expand(text)?,
            "nodeaddr" => self.addresses = hostlist::expand(text)?,
            "gres" => (self.gres, self.unconsumed) = generic_resources(text)?,
            "state" => self.down = is_down(text)?,
            "reason" => self.reason = Some(text.into()),
            "restrictedcorespergpu" => self.node.restricted_cores_per_gpu = number(text)?,
            "cpubind" => self.node.cpu_bind = Some(binding::parse_unit(text)?),
            "bcastaddr" | "port" | "topology" | "parameters" => {}
            _ => return Ok(false),
        }
        Ok(true)
    }

    fn add_nodes(
        &self,
        draft: &mut Draft,
        names: &[String],
        stock: &devices::Stock,
        now: Timestamp,
    ) -> Result<(), String> {
        let like = self.shaped(draft)?;
        for (place, name) in names.iter().enumerate() {
            let nth = |list: &[String]| list.get(place).or(list.first()).cloned();
            let mut devices = stock.devices(name, &self.gres)?;
            devices.iter_mut().for_each(|it| it.no_consume = self.unconsumed.contains(&it.name));
            draft.config.nodes.push(Node {
                name: name.clone(),
                hostname: nth(&self.hostnames),
                address: nth(&self.addresses),
                devices,
                gpu_detection: stock.detection(name),
                ..like.clone()
            });
            self.take_out(draft, name, now);
        }
        Ok(())
    }

    /// Works out the counts that were left out from those that were given.
    fn shaped(&self, draft: &mut Draft) -> Result<Node, String> {
        let [boards, cores, threads] =
            [self.boards, self.cores, self.threads].map(|n| n.unwrap_or(1));
        let product = |factors: &[u32]| {
            let product = factors.iter().try_fold(1_u32, |product, &n| product.checked_mul(n));
            product.filter(|&cpus| cpus < 1 << 16).ok_or("a node has at most 65535 CPUs")
        };
        let sockets = match (self.sockets_per_board, self.sockets, self.cpus) {
            (Some(each), ..) => product(&[boards, each])?,
            (_, Some(sockets), _) => sockets,
            (_, _, cpus) => (cpus.unwrap_or(0) / product(&[cores, threads])?).max(boards),
        };
        let all_threads = product(&[sockets, cores, threads])?;
        let consistent = |cpus: &u32| [sockets, sockets * cores, all_threads].contains(cpus);
        if let Some(cpus) = self.cpus.filter(|cpus| !consistent(cpus)) {
            let reason = format!("the sockets, cores and threads make {all_threads}");
            draft.ignore(&format!("CPUs={cpus}"), &reason);
        }
        let mut node = Node {
            cpus: self.cpus.filter(consistent).unwrap_or(all_threads),
            boards,
            sockets,
            cores_per_socket: cores,
            threads_per_core: threads,
            memory: self.memory.unwrap_or(Mebibytes(1)),
            weight: self.weight.unwrap_or(1),
            ..self.node.clone()
        };
        if node.cpu_spec_list.last().is_some_and(|last| last >= node.cpus) {
            draft.ignore(
                "A part of CpuSpecList",
                &format!("the node's last CPU is {}", node.cpus - 1),
            );
        }
        let cores =
            (0..node.cpus).filter(|&id| node.cpu_spec_list.contains(id)).map(|id| node.core_of(id));
        let cores: TaskSet = cores.collect();
        node.cpu_spec_list =
            (0..node.cpus).filter(|&id| cores.contains(node.core_of(id))).collect();
        let system_cores = if cores.is_empty() { self.system_cores } else { cores.len() as u32 };
        node.system_cpus = system_cores.saturating_mul(node.cpus_per_core());
        Ok(node)
    }

    fn take_out(&self, draft: &mut Draft, name: &str, since: Timestamp) {
        if let Some(down) = self.down {
            let reason = self.reason.clone().unwrap_or_else(|| "Set in slurm.conf".into());
            draft.config.outages.insert(name.into(), Outage { down, reason, by: Uid::ROOT, since });
        }
    }
}

/// All of them, and the names of those that are `no_consume`.
fn generic_resources(list: &str) -> Result<(Vec<GresAsk>, Vec<String>), Invalid> {
    let (mut all, mut unconsumed) = (Vec::new(), Vec::new());
    for item in items(list) {
        // `slurmd -C` prints the sockets too, as in `gpu:2(S:0)`.
        let ask =
            gres::parse_one(&item.split('(').next().unwrap_or(item).replace(":no_consume", ""))?;
        unconsumed.extend(item.contains(":no_consume").then(|| ask.name.clone()));
        all.push(ask);
    }
    Ok((all, unconsumed))
}

fn is_down(state: &str) -> Result<Option<bool>, Invalid> {
    match &*state.to_uppercase() {
        "UNKNOWN" | "IDLE" | "UP" | "CLOUD" => Ok(None),
        "DOWN" | "FUTURE" => Ok(Some(true)),
        "DRAIN" | "DRAINED" | "DRAINING" | "FAIL" | "FAILING" => Ok(Some(false)),
        _ => Err(Invalid::new(state, "a node's state, such as UNKNOWN, DRAIN or DOWN")),
    }
}
