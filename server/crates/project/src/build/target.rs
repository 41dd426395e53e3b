//! The programs of a project, before and after they are built.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use looplens_host::quote;

use super::error::{BuildError, Result};

/// One of the programs that a project can build.
#[derive(Debug, Default)]
pub struct BuildTarget {
    /// Unique in its project.
    pub name: String,
    /// "Cargo example", "CMake target".
    pub kind: &'static str,
    /// It may be chosen without being named, if it is the only one that may.
    pub is_default: bool,
    /// Its first source file, where the build system tells.
    pub source: Option<PathBuf>,
    /// The arguments that make the build tool build just this one.
    pub(crate) selection: Vec<String>,
    /// What it will be, as far as that is known before it is built.
    pub(crate) program: BuiltProgram,
}

impl BuildTarget {
    /// `src/solve` also goes by `solve`. Without a name, a default one is meant.
    pub fn answers_to(&self, name: Option<&str>) -> bool {
        name.map_or(self.is_default, |name| Path::new(&self.name).ends_with(name))
    }

    /// For a project that has no other.
    pub(crate) fn only(program: BuiltProgram) -> Self {
        Self { name: program.label.clone(), is_default: true, program, ..Self::default() }
    }
}

/// A program, and what it needs to start.
#[derive(Clone, Debug, Default)]
pub struct BuiltProgram {
    /// As the user would know it, in a shell's quoting.
    pub label: String,
    pub executable: PathBuf,
    pub arguments: Vec<String>,
    pub environment: Vec<(String, OsString)>,
    /// Where its build system would run it.
    pub directory: Option<PathBuf>,
    /// Not even a plain survey's run may change what is in that folder.
    pub spares_directory: bool,
}

impl BuiltProgram {
    /// One that needs nothing more to start.
    pub fn named(name: &str, executable: PathBuf) -> Self {
        Self { label: quote(&[name]), executable, ..Self::default() }
    }

    /// A shell command, which gets the arguments at its end.
    pub fn script(script: &str, folder: &Path) -> Self {
        Self {
            label: script.to_owned(),
            executable: "sh".into(),
            arguments: vec!["-c".into(), format!("{} \"$@\"", script.trim_end()), "sh".into()],
            directory: Some(folder.to_owned()),
            ..Self::default()
        }
    }
}

pub fn is_named_like_a_test(name: &str) -> bool {
    name.starts_with("test") || name.ends_with("_test") || name.ends_with("tests")
}

/// The one with this name. Without a name, the only one, or else the only default one.
pub fn choose(
    mut found: Vec<BuildTarget>,
    name: Option<&str>,
    folder: &Path,
) -> Result<BuildTarget> {
    let known: Vec<_> = found.iter().map(|target| target.name.clone()).collect();
    if found.iter().any(|target| Some(&*target.name) == name) {
        found.retain(|target| Some(&*target.name) == name);
    } else if found.len() > 1 || name.is_some() {
        found.retain(|target| target.answers_to(name));
    }
    match (found.pop(), name) {
        (Some(only), _) if found.is_empty() => Ok(only),
        _ if known.is_empty() => Err(BuildError::NoProgram(folder.to_owned())),
        (_, Some(name)) => Err(BuildError::UnknownProgram { name: name.to_owned(), known }),
        (_, None) => Err(BuildError::Ambiguous(known)),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn chosen(names: &[&str], wanted: Option<&str>) -> String {
        let target = |name: &&str| {
            let is_default = !is_named_like_a_test(name);
            BuildTarget { name: name.to_string(), is_default, ..BuildTarget::default() }
        };
        let choice = choose(names.iter().map(target).collect(), wanted, Path::new("/p"));
        choice.map_or_else(|error| error.to_string(), |target| target.name)
    }

    #[test]
    fn a_test_is_chosen_only_by_name_or_if_it_is_alone() {
        assert_eq!(chosen(&["sim", "sim_test"], None), "sim");
        assert_eq!(chosen(&["sim", "sim_test"], Some("sim_test")), "sim_test");
        assert_eq!(chosen(&["sim_test"], None), "sim_test");
    }

    #[test]
    fn a_program_goes_by_the_end_of_its_path_if_no_other_does() {
        assert_eq!(chosen(&["src/sim", "tools/dump"], Some("sim")), "src/sim");
        assert_eq!(chosen(&["old/sim", "sim"], Some("sim")), "sim");
        assert!(chosen(&["a/sim", "b/sim"], Some("sim")).ends_with("It has: a/sim, b/sim"));
    }

    #[test]
    fn where_no_program_is_obvious_all_are_listed() {
        assert!(chosen(&["a", "b", "tests"], None).ends_with("looplens.toml: a, b, tests"));
        assert_eq!(chosen(&["a"], Some("b")), "the project has no program named b. It has: a");
        assert!(chosen(&[], Some("a")).starts_with("the project in /p builds no program"));
    }
}
