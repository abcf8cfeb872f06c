//! Slurm's commands for one host, with no daemon.
