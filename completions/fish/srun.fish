complete -c srun -l cpu-bind -d 'The CPUs of each task: threads, cores, sockets, ldoms, none, rank, map_cpu:LIST or mask_cpu:LIST' -r
complete -c srun -l epilog -d 'Run this after the step, in place of SrunEpilog; none runs nothing' -r
complete -c srun -l het-group -d 'Run in these components of a heterogeneous job, such as 0,2-3' -r
complete -c srun -s I -l immediate -d 'Give up unless the resources come at once, or within so many seconds' -r
complete -c srun -l jobid -d 'Run as a step of this job' -r -f -a "(slotline complete jobs 2>/dev/null)"
complete -c srun -s K -l kill-on-bad-exit -d 'End all the tasks when one fails' -r
complete -c srun -l mpi -d 'How MPI ranks find each other: pmix, pmi2 or none. Several tasks get both by default' -r
complete -c srun -l prolog -d 'Run this before the step, in place of SrunProlog; none runs nothing' -r
complete -c srun -s r -l relative -d 'Leave out so many of the job\'s first nodes' -r
complete -c srun -l task-epilog -d 'Run this after each task, for up to 5 seconds' -r
complete -c srun -l task-prolog -d 'Run this before each task, and obey the export, unset and print lines of its output' -r
complete -c srun -s W -l wait -d 'End the tasks that are left so long after the first has ended' -r
complete -c srun -l bcast-exclude -d 'The program is already on every node' -r
complete -c srun -l compress -d 'The program is already on every node' -r
complete -c srun -l msg-timeout -d 'There is no network between nodes' -r
complete -c srun -l send-libs -d 'The program is already on every node' -r
complete -c srun -l slurmd-debug -d 'There is no slurmd' -r
complete -c srun -s T -l threads -d 'Tasks are started by one process' -r
complete -c srun -l accel-bind -d 'Use --gpu-bind' -r
complete -c srun -l bcast -d 'The program runs from where it is' -r
complete -c srun -s A -l account -d 'Charge the job to this account' -r -f -a "(slotline complete accounts 2>/dev/null)"
complete -c srun -s b -l begin -d 'Start no earlier than this, such as now+1hour or 2030-01-31T08:00' -r
complete -c srun -s D -l chdir -d 'Run in this folder' -r
complete -c srun -s M -l clusters -d 'This cluster, or for sbatch a real Slurm that clusters.conf names' -r
complete -c srun -l comment -d 'Keep a note with the job' -r
complete -c srun -s C -l constraint -d 'Use only nodes with these features, such as (intel|amd)&ssd' -r
complete -c srun -l container -d 'Run in this OCI bundle, with the runtime that oci.conf names' -r
complete -c srun -l cpus-per-gpu -d 'CPUs for each GPU' -r
complete -c srun -s c -l cpus-per-task -d 'CPUs for each task' -r
complete -c srun -l deadline -d 'Drop the job once it can no longer end by this time' -r
complete -c srun -s d -l dependency -d 'Wait for other jobs, such as afterok:12:13 or singleton' -r
complete -c srun -s m -l distribution -d 'How tasks are dealt to NODES[:SOCKETS[:CORES]]: block, cyclic, plane=N, arbitrary or fcyclic' -r
complete -c srun -s e -l error -d 'Write standard error to this file' -r
complete -c srun -s x -l exclude -d 'Keep off these nodes' -r -f -a "(slotline complete nodes 2>/dev/null)"
complete -c srun -l exclusive -d 'Take whole nodes' -r
complete -c srun -l export -d 'The variables to pass on: ALL, NONE, NIL, or NAME[=VALUE],...' -r
complete -c srun -l extra -d 'Keep free-form data with the job' -r
complete -c srun -l gpu-bind -d 'Which GPUs each task sees: none, closest, per_task:N, single:N, map_gpu:LIST or mask_gpu:LIST' -r
complete -c srun -s G -l gpus -d 'GPUs for the whole job' -r
complete -c srun -l gpus-per-node -d 'GPUs on each node' -r
complete -c srun -l gpus-per-task -d 'GPUs for each task' -r
complete -c srun -l gres -d 'Generic resources on each node, such as gpu:a100:2' -r
complete -c srun -l hint -d 'With nomultithread or compute_bound, use one thread of each core' -r
complete -c srun -s i -l input -d 'Read standard input from this file' -r
complete -c srun -s J -l job-name -d 'Name the job' -r
complete -c srun -s L -l licenses -d 'Licenses to hold, such as matlab:2' -r
complete -c srun -l mail-type -d 'Send mail on BEGIN, END, FAIL, REQUEUE, TIME_LIMIT, ALL and others' -r
complete -c srun -l mail-user -d 'Who gets the mail' -r
complete -c srun -l mem -d 'Memory on each node, such as 4G; 0 is all of it' -r
complete -c srun -l mem-bind -d 'The NUMA nodes of each task\'s memory: local, none, rank, map_mem:LIST or mask_mem:LIST' -r
complete -c srun -l mem-per-cpu -d 'Memory for each CPU' -r
complete -c srun -l mem-per-gpu -d 'Memory for each GPU' -r
complete -c srun -l mincpus -d 'The fewest CPUs on each node' -r
complete -c srun -l nice -d 'Lower the job\'s priority, by 100 if no amount is given' -r
complete -c srun -s F -l nodefile -d 'Use the nodes that this file lists' -r
complete -c srun -s w -l nodelist -d 'Use these nodes' -r -f -a "(slotline complete nodes 2>/dev/null)"
complete -c srun -s N -l nodes -d 'How many nodes' -r
complete -c srun -s n -l ntasks -d 'How many tasks' -r
complete -c srun -l ntasks-per-core -d 'The most tasks on each core' -r
complete -c srun -l ntasks-per-gpu -d 'Tasks for each GPU' -r
complete -c srun -l ntasks-per-node -d 'Tasks on each node' -r
complete -c srun -l ntasks-per-socket -d 'The most tasks on each socket' -r
complete -c srun -l open-mode -d 'How to open output files that exist' -r
complete -c srun -s o -l output -d 'Write standard output to this file, such as %x-%j.out' -r
complete -c srun -s p -l partition -d 'Run in whichever of these partitions can start the job first' -r -f -a "(slotline complete partitions 2>/dev/null)"
complete -c srun -l prefer -d 'Use nodes with these features if any are free' -r
complete -c srun -l priority -d 'Fix the job\'s priority, or TOP; for operators' -r
complete -c srun -l propagate -d 'The resource limits to pass on, such as STACK,NOFILE' -r
complete -c srun -s q -l qos -d 'Run under this quality of service' -r -f -a "(slotline complete qoses 2>/dev/null)"
complete -c srun -l reservation -d 'Run in this reservation' -r -f -a "(slotline complete reservations 2>/dev/null)"
complete -c srun -l signal -d 'Signal the steps, or with B: the script, before the time limit' -r
complete -c srun -l tasks-per-node -d 'An older name of --ntasks-per-node' -r
complete -c srun -l threads-per-core -d 'Use at most this many threads of each core' -r
complete -c srun -s t -l time -d 'The time limit: MINUTES, H:M:S or D-H:M:S' -r
complete -c srun -l time-min -d 'Accept a time limit as low as this, to start sooner' -r
complete -c srun -l tmp -d 'Use only nodes with this much temporary disk' -r
complete -c srun -l tres-bind -d 'The same as --gpu-bind=TYPE' -r
complete -c srun -l tres-per-task -d 'Resources for each task, such as cpu=4,gres/gpu=1' -r
complete -c srun -l wckey -d 'Label the job for accounting' -r
complete -c srun -l cluster-constraint -d 'There is one cluster' -r
complete -c srun -l delay-boot -d 'Nodes are never rebooted' -r
complete -c srun -l gres-flags -d 'CPUs near a job\'s GPUs are always preferred, and enforce-binding is warned of' -r
complete -c srun -l network -d 'There is no network between nodes' -r
complete -c srun -s k -l no-kill -d 'A step\'s nodes do not fail one at a time' -r
complete -c srun -l segment -d 'There is no network between nodes' -r
complete -c srun -l switches -d 'There is no network between nodes' -r
complete -c srun -l x11 -d 'The job runs on this host, with this DISPLAY' -r
complete -c srun -l acctg-freq -d 'JobAcctGatherFrequency sets the pace for every job' -r
complete -c srun -s S -l core-spec -d 'Only slurm.conf sets cores aside' -r
complete -c srun -l cores-per-socket -d 'Nodes are not chosen by their layout' -r
complete -c srun -l cpu-freq -d 'Clock speeds are left alone' -r
complete -c srun -s B -l extra-node-info -d 'Nodes are not chosen by their layout' -r
complete -c srun -l gpu-freq -d 'Clock speeds are left alone' -r
complete -c srun -l oom-kill-step -d 'The kernel chooses what to kill' -r
complete -c srun -l power -d 'Power is not managed' -r
complete -c srun -l profile -d 'Jobs are not profiled' -r
complete -c srun -l resv-ports -d 'No ports are set aside' -r
complete -c srun -l sockets-per-node -d 'Nodes are not chosen by their layout' -r
complete -c srun -l thread-spec -d 'Only slurm.conf sets threads aside' -r
complete -c srun -l bb -d 'There are no burst buffers' -r
complete -c srun -l bbf -d 'There are no burst buffers' -r
complete -c srun -l container-id -d 'oci.conf names each container' -r
complete -c srun -l gid -d 'A job runs as whoever submits it' -r
complete -c srun -l gpus-per-socket -d 'Use --gpus-per-node' -r
complete -c srun -l mcs-label -d 'There are no security categories' -r
complete -c srun -l uid -d 'A job runs as whoever submits it' -r
complete -c srun -s X -l disable-status -d 'Pass Ctrl-C on to the tasks at once'
complete -c srun -l exact -d 'Take only the CPUs that the tasks need, so that other steps can have the rest'
complete -c srun -l external-launcher -d 'Start an MPI launcher\'s daemons, which take none of the job\'s resources'
complete -c srun -l interactive -d 'Run as the job\'s interactive step, which takes none of its resources'
complete -c srun -s l -l label -d 'Start each line of output with its task\'s number'
complete -c srun -l multi-prog -d 'The command is a file that gives each task its program'
complete -c srun -l overlap -d 'Share CPUs, memory and GPUs with the job\'s other steps'
complete -c srun -s E -l preserve-env -d 'Leave SLURM_NNODES and SLURM_NTASKS as they are, and not as the step has them'
complete -c srun -l pty -d 'Give the first task a terminal'
complete -c srun -l quit-on-interrupt -d 'End the tasks at the first Ctrl-C'
complete -c srun -s u -l unbuffered -d 'Pass output on as it is written'
complete -c srun -s Z -l no-allocate -d 'Every task runs in a job'
complete -c srun -s h -l help -d 'Describe every option'
complete -c srun -l usage -d 'Show how the command is called'
complete -c srun -s V -l version -d 'Print the release of Slurm that is followed'
complete -c srun -s H -l hold -d 'Submit the job held, until scontrol release'
complete -c srun -s O -l overcommit -d 'Let the tasks on a node share one task\'s CPUs'
complete -c srun -s s -l oversubscribe -d 'Share CPUs with other jobs, where the partition allows it'
complete -c srun -s Q -l quiet -d 'Print errors only'
complete -c srun -l test-only -d 'Say when and where the job would start, and submit nothing'
complete -c srun -l use-min-nodes -d 'Take the fewest nodes of the range'
complete -c srun -s v -l verbose -d 'List the options that are in force'
complete -c srun -l stepmgr -d 'Each job\'s supervisor already manages its steps'
complete -c srun -l contiguous -d 'Nodes are chosen by weight and order'
complete -c srun -l spread-job -d 'Use --nodes or --ntasks-per-node'
complete -c srun -l reboot -d 'Nodes are never rebooted'
