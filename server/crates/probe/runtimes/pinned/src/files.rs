//! The files in which the system tells of memory or gives random bytes. Each has a stand-in.

use core::ffi::{CStr, c_char, c_int, c_void};

use crate::process::{Scope, pins, variable};

type Path = [c_char; 4096];

unsafe extern "C" {
    fn snprintf(buffer: *mut c_char, size: usize, format: *const c_char, ...) -> c_int;
}

fn stand_in(path: &[u8]) -> Option<&'static CStr> {
    if path == b"/dev/urandom" || path == b"/dev/random" {
        return pins(Scope::All).then_some(c"random");
    }
    let mut parts = path.strip_prefix(b"/proc/")?.splitn(2, |it| *it == b'/');
    let name = match (parts.next()?, parts.next()) {
        (b"meminfo", None) => c"meminfo",
        (process, Some(b"status")) if is_own(process) => c"status",
        (process, Some(b"stat")) if is_own(process) => c"stat",
        (process, Some(b"statm")) if is_own(process) => c"statm",
        _ => return None,
    };
    pins(Scope::CoarseClocks).then_some(name)
}

fn is_own(process: &[u8]) -> bool {
    let id = str::from_utf8(process).ok().and_then(|it| it.parse().ok());
    process == b"self" || id == Some(crate::process::getpid())
}

/// The path must be null, or end with a zero.
unsafe fn redirected(path: *const c_char, buffer: &mut Path) -> Option<*const c_char> {
    (!path.is_null()).then_some(())?;
    // SAFETY: as the caller promises.
    let name = stand_in(unsafe { CStr::from_ptr(path) }.to_bytes())?;
    let folder = variable(c"LOOPLENS_FILES")?;
    // SAFETY: the format fits its arguments, and the buffer's size is given.
    unsafe {
        snprintf(buffer.as_mut_ptr(), buffer.len(), c"%s/%s".as_ptr(), folder, name.as_ptr())
    };
    Some(buffer.as_ptr())
}

macro_rules! openers {
    ($($function:ident $symbol:literal ($($argument:ident: $type:ty),*) -> $result:ty;)*) => {$(
        #[unsafe(no_mangle)]
        unsafe extern "C" fn $function(path: *const c_char, $($argument: $type),*) -> $result {
            let real = real!($symbol as extern "C" fn(*const c_char, $($type),*) -> $result);
            let buffer = &mut [0; _];
            // SAFETY: the C library asks the same of the path.
            real(unsafe { redirected(path, buffer) }.unwrap_or(path), $($argument),*)
        }
    )*};
}

openers! {
    open c"open" (flags: c_int, mode: u32) -> c_int;
    open64 c"open64" (flags: c_int, mode: u32) -> c_int;
    fopen c"fopen" (mode: *const c_char) -> *mut c_void;
    fopen64 c"fopen64" (mode: *const c_char) -> *mut c_void;
}
