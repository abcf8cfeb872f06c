//! A command's way to its cluster, personal or shared.

use std::io;
use std::os::unix::net::UnixStream;
use std::path::{Path, PathBuf};
use std::time::Duration;

use slotline_model::{Job, JobId, Status};
use slotline_runtime::bell::Bell;
use slotline_runtime::descriptors::{self, Interest};
use slotline_runtime::users;

use super::serve::Reply;
use super::{Channel, Folder, Location, Service};
use slotline_protocol::{Call, JobFilter, ListHistory, ListJobs, Refusal, Request, Response};

pub struct Client {
    transport: Transport,
    /// Of a shared cluster it is known after the first call.
    folder: Option<Folder>,
    bell: Option<Bell>,
    notices: Vec<String>,
}

enum Transport {
    Direct(Box<Service>),
    Socket(PathBuf),
}

impl Client {
    /// How long a waiting command trusts its bell, whose ringer may have been killed.
    pub const PATIENCE: Duration = Duration::from_secs(5);

    pub fn connect() -> Result<Self, Refusal> {
        let (transport, folder) = match Location::find()? {
            Location::Shared(socket) => (Transport::Socket(socket), None),
            Location::Personal(folder, settings) => (
                Transport::Direct(Box::new(Service::open(folder.clone(), settings)?)),
                Some(folder),
            ),
        };
        Ok(Self { transport, folder, bell: None, notices: Vec::new() })
    }

    pub fn call<C: Call>(&mut self, call: C) -> Result<C::Reply, Refusal> {
        let response = self.exchange(call.into())?;
        C::reply(response).ok_or_else(|| Refusal::Fault("the answer was to another request".into()))
    }

    /// Takes the warnings about the configuration that have come up so far.
    pub fn notices(&mut self) -> Vec<String> {
        std::mem::take(&mut self.notices)
    }

    pub fn folder(&self) -> Option<&Folder> {
        self.folder.as_ref()
    }

    /// The bell of the job that was last submitted with `details.awaited`. A leased job lasts only
    /// as long as this client does.
    pub fn bell(&self) -> Option<&Bell> {
        self.bell.as_ref()
    }

    /// Waits until an awaited job, or every task of an array, has ended.
    pub fn await_end(&mut self, id: JobId) -> Result<Vec<Job>, Refusal> {
        let filter = JobFilter { ids: vec![id.into()], ..JobFilter::default() };
        let live = JobFilter { statuses: Status::LIVE.into(), ..filter.clone() };
        loop {
            match self.call(ListJobs { filter: live.clone(), steps: false, unplanned: true }) {
                Ok(list) if !list.jobs.is_empty() => self.doze(),
                Ok(_) | Err(Refusal::UnknownJob) => break,
                Err(refusal) => return Err(refusal),
            }
        }
        let history = self.call(ListHistory { filter, ..ListHistory::default() })?;
        Ok(history.records.into_iter().map(|record| record.job).collect())
    }

    fn doze(&self) {
        match &self.bell {
            Some(bell) if descriptors::ready_within(bell, Interest::Read, Self::PATIENCE) => {
                bell.answer();
            }
            Some(_) => {}
            None => std::thread::sleep(Self::PATIENCE),
        }
    }

    fn exchange(&mut self, request: Request) -> Result<Response, Refusal> {
        let (response, bell) = match &mut self.transport {
            Transport::Direct(service) => {
                let answer = service.execute(users::current(), request);
                self.notices.append(&mut service.notices);
                answer.map(|answer| (answer.response, answer.bell))?
            }
            Transport::Socket(socket) => {
                let (reply, bell) = ask(socket, &request).map_err(|error| {
                    Refusal::Fault(format!("cannot reach {}: {error}", socket.display()))
                })?;
                let Reply { response, folder, notices } = reply?;
                self.folder = Some(folder);
                self.notices.extend(notices);
                (response, bell)
            }
        };
        self.bell = bell.or(self.bell.take());
        Ok(response)
    }
}

fn ask(socket: &Path, request: &Request) -> io::Result<(Result<Reply, Refusal>, Option<Bell>)> {
    let mut channel = Channel::asking(UnixStream::connect(socket)?)?;
    // A server that will not take the request still says why.
    let sent = channel.send(request, &[], None);
    let reply = channel.receive(None).map_err(|error| sent.err().unwrap_or(error))?;
    Ok((reply, channel.take_descriptor().map(Bell::from)))
}
