//! The system's random bytes, by each way that the C, C++ and Rust libraries get them.

use core::ffi::{c_int, c_long, c_void};

use crate::process::{Calls, Scope, hash_keys, pins, seed};

/// SplitMix64's mixing of a counter.
pub fn draw() -> u64 {
    static DRAWS: Calls = Calls::new();
    let [main, others] = DRAWS.count();
    let count = main ^ (others << 32) ^ ((seed() as u64) << 56);
    let mut bits = count.wrapping_mul(0x9e37_79b9_7f4a_7c15);
    bits = (bits ^ (bits >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    bits = (bits ^ (bits >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
    bits ^ (bits >> 31)
}

#[unsafe(no_mangle)]
unsafe extern "C" fn getrandom(buffer: *mut u8, size: usize, flags: u32) -> isize {
    if !pins(Scope::All) || buffer.is_null() {
        let real = real!(c"getrandom" as extern "C" fn(*mut u8, usize, u32) -> isize);
        return real(buffer, size, flags);
    }
    // Rust asks for the keys of its hash maps with this flag, and for no other seed.
    const INSECURE: u32 = 4;
    let rehash = if flags & INSECURE == 0 { 0 } else { hash_keys() };
    // SAFETY: the caller gives a buffer of that size.
    for part in unsafe { core::slice::from_raw_parts_mut(buffer, size) }.chunks_mut(8) {
        part.copy_from_slice(&(draw() ^ (rehash << 32)).to_le_bytes()[..part.len()]);
    }
    size as isize
}

#[unsafe(no_mangle)]
unsafe extern "C" fn getentropy(buffer: *mut u8, size: usize) -> c_int {
    // SAFETY: the caller gives a buffer of that size.
    if unsafe { getrandom(buffer, size, 0) } < 0 { -1 } else { 0 }
}

/// Variable arguments of integer types are passed as fixed ones are, here and in `open`.
#[unsafe(no_mangle)]
unsafe extern "C" fn syscall(
    number: c_long,
    a: usize,
    b: usize,
    c: usize,
    d: usize,
    e: usize,
    f: usize,
) -> isize {
    const GETRANDOM: c_long = if cfg!(target_arch = "x86_64") { 318 } else { 278 };
    if number == GETRANDOM && pins(Scope::All) {
        // SAFETY: the caller gives a buffer of that size.
        return unsafe { getrandom(a as *mut u8, b, c as u32) };
    }
    let real = real!(c"syscall" as unsafe extern "C" fn(c_long, ...) -> isize);
    // SAFETY: these are the caller's own arguments.
    unsafe { real(number, a, b, c, d, e, f) }
}

/// Functions that return a random word. `std::random_device` may ask the processor itself.
macro_rules! words {
    ($($function:ident $name:literal $symbol:literal)*) => {$(
        #[unsafe(export_name = $name)]
        extern "C" fn $function(device: *mut c_void) -> u32 {
            match pins(Scope::All) {
                true => draw() as u32,
                false => real!($symbol as extern "C" fn(*mut c_void) -> u32)(device),
            }
        }
    )*};
}

words! {
    arc4random "arc4random" c"arc4random"
    gnu_device "_ZNSt13random_device9_M_getvalEv" c"_ZNSt13random_device9_M_getvalEv"
    llvm_device "_ZNSt3__113random_deviceclEv" c"_ZNSt3__113random_deviceclEv"
}
