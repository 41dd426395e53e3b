//! Bounds the depth of a recursion, by a parameter that each round moves towards a limit.
//!
//! ```text
//! trace(ray, depth):  if depth >= 8 { return }; shade(hit, depth)
//! shade(hit, level):  trace(bounce, level + 1)
//! ```
//!
//! The measure is `depth`, which `shade` knows as `level`. No round of calls avoids both the step
//! of `+ 1` and the test `depth < 8`. The loop calls `trace(ray, 0)`, so there are at most 9 rounds.

use looplens_ir::{
    BinaryOp, Call, Comparison, Expr, Node, Place, Statement, Storage, ValueType, VariableId,
};
use looplens_symbolic::program::{Func, Program};
use rustc_hash::FxHashMap;

use crate::traced::TracedLoop;

/// One of the parameters of each function.
type Positions = FxHashMap<Func, usize>;

/// Euclid's algorithm takes no more rounds on 128 bits, and halving takes fewer.
const SHRINKING_ROUNDS: u64 = 190;

/// Bounds the variables and the callers that one value is followed through.
const MAX_STEPS: u32 = 8;

/// The least and the greatest value.
type Interval = (i128, i128);

/// What a call makes of the measure.
#[derive(Clone, Copy, PartialEq)]
enum Step {
    Same,
    Add(i128),
    /// It gets nearer to zero by a factor, if it is at least this large.
    Shrink(i128),
}

/// A call, with the comparisons that hold where it is made.
struct GuardedCall<'a> {
    caller: Func,
    callee: Func,
    call: &'a Call,
    guards: Vec<(&'a Expr, Comparison, &'a Expr)>,
}

pub(super) struct Recursion<'r, 'a> {
    program: &'r Program<'a>,
    home: Func,
    cycle: &'r [Func],
    /// Those of the loop and of all that the loop reaches.
    calls: Vec<GuardedCall<'a>>,
    /// The values of the variables that never change, by unit.
    constants: FxHashMap<(u32, VariableId), &'a Expr>,
    /// The first values and the bounds of the counters that only their loops step, by unit.
    counters: FxHashMap<(u32, VariableId), [&'a Expr; 2]>,
}

impl<'r, 'a> Recursion<'r, 'a> {
    pub fn new(traced: &'r TracedLoop<'_, '_, 'a>, reached: &[Func], cycle: &'r [Func]) -> Self {
        let (program, home) = (traced.cx.program, traced.func);
        let (calls, constants, counters) = Default::default();
        let mut recursion = Self { program, home, cycle, calls, constants, counters };
        for func in reached.iter().copied().filter(|it| *it != home).chain([home]) {
            recursion.read(func, program.body(func), &mut Vec::new());
        }
        if !reached.contains(&home) {
            let mut repeated = Vec::new();
            Node::walk_iteration(traced.ir_loop, &mut |node| {
                if let Node::Statement(Statement::Call(call)) = node {
                    repeated.push(std::ptr::from_ref(call));
                }
            });
            recursion
                .calls
                .retain(|at| at.caller != home || repeated.contains(&std::ptr::from_ref(at.call)));
        }
        recursion
    }

    /// The most rounds that can lie on one stack.
    pub fn depth(&self) -> Option<u64> {
        let count = self.program.function(self.cycle[0]).parameters.len();
        (0..count).filter_map(|position| self.depth_by(position)).min()
    }

    fn read(
        &mut self,
        func: Func,
        block: &'a [Statement],
        guards: &mut Vec<(&'a Expr, Comparison, &'a Expr)>,
    ) {
        let outer = guards.len();
        for statement in block {
            match statement {
                Statement::Call(call)
                    if let Some(callee) = self.program.callee(func.unit, call.callee) =>
                {
                    self.calls.push(GuardedCall {
                        caller: func,
                        callee,
                        call,
                        guards: guards.clone(),
                    });
                }
                Statement::Assign { target, value, .. }
                    if let Place::Variable(id) = target.place =>
                {
                    let is_constant = self.program.unit(func.unit).variable(id).is_constant;
                    self.constants.extend(is_constant.then_some(((func.unit, id), value)));
                }
                Statement::If { condition, then, otherwise } => {
                    for (holds, branch) in [(true, then), (false, otherwise)] {
                        let known = guards.len();
                        comparisons(condition, holds, guards);
                        self.read(func, branch, guards);
                        guards.truncate(known);
                    }
                    if ends_in_jump(then) {
                        comparisons(condition, false, guards);
                    }
                }
                Statement::Loop(inner) => {
                    if let (Some(counter), [.., Statement::Assign { target, value, .. }]) =
                        (&inner.counter, &inner.setup[..])
                        && let Place::Variable(id) = counter.variable.place
                        && *target == counter.variable
                        && self.program.unit(func.unit).variable(id).storage == Storage::Temporary
                    {
                        self.counters.insert((func.unit, id), [value, &counter.bound]);
                    }
                    for part in [&inner.setup, &inner.test, &inner.body, &inner.latch] {
                        self.read(func, part, guards);
                    }
                }
                Statement::Labelled(_, inner) | Statement::Synchronized(inner) => {
                    self.read(func, inner, guards)
                }
                _ => {}
            }
        }
        guards.truncate(outer);
    }

    /// The value behind the variables that never change.
    fn resolve(&self, func: Func, mut expr: &'a Expr) -> &'a Expr {
        for _ in 0..MAX_STEPS {
            let Some(value) = loaded(expr).and_then(|id| self.constants.get(&(func.unit, id)))
            else {
                break;
            };
            expr = value;
        }
        expr
    }

    /// The position of the parameter that the expression is, if that never changes.
    fn parameter(&self, func: Func, expr: &'a Expr) -> Option<usize> {
        let id = loaded(self.resolve(func, expr))?;
        let position = self.program.function(func).parameters.iter().position(|it| *it == id);
        position.filter(|_| self.program.unit(func.unit).variable(id).is_constant)
    }

    fn step(&self, at: &GuardedCall<'a>, measure: usize, argument: &'a Expr) -> Option<Step> {
        let position = |expr| self.parameter(at.caller, expr);
        let Expr::Binary(op, ValueType::Int(int), left, right) = self.resolve(at.caller, argument)
        else {
            return (position(argument) == Some(measure)).then_some(Step::Same);
        };
        if *op == BinaryOp::Remainder && position(right) == Some(measure) {
            // In Euclid's algorithm the divisor is the next dividend.
            let next = at.call.arguments.get(position(left)?)?;
            return (at.caller == at.callee && position(next) == Some(measure))
                .then_some(Step::Shrink(0));
        }
        position(left).filter(|it| *it == measure && !int.wraps)?;
        match (op, self.resolve(at.caller, right)) {
            (BinaryOp::Add, Expr::Int(amount @ 1..)) => Some(Step::Add(*amount)),
            (BinaryOp::Subtract, Expr::Int(amount @ 1..)) => Some(Step::Add(-amount)),
            (BinaryOp::Divide, Expr::Int(2..)) | (BinaryOp::ShiftRight, Expr::Int(1..)) => {
                Some(Step::Shrink(1))
            }
            // The upper half of a slice.
            (BinaryOp::Subtract, Expr::Binary(BinaryOp::Divide, _, whole, parts)) => {
                (position(whole) == Some(measure) && **parts == Expr::Int(2))
                    .then_some(Step::Shrink(2))
            }
            _ => None,
        }
    }

    /// The position of the measure in each function of the cycle, and the step of each call in it.
    fn follow(&self, position: usize) -> Option<(Positions, Vec<(&GuardedCall<'a>, Step)>)> {
        let (mut measures, mut steps) =
            (FxHashMap::from_iter([(self.cycle[0], position)]), Vec::new());
        let mut pending = vec![self.cycle[0]];
        while let Some(func) = pending.pop() {
            for at in
                self.calls.iter().filter(|it| it.caller == func && self.cycle.contains(&it.callee))
            {
                let known = measures.get(&at.callee).copied();
                let arguments = at.call.arguments.iter().enumerate();
                let mut candidates =
                    arguments.filter(|(next, _)| known.is_none_or(|it| it == *next));
                let (next, step) = candidates
                    .find_map(|(next, it)| Some((next, self.step(at, measures[&func], it)?)))?;
                pending.extend(measures.insert(at.callee, next).is_none().then_some(at.callee));
                steps.push((at, step));
            }
        }
        Some((measures, steps))
    }

    fn depth_by(&self, position: usize) -> Option<u64> {
        let (measures, steps) = self.follow(position)?;
        let has_round = |test: &dyn Fn(&GuardedCall<'a>, Step) -> bool| {
            has_cycle(
                steps
                    .iter()
                    .filter(|(at, step)| test(at, *step))
                    .map(|(at, _)| (at.caller, at.callee))
                    .collect(),
            )
        };
        if has_round(&|_, step| step == Step::Same) {
            return None;
        }
        let moving = || steps.iter().map(|it| it.1).filter(|step| *step != Step::Same);
        let allowed = |at: &GuardedCall<'a>, start| self.allowed(at, measures[&at.caller], start);
        if moving().all(|step| matches!(step, Step::Shrink(_))) {
            let is_large = |(at, step): &(&GuardedCall<'a>, Step)| match step {
                Step::Shrink(least @ 1..) => allowed(at, None).0 >= *least,
                _ => true,
            };
            return steps.iter().all(is_large).then_some(SHRINKING_ROUNDS);
        }
        let rises = moving().all(|step| matches!(step, Step::Add(1..)));
        (rises || moving().all(|step| matches!(step, Step::Add(..0)))).then_some(())?;
        let start = self.start(&measures)?;
        // Only steps of one are sure to meet a limit that is tested for equality.
        let meets = self.cycle.len() == 1 && moving().all(|it| matches!(it, Step::Add(1 | -1)));
        let span = |at: &GuardedCall<'a>| {
            let (least, greatest) = allowed(at, meets.then_some(start));
            if rises { greatest.saturating_sub(start.0) } else { start.1.saturating_sub(least) }
        };
        // The least span that no round can avoid.
        let mut spans = Vec::from_iter(steps.iter().map(|(at, _)| span(at)));
        spans.sort_unstable();
        let span = spans.into_iter().find(|most| !has_round(&|at, _| span(at) > *most))?;
        u64::try_from(span.max(0).saturating_add(2)).ok()
    }

    /// The values with which the cycle is entered.
    fn start(&self, measures: &FxHashMap<Func, usize>) -> Option<Interval> {
        let enters =
            |it: &&GuardedCall| self.cycle.contains(&it.callee) && !self.cycle.contains(&it.caller);
        let mut entries =
            Vec::from_iter(self.calls.iter().filter(enters).map(|at| {
                self.interval(at.caller, at.call.arguments.get(measures[&at.callee])?, 0)
            }));
        if self.cycle.contains(&self.home) {
            entries.push(self.range_of_type(self.home, measures[&self.home]));
        }
        entries.into_iter().reduce(|a, b| Some(hull(a?, b?)))?
    }

    fn range_of_type(&self, func: Func, position: usize) -> Option<Interval> {
        let id = *self.program.function(func).parameters.get(position)?;
        range(&self.program.unit(func.unit).variable(id).ty)
    }

    /// What the guards of a call leave of the measure. Given where it starts, it cannot pass a value
    /// that they exclude.
    fn allowed(&self, at: &GuardedCall<'a>, measure: usize, start: Option<Interval>) -> Interval {
        let whole = self.range_of_type(at.caller, measure);
        let (mut least, mut greatest) = whole.unwrap_or((i128::MIN, i128::MAX));
        let both_ways =
            at.guards.iter().flat_map(|&(a, how, b)| [(a, how, b), (b, how.mirrored(), a)]);
        for (_, how, limit) in
            both_ways.filter(|it| self.parameter(at.caller, it.0) == Some(measure))
        {
            let Expr::Int(limit) = *self.resolve(at.caller, limit) else { continue };
            let (first, last) = start.unwrap_or((least, greatest));
            match how {
                Comparison::Less => greatest = greatest.min(limit - 1),
                Comparison::LessOrEqual => greatest = greatest.min(limit),
                Comparison::Greater => least = least.max(limit + 1),
                Comparison::GreaterOrEqual => least = least.max(limit),
                Comparison::NotEqual if limit <= first.max(least) => least = least.max(limit + 1),
                Comparison::NotEqual if limit >= last => greatest = greatest.min(limit - 1),
                Comparison::NotEqual | Comparison::Equal => {}
            }
        }
        (least, greatest)
    }

    fn interval(&self, func: Func, expr: &'a Expr, steps: u32) -> Option<Interval> {
        let of = |expr| self.interval(func, expr, steps + 1).filter(|_| steps < MAX_STEPS);
        let within = |ty, found: Option<Interval>| {
            let whole = range(ty)?;
            Some(found.filter(|it| hull(*it, whole) == whole).unwrap_or(whole))
        };
        match self.resolve(func, expr) {
            _ if steps > MAX_STEPS => None,
            Expr::Int(known) => Some((*known, *known)),
            Expr::Convert(_, to, operand) => within(to, of(operand)),
            Expr::Binary(op, ty, left, right) => {
                within(ty, of(left).zip(of(right)).and_then(|(a, b)| apply(*op, a, b)))
            }
            load @ Expr::Load(access) => {
                let found = match loaded(load).and_then(|id| self.counters.get(&(func.unit, id))) {
                    Some([first, bound]) => of(first).zip(of(bound)).map(|(a, b)| (a.0, b.1)),
                    None => self.parameter(func, load).and_then(|it| self.passed(func, it, steps)),
                };
                within(&access.ty, found)
            }
            _ => None,
        }
    }

    /// What the loop's own code passes. The callers of the loop's function may pass anything.
    fn passed(&self, func: Func, position: usize, steps: u32) -> Option<Interval> {
        let calls = self.calls.iter().filter(|it| it.callee == func && func != self.home);
        let each =
            calls.map(|at| self.interval(at.caller, at.call.arguments.get(position)?, steps + 2));
        each.reduce(|a, b| Some(hull(a?, b?)))?
    }
}

fn loaded(expr: &Expr) -> Option<VariableId> {
    let Expr::Load(access) = expr else { return None };
    if let Place::Variable(id) = access.place { Some(id) } else { None }
}

fn range(ty: &ValueType) -> Option<Interval> {
    if let ValueType::Int(int) = ty { Some(int.range()) } else { None }
}

fn hull(a: Interval, b: Interval) -> Interval {
    (a.0.min(b.0), a.1.max(b.1))
}

fn apply(op: BinaryOp, a: Interval, b: Interval) -> Option<Interval> {
    match op {
        BinaryOp::Add => a.0.checked_add(b.0).zip(a.1.checked_add(b.1)),
        BinaryOp::Subtract => a.0.checked_sub(b.1).zip(a.1.checked_sub(b.0)),
        BinaryOp::Remainder if b.0 > 0 => Some((a.0.clamp(-b.1, 0), b.1 - 1)),
        BinaryOp::BitAnd if b.0 >= 0 => Some((0, b.1)),
        BinaryOp::Min => Some((a.0.min(b.0), a.1.min(b.1))),
        _ => None,
    }
}

/// Control cannot fall out of its end.
fn ends_in_jump(block: &[Statement]) -> bool {
    block.iter().any(|statement| matches!(statement, Statement::Jump(..)))
}

/// Adds the comparisons that follow if the condition holds, or if it fails.
fn comparisons<'a>(
    condition: &'a Expr,
    holds: bool,
    found: &mut Vec<(&'a Expr, Comparison, &'a Expr)>,
) {
    use Comparison::{Equal, Greater, GreaterOrEqual, Less, LessOrEqual, NotEqual};
    match (condition, holds) {
        (Expr::Not(inner), _) => comparisons(inner, !holds, found),
        (Expr::Binary(BinaryOp::And, _, a, b), true)
        | (Expr::Binary(BinaryOp::Or, _, a, b), false) => {
            comparisons(a, holds, found);
            comparisons(b, holds, found);
        }
        (Expr::Compare(how, ValueType::Int(_), a, b), _) => {
            let opposite = match how {
                Less => GreaterOrEqual,
                LessOrEqual => Greater,
                Greater => LessOrEqual,
                GreaterOrEqual => Less,
                Equal => NotEqual,
                NotEqual => Equal,
            };
            found.push((a, if holds { *how } else { opposite }, b));
        }
        _ => {}
    }
}

fn has_cycle(mut edges: Vec<(Func, Func)>) -> bool {
    loop {
        let callers = Vec::from_iter(edges.iter().map(|edge| edge.0));
        edges.retain(|(_, callee)| callers.contains(callee));
        if edges.len() == callers.len() {
            return !edges.is_empty();
        }
    }
}
