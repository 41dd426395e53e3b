//! Whether the loop around the kernels gets to them at all.
//!
//! Their arrays are mapped before that loop, and need not exist if it never reaches a kernel. With
//! `while (error > limit)`, the edit tries the condition once more beforehand. A `break` ahead of
//! the kernel has no such cure, so its arrays must be known to exist in another way.

use looplens_ir::{Jump, Loop, Node, Site, Statement};
use looplens_symbolic::{Event, NoteKind, Phase};

use crate::traced::TracedLoop;

/// The data decide on the loop's condition, which changes nothing and so can be repeated.
pub(super) fn is_tested_first(traced: &TracedLoop) -> bool {
    let is_in_header = |site: &Site| is_in_header(traced.ir_loop, site);
    let is_in_test =
        |phase, site| matches!(phase, Phase::Control | Phase::Body) && is_in_header(site);
    let mut notes = traced.trace.notes.iter().filter(|it| is_in_test(it.phase, &it.at.site));
    jumps(traced.ir_loop).iter().any(is_in_header)
        && !traced.events().any(|(_, it)| it.writes && is_in_test(it.phase, &it.at.site))
        && notes.all(|it| matches!(it.kind, NoteKind::Leaves(_)))
}

/// A `break` or a `continue` of the loop stands in its body before the access.
pub(super) fn may_skip(traced: &TracedLoop, event: &Event) -> bool {
    let is_earlier = |jump: &Site| jump.span.start <= event.at.site.span.start;
    jumps(traced.ir_loop).iter().any(|it| is_earlier(it) && !is_in_header(traced.ir_loop, it))
}

fn is_in_header(ir_loop: &Loop, site: &Site) -> bool {
    ir_loop.parts.first().is_some_and(|first| site.span.end <= first.site.span.start)
}

fn jumps(ir_loop: &Loop) -> Vec<Site> {
    let mut found = Vec::new();
    Node::walk_iteration(ir_loop, &mut |node| {
        if let Node::Statement(Statement::Jump(Jump::Break(to) | Jump::Continue(to), site)) = node
            && *to == ir_loop.id
        {
            found.push(*site);
        }
    });
    found
}
