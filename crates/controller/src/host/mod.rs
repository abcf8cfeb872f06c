//! What surrounds a transaction on a real host: finding the cluster, taking turns at its store, and
//! carrying out what a transaction leaves to be done.

mod acceptor;
mod channel;
mod client;
mod controller;
mod effects;
pub mod environment;
mod launch;
mod liveness;
mod location;
mod mail;
mod serve;
mod service;
mod settings;
mod state_dir;

pub use channel::Channel;
pub use client::Client;
pub use controller::Controller;
pub use launch::Role;
pub use launch::SupervisorArgs;
pub use liveness::{SupervisorLocks, unsupervised};
pub use location::{Location, SHARED_CONFIG, SHARED_SOCKET, SHARED_STATE};
pub use serve::serve;
pub use service::Service;
pub use settings::{Settings, detected_text};
pub use state_dir::StateDir;
