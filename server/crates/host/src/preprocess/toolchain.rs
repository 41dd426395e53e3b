//! Chooses the compiler that preprocesses, and makes do where the build's own cannot.
//!
//! The build's compiler is run only if it is a gcc or a clang, and then by its plain name on the
//! `PATH`. Where it is missing, lacks its target's headers or rejects a flag, the machine's own
//! stands in, and the flags record that the platform's macros are not known.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fs;
use std::path::Path;
use std::process::Command;
use std::sync::{Mutex, PoisonError};

use looplens_source::{Semantics, Sizes};

use super::flags::{Family, is_for_machine};
use super::{PreprocessError, Preprocessor, run_bounded};
use crate::files::Temporary;
use crate::os::unix::limit_memory;
use crate::process::{find_installed, installed_tool};

const MAX_MEMORY_BYTES: u64 = 1 << 30;
/// More flags than this are not tried one by one.
const MAX_FLAGS_TRIED: usize = 32;
const C_COMPILERS: [&str; 3] = ["cc", "gcc", "clang"];
const CPP_COMPILERS: [&str; 3] = ["c++", "g++", "clang++"];
const SIGNS_OF_A_PROJECT: [&str; 4] =
    [".git", ".looplens", "looplens.toml", "compile_commands.json"];

type Expansion = Result<Vec<u8>, PreprocessError>;

impl Preprocessor {
    pub(super) fn expand_as_the_build_would(&mut self, text: &[u8]) -> Expansion {
        self.check_compiler();
        let mut result = self.run(text);
        if matches!(result, Err(PreprocessError::Rejected(_))) && self.drop_rejected_flags() {
            result = self.run(text);
        }
        let Err(PreprocessError::MissingHeader(header)) = &result else { return result };
        if !self.has_other_headers() {
            return result;
        }
        let mut native = Self::new(&self.folder.join("file"), self.is_cpp, self.flags.clone());
        native.stand_in(format!("{header} is not installed for the build's compiler and target"));
        match native.expand_as_the_build_would(text) {
            Err(PreprocessError::MissingHeader(same)) if same == *header => result,
            better => {
                (self.flags, self.target_headers) = (native.flags, native.target_headers);
                better
            }
        }
    }

    /// Leaves a compiler in the flags only if it may be run.
    fn check_compiler(&mut self) {
        let Some(compiler) = self.flags.compiler.clone() else { return };
        let (name, is_native) = (&compiler.name, self.flags.target().is_native());
        let may_run = matches!(compiler.family, Family::Gcc | Family::Clang);
        match find_installed(name).filter(|file| !is_in_project(file, &self.folder)) {
            Some(installed) if may_run || compiler.family == Family::System => {
                if let Some(path) = compiler.path.filter(|path| is_another(path, &installed)) {
                    let path = path.display();
                    self.flags.doubt_platform(format!("{path} is not the {name} on the PATH"));
                }
            }
            _ if compiler.family == Family::System => {}
            _ if is_native => {
                self.flags.compiler = None;
                self.flags.doubt_platform(format!("{name} is not installed"));
            }
            _ => self.stand_in(format!("{name} is not installed")),
        }
    }

    /// The system's headers may be others than those of this machine's `cc`.
    fn has_other_headers(&self) -> bool {
        let flags = &self.flags;
        !flags.target().is_native()
            || flags.sysroot.is_some()
            || flags.compiler.as_ref().is_some_and(|it| it.family == Family::Clang)
            || flags.dialect.iter().any(|flag| flag.starts_with("-stdlib="))
    }

    /// Turns to this machine's compiler and headers, with the target's limits of the integer types.
    fn stand_in(&mut self, why: String) {
        let flags = &mut self.flags;
        let is_native = flags.target().is_native();
        flags.doubt_platform(why);
        (flags.compiler, flags.sysroot) = (None, None);
        flags.dialect.retain(|flag| !is_for_machine(flag));
        if is_native {
            return;
        }
        let Semantics { char_is_unsigned, sizes, .. } = flags.semantics;
        flags
            .dialect
            .push(if char_is_unsigned { "-funsigned-char" } else { "-fsigned-char" }.into());
        flags.general.splice(..0, predefined(sizes).map(Into::into));
        let write = |folder: Temporary| {
            fs::write(folder.path().join("stdint.h"), stdint_header(sizes)).map(|()| folder)
        };
        match Temporary::folder().and_then(write) {
            Ok(folder) => flags.add_path("-isystem", self.target_headers.insert(folder).path()),
            Err(_) => flags.semantics.sizes.are_known = false,
        }
    }

    /// The flags may be meant for another compiler. Says whether any was.
    fn drop_rejected_flags(&mut self) -> bool {
        let accepts = |flags: &[String]| {
            let run = |mut command: Command| run_bounded(command.args(flags).arg("-"), b"");
            self.command().and_then(run).is_ok()
        };
        let dialect = &self.flags.dialect;
        if dialect.is_empty() || accepts(dialect) {
            return false;
        }
        let is_kept =
            |flag: &String| dialect.len() <= MAX_FLAGS_TRIED && accepts(std::slice::from_ref(flag));
        let (mut kept, mut rejected): (Vec<_>, Vec<_>) = dialect.iter().cloned().partition(is_kept);
        if !accepts(&kept) {
            rejected.append(&mut kept);
        }
        let why = format!("the compiler here rejects {}", rejected.join(" "));
        let target = self.flags.target();
        if !target.is_native() {
            self.stand_in(why.clone());
        }
        self.flags.dialect.retain(|flag| !rejected.contains(flag));
        // A triple of this very machine changes nothing, though only clang takes it.
        if !rejected.iter().all(|flag| flag.starts_with("--target=")) {
            self.flags.doubt_platform(why);
        }
        true
    }

    fn run(&self, text: &[u8]) -> Expansion {
        let (flags, mut command) = (&self.flags, self.command()?);
        if flags.enables_openmp {
            // `-fopenmp` itself would reformat the pragmas.
            command.args(self.openmp_macros());
        }
        if flags.dialect.iter().any(|flag| flag.starts_with("-O")) {
            // When it optimises, glibc makes a block of statements of each `tolower`.
            command.arg("-D__NO_CTYPE");
        }
        command.args(&flags.dialect).args(&flags.general);
        if let Some(root) = &flags.sysroot {
            command.arg(OsString::from_iter(["--sysroot=".as_ref(), root.as_os_str()]));
        }
        for header in &flags.forced {
            // Given to the driver, it would make clang load a precompiled header that lies beside it.
            command.args(["-Xpreprocessor", header.flag, "-Xpreprocessor"]).arg(&header.path);
        }
        // The output then also tells which macros were defined, and how each header was named.
        run_bounded(command.args(["-dD", "-dI", "-"]), text)
    }

    fn command(&self) -> Result<Command, PreprocessError> {
        let own = self.flags.compiler.as_ref();
        let own = own.filter(|it| matches!(it.family, Family::Gcc | Family::Clang));
        let usual = if self.is_cpp { CPP_COMPILERS } else { C_COMPILERS };
        let name = own.map(|it| it.name.as_str());
        let name = name.or_else(|| usual.into_iter().find(|name| find_installed(name).is_some()));
        let mut command = installed_tool(name.ok_or(PreprocessError::NoCompiler)?);
        limit_memory(&mut command, MAX_MEMORY_BYTES);
        // For standard input, a compiler looks for quoted includes in the working directory.
        command.current_dir(self.folder.ancestors().find(|it| it.is_dir()).unwrap_or(&self.folder));
        command.env("LC_ALL", "C").args(["-E", "-w", "-x", if self.is_cpp { "c++" } else { "c" }]);
        Ok(command)
    }

    /// The flags that define what `-fopenmp` does. Each compiler is asked once.
    fn openmp_macros(&self) -> Vec<String> {
        static KNOWN: Mutex<BTreeMap<String, Vec<String>>> = Mutex::new(BTreeMap::new());
        let Ok(mut command) = self.command() else { return Vec::new() };
        let name = command.get_program().to_string_lossy().into_owned();
        let ask = || {
            let all = run_bounded(command.args(["-fopenmp", "-dM", "-"]), b"").unwrap_or_default();
            let all = String::from_utf8_lossy(&all);
            let value =
                |name| all.lines().find_map(|it| it.strip_prefix(&format!("#define {name} ")));
            let mut flags = vec![format!("-D_OPENMP={}", value("_OPENMP").unwrap_or("201511"))];
            flags.extend(value("_REENTRANT").map(|_| "-D_REENTRANT".to_owned()));
            flags
        };
        KNOWN.lock().unwrap_or_else(PoisonError::into_inner).entry(name).or_insert_with(ask).clone()
    }
}

/// The `PATH` may lead into the project, which must not choose among the files that it has there.
fn is_in_project(program: &Path, source_folder: &Path) -> bool {
    let is_project = |folder: &Path| SIGNS_OF_A_PROJECT.iter().any(|it| folder.join(it).exists());
    let mut shared = program.ancestors().filter(|folder| source_folder.starts_with(folder));
    shared.any(|folder| folder.parent().is_some() && is_project(folder))
}

/// ccache stands in for a compiler under that compiler's name.
fn is_another(named: &Path, installed: &Path) -> bool {
    match (named.canonicalize(), installed.canonicalize()) {
        (Ok(one), Ok(other)) => {
            one != other && !one.ends_with("ccache") && !other.ends_with("ccache")
        }
        _ => true,
    }
}

fn greatest(bits: u8, is_signed: bool) -> String {
    let suffix = if bits == 64 { "LL" } else { "L" };
    let value = u64::MAX >> (64 - bits + u8::from(is_signed));
    format!("{value}{}{suffix}", if is_signed { "" } else { "U" })
}

/// The compiler's `limits.h` makes its macros of these.
fn predefined(Sizes { long, pointer, wchar, .. }: Sizes) -> [String; 6] {
    [
        format!("-D__LONG_MAX__={}L", u64::MAX >> (65 - long)),
        format!("-D__SIZE_MAX__={}", greatest(pointer, false)),
        format!("-D__SIZEOF_LONG__={}", long / 8),
        format!("-D__SIZEOF_POINTER__={}", pointer / 8),
        format!("-D__SIZEOF_SIZE_T__={}", pointer / 8),
        format!("-D__SIZEOF_WCHAR_T__={}", wchar / 8),
    ]
}

/// The library's own takes `long` and pointers to have this machine's sizes.
fn stdint_header(Sizes { pointer, .. }: Sizes) -> String {
    let mut text = "#include_next <stdint.h>\n".to_owned();
    let mut define = |head: &str, value: &str| {
        text += &format!("#undef {}\n#define {head} {value}\n", head.trim_end_matches("(n)"));
    };
    for name in ["SIZE_MAX", "UINTPTR_MAX"] {
        define(name, &greatest(pointer, false));
    }
    for name in ["INTPTR", "PTRDIFF"] {
        define(&format!("{name}_MAX"), &greatest(pointer, true));
        define(&format!("{name}_MIN"), &format!("(-{name}_MAX - 1)"));
    }
    for name in ["INT64_C(n)", "INTMAX_C(n)"] {
        define(name, "n ## LL");
        define(&format!("U{name}"), "n ## ULL");
    }
    text
}
