//! A node's generic resources: the counts on its `Gres=`, with the types and files of gres.conf.

use slotline_model::{Device, GPU, GresAsk, Shares};

use super::draft::Draft;
use super::line::Line;
use super::problem::Problem;
use crate::{Invalid, hostlist, size};

/// The resources that are shares of a GPU.
const SHARES: [&str; 2] = ["shard", "mps"];
const MAX_DEVICES: u64 = 1024;
/// These say which CPUs and GPUs are near a device, or what to name it in the environment.
const NEEDLESS: [&str; 6] = ["Cores", "CPUs", "Links", "Flags", "UniqueId", "AutoDetect"];
const USED: [&str; 6] = ["NodeName", "Name", "Type", "File", "MultipleFiles", "Count"];

/// What gres.conf lists.
pub(super) struct Stock(Vec<Entry>);

struct Entry {
    /// None is every node.
    nodes: Option<Vec<String>>,
    name: String,
    kind: Option<String>,
    files: Vec<String>,
    count: Option<u64>,
}

impl Stock {
    pub(super) fn read(draft: &mut Draft, lines: &[Line]) -> Result<Self, Problem> {
        let mut entries = Vec::new();
        for line in lines {
            let mut keys = line.settings.iter();
            if let Some(unknown) = keys.find(|s| !NEEDLESS.iter().chain(&USED).any(|key| s.is(key)))
            {
                return Err(line.problem(format!("unknown key {}", unknown.key)));
            }
            let detects = line.get("AutoDetect").map(str::to_lowercase);
            draft.config.gpus_detected |= matches!(detects.as_deref(), Some("nvml" | "nvidia"));
            match line.get("Name") {
                Some(name) => entries.push(Entry::read(name, line).map_err(|e| line.problem(e))?),
                None if detects.is_some() => {}
                None => return Err(line.problem("the line has no Name=")),
            }
        }
        Ok(Self(entries))
    }

    pub(super) fn devices(&self, node: &str, asks: &[GresAsk]) -> Result<Vec<Device>, String> {
        let here =
            |entry: &&Entry| entry.nodes.as_ref().is_none_or(|on| on.iter().any(|n| n == node));
        let entries: Vec<_> = self.0.iter().filter(here).collect();
        let mut listed: Vec<_> = entries.iter().flat_map(|entry| entry.devices()).collect();
        number(&mut listed);
        let (shares, wholes): (Vec<_>, Vec<_>) = asks.iter().partition(|ask| is_share(&ask.name));
        let mut devices = Vec::new();
        for ask in wholes {
            take(ask, &mut listed, &mut devices)?;
        }
        let rank = |device: &Device| asks.iter().position(|ask| ask.name == device.name);
        devices.sort_by_key(|device| (rank(device), device.index));
        shares.into_iter().try_for_each(|ask| split(ask, &entries, &mut devices))?;
        Ok(devices)
    }
}

fn is_share(name: &str) -> bool {
    SHARES.contains(&name)
}

impl Entry {
    fn read(name: &str, line: &Line) -> Result<Self, Invalid> {
        let mut files = line.get("File").map(hostlist::expand).transpose()?.unwrap_or_default();
        // These files together are one device.
        files.extend(line.get("MultipleFiles").map(String::from));
        Ok(Self {
            nodes: line.get("NodeName").map(hostlist::expand).transpose()?,
            name: name.to_lowercase(),
            kind: line.get("Type").map(String::from),
            count: line.get("Count").map(size::parse_count).transpose()?,
            files,
        })
    }

    fn devices(&self) -> impl Iterator<Item = Device> {
        self.files.iter().filter(|_| !is_share(&self.name)).map(|file| Device {
            name: self.name.clone(),
            kind: self.kind.clone(),
            file: Some(file.clone()),
            count: 1,
            ..Device::default()
        })
    }
}

/// `/dev/nvidia2` is GPU 2 to CUDA on whichever node lists it, since all nodes are this host.
fn number(devices: &mut [Device]) {
    for place in 0..devices.len() {
        let device = &devices[place];
        let minor = device.file.as_ref().and_then(|f| f.strip_prefix("/dev/nvidia")?.parse().ok());
        devices[place].index = minor.unwrap_or_else(|| next_index(&device.name, &devices[..place]));
    }
}

fn next_index<'a>(name: &str, devices: impl IntoIterator<Item = &'a Device>) -> u32 {
    let namesakes = devices.into_iter().filter(|device| device.name == name);
    namesakes.map(|device| device.index.saturating_add(1)).max().unwrap_or(0)
}

/// Moves the devices that one item of `Gres=` stands for, and makes up those that are not listed.
fn take(ask: &GresAsk, listed: &mut Vec<Device>, devices: &mut Vec<Device>) -> Result<(), String> {
    let fits = |device: &Device| device.name == ask.name && is_kind(ask, device);
    let by_identity = ask.name == GPU || listed.iter().any(fits);
    let (number, count) = if by_identity { (ask.amount(), 1) } else { (1, ask.amount()) };
    if number > MAX_DEVICES {
        return Err(format!("a node has at most {MAX_DEVICES} devices of a kind"));
    }
    for _ in 0..number {
        let device = listed.iter().position(fits).map(|place| listed.remove(place));
        let device = device.unwrap_or_else(|| Device {
            name: ask.name.clone(),
            index: next_index(&ask.name, devices.iter().chain(&*listed)),
            count,
            ..Device::default()
        });
        devices.push(Device { kind: ask.kind.clone().or(device.kind), ..device });
    }
    Ok(())
}

fn is_kind(ask: &GresAsk, device: &Device) -> bool {
    match (&ask.kind, &device.kind) {
        (Some(asked), Some(listed)) => asked.eq_ignore_ascii_case(listed),
        _ => true,
    }
}

/// Deals shares out to the GPUs: as gres.conf says for each file, or else evenly.
fn split(ask: &GresAsk, entries: &[&Entry], devices: &mut [Device]) -> Result<(), String> {
    let by_file: Vec<_> =
        entries.iter().filter(|e| e.name == ask.name && !e.files.is_empty()).collect();
    let mut gpus: Vec<_> =
        devices.iter_mut().filter(|d| d.name == GPU && is_kind(ask, d)).collect();
    let number = gpus.len() as u64;
    if number == 0 {
        return Err(format!("{} needs a gpu on the same node", ask.name));
    }
    for (place, gpu) in (0..).zip(&mut gpus) {
        let even = ask.amount() / number + u64::from(place < ask.amount() % number);
        let own = by_file.iter().find(|entry| gpu.file.iter().any(|f| entry.files.contains(f)));
        let count = match own {
            Some(entry) => entry.count.map_or(even, |count| count / entry.files.len() as u64),
            None if by_file.is_empty() => even,
            None => 0,
        };
        if count > 0 {
            gpu.shares = Some(Shares { name: ask.name.clone(), count, typed: ask.kind.is_some() });
        }
    }
    Ok(())
}
