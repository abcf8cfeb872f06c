complete -c salloc -s I -l immediate -d 'Give up unless the resources come at once, or within so many seconds' -r
complete -c salloc -s K -l kill-command -d 'Signal the command if the allocation is revoked' -r
complete -c salloc -s A -l account -d 'Charge the job to this account' -r -f -a "(slotline complete accounts 2>/dev/null)"
complete -c salloc -s b -l begin -d 'Start no earlier than this, such as now+1hour or 2030-01-31T08:00' -r
complete -c salloc -s D -l chdir -d 'Run in this folder' -r
complete -c salloc -s M -l clusters -d 'This cluster, or for sbatch a real Slurm that clusters.conf names' -r
complete -c salloc -l comment -d 'Keep a note with the job' -r
complete -c salloc -s C -l constraint -d 'Use only nodes with these features, such as (intel|amd)&ssd' -r
complete -c salloc -l container -d 'Run in this OCI bundle, with the runtime that oci.conf names' -r
complete -c salloc -l cpus-per-gpu -d 'CPUs for each GPU' -r
complete -c salloc -s c -l cpus-per-task -d 'CPUs for each task' -r
complete -c salloc -l deadline -d 'Drop the job once it can no longer end by this time' -r
complete -c salloc -s d -l dependency -d 'Wait for other jobs, such as afterok:12:13 or singleton' -r
complete -c salloc -s m -l distribution -d 'How tasks are dealt to NODES[:SOCKETS[:CORES]]: block, cyclic, plane=N, arbitrary or fcyclic' -r
complete -c salloc -s x -l exclude -d 'Keep off these nodes' -r -f -a "(slotline complete nodes 2>/dev/null)"
complete -c salloc -l exclusive -d 'Take whole nodes' -r
complete -c salloc -l extra -d 'Keep free-form data with the job' -r
complete -c salloc -l gpu-bind -d 'Which GPUs each task sees: none, closest, per_task:N, single:N, map_gpu:LIST or mask_gpu:LIST' -r
complete -c salloc -s G -l gpus -d 'GPUs for the whole job' -r
complete -c salloc -l gpus-per-node -d 'GPUs on each node' -r
complete -c salloc -l gpus-per-task -d 'GPUs for each task' -r
complete -c salloc -l gres -d 'Generic resources on each node, such as gpu:a100:2' -r
complete -c salloc -l hint -d 'With nomultithread or compute_bound, use one thread of each core' -r
complete -c salloc -s J -l job-name -d 'Name the job' -r
complete -c salloc -s L -l licenses -d 'Licenses to hold, such as matlab:2' -r
complete -c salloc -l mail-type -d 'Send mail on BEGIN, END, FAIL, REQUEUE, TIME_LIMIT, ALL and others' -r
complete -c salloc -l mail-user -d 'Who gets the mail' -r
complete -c salloc -l mem -d 'Memory on each node, such as 4G; 0 is all of it' -r
complete -c salloc -l mem-bind -d 'The NUMA nodes of each task\'s memory: local, none, rank, map_mem:LIST or mask_mem:LIST' -r
complete -c salloc -l mem-per-cpu -d 'Memory for each CPU' -r
complete -c salloc -l mem-per-gpu -d 'Memory for each GPU' -r
complete -c salloc -l mincpus -d 'The fewest CPUs on each node' -r
complete -c salloc -l nice -d 'Lower the job\'s priority, by 100 if no amount is given' -r
complete -c salloc -s F -l nodefile -d 'Use the nodes that this file lists' -r
complete -c salloc -s w -l nodelist -d 'Use these nodes' -r -f -a "(slotline complete nodes 2>/dev/null)"
complete -c salloc -s N -l nodes -d 'How many nodes' -r
complete -c salloc -s n -l ntasks -d 'How many tasks' -r
complete -c salloc -l ntasks-per-core -d 'The most tasks on each core' -r
complete -c salloc -l ntasks-per-gpu -d 'Tasks for each GPU' -r
complete -c salloc -l ntasks-per-node -d 'Tasks on each node' -r
complete -c salloc -l ntasks-per-socket -d 'The most tasks on each socket' -r
complete -c salloc -s p -l partition -d 'Run in whichever of these partitions can start the job first' -r -f -a "(slotline complete partitions 2>/dev/null)"
complete -c salloc -l prefer -d 'Use nodes with these features if any are free' -r
complete -c salloc -l priority -d 'Fix the job\'s priority, or TOP; for operators' -r
complete -c salloc -s q -l qos -d 'Run under this quality of service' -r -f -a "(slotline complete qoses 2>/dev/null)"
complete -c salloc -l reservation -d 'Run in this reservation' -r -f -a "(slotline complete reservations 2>/dev/null)"
complete -c salloc -l signal -d 'Signal the steps, or with B: the script, before the time limit' -r
complete -c salloc -l tasks-per-node -d 'An older name of --ntasks-per-node' -r
complete -c salloc -l threads-per-core -d 'Use at most this many threads of each core' -r
complete -c salloc -s t -l time -d 'The time limit: MINUTES, H:M:S or D-H:M:S' -r
complete -c salloc -l time-min -d 'Accept a time limit as low as this, to start sooner' -r
complete -c salloc -l tmp -d 'Use only nodes with this much temporary disk' -r
complete -c salloc -l tres-bind -d 'The same as --gpu-bind=TYPE' -r
complete -c salloc -l tres-per-task -d 'Resources for each task, such as cpu=4,gres/gpu=1' -r
complete -c salloc -l wckey -d 'Label the job for accounting' -r
complete -c salloc -l cluster-constraint -d 'There is one cluster' -r
complete -c salloc -l delay-boot -d 'Nodes are never rebooted' -r
complete -c salloc -l get-user-env -d 'The command runs in this environment' -r
complete -c salloc -l gres-flags -d 'CPUs near a job\'s GPUs are always preferred, and enforce-binding is warned of' -r
complete -c salloc -l network -d 'There is no network between nodes' -r
complete -c salloc -l segment -d 'There is no network between nodes' -r
complete -c salloc -l switches -d 'There is no network between nodes' -r
complete -c salloc -l wait-all-nodes -d 'Nodes are always ready' -r
complete -c salloc -l x11 -d 'The job runs on this host, with this DISPLAY' -r
complete -c salloc -l acctg-freq -d 'JobAcctGatherFrequency sets the pace for every job' -r
complete -c salloc -s S -l core-spec -d 'Only slurm.conf sets cores aside' -r
complete -c salloc -l cores-per-socket -d 'Nodes are not chosen by their layout' -r
complete -c salloc -l cpu-freq -d 'Clock speeds are left alone' -r
complete -c salloc -s B -l extra-node-info -d 'Nodes are not chosen by their layout' -r
complete -c salloc -l gpu-freq -d 'Clock speeds are left alone' -r
complete -c salloc -s k -l no-kill -d 'A job ends when any of its nodes is set down' -r
complete -c salloc -l oom-kill-step -d 'The kernel chooses what to kill' -r
complete -c salloc -l power -d 'Power is not managed' -r
complete -c salloc -l profile -d 'Jobs are not profiled' -r
complete -c salloc -l resv-ports -d 'No ports are set aside' -r
complete -c salloc -l sockets-per-node -d 'Nodes are not chosen by their layout' -r
complete -c salloc -l thread-spec -d 'Only slurm.conf sets threads aside' -r
complete -c salloc -l bb -d 'There are no burst buffers' -r
complete -c salloc -l bbf -d 'There are no burst buffers' -r
complete -c salloc -l container-id -d 'oci.conf names each container' -r
complete -c salloc -l gid -d 'A job runs as whoever submits it' -r
complete -c salloc -l gpus-per-socket -d 'Use --gpus-per-node' -r
complete -c salloc -l mcs-label -d 'There are no security categories' -r
complete -c salloc -l uid -d 'A job runs as whoever submits it' -r
complete -c salloc -l no-shell -d 'Return at once, and keep the allocation until it is cancelled'
complete -c salloc -l bell -d 'The terminal is never rung'
complete -c salloc -l no-bell -d 'The terminal is never rung'
complete -c salloc -s h -l help -d 'Describe every option'
complete -c salloc -l usage -d 'Show how the command is called'
complete -c salloc -s V -l version -d 'Print the release of Slurm that is followed'
complete -c salloc -s H -l hold -d 'Submit the job held, until scontrol release'
complete -c salloc -s O -l overcommit -d 'Let the tasks on a node share one task\'s CPUs'
complete -c salloc -s s -l oversubscribe -d 'Share CPUs with other jobs, where the partition allows it'
complete -c salloc -s Q -l quiet -d 'Print errors only'
complete -c salloc -l use-min-nodes -d 'Take the fewest nodes of the range'
complete -c salloc -s v -l verbose -d 'List the options that are in force'
complete -c salloc -l stepmgr -d 'Each job\'s supervisor already manages its steps'
complete -c salloc -l contiguous -d 'Nodes are chosen by weight and order'
complete -c salloc -l spread-job -d 'Use --nodes or --ntasks-per-node'
complete -c salloc -l reboot -d 'Nodes are never rebooted'
