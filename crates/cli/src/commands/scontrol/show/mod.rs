//! `scontrol show`.

mod assoc_mgr;
mod hosts;

use itertools::Itertools;
use slotline_formats::exit::EarlyExit;
use slotline_formats::info::{JobInfo, ListingContext, NodeInfo};
use slotline_formats::json;
use slotline_formats::output::Output;
use slotline_formats::scontrol::record::Record;
use slotline_formats::scontrol::{cluster, job};
use slotline_formats::wording::{self, load_failed};
use slotline_model::{JobRef, Status};
use slotline_protocol::{
    ClusterView, DescribeAccounts, DescribeCluster, JobFilter, JobList, ListJobs,
};
use slotline_syntax::{conf, hostlist, job_ref};

use super::{Scontrol, pong};
use crate::keyword::{self, Setting, by_keyword};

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
    pub(super) fn show(&self, words: &[String]) -> Result<(), EarlyExit> {
        let (first, rest) = words.split_first().ok_or_else(|| keyword::too_few("show"))?;
        let entity = Setting::read(first);
        let name = || match (entity.is_bare(), rest) {
            (true, []) => Ok(None),
            (true, [name]) => Ok(Some(name.as_str())),
            (false, []) => Ok(Some(entity.value)),
            _ => Err(keyword::too_many("show")),
        };
        let out = &mut Output::new();
        let result = by_keyword! { entity.key;
            "jobs" | "jobid" => self.show_jobs(out, name()?),
            "steps" | "stepid" => self.show_steps(out, name()?),
            "nodes" | "nodename" => self.show_nodes(out, name()?),
            "partitions" | "partitionname" => self.show_partitions(out, name()?),
            "reservations" | "reservationname" => self.show_reservations(out, name()?),
            "licenses" | "licensename" => self.show_licenses(out, name()?),
            "config" => self.show_config(out, name()?),
            "assoc_mgr" | "cache" => self.show_assoc_mgr(out, rest),
            "hostnames" => hosts::expand(out, name()?),
            "hostlist" => hosts::fold(out, name()?, hostlist::fold),
            "hostlistsorted" => hosts::fold(out, name()?, hostlist::fold_sorted),
            "aliases" => self.show_aliases(out),
            // There are none of these, and Slurm prints nothing when it has none.
            "burstbuffer" | "federation" | "daemons" => Ok(()),
            "topology" => Err(EarlyExit::error("No topology information available")),
            "slurmd" | "bbstat" | "dwstat" | "frontend" => {
                Err(EarlyExit::unsupported(first, "There is no daemon"))
            },
            _ => Err(EarlyExit::plain(format_args!("invalid entity:{} for keyword:show", entity.key))),
        };
        out.print().and(result)
    }

    /// Prints things as records or, under `key`, as JSON. Finding none fails only if one was named.
    fn print<T>(
        &self,
        out: &mut Output,
        context: &ListingContext,
        listing: Listing<T>,
    ) -> Result<(), EarlyExit> {
        let Listing { what, name, items, record, json } = listing;
        if self.json.is_json() && (name.is_none() || !items.is_empty()) {
            let key = format!("{}s", what.rsplit(' ').next().unwrap_or(what).to_lowercase());
            let items = items.iter().map(json).collect();
            return json::print(
                self.json.syntax(),
                context,
                [(&*key, items), ("last_update", json::moment(context.now))],
            );
        }
        for item in &items {
            record(item).print(out, if self.oneliner { " " } else { "\n   " });
            out.repeat(b'\n', usize::from(!self.oneliner));
        }
        if items.is_empty() { self.absent(out, what, name) } else { Ok(()) }
    }

    /// Slurm says on standard output what it did not find.
    fn absent(&self, out: &mut Output, what: &str, name: Option<&str>) -> Result<(), EarlyExit> {
        if !self.quiet {
            out.line(name.map_or_else(
                || format!("No {}s in the system", what.to_lowercase()),
                |name| format!("{what} {name} not found"),
            ));
        }
        name.map_or(Ok(()), |_| Err(EarlyExit::silent(1)))
    }

    fn text_only(&self) -> Result<(), EarlyExit> {
        if self.json.is_json() {
            Err(EarlyExit::unsupported("--json", "This is shown as text"))
        } else {
            Ok(())
        }
    }

    fn cluster(&self) -> Result<(ListingContext, ClusterView), EarlyExit> {
        let cluster = self.connection()?.call(DescribeCluster)?;
        Ok((ListingContext::new(cluster.header.clone()), cluster))
    }

    fn show_jobs(&self, out: &mut Output, name: Option<&str>) -> Result<(), EarlyExit> {
        let bad_id = |_| EarlyExit::plain("scontrol_print_job error: Invalid job id specified");
        let ids = job_ref::parse_list(name.unwrap_or_default()).map_err(bad_id)?;
        let (named, filter) = (!ids.is_empty(), JobFilter { ids, ..JobFilter::default() });
        let list = self.connection()?.call(ListJobs { filter, steps: false, unplanned: false });
        let JobList { header, mut jobs, .. } = list.map_err(|why| load_failed(&why))?;
        let context = ListingContext::new(header);
        jobs.retain(|it| {
            named || self.all || !it.job.partitions().iter().all(|it| context.hides(it))
        });
        self.print(
            out,
            &context,
            Listing {
                what: "Job",
                name,
                items: jobs,
                record: &|view| job::record(view, &context, self.details),
                json: &|view| json::job::job(view, &context),
            },
        )
    }

    fn show_steps(&self, out: &mut Output, id: Option<&str>) -> Result<(), EarlyExit> {
        let failed = |why: &str| EarlyExit::plain(format_args!("slurm_get_job_steps error: {why}"));
        let ids = job_ref::parse_list(id.unwrap_or_default());
        let ids = ids.map_err(|_| failed("Invalid job id specified"))?;
        let whole = ids.iter().map(|id| JobRef { step: None, ..id.clone() }).collect();
        let filter = JobFilter { ids: whole, statuses: Status::LIVE.into(), ..Default::default() };
        let list = self.connection()?.call(ListJobs { filter, steps: true, unplanned: true });
        let list = list.map_err(|why| failed(&wording::refusal(&why)))?;
        let context = ListingContext::new(list.header);
        let jobs = list.jobs.iter().map(|view| JobInfo::new(&view.job, &context));
        let pairs = jobs.cartesian_product(&list.steps);
        let pairs =
            pairs.filter(|(job, step)| step.job == job.id && job.is_picked(&ids, Some(step.id)));
        self.print(
            out,
            &context,
            Listing {
                what: "Job step",
                name: id,
                items: pairs.collect(),
                record: &|&(job, step)| job::step(job, step),
                json: &|&(job, step)| json::job::step(job, step),
            },
        )
    }

    fn show_nodes(&self, out: &mut Output, list: Option<&str>) -> Result<(), EarlyExit> {
        let (context, cluster) = self.cluster()?;
        let all = NodeInfo::all(&context, &cluster);
        let names = hostlist::expand(list.unwrap_or_default()).map_err(EarlyExit::error)?;
        let find = |name: &String| all.iter().find(|node| node.name == *name).ok_or(name.clone());
        let (named, unknown): (Vec<_>, Vec<_>) = names.iter().map(find).partition_result();
        let items = if list.is_some() { named } else { all.iter().collect() };
        let (name, partly) = (unknown.first().map(String::as_str), !items.is_empty());
        self.print(
            out,
            &context,
            Listing {
                what: "Node",
                name,
                items,
                record: &|node| cluster::node(node, &context, &cluster, self.details),
                json: &|node| json::cluster::node(node, &context, &cluster),
            },
        )?;
        if partly && name.is_some() { self.absent(out, "Node", name) } else { Ok(()) }
    }

    fn show_partitions(&self, out: &mut Output, name: Option<&str>) -> Result<(), EarlyExit> {
        let (context, cluster) = self.cluster()?;
        let all = context.config.partitions.iter().zip(&cluster.partition_totals);
        let wanted = |own: &str| name.map_or(self.all || !context.hides(own), |name| name == own);
        let items = all.filter(|(partition, _)| wanted(&partition.name)).collect();
        self.print(
            out,
            &context,
            Listing {
                what: "Partition",
                name,
                items,
                record: &|(it, total)| cluster::partition(it, total, &context),
                json: &|(it, total)| json::cluster::partition(it, total, &context),
            },
        )
    }

    fn show_reservations(&self, out: &mut Output, name: Option<&str>) -> Result<(), EarlyExit> {
        let (context, mut cluster) = self.cluster()?;
        cluster.reservations.retain(|it| name.is_none_or(|name| name == it.name));
        self.print(
            out,
            &context,
            Listing {
                what: "Reservation",
                name,
                items: cluster.reservations,
                record: &|it| cluster::reservation(it, &context),
                json: &|it| json::cluster::reservation(it, &context),
            },
        )
    }

    fn show_licenses(&self, out: &mut Output, name: Option<&str>) -> Result<(), EarlyExit> {
        let (context, cluster) = self.cluster()?;
        let licenses = &context.config.licenses;
        let picked = licenses.keys().filter(|own| name.is_none_or(|name| name == *own));
        if self.json.is_json() {
            let items =
                picked.map(|name| json::cluster::license(name, &context, &cluster)).collect();
            return json::print(
                self.json.syntax(),
                &context,
                [("licenses", items), ("last_update", json::moment(context.now))],
            );
        }
        if licenses.is_empty() {
            out.line("No licenses configured in Slurm.");
        }
        for license in picked {
            let between = if self.oneliner { " " } else { "\n    " };
            cluster::license(license, &context, &cluster).print(out, between);
        }
        Ok(())
    }

    fn show_config(&self, out: &mut Output, key: Option<&str>) -> Result<(), EarlyExit> {
        self.text_only()?;
        let (context, cluster) = self.cluster()?;
        out.line(format_args!("Configuration data as of {}", context.date(cluster.configured, "")));
        let mut settings = conf::effective(&context.config);
        // Slurm lists these facts among the keys, in alphabetical order.
        let facts = [
            ("BOOT_TIME", context.date(cluster.founded, "").to_string()),
            ("NEXT_JOB_ID", cluster.next_job_id.to_string()),
        ];
        for (name, value) in facts {
            let place = settings.iter().position(|(key, _)| *key.to_uppercase() > *name);
            settings.insert(place.unwrap_or(settings.len()), (name.into(), value));
        }
        settings.retain(|(own, _)| key.is_none_or(|key| key.eq_ignore_ascii_case(own)));
        for (key, value) in settings {
            out.line(format_args!("{key:<23} = {value}"));
        }
        out.line(format_args!("\n{}", pong()));
        Ok(())
    }

    fn show_assoc_mgr(&self, out: &mut Output, words: &[String]) -> Result<(), EarlyExit> {
        self.text_only()?;
        let selection = assoc_mgr::selection(words)?;
        let view = self.connection()?.call(DescribeAccounts)?;
        selection.print(out, &view, if self.oneliner { " " } else { "\n    " });
        Ok(())
    }

    /// The nodes that run on this host, which is all of them.
    fn show_aliases(&self, out: &mut Output) -> Result<(), EarlyExit> {
        out.line(self.cluster()?.0.config.nodes.iter().map(|node| &node.name).join(" "));
        Ok(())
    }
}
