complete -c sprio -s M -l clusters -d 'This cluster, or a real Slurm that clusters.conf names' -r
complete -c sprio -s o -l format -d 'Columns by letter, such as "%.8i %.10Y %.10F"' -r
complete -c sprio -s j -l jobs -d 'Only these jobs' -r -f -a "(slotline complete jobs 2>/dev/null)"
complete -c sprio -s p -l partition -d 'Only jobs in these partitions' -r -f -a "(slotline complete partitions 2>/dev/null)"
complete -c sprio -s S -l sort -d 'Sort by these columns, such as -y,i' -r
complete -c sprio -s u -l user -d 'Only jobs of these users' -r
complete -c sprio -s l -l long -d 'Print every factor, the user, the account and the nice value'
complete -c sprio -s h -l noheader -d 'Leave the header out'
complete -c sprio -s n -l norm -d 'Print each factor before it is weighted'
complete -c sprio -s w -l weights -d 'Print the weights instead'
complete -c sprio -l federation -d 'There is one cluster, and no federation'
complete -c sprio -l local -d 'There is one cluster, and no federation'
complete -c sprio -l sibling -d 'There is one cluster, and no federation'
complete -c sprio -s v -l verbose -d 'There is no traffic with a daemon to report'
complete -c sprio -l help -d 'Describe every option'
complete -c sprio -l usage -d 'Show how the command is called'
complete -c sprio -s V -l version -d 'Print the release of Slurm that is followed'
