//! Whether the limits that are set bind, and whom enforcing them shuts out.

use itertools::Itertools;
use slotline_model::{Accounts, Config};

use super::Findings;
use crate::commands::sacctmgr::ENFORCE_LIMITS;

impl Findings {
    pub(super) fn policy(&mut self, config: &Config, accounts: &Accounts) {
        if let Some(script) = config.job_submit_script().filter(|it| !it.is_file()) {
            self.problem(
                format_args!("every job is refused, since {} is missing", script.display()),
                "Put the script there, or take JobSubmitPlugins=lua out of slurm.conf.",
            );
        }
        let qoses = accounts
            .qoses
            .iter()
            .filter(|it| !it.limits.0.is_empty())
            .map(|it| format!("QOS {}", it.name));
        let associations = accounts.associations.values().filter(|it| !it.limits.0.is_empty());
        let associations = associations.map(|it| match &it.user {
            Some(user) => format!("user {user}"),
            None => format!("account {}", it.account),
        });
        let limited = qoses.chain(associations).unique().take(5).join(", ");
        if !limited.is_empty() && !config.enforce.limits {
            self.problem(
                format_args!("limits are set, and nothing enforces them: {limited}"),
                ENFORCE_LIMITS,
            );
        }
        if config.enforce.associations {
            self.fact(
                "Users",
                "only those that sacctmgr lists can submit, and the log names any other who tries",
            );
            self.fact("  to add one", "sacctmgr add user NAME account=root");
        }
    }
}
