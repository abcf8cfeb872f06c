//! A PMIx server for the ranks of one step, all on this host.
//!
//! PMIx's wire format is private to libpmix, so the server is that library's. It is loaded when it is
//! needed, and Slotline builds and runs without it.

mod abi;
mod callbacks;

use std::ffi::{CStr, CString, OsStr, OsString, c_char, c_int};
use std::io::{self, PipeReader};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::ptr::{self, null};

use libloading::{Library, Symbol};

use self::abi::Value::{Flag, Nested, Number, Rank, Short, Text};
use self::abi::{
    Info, InfoArray, Module, OPERATION_SUCCEEDED, Opaque, Proc, SUCCESS, Status, Value,
};
use crate::errors::OrLog;
use crate::{host, users};

/// Every release since PMIx 2 has had this name.
pub const LIBRARY: &str = "libpmix.so.2";

/// It is never unloaded, since its threads and exit handlers outlive any one use.
#[derive(Clone, Copy)]
pub struct Libpmix(&'static Library);

impl Libpmix {
    /// A name with no slash is looked for as the dynamic linker does.
    pub fn load(path: &Path) -> io::Result<Self> {
        // SAFETY: it is the user's own library in the user's own process, and its initialisers ask
        // nothing of whoever loads it.
        let library = unsafe { Library::new(path) }.map_err(io::Error::other)?;
        Ok(Self(Box::leak(Box::new(library))))
    }

    /// Calls a function that returns a status.
    ///
    /// # Safety
    /// `F` is the type that `pmix_server.h` gives the function.
    unsafe fn call<F>(self, name: &str, call: impl FnOnce(&F) -> Status) -> io::Result<()> {
        // SAFETY: the caller vouches for the type.
        let function: Symbol<F> =
            unsafe { self.0.get(name.as_bytes()) }.map_err(io::Error::other)?;
        match call(&function) {
            SUCCESS | OPERATION_SUCCEEDED => Ok(()),
            status => Err(io::Error::other(format!("{name} failed with status {status}"))),
        }
    }

    /// A list of nodes or of ranks, in the form that this version's `generator` gives it.
    fn map(self, generator: &str, list: String) -> io::Result<Value> {
        type Generate = unsafe extern "C" fn(*const c_char, *mut *mut c_char) -> Status;
        let (input, mut output) = (CString::new(&*list)?, ptr::null_mut());
        // SAFETY: both generators are of this type, and on success give a C string from malloc.
        let map = unsafe {
            self.call(generator, |it: &Generate| it(input.as_ptr(), &raw mut output))?;
            take_string(output)
        };
        // The versions that compress a long list, into what is no string, also read it plain.
        let is_compressed = map.starts_with(b"blob");
        Ok(Text(if is_compressed { list } else { String::from_utf8_lossy(&map).into() }))
    }
}

/// # Safety
/// It is a C string from malloc, which nothing else will use.
unsafe fn take_string(text: *mut c_char) -> Vec<u8> {
    // SAFETY: the caller vouches for it.
    unsafe {
        let bytes = CStr::from_ptr(text).to_bytes().to_vec();
        libc::free(text.cast());
        bytes
    }
}

/// A process can have only one. Its threads block the signals that its maker does.
pub struct PmixServer {
    library: Libpmix,
    namespace: String,
    /// Readable once a rank has called `MPI_Abort`.
    pub aborts: PipeReader,
}

impl PmixServer {
    /// `namespace` is unique on this host, and `folder` is for the server's and the ranks' own files.
    /// The caller must have one thread.
    pub fn start(
        library: Libpmix,
        namespace: String,
        size: u32,
        folder: &Path,
    ) -> io::Result<Self> {
        type Init = unsafe extern "C" fn(*const Module, *const Info, usize) -> Status;
        let (aborts, writer) = io::pipe()?;
        callbacks::ABORTS.set(writer).map_err(|_| io::Error::other("there is a server already"))?;
        // The library looks the host over with hwloc, whose plugins would open every GPU and display.
        // SAFETY: there is no other thread to read the environment meanwhile.
        unsafe { std::env::set_var("HWLOC_PLUGINS_PATH", "/dev/null") };
        let folder = folder.to_string_lossy().into_owned();
        let settings = InfoArray::new([("pmix.srvr.tmpdir", Text(folder.clone()))])?;
        let (items, count) = (settings.items.as_ptr(), settings.items.len());
        // SAFETY: that is its type. It only reads the module and the settings, and copies both.
        unsafe {
            library.call("PMIx_server_init", |it: &Init| it(&callbacks::MODULE, items, count))
        }?;
        let server = Self { library, namespace, aborts };
        server.register_job(size, folder)?;
        Ok(server)
    }

    /// Lets a rank connect, and returns the variables by which it does.
    pub fn register_rank(&self, rank: u32) -> io::Result<Vec<(OsString, OsString)>> {
        type Register = unsafe extern "C" fn(&Proc, u32, u32, Opaque, Opaque, Opaque) -> Status;
        type SetupFork = unsafe extern "C" fn(&Proc, *mut *mut *mut c_char) -> Status;
        let (client, mut list) = (Proc::new(&self.namespace, rank), ptr::null_mut());
        let (uid, gid) = (users::current_uid().0, users::current_gid().0);
        // SAFETY: those are their types. With no callback the first returns only when it is done.
        // The second gives a list from malloc of C strings from malloc, which ends in null.
        let assignments: Vec<_> = unsafe {
            let register = |it: &Register| it(&client, uid, gid, null(), null(), null());
            self.library.call("PMIx_server_register_client", register)?;
            self.library
                .call("PMIx_server_setup_fork", |it: &SetupFork| it(&client, &raw mut list))?;
            let texts = (0..).map(|place| *list.add(place)).take_while(|it| !it.is_null());
            let assignments = texts.map(|it| take_string(it)).collect();
            libc::free(list.cast());
            assignments
        };
        let split = |text: &Vec<u8>| {
            let (name, value) = text.split_at(text.iter().position(|&byte| byte == b'=')?);
            Some((OsStr::from_bytes(name).into(), OsStr::from_bytes(&value[1..]).into()))
        };
        Ok(assignments.iter().filter_map(split).collect())
    }

    /// Whether a rank has initialised MPI, and not finalised it.
    pub fn is_connected(&self, rank: u32) -> bool {
        callbacks::connected().contains(&rank)
    }

    fn register_job(&self, size: u32, folder: String) -> io::Result<()> {
        type Register =
            unsafe extern "C" fn(*const u8, c_int, *const Info, usize, Opaque, Opaque) -> Status;
        let (job, name) = (InfoArray::new(self.job(size, folder)?)?, Proc::new(&self.namespace, 0));
        let (items, count, local) = (job.items.as_ptr(), job.items.len(), size.cast_signed());
        // SAFETY: that is its type. With no callback it returns only when it has copied all.
        unsafe {
            self.library.call("PMIx_server_register_nspace", |it: &Register| {
                it(name.namespace.as_ptr(), local, items, count, null(), null())
            })
        }
    }

    /// The keys are the PMIx Standard's. They describe one node, whichever logical ones the ranks
    /// are on, so that all talk through shared memory.
    fn job(&self, size: u32, folder: String) -> io::Result<Vec<(&'static str, Value)>> {
        let (host, count) = (host::hostname(), u16::try_from(size).map_err(io::Error::other)?);
        let ranks = (0..size).map(|rank| rank.to_string()).collect::<Vec<_>>().join(",");
        let mut job = vec![
            ("pmix.jobid", Text(self.namespace.clone())),
            ("pmix.tmpdir", Text(folder.clone())),
            ("pmix.nsdir", Text(folder)),
            ("pmix.tdir.rmclean", Flag(true)),
            ("pmix.univ.size", Number(size)),
            ("pmix.job.size", Number(size)),
            ("pmix.max.size", Number(size)),
            ("pmix.job.napps", Number(1)),
            ("pmix.num.nodes", Number(1)),
            ("pmix.nmap", self.library.map("PMIx_generate_regex", host.clone())?),
            ("pmix.pmap", self.library.map("PMIx_generate_ppn", ranks.clone())?),
            ("pmix.local.size", Number(size)),
            ("pmix.node.size", Number(size)),
            ("pmix.lpeers", Text(ranks)),
            ("pmix.lldr", Rank(0)),
        ];
        job.extend((0..count).map(|rank| {
            let facts = vec![
                ("pmix.rank", Rank(rank.into())),
                ("pmix.grank", Rank(rank.into())),
                ("pmix.apprank", Rank(rank.into())),
                ("pmix.appnum", Number(0)),
                ("pmix.lrank", Short(rank)),
                ("pmix.nrank", Short(rank)),
                ("pmix.nodeid", Number(0)),
                ("pmix.hname", Text(host.clone())),
            ];
            ("pmix.pdata", Nested(facts))
        }));
        Ok(job)
    }
}

impl Drop for PmixServer {
    /// Also removes the files that ranks have left behind.
    fn drop(&mut self) {
        type Finalize = unsafe extern "C" fn() -> Status;
        // SAFETY: that is its type, and the server has been initialised.
        unsafe { self.library.call("PMIx_server_finalize", |it: &Finalize| it()) }
            .or_log("stop the PMIx server");
    }
}
