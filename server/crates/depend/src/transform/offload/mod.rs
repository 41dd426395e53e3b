//! Offloading: which memory the device needs, and that the host leaves it alone meanwhile.

mod corners;
mod entry;
mod kernels;
mod mappings;
mod sections;
mod sides;

use std::ops::Range;

use looplens_ir::{Expr, Loop, Node, Statement, Storage, ValueType, Variable};
use looplens_symbolic::NoteKind;

use self::kernels::KernelCandidate;
use self::mappings::DeviceData;
use self::sides::Sides;
use super::legality::buffers::Swapped;
use super::legality::parts::loop_of;
use super::legality::{check_only_computes, keep_apart};
use crate::aliasing::{Apart, MayAliasPairs};
use crate::finding::Finding;
use crate::judge::Judge;
use crate::plan::{Kernel, Legality, Offload, Plan, Unproved};
use crate::stages::{effects, overruns};
use crate::traced::TracedLoop;

/// A loop with a plan is a kernel itself. Any other may be the region around those in its body.
pub(super) fn prove<'a>(
    traced: &mut TracedLoop<'_, '_, 'a>,
    findings: &[Finding<'a>],
) -> Legality<Offload<'a>> {
    let (ir_loop, events) = (traced.ir_loop, traced.trace.events.len());
    if let Some(own) = KernelCandidate::of(ir_loop, findings) {
        let judge = &mut Judge::new(traced.reborrow());
        let evidence = check_only_computes(judge)?;
        let (kernels, data, apart) = prove_kernels(judge, &[own], events)?;
        let plan = Plan::reordered(judge, evidence, apart);
        return Ok(data.into_offload(&judge.traced, plan, None, kernels));
    }
    let loops = ir_loop.parts.iter().filter_map(|part| loop_of(ir_loop, part));
    let candidates: Vec<_> =
        loops.filter_map(|inner| KernelCandidate::of(inner, findings)).collect();
    if candidates.is_empty() {
        return Err(findings[0].reasons[..].into());
    }
    let swapped = pointer_assignments(ir_loop).map_or(Ok(None), |it| Swapped::trace(traced, it))?;
    let Some(Swapped { exchange, trace, first_twin }) = swapped else {
        return prove_region(&mut Judge::new(traced.reborrow()), &candidates, events);
    };
    if let Some(member) = exchange.buffers.iter().find(|it| !it.holder.steps.is_empty()) {
        return Err(Unproved::SwapOfMember(member.name.clone()));
    }
    prove_region(&mut Judge::new(traced.with_trace(&trace)), &candidates, first_twin)
}

fn prove_region<'a>(
    judge: &mut Judge<'_, '_, 'a>,
    candidates: &[KernelCandidate<'_, 'a>],
    first_twin: usize,
) -> Legality<Offload<'a>> {
    for note in &judge.traced.trace.notes {
        if let NoteKind::Assumes(clause) = &note.kind {
            return Err(Unproved::Assumes(clause.clone()));
        }
    }
    // clang 14 does not find a lambda's captures among the data that a region has mapped.
    let home = judge.traced.cx.program.function(judge.traced.func).site;
    let used = judge.traced.trace.visible.iter().filter(|it| it.is_used_in_loop);
    let is_captured = |it: &&Variable| {
        it.storage == Storage::Automatic
            && matches!(it.ty, ValueType::Pointer(_) | ValueType::Whole)
            && !it.is_never_null
            && !home.span.encloses(it.site.span)
    };
    if let Some(captured) = used.map(|it| judge.traced.variable(it.var)).find(is_captured) {
        return Err(Unproved::CapturedInRegion(captured.name.clone()));
    }
    let evidence = effects::check_hosted(&judge.traced)?;
    let (kernels, data, apart) = prove_kernels(judge, candidates, first_twin)?;
    let plan = Plan::hosted(judge, evidence, apart);
    Ok(data.into_offload(&judge.traced, plan, Some(judge.traced.ir_loop), kernels))
}

/// The events from `first_twin` on stand for the odd steps of a region that swaps two buffers.
fn prove_kernels<'a>(
    judge: &mut Judge<'_, '_, 'a>,
    candidates: &[KernelCandidate<'_, 'a>],
    first_twin: usize,
) -> Legality<(Vec<Kernel<'a>>, DeviceData, Apart)> {
    // A device copies the rows that the subscripts name.
    if let Some(overrun) = overruns::find(&mut judge.traced).first() {
        return Err(Unproved::LeavesRow(judge.traced.source_access(overrun)));
    }
    let levels = candidates.iter().map(|it| it.enter(judge)).collect::<Legality<Vec<_>>>()?;
    let sides = Sides::sort(judge, &levels, first_twin)?;
    let is_resident = !std::ptr::eq(levels[0].ir_loop, judge.traced.ir_loop);
    let mut may_alias = MayAliasPairs::default();
    let data = DeviceData::map(judge, &sides.device, is_resident, &mut may_alias)?;
    levels.iter().try_for_each(|level| data.check_pointers(judge, level))?;
    sides.check_host(&judge.traced, &mut may_alias)?;
    let kernels =
        candidates.iter().zip(&levels).map(|(it, level)| it.prove(judge, level, first_twin));
    Ok((kernels.collect::<Legality<_>>()?, data, keep_apart(judge, may_alias)?))
}

/// From the first statement of the body that declares or sets a pointer to the last.
fn pointer_assignments(ir_loop: &Loop) -> Option<Range<usize>> {
    let sets_pointer = |statement: &Statement| {
        let mut found = false;
        Node::Statement(statement).walk(&mut |node| {
            found |= matches!(node, Node::Statement(Statement::Assign { target, .. })
                if matches!(target.ty, ValueType::Pointer(_)))
        });
        // As in `swap(&a, &b)`.
        found |= matches!(statement, Statement::Call(call)
            if matches!(call.arguments[..], [Expr::AddressOf(_), Expr::AddressOf(_)]));
        found && !matches!(statement, Statement::Loop(inner) if inner.counter.is_some())
    };
    let (first, last) =
        (ir_loop.body.iter().position(sets_pointer)?, ir_loop.body.iter().rposition(sets_pointer)?);
    let declared =
        ir_loop.body[..first].iter().rev().take_while(|it| matches!(it, Statement::Declare(_)));
    Some(first - declared.count()..last + 1)
}

/// Gives a loop that is the only kernel of the loop around it that loop's proof, which moves the
/// data once, if that rests on no more.
pub(crate) fn share_regions(findings: &mut [Finding]) {
    let unchecked =
        |offload: &Offload| offload.plan.conditions.iter().filter(|it| it.guards.is_none()).count();
    for outer in 0..findings.len() {
        let Some(Ok(offload)) = &findings[outer].transforms.offload else { continue };
        let (Some(_), [kernel]) = (offload.region, &offload.kernels[..]) else { continue };
        let inner = findings.iter().position(|it| std::ptr::eq(it.ir_loop, kernel.ir_loop));
        let offload = offload.clone();
        if let Some(Some(Ok(own))) = inner.map(|inner| &mut findings[inner].transforms.offload)
            && unchecked(own) >= unchecked(&offload)
        {
            *own = offload;
        }
    }
}
