//! What the running command was called with: its name and its environment.

use std::sync::OnceLock;

static NAME: OnceLock<&'static str> = OnceLock::new();

/// Messages begin with this. Only the first call counts.
pub fn set_name(name: &'static str) {
    NAME.get_or_init(|| name);
}

pub fn name() -> &'static str {
    NAME.get().unwrap_or(&"slotline")
}

/// A variable's value, if it is set and is text.
pub fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok()
}
