//! `omp simd`, which lets the compiler run neighbouring iterations in the lanes of a vector.

use std::sync::Arc;

use looplens_depend::{Finding, ReductionTarget};
use looplens_ir::syntax::c_family::Header;
use looplens_ir::{Effect, Statement, Unit, ValueType};
use looplens_source::SourceFile;

use super::clauses::{reduction, sharing};
use super::header;
use crate::c_family::c_loop::CLoop;
use crate::c_family::canonical_loop::CanonicalLoop;
use crate::c_family::draft::Draft;
use crate::c_family::{body, guard, layout};
use crate::callees::walk_with_callees;
use crate::fix::{Fix, FixKind, Refusal, proved, refuse};

pub fn vectorize(source: &Arc<SourceFile>, unit: &Unit, finding: &Finding) -> Result<Fix, Refusal> {
    let vectors = proved(&finding.transforms.simd)?;
    let plan = &vectors.plan;
    let c_loop = CLoop::with_plan(source, unit, finding.function, finding.ir_loop, plan)?;
    c_loop.check_that_a_pragma_fits()?;
    check_body(&c_loop)?;
    let mut draft = Draft::of(Some("simd"), "Use vectors");
    guard::add(&c_loop, &mut draft);
    header::make_canonical(&c_loop, &mut draft)?;
    // The counter of a `simd` loop keeps its last value with no clause.
    draft.clauses.retain(|it| !it.starts_with("lastprivate("));
    add_privates(&c_loop, &mut draft)?;
    for reduction in &plan.reductions {
        reduction::add(&c_loop, &mut draft, reduction)?;
    }
    draft.clauses.extend(vectors.safelen.map(|lanes| format!("safelen({lanes})")));
    draft.needs_original |= !draft.tests.is_empty();
    body::extend(&c_loop, &mut draft)?;
    if draft.has_atomics {
        return refuse("the lanes of a vector cannot share an update");
    }

    let edits = layout::edits(&c_loop, &draft)?;
    let lanes = vectors.safelen.map(|lanes| format!(", {lanes} iterations at most"));
    let action = format!("Vectorize with omp simd{}", lanes.unwrap_or_default());
    Ok(Fix::new(FixKind::Simd, draft.title(&c_loop, action), source, edits))
}

fn check_body(c_loop: &CLoop) -> Result<(), Refusal> {
    let plan = c_loop.plan;
    if let Some(stream) = plan.random_streams.first() {
        return refuse(format!("{} draws one number at a time", stream.function));
    }
    if let Some(many) =
        plan.reductions.iter().find(|it| matches!(it.target, ReductionTarget::Elements { .. }))
    {
        return refuse(format!("two lanes could update one element of {}", many.name));
    }
    let is_pointer = c_loop.counter().is_some_and(|id| {
        let counter = c_loop.unit.variable(id);
        matches!(counter.ty, ValueType::Pointer(_)) && !c_loop.is_built_in(id)
    });
    if is_pointer || matches!(c_loop.form.header, Header::Range { .. }) {
        return refuse("gcc takes no iterator for `omp simd`. Use an index");
    }
    let mut has_threads = false;
    walk_with_callees(c_loop.unit, c_loop.ir_loop, |statement| {
        has_threads |= match statement {
            Statement::Loop(inner) => inner.directive.is_some(),
            other => {
                matches!(other, Statement::Synchronized(_) | Statement::Effect(Effect::Region, _))
            }
        }
    });
    if has_threads {
        return refuse("no other OpenMP construct may stand in a `simd` loop");
    }
    c_loop.check_directives(&[c_loop.span()])
}

/// `simd` has no `firstprivate`, so a copy must be set in each iteration before it is read.
fn add_privates(c_loop: &CLoop, draft: &mut Draft) -> Result<(), Refusal> {
    let plan = c_loop.plan;
    for private in &plan.privates {
        let (variable, name) =
            (c_loop.unit.variable(private.mention.variable), &private.mention.name);
        let is_plain = variable.ty != ValueType::Whole
            || variable.bytes.is_some() && c_loop.is_built_in(private.mention.variable);
        if !is_plain || private.copy_in && !(private.copy_out && private.is_always_set) {
            return refuse(format!("each lane needs its own {name}. Declare it in the loop"));
        }
        draft.list(if private.copy_out { "lastprivate(" } else { "private(" }, name);
    }
    let keeps_values = plan.privates.iter().any(|it| it.copy_out);
    if keeps_values && plan.may_not_run() {
        // After a loop that does not run, `lastprivate` may store a copy that nothing has set.
        let runs = CanonicalLoop::new(c_loop, c_loop.ir_loop)?.runs()?;
        if plan.hoists_start {
            return refuse("the loop's start must be computed twice. Put it in a variable");
        }
        draft.require(runs, "there is work to do");
    }
    sharing::add(c_loop, draft, |id| plan.inductions.iter().any(|it| it.mention.variable == id))
}
