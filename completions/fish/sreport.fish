complete -c sreport -s M -l clusters -d 'This cluster, or a real Slurm that clusters.conf names' -r
complete -c sreport -s t -l time -d 'seconds, minutes, hours or percent; or secper, minper or hourper for both' -r
complete -c sreport -s T -l tres -d 'The resources to report, such as cpu,gres/gpu, or ALL; by default CPUs' -r
complete -c sreport -s n -l noheader -d 'Leave the header out'
complete -c sreport -s p -l parsable -d 'Put | after each value, instead of aligning them'
complete -c sreport -s P -l parsable2 -d 'Put | between the values, instead of aligning them'
complete -c sreport -l federation -d 'There is one cluster, and no federation'
complete -c sreport -l local -d 'There is one cluster, and no federation'
complete -c sreport -l sibling -d 'There is one cluster, and no federation'
complete -c sreport -s v -l verbose -d 'There is no traffic with a daemon to report'
complete -c sreport -s a -l all_clusters -d 'There is one cluster'
complete -c sreport -s Q -l quiet -d 'There are no warnings to leave out'
complete -c sreport -s h -l help -d 'Describe every option'
complete -c sreport -l usage -d 'Show how the command is called'
complete -c sreport -s V -l version -d 'Print the release of Slurm that is followed'
complete -c sreport -f -a "cluster user job reservation Utilization AccountUtilizationByUser UserUtilizationByAccount TopUsage SizesByAccount"
