//! What is pinned in this process, its id, and its rounding mode.

use core::ffi::{CStr, c_char, c_int};
use core::sync::atomic::Ordering::Relaxed;
use core::sync::atomic::{AtomicI32, AtomicU8, AtomicU64, AtomicUsize};

/// Above the kernel's highest, so that it can name no real process.
const FIRST_ID: c_int = 4_200_042;
/// Shells and launchers start the program, and must go on telling their processes apart.
const TOOL_FOLDERS: [&[u8]; 5] = [b"/bin/", b"/sbin/", b"/usr/bin/", b"/usr/sbin/", b"/usr/lib"];

#[link(name = "dl")]
#[link(name = "m")]
#[link(name = "pthread")]
unsafe extern "C" {
    safe fn fesetround(mode: c_int) -> c_int;
    safe fn pthread_self() -> usize;
    fn atoi(text: *const c_char) -> c_int;
    fn dlsym(library: isize, name: *const c_char) -> usize;
    fn getenv(name: *const c_char) -> *const c_char;
    fn readlink(path: *const c_char, target: *mut u8, size: usize) -> isize;
}

#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub enum Scope {
    Nothing,
    /// An MPI library needs true ids, random bytes and fine clocks to reach the other ranks.
    CoarseClocks,
    All,
}

static SCOPE: AtomicU8 = AtomicU8::new(Scope::Nothing as u8);
static MAIN_THREAD: AtomicUsize = AtomicUsize::new(0);
static REAL_ID: AtomicI32 = AtomicI32::new(0);
static SEED: AtomicI32 = AtomicI32::new(0);
static HASH_KEYS: AtomicI32 = AtomicI32::new(0);
static LEAPS: AtomicI32 = AtomicI32::new(0);

#[used]
#[unsafe(link_section = ".init_array")]
static START: extern "C" fn() = start;

extern "C" fn start() {
    let mut program = [0; 16];
    // SAFETY: the buffer's size is given.
    unsafe { readlink(c"/proc/self/exe".as_ptr(), program.as_mut_ptr(), program.len()) };
    if TOOL_FOLDERS.iter().any(|folder| program.starts_with(folder)) {
        return;
    }
    // SAFETY: the string ends with a zero.
    let number = |name| variable(name).map_or(0, |text| unsafe { atoi(text) });
    SEED.store(number(c"LOOPLENS_SEED"), Relaxed);
    HASH_KEYS.store(number(c"LOOPLENS_KEYS"), Relaxed);
    LEAPS.store(number(c"LOOPLENS_LEAPS"), Relaxed);
    MAIN_THREAD.store(pthread_self(), Relaxed);
    REAL_ID.store(real_id(), Relaxed);
    let scope = if next_symbol(c"PMPI_Init") == 0 { Scope::All } else { Scope::CoarseClocks };
    if number(c"LOOPLENS_PIN") == 1 {
        SCOPE.store(scope as u8, Relaxed);
    }

    let [up, down] = if cfg!(target_arch = "x86_64") { [0x800, 0x400] } else { [1 << 22, 2 << 22] };
    match number(c"LOOPLENS_ROUNDING") {
        1 => fesetround(up),
        2 => fesetround(down),
        _ => 0,
    };
}

pub fn next_symbol(name: &CStr) -> usize {
    const NEXT: isize = -1;
    // SAFETY: the name ends with a zero.
    unsafe { dlsym(NEXT, name.as_ptr()) }
}

pub fn variable(name: &CStr) -> Option<*const c_char> {
    // SAFETY: the name ends with a zero.
    Some(unsafe { getenv(name.as_ptr()) }).filter(|text| !text.is_null())
}

pub fn pins(scope: Scope) -> bool {
    SCOPE.load(Relaxed) >= scope as u8
}

pub fn seed() -> i64 {
    SEED.load(Relaxed).into()
}

pub fn hash_keys() -> u64 {
    HASH_KEYS.load(Relaxed) as u64
}

pub fn leaps() -> bool {
    LEAPS.load(Relaxed) == 1
}

/// Counts calls. Those of the main thread are counted apart, so that no worker can shift them.
pub struct Calls([AtomicU64; 2]);

impl Calls {
    pub const fn new() -> Self {
        Self([AtomicU64::new(0), AtomicU64::new(0)])
    }

    /// The main thread's calls so far, and for another thread those of all the others too.
    pub fn count(&self) -> [u64; 2] {
        let [main, others] = &self.0;
        match pthread_self() == MAIN_THREAD.load(Relaxed) {
            true => [main.fetch_add(1, Relaxed) + 1, 0],
            false => [main.load(Relaxed), others.fetch_add(1, Relaxed) + 1],
        }
    }
}

fn real_id() -> c_int {
    real!(c"getpid" as extern "C" fn() -> c_int)()
}

fn pinned_id() -> c_int {
    FIRST_ID + 1_111_111 * SEED.load(Relaxed)
}

/// A forked child keeps its own.
#[unsafe(no_mangle)]
pub extern "C" fn getpid() -> c_int {
    let id = real_id();
    if pins(Scope::All) && id == REAL_ID.load(Relaxed) { pinned_id() } else { id }
}

#[unsafe(no_mangle)]
extern "C" fn kill(id: c_int, signal: c_int) -> c_int {
    let id = if pins(Scope::All) && id == pinned_id() { REAL_ID.load(Relaxed) } else { id };
    real!(c"kill" as extern "C" fn(c_int, c_int) -> c_int)(id, signal)
}
