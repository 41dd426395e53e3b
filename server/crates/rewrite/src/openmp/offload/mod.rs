//! `omp target`: runs loops on a device, with the memory that they use mapped to it.

mod device_code;
mod maps;

use std::sync::Arc;

use looplens_depend::{Finding, Kernel, Offload};
use looplens_ir::syntax::c_family::Header;
use looplens_ir::{FunctionId, Storage, Unit, Variable, VariableId};
use looplens_source::c_text::{occurrences, tokens};
use looplens_source::{Edit, SourceFile, Span};

use super::clauses::{reduction, sharing};
use super::header;
use crate::c_family::body::directive_before;
use crate::c_family::c_loop::CLoop;
use crate::c_family::canonical_loop::CanonicalLoop;
use crate::c_family::draft::Draft;
use crate::c_family::lines::{LINE_WIDTH, pragma};
use crate::c_family::{guard, layout};
use crate::fix::{Fix, FixKind, Refusal, proved, refuse};

const KERNEL: &str = "target teams distribute parallel for";
const PURPOSE: &str = "Use the device";

pub fn offload(source: &Arc<SourceFile>, unit: &Unit, finding: &Finding) -> Result<Fix, Refusal> {
    if let Ok(c_loop) = CLoop::new(source, unit, finding) {
        check_header(&c_loop)?;
    }
    let proof = proved(&finding.transforms.offload)?;
    let outermost = proof.region.unwrap_or(finding.ir_loop);
    let c_loop = CLoop::with_plan(source, unit, finding.function, outermost, &proof.plan)?;
    c_loop.check_that_a_region_fits()?;
    c_loop.check_directives(&[c_loop.span()])?;
    let mut draft = match proof.region {
        Some(_) => region(&c_loop, finding.function, proof)?,
        None => kernel(&c_loop, finding.function, &proof.kernels[0])?,
    };
    guard::add(&c_loop, &mut draft);
    draft.needs_original |= !draft.tests.is_empty();
    let action = match proof.region {
        Some(region) => {
            format!("Offload, with the data kept on the device across line {}", region.site.line)
        }
        None => "Offload with omp target".to_owned(),
    };
    let mut title = draft.title(&c_loop, action);
    title.risks = title.risks.into_iter().chain(proof.risks()).collect();
    maps::add(&c_loop, &mut draft, proof)?;
    let edits = layout::edits(&c_loop, &draft)?;
    Ok(Fix::new(FixKind::Offload, title, source, edits))
}

/// The pragma of one kernel, without the maps of its arrays.
fn kernel(around: &CLoop, function: FunctionId, kernel: &Kernel) -> Result<Draft, Refusal> {
    let c_loop =
        CLoop::with_plan(around.source, around.unit, function, kernel.ir_loop, &kernel.plan)?;
    c_loop.check_that_a_pragma_fits()?;
    check_header(&c_loop)?;
    device_code::check(&c_loop)?;
    let mut draft = Draft::of(Some(KERNEL), PURPOSE);
    let nest = std::iter::successors(Some(kernel.ir_loop), |outer| {
        outer.body.iter().find_map(|statement| match statement {
            looplens_ir::Statement::Loop(inner) => Some(&**inner),
            _ => None,
        })
    });
    let joined = nest.take(kernel.depth).map_while(|it| CanonicalLoop::new(&c_loop, it).ok());
    let joined: Vec<_> = joined.collect();
    if let [_, .., last] = &joined[..]
        && c_loop.check_directives(&[last.form.body.span]).is_ok()
    {
        draft.clauses.push(format!("collapse({})", joined.len()));
    }
    header::make_canonical(&c_loop, &mut draft)?;
    if let Some(counter) = c_loop.counter().filter(|_| draft.copies_out) {
        map_back(&c_loop, &mut draft, counter)?;
    }
    sharing::add(&c_loop, &mut draft, |_| true)?;
    for reduced in &kernel.plan.reductions {
        reduction::add(&c_loop, &mut draft, reduced)?;
        reduced.variable().map_or(Ok(()), |id| map_back(&c_loop, &mut draft, id))?;
    }
    Ok(draft)
}

fn map_back(c_loop: &CLoop, draft: &mut Draft, id: VariableId) -> Result<(), Refusal> {
    let Variable { name, site, storage, .. } = c_loop.unit.variable(id);
    let function = c_loop.function_span();
    if *storage == Storage::Automatic && c_loop.form.is_cpp && !function.encloses(site.span) {
        return refuse(format!(
            "a device does not give {name} back to a lambda. Use a local of the lambda"
        ));
    }
    let earlier = c_loop.source.bytes().get(function.start..site.span.start).unwrap_or_default();
    let declaration = earlier.rsplit(|byte| b";{".contains(byte)).next().unwrap_or_default();
    if occurrences(declaration, "register").next().is_some() {
        return refuse(format!("{name} needs an address to be mapped. Remove its `register`"));
    }
    draft.list("map(tofrom: ", name);
    Ok(())
}

/// `target data` on the enclosing loop, and a pragma on each kernel.
fn region(c_loop: &CLoop, function: FunctionId, proof: &Offload) -> Result<Draft, Refusal> {
    let mut draft = Draft::of(Some("target data"), PURPOSE);
    if proof.mappings.is_empty() {
        return refuse("its loops use no array that could stay on a device");
    }
    if proof.needs_first_test {
        test_first(c_loop, &mut draft)?;
    }
    for found in &proof.kernels {
        let (own, span) = (kernel(c_loop, function, found)?, found.ir_loop.site.span);
        if !own.prologue.is_empty() || !own.tests.is_empty() {
            let line = found.ir_loop.site.line;
            return refuse(format!(
                "the loop on line {line} needs code before it. Declare its counter in its header, and step it by a constant"
            ));
        }
        let source = c_loop.source;
        let margin = String::from_utf8_lossy(source.indentation(span.start)) + "    ";
        let lines = pragma(KERNEL, &own.clauses, LINE_WIDTH.saturating_sub(margin.len()));
        let lines = lines.replace('\n', &format!("{}{margin}", source.line_end(span.start)));
        draft.edits.push(directive_before(c_loop, span, &lines));
    }
    Ok(draft)
}

/// Passes the loop over if its condition fails at first. The start of a `for` moves before that test.
fn test_first(c_loop: &CLoop, draft: &mut Draft) -> Result<(), Refusal> {
    let (source, start) = (c_loop.source, c_loop.span().start);
    let header = source.slice(Span::new(start, c_loop.editable(&c_loop.form.body)?.start));
    let all =
        Vec::from_iter(tokens(header).map(|(_, it)| Span::new(start + it.start, start + it.end)));
    let parts = match &all[..] {
        [keyword, _, inside @ .., _] if matches!(source.slice(*keyword), b"for" | b"while") => {
            Vec::from_iter(inside.split(|it| source.slice(*it) == b";"))
        }
        _ => Vec::new(),
    };
    let span = |part: &[Span]| Some(Span::new(part.first()?.start, part.last()?.end));
    let (setup, condition) = match parts[..] {
        [condition] => (None, span(condition)),
        [setup, condition, _] => (span(setup), span(condition)),
        _ => (None, None),
    };
    let Some(condition) = condition else {
        return refuse(
            "the loop's condition must be tested before the data is copied, and cannot be repeated",
        );
    };
    draft.runs_if = Some(source.text(condition).into_owned());
    if let Some(setup) = setup {
        draft.prologue.push(format!("{};", source.text(setup)));
        draft.edits.push(Edit::replace(setup, ""));
        draft.needs_scope = true;
    }
    Ok(())
}

fn check_header(c_loop: &CLoop) -> Result<(), Refusal> {
    let line = c_loop.ir_loop.site.line;
    match c_loop.form.header {
        Header::Canonical(_) => Ok(()),
        _ => refuse(format!(
            "the header on line {line} must be of the form `for (i = a; i < b; i++)`"
        )),
    }
}
