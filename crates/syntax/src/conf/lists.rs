//! Keys whose value is a list of options. An option works, is listed as needless, or is warned of.

use slotline_model::{CheckedState, SchedulerConfig, TresKind, Unit};

use super::draft::Draft;
use super::value::{self, number, positive, seconds};
use crate::{Invalid, binding, items, time, tres};

pub(super) type Applied = Result<(), Invalid>;

/// These only ration Slurm's own effort, or pace its daemons.
const NEEDLESS_SCHEDULER_OPTIONS: &str = "allow_zero_lic assoc_limit_continue \
    batch_sched_delay bb_array_stage_cnt bf_continue bf_hetjob_immediate \
    bf_ignore_newly_avail_nodes bf_interval bf_licenses bf_max_job_start bf_max_time \
    bf_node_space_size bf_one_resv_per_job bf_resolution bf_running_job_reserve bf_window \
    bf_window_linear bf_yield_interval bf_yield_rpc_cnt bf_yield_sleep build_queue_timeout \
    correspond_after_task_cnt default_queue_depth defer defer_batch enable_job_state_cache \
    ignore_numa max_depend_depth max_rpc_cnt max_sched_time max_switch_wait \
    partition_job_depth preempt_reorder_count preempt_strict_order \
    reduce_completing_frag salloc_wait_nodes sbatch_wait_nodes sched_interval sched_max_job_start \
    sched_min_interval step_retry_count step_retry_time";

/// Each option in lower case, with its value if it has one.
pub(super) fn options(list: &str) -> impl Iterator<Item = (String, &str)> {
    items(list.trim_start_matches('=')).map(|item| {
        let (name, value) = item.split_once('=').unwrap_or((item, ""));
        (name.to_lowercase(), value)
    })
}

pub(super) fn unsupported(draft: &mut Draft, key: &str, option: &str) {
    draft.ignore(&format!("{key}={option}"), "Slotline has no such option");
}

pub(super) fn checked_states(draft: &mut Draft, list: &str) -> Applied {
    for (name, _) in options(list) {
        let state = match &*name {
            "any" => CheckedState::Any,
            "alloc" => CheckedState::Allocated,
            "mixed" => CheckedState::Mixed,
            "idle" => CheckedState::Idle,
            "nondrained_idle" => CheckedState::IdleInService,
            // It spreads the load over a cluster's hosts.
            "cycle" => continue,
            _ => {
                unsupported(draft, "HealthCheckNodeState", &name);
                continue;
            }
        };
        draft.config.execution.hooks.health_check.node_states.push(state);
    }
    Ok(())
}

pub(super) fn job_submit_plugins(draft: &mut Draft, list: &str) -> Applied {
    for (name, _) in options(list) {
        match name.trim_start_matches("job_submit/") {
            "lua" => draft.config.job_submit_lua = true,
            "none" | "(null)" => {}
            _ => draft.ignore(&format!("JobSubmitPlugins={name}"), "only lua is run"),
        }
    }
    Ok(())
}

pub(super) fn scrontab(draft: &mut Draft, list: &str) -> Applied {
    for (name, _) in options(list) {
        match &*name {
            "enable" => draft.config.scrontab = true,
            "(null)" => {}
            _ => unsupported(draft, "ScronParameters", &name),
        }
    }
    Ok(())
}

pub(super) fn scheduler(draft: &mut Draft, list: &str) -> Applied {
    for (name, text) in options(list) {
        let config = &mut draft.config;
        let scheduler = &mut config.scheduler;
        match &*name {
            "bf_max_job_test" | "max_job_bf" => scheduler.max_slots = number(text)?,
            "bf_max_job_user" => scheduler.max_slots_per_user = positive(text)?,
            "bf_max_job_assoc" => scheduler.max_slots_per_association = positive(text)?,
            "bf_max_job_part" => scheduler.max_slots_per_partition = positive(text)?,
            "bf_job_part_count_reserve" => scheduler.reserve_per_partition = positive(text)?,
            "bf_max_job_array_resv" => scheduler.max_slots_per_array = number(text)?,
            "bf_min_age_reserve" => scheduler.min_age_for_slot = seconds(text)?,
            "bf_min_prio_reserve" => scheduler.min_priority_for_slot = number(text)?,
            "bf_busy_nodes" => scheduler.prefer_busy_nodes = true,
            "no_estimates" => scheduler.estimates = false,
            "short_first" if text.is_empty() => {
                scheduler.short_first = Some(SchedulerConfig::OVERDUE_AFTER);
            }
            "short_first" => scheduler.short_first = Some(time::parse_length(text)?),
            "enable_user_top" => config.user_top = true,
            "ignore_gpu_processes" => scheduler.ignore_gpu_processes = true,
            "kill_invalid_depend" => config.kill_invalid_dependency = true,
            "requeue_delay" => config.requeue_delay = seconds(text)?,
            _ if NEEDLESS_SCHEDULER_OPTIONS.split(' ').any(|known| known == name) => {}
            _ => unsupported(draft, "SchedulerParameters", &name),
        }
    }
    Ok(())
}

pub(super) fn dependency(draft: &mut Draft, list: &str) -> Applied {
    for (name, _) in options(list) {
        match &*name {
            "kill_invalid_depend" => draft.config.kill_invalid_dependency = true,
            "disable_remote_singleton" | "max_depend_depth" => {}
            _ => unsupported(draft, "DependencyParameters", &name),
        }
    }
    Ok(())
}

pub(super) fn enforce(draft: &mut Draft, list: &str) -> Applied {
    for (name, _) in options(list) {
        let enforce = &mut draft.config.enforce;
        match &*name {
            "none" | "0" => continue,
            "nojobs" | "nosteps" | "wckeys" => {
                unsupported(draft, "AccountingStorageEnforce", &name);
                draft.config.enforce.associations |= name == "wckeys";
                continue;
            }
            "associations" | "1" => {}
            "limits" | "2" => enforce.limits = true,
            "qos" => enforce.qos = true,
            "safe" => (enforce.limits, enforce.safe) = (true, true),
            "all" => (enforce.limits, enforce.safe, enforce.qos) = (true, true, true),
            _ => return Err(Invalid::new(&name, "associations, limits, qos, safe or all")),
        }
        enforce.associations = true;
    }
    Ok(())
}

pub(super) fn tracked_tres(draft: &mut Draft, list: &str) -> Applied {
    for name in items(list) {
        match tres::parse_kind(name) {
            Ok(kind @ TresKind::Named(_)) => draft.config.tracked_tres.push(kind),
            Ok(_) => {}
            Err(_) if name.contains('/') => unsupported(draft, "AccountingStorageTRES", name),
            Err(error) => return Err(error),
        }
    }
    Ok(())
}

pub(super) fn select(draft: &mut Draft, list: &str) -> Applied {
    let whole_nodes = draft.config.select.unit == Unit::Node;
    for (name, _) in options(list) {
        let select = &mut draft.config.select;
        let unit = match name.trim_end_matches("_memory") {
            "cr_cpu" | "cr" => Unit::Cpu,
            "cr_core" => Unit::Core,
            "cr_socket" => Unit::Socket,
            other => {
                match other {
                    "cr_lln" => select.least_loaded = true,
                    "cr_core_default_dist_block" => draft.config.task_defaults.fill_sockets = true,
                    "cr_one_task_per_core" => draft.config.task_defaults.one_per_core = true,
                    "cr_pack_nodes" => draft.config.task_defaults.pack_nodes = true,
                    _ => unsupported(draft, "SelectTypeParameters", &name.to_uppercase()),
                }
                continue;
            }
        };
        select.unit = if whole_nodes { Unit::Node } else { unit };
        select.memory = name.ends_with("_memory");
    }
    Ok(())
}

pub(super) fn preempt_mode(draft: &mut Draft, list: &str) -> Applied {
    for (name, _) in options(list) {
        match &*name {
            "gang" => draft.config.preempt.gang = true,
            "within" | "priority" => unsupported(draft, "PreemptMode", &name.to_uppercase()),
            _ => draft.config.preempt.mode = value::preempt_mode(&name)?,
        }
    }
    if draft.config.preempt.gang && items(list).count() == 1 {
        draft.ignore("PreemptMode=GANG", "jobs that share CPUs run side by side, and not in turns");
    }
    Ok(())
}

pub(super) fn priority_flags(draft: &mut Draft, list: &str) -> Applied {
    for (name, _) in options(list) {
        let flags = &mut draft.config.priority.flags;
        let raw =
            |factor| name == "no_normal_all" || name.strip_prefix("no_normal_") == Some(factor);
        flags.raw_association |= raw("assoc");
        flags.raw_partition |= raw("part");
        flags.raw_qos |= raw("qos");
        flags.raw_tres |= raw("tres");
        match &*name {
            "accrue_always" => flags.accrue_always = true,
            "max_tres" => flags.max_tres = true,
            "small_relative_to_time" => flags.small_relative_to_time = true,
            "fair_tree" | "calculate_running" => {}
            _ if ["assoc", "part", "qos", "tres"].into_iter().any(raw) => {}
            _ => unsupported(draft, "PriorityFlags", &name.to_uppercase()),
        }
    }
    Ok(())
}

pub(super) fn private_data(draft: &mut Draft, list: &str) -> Applied {
    let private = &mut draft.config.private;
    for (name, _) in options(list) {
        let flag = match name.trim_end_matches('s') {
            "account" => &mut private.accounts,
            "job" => &mut private.jobs,
            "node" => &mut private.nodes,
            "partition" => &mut private.partitions,
            "reservation" => &mut private.reservations,
            "usage" => &mut private.usage,
            "user" => &mut private.users,
            "none" | "cloud" | "event" => continue,
            _ => return Err(Invalid::new(&name, "a kind of private data, such as jobs")),
        };
        *flag = true;
    }
    Ok(())
}

pub(super) fn gathering(draft: &mut Draft, list: &str) -> Applied {
    for (name, _) in options(list) {
        match &*name {
            "overmemorykill" => draft.config.execution.over_memory_kill = true,
            "noovermemorykill" | "disablegpuacct" => {}
            _ => unsupported(draft, "JobAcctGatherParams", &name),
        }
    }
    Ok(())
}

pub(super) fn launch(draft: &mut Draft, list: &str) -> Applied {
    let needless = ["disable_send_gids", "enable_nss_slurm", "send_gids"];
    for (name, _) in options(list).filter(|(name, _)| !needless.contains(&&**name)) {
        match &*name {
            "python_unbuffered" => draft.config.execution.python_unbuffered = true,
            "use_interactive_step" => draft.config.execution.interactive_step = true,
            "no_yield" => draft.config.execution.yields = false,
            _ => unsupported(draft, "LaunchParameters", &name),
        }
    }
    Ok(())
}

/// cgroup.conf needs no plugin to be named.
pub(super) fn task_plugins(draft: &mut Draft, list: &str) -> Applied {
    for (name, _) in options(list) {
        match name.trim_start_matches("task/") {
            "affinity" => draft.config.execution.affinity.enabled = true,
            "cgroup" | "none" => {}
            _ => unsupported(draft, "TaskPlugin", &name),
        }
    }
    Ok(())
}

pub(super) fn task_parameters(draft: &mut Draft, list: &str) -> Applied {
    for (name, text) in options(list) {
        let affinity = &mut draft.config.execution.affinity;
        match (&*name, binding::parse_unit(&name)) {
            (_, Ok(unit)) => affinity.unit = Some(unit),
            ("autobind", _) => affinity.fallback = Some(binding::parse_unit(text)?),
            ("verbose", _) => affinity.verbose = true,
            ("sched" | "slurmdoffspec" | "slurmdspecoverride", _) => {}
            _ => unsupported(draft, "TaskPluginParam", &name),
        }
    }
    Ok(())
}

pub(super) fn mpi(draft: &mut Draft, mode: &str) -> Applied {
    match crate::mpi::parse(mode) {
        Ok(kind) => draft.config.execution.mpi = Some(kind),
        Err(_) if mode.is_empty() => {}
        Err(_) => draft.ignore(&format!("MpiDefault={mode}"), "srun offers pmix, pmi2 and none"),
    }
    Ok(())
}
