//! `scontrol show`.

mod assoc_mgr;
mod cluster;
mod hosts;
mod job;

use itertools::Itertools;
use slotline_model::{JobRef, Status};
use slotline_protocol::{
    ClusterView, DescribeAccounts, DescribeCluster, JobFilter, JobList, ListJobs,
};
use slotline_syntax::{conf, hostlist, job_ref};

use super::record::Record;
use super::{Scontrol, pong};
use crate::json;
use crate::keyword::{self, Setting, by_keyword};
use crate::page::Page;
use crate::program::Stop;
use crate::shown::{Scene, ShownJob, ShownNode};
use crate::squeue::load_failed;
use crate::wording;

struct Listing<'a, T> {
    /// What one of them is called.
    what: &'a str,
    /// The one that was asked for.
    name: Option<&'a str>,
    items: Vec<T>,
    record: &'a dyn Fn(&T) -> Record,
    json: &'a dyn Fn(&T) -> serde_json::Value,
}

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
            "slurmd" | "bbstat" | "dwstat" | "frontend" => {
                Err(Stop::unsupported(first, "There is no daemon"))
            },
            _ => Err(Stop::plain(format_args!("invalid entity:{} for keyword:show", entity.key))),
        };
        page.print().and(result)
    }

    /// Prints things as records or, under `key`, as JSON. Finding none fails only if one was named.
    fn print<T>(&self, page: &mut Page, scene: &Scene, listing: Listing<T>) -> Result<(), Stop> {
        let Listing { what, name, items, record, json } = listing;
        if self.structured.is_json() && (name.is_none() || !items.is_empty()) {
            let key = format!("{}s", what.rsplit(' ').next().unwrap_or(what).to_lowercase());
            let items = items.iter().map(json).collect();
            return json::print(scene, [(&*key, items), ("last_update", json::moment(scene.now))]);
        }
        for item in &items {
            record(item).print(page, if self.oneliner { " " } else { "\n   " });
            page.repeat(b'\n', usize::from(!self.oneliner));
        }
        if items.is_empty() { self.absent(page, what, name) } else { Ok(()) }
    }

    /// Slurm says on standard output what it did not find.
    fn absent(&self, page: &mut Page, what: &str, name: Option<&str>) -> Result<(), Stop> {
        if !self.quiet {
            page.line(name.map_or_else(
                || format!("No {}s in the system", what.to_lowercase()),
                |name| format!("{what} {name} not found"),
            ));
        }
        name.map_or(Ok(()), |_| Err(Stop::silent(1)))
    }

    fn text_only(&self) -> Result<(), Stop> {
        if self.structured.is_json() {
            Err(Stop::unsupported("--json", "This is shown as text"))
        } else {
            Ok(())
        }
    }

    fn cluster(&self) -> Result<(Scene, ClusterView), Stop> {
        let cluster = self.link()?.call(DescribeCluster)?;
        Ok((Scene::new(cluster.backdrop.clone()), cluster))
    }

    fn show_jobs(&self, page: &mut Page, name: Option<&str>) -> Result<(), Stop> {
        let bad_id = |_| Stop::plain("scontrol_print_job error: Invalid job id specified");
        let ids = job_ref::parse_list(name.unwrap_or_default()).map_err(bad_id)?;
        let (named, filter) = (!ids.is_empty(), JobFilter { ids, ..JobFilter::default() });
        let list = self.link()?.call(ListJobs { filter, steps: false, unplanned: false });
        let JobList { backdrop, mut jobs, .. } = list.map_err(|why| load_failed(&why))?;
        let scene = Scene::new(backdrop);
        jobs.retain(|it| {
            named || self.all || !it.job.partitions().iter().all(|it| scene.hides(it))
        });
        self.print(
            page,
            &scene,
            Listing {
                what: "Job",
                name,
                items: jobs,
                record: &|view| job::record(view, &scene, self.details),
                json: &|view| json::job::job(view, &scene),
            },
        )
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
        self.print(
            page,
            &scene,
            Listing {
                what: "Job step",
                name: id,
                items: pairs.collect(),
                record: &|&(job, step)| job::step(job, step),
                json: &|&(job, step)| json::job::step(job, step),
            },
        )
    }

    fn show_nodes(&self, page: &mut Page, list: Option<&str>) -> Result<(), Stop> {
        let (scene, cluster) = self.cluster()?;
        let all = ShownNode::all(&scene, &cluster);
        let names = hostlist::expand(list.unwrap_or_default()).map_err(Stop::error)?;
        let find = |name: &String| all.iter().find(|node| node.name == *name).ok_or(name.clone());
        let (named, unknown): (Vec<_>, Vec<_>) = names.iter().map(find).partition_result();
        let items = if list.is_some() { named } else { all.iter().collect() };
        let (name, partly) = (unknown.first().map(String::as_str), !items.is_empty());
        self.print(
            page,
            &scene,
            Listing {
                what: "Node",
                name,
                items,
                record: &|node| cluster::node(node, &scene, &cluster, self.details),
                json: &|node| json::cluster::node(node, &scene, &cluster),
            },
        )?;
        if partly && name.is_some() { self.absent(page, "Node", name) } else { Ok(()) }
    }

    fn show_partitions(&self, page: &mut Page, name: Option<&str>) -> Result<(), Stop> {
        let (scene, cluster) = self.cluster()?;
        let all = scene.config.partitions.iter().zip(&cluster.partition_totals);
        let wanted = |own: &str| name.map_or(self.all || !scene.hides(own), |name| name == own);
        let items = all.filter(|(partition, _)| wanted(&partition.name)).collect();
        self.print(
            page,
            &scene,
            Listing {
                what: "Partition",
                name,
                items,
                record: &|(it, total)| cluster::partition(it, total, &scene),
                json: &|(it, total)| json::cluster::partition(it, total, &scene),
            },
        )
    }

    fn show_reservations(&self, page: &mut Page, name: Option<&str>) -> Result<(), Stop> {
        let (scene, mut cluster) = self.cluster()?;
        cluster.reservations.retain(|it| name.is_none_or(|name| name == it.name));
        self.print(
            page,
            &scene,
            Listing {
                what: "Reservation",
                name,
                items: cluster.reservations,
                record: &|it| cluster::reservation(it, &scene),
                json: &|it| json::cluster::reservation(it, &scene),
            },
        )
    }

    fn show_licenses(&self, page: &mut Page, name: Option<&str>) -> Result<(), Stop> {
        let (scene, cluster) = self.cluster()?;
        let licenses = &scene.config.licenses;
        let picked = licenses.keys().filter(|own| name.is_none_or(|name| name == *own));
        if self.structured.is_json() {
            let items = picked.map(|name| json::cluster::license(name, &scene, &cluster)).collect();
            return json::print(
                &scene,
                [("licenses", items), ("last_update", json::moment(scene.now))],
            );
        }
        if licenses.is_empty() {
            page.line("No licenses configured in Slurm.");
        }
        for license in picked {
            let between = if self.oneliner { " " } else { "\n    " };
            cluster::license(license, &scene, &cluster).print(page, between);
        }
        Ok(())
    }

    fn show_config(&self, page: &mut Page, key: Option<&str>) -> Result<(), Stop> {
        self.text_only()?;
        let (scene, cluster) = self.cluster()?;
        page.line(format_args!("Configuration data as of {}", scene.date(cluster.configured, "")));
        let mut settings = conf::shown(&scene.config);
        // Slurm lists these facts among the keys, in alphabetical order.
        let facts = [
            ("BOOT_TIME", scene.date(cluster.founded, "").to_string()),
            ("NEXT_JOB_ID", cluster.next_job_id.to_string()),
        ];
        for (name, value) in facts {
            let place = settings.iter().position(|(key, _)| *key.to_uppercase() > *name);
            settings.insert(place.unwrap_or(settings.len()), (name.into(), value));
        }
        settings.retain(|(own, _)| key.is_none_or(|key| key.eq_ignore_ascii_case(own)));
        for (key, value) in settings {
            page.line(format_args!("{key:<23} = {value}"));
        }
        page.line(format_args!("\n{}", pong()));
        Ok(())
    }

    fn show_assoc_mgr(&self, page: &mut Page, words: &[String]) -> Result<(), Stop> {
        self.text_only()?;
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
