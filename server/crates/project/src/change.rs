//! What a fix needs of the build.

use std::path::PathBuf;
use std::sync::Arc;

use looplens_source::{Edit, FileEdit, SourceFile, Span};

use crate::files::CFile;
use crate::record::BuildRecord;

/// The default is no change, for a build that has all that is needed.
#[derive(Clone, Debug, Default)]
pub struct BuildChange {
    pub files: Vec<FileEdit>,
    /// What is left for the user to do.
    pub follow_up: Option<String>,
    /// The compiler flags that the follow-up asks the user to add.
    pub flags_to_add: Vec<String>,
    /// The macros besides `_OPENMP` that the change may define, as a project's own switch does.
    pub macros: Vec<String>,
}

/// What an edit to the build must bring about.
#[derive(Clone, Copy)]
pub struct OpenMpRequest<'a> {
    pub file: &'a CFile<'a>,
    /// The translation units that must get OpenMP: the file, or those that include it. Whatever
    /// links one of them must get it too. A header's may be unknown, and then all must.
    pub units: &'a [PathBuf],
    /// What the build has said, as it is before the edit.
    pub record: Option<&'a BuildRecord>,
    /// No other unit may be compiled with OpenMP, since that would wake its pragmas.
    pub is_for_units_only: bool,
    /// What is compiled with OpenMP must get `-U_OPENMP` too, after the flag that turns it on.
    pub hides_macro: bool,
}

impl BuildChange {
    pub(crate) fn by_hand(step: impl Into<String>) -> Self {
        Self { follow_up: Some(step.into()), ..Self::default() }
    }

    pub(crate) fn edit(&mut self, source: &Arc<SourceFile>, edit: Edit) {
        match self.files.iter_mut().find(|file| file.source.path() == source.path()) {
            Some(file) => file.edits.push(edit),
            None => self.files.push(FileEdit { source: source.clone(), edits: vec![edit] }),
        }
    }
}

/// Inserts lines after the one on which `span` ends, indented like the one on which it starts.
pub(crate) fn lines_after(source: &SourceFile, span: Span, lines: &[String]) -> Edit {
    let end = source.line(source.position(span.end).line).map_or(span.end, |line| line.end);
    let new_line = [source.line_end(span.end).as_bytes(), source.indentation(span.start)].concat();
    let text: Vec<u8> =
        lines.iter().flat_map(|line| [&new_line, line.as_bytes()].concat()).collect();
    Edit::insert(end, text)
}
