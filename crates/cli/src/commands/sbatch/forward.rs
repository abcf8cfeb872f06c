//! `sbatch -M NAME`, where that is a real Slurm. The script goes on standard input.

use std::ffi::OsString;
use std::io::{self, BufRead, BufReader, Write};
use std::process::{Child, Stdio};

use slotline_formats::exit::EarlyExit;
use slotline_formats::output::print_line;
use slotline_formats::stderr;

use super::receipt::receipt;
use super::script::Script;
use crate::flags::Occurrence;
use crate::flags::remote::Remote;
use crate::job_options::Source;

pub(super) fn submit(
    remote: &Remote,
    layers: &[(Source, Vec<Occurrence>)],
    script: &Script,
    operands: &[OsString],
) -> Result<(), EarlyExit> {
    let given = |flag| layers.iter().flat_map(|(_, uses)| uses).any(|it| it.flag == flag);
    let name = Occurrence { flag: "job-name".into(), value: Some(script.name.clone().into()) };
    // The other side reads the directives itself.
    let typed = layers.iter().filter(|(source, _)| *source != Source::Directive);
    let flags = typed.flat_map(|(_, uses)| uses).filter(|it| it.flag != "wrap");
    let flags = flags.chain(Some(&name).filter(|_| !given("job-name")));
    let mut command = match operands {
        // Arguments need a file before them, and of standard inputs only a pipe can be opened.
        [_, arguments @ ..] if !arguments.is_empty() => {
            remote.command("cat | ", flags, &[&["/dev/stdin".into()], arguments].concat())
        }
        _ => remote.command("", flags, &[]),
    };
    let child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn();
    let relayed = child.and_then(|child| relay(child, script, &remote.name));
    match relayed.map_err(|error| remote.unreachable(&error))? {
        0 => Ok(()),
        status => Err(EarlyExit::silent(status)),
    }
}

/// Adds the cluster's name to the receipt, as Slurm's `-M` does. Returns the exit status.
fn relay(mut child: Child, script: &Script, cluster: &str) -> io::Result<u8> {
    // A command that fails before it has read the script says why itself.
    let _ = child.stdin.take().map(|mut input| input.write_all(script.text.as_bytes()));
    let mut worst = 0;
    for line in child.stdout.take().into_iter().flat_map(|output| BufReader::new(output).lines()) {
        let line = line?;
        let id = line.strip_prefix("Submitted batch job ").unwrap_or(&line);
        let named = id.parse::<u32>().map(|number| receipt(number, Some(cluster), id == line));
        // The command is heard out even so, since it may have submitted the job.
        worst = worst
            .max(print_line(named.as_ref().unwrap_or(&line)).map_or_else(stderr::report, |()| 0));
    }
    Ok(child.wait()?.code().and_then(|code| code.try_into().ok()).unwrap_or(1).max(worst))
}
