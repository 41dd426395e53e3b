//! Picks out of a compiler's command line the flags that shape preprocessing.
//!
//! The line may come from a file in the project, so all else is dropped: no flag that is passed on
//! can load a plugin, name a program, read more flags from a file or write anything.

use std::ffi::OsString;
use std::path::Path;

use looplens_source::Semantics;

const TAKE_A_PATH: [&str; 8] =
    ["-iquote", "-isystem", "-idirafter", "-include", "-imacros", "-isysroot", "--sysroot=", "-I"];
/// The word after one of these is not a flag of the driver.
const TAKE_ANY_WORD: [&str; 8] =
    ["-o", "-Xclang", "-Xpreprocessor", "-Xlinker", "-Xassembler", "-Xcompiler", "-mllvm", "-MT"];
const SWITCHES: [&str; 8] = [
    "-pthread",
    "-nostdinc",
    "-nostdinc++",
    "-fsigned-char",
    "-funsigned-char",
    "-fno-exceptions",
    "-fno-rtti",
    "-ffast-math",
];

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Flags {
    /// Macros, folders and forced includes.
    pub(super) general: Vec<OsString>,
    /// The standard and the processor, which the compiler here may not know.
    pub(super) dialect: Vec<String>,
    pub enables_openmp: bool,
    pub semantics: Semantics,
}

impl Flags {
    /// Adds the preprocessing flags among `words`, whose paths count from `folder`.
    pub fn extend(&mut self, words: &[String], folder: &Path) {
        let mut words = words.iter().map(String::as_str);
        while let Some(word) = words.next() {
            self.semantics.apply(word);
            let mut value_of = |flag: &str| match &word[flag.len()..] {
                "" => words.next(),
                joined => Some(joined).filter(|joined| !joined.starts_with('-')),
            };
            if let Some(flag) = TAKE_A_PATH.iter().find(|flag| word.starts_with(**flag)) {
                if let Some(path) = value_of(flag) {
                    self.add_path(flag, &folder.join(path));
                }
            } else if word.starts_with("-D") || word.starts_with("-U") {
                let is_macro =
                    |text: &&str| text.starts_with(|c: char| c.is_alphabetic() || c == '_');
                let definition = value_of("-D").filter(is_macro);
                self.general.extend(definition.map(|it| format!("{}{it}", &word[..2]).into()));
            } else if TAKE_ANY_WORD.contains(&word) {
                words.next();
            } else if SWITCHES.contains(&word) {
                self.general.push(word.into());
            } else if word == "-fopenmp" || word.starts_with("-fopenmp=") {
                self.enables_openmp = true;
            } else if is_dialect(word) {
                self.dialect.push(word.to_owned());
            }
        }
    }

    pub(super) fn add_path(&mut self, flag: &str, path: &Path) {
        // A relative path could begin with `@`, and so name a file of more flags.
        let Ok(path) = std::path::absolute(path) else { return };
        if flag.ends_with('=') {
            self.general.push([flag.as_ref(), path.as_os_str()].into_iter().collect());
        } else {
            self.general.extend([flag.into(), path.into()]);
        }
    }

    pub fn add_include_folder(&mut self, folder: &Path) {
        self.add_path("-I", folder);
    }

    /// A command line that would give these flags.
    pub fn words(&self) -> Vec<String> {
        let general = self.general.iter().map(|word| word.to_string_lossy().into_owned());
        let mut words = Vec::from_iter(general.chain(self.dialect.clone()));
        for (word, is_on) in [
            ("-fopenmp", self.enables_openmp),
            ("-fwrapv", self.semantics.signed_wraps),
            ("-fno-strict-aliasing", self.semantics.any_type_aliases),
            ("-funsigned-char", self.semantics.char_is_unsigned),
            ("-fshort-enums", self.semantics.enums_are_short),
        ] {
            if is_on && !words.iter().any(|known| known == word) {
                words.push(word.into());
            }
        }
        words
    }

    pub fn include_folders(&self) -> impl Iterator<Item = &Path> {
        let pairs = self.general.windows(2);
        pairs.filter(|pair| pair[0] == "-I" || pair[0] == "-iquote").map(|pair| Path::new(&pair[1]))
    }
}

fn is_dialect(word: &str) -> bool {
    let is_plain = word.chars().all(|c| c.is_ascii_alphanumeric() || "-=+._".contains(c));
    let prefixes = ["-std=", "-ansi", "-m32", "-m64", "-march=", "-mavx", "-msse", "-mfma"];
    is_plain && prefixes.iter().any(|prefix| word.starts_with(prefix))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn kept(line: &str) -> String {
        let words: Vec<_> = line.split(' ').map(str::to_owned).collect();
        let mut flags = Flags::default();
        flags.extend(&words, Path::new("/p"));
        flags.words().join(" ")
    }

    #[test]
    fn paths_count_from_the_folder_of_the_command() {
        assert_eq!(
            kept("cc -Iinc -I /abs -D N=2 -UX -include a.h --sysroot=r -std=c99 -c a.c -o a.o"),
            "-I /p/inc -I /abs -DN=2 -UX -include /p/a.h --sysroot=/p/r -std=c99"
        );
    }

    #[test]
    fn nothing_that_runs_loads_or_writes_is_passed_on() {
        let line = "./cc -fplugin=x.so -B. -wrapper sh -specs=s @more -D@more -D @more -MF d -MD \
                    -Wp,-o,x -Xclang -include -Xclang x.h -include-pch x.pch -march=a,b -o -Dx \
                    --config c.cfg --config=c.cfg --gcc-toolchain=. -fmodules -fmodules-ts \
                    -fmodules-cache-path=m -fmodule-mapper=|sh -save-temps -march=@more -MJ j";
        assert_eq!(kept(line), "");
    }

    #[test]
    fn no_path_names_a_file_of_flags() {
        let mut flags = Flags::default();
        flags.extend(&["-I@more".into()], Path::new(""));
        assert!(flags.include_folders().eq([std::env::current_dir().unwrap().join("@more")]));
    }
}
