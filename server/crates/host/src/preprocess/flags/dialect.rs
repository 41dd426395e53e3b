//! The flags that change a predefined macro, and are safe to pass on.

use super::compiler::lists;

const SWITCHES: &str = "-ansi -pthread -undef -trigraphs -nostdinc -nostdinc++ -nostdlibinc";
/// Each follows `-f` or `-fno-`, and may have a value.
const FEATURES: &str = "signed-char unsigned-char short-enums short-wchar exceptions cxx-exceptions \
    rtti fast-math finite-math-only math-errno unsafe-math-optimizations associative-math \
    reciprocal-math signed-zeros trapping-math rounding-math signaling-nans fp-model fp-contract \
    excess-precision cx-limited-range pic PIC pie PIE sanitize stack-protector stack-protector-all \
    stack-protector-strong stack-protector-explicit cf-protection freestanding hosted inline \
    builtin gnu89-inline ms-extensions ms-compatibility blocks openacc gnu-tm char8_t coroutines \
    coroutines-ts concepts concepts-ts sized-deallocation aligned-new threadsafe-statics \
    operator-names dollars-in-identifiers abi-version gnuc-version experimental-library";
/// Each follows `-m`, and has a value.
const MACHINE_SETTINGS: &str = "arch cpu tune fpu fpmath abi float-abi cmodel branch-protection \
    sve-vector-bits";
/// What follows `-m` or `-mno-` begins with one of these.
const MACHINE_FEATURES: &str = "16 31 32 64 x32 sse ssse avx fma f16c mmx bmi lzcnt popcnt aes \
    pclmul sha adx rdrnd rdseed movbe cx16 crc32 xop xsave amx vaes vpclmul gfni rtm 3dnow abm \
    thumb arm altivec vsx simd128 soft-float hard-float big-endian little-endian long-double- \
    general-regs-only unaligned-access strict-align";
/// The same, for those that only change the code that is made.
const CODE_OPTIONS: &str = "omit-leaf-frame-pointer red-zone prefer- stackrealign vzeroupper \
    indirect-branch function-return outline-atomics long-calls tls-dialect align- relax \
    branches-within retpoline constructor-aliases";

pub(super) fn is_dialect(word: &str) -> bool {
    let is_plain = word.chars().all(|c| c.is_ascii_alphanumeric() || "-=+._,".contains(c));
    let name = word.split('=').next().unwrap_or(word);
    let feature = name.strip_prefix("-fno-").or(name.strip_prefix("-f"));
    is_plain
        && (lists(SWITCHES, word)
            || word.starts_with("-std=")
            || is_optimization(word)
            || feature.is_some_and(|feature| lists(FEATURES, feature))
            || is_for_machine(word))
}

fn is_optimization(word: &str) -> bool {
    let level = word.strip_prefix("-O");
    level.is_some_and(|it| lists("s z g fast", it) || it.chars().all(|c| c.is_ascii_digit()))
}

/// It chooses the processor or the library, so another target's headers have no use for it.
pub fn is_for_machine(word: &str) -> bool {
    match word.split_once('=') {
        Some(("--target" | "-stdlib", _)) => true,
        Some((name, _)) => name.strip_prefix("-m").is_some_and(|it| lists(MACHINE_SETTINGS, it)),
        None => is_machine_option(word, MACHINE_FEATURES),
    }
}

/// It is not passed on, though it may change what the compiler predefines.
pub(super) fn may_change_platform(word: &str) -> bool {
    let starts = "-B -F -fplugin -fmodules -fsycl -fopenmp-version -fopenmp-targets -fmsc-version \
        -wrapper --gcc-toolchain -gcc-toolchain -iframework -traditional -resource-dir";
    word.starts_with("-m") && !is_machine_option(word, CODE_OPTIONS)
        || starts.split_whitespace().any(|start| word.starts_with(start))
}

fn is_machine_option(word: &str, starts: &str) -> bool {
    let name = word.strip_prefix("-mno-").or(word.strip_prefix("-m"));
    name.is_some_and(|name| starts.split_whitespace().any(|start| name.starts_with(start)))
}
