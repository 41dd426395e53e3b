//! The few services of the C library that the standard library does not wrap.

use std::ffi::{CString, c_char, c_int, c_void};

use crate::loader::binary_at;
use crate::protocol::ModuleAddress;

const READ_WRITE_EXECUTE: c_int = 7;
const MADV_HUGEPAGE: c_int = 14;
/// SIGILL, SIGABRT, SIGBUS, SIGFPE and SIGSEGV.
const CRASHES: [c_int; 5] = [4, 6, 7, 8, 11];
const SA_RESETHAND: u32 = 1 << 31;
/// No more of an unlimited stack is taken to be stack.
const LARGEST_STACK: u64 = 1 << 32;

#[repr(C)]
#[derive(Default)]
struct Action {
    handler: Option<extern "C" fn(c_int)>,
    mask: [u64; 16],
    flags: u32,
    restorer: usize,
}

unsafe extern "C" {
    pub safe fn pthread_self() -> u64;
    pub safe fn _exit(status: c_int) -> !;
    pub safe fn alarm(seconds: u32) -> u32;
    pub safe fn raise(signal: c_int) -> c_int;
    fn sigaction(signal: c_int, new: Option<&Action>, old: Option<&mut Action>) -> c_int;
    safe fn __errno_location() -> *mut c_int;
    pub fn pthread_atfork(before: usize, parent: usize, child: extern "C" fn()) -> c_int;
    pub fn malloc_usable_size(block: u64) -> u64;
    fn mprotect(start: *mut c_void, bytes: usize, protection: c_int) -> c_int;
    fn madvise(start: usize, bytes: usize, advice: c_int) -> c_int;
    fn dlsym(handle: usize, name: *const c_char) -> u64;
    fn pthread_getattr_np(thread: u64, attributes: &mut [u64; 8]) -> c_int;
    fn pthread_attr_getstack(attributes: &[u64; 8], low: &mut u64, bytes: &mut u64) -> c_int;
    fn pthread_attr_destroy(attributes: &mut [u64; 8]) -> c_int;
}

/// The program must not see what the runtime's own calls leave in `errno`.
pub fn keeping_errno<T>(work: impl FnOnce() -> T) -> T {
    // SAFETY: the C library gives each thread a valid `errno`.
    let before = unsafe { *__errno_location() };
    let result = work();
    // SAFETY: as above.
    unsafe { *__errno_location() = before };
    result
}

/// Calls `handler` once for each fatal signal that the program does not handle itself.
pub fn before_crash(handler: extern "C" fn(c_int)) {
    for signal in CRASHES {
        let (mut old, new) = (
            Action::default(),
            Action { handler: Some(handler), flags: SA_RESETHAND, ..Action::default() },
        );
        // SAFETY: `Action` is laid out as `struct sigaction`.
        unsafe {
            if sigaction(signal, None, Some(&mut old)) == 0 && old.handler.is_none() {
                sigaction(signal, Some(&new), None);
            }
        }
    }
}

/// `pages` must be whole pages that the runtime owns.
pub unsafe fn make_executable(pages: *mut [u8]) -> bool {
    // SAFETY: the caller owns the pages, and they stay readable and writable.
    unsafe { mprotect(pages.cast(), pages.len(), READ_WRITE_EXECUTE) == 0 }
}

pub fn prefer_huge_pages<T>(memory: &mut [T]) {
    // SAFETY: the advice changes no contents.
    unsafe { madvise(memory.as_ptr() as usize & !4095, size_of_val(memory), MADV_HUGEPAGE) };
}

/// The function that the program gets for this name, which for `memcpy` depends on the processor.
pub fn function_named(name: &str) -> Option<u64> {
    let name = CString::new(name).ok()?;
    // SAFETY: the name is a C string, and handle 0 is the default search order.
    Some(unsafe { dlsym(0, name.as_ptr()) }).filter(|address| *address != 0)
}

/// An address as its module counts it, and what the loader added to that.
pub fn module_address(address: u64) -> Option<(ModuleAddress, u64)> {
    let (path, bias) = binary_at(address)?;
    Some((
        ModuleAddress {
            module: path?.into_os_string().into_encoded_bytes(),
            address: address - bias,
        },
        bias,
    ))
}

/// The lowest address that this thread's stack can reach.
pub fn stack_limit() -> u64 {
    let (mut attributes, mut low, mut bytes) = ([0; 8], 0, 0);
    // SAFETY: the array is as large as `pthread_attr_t`, and is used only once it is filled.
    unsafe {
        if pthread_getattr_np(pthread_self(), &mut attributes) == 0 {
            pthread_attr_getstack(&attributes, &mut low, &mut bytes);
            pthread_attr_destroy(&mut attributes);
        }
    }
    low + bytes.saturating_sub(LARGEST_STACK)
}

/// What `fs:` addresses count from.
pub fn thread_block() -> u64 {
    let block;
    // SAFETY: the ABI keeps the block's address in its first word.
    unsafe { std::arch::asm!("mov {}, fs:0", out(reg) block, options(nostack, readonly)) };
    block
}
