complete -c sbcast -s j -l jobid -d 'The job; by default the one that this runs in' -r -f -a "(slotline complete jobs 2>/dev/null)"
complete -c sbcast -s C -l compress -d 'There is no network between nodes' -r
complete -c sbcast -l exclude -d 'The libraries are already on every node' -r -f -a "(slotline complete nodes 2>/dev/null)"
complete -c sbcast -s F -l fanout -d 'There is no network between nodes' -r
complete -c sbcast -l send-libs -d 'The libraries are already on every node' -r
complete -c sbcast -s s -l size -d 'There is no network between nodes' -r
complete -c sbcast -s t -l timeout -d 'There is no network between nodes' -r
complete -c sbcast -l treewidth -d 'There is no network between nodes' -r
complete -c sbcast -s f -l force -d 'Replace a file that exists'
complete -c sbcast -s p -l preserve -d 'Keep the file\'s times, as well as its mode'
complete -c sbcast -s v -l verbose -d 'There is no traffic with a daemon to report'
complete -c sbcast -s h -l help -d 'Describe every option'
complete -c sbcast -l usage -d 'Show how the command is called'
complete -c sbcast -s V -l version -d 'Print the release of Slurm that is followed'
