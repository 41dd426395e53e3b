//! What a library function's name says about the time spent in it.

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Category {
    CopyingAndAllocation,
    Mathematics,
    InputAndOutput,
    RandomNumbers,
    SortingAndLookup,
    Locking,
}

/// A `*` at either end of a pattern stands for any text.
const PATTERNS: &[(Category, &str)] = &[
    (
        Category::CopyingAndAllocation,
        "*malloc* *calloc *realloc* free cfree __libc_free _int_free* posix_memalign *memcpy* \
         *memmove* *memset* strdup strcpy operator?new* operator?delete* std::vector::vector \
         std::vector::~vector std::vector::operator= std::vector::resize std::vector::assign \
         *_M_realloc* *basic_string::basic_string *basic_string::~basic_string std::copy \
         std::make_shared std::make_unique *::allocate *::deallocate alloc::alloc::* \
         alloc::raw_vec::* alloc::vec::from_elem *::to_vec *::to_owned *::copy_from_slice \
         Vec::clone String::clone *__rust_alloc* *__rust_dealloc",
    ),
    (
        Category::Mathematics,
        "libm.so* libm-* libmvec* libblas* libopenblas* liblapack* libfftw* libmkl* *::sin *::cos \
         *::tan *::exp *::ln *::log *::pow *::powf *::sqrt *::hypot *::atan2 *::tanh sin sinf cos \
         cosf sincos* tan tanh tanhf atan atan2 asin acos exp expf exp2 log logf log2 log10 pow \
         powf sqrt sqrtf cbrt hypot fmod erf lround round __ieee754_* __sin* __cos* __exp* __log* \
         __pow*",
    ),
    (
        Category::InputAndOutput,
        "*printf* *scanf* _IO_* fputc putc putchar fputs puts fgetc getc fgets getline fread \
         fwrite fflush fopen fclose read write *ostream::* *istream::* std::operator<< \
         std::operator>> std::endl std::getline std::io::* std::fs::* core::fmt::* BufWriter::* \
         BufReader::*",
    ),
    (
        Category::RandomNumbers,
        "rand rand_r random random_r __random* *rand48* *_distribution::* *_engine::* rand::* \
         rand_*",
    ),
    (
        Category::SortingAndLookup,
        "qsort* bsearch std::sort std::stable_sort std::partial_sort std::nth_element \
         std::lower_bound std::map::* std::set::* std::unordered_* *::sort *::sort_* \
         std::collections::* hashbrown::* alloc::collections::btree::*",
    ),
    (Category::Locking, "*pthread_mutex_* *pthread_spin_* std::mutex::* std::sync::*"),
];

impl Category {
    pub fn of(function: &str) -> Option<Self> {
        let function = function.replace(' ', "?");
        let matches = |pattern: &str| match (pattern.strip_prefix('*'), pattern.strip_suffix('*')) {
            (Some(_), Some(_)) => function.contains(pattern.trim_matches('*')),
            (Some(end), None) => function.ends_with(end),
            (None, Some(start)) => function.starts_with(start),
            (None, None) => function == pattern,
        };
        let found = PATTERNS.iter().find(|(_, patterns)| patterns.split_whitespace().any(matches));
        found.map(|(category, _)| *category)
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::CopyingAndAllocation => "copying and allocation",
            Self::Mathematics => "mathematics",
            Self::InputAndOutput => "input and output",
            Self::RandomNumbers => "random numbers",
            Self::SortingAndLookup => "sorting and lookup",
            Self::Locking => "locking",
        }
    }
}

/// A function's part in a pool of worker threads.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum PoolRole {
    /// It spins, sleeps or hands out work.
    Scheduler,
    /// It runs a share of a loop.
    Iterator,
}

impl PoolRole {
    pub fn of(binary: &str, function: &str, file: &str) -> Option<Self> {
        let starts = |text: &str, starts: &[&str]| starts.iter().any(|s| text.starts_with(s));
        let is_openmp = starts(binary, &["libgomp", "libomp", "libiomp"])
            || starts(function, &["GOMP_", "gomp_", "__kmp"]);
        if is_openmp || starts(function, &["rayon_core::"]) || file.contains("/rayon-core-") {
            Some(Self::Scheduler)
        } else {
            (starts(function, &["rayon::"]) || file.contains("/rayon-1")).then_some(Self::Iterator)
        }
    }
}

/// Whether a name is of a language's own library, for code that has no source path to tell.
pub(crate) fn is_standard(function: &str) -> bool {
    let prefixes = ["_", "std::", "core::", "alloc::", "rayon", "mcount", "frame_dummy"];
    function.is_empty() || prefixes.iter().any(|prefix| function.starts_with(prefix))
}

/// Whether a symbol's name is this one from the source, which may lack the outer namespaces.
pub fn is_named(symbol: &str, written: &str) -> bool {
    symbol.strip_suffix(written).is_some_and(|scope| scope.is_empty() || scope.ends_with("::"))
}

/// A demangled name without its return type, template arguments, parameters and compiler suffix.
/// Rust's `<path::Type as Trait>::method` becomes `Type::method`.
pub fn short_name(demangled: &str) -> String {
    let name = demangled.replace("(anonymous namespace)::", "").replace("__cxx11::", "");
    if let Some(qualified) = name.strip_prefix('<')
        && let Some((_, method)) = without_brackets(&name).split_once("::")
    {
        let path = qualified.split(['<', '>']).next().unwrap_or_default();
        let path = path.split(" as ").next().unwrap_or_default();
        return format!("{}::{method}", path.rsplit("::").next().unwrap_or_default());
    }
    let name = without_brackets(&name).replace("::::", "::").replace(" const", "");
    let name = name
        .trim_start_matches('.')
        .split(['.', '@'])
        .next()
        .unwrap_or_default()
        .trim()
        .trim_end_matches("::");
    let before_operator = name.find("operator").unwrap_or(name.len());
    name[name[..before_operator].rfind(' ').map_or(0, |space| space + 1)..].to_owned()
}

fn without_brackets(name: &str) -> String {
    let (mut short, mut depth, mut rest) = (String::new(), 0usize, name);
    while let Some(next) = rest.chars().next() {
        let token = match rest.strip_prefix("operator") {
            Some(after) if after.starts_with("()") => "operator()",
            Some(after) => rest.strip_suffix(after.trim_start_matches(is_sign)).unwrap_or(rest),
            None if rest.starts_with("->") => "->",
            None => &rest[..next.len_utf8()],
        };
        match token {
            "<" | "(" | "[" => depth += 1,
            ">" | ")" | "]" => depth = depth.saturating_sub(1),
            _ if depth == 0 => short += token,
            _ => {}
        }
        rest = &rest[token.len()..];
    }
    short
}

fn is_sign(character: char) -> bool {
    "<>=-+*/[]!".contains(character)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_are_shortened() {
        for (long, short) in [
            (
                "Knn::predict(std::vector<double, std::allocator<double> > const&) const",
                "Knn::predict",
            ),
            ("double* std::copy<double*>(double*, double*)", "std::copy"),
            ("std::vector<int>::operator[](unsigned long)", "std::vector::operator[]"),
            ("std::ostream& std::operator<< <char>(std::ostream&)", "std::operator<<"),
            ("operator new(unsigned long)", "operator new"),
            ("(anonymous namespace)::step(int) [clone .isra.0]", "step"),
            ("relax.constprop.0", "relax"),
            (".omp_outlined._debug__", "omp_outlined"),
            ("<alloc::vec::Vec<T,A> as core::clone::Clone>::clone", "Vec::clone"),
            ("std::f64::<impl f64>::sin", "std::f64::sin"),
            ("core::ptr::drop_in_place::<fn() -> u8>", "core::ptr::drop_in_place"),
        ] {
            assert_eq!(short_name(long), short);
        }
    }

    #[test]
    fn a_category_needs_more_than_a_shared_word() {
        assert_eq!(Category::of("operator new"), Some(Category::CopyingAndAllocation));
        assert_eq!(Category::of("std::f64::sin"), Some(Category::Mathematics));
        assert_eq!(Category::of("__fprintf_chk"), Some(Category::InputAndOutput));
        assert_eq!(Category::of("std::vector::size"), None);
        assert_eq!(Category::of("single"), None);
    }
}
