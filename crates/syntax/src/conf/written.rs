//! A configuration as files again, for Slotline or Slurm to read.

use itertools::Itertools;
use slotline_model::{
    Access, Config, Device, Memory, Node, OverSubscribe, Partition, PartitionState, TimeLimit,
};

use super::gres_lines::VARIABLE_FLAGS;
use crate::{array, binding, hostlist, time};

/// Keys whose defaults have changed between Slurm's releases, with those that hold here.
const DEFAULTS: [(&str, &str); 2] =
    [("SelectType", "select/cons_tres"), ("PriorityType", "priority/multifactor")];

/// The folder is Slotline's own, and Slurm has the others in slurmdbd.conf.
const LEFT_OUT: [&str; 3] = ["StateSaveLocation", "PurgeJobAfter", "PurgeStepAfter"];

type Settings = Vec<(&'static str, Option<String>)>;

pub(super) fn setting(key: &str, value: &str) -> String {
    let (value, quote) =
        (value.replace('#', "\\#"), if value.contains(char::is_whitespace) { "\"" } else { "" });
    format!("{key}={quote}{value}{quote}")
}

fn joined(settings: &Settings) -> String {
    settings.iter().filter_map(|(key, value)| Some(setting(key, value.as_ref()?))).join(" ")
}

fn some(value: impl ToString) -> Option<String> {
    Some(value.to_string())
}

/// None where it is the default.
fn unless<T: PartialEq + ToString>(value: T, default: T) -> Option<String> {
    (value != default).then(|| value.to_string())
}

fn list(items: &[String]) -> Option<String> {
    unless(items.join(","), String::new())
}

/// slurm.conf, with the changes that scontrol has made.
pub fn write(config: &Config) -> String {
    let general = general(config).into_iter().filter(|(key, _)| !LEFT_OUT.contains(key));
    with_definitions(general.map(|(key, value)| setting(key, value)).collect(), config)
}

/// The cluster-wide keys that were stated, after those that Slurm would assume otherwise.
pub(super) fn general(config: &Config) -> Vec<(&str, &str)> {
    let stated = || config.origin.stated.iter().map(|(key, value)| (key.as_str(), value.as_str()));
    let lacks = |name: &str| stated().all(|(key, _)| key != name);
    let cores = lacks("SelectType").then_some(("SelectTypeParameters", "CR_Core_Memory"));
    let implied = [("ClusterName", &*config.cluster_name)].into_iter().chain(DEFAULTS).chain(cores);
    implied.filter(|(key, _)| lacks(key)).chain(stated()).filter(|it| !it.1.is_empty()).collect()
}

pub(super) fn with_definitions(general: Vec<String>, config: &Config) -> String {
    let [nodes, partitions] = definitions(config);
    [general, nodes, partitions].iter().map(|lines| lines.join("\n") + "\n").join("\n")
}

/// The lines of the nodes, and those of the partitions.
pub(super) fn definitions(config: &Config) -> [Vec<String>; 2] {
    let alike = config.nodes.iter().chunk_by(|it| node(it));
    let nodes = alike.into_iter().map(|(settings, nodes)| {
        format!("NodeName={} {settings}", hostlist::fold(nodes.map(|it| &it.name)))
    });
    [nodes.collect(), config.partitions.iter().map(partition).collect()]
}

fn label(name: &str, kind: Option<&String>) -> String {
    kind.map_or_else(|| name.into(), |kind| format!("{name}:{kind}"))
}

fn gres(node: &Node) -> Vec<String> {
    let whole = node.devices.iter().map(|it| {
        let flag = if it.no_consume { ":no_consume" } else { "" };
        (label(&it.name, it.kind.as_ref()) + flag, it.count)
    });
    let shares = node.devices.iter().filter_map(|device| {
        let shares = device.shares.as_ref()?;
        Some((label(&shares.name, device.kind.as_ref().filter(|_| shares.typed)), shares.count))
    });
    let all = whole.chain(shares).collect_vec();
    let total = |label: &String| all.iter().filter(|it| it.0 == *label).map(|it| it.1).sum::<u64>();
    all.iter().map(|it| &it.0).unique().map(|label| format!("{label}:{}", total(label))).collect()
}

fn node(it: &Node) -> String {
    let listed = Some(array::write_ranges(&it.cpu_spec_list)).filter(|it| !it.is_empty());
    joined(&vec![
        ("NodeHostname", it.hostname.clone()),
        ("NodeAddr", it.address.clone()),
        ("CPUs", some(it.cpus)),
        ("Boards", unless(it.boards, 1)),
        (
            if it.boards > 1 { "SocketsPerBoard" } else { "Sockets" },
            some(it.sockets / it.boards.max(1)),
        ),
        ("CoresPerSocket", some(it.cores_per_socket)),
        ("ThreadsPerCore", some(it.threads_per_core)),
        ("RealMemory", some(it.memory.0)),
        (
            "CoreSpecCount",
            unless(it.system_cpus / it.cpus_per_core(), 0).filter(|_| listed.is_none()),
        ),
        ("CpuSpecList", listed.clone()),
        ("CpuBind", it.cpu_bind.map(|unit| binding::write_unit(unit).into())),
        ("MemSpecLimit", unless(it.system_memory.0, 0)),
        ("TmpDisk", unless(it.tmp_disk.0, 0)),
        ("Weight", unless(it.weight, 1)),
        ("Features", list(&it.features)),
        ("Gres", list(&gres(it))),
        ("RestrictedCoresPerGPU", it.gpus().next().and(unless(it.restricted_cores_per_gpu, 0))),
    ])
}

fn memory(
    [per_node, per_cpu]: [&'static str; 2],
    memory: Option<Memory>,
) -> (&'static str, Option<String>) {
    let key = if matches!(memory, Some(Memory::PerCpu(_))) { per_cpu } else { per_node };
    (key, memory.and_then(Memory::amount).and_then(|amount| some(amount.0)))
}

fn partition(it: &Partition) -> String {
    let yes = |yes: bool| yes.then(|| "YES".into());
    let access =
        |[allow, deny]: [_; 2], it: &Access| [(allow, list(&it.allow)), (deny, list(&it.deny))];
    let minutes =
        |limit: TimeLimit| limit.length().map_or("UNLIMITED".into(), |it| it.minutes().to_string());
    let oversubscribe = match it.oversubscribe {
        OverSubscribe::No => None,
        OverSubscribe::Exclusive => some("EXCLUSIVE"),
        OverSubscribe::Yes(jobs) => some(format_args!("YES:{jobs}")),
        OverSubscribe::Force(jobs) => some(format_args!("FORCE:{jobs}")),
    };
    let mut settings = vec![
        ("PartitionName", some(&it.name)),
        ("Nodes", unless(hostlist::fold(&it.nodes), String::new())),
        ("Default", yes(it.default)),
        ("Hidden", yes(it.hidden)),
        (
            "State",
            (it.state != PartitionState::Up).then(|| format!("{:?}", it.state).to_uppercase()),
        ),
        ("Alternate", it.alternate.clone()),
        ("DefaultTime", it.default_time.map(time::write_limit)),
        ("MaxTime", it.max_time.length().map(time::write)),
        ("OverTimeLimit", it.over_time_limit.map(minutes)),
        ("MinNodes", unless(it.min_nodes, 0)),
        ("MaxNodes", it.max_nodes.and_then(some)),
        ("MaxCPUsPerNode", it.max_cpus_per_node.and_then(some)),
        memory(["DefMemPerNode", "DefMemPerCPU"], it.default_memory),
        memory(["MaxMemPerNode", "MaxMemPerCPU"], it.max_memory),
        ("DefCpuPerGPU", it.gpu_defaults.cpus.and_then(some)),
        ("DefMemPerGPU", it.gpu_defaults.memory.and_then(|amount| some(amount.0))),
        ("PriorityJobFactor", unless(it.priority_job_factor, 1)),
        ("PriorityTier", unless(it.priority_tier, 1)),
        ("OverSubscribe", oversubscribe),
        ("CpuBind", it.cpu_bind.map(|unit| binding::write_unit(unit).into())),
        ("LLN", yes(it.least_loaded)),
        ("PreemptMode", it.preempt_mode.map(|mode| format!("{mode:?}").to_uppercase())),
        ("GraceTime", unless(it.grace_time.0, 0)),
        ("QOS", it.qos.clone()),
        ("AllowGroups", list(&it.allow_groups)),
        ("ExclusiveUser", yes(it.exclusive_user)),
        ("RootOnly", yes(it.root_only)),
        ("DisableRootJobs", yes(it.disable_root_jobs)),
        ("ReqResv", yes(it.requires_reservation)),
        ("TRESBillingWeights", it.billing_text.clone()),
    ];
    settings.extend(access(["AllowAccounts", "DenyAccounts"], &it.accounts));
    settings.extend(access(["AllowQos", "DenyQos"], &it.qoses));
    joined(&settings)
}

/// gres.conf. A GPU that has no file is given NVIDIA's for its index, since Slurm needs one.
pub fn write_gres(config: &Config) -> String {
    let lines = |node: &Node, device: &Device| {
        let usual =
            || (device.name == slotline_model::GPU).then(|| format!("/dev/nvidia{}", device.index));
        let file = unless(config.files_of(device).iter().join(","), String::new()).or_else(usual);
        let key =
            if file.as_ref().is_some_and(|it| it.contains(',')) { "MultipleFiles" } else { "File" };
        let line = |name: &String, kind: Option<String>, count| {
            joined(&vec![
                ("NodeName", some(&node.name)),
                ("Name", some(name)),
                ("Type", kind),
                (key, file.clone()),
                ("Count", count),
            ])
        };
        let shares = device
            .shares
            .iter()
            .map(|it| line(&it.name, device.kind.clone().filter(|_| it.typed), some(it.count)));
        let whole = line(&device.name, device.kind.clone(), unless(device.count, 1));
        [[whole, surroundings(config, node, device)].join(" ").trim_end().to_owned()]
            .into_iter()
            .chain(shares)
            .collect_vec()
    };
    let all =
        config.nodes.iter().flat_map(|node| node.devices.iter().flat_map(|it| lines(node, it)));
    all.map(|line| line + "\n").collect()
}

/// What is near a device, and how a job is told of it.
fn surroundings(config: &Config, node: &Node, device: &Device) -> String {
    let by_vendor = || Some(vec![config.card_of(device)?.vendor.variable()]);
    let flags = device.variables.clone().or_else(by_vendor).map(|variables| {
        let flags = VARIABLE_FLAGS.iter().filter(|it| variables.contains(&it.1));
        unless(flags.map(|it| it.0).join(","), String::new()).unwrap_or("no_gpu_env".into())
    });
    let link = |other: &Device| match device.links.get(other.index as usize) {
        _ if other.index == device.index => -1,
        count => count.copied().map_or(0, i64::from),
    };
    joined(&vec![
        ("Cores", unless(array::write_ranges(&device.cores), String::new())),
        ("Links", (!device.links.is_empty()).then(|| node.gpus().map(link).join(","))),
        ("Flags", flags),
    ])
}

#[cfg(test)]
mod tests {
    use slotline_model::{Origin, Timestamp};

    use super::super::Source;
    use super::*;

    #[test]
    fn what_is_written_reads_back_the_same() {
        let load = |text: &str| {
            let config =
                Source::from_text(text, String::new()).unwrap().load(Timestamp(0)).unwrap().config;
            (write(&config), Config { origin: Origin::default(), ..config })
        };
        let (written, config) = load(
            "PreemptType=preempt/qos\nPreemptMode=REQUEUE\nDefMemPerCPU=200\nLicenses=a:2\n\
             NodeName=n[1-3] Sockets=2 CoresPerSocket=4 ThreadsPerCore=2 RealMemory=9000 CoreSpecCount=1\n\
             NodeName=g1 CPUs=8 Weight=5 Features=a,b Gres=gpu:t4:1,gpu:a100:2,shard:12,fpga:3,bw:no_consume:4G\n\
             PartitionName=p Nodes=n[1-2],g1 Default=YES MaxTime=2-0 DefaultTime=5 OverSubscribe=FORCE:2 \
             State=DRAIN DenyQos=low DefMemPerCPU=9 TRESBillingWeights=\"CPU=1.0,Mem=0.25G\"\n\
             PartitionName=empty PreemptMode=OFF OverTimeLimit=5\n",
        );
        assert_eq!(load(&written).1, config);
    }
}
