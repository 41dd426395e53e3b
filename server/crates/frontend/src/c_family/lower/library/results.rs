//! Tells the results whose type a model gives exactly from those whose type it only comes near.
//!
//! The model of `isnan(x)` gives an `int`, and C++ a `bool`. Either serves for its accesses, but not
//! for a choice between `f(int)` and `f(bool)`. So a result is inexact unless it is listed here.

use crate::c_family::lower::Lowerer;
use crate::c_family::lower::call_site::LibraryCall;
use crate::c_family::lower::value::CValue;
use crate::c_family::models::functions::{Returns, find};
use crate::c_family::models::lists;
use crate::c_family::types::{DOUBLE, INT, Kind, Nominal};

const EXACT_FUNCTIONS: &str = "min max size distance stoi stol stoll stoul stoull stof stod \
    atoi atol atoll atof strtol strtoll strtoul strtoull strtod strlen strcmp strncmp memcmp \
    rand rand_r random lrand48 drand48 erand48 lround llround lrint llrint ilogb toupper tolower \
    omp_get_wtime omp_get_max_threads omp_get_num_threads omp_get_thread_num \
    malloc calloc aligned_alloc __errno_location";
const EXACT_METHODS: &str = "size length empty find rfind";
const EXACT_CONSTANTS: &str = "RAND_MAX INT_MAX INT_MIN EOF LONG_MAX LONG_MIN DBL_MAX DBL_MIN \
    DBL_EPSILON HUGE_VAL M_PI M_PI_2 M_E M_SQRT2 M_LN2 numbers::pi __LINE__";

impl Lowerer<'_> {
    /// `written` is the function's name as the call has it.
    pub(super) fn function_result(
        &self,
        written: &str,
        call: LibraryCall,
        value: CValue,
    ) -> CValue {
        let name = call.name.trim_start_matches("__builtin_");
        let returns = match find(name) {
            _ if lists("fmin fmax fminf fmaxf", name) => Some(Returns::Floating),
            row => row.map(|it| it.returns),
        };
        let mut types = call.arguments.iter().map(|it| it.ty.unqualified());
        let is_of_std = written.starts_with("std::");
        let has_suffix = |letter| name.strip_suffix(letter).is_some_and(is_floating);
        let is_exact = match returns {
            _ if lists(EXACT_FUNCTIONS, name) => true,
            Some(Returns::Floating) if has_suffix('f') => value.ty.kind == Kind::Float(32),
            Some(Returns::Floating) if has_suffix('l') => false,
            // Whether `::sqrt` has an overload for `float` depends on the headers.
            Some(Returns::Floating) if value.ty.kind == DOUBLE => {
                types.all(|it| !it.is_inexact() && (it.kind == DOUBLE || it.is_integer()))
            }
            Some(Returns::Floating | Returns::Same) => {
                (is_of_std && !name.starts_with('l') || name == "abs" && value.ty.kind == INT)
                    && types.all(|it| it.is_identical(&value.ty))
            }
            Some(_) => false,
            None if let Some(limit) = name.strip_prefix("limit ") => {
                let words = Vec::from_iter(limit.split(' '));
                lists("min max lowest", words[0]) && matches!(words[1..], ["32", _] | [_, "float"])
            }
            None => !value.ty.is_arithmetic() || lists("abs norm arg real imag", name),
        };
        self.marked(value, is_exact)
    }

    pub fn method_result(&self, name: &str, value: CValue) -> CValue {
        let is_exact = !value.ty.is_arithmetic() || lists(EXACT_METHODS, name);
        self.marked(value, is_exact)
    }

    pub(super) fn constant_result(&self, name: &str, value: CValue) -> CValue {
        self.marked(value, lists(EXACT_CONSTANTS, name))
    }

    /// An object that the program has declared keeps its type, and C has no overloads.
    pub(super) fn marked(&self, mut value: CValue, is_exact: bool) -> CValue {
        if !is_exact && self.file.is_cpp && value.ty.is_scalar() && !value.has_address() {
            value.ty.nominal = Nominal::Inexact;
        }
        value
    }
}

fn is_floating(name: &str) -> bool {
    lists("fmin fmax", name) || find(name).is_some_and(|it| it.returns == Returns::Floating)
}
