//! Tells whether marked code is in a program, ran, and ran on several threads. It also skips or
//! delays one marked loop, to show what in the output rests on that loop.
//!
//! | Variable           | Meaning                                                             |
//! | ------------------ | ------------------------------------------------------------------- |
//! | `LOOPLENS_WITNESS` | The folder that gets an empty file, `SITE-FACT`, for each fact      |
//! | `LOOPLENS_AWAITED` | The program ends as soon as this many sites have shown all they can |
//! | `LOOPLENS_SKIP`    | The site whose loop does not run                                    |
//! | `LOOPLENS_STALL`   | The site whose loop is delayed                                      |
//! | `LOOPLENS_DELAY`   | By how many milliseconds, at its first entry                        |
#![no_std]
#![allow(unsafe_code)]

use core::ffi::{CStr, c_char, c_int, c_long, c_void};
use core::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use core::sync::atomic::{AtomicBool, AtomicI32, AtomicU64};

const SITES: usize = 1024;
const NO_WORKER: c_int = -1;

unsafe extern "C" {
    safe fn _exit(status: c_int) -> !;
    safe fn close(file: c_int) -> c_int;
    safe fn usleep(microseconds: u32) -> c_int;
    fn atoi(text: *const c_char) -> c_int;
    fn creat(path: *const c_char, mode: u32) -> c_int;
    fn fflush(stream: *mut c_void) -> c_int;
    fn getenv(name: *const c_char) -> *const c_char;
    fn snprintf(buffer: *mut c_char, size: usize, format: *const c_char, ...) -> c_int;
    fn syscall(number: c_long, ...) -> c_long;
}

struct LoopState {
    has_run: AtomicBool,
    is_shared: AtomicBool,
    is_skipped: AtomicBool,
    /// One more than the number of the first worker that came.
    first_worker: AtomicI32,
    iterations: AtomicU64,
}

static STATE: [LoopState; SITES] = [const {
    LoopState {
        has_run: AtomicBool::new(false),
        is_shared: AtomicBool::new(false),
        is_skipped: AtomicBool::new(false),
        first_worker: AtomicI32::new(0),
        iterations: AtomicU64::new(0),
    }
}; SITES];

fn state(site: c_int) -> &'static LoopState {
    &STATE[site as usize % SITES]
}

fn is_first(flag: &AtomicBool) -> bool {
    !flag.load(Relaxed) && !flag.swap(true, Relaxed)
}

fn setting(name: &CStr) -> Option<c_int> {
    // SAFETY: both strings end with a zero.
    unsafe { getenv(name.as_ptr()).as_ref().map(|text| atoi(text)) }
}

fn record(site: c_int, fact: &CStr) {
    let mut path = [0; 4096];
    // SAFETY: the format fits its arguments, and the buffer's size is given.
    unsafe {
        let folder = getenv(c"LOOPLENS_WITNESS".as_ptr());
        if !folder.is_null() {
            let format = c"%s/%d-%s".as_ptr();
            snprintf(path.as_mut_ptr(), path.len(), format, folder, site, fact.as_ptr());
            close(creat(path.as_ptr(), 0o600));
        }
    }
}

fn settle() {
    static SETTLED: AtomicI32 = AtomicI32::new(0);
    if Some(SETTLED.fetch_add(1, Relaxed) + 1) == setting(c"LOOPLENS_AWAITED") {
        _exit(0);
    }
}

/// Called before `main`, by each file that has a mark.
#[unsafe(no_mangle)]
extern "C" fn looplens_linked(site: c_int, has_openmp: c_int) {
    record(site, c"linked");
    if has_openmp != 0 {
        record(site, c"openmp");
    }
}

#[unsafe(no_mangle)]
extern "C" fn looplens_ran(site: c_int) {
    if is_first(&state(site).has_run) {
        record(site, c"ran");
        settle();
    }
}

/// Called in each iteration of a parallel loop, with the thread's number in its team or pool.
#[unsafe(no_mangle)]
extern "C" fn looplens_ran_on(site: c_int, worker: c_int) {
    let own = state(site);
    if is_first(&own.has_run) {
        record(site, c"ran");
    }
    if worker == NO_WORKER || own.is_shared.load(Relaxed) {
        return;
    }
    if own.first_worker.load(Relaxed) == 0 {
        let _ = own.first_worker.compare_exchange(0, worker + 1, Relaxed, Relaxed);
    }
    if own.first_worker.load(Relaxed) == worker + 1 {
        wait_for_company(own);
    } else if is_first(&own.is_shared) {
        record(site, c"shared");
        settle();
    }
}

/// One worker could take all of a short loop before the next wakes, so it pauses now and then.
fn wait_for_company(own: &LoopState) {
    let count = own.iterations.load(Relaxed) + 1;
    own.iterations.store(count, Relaxed);
    let milliseconds = match count {
        1 => 500,
        _ if count.is_power_of_two() => 20,
        _ => 0,
    };
    for _ in (0..milliseconds).take_while(|_| !own.is_shared.load(Relaxed)) {
        usleep(1000);
    }
}

/// Called at each entry of a loop of the unchanged program.
#[unsafe(no_mangle)]
extern "C" fn looplens_skips(site: c_int) -> c_int {
    let own = state(site);
    if !own.has_run.load(Acquire) {
        own.is_skipped.store(setting(c"LOOPLENS_SKIP") == Some(site), Relaxed);
        own.has_run.store(true, Release);
        record(site, c"ran");
        if own.is_skipped.load(Relaxed) {
            // What has been printed so far is no result, and must outlast a crash to show that.
            // SAFETY: a null stream stands for all.
            unsafe { fflush(core::ptr::null_mut()) };
        }
        if setting(c"LOOPLENS_STALL") == Some(site) {
            stall(setting(c"LOOPLENS_DELAY").unwrap_or(0).into());
        }
    }
    own.is_skipped.load(Relaxed).into()
}

/// It sleeps for half the time and spins for the rest, which changes the wall time, the processor
/// time and their ratio.
fn stall(delay: i64) {
    let start = milliseconds();
    while milliseconds() < start + delay / 2 {
        usleep(1000);
    }
    while milliseconds() < start + delay {}
}

/// From the kernel, since the C library's clock may be pinned.
fn milliseconds() -> i64 {
    const CLOCK_GETTIME: c_long = if cfg!(target_arch = "x86_64") { 228 } else { 113 };
    const MONOTONIC: c_long = 1;
    let mut time = [0_i64; 2];
    // SAFETY: the call fills two words.
    unsafe { syscall(CLOCK_GETTIME, MONOTONIC, time.as_mut_ptr()) };
    time[0] * 1000 + time[1] / 1_000_000
}

#[cfg(embedded)]
#[panic_handler]
fn panic(_: &core::panic::PanicInfo) -> ! {
    _exit(134)
}
