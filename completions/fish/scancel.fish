complete -c scancel -s A -l account -d 'Only jobs of this account' -r -f -a "(slotline complete accounts 2>/dev/null)"
complete -c scancel -s M -l clusters -d 'This cluster, or a real Slurm that clusters.conf names' -r
complete -c scancel -s n -l name -d 'Only jobs with this name' -r
complete -c scancel -s w -l nodelist -d 'Only jobs on any of these nodes' -r -f -a "(slotline complete nodes 2>/dev/null)"
complete -c scancel -s p -l partition -d 'Only jobs in this partition' -r -f -a "(slotline complete partitions 2>/dev/null)"
complete -c scancel -s q -l qos -d 'Only jobs under this QOS' -r -f -a "(slotline complete qoses 2>/dev/null)"
complete -c scancel -s R -l reservation -d 'Only jobs in this reservation' -r -f -a "(slotline complete reservations 2>/dev/null)"
complete -c scancel -s s -l signal -d 'Send this signal, instead of cancelling' -r
complete -c scancel -s t -l state -d 'Only jobs in this state, such as PENDING, RUNNING or SUSPENDED' -r
complete -c scancel -s u -l user -d 'Only jobs of this user' -r
complete -c scancel -l wckey -d 'Only jobs with this label' -r
complete -c scancel -l sibling -d 'There is one cluster' -r
complete -c scancel -s b -l batch -d 'Signal only the batch script\'s shell'
complete -c scancel -s f -l full -d 'Signal the batch script and the steps'
complete -c scancel -s i -l interactive -d 'Ask about each job first'
complete -c scancel -l me -d 'Only your own jobs'
complete -c scancel -s Q -l quiet -d 'Say nothing of jobs that are unknown or have ended'
complete -c scancel -s v -l verbose -d 'Report on each job'
complete -c scancel -l ctld -d 'Every request goes the same way'
complete -c scancel -s H -l hurry -d 'There are no burst buffers'
complete -c scancel -s h -l help -d 'Describe every option'
complete -c scancel -l usage -d 'Show how the command is called'
complete -c scancel -s V -l version -d 'Print the release of Slurm that is followed'
complete -c scancel -f -a "(slotline complete jobs 2>/dev/null)"
