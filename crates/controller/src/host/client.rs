//! A command's way to its cluster, personal or shared.

use std::io;
use std::os::unix::net::UnixStream;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use slotline_model::{Job, JobId, JobRef, Status};
use slotline_protocol::{Call, JobFilter, ListHistory, ListJobs, Refusal, Request, Response};
use slotline_runtime::descriptors::{self, Interest};
use slotline_runtime::wake_pipe::WakePipe;

use super::channel::Channel;
use super::location::Location;
use super::proxy;
use super::serve::Reply;
use super::service::Service;
use super::state_dir::StateDir;

/// How long a waiting command tries to get an answer while Slotline is being upgraded.
const UPGRADE_TIMEOUT: Duration = Duration::from_secs(120);
const RETRY_DELAY: Duration = Duration::from_millis(250);

pub struct Client {
    transport: Transport,
    /// Of a shared cluster it is known after the first call.
    state_dir: Option<StateDir>,
    wake_pipe: Option<WakePipe>,
    /// It waits for jobs that it has no pipe for.
    patient: bool,
    notices: Vec<String>,
    /// What job_submit.lua has said to the user.
    pub messages: Vec<String>,
}

enum Transport {
    Direct(Box<Service>),
    Socket(PathBuf),
}

impl Client {
    /// How long a waiting command relies on being woken, since the waker may have been killed.
    pub const POLL_PERIOD: Duration = Duration::from_secs(5);

    pub fn connect() -> Result<Self, Refusal> {
        let (transport, state_dir) = match Location::find()? {
            Location::Shared(socket) => (Transport::Socket(socket), None),
            Location::Personal(state_dir, settings) => (
                Transport::Direct(Box::new(Service::open(state_dir.clone(), settings)?)),
                Some(state_dir),
            ),
        };
        Ok(Self {
            transport,
            state_dir,
            wake_pipe: None,
            patient: false,
            notices: Vec::new(),
            messages: Vec::new(),
        })
    }

    pub fn call<C: Call>(&mut self, call: C) -> Result<C::Reply, Refusal> {
        let waits = self.wake_pipe.is_some() || (self.patient && self.state_dir.is_some());
        let response = match waits {
            true => self.exchange_while_waiting(&call.into())?,
            false => self.exchange(call.into())?,
        };
        C::reply(response).ok_or_else(|| Refusal::Fault("the answer was to another request".into()))
    }

    /// For a command that only reads, and goes on for long. A cluster that has never answered is
    /// not waited for.
    pub fn outlast_upgrades(&mut self) {
        self.patient = true;
    }

    /// Takes the warnings about the configuration that have come up so far.
    pub fn notices(&mut self) -> Vec<String> {
        std::mem::take(&mut self.notices)
    }

    pub fn state_dir(&self) -> Option<&StateDir> {
        self.state_dir.as_ref()
    }

    /// The pipe of the job that was last submitted with `details.awaited`. A leased job lasts only
    /// as long as this client does.
    pub fn wake_pipe(&self) -> Option<&WakePipe> {
        self.wake_pipe.as_ref()
    }

    /// Waits until an awaited job, or every task of an array, has ended.
    pub fn await_end(&mut self, id: JobId) -> Result<Vec<Job>, Refusal> {
        // Only the leader of a heterogeneous job wakes its waiter.
        let leader = JobRef { offset: Some(0), ..id.into() };
        let filter = JobFilter { ids: vec![leader], ..JobFilter::default() };
        let live = JobFilter { statuses: Status::LIVE.into(), ..filter.clone() };
        loop {
            match self.call(ListJobs { filter: live.clone(), steps: false, unplanned: true }) {
                Ok(list) if !list.jobs.is_empty() => self.wait_for_change(),
                Ok(_) | Err(Refusal::UnknownJob) => break,
                Err(refusal) => return Err(refusal),
            }
        }
        let history = self.call(ListHistory { filter, ..ListHistory::default() })?;
        Ok(history.records.into_iter().map(|record| record.job).collect())
    }

    fn wait_for_change(&self) {
        match &self.wake_pipe {
            Some(wake_pipe)
                if descriptors::ready_within(wake_pipe, Interest::Read, Self::POLL_PERIOD) =>
            {
                wake_pipe.drain();
            }
            Some(_) => {}
            None => std::thread::sleep(Self::POLL_PERIOD),
        }
    }

    /// A command that waits for a job is not ended by an upgrade, during which the store may be
    /// too new for it, or a shared cluster's socket closed. All that it asks can be asked twice.
    fn exchange_while_waiting(&mut self, request: &Request) -> Result<Response, Refusal> {
        let deadline = Instant::now() + UPGRADE_TIMEOUT;
        loop {
            let refusal = match self.exchange(request.clone()) {
                Err(refusal @ (Refusal::NewerStore(_) | Refusal::Unreachable(_))) => refusal,
                answer => return answer,
            };
            let personal = self.state_dir.as_ref().filter(|it| it.socket.is_none());
            match personal.and_then(|state_dir| proxy::ask(state_dir, request)) {
                Some(answer) => return answer,
                None if Instant::now() > deadline => return Err(refusal),
                None => std::thread::sleep(RETRY_DELAY),
            }
        }
    }

    fn exchange(&mut self, request: Request) -> Result<Response, Refusal> {
        let (response, wake_pipe) = match &mut self.transport {
            Transport::Direct(service) => {
                let answer = service.execute_as_owner(request);
                self.notices.append(&mut service.notices);
                self.messages.append(&mut service.messages);
                answer.map(|answer| (answer.response, answer.wake_pipe))?
            }
            Transport::Socket(socket) => {
                let (reply, wake_pipe) = ask(socket, &request).map_err(|error| {
                    Refusal::Unreachable(format!("cannot reach {}: {error}", socket.display()))
                })?;
                let Reply { response, state_dir, notices, messages } = reply?;
                self.state_dir = Some(state_dir);
                self.notices.extend(notices);
                self.messages.extend(messages);
                (response, wake_pipe)
            }
        };
        self.wake_pipe = wake_pipe.or(self.wake_pipe.take());
        Ok(response)
    }
}

fn ask(socket: &Path, request: &Request) -> io::Result<(Result<Reply, Refusal>, Option<WakePipe>)> {
    let mut channel = Channel::client(UnixStream::connect(socket)?)?;
    // A server that will not take the request still says why.
    let sent = channel.send(request, &[], None);
    let reply = channel.receive(None).map_err(|error| sent.err().unwrap_or(error))?;
    Ok((reply, channel.take_descriptor().map(WakePipe::from)))
}
