//! What library functions do to the program's memory. They run as they are, so this stands in for them.

use std::collections::HashMap;

use Effect::*;
use Extent::*;

use crate::protocol::Tag;
use crate::system;
use crate::tracer::Tracer;

/// Numbers are those of arguments, from 0.
#[derive(Clone, Copy, PartialEq)]
pub enum Effect {
    Reads(usize, Extent),
    Writes(usize, Extent),
    /// The first argument is a block of the heap, or a mapping, that goes.
    Frees,
    Unmaps,
    /// Reads and writes the hidden state with this index in [`STATES`].
    Advances(usize),
    /// It does more than is told here.
    Hides,
    /// It does not come back once and in the ordinary way, so the trace ends there.
    Escapes,
    /// Ends the process, without running destructors.
    Exits,
    /// With one thread, it only calls its first argument with its second.
    Invokes,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Extent {
    Bytes(u64),
    Given(usize),
    /// That of the C string in this argument.
    Text(usize),
    /// The same, but no more than the second number gives.
    TextUpTo(usize, usize),
    BothTexts,
    /// Up to the byte in argument 1: within a C string, or within the length in argument 2.
    TextUntilByte,
    UntilByte,
    /// A number's text.
    Word,
}

pub static STATES: [&str; 4] = ["rand", "drand48", "strtok", "getenv"];

/// Names, where a final `*` stands for anything, with their effects. The first row that fits counts.
#[rustfmt::skip]
const MODELS: &[(&str, &[Effect])] = &[
    ("memcpy memmove mempcpy __memcpy_chk __memmove_chk", &[Reads(1, Given(2)), Writes(0, Given(2))]),
    ("memset __memset_chk", &[Writes(0, Given(2))]),
    ("bzero explicit_bzero", &[Writes(0, Given(1))]),
    ("memcmp bcmp __memcmpeq", &[Reads(0, Given(2)), Reads(1, Given(2))]),
    ("memchr", &[Reads(0, UntilByte)]),
    ("strchr strchrnul", &[Reads(0, TextUntilByte)]),
    ("strlen strrchr strdup", &[Reads(0, Text(0))]),
    ("strnlen strndup", &[Reads(0, TextUpTo(0, 1))]),
    ("strcmp strcasecmp strcoll strstr strspn strcspn strpbrk", &[Reads(0, Text(0)), Reads(1, Text(1))]),
    ("strncmp strncasecmp", &[Reads(0, TextUpTo(0, 2)), Reads(1, TextUpTo(1, 2))]),
    ("strcpy stpcpy __strcpy_chk __stpcpy_chk", &[Reads(1, Text(1)), Writes(0, Text(1))]),
    ("strncpy __strncpy_chk", &[Reads(1, TextUpTo(1, 2)), Writes(0, Given(2))]),
    ("strcat __strcat_chk", &[Reads(0, Text(0)), Reads(1, Text(1)), Writes(0, BothTexts)]),
    ("atoi atol atoll atof", &[Reads(0, Word)]),
    ("strtol strtoul strtoll strtoull strtod strtof __isoc23_strto*", &[Reads(0, Word), Writes(1, Bytes(8))]),
    ("sprintf __sprintf_chk snprintf __snprintf_chk vsnprintf", &[Writes(0, Bytes(1)), Hides]),
    ("free realloc reallocarray _ZdlPv _ZdlPvm _ZdaPv _ZdaPvm _ZdlPvSt11align_val_t _ZdlPvmSt11align_val_t", &[Frees]),
    ("munmap __rust_dealloc __rust_realloc", &[Unmaps]),
    ("malloc calloc aligned_alloc memalign mmap mmap64 _Znwm* _Znam* __rust_alloc* __rust_no_alloc*", &[]),
    ("posix_memalign", &[Writes(0, Bytes(8))]),
    ("rand srand random srandom", &[Advances(0)]),
    ("drand48 lrand48 mrand48 srand48", &[Advances(1)]),
    ("rand_r", &[Reads(0, Bytes(4)), Writes(0, Bytes(4))]),
    ("erand48 nrand48 jrand48", &[Reads(0, Bytes(6)), Writes(0, Bytes(6))]),
    ("strtok", &[Advances(2), Hides]),
    ("setenv putenv unsetenv", &[Advances(3)]),
    ("sincos", &[Writes(0, Bytes(8)), Writes(1, Bytes(8))]),
    ("sincosf", &[Writes(0, Bytes(4)), Writes(1, Bytes(4))]),
    ("modf", &[Writes(0, Bytes(8))]),
    ("modff frexp frexpf frexpl remquo remquof lgamma_r lgammaf_r", &[Writes(0, Bytes(4))]),
    ("abs labs llabs div ldiv ldexp ldexpf scalbn scalbnf copysign isnan isinf finite getenv", &[]),
    ("toupper tolower isalnum isalpha isdigit islower isupper isspace ispunct isprint isxdigit", &[]),
    ("__ctype_* __errno_location __tls_get_addr __dynamic_cast __cxa_guard_* pthread_self", &[]),
    ("__muldc3 __mulsc3 __divdc3 __divsc3 __powi* __popcount* __*ti3 __udivmodti4 __float* __fix*", &[]),
    ("pthread_mutex_lock pthread_mutex_unlock getrandom exit", &[]),
    ("GOMP_parallel", &[Invokes]),
    ("omp_get_* omp_set_* omp_unset_* GOMP_barrier GOMP_critical_* GOMP_atomic_* GOMP_loop_* GOMP_single_start", &[]),
    ("_exit _Exit quick_exit", &[Exits]),
    ("setjmp _setjmp __sigsetjmp longjmp _longjmp siglongjmp __longjmp_chk fork vfork", &[Escapes]),
    ("getcontext setcontext swapcontext", &[Escapes]),
];

/// Libraries whose other functions only compute.
const PURE_LIBRARIES: [&str; 4] = ["libm.so", "libm-", "libmvec", "libquadmath"];

/// A function's name, if it has one, and its effects.
pub type Model = (String, &'static [Effect]);

pub struct Library {
    /// A stripped library has no name for the variant of `memcpy` that it picks.
    by_address: HashMap<u64, &'static str>,
}

impl Library {
    pub fn load() -> Self {
        let names = MODELS.iter().rev().flat_map(|(names, _)| names.rsplit(' '));
        let found = names.filter_map(|name| Some((system::function_named(name)?, name)));
        Self { by_address: found.collect() }
    }

    pub fn model(&self, address: u64, name: &str, module: &[u8]) -> Model {
        let name = self.by_address.get(&address).copied().unwrap_or(name);
        let fits = |pattern: &str| match pattern.split_once('*') {
            Some((start, end)) => name.starts_with(start) && name.ends_with(end),
            None => pattern == name,
        };
        let file = module.rsplit(|byte| *byte == b'/').next().unwrap_or_default();
        let effects = match MODELS.iter().find(|(names, _)| names.split(' ').any(fits)) {
            Some((_, effects)) => *effects,
            None if PURE_LIBRARIES.iter().any(|start| file.starts_with(start.as_bytes())) => &[],
            None => &[Hides],
        };
        (name.to_owned(), effects)
    }
}

/// The index in [`STATES`] of the state that an address stands for.
pub fn state_at(address: u64) -> Option<&'static str> {
    STATES.iter().find(|state| &raw const **state as u64 == address).copied()
}

impl Effect {
    /// `arguments` must be those of a call that is about to be made of a function with this effect.
    pub unsafe fn apply(self, name: &str, arguments: [u64; 4], tracer: &mut Tracer) {
        let site = tracer.paths.caller();
        match self {
            Reads(pointer, _) | Writes(pointer, _) if arguments[pointer] == 0 => {}
            Reads(pointer, extent) | Writes(pointer, extent) => {
                let kind = if matches!(self, Reads(..)) { Tag::READ } else { Tag::WRITE };
                // SAFETY: the function itself is about to read as much.
                tracer.touch(kind, arguments[pointer], unsafe { extent.bytes(arguments) }, site);
            }
            // SAFETY: the block is about to be freed, so it is one.
            Frees => tracer.free(arguments[0], unsafe { system::malloc_usable_size(arguments[0]) }),
            Unmaps => tracer.free(arguments[0], arguments[1]),
            Advances(state) => tracer.touch(Tag::UPDATE, &raw const STATES[state] as u64, 8, site),
            Hides | Escapes => tracer.note_unseen(name, site),
            Exits | Invokes => {}
        }
    }
}

impl Extent {
    unsafe fn bytes(self, arguments: [u64; 4]) -> u64 {
        let scan = |pointer: usize, limit: u64, is_end: &dyn Fn(u8) -> bool| {
            // SAFETY: each caller stops no later than the function that it models may.
            let byte = |offset: u64| unsafe { *((arguments[pointer] + offset) as *const u8) };
            (0..limit).find(|offset| is_end(byte(*offset))).map_or(limit, |last| last + 1)
        };
        let text = |pointer, limit| scan(pointer, limit, &|byte| byte == 0);
        let sought = arguments[1] as u8;
        match self {
            Bytes(bytes) => bytes,
            Given(length) => arguments[length],
            Text(pointer) => text(pointer, u64::MAX),
            TextUpTo(pointer, limit) => text(pointer, arguments[limit]),
            BothTexts => text(0, u64::MAX) + text(1, u64::MAX) - 1,
            TextUntilByte => scan(0, u64::MAX, &|byte| byte == sought || byte == 0),
            UntilByte => scan(0, arguments[2], &|byte| byte == sought),
            Word => scan(0, 64, &|byte| !byte.is_ascii_alphanumeric() && !b"+-.".contains(&byte)),
        }
    }
}
