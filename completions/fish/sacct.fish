complete -c sacct -l json -d 'Print JSON, in Slurm\'s schema v0.0.45' -r
complete -c sacct -l yaml -d 'Print the same as YAML' -r
complete -c sacct -s A -l accounts -d 'Only jobs of these accounts' -r -f -a "(slotline complete accounts 2>/dev/null)"
complete -c sacct -s x -l associations -d 'Only jobs that ran under the associations with these ids' -r
complete -c sacct -l whole-hetjob -d 'List all of a heterogeneous job for the id of any component, or only that component' -r -f -a "true\t''
false\t''"
complete -c sacct -s C -l constraints -d 'Only jobs that asked for these features' -r
complete -c sacct -s E -l endtime -d 'The end of the window; by default now' -r
complete -c sacct -s F -l flags -d 'Only jobs that were started so: SchedMain or SchedBackfill' -r
complete -c sacct -s g -l group -d 'Only jobs of these groups' -r
complete -c sacct -s j -l jobs -d 'Only these jobs or steps, whenever they ran' -r -f -a "(slotline complete jobs 2>/dev/null)"
complete -c sacct -l name -d 'Only jobs with these names' -r
complete -c sacct -s I -l ncpus -d 'Only jobs with so many CPUs' -r
complete -c sacct -s i -l nnodes -d 'Only jobs with so many nodes' -r
complete -c sacct -s N -l nodelist -d 'Only jobs that ran on any of these nodes' -r -f -a "(slotline complete nodes 2>/dev/null)"
complete -c sacct -s r -l partition -d 'Only jobs in these partitions' -r -f -a "(slotline complete partitions 2>/dev/null)"
complete -c sacct -s q -l qos -d 'Only jobs under these QOSes' -r -f -a "(slotline complete qoses 2>/dev/null)"
complete -c sacct -s S -l starttime -d 'The start of the window; by default midnight, or now with --state' -r
complete -c sacct -s s -l state -d 'Only jobs that were in these states during the window' -r
complete -c sacct -s K -l timelimit-max -d 'Only jobs whose time limit is at most this' -r
complete -c sacct -s k -l timelimit-min -d 'Only jobs with this time limit, or with --timelimit-max at least this' -r
complete -c sacct -s u -l user -d 'Only jobs of these users; by default your own, unless you are root' -r
complete -c sacct -s W -l wckeys -d 'Only jobs with these labels' -r
complete -c sacct -s M -l clusters -d 'This cluster, or a real Slurm that clusters.conf names' -r
complete -c sacct -l delimiter -d 'Use this in place of | in parsable output' -r
complete -c sacct -s o -l format -d 'Columns by name, such as JobID,JobName%30,MaxRSS' -r
complete -c sacct -l units -d 'Print sizes in K, M, G, T or P' -r
complete -c sacct -s f -l file -d 'There is no log of completions but the accounting records' -r
complete -c sacct -s R -l reason -d 'Why a job waited is not recorded' -r
complete -c sacct -s X -l allocations -d 'Leave the steps out'
complete -c sacct -s a -l allusers -d 'Everyone\'s jobs'
complete -c sacct -s D -l duplicates -d 'Also list the attempts that a requeue ended'
complete -c sacct -s n -l noheader -d 'Leave the header out'
complete -c sacct -s p -l parsable -d 'Put | after each value, instead of aligning them'
complete -c sacct -s P -l parsable2 -d 'Put | between the values, instead of aligning them'
complete -c sacct -l array -d 'Give each task of an array its own line'
complete -c sacct -s B -l batch-script -d 'Print the script of each job that --jobs names'
complete -c sacct -s b -l brief -d 'Print only the id, state and exit code'
complete -c sacct -l env-vars -d 'Print the environment of each job that --jobs names'
complete -c sacct -l expand-patterns -d 'Fill in the patterns of StdIn, StdOut and StdErr'
complete -c sacct -s e -l helpformat -d 'List the names of the columns'
complete -c sacct -s l -l long -d 'Print most of the columns'
complete -c sacct -l noconvert -d 'Print sizes in the units that they are kept in'
complete -c sacct -s T -l truncate -d 'Cut times to fit between --starttime and --endtime'
complete -c sacct -l federation -d 'There is one cluster, and no federation'
complete -c sacct -l local -d 'There is one cluster, and no federation'
complete -c sacct -l sibling -d 'There is one cluster, and no federation'
complete -c sacct -s v -l verbose -d 'There is no traffic with a daemon to report'
complete -c sacct -s L -l allclusters -d 'There is one cluster'
complete -c sacct -l use-local-uid -d 'All users are local'
complete -c sacct -s c -l completion -d 'There is no log of completions but the accounting records'
complete -c sacct -s h -l help -d 'Describe every option'
complete -c sacct -l usage -d 'Show how the command is called'
complete -c sacct -s V -l version -d 'Print the release of Slurm that is followed'
