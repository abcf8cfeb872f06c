//! What sacct can say of a job, or of one of its steps.

use std::ops::Range;

use slotline_model::{
    Consumption, Exit, Outcome, RawText, Run, Seconds, Step, StepId, Timestamp, Tres,
};
use slotline_syntax::size::Scale;
use slotline_syntax::{hostlist, time, tres};

use crate::info::{self, JobInfo};
use crate::table::{Cell, Column, columns};
use crate::usage::{self, Measured};
use crate::wording::{self, status};

// The formats that are used where the user gives none.
pub const DEFAULT_FORMAT: &str = "JobID,JobName,Partition,Account,AllocCPUS,State,ExitCode";
pub const BRIEF_FORMAT: &str = "JobID,State,ExitCode";
pub const LONG_FORMAT: &str = "JobID,JobIDRaw,JobName,Partition,MaxVMSize,MaxVMSizeNode,MaxVMSizeTask,\
    AveVMSize,MaxRSS,MaxRSSNode,MaxRSSTask,AveRSS,MaxPages,MaxPagesNode,MaxPagesTask,AvePages,\
    MinCPU,MinCPUNode,MinCPUTask,AveCPU,NTasks,AllocCPUS,Elapsed,State,ExitCode,AveCPUFreq,\
    ReqCPUFreqMin,ReqCPUFreqMax,ReqCPUFreqGov,ReqMem,ConsumedEnergy,MaxDiskRead,MaxDiskReadNode,\
    MaxDiskReadTask,AveDiskRead,MaxDiskWrite,MaxDiskWriteNode,MaxDiskWriteTask,AveDiskWrite,\
    ReqTRES,AllocTRES,TRESUsageInAve,TRESUsageInMax,TRESUsageInMaxNode,TRESUsageInMaxTask,\
    TRESUsageInMin,TRESUsageInMinNode,TRESUsageInMinTask,TRESUsageInTot,TRESUsageOutMax,\
    TRESUsageOutMaxNode,TRESUsageOutMaxTask,TRESUsageOutAve,TRESUsageOutTot";

/// What the rows of one listing share.
pub struct RowOptions {
    pub qos_ids: Vec<(String, u32)>,
    /// `--truncate`: times are cut to fit this.
    pub window: Option<Range<Timestamp>>,
    pub expand_patterns: bool,
}

#[derive(Clone, Copy)]
pub struct Row<'a> {
    pub options: &'a RowOptions,
    pub job: JobInfo<'a>,
    pub steps: &'a [Step],
    /// None on the job's own row.
    pub step: Option<&'a Step>,
}

impl Measured for Row<'_> {
    fn step(&self) -> Option<&Step> {
        self.step.filter(|step| step.ended.is_some())
    }

    fn scale(&self) -> Scale {
        self.job.context.scale
    }
}

impl<'a> Row<'a> {
    /// A value that only the job's own row has.
    fn own<'c>(&self, value: impl Into<Cell<'c>>) -> Cell<'c> {
        self.step.is_none().then_some(value).into()
    }

    fn run(&self) -> Option<&'a Run> {
        self.job.job.run.as_ref()
    }

    fn id(&self, job: impl std::fmt::Display) -> String {
        self.step.map_or_else(|| job.to_string(), |step| format!("{job}.{}", step.label()))
    }

    /// A job that names no limit, and has no `DefaultTime`, has its partition's only once it starts.
    fn limit(&self, known: impl Into<Cell<'a>>) -> Cell<'a> {
        let (job, config) = (self.job, &self.job.context.config);
        let partition = job.partitions().first().and_then(|name| config.partition(name));
        let open = partition
            .is_some_and(|it| it.default_time.is_none() && it.max_time == job.ask.time_limit);
        match job.run.is_none() && open && job.request().time_limit.is_none() {
            true => self.own("Partition_Limit"),
            false => self.own(known),
        }
    }

    fn allocated(&self) -> Option<&'a Tres> {
        self.step.map(|step| &step.tres).or(self.run().map(|run| &run.tres))
    }

    fn cpus(&self) -> u64 {
        self.allocated().map_or(0, |tres| tres.cpus)
    }

    fn requested(&self) -> &Tres {
        self.step.map_or(&self.job.requested, |step| &step.tres)
    }

    fn tres(&self, amounts: &Tres) -> String {
        tres::write_by_name(self.job.context.tracked(amounts), self.scale())
    }

    fn nodes(&self) -> String {
        self.step.map_or_else(|| self.job.node_list(), |step| hostlist::fold(&step.nodes))
    }

    fn date(&self, moment: impl Into<Option<Timestamp>>) -> Cell<'static> {
        self.job.context.date(moment, "Unknown")
    }

    fn cut(&self, moment: Timestamp) -> Timestamp {
        self.options
            .window
            .as_ref()
            .map_or(moment, |window| moment.max(window.start).min(window.end))
    }

    fn start(&self) -> Option<Timestamp> {
        self.step.map(|step| step.started).or(self.job.started()).map(|start| self.cut(start))
    }

    fn end(&self) -> Option<Timestamp> {
        let end = self.step.map_or(self.job.ended, |step| step.ended);
        end.or(self.start().and(self.options.window.as_ref()).map(|window| window.end))
            .map(|end| self.cut(end))
    }

    fn suspended(&self) -> Seconds {
        let numbered = self.step.filter(|step| step.id != StepId::Batch);
        numbered.map_or_else(|| self.job.suspended_for(self.job.context.now), |step| step.asleep)
    }

    fn elapsed(&self) -> Seconds {
        let end = self.end().or(self.job.exited()).unwrap_or(self.job.context.now);
        (end - self.start().unwrap_or(end) - self.suspended()).max(Seconds::ZERO)
    }

    fn cpu_time(&self, micros: fn(&Consumption) -> u64) -> String {
        let steps = self.step.map_or(self.steps, std::slice::from_ref);
        time::write_micros(steps.iter().map(|step| micros(&step.consumed)).sum())
    }

    fn state(&self) -> Cell<'static> {
        let outcome = self.step.map_or(self.job.state.outcome(), |step| step.outcome);
        let words = status::of(self.job.accounted_status(self.step));
        match (outcome, self.step.map(|step| step.id)) {
            (Some(Outcome::Cancelled(Some(uid))), None | Some(StepId::Numbered(_))) => {
                Cell::tinted(format!("{} by {uid}", words.name), words.tint)
            }
            _ => Cell::tinted(words.name, words.tint),
        }
    }

    /// A job that was stopped has no exit of its own. Its steps say how they took it.
    fn exit_code(&self) -> String {
        match (self.step, self.step.map_or(self.job.state.outcome(), |step| step.outcome)) {
            (_, Some(Outcome::OutOfMemory)) => "0:125".into(),
            (Some(step), _) => wording::exit_code(step.exit),
            (None, Some(Outcome::Failed)) => wording::exit_code(self.job.exit),
            (None, _) => wording::exit_code(Exit::SUCCESS),
        }
    }

    fn qos_id(&self) -> Option<u32> {
        self.options.qos_ids.iter().find(|(name, _)| *name == self.job.ask.qos).map(|&(_, id)| id)
    }

    fn file(&self, pattern: Option<RawText>) -> Cell<'static> {
        self.own(if self.options.expand_patterns { self.job.file(pattern) } else { pattern })
    }

    pub fn flags(&self) -> Option<&'static str> {
        let by = |run: &Run| {
            if run.backfilled { "SchedBackfill,StartReceived" } else { "SchedMain,StartReceived" }
        };
        self.run().map(by)
    }
}

fn times(length: Seconds, cpus: u64) -> Seconds {
    Seconds(length.0.saturating_mul(cpus.cast_signed()))
}

/// In the order of their names.
pub fn all<'a>() -> Vec<Column<Row<'a>>> {
    let mut all = columns! { r: Row<'a>;
        "Account" in 10 => &r.job.ask.account;
        "AdminComment" in 15 => r.own(&r.job.details.admin_comment);
        "AllocCPUS" in 10 => r.cpus();
        "AllocNodes" in 10 => r.allocated().map_or(0, |tres| tres.nodes);
        "AllocTRES" in 10 => r.allocated().map(|tres| r.tres(tres));
        "AssocID" in 7 => r.run().and_then(|run| run.association).map(|id| id.0);
        "BlockID" in 16 => "";
        "Cluster" in 10 => &r.job.context.config.cluster_name;
        "Comment" in 14 => r.own(&r.job.details.comment);
        "Constraints" in 19 => r.own(r.job.features());
        "Container" in 19 => "";
        "CPUTime" in 10 => time::write(times(r.elapsed(), r.cpus()));
        "CPUTimeRAW" in 10 => times(r.elapsed(), r.cpus()).0;
        "DBIndex" in 10 => u64::from(r.job.restarts) << 32 | u64::from(r.job.id.0);
        "DerivedExitCode" in 15 => r.own(wording::exit_code(r.job.derived_exit));
        "Elapsed" in 10 => time::write(r.elapsed());
        "ElapsedRaw" in 10 => r.elapsed().0;
        "Eligible" in 19 => r.date(r.step.map(|step| step.started).or(r.job.eligible));
        "End" in 19 => r.date(r.end());
        "Exclusive" in 9 => r.own(r.job.exclusive());
        "ExitCode" in 8 => r.exit_code();
        "Extra" in 14 => r.own(&r.job.details.extra);
        "FailedNode" in 10 => "";
        "Flags" in 19 => r.own(r.flags());
        "GID" in 6 => r.own(r.job.owner.gid.0);
        "Group" in 9 => r.own(r.job.context.group(r.job.owner.gid));
        "JobID" in -12 => r.id(r.job.label());
        "JobIDRaw" in -12 => r.id(r.job.id);
        "JobName" in 10 => r.step.map_or(&r.job.name, |step| &step.name);
        "Layout" in 9 => r.step.map(info::layout);
        "Licenses" in 20 => r.own(r.job.licenses());
        "McsLabel" in 12 => "";
        "NCPUS" in 10 => r.cpus();
        "NNodes" in 8 => r.allocated().unwrap_or(r.requested()).nodes;
        "NodeList" in 15 => Cell::filled(r.nodes(), "None assigned");
        "NTasks" in 8 => r.step.map(|step| step.tasks);
        "OriginalSLUID" in 14 => "";
        "OverSubscribe" in 13 => r.own(r.job.oversubscribe());
        "Partition" in 10 => r.own(r.job.partition());
        "Planned|Reserved" in 10 => r.own(time::write(r.job.waited_while_eligible()));
        "PlannedCPU|ResvCPU" in 10
            => r.own(time::write(times(r.job.waited_while_eligible(), r.requested().cpus)));
        "PlannedCPURAW|ResvCPURAW" in 13
            => r.own(times(r.job.waited_while_eligible(), r.requested().cpus).0);
        "Priority" in 10 => r.own(r.run().map_or(0, |run| run.priority));
        "QOS" in 10 => r.own(&r.job.ask.qos);
        "QOSRAW" in 6 => r.own(r.qos_id());
        "QOSREQ" in 10 => "";
        "Reason" in 22 => r.own("None");
        "ReqCPUS" in 8 => r.requested().cpus;
        "ReqMem" in 10 => r.own(r.job.context.size(r.requested().memory));
        "ReqNodes" in 8 => r.requested().nodes;
        "ReqTRES" in 10 => r.own(r.tres(r.requested()));
        "Reservation" in 20 => r.own(r.job.reservation());
        "ReservationId" in 8 => "";
        "ReqReservation" in 20 => r.own(&r.job.ask.reservation);
        "Restarts" in 8 => r.own(r.job.restarts);
        "SegmentSize" in 11 => "";
        "SLUID" in 14 => "";
        "Start" in 19
            => r.job.context.date(r.start(), if r.job.ended.is_some() { "None" } else { "Unknown" });
        "State" in 10 => r.state();
        "StdErr" in 20 => r.file(r.job.details.stderr.clone());
        "StdIn" in 20 => r.file(r.job.input());
        "StdOut" in 20 => r.file(r.job.output());
        "Submit" in 19 => r.date(r.step.map_or(r.job.submitted, |step| step.started));
        "SubmitLine" in 20 => r.step.map_or(&r.job.details.submit_line, |step| &step.submit_line);
        "Suspended" in 10 => time::write(r.suspended());
        "SystemComment" in 15 => "";
        "SystemCPU" in 10 => r.cpu_time(|used| used.system_micros);
        "Timelimit" in 10 => r.limit(time::write_limit(r.job.ask.time_limit));
        "TimelimitRaw" in 10
            => r.limit(Cell::or(r.job.ask.time_limit.length().map(Seconds::minutes), "UNLIMITED"));
        "TotalCPU" in 10 => r.cpu_time(|used| used.user_micros + used.system_micros);
        "UID" in 6 => r.own(r.job.owner.uid.0);
        "User" in 9 => r.own(&r.job.owner.name);
        "UserCPU" in 10 => r.cpu_time(|used| used.user_micros);
        "WCKey" in 10 => r.own(&r.job.details.wckey);
        "WCKeyID" in 10 => r.own("0");
        "WorkDir" in 20 => r.own(&r.job.details.work_dir);
    };
    all.extend(usage::columns());
    all.sort_by_cached_key(|column| match column.name() {
        // Slurm lists this one out of order.
        "ReqReservation" => "reservationz".into(),
        name => name.to_lowercase(),
    });
    all
}
