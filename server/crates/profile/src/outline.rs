//! All that a profile needs to know of a source file: where its functions and loops are.

use std::path::Path;
use std::sync::Arc;

use looplens_source::{Position, SourceFile, Span};

use crate::stored::TextExtent;

pub trait Outlines {
    /// The outline of the file that the compiler knew by this path, if it is the user's.
    fn outline(&mut self, recorded: &Path) -> Option<Outline>;
}

#[derive(Clone, Debug)]
pub struct Outline {
    pub source: Arc<SourceFile>,
    pub functions: Vec<OutlineEntry>,
    /// Each before those nested in it.
    pub loops: Vec<OutlineEntry>,
}

#[derive(Clone, Debug)]
pub struct OutlineEntry {
    pub name: String,
    pub span: Span,
    /// Where its code may begin. Compilers put a parallel loop's control on its directive.
    pub code_start: usize,
}

impl OutlineEntry {
    fn holds(&self, offset: usize) -> bool {
        (self.code_start..self.span.end).contains(&offset)
    }
}

impl Outline {
    /// The function at a position, and its loops around the position from the outermost in.
    pub(crate) fn regions_at(
        &self,
        position: Position,
    ) -> (Option<&OutlineEntry>, Vec<&OutlineEntry>) {
        let Some(mut offset) = self.source.offset(position) else { return (None, Vec::new()) };
        if position.column == 0 {
            offset += self.source.indentation(offset).len();
        }
        // rustc puts a function's return just after its closing brace.
        let around = self.functions.iter().filter(|f| f.holds(offset) || f.span.end == offset);
        let function = around.max_by_key(|function| function.span.start);
        let is_own = |region: &OutlineEntry| function.is_none_or(|f| f.span.encloses(region.span));
        (function, self.loops.iter().filter(|l| l.holds(offset) && is_own(l)).collect())
    }

    pub(crate) fn extent(&self, file: usize, region: &OutlineEntry) -> TextExtent {
        let start = self.source.position(region.span.start);
        TextExtent { file, start, end_line: self.source.position(region.span.end).line }
    }
}
