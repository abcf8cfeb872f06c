//! A job's options, as far as they have been read.

use std::collections::BTreeMap;

use itertools::Itertools;
use slotline_formats::exit::EarlyExit;
use slotline_formats::stderr;
use slotline_model::{BindAsk, Distribution, MailEvent, Mebibytes, Memory, MemoryBind, RawText};
use slotline_protocol::Submit;
use slotline_syntax::gpu_bind::Binding;
use slotline_syntax::{Invalid, size};

use super::source::{Source, Submitter};
use super::value::Given;

#[derive(Debug, Default)]
pub(crate) struct JobOptions {
    /// All that needs no more work. [`submit`](Self::submit) completes it.
    pub(crate) request: Submit,
    pub(crate) name: Option<String>,
    pub(crate) clusters: Option<String>,
    pub(crate) distribution: Distribution,
    /// For each task, its node, if the distribution is arbitrary.
    pub(crate) node_of_task: Vec<String>,
    pub(crate) memory_bind: Option<BindAsk<MemoryBind>>,
    pub(crate) gpu_binding: Option<Binding>,
    pub(crate) quiet: bool,
    pub(super) verbose: bool,
    pub(crate) test_only: bool,
    pub(crate) ignore_foreign: bool,
    pub(super) submitter: Submitter,
    pub(super) unparsed: Unparsed,
    pub(super) chdir: Option<RawText>,
    pub(super) export: Option<RawText>,
    pub(super) export_file: Option<RawText>,
    pub(super) login_environment: bool,
    /// None is every limit.
    pub(super) propagate: Option<Vec<String>>,
    pub(super) use_min_nodes: bool,
    pub(super) echoes: BTreeMap<&'static str, RawText>,
    pub(super) uses: Vec<Given>,
}

impl JobOptions {
    /// The use of an option that is in force, by its long name.
    pub(super) fn given(&self, option: &str) -> Option<&Given> {
        self.uses.iter().rfind(|given| given.option == option)
    }

    /// Whether the option was typed, as opposed to inherited from a job's environment.
    pub(crate) fn is_flag(&self, option: &str) -> bool {
        self.given(option).is_some_and(|given| given.source == Source::Flag)
    }

    pub(crate) fn is_inherited(&self, option: &str) -> bool {
        self.given(option).is_some_and(|given| given.source == Source::Variable)
    }

    /// Whether a flag says that there are to be no GPUs, as `--gres=none` and `--gpus=0` do.
    pub(crate) fn declines_gpus(&self) -> bool {
        let says = |option, words: &[&str]| {
            let value = self.given(option).filter(|_| self.is_flag(option)).and_then(Given::filled);
            value.is_some_and(|it| words.contains(&&*it.to_lowercase()))
        };
        says("gres", &["none", "gpu:0"]) || says("gpus", &["0"]) || says("gpus-per-node", &["0"])
    }

    pub(super) fn echo(&mut self, variable: &'static str, value: u32) {
        self.echoes.insert(variable, value.to_string().into());
    }

    /// The job's steps inherit it, whichever of its two options it was given by.
    pub(super) fn bind_gpus(
        &mut self,
        given: &Given,
        parse: fn(&str) -> Result<Binding, Invalid>,
    ) -> Result<(), EarlyExit> {
        self.gpu_binding = Some(given.read(parse)?);
        let prefix = if given.option == "gpu-bind" { "gres/gpu:" } else { "" };
        self.echoes.insert("SLURM_TRES_BIND", format!("{prefix}{}", given.raw()).into());
        Ok(())
    }

    /// Uses add up, until one says `NONE`.
    pub(super) fn add_mail_events(&mut self, events: Vec<MailEvent>) {
        let all = &mut self.request.details.mail_events;
        all.retain(|earlier| !events.is_empty() && !events.contains(earlier));
        all.extend(events);
        all.sort();
    }

    /// Two ways of asking conflict, unless one is only a variable, which gives way.
    pub(super) fn set_memory(
        &mut self,
        given: &Given,
        kind: fn(Mebibytes) -> Memory,
    ) -> Result<(), EarlyExit> {
        let amount = given.read(size::parse)?;
        let rival = |other: &Given| {
            ["mem", "mem-per-cpu", "mem-per-gpu"].contains(&other.option)
                && other.option != given.option
                && other.source != Source::Variable
        };
        match (self.uses.iter().any(rival), given.source) {
            (true, Source::Variable) => {}
            (true, _) => {
                return Err(EarlyExit::fatal(
                    "--mem, --mem-per-cpu, and --mem-per-gpu are mutually exclusive.",
                ));
            }
            _ if amount.0 == 0 => self.request.memory = Some(Memory::WholeNode),
            _ => self.request.memory = Some(kind(amount)),
        }
        Ok(())
    }

    pub(super) fn set_tres_per_task(&mut self, given: &Given) -> Result<(), EarlyExit> {
        let mut others = Vec::new();
        for item in given.list() {
            match item.split_once(['=', ':']) {
                Some(("cpu", count)) => {
                    let cpus = Given { value: Some(count.into()), ..given.clone() };
                    self.request.shape.cpus_per_task = Some(cpus.count()?);
                }
                _ if item.starts_with("gres") => others.push(item),
                _ => return Err(given.invalid()),
            }
        }
        self.unparsed.gres_per_task = Some(others.join(","));
        Ok(())
    }

    pub(super) fn describe(&self) {
        stderr::info("defined options");
        for given in self.uses.iter().rev().unique_by(|it| it.option).sorted_by_key(|it| it.option)
        {
            let value = given.filled().unwrap_or_else(|| "set".into());
            stderr::info(format_args!("{:<20}: {value}", given.option));
        }
        stderr::info("end of defined options");
    }
}

/// The values that Slurm leaves to its controller to read. A mistake in one is a refusal of the
/// job, and none at all if a later use of the option replaces it.
#[derive(Debug, Default)]
pub(super) struct Unparsed {
    pub(super) array: Option<String>,
    pub(super) dependency: Option<String>,
    pub(super) constraint: Option<String>,
    pub(super) prefer: Option<String>,
    pub(super) licenses: Option<String>,
    pub(super) required: Option<String>,
    pub(super) excluded: Option<String>,
    pub(super) gres: Option<String>,
    pub(super) gpus: Option<String>,
    pub(super) gpus_per_node: Option<String>,
    pub(super) gpus_per_task: Option<String>,
    pub(super) gres_per_task: Option<String>,
}
