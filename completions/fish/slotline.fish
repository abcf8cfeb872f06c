# Print an optspec for argparse to handle cmd's options that are independent of any subcommand.
function __fish_slotline_global_optspecs
    string join \n h/help V/version
end

function __fish_slotline_needs_command
    # Figure out if the current invocation already has a command.
    set -l cmd (commandline -opc)
    set -e cmd[1]
    argparse -s (__fish_slotline_global_optspecs) -- $cmd 2>/dev/null
    or return
    if set -q argv[1]
        # Also print the command, so this can be used to figure out what it is.
        echo $argv[1]
        return 1
    end
    return 0
end

function __fish_slotline_using_subcommand
    set -l cmd (__fish_slotline_needs_command)
    test -z "$cmd"
    and return 1
    contains -- $cmd[1] $argv
end

complete -c slotline -n "__fish_slotline_needs_command" -s h -l help -d 'Print help (see more with \'--help\')'
complete -c slotline -n "__fish_slotline_needs_command" -s V -l version -d 'Print version'
complete -c slotline -n "__fish_slotline_needs_command" -f -a "why" -d 'Say why a job waits and what would start it sooner, or what happened to a job or a node'
complete -c slotline -n "__fish_slotline_needs_command" -f -a "plan" -d 'Draw running and planned jobs against time'
complete -c slotline -n "__fish_slotline_needs_command" -f -a "top" -d 'Watch the queue, what jobs use, and the plan'
complete -c slotline -n "__fish_slotline_needs_command" -f -a "gpus" -d 'Show who has each GPU and what it is doing, or take one out of service'
complete -c slotline -n "__fish_slotline_needs_command" -f -a "metrics" -d 'Print jobs, nodes and GPUs as Prometheus text, under the names of Slurm\'s own metrics'
complete -c slotline -n "__fish_slotline_needs_command" -f -a "simulate" -d 'Replay a job log on a virtual clock, to try a policy or to compare several'
complete -c slotline -n "__fish_slotline_needs_command" -f -a "efficiency" -d 'Compare the CPU time, memory and time that a job used with what it asked for'
complete -c slotline -n "__fish_slotline_needs_command" -f -a "export" -d 'Write the configuration, the accounts and the waiting jobs as files for Slurm'
complete -c slotline -n "__fish_slotline_needs_command" -f -a "doctor" -d 'Check the set-up: the mode, the store, what is enforced, and settings that have no effect'
complete -c slotline -n "__fish_slotline_needs_command" -f -a "setup" -d 'Share this host among its users: write a configuration, and install and start the units'
complete -c slotline -n "__fish_slotline_needs_command" -f -a "backup" -d 'Write a consistent copy of the store, while jobs run'
complete -c slotline -n "__fish_slotline_needs_command" -f -a "restore" -d 'Go back to a backup. Its unfinished jobs come back held, and no job id is given again'
complete -c slotline -n "__fish_slotline_needs_command" -f -a "complete" -d 'List the names that a shell may complete'
complete -c slotline -n "__fish_slotline_needs_command" -f -a "serve" -d 'Answer a shared cluster\'s socket, which is standard input; systemd runs this'
complete -c slotline -n "__fish_slotline_needs_command" -f -a "help" -d 'Print this message or the help of the given subcommand(s)'
complete -c slotline -n "__fish_slotline_using_subcommand why" -l json -d 'Print the same as JSON'
complete -c slotline -n "__fish_slotline_using_subcommand why" -s h -l help -d 'Print help'
complete -c slotline -n "__fish_slotline_using_subcommand plan" -l by -d 'What each row stands for' -r -f -a "node\t'Each node\'s CPUs'
memory\t'Each node\'s memory'
gpu\t'Each GPU'
limit\t'Each limit on a sum of running jobs, and each license'"
complete -c slotline -n "__fish_slotline_using_subcommand plan" -l span -d 'How far ahead to look, such as 90 or 2-0 [default: to the last planned end]' -r
complete -c slotline -n "__fish_slotline_using_subcommand plan" -l width -d 'In columns [default: the terminal\'s]' -r
complete -c slotline -n "__fish_slotline_using_subcommand plan" -l svg -d 'Write a picture instead' -r -F
complete -c slotline -n "__fish_slotline_using_subcommand plan" -l json -d 'Print every job of the plan as JSON instead'
complete -c slotline -n "__fish_slotline_using_subcommand plan" -s h -l help -d 'Print help (see more with \'--help\')'
complete -c slotline -n "__fish_slotline_using_subcommand top" -s d -l delay -d 'Seconds between looks' -r
complete -c slotline -n "__fish_slotline_using_subcommand top" -s h -l help -d 'Print help'
complete -c slotline -n "__fish_slotline_using_subcommand gpus; and not __fish_seen_subcommand_from drain resume help" -l json -d 'Print the same as JSON, with each card\'s UUID, PCI address and files'
complete -c slotline -n "__fish_slotline_using_subcommand gpus; and not __fish_seen_subcommand_from drain resume help" -s h -l help -d 'Print help (see more with \'--help\')'
complete -c slotline -n "__fish_slotline_using_subcommand gpus; and not __fish_seen_subcommand_from drain resume help" -f -a "drain" -d 'Give these GPUs to no new job; one that has them runs on'
complete -c slotline -n "__fish_slotline_using_subcommand gpus; and not __fish_seen_subcommand_from drain resume help" -f -a "resume" -d 'Put drained GPUs back in service'
complete -c slotline -n "__fish_slotline_using_subcommand gpus; and not __fish_seen_subcommand_from drain resume help" -f -a "help" -d 'Print this message or the help of the given subcommand(s)'
complete -c slotline -n "__fish_slotline_using_subcommand gpus; and __fish_seen_subcommand_from drain" -l reason -d 'Why, for slotline gpus and slotline why to show' -r
complete -c slotline -n "__fish_slotline_using_subcommand gpus; and __fish_seen_subcommand_from drain" -s h -l help -d 'Print help'
complete -c slotline -n "__fish_slotline_using_subcommand gpus; and __fish_seen_subcommand_from resume" -s h -l help -d 'Print help'
complete -c slotline -n "__fish_slotline_using_subcommand gpus; and __fish_seen_subcommand_from help" -f -a "drain" -d 'Give these GPUs to no new job; one that has them runs on'
complete -c slotline -n "__fish_slotline_using_subcommand gpus; and __fish_seen_subcommand_from help" -f -a "resume" -d 'Put drained GPUs back in service'
complete -c slotline -n "__fish_slotline_using_subcommand gpus; and __fish_seen_subcommand_from help" -f -a "help" -d 'Print this message or the help of the given subcommand(s)'
complete -c slotline -n "__fish_slotline_using_subcommand metrics" -s o -l output -d 'Replace this file in one step, as node_exporter\'s textfile collector needs' -r -F
complete -c slotline -n "__fish_slotline_using_subcommand metrics" -s h -l help -d 'Print help'
complete -c slotline -n "__fish_slotline_using_subcommand simulate" -l conf -d 'A slurm.conf to try; give several to compare them' -r -F
complete -c slotline -n "__fish_slotline_using_subcommand simulate" -l accounts -d 'Accounts, QOSes and limits from sacctmgr dump: one for all, or one for each --conf' -r -f -a "(slotline complete accounts 2>/dev/null)"
complete -c slotline -n "__fish_slotline_using_subcommand simulate" -l policy -d 'Presets of SchedulerParameters; give several to compare them' -r -f -a "fcfs\t''
easy\t''
conservative\t''
short-first\t''"
complete -c slotline -n "__fish_slotline_using_subcommand simulate" -l processors -d 'The size of the pool that a log runs on without --conf [default: its MaxProcs]' -r
complete -c slotline -n "__fish_slotline_using_subcommand simulate" -l starts -d 'Write each job\'s start as CSV' -r -F
complete -c slotline -n "__fish_slotline_using_subcommand simulate" -l html -d 'Write a page with charts' -r -F
complete -c slotline -n "__fish_slotline_using_subcommand simulate" -l history -d 'Replay this cluster\'s own past, under its own settings and any --conf'
complete -c slotline -n "__fish_slotline_using_subcommand simulate" -l no-limits -d 'Hide the log\'s time limits from the scheduler, which then plans by its estimates'
complete -c slotline -n "__fish_slotline_using_subcommand simulate" -l json -d 'Print the figures as JSON'
complete -c slotline -n "__fish_slotline_using_subcommand simulate" -s h -l help -d 'Print help'
complete -c slotline -n "__fish_slotline_using_subcommand efficiency" -s h -l help -d 'Print help'
complete -c slotline -n "__fish_slotline_using_subcommand export" -s h -l help -d 'Print help (see more with \'--help\')'
complete -c slotline -n "__fish_slotline_using_subcommand doctor" -s h -l help -d 'Print help'
complete -c slotline -n "__fish_slotline_using_subcommand setup" -l dry-run -d 'Say what would be done, and do nothing'
complete -c slotline -n "__fish_slotline_using_subcommand setup" -l undo -d 'Stop and remove the units; the configuration and the history stay'
complete -c slotline -n "__fish_slotline_using_subcommand setup" -s h -l help -d 'Print help'
complete -c slotline -n "__fish_slotline_using_subcommand backup" -s h -l help -d 'Print help'
complete -c slotline -n "__fish_slotline_using_subcommand restore" -l next-job-id -d 'Go on from this job id, in place of a guess where the present store is lost' -r
complete -c slotline -n "__fish_slotline_using_subcommand restore" -s h -l help -d 'Print help'
complete -c slotline -n "__fish_slotline_using_subcommand complete" -s h -l help -d 'Print help'
complete -c slotline -n "__fish_slotline_using_subcommand serve" -s h -l help -d 'Print help'
complete -c slotline -n "__fish_slotline_using_subcommand help; and not __fish_seen_subcommand_from why plan top gpus metrics simulate efficiency export doctor setup backup restore complete serve help" -f -a "why" -d 'Say why a job waits and what would start it sooner, or what happened to a job or a node'
complete -c slotline -n "__fish_slotline_using_subcommand help; and not __fish_seen_subcommand_from why plan top gpus metrics simulate efficiency export doctor setup backup restore complete serve help" -f -a "plan" -d 'Draw running and planned jobs against time'
complete -c slotline -n "__fish_slotline_using_subcommand help; and not __fish_seen_subcommand_from why plan top gpus metrics simulate efficiency export doctor setup backup restore complete serve help" -f -a "top" -d 'Watch the queue, what jobs use, and the plan'
complete -c slotline -n "__fish_slotline_using_subcommand help; and not __fish_seen_subcommand_from why plan top gpus metrics simulate efficiency export doctor setup backup restore complete serve help" -f -a "gpus" -d 'Show who has each GPU and what it is doing, or take one out of service'
complete -c slotline -n "__fish_slotline_using_subcommand help; and not __fish_seen_subcommand_from why plan top gpus metrics simulate efficiency export doctor setup backup restore complete serve help" -f -a "metrics" -d 'Print jobs, nodes and GPUs as Prometheus text, under the names of Slurm\'s own metrics'
complete -c slotline -n "__fish_slotline_using_subcommand help; and not __fish_seen_subcommand_from why plan top gpus metrics simulate efficiency export doctor setup backup restore complete serve help" -f -a "simulate" -d 'Replay a job log on a virtual clock, to try a policy or to compare several'
complete -c slotline -n "__fish_slotline_using_subcommand help; and not __fish_seen_subcommand_from why plan top gpus metrics simulate efficiency export doctor setup backup restore complete serve help" -f -a "efficiency" -d 'Compare the CPU time, memory and time that a job used with what it asked for'
complete -c slotline -n "__fish_slotline_using_subcommand help; and not __fish_seen_subcommand_from why plan top gpus metrics simulate efficiency export doctor setup backup restore complete serve help" -f -a "export" -d 'Write the configuration, the accounts and the waiting jobs as files for Slurm'
complete -c slotline -n "__fish_slotline_using_subcommand help; and not __fish_seen_subcommand_from why plan top gpus metrics simulate efficiency export doctor setup backup restore complete serve help" -f -a "doctor" -d 'Check the set-up: the mode, the store, what is enforced, and settings that have no effect'
complete -c slotline -n "__fish_slotline_using_subcommand help; and not __fish_seen_subcommand_from why plan top gpus metrics simulate efficiency export doctor setup backup restore complete serve help" -f -a "setup" -d 'Share this host among its users: write a configuration, and install and start the units'
complete -c slotline -n "__fish_slotline_using_subcommand help; and not __fish_seen_subcommand_from why plan top gpus metrics simulate efficiency export doctor setup backup restore complete serve help" -f -a "backup" -d 'Write a consistent copy of the store, while jobs run'
complete -c slotline -n "__fish_slotline_using_subcommand help; and not __fish_seen_subcommand_from why plan top gpus metrics simulate efficiency export doctor setup backup restore complete serve help" -f -a "restore" -d 'Go back to a backup. Its unfinished jobs come back held, and no job id is given again'
complete -c slotline -n "__fish_slotline_using_subcommand help; and not __fish_seen_subcommand_from why plan top gpus metrics simulate efficiency export doctor setup backup restore complete serve help" -f -a "complete" -d 'List the names that a shell may complete'
complete -c slotline -n "__fish_slotline_using_subcommand help; and not __fish_seen_subcommand_from why plan top gpus metrics simulate efficiency export doctor setup backup restore complete serve help" -f -a "serve" -d 'Answer a shared cluster\'s socket, which is standard input; systemd runs this'
complete -c slotline -n "__fish_slotline_using_subcommand help; and not __fish_seen_subcommand_from why plan top gpus metrics simulate efficiency export doctor setup backup restore complete serve help" -f -a "help" -d 'Print this message or the help of the given subcommand(s)'
complete -c slotline -n "__fish_slotline_using_subcommand help; and __fish_seen_subcommand_from gpus" -f -a "drain" -d 'Give these GPUs to no new job; one that has them runs on'
complete -c slotline -n "__fish_slotline_using_subcommand help; and __fish_seen_subcommand_from gpus" -f -a "resume" -d 'Put drained GPUs back in service'
complete -c slotline -n "__fish_seen_subcommand_from why" -f -a "(slotline complete jobs 2>/dev/null)"
complete -c slotline -n "__fish_seen_subcommand_from efficiency" -f -a "(slotline complete jobs 2>/dev/null)"
