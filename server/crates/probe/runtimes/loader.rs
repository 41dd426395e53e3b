//! Asks the dynamic loader which binary holds an address. Each runtime that needs this includes it.

use std::ffi::{CStr, OsStr, c_char, c_int};
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

const RTLD_DL_LINKMAP: c_int = 2;

/// The start of the loader's `link_map`.
#[repr(C)]
struct LinkMap {
    bias: u64,
    path: *const c_char,
}

unsafe extern "C" {
    fn dladdr1(address: u64, info: &mut [usize; 4], map: &mut *const LinkMap, want: c_int)
    -> c_int;
}

/// The binary's real path, unless its file is gone, and what the loader added to its addresses.
pub fn binary_at(address: u64) -> Option<(Option<PathBuf>, u64)> {
    let mut map = std::ptr::null();
    // SAFETY: the array has the size of a `Dl_info`. On success `map` points to the loader's record
    // of the binary, whose path is a C string.
    let (path, bias) = unsafe {
        let is_found = dladdr1(address, &mut [0; 4], &mut map, RTLD_DL_LINKMAP) != 0;
        let map = map.as_ref().filter(|_| is_found)?;
        (CStr::from_ptr(map.path).to_bytes(), map.bias)
    };
    let path = if path.is_empty() { b"/proc/self/exe" } else { path };
    Some((std::fs::canonicalize(OsStr::from_bytes(path)).ok(), bias))
}
