//! The return addresses above a call, and where they lie in their binaries.

use std::ffi::{CStr, c_char, c_void};
use std::ptr::null;

/// Enough to get from here through a wrapper such as `opencl.hpp` to the user's line.
const DEPTH: usize = 8;
const LINK_MAP: i32 = 2;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Callers([usize; DEPTH]);

/// The start of the dynamic linker's `link_map`.
#[repr(C)]
struct Loaded {
    bias: usize,
    path: *const c_char,
}

unsafe extern "C" {
    fn backtrace(addresses: *mut usize, room: i32) -> i32;
    fn dladdr1(
        address: usize,
        info: *mut [*const c_void; 4],
        extra: *mut *const Loaded,
        what: i32,
    ) -> i32;
}

impl Callers {
    pub fn here() -> Self {
        let mut addresses = [0; DEPTH];
        // SAFETY: there is room for as many as are asked for.
        unsafe { backtrace(addresses.as_mut_ptr(), DEPTH as i32) };
        Self(addresses)
    }

    /// Each as a binary's path and an address within the call, the innermost first.
    pub fn places(&self) -> impl Iterator<Item = (String, usize)> {
        self.0.iter().filter_map(|address| {
            let (mut info, mut loaded) = ([null(); 4], null());
            // SAFETY: both places are of the linker's types, and what it leaves in them is its own.
            let (bias, path) = unsafe {
                dladdr1(*address, &raw mut info, &raw mut loaded, LINK_MAP);
                loaded.as_ref().map(|loaded| (loaded.bias, CStr::from_ptr(loaded.path)))?
            };
            let path =
                if path.is_empty() { "/proc/self/exe".into() } else { path.to_string_lossy() };
            Some((std::fs::canonicalize(&*path).ok()?.display().to_string(), address - bias - 1))
        })
    }
}
