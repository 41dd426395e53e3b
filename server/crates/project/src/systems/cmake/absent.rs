//! Finds the build files that a project reads only if they are there. CMake lists none that is not.

use std::path::{Path, PathBuf};

use super::outline::{Outline, Reading};
use crate::files::FileReader;

/// Under any options.
pub fn absent_files(
    project: &Path,
    files: &dyn FileReader,
) -> impl Iterator<Item = PathBuf> + use<> {
    let (root, compiler) = (project, "GNU");
    let reading = Reading { files, project, root, units: &[], given: &[], compiler, is_open: true };
    Outline::read(reading).absent_files.into_iter()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::Texts;

    #[test]
    fn an_optional_include_and_a_folder_that_is_tested_for_are_found() {
        let text = "include(local.cmake OPTIONAL)\ninclude(here.cmake)\ninclude(CTest)\n\
            if(EXISTS ${CMAKE_SOURCE_DIR}/site)\nadd_subdirectory(site)\nendif()";
        let texts = Texts(&[("/p/CMakeLists.txt", text), ("/p/here.cmake", "")]);
        assert_eq!(
            Vec::from_iter(absent_files("/p".as_ref(), &texts)),
            ["/p/local.cmake", "/p/site/CMakeLists.txt"].map(PathBuf::from)
        );
    }
}
