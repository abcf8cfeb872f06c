complete -c sbatch -l wrap -d 'Run this shell command, instead of a script' -r
complete -c sbatch -s A -l account -d 'Charge the job to this account' -r -f -a "(slotline complete accounts 2>/dev/null)"
complete -c sbatch -s a -l array -d 'Submit one task for each index, such as 0-99:2%4' -r
complete -c sbatch -s b -l begin -d 'Start no earlier than this, such as now+1hour or 2030-01-31T08:00' -r
complete -c sbatch -s D -l chdir -d 'Run in this folder' -r
complete -c sbatch -s M -l clusters -d 'This cluster, or for sbatch a real Slurm that clusters.conf names' -r
complete -c sbatch -l comment -d 'Keep a note with the job' -r
complete -c sbatch -s C -l constraint -d 'Use only nodes with these features, such as (intel|amd)&ssd' -r
complete -c sbatch -l container -d 'Run in this OCI bundle, with the runtime that oci.conf names' -r
complete -c sbatch -l cpus-per-gpu -d 'CPUs for each GPU' -r
complete -c sbatch -s c -l cpus-per-task -d 'CPUs for each task' -r
complete -c sbatch -l deadline -d 'Drop the job once it can no longer end by this time' -r
complete -c sbatch -s d -l dependency -d 'Wait for other jobs, such as afterok:12:13 or singleton' -r
complete -c sbatch -s m -l distribution -d 'How tasks are dealt to NODES[:SOCKETS[:CORES]]: block, cyclic, plane=N, arbitrary or fcyclic' -r
complete -c sbatch -s e -l error -d 'Write standard error to this file' -r
complete -c sbatch -s x -l exclude -d 'Keep off these nodes' -r -f -a "(slotline complete nodes 2>/dev/null)"
complete -c sbatch -l exclusive -d 'Take whole nodes' -r
complete -c sbatch -l export -d 'The variables to pass on: ALL, NONE, NIL, or NAME[=VALUE],...' -r
complete -c sbatch -l export-file -d 'Take the variables from a file or descriptor, NUL between them' -r
complete -c sbatch -l extra -d 'Keep free-form data with the job' -r
complete -c sbatch -l get-user-env -d 'Start from the login environment' -r
complete -c sbatch -l gpu-bind -d 'Which GPUs each task sees: none, closest, per_task:N, single:N, map_gpu:LIST or mask_gpu:LIST' -r
complete -c sbatch -s G -l gpus -d 'GPUs for the whole job' -r
complete -c sbatch -l gpus-per-node -d 'GPUs on each node' -r
complete -c sbatch -l gpus-per-task -d 'GPUs for each task' -r
complete -c sbatch -l gres -d 'Generic resources on each node, such as gpu:a100:2' -r
complete -c sbatch -l hint -d 'With nomultithread or compute_bound, use one thread of each core' -r
complete -c sbatch -s i -l input -d 'Read standard input from this file' -r
complete -c sbatch -s J -l job-name -d 'Name the job' -r
complete -c sbatch -l kill-on-invalid-dep -d 'Cancel the job if its dependency can never be met' -r
complete -c sbatch -s L -l licenses -d 'Licenses to hold, such as matlab:2' -r
complete -c sbatch -l mail-type -d 'Send mail on BEGIN, END, FAIL, REQUEUE, TIME_LIMIT, ALL and others' -r
complete -c sbatch -l mail-user -d 'Who gets the mail' -r
complete -c sbatch -l mem -d 'Memory on each node, such as 4G; 0 is all of it' -r
complete -c sbatch -l mem-bind -d 'The NUMA nodes of each task\'s memory: local, none, rank, map_mem:LIST or mask_mem:LIST' -r
complete -c sbatch -l mem-per-cpu -d 'Memory for each CPU' -r
complete -c sbatch -l mem-per-gpu -d 'Memory for each GPU' -r
complete -c sbatch -l mincpus -d 'The fewest CPUs on each node' -r
complete -c sbatch -l nice -d 'Lower the job\'s priority, by 100 if no amount is given' -r
complete -c sbatch -s F -l nodefile -d 'Use the nodes that this file lists' -r
complete -c sbatch -s w -l nodelist -d 'Use these nodes' -r -f -a "(slotline complete nodes 2>/dev/null)"
complete -c sbatch -s N -l nodes -d 'How many nodes' -r
complete -c sbatch -s n -l ntasks -d 'How many tasks' -r
complete -c sbatch -l ntasks-per-core -d 'The most tasks on each core' -r
complete -c sbatch -l ntasks-per-gpu -d 'Tasks for each GPU' -r
complete -c sbatch -l ntasks-per-node -d 'Tasks on each node' -r
complete -c sbatch -l ntasks-per-socket -d 'The most tasks on each socket' -r
complete -c sbatch -l open-mode -d 'How to open output files that exist' -r
complete -c sbatch -s o -l output -d 'Write standard output to this file, such as %x-%j.out' -r
complete -c sbatch -s p -l partition -d 'Run in whichever of these partitions can start the job first' -r -f -a "(slotline complete partitions 2>/dev/null)"
complete -c sbatch -l prefer -d 'Use nodes with these features if any are free' -r
complete -c sbatch -l priority -d 'Fix the job\'s priority, or TOP; for operators' -r
complete -c sbatch -l propagate -d 'The resource limits to pass on, such as STACK,NOFILE' -r
complete -c sbatch -s q -l qos -d 'Run under this quality of service' -r -f -a "(slotline complete qoses 2>/dev/null)"
complete -c sbatch -l reservation -d 'Run in this reservation' -r -f -a "(slotline complete reservations 2>/dev/null)"
complete -c sbatch -l signal -d 'Signal the steps, or with B: the script, before the time limit' -r
complete -c sbatch -l tasks-per-node -d 'An older name of --ntasks-per-node' -r
complete -c sbatch -l threads-per-core -d 'Use at most this many threads of each core' -r
complete -c sbatch -s t -l time -d 'The time limit: MINUTES, H:M:S or D-H:M:S' -r
complete -c sbatch -l time-min -d 'Accept a time limit as low as this, to start sooner' -r
complete -c sbatch -l tmp -d 'Use only nodes with this much temporary disk' -r
complete -c sbatch -l tres-bind -d 'The same as --gpu-bind=TYPE' -r
complete -c sbatch -l tres-per-task -d 'Resources for each task, such as cpu=4,gres/gpu=1' -r
complete -c sbatch -l wckey -d 'Label the job for accounting' -r
complete -c sbatch -l cluster-constraint -d 'There is one cluster' -r
complete -c sbatch -l delay-boot -d 'Nodes are never rebooted' -r
complete -c sbatch -l gres-flags -d 'CPUs near a job\'s GPUs are always preferred, and enforce-binding is warned of' -r
complete -c sbatch -l network -d 'There is no network between nodes' -r
complete -c sbatch -l segment -d 'There is no network between nodes' -r
complete -c sbatch -l switches -d 'There is no network between nodes' -r
complete -c sbatch -l wait-all-nodes -d 'Nodes are always ready' -r
complete -c sbatch -l acctg-freq -d 'JobAcctGatherFrequency sets the pace for every job' -r
complete -c sbatch -l batch -d 'The script runs on the job\'s first node' -r
complete -c sbatch -s S -l core-spec -d 'Only slurm.conf sets cores aside' -r
complete -c sbatch -l cores-per-socket -d 'Nodes are not chosen by their layout' -r
complete -c sbatch -l cpu-freq -d 'Clock speeds are left alone' -r
complete -c sbatch -s B -l extra-node-info -d 'Nodes are not chosen by their layout' -r
complete -c sbatch -l gpu-freq -d 'Clock speeds are left alone' -r
complete -c sbatch -s k -l no-kill -d 'A job ends when any of its nodes is set down' -r
complete -c sbatch -l oom-kill-step -d 'The kernel chooses what to kill' -r
complete -c sbatch -l power -d 'Power is not managed' -r
complete -c sbatch -l profile -d 'Jobs are not profiled' -r
complete -c sbatch -l resv-ports -d 'No ports are set aside' -r
complete -c sbatch -l sockets-per-node -d 'Nodes are not chosen by their layout' -r
complete -c sbatch -l thread-spec -d 'Only slurm.conf sets threads aside' -r
complete -c sbatch -l bb -d 'There are no burst buffers' -r
complete -c sbatch -l bbf -d 'There are no burst buffers' -r
complete -c sbatch -l container-id -d 'oci.conf names each container' -r
complete -c sbatch -l gid -d 'A job runs as whoever submits it' -r
complete -c sbatch -l gpus-per-socket -d 'Use --gpus-per-node' -r
complete -c sbatch -l mcs-label -d 'There are no security categories' -r
complete -c sbatch -l uid -d 'A job runs as whoever submits it' -r
complete -c sbatch -l parsable -d 'Print only the job\'s id'
complete -c sbatch -s W -l wait -d 'Return when the job has ended, with its exit status'
complete -c sbatch -s h -l help -d 'Describe every option'
complete -c sbatch -l usage -d 'Show how the command is called'
complete -c sbatch -s V -l version -d 'Print the release of Slurm that is followed'
complete -c sbatch -s H -l hold -d 'Submit the job held, until scontrol release'
complete -c sbatch -l ignore-pbs -d 'Pass over the script\'s #PBS and #BSUB lines'
complete -c sbatch -l no-requeue -d 'Never run the job a second time'
complete -c sbatch -s O -l overcommit -d 'Let the tasks on a node share one task\'s CPUs'
complete -c sbatch -s s -l oversubscribe -d 'Share CPUs with other jobs, where the partition allows it'
complete -c sbatch -s Q -l quiet -d 'Print errors only'
complete -c sbatch -l requeue -d 'Let the job be run again after a failure or preemption'
complete -c sbatch -l test-only -d 'Say when and where the job would start, and submit nothing'
complete -c sbatch -l use-min-nodes -d 'Take the fewest nodes of the range'
complete -c sbatch -s v -l verbose -d 'List the options that are in force'
complete -c sbatch -l stepmgr -d 'Each job\'s supervisor already manages its steps'
complete -c sbatch -l contiguous -d 'Nodes are chosen by weight and order'
complete -c sbatch -l spread-job -d 'Use --nodes or --ntasks-per-node'
complete -c sbatch -l reboot -d 'Nodes are never rebooted'
