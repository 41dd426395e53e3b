//! Says which role would remove each dependence that a run has seen.

use looplens_ir::{Name, ReductionOp, Storage, ValueType, VariableId};
use looplens_symbolic::VisibleVariable;
use looplens_symbolic::program::Var;

use super::locate::{Located, locate};
use super::watch::{holder, named_in_unseen_code};
use super::{Explanation, ObservedDependence, ObservedPrivate, Remedy};
use crate::judge::Judge;
use crate::reason::Reason;
use crate::roles::{Reduction, ReductionTarget, Role};
use crate::traced::{TracedLoop, is_local};

/// `reasons` are those that the judge has found.
pub(super) fn explain(
    judge: &Judge,
    reasons: &[Reason],
    observed: &[ObservedDependence],
) -> Vec<Explanation> {
    let located: Vec<_> = observed.iter().map(|it| locate(&judge.traced, it)).collect();
    // A variable has one role, so it must remove all of its dependences or none.
    let observed_role = |owner: &VisibleVariable| {
        let own = located.iter().filter(|it| it.owner.is_some_and(|it| it.var == owner.var));
        let private =
            observed_private(&judge.traced, owner, &Vec::from_iter(own.map(|it| it.observed)))?;
        Some(Remedy::Private { observed: Some(private) })
    };
    let explain = |found: &Located| Explanation {
        name: found.name.clone(),
        sites: found.ends.map(|end| Some(end?.1.at.site)),
        remedy: judged_role(judge, reasons, found).or_else(|| observed_role(found.owner?)),
    };
    located.iter().map(explain).collect()
}

/// The role that the analysis gave both ends, unless the run belies it.
fn judged_role(judge: &Judge, reasons: &[Reason], found: &Located) -> Option<Remedy> {
    let (Judge { traced, roles, conditions, .. }, observed) = (judge, found.observed);
    let is_counter =
        |name: &Name| traced.counter().is_some_and(|it| traced.variable(it).name == *name);
    let is_stepped = !reasons.iter().filter_map(Reason::variable).any(is_counter)
        && observed.ends.iter().all(|end| !end.writes || end.callee_line.is_none());
    if observed.variable.as_ref().is_some_and(is_counter) && is_stepped {
        return Some(Remedy::Counter);
    }
    let [Some((first, source)), Some((second, _))] = found.ends else { return None };
    let var = source.origin.or(holder(source));
    let is_it = |id: VariableId| Some(traced.var(id)) == var;
    match roles.shared_by(first, second)? {
        Role::Reduction(index) => {
            let reduction = &roles.reductions()[index];
            let is_in_doubt =
                traced.has_unseen_code() || !conditions.all().is_empty() || !reasons.is_empty();
            let is_belied = is_in_doubt && may_be_another_name(reduction, observed)
                || var.is_some_and(|var| is_handed_on(traced, var, reduction));
            (!is_belied).then_some(Remedy::Reduction(reduction.op))
        }
        Role::Private if roles.inductions().iter().any(|it| is_it(it.mention.variable)) => {
            Some(Remedy::Induction)
        }
        Role::Private if var == traced.counter() => is_stepped.then_some(Remedy::Counter),
        Role::Private => {
            let private = roles.privates().iter().find(|it| is_it(it.mention.variable))?;
            let (variable, has_unseen_code) = (traced.variable(var?), traced.has_unseen_code());
            // A compiler may load a scalar before it is needed, and a container reads its own capacity.
            let may_be_read_idly =
                variable.extents.is_empty() && (!has_unseen_code || private.copy_in);
            let is_in_reach = has_unseen_code && matches!(variable.storage, Storage::Static(_));
            (!is_in_reach && (may_be_read_idly || !observed.is_exposed))
                .then_some(Remedy::Private { observed: None })
        }
    }
}

/// A read that is no part of an update comes from another name on the same line.
fn may_be_another_name(reduction: &Reduction, observed: &ObservedDependence) -> bool {
    let always_writes =
        matches!(reduction.op, ReductionOp::Sum | ReductionOp::Product | ReductionOp::BitXor);
    let is_only_read = observed.is_consumed || !observed.ends[0].writes;
    !matches!(reduction.target, ReductionTarget::Variable(_)) && always_writes && is_only_read
}

/// The compiler can hand the running value to unseen code without reading it again.
fn is_handed_on(traced: &TracedLoop, var: Var, reduction: &Reduction) -> bool {
    named_in_unseen_code(traced.ir_loop).into_iter().any(|id| traced.var(id) == var)
        && traced.variable(var).ty == reduction.ty
}

/// The variable was scratch space in this run, and a clause could give each thread its own.
fn observed_private(
    traced: &TracedLoop,
    owner: &VisibleVariable,
    observed: &[&ObservedDependence],
) -> Option<ObservedPrivate> {
    let variable = traced.variable(owner.var);
    let ends = || observed.iter().flat_map(|dependence| &dependence.ends);
    let is_used_elsewhere = traced.has_unseen_code() || ends().any(|end| end.callee_line.is_some());
    let has_other_name = traced.trace.before.pointers().any(|it| *it.root.base() == owner.object)
        || traced.cx.program.usage().is_captured(owner.var)
        || !is_local(variable) && is_used_elsewhere;
    // An array that is written and never read is a result, even if nothing reads it later.
    let is_scratch = variable.ty != ValueType::Whole || ends().any(|end| !end.writes);
    // Handing its address to a call in the loop does not keep a variable alive here.
    let copy_out = traced.is_live_by_name(owner.var);
    let is_private = variable.is_copyable
        && is_scratch
        && !has_other_name
        && observed.iter().all(|it| !it.is_exposed && (!copy_out || it.is_rewritten));
    is_private.then(|| ObservedPrivate { name: variable.name.clone(), copy_out })
}
