//! Finds the batch script, and refuses one that could not run.

use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::io::{self, Read};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use slotline_formats::exit::EarlyExit;
use slotline_formats::stderr;
use slotline_model::RawText;
use slotline_protocol::MAX_SCRIPT_BYTES;
use slotline_syntax::directives::{self, Stray};
use slotline_syntax::pbs;

use crate::files;

pub(super) struct Script {
    pub(super) text: RawText,
    /// The job's name, unless an option gives another.
    pub(super) name: String,
    /// Its file, as scontrol shows it.
    pub(super) command: Option<RawText>,
    /// What errors call it.
    label: String,
}

impl Script {
    /// `--wrap`.
    pub(super) fn wrapping(command: &OsStr) -> Self {
        let head: &[u8] = b"#!/bin/sh\n# Made by sbatch --wrap.\n\n";
        let text = RawText([head, command.as_bytes(), b"\n"].concat());
        Self { text, name: "wrap".into(), command: None, label: "wrap".into() }
    }

    pub(super) fn from_standard_input() -> Result<Self, EarlyExit> {
        let label = "standard input";
        let text = read(io::stdin().lock(), label)?;
        Ok(Self { text, name: "sbatch".into(), command: None, label: label.into() })
    }

    /// As in Slurm, a name with no slash is also looked for on `PATH`.
    pub(super) fn from_file(name: &Path) -> Result<Self, EarlyExit> {
        let label = name.display().to_string();
        let bare = !label.contains('/');
        let search =
            std::env::var_os("PATH").filter(|_| bare && !name.exists()).unwrap_or_default();
        let found =
            std::env::split_paths(&search).map(|folder| folder.join(name)).find(|it| it.is_file());
        let path = found.as_deref().unwrap_or(name);
        let file = File::open(path).map_err(|cause| {
            stderr::hint(cause);
            EarlyExit::error(format_args!("Unable to open file {label}"))
        })?;
        // With no working folder the job is refused later, and the name as typed will do till then.
        let whole = std::path::absolute(path).ok().filter(|_| bare || label.starts_with('.'));
        Ok(Self {
            text: read(file, &label)?,
            name: name.file_name().unwrap_or_default().to_string_lossy().into(),
            command: Some(whole.unwrap_or_else(|| path.into()).into()),
            label,
        })
    }

    pub(super) fn directives(&self) -> Result<Vec<OsString>, EarlyExit> {
        let words = directives::parse(self.text.as_bytes());
        let words =
            words.map_err(|cause| EarlyExit::fatal(format_args!("{}: {cause}", self.label)))?;
        Ok(words.iter().map(|word| word.as_os_str().into()).collect())
    }

    /// The options that its `#PBS` lines stand for.
    pub(super) fn pbs_directives(&self) -> Result<Vec<OsString>, EarlyExit> {
        let translation = pbs::parse(self.text.as_bytes()).map_err(EarlyExit::error)?;
        for words in translation.ignored {
            stderr::warning(format_args!("{}: #PBS {words} is ignored", self.label));
        }
        Ok(translation.options.into_iter().map(OsString::from).collect())
    }

    /// Points out the lines that look like directives and are not read as any.
    pub(super) fn point_out_strays(&self, ignore_foreign: bool) {
        for (line, stray) in directives::strays(self.text.as_bytes()) {
            let about = |what| format!("{}: line {line}: {what}", self.label);
            match stray {
                Stray::Indented => stderr::hint(about("an indented #SBATCH line is ignored")),
                Stray::AfterFirstCommand => {
                    stderr::hint(about("a #SBATCH line after the first command is ignored"));
                }
                Stray::Foreign if ignore_foreign => {}
                Stray::Foreign => stderr::warning(about("#BSUB lines are ignored")),
            }
        }
    }
}

fn read(source: impl Read, label: &str) -> Result<RawText, EarlyExit> {
    let text = files::at_most(MAX_SCRIPT_BYTES, source)
        .map_err(|error| EarlyExit::error(format_args!("Unable to read {label}: {error}")))?
        .ok_or_else(|| {
            EarlyExit::error(format_args!("Batch script is larger than {MAX_SCRIPT_BYTES} bytes"))
        })?;
    fault(&text).map_or(Ok(RawText(text)), |fault| Err(EarlyExit::error(fault)))
}

fn fault(text: &[u8]) -> Option<&'static str> {
    Some(if text.is_empty() {
        "Batch script is empty!"
    } else if text.trim_ascii().is_empty() {
        "Batch script contains only whitespace!"
    } else if !text.starts_with(b"#!") {
        "This does not look like a batch script.  The first\n\
         line must start with #! followed by the path to an interpreter.\n\
         For instance: #!/bin/sh"
    } else if text.contains(&0) {
        "The Slurm controller does not allow scripts that\ncontain a NULL character '\\0'."
    } else if text.windows(2).any(|pair| pair == b"\r\n") {
        "Batch script contains DOS line breaks (\\r\\n)\ninstead of expected UNIX line breaks (\\n)."
    } else if text.iter().take_while(|&&byte| byte != b'\n').any(|&byte| byte == b'\r') {
        "Batch script contains Mac line breaks (\\r)\ninstead of expected UNIX line breaks (\\n)."
    } else {
        return None;
    })
}
