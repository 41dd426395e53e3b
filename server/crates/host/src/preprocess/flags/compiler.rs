//! Finds the compiler in a command, and tells from its name what it is and what it compiles for.

use std::path::{Path, PathBuf};

use looplens_source::Language;

use super::Reader;
use super::target::is_architecture;

/// Programs that run the rest of the command as it stands.
const LAUNCHERS: &str = "ccache sccache buildcache distcc icecc gomacc env nice time sh bash \
    libtool compile cmake xcrun";
/// They run the machine's own compiler, with more folders and libraries.
const WRAPPERS: &str = "mpicc mpicxx mpic++ mpiCC mpigcc mpigxx h5cc h5pcc h5c++ oshcc";
/// Other compilers, each list with the target that they compile for if it is not this machine.
const OTHERS: [(&str, Option<&str>); 4] = [
    ("icc icpc icx icpx dpcpp nvc nvc++ pgcc pgc++ nvcc hipcc xlc xlc++ xlC tcc", None),
    ("emcc em++", Some("wasm32-emscripten")),
    ("armcc iccarm armcl tiarmclang", Some("arm-none-eabi")),
    ("sdcc xc8 xc8-cc cl430 cl2000 cl6x iccavr icc430 c51", Some("unknown")),
];

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Compiler {
    /// Without a folder.
    pub name: String,
    /// Where the command has it. It is only compared with the one that is installed, and never run.
    pub path: Option<PathBuf>,
    pub family: Family,
    pub triple: Option<String>,
    is_for_cpp: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Family {
    /// `cc`, `c++`, or a wrapper of them.
    System,
    Gcc,
    Clang,
    /// It takes cl's spelling.
    Msvc,
    Other,
}

/// Where the compiler stands in a command, after such words as `ccache` and `env X=1`.
pub fn compiler_at(words: &[String]) -> usize {
    let is_launcher = |word: &String| lists(LAUNCHERS, &program_name(word));
    let is_skipped = |word: &String| {
        is_launcher(word) || word.starts_with('-') || assignment(word).is_some() || word.is_empty()
    };
    if words.first().is_none_or(|first| first.starts_with('-')) {
        return 0;
    }
    let at = words.iter().position(|word| !is_skipped(word)).unwrap_or(0);
    // A launcher of the project's own is known only by the compiler that follows it.
    let is_known = |word: &String| Compiler::known(word).is_some();
    match words[at..].iter().take(3).position(is_known) {
        Some(more) if !words[at + more - more.min(1)].starts_with('-') => at + more,
        _ => at,
    }
}

/// The command is quoted by the rules of Windows.
pub(super) fn is_for_windows(words: &[String]) -> bool {
    words.get(compiler_at(words)).is_some_and(|word| {
        word.to_lowercase().ends_with(".exe")
            || Compiler::known(word).is_some_and(|it| it.family == Family::Msvc)
    })
}

impl Reader<'_> {
    /// The compiler, if the words are a whole command, and the arguments.
    pub(super) fn take_compiler<'w>(
        &mut self,
        words: &'w [String],
    ) -> (Option<Compiler>, &'w [String]) {
        let (before, rest) = words.split_at(compiler_at(words));
        let Some((word, arguments)) = rest.split_first().filter(|(it, _)| is_program(it)) else {
            return (None, words);
        };
        before.iter().for_each(|word| self.take_launcher(word));
        let mut compiler = Compiler::known(word).unwrap_or_else(|| Compiler::other(word));
        compiler.path = word.contains(['/', '\\']).then(|| self.folder.join(word));
        if arguments.iter().any(|argument| argument == "--driver-mode=cl") {
            compiler = Compiler { name: compiler.name, ..Compiler::msvc(word) };
        }
        if compiler.is_for_cpp || arguments.iter().any(|it| it == "--driver-mode=g++") {
            self.flags.language = Some(Language::Cpp);
        }
        if matches!(compiler.family, Family::Msvc | Family::Other) {
            self.flags.doubt_platform(format!("looplens does not run {}", compiler.name));
        }
        (Some(compiler), arguments)
    }

    fn take_launcher(&mut self, word: &str) {
        match assignment(word) {
            Some(("CPATH" | "C_INCLUDE_PATH" | "CPLUS_INCLUDE_PATH", folders)) => {
                for folder in folders.split(':') {
                    self.flags.add_path("-isystem", &self.folder.join(folder));
                }
            }
            Some((name @ ("CL" | "_CL_" | "CCC_OVERRIDE_OPTIONS"), _)) => {
                self.refuse(format!("the variable {name} gives the compiler more flags"));
            }
            None if !word.starts_with('-') && !lists(LAUNCHERS, &program_name(word)) => {
                self.flags.doubt_platform(format!("the compiler runs through {word}"));
            }
            _ => {}
        }
    }
}

impl Compiler {
    /// `aarch64-linux-gnu-g++-12` is a gcc for C++, with a triple and a version.
    fn known(word: &str) -> Option<Self> {
        let other = Self::other(word);
        let is_plain = other.name.chars().all(|c| c.is_ascii_alphanumeric() || "-+._".contains(c));
        let name = other.name.trim_end_matches("-posix").trim_end_matches("-win32");
        let name = match name.rsplit_once('-') {
            Some((name, version)) if version.starts_with(|c: char| c.is_ascii_digit()) => name,
            _ => name,
        };
        if lists("cl clang-cl icl icx-cl", &name.to_lowercase()) {
            return Some(Self::msvc(word));
        } else if let Some((_, triple)) = OTHERS.iter().find(|(names, _)| lists(names, name)) {
            return Some(Self { triple: triple.map(str::to_owned), ..other });
        } else if lists(WRAPPERS, name.split('.').next()?) {
            return Some(Self { family: Family::System, ..other });
        }
        let (prefix, driver) = name.rsplit_once('-').unwrap_or(("", name));
        let family = match driver {
            _ if !is_plain => return None,
            "cc" | "c++" if prefix.is_empty() => Family::System,
            "cc" | "c++" | "gcc" | "g++" => Family::Gcc,
            "clang" | "clang++" => Family::Clang,
            _ => return None,
        };
        // Any other prefix, as in `afl-gcc`, names a tool that may do more than compile.
        let is_cross = is_architecture(prefix.split('-').next()?);
        let family = if prefix.is_empty() || is_cross { family } else { Family::Other };
        let triple = (is_cross || prefix.contains('-')).then(|| prefix.to_owned());
        Some(Self { family, triple, is_for_cpp: driver.ends_with("++"), ..other })
    }

    fn other(word: &str) -> Self {
        let name = program_name(word);
        let is_for_cpp =
            ["++", "cxx", "icpc", "icpx", "mpiCC"].iter().any(|sign| name.contains(sign));
        Self { name, path: None, family: Family::Other, triple: None, is_for_cpp }
    }

    /// Visual Studio keeps a `cl.exe` for each target, in a folder of that name.
    fn msvc(word: &str) -> Self {
        let architecture = match word.to_lowercase().rsplit(['/', '\\']).nth(1) {
            Some("x86") => "i686",
            Some("arm") => "arm",
            Some("arm64") => "aarch64",
            _ => "x86_64",
        };
        let triple = Some(format!("{architecture}-pc-windows-msvc"));
        Self { family: Family::Msvc, triple, ..Self::other(word) }
    }
}

/// A list of flags may begin with a file to compile or to link.
fn is_program(word: &str) -> bool {
    let is_binary = program_name(word).split('.').skip(1).any(|it| lists("o a so", it));
    !word.starts_with(['-', '@']) && !is_binary && Language::of(Path::new(word)).is_none()
}

fn program_name(word: &str) -> String {
    let name = word.rsplit(['/', '\\']).next().unwrap_or(word);
    name.trim_end_matches(".exe").trim_end_matches(".EXE").to_owned()
}

fn assignment(word: &str) -> Option<(&str, &str)> {
    word.split_once('=').filter(|(name, _)| name.chars().all(|c| c.is_alphanumeric() || c == '_'))
}

pub(super) fn lists(list: &str, word: &str) -> bool {
    list.split_whitespace().any(|entry| entry == word)
}
