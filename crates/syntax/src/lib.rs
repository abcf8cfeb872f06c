//! Slurm's little languages, read and written.
