//! How one part of the IR refers to another, and to the text.

use looplens_source::Span;
use serde::Serialize;

/// An identifier or a short piece of source text, cheap to copy.
pub type Name = std::sync::Arc<str>;

/// Where a construct stands in the text as saved.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize)]
pub struct Site {
    /// An index into [`crate::Unit::files`].
    #[serde(skip)]
    pub file: u32,
    #[serde(skip)]
    pub line: u32,
    /// Empty in a file whose text the front end was not given, such as an included header.
    #[serde(skip)]
    pub span: Span,
    /// The span holds this construct and no more, so that an edit may copy or replace it.
    /// False for a part of a macro's expansion.
    pub verbatim: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
pub struct FunctionId(pub u32);

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
pub struct VariableId(pub u32);

/// Names a loop or a labelled block within its unit.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
pub struct Label(pub u32);

/// A loop is known by its label.
pub type LoopId = Label;

/// A call's entry in [`crate::Unit::syntax`].
#[derive(Clone, Copy, Debug)]
pub struct CallFormId(pub(crate) usize);
