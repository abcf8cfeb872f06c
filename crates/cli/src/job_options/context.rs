//! What a job inherits from the command that submits it: `--export` and `--propagate`.

use std::collections::BTreeMap;
use std::fs::File;

use slotline_formats::exit::EarlyExit;
use slotline_formats::invocation;
use slotline_model::{Context, RawText};
use slotline_protocol::{MAX_ENVIRONMENT_BYTES, Refusal};
use slotline_runtime::limits;

use super::options::JobOptions;
use super::source::Submitter;
use crate::files;

type Environment = BTreeMap<RawText, RawText>;

/// The items of `--export`. A comma inside quotes does not end one, and the quotes stay.
fn export_items(list: &[u8]) -> Vec<&[u8]> {
    let mut quote = None;
    let ends_item = |&byte: &u8| {
        if matches!(byte, b'"' | b'\'') && quote.is_none_or(|open| open == byte) {
            quote = quote.xor(Some(byte));
        }
        byte == b',' && quote.is_none()
    };
    list.split(ends_item).filter(|item| !item.is_empty()).collect()
}

fn assignment(item: &[u8]) -> Option<(RawText, RawText)> {
    let equals = item.iter().position(|&byte| byte == b'=')?;
    Some((RawText(item[..equals].into()), RawText(item[equals + 1..].into())))
}

/// The variables that the items pass on. Those by which a job finds its cluster always pass.
fn exported(mut environment: Environment, items: &[&[u8]]) -> Environment {
    let all = items.iter().any(|item| item.eq_ignore_ascii_case(b"ALL"));
    environment.retain(|name, _| {
        let name = name.as_bytes();
        all || name.starts_with(b"SLURM_")
            || name.starts_with(b"SLOTLINE_")
            || items.contains(&name)
    });
    environment.extend(items.iter().filter_map(|item| assignment(item)));
    environment
}

fn read_export_file(name: &RawText) -> Result<Vec<u8>, EarlyExit> {
    let descriptor = name.to_string().parse::<u32>().map(|fd| format!("/dev/fd/{fd}").into());
    let limit = MAX_ENVIRONMENT_BYTES;
    let file = File::open(descriptor.as_ref().unwrap_or(name).as_path());
    match file.and_then(|file| files::at_most(limit, file)) {
        Ok(Some(bytes)) => Ok(bytes),
        Ok(None) => Err(Refusal::TooLarge { what: "environment".into(), limit }.into()),
        Err(error) => {
            Err(EarlyExit::error(format_args!("cannot read --export-file {name}: {error}")))
        }
    }
}

impl JobOptions {
    /// The environment, umask and limits that the job's processes start with.
    pub(crate) fn context(&self) -> Result<Context, EarlyExit> {
        let file = self.export_file.as_ref().map(read_export_file).transpose()?;
        let default: &[u8] = if file.is_some() { b"NIL" } else { b"ALL" };
        let mut items = export_items(self.export.as_ref().map_or(default, RawText::as_bytes));
        let names = |word: &[u8]| items.iter().any(|item| item.eq_ignore_ascii_case(word));
        let bare = self.submitter == Submitter::Sbatch && !names(b"ALL") && !names(b"NIL");
        items.extend(file.iter().flat_map(|file| file.split(|&byte| byte == 0)));

        let ours = std::env::vars_os().map(|(name, value)| (name.into(), value.into()));
        let mut environment = exported(ours.collect(), &items);
        environment.extend(self.echoed());
        let mut limits = limits::soft_limits();
        limits.retain(|it| self.propagate.as_ref().is_none_or(|names| names.contains(&it.name)));
        let umask =
            invocation::variable("SLURM_UMASK").and_then(|it| u32::from_str_radix(&it, 8).ok());
        Ok(Context {
            environment: environment.into_iter().collect(),
            login_environment: self.login_environment || bare,
            umask: umask.unwrap_or_else(limits::umask),
            limits,
        })
    }

    /// The variables that tell the job of options which its record does not keep.
    fn echoed(&self) -> Vec<(RawText, RawText)> {
        let export =
            self.export.clone().filter(|list| !list.as_bytes().eq_ignore_ascii_case(b"ALL"));
        let open_mode = self.given("open-mode").map(|given| given.raw());
        let for_steps = [("SLURM_EXPORT_ENV", export), ("SLURM_OPEN_MODE", open_mode)];
        let for_steps = for_steps.into_iter().filter(|_| self.submitter == Submitter::Sbatch);
        let inside_job =
            self.submitter == Submitter::Srun && invocation::variable("SLURM_JOB_ID").is_some();
        // A job may be sent to --chdir from a folder that is gone. It then has no SLURM_SUBMIT_DIR.
        let general = [
            (
                "SLURM_SUBMIT_DIR",
                std::env::current_dir().ok().filter(|_| !inside_job).map(RawText::from),
            ),
            ("SLURM_GPUS_PER_NODE", self.given("gpus-per-node").map(|given| given.raw())),
            ("SLURM_GPUS_PER_NODE", self.unparsed.gpus_per_node.clone().map(RawText::from)),
            ("SLURM_MEM_BIND", self.given("mem-bind").map(|given| given.raw())),
        ];
        let set = for_steps.chain(general).filter_map(|(name, value)| Some((name, value?)));
        set.chain(self.echoes.clone()).map(|(name, value)| (name.into(), value)).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_list_passes_what_it_names_and_slurms_own() {
        let pairs = |pairs: &[(&str, &str)]| -> Environment {
            pairs.iter().map(|&(name, value)| (name.into(), value.into())).collect()
        };
        let ours = pairs(&[("A", "1"), ("B", "2"), ("SLURM_X", "3")]);
        let expected = pairs(&[("A", "1"), ("C", "\"p,q\""), ("D", "x=y"), ("SLURM_X", "3")]);
        assert_eq!(exported(ours, &export_items(b"A,C=\"p,q\",D=x=y,UNSET")), expected);
    }
}
