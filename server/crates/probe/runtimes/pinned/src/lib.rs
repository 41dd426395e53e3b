//! Preloaded, it pins what differs from one run of a program to the next: the clocks, the process
//! id, the use of memory, random bytes and temporary names. Two versions then print the same
//! timings and draw the same seeds, so their output can be compared whole.
//!
//! | Variable            | Meaning                                                          |
//! | ------------------- | ---------------------------------------------------------------- |
//! | `LOOPLENS_PIN`      | Unless it is 1, only the rounding is changed                     |
//! | `LOOPLENS_SEED`     | A small number that picks the date, the id and the random bytes  |
//! | `LOOPLENS_KEYS`     | One that changes only the keys of Rust's hash maps               |
//! | `LOOPLENS_LEAPS`    | If 1, the clocks advance by over a second at each reading        |
//! | `LOOPLENS_FILES`    | The folder with stand-ins for `/dev/urandom` and files of `/proc` |
//! | `LOOPLENS_ROUNDING` | 1 to round floating-point results up, and 2 to round them down   |
#![no_std]
#![allow(unsafe_code)]

/// The C library's own function of this name and type.
macro_rules! real {
    ($name:literal as $signature:ty) => {{
        use core::sync::atomic::{AtomicUsize, Ordering::Relaxed};
        static ADDRESS: AtomicUsize = AtomicUsize::new(0);
        if ADDRESS.load(Relaxed) == 0 {
            ADDRESS.store($crate::process::next_symbol($name), Relaxed);
        }
        // SAFETY: the program has called the function, so it exists, and this is its signature.
        unsafe { core::mem::transmute::<usize, $signature>(ADDRESS.load(Relaxed)) }
    }};
}

mod clocks;
mod files;
mod process;
mod random;
mod temporary;

#[cfg(embedded)]
#[panic_handler]
fn panic(_: &core::panic::PanicInfo) -> ! {
    unsafe extern "C" {
        safe fn abort() -> !;
    }
    abort()
}
