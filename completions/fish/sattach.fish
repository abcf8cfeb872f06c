complete -c sattach -l error-filter -d 'Show only this task\'s standard error' -r
complete -c sattach -l output-filter -d 'Show only this task\'s standard output' -r
complete -c sattach -l input-filter -d 'Input reaches tasks only through their srun' -r
complete -c sattach -s l -l label -d 'Start each line with its task\'s number'
complete -c sattach -l layout -d 'Say which tasks are on which node, and return'
complete -c sattach -s v -l verbose -d 'There is no traffic with a daemon to report'
complete -c sattach -s Q -l quiet -d 'There are no notes to leave out'
complete -c sattach -l pty -d 'Use srun --overlap --jobid=JOB --pty bash'
complete -c sattach -s h -l help -d 'Describe every option'
complete -c sattach -l usage -d 'Show how the command is called'
complete -c sattach -s V -l version -d 'Print the release of Slurm that is followed'
