//! scrontab: jobs that run again and again, at times of the clock.

use std::ffi::OsString;
use std::io::{self, Write};
use std::path::PathBuf;

use clap::{Command, Parser};
use slotline_formats::exit::EarlyExit;
use slotline_formats::output::Output;
use slotline_formats::{stderr, wording};
use slotline_model::{Context, RawText, Uid};
use slotline_protocol::{
    CronEntry, DescribeCluster, Payload, ReadCrontab, RemoveCrontab, SetCrontab,
};
use slotline_runtime::{host, users};
use slotline_syntax::{cron, date};

use crate::connection::Connection;
use crate::files;
use crate::flags::{self, Flags, Scanned};
use crate::job_options::{CommandLine, Submitter};

const FORMAT: &str = "\
An entry is a line with a minute, an hour, a day of the month, a month, a day of the week and then a
shell command. @hourly, @daily, @weekly, @monthly and @yearly stand for the five fields. #SCRON lines
give the next entry sbatch's options, and NAME=VALUE lines set variables for all that follow.
slurm.conf must have ScronParameters=enable.";

const TEMPLATE: &str = "\
# minute hour day month weekday command
#
# #SCRON --time=10 --output=nightly.log
# 30 2 * * mon-fri ./nightly.sh
";

/// Keep a table of jobs that run at set times
#[derive(Parser)]
#[command(name = "scrontab", after_help = FORMAT)]
struct Scrontab {
    /// Change the table in VISUAL or EDITOR, which is the default
    #[arg(short, long, conflicts_with_all = ["list", "remove", "file"])]
    edit: bool,
    /// Print the table
    #[arg(short, long, conflicts_with_all = ["remove", "file"])]
    list: bool,
    /// Remove the table, and cancel its waiting jobs
    #[arg(short, long, conflicts_with = "file")]
    remove: bool,
    /// Whose table to list or remove
    #[arg(short, long)]
    user: Option<String>,
    /// A file to take as the table; - is standard input
    file: Option<PathBuf>,
}

impl Flags for Scrontab {}

/// A `#SCRON` line has the job options alone.
#[derive(Parser)]
#[command(name = "scrontab")]
struct Directives {}

impl Flags for Directives {}

pub fn definition() -> Command {
    flags::definition::<Scrontab>()
}

pub fn run(words: Vec<OsString>) -> Result<(), EarlyExit> {
    let flags: Scrontab = flags::parse(words)?;
    let named =
        flags::uids(&flags.user, |name| EarlyExit::fatal(format_args!("Invalid user {name}")))?;
    let (owner, mut connection) =
        (named.first().copied().unwrap_or(users::current_uid()), Connection::open(None)?);
    if flags.remove {
        return Ok(connection.call(RemoveCrontab(owner))?);
    }
    if !connection.call(DescribeCluster)?.header.config.scrontab {
        stderr::hint("add ScronParameters=enable to slurm.conf");
        return Err(EarlyExit::fatal("scrontab is disabled on this cluster"));
    }
    if flags.list {
        return list(&mut connection, owner);
    }
    if owner != users::current_uid() {
        return Err(EarlyExit::unsupported(
            "Setting another user's crontab",
            "Run scrontab as that user",
        ));
    }
    let Some(file) = flags.file else { return edit(&mut connection, owner) };
    let text =
        if file.as_os_str() == "-" { files::text_from(io::stdin()) } else { files::text(&file) };
    let text = text.map_err(|error| {
        EarlyExit::fatal(format_args!("cannot read {}: {error}", file.display()))
    })?;
    install(&mut connection, text)
}

fn list(connection: &mut Connection, owner: Uid) -> Result<(), EarlyExit> {
    let none = || EarlyExit::plain(format_args!("no crontab for {}", users::user_name(owner)));
    let mut out = Output::new();
    out.passage(connection.call(ReadCrontab(owner))?.ok_or_else(none)?.as_bytes());
    out.print()
}

/// An edit that is refused is kept in its file.
fn edit(connection: &mut Connection, owner: Uid) -> Result<(), EarlyExit> {
    let before = connection.call(ReadCrontab(owner))?.unwrap_or(TEMPLATE.into());
    let failed =
        |error: io::Error| EarlyExit::fatal(format_args!("cannot edit the crontab: {error}"));
    let mut file = tempfile::NamedTempFile::with_prefix("scrontab-").map_err(failed)?;
    file.write_all(before.as_bytes()).map_err(failed)?;
    let mut editor = std::process::Command::new("/bin/sh");
    let status = editor
        .args(["-c", r#"eval "exec ${VISUAL:-${EDITOR:-vi}} \"\$1\"""#, "sh"])
        .arg(file.path())
        .status();
    if !status.map_err(failed)?.success() {
        return Err(EarlyExit::fatal("the editor failed, so the crontab is as it was"));
    }
    let after = files::text(file.path()).map_err(failed)?;
    if after == before {
        return Ok(());
    }
    install(connection, after).map_err(|exit| {
        file.disable_cleanup(true);
        exit.then(EarlyExit::error(format_args!(
            "The crontab is as it was. Your edit is in {}",
            file.path().display()
        )))
    })
}

fn install(connection: &mut Connection, text: String) -> Result<(), EarlyExit> {
    let in_line = |line: usize| {
        EarlyExit::error(format_args!("There is an error in line {line} of the crontab"))
    };
    let entries =
        cron::parse(&text).map_err(|(line, cause)| EarlyExit::error(cause).then(in_line(line)))?;
    let entries =
        entries.iter().map(|entry| request(entry).map_err(|exit| exit.then(in_line(entry.line))));
    let (entries, now) = (entries.collect::<Result<_, _>>()?, host::now());
    let set = connection.call(SetCrontab { text, zone: date::local_zone(now, now), entries });
    set.map_err(|why| wording::submission_failed("Failed to set the crontab", &why))?;
    connection.warn_of_logout();
    Ok(())
}

/// As in Slurm, the job runs in its owner's home folder, with none of this command's variables.
fn request(entry: &cron::Entry) -> Result<CronEntry, EarlyExit> {
    let mut folder = OsString::from("--chdir=");
    folder.push(users::login(users::current_uid())?.map_or("/".into(), |login| login.home));
    let words = [folder, "--open-mode=append".into()]
        .into_iter()
        .chain(entry.options.iter().map(OsString::from));
    let line = CommandLine::<Directives>::scan(Submitter::Sbatch, words.collect())?;
    let (_, options) = line.without_variables().finish(&Scanned::default())?;
    let exports = String::from_iter(entry.assignments.iter().map(|it| format!("export {it}\n")));
    let script = RawText(format!("#!/bin/sh\n{exports}{}\n", entry.command).into());
    let mut context = Context { login_environment: true, ..options.context()? };
    if !options.is_flag("export") {
        context.environment.clear();
    }
    let submit = options.submit(&entry.command, Payload::Batch { script, context })?;
    Ok(CronEntry { line: entry.line, schedule: entry.schedule.clone(), submit })
}
