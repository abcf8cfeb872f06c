complete -c strigger -s M -l clusters -d 'This cluster, or a real Slurm that clusters.conf names' -r
complete -c strigger -l flags -d 'With PERM, the trigger stays once it has run' -r -f -a "PERM\t''"
complete -c strigger -s i -l id -d 'The trigger' -r
complete -c strigger -s j -l jobid -d 'The job' -r -f -a "(slotline complete jobs 2>/dev/null)"
complete -c strigger -s n -l node -d 'The nodes; by default all' -r
complete -c strigger -s o -l offset -d 'Run so long after the event, or before a time limit if it is negative' -r
complete -c strigger -s p -l program -d 'The program\'s whole path, and any arguments. The nodes or the job\'s id follow them' -r
complete -c strigger -l user -d 'Whose triggers' -r
complete -c strigger -l set -d 'Add a trigger; for the cluster\'s owner'
complete -c strigger -l get -d 'List the triggers that the other options pick'
complete -c strigger -l clear -d 'Remove the triggers that --id, --jobid or --user picks'
complete -c strigger -s d -l down -d 'When a node is set down'
complete -c strigger -s D -l drained -d 'When a draining node has no job left'
complete -c strigger -l draining -d 'When a node with jobs begins to drain'
complete -c strigger -s f -l fini -d 'When the job has ended'
complete -c strigger -s r -l reconfig -d 'When slurm.conf is loaded'
complete -c strigger -s R -l resume -d 'When a node that was down or drained is back in service'
complete -c strigger -s t -l time -d 'When the job reaches its time limit'
complete -c strigger -s u -l up -d 'When a node is no longer down'
complete -c strigger -s N -l noheader -d 'Leave the header out'
complete -c strigger -s Q -l quiet -d 'Say nothing if there is no such trigger to clear'
complete -c strigger -s v -l verbose -d 'There is no traffic with a daemon to report'
complete -c strigger -s a -l primary_slurmctld_failure -d 'There is no daemon'
complete -c strigger -s A -l primary_slurmctld_resumed_operation -d 'There is no daemon'
complete -c strigger -s b -l primary_slurmctld_resumed_control -d 'There is no daemon'
complete -c strigger -s B -l backup_slurmctld_failure -d 'There is no daemon'
complete -c strigger -s c -l backup_slurmctld_resumed_operation -d 'There is no daemon'
complete -c strigger -s C -l backup_slurmctld_assumed_control -d 'There is no daemon'
complete -c strigger -s e -l primary_slurmctld_acct_buffer_full -d 'There is no daemon'
complete -c strigger -s g -l primary_slurmdbd_failure -d 'There is no daemon'
complete -c strigger -s G -l primary_slurmdbd_resumed_operation -d 'There is no daemon'
complete -c strigger -s h -l primary_database_failure -d 'There is no daemon'
complete -c strigger -s H -l primary_database_resumed_operation -d 'There is no daemon'
complete -c strigger -l burst_buffer -d 'There are no burst buffers'
complete -c strigger -s F -l fail -d 'No node is ever FAILING: use --draining'
complete -c strigger -s I -l idle -d 'Power is not managed'
complete -c strigger -l help -d 'Describe every option'
complete -c strigger -l usage -d 'Show how the command is called'
complete -c strigger -s V -l version -d 'Print the release of Slurm that is followed'
