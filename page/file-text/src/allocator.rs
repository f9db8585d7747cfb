//! A limit on the heap. Only this works alike everywhere: macOS does not enforce `setrlimit` on
//! memory, and Windows has no such call.

use std::alloc::{GlobalAlloc, Layout, System};
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicIsize};

/// The exit code of a process that has reached its limit.
pub const OUT_OF_MEMORY: i32 = 3;

static IS_LIMITED: AtomicBool = AtomicBool::new(false);
static BYTES_LEFT: AtomicIsize = AtomicIsize::new(0);

/// The system's allocator, which counts nothing until a limit is set. The program that runs
/// [`run_child`](crate::run_child) must have it as its global allocator.
pub struct LimitedAllocator;

pub fn limit_heap(bytes: usize) {
    BYTES_LEFT.store(isize::try_from(bytes).unwrap_or(isize::MAX), Relaxed);
    IS_LIMITED.store(true, Relaxed);
}

/// A null pointer would abort the process, with a core dump of the document or a crash dialog.
fn charge(bytes: isize) {
    if IS_LIMITED.load(Relaxed) && BYTES_LEFT.fetch_sub(bytes, Relaxed) < bytes {
        IS_LIMITED.store(false, Relaxed);
        std::process::exit(OUT_OF_MEMORY);
    }
}

// SAFETY: each call goes on to the system's allocator unchanged, and `charge` does not unwind.
#[expect(unsafe_code, reason = "an allocator cannot be written without it")]
unsafe impl GlobalAlloc for LimitedAllocator {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        charge(layout.size().cast_signed());
        unsafe { System.alloc(layout) }
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        charge(layout.size().cast_signed());
        unsafe { System.alloc_zeroed(layout) }
    }

    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        charge(size.cast_signed() - layout.size().cast_signed());
        unsafe { System.realloc(block, layout, size) }
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        charge(-layout.size().cast_signed());
        unsafe { System.dealloc(block, layout) }
    }
}
