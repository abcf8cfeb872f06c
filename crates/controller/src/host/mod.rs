//! What surrounds a transaction on a real host: finding the cluster, locking its store, and
//! carrying out what a transaction leaves to be done.

mod acceptor;
mod channel;
mod client;
mod clock_jumps;
mod controller;
mod detected;
mod effects;
pub mod environment;
mod launch;
mod lineage;
mod liveness;
mod location;
pub mod log;
mod mail;
mod orphans;
mod proxy;
mod restore;
mod serve;
mod service;
mod settings;
mod state_dir;
mod supervisor_args;
mod supervisor_locks;
mod supervisor_socket;

pub use channel::Channel;
pub use client::Client;
pub use controller::{Checks, Controller};
pub use detected::DetectedHost;
pub use effects::tell_of_change;
pub use launch::is_worth_retrying;
pub use lineage::{Lineage, Role};
pub use liveness::Liveness;
pub use location::{Location, SHARED_CONFIG, SHARED_SOCKET, SHARED_STATE};
pub use orphans::output_is_open;
pub use proxy::answer_if_asked;
pub use restore::Restored;
pub use serve::serve;
pub use service::Service;
pub use settings::Settings;
pub use state_dir::StateDir;
pub use supervisor_args::SupervisorArgs;
pub use supervisor_locks::SupervisorLocks;
