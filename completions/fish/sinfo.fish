complete -c sinfo -l json -d 'Print JSON, in Slurm\'s schema v0.0.45' -r
complete -c sinfo -l yaml -d 'Print the same as YAML' -r
complete -c sinfo -s M -l clusters -d 'This cluster, or a real Slurm that clusters.conf names' -r
complete -c sinfo -s o -l format -d 'Columns by letter, such as "%.10P %N"' -r
complete -c sinfo -s O -l Format -d 'Columns by name, such as Partition:.10,NodeList' -r
complete -c sinfo -s i -l iterate -d 'List again after each interval' -r
complete -c sinfo -s n -l nodes -d 'Only these nodes' -r
complete -c sinfo -s p -l partition -d 'Only these partitions' -r -f -a "(slotline complete partitions 2>/dev/null)"
complete -c sinfo -s S -l sort -d 'Sort by these columns, such as #P,-t' -r
complete -c sinfo -s t -l states -d 'Only nodes in these states, such as idle,mixed' -r
complete -c sinfo -s a -l all -d 'Include hidden partitions'
complete -c sinfo -l hide -d 'Leave hidden partitions out, which is the default'
complete -c sinfo -s h -l noheader -d 'Leave the header out'
complete -c sinfo -s d -l dead -d 'Only nodes that do not respond, of which there are none'
complete -c sinfo -s e -l exact -d 'Keep nodes of different sizes on separate lines'
complete -c sinfo -s R -l list-reasons -d 'Say why nodes are down or drained'
complete -c sinfo -s l -l long -d 'Print more columns'
complete -c sinfo -s N -l Node -d 'Give each node a line for each of its partitions'
complete -c sinfo -s T -l reservation -d 'List reservations instead'
complete -c sinfo -s s -l summarize -d 'Give each partition one line'
complete -c sinfo -l federation -d 'There is one cluster, and no federation'
complete -c sinfo -l local -d 'There is one cluster, and no federation'
complete -c sinfo -l sibling -d 'There is one cluster, and no federation'
complete -c sinfo -s v -l verbose -d 'There is no traffic with a daemon to report'
complete -c sinfo -s F -l future -d 'No node is a future one'
complete -c sinfo -l noconvert -d 'Sizes are always in mebibytes'
complete -c sinfo -s r -l responding -d 'Every node responds'
complete -c sinfo -l help -d 'Describe every option'
complete -c sinfo -l usage -d 'Show how the command is called'
complete -c sinfo -s V -l version -d 'Print the release of Slurm that is followed'
