complete -c seff -s h -l help -d 'Describe every option'
complete -c seff -l usage -d 'Show how the command is called'
complete -c seff -s V -l version -d 'Print the release of Slurm that is followed'
complete -c seff -f -a "(slotline complete jobs 2>/dev/null)"
