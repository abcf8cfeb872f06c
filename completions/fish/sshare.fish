complete -c sshare -l json -d 'Print JSON, in Slurm\'s schema v0.0.45' -r
complete -c sshare -l yaml -d 'Print the same as YAML' -r
complete -c sshare -s A -l accounts -d 'Only these accounts' -r -f -a "(slotline complete accounts 2>/dev/null)"
complete -c sshare -s M -l clusters -d 'This cluster, or a real Slurm that clusters.conf names' -r
complete -c sshare -s o -l format -d 'Columns by name, such as Account,User%20,LevelFS' -r
complete -c sshare -s u -l users -d 'These users, and not you' -r
complete -c sshare -s n -l noheader -d 'Leave the header out'
complete -c sshare -s p -l parsable -d 'Put | after each value, instead of aligning them'
complete -c sshare -s P -l parsable2 -d 'Put | between the values, instead of aligning them'
complete -c sshare -s a -l all -d 'All users, and not only you'
complete -c sshare -s e -l helpformat -d 'List the names of the columns'
complete -c sshare -s l -l long -d 'Print more columns'
complete -c sshare -s m -l partition -d 'Print the partition of each association'
complete -c sshare -s U -l Users -d 'Leave the accounts\' own rows out'
complete -c sshare -s v -l verbose -d 'There is no traffic with a daemon to report'
complete -c sshare -s h -l help -d 'Describe every option'
complete -c sshare -l usage -d 'Show how the command is called'
complete -c sshare -s V -l version -d 'Print the release of Slurm that is followed'
