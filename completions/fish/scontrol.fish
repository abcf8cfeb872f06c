complete -c scontrol -l json -d 'Print JSON, in Slurm\'s schema v0.0.45' -r
complete -c scontrol -l yaml -d 'Print the same as YAML' -r
complete -c scontrol -s M -l clusters -d 'This cluster, or a real Slurm that clusters.conf names' -r
complete -c scontrol -s u -l uid -d 'A request is made as whoever types it' -r
complete -c scontrol -s a -l all -d 'Include hidden partitions and their jobs'
complete -c scontrol -s d -l details -d 'Say what a job has on each node, and which devices are in use'
complete -c scontrol -l hide -d 'Leave hidden partitions out, which is the default'
complete -c scontrol -s o -l oneliner -d 'Put each record on one line'
complete -c scontrol -s Q -l quiet -d 'Say nothing of what is not found'
complete -c scontrol -l federation -d 'There is one cluster, and no federation'
complete -c scontrol -l local -d 'There is one cluster, and no federation'
complete -c scontrol -l sibling -d 'There is one cluster, and no federation'
complete -c scontrol -s v -l verbose -d 'There is no traffic with a daemon to report'
complete -c scontrol -s F -l future -d 'No node is a future one'
complete -c scontrol -s h -l help -d 'Describe every option'
complete -c scontrol -l usage -d 'Show how the command is called'
complete -c scontrol -s V -l version -d 'Print the release of Slurm that is followed'
complete -c scontrol -f -a "show update create delete hold release requeue suspend resume top why write notify listpids pidinfo reconfigure job step node partition reservation licenses config hostnames (slotline complete jobs 2>/dev/null)"
