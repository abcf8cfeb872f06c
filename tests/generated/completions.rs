//! Completions. clap writes them with a placeholder for each kind of live name, which is then
//! replaced by a call of `slotline complete`.

use clap::builder::PossibleValuesParser;
use clap::{Arg, Command};
use clap_complete::Shell;

use crate::Files;

/// Each kind of name, with the ids of the arguments that take one.
const LIVE: [(&str, &[&str]); 6] = [
    ("jobs", &["job", "jobs", "jobid", "ids"]),
    ("partitions", &["partition"]),
    ("nodes", &["nodelist", "exclude"]),
    ("reservations", &["reservation"]),
    ("accounts", &["account", "accounts"]),
    ("qoses", &["qos"]),
];

/// The words of the commands that have a language of their own.
const KEYWORDS: [(&str, &str); 3] = [
    (
        "scontrol",
        "show update create delete hold release requeue suspend resume top why write notify listpids pidinfo \
        reconfigure job step node partition reservation licenses config hostnames LIVE_jobs",
    ),
    (
        "sacctmgr",
        "show add modify delete dump load account user association qos coordinator \
        cluster tres event transaction job where set LIVE_accounts LIVE_qoses",
    ),
    (
        "sreport",
        "cluster user job reservation Utilization AccountUtilizationByUser \
        UserUtilizationByAccount TopUsage SizesByAccount",
    ),
];

/// Bash makes three words of `--flag=value`, and clap's script expects two.
const EQUALS_SIGN: &str = r#"    if [[ "$cur" == = ]]; then
        cur=""
    elif [[ "$prev" == = ]]; then
        prev="${COMP_WORDS[COMP_CWORD-2]}"
    elif [[ "${COMP_WORDS[COMP_CWORD]}" == = ]]; then
        prev="${COMP_WORDS[COMP_CWORD-1]}"
    fi
    cmd=""
"#;

fn offers(command: &str, arg: &Arg) -> Vec<String> {
    let live = LIVE.iter().filter(|(_, ids)| ids.contains(&arg.get_id().as_str()));
    let keywords = KEYWORDS.iter().filter(|(own, _)| *own == command && arg.is_positional());
    let keywords = keywords.flat_map(|(_, words)| words.split(' ').map(String::from));
    let all = live.map(|(kind, _)| format!("LIVE_{kind}")).chain(keywords);
    all.filter(|_| arg.get_action().takes_values()).collect()
}

fn marked(command: Command) -> Command {
    let name = command.get_name().to_owned();
    command.mut_subcommands(marked).mut_args(|arg| match offers(&name, &arg) {
        words if words.is_empty() => arg,
        words => arg.value_parser(PossibleValuesParser::new(words)),
    })
}

/// clap offers nothing for operands in fish.
fn fish_operands(command: &Command) -> String {
    let name = command.get_name();
    let line = |own: &Command, condition: &str| {
        let words: Vec<_> =
            own.get_positionals().flat_map(|arg| offers(own.get_name(), arg)).collect();
        (!words.is_empty())
            .then(|| format!("complete -c {name}{condition} -f -a \"{}\"\n", words.join(" ")))
    };
    let below = command
        .get_subcommands()
        .map(|it| line(it, &format!(" -n \"__fish_seen_subcommand_from {}\"", it.get_name())));
    line(command, "").into_iter().chain(below.flatten()).collect()
}

fn script(shell: Shell, command: &Command) -> String {
    let mut bytes = Vec::new();
    clap_complete::generate(shell, &mut marked(command.clone()), command.get_name(), &mut bytes);
    let text = String::from_utf8(bytes).unwrap();
    let (text, dollar) = match shell {
        Shell::Fish => (text + &fish_operands(command), ""),
        Shell::Bash => (text.replacen("    cmd=\"\"\n", EQUALS_SIGN, 1), "$"),
        _ => (text, "$"),
    };
    LIVE.iter().fold(text, |text, (kind, _)| {
        let call = format!("{dollar}(slotline complete {kind} 2>/dev/null)");
        text.replace(&format!("LIVE_{kind}\\t''"), &call).replace(&format!("LIVE_{kind}"), &call)
    })
}

pub(crate) fn all(commands: &[Command]) -> Files {
    let files = |command: &Command| {
        let name = command.get_name();
        [
            (format!("completions/bash/{name}"), script(Shell::Bash, command)),
            (format!("completions/zsh/_{name}"), script(Shell::Zsh, command)),
            (format!("completions/fish/{name}.fish"), script(Shell::Fish, command)),
        ]
    };
    commands.iter().flat_map(files).collect()
}
