//! Which of the C++ library's functions can throw on input that a well-defined program may give.
//!
//! A function that is in no list here may throw anything. Running out of memory does not count.

use super::lists;

/// Functions of `std` that only read their arguments.
const HARMLESS_FUNCTIONS: &str = "setw setprecision setfill to_string chrono::now duration_cast \
    chrono::duration_cast abs norm arg real imag conj exp log sqrt pow sin cos tan";

/// Methods of any container. `at`, `resize` and `reserve` have their arguments checked instead.
const HARMLESS_METHODS: &str = "size length empty [] front back data c_str begin cbegin end cend \
    fill swap clear push_back emplace_back pop_back shrink_to_fit += find rfind find_first_of \
    find_last_of find_first_not_of find_last_not_of count contains starts_with ends_with";

/// A vector or a map takes iterators and values where a string may take a position.
const HARMLESS_BUT_FOR_STRINGS: &str = "insert erase emplace assign";
/// These take a string's position only among further arguments.
const HARMLESS_WITH_ONE_ARGUMENT: &str = "compare append assign";

const CLASSES: &str = "exception logic_error invalid_argument domain_error length_error \
    out_of_range runtime_error range_error overflow_error underflow_error bad_alloc";

pub fn is_class(name: &str) -> bool {
    lists(CLASSES, name)
}

/// The classes of the exceptions that a call may throw.
#[derive(Clone, Copy)]
pub struct Thrown(&'static str);

impl Thrown {
    pub const OUT_OF_RANGE: Self = Self("out_of_range");
    pub const TOO_LONG: Self = Self("length_error");
    const BY_STRING: Self = Self("out_of_range length_error");
    const BY_PARSING: Self = Self("invalid_argument out_of_range");
    pub const ANY: Self = Self("exception");

    /// Each is caught by a handler for one of these classes of `std`.
    pub fn is_caught_by(self, classes: &[String]) -> bool {
        let has = |class: &str| classes.iter().any(|it| it == class);
        let is_caught = |own: &str| has(own) || own != "exception" && has("logic_error");
        has("exception") || self.0.split(' ').all(is_caught)
    }
}

pub fn of_function(name: &str) -> Option<Thrown> {
    match name {
        _ if lists(HARMLESS_FUNCTIONS, name) || name == "engine limit" => None,
        _ if lists("stoi stol stoll stoul stoull stof stod", name) => Some(Thrown::BY_PARSING),
        _ => Some(Thrown::ANY),
    }
}

pub fn of_method(name: &str, is_string: bool, arguments: usize) -> Option<Thrown> {
    match name {
        _ if lists(HARMLESS_METHODS, name) => None,
        _ if lists(HARMLESS_BUT_FOR_STRINGS, name) && !is_string => None,
        _ if lists(HARMLESS_WITH_ONE_ARGUMENT, name) && arguments == 1 => None,
        "at" | "substr" | "erase" | "compare" => Some(Thrown::OUT_OF_RANGE),
        _ if is_string => Some(Thrown::BY_STRING),
        _ => Some(Thrown::ANY),
    }
}
