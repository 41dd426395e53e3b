//! The build systems, one folder each, and the questions that are put to all of them in turn.

mod autotools;
mod cargo;
mod cmake;
mod commands;
mod configuring;
mod make;
mod meson;
mod sources;

use std::path::Path;

use looplens_source::Language;

pub use self::commands::Commands;
pub use self::sources::{Sources, has_main};
use crate::change::{BuildChange, OpenMpRequest};
use crate::database::CompileDatabase;
use crate::files::FileReader;
use crate::package::RustPackage;
use crate::rayon::{RayonChange, RayonRequest};
use crate::system::{About, BuildSystem};

/// Those that a build file calls for. Where a folder has the files of several, the first wins.
/// [`Sources`] and [`Commands`] have no such file, and are chosen by the user.
pub fn all() -> impl Iterator<Item = Box<dyn BuildSystem>> {
    let all: Vec<Box<dyn BuildSystem>> = vec![
        Box::new(cargo::Cargo), // A package may build its C parts with one of the others.
        Box::new(cmake::CMake), // It may have generated the Makefile beside it.
        Box::new(meson::Meson), // The Makefile beside it often just calls it.
        Box::new(autotools::Autotools), // It makes the Makefile beside it ready.
        Box::new(make::Make),
    ];
    all.into_iter()
}

pub fn build_systems() -> impl Iterator<Item = About> {
    all().map(|system| system.about())
}

/// The names of the build files, for each system that compiles C and C++.
pub fn c_build_files() -> impl Iterator<Item = &'static [&'static str]> {
    let for_c = build_systems().filter(|about| about.languages.contains(&Language::C));
    for_c.map(|about| about.build_files)
}

/// A file in the folder says how C or C++ is compiled.
pub fn has_c_build_file(folder: &Path) -> bool {
    let mut names = c_build_files().flatten().chain([&CompileDatabase::FILE_NAME]);
    names.any(|name| folder.join(name).is_file())
}

pub fn is_build_output(folder: &Path) -> bool {
    all().any(|system| system.is_output(folder))
}

/// What cannot be read leaves a note for the user.
pub fn rust_package(files: &dyn FileReader, file: &Path, notes: &mut Vec<String>) -> RustPackage {
    let found = all().find_map(|system| system.rust_package(files, file, notes));
    found.unwrap_or_else(|| RustPackage::of_lone_file(file))
}

/// Without OpenMP, a compiler ignores a fix's pragma in silence. The best edit comes first, and there
/// is none if no build file can take one. `system` names the one to ask. All are asked for a `build` command, which may run any.
pub fn openmp_edits(request: &OpenMpRequest, system: Option<&str>) -> Vec<BuildChange> {
    let named = system.filter(|name| build_systems().any(|it| it.name == *name));
    let systems = all().filter(|it| named.is_none_or(|name| name == it.about().name));
    systems.map(|it| it.openmp_edits(request)).find(|edits| !edits.is_empty()).unwrap_or_default()
}

pub fn add_rayon(files: &dyn FileReader, request: &RayonRequest) -> RayonChange {
    let change = all().find_map(|system| system.add_rayon(files, request));
    change.unwrap_or_else(|| Ok(cargo::add_rayon_by_hand("dependencies")))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::Texts;

    #[test]
    fn cmake_is_edited_and_not_the_makefile_beside_it() {
        let texts = Texts(&[
            ("/p/CMakeLists.txt", "add_executable(a src/a.c)\n"),
            ("/p/Makefile", "a: src/a.c\n\tcc src/a.c\n"),
        ]);
        let (file, units) = (&texts.c_file("/p/src/a.c"), &["/p/src/a.c".into()]);
        let request = OpenMpRequest {
            file,
            units,
            record: None,
            is_for_units_only: false,
            hides_macro: false,
        };
        let change = &openmp_edits(&request, None)[0];
        assert!(change.files.iter().map(|it| it.source.path()).eq(["/p/CMakeLists.txt"]));
    }

    #[test]
    fn without_a_build_file_the_user_is_told_what_to_add() {
        let (none, file) = (Texts(&[]), Path::new("/p/a.rs"));
        let need = crate::RayonNeed::Usual;
        let request = RayonRequest { file, root: file, is_in_crate: &|_| false, need };
        assert_eq!(
            add_rayon(&none, &request).unwrap().follow_up.unwrap(),
            "Add `rayon = \"1\"` under [dependencies] in Cargo.toml."
        );
    }
}
