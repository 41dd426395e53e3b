//! Where each iteration of a loop begins in the text, for code that instruments it.

use looplens_ir::syntax::rust::Link;
use looplens_source::Span;

use super::syntax::{ParsedFile, Syntax, link};

/// An adapter that runs the user's code for each item.
fn runs_code(name: &str) -> bool {
    matches!(name, "map" | "filter" | "filter_map" | "flat_map" | "inspect" | "scan")
        || matches!(name, "take_while" | "skip_while" | "map_while")
}

/// The adapters that only pass items on.
const PASSING: &[&str] =
    &["enumerate", "zip", "rev", "copied", "cloned", "skip", "take", "step_by", "chain", "flatten"];

pub enum IterationStart {
    /// Just inside the body's brace.
    Block(usize),
    /// Between two links of a chain, before any closure has seen the item.
    Item(usize),
}

impl ParsedFile {
    /// Also gives the expression to wrap, which for a chain in an `extend` is that call.
    pub fn iteration_of(&self, span: Span) -> Option<(Span, IterationStart)> {
        let (mut found, mut extending) = (None, None);
        self.root().walk(&mut |node| {
            let keyword = node
                .child(Syntax::Label)
                .map(|label| label.span.end)
                .filter(|end| *end <= span.start);
            if node.span == span || keyword.is_some() && node.span.end == span.end {
                found = Some(node);
            }
            if link(node).is_some_and(|(_, it)| &*it.name == "extend")
                && node.list("arguments").any(|it| it.span == span)
            {
                extending = Some(node);
            }
        });
        let node = found?;
        if let Some(body) = node.field("body") {
            return Some((node.span, IterationStart::Block(body.span.start + 1)));
        }
        let mut items = if extending.is_some() { node } else { link(node)?.0 };
        let mut before_work = items;
        while let Some((receiver, Link { name, .. })) = link(items)
            && (runs_code(&name) || PASSING.contains(&&*name))
        {
            items = receiver;
            before_work = if runs_code(&name) { receiver } else { before_work };
        }
        let is_iterator =
            extending.is_none() || link(before_work).is_some() || before_work.span != span;
        is_iterator
            .then(|| (extending.unwrap_or(node).span, IterationStart::Item(before_work.span.end)))
    }
}
