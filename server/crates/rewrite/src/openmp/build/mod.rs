//! Turns OpenMP on in the build, because without it a compiler ignores the pragma in silence.

mod cmake;
mod makefile;

use std::path::Path;
use std::sync::Arc;

use looplens_source::{Edit, SourceFile};

use crate::{FileEdit, Fix};

/// The file that a build must compile with OpenMP.
pub struct Compiled<'a> {
    pub path: &'a Path,
    pub is_cpp: bool,
    pub is_header: bool,
}

/// The default is no change, for a build that has OpenMP already.
#[derive(Debug, Default)]
pub struct BuildChange {
    edit: Option<FileEdit>,
    follow_up: Option<&'static str>,
}

impl BuildChange {
    /// For a file that no known build file compiles.
    pub fn by_hand() -> Self {
        let step = "Compile and link with -fopenmp: without it the pragma is ignored.";
        Self { edit: None, follow_up: Some(step) }
    }

    fn editing(source: &Arc<SourceFile>, edits: Vec<Edit>) -> Self {
        Self { edit: Some(FileEdit { source: source.clone(), edits }), follow_up: None }
    }

    pub fn add_to(&self, mut fix: Fix) -> Fix {
        fix.files.extend(self.edit.clone());
        Fix { follow_up: self.follow_up.map(str::to_owned), ..fix }
    }
}

/// Inserts lines after the one that holds `offset`, with the indentation of the one at `like`.
fn lines_after(source: &SourceFile, offset: usize, like: usize, lines: &[String]) -> Edit {
    let end = source.line(source.position(offset).line).map_or(offset, |line| line.end);
    let new_line = [source.line_end(offset).as_bytes(), source.indentation(like)].concat();
    let text: Vec<u8> =
        lines.iter().flat_map(|line| [&new_line, line.as_bytes()].concat()).collect();
    Edit::insert(end, text)
}

#[cfg(test)]
/// The build file after the change for `/p/src/a.c`, or `None` if it does not build that file.
fn changed(
    text: &str,
    change: impl Fn(Arc<SourceFile>, &Compiled) -> Option<BuildChange>,
) -> Option<String> {
    let compiled = Compiled { path: Path::new("/p/src/a.c"), is_cpp: false, is_header: false };
    let edit = change(Arc::new(SourceFile::new("/p/build-file", text)), &compiled)?.edit;
    let edits = edit.map(|edit| edit.edits).unwrap_or_default();
    String::from_utf8(looplens_source::apply_edits(text.as_bytes(), &edits).unwrap()).ok()
}
