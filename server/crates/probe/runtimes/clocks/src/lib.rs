//! Preloaded, it makes the clocks leap at each reading. What then changes in a program's output
//! rests on the time, even if two ordinary runs happened to print the same.
#![no_std]
#![allow(unsafe_code)]

use core::ffi::{CStr, c_char, c_int, c_void};
use core::sync::atomic::{AtomicI64, Ordering};

const SECOND: i64 = 1_000_000_000;
/// Over a second, for a program that prints whole ones. Later leaps are short, so that the date stays sane.
const LEAP: i64 = 1_379_137_913;
const LONG_LEAPS: i64 = 2000;

#[link(name = "dl")]
unsafe extern "C" {
    fn dlsym(library: isize, name: *const c_char) -> *const c_void;
}

/// Seconds, and a fraction.
type Time = [i64; 2];

/// In nanoseconds.
fn lead() -> i64 {
    static READINGS: AtomicI64 = AtomicI64::new(1);
    let readings = READINGS.fetch_add(1, Ordering::Relaxed);
    readings.min(LONG_LEAPS) * LEAP + readings * 1000
}

fn advance(time: &mut Time, parts: i64) {
    let total = time[0] * parts + time[1] + lead() / (SECOND / parts);
    *time = [total / parts, total % parts];
}

/// Calls the C library's own function, of the kind that fills a structure.
fn real<T>(name: &CStr, which: c_int, filled: &mut T) -> c_int {
    const NEXT: isize = -1;
    // SAFETY: both functions that are named here exist, and have this signature.
    let function: extern "C" fn(c_int, &mut T) -> c_int =
        unsafe { core::mem::transmute(dlsym(NEXT, name.as_ptr())) };
    function(which, filled)
}

fn read(clock: c_int) -> Time {
    let mut time = [0; 2];
    clock_gettime(clock, &mut time);
    time
}

#[unsafe(no_mangle)]
extern "C" fn clock_gettime(clock: c_int, time: &mut Time) -> c_int {
    let result = real(c"clock_gettime", clock, time);
    if result == 0 {
        advance(time, SECOND);
    }
    result
}

#[unsafe(no_mangle)]
extern "C" fn gettimeofday(time: Option<&mut Time>, _zone: *const c_void) -> c_int {
    if let (Some(time), [seconds, nanos]) = (time, read(0)) {
        *time = [seconds, nanos / 1000];
    }
    0
}

#[unsafe(no_mangle)]
extern "C" fn time(copy: Option<&mut i64>) -> i64 {
    let [seconds, _] = read(0);
    copy.into_iter().for_each(|copy| *copy = seconds);
    seconds
}

#[unsafe(no_mangle)]
extern "C" fn clock() -> i64 {
    const PROCESS: c_int = 2;
    let [seconds, nanos] = read(PROCESS);
    seconds * 1_000_000 + nanos / 1000
}

#[unsafe(no_mangle)]
extern "C" fn getrusage(who: c_int, usage: &mut [Time; 9]) -> c_int {
    let result = real(c"getrusage", who, usage);
    if result == 0 {
        usage[..2].iter_mut().for_each(|time| advance(time, 1_000_000));
    }
    result
}

#[cfg(embedded)]
#[panic_handler]
fn panic(_: &core::panic::PanicInfo) -> ! {
    unsafe extern "C" {
        safe fn abort() -> !;
    }
    abort()
}
