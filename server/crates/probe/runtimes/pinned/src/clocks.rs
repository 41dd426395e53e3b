//! Clocks that advance only when they are read, and all by the same steps.
//!
//! A program that waits or loops on a clock still ends, since each reading is later than the last.
//! They start in the past, so a wait for a moment on one of them never takes longer than it should.

use core::ffi::{c_int, c_void};
use core::sync::atomic::AtomicBool;
use core::sync::atomic::Ordering::Relaxed;

use crate::process::{Calls, Scope, leaps, pins, seed};

const SECOND: i64 = 1_000_000_000;
/// Whole microseconds, and exact in binary, so that every kind of clock gives the same intervals.
const TICK: i64 = SECOND / 64;
/// The first readings take longer steps, which soon end a loop that runs for a second or two.
const EARLY_READINGS: i64 = 32;
const EARLY_TICKS: i64 = 6;
/// Over a second, for a program that prints whole ones.
const LEAP: i64 = 1_363_512_913;
const MOST_LEAPS: i64 = 2000;
const FIRST_DATE: i64 = 1_614_834_367;
/// It changes the year, the month, the day and each part of the time.
const DATE_PER_SEED: i64 = -35_000_111;

const REALTIME: c_int = 0;
const MONOTONIC: c_int = 1;
const PROCESS: c_int = 2;

/// Seconds, and a fraction.
type Time = [i64; 2];

/// In nanoseconds.
fn read(clock: c_int) -> i64 {
    const DATES: [c_int; 4] = [REALTIME, 5, 8, 11];
    static READINGS: Calls = Calls::new();
    static HAS_TOLD_DATE: AtomicBool = AtomicBool::new(false);
    let readings = READINGS.count().iter().sum::<u64>() as i64;
    let is_date = DATES.contains(&clock);
    // The first date does not leap, since it is the likeliest to be a seed.
    let is_first_date = is_date && !HAS_TOLD_DATE.swap(true, Relaxed);
    let more = match leaps() && !is_first_date {
        true => readings.min(MOST_LEAPS) * LEAP,
        false => readings.min(EARLY_READINGS) * EARLY_TICKS * TICK,
    };
    let start = match is_date {
        true => FIRST_DATE + seed() * DATE_PER_SEED,
        false => seed(),
    };
    start * SECOND + seed() * TICK + readings * TICK + more
}

fn split(nanoseconds: i64, parts: i64) -> Time {
    [nanoseconds / SECOND, nanoseconds % SECOND / (SECOND / parts)]
}

#[unsafe(no_mangle)]
extern "C" fn clock_gettime(clock: c_int, time: &mut Time) -> c_int {
    let result = real!(c"clock_gettime" as extern "C" fn(c_int, &mut Time) -> c_int)(clock, time);
    if result == 0 && pins(Scope::All) {
        *time = split(read(clock), SECOND);
    }
    result
}

#[unsafe(no_mangle)]
extern "C" fn timespec_get(time: &mut Time, base: c_int) -> c_int {
    if clock_gettime(base - 1, time) == 0 { base } else { 0 }
}

#[unsafe(no_mangle)]
extern "C" fn gettimeofday(mut time: Option<&mut Time>, zone: *mut c_void) -> c_int {
    let real = real!(c"gettimeofday" as extern "C" fn(Option<&mut Time>, *mut c_void) -> c_int);
    let result = real(time.as_deref_mut(), zone);
    if let Some(time) = time.filter(|_| pins(Scope::All)) {
        *time = split(read(REALTIME), 1_000_000);
    }
    result
}

#[unsafe(no_mangle)]
extern "C" fn time(copy: Option<&mut i64>) -> i64 {
    if !pins(Scope::CoarseClocks) {
        return real!(c"time" as extern "C" fn(Option<&mut i64>) -> i64)(copy);
    }
    let seconds = read(REALTIME) / SECOND;
    copy.into_iter().for_each(|copy| *copy = seconds);
    seconds
}

#[unsafe(no_mangle)]
extern "C" fn clock() -> i64 {
    match pins(Scope::CoarseClocks) {
        true => read(PROCESS) / 1000,
        false => real!(c"clock" as extern "C" fn() -> i64)(),
    }
}

#[unsafe(no_mangle)]
extern "C" fn times(spent: Option<&mut [i64; 4]>) -> i64 {
    if !pins(Scope::CoarseClocks) {
        return real!(c"times" as extern "C" fn(Option<&mut [i64; 4]>) -> i64)(spent);
    }
    let hundredths = read(PROCESS) / (SECOND / 100);
    spent.into_iter().for_each(|spent| *spent = [hundredths, 0, 0, 0]);
    hundredths
}

/// The peak memory, the faults and the switches differ from run to run too.
#[unsafe(no_mangle)]
extern "C" fn getrusage(who: c_int, usage: &mut [Time; 9]) -> c_int {
    let result = real!(c"getrusage" as extern "C" fn(c_int, &mut [Time; 9]) -> c_int)(who, usage);
    if result == 0 && pins(Scope::CoarseClocks) {
        *usage = [[4096 << (8 * i32::from(leaps())); 2]; 9];
        usage[0] = split(read(PROCESS), 1_000_000);
        usage[1] = split(i64::from(leaps()) * LEAP, 1_000_000);
    }
    result
}

#[repr(C)]
struct HeapUse<T>([T; 10]);

macro_rules! heap_uses {
    ($($function:ident $symbol:literal $figure:ty;)*) => {$(
        #[unsafe(no_mangle)]
        extern "C" fn $function() -> HeapUse<$figure> {
            match pins(Scope::CoarseClocks) {
                true => HeapUse([1 << 22; 10]),
                false => real!($symbol as extern "C" fn() -> HeapUse<$figure>)(),
            }
        }
    )*};
}

heap_uses! {
    mallinfo c"mallinfo" c_int;
    mallinfo2 c"mallinfo2" usize;
}

#[unsafe(export_name = "MPI_Wtime")]
extern "C" fn mpi_time() -> f64 {
    match pins(Scope::CoarseClocks) {
        true => read(MONOTONIC) as f64 / SECOND as f64,
        false => real!(c"MPI_Wtime" as extern "C" fn() -> f64)(),
    }
}
