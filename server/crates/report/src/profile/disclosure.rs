//! Keeps command lines, which can hold tokens, out of a view that may be passed on.

use std::path::Path;

use looplens_jobs::check::Observation;
use looplens_profile::Profile;

/// How much a view tells of the commands that were run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Disclosure {
    ProgramName,
    /// With the launcher, and any variables that a `run` command sets.
    Arguments,
}

impl Disclosure {
    pub fn asked(includes_arguments: bool) -> Self {
        if includes_arguments { Self::Arguments } else { Self::ProgramName }
    }

    pub(super) fn observation(self, observation: &Observation) -> Observation {
        match self {
            Self::Arguments => observation.clone(),
            Self::ProgramName => Observation { arguments: Vec::new(), ..observation.clone() },
        }
    }

    pub(crate) fn command(self, command: &str, profile: &Profile) -> String {
        if self == Self::Arguments {
            return command.to_owned();
        }
        let binaries = profile.run.binaries.iter().map(|binary| &*binary.path);
        let sources = profile.times.files.iter().map(|file| &*file.path);
        program_name(command, binaries.chain(sources))
    }
}

/// A command may be any line of shell, in which no word is sure to be harmless. So the name is
/// always that of a file that was sampled, and the command only chooses among those.
fn program_name<'a>(command: &str, sampled: impl Iterator<Item = &'a Path>) -> String {
    let names: Vec<_> =
        sampled.filter_map(Path::file_name).map(|it| it.to_string_lossy()).collect();
    let words = shlex::split(command).unwrap_or_default();
    let mut programs = words.iter().filter_map(|word| word.rsplit('/').next());
    let named = programs.find_map(|program| names.iter().find(|name| *name == program));
    let unnamed = || names.iter().find(|name| !name.contains(".so"));
    named.or_else(unnamed).map_or("the program", |name| name).to_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_name_is_that_of_a_sampled_file_whatever_the_command() {
        let sampled = ["/p/libm.so.1", "/p/setup", "/p/my solver", "/p/a.c"].map(Path::new);
        for (command, name) in [
            ("mpirun -x KEY=secret 'bin/my solver' setup", "my solver"),
            ("KEY=secret ./run.sh | tee log", "setup"),
            ("secret 'open", "setup"),
        ] {
            assert_eq!(program_name(command, sampled.into_iter()), name);
        }
        assert_eq!(program_name("secret", std::iter::empty()), "the program");
    }
}
