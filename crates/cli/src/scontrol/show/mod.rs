//! `scontrol show`.

mod assoc_mgr;
mod cluster;
mod hosts;
mod job;

use itertools::Itertools;
use slotline_controller::protocol::{
    ClusterView, DescribeAccounts, DescribeCluster, JobFilter, JobList, ListJobs,
};
use slotline_model::{JobRef, Status};
use slotline_syntax::{conf, hostlist, job_ref};

use super::record::Record;
use super::{Scontrol, pong, unsupported};
use crate::keyword::{self, Setting, by_keyword};
use crate::page::Page;
use crate::program::Stop;
use crate::shown::{Scene, ShownJob, ShownNode};
use crate::squeue::load_failed;
use crate::wording;

impl Scontrol {
    pub(super) fn show(&self, words: &[String]) -> Result<(), Stop> {
        let (first, rest) = words.split_first().ok_or_else(|| keyword::too_few("show"))?;
        let entity = Setting::read(first);
        let name = || match (entity.is_bare(), rest) {
            (true, []) => Ok(None),
            (true, [name]) => Ok(Some(name.as_str())),
            (false, []) => Ok(Some(entity.value)),
            _ => Err(keyword::too_many("show")),
        };
        let page = &mut Page::new();
        let result = by_keyword! { entity.key;
            "jobs" | "jobid" => self.show_jobs(page, name()?),
            "steps" | "stepid" => self.show_steps(page, name()?),
            "nodes" | "nodename" => self.show_nodes(page, name()?),
            "partitions" | "partitionname" => self.show_partitions(page, name()?),
            "reservations" | "reservationname" => self.show_reservations(page, name()?),
            "licenses" | "licensename" => self.show_licenses(page, name()?),
            "config" => self.show_config(page, name()?),
            "assoc_mgr" | "cache" => self.show_assoc_mgr(page, rest),
            "hostnames" => hosts::expand(page, name()?),
            "hostlist" => hosts::fold(page, name()?, hostlist::fold),
            "hostlistsorted" => hosts::fold(page, name()?, hostlist::fold_sorted),
            "aliases" => self.show_aliases(page),
            // There are none of these, and Slurm prints nothing when it has none.
            "burstbuffer" | "federation" | "daemons" => Ok(()),
            "topology" => Err(Stop::error("No topology information available")),
            "slurmd" | "bbstat" | "dwstat" | "frontend" => Err(unsupported(first, "There is no daemon")),
            _ => Err(Stop::plain(format_args!("invalid entity:{} for keyword:show", entity.key))),
        };
        page.print().and(result)
    }

    fn print(&self, page: &mut Page, records: impl IntoIterator<Item = Record>) {
        for record in records {
            record.print(page, if self.oneliner { " " } else { "\n   " });
            page.repeat(b'\n', usize::from(!self.oneliner));
        }
    }

    /// Slurm says on standard output what it did not find. That fails only if it was named.
    fn absent(&self, page: &mut Page, what: &str, name: Option<&str>) -> Result<(), Stop> {
        if !self.quiet {
            page.line(name.map_or_else(
                || format!("No {}s in the system", what.to_lowercase()),
                |name| format!("{what} {name} not found"),
            ));
        }
        name.map_or(Ok(()), |_| Err(Stop::silent(1)))
    }

    fn cluster(&self) -> Result<(Scene, ClusterView), Stop> {
        let cluster = self.link()?.call(DescribeCluster)?;
        Ok((Scene::new(cluster.backdrop.clone()), cluster))
    }

    fn show_jobs(&self, page: &mut Page, ids: Option<&str>) -> Result<(), Stop> {
        let bad_id = |_| Stop::plain("scontrol_print_job error: Invalid job id specified");
        let ids = job_ref::parse_list(ids.unwrap_or_default()).map_err(bad_id)?;
        let (named, filter) = (!ids.is_empty(), JobFilter { ids, ..JobFilter::default() });
        let list = self.link()?.call(ListJobs { filter, steps: false, unplanned: false });
        let JobList { backdrop, mut jobs, .. } = list.map_err(|why| load_failed(&why))?;
        let scene = Scene::new(backdrop);
        jobs.retain(|it| {
            named || self.all || !it.job.partitions().iter().all(|it| scene.hides(it))
        });
        if jobs.is_empty() {
            return self.absent(page, "Job", None);
        }
        self.print(page, jobs.iter().map(|view| job::record(view, &scene, self.details)));
        Ok(())
    }

    fn show_steps(&self, page: &mut Page, id: Option<&str>) -> Result<(), Stop> {
        let failed = |why: &str| Stop::plain(format_args!("slurm_get_job_steps error: {why}"));
        let ids = job_ref::parse_list(id.unwrap_or_default());
        let ids = ids.map_err(|_| failed("Invalid job id specified"))?;
        let whole = ids.iter().map(|id| JobRef { step: None, ..id.clone() }).collect();
        let filter = JobFilter { ids: whole, statuses: Status::LIVE.into(), ..Default::default() };
        let list = self.link()?.call(ListJobs { filter, steps: true, unplanned: true });
        let list = list.map_err(|why| failed(&wording::refusal(&why)))?;
        let scene = Scene::new(list.backdrop);
        let jobs = list.jobs.iter().map(|view| ShownJob::new(&view.job, &scene));
        let pairs = jobs.cartesian_product(&list.steps);
        let pairs =
            pairs.filter(|(job, step)| step.job == job.id && job.is_picked(&ids, Some(step.id)));
        let records = pairs.map(|(job, step)| job::step(job, step)).collect_vec();
        if records.is_empty() {
            return self.absent(page, "Job step", id);
        }
        self.print(page, records);
        Ok(())
    }

    fn show_nodes(&self, page: &mut Page, list: Option<&str>) -> Result<(), Stop> {
        let (scene, cluster) = self.cluster()?;
        let all = ShownNode::all(&scene, &cluster);
        let record = |node| cluster::node(node, &scene, &cluster, self.details);
        let Some(list) = list else {
            self.print(page, all.iter().map(record));
            return if all.is_empty() { self.absent(page, "Node", None) } else { Ok(()) };
        };
        for name in hostlist::expand(list).map_err(Stop::error)? {
            match all.iter().find(|node| node.name == name) {
                Some(node) => self.print(page, [record(node)]),
                None => return self.absent(page, "Node", Some(&name)),
            }
        }
        Ok(())
    }

    fn show_partitions(&self, page: &mut Page, name: Option<&str>) -> Result<(), Stop> {
        let (scene, cluster) = self.cluster()?;
        let all = scene.config.partitions.iter().zip(&cluster.partition_totals);
        let wanted = |own: &str| name.map_or(self.all || !scene.hides(own), |name| name == own);
        let picked = all.filter(|(partition, _)| wanted(&partition.name)).collect_vec();
        if picked.is_empty() {
            return self.absent(page, "Partition", name);
        }
        self.print(page, picked.iter().map(|(it, total)| cluster::partition(it, total, &scene)));
        Ok(())
    }

    fn show_reservations(&self, page: &mut Page, name: Option<&str>) -> Result<(), Stop> {
        let (scene, mut cluster) = self.cluster()?;
        cluster.reservations.retain(|it| name.is_none_or(|name| name == it.name));
        if cluster.reservations.is_empty() {
            return self.absent(page, "Reservation", name);
        }
        self.print(page, cluster.reservations.iter().map(|it| cluster::reservation(it, &scene)));
        Ok(())
    }

    fn show_licenses(&self, page: &mut Page, name: Option<&str>) -> Result<(), Stop> {
        let (scene, cluster) = self.cluster()?;
        let licenses = &scene.config.licenses;
        if licenses.is_empty() {
            page.line("No licenses configured in Slurm.");
        }
        for license in licenses.keys().filter(|own| name.is_none_or(|name| name == *own)) {
            let between = if self.oneliner { " " } else { "\n    " };
            cluster::license(license, &scene, &cluster).print(page, between);
        }
        Ok(())
    }

    fn show_config(&self, page: &mut Page, key: Option<&str>) -> Result<(), Stop> {
        let (scene, cluster) = self.cluster()?;
        page.line(format_args!("Configuration data as of {}", scene.date(cluster.configured, "")));
        let mut settings = conf::shown(&scene.config);
        settings.retain(|(own, _)| key.is_none_or(|key| key.eq_ignore_ascii_case(own)));
        for (key, value) in settings {
            page.line(format_args!("{key:<23} = {value}"));
        }
        page.line(format_args!("\n{}", pong()));
        Ok(())
    }

    fn show_assoc_mgr(&self, page: &mut Page, words: &[String]) -> Result<(), Stop> {
        let selection = assoc_mgr::Selection::read(words)?;
        let view = self.link()?.call(DescribeAccounts)?;
        selection.print(page, &view, if self.oneliner { " " } else { "\n    " });
        Ok(())
    }

    /// The nodes that run on this host, which is all of them.
    fn show_aliases(&self, page: &mut Page) -> Result<(), Stop> {
        page.line(self.cluster()?.0.config.nodes.iter().map(|node| &node.name).join(" "));
        Ok(())
    }
}
