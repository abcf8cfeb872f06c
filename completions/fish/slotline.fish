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
complete -c slotline -n "__fish_slotline_needs_command" -f -a "status" -d 'Sum up an array or a pipeline: how much is done, when it will end, and what has failed'
complete -c slotline -n "__fish_slotline_needs_command" -f -a "wait" -d 'Wait for jobs to end, say how they did, and exit with 0 only if all completed'
complete -c slotline -n "__fish_slotline_needs_command" -f -a "logs" -d 'Show a job\'s output, or follow it until the job ends'
complete -c slotline -n "__fish_slotline_needs_command" -f -a "why" -d 'Say why a job waits and what would start it sooner, or what happened to a job or a node'
complete -c slotline -n "__fish_slotline_needs_command" -f -a "plan" -d 'Draw running and planned jobs against time'
complete -c slotline -n "__fish_slotline_needs_command" -f -a "top" -d 'Watch the queue, what jobs use, and the plan'
complete -c slotline -n "__fish_slotline_needs_command" -f -a "gpus" -d 'Show who has each GPU and what it is doing, or take one out of service'
complete -c slotline -n "__fish_slotline_needs_command" -f -a "metrics" -d 'Print jobs, nodes and GPUs as Prometheus text, under the names of Slurm\'s own metrics'
complete -c slotline -n "__fish_slotline_needs_command" -f -a "simulate" -d 'Replay a job log on a virtual clock, to try a policy or to compare several'
complete -c slotline -n "__fish_slotline_needs_command" -f -a "efficiency" -d 'Compare the CPU time, memory and time that a job used with what it asked for'
complete -c slotline -n "__fish_slotline_needs_command" -f -a "export" -d 'Write the configuration, the accounts and the waiting jobs as files for Slurm'
complete -c slotline -n "__fish_slotline_needs_command" -f -a "config" -d 'Print the configuration in force, and where each value came from'
complete -c slotline -n "__fish_slotline_needs_command" -f -a "doctor" -d 'Check the set-up: the mode, the store, what is enforced, and settings that have no effect'
complete -c slotline -n "__fish_slotline_needs_command" -f -a "setup" -d 'Share this host among its users: write a configuration, and install and start the units'
complete -c slotline -n "__fish_slotline_needs_command" -f -a "backup" -d 'Write a consistent copy of the store, while jobs run'
complete -c slotline -n "__fish_slotline_needs_command" -f -a "restore" -d 'Go back to a backup. Its unfinished jobs come back held, and no job id is given again'
complete -c slotline -n "__fish_slotline_needs_command" -f -a "complete" -d 'List the names that a shell may complete'
complete -c slotline -n "__fish_slotline_needs_command" -f -a "serve" -d 'Answer a shared cluster\'s socket, which is standard input; systemd runs this'
complete -c slotline -n "__fish_slotline_needs_command" -f -a "run" -d 'Queue a command, or one for each combination of some values'
complete -c slotline -n "__fish_slotline_needs_command" -f -a "rerun" -d 'Submit again the tasks that failed or were cancelled, with the same script, environment and ids'
complete -c slotline -n "__fish_slotline_needs_command" -f -a "help" -d 'Print this message or the help of the given subcommand(s)'
complete -c slotline -n "__fish_slotline_using_subcommand status" -l json -d 'Print the same as JSON'
complete -c slotline -n "__fish_slotline_using_subcommand status" -s h -l help -d 'Print help'
complete -c slotline -n "__fish_slotline_using_subcommand wait" -s q -l quiet -d 'Print nothing'
complete -c slotline -n "__fish_slotline_using_subcommand wait" -l json -d 'Print the result as JSON'
complete -c slotline -n "__fish_slotline_using_subcommand wait" -s h -l help -d 'Print help (see more with \'--help\')'
complete -c slotline -n "__fish_slotline_using_subcommand logs" -s f -l follow -d 'Wait for it to start, and go on until it ends'
complete -c slotline -n "__fish_slotline_using_subcommand logs" -l json -d 'Print a JSON object for each line'
complete -c slotline -n "__fish_slotline_using_subcommand logs" -s h -l help -d 'Print help'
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
complete -c slotline -n "__fish_slotline_using_subcommand config" -l json -d 'Print the same as JSON'
complete -c slotline -n "__fish_slotline_using_subcommand config" -s h -l help -d 'Print help'
complete -c slotline -n "__fish_slotline_using_subcommand doctor" -s h -l help -d 'Print help'
complete -c slotline -n "__fish_slotline_using_subcommand setup" -l dry-run -d 'Say what would be done, show the files, and do nothing'
complete -c slotline -n "__fish_slotline_using_subcommand setup" -l undo -d 'Stop and remove the units; the configuration and the history stay'
complete -c slotline -n "__fish_slotline_using_subcommand setup" -s h -l help -d 'Print help'
complete -c slotline -n "__fish_slotline_using_subcommand backup" -s h -l help -d 'Print help'
complete -c slotline -n "__fish_slotline_using_subcommand restore" -l next-job-id -d 'Go on from this job id, in place of a guess where the present store is lost' -r
complete -c slotline -n "__fish_slotline_using_subcommand restore" -s h -l help -d 'Print help'
complete -c slotline -n "__fish_slotline_using_subcommand complete" -s h -l help -d 'Print help'
complete -c slotline -n "__fish_slotline_using_subcommand serve" -s h -l help -d 'Print help'
complete -c slotline -n "__fish_slotline_using_subcommand run" -l each -d 'A task for each value, which takes the place of {NAME}: lr=0.1,0.01 or seed=1..5' -r
complete -c slotline -n "__fish_slotline_using_subcommand run" -l rows -d 'A task for each row of a CSV file, whose first line has the names' -r -F
complete -c slotline -n "__fish_slotline_using_subcommand run" -l at-once -d 'Run at most so many tasks at a time' -r
complete -c slotline -n "__fish_slotline_using_subcommand run" -s A -l account -d 'Charge the job to this account' -r -f -a "(slotline complete accounts 2>/dev/null)"
complete -c slotline -n "__fish_slotline_using_subcommand run" -s a -l array -d 'Submit one task for each index, such as 0-99:2%4' -r
complete -c slotline -n "__fish_slotline_using_subcommand run" -s b -l begin -d 'Start no earlier than this, such as now+1hour or 2030-01-31T08:00' -r
complete -c slotline -n "__fish_slotline_using_subcommand run" -s D -l chdir -d 'Run in this folder' -r
complete -c slotline -n "__fish_slotline_using_subcommand run" -s M -l clusters -d 'This cluster, or for sbatch a real Slurm that clusters.conf names' -r
complete -c slotline -n "__fish_slotline_using_subcommand run" -l comment -d 'Keep a note with the job' -r
complete -c slotline -n "__fish_slotline_using_subcommand run" -s C -l constraint -d 'Use only nodes with these features, such as (intel|amd)&ssd' -r
complete -c slotline -n "__fish_slotline_using_subcommand run" -l container -d 'Run in this OCI bundle, with the runtime that oci.conf names' -r
complete -c slotline -n "__fish_slotline_using_subcommand run" -l cpus-per-gpu -d 'CPUs for each GPU' -r
complete -c slotline -n "__fish_slotline_using_subcommand run" -s c -l cpus-per-task -d 'CPUs for each task' -r
complete -c slotline -n "__fish_slotline_using_subcommand run" -l deadline -d 'Drop the job once it can no longer end by this time' -r
complete -c slotline -n "__fish_slotline_using_subcommand run" -s d -l dependency -d 'Wait for other jobs, such as afterok:12:13 or singleton' -r
complete -c slotline -n "__fish_slotline_using_subcommand run" -s m -l distribution -d 'How tasks are dealt to NODES[:SOCKETS[:CORES]]: block, cyclic, plane=N, arbitrary or fcyclic' -r
complete -c slotline -n "__fish_slotline_using_subcommand run" -s e -l error -d 'Write standard error to this file' -r
complete -c slotline -n "__fish_slotline_using_subcommand run" -s x -l exclude -d 'Keep off these nodes' -r -f -a "(slotline complete nodes 2>/dev/null)"
complete -c slotline -n "__fish_slotline_using_subcommand run" -l exclusive -d 'Take whole nodes' -r
complete -c slotline -n "__fish_slotline_using_subcommand run" -l export -d 'The variables to pass on: ALL, NONE, NIL, or NAME[=VALUE],...' -r
complete -c slotline -n "__fish_slotline_using_subcommand run" -l export-file -d 'Take the variables from a file or descriptor, NUL between them' -r
complete -c slotline -n "__fish_slotline_using_subcommand run" -l extra -d 'Keep free-form data with the job' -r
complete -c slotline -n "__fish_slotline_using_subcommand run" -l get-user-env -d 'Start from the login environment' -r
complete -c slotline -n "__fish_slotline_using_subcommand run" -l gpu-bind -d 'Which GPUs each task sees: none, closest, per_task:N, single:N, map_gpu:LIST or mask_gpu:LIST' -r
complete -c slotline -n "__fish_slotline_using_subcommand run" -s G -l gpus -d 'GPUs for the whole job' -r
complete -c slotline -n "__fish_slotline_using_subcommand run" -l gpus-per-node -d 'GPUs on each node' -r
complete -c slotline -n "__fish_slotline_using_subcommand run" -l gpus-per-task -d 'GPUs for each task' -r
complete -c slotline -n "__fish_slotline_using_subcommand run" -l gres -d 'Generic resources on each node, such as gpu:a100:2' -r
complete -c slotline -n "__fish_slotline_using_subcommand run" -l hint -d 'With nomultithread or compute_bound, use one thread of each core' -r
complete -c slotline -n "__fish_slotline_using_subcommand run" -s i -l input -d 'Read standard input from this file' -r
complete -c slotline -n "__fish_slotline_using_subcommand run" -s J -l job-name -d 'Name the job' -r
complete -c slotline -n "__fish_slotline_using_subcommand run" -l kill-on-invalid-dep -d 'Cancel the job if its dependency can never be met' -r
complete -c slotline -n "__fish_slotline_using_subcommand run" -s L -l licenses -d 'Licenses to hold, such as matlab:2' -r
complete -c slotline -n "__fish_slotline_using_subcommand run" -l mail-type -d 'Send mail on BEGIN, END, FAIL, REQUEUE, TIME_LIMIT, ALL and others' -r
complete -c slotline -n "__fish_slotline_using_subcommand run" -l mail-user -d 'Who gets the mail' -r
complete -c slotline -n "__fish_slotline_using_subcommand run" -l mem -d 'Memory on each node, such as 4G; 0 is all of it' -r
complete -c slotline -n "__fish_slotline_using_subcommand run" -l mem-bind -d 'The NUMA nodes of each task\'s memory: local, none, rank, map_mem:LIST or mask_mem:LIST' -r
complete -c slotline -n "__fish_slotline_using_subcommand run" -l mem-per-cpu -d 'Memory for each CPU' -r
complete -c slotline -n "__fish_slotline_using_subcommand run" -l mem-per-gpu -d 'Memory for each GPU' -r
complete -c slotline -n "__fish_slotline_using_subcommand run" -l mincpus -d 'The fewest CPUs on each node' -r
complete -c slotline -n "__fish_slotline_using_subcommand run" -l nice -d 'Lower the job\'s priority, by 100 if no amount is given' -r
complete -c slotline -n "__fish_slotline_using_subcommand run" -s F -l nodefile -d 'Use the nodes that this file lists' -r
complete -c slotline -n "__fish_slotline_using_subcommand run" -s w -l nodelist -d 'Use these nodes' -r -f -a "(slotline complete nodes 2>/dev/null)"
complete -c slotline -n "__fish_slotline_using_subcommand run" -s N -l nodes -d 'How many nodes' -r
complete -c slotline -n "__fish_slotline_using_subcommand run" -s n -l ntasks -d 'How many tasks' -r
complete -c slotline -n "__fish_slotline_using_subcommand run" -l ntasks-per-core -d 'The most tasks on each core' -r
complete -c slotline -n "__fish_slotline_using_subcommand run" -l ntasks-per-gpu -d 'Tasks for each GPU' -r
complete -c slotline -n "__fish_slotline_using_subcommand run" -l ntasks-per-node -d 'Tasks on each node' -r
complete -c slotline -n "__fish_slotline_using_subcommand run" -l ntasks-per-socket -d 'The most tasks on each socket' -r
complete -c slotline -n "__fish_slotline_using_subcommand run" -l open-mode -d 'How to open output files that exist' -r
complete -c slotline -n "__fish_slotline_using_subcommand run" -s o -l output -d 'Write standard output to this file, such as %x-%j.out' -r
complete -c slotline -n "__fish_slotline_using_subcommand run" -s p -l partition -d 'Run in whichever of these partitions can start the job first' -r -f -a "(slotline complete partitions 2>/dev/null)"
complete -c slotline -n "__fish_slotline_using_subcommand run" -l prefer -d 'Use nodes with these features if any are free' -r
complete -c slotline -n "__fish_slotline_using_subcommand run" -l priority -d 'Fix the job\'s priority, or TOP; for operators' -r
complete -c slotline -n "__fish_slotline_using_subcommand run" -l propagate -d 'The resource limits to pass on, such as STACK,NOFILE' -r
complete -c slotline -n "__fish_slotline_using_subcommand run" -s q -l qos -d 'Run under this quality of service' -r -f -a "(slotline complete qoses 2>/dev/null)"
complete -c slotline -n "__fish_slotline_using_subcommand run" -l reservation -d 'Run in this reservation' -r -f -a "(slotline complete reservations 2>/dev/null)"
complete -c slotline -n "__fish_slotline_using_subcommand run" -l signal -d 'Signal the steps, or with B: the script, before the time limit' -r
complete -c slotline -n "__fish_slotline_using_subcommand run" -l tasks-per-node -d 'An older name of --ntasks-per-node' -r
complete -c slotline -n "__fish_slotline_using_subcommand run" -l threads-per-core -d 'Use at most this many threads of each core' -r
complete -c slotline -n "__fish_slotline_using_subcommand run" -s t -l time -d 'The time limit: MINUTES, H:M:S or D-H:M:S' -r
complete -c slotline -n "__fish_slotline_using_subcommand run" -l time-min -d 'Accept a time limit as low as this, to start sooner' -r
complete -c slotline -n "__fish_slotline_using_subcommand run" -l tmp -d 'Use only nodes with this much temporary disk' -r
complete -c slotline -n "__fish_slotline_using_subcommand run" -l tres-bind -d 'The same as --gpu-bind=TYPE' -r
complete -c slotline -n "__fish_slotline_using_subcommand run" -l tres-per-task -d 'Resources for each task, such as cpu=4,gres/gpu=1' -r
complete -c slotline -n "__fish_slotline_using_subcommand run" -l wckey -d 'Label the job for accounting' -r
complete -c slotline -n "__fish_slotline_using_subcommand run" -l cluster-constraint -d 'There is one cluster' -r
complete -c slotline -n "__fish_slotline_using_subcommand run" -l delay-boot -d 'Nodes are never rebooted' -r
complete -c slotline -n "__fish_slotline_using_subcommand run" -l gres-flags -d 'CPUs near a job\'s GPUs are always preferred, and enforce-binding is warned of' -r
complete -c slotline -n "__fish_slotline_using_subcommand run" -l network -d 'There is no network between nodes' -r
complete -c slotline -n "__fish_slotline_using_subcommand run" -l segment -d 'There is no network between nodes' -r
complete -c slotline -n "__fish_slotline_using_subcommand run" -l switches -d 'There is no network between nodes' -r
complete -c slotline -n "__fish_slotline_using_subcommand run" -l wait-all-nodes -d 'Nodes are always ready' -r
complete -c slotline -n "__fish_slotline_using_subcommand run" -l acctg-freq -d 'JobAcctGatherFrequency sets the pace for every job' -r
complete -c slotline -n "__fish_slotline_using_subcommand run" -l batch -d 'The script runs on the job\'s first node' -r
complete -c slotline -n "__fish_slotline_using_subcommand run" -s S -l core-spec -d 'Only slurm.conf sets cores aside' -r
complete -c slotline -n "__fish_slotline_using_subcommand run" -l cores-per-socket -d 'Nodes are not chosen by their layout' -r
complete -c slotline -n "__fish_slotline_using_subcommand run" -l cpu-freq -d 'Clock speeds are left alone' -r
complete -c slotline -n "__fish_slotline_using_subcommand run" -s B -l extra-node-info -d 'Nodes are not chosen by their layout' -r
complete -c slotline -n "__fish_slotline_using_subcommand run" -l gpu-freq -d 'Clock speeds are left alone' -r
complete -c slotline -n "__fish_slotline_using_subcommand run" -s k -l no-kill -d 'A job ends when any of its nodes is set down' -r
complete -c slotline -n "__fish_slotline_using_subcommand run" -l oom-kill-step -d 'The kernel chooses what to kill' -r
complete -c slotline -n "__fish_slotline_using_subcommand run" -l power -d 'Power is not managed' -r
complete -c slotline -n "__fish_slotline_using_subcommand run" -l profile -d 'Jobs are not profiled' -r
complete -c slotline -n "__fish_slotline_using_subcommand run" -l resv-ports -d 'No ports are set aside' -r
complete -c slotline -n "__fish_slotline_using_subcommand run" -l sockets-per-node -d 'Nodes are not chosen by their layout' -r
complete -c slotline -n "__fish_slotline_using_subcommand run" -l thread-spec -d 'Only slurm.conf sets threads aside' -r
complete -c slotline -n "__fish_slotline_using_subcommand run" -l bb -d 'There are no burst buffers' -r
complete -c slotline -n "__fish_slotline_using_subcommand run" -l bbf -d 'There are no burst buffers' -r
complete -c slotline -n "__fish_slotline_using_subcommand run" -l container-id -d 'oci.conf names each container' -r
complete -c slotline -n "__fish_slotline_using_subcommand run" -l gid -d 'A job runs as whoever submits it' -r
complete -c slotline -n "__fish_slotline_using_subcommand run" -l gpus-per-socket -d 'Use --gpus-per-node' -r
complete -c slotline -n "__fish_slotline_using_subcommand run" -l mcs-label -d 'There are no security categories' -r
complete -c slotline -n "__fish_slotline_using_subcommand run" -l uid -d 'A job runs as whoever submits it' -r
complete -c slotline -n "__fish_slotline_using_subcommand run" -l snapshot -d 'Run in a copy of this git work tree, so that later edits change nothing'
complete -c slotline -n "__fish_slotline_using_subcommand run" -s W -l wait -d 'Then do as slotline wait does'
complete -c slotline -n "__fish_slotline_using_subcommand run" -l parsable -d 'Print only the job\'s id'
complete -c slotline -n "__fish_slotline_using_subcommand run" -l json -d 'Print the job\'s id as JSON, or with --wait its result'
complete -c slotline -n "__fish_slotline_using_subcommand run" -s h -l help -d 'Describe every option'
complete -c slotline -n "__fish_slotline_using_subcommand run" -l usage -d 'Show how the command is called'
complete -c slotline -n "__fish_slotline_using_subcommand run" -s V -l version -d 'Print the release of Slurm that is followed'
complete -c slotline -n "__fish_slotline_using_subcommand run" -s H -l hold -d 'Submit the job held, until scontrol release'
complete -c slotline -n "__fish_slotline_using_subcommand run" -l ignore-pbs -d 'Pass over the script\'s #PBS and #BSUB lines'
complete -c slotline -n "__fish_slotline_using_subcommand run" -l no-requeue -d 'Never run the job a second time'
complete -c slotline -n "__fish_slotline_using_subcommand run" -s O -l overcommit -d 'Let the tasks on a node share one task\'s CPUs'
complete -c slotline -n "__fish_slotline_using_subcommand run" -s s -l oversubscribe -d 'Share CPUs with other jobs, where the partition allows it'
complete -c slotline -n "__fish_slotline_using_subcommand run" -s Q -l quiet -d 'Print errors only'
complete -c slotline -n "__fish_slotline_using_subcommand run" -l requeue -d 'Let the job be run again after a failure or preemption'
complete -c slotline -n "__fish_slotline_using_subcommand run" -l test-only -d 'Say when and where the job would start, and submit nothing'
complete -c slotline -n "__fish_slotline_using_subcommand run" -l use-min-nodes -d 'Take the fewest nodes of the range'
complete -c slotline -n "__fish_slotline_using_subcommand run" -s v -l verbose -d 'List the options that are in force'
complete -c slotline -n "__fish_slotline_using_subcommand run" -l stepmgr -d 'Each job\'s supervisor already manages its steps'
complete -c slotline -n "__fish_slotline_using_subcommand run" -l contiguous -d 'Nodes are chosen by weight and order'
complete -c slotline -n "__fish_slotline_using_subcommand run" -l spread-job -d 'Use --nodes or --ntasks-per-node'
complete -c slotline -n "__fish_slotline_using_subcommand run" -l reboot -d 'Nodes are never rebooted'
complete -c slotline -n "__fish_slotline_using_subcommand rerun" -s A -l account -d 'Charge the job to this account' -r -f -a "(slotline complete accounts 2>/dev/null)"
complete -c slotline -n "__fish_slotline_using_subcommand rerun" -s a -l array -d 'Submit one task for each index, such as 0-99:2%4' -r
complete -c slotline -n "__fish_slotline_using_subcommand rerun" -s b -l begin -d 'Start no earlier than this, such as now+1hour or 2030-01-31T08:00' -r
complete -c slotline -n "__fish_slotline_using_subcommand rerun" -s D -l chdir -d 'Run in this folder' -r
complete -c slotline -n "__fish_slotline_using_subcommand rerun" -s M -l clusters -d 'This cluster, or for sbatch a real Slurm that clusters.conf names' -r
complete -c slotline -n "__fish_slotline_using_subcommand rerun" -l comment -d 'Keep a note with the job' -r
complete -c slotline -n "__fish_slotline_using_subcommand rerun" -s C -l constraint -d 'Use only nodes with these features, such as (intel|amd)&ssd' -r
complete -c slotline -n "__fish_slotline_using_subcommand rerun" -l container -d 'Run in this OCI bundle, with the runtime that oci.conf names' -r
complete -c slotline -n "__fish_slotline_using_subcommand rerun" -l cpus-per-gpu -d 'CPUs for each GPU' -r
complete -c slotline -n "__fish_slotline_using_subcommand rerun" -s c -l cpus-per-task -d 'CPUs for each task' -r
complete -c slotline -n "__fish_slotline_using_subcommand rerun" -l deadline -d 'Drop the job once it can no longer end by this time' -r
complete -c slotline -n "__fish_slotline_using_subcommand rerun" -s d -l dependency -d 'Wait for other jobs, such as afterok:12:13 or singleton' -r
complete -c slotline -n "__fish_slotline_using_subcommand rerun" -s m -l distribution -d 'How tasks are dealt to NODES[:SOCKETS[:CORES]]: block, cyclic, plane=N, arbitrary or fcyclic' -r
complete -c slotline -n "__fish_slotline_using_subcommand rerun" -s e -l error -d 'Write standard error to this file' -r
complete -c slotline -n "__fish_slotline_using_subcommand rerun" -s x -l exclude -d 'Keep off these nodes' -r -f -a "(slotline complete nodes 2>/dev/null)"
complete -c slotline -n "__fish_slotline_using_subcommand rerun" -l exclusive -d 'Take whole nodes' -r
complete -c slotline -n "__fish_slotline_using_subcommand rerun" -l export -d 'The variables to pass on: ALL, NONE, NIL, or NAME[=VALUE],...' -r
complete -c slotline -n "__fish_slotline_using_subcommand rerun" -l export-file -d 'Take the variables from a file or descriptor, NUL between them' -r
complete -c slotline -n "__fish_slotline_using_subcommand rerun" -l extra -d 'Keep free-form data with the job' -r
complete -c slotline -n "__fish_slotline_using_subcommand rerun" -l get-user-env -d 'Start from the login environment' -r
complete -c slotline -n "__fish_slotline_using_subcommand rerun" -l gpu-bind -d 'Which GPUs each task sees: none, closest, per_task:N, single:N, map_gpu:LIST or mask_gpu:LIST' -r
complete -c slotline -n "__fish_slotline_using_subcommand rerun" -s G -l gpus -d 'GPUs for the whole job' -r
complete -c slotline -n "__fish_slotline_using_subcommand rerun" -l gpus-per-node -d 'GPUs on each node' -r
complete -c slotline -n "__fish_slotline_using_subcommand rerun" -l gpus-per-task -d 'GPUs for each task' -r
complete -c slotline -n "__fish_slotline_using_subcommand rerun" -l gres -d 'Generic resources on each node, such as gpu:a100:2' -r
complete -c slotline -n "__fish_slotline_using_subcommand rerun" -l hint -d 'With nomultithread or compute_bound, use one thread of each core' -r
complete -c slotline -n "__fish_slotline_using_subcommand rerun" -s i -l input -d 'Read standard input from this file' -r
complete -c slotline -n "__fish_slotline_using_subcommand rerun" -s J -l job-name -d 'Name the job' -r
complete -c slotline -n "__fish_slotline_using_subcommand rerun" -l kill-on-invalid-dep -d 'Cancel the job if its dependency can never be met' -r
complete -c slotline -n "__fish_slotline_using_subcommand rerun" -s L -l licenses -d 'Licenses to hold, such as matlab:2' -r
complete -c slotline -n "__fish_slotline_using_subcommand rerun" -l mail-type -d 'Send mail on BEGIN, END, FAIL, REQUEUE, TIME_LIMIT, ALL and others' -r
complete -c slotline -n "__fish_slotline_using_subcommand rerun" -l mail-user -d 'Who gets the mail' -r
complete -c slotline -n "__fish_slotline_using_subcommand rerun" -l mem -d 'Memory on each node, such as 4G; 0 is all of it' -r
complete -c slotline -n "__fish_slotline_using_subcommand rerun" -l mem-bind -d 'The NUMA nodes of each task\'s memory: local, none, rank, map_mem:LIST or mask_mem:LIST' -r
complete -c slotline -n "__fish_slotline_using_subcommand rerun" -l mem-per-cpu -d 'Memory for each CPU' -r
complete -c slotline -n "__fish_slotline_using_subcommand rerun" -l mem-per-gpu -d 'Memory for each GPU' -r
complete -c slotline -n "__fish_slotline_using_subcommand rerun" -l mincpus -d 'The fewest CPUs on each node' -r
complete -c slotline -n "__fish_slotline_using_subcommand rerun" -l nice -d 'Lower the job\'s priority, by 100 if no amount is given' -r
complete -c slotline -n "__fish_slotline_using_subcommand rerun" -s F -l nodefile -d 'Use the nodes that this file lists' -r
complete -c slotline -n "__fish_slotline_using_subcommand rerun" -s w -l nodelist -d 'Use these nodes' -r -f -a "(slotline complete nodes 2>/dev/null)"
complete -c slotline -n "__fish_slotline_using_subcommand rerun" -s N -l nodes -d 'How many nodes' -r
complete -c slotline -n "__fish_slotline_using_subcommand rerun" -s n -l ntasks -d 'How many tasks' -r
complete -c slotline -n "__fish_slotline_using_subcommand rerun" -l ntasks-per-core -d 'The most tasks on each core' -r
complete -c slotline -n "__fish_slotline_using_subcommand rerun" -l ntasks-per-gpu -d 'Tasks for each GPU' -r
complete -c slotline -n "__fish_slotline_using_subcommand rerun" -l ntasks-per-node -d 'Tasks on each node' -r
complete -c slotline -n "__fish_slotline_using_subcommand rerun" -l ntasks-per-socket -d 'The most tasks on each socket' -r
complete -c slotline -n "__fish_slotline_using_subcommand rerun" -l open-mode -d 'How to open output files that exist' -r
complete -c slotline -n "__fish_slotline_using_subcommand rerun" -s o -l output -d 'Write standard output to this file, such as %x-%j.out' -r
complete -c slotline -n "__fish_slotline_using_subcommand rerun" -s p -l partition -d 'Run in whichever of these partitions can start the job first' -r -f -a "(slotline complete partitions 2>/dev/null)"
complete -c slotline -n "__fish_slotline_using_subcommand rerun" -l prefer -d 'Use nodes with these features if any are free' -r
complete -c slotline -n "__fish_slotline_using_subcommand rerun" -l priority -d 'Fix the job\'s priority, or TOP; for operators' -r
complete -c slotline -n "__fish_slotline_using_subcommand rerun" -l propagate -d 'The resource limits to pass on, such as STACK,NOFILE' -r
complete -c slotline -n "__fish_slotline_using_subcommand rerun" -s q -l qos -d 'Run under this quality of service' -r -f -a "(slotline complete qoses 2>/dev/null)"
complete -c slotline -n "__fish_slotline_using_subcommand rerun" -l reservation -d 'Run in this reservation' -r -f -a "(slotline complete reservations 2>/dev/null)"
complete -c slotline -n "__fish_slotline_using_subcommand rerun" -l signal -d 'Signal the steps, or with B: the script, before the time limit' -r
complete -c slotline -n "__fish_slotline_using_subcommand rerun" -l tasks-per-node -d 'An older name of --ntasks-per-node' -r
complete -c slotline -n "__fish_slotline_using_subcommand rerun" -l threads-per-core -d 'Use at most this many threads of each core' -r
complete -c slotline -n "__fish_slotline_using_subcommand rerun" -s t -l time -d 'The time limit: MINUTES, H:M:S or D-H:M:S' -r
complete -c slotline -n "__fish_slotline_using_subcommand rerun" -l time-min -d 'Accept a time limit as low as this, to start sooner' -r
complete -c slotline -n "__fish_slotline_using_subcommand rerun" -l tmp -d 'Use only nodes with this much temporary disk' -r
complete -c slotline -n "__fish_slotline_using_subcommand rerun" -l tres-bind -d 'The same as --gpu-bind=TYPE' -r
complete -c slotline -n "__fish_slotline_using_subcommand rerun" -l tres-per-task -d 'Resources for each task, such as cpu=4,gres/gpu=1' -r
complete -c slotline -n "__fish_slotline_using_subcommand rerun" -l wckey -d 'Label the job for accounting' -r
complete -c slotline -n "__fish_slotline_using_subcommand rerun" -l cluster-constraint -d 'There is one cluster' -r
complete -c slotline -n "__fish_slotline_using_subcommand rerun" -l delay-boot -d 'Nodes are never rebooted' -r
complete -c slotline -n "__fish_slotline_using_subcommand rerun" -l gres-flags -d 'CPUs near a job\'s GPUs are always preferred, and enforce-binding is warned of' -r
complete -c slotline -n "__fish_slotline_using_subcommand rerun" -l network -d 'There is no network between nodes' -r
complete -c slotline -n "__fish_slotline_using_subcommand rerun" -l segment -d 'There is no network between nodes' -r
complete -c slotline -n "__fish_slotline_using_subcommand rerun" -l switches -d 'There is no network between nodes' -r
complete -c slotline -n "__fish_slotline_using_subcommand rerun" -l wait-all-nodes -d 'Nodes are always ready' -r
complete -c slotline -n "__fish_slotline_using_subcommand rerun" -l acctg-freq -d 'JobAcctGatherFrequency sets the pace for every job' -r
complete -c slotline -n "__fish_slotline_using_subcommand rerun" -l batch -d 'The script runs on the job\'s first node' -r
complete -c slotline -n "__fish_slotline_using_subcommand rerun" -s S -l core-spec -d 'Only slurm.conf sets cores aside' -r
complete -c slotline -n "__fish_slotline_using_subcommand rerun" -l cores-per-socket -d 'Nodes are not chosen by their layout' -r
complete -c slotline -n "__fish_slotline_using_subcommand rerun" -l cpu-freq -d 'Clock speeds are left alone' -r
complete -c slotline -n "__fish_slotline_using_subcommand rerun" -s B -l extra-node-info -d 'Nodes are not chosen by their layout' -r
complete -c slotline -n "__fish_slotline_using_subcommand rerun" -l gpu-freq -d 'Clock speeds are left alone' -r
complete -c slotline -n "__fish_slotline_using_subcommand rerun" -s k -l no-kill -d 'A job ends when any of its nodes is set down' -r
complete -c slotline -n "__fish_slotline_using_subcommand rerun" -l oom-kill-step -d 'The kernel chooses what to kill' -r
complete -c slotline -n "__fish_slotline_using_subcommand rerun" -l power -d 'Power is not managed' -r
complete -c slotline -n "__fish_slotline_using_subcommand rerun" -l profile -d 'Jobs are not profiled' -r
complete -c slotline -n "__fish_slotline_using_subcommand rerun" -l resv-ports -d 'No ports are set aside' -r
complete -c slotline -n "__fish_slotline_using_subcommand rerun" -l sockets-per-node -d 'Nodes are not chosen by their layout' -r
complete -c slotline -n "__fish_slotline_using_subcommand rerun" -l thread-spec -d 'Only slurm.conf sets threads aside' -r
complete -c slotline -n "__fish_slotline_using_subcommand rerun" -l bb -d 'There are no burst buffers' -r
complete -c slotline -n "__fish_slotline_using_subcommand rerun" -l bbf -d 'There are no burst buffers' -r
complete -c slotline -n "__fish_slotline_using_subcommand rerun" -l container-id -d 'oci.conf names each container' -r
complete -c slotline -n "__fish_slotline_using_subcommand rerun" -l gid -d 'A job runs as whoever submits it' -r
complete -c slotline -n "__fish_slotline_using_subcommand rerun" -l gpus-per-socket -d 'Use --gpus-per-node' -r
complete -c slotline -n "__fish_slotline_using_subcommand rerun" -l mcs-label -d 'There are no security categories' -r
complete -c slotline -n "__fish_slotline_using_subcommand rerun" -l uid -d 'A job runs as whoever submits it' -r
complete -c slotline -n "__fish_slotline_using_subcommand rerun" -s W -l wait -d 'Then do as slotline wait does'
complete -c slotline -n "__fish_slotline_using_subcommand rerun" -l parsable -d 'Print only the job\'s id'
complete -c slotline -n "__fish_slotline_using_subcommand rerun" -l json -d 'Print the job\'s id as JSON, or with --wait its result'
complete -c slotline -n "__fish_slotline_using_subcommand rerun" -s h -l help -d 'Describe every option'
complete -c slotline -n "__fish_slotline_using_subcommand rerun" -l usage -d 'Show how the command is called'
complete -c slotline -n "__fish_slotline_using_subcommand rerun" -s V -l version -d 'Print the release of Slurm that is followed'
complete -c slotline -n "__fish_slotline_using_subcommand rerun" -s H -l hold -d 'Submit the job held, until scontrol release'
complete -c slotline -n "__fish_slotline_using_subcommand rerun" -l ignore-pbs -d 'Pass over the script\'s #PBS and #BSUB lines'
complete -c slotline -n "__fish_slotline_using_subcommand rerun" -l no-requeue -d 'Never run the job a second time'
complete -c slotline -n "__fish_slotline_using_subcommand rerun" -s O -l overcommit -d 'Let the tasks on a node share one task\'s CPUs'
complete -c slotline -n "__fish_slotline_using_subcommand rerun" -s s -l oversubscribe -d 'Share CPUs with other jobs, where the partition allows it'
complete -c slotline -n "__fish_slotline_using_subcommand rerun" -s Q -l quiet -d 'Print errors only'
complete -c slotline -n "__fish_slotline_using_subcommand rerun" -l requeue -d 'Let the job be run again after a failure or preemption'
complete -c slotline -n "__fish_slotline_using_subcommand rerun" -l test-only -d 'Say when and where the job would start, and submit nothing'
complete -c slotline -n "__fish_slotline_using_subcommand rerun" -l use-min-nodes -d 'Take the fewest nodes of the range'
complete -c slotline -n "__fish_slotline_using_subcommand rerun" -s v -l verbose -d 'List the options that are in force'
complete -c slotline -n "__fish_slotline_using_subcommand rerun" -l stepmgr -d 'Each job\'s supervisor already manages its steps'
complete -c slotline -n "__fish_slotline_using_subcommand rerun" -l contiguous -d 'Nodes are chosen by weight and order'
complete -c slotline -n "__fish_slotline_using_subcommand rerun" -l spread-job -d 'Use --nodes or --ntasks-per-node'
complete -c slotline -n "__fish_slotline_using_subcommand rerun" -l reboot -d 'Nodes are never rebooted'
complete -c slotline -n "__fish_slotline_using_subcommand help; and not __fish_seen_subcommand_from status wait logs why plan top gpus metrics simulate efficiency export config doctor setup backup restore complete serve run rerun help" -f -a "status" -d 'Sum up an array or a pipeline: how much is done, when it will end, and what has failed'
complete -c slotline -n "__fish_slotline_using_subcommand help; and not __fish_seen_subcommand_from status wait logs why plan top gpus metrics simulate efficiency export config doctor setup backup restore complete serve run rerun help" -f -a "wait" -d 'Wait for jobs to end, say how they did, and exit with 0 only if all completed'
complete -c slotline -n "__fish_slotline_using_subcommand help; and not __fish_seen_subcommand_from status wait logs why plan top gpus metrics simulate efficiency export config doctor setup backup restore complete serve run rerun help" -f -a "logs" -d 'Show a job\'s output, or follow it until the job ends'
complete -c slotline -n "__fish_slotline_using_subcommand help; and not __fish_seen_subcommand_from status wait logs why plan top gpus metrics simulate efficiency export config doctor setup backup restore complete serve run rerun help" -f -a "why" -d 'Say why a job waits and what would start it sooner, or what happened to a job or a node'
complete -c slotline -n "__fish_slotline_using_subcommand help; and not __fish_seen_subcommand_from status wait logs why plan top gpus metrics simulate efficiency export config doctor setup backup restore complete serve run rerun help" -f -a "plan" -d 'Draw running and planned jobs against time'
complete -c slotline -n "__fish_slotline_using_subcommand help; and not __fish_seen_subcommand_from status wait logs why plan top gpus metrics simulate efficiency export config doctor setup backup restore complete serve run rerun help" -f -a "top" -d 'Watch the queue, what jobs use, and the plan'
complete -c slotline -n "__fish_slotline_using_subcommand help; and not __fish_seen_subcommand_from status wait logs why plan top gpus metrics simulate efficiency export config doctor setup backup restore complete serve run rerun help" -f -a "gpus" -d 'Show who has each GPU and what it is doing, or take one out of service'
complete -c slotline -n "__fish_slotline_using_subcommand help; and not __fish_seen_subcommand_from status wait logs why plan top gpus metrics simulate efficiency export config doctor setup backup restore complete serve run rerun help" -f -a "metrics" -d 'Print jobs, nodes and GPUs as Prometheus text, under the names of Slurm\'s own metrics'
complete -c slotline -n "__fish_slotline_using_subcommand help; and not __fish_seen_subcommand_from status wait logs why plan top gpus metrics simulate efficiency export config doctor setup backup restore complete serve run rerun help" -f -a "simulate" -d 'Replay a job log on a virtual clock, to try a policy or to compare several'
complete -c slotline -n "__fish_slotline_using_subcommand help; and not __fish_seen_subcommand_from status wait logs why plan top gpus metrics simulate efficiency export config doctor setup backup restore complete serve run rerun help" -f -a "efficiency" -d 'Compare the CPU time, memory and time that a job used with what it asked for'
complete -c slotline -n "__fish_slotline_using_subcommand help; and not __fish_seen_subcommand_from status wait logs why plan top gpus metrics simulate efficiency export config doctor setup backup restore complete serve run rerun help" -f -a "export" -d 'Write the configuration, the accounts and the waiting jobs as files for Slurm'
complete -c slotline -n "__fish_slotline_using_subcommand help; and not __fish_seen_subcommand_from status wait logs why plan top gpus metrics simulate efficiency export config doctor setup backup restore complete serve run rerun help" -f -a "config" -d 'Print the configuration in force, and where each value came from'
complete -c slotline -n "__fish_slotline_using_subcommand help; and not __fish_seen_subcommand_from status wait logs why plan top gpus metrics simulate efficiency export config doctor setup backup restore complete serve run rerun help" -f -a "doctor" -d 'Check the set-up: the mode, the store, what is enforced, and settings that have no effect'
complete -c slotline -n "__fish_slotline_using_subcommand help; and not __fish_seen_subcommand_from status wait logs why plan top gpus metrics simulate efficiency export config doctor setup backup restore complete serve run rerun help" -f -a "setup" -d 'Share this host among its users: write a configuration, and install and start the units'
complete -c slotline -n "__fish_slotline_using_subcommand help; and not __fish_seen_subcommand_from status wait logs why plan top gpus metrics simulate efficiency export config doctor setup backup restore complete serve run rerun help" -f -a "backup" -d 'Write a consistent copy of the store, while jobs run'
complete -c slotline -n "__fish_slotline_using_subcommand help; and not __fish_seen_subcommand_from status wait logs why plan top gpus metrics simulate efficiency export config doctor setup backup restore complete serve run rerun help" -f -a "restore" -d 'Go back to a backup. Its unfinished jobs come back held, and no job id is given again'
complete -c slotline -n "__fish_slotline_using_subcommand help; and not __fish_seen_subcommand_from status wait logs why plan top gpus metrics simulate efficiency export config doctor setup backup restore complete serve run rerun help" -f -a "complete" -d 'List the names that a shell may complete'
complete -c slotline -n "__fish_slotline_using_subcommand help; and not __fish_seen_subcommand_from status wait logs why plan top gpus metrics simulate efficiency export config doctor setup backup restore complete serve run rerun help" -f -a "serve" -d 'Answer a shared cluster\'s socket, which is standard input; systemd runs this'
complete -c slotline -n "__fish_slotline_using_subcommand help; and not __fish_seen_subcommand_from status wait logs why plan top gpus metrics simulate efficiency export config doctor setup backup restore complete serve run rerun help" -f -a "run" -d 'Queue a command, or one for each combination of some values'
complete -c slotline -n "__fish_slotline_using_subcommand help; and not __fish_seen_subcommand_from status wait logs why plan top gpus metrics simulate efficiency export config doctor setup backup restore complete serve run rerun help" -f -a "rerun" -d 'Submit again the tasks that failed or were cancelled, with the same script, environment and ids'
complete -c slotline -n "__fish_slotline_using_subcommand help; and not __fish_seen_subcommand_from status wait logs why plan top gpus metrics simulate efficiency export config doctor setup backup restore complete serve run rerun help" -f -a "help" -d 'Print this message or the help of the given subcommand(s)'
complete -c slotline -n "__fish_slotline_using_subcommand help; and __fish_seen_subcommand_from gpus" -f -a "drain" -d 'Give these GPUs to no new job; one that has them runs on'
complete -c slotline -n "__fish_slotline_using_subcommand help; and __fish_seen_subcommand_from gpus" -f -a "resume" -d 'Put drained GPUs back in service'
complete -c slotline -n "__fish_seen_subcommand_from status" -f -a "(slotline complete jobs 2>/dev/null)"
complete -c slotline -n "__fish_seen_subcommand_from wait" -f -a "(slotline complete jobs 2>/dev/null)"
complete -c slotline -n "__fish_seen_subcommand_from logs" -f -a "(slotline complete jobs 2>/dev/null)"
complete -c slotline -n "__fish_seen_subcommand_from why" -f -a "(slotline complete jobs 2>/dev/null)"
complete -c slotline -n "__fish_seen_subcommand_from efficiency" -f -a "(slotline complete jobs 2>/dev/null)"
complete -c slotline -n "__fish_seen_subcommand_from rerun" -f -a "(slotline complete jobs 2>/dev/null)"
