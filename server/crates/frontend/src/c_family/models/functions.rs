//! What the functions of the C library read, write and do.

use std::sync::LazyLock;

use rustc_hash::FxHashMap;

use self::Behaviour::*;
use self::Returns::*;
use super::lists;

/// What a function does besides reading and writing through its arguments.
#[derive(Clone, Copy, PartialEq)]
pub enum Behaviour {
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

/// The type of a function's result.
#[derive(Clone, Copy, PartialEq)]
pub enum Returns {
    Void,
    Int,
    Long,
    Size,
    Double,
    /// The floating type of the arguments.
    Floating,
    /// The type of the first argument.
    Same,
    Pointer,
}

/// What a function does with one argument. The tables write each as a letter.
#[derive(Clone, Copy, PartialEq)]
pub enum ArgumentRole {
    /// `v`: uses the value, and follows no pointer.
    ByValue,
    /// `r`: reads what it points to.
    Read,
    /// `w`: may write what it points to.
    Write,
    /// `u`: reads what it points to, and may write it.
    Update,
    /// `o`: writes the one value that it points to.
    Output,
}

impl ArgumentRole {
    pub fn of(letter: char) -> Self {
        match letter {
            'v' => Self::ByValue,
            'r' => Self::Read,
            'w' => Self::Write,
            'o' => Self::Output,
            _ => Self::Update,
        }
    }
}

#[derive(Clone, Copy)]
pub struct FunctionModel {
    pub behaviour: Behaviour,
    pub returns: Returns,
    /// The letter of a [`ArgumentRole`] for each argument. The last stands for all that follow.
    roles: &'static str,
}

impl FunctionModel {
    pub fn roles(self) -> impl Iterator<Item = ArgumentRole> {
        self.roles
            .chars()
            .chain(self.roles.chars().last().into_iter().cycle())
            .map(ArgumentRole::of)
    }

    pub fn takes_only_values(self) -> bool {
        self.roles == "v"
    }

    pub fn summary(self) -> &'static str {
        match self.behaviour {
            Nothing | Mathematics if !self.takes_only_values() => {
                "touches only what its arguments point to"
            }
            Nothing => "computes a value from its arguments alone",
            Mathematics => "computes a value, and may set errno",
            InputOutput => "does input or output",
            HiddenState => "uses state that the C library keeps",
            Draw | DrawFrom => "draws a random number, and advances its generator",
            AsksThread => "gives a result that depends on the calling thread",
            Exit | Abort => "never returns",
            Allocate => "gives new memory",
        }
    }
}

/// Behaviour, result, the roles of the arguments, and the names that have them.
#[rustfmt::skip]
const FUNCTIONS: &[(Behaviour, Returns, &str, &str)] = &[
    (Mathematics, Floating, "v", "acos acosh asin asinh atan atan2 atanh cbrt cos cosh erf erfc \
        exp exp10 exp2 expm1 fdim fma fmod hypot j0 j1 ldexp log log10 log1p log2 logb nextafter \
        pow remainder scalbn sin sinh sqrt tan tanh tgamma y0 y1"),
    (Nothing, Floating, "v", "ceil copysign fabs floor nearbyint rint round trunc lerp huge_val \
        inf"),
    (Mathematics, Double, "v", "cabs cacos carg casin catan ccos ccosh cexp clog cpow csin csinh \
        csqrt ctan ctanh"),
    (Nothing, Double, "v", "cimag conj creal"),
    (Nothing, Floating, "r", "nan"),
    (Nothing, Long, "v", "lround llround lrint llrint"),
    (Mathematics, Int, "v", "ilogb"),
    (Nothing, Floating, "vo", "frexp modf"),
    (Mathematics, Void, "voo", "sincos"),
    (Nothing, Same, "v", "abs labs llabs bswap16 bswap32 bswap64 gcd lcm"),
    (Nothing, Int, "v", "isnan isinf isinf_sign isfinite isnormal signbit fpclassify \
        popcount popcountll clz clzll ctz ctzll ffs parity isalpha isalnum isdigit isxdigit \
        isspace isblank isgraph isupper islower ispunct isprint iscntrl toupper tolower \
        omp_get_max_threads \
        omp_get_num_procs"),
    (Nothing, Void, "v", "prefetch"),
    (Nothing, Size, "r", "strlen strnlen strspn strcspn"),
    (Nothing, Int, "r", "strcmp strncmp strcasecmp strncasecmp memcmp atoi"),
    (Nothing, Long, "r", "atol atoll"),
    (Nothing, Double, "r", "atof"),
    (Nothing, Pointer, "r", "strchr strrchr strstr strpbrk memchr getenv __ctype_b_loc \
        __ctype_tolower_loc __ctype_toupper_loc"),
    (Mathematics, Long, "rwv", "strtol strtoll strtoul strtoull"),
    (Mathematics, Double, "rw", "strtod strtof"),
    (Nothing, Pointer, "wr", "strcpy strncpy"),
    (Nothing, Pointer, "ur", "strcat strncat"),
    (Nothing, Int, "wr", "sprintf snprintf"),
    (Nothing, Int, "rrw", "sscanf"),
    (Allocate, Pointer, "r", "malloc calloc aligned_alloc memalign strdup strndup _mm_malloc"),
    (InputOutput, Int, "r", "printf puts putchar perror remove rename system"),
    (InputOutput, Int, "vr", "fprintf fflush fclose fgetc getc getchar feof ferror fseek ftell \
        rewind fileno write close sleep usleep"),
    (InputOutput, Int, "rv", "fputs fputc putc fwrite ungetc"),
    (InputOutput, Int, "rw", "scanf"),
    (InputOutput, Int, "vrw", "fscanf"),
    (InputOutput, Long, "wv", "fread time gettimeofday"),
    (InputOutput, Long, "vwv", "read clock_gettime getrusage clock"),
    (InputOutput, Pointer, "wv", "fgets"),
    (InputOutput, Pointer, "r", "fopen"),
    (InputOutput, Double, "v", "omp_get_wtime"),
    (HiddenState, Void, "v", "srand srandom srand48 omp_set_num_threads omp_set_dynamic"),
    (HiddenState, Int, "vur", "getopt"),
    (HiddenState, Pointer, "ur", "strtok"),
    (HiddenState, Pointer, "v", "strerror __errno_location"),
    (HiddenState, Floating, "v", "lgamma"),
    (Draw, Int, "v", "rand"),
    (Draw, Long, "v", "random lrand48 mrand48"),
    (Draw, Double, "v", "drand48"),
    (DrawFrom, Int, "v", "rand_r"),
    (Nothing, Double, "u", "erand48"),
    (Nothing, Long, "u", "nrand48 jrand48"),
    (AsksThread, Int, "v", "omp_get_thread_num omp_get_num_threads omp_in_parallel"),
    (Exit, Void, "v", "exit _exit _Exit quick_exit abort terminate"),
    (Abort, Void, "r", "__assert_fail unreachable trap"),
];

/// The functions whose model no row above could state, and so is code. Here is what that code says.
const SUMMARIES: &[(&str, &str)] = &[
    ("min max fmin fmax fminf fmaxf", "gives the lesser or the greater of two numbers"),
    ("swap", "exchanges its two arguments"),
    ("assert", "evaluates its condition, which is taken to hold"),
    ("free _mm_free realloc", "ends the life of a block, which counts as writing all of it"),
    ("posix_memalign make_unique make_shared", "gives new memory"),
    ("memset", "writes the elements that its bytes cover"),
    ("memcpy memmove", "copies the elements that its bytes cover"),
    ("getline chrono::now", "does input or output"),
];

/// What the model of a function says, if it is code.
pub fn summary(name: &str) -> &'static str {
    let found = SUMMARIES.iter().find(|(names, _)| lists(names, name));
    found.map_or("is the standard library's, and only reads its arguments", |(_, says)| says)
}

/// Also finds `sqrtf`, `sqrtl` and `__builtin_sqrt`.
pub fn find(name: &str) -> Option<FunctionModel> {
    static MODELS: LazyLock<FxHashMap<&str, FunctionModel>> = LazyLock::new(|| {
        let rows = FUNCTIONS.iter().flat_map(|&(behaviour, returns, roles, names)| {
            names.split(' ').map(move |name| (name, FunctionModel { behaviour, returns, roles }))
        });
        rows.collect()
    });
    let name = name.trim_start_matches("__builtin_");
    let by_precision = || {
        MODELS.get(name.strip_suffix(['f', 'l'])?).filter(|model| {
            matches!(model.returns, Floating | Long | Int | Double)
                && matches!(model.behaviour, Nothing | Mathematics)
                && model.roles.starts_with('v')
        })
    };
    MODELS.get(name).or_else(by_precision).copied()
}
