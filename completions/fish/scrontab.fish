complete -c scrontab -s u -l user -d 'Whose table to list or remove' -r
complete -c scrontab -s e -l edit -d 'Change the table in VISUAL or EDITOR, which is the default'
complete -c scrontab -s l -l list -d 'Print the table'
complete -c scrontab -s r -l remove -d 'Remove the table, and cancel its waiting jobs'
complete -c scrontab -s h -l help -d 'Describe every option'
complete -c scrontab -l usage -d 'Show how the command is called'
complete -c scrontab -s V -l version -d 'Print the release of Slurm that is followed'
