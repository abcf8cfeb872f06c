//! PMI: the key-value store and barrier through which MPI ranks find each other.
//!
//! A rank's first line says which version of MPICH's Process Management Interface it speaks. The
//! first is lines of `key=value` words. The second is `key=value;` pairs after a six-digit length.

use std::collections::BTreeMap;
use std::io::{self, Read, Write};
use std::ops::ControlFlow;
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;

const LENGTH_DIGITS: usize = 6;

type Message = BTreeMap<String, String>;

pub(super) struct PmiServer {
    name: String,
    size: u32,
    ranks: Vec<Rank>,
    /// All ranks are on one host, so a node's attributes are here with the job's and the rest.
    values: BTreeMap<String, String>,
    /// What is to be said on standard error.
    pub(super) errors: Vec<String>,
}

#[derive(Default)]
struct Rank {
    /// None once it has hung up.
    socket: Option<UnixStream>,
    second_version: bool,
    /// It has initialised, and not finalised.
    connected: bool,
    received: Vec<u8>,
    at_barrier: bool,
    /// A node attribute that no rank has put yet.
    awaited: Option<String>,
    /// Why it was hung up on.
    error: Option<String>,
}

impl PmiServer {
    pub(super) fn new(name: String, size: u32) -> Self {
        let known = [
            ("PMI_process_mapping", format!("(vector,(0,1,{size}))")),
            ("universeSize", size.to_string()),
        ];
        Self {
            name,
            size,
            ranks: Vec::new(),
            errors: Vec::new(),
            values: known.map(|(key, value)| (key.into(), value)).into(),
        }
    }

    /// Returns the next rank's end of its socket.
    pub(super) fn add_rank(&mut self) -> io::Result<OwnedFd> {
        let (ours, theirs) = UnixStream::pair()?;
        self.ranks.push(Rank { socket: Some(ours), ..Rank::default() });
        Ok(theirs.into())
    }

    pub(super) fn sockets(&self) -> impl Iterator<Item = (usize, &UnixStream)> {
        self.ranks.iter().enumerate().filter_map(|(rank, it)| Some((rank, it.socket.as_ref()?)))
    }

    pub(super) fn is_connected(&self, rank: u32) -> bool {
        self.ranks.get(rank as usize).is_some_and(|it| it.connected)
    }

    /// Reads from a rank whose socket is ready. Breaks if the step is to be aborted.
    pub(super) fn receive(&mut self, rank: usize) -> ControlFlow<()> {
        self.ranks[rank].read();
        while let Some(message) = self.ranks[rank].next_message() {
            self.answer(rank, &message)?;
        }
        self.errors.extend(self.ranks[rank].error.take());
        if self.ranks.iter().all(|rank| rank.at_barrier) {
            self.ranks.iter_mut().for_each(Rank::leave_barrier);
        }
        for rank in &mut self.ranks {
            if let Some(key) = rank.awaited.take_if(|key| self.values.contains_key(key)) {
                rank.say(&format!("info-getnodeattr-response;{}", found(self.values.get(&key))));
            }
        }
        ControlFlow::Continue(())
    }

    fn answer(&mut self, number: usize, message: &Message) -> ControlFlow<()> {
        let field = |name| message.get(name).map_or("", String::as_str);
        let (Self { name, size, .. }, command, key) = (&*self, field("cmd"), field("key"));
        let (name, size, rank) = (name.clone(), *size, &mut self.ranks[number]);
        let value = self.values.get(key);
        let reply = match command {
            "init" if field("pmi_version") == "2" => {
                "response_to_init pmi_version=2 pmi_subversion=0 rc=0".into()
            }
            "init" => "response_to_init pmi_version=1 pmi_subversion=1 rc=0".into(),
            "get_maxes" => "maxes kvsname_max=256 keylen_max=64 vallen_max=1024 rc=0".into(),
            "get_appnum" => "appnum appnum=0 rc=0".into(),
            "get_my_kvsname" => format!("my_kvsname kvsname={name} rc=0"),
            "get_universe_size" => format!("universe_size size={size} rc=0"),
            "get" => value.map_or("get_result rc=-1 msg=unknown".into(), |it| {
                format!("get_result rc=0 value={it}")
            }),
            "put" => "put_result rc=0".into(),
            "finalize" if !rank.second_version => "finalize_ack rc=0".into(),
            "fullinit" => format!(
                "fullinit-response;rc=0;pmi-version=2;pmi-subversion=0;rank={number};size={size};\
                 appnum=0;debugged=FALSE;pmiverbose=FALSE;"
            ),
            "job-getid" => format!("job-getid-response;rc=0;jobid={name};"),
            "info-getnodeattr" if value.is_none() && field("wait") == "TRUE" => {
                rank.awaited = Some(key.into());
                return ControlFlow::Continue(());
            }
            "kvs-get" | "info-getnodeattr" | "info-getjobattr" => {
                format!("{command}-response;{}", found(value))
            }
            "kvs-put" | "info-putnodeattr" | "finalize" => format!("{command}-response;rc=0;"),
            "barrier_in" | "kvs-fence" => {
                rank.at_barrier = true;
                return ControlFlow::Continue(());
            }
            "abort" => return ControlFlow::Break(()),
            _ => {
                self.errors
                    .push(format!("task {number}: the PMI command '{command}' is not supported"));
                return ControlFlow::Break(());
            }
        };
        rank.say(&reply);
        rank.connected = command != "finalize";
        rank.second_version |= command == "init" && field("pmi_version") == "2";
        if matches!(command, "put" | "kvs-put" | "info-putnodeattr") {
            self.values.insert(key.into(), field("value").into());
        }
        ControlFlow::Continue(())
    }
}

fn found(value: Option<&String>) -> String {
    value.map_or("rc=0;found=FALSE;".into(), |it| {
        format!("rc=0;found=TRUE;value={};", it.replace(';', ";;"))
    })
}

impl Rank {
    fn read(&mut self) {
        let mut buffer = [0; 4096];
        match self.socket.as_ref().map(|mut socket| socket.read(&mut buffer)) {
            Some(Ok(count @ 1..)) => self.received.extend(&buffer[..count]),
            _ => self.socket = None,
        }
    }

    fn next_message(&mut self) -> Option<Message> {
        let (start, end, divider) = match self.second_version {
            true => {
                let length = self.announced_length()?;
                (LENGTH_DIGITS, LENGTH_DIGITS + length, ';')
            }
            false => (0, self.received.iter().position(|&byte| byte == b'\n')? + 1, ' '),
        };
        let text = String::from_utf8_lossy(self.received.get(start..end)?).trim_end().to_owned();
        self.received.drain(..end);
        // A semicolon in a value is doubled.
        let text = if self.second_version { text.replace(";;", "\0") } else { text };
        let pairs = text.split(divider).filter_map(|pair| pair.split_once('='));
        Some(pairs.map(|(key, value)| (key.into(), value.replace('\0', ";"))).collect())
    }

    /// None until it has all come. A rank that sends something else would wait for ever for an answer,
    /// so it is hung up on.
    fn announced_length(&mut self) -> Option<usize> {
        let digits = String::from_utf8_lossy(self.received.get(..LENGTH_DIGITS)?);
        if let Ok(length) = digits.trim().parse() {
            return Some(length);
        }
        self.error = Some(format!("a PMI message starts with {digits:?}, and not with its length"));
        (self.socket, self.received) = (None, Vec::new());
        None
    }

    fn leave_barrier(&mut self) {
        self.at_barrier = false;
        self.say(if self.second_version { "kvs-fence-response;rc=0;" } else { "barrier_out rc=0" });
    }

    /// A rank that has gone is noticed by reading.
    fn say(&self, reply: &str) {
        let text = match format!("cmd={reply}") {
            body if self.second_version => format!("{:<LENGTH_DIGITS$}{body}", body.len()),
            body => body + "\n",
        };
        let _ = self.socket.as_ref().map(|mut socket| socket.write_all(text.as_bytes()));
    }
}
