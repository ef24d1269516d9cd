//! mimalloc for everyday blocks, and the system's allocator for those of large messages.
//!
//! mimalloc keeps a large block that another thread frees until its own thread allocates again. Tasks move
//! between threads, so each thread would hold on to its own copies of a 64 MiB message.

#![expect(unsafe_code, reason = "an allocator cannot be written without it")]

use std::alloc::{GlobalAlloc, Layout, System};

use mimalloc::MiMalloc;

/// Above any batch of everyday messages.
const LARGE_BYTES: usize = 8 << 20;

pub struct BySize;

fn owner(size: usize) -> &'static dyn GlobalAlloc {
    if size < LARGE_BYTES { &MiMalloc } else { &System }
}

// SAFETY: a block's size decides its owner, and callers give that size again to free or resize it. Each call
// passes on the caller's own guarantees.
unsafe impl GlobalAlloc for BySize {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        unsafe { owner(layout.size()).alloc(layout) }
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        unsafe { owner(layout.size()).alloc_zeroed(layout) }
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        unsafe { owner(layout.size()).dealloc(block, layout) }
    }

    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        if (layout.size() < LARGE_BYTES) == (size < LARGE_BYTES) {
            return unsafe { owner(size).realloc(block, layout, size) };
        }
        // SAFETY: the caller vouches for the new layout. The blocks are apart, and each holds what is copied.
        unsafe {
            let moved = self.alloc(Layout::from_size_align_unchecked(size, layout.align()));
            if !moved.is_null() {
                moved.copy_from_nonoverlapping(block, size.min(layout.size()));
                self.dealloc(block, layout);
            }
            moved
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_block_keeps_its_bytes_as_it_passes_between_the_two() {
        let mut bytes = b"MSH|".to_vec();
        for capacity in [LARGE_BYTES - 1, LARGE_BYTES, 2 * LARGE_BYTES, LARGE_BYTES, LARGE_BYTES - 1, 4] {
            bytes.reserve_exact(capacity - bytes.len());
            bytes.shrink_to(capacity);
            assert_eq!((&bytes[..], bytes.capacity()), (&b"MSH|"[..], capacity));
        }
    }
}
