//! Plans every resource and every limit on one timeline.

mod queue;

pub use queue::{Class, ClassKey, Entry, Position, Queue, Size};
