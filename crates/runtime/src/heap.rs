//! Advice to the C library's allocator.

/// Gives the memory that the allocator holds in hand back to the system.
pub fn release() {
    #[cfg(target_env = "gnu")]
    // SAFETY: malloc_trim has no preconditions.
    unsafe {
        libc::malloc_trim(0);
    }
}
