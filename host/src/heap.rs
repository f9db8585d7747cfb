//! Keeps the host small after large messages.

/// glibc's own first value.
const LARGE_BLOCK_BYTES: libc::c_int = 128 * 1024;

/// Once glibc has freed a large block, it takes later ones of that size from the heap, which seldom
/// shrinks. With a threshold that is set, each goes back to the system when it is freed.
#[expect(unsafe_code, reason = "there is no safe binding")]
pub fn give_back_large_blocks() {
    // SAFETY: it takes two plain numbers, and the host has started no thread yet.
    unsafe { libc::mallopt(libc::M_MMAP_THRESHOLD, LARGE_BLOCK_BYTES) };
}
