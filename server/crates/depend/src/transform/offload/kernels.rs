//! The loops that a device runs, proved independent in terms of where their data is mapped.

use looplens_ir::{BinaryOp, Expr, Loop, Node, ValueType, VariableId};
use looplens_symbolic::{Constraint, Poly};

use crate::aliasing::MayAliasPairs;
use crate::conditions::Claim;
use crate::finding::Finding;
use crate::judge::Judge;
use crate::plan::{Kernel, Legality, Plan, Unproved};
use crate::roles::ReductionTarget;
use crate::traced::TracedLoop;
use crate::transform::legality::level::Level;
use crate::transform::legality::order::{MayDepend, Reversal, accesses, positive};
use crate::transform::legality::parts::perfect_nest;

/// More loops than these are not shared out as one.
const MAX_COLLAPSED: usize = 3;
/// IEEE 754 fixes the results of these.
const EXACT: [&str; 7] = ["abs", "ceil", "copysign", "fabs", "floor", "sqrt", "trunc"];

/// A loop with a plan, which a device may be able to run.
pub(super) struct KernelCandidate<'f, 'a> {
    ir_loop: &'a Loop,
    plan: &'f Plan,
    /// Those of the loops within it are among them.
    findings: &'f [Finding<'a>],
}

impl<'f, 'a> KernelCandidate<'f, 'a> {
    pub fn of(ir_loop: &'a Loop, findings: &'f [Finding<'a>]) -> Option<Self> {
        let finding = findings.iter().find(|it| std::ptr::eq(it.ir_loop, ir_loop))?;
        Some(Self { ir_loop, plan: finding.plan.as_ref()?, findings })
    }

    /// Gives the kernel's own variables their roles, and finds its level in the trace.
    pub fn enter<'t>(&self, judge: &mut Judge<'t, '_, 'a>) -> Legality<Level<'t, 'a>> {
        let level = Level::new(&judge.traced, self.ir_loop)?;
        level.privatize_counter(judge);
        let Judge { traced, roles, .. } = judge;
        for id in self.variables_with_roles()? {
            let named = traced.trace.visible.iter().find(|named| named.id == id);
            let Some(storage) = named.and_then(|named| traced.storage(named)) else { continue };
            roles.mark_private(
                level.events.clone().filter(|at| storage.encloses(&traced.event(*at).location)),
            );
        }
        let is_mixed = self.ir_loop.counter.as_ref().is_some_and(|counter| {
            matches!((&counter.variable.ty, &counter.compared_as),
                (ValueType::Int(own), ValueType::Int(compared)) if own.wraps && !own.signed && compared.signed)
        });
        match is_mixed && !std::ptr::eq(self.ir_loop, traced.ir_loop) {
            true => Err(Unproved::MixedSigns(self.ir_loop.site)),
            false => Ok(level),
        }
    }

    /// The kernel's plan holds under the conditions of this judge, so it needs none of its own.
    pub fn prove(
        &self,
        judge: &mut Judge<'_, '_, 'a>,
        level: &Level,
        first_twin: usize,
    ) -> Legality<Kernel<'a>> {
        let traced = &judge.traced;
        let is_inside = |at: usize| at < first_twin && level.has_in_body(traced, traced.event(at));
        let inside = accesses(judge, |at| is_inside(at).then_some(()))?;
        // Arrays that could overlap are told apart by their mapped ranges.
        let dependences = MayDepend::among(judge, &inside, &mut MayAliasPairs::default());
        let is_in_region = !std::ptr::eq(self.ir_loop, traced.ir_loop);
        let mut enclosing =
            Vec::from_iter(is_in_region.then(|| Constraint::Zero(traced.iteration_gap())));
        if !self.plan.conditions.is_empty() {
            let carried = [carried_by(traced, level, &enclosing)];
            if let Some(dependence) = dependences.iter().find(|it| !it.is_kept(judge, &carried)) {
                return Err(Unproved::CarriedByKernel(dependence.describe(&judge.traced)));
            }
        }
        enclosing.push(Constraint::Zero(level.gap(&judge.traced)));
        let (mut depth, mut count) = (1, level.last.plus(1));
        let mut most = greatest_count(&judge.traced, level);
        for inner in perfect_nest(self.ir_loop).into_iter().take(MAX_COLLAPSED).skip(1) {
            let Some(inner) = self.joinable(judge, level, inner) else { break };
            let carried = carried_by(&judge.traced, &inner, &enclosing);
            if !dependences.iter().all(|it| it.is_always_kept(judge, &carried)) {
                break;
            }
            let can_be_tested = |it: &Poly| {
                !judge.traced.varies(it)
                    && judge.traced.name_int(it, &mut Some(Vec::new())).is_some()
            };
            let Some(joined) = count.times(&inner.last.plus(1)).filter(can_be_tested) else {
                break;
            };
            enclosing.push(Constraint::Zero(inner.gap(&judge.traced)));
            (depth, count) = (depth + 1, joined);
            most = most.max(greatest_count(&judge.traced, &inner));
        }
        if (depth > 1 || self.plan.count_may_overflow) && most < i64::MAX.into() {
            let Judge { traced, conditions, .. } = judge;
            conditions.require_at_most(traced, &count, &most.into(), Some(Claim::CounterFits));
        }
        let mut plan = self.plan.clone();
        plan.conditions.clear();
        Ok(Kernel { ir_loop: self.ir_loop, plan, depth })
    }

    /// The inner loop, if its header and its roles allow it to be shared out with the kernel's.
    fn joinable<'t>(
        &self,
        judge: &Judge<'t, '_, 'a>,
        kernel: &Level,
        inner: &'a Loop,
    ) -> Option<Level<'t, 'a>> {
        let Judge { traced, roles, .. } = judge;
        let (inner, level) = (Self::of(inner, self.findings)?, Level::new(traced, inner).ok()?);
        let with_roles = self.variables_with_roles().ok()?;
        let is_fixed = |poly: &&_| traced.cx.symbols.poly_born(poly) < kernel.pass.start;
        let reads_own = |at: &usize| !traced.event(*at).writes && roles.has(*at);
        let is_plain = [&level.first, &level.last, &level.step].iter().all(is_fixed)
            && !self.plan.counter_is_live
            && inner.plan.step.is_some()
            && !level.header.iter().any(reads_own)
            && !level.header_may_fault(traced)
            && inner.plan.conditions.iter().all(|it| it.guards.is_some() && !it.needs_original)
            && self.plan.privates.iter().all(|private| !private.copy_in)
            && inner.variables_with_roles().ok()?.iter().all(|id| with_roles.contains(id))
            && self.plan.has_reductions_of(inner.plan);
        is_plain.then_some(level)
    }

    /// The variables that a clause names.
    fn variables_with_roles(&self) -> Legality<Vec<VariableId>> {
        let plan = self.plan;
        if let Some(stream) = plan.random_streams.first() {
            return Err(Unproved::DrawsOnDevice(stream.function.clone()));
        }
        if let Some(induction) = plan.inductions.first() {
            return Err(Unproved::InductionOnDevice(induction.mention.name.clone()));
        }
        if let Some(private) = plan.privates.iter().find(|private| private.copy_out) {
            return Err(Unproved::LivePrivateOnDevice(private.mention.name.clone()));
        }
        let reduced = plan.reductions.iter().map(|reduction| match reduction.target {
            ReductionTarget::Variable(id) => Ok(id),
            _ => Err(Unproved::ReductionOnDevice(reduction.name.clone())),
        });
        reduced.chain(plan.privates.iter().map(|private| Ok(private.mention.variable))).collect()
    }
}

/// gcc counts the iterations of a kernel in the widest type of its counters.
fn greatest_count(traced: &TracedLoop, level: &Level) -> i128 {
    match traced.variable(level.counter).ty {
        ValueType::Int(int) => (1 << (int.bits.min(64) - 1)) - 1,
        _ => i64::MAX.into(),
    }
}

/// A device's compiler fuses a product with a sum, and its library is not the host's.
pub(super) fn may_round_differently(traced: &TracedLoop, kernel: &Loop) -> bool {
    let mut found = false;
    let mut look = |node| match node {
        Node::Expr(Expr::Binary(BinaryOp::Multiply, ValueType::Float { .. }, ..)) => found = true,
        Node::Expr(Expr::Pure(name, ValueType::Float { .. } | ValueType::Whole, _)) => {
            found |= !EXACT.iter().any(|exact| name.starts_with(exact))
        }
        _ => {}
    };
    Node::walk_iteration(kernel, &mut look);
    let program = traced.cx.program;
    for callee in program.calls().reached_from(program, traced.func, kernel) {
        Node::walk_block(program.body(callee), &mut look);
    }
    found
}

/// The sink is in a later iteration of `level`, and `enclosing` holds of the loops around that.
fn carried_by(traced: &TracedLoop, level: &Level, enclosing: &[Constraint]) -> Reversal {
    Reversal::any([enclosing, &[positive(&level.gap(traced))]].concat())
}
