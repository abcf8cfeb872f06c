//! Advice to the C library's allocator.

/// For a short command that may go through the whole queue. Once it outgrows a usual heap it goes on
/// in huge pages, and so takes a third of the page faults.
pub fn expect_growth() {
    #[cfg(target_env = "gnu")]
    {
        const USUAL: usize = 512 << 10;
        const RESERVED: usize = 16 << 20;
        // SAFETY: the block is ours until it is freed, and the advice changes nothing in it. A kernel
        // with no huge pages refuses that, and nothing is lost.
        unsafe {
            // So that the block is the heap's own, and stays so when it is freed.
            libc::mallopt(libc::M_MMAP_THRESHOLD, 2 * RESERVED as i32);
            libc::mallopt(libc::M_TRIM_THRESHOLD, 2 * RESERVED as i32);
            let block = libc::malloc(RESERVED);
            if !block.is_null() {
                let start = block.map_addr(|it| (it + USUAL).next_multiple_of(64 << 10));
                libc::madvise(start, RESERVED - 2 * USUAL, libc::MADV_HUGEPAGE);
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
