//! The lines of gres.conf.

use slotline_model::{Device, GpuDetection, GpuVariable, MPS, SHARD, TaskSet};

use super::draft::Draft;
use super::line::Line;
use crate::{Invalid, array, hostlist, items, lookup, size};

const KEYS: [&str; 12] = [
    "NodeName",
    "Name",
    "Type",
    "File",
    "MultipleFiles",
    "Count",
    "Cores",
    "CPUs",
    "Links",
    "Flags",
    "UniqueId",
    "AutoDetect",
];

pub(super) const VARIABLE_FLAGS: &[(&str, GpuVariable)] = &[
    ("nvidia_gpu_env", GpuVariable::Cuda),
    ("amd_gpu_env", GpuVariable::Rocr),
    ("intel_gpu_env", GpuVariable::LevelZero),
    ("opencl_env", GpuVariable::OpenCl),
];

/// These spare Slurm a plugin, or restrict MPS in a way that only its own use of it needs.
const NEEDLESS_FLAGS: [&str; 3] = ["countonly", "one_sharing", "all_sharing"];

pub(super) struct Entry {
    /// None is every node.
    nodes: Option<Vec<String>>,
    pub detection: Option<AutoDetect>,
    pub count: Option<u64>,
    /// One for each device.
    pub files: Vec<String>,
    /// What its devices have in common. The name is empty on a line of `AutoDetect` alone.
    pub like: Device,
}

#[derive(Clone, Copy)]
pub(super) struct AutoDetect {
    pub mode: GpuDetection,
    /// That of the vendor whose library it names.
    pub variable: Option<GpuVariable>,
}

pub(super) fn is_share(name: &str) -> bool {
    [SHARD, MPS].contains(&name)
}

impl Entry {
    pub(super) fn read(
        draft: &mut Draft,
        line: &Line,
        above: Option<&Self>,
    ) -> Result<Self, String> {
        if let Some(unknown) = line.settings.iter().find(|it| !KEYS.iter().any(|key| it.is(key))) {
            return Err(format!("unknown key {}", unknown.key));
        }
        if line.get("Name").or(line.get("AutoDetect")).is_none() {
            return Err("the line has no Name=".into());
        }
        if line.get("File").and(line.get("MultipleFiles")).is_some() {
            return Err("File and MultipleFiles exclude each other".into());
        }
        let mut entry = Self::parse(draft, line).map_err(|error| error.to_string())?;
        // As in Slurm, a line takes these flags from the one above if that is of the same devices.
        let subject = |it: &Self| (it.nodes.clone(), it.like.name.clone(), it.like.kind.clone());
        let inherited = above.filter(|&above| subject(above) == subject(&entry));
        entry.like.variables = entry.like.variables.or_else(|| inherited?.like.variables.clone());
        Ok(entry)
    }

    fn parse(draft: &mut Draft, line: &Line) -> Result<Self, Invalid> {
        let list = |key| line.get(key).map(hostlist::expand).transpose();
        let mut files = list("File")?.unwrap_or_default();
        // These files together are one device.
        files.extend(list("MultipleFiles")?.map(|all| all.join(",")));
        let cores = line.get("Cores").or(line.get("CPUs"));
        let cores = cores.map(|it| it.trim_matches(['[', ']'])).filter(|it| !it.is_empty());
        let like = Device {
            name: line.get("Name").unwrap_or_default().to_lowercase(),
            kind: line.get("Type").map(String::from),
            count: 1,
            variables: variables(draft, line.get("Flags").unwrap_or_default()),
            cores: cores.map(array::parse).transpose()?.map_or(TaskSet::default(), |it| it.tasks),
            links: line.get("Links").map(links).transpose()?.unwrap_or_default(),
            ..Device::default()
        };
        Ok(Self {
            nodes: list("NodeName")?,
            detection: line.get("AutoDetect").map(|it| auto_detect(draft, it)).transpose()?,
            count: line.get("Count").map(size::parse_count).transpose()?,
            files,
            like,
        })
    }

    pub(super) fn is_for(&self, node: &str) -> bool {
        self.nodes.as_ref().is_none_or(|nodes| nodes.iter().any(|it| it == node))
    }

    pub(super) fn is_for_all(&self) -> bool {
        self.nodes.is_none()
    }

    pub(super) fn devices(&self) -> impl Iterator<Item = Device> {
        let files = self.files.iter().filter(|_| !is_share(&self.like.name));
        files.map(|file| Device { file: Some(file.clone()), ..self.like.clone() })
    }
}

/// None if the flags say nothing of variables.
fn variables(draft: &mut Draft, flags: &str) -> Option<Vec<GpuVariable>> {
    let mut variables = None::<Vec<_>>;
    for flag in items(flags).map(str::to_lowercase) {
        match lookup(VARIABLE_FLAGS, &flag) {
            Some(variable) => variables.get_or_insert_default().push(variable),
            None if flag == "no_gpu_env" => variables = Some(Vec::new()),
            None if NEEDLESS_FLAGS.contains(&&*flag) => {}
            None => draft.ignore(&format!("Flags={flag}"), "Slotline has no such flag"),
        }
    }
    variables
}

/// A device's own place has -1.
fn links(list: &str) -> Result<Vec<u32>, Invalid> {
    let count = |item: &str| if item == "-1" { Ok(0) } else { item.parse() };
    let counts: Result<_, _> = items(list).map(count).collect();
    counts.map_err(|_| Invalid::new(list, "a count of links to each GPU, such as -1,2,0,0"))
}

fn auto_detect(draft: &mut Draft, text: &str) -> Result<AutoDetect, Invalid> {
    let (mode, variable) = match &*text.to_lowercase() {
        "nvml" | "nvidia" => (GpuDetection::Asked, Some(GpuVariable::Cuda)),
        "rsmi" => (GpuDetection::Asked, Some(GpuVariable::Rocr)),
        "full" => (GpuDetection::Asked, None),
        "off" => (GpuDetection::Off, None),
        other @ ("oneapi" | "nrt") => {
            draft.ignore(&format!("AutoDetect={text}"), "only NVIDIA's and AMD's cards are found");
            (GpuDetection::Off, (other == "oneapi").then_some(GpuVariable::LevelZero))
        }
        _ => return Err(Invalid::new(text, "nvml, nvidia, rsmi or off")),
    };
    Ok(AutoDetect { mode, variable })
}
