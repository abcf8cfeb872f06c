//! sdiag's report. It leaves out the lines for what is not measured.

use slotline_model::Timestamp;
use slotline_protocol::Statistics;
use slotline_syntax::date;

use crate::output::Output;

pub fn write(out: &mut Output, Statistics { header, since, jobs, pass_micros }: &Statistics) {
    let moment = |time: Timestamp| format!("{} ({})", date::write_in_full(time), time.0);
    let (rule, now, since) = ("*".repeat(55), moment(header.now), moment(*since));
    let report = format!(
        "{rule}\nsdiag output at {now}\nData since      {since}\n{rule}\n\
         Server thread count:  0\n\
         Agent queue size:     0\n\
         Agent count:          0\n\
         Agent thread count:   0\n\
         DBD Agent queue size: 0\n\n\
         Jobs submitted: {}\n\
         Jobs started:   {}\n\
         Jobs completed: {}\n\
         Jobs canceled:  {}\n\
         Jobs failed:    {}\n\n\
         Job states ts:  {now}\n\
         Jobs pending:   {pending}\n\
         Jobs running:   {}\n\n\
         Main schedule statistics (microseconds):\n\
         \tLast cycle:   {pass_micros}\n\
         \tLast queue length: {pending}\n\n\
         Backfilling stats\n\
         \tTotal backfilled jobs (since last stats cycle start): {}\n",
        jobs.submitted,
        jobs.started,
        jobs.completed,
        jobs.cancelled,
        jobs.failed,
        jobs.running,
        jobs.backfilled,
        pending = jobs.pending,
    );
    out.passage(report.as_bytes());
}
