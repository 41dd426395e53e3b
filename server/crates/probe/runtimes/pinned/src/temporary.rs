//! Temporary names, which the C library draws from random bytes that cannot be intercepted.

use core::ffi::{CStr, c_char, c_int};

use crate::process::{Scope, pins};
use crate::random::draw;

const BLANK: &[u8] = b"XXXXXX";
const LETTERS: &[u8] = b"abcdefghijklmnopqrstuvwxyz";

unsafe extern "C" {
    fn mkdir(path: *const c_char, mode: u32) -> c_int;
}

/// Fills the template in and makes the file. If that fails, the template is as it was.
/// It must end with a zero.
unsafe fn make(template: *mut c_char, suffix: c_int, create: impl Fn() -> c_int) -> Option<c_int> {
    // SAFETY: as the caller promises.
    let name = unsafe { CStr::from_ptr(template) }.to_bytes();
    let start = name.len().checked_sub(usize::try_from(suffix).ok()? + BLANK.len())?;
    (pins(Scope::All) && name[start..].starts_with(BLANK)).then_some(())?;
    // SAFETY: these six bytes are within the template.
    let fill = |letters: [u8; 6]| unsafe { template.add(start).cast::<[u8; 6]>().write(letters) };
    fill([(); 6].map(|()| LETTERS[draw() as usize % LETTERS.len()]));
    let result = create();
    if result < 0 {
        fill([b'X'; 6]);
    }
    (result >= 0).then_some(result)
}

#[unsafe(no_mangle)]
unsafe extern "C" fn mkostemps(template: *mut c_char, suffix: c_int, flags: c_int) -> c_int {
    const NEW_FILE: c_int = 0o302;
    let open = real!(c"open" as extern "C" fn(*const c_char, c_int, u32) -> c_int);
    let real = real!(c"mkostemps" as extern "C" fn(*mut c_char, c_int, c_int) -> c_int);
    // SAFETY: the C library asks the same of the template.
    unsafe { make(template, suffix, || open(template, flags & !3 | NEW_FILE, 0o600)) }
        .unwrap_or_else(|| real(template, suffix, flags))
}

macro_rules! shorthands {
    ($($function:ident($($argument:ident)?) = ($suffix:expr, $flags:expr);)*) => {$(
        #[unsafe(no_mangle)]
        unsafe extern "C" fn $function(template: *mut c_char, $($argument: c_int)?) -> c_int {
            // SAFETY: the C library asks the same of the template.
            unsafe { mkostemps(template, $suffix, $flags) }
        }
    )*};
}

shorthands! {
    mkstemp() = (0, 0);
    mkstemp64() = (0, 0);
    mkstemps(suffix) = (suffix, 0);
    mkstemps64(suffix) = (suffix, 0);
    mkostemp(flags) = (0, flags);
    mkostemp64(flags) = (0, flags);
}

#[unsafe(no_mangle)]
unsafe extern "C" fn mkdtemp(template: *mut c_char) -> *mut c_char {
    // SAFETY: the C library asks the same of the template.
    match unsafe { make(template, 0, || mkdir(template, 0o700)) } {
        Some(_) => template,
        None => real!(c"mkdtemp" as extern "C" fn(*mut c_char) -> *mut c_char)(template),
    }
}
