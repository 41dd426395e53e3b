//! What a build has said of itself: how it compiles each file, and what it links.

mod command_lines;
pub mod environment;
pub mod journal;
mod store;

use std::path::{Path, PathBuf};

use looplens_host::Flags;
use serde::{Deserialize, Serialize};

pub use self::command_lines::{Recorder, Steps};
pub use self::store::{Answer, BuildIndex, BuildState};

/// Ends each compile step of a project that has more setups than its record covers.
pub const MORE_SETUPS: &str = "--looplens-more-setups";

/// Paths are whole, and mean outside the build's view what they meant inside it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct BuildRecord {
    /// A file that several targets compile has a step for each.
    pub compiles: Vec<CompileStep>,
    pub links: Vec<LinkStep>,
    /// looplens has chosen a release build, where the user's own may leave `NDEBUG` undefined.
    #[serde(default)]
    pub may_assert: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct CompileStep {
    pub file: PathBuf,
    /// The paths among the words count from here.
    pub directory: PathBuf,
    /// The compiler and its arguments, without what looplens adds in order to sample.
    pub words: Vec<String>,
    /// What the build files call the thing that is made: a target, or an object file.
    pub target: Option<Target>,
}

/// The link of a program, a shared library or a module. An archive is no link.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct LinkStep {
    pub target: Target,
    pub is_program: bool,
    /// The linker's driver and its arguments.
    pub words: Vec<String>,
    /// The compile steps whose code it holds, through archives and object libraries too.
    pub compiles: Vec<usize>,
    /// The links of the project's own shared libraries that it uses.
    pub libraries: Vec<usize>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Target {
    pub name: String,
    /// The build file that defines it, with the line if the build tells.
    pub defined_in: Option<(PathBuf, Option<u32>)>,
}

/// What a build system answers when it is asked.
#[derive(Debug, Default)]
pub struct BuildDescription {
    pub record: BuildRecord,
    /// The user's files that decide the record. One may be absent, if its coming would matter.
    pub build_files: Vec<PathBuf>,
}

impl CompileStep {
    pub fn has_openmp(&self) -> bool {
        self.flags().enables_openmp
    }

    pub(crate) fn flags(&self) -> Flags {
        let mut flags = Flags::default();
        flags.extend(&self.words, &self.directory);
        flags
    }
}

impl LinkStep {
    /// The driver is told of OpenMP, or is given its library.
    pub fn has_openmp(&self) -> bool {
        let is_library = |word: &String| {
            let name = word.rsplit('/').next().unwrap_or(word);
            let name = name.strip_prefix("-l").or(name.strip_prefix("lib")).unwrap_or_default();
            matches!(name.split('.').next(), Some("gomp" | "omp" | "iomp5"))
        };
        let mut flags = Flags::default();
        flags.extend(&self.words, Path::new("/"));
        flags.enables_openmp || self.words.iter().any(is_library)
    }
}

impl BuildRecord {
    pub fn parse(json: &[u8]) -> serde_json::Result<Self> {
        serde_json::from_slice(json)
    }

    /// Adds the steps of another way to build the project.
    pub(crate) fn append(&mut self, mut more: Self) {
        for link in &mut more.links {
            link.compiles.iter_mut().for_each(|number| *number += self.compiles.len());
            link.libraries.iter_mut().for_each(|number| *number += self.links.len());
        }
        self.compiles.append(&mut more.compiles);
        self.links.append(&mut more.links);
    }

    /// Another setup may compile any file with other flags.
    pub fn admit_more_setups(&mut self) {
        self.compiles.iter_mut().for_each(|step| step.words.push(MORE_SETUPS.into()));
    }

    /// The steps that compile the file, with their numbers.
    pub fn compiles_of<'a>(
        &'a self,
        file: &'a Path,
    ) -> impl Iterator<Item = (usize, &'a CompileStep)> + Clone {
        self.compiles.iter().enumerate().filter(move |(_, step)| step.file == file)
    }

    /// The links that hold the code of a compile step.
    pub fn links_of(&self, compile: usize) -> impl Iterator<Item = &LinkStep> {
        self.links.iter().filter(move |link| link.compiles.contains(&compile))
    }

    /// The links that end up with the code of a compile step, and that no other uses as a library.
    pub fn final_links_of(&self, compile: usize) -> Vec<usize> {
        let mut found = Vec::from_iter(
            (0..self.links.len()).filter(|at| self.links[*at].compiles.contains(&compile)),
        );
        let mut used = Vec::new();
        let mut next = 0;
        while let Some(&library) = found.get(next) {
            for (at, _) in
                self.links.iter().enumerate().filter(|it| it.1.libraries.contains(&library))
            {
                used.push(library);
                found.extend((!found.contains(&at)).then_some(at));
            }
            next += 1;
        }
        found.retain(|at| !used.contains(at));
        found
    }

    /// The file is compiled, and has OpenMP in each compilation and in each link.
    pub fn has_openmp_for(&self, file: &Path) -> bool {
        let mut steps = self.compiles_of(file).peekable();
        steps.peek().is_some()
            && steps
                .all(|(at, step)| step.has_openmp() && self.links_of(at).all(LinkStep::has_openmp))
    }
}
