//! One program of a step, with its options. A heterogeneous step has several.

use std::ffi::OsString;
use std::path::Path;

use itertools::Itertools;
use slotline_formats::exit::EarlyExit;
use slotline_model::{BindAsk, CpuBind, MAX_COMPONENTS, RawText};
use slotline_protocol::{Payload, Refusal, Submit};
use slotline_syntax::array;

use super::flags::Srun;
use super::programs::Programs;
use super::request;
use crate::flags::Scanned;
use crate::job_options::{CommandLine, JobOptions, Submitter};

pub(super) struct Component {
    pub(super) flags: Srun,
    pub(super) options: JobOptions,
    /// The component of a heterogeneous job that it is for.
    pub(super) group: u32,
    pub(super) programs: Programs,
    pub(super) cpu_bind: Option<BindAsk<CpuBind>>,
}

/// There is at least one, and the last has the options that hold for the whole step.
pub(super) fn read(words: Vec<OsString>) -> Result<Vec<Component>, EarlyExit> {
    let mut lines = CommandLine::<Srun>::scan_components(Submitter::Srun, words)?;
    // One that names no program runs the next.
    for place in (1..lines.len()).rev() {
        if lines[place - 1].scanned.operands.is_empty() {
            lines[place - 1].scanned.operands = lines[place].scanned.operands.clone();
        }
    }
    let (mut components, mut inherited) = (Vec::new(), Vec::new());
    for (line, place) in lines.into_iter().zip(0..) {
        let line = line.inheriting(inherited);
        inherited = line.propagated(&Scanned::default());
        let groups = groups(&line.scanned)?.unwrap_or(vec![place]);
        for (line, group) in std::iter::repeat_n(line, groups.len()).zip(groups) {
            components.push(Component::new(line.in_component(group), group)?);
        }
    }
    if !components.iter().map(|it| it.group).all_unique() {
        return Err(EarlyExit::fatal("Duplicate het groups in single srun not supported"));
    }
    Ok(components)
}

fn groups(scanned: &Scanned) -> Result<Option<Vec<u32>>, EarlyExit> {
    let given = scanned.flags.iter().rfind(|it| it.flag == "het-group");
    let Some(text) = given.and_then(|it| it.value.as_ref()) else { return Ok(None) };
    let offsets = array::parse(&text.to_string_lossy()).ok().map(|it| it.tasks);
    let offsets =
        offsets.filter(|it| it.last().is_some_and(|last| (last as usize) < MAX_COMPONENTS));
    let invalid =
        || EarlyExit::error(format_args!("Invalid --het-group value: {}", text.display()));
    Ok(Some(offsets.ok_or_else(invalid)?.iter().collect()))
}

impl Component {
    fn new(line: CommandLine<Srun>, group: u32) -> Result<Self, EarlyExit> {
        let (flags, options) = line.finish(&Scanned::default())?;
        let cpu_bind = flags.cpu_bind.as_deref().map(request::cpu_bind).transpose()?;
        let programs = Programs::read(&flags)?;
        if let Some(tasks) = options.request.shape.tasks {
            programs.for_tasks(tasks).map(drop)?;
        }
        Ok(Self { flags, options, group, programs, cpu_bind })
    }

    pub(super) fn name(&self) -> String {
        let name = self.flags.command.first().map(|it| Path::new(it).file_name().unwrap_or(it));
        name.map_or("allocation".into(), |name| name.to_string_lossy().into())
    }

    fn submit(&self, name: &str) -> Result<Submit, Refusal> {
        let mut submit = self.options.submit(name, Payload::Leased)?;
        submit.details.command = self.flags.command.first().cloned().map(RawText::from);
        submit.shape.tasks = submit.shape.tasks.or(self.programs.implied_tasks());
        Ok(submit)
    }
}

/// The request for a job that has a component for each.
pub(super) fn submit(components: &[Component]) -> Result<Submit, Refusal> {
    let name = components[0].name();
    let mut followers: Vec<_> = components.iter().map(|it| it.submit(&name)).try_collect()?;
    let leader = followers.remove(0);
    Ok(Submit { followers, ..leader })
}
