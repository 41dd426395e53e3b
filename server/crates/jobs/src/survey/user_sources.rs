//! Tells the user's source files from those of libraries, finds them if the tree has moved, and
//! outlines them.

use std::path::{Component, Path, PathBuf};

use looplens_analysis::{AnalyzedLoop, FileAnalysis, Workspace};
use looplens_profile::{Outline, OutlineEntry, Outlines};
use looplens_source::{SourceFile, Span};

/// Where compilers and package managers keep code, even inside a project.
const LIBRARY_FOLDERS: &[&str] = &[
    "/rustc/",
    "/rust/deps/",
    "/rustlib/",
    "/.cargo/registry/",
    "/.cargo/git/",
    "/cargo/registry/",
    "/include/c++/",
    "/lib/gcc/",
    "/lib/clang/",
    "/_deps/",
    "/.conan2/",
    "/vcpkg_installed/",
    "/sysdeps/",
];
const SYSTEM_FOLDERS: &[&str] = &["/usr/include", "/usr/lib", "/usr/local/include"];

pub(crate) struct UserSources<'a> {
    workspace: &'a Workspace,
    /// Where to look for a tree that has moved.
    roots: Vec<PathBuf>,
    /// Files that seem to be the user's, and are nowhere to be found.
    pub missing: Vec<PathBuf>,
}

impl<'a> UserSources<'a> {
    pub fn new(workspace: &'a Workspace, root: &Path, program: &Path) -> Self {
        let near_program = program.ancestors().skip(1).take(3).filter(|f| f.parent().is_some());
        let roots = [root, workspace.root()].into_iter().chain(near_program);
        Self { workspace, roots: roots.map(Path::to_owned).collect(), missing: Vec::new() }
    }

    /// The longest end of the recorded path that exists under a root.
    fn moved(&self, recorded: &Path) -> Option<PathBuf> {
        let names: Vec<_> =
            recorded.components().filter(|c| matches!(c, Component::Normal(_))).collect();
        let ends = (0..names.len()).map(|start| names[start..].iter().collect::<PathBuf>());
        ends.flat_map(|end| self.roots.iter().map(move |root| root.join(&end)))
            .find(|p| p.is_file())
    }
}

impl Outlines for UserSources<'_> {
    fn outline(&mut self, recorded: &Path) -> Option<Outline> {
        let recorded = &looplens_host::outside_copy(recorded);
        if is_library(recorded) {
            return None;
        }
        let in_place = (recorded.is_absolute() && recorded.is_file()).then(|| recorded.to_owned());
        let Some(path) = in_place.or_else(|| self.moved(recorded)) else {
            self.missing.extend(looplens_source::Language::of(recorded).map(|_| recorded.into()));
            return None;
        };
        if is_system(&self.workspace.resolve(&path)) {
            return None;
        }
        Some(match self.workspace.analyze(&path) {
            Ok(analysis) => outline(&analysis),
            Err(_) => {
                let source = self.workspace.read(&path).ok()?;
                Outline { source, functions: Vec::new(), loops: Vec::new() }
            }
        })
    }
}

pub(crate) fn is_library(path: &Path) -> bool {
    let text = path.to_string_lossy();
    LIBRARY_FOLDERS.iter().any(|folder| text.contains(folder)) || is_system(path)
}

fn is_system(path: &Path) -> bool {
    SYSTEM_FOLDERS.iter().any(|folder| path.starts_with(folder))
}

fn outline(analysis: &FileAnalysis) -> Outline {
    let source = &analysis.source;
    let functions = analysis.functions.iter().map(|function| OutlineEntry {
        name: function.name.clone(),
        span: function.span,
        code_start: function.span.start,
    });
    let loops = analysis.loops.iter().map(|found| OutlineEntry {
        name: found.name(source),
        span: found.span,
        code_start: directive_start(source, found).unwrap_or(found.span.start),
    });
    Outline { source: source.clone(), functions: functions.collect(), loops: loops.collect() }
}

/// Where the `#pragma` lines just above a parallel loop begin.
fn directive_start(source: &SourceFile, found: &AnalyzedLoop) -> Option<usize> {
    let above = (1..source.position(found.span.start).line).rev().filter_map(|n| source.line(n));
    let is_directive = |line: &Span| {
        let continues_one = source.bytes()[..line.start].trim_ascii_end().ends_with(b"\\");
        continues_one || source.slice(*line).trim_ascii().starts_with(b"#")
    };
    above.take_while(is_directive).last().filter(|_| found.is_parallel).map(|line| line.start)
}
