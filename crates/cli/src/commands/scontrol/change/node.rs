//! `scontrol update NodeName=…`.

use slotline_formats::exit::EarlyExit;
use slotline_protocol::{NodeTransition, UpdateNodes};
use slotline_syntax::hostlist;

use super::errors::not_a_parameter;
use crate::keyword::{Setting, by_keyword};

pub(super) fn read(names: &str, settings: &[Setting]) -> Result<UpdateNodes, EarlyExit> {
    let names = hostlist::expand(names).map_err(EarlyExit::error)?;
    let mut update = UpdateNodes { names, ..UpdateNodes::default() };
    for setting in settings {
        let invalid =
            || EarlyExit::plain(format_args!("Invalid input: {setting}\nRequest aborted"));
        by_keyword! { setting.key;
            "State" => update.state = Some(transition(setting.value).ok_or_else(|| {
                invalid().then(EarlyExit::plain("Valid states are: DOWN DRAIN FAIL IDLE RESUME UNDRAIN"))
            })?),
            "Reason" => update.reason = setting.filled(),
            "Comment" => update.comment = Some(setting.filled()),
            "Extra" => update.extra = Some(setting.filled()),
            "Weight" => update.weight = Some(setting.value.parse().map_err(|_| invalid())?),
            "AvailableFeatures" | "ActiveFeatures" | "Features" => {
                update.features = Some(setting.names());
            },
            _ => return Err(not_a_parameter(setting)),
        }
    }
    match (update.state, &update.reason) {
        (Some(NodeTransition::Down | NodeTransition::Drain), None) => Err(EarlyExit::plain(
            "You must specify a reason when DOWNING or DRAINING a node. Request denied",
        )),
        _ => Ok(update),
    }
}

fn transition(state: &str) -> Option<NodeTransition> {
    Some(by_keyword! { state;
        "DRAIN" | "DRAINING" | "DRAINED" | "FAIL" => NodeTransition::Drain,
        "DOWN" => NodeTransition::Down,
        "RESUME" => NodeTransition::Resume,
        "IDLE" | "UNDRAIN" => NodeTransition::Idle,
        _ => return None,
    })
}
