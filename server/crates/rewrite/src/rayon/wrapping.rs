//! Sums and products whose shares could overflow where the running total does not.
//!
//! A debug build panics at such an overflow. In wrapping arithmetic the shares add up to the serial
//! total whenever that fits. This module says which spellings can be given that arithmetic.

use looplens_depend::{Hazard, Reduction, ReductionTarget};
use looplens_ir::syntax::rust::{ChainSource, Terminal};
use looplens_ir::{Access, BinaryOp, Expr, Node, ReductionOp, Statement};
use looplens_source::Span;

use super::rust_loop::RustLoop;

pub const WRAPPING: &str = "std::num::Wrapping";

/// The adapters that hand on their items as they are.
const KEEP_ITEMS: [&str; 6] = ["filter", "skip", "take", "rev", "step_by", "inspect"];

/// How a reduction comes to wrap.
pub enum Wrapped {
    /// It is the chain's `sum`, `product` or `reduce`.
    Ending,
    /// The closure of `fold` is applied to each item alone. These are its two patterns and its body.
    Items([String; 3]),
    /// The share is a `Wrapping`, which takes `+=` and the like. Each of these spans becomes such an operator.
    Share(Vec<(Span, String)>),
}

/// `None` if the reduction has no need to wrap, or no way.
pub fn of(rust_loop: &RustLoop, reduction: &Reduction) -> Option<Wrapped> {
    reduction.has(Hazard::Overflow).then_some(())?;
    let updates = assignments(rust_loop, reduction);
    let folds = |terminal: &&Terminal| {
        let mut states = terminal.accumulators.iter();
        states.any(|it| reduction.target == ReductionTarget::Variable(it.variable))
    };
    match (rust_loop.form.terminal.as_ref().filter(folds), &updates[..]) {
        (None, []) => accumulated(rust_loop, reduction).map(|_| Wrapped::Ending),
        (None, _) => {
            let changes =
                updates.iter().map(|(target, value)| as_compound(rust_loop, target, value));
            Some(Wrapped::Share(
                changes.collect::<Option<Vec<_>>>()?.into_iter().flatten().collect(),
            ))
        }
        // From the identity, one addition or multiplication cannot overflow.
        (Some(terminal), [(target, Expr::Binary(BinaryOp::Add | BinaryOp::Multiply, _, a, b))])
            if [a, b]
                .iter()
                .any(|side| matches!(&***side, Expr::Load(read) if **read == **target)) =>
        {
            split_closure(&rust_loop.text(*terminal.link.arguments.get(1)?)).map(Wrapped::Items)
        }
        (Some(_), _) => None,
    }
}

/// The targets and the values of a reduction's updates in the loop's own text.
pub fn assignments<'a>(
    rust_loop: &RustLoop<'a>,
    reduction: &Reduction,
) -> Vec<(&'a Access, &'a Expr)> {
    let mut found = Vec::new();
    Node::walk_iteration(rust_loop.ir_loop, &mut |node| {
        if let Node::Statement(Statement::Assign { target, value, site }) = node
            && reduction.updates.contains(&Some(*site))
            && reduction.accesses.contains(&Some(target.site))
        {
            found.push((target, value));
        }
    });
    found
}

/// What the chain's last method combines into the reduction.
fn accumulated<'a>(rust_loop: &RustLoop<'a>, reduction: &Reduction) -> Option<&'a Expr> {
    let mut found = None;
    Node::walk_iteration(rust_loop.ir_loop, &mut |node| {
        if let Node::Statement(Statement::Accumulate { target, value, .. }) = node
            && reduction.accesses.contains(&Some(target.site))
        {
            found = Some(value);
        }
    });
    found
}

/// Nothing for `s += x`, and for `s = s + x` the change that makes it so.
fn as_compound(
    rust_loop: &RustLoop,
    target: &Access,
    value: &Expr,
) -> Option<Option<(Span, String)>> {
    let Expr::Binary(_, _, left, _) = value else { return None };
    let Expr::Load(read) = &**left else { return None };
    let (written, read) = (target.site.span, (**read == *target).then_some(read.site.span)?);
    if written == read {
        return Some(None);
    }
    let bytes = rust_loop.source.bytes();
    (bytes.get(written.end..read.start)?.trim_ascii() == b"=").then_some(())?;
    let at = bytes.len() - bytes[read.end..].trim_ascii_start().len();
    let operator = bytes.get(at).filter(|it| b"+-*".contains(it))?;
    Some(Some((Span::new(written.end, at + 1), format!(" {}=", char::from(*operator)))))
}

fn split_closure(closure: &str) -> Option<[String; 3]> {
    let (patterns, body) = closure.strip_prefix('|')?.split_once('|')?;
    let mut depth = 0;
    let comma = patterns.find(|c| {
        depth += i32::from("([{<".contains(c)) - i32::from(")]}>".contains(c));
        c == ',' && depth == 0
    })?;
    let parts = [&patterns[..comma], &patterns[comma + 1..], body].map(|it| it.trim().to_owned());
    (!parts[2].starts_with("->")).then_some(parts)
}

/// The link that combines a chain's values, which must not be references.
pub fn reduce(op: ReductionOp, ty: &str) -> String {
    format!(".reduce(|| {}, {})", u8::from(op == ReductionOp::Product), function(op, ty))
}

pub fn function(op: ReductionOp, ty: &str) -> String {
    format!("{ty}::wrapping_{}", if op == ReductionOp::Product { "mul" } else { "add" })
}

/// The links in the place of a chain's `sum`, `product` or `reduce`, if that must wrap.
pub fn ending(rust_loop: &RustLoop, terminal: &Terminal) -> Option<Vec<String>> {
    let mut reductions = rust_loop.plan.reductions.iter();
    let reduction = reductions.find(|it| matches!(of(rust_loop, it), Some(Wrapped::Ending)))?;
    if &*terminal.link.name == "reduce" {
        let symbol = reduction.op.symbol();
        return Some(vec![format!(
            ".reduce_with(|a, b| ({WRAPPING}(a) {symbol} {WRAPPING}(b)).0)"
        )]);
    }
    let ty = terminal.result.as_deref().filter(|name| name.starts_with(char::is_lowercase))?;
    let chain = rust_loop.chain;
    let maker = chain.links.iter().map(|link| &*link.name).rfind(|it| !KEEP_ITEMS.contains(it));
    let closure =
        chain.links.last().filter(|it| &*it.name == "map").and_then(|it| it.arguments.first());
    let ends_in_cast =
        closure.is_some_and(|it| rust_loop.text(*it).ends_with(&format!(" as {ty}")));
    let to_values = match (maker, accumulated(rust_loop, reduction)?) {
        (Some("copied" | "cloned"), _) | (Some("map"), Expr::Binary(..) | Expr::Int(_)) => None,
        (Some("map"), _) if ends_in_cast => None,
        (None, _) if matches!(chain.source, ChainSource::Range(_)) => None,
        (Some("iter" | "values"), _) => Some(".copied()"),
        _ => Some(".map(|item| item.to_owned())"),
    };
    Some(to_values.map(String::from).into_iter().chain([reduce(reduction.op, ty)]).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_closure_is_split_at_the_comma_between_its_parameters() {
        let parts = split_closure("|(a, b): (i32, i32), &x| (a + x, b | x)").unwrap();
        assert_eq!(parts, ["(a, b): (i32, i32)", "&x", "(a + x, b | x)"]);
        assert_eq!(split_closure("|s, x| -> i32 { s + x }"), None);
        assert_eq!(split_closure("Add::add"), None);
    }
}
