//! The return addresses above a call, and where they lie in their binaries.

use crate::loader::binary_at;

/// Enough to get from here through a wrapper such as `opencl.hpp` to the user's line.
const DEPTH: usize = 8;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Callers([usize; DEPTH]);

unsafe extern "C" {
    fn backtrace(addresses: *mut usize, room: i32) -> i32;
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
            let (path, bias) = binary_at(*address as u64)?;
            Some((path?.display().to_string(), address - bias as usize - 1))
        })
    }
}
