//! Which header declares each function that has a model, and what the overloads that the model
//! describes take. A call that fits no row is a call of an unknown function.

use std::sync::LazyLock;

use rustc_hash::FxHashMap;

/// The header of the functions that only C++ has, in `std`.
pub const STD: &str = "std";
/// The header of those that have no name but with `__builtin_`.
const BUILT_IN: &str = "built-in";

/// What a program defines to replace the allocation of objects and of containers' elements.
pub const ALLOCATORS: [&str; 4] =
    ["operatornew", "operatornew[]", "operatordelete", "operatordelete[]"];

/// A header without its `.h`, the signatures, and the names that have them. A signature has a letter
/// for each parameter:
///
/// | Letter | Takes |
/// |---|---|
/// | `d`, `i` | A number. The C library declares a floating type, or an integer |
/// | `p` | A pointer or an iterator |
/// | `c` | A complex number |
/// | `v` | A value of any type that is known |
/// | `s` | The same, if the type is not the program's own |
/// | `f` | A function, a lambda, or a function object of the library's |
/// | `o` | The same, or a function object of the program's |
/// | `.` | Any more arguments |
#[rustfmt::skip]
const DECLARATIONS: &[(&str, &str, &str)] = &[
    ("math", "d", "acos acosh asin asinh atan atanh cbrt cos cosh erf erfc exp exp10 exp2 expm1 j0 \
        j1 log log10 log1p log2 logb sin sinh sqrt tan tanh tgamma lgamma y0 y1 ceil fabs floor \
        nearbyint rint round trunc lround llround lrint llrint isnan isinf isfinite isnormal \
        signbit fpclassify ilogb"),
    ("math", "dd", "atan2 fdim fmod hypot nextafter pow remainder copysign fmin fmax"),
    ("math", "ddd", "fma"),
    ("math", "di", "ldexp scalbn"),
    ("math", "dp", "frexp modf"),
    ("math", "dpp", "sincos"),
    ("math", "p", "nan"),
    ("complex", "v", "cabs cacos carg casin catan ccos ccosh cexp clog csin csinh csqrt ctan ctanh \
        cimag conj creal"),
    ("complex", "vv", "cpow"),
    ("ctype", "i", "isalpha isalnum isdigit isxdigit isspace isblank isgraph isupper islower \
        ispunct isprint iscntrl toupper tolower"),
    ("ctype", "", "__ctype_b_loc __ctype_tolower_loc __ctype_toupper_loc"),
    ("errno", "", "__errno_location"),
    ("assert", "ppip", "__assert_fail"),
    ("stdlib", "", "rand random lrand48 mrand48 drand48 abort"),
    ("stdlib", "i", "abs labs llabs malloc srand srandom srand48 exit _Exit quick_exit"),
    ("stdlib", "ii", "calloc aligned_alloc"),
    ("stdlib", "p", "atoi atol atoll atof getenv system free rand_r erand48 nrand48 jrand48"),
    ("stdlib", "pi", "realloc"),
    ("stdlib", "pp", "strtod strtof"),
    ("stdlib", "ppi", "strtol strtoll strtoul strtoull"),
    ("stdlib", "pii", "posix_memalign"),
    ("malloc", "ii", "memalign"),
    ("mm_malloc", "ii", "_mm_malloc"),
    ("mm_malloc", "p", "_mm_free"),
    ("string", "i", "strerror ffs"),
    ("string", "p", "strlen strdup"),
    ("string", "pi", "strnlen strchr strrchr strndup"),
    ("string", "pp", "strspn strcspn strcmp strcasecmp strstr strpbrk strcpy strcat strtok"),
    ("string", "pii", "memset memchr"),
    ("string", "ppi", "strncmp strncasecmp memcmp strncpy strncat memcpy memmove"),
    ("stdio", "", "getchar"),
    ("stdio", "i", "putchar"),
    ("stdio", "p", "puts perror remove fflush fclose fgetc getc feof ferror ftell rewind fileno"),
    ("stdio", "ip", "fputc putc ungetc"),
    ("stdio", "pp", "rename fputs fopen"),
    ("stdio", "pii", "fseek"),
    ("stdio", "pip", "fgets"),
    ("stdio", "piip", "fread fwrite"),
    ("stdio", "p.", "printf scanf"),
    ("stdio", "pp.", "fprintf sprintf fscanf sscanf"),
    ("stdio", "pip.", "snprintf"),
    ("unistd", "i", "close sleep usleep _exit"),
    ("unistd", "ipi", "read write"),
    ("unistd", "ipp", "getopt"),
    ("time", "", "clock"),
    ("time", "p", "time"),
    ("time", "ip", "clock_gettime"),
    ("sys/time", "pp", "gettimeofday"),
    ("sys/resource", "ip", "getrusage"),
    ("omp", "", "omp_get_max_threads omp_get_num_procs omp_get_wtime omp_get_thread_num \
        omp_get_num_threads omp_in_parallel"),
    ("omp", "i", "omp_set_num_threads omp_set_dynamic"),
    (BUILT_IN, ".", "huge_val inf isinf_sign fpclassify bswap16 bswap32 bswap64 popcount popcountll \
        clz clzll ctz ctzll parity prefetch unreachable trap expect assume_aligned"),
    (STD, "", "terminate unreachable chrono::now"),
    (STD, "i", "popcount setw setprecision setfill to_string"),
    (STD, "ii", "gcd lcm min max"),
    (STD, "ddd", "hypot lerp clamp"),
    (STD, "c", "abs norm arg real imag conj exp log sqrt sin cos tan"),
    (STD, "cs sc", "pow"),
    (STD, "v", "move forward begin end size data get duration_cast chrono::duration_cast"),
    (STD, "vv", "swap make_pair"),
    (STD, ".", "make_tuple make_unique make_shared"),
    (STD, "s s.", "stoi stol stoll stoul stoull stod stof"),
    (STD, "ss ssi", "getline"),
    (STD, "p pi", "next prev"),
    (STD, "pp", "distance reverse"),
    (STD, "ppv", "fill iota find"),
    (STD, "piv", "fill_n"),
    (STD, "ppp", "copy"),
    (STD, "pip", "copy_n"),
    (STD, "pppo ppppo", "transform"),
    (STD, "ppv ppvo", "accumulate"),
    (STD, "pppv", "inner_product"),
    (STD, "ppo", "for_each count_if any_of all_of none_of"),
    (STD, "pio", "for_each_n"),
    (STD, "ppf", "find_if"),
    (STD, "ppv ppvf", "lower_bound upper_bound"),
    (STD, "pps", "count"),
    (STD, "pps ppvo", "binary_search"),
    (STD, "pp ppo", "min_element max_element sort stable_sort"),
    (STD, "ppp pppo", "partial_sort nth_element"),
];

#[derive(Clone, Copy)]
pub struct Signature {
    pub header: &'static str,
    pub letters: &'static str,
    /// The bits of the type that `d` stands for in C.
    pub float_bits: u8,
}

impl Signature {
    pub fn is_of_c(&self) -> bool {
        !matches!(self.header, STD | BUILT_IN)
    }

    /// There are as many items as parameters, and each passes the test with its letter.
    pub fn takes<T>(&self, items: &[T], test: impl Fn(char, &T) -> bool) -> bool {
        let fixed = self.letters.trim_end_matches('.');
        let has_room = items.len() == fixed.len() || fixed.len() < self.letters.len();
        let letters = fixed.chars().chain(std::iter::repeat('.'));
        items.len() >= fixed.len()
            && has_room
            && letters.zip(items).all(|(letter, item)| test(letter, item))
    }
}

/// Also finds `sqrtf`, `sqrtl` and `__builtin_sqrt`.
pub fn signatures(name: &str, is_cpp: bool) -> Vec<Signature> {
    static ROWS: LazyLock<FxHashMap<&str, Vec<Signature>>> = LazyLock::new(|| {
        let mut rows = FxHashMap::<_, Vec<_>>::default();
        for &(header, all, names) in DECLARATIONS {
            let each = all.split(' ').map(|letters| Signature { header, letters, float_bits: 64 });
            names.split(' ').for_each(|name| rows.entry(name).or_default().extend(each.clone()));
        }
        rows
    });
    let plain = name.trim_start_matches("__builtin_");
    let of = |name: Option<&str>| name.and_then(|it| ROWS.get(it)).into_iter().flatten().copied();
    let mut found = Vec::from_iter(of(Some(plain)));
    for (suffix, float_bits) in [('f', 32), ('l', 128)] {
        let has_precisions = |it: &Signature| matches!(it.header, "math" | "complex" | BUILT_IN);
        let others = of(plain.strip_suffix(suffix)).filter(has_precisions);
        found.extend(others.map(|it| Signature { float_bits, ..it }));
    }
    found.retain(|it| match it.header {
        STD => is_cpp && plain == name,
        BUILT_IN => plain != name,
        "complex" => !is_cpp || name != "conj",
        _ => true,
    });
    found
}
