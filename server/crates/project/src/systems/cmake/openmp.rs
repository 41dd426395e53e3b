//! Links OpenMP in a `CMakeLists.txt`.
//!
//! For `a.c`, with `+` before the lines that are added:
//!
//! ```text
//!   set(SOURCES a.c main.c)
//!   add_executable(x ${SOURCES})
//! + find_package(OpenMP REQUIRED)
//! + target_link_libraries(x OpenMP::OpenMP_C)
//!   target_link_libraries(x m)
//! ```
//!
//! 1. If a list turns OpenMP on for every target, nothing changes.
//! 2. Else each target that names the file is linked, as `x` does through `SOURCES`. The new line
//!    has no `PRIVATE`, because the target's other line has no scope either.
//! 3. For a header, or a file that a glob may find, every target is linked, right after `project`.

use std::path::Path;
use std::sync::Arc;

use looplens_source::SourceFile;

use super::syntax::{Command, parse};
use crate::change::{BuildChange, lines_after};
use crate::files::CFile;

const FIND_PACKAGE: &str = "find_package(OpenMP REQUIRED)";
const SCOPES: [&str; 3] = ["PRIVATE", "PUBLIC", "INTERFACE"];

struct List<'a> {
    source: &'a Arc<SourceFile>,
    commands: Vec<Command>,
}

/// `lists` are those of the file's folder and the folders above it, the nearest first.
/// `None` if they do not build the file.
pub fn add(lists: &[Arc<SourceFile>], file: &CFile) -> Option<BuildChange> {
    let lists: Vec<_> =
        lists.iter().map(|source| List { source, commands: parse(source.bytes()) }).collect();
    let language = if file.is_cpp() { "CXX" } else { "C" };
    let (library, flags) =
        (format!("OpenMP::OpenMP_{language}"), format!("OpenMP_{language}_FLAGS"));
    let is_for_every_target = |command: &Command| {
        command.mentions("-fopenmp")
            || command.mentions(&flags)
            || (command.name == "link_libraries" && command.has(&library))
    };
    if lists.iter().flat_map(|list| &list.commands).any(is_for_every_target) {
        return Some(BuildChange::default());
    }
    let by_target = lists.iter().find_map(|list| list.link_targets(file, &library));
    by_target.or_else(|| link_every_target(&lists, file, &library))
}

/// For a file that no target names.
fn link_every_target(lists: &[List], file: &CFile, library: &str) -> Option<BuildChange> {
    let stem = file.path.file_stem()?.to_string_lossy();
    let may_build = |command: &Command| {
        command.mentions(&stem)
            || command.mentions("GLOB")
            || command.name == "aux_source_directory"
    };
    if !file.is_header() && !lists.iter().flat_map(|list| &list.commands).any(may_build) {
        return None;
    }
    let (list, project) =
        lists.iter().find_map(|list| Some((list, list.named("project").next()?)))?;
    let lines = [FIND_PACKAGE.to_owned(), format!("link_libraries({library})")];
    let mut change = BuildChange::default();
    change.edit(list.source, lines_after(list.source, project.span, &lines));
    Some(change)
}

impl List<'_> {
    fn named<'a>(&'a self, name: &'a str) -> impl Iterator<Item = &'a Command> {
        self.commands.iter().filter(move |command| command.name == name)
    }

    /// Links OpenMP to each target that lists the file, if there is one.
    fn link_targets(&self, file: &CFile, library: &str) -> Option<BuildChange> {
        let definitions = self.named("add_executable").chain(self.named("add_library"));
        let targets: Vec<_> = definitions.filter(|it| self.lists(it, file.path, true)).collect();
        if targets.is_empty() || file.is_header() {
            return None;
        }
        let mut change = BuildChange::default();
        for definition in targets {
            let target = definition.arguments.first()?;
            let is_own = |link: &&Command| link.arguments.first() == Some(target);
            let links: Vec<_> = self.named("target_link_libraries").filter(is_own).collect();
            if links.iter().any(|link| link.has(library)) {
                continue;
            }
            // CMake rejects a mix of calls with and without a scope.
            let is_scoped = links.iter().all(|link| SCOPES.iter().any(|scope| link.has(scope)));
            let scope = if is_scoped { "PRIVATE " } else { "" };
            let is_found =
                self.named("find_package").any(|it| it.has("OpenMP") && it.span < definition.span);
            let mut lines = Vec::from_iter((!is_found).then(|| FIND_PACKAGE.to_owned()));
            lines.push(format!("target_link_libraries({target} {scope}{library})"));
            change.edit(self.source, lines_after(self.source, definition.span, &lines));
        }
        Some(change)
    }

    /// Whether a command names the file, itself or through a variable that is set to a list of files.
    fn lists(&self, command: &Command, file: &Path, follows_variables: bool) -> bool {
        command.arguments.iter().any(|argument| {
            let variable = argument.strip_prefix("${").and_then(|it| it.strip_suffix('}'));
            if let Some(variable) = variable.filter(|_| follows_variables) {
                let mut setters = self.named("set").chain(self.named("list"));
                return setters
                    .any(|setter| setter.has(variable) && self.lists(setter, file, false));
            }
            let relative = argument.rsplit("_DIR}/").next().unwrap_or(argument);
            self.source.path().with_file_name(relative) == file
        })
    }
}

#[cfg(test)]
mod tests {
    use crate::systems::cmake::CMake;
    use crate::testing::Texts;

    /// The list with the change for `src/a.c`, or `None` if it does not build that file.
    fn after(text: &str) -> Option<String> {
        let texts = Texts(&[("/p/CMakeLists.txt", text)]);
        let change = texts.first_edit(&CMake, "/p/src/a.c")?;
        Some(texts.after(&change, "/p/CMakeLists.txt"))
    }

    #[test]
    fn the_target_that_lists_the_file_is_linked_in_its_own_style() {
        let start =
            "set(S \"src/a.c\")\r\nadd_executable(b b.c)\r\nADD_EXECUTABLE(a\r\n  ${S}) # (x\r\n";
        let added =
            "find_package(OpenMP REQUIRED)\r\ntarget_link_libraries(a OpenMP::OpenMP_C)\r\n";
        let end = "target_link_libraries(a m)\r\n";
        assert_eq!(after(&format!("{start}{end}")).unwrap(), format!("{start}{added}{end}"));
    }

    #[test]
    fn a_globbed_file_gets_openmp_for_the_whole_project() {
        let rest = "file(GLOB S src/*.c)\nadd_executable(x ${S})";
        let added = "find_package(OpenMP REQUIRED)\nlink_libraries(OpenMP::OpenMP_C)";
        assert_eq!(
            after(&format!("project(x)\n{rest}")).unwrap(),
            format!("project(x)\n{added}\n{rest}")
        );
    }

    #[test]
    fn only_a_build_that_has_the_file_and_lacks_openmp_changes() {
        let has_it = "add_library(a src/a.c)\ntarget_link_libraries(a PUBLIC OpenMP::OpenMP_C)\n";
        assert_eq!(after(has_it).unwrap(), has_it);
        assert!(after("# -fopenmp\nadd_library(a src/a.c)").unwrap().contains("PRIVATE OpenMP::"));
        assert_eq!(after("project(x)\nadd_executable(x x.c)"), None);
    }

    #[test]
    fn a_header_gets_openmp_in_the_list_that_has_the_project() {
        let [top, inner] = ["/p/CMakeLists.txt", "/p/src/CMakeLists.txt"];
        let texts = Texts(&[(top, "project(x)\n"), (inner, "add_library(a a.cpp a.hpp)\n")]);
        let change = texts.first_edit(&CMake, "/p/src/a.hpp").unwrap();
        assert_eq!(
            texts.after(&change, top),
            "project(x)\nfind_package(OpenMP REQUIRED)\nlink_libraries(OpenMP::OpenMP_CXX)\n"
        );
        assert_eq!(change.files.len(), 1);
    }
}
