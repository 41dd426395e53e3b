//! The names of the standard libraries' types, objects and methods.

use crate::c_family::types::{CHAR, DOUBLE, INT, Kind, SIGNED_CHAR, integer};

/// Those that are the same on every target.
pub fn scalar(name: &str) -> Option<Kind> {
    Some(match name {
        "void" => Kind::Void,
        "bool" | "_Bool" => Kind::Bool,
        "char" => CHAR,
        "int8_t" => SIGNED_CHAR,
        "uint8_t" | "u_char" | "char8_t" => integer(8, false),
        "unsigned" => integer(32, false),
        "int16_t" | "short" => integer(16, true),
        "uint16_t" | "ushort" | "char16_t" => integer(16, false),
        "int" | "int32_t" => INT,
        "uint32_t" | "uint" | "char32_t" => integer(32, false),
        "__int128" | "__int128_t" => integer(128, true),
        "__uint128_t" => integer(128, false),
        "float" => Kind::Float(32),
        "double" => DOUBLE,
        _ => return None,
    })
}

pub const ENGINES: &str = "mt19937 mt19937_64 minstd_rand minstd_rand0 default_random_engine \
    ranlux24 ranlux48 ranlux24_base ranlux48_base knuth_b";
pub const STREAMS: &str = "ostream istream iostream ofstream ifstream fstream random_device";
pub const PLAIN: &str = "FILE timeval timespec rusage tm div_t plus minus multiplies less greater";

/// With the type that they give by default, and whether a draw changes them.
pub const DISTRIBUTIONS: &[(&str, Kind, bool)] = &[
    ("uniform_real exponential cauchy weibull", DOUBLE, false),
    ("normal lognormal gamma chi_squared student_t", DOUBLE, true),
    ("uniform_int geometric", INT, false),
    ("poisson binomial", INT, true),
    ("bernoulli", Kind::Bool, false),
];

pub const STRINGS: &str = "stdin stdout stderr __func__ __PRETTY_FUNCTION__ __FUNCTION__ __FILE__";
pub const INT_CONSTANTS: &str =
    "RAND_MAX INT_MAX INT_MIN EOF EXIT_SUCCESS EXIT_FAILURE CLOCK_MONOTONIC __LINE__";
pub const LONG_CONSTANTS: &str = "CLOCKS_PER_SEC LONG_MAX LONG_MIN";
pub const DOUBLE_CONSTANTS: &str =
    "INFINITY NAN HUGE_VAL M_PI M_PI_2 M_E M_SQRT2 M_LN2 numbers::pi";
pub const STREAM_WORDS: &str =
    "cout cerr clog cin endl flush fixed scientific hex dec left right boolalpha";
pub const COMPLEX_FUNCTIONS: &str = "conj exp log sqrt pow sin cos tan";
/// Methods that read all of a container and their arguments, and change nothing.
pub const SEARCHES: &str = "find rfind find_first_of find_last_of find_first_not_of \
    find_last_not_of compare count contains starts_with ends_with";
/// Methods that may change all of a container.
pub const CHANGES: &str = "insert erase append replace emplace reserve shrink_to_fit pop_back += \
    push_back emplace_back resize";

/// What the models of a type's methods and operators say.
pub fn summary(kind: &Kind) -> &'static str {
    match kind {
        Kind::Stream => "does input or output",
        Kind::Engine(_) | Kind::Distribution { .. } => "uses the state of a random generator",
        _ => "touches only its object, that object's elements, and its arguments",
    }
}
