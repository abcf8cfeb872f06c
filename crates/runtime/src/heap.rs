//! Advice to the C library's allocator.

/// Spares a command most of its heap's page faults: what a usual one needs is mapped at once, and a
/// long listing goes on in huge pages.
pub fn prepare() {
    #[cfg(target_env = "gnu")]
    {
        const LARGEST_PAGE: usize = 64 << 10;
        const USUAL: usize = 320 << 10;
        const RESERVED: usize = 16 << 20;
        // SAFETY: the block is ours until it is freed, and neither advice changes what is in it.
        // A kernel that lacks one refuses it, and nothing is lost.
        unsafe {
            libc::mallopt(libc::M_MMAP_THRESHOLD, 2 * RESERVED as i32);
            libc::mallopt(libc::M_TRIM_THRESHOLD, 2 * RESERVED as i32);
            let block = libc::memalign(LARGEST_PAGE, RESERVED);
            if !block.is_null() {
                libc::madvise(block, USUAL, libc::MADV_POPULATE_WRITE);
                libc::madvise(block.add(2 * USUAL), RESERVED - 2 * USUAL, libc::MADV_HUGEPAGE);
            }
            libc::free(block);
        }
    }
}

/// Gives the memory that the allocator holds in hand back to the system.
pub fn release() {
    #[cfg(target_env = "gnu")]
    // SAFETY: malloc_trim has no preconditions.
    unsafe {
        libc::malloc_trim(0);
    }
}
