//! Advice to the C library's allocator. Page faults are a fifth of a command's time.

/// About what a command uses in all.
#[cfg(target_env = "gnu")]
const COMMAND_BYTES: usize = 320 << 10;

/// For a process that will soon end: maps its heap in one call, and never gives any back.
pub fn prepare_for_command() {
    #[cfg(target_env = "gnu")]
    // SAFETY: mallopt only sets numbers. The advice changes no byte, and covers only the pages that
    // the block lies on. A kernel that does not know it refuses it, harmlessly.
    unsafe {
        libc::mallopt(libc::M_MMAP_THRESHOLD, 32 << 20);
        libc::mallopt(libc::M_TRIM_THRESHOLD, i32::MAX);
        let block = libc::malloc(COMMAND_BYTES);
        let page = libc::sysconf(libc::_SC_PAGESIZE) as usize;
        let first_page = block.map_addr(|address| address - address % page);
        libc::madvise(first_page, COMMAND_BYTES, libc::MADV_POPULATE_WRITE);
        libc::free(block);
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
