//! Makes the names of a job's logical nodes lead to this host.
//!
//! Launchers such as torchrun meet at the first name of `SLURM_JOB_NODELIST`, and take the host whose
//! address it has for their server.

use std::fs;
use std::io::{self, ErrorKind};
use std::net::{IpAddr, Ipv4Addr, ToSocketAddrs};
use std::path::{Path, PathBuf};

use itertools::Itertools;
use slotline_controller::host::environment::Variables;
use slotline_model::Job;
use slotline_runtime::errors::OrLog;
use slotline_runtime::host;
use slotline_runtime::mount_namespace::MountNamespace;

use crate::handles::Handles;

const HOSTS: &str = "/etc/hosts";

#[derive(Default)]
pub(crate) enum NodeNames {
    #[default]
    Untouched,
    /// The job has an `/etc/hosts` of its own.
    Hosts(MountNamespace),
    /// Without the privilege for that, this file has glibc ask DNS for the host's name instead.
    Aliases(PathBuf),
}

impl NodeNames {
    /// A job of one CPU and no device has nobody to meet, and is spared the cost.
    pub(crate) fn arrange(job: &Job, handles: &Handles) -> Self {
        if matches!(job.nodes(), [only] if only.cpus == 1 && only.tasks == 1 && only.devices.is_empty())
        {
            return Self::Untouched;
        }
        let action = format_args!("make the node names of job {} resolve", job.id);
        Self::for_nodes(job, handles).or_log(action).unwrap_or_default()
    }

    pub(crate) fn namespace(&self) -> Option<&MountNamespace> {
        if let Self::Hosts(namespace) = self { Some(namespace) } else { None }
    }

    pub(crate) fn export(&self, variables: &mut Variables) {
        if let Self::Aliases(file) = self {
            variables.0.insert("HOSTALIASES".into(), file.into());
        }
    }

    fn for_nodes(job: &Job, handles: &Handles) -> io::Result<Self> {
        let (own, short) = (host::hostname(), host::short_hostname());
        let mut names = job.nodes().iter().map(|grant| grant.node.as_str()).collect_vec();
        names.retain(|&name| name != own && name != short);
        if names.is_empty() {
            return Ok(Self::Untouched);
        }
        // A host without the file has nothing to mount on, which is found below.
        let hosts = fs::read(HOSTS).unwrap_or_default();
        let hosts = String::from_utf8_lossy(&hosts);
        names.retain(|name| !lists(&hosts, name));
        if names.is_empty() {
            return Ok(Self::Untouched);
        }
        let address = address_of(&own);
        let added = names.iter().map(|name| format!("{address} {name}\n")).join("");
        let file = handles.write_public("hosts", &format!("{hosts}\n{added}"))?;
        match MountNamespace::replacing(Path::new(HOSTS), &file) {
            Err(error) if is_not_allowed(&error) => {
                let aliases = names.iter().map(|name| format!("{name} {own}\n")).join("");
                handles.write_public("host_aliases", &aliases).map(Self::Aliases)
            }
            made => made.map(Self::Hosts),
        }
    }
}

/// For want of privilege, in a chroot that is no mount point, or with no file to replace.
fn is_not_allowed(error: &io::Error) -> bool {
    matches!(
        error.kind(),
        ErrorKind::PermissionDenied | ErrorKind::InvalidInput | ErrorKind::NotFound
    )
}

fn lists(hosts: &str, name: &str) -> bool {
    let entries = hosts.lines().filter_map(|line| line.split('#').next());
    entries.flat_map(|it| it.split_whitespace().skip(1)).any(|it| it.eq_ignore_ascii_case(name))
}

/// A name that does not resolve leaves the loopback address.
fn address_of(name: &str) -> IpAddr {
    let addresses = (name, 0).to_socket_addrs().into_iter().flatten().map(|it| it.ip());
    addresses.into_iter().find(IpAddr::is_ipv4).unwrap_or(Ipv4Addr::LOCALHOST.into())
}
