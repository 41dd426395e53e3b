//! Finds the build file that compiles a source file, so that a fix can turn OpenMP on there.

use std::path::Path;
use std::sync::Arc;

use looplens_rewrite::openmp::{BuildChange, Compiled};
use looplens_source::{Language, SourceFile, is_translation_unit};

use super::lowering::Translation;
use super::project::Project;

const MAKEFILES: [&str; 3] = ["GNUmakefile", "makefile", "Makefile"];
const CMAKE_LISTS: &str = "CMakeLists.txt";

/// The build files from the source's folder up to the project's root.
pub fn around(project: &Project) -> Vec<Arc<SourceFile>> {
    [&MAKEFILES[..], &[CMAKE_LISTS], &["meson.build"]].map(|names| find(project, names)).concat()
}

/// The first of the names that each folder has.
fn find(project: &Project, names: &[&str]) -> Vec<Arc<SourceFile>> {
    let read =
        |folder: &Path| names.iter().find_map(|name| project.inputs.read(&folder.join(name)).ok());
    project.folders().filter_map(read).collect()
}

pub fn change(project: &Project, translation: &Translation) -> BuildChange {
    let compiled = Compiled {
        path: project.file,
        is_cpp: translation.language == Language::Cpp,
        is_header: !is_translation_unit(project.file),
    };
    let in_makefiles = || {
        let makefiles = find(project, &MAKEFILES);
        let read = |path: &Path| project.inputs.read(path).ok();
        makefiles.iter().find_map(|makefile| BuildChange::in_makefile(makefile, &compiled, &read))
    };
    if translation.is_built_with_openmp {
        return BuildChange::default();
    }
    BuildChange::in_cmake(&find(project, &[CMAKE_LISTS]), &compiled)
        .or_else(in_makefiles)
        .unwrap_or_else(BuildChange::by_hand)
}
