//! slotline serve.

use std::io;
use std::os::fd::AsFd;

use clap::Args;
use slotline_controller::host;
use slotline_formats::exit::EarlyExit;

/// Answer a shared cluster's socket, which is standard input; systemd runs this
#[derive(Args)]
pub(super) struct Serve {}

impl Serve {
    pub(super) fn run(self) -> Result<(), EarlyExit> {
        let served = io::stdin().as_fd().try_clone_to_owned().and_then(host::serve);
        served
            .map_err(|error| EarlyExit::error(format_args!("cannot serve standard input: {error}")))
    }
}
