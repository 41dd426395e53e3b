//! What the functions of the C library read, write and do.

use std::sync::LazyLock;

use rustc_hash::FxHashMap;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Does {
    Nothing,
    /// Nothing but perhaps set `errno`.
    Mathematics,
    InputOutput,
    HiddenState,
    Draw,
    /// Draws from the state that its first argument points to.
    DrawFrom,
    /// Its result depends on the thread that calls it.
    AsksThread,
    Exit,
    Abort,
    Allocate,
}

#[derive(Clone, Copy)]
pub(super) struct Model {
    pub effect: Does,
    /// `v` nothing, `i` int, `l` long, `z` size_t, `d` double, `m` the arguments' floating type,
    /// `a` the first argument's type, `p` a pointer.
    pub result: char,
    /// One letter for each argument, and the last for all that follow: `v` a value, `r` a pointer to
    /// what is read, `w` to what may be written, `u` to both, `o` to one value that is written.
    pub arguments: &'static str,
}

const FUNCTIONS: &[(Does, char, &str, &str)] = &[
    (
        Does::Mathematics,
        'm',
        "v",
        "acos acosh asin asinh atan atan2 atanh cbrt cos cosh erf erfc exp exp10 exp2 expm1 fdim fma fmod hypot j0 j1 ldexp log log10 log1p log2 logb nextafter pow remainder scalbn sin sinh sqrt tan tanh tgamma y0 y1",
    ),
    (
        Does::Nothing,
        'm',
        "v",
        "ceil copysign fabs floor nearbyint rint round trunc lerp huge_val inf",
    ),
    (
        Does::Mathematics,
        'd',
        "v",
        "cabs cacos carg casin catan ccos ccosh cexp clog cpow csin csinh csqrt ctan ctanh",
    ),
    (Does::Nothing, 'd', "v", "cimag conj creal"),
    (Does::Nothing, 'm', "r", "nan"),
    (Does::Nothing, 'l', "v", "lround llround lrint llrint"),
    (Does::Nothing, 'm', "vo", "frexp modf"),
    (Does::Mathematics, 'v', "voo", "sincos"),
    (Does::Nothing, 'a', "v", "abs labs llabs bswap16 bswap32 bswap64 gcd lcm"),
    (
        Does::Nothing,
        'i',
        "v",
        "isnan isinf isinf_sign isfinite isnormal signbit fpclassify ilogb popcount popcountll clz clzll ctz ctzll ffs parity isalpha isalnum isdigit isxdigit isspace isupper islower ispunct isprint iscntrl toupper tolower omp_get_max_threads omp_get_num_procs",
    ),
    (Does::Nothing, 'v', "v", "prefetch"),
    (Does::Nothing, 'z', "r", "strlen strnlen strspn strcspn"),
    (Does::Nothing, 'i', "r", "strcmp strncmp strcasecmp strncasecmp memcmp atoi"),
    (Does::Nothing, 'l', "r", "atol atoll"),
    (Does::Nothing, 'd', "r", "atof"),
    (
        Does::Nothing,
        'p',
        "r",
        "strchr strrchr strstr strpbrk memchr getenv __ctype_b_loc __ctype_tolower_loc __ctype_toupper_loc",
    ),
    (Does::Mathematics, 'l', "rwv", "strtol strtoll strtoul strtoull"),
    (Does::Mathematics, 'd', "rw", "strtod strtof"),
    (Does::Nothing, 'p', "wr", "strcpy strncpy"),
    (Does::Nothing, 'p', "ur", "strcat strncat"),
    (Does::Nothing, 'i', "wr", "sprintf snprintf"),
    (Does::Nothing, 'i', "rrw", "sscanf"),
    (Does::Allocate, 'p', "r", "malloc calloc aligned_alloc memalign strdup strndup _mm_malloc"),
    (Does::InputOutput, 'i', "r", "printf puts putchar perror remove rename system"),
    (
        Does::InputOutput,
        'i',
        "vr",
        "fprintf fflush fclose fgetc getc getchar feof ferror fseek ftell rewind fileno write close sleep usleep",
    ),
    (Does::InputOutput, 'i', "rv", "fputs fputc putc fwrite ungetc"),
    (Does::InputOutput, 'i', "rw", "scanf"),
    (Does::InputOutput, 'i', "vrw", "fscanf"),
    (Does::InputOutput, 'l', "wv", "fread time gettimeofday"),
    (Does::InputOutput, 'l', "vwv", "read clock_gettime getrusage clock"),
    (Does::InputOutput, 'p', "wv", "fgets"),
    (Does::InputOutput, 'p', "r", "fopen"),
    (Does::InputOutput, 'd', "v", "omp_get_wtime"),
    (Does::HiddenState, 'v', "v", "srand srandom srand48 omp_set_num_threads omp_set_dynamic"),
    (Does::HiddenState, 'i', "v", "getopt"),
    (Does::HiddenState, 'p', "ur", "strtok"),
    (Does::HiddenState, 'p', "v", "strerror __errno_location"),
    (Does::HiddenState, 'm', "v", "lgamma"),
    (Does::Draw, 'i', "v", "rand"),
    (Does::Draw, 'l', "v", "random lrand48 mrand48"),
    (Does::Draw, 'd', "v", "drand48"),
    (Does::DrawFrom, 'i', "v", "rand_r"),
    (Does::Nothing, 'd', "u", "erand48"),
    (Does::Nothing, 'l', "u", "nrand48 jrand48"),
    (Does::AsksThread, 'i', "v", "omp_get_thread_num omp_get_num_threads omp_in_parallel"),
    (Does::Exit, 'v', "v", "exit _exit _Exit quick_exit abort terminate"),
    (Does::Abort, 'v', "r", "__assert_fail unreachable trap"),
];

/// Functions after which a program reads `errno` to learn why they failed.
pub(super) const REPORTS_BY_ERRNO: &str = "fopen fclose fread fwrite fseek open read write close stat mmap mkdir malloc calloc realloc strtol strtoll strtoul strtoull strtod";

/// Also finds `sqrtf`, `sqrtl` and `__builtin_sqrt`.
pub(super) fn function(name: &str) -> Option<Model> {
    static MODELS: LazyLock<FxHashMap<&str, Model>> = LazyLock::new(|| {
        let rows = FUNCTIONS.iter().flat_map(|&(effect, result, arguments, names)| {
            names.split(' ').map(move |name| (name, Model { effect, result, arguments }))
        });
        rows.collect()
    });
    let name = name.trim_start_matches("__builtin_");
    let by_precision = || {
        MODELS.get(name.strip_suffix(['f', 'l'])?).filter(|model| {
            matches!(model.result, 'm' | 'l' | 'i' | 'd')
                && matches!(model.effect, Does::Nothing | Does::Mathematics)
                && model.arguments.starts_with('v')
        })
    };
    MODELS.get(name).or_else(by_precision).copied()
}
