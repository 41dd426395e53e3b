//! `omp target`: runs loops on a device, with the memory that they use mapped to it.

mod device_code;
mod maps;

use std::sync::Arc;

use looplens_depend::{Finding, Kernel, Offload};
use looplens_ir::syntax::c_family::Header;
use looplens_ir::{FunctionId, Unit};
use looplens_source::SourceFile;

use super::body::directive_before;
use super::draft::Draft;
use super::layout::{LINE_WIDTH, pragma};
use super::subject::Subject;
use super::{guard, header, layout, preamble, reduction, refuse, sharing};
use crate::nest::c_family::{Counted, check_directives};
use crate::nest::proved;
use crate::{Fix, FixKind, Refusal};

const KERNEL: &str = "target teams distribute parallel for";
const PURPOSE: &str = "Use the device";

pub fn offload(source: &Arc<SourceFile>, unit: &Unit, finding: &Finding) -> Result<Fix, Refusal> {
    if let Ok(subject) = Subject::new(source, unit, finding) {
        check_header(&subject)?;
    }
    let proof = proved(&finding.transforms.offload)?;
    let outermost = proof.region.unwrap_or(finding.ir_loop);
    let subject = Subject::with_plan(source, unit, finding.function, outermost, &proof.plan)?;
    subject.check_that_a_region_fits()?;
    check_directives(&subject, &[subject.span()])?;
    let mut draft = match proof.region {
        Some(_) => region(&subject, finding.function, proof)?,
        None => kernel(&subject, finding.function, &proof.kernels[0])?,
    };
    guard::add(&subject, &mut draft);
    draft.needs_original |= !draft.tests.is_empty();
    let action = match proof.region {
        Some(region) => {
            format!("Offload, with the data kept on the device across line {}", region.site.line)
        }
        None => "Offload with omp target".to_owned(),
    };
    let title = super::titled(&action, &subject, &draft);
    maps::add(&subject, &mut draft, proof)?;
    let edits = [preamble::edits(&subject, &draft), layout::edits(&subject, &draft)?].concat();
    Ok(Fix::new(FixKind::Offload, title, source, edits))
}

/// The pragma of one kernel, without the maps of its arrays.
fn kernel(around: &Subject, function: FunctionId, kernel: &Kernel) -> Result<Draft, Refusal> {
    let subject =
        Subject::with_plan(around.source, around.unit, function, kernel.ir_loop, &kernel.plan)?;
    subject.check_that_a_pragma_fits()?;
    check_header(&subject)?;
    device_code::check(&subject)?;
    let mut draft = Draft::of(Some(KERNEL), PURPOSE);
    let nest = std::iter::successors(Some(kernel.ir_loop), |outer| {
        outer.body.iter().find_map(|statement| match statement {
            looplens_ir::Statement::Loop(inner) => Some(&**inner),
            _ => None,
        })
    });
    let joined = nest.take(kernel.depth).map_while(|it| Counted::new(&subject, it).ok());
    let joined: Vec<_> = joined.collect();
    if let [_, .., last] = &joined[..]
        && check_directives(&subject, &[last.form.body.span]).is_ok()
    {
        draft.clauses.push(format!("collapse({})", joined.len()));
    }
    header::make_canonical(&subject, &mut draft)?;
    if let Some(counter) = subject.counter().filter(|_| draft.copies_out) {
        draft.list("map(tofrom: ", &subject.unit.variable(counter).name);
    }
    sharing::add(&subject, &mut draft, |_| true)?;
    for reduced in &kernel.plan.reductions {
        reduction::add(&subject, &mut draft, reduced)?;
        draft.list("map(tofrom: ", &reduced.name);
    }
    Ok(draft)
}

/// `target data` on the enclosing loop, and a pragma on each kernel.
fn region(subject: &Subject, function: FunctionId, proof: &Offload) -> Result<Draft, Refusal> {
    let mut draft = Draft::of(Some("target data"), PURPOSE);
    if proof.mappings.is_empty() {
        return refuse("its loops use no array that could stay on a device");
    }
    for found in &proof.kernels {
        let (own, span) = (kernel(subject, function, found)?, found.ir_loop.site.span);
        if !own.prologue.is_empty() || !own.tests.is_empty() {
            let line = found.ir_loop.site.line;
            return refuse(format!(
                "the loop on line {line} needs code before it. Declare its counter in its header, and step it by a constant"
            ));
        }
        let source = subject.source;
        let margin = String::from_utf8_lossy(source.indentation(span.start)) + "    ";
        let lines = pragma(KERNEL, &own.clauses, LINE_WIDTH.saturating_sub(margin.len()));
        let lines = lines.replace('\n', &format!("{}{margin}", source.line_end(span.start)));
        draft.edits.push(directive_before(subject, span, &lines));
    }
    Ok(draft)
}

fn check_header(subject: &Subject) -> Result<(), Refusal> {
    let line = subject.repeated.site.line;
    match subject.form.header {
        Header::Canonical(_) => Ok(()),
        _ => refuse(format!(
            "the header on line {line} must be of the form `for (i = a; i < b; i++)`"
        )),
    }
}
