//! A Makefile's variable that holds a compiler's full path, which no script on `PATH` can hide.

use std::path::{Path, PathBuf};

use super::syntax::keyword;
use crate::build::wrappers::is_compiler;

pub struct PinnedCompiler {
    variable: String,
    compiler: PathBuf,
    /// The name of the script that stands in for it.
    script: String,
}

impl PinnedCompiler {
    /// Those that are set once, under no condition and to the path alone, so that overriding them
    /// changes nothing else.
    pub fn in_makefile(text: &str) -> Vec<Self> {
        let with_depth = text.lines().scan(0, |depth, line| {
            let word = keyword(line.trim()).0;
            *depth += i32::from(["ifeq", "ifneq", "ifdef", "ifndef"].contains(&word))
                - i32::from(word == "endif");
            Some((line, *depth))
        });
        let assignments = with_depth.filter_map(|(line, depth)| {
            let (variable, value) = line.split('#').next()?.split_once('=')?;
            Some((variable.trim_end_matches([':', '?', '+']).trim(), value.trim(), depth))
        });
        let pinned = assignments.clone().filter_map(|(variable, value, depth)| {
            let name = value.strip_prefix('/')?.rsplit('/').next()?;
            let is_plain = is_compiler(name)
                && depth == 0
                && !value.contains([' ', '$'])
                && variable.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
                && assignments.clone().filter(|(other, ..)| *other == variable).count() == 1;
            let script = format!("{variable}-{name}");
            is_plain.then(|| Self { variable: variable.into(), compiler: value.into(), script })
        });
        pinned.collect()
    }

    /// The argument that makes `make` use the script.
    pub fn argument(&self) -> String {
        format!("{}={}", self.variable, self.script)
    }

    /// The script's name, and the compiler that it must run.
    pub fn script(&self) -> (String, &Path) {
        (self.script.clone(), &self.compiler)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_variable_that_is_set_once_to_a_compilers_path_is_overridden() {
        let text = "CC := /opt/bin/gcc-12 # ours\nAR = /usr/bin/ar\nLD = /usr/bin/cc -s\n\
                    CXX = /usr/bin/g++\nCXX += -m64\nHOSTCC = cc\n\
                    ifdef ARM\nGCC = /opt/arm-linux-gcc\nendif\n";
        let pinned = PinnedCompiler::in_makefile(text);
        assert!(pinned.iter().map(PinnedCompiler::argument).eq(["CC=CC-gcc-12"]));
    }
}
