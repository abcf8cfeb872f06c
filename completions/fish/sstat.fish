complete -c sstat -s o -l format -d 'Columns by name, such as JobID,MaxRSS,AveCPU' -r
complete -c sstat -s j -l jobs -d 'Jobs or steps, such as 7,8.batch' -r -f -a "(slotline complete jobs 2>/dev/null)"
complete -c sstat -s n -l noheader -d 'Leave the header out'
complete -c sstat -s p -l parsable -d 'Put | after each value, instead of aligning them'
complete -c sstat -s P -l parsable2 -d 'Put | between the values, instead of aligning them'
complete -c sstat -s a -l allsteps -d 'Show every step of a job, and not only its first'
complete -c sstat -s e -l helpformat -d 'List the names of the columns'
complete -c sstat -l noconvert -d 'Print sizes in the units that they are kept in'
complete -c sstat -s v -l verbose -d 'There is no traffic with a daemon to report'
complete -c sstat -s i -l pidformat -d 'Use ps: the tasks are on this host'
complete -c sstat -s h -l help -d 'Describe every option'
complete -c sstat -l usage -d 'Show how the command is called'
complete -c sstat -s V -l version -d 'Print the release of Slurm that is followed'
