//! Which projects a folder or a file belongs to, by the names and the text of the build files.
//!
//! A folder may have several builds, so each answer is a list with the likeliest first:
//!
//! ```text
//! Cargo.toml       src/lib.rs    Cargo, the only one that compiles Rust
//! CMakeLists.txt   src/solve.c   CMake, then Make
//! Makefile         src/bench.c   Make, then CMake, if only the Makefile names this file
//! ```
//!
//! A Makefile that another system wrote, or that only calls it, is no build of its own.

use std::fs;
use std::path::{Path, PathBuf};

use looplens_source::{Language, is_translation_unit};

use crate::project::Project;
use crate::systems::{self, build_systems, has_main, is_build_output};

/// Where a project keeps its build files if it does not keep them at its top.
const BUILD_FOLDERS: [&str; 12] = [
    "build", "builds", "Build", "cmake", "CMake", "meson", "make", "src", "source", "unix",
    "linux", "projects",
];
/// Outside a repository, such a folder is looked for beside this many of a file's own.
const NEAREST_FOLDERS: usize = 2;
/// A build file with one of these may compile a source that it does not name.
const SIGNS_OF_UNNAMED_SOURCES: [&str; 9] = [
    "*.",
    "glob",
    "wildcard",
    "aux_source",
    "include(",
    "\ninclude ",
    "$(shell",
    "run_command",
    "ac_init",
];
const COMPILERS: [&str; 10] =
    ["cc", "c++", "gcc", "g++", "clang", "clang++", "$(cc)", "$(cxx)", "${cc}", "${cxx}"];
const SIDE_PROGRAMS: [&str; 6] = ["test", "tests", "example", "examples", "doc", "docs"];

/// The build system's own spelling of its name, or a message that lists the names.
pub fn build_system_named(name: &str) -> Result<&'static str, String> {
    let names = || build_systems().map(|about| about.name);
    names().find(|own| own.eq_ignore_ascii_case(name)).ok_or_else(|| {
        let all = Vec::from_iter(names().map(str::to_lowercase)).join(", ");
        format!("there is no build system named {name}. Choose one of: {all}")
    })
}

impl Project {
    /// The builds whose files lie in this folder, or only that of the `system` named. One that the
    /// user has built with comes first.
    pub fn all_in(folder: &Path, system: Option<&str>) -> Vec<Self> {
        let all = systems::all().map(|system| Self::new(system, folder));
        let mut found =
            Vec::from_iter(all.filter(|it| it.is_of(system) && it.build_file(folder).is_some()));
        if found.len() > 1 {
            let tools = Vec::from_iter(found.iter().map(|it| it.about().tool));
            let runs_make = found.iter().any(Self::runs_make);
            found.retain(|it| {
                !(it.is_make() && runs_make || it.is_generated() || it.only_calls(&tools))
            });
            found.sort_by_cached_key(|it| !it.compiles(Language::Rust) && !it.is_in_use());
        }
        found
    }

    /// The projects that may compile a file: the nearest first, and then those further up. The part
    /// of a project that lies in a subfolder is none of its own.
    pub fn around(file: &Path, system: Option<&str>) -> Vec<Self> {
        let language = Language::of(file).unwrap_or(Language::C);
        let in_folder = |folder: &Path| {
            let mut here = Self::all_in(folder, system);
            here.retain(|it| it.compiles(language));
            if here.len() > 1 {
                here.sort_by_cached_key(|it| !it.may_compile(file));
            }
            here
        };
        let mut found: Vec<Self> = Vec::new();
        for folder in Vec::from_iter(file.ancestors().skip(1)).into_iter().rev() {
            let mut here = Vec::new();
            for inner in in_folder(folder) {
                // A part stands for its whole, which may so come before another build in this folder.
                match found.iter().position(|outer| inner.is_part_of(outer)) {
                    Some(whole) => here.push(found.remove(whole)),
                    None if inner.is_generated() && !found.is_empty() => {}
                    None => here.push(inner),
                }
            }
            found.splice(..0, here);
        }
        if found.is_empty() && language != Language::Rust {
            found.extend(
                side_folders(file).flat_map(|it| in_folder(&it)).filter(|it| it.reaches(file)),
            );
        }
        found
    }

    /// The likeliest of those.
    pub fn owning(file: &Path) -> Option<Self> {
        Self::around(file, None).into_iter().next()
    }

    fn is_part_of(&self, outer: &Self) -> bool {
        (outer.about().name == self.about().name || outer.runs_make() && self.is_make())
            && self.system().is_subfolder(self.path())
    }

    /// That of its system in a folder, which may be one of its subfolders.
    fn build_file(&self, folder: &Path) -> Option<PathBuf> {
        self.about().build_files.iter().map(|name| folder.join(name)).find(|it| it.is_file())
    }

    /// That file's text in small letters.
    fn text_in(&self, folder: &Path) -> String {
        let bytes = self.build_file(folder).and_then(|it| fs::read(it).ok()).unwrap_or_default();
        String::from_utf8_lossy(&bytes).to_lowercase()
    }

    fn is_make(&self) -> bool {
        self.about().build_files.contains(&"Makefile")
    }

    /// It builds with the Makefile in its folder, which it makes first if need be.
    fn runs_make(&self) -> bool {
        self.about().build_files.contains(&"configure")
    }

    fn is_generated(&self) -> bool {
        let is_plain = self.build_file(self.path()).is_some_and(|it| it.ends_with("Makefile"));
        self.is_make()
            && (is_plain && self.path().join("Makefile.in").exists()
                || self.text_in(self.path()).starts_with("# cmake generated file"))
    }

    /// It is a Makefile that runs another of these tools, and compiles nothing itself.
    fn only_calls(&self, tools: &[&str]) -> bool {
        let text = if self.is_make() { self.text_in(self.path()) } else { String::new() };
        let is_other = |line: &&str| {
            let others = tools.iter().filter(|it| **it != self.about().tool);
            others.chain(&["./configure"]).any(|tool| line.contains(tool))
        };
        let code = text.lines().filter_map(|line| line.split('#').next());
        let (calls, rest): (Vec<_>, Vec<_>) = code.partition(is_other);
        let compiles = |line: &&str| {
            let first = line.split_whitespace().next().unwrap_or_default();
            let runs_compiler =
                line.starts_with('\t') && COMPILERS.contains(&first.trim_start_matches('@'));
            runs_compiler || line.split([' ', '\t', ':', ')', ',']).any(|word| word.ends_with(".o"))
        };
        !calls.is_empty() && !rest.iter().any(compiles)
    }

    /// It has left a build folder, or objects among the sources if it builds there.
    fn is_in_use(&self) -> bool {
        let (outputs, others): (Vec<_>, Vec<_>) =
            folders_in(self.path()).into_iter().partition(|it| is_build_output(it));
        let has_objects =
            |folder: &Path| entries(folder).any(|it| it.extension().is_some_and(|end| end == "o"));
        outputs.iter().any(|folder| self.system().is_output(folder))
            || (self.is_make() || self.runs_make())
                && others.iter().map(PathBuf::as_path).chain([self.path()]).any(has_objects)
    }

    /// False only if its text shows that it leaves the file out.
    fn may_compile(&self, file: &Path) -> bool {
        let between = file.ancestors().skip(1).take_while(|it| it.starts_with(self.path()));
        let text = String::from_iter(between.chain([self.path()]).map(|it| self.text_in(it)));
        let stem = file.file_stem().unwrap_or_default().to_string_lossy().to_lowercase();
        let is_in_name = |it: char| it.is_alphanumeric() || it == '_' || it == '-';
        !is_translation_unit(file)
            || !stem.chars().all(is_in_name)
            || text.split(|it| !is_in_name(it)).any(|word| word == stem)
            || SIGNS_OF_UNNAMED_SOURCES.iter().any(|sign| text.contains(sign))
    }

    /// It lies in a folder beside the file's, and builds sources from outside that.
    fn reaches(&self, file: &Path) -> bool {
        !self.is_generated() && self.text_in(self.path()).contains("..") && self.may_compile(file)
    }
}

/// The usual folders for build files beside those above a file, and the folders in them.
fn side_folders(file: &Path) -> impl Iterator<Item = PathBuf> {
    let above = || file.ancestors().skip(1);
    let is_top =
        |folder: &Path| [".git", "looplens.toml"].iter().any(|it| folder.join(it).exists());
    let reach = above().position(is_top).map_or(NEAREST_FOLDERS, |top| top + 1);
    let usual = above().take(reach).flat_map(|folder| BUILD_FOLDERS.map(|name| folder.join(name)));
    let usual = usual.filter(|it| !is_build_output(it));
    usual.flat_map(|folder| [vec![folder.clone()], folders_in(&folder)].concat())
}

fn entries(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    fs::read_dir(folder).into_iter().flatten().flatten().map(|it| it.path())
}

fn folders_in(folder: &Path) -> Vec<PathBuf> {
    let mut folders = Vec::from_iter(entries(folder).filter(|it| it.is_dir()));
    folders.sort();
    folders
}

/// What the source files under a folder without a build file add up to.
pub enum LooseFiles {
    NoMain,
    /// Each file with a `main` belongs to this project further down.
    OneProject(Project),
    /// The one file with a `main`. If it is C or C++, the other such files follow.
    OneProgram(Vec<PathBuf>),
    /// The files with a `main`, or in their stead the projects that they belong to.
    Several(Vec<PathBuf>),
}

impl LooseFiles {
    /// `files` are those that are compiled, and not included.
    pub fn sort(folder: &Path, files: impl Iterator<Item = PathBuf>, system: Option<&str>) -> Self {
        let (mut mains, others): (Vec<_>, Vec<_>) = files.partition(|file| has_main(file));
        let owner = |main: &PathBuf| {
            Project::around(main, system).into_iter().find(|it| it.path().starts_with(folder))
        };
        let mut owners = Vec::from_iter(mains.iter().map(|main| (main, owner(main))));
        // Tests and examples make no choice needed if the rest is one project.
        let is_aside = |main: &Path| {
            let mut names = main.strip_prefix(folder).unwrap_or(main).iter();
            names.any(|name| SIDE_PROGRAMS.iter().any(|it| name == *it))
        };
        if owners.iter().any(|(main, owner)| owner.is_some() && !is_aside(main)) {
            owners.retain(|(main, _)| !is_aside(main));
        }
        let mut targets = Vec::new();
        for (main, owner) in &owners {
            let target = owner.as_ref().map_or(main.as_path(), Project::path).to_owned();
            targets.extend((!targets.contains(&target)).then_some(target));
        }
        if let ([_], Some((_, Some(project)))) = (&targets[..], owners.pop()) {
            return Self::OneProject(project);
        }
        let is_rust = |file: &Path| Language::of(file) == Some(Language::Rust);
        match &mains[..] {
            [] => return Self::NoMain,
            [main] if is_rust(main) => {}
            [_] => mains.extend(others.into_iter().filter(|file| !is_rust(file))),
            _ => return Self::Several(targets),
        }
        Self::OneProgram(mains)
    }
}

#[cfg(test)]
mod tests {
    use std::fs;

    use tempfile::TempDir;

    use super::*;

    const MAIN: &str = "int main(void) {}";

    fn tree(files: &[(&str, &str)]) -> TempDir {
        let top = tempfile::tempdir().unwrap();
        for (name, text) in files {
            let path = top.path().join(name);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, text).unwrap();
        }
        top
    }

    fn inside(top: &TempDir, path: &Path) -> String {
        format!("/{}", path.strip_prefix(top).unwrap().display())
    }

    fn described(top: &TempDir, project: &Project) -> String {
        format!("{} {}", project.about().name, inside(top, project.path()))
    }

    fn owner(files: &[(&str, &str)], file: &str) -> String {
        let top = tree(files);
        Project::owning(&top.path().join(file)).map_or("none".into(), |it| described(&top, &it))
    }

    fn sorted(files: &[(&str, &str)]) -> String {
        let top = tree(files);
        let list = |paths: Vec<PathBuf>| Vec::from_iter(paths.iter().map(|it| inside(&top, it)));
        let sources = files.iter().map(|(name, _)| top.path().join(name));
        match LooseFiles::sort(top.path(), sources.filter(|it| Language::of(it).is_some()), None) {
            LooseFiles::NoMain => "nothing".into(),
            LooseFiles::OneProject(project) => described(&top, &project),
            LooseFiles::OneProgram(files) => list(files).join(" with "),
            LooseFiles::Several(targets) => list(targets).join(" or "),
        }
    }

    fn builds(files: &[(&str, &str)]) -> Vec<&'static str> {
        Project::all_in(tree(files).path(), None).iter().map(|it| it.about().name).collect()
    }

    #[test]
    fn a_makefile_is_a_second_build_only_if_it_compiles_by_itself() {
        let beside_cmake = |text| builds(&[("CMakeLists.txt", ""), ("Makefile", text)]);
        assert_eq!(beside_cmake("app: a.o\n"), ["CMake", "Make"]);
        assert_eq!(beside_cmake("app:\n\t$(CC) a.c\nide:\n\tcmake -G Xcode\n"), ["CMake", "Make"]);
        assert_eq!(beside_cmake("# CMAKE generated file: DO NOT EDIT!\na.o:\n"), ["CMake"]);
        assert_eq!(
            beside_cmake("all:\n\tcmake -B b -DCMAKE_C_COMPILER=$(CC)\n\t$(MAKE) -C b\n"),
            ["CMake"]
        );
        assert_eq!(builds(&[("Cargo.toml", ""), ("Makefile", "all:\n\tcargo build\n")]), ["Cargo"]);
        assert_eq!(builds(&[("Makefile", "# CMAKE generated file")]), ["Make"]);
    }

    #[test]
    fn the_build_that_the_user_has_run_comes_first() {
        let both = [("CMakeLists.txt", ""), ("Makefile", "app: src/a.o"), ("src/a.o", "")];
        assert_eq!(builds(&both), ["Make", "CMake"]);
        assert_eq!(builds(&[&both[..], &[("out/CMakeCache.txt", "")]].concat()), ["CMake", "Make"]);
    }

    #[test]
    fn a_folder_with_several_builds_follows_the_file() {
        let files = [
            ("Cargo.toml", ""),
            ("CMakeLists.txt", "add_library(solve src/solve.c src/benchmark.c)"),
            ("Makefile", "bench: src/bench.o src/solve.o"),
        ];
        assert_eq!(owner(&files, "src/lib.rs"), "Cargo /");
        assert_eq!(owner(&files, "src/solve.c"), "CMake /");
        assert_eq!(owner(&files, "src/bench.c"), "Make /");
        let globbing = [("CMakeLists.txt", "file(GLOB all src/*.c)"), files[2]];
        assert_eq!(owner(&globbing, "src/bench.c"), "CMake /");
    }

    #[test]
    fn a_build_file_may_lie_in_a_folder_beside_the_sources() {
        let lists = ("build/cmake/CMakeLists.txt", "project(p)\nadd_executable(p ../../lib/a.c)");
        assert_eq!(owner(&[lists], "lib/a.c"), "CMake /build/cmake");
        assert_eq!(owner(&[lists], "lib/b.c"), "none");
        assert_eq!(owner(&[("build/Makefile", "a: a.c")], "lib/a.c"), "none");
        assert_eq!(sorted(&[lists, ("lib/a.c", MAIN), ("tests/t.c", MAIN)]), "CMake /build/cmake");
    }

    #[test]
    fn a_file_belongs_to_the_nearest_project_for_its_language() {
        let files = [("Makefile", ""), ("rust/Cargo.toml", ""), ("rust/c/Makefile", "")];
        assert_eq!(owner(&files, "rust/a.c"), "Make /");
        assert_eq!(owner(&files, "rust/c/a.c"), "Make /rust/c");
        assert_eq!(owner(&files, "rust/c/a.rs"), "Cargo /rust");
        assert_eq!(owner(&files, "a.rs"), "none");
    }

    #[test]
    fn a_cmake_subfolder_belongs_to_the_project_above_it() {
        let files = [
            ("CMakeLists.txt", "project(top)"),
            ("part/CMakeLists.txt", "add_library(part a.c)"),
            ("vendor/CMakeLists.txt", "PROJECT(vendor)"),
        ];
        assert_eq!(owner(&files, "part/a.c"), "CMake /");
        assert_eq!(owner(&files, "vendor/a.c"), "CMake /vendor");
        let with_makefile = [&files[..], &[("part/Makefile", "a: a.o")]].concat();
        assert_eq!(owner(&with_makefile, "part/a.c"), "CMake /");
    }

    #[test]
    fn loose_files_make_a_program_only_around_one_main() {
        assert_eq!(sorted(&[("a.c", "int domain(void);")]), "nothing");
        assert_eq!(sorted(&[("a.c", ""), ("b.c", MAIN), ("c.rs", "")]), "/b.c with /a.c");
        assert_eq!(sorted(&[("a.c", ""), ("b.rs", "fn main() {}")]), "/b.rs");
        assert_eq!(sorted(&[("x/Makefile", ""), ("x/a.c", MAIN), ("x/b.c", MAIN)]), "Make /x");
        assert_eq!(sorted(&[("a.c", MAIN), ("x/Makefile", ""), ("x/b.c", MAIN)]), "/a.c or /x");
    }
}
