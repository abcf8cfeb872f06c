//! slotline export: all that Slurm needs to take this cluster over.

mod options;
mod resubmit;

use std::fs::{self, DirBuilder};
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};

use clap::Args;
use slotline_formats::exit::EarlyExit;
use slotline_formats::info::ListingContext;
use slotline_formats::output::print_line;
use slotline_formats::sacctmgr::dump;
use slotline_formats::stderr;
use slotline_model::{DEFAULT_QOS, Job, Qos, Status};
use slotline_protocol::{
    DescribeAccounts, DescribeCluster, JobFilter, ListJobs, ReadContext, ReadScript,
};
use slotline_runtime::host;
use slotline_syntax::conf;

use crate::connection::Connection;
use crate::flags::remote::line;

/// Write the configuration, the accounts and the waiting jobs as files for Slurm
///
/// The folder gets slurm.conf, gres.conf, the dump accounts.cfg with accounts.sh to load it, and
/// resubmit.sh with each job's script and environment. Nothing here is changed.
#[derive(Args)]
pub(super) struct Export {
    /// The folder to make
    folder: PathBuf,
}

impl Export {
    pub(super) fn run(self) -> Result<(), EarlyExit> {
        let mut connection = Connection::open(None)?;
        let (cluster, accounts) =
            (connection.call(DescribeCluster)?, connection.call(DescribeAccounts)?.accounts);
        let filter = JobFilter { statuses: Status::LIVE.into(), ..JobFilter::default() };
        let live = connection.call(ListJobs { filter, steps: false, unplanned: true })?.jobs;
        let (listing, folder) = (ListingContext::new(cluster.header), self.folder.display());
        // It holds the jobs' environments.
        let made = DirBuilder::new().mode(0o700).create(&self.folder);
        made.and_then(|()| fs::create_dir(self.folder.join("jobs")))
            .map_err(|error| EarlyExit::error(format_args!("cannot make {folder}: {error}")))?;
        let (mut waiting, mut staying) = (Vec::new(), Vec::new());
        for job in live.iter().map(|view| &view.job) {
            let waits = job.state.status() == Status::Pending;
            if waits && job.het.is_some() && !job.follows_leader() {
                stderr::warning(format_args!(
                    "job {} is heterogeneous, and is not exported",
                    job.id
                ));
            }
            let goes = waits && job.het.is_none() && self.save_job(&mut connection, job)?;
            if goes { &mut waiting } else { &mut staying }.push(job);
        }
        let exported = conf::export(&listing.config, &host::short_hostname());
        self.write("slurm.conf", exported.slurm_conf)?;
        exported.cgroup_conf.map(|text| self.write("cgroup.conf", text)).transpose()?;
        self.write("gres.conf", conf::write_gres(&listing.config))?;
        self.write("accounts.cfg", dump::write(&accounts, &[], &listing.config.cluster_name))?;
        self.write("accounts.sh", accounts_script(&accounts.qoses))?;
        self.write(
            "resubmit.sh",
            resubmit::script(&waiting, &staying, &cluster.reservations, &listing),
        )?;
        print_line(format_args!(
            "Exported to {folder}, with {} of the queue's {} jobs. Once Slurm runs with its slurm.conf:\n  \
             sh {folder}/accounts.sh\n  sh {folder}/resubmit.sh\n\
             The jobs still wait here too, until scancel --state=PENDING.",
            waiting.len(),
            live.len()
        ))?;
        exported.left_out.iter().try_for_each(|(why, keys)| {
            print_line(format_args!("Left out of slurm.conf, as {why}: {}", keys.join(", ")))
        })
    }

    fn write(&self, name: impl AsRef<Path>, contents: impl AsRef<[u8]>) -> Result<(), EarlyExit> {
        let path = self.folder.join(name);
        fs::write(&path, contents).map_err(|error| {
            EarlyExit::error(format_args!("cannot write {}: {error}", path.display()))
        })
    }

    /// False if it has no script that the caller may read.
    fn save_job(&self, connection: &mut Connection, job: &Job) -> Result<bool, EarlyExit> {
        let script = connection.call(ReadScript(job.id.into()));
        let (script, mut context) =
            match script.and_then(|it| Ok((it, connection.call(ReadContext(job.id.into()))?))) {
                Ok(contents) => contents,
                Err(why) => {
                    stderr::warning(format_args!("job {} is left out: {why}", job.id));
                    return Ok(false);
                }
            };
        context
            .environment
            .retain(|(name, _)| !name.0.starts_with(b"SLOTLINE_") && name.0 != b"SLURM_CONF");
        self.write(format!("jobs/{}.sh", job.id), script.0)?;
        self.write(format!("jobs/{}.env", job.id), context.assignments(0)).map(|()| true)
    }
}

/// Older Slurms read no QOS from a dump, so commands add those. All exist before one preempts.
fn accounts_script(qoses: &[Qos]) -> Vec<u8> {
    let command =
        |words: Vec<String>| line(["sacctmgr", "-i"].map(String::from).into_iter().chain(words));
    let added = qoses.iter().filter(|qos| qos.name != DEFAULT_QOS);
    let added = added.map(|qos| command(vec!["add".into(), "qos".into(), qos.name.clone()]));
    let set = qoses.iter().map(|qos| {
        let settings =
            dump::of_qos(qos).settings.into_iter().map(|(key, value)| format!("{key}={value}"));
        command(
            ["modify", "qos", &qos.name, "set"]
                .map(String::from)
                .into_iter()
                .chain(settings)
                .collect(),
        )
    });
    let head = b"#!/bin/sh\n# Adds the QOSes, accounts and users that Slotline had.".into();
    let load = b"sacctmgr -i load file=\"$(dirname \"$0\")/accounts.cfg\"\n".into();
    [head].into_iter().chain(added).chain(set).chain([load]).collect::<Vec<Vec<u8>>>().join(&b'\n')
}
