//! A node's generic resources: the counts on its `Gres=`, with the types and files of gres.conf.

use slotline_model::{Device, GPU, GpuDetection, GresAsk, Shares};

use super::draft::Draft;
use super::gres_lines::{AutoDetect, Entry, is_share};
use super::line::Line;
use super::problem::Problem;

const MAX_DEVICES: u64 = 1024;

/// What gres.conf lists.
pub(super) struct Stock(Vec<Entry>);

impl Stock {
    pub(super) fn read(draft: &mut Draft, lines: &[Line]) -> Result<Self, Problem> {
        let mut entries = Vec::new();
        for line in lines {
            entries.push(draft.reading(line, |draft| Entry::read(draft, line, entries.last()))?);
        }
        Ok(Self(entries))
    }

    pub(super) fn detection(&self, node: &str) -> GpuDetection {
        self.auto_detect(node).map(|it| it.mode).unwrap_or_default()
    }

    /// A line that names the node outranks one for all.
    fn auto_detect(&self, node: &str) -> Option<AutoDetect> {
        let stating = self.0.iter().filter(|it| it.detection.is_some() && it.is_for(node));
        stating.max_by_key(|it| !it.is_for_all())?.detection
    }

    pub(super) fn devices(&self, node: &str, asks: &[GresAsk]) -> Result<Vec<Device>, String> {
        let entries: Vec<_> = self.0.iter().filter(|entry| entry.is_for(node)).collect();
        let mut listed: Vec<_> = entries.iter().flat_map(|entry| entry.devices()).collect();
        number(&mut listed);
        let (shares, wholes): (Vec<_>, Vec<_>) = asks.iter().partition(|ask| is_share(&ask.name));
        let mut devices = Vec::new();
        for ask in wholes {
            take(ask, &mut listed, &mut devices)?;
        }
        // The flags of a line with no file hold for the GPUs that have none either.
        let unlisted = entries.iter().filter(|it| it.like.name == GPU && it.files.is_empty());
        let detected = self.auto_detect(node).and_then(|it| it.variable).map(|it| vec![it]);
        for gpu in devices.iter_mut().filter(|it| it.name == GPU && it.variables.is_none()) {
            let alike =
                unlisted.clone().find(|it| it.like.kind.is_none() || it.like.kind == gpu.kind);
            gpu.variables = alike.and_then(|it| it.like.variables.clone()).or(detected.clone());
        }
        let rank = |device: &Device| asks.iter().position(|ask| ask.name == device.name);
        devices.sort_by_key(|device| (rank(device), device.index));
        shares.into_iter().try_for_each(|ask| split(ask, &entries, &mut devices))?;
        Ok(devices)
    }
}

/// `/dev/nvidia2` is GPU 2 on whichever node lists it, until it is bound to a card of this host.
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
        entries.iter().filter(|e| e.like.name == ask.name && !e.files.is_empty()).collect();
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
