//! The text of a blocking send or receive, and the places to which its parts could move.

use looplens_source::Span;

#[derive(Debug)]
pub struct CallForm {
    /// With its semicolon.
    pub statement: Span,
    pub call: Span,
    /// The statement assigns what the call returns.
    pub keeps_result: bool,
    pub arguments: Vec<Span>,
    /// Statements can be put beside it without new braces.
    pub in_block: bool,
    /// The blocks that control runs through after the call, innermost first. None is in another
    /// iteration, and none follows the end of a local's life.
    pub blocks: Vec<BlockAround>,
    /// The loops around it that are left only at their ends, and that statements can be put beside.
    /// Innermost first, with none left out between them.
    pub loops: Vec<LoopAround>,
    /// Evaluating the arguments changes nothing.
    pub has_pure_arguments: bool,
    /// The offset of the last declaration that the arguments name.
    pub newest_name: usize,
}

/// A statement, with the offset at which another could go before it and before its pragmas.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Sibling {
    pub before: usize,
    pub span: Span,
}

#[derive(Debug)]
pub struct BlockAround {
    /// The block's statement that is, or holds, the call.
    pub holder: Sibling,
    /// The statements after it, up to the first that may jump or that depends on the configuration.
    pub followers: Vec<Span>,
    /// If the block is the body of the innermost loop and always runs to its end: the statements
    /// before the holder.
    pub leaders: Option<Vec<Span>>,
}

#[derive(Debug)]
pub struct LoopAround {
    pub statement: Sibling,
    pub body: Span,
}
