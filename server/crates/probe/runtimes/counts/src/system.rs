//! The little that the runtime needs of the C library.

use core::ffi::{c_char, c_int, c_void};

unsafe extern "C" {
    #[cfg(embedded)]
    pub safe fn abort() -> !;
    pub safe fn atexit(handler: extern "C" fn()) -> c_int;
    pub safe fn getpid() -> c_int;
    pub fn getenv(name: *const c_char) -> *const c_char;
    pub fn mkstemp(template: *mut c_char) -> c_int;
    pub fn snprintf(buffer: *mut c_char, size: usize, format: *const c_char, ...) -> c_int;
    pub fn dprintf(file: c_int, format: *const c_char, ...) -> c_int;
    safe fn calloc(count: usize, size: usize) -> *mut c_void;
    safe fn clock_gettime(clock: c_int, time: &mut [u64; 2]) -> c_int;
    safe fn getrusage(who: c_int, usage: &mut [u64; 18]) -> c_int;
}

pub fn zeroed<T>() -> *mut T {
    calloc(1, size_of::<T>()).cast()
}

#[derive(Clone, Copy)]
pub enum Clock {
    Wall,
    /// It stands still while another program has the core, but takes a system call to read.
    Thread,
}

impl Clock {
    /// In nanoseconds.
    pub fn now(self) -> u64 {
        const IDS: [c_int; 2] = [1, 3];
        let mut time = [0; 2];
        clock_gettime(IDS[self as usize], &mut time);
        time[0] * 1_000_000_000 + time[1]
    }

    pub fn cost_of_a_read(self) -> u64 {
        const READS: u64 = 16;
        let round = |_| {
            let start = self.now();
            ((0..READS).fold(start, |_, _| self.now()) - start) / READS
        };
        (0..8).map(round).min().unwrap_or_default()
    }
}

pub fn page_faults() -> u64 {
    const THREAD: c_int = 1;
    const MINOR_FAULTS: usize = 8;
    let mut usage = [0; 18];
    getrusage(THREAD, &mut usage);
    usage[MINOR_FAULTS]
}
