//! Reads arguments in the spelling of gcc and clang.

use std::path::Path;

use looplens_source::{Language, is_translation_unit};

use super::Reader;
use super::compiler::lists;
use super::dialect::{is_dialect, may_change_platform};
use super::forced::Headers;

/// Each flag that has a value, with its other spellings. The value is the next word, or is joined
/// to the flag: by `=` after a long spelling. Of two spellings that begin alike, the longer is first.
const WITH_VALUE: [(&str, &str); 24] = [
    ("-D", "--define-macro"),
    ("-U", "--undefine-macro"),
    ("-I", "--include-directory --include-path"),
    ("-iquote", ""),
    ("-idirafter", "--include-directory-after -isystem-after"),
    ("-isystem", "-cxx-isystem --system-include"),
    ("-iprefix", "--include-prefix"),
    ("-iwithprefixbefore", "--include-with-prefix-before"),
    ("-iwithprefix", "--include-with-prefix --include-with-prefix-after"),
    ("-include-pch", ""),
    ("-include", "--include --pre-include"),
    ("-imacros", "--imacros"),
    ("-isysroot", "--sysroot"),
    ("--std", "--std"),
    ("--stdlib", "--stdlib"),
    ("--optimize", ""),
    ("-target", "--target"),
    ("-x", "--language"),
    ("-Xpreprocessor", "-Xclang"),
    ("-Xcompiler", "--compiler-options"),
    ("-Xarch_host", ""),
    ("--config", "--config"),
    ("-specs", "--specs --options-file"),
    ("-ivfsoverlay", ""),
];
/// The word after one of these is no flag of the driver.
const TAKE_ANY_WORD: &str = "-o --output -MT -MF -MQ -MJ -Xlinker -Xassembler -Xanalyzer -mllvm \
    -Xptxas -Xcudafe -Xopenmp-target -dependency-file -dumpbase -dumpdir -aux-info --param";
const OPENMP_ON: &str = "-fopenmp -qopenmp -fiopenmp --openmp -mp -xopenmp -homp";
const OPENMP_OFF: &str = "-fno-openmp -qno-openmp -fno-iopenmp -nomp";
const OPENMP_SIMD: &str = "-fopenmp-simd -qopenmp-simd -fno-openmp-simd -qno-openmp-simd";

/// What has been seen of one command.
#[derive(Default)]
struct Seen {
    /// The driver puts these after its own macros and folders.
    for_preprocessor: Vec<String>,
    headers: Headers,
    prefix: String,
    has_source: bool,
}

impl Reader<'_> {
    pub(super) fn take_arguments(&mut self, words: &[String]) {
        let mut seen = Seen::default();
        self.take_list(words, &mut seen);
        let passed_on =
            self.with_response_files(&std::mem::take(&mut seen.for_preprocessor), false);
        self.take_list(&passed_on, &mut seen);
        self.take_headers(seen.headers);
    }

    fn take_list(&mut self, words: &[String], seen: &mut Seen) {
        let mut words = words.iter().map(String::as_str);
        while let Some(word) = words.next() {
            if lists(TAKE_ANY_WORD, word) {
                words.next();
            } else if word == "-arch" {
                words.next().inspect(|name| self.take_apple_architecture(name));
            } else if word.starts_with("-Xarch_") && word != "-Xarch_host" {
                words.next();
                self.refuse(format!("{word} gives flags to only one processor"));
            } else if let Some(list) = word.strip_prefix("-Wp,") {
                seen.for_preprocessor.extend(list.split(',').map(str::to_owned));
            } else if let Some((flag, joined)) = flag_with_value(word) {
                let value = joined.or_else(|| words.next()).unwrap_or_default();
                self.take_value(flag, value, seen);
            } else {
                self.take_switch(word, seen);
            }
        }
    }

    fn take_value(&mut self, flag: &'static str, value: &str, seen: &mut Seen) {
        let path = self.folder.join(value);
        match flag {
            "-D" | "-U" if value.starts_with(|c: char| c.is_alphabetic() || c == '_') => {
                self.flags.general.push(format!("{flag}{value}").into());
            }
            "-I" if value == "-" => self.refuse("-I- changes how headers are found".into()),
            "-I" | "-iquote" | "-isystem" | "-idirafter" => self.flags.add_path(flag, &path),
            "-iprefix" => seen.prefix = value.to_owned(),
            "-iwithprefix" | "-iwithprefixbefore" => {
                let flag = if flag == "-iwithprefix" { "-idirafter" } else { "-I" };
                self.flags.add_path(flag, &self.folder.join(format!("{}{value}", seen.prefix)));
            }
            "-include" | "-imacros" => seen.headers.forced.push((flag, value.into())),
            "-include-pch" => seen.headers.precompiled.push(path),
            "-isysroot" => self.flags.sysroot = std::path::absolute(path).ok(),
            "--std" | "--stdlib" => self.take_switch(&format!("{}={value}", &flag[1..]), seen),
            "--optimize" => self.take_switch(&format!("-O{value}"), seen),
            "-target" => self.take_switch(&format!("--target={value}"), seen),
            "-x" if !seen.has_source => self.take_language(value),
            "-Xpreprocessor" => seen.for_preprocessor.push(value.to_owned()),
            "-Xcompiler" | "-Xarch_host" => {
                let words = value.split([',', ' ']).filter(|it| !it.starts_with("-X"));
                seen.for_preprocessor.extend(words.map(str::to_owned));
            }
            "--config" | "-specs" | "-ivfsoverlay" => {
                self.refuse(format!("the compiler's settings in {value} are not read"));
            }
            _ => {}
        }
    }

    fn take_switch(&mut self, word: &str, seen: &mut Seen) {
        let name = word.split('=').next().unwrap_or(word);
        if lists(OPENMP_ON, name) || lists(OPENMP_OFF, name) {
            // clang makes no code for gcc's library, and so ignores the pragmas.
            self.flags.enables_openmp = lists(OPENMP_ON, name) && word != "-fopenmp=libgomp";
        } else if lists(OPENMP_SIMD, word) {
            self.flags.enables_openmp_simd = !word.contains("no-");
        } else if is_dialect(word) {
            self.flags.dialect.push(word.to_owned());
        } else if may_change_platform(word) {
            self.flags.doubt_platform(format!("{word} is not passed to the preprocessor"));
        } else if word.starts_with(['`', '$']) {
            self.refuse(format!("only a shell can tell what {word} stands for"));
        } else {
            self.flags.semantics.apply(word);
            seen.has_source |= !word.starts_with('-') && is_translation_unit(Path::new(word));
        }
    }

    fn take_language(&mut self, name: &str) {
        match name.trim_end_matches("-header") {
            "c" => self.flags.language = Some(Language::C),
            "c++" => self.flags.language = Some(Language::Cpp),
            "none" => {}
            _ => {
                self.flags.doubt_platform(format!("the file is compiled as {name}"));
                let is_cpp = name.ends_with("++") || lists("cu cuda hip", name);
                self.flags.language = is_cpp.then_some(Language::Cpp).or(self.flags.language);
            }
        }
    }

    /// nvcc names a GPU in the same way.
    fn take_apple_architecture(&mut self, name: &str) {
        let target = format!("--target={name}-apple-darwin");
        if is_dialect(&target) && super::target::is_architecture(name) {
            self.flags.dialect.push(target);
            self.flags.doubt_platform("the file is compiled for macOS".into());
        }
    }
}

/// The flag in its usual spelling, and the value if that is joined to it.
fn flag_with_value(word: &str) -> Option<(&'static str, Option<&str>)> {
    if word == "--optimize" {
        return Some(("--optimize", Some("")));
    }
    WITH_VALUE.iter().find_map(|&(flag, others)| {
        let mut spellings = [flag].into_iter().chain(others.split_whitespace());
        spellings.find_map(|spelling| match word.strip_prefix(spelling)? {
            "" => Some((flag, None)),
            rest if is_joined_by_sign(spelling) => Some((flag, Some(rest.strip_prefix('=')?))),
            _ if word.starts_with("-xopenmp") => None,
            rest if flag == "-x" && !rest.starts_with(['c', 'n', 'o']) => None,
            rest => Some((flag, Some(rest))),
        })
    })
}

fn is_joined_by_sign(spelling: &str) -> bool {
    ["--", "-X", "-specs", "-target"].iter().any(|start| spelling.starts_with(start))
}
