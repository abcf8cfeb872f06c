//! Slotline's vocabulary: ids, quantities, jobs, nodes, partitions and accounts.
//!
//! These types are also the stored and the transmitted form of the state, as JSON. A field may
//! be added if it has a default. Renaming or removing one needs a migration in `slotline-store`.

mod accounts;
mod allocation;
mod array;
mod ask;
mod attributes;
mod binding;
mod cluster;
mod config;
mod confinement;
mod container;
mod cpu;
mod dependency;
mod details;
mod estimate;
mod event;
mod gpu;
mod gpu_bind;
mod het;
mod hooks;
mod id;
mod job;
mod limit;
mod node;
mod partition;
mod plan;
mod priority;
mod quantity;
mod reason;
mod refusal;
mod request;
mod reservation;
mod state;
mod step;
mod supervisor;
mod sweep;
mod tally;
mod text;
mod time_zone;
mod tres;
mod usage;

pub use accounts::*;
pub use allocation::*;
pub use array::*;
pub use ask::*;
pub use attributes::*;
pub use binding::*;
pub use cluster::*;
pub use config::*;
pub use confinement::*;
pub use container::*;
pub use cpu::*;
pub use dependency::*;
pub use details::*;
pub use estimate::*;
pub use event::*;
pub use gpu::*;
pub use gpu_bind::*;
pub use het::*;
pub use hooks::*;
pub use id::*;
pub use job::*;
pub use limit::*;
pub use node::*;
pub use partition::*;
pub use plan::*;
pub use priority::*;
pub use quantity::*;
pub use reason::*;
pub use refusal::*;
pub use request::*;
pub use reservation::*;
pub use state::*;
pub use step::*;
pub use supervisor::*;
pub use sweep::*;
pub use tally::*;
pub use text::*;
pub use time_zone::*;
pub use tres::*;
pub use usage::*;

/// Defines a record that leaves its default fields out when it is stored. Most fields of most
/// records are unset, and every command reads records, so this is most of their speed.
macro_rules! sparse {
    ($record:item) => {
        #[serde_with::apply(_ => #[serde(default, skip_serializing_if = "crate::is_default")])]
        #[derive(Clone, Debug, Default, PartialEq, serde::Serialize, serde::Deserialize)]
        $record
    };
}
pub(crate) use sparse;

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}
