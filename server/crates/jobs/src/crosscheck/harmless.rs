//! What library code may reach, though no model of the loop names it.

use looplens_llvm::{Symbol, crate_of};

/// Memory, strings, what the compilers call on their own account, and what a constant of MPI points to.
const C_SYMBOLS: &str = "malloc calloc realloc free posix_memalign memcpy memmove memset memcmp \
    bcmp memchr strlen strcmp strtol strtoul strtoll strtoull strtof strtod strtold vsnprintf \
    __errno_location __ctype_b_loc __libc_single_threaded __dso_handle __cxa_atexit \
    __cxa_guard_acquire __cxa_guard_release __cxa_pure_virtual __dynamic_cast __mulsc3 __muldc3 \
    __mulxc3 __divsc3 __divdc3 __divxc3 ompi_request_null";

/// Each is also there with `f` or `l` after it, and for complex numbers with `c` before it.
const MATHEMATICS: &str = "abs acos acosh arg asin asinh atan atan2 atanh cbrt ceil copysign cos cosh \
    erf erfc exp exp2 expm1 fabs fdim floor fma fmax fmin fmod frexp hypot ldexp log log10 log1p log2 \
    lround modf nearbyint nextafter pow remainder rint round scalbn sin sinh sqrt tan tanh tgamma trunc";

/// The starts of names in the standard libraries of C++ and Rust that touch only their arguments.
const STARTS: &[&str] = &[
    "operator new",
    "operator delete",
    "guard variable",
    "std::allocator<",
    "std::__cxx11::basic_string<",
    "std::_Rb_tree_",
    "std::_Hash_bytes",
    "std::__detail::_List_node_base::",
    "std::__detail::_Prime_rehash_policy::",
    "std::f32::",
    "std::f64::",
    "std::sys::cmath::",
    "std::hash::random::",
    "std::collections::",
    "std::sys::random::",
];

/// These crates have no state and no way to the system, beyond the allocator.
const CRATES: [&str; 4] = ["core", "alloc", "hashbrown", "__rustc"];

pub fn is_harmless(symbol: &Symbol) -> bool {
    let (plain, name) = (&symbol.mangled, &symbol.name());
    let lists = |list: &str, name: &str| list.split_whitespace().any(|it| it == name);
    let is_mathematics = |name: &str| {
        lists(MATHEMATICS, name)
            || name.strip_suffix(['f', 'l']).is_some_and(|it| lists(MATHEMATICS, it))
    };
    lists(C_SYMBOLS, plain)
        || is_mathematics(plain)
        || plain.strip_prefix('c').is_some_and(is_mathematics)
        || STARTS.iter().any(|start| name.trim_start_matches(['<', '{']).starts_with(start))
        || crate_of(name).is_some_and(|it| CRATES.contains(&it))
}
