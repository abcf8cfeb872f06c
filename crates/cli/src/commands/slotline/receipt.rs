//! What run and rerun do once their job is in the queue.

use clap::Args;
use serde_json::json;
use slotline_formats::exit::EarlyExit;
use slotline_formats::output::print_line;
use slotline_protocol::Submitted;
use slotline_views::phrases::count;

use super::wait::Wait;
use crate::connection::Connection;

#[derive(Args)]
#[command(about = None, long_about = None)]
pub(super) struct Receipt {
    /// Then do as slotline wait does
    #[arg(short = 'W', long)]
    wait: bool,
    /// Print only the job's id
    #[arg(long, conflicts_with = "json")]
    parsable: bool,
    /// Print the job's id as JSON, or with --wait its result
    #[arg(long)]
    json: bool,
}

impl Receipt {
    pub(super) fn give(
        &self,
        connection: &mut Connection,
        Submitted { job, tasks, .. }: &Submitted,
        quiet: bool,
    ) -> Result<(), EarlyExit> {
        let id = job.array_id();
        match job.array {
            _ if quiet || (self.json && self.wait) => {}
            _ if self.json => print_line(json!({ "job": id, "tasks": tasks }))?,
            _ if self.parsable => print_line(id)?,
            Some(_) => {
                print_line(format_args!("Submitted job {id}, with {}", count(*tasks, "task")))?
            }
            None => print_line(format_args!("Submitted job {id}"))?,
        }
        connection.warn_of_logout();
        let wait = Wait { jobs: vec![id.into()], quiet: quiet || self.parsable, json: self.json };
        if self.wait { wait.watch(connection) } else { Ok(()) }
    }
}
