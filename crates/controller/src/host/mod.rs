//! What surrounds the ledger on a real host: finding the cluster, taking turns at its store, and
//! carrying out what a transaction leaves to be done.

mod acceptor;
mod channel;
mod client;
mod effects;
mod folder;
mod launch;
mod liveness;
mod location;
mod mail;
mod serve;
mod service;
mod settings;
mod site;

pub use channel::Channel;
pub use client::Client;
pub use folder::Folder;
pub(crate) use launch::Mandate;
pub(crate) use liveness::{Presence, unattended};
pub use location::{Location, SHARED_CONFIG, SHARED_SOCKET, SHARED_STATE};
pub use serve::serve;
pub use service::Service;
pub use settings::{Settings, detected_text};
pub(crate) use site::{Role, Site};
