//! How a change fails.

use slotline_formats::exit::EarlyExit;
use slotline_formats::wording;
use slotline_protocol::Refusal;

use crate::keyword::Setting;

pub(super) fn failed(what: impl std::fmt::Display) -> impl FnOnce(Refusal) -> EarlyExit {
    move |why| EarlyExit::plain(format_args!("{what}: {}", wording::refusal(&why)))
}

pub(super) fn not_a_parameter(setting: &Setting) -> EarlyExit {
    EarlyExit::plain(format_args!(
        "Update of this parameter is not supported: {setting}\nRequest aborted"
    ))
}

pub(super) fn fixed_nodes() -> EarlyExit {
    EarlyExit::unsupported("Creating or deleting a node", "Edit slurm.conf")
}
