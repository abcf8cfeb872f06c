//! PMIx for a step's ranks, or else a way to learn that they needed it.

use std::ffi::OsString;
use std::io;
use std::net::{Ipv4Addr, TcpListener};
use std::os::fd::{AsFd, BorrowedFd};
use std::path::Path;

use slotline_runtime::pmix::{LIBRARY, Libpmix, PmixServer};
use tempfile::TempDir;

pub(super) type Variables = Vec<(OsString, OsString)>;

pub(super) enum Pmix {
    Served {
        server: PmixServer,
        _folder: TempDir,
    },
    /// Most steps never ask, and must run all the same. But a rank that finds no server takes itself
    /// for a world of one, so each is pointed to a port that never answers.
    Unavailable {
        cause: io::Error,
        port: TcpListener,
    },
}

/// The system's, or else the one that came with a conda environment's MPI.
pub(super) fn library() -> io::Result<Libpmix> {
    Libpmix::load(LIBRARY.as_ref()).or_else(|error| {
        let prefix = std::env::var_os("CONDA_PREFIX");
        let own =
            prefix.map(|it| Path::new(&it).join("lib").join(LIBRARY)).filter(|it| it.exists());
        own.map_or(Err(error), |path| Libpmix::load(&path))
    })
}

impl Pmix {
    /// Also gives the variables of each rank.
    pub(super) fn serve(namespace: &str, size: u32) -> io::Result<(Self, Vec<Variables>)> {
        let (library, folder) = (library()?, TempDir::with_prefix("slotline-pmix-")?);
        let server = PmixServer::start(library, namespace.into(), size, folder.path())?;
        let variables =
            (0..size).map(|rank| server.register_rank(rank)).collect::<Result<_, _>>()?;
        Ok((Self::Served { server, _folder: folder }, variables))
    }

    pub(super) fn unavailable(
        cause: io::Error,
        namespace: &str,
        size: u32,
    ) -> io::Result<(Self, Vec<Variables>)> {
        let port = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
        let address = format!("srun.0;tcp4://{}", port.local_addr()?);
        let variables = |rank: u32| {
            let own = [
                ("PMIX_NAMESPACE", namespace),
                ("PMIX_RANK", &rank.to_string()),
                // Every version since 2.1 falls back on this name.
                ("PMIX_SERVER_URI21", &address),
            ];
            own.map(|(name, value)| (name.into(), value.into())).into()
        };
        Ok((Self::Unavailable { cause, port }, (0..size).map(variables).collect()))
    }

    /// Readable once the step cannot go on.
    pub(super) fn descriptor(&self) -> BorrowedFd<'_> {
        match self {
            Self::Served { server, .. } => server.aborts.as_fd(),
            Self::Unavailable { port, .. } => port.as_fd(),
        }
    }

    /// Why it cannot, unless a rank has said so itself.
    pub(super) fn complaint(&self) -> Option<String> {
        let Self::Unavailable { cause, .. } = self else { return None };
        Some(format!(
            "the tasks need PMIx, which is not available: {cause}. \
             Install libpmix, or start the ranks with mpirun"
        ))
    }

    pub(super) fn is_connected(&self, rank: u32) -> bool {
        matches!(self, Self::Served { server, .. } if server.is_connected(rank))
    }
}
