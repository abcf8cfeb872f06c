complete -c squeue -l json -d 'Print JSON, in Slurm\'s schema v0.0.45' -r
complete -c squeue -l yaml -d 'Print the same as YAML' -r
complete -c squeue -s M -l clusters -d 'This cluster, or a real Slurm that clusters.conf names' -r
complete -c squeue -s o -l format -d 'Columns by letter, such as "%.10P %N"' -r
complete -c squeue -s O -l Format -d 'Columns by name, such as Partition:.10,NodeList' -r
complete -c squeue -s i -l iterate -d 'List again after each interval' -r
complete -c squeue -s A -l account -d 'Only jobs of these accounts' -r -f -a "(slotline complete accounts 2>/dev/null)"
complete -c squeue -s j -l jobs -d 'Only these jobs' -r -f -a "(slotline complete jobs 2>/dev/null)"
complete -c squeue -s L -l licenses -d 'Only jobs that ask for these licenses' -r
complete -c squeue -s n -l name -d 'Only jobs with these names' -r
complete -c squeue -s w -l nodelist -d 'Only jobs on any of these nodes' -r -f -a "(slotline complete nodes 2>/dev/null)"
complete -c squeue -s p -l partition -d 'Only jobs in these partitions' -r -f -a "(slotline complete partitions 2>/dev/null)"
complete -c squeue -s q -l qos -d 'Only jobs under these QOSes' -r -f -a "(slotline complete qoses 2>/dev/null)"
complete -c squeue -s R -l reservation -d 'Only jobs in this reservation' -r -f -a "(slotline complete reservations 2>/dev/null)"
complete -c squeue -s S -l sort -d 'Sort by these columns, such as P,t,-p' -r
complete -c squeue -s t -l states -d 'Only jobs in these states, or all' -r
complete -c squeue -s s -l steps -d 'List running steps instead of jobs' -r
complete -c squeue -s u -l user -d 'Only jobs of these users' -r
complete -c squeue -s a -l all -d 'Include hidden partitions'
complete -c squeue -l hide -d 'Leave hidden partitions out, which is the default'
complete -c squeue -s h -l noheader -d 'Leave the header out'
complete -c squeue -s r -l array -d 'Give each task of an array its own line'
complete -c squeue -s l -l long -d 'Add the time limit, and spell states out'
complete -c squeue -l me -d 'Only your own jobs'
complete -c squeue -l noconvert -d 'Print sizes in mebibytes'
complete -c squeue -s P -l priority -d 'List a waiting job once for each of its partitions'
complete -c squeue -l start -d 'List waiting jobs with their planned starts'
complete -c squeue -l federation -d 'There is one cluster, and no federation'
complete -c squeue -l local -d 'There is one cluster, and no federation'
complete -c squeue -l sibling -d 'There is one cluster, and no federation'
complete -c squeue -s v -l verbose -d 'There is no traffic with a daemon to report'
complete -c squeue -l array-unique -d 'Waiting tasks always share a line'
complete -c squeue -l expand-patterns -d 'File names are always expanded'
complete -c squeue -l only-job-state -d 'Every field is as quick to fetch'
complete -c squeue -l help -d 'Describe every option'
complete -c squeue -l usage -d 'Show how the command is called'
complete -c squeue -s V -l version -d 'Print the release of Slurm that is followed'
