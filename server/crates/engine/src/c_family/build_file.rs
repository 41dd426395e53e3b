//! Finds the build file that compiles a source file, so that a fix can turn OpenMP on there.

use looplens_rewrite::openmp::{BuildChange, Compiled};
use looplens_source::Language;

use super::lowering::Translation;
use super::project::Project;
use crate::sources::is_translation_unit;

pub fn change(project: &Project, translation: &Translation) -> BuildChange {
    let compiled = Compiled {
        path: project.file,
        is_cpp: translation.language == Language::Cpp,
        is_header: !is_translation_unit(project.file),
    };
    let find = |names: &[&str]| -> Vec<_> {
        let read = |folder: &std::path::Path| {
            names.iter().find_map(|name| project.inputs.read(&folder.join(name)).ok())
        };
        project.folders().filter_map(read).collect()
    };
    let in_makefiles = || {
        let makefiles = find(&["GNUmakefile", "makefile", "Makefile"]);
        makefiles.iter().find_map(|makefile| BuildChange::in_makefile(makefile, &compiled))
    };
    if translation.is_built_with_openmp {
        return BuildChange::default();
    }
    BuildChange::in_cmake(&find(&["CMakeLists.txt"]), &compiled)
        .or_else(in_makefiles)
        .unwrap_or_else(BuildChange::by_hand)
}
