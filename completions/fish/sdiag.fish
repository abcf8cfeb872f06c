complete -c sdiag -l json -d 'Print JSON, in Slurm\'s schema v0.0.45' -r
complete -c sdiag -l yaml -d 'Print the same as YAML' -r
complete -c sdiag -s M -l clusters -d 'This cluster, or a real Slurm that clusters.conf names' -r
complete -c sdiag -s a -l all -d 'Print the counts, which is the default'
complete -c sdiag -s r -l reset -d 'Count from now; for operators'
complete -c sdiag -s i -l sort-by-id -d 'There are no remote procedure calls to list'
complete -c sdiag -s t -l sort-by-time -d 'There are no remote procedure calls to list'
complete -c sdiag -s T -l sort-by-time2 -d 'There are no remote procedure calls to list'
complete -c sdiag -l no-trunc -d 'There are no remote procedure calls to list'
complete -c sdiag -s h -l help -d 'Describe every option'
complete -c sdiag -l usage -d 'Show how the command is called'
complete -c sdiag -s V -l version -d 'Print the release of Slurm that is followed'
