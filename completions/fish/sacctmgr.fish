complete -c sacctmgr -l json -d 'Print JSON, in Slurm\'s schema v0.0.45' -r
complete -c sacctmgr -l yaml -d 'Print the same as YAML' -r
complete -c sacctmgr -s n -l noheader -d 'Leave the header out'
complete -c sacctmgr -s p -l parsable -d 'Put | after each value, instead of aligning them'
complete -c sacctmgr -s P -l parsable2 -d 'Put | between the values, instead of aligning them'
complete -c sacctmgr -s s -l associations -d 'List each account or user with its associations'
complete -c sacctmgr -s i -l immediate -d 'Make changes without asking'
complete -c sacctmgr -s Q -l quiet -d 'Leave out the notes on what a dump holds that has no effect here'
complete -c sacctmgr -s r -l readonly -d 'Refuse to make changes'
complete -c sacctmgr -s v -l verbose -d 'There is no traffic with a daemon to report'
complete -c sacctmgr -s h -l help -d 'Describe every option'
complete -c sacctmgr -l usage -d 'Show how the command is called'
complete -c sacctmgr -s V -l version -d 'Print the release of Slurm that is followed'
complete -c sacctmgr -f -a "show add modify delete dump load account user association qos coordinator cluster tres event transaction job where set (slotline complete accounts 2>/dev/null) (slotline complete qoses 2>/dev/null)"
