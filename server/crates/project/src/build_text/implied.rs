//! The macros that a build sets without naming them: its system's own, and the compiler's.

use std::collections::BTreeSet;
use std::path::Path;

use super::finding::lists;
use super::text::words;

/// Something about a build that sets a family of macros.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Circumstance {
    BuildTypes,
    Autoconf,
    Libraries,
    Processor,
    Optimizer,
    FastMath,
    Language,
    Threads,
    Clang,
    Intel,
    OtherPlatform,
}

/// A name that begins or ends with a star stands for all that end or begin with the rest.
const FAMILIES: [(Circumstance, &str); 11] = [
    (
        Circumstance::BuildTypes,
        "NDEBUG _FILE_OFFSET_BITS _GLIBCXX_ASSERTIONS __OPTIMIZE__ __NO_INLINE__",
    ),
    (
        Circumstance::Autoconf,
        "HAVE_* PACKAGE* VERSION SIZEOF_* STDC_HEADERS WORDS_BIGENDIAN PIC __OPTIMIZE__ __NO_INLINE__",
    ),
    (Circumstance::Libraries, "*_EXPORTS __PIC__ __pic__ __PIE__ __pie__"),
    (
        Circumstance::Processor,
        "__AVX* __SSE3__ __SSSE3__ __SSE4* __FMA* __FP_FAST_FMA* FP_FAST_FMA* __BMI* __F16C__ \
         __POPCNT__ __LZCNT__ __AES__ __PCLMUL__ __SHA__ __RDRND__ __ADX__ __XOP__ __GFNI__ \
         __VAES__ __ARM_FEATURE_* __ARM_ARCH* __BIGGEST_ALIGNMENT__",
    ),
    (Circumstance::Optimizer, "__OPTIMIZE__ __OPTIMIZE_SIZE__ __NO_INLINE__"),
    (
        Circumstance::FastMath,
        "__FAST_MATH__ __FINITE_MATH_ONLY__ __NO_MATH_ERRNO__ __STDC_IEC_559__",
    ),
    (
        Circumstance::Language,
        "__EXCEPTIONS __cpp_exceptions __GXX_RTTI __cpp_rtti __CHAR_UNSIGNED__ __SANITIZE_* _OPENACC",
    ),
    (Circumstance::Threads, "_REENTRANT"),
    (Circumstance::Clang, "__clang* __llvm__"),
    (Circumstance::Intel, "__INTEL_* __ICC"),
    (
        Circumstance::OtherPlatform,
        "_WIN32 _WIN64 WIN32 __MINGW* __linux* linux __unix* unix __APPLE__ __ANDROID__ __GLIBC__ \
         __EMSCRIPTEN__ __wasm* __x86_64* __amd64* __i386* __arm* __aarch64__ __ARM_* __riscv* \
         __powerpc* __PPC* __mips* __AVR* __SSE* __MMX__ __LP64__ _LP64 __ILP32__ __SIZEOF_* \
         __WORDSIZE __BYTE_ORDER* __CHAR_UNSIGNED__ LONG_MAX ULONG_MAX SIZE_MAX UINTPTR_MAX INTPTR_MAX",
    ),
];
const CROSS_COMPILERS: [&str; 8] =
    ["mingw32-", "-eabi", "-linux-gnu", "-linux-android", "-elf-", "avr-g", "emcc", "--target="];
const LANGUAGE_FLAGS: [&str; 5] =
    ["-fno-exceptions", "-fno-rtti", "-funsigned-char", "-fsanitize", "-fopenacc"];

/// For each standard, its number and what `__cplusplus` or `__STDC_VERSION__` then is.
const CPP_STANDARDS: [(&str, &str); 7] = [
    ("98 03", "199711L"),
    ("11 0x", "201103L"),
    ("14 1y", "201402L"),
    ("17 1z", "201703L"),
    ("20 2a", "202002L"),
    ("23 2b", "202302L"),
    ("26 2c", "202400L"),
];
const C_STANDARDS: [(&str, &str); 5] = [
    ("89 90", "0"),
    ("99", "199901L"),
    ("11", "201112L"),
    ("17 18", "201710L"),
    ("23 2x", "202311L"),
];

#[derive(Default)]
pub(super) struct Circumstances {
    found: BTreeSet<Circumstance>,
    /// The macro of a language's version, with a value that it may have.
    versions: BTreeSet<(&'static str, &'static str)>,
}

impl Circumstances {
    pub fn note(&mut self, path: &Path, statement: &str) {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        let has = |parts: &[&str]| parts.iter().any(|part| statement.contains(part));
        let flags = || statement.split(|it: char| it.is_whitespace() || "\"'(),;".contains(it));
        let has_flag = |starts: &[&str]| {
            let mut flags = flags().flat_map(|it| [it, it.split_once('=').unwrap_or_default().1]);
            flags.any(|flag| starts.iter().any(|start| flag.starts_with(start)))
        };
        let names_compiler = words(statement).take(3).any(|(_, word)| {
            lists("CC CXX", word) || word.starts_with("CROSS") || word.ends_with("_COMPILER")
        });
        // A toolchain file lies idle unless a preset or a script names it.
        let is_in_use = !name.ends_with(".cmake");
        let uses = |tools: &str| {
            is_in_use
                && flags().flat_map(|it| it.split(['=', '/'])).any(|it| {
                    lists(tools, it.trim_end_matches(|it: char| it.is_ascii_digit() || it == '-'))
                })
        };
        let found = [
            (
                Circumstance::BuildTypes,
                lists("CMakeLists.txt meson.build build.rs setup.py BUILD BUILD.bazel", &name),
            ),
            (Circumstance::Autoconf, lists("configure.ac configure.in", &name)),
            (
                Circumstance::Libraries,
                has(&["add_library", "library(", "-fPI", "-fpi", "LTLIBRARIES"]),
            ),
            (Circumstance::Processor, has_flag(&PROCESSOR_FLAGS)),
            (Circumstance::Optimizer, has_flag(&["-O"])),
            (Circumstance::FastMath, has(&["-Ofast", "-math"])),
            (Circumstance::Language, has(&LANGUAGE_FLAGS)),
            (Circumstance::Threads, has(&["pthread", "Threads", "threads", "openmp", "OpenMP"])),
            (Circumstance::Clang, uses("clang clang++ icx icpx emcc")),
            (Circumstance::Intel, uses("icc icpc icx icpx")),
            (
                Circumstance::OtherPlatform,
                has(&[
                    "toolchainFile",
                    "-DCMAKE_TOOLCHAIN_FILE",
                    "--cross-file",
                    "--host=",
                    "-m32",
                ]) || is_in_use && names_compiler && has(&CROSS_COMPILERS),
            ),
        ];
        self.found.extend(found.into_iter().filter_map(|(it, holds)| holds.then_some(it)));
        self.note_standards(statement);
    }

    /// `-std=c++17`, `cxx_std_17`, `CXX_STANDARD 17` and `c_std=gnu99` all have "std" or "standard".
    fn note_standards(&mut self, statement: &str) {
        let lowered = statement.to_lowercase();
        if !lowered.contains("std") && !lowered.contains("standard") {
            return;
        }
        for (name, standards) in
            [("__cplusplus", &CPP_STANDARDS[..]), ("__STDC_VERSION__", &C_STANDARDS)]
        {
            let is_named = |numbers: &str| {
                words(&lowered).any(|(_, word)| numbers.split(' ').any(|it| word.ends_with(it)))
            };
            self.versions
                .extend(standards.iter().filter(|it| is_named(it.0)).map(|it| (name, it.1)));
        }
    }

    pub fn imply(&self, name: &str) -> bool {
        let fits = |pattern: &str| match (pattern.strip_prefix('*'), pattern.strip_suffix('*')) {
            (Some(end), _) => name.ends_with(end),
            (_, Some(start)) => name.starts_with(start),
            _ => name == pattern,
        };
        let mut families = FAMILIES.iter().filter(|(it, _)| self.found.contains(it));
        families.any(|(_, names)| names.split_ascii_whitespace().any(fits))
    }

    pub fn values_of(&self, name: &str) -> impl Iterator<Item = &'static str> {
        self.versions.iter().filter(move |(own, _)| *own == name).map(|(_, value)| *value)
    }
}

const PROCESSOR_FLAGS: [&str; 14] = [
    "-march", "-mcpu", "-mavx", "-msse", "-mssse", "-mfma", "-mbmi", "-mf16c", "-mpopcnt", "-maes",
    "-mpclmul", "-mno-", "-xHost", "-m$",
];
