//! A command's connection to its cluster.

use std::io;
use std::os::fd::BorrowedFd;
use std::time::{Duration, Instant};

use slotline_controller::host::{Channel, Client};
use slotline_formats::exit::EarlyExit;
use slotline_formats::stderr;
use slotline_model::{Job, Signal};
use slotline_protocol::supervisor::{StepRefusal, SupervisorReply, SupervisorRequest};
use slotline_protocol::{Call, DescribeCluster, Refusal};
use slotline_runtime::processes::Mark;
use slotline_runtime::{logind, signals};
use slotline_syntax::items;

const SUPERVISOR_TIMEOUT: Duration = Duration::from_secs(10);

pub(crate) struct Connection {
    pub(crate) client: Client,
    outlasted: Option<Signal>,
}

impl Connection {
    /// `clusters` is the value of `-M`, which must name this cluster or be `all`.
    pub(crate) fn open(clusters: Option<&str>) -> Result<Self, EarlyExit> {
        let mut connection = Self { client: Client::connect()?, outlasted: None };
        let Some(list) = clusters.filter(|list| !["all", "-1"].contains(list)) else {
            return Ok(connection);
        };
        let ours = connection.call(DescribeCluster)?.header.config.cluster_name;
        match items(list).find(|name| !name.eq_ignore_ascii_case(&ours)) {
            None => Ok(connection),
            Some(name) => Err(EarlyExit::error(format_args!(
                "No cluster '{name}' known by database.\n\
                 This one is '{ours}'. Another is named alone, and must be in clusters.conf."
            ))),
        }
    }

    /// For a command that exits once it has its answer. From inside a job, a change may bring this
    /// signal on the command itself, as when a job requeues itself. Slurm's commands are gone by
    /// then, and submitit fails the job if scontrol does not succeed.
    pub(crate) fn outlasting(self, signal: Option<Signal>) -> Self {
        Self { outlasted: signal, ..self }
    }

    pub(crate) fn call<C: Call>(&mut self, call: C) -> Result<C::Reply, Refusal> {
        let outlasted = self.outlasted.filter(|_| C::WRITES && Mark::current().is_some());
        outlasted.into_iter().for_each(signals::block);
        let reply = self.client.call(call);
        self.client.notices().iter().for_each(stderr::hint);
        self.client.messages.drain(..).for_each(|text| text.lines().for_each(stderr::info));
        if let Err(Refusal::JobSubmit { messages, .. }) = &reply {
            messages.iter().flat_map(|text| text.lines()).for_each(stderr::error);
        }
        reply
    }

    /// For a command that is about to exit, which closes the store sooner than SQLite does.
    pub(crate) fn leave_open(self) {
        std::mem::forget(self);
    }

    /// Slurm has no such warning. It is given off a terminal too, since work would be lost.
    pub(crate) fn warn_of_logout(&self) {
        let shared = self.client.state_dir().is_some_and(|it| it.socket.is_some());
        if let Some(risk) = logind::logout_risk(shared) {
            let (consequence, remedy) = (risk.consequence(), risk.remedy(shared));
            stderr::warning(format_args!("{consequence}. To prevent that: {remedy}"));
        }
    }

    /// One question to a job's supervisor. None if the job no longer has one.
    pub(crate) fn ask_supervisor(
        &self,
        job: &Job,
        request: &SupervisorRequest,
    ) -> Result<Option<SupervisorReply>, Refusal> {
        self.ask_supervisor_with(job, request, &[])
    }

    pub(crate) fn ask_supervisor_with(
        &self,
        job: &Job,
        request: &SupervisorRequest,
        passed: &[BorrowedFd],
    ) -> Result<Option<SupervisorReply>, Refusal> {
        if job.supervisor().is_none() || job.ended.is_some() {
            return Ok(None);
        }
        let deadline = Some(Instant::now() + SUPERVISOR_TIMEOUT);
        let reply = self.to_supervisor(job).and_then(|mut channel| {
            // A supervisor that hangs up has first said why.
            let sent = channel.send(request, passed, deadline);
            channel.receive(deadline).map_err(|error| sent.err().unwrap_or(error))
        });
        match reply {
            Ok(SupervisorReply::Refused(StepRefusal::JobEnded)) => Ok(None),
            Ok(SupervisorReply::Refused(_)) => Err(Refusal::Denied),
            Ok(reply) => Ok(Some(reply)),
            Err(error) if error.kind() == io::ErrorKind::PermissionDenied => Err(Refusal::Denied),
            Err(error) => {
                Err(Refusal::Fault(format!("cannot ask the supervisor of job {}: {error}", job.id)))
            }
        }
    }

    /// Connects to the supervisor that runs a job.
    pub(crate) fn to_supervisor(&self, job: &Job) -> io::Result<Channel> {
        let found = self.client.state_dir().zip(job.supervisor());
        let (state_dir, supervisor) =
            found.ok_or_else(|| io::Error::other("the job has no supervisor"))?;
        state_dir.connect_patiently(supervisor)
    }
}
