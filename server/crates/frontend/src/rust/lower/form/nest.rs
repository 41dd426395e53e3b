//! The loops that are nested perfectly in a body, and how many of them must run to reach a use.

use looplens_ir::Name;
use looplens_ir::syntax::rust::{InnerLoop, Range, RangeBound, VariableUse};
use looplens_source::Span;
use rustc_hash::FxHashSet;

use super::FormReader;
use crate::rust::syntax::{Ast, Syntax, bare_bound, has_jump, is_repeatable};

const HARMLESS_METHODS: &str = "len min max abs sqrt sin cos tan exp ln powi powf floor ceil round \
    saturating_add saturating_sub wrapping_add wrapping_sub wrapping_mul";

/// Says of each path that the loop changes how deep in the nest its subscripts are certain to run.
pub fn note_reach(uses: &mut [VariableUse], body: &Ast, loops: &[&Ast]) {
    let changed: FxHashSet<Name> =
        uses.iter().filter(|it| it.mutates).map(|it| it.path.clone()).collect();
    for path in changed {
        let of_path = uses.iter().filter(|used| used.path == path);
        let spans: Vec<Span> =
            of_path.filter_map(|it| Some(it.subscript.as_ref()?.whole)).collect();
        let depth = (0..=loops.len()).find(|depth| reaches(body, &spans, &loops[..*depth]));
        uses.iter_mut().filter(|it| it.path == path).for_each(|it| it.reached_within = depth);
    }
}

/// Whether every run of `node` that ends normally evaluates one of the spans. `nest` are the loops
/// that are taken to run.
fn reaches(node: &Ast, spans: &[Span], nest: &[&Ast]) -> bool {
    let through = |part: Option<&Ast>| part.is_some_and(|part| reaches(part, spans, nest));

    if !spans.iter().any(|span| node.span.encloses(*span)) {
        return false;
    }
    match node.kind {
        _ if spans.contains(&node.span) => true,
        Syntax::Block => {
            let settle = |(statement, attributes): (&Ast, Vec<&Ast>)| match !attributes
                .iter()
                .any(|it| it.is_condition())
                && through(Some(statement))
            {
                true => Some(true),
                false => has_jump(statement).then_some(false),
            };
            node.attributed().into_iter().find_map(settle).unwrap_or(false)
        }
        Syntax::IfExpr => {
            through(node.field("condition"))
                || through(node.field("consequence")) && through(node.field("alternative"))
        }
        Syntax::MatchExpr => {
            through(node.field("value")) || node.list("body").all(|arm| through(arm.field("value")))
        }
        Syntax::ForExpr if nest.iter().any(|known| std::ptr::eq(*known, node)) => {
            through(node.field("body"))
        }
        Syntax::ForExpr => through(node.field("value")),
        Syntax::BinaryExpr if matches!(node.field_text("operator"), "&&" | "||") => {
            through(node.field("left"))
        }
        Syntax::WhileExpr
        | Syntax::LoopExpr
        | Syntax::ClosureExpr
        | Syntax::MacroInvocation
        | Syntax::LetChain => false,
        _ => !has_jump(node) && node.parts().any(|part| through(Some(part))),
    }
}

/// Whether code outside `skipped` may panic, other than by the overflow of plain arithmetic.
pub fn may_fail(node: &Ast, skipped: Option<&Ast>) -> bool {
    let is_float = |it: &Ast| {
        let it = it.unparenthesized();
        it.kind == Syntax::FloatLiteral || matches!(it.field_text("type"), "f32" | "f64")
    };
    let fails = match node.kind {
        _ if skipped.is_some_and(|it| std::ptr::eq(it, node)) => return false,
        Syntax::IndexExpr | Syntax::MacroInvocation => true,
        Syntax::CallExpr => {
            let method = node.callee().map(|it| it.field_text("field"));
            !HARMLESS_METHODS.split(' ').any(|it| Some(it) == method)
        }
        _ if matches!(node.field_text("operator"), "/" | "%" | "/=" | "%=") => {
            !node.parts().any(is_float)
                && node.field("right").is_none_or(|it| it.kind != Syntax::IntegerLiteral)
        }
        _ => false,
    };
    fails || node.parts().any(|part| may_fail(part, skipped))
}

impl<'a> FormReader<'a, '_> {
    /// The last statement of a block in which all the others are `let`s that change nothing.
    fn after_lets(&self, block: &'a Ast, patterns: &mut Vec<&'a Ast>) -> Option<&'a Ast> {
        let mut statements = block.named().filter(|_| block.kind == Syntax::Block);
        let last = statements.next_back()?;
        for statement in statements {
            let value = statement.of_kind(Syntax::LetDeclaration)?.field("value")?;
            use Syntax::{AssignmentExpr, CompoundAssignmentExpr, MutableSpecifier, TryExpr};
            let changes = value.contains(&[
                AssignmentExpr,
                CompoundAssignmentExpr,
                MutableSpecifier,
                TryExpr,
            ]) || self
                .mentions
                .iter()
                .any(|it| it.mutates && value.span.encloses(it.node.span));
            patterns.push(statement.field("pattern").filter(|_| !changes)?);
        }
        Some(last.expression())
    }

    /// The loops over ranges that are each the whole body of the one before, and whose bounds name
    /// nothing that the loops bind.
    pub fn nest(&self, body: &'a Ast, pattern: &'a Ast) -> Vec<(&'a Ast, InnerLoop)> {
        let mut bound = vec![pattern];
        let mut nest = Vec::new();
        let mut inner = self.after_lets(body, &mut bound);
        while let Some(repeated) = inner.filter(|node| node.kind == Syntax::ForExpr) {
            let range = repeated.field("value").filter(|it| it.kind == Syntax::RangeExpr);
            let Some(range) = range else { break };
            let is_bound = |name: &Ast| {
                bound.iter().any(|pattern| pattern.any(&mut |part| part.text() == name.text()))
            };
            let is_plain = is_repeatable(range)
                && !range.any(&mut |part| {
                    part.kind == Syntax::Identifier && is_bound(part)
                        || part.kind == Syntax::IndexExpr
                        || part.is_token(&["/", "%"])
                });
            let operand = |node: &Ast| {
                let constant = self.notes.constants.get(&node.key()).copied();
                RangeBound { span: bare_bound(node).span, constant, is_repeatable: true }
            };
            let [start, end] = &range.parts().map(operand).collect::<Vec<_>>()[..] else { break };
            if !is_plain && (start.constant.is_none() || end.constant.is_none()) {
                break;
            }
            let (start, end, inclusive) = (start.clone(), end.clone(), range.has_token("..="));
            let Some(pattern) = repeated.field("pattern") else { break };
            let range = Range { start, end, inclusive, integer: None, is_open: false };
            nest.push((repeated, InnerLoop { pattern: pattern.span, range }));
            bound.push(pattern);
            inner = repeated.field("body").and_then(|body| self.after_lets(body, &mut bound));
        }
        nest
    }
}
