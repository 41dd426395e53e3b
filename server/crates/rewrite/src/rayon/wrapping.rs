//! Sums and products whose shares could overflow where the running total does not.
//!
//! A debug build panics at such an overflow. In wrapping arithmetic the shares add up to the serial
//! total whenever that fits. This module says which spellings can be given that arithmetic.

use looplens_depend::{Hazard, Reduction, ReductionTarget};
use looplens_ir::syntax::rust::Terminal;
use looplens_ir::{Access, BinaryOp, Expr, Node, ReductionOp, Statement};
use looplens_source::Span;

use super::rust_loop::RustLoop;

pub const WRAPPING: &str = "std::num::Wrapping";

/// How a reduction comes to wrap.
pub enum Wrapped {
    /// It is the chain's `sum`, `product` or `reduce`.
    Ending,
    /// The closure of `fold` is applied to each item alone. These are its two patterns and its body.
    Items([String; 3]),
    /// The share is a `Wrapping`, which takes `+=` and the like. These changes make each update one of those.
    Share(Vec<Joint>),
}

/// What takes the place of the text before, between or after the operands of an update.
pub struct Joint {
    pub span: Span,
    /// The operator for the next operand, if there is one.
    operator: Option<char>,
    starts_statement: bool,
    /// The statements need a block of their own.
    is_braced: bool,
}

impl Joint {
    pub fn text(&self, share: &str) -> String {
        match self.operator {
            Some(operator) if self.starts_statement => {
                format!(";{}{share} {operator}= ", if self.is_braced { ' ' } else { '\n' })
            }
            Some(operator) => format!(" {operator}= "),
            None if !self.is_braced => String::new(),
            None if self.starts_statement => "{ ".to_owned(),
            None => "; }".to_owned(),
        }
    }
}

/// It counts up from zero, so that no share is more than the total.
pub fn is_count(rust_loop: &RustLoop, reduction: &Reduction) -> bool {
    let updates = assignments(rust_loop, reduction);
    let counts = |(target, value): &(&Access, &Expr)| {
        let used = rust_loop.form.uses.iter().find(|it| it.span.start == target.site.span.start);
        let is_zeroed = used.and_then(|it| it.declaration.as_ref()).is_some_and(|it| it.is_zeroed);
        is_zeroed
            && matches!(value, Expr::Binary(BinaryOp::Add, _, read, step)
            if matches!((&**read, &**step), (Expr::Load(_), Expr::Int(0..))))
    };
    !matches!(reduction.target, ReductionTarget::Cell { .. })
        && !updates.is_empty()
        && updates.iter().all(counts)
}

/// `None` if the reduction has no need to wrap, or no way.
pub fn of(rust_loop: &RustLoop, reduction: &Reduction) -> Option<Wrapped> {
    (reduction.has(Hazard::Overflow) && !is_count(rust_loop, reduction)).then_some(())?;
    let updates = assignments(rust_loop, reduction);
    let folds = |terminal: &&Terminal| {
        let mut states = terminal.accumulators.iter();
        states.any(|it| reduction.target == ReductionTarget::Variable(it.variable))
    };
    match (rust_loop.form.terminal.as_ref().filter(folds), &updates[..]) {
        (None, []) => is_accumulated(rust_loop, reduction).then_some(Wrapped::Ending),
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
            let step = rust_loop.text(*terminal.link.arguments.get(1)?);
            split_closure(&step).or_else(|| called_path(&step)).map(Wrapped::Items)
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

/// The chain's last method combines its items into the reduction.
fn is_accumulated(rust_loop: &RustLoop, reduction: &Reduction) -> bool {
    let mut found = false;
    Node::walk_iteration(rust_loop.ir_loop, &mut |node| {
        found |= matches!(node, Node::Statement(Statement::Accumulate { target, .. })
            if reduction.accesses.contains(&Some(target.site)));
    });
    found
}

/// Nothing for `s += x`, and for `s = a + s - b` the changes that make it `s += a; s -= b`.
fn as_compound(rust_loop: &RustLoop, target: &Access, value: &Expr) -> Option<Vec<Joint>> {
    let written = target.site.span;
    if let Expr::Binary(_, _, left, _) = value
        && matches!(&**left, Expr::Load(read) if read.site.span == written)
    {
        return Some(Vec::new());
    }
    let total = rust_loop.form.body.as_ref()?.totals.iter().find(|it| it.target == written)?;
    let name = rust_loop.text(written);
    let others = Vec::from_iter(total.operands.iter().filter(|it| rust_loop.text(it.1) != name));
    let is_single = others.len() == 1;
    (others.len() + 1 == total.operands.len() && (is_single || !name.contains('[')))
        .then_some(())?;
    let is_braced = !is_single && !total.is_statement;
    let joint =
        |span, operator, starts_statement| Joint { span, operator, starts_statement, is_braced };
    let mut joints =
        Vec::from_iter(is_braced.then(|| joint(Span::at(total.whole.start), None, true)));
    let mut from = written.end;
    for &(operator, operand) in others {
        joints.push(joint(Span::new(from, operand.start), Some(operator), from != written.end));
        from = operand.end;
    }
    if is_braced || from < total.whole.end {
        joints.push(joint(Span::new(from, total.whole.end), None, false));
    }
    let has_comment =
        |it: &Joint| ["//", "/*"].iter().any(|mark| rust_loop.text(it.span).contains(mark));
    (!joints.iter().any(has_comment)).then_some(joints)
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

/// The parts of a closure that does what a path such as `Add::add` does.
fn called_path(path: &str) -> Option<[String; 3]> {
    let is_path = path.contains("::") && !path.contains(['|', '(', '{']);
    is_path.then(|| ["state".into(), "item".into(), format!("{path}(state, item)")])
}

/// The link that combines a chain's values, which must not be references.
pub fn reduce(op: ReductionOp, ty: &str) -> String {
    format!(".reduce(|| {}, {})", u8::from(op == ReductionOp::Product), function(op, ty))
}

pub fn function(op: ReductionOp, ty: &str) -> String {
    format!("{ty}::wrapping_{}", if op == ReductionOp::Product { "mul" } else { "add" })
}

/// For integers whose type has no name yet. They have no methods, and the result of an operator on
/// their `Wrapping` has no fields, until the compiler settles the type.
pub fn of_any_type(rust_loop: &RustLoop, op: ReductionOp, left: &str, right: &str) -> String {
    rust_loop.braced(&[
        format!("let mut both = {WRAPPING}({left});"),
        format!("both {}= {WRAPPING}({right});", op.symbol()),
        "both.0".to_owned(),
    ])
}

/// The links in the place of a chain's `sum`, `product` or `reduce`, if that must wrap.
pub fn ending(rust_loop: &RustLoop, terminal: &Terminal) -> Option<Vec<String>> {
    let mut reductions = rust_loop.plan.reductions.iter();
    let reduction = reductions.find(|it| matches!(of(rust_loop, it), Some(Wrapped::Ending)))?;
    if &*terminal.link.name == "reduce" {
        let both = of_any_type(rust_loop, reduction.op, "a", "b");
        return Some(vec![format!(".reduce_with(|a, b| {both})")]);
    }
    let ty = terminal.result.as_deref().filter(|name| name.starts_with(char::is_lowercase))?;
    let to_values = match terminal.takes_references.filter(|_| !rust_loop.form.picks_references) {
        Some(false) => None,
        Some(true) => Some(".copied()"),
        None => Some(".map(|item| item.to_owned())"),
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
