//! Proves that neighbouring work-items, or the iterations of a loop, can run in lock step, as the
//! lanes of a vector.
//!
//! ```c
//! int i = get_global_id(0);       // consecutive: one more in each lane
//! if (i < n)                      // a guard, which all lanes pass if the last one does
//!     y[i] = a * x[i] + y[i];     // a is uniform, and x[i] and y[i] are vectors
//! ```
//!
//! Every expression has a vector form, and `y` is used only at the index at which it is written. So
//! the plan opens with the declaration and the guard, and its work is the assignment. `x[2 * i]`
//! or `y[i - 1]` would be an obstacle.
//!
//! Work-items that pass no barrier have no order, so lock step is one of the ways in which they may
//! run already. A loop's iterations do have one, so its arrays must not overlap.

use looplens_depend::{Risk, Risks};
use looplens_ir::kernel::{
    Expr, ExprKind, Function, Loop, Module, NumberKind, Statement, StatementKind,
};

use crate::lock_step::{LockStep, Separation};
use crate::shape::{LaneShape, Obstacle, Shapes, is_float, is_index};
use crate::wording;

#[derive(Debug)]
pub struct MergePlan<'a> {
    pub shapes: Shapes<'a>,
    /// All up to the last guard.
    pub opening: Vec<Opening<'a>>,
    pub work: &'a [Statement],
    /// A guard, and not the size of the launch, says where the elements end.
    pub is_bounded: bool,
    pub risks: Risks,
}

#[derive(Debug)]
pub enum Opening<'a> {
    /// A statement that only sets variables.
    Declaration(&'a Statement),
    Guards(Vec<LaneGuard<'a>>),
}

/// One term of a test that work-items must pass to do anything.
#[derive(Debug)]
pub enum LaneGuard<'a> {
    /// It is the same for all, and must come out as `holds`.
    Uniform { test: &'a Expr, holds: bool },
    /// `index comparison bound`, to be tested in the first lane.
    First { index: &'a Expr, comparison: &'static str, bound: &'a Expr },
    /// The same, to be tested in the last.
    Last { index: &'a Expr, comparison: &'static str, bound: &'a Expr },
}

#[derive(Debug)]
pub struct LoopPlan<'a> {
    pub shapes: Shapes<'a>,
    pub repeated: &'a Loop,
    /// The loop's test, as `counter comparison bound`.
    pub test: (&'a Expr, &'static str, &'a Expr),
    /// The targets of the sums, each once.
    pub sums: Vec<&'a Expr>,
    /// Their addresses can be computed before the loop, if it runs.
    pub separations: Vec<Separation<'a>>,
    pub risks: Risks,
}

pub fn plan_merge<'a>(module: &'a Module, kernel: &'a Function) -> Result<MergePlan<'a>, Obstacle> {
    let mut is_called = false;
    for function in &module.functions {
        function.body.walk_expressions(&mut |expr| {
            is_called |= expr.kind == ExprKind::Call(kernel.name.clone())
        });
    }
    if is_called {
        return Err(Obstacle::whole(wording::CALLED_BY_KERNEL));
    }
    let shapes = Shapes::new(module, &kernel.body, None);
    let (mut opening, mut work) = (Vec::new(), kernel.body.list());
    // What the work-items that fail a guard do instead, which they will do one at a time.
    let mut edges = Vec::new();
    let declares = |statement: &&Statement| match &statement.kind {
        StatementKind::Evaluate(Expr { kind: ExprKind::Assign(_), operands, .. }) => {
            operands[0].variable().is_some()
        }
        other => matches!(other, StatementKind::Declare(_)),
    };
    while let (declarations, [next, rest @ ..]) =
        work.split_at(work.iter().take_while(declares).count())
        && let StatementKind::If { condition, then, otherwise } = &next.kind
        && let leaves = matches!(then.list(), [Statement { kind: StatementKind::Return(None), .. }])
        && if leaves { otherwise.is_none() } else { rest.is_empty() }
        && (otherwise.is_none() || !shapes.has(condition, LaneShape::Uniform))
    {
        edges.extend(otherwise.as_deref());
        opening.extend(declarations.iter().map(Opening::Declaration));
        opening.push(Opening::Guards(guards(&shapes, condition, !leaves)?));
        work = if leaves { rest } else { then.list() };
    }
    let mut check = LockStep::new(&shapes);
    for statement in declarations(&opening).chain(work).chain(edges.iter().copied()) {
        check.statement(statement)?;
    }
    check.arrays(kernel)?;
    if !check.accesses.iter().any(|(_, writes)| *writes) {
        return Err(Obstacle::whole(wording::WRITES_NO_ARRAY));
    }
    let changes_rounding = calls_approximations(&shapes, &kernel.body);
    let is_bounded = edges.is_empty() && is_bounded(&shapes, &opening, &kernel.body);
    let risks = changes_rounding.then_some(Risk::VectorBuiltIns).into_iter().collect();
    Ok(MergePlan { shapes, opening, work, is_bounded, risks })
}

fn declarations<'a>(opening: &[Opening<'a>]) -> impl Iterator<Item = &'a Statement> {
    opening
        .iter()
        .filter_map(|step| if let Opening::Declaration(it) = step { Some(*it) } else { None })
}

/// A guard on the work-item's own number says where the elements end.
fn is_bounded(shapes: &Shapes, opening: &[Opening], body: &Statement) -> bool {
    let mut needs_the_launch = false;
    body.walk_expressions(&mut |expr| {
        needs_the_launch |= expr.kind == ExprKind::Call("get_global_size".into())
    });
    for declaration in declarations(opening) {
        declaration
            .walk_expressions(&mut |expr| needs_the_launch |= expr.kind == ExprKind::Element);
    }
    let is_bound = |guard: &LaneGuard| matches!(guard, LaneGuard::Last { index, .. } if shapes.is_plain_item(index));
    !needs_the_launch
        && opening
            .iter()
            .any(|step| matches!(step, Opening::Guards(all) if all.iter().any(is_bound)))
}

pub fn plan_loop<'a>(
    module: &'a Module,
    kernel: &'a Function,
    statement: &'a Statement,
) -> Result<LoopPlan<'a>, Obstacle> {
    let not_counted = Obstacle::whole(wording::NOT_COUNTED);
    let StatementKind::Loop(repeated) = &statement.kind else { return Err(not_counted) };
    let (test, counter) = counting(repeated).ok_or(not_counted)?;
    let shapes = Shapes::new(module, &repeated.body, Some(counter));
    let mut check = LockStep::new(&shapes);
    check.uniform(test.2, wording::MOVING_BOUND)?;
    check.statement(&repeated.body)?;
    let separations = check.arrays(kernel)?;
    let mut elements = separations.iter().flat_map(|it| it.elements);
    if let Some(late) = elements.find(|it| !is_addressed_early(&shapes, it, &repeated.body)) {
        return Err(Obstacle::at(late.span, wording::LATE_ADDRESS));
    }
    check.sums_stand_alone(test.2, &repeated.body)?;
    let (sums, accesses) = (check.sums, check.accesses);
    if !accesses.iter().any(|(access, _)| shapes.has(access, LaneShape::Vector)) {
        return Err(Obstacle::whole(wording::WALKS_NO_ARRAY));
    }
    let changes_rounding =
        calls_approximations(&shapes, &repeated.body) || sums.iter().any(|sum| is_float(sum));
    let risks = changes_rounding.then_some(Risk::VectorArithmetic).into_iter().collect();
    Ok(LoopPlan { shapes, repeated, test, sums, separations, risks })
}

/// Whatever the element's address is computed from, the first iteration computes too.
fn is_addressed_early(shapes: &Shapes, element: &Expr, body: &Statement) -> bool {
    let (mut pending, mut may_fault) = (Vec::from_iter(&element.operands), false);
    while let Some(part) = pending.pop() {
        may_fault |= matches!(part.kind, ExprKind::Element | ExprKind::Binary("/" | "%"));
        pending.extend(&part.operands);
        if let Some(variable) = part.variable().filter(|it| shapes.own.contains(it)) {
            let Some(value) = shapes.first_value(variable) else { return false };
            pending.push(value);
        }
    }
    let mut branches = false;
    body.walk(&mut |it| {
        branches |= matches!(it.kind, StatementKind::If { .. } | StatementKind::Loop(_))
    });
    body.walk_expressions(&mut |it| {
        branches |= matches!(it.kind, ExprKind::Select | ExprKind::Binary("&&" | "||"))
    });
    !(may_fault && branches)
}

fn counting(repeated: &Loop) -> Option<((&Expr, &'static str, &Expr), usize)> {
    let (test, step) = (repeated.condition.as_ref()?.bare(), repeated.step.as_ref()?);
    let (ExprKind::Binary(comparison @ ("<" | "<=")), [counter, bound]) =
        (&test.kind, &test.operands[..])
    else {
        return None;
    };
    let steps_by_one = step.kind == ExprKind::Assign(Some("+"))
        && step.operands[0].is_same(counter)
        && step.operands.get(1).is_none_or(|amount| amount.constant() == Some(1));
    (repeated.is_for && steps_by_one && counter.ty.number().is_some_and(is_index))
        .then_some(((counter, *comparison, bound), counter.variable()?))
}

fn calls_approximations(shapes: &Shapes, region: &Statement) -> bool {
    let mut found = false;
    region.walk_expressions(&mut |expr| found |= shapes.is_approximate(expr));
    found
}

/// The terms of a condition that must come out as `holds`.
fn guards<'a>(
    shapes: &Shapes,
    condition: &'a Expr,
    holds: bool,
) -> Result<Vec<LaneGuard<'a>>, Obstacle> {
    let test = condition.bare();
    if shapes.has(test, LaneShape::Uniform) {
        return Ok(vec![LaneGuard::Uniform { test, holds }]);
    }
    let uneven = Obstacle::at(test.span, wording::DIVERGENT_GUARD);
    let (ExprKind::Binary(operator), [left, right]) = (&test.kind, &test.operands[..]) else {
        return Err(uneven);
    };
    if *operator == if holds { "&&" } else { "||" } {
        let mut all = guards(shapes, left, holds)?;
        all.extend(guards(shapes, right, holds)?);
        return Ok(all);
    }
    // Each comparison stands two places from its mirror, and opposite its negation.
    const ORDER: [&str; 4] = ["<", "<=", ">", ">="];
    let mut at = ORDER.iter().position(|known| known == operator).ok_or(uneven)?;
    at = if holds { at } else { 3 - at };
    let (index, bound, at) = match (shapes.of(left)?, shapes.of(right)?) {
        (LaneShape::Consecutive, LaneShape::Uniform) => (left, right, at),
        (LaneShape::Uniform, LaneShape::Consecutive) => (right, left, at ^ 2),
        _ => return Err(uneven),
    };
    if is_float(bound) {
        return Err(uneven);
    }
    let comparison = ORDER[at];
    // An index that is compared without a sign may have wrapped round in its first lane.
    let is_signed =
        |expr: &Expr| expr.ty.number().is_some_and(|number| number.kind == NumberKind::Signed);
    let is_plain = (is_signed(index) && is_signed(bound)) || shapes.is_plain_item(index);
    let first = LaneGuard::First { index, comparison, bound };
    let last = LaneGuard::Last { index, comparison, bound };
    Ok(match (at < 2, is_plain) {
        (true, true) => vec![last],
        (false, true) => vec![first],
        (_, false) => vec![first, last],
    })
}
