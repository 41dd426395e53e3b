//! What the runtime needs of the C library.

use std::ffi::{CStr, c_char, c_int, c_void};
use std::fs::File;
use std::os::fd::AsRawFd;
use std::ptr::null_mut;

use crate::loader::binary_at;

const REALTIME: c_int = 0;
const MONOTONIC: c_int = 1;
const PROCESS_CPU: c_int = 2;
const LAZY_IF_LOADED: c_int = 1 | 4;
/// For a library that was loaded privately, as by an interpreter.
const LIBRARIES: [&CStr; 3] = [c"libmpi.so.40", c"libmpich.so.12", c"libmpi.so.12"];

unsafe extern "C" {
    fn clock_gettime(clock: c_int, time: *mut [i64; 2]) -> c_int;
    fn dlopen(name: *const c_char, flags: c_int) -> *mut c_void;
    fn dlsym(library: *mut c_void, name: *const c_char) -> usize;
    fn mmap(
        at: *mut c_void,
        bytes: usize,
        access: c_int,
        flags: c_int,
        file: c_int,
        offset: i64,
    ) -> *mut c_void;
}

fn clock(id: c_int) -> u64 {
    let mut time = [0; 2];
    // SAFETY: a `timespec` is two words, and only it is written.
    unsafe { clock_gettime(id, &mut time) };
    (time[0] * 1_000_000_000 + time[1]) as u64
}

pub fn now() -> u64 {
    clock(MONOTONIC)
}

pub fn cpu_time() -> u64 {
    clock(PROCESS_CPU)
}

/// What to add to [`now`] for a time that other hosts can compare with theirs.
pub fn clock_offset() -> u64 {
    clock(REALTIME).wrapping_sub(now())
}

/// The time that this thread has run or been ready to, if the kernel tells.
pub fn runnable_time() -> Option<u64> {
    let text = std::fs::read_to_string("/proc/thread-self/schedstat").ok()?;
    text.split(' ').take(2).map(|field| field.parse::<u64>().ok()).sum()
}

/// `name` ends with a zero byte.
pub fn symbol(name: &str) -> Option<usize> {
    // SAFETY: the strings end with a zero, and nothing new is loaded.
    unsafe {
        let private = LIBRARIES.iter().map(|library| dlopen(library.as_ptr(), LAZY_IF_LOADED));
        let libraries = std::iter::once(null_mut()).chain(private);
        libraries.map(|library| dlsym(library, name.as_ptr().cast())).find(|address| *address != 0)
    }
}

pub fn function(name: &str) -> usize {
    symbol(name).unwrap_or_else(|| panic!("looplens: this MPI library has no {name}"))
}

/// The binary that holds an address, and the address as that binary's file counts it.
pub fn locate(address: u64) -> (Vec<u8>, u64) {
    let (path, bias) = binary_at(address).unwrap_or_default();
    (path.unwrap_or_default().into_os_string().into_encoded_bytes(), address - bias)
}

/// Maps more than the file holds, so that it can grow in place.
pub fn map_shared(file: &File, bytes: usize) -> Option<*mut c_void> {
    const READ_WRITE: c_int = 3;
    const SHARED: c_int = 1;
    // SAFETY: the kernel chooses the place, so nothing is replaced.
    let start = unsafe { mmap(null_mut(), bytes, READ_WRITE, SHARED, file.as_raw_fd(), 0) };
    (start as isize != -1).then_some(start)
}
