//! What looplens asks of a build system.

use std::path::{Path, PathBuf};

use looplens_source::Language;

use crate::build::{BuildCache, BuildTarget, Builder, BuiltProgram, Result};
use crate::change::{BuildChange, OpenMpRequest};
use crate::files::FileReader;
use crate::package::RustPackage;
use crate::rayon::{RayonChange, RayonRequest};
use crate::record::BuildDescription;

/// A method that takes a [`Builder`] may start tools, and only through that. The others serve the
/// analysis, also of a workspace that is not trusted, and so start nothing.
///
/// Each default is the answer of a system that cannot tell.
pub trait BuildSystem: Send + Sync {
    // Is this yours?

    fn about(&self) -> About;

    /// The build file in `folder` is only a part of a project further up.
    fn is_subfolder(&self, _folder: &Path) -> bool {
        false
    }

    /// A build has made this folder, so no source in it is the user's.
    fn is_output(&self, _folder: &Path) -> bool {
        false
    }

    /// The folders that hold the project's sources.
    fn source_trees(&self, folder: &Path, _: &mut Builder) -> Result<Vec<PathBuf>> {
        Ok(vec![folder.to_owned()])
    }

    // What are the programs?

    /// It may configure or build the project in order to tell.
    fn programs(&self, folder: &Path, _: &mut Builder) -> Result<Vec<BuildTarget>>;

    // How is this file compiled?

    /// How its C and C++ files are compiled and linked. It is asked after [`Self::programs`], and
    /// perhaps [`Self::build`], in the same view.
    fn describe(&self, _folder: &Path, _: &mut Builder) -> Result<Option<BuildDescription>> {
        Ok(None)
    }

    /// The package that a Rust file lies in. What cannot be read leaves a note for the user.
    fn rust_package(
        &self,
        _: &dyn FileReader,
        _file: &Path,
        _notes: &mut Vec<String>,
    ) -> Option<RustPackage> {
        None
    }

    // Build it.

    fn cache(&self) -> BuildCache<'_>;

    /// Builds one of those programs optimised, with debug information and frame pointers.
    fn build(&self, folder: &Path, _: BuildTarget, _: &mut Builder) -> Result<BuiltProgram>;

    /// The LLVM text of its own crates, unoptimised. A file of C or C++ needs only its flags for that.
    fn llvm_modules(&self, _folder: &Path, _: &mut Builder) -> Result<Vec<Vec<u8>>> {
        Ok(Vec::new())
    }

    // Add OpenMP or rayon. There is no answer if this system does not build the file.

    /// The edits that should turn OpenMP on, the best first. Where the build may be run, the first
    /// that does so is taken, and otherwise the first. One without files says that it is on already.
    fn openmp_edits(&self, _: &OpenMpRequest) -> Vec<BuildChange> {
        Vec::new()
    }

    fn add_rayon(&self, _: &dyn FileReader, _: &RayonRequest) -> Option<RayonChange> {
        None
    }
}

/// What holds for a build system in every project.
#[derive(Clone, Copy, Default)]
pub struct About {
    pub name: &'static str,
    /// Any of them makes a folder a project. The first that exists counts, and messages name the last.
    pub build_files: &'static [&'static str],
    /// A file that it writes among the user's, and that no program needs in order to run.
    pub lock_file: Option<&'static str>,
    pub languages: &'static [Language],
    /// The program that `looplens doctor` looks for, and its advice if that is missing.
    pub tool: &'static str,
    pub how_to_install: &'static str,
    /// It tells its programs at once, with no need to configure or build the project.
    pub lists_without_building: bool,
}
