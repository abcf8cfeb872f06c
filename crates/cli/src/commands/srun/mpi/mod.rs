//! `--mpi`: how a step's ranks find each other.
//!
//! MPICH and its relatives speak PMI, and Open MPI speaks PMIx. srun cannot tell which a program will
//! ask for, so by default a step of several tasks is offered both.

mod pmi;
mod pmix;

use std::io;
use std::ops::ControlFlow;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};

use slotline_formats::exit::EarlyExit;
use slotline_formats::output::print_line;
use slotline_model::{MpiType, RawText};
use slotline_syntax::mpi;

use self::pmi::PmiServer;
use self::pmix::{Pmix, Variables};

/// What `--mpi` says. `list` ends srun.
pub(super) fn requested(word: &str) -> Result<MpiType, EarlyExit> {
    if word == "list" {
        let pmix = pmix::library().map_or("", |_| "\n\tpmix");
        print_line(format_args!("MPI plugin types are...\n\tnone\n\tpmi2{pmix}"))?;
        return Err(EarlyExit::silent(0));
    }
    let invalid = |_| format!("Invalid MPI type '{word}': use pmix, pmi2 or none");
    let kind = mpi::parse(word).map_err(invalid).map_err(EarlyExit::error)?;
    if kind == MpiType::Pmix {
        pmix::library().map_err(|cause| EarlyExit::error(format_args!("--mpi={word}: {cause}")))?;
    }
    Ok(kind)
}

#[derive(Default)]
pub(super) struct MpiServers {
    pmi: Option<PmiServer>,
    pmix: Option<Pmix>,
    /// For each rank, the variables that lead it to PMIx.
    variables: Vec<Variables>,
    aborted: bool,
}

/// A descriptor that has something to be read.
#[derive(Clone, Copy)]
pub(super) enum Source {
    Pmi(usize),
    Pmix,
}

impl MpiServers {
    /// `kind` is None where nobody has chosen one.
    pub(super) fn start(kind: Option<MpiType>, step: String, size: u32) -> io::Result<Self> {
        let with_pmix = match kind {
            Some(MpiType::None) => return Ok(Self::default()),
            None if size == 1 => return Ok(Self::default()),
            Some(MpiType::Pmi2) => false,
            Some(MpiType::Pmix) | None => true,
        };
        // Open MPI names its shared memory by this, and another cluster may have the same step.
        let namespace = format!("slotline.{step}.{}", std::process::id());
        let served = with_pmix.then(|| {
            Pmix::serve(&namespace, size).or_else(|it| Pmix::unavailable(it, &namespace, size))
        });
        let (pmix, variables) = served.transpose()?.unzip();
        let (pmi, variables) = (Some(PmiServer::new(step, size)), variables.unwrap_or_default());
        Ok(Self { pmi, pmix, variables, aborted: false })
    }

    /// The next rank's end of its socket for PMI.
    pub(super) fn next_socket(&mut self) -> io::Result<Option<OwnedFd>> {
        self.pmi.as_mut().map(PmiServer::add_rank).transpose()
    }

    pub(super) fn take_variables(&mut self, rank: u32) -> Vec<(RawText, RawText)> {
        let own = self.variables.get_mut(rank as usize).map(std::mem::take).unwrap_or_default();
        own.into_iter().map(|(name, value)| (name.into(), value.into())).collect()
    }

    pub(super) fn descriptors(&self) -> impl Iterator<Item = (Source, BorrowedFd<'_>)> {
        let sockets = self.pmi.iter().flat_map(PmiServer::sockets);
        let pmix = self.pmix.iter().filter(|_| !self.aborted);
        let pmix = pmix.map(|it| (Source::Pmix, it.descriptor()));
        sockets.map(|(rank, socket)| (Source::Pmi(rank), socket.as_fd())).chain(pmix)
    }

    /// Breaks if the step is to be ended.
    pub(super) fn serve(&mut self, source: Source, error: impl Fn(String)) -> ControlFlow<()> {
        if let (Source::Pmi(rank), Some(server)) = (source, &mut self.pmi) {
            let flow = server.receive(rank);
            server.errors.drain(..).for_each(error);
            return flow;
        }
        self.aborted = true;
        self.pmix.iter().flat_map(Pmix::complaint).for_each(error);
        ControlFlow::Break(())
    }

    /// Whether a task has initialised MPI and not finalised it, so that the others may wait for it.
    pub(super) fn is_connected(&self, rank: u32) -> bool {
        self.pmi.as_ref().is_some_and(|it| it.is_connected(rank))
            || self.pmix.as_ref().is_some_and(|it| it.is_connected(rank))
    }
}
