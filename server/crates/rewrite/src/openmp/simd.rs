//! `omp simd`, which lets the compiler run neighbouring iterations in the lanes of a vector.

use std::sync::Arc;

use looplens_depend::{Finding, Plan, ReductionTarget};
use looplens_ir::syntax::c_family::Header;
use looplens_ir::{Effect, Statement, Unit, ValueType};
use looplens_source::SourceFile;

use super::draft::Draft;
use super::subject::Subject;
use super::{body, guard, header, layout, preamble, reduction, refuse, sharing};
use crate::nest::c_family::check_directives;
use crate::nest::proved;
use crate::stack::walk_with_callees;
use crate::{Fix, FixKind, Refusal};

pub fn vectorize(source: &Arc<SourceFile>, unit: &Unit, finding: &Finding) -> Result<Fix, Refusal> {
    let vectors = proved(&finding.transforms.simd)?;
    let plan = &vectors.plan;
    let subject = Subject::with_plan(source, unit, finding.function, finding.ir_loop, plan)?;
    subject.check_that_a_pragma_fits()?;
    check_body(&subject)?;
    let mut draft = Draft::of(Some("simd"), "Use vectors");
    guard::add(&subject, &mut draft);
    header::make_canonical(&subject, &mut draft)?;
    // The counter of a `simd` loop keeps its last value with no clause.
    draft.clauses.clear();
    add_privates(&subject, &mut draft)?;
    for reduction in &plan.reductions {
        reduction::add(&subject, &mut draft, reduction)?;
    }
    draft.clauses.extend(vectors.safelen.map(|lanes| format!("safelen({lanes})")));
    draft.needs_original |= !draft.tests.is_empty();
    body::extend(&subject, &mut draft)?;
    if draft.has_atomics {
        return refuse("the lanes of a vector cannot share an update");
    }

    let edits = [preamble::edits(&subject, &draft), layout::edits(&subject, &draft)?].concat();
    let lanes = vectors.safelen.map(|lanes| format!(", {lanes} iterations at most"));
    let action = format!("Vectorize with omp simd{}", lanes.unwrap_or_default());
    Ok(Fix::new(FixKind::Simd, super::titled(&action, &subject, &draft), source, edits))
}

fn check_body(subject: &Subject) -> Result<(), Refusal> {
    let plan = subject.plan;
    if let Some(stream) = plan.random_streams.first() {
        return refuse(format!("{} draws one number at a time", stream.function));
    }
    if let Some(many) =
        plan.reductions.iter().find(|it| matches!(it.target, ReductionTarget::Elements { .. }))
    {
        return refuse(format!("two lanes could update one element of {}", many.name));
    }
    let is_pointer = subject.counter().is_some_and(|id| {
        let counter = subject.unit.variable(id);
        matches!(counter.ty, ValueType::Pointer(_)) && !subject.is_built_in(counter)
    });
    if is_pointer || matches!(subject.form.header, Header::Range { .. }) {
        return refuse("gcc takes no iterator for `omp simd`. Use an index");
    }
    let mut has_threads = false;
    walk_with_callees(subject.unit, subject.repeated, |statement| {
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
    check_directives(subject, &[subject.span()])
}

/// `simd` has no `firstprivate`, so a copy must be set in each iteration before it is read.
fn add_privates(subject: &Subject, draft: &mut Draft) -> Result<(), Refusal> {
    let plan = subject.plan;
    for private in &plan.privates {
        let (variable, name) =
            (subject.unit.variable(private.mention.variable), &private.mention.name);
        let is_plain = variable.ty != ValueType::Whole
            || variable.bytes.is_some() && subject.is_built_in(variable);
        if !is_plain || private.copy_in && !(private.copy_out && private.is_always_set) {
            return refuse(format!("each lane needs its own {name}. Declare it in the loop"));
        }
        draft.list(if private.copy_out { "lastprivate(" } else { "private(" }, name);
    }
    let keeps_values = plan.privates.iter().any(|it| it.copy_out);
    if keeps_values && may_not_run(plan) {
        // After a loop that does not run, `lastprivate` may store a copy that nothing has set.
        let runs = crate::nest::c_family::Counted::new(subject, subject.repeated)?.runs()?;
        if plan.hoists_start {
            return refuse("the loop's start must be computed twice. Put it in a variable");
        }
        draft.require(runs, "there is work to do");
    }
    sharing::add(subject, draft, |id| plan.inductions.iter().any(|it| it.mention.variable == id))
}

fn may_not_run(plan: &Plan) -> bool {
    plan.trip_count.is_none_or(|trips| trips == 0)
}
