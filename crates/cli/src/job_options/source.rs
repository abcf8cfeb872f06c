//! Which command an option is given to, and where it was found.

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Submitter {
    #[default]
    Sbatch,
    Srun,
    Salloc,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Source {
    Directive,
    Variable,
    Flag,
}
