//! `scontrol update NodeName=…`.

use slotline_protocol::{NodeTransition, UpdateNodes};
use slotline_syntax::hostlist;

use super::not_a_parameter;
use crate::keyword::{Setting, by_keyword};
use crate::program::Stop;

pub fn read(names: &str, settings: &[Setting]) -> Result<UpdateNodes, Stop> {
    let names = hostlist::expand(names).map_err(Stop::error)?;
    let mut update = UpdateNodes { names, ..UpdateNodes::default() };
    for setting in settings {
        let invalid = || Stop::plain(format_args!("Invalid input: {setting}\nRequest aborted"));
        by_keyword! { setting.key;
            "State" => update.state = Some(transition(setting.value).ok_or_else(|| {
                invalid().then(Stop::plain("Valid states are: DOWN DRAIN FAIL IDLE RESUME UNDRAIN"))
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
        (Some(NodeTransition::Down | NodeTransition::Drain), None) => Err(Stop::plain(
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
