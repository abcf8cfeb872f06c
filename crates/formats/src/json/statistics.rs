//! `sdiag --json`.

use serde_json::{Value, json};
use slotline_protocol::Statistics;

use super::{moment, number};

/// The counters of Slurm's daemon that have nothing to count here.
const UNMEASURED: &str = "server_thread_count agent_queue_size agent_count agent_thread_count \
    dbd_agent_queue_size gettimeofday_latency schedule_cycle_max schedule_cycle_sum \
    schedule_cycle_total schedule_cycle_mean schedule_cycle_mean_depth schedule_cycle_per_minute \
    schedule_cycle_depth bf_backfilled_het_jobs bf_cycle_counter bf_cycle_mean bf_depth_mean \
    bf_depth_mean_try bf_cycle_sum bf_cycle_last bf_cycle_max bf_last_depth bf_last_depth_try \
    bf_depth_sum bf_depth_try_sum bf_queue_len bf_queue_len_mean bf_queue_len_sum bf_table_size \
    bf_table_size_sum bf_table_size_mean";

pub fn all(Statistics { header, since, jobs, pass_micros }: &Statistics) -> Value {
    let mut all = json!({
        "parts_packed": 1,
        "req_time": moment(header.now),
        "req_time_start": moment(*since),
        "schedule_cycle_last": pass_micros,
        "schedule_queue_length": jobs.pending,
        "jobs_submitted": jobs.submitted,
        "jobs_started": jobs.started,
        "jobs_completed": jobs.completed,
        "jobs_canceled": jobs.cancelled,
        "jobs_failed": jobs.failed,
        "jobs_pending": jobs.pending,
        "jobs_running": jobs.running,
        "job_states_ts": moment(header.now),
        "bf_backfilled_jobs": jobs.backfilled,
        "bf_last_backfilled_jobs": jobs.backfilled,
        "bf_when_last_cycle": number(0),
        "bf_active": false,
        "rpcs_by_message_type": [],
        "rpcs_by_user": [],
        "pending_rpcs": [],
        "pending_rpcs_by_hostlist": [],
    });
    UNMEASURED.split(' ').for_each(|key| all[key] = 0.into());
    all
}
