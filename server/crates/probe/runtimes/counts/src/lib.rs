//! Counts a marked loop's entries and iterations, and times some of its entries.
//!
//! The counting is inline, in `marks/counts.*`. This half runs only for an entry that is timed,
//! and at exit writes one file of JSON lines into the folder that `LOOPLENS_COUNTS` names.
#![cfg_attr(not(test), no_std)]
#![allow(unsafe_code)]

mod output;
mod system;
mod timer;

use core::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use core::sync::atomic::{AtomicBool, AtomicPtr, AtomicU64};

use timer::Timer;

const SITES: usize = 1024;

#[repr(C)]
struct LoopCounters {
    entries: AtomicU64,
    /// Entries up to this one are not timed.
    due: AtomicU64,
    /// The entries and iterations of those whose trip counts have the same highest bit.
    classes: [[AtomicU64; 2]; 64],
}

#[unsafe(export_name = "looplens_sites")]
static COUNTERS: [LoopCounters; SITES] = [const {
    LoopCounters {
        entries: AtomicU64::new(0),
        due: AtomicU64::new(0),
        classes: [const { [AtomicU64::new(0), AtomicU64::new(0)] }; 64],
    }
}; SITES];
static TIMERS: [AtomicPtr<Timer>; SITES] = [const { AtomicPtr::new(core::ptr::null_mut()) }; SITES];
/// Held from `begin` to `end`, which keeps out other threads and recursive entries.
static BUSY: [AtomicBool; SITES] = [const { AtomicBool::new(false) }; SITES];

/// Returns the first iteration that wants a mark, or 0 if this entry is not timed.
#[unsafe(no_mangle)]
extern "C" fn looplens_begin(site: usize) -> u64 {
    if BUSY[site].swap(true, Acquire) {
        return 0;
    }
    if TIMERS[site].load(Relaxed).is_null() {
        output::write_at_exit();
        TIMERS[site].store(system::zeroed(), Relaxed);
    }
    with_timer(site, |timer| timer.begin(COUNTERS[site].entries.load(Relaxed)))
}

/// Returns the next iteration that wants a mark.
#[unsafe(no_mangle)]
extern "C" fn looplens_mark(site: usize) -> u64 {
    with_timer(site, |timer| timer.mark(timer.marking_clock().now()))
}

#[unsafe(no_mangle)]
extern "C" fn looplens_end(site: usize, trips: u64) {
    let untimed = with_timer(site, |timer| timer.end(timer.readings(), trips));
    COUNTERS[site].due.store(COUNTERS[site].entries.load(Relaxed) + untimed, Relaxed);
    BUSY[site].store(false, Release);
}

fn with_timer(site: usize, act: impl FnOnce(&mut Timer) -> u64) -> u64 {
    // SAFETY: the caller holds `BUSY[site]`, and all zeroes is a valid `Timer`.
    unsafe { TIMERS[site].load(Relaxed).as_mut() }.map_or(0, act)
}

#[cfg(embedded)]
#[panic_handler]
fn panic(_: &core::panic::PanicInfo) -> ! {
    system::abort()
}
