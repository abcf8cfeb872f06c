//! slurm.conf and the files beside it, as sites really write them.
//!
//! Every command reads the files into a [`Source`], which is cheap, to find the state and to notice
//! an edit. Only then is the source interpreted as a `Config`.

mod cgroup;
mod daemons;
mod devices;
mod draft;
mod effective;
mod exported;
mod gres_lines;
mod keys;
mod line;
mod lists;
mod load;
mod nodes;
mod oci;
mod overlay;
mod partitions;
mod printed;
mod problem;
mod provenance;
mod source;
#[cfg(test)]
mod tests;
mod value;
mod written;

pub use effective::effective;
pub use exported::{Exported, export};
pub use keys::{Effect, KEYS};
pub use load::Loaded;
pub use partitions::{PartitionError, apply_partition};
pub use problem::Problem;
pub use provenance::{Explained, Provenance, explain};
pub use source::Source;
pub use written::{write, write_gres};
