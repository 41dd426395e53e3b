//! The change to a `CMakeLists.txt`.

use std::path::Path;
use std::sync::Arc;

use looplens_source::{SourceFile, Span};

use super::{BuildChange, Compiled, lines_after};

const FIND_PACKAGE: &str = "find_package(OpenMP REQUIRED)";
const SCOPES: [&str; 3] = ["PRIVATE", "PUBLIC", "INTERFACE"];

struct Command {
    /// In lower case.
    name: String,
    arguments: Vec<String>,
    span: Span,
}

struct List<'a> {
    source: &'a Arc<SourceFile>,
    commands: Vec<Command>,
}

impl BuildChange {
    /// `lists` are those of the file's folder and the folders above it, the nearest first.
    /// `None` if they do not build the file.
    pub fn in_cmake(lists: &[Arc<SourceFile>], compiled: &Compiled) -> Option<Self> {
        let lists: Vec<_> =
            lists.iter().map(|source| List { source, commands: parse(source.bytes()) }).collect();
        let language = if compiled.is_cpp { "CXX" } else { "C" };
        let library = format!("OpenMP::OpenMP_{language}");
        let all = || lists.iter().flat_map(|list| &list.commands);
        let flags = format!("OpenMP_{language}_FLAGS");
        let is_global = |command: &Command| {
            command.mentions("-fopenmp")
                || command.mentions(&flags)
                || (command.name == "link_libraries" && command.has(&library))
        };
        if all().any(is_global) {
            return Some(Self::default());
        }
        if let Some(change) = lists.iter().find_map(|list| list.link_targets(compiled, &library)) {
            return Some(change);
        }
        // No target names the file, so every target gets OpenMP.
        let stem = compiled.path.file_stem()?.to_string_lossy();
        let may_build = |command: &Command| {
            command.mentions(&stem)
                || command.mentions("GLOB")
                || command.name == "aux_source_directory"
        };
        let (list, project) =
            lists.iter().find_map(|list| Some((list, list.named("project").next()?)))?;
        (compiled.is_header || all().any(may_build)).then(|| {
            let lines = [FIND_PACKAGE.to_owned(), format!("link_libraries({library})")];
            let edit = lines_after(list.source, project.span.end, project.span.start, &lines);
            Self::editing(list.source, vec![edit])
        })
    }
}

impl List<'_> {
    fn named<'a>(&'a self, name: &'a str) -> impl Iterator<Item = &'a Command> {
        self.commands.iter().filter(move |command| command.name == name)
    }

    /// Links OpenMP to each target that lists the file, if there is one.
    fn link_targets(&self, compiled: &Compiled, library: &str) -> Option<BuildChange> {
        let definitions = self.named("add_executable").chain(self.named("add_library"));
        let targets: Vec<_> =
            definitions.filter(|it| self.lists(it, compiled.path, true)).collect();
        if targets.is_empty() || compiled.is_header {
            return None;
        }
        let mut edits = Vec::new();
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
            edits.push(lines_after(
                self.source,
                definition.span.end,
                definition.span.start,
                &lines,
            ));
        }
        Some(if edits.is_empty() {
            BuildChange::default()
        } else {
            BuildChange::editing(self.source, edits)
        })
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

impl Command {
    fn has(&self, word: &str) -> bool {
        self.arguments.iter().any(|argument| argument == word)
    }

    fn mentions(&self, text: &str) -> bool {
        self.arguments.iter().any(|argument| argument.contains(text))
    }
}

fn parse(text: &[u8]) -> Vec<Command> {
    let (mut commands, mut words, mut depth) = (Vec::new(), Vec::<(usize, String)>::new(), 0);
    let mut at = if text.starts_with("\u{FEFF}".as_bytes()) { 3 } else { 0 };
    while at < text.len() {
        let length = token_length(&text[at..]);
        match text[at] {
            b'(' => depth += 1,
            b')' if depth > 1 => depth -= 1,
            b')' => {
                depth = 0;
                let mut words = words.drain(..);
                commands.extend(words.next().map(|(start, name)| Command {
                    name: name.to_lowercase(),
                    arguments: words.map(|(_, word)| word).collect(),
                    span: Span::new(start, at),
                }));
            }
            first if first == b'#' || first.is_ascii_whitespace() => {}
            _ => {
                let word = String::from_utf8_lossy(&text[at..at + length]);
                words.push((at, word.trim_matches('"').to_owned()));
            }
        }
        at += length;
    }
    commands
}

fn token_length(text: &[u8]) -> usize {
    let through = |is_last: &dyn Fn(&[u8]) -> bool| {
        text.windows(2).position(is_last).map_or(text.len(), |at| at + 2)
    };
    let is_boundary = |byte: &u8| byte.is_ascii_whitespace() || b"()#".contains(byte);
    match text {
        [b'#', b'[', b'[', ..] => through(&|pair| pair == b"]]"),
        [b'#', ..] => through(&|pair| pair[1] == b'\n'),
        [b'"', ..] => through(&|pair| pair[0] != b'\\' && pair[1] == b'"'),
        _ => text.iter().position(is_boundary).unwrap_or(text.len()).max(1),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn after(text: &str) -> Option<String> {
        super::super::changed(text, |list, compiled| BuildChange::in_cmake(&[list], compiled))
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
}
