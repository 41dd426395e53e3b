//! Picks out of a compiler's command line all that shapes preprocessing or the meaning of the code.
//!
//! The line may come from a file in the project, so all else is dropped: no flag that is passed on
//! can load a plugin, name a program, read more flags from a file or write anything. Where a part
//! that is dropped could define a macro, the flags say so.
//!
//! Take `ccache clang-cl @more.rsp /J a.c`, with `/DN#2` in that file. `compiler` skips the launcher
//! and knows the driver, `words` reads the file, `msvc` gives `-DN=2 -funsigned-char`, `gnu` sorts
//! those into the fields, and `target` gives `long` the 32 bits that it has on Windows.

mod compiler;
mod dialect;
mod forced;
mod gnu;
mod msvc;
mod target;
#[cfg(test)]
mod tests;
mod words;

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use looplens_source::{Language, Semantics};

pub use self::compiler::compiler_at;
pub(super) use self::compiler::{Compiler, Family};
pub(super) use self::dialect::is_for_machine;
use self::forced::Forced;
use self::target::Target;
pub use self::words::split_command;

/// A file's bytes as the caller sees them.
type ReadFile<'a> = &'a dyn Fn(&Path) -> Option<Vec<u8>>;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Flags {
    /// Macros and folders.
    pub(super) general: Vec<OsString>,
    /// The headers that are read ahead of the file.
    pub(super) forced: Vec<Forced>,
    /// The standard, the processor and the like, which the compiler here may not know.
    pub(super) dialect: Vec<String>,
    pub(super) sysroot: Option<PathBuf>,
    pub(super) compiler: Option<Compiler>,
    /// What the command compiles its file as, where that is not left to the file's name.
    pub language: Option<Language>,
    pub enables_openmp: bool,
    /// `-fopenmp-simd` is given, by which `omp simd` counts even without the rest of OpenMP.
    pub enables_openmp_simd: bool,
    pub semantics: Semantics,
    /// A clause for each part that could not be read. With one, any macro may be defined.
    pub unread: Vec<String>,
    /// Why the macros of the compiler and of the system's headers may not be those seen here.
    pub unknown_platform: Option<String>,
}

/// Reads one list of words into the flags.
struct Reader<'a> {
    flags: &'a mut Flags,
    folder: &'a Path,
    read: ReadFile<'a>,
}

impl Default for Flags {
    fn default() -> Self {
        let mut semantics = Semantics::default();
        Target::native().shape(&mut semantics);
        Self {
            general: Vec::new(),
            forced: Vec::new(),
            dialect: Vec::new(),
            sysroot: None,
            compiler: None,
            language: None,
            enables_openmp: false,
            enables_openmp_simd: false,
            semantics,
            unread: Vec::new(),
            unknown_platform: None,
        }
    }
}

impl Flags {
    /// Adds a command or some flags, whose paths count from `folder`.
    pub fn extend(&mut self, words: &[String], folder: &Path) {
        self.extend_reading(words, folder, &|_| None);
    }

    /// The same, but `read` is asked first for each file that the words lead to. What it does not
    /// give, such as text in UTF-16, is read from the disk.
    pub fn extend_reading(&mut self, words: &[String], folder: &Path, read: ReadFile) {
        let read = &|path: &Path| read(path).or_else(|| words::read_saved(path));
        let mut reader = Reader { flags: self, folder, read };
        let (compiler, arguments) = reader.take_compiler(words);
        let is_msvc = compiler.as_ref().is_some_and(|it| it.family == Family::Msvc);
        reader.flags.compiler = compiler.or(reader.flags.compiler.take());
        let arguments = reader.with_response_files(arguments, is_msvc);
        let arguments = if is_msvc { msvc::in_gnu_spelling(&arguments) } else { arguments };
        reader.take_arguments(&arguments);
        self.settle_target();
    }

    /// A flag such as `-funsigned-char` has its way wherever it stands, so it follows the target.
    fn settle_target(&mut self) {
        let target = self.target();
        target.shape(&mut self.semantics);
        self.dialect.iter().for_each(|flag| self.semantics.apply(flag));
    }

    pub(super) fn target(&self) -> Target {
        Target::of(self.compiler.as_ref().and_then(|it| it.triple.as_deref()), &self.dialect)
    }

    /// `-U_OPENMP` takes the macro away, and leaves the pragmas in force.
    pub fn defines_openmp_macro(&self) -> bool {
        let definition = |word: &OsString| match word.to_str()?.split('=').next()? {
            "-D_OPENMP" => Some(true),
            "-U_OPENMP" => Some(false),
            _ => None,
        };
        self.general.iter().rev().find_map(definition).unwrap_or(self.enables_openmp)
    }

    pub(super) fn doubt_platform(&mut self, why: String) {
        self.unknown_platform.get_or_insert(why);
    }

    pub(super) fn add_path(&mut self, flag: &str, path: &Path) {
        // A relative path could begin with `@`, and so name a file of more flags.
        if let Ok(path) = std::path::absolute(path) {
            self.general.extend([flag.into(), path.into()]);
        }
    }

    pub fn add_include_folder(&mut self, folder: &Path) {
        self.add_path("-I", folder);
    }

    /// A command line that would give these flags.
    pub fn words(&self) -> Vec<String> {
        let mut words = Vec::from_iter(self.general.iter().map(|it| it.to_string_lossy().into()));
        for Forced { flag, path } in &self.forced {
            words.extend([flag.to_string(), path.display().to_string()]);
        }
        words.extend(self.sysroot.iter().map(|root| format!("--sysroot={}", root.display())));
        words.extend(self.dialect.clone());
        for (word, is_on) in [
            ("-fopenmp", self.enables_openmp),
            ("-fopenmp-simd", self.enables_openmp_simd),
            ("-fwrapv", self.semantics.signed_wraps),
            ("-fno-strict-aliasing", self.semantics.any_type_aliases),
            ("-funsigned-char", self.semantics.char_is_unsigned && !self.target().is_native()),
        ] {
            if is_on && !words.iter().any(|known| known == word) {
                words.push(word.into());
            }
        }
        words
    }

    pub fn include_folders(&self) -> impl Iterator<Item = &Path> {
        self.folders_of(&["-I", "-iquote"])
    }

    fn folders_of(&self, flags: &[&str]) -> impl Iterator<Item = &Path> {
        let pairs = self.general.windows(2).filter(|pair| flags.iter().any(|it| pair[0] == **it));
        pairs.map(|pair| Path::new(&pair[1]))
    }
}

impl Reader<'_> {
    fn refuse(&mut self, clause: String) {
        if !self.flags.unread.contains(&clause) {
            self.flags.unread.push(clause);
        }
    }
}
