//! Puts a vector loop before a work-item's own loop, which is left to do the last few iterations.

use std::sync::Arc;

use looplens_ir::kernel::{Expr, NumberKind, StatementKind};
use looplens_opencl::{LoopPlan, WIDTH};
use looplens_source::c_text::{Token, tokens};
use looplens_source::{Edit, SourceFile, Span};

use super::expression::{Spelling, number, vector_type};
use super::writer::{VectorWriter, fresh_name};
use crate::fix::{Fix, Refusal, Title};

/// `span` is the loop's.
pub fn vectorize_loop(
    source: &Arc<SourceFile>,
    span: Span,
    plan: &LoopPlan,
) -> Result<Fix, Refusal> {
    if tokens(&source.bytes()[..span.start])
        .last()
        .is_some_and(|(token, _)| token == Token::Directive)
    {
        return Err(Refusal("the loop has a pragma".into()));
    }
    let (repeated, counter) = (plan.repeated, plan.test.0);
    let spelling = Spelling { source, shapes: &plan.shapes, item: String::new() };
    let inner = repeated.body.list().first().map_or(span.start, |it| it.span.start);
    let mut out = VectorWriter::new(spelling, span.start, inner);
    let name = |(at, sum): (usize, &Expr)| match sum.variable() {
        Some(id) => format!("{}{WIDTH}", plan.shapes.module.variables[id].name),
        None => format!("partial{at}"),
    };
    out.sums = plan
        .sums
        .iter()
        .enumerate()
        .map(|(at, sum)| (*sum, fresh_name(source, &name((at, sum)))))
        .collect();

    out.open("");
    if let Some(setup) = &repeated.setup {
        let end: &[u8] = if matches!(setup.kind, StatementKind::Declare(_)) { b"" } else { b";" };
        out.line([out.text(setup.span), end].concat());
    }
    let (test, conditions) = tests(&out.spelling, plan);
    if let Some(conditions) = &conditions {
        out.open(&format!("if ({conditions})"));
    }
    for (sum, name) in out.sums.clone() {
        out.line(format!("{} {name} = 0;", vector_type(number(&sum.ty))));
    }
    out.block(
        &format!("for (; {test}; {} += {WIDTH})", out.spelling.scalar(counter)),
        &repeated.body,
    );
    for (sum, name) in out.sums.clone() {
        out.line(format!(
            "{} += {name}.s0 + {name}.s1 + {name}.s2 + {name}.s3;",
            out.spelling.scalar(sum)
        ));
    }
    conditions.iter().for_each(|_| out.close());
    out.line("for (; ");
    let rest = repeated.condition.as_ref().map_or(span.start, |condition| condition.span.start);
    out.copy(source.slice(Span::new(rest, span.end)), 1);
    out.close();

    let action =
        format!("Run the loop at line {} on vectors of {WIDTH}", source.position(span.start).line);
    let title = Title { action, remarks: vec![super::SAME_LAUNCH], risks: plan.risks.clone() };
    Ok(super::fix(source, Edit::replace(span, out.bytes), title, None))
}

/// The vector loop's test, and what must hold for that loop to be entered at all.
fn tests(spelling: &Spelling, plan: &LoopPlan) -> (String, Option<String>) {
    let (counter, comparison, bound) = plan.test;
    let test = |lane: &str| {
        format!("{}{lane} {comparison} {}", spelling.scalar(counter), spelling.scalar(bound))
    };
    let last = test(&format!(" + {}", WIDTH - 1));
    let name = |id: usize| &plan.shapes.module.variables[id].name;
    let address = |id| format!("(size_t){}", name(id));
    let mut conditions: Vec<_> =
        plan.distinct.iter().map(|(a, b)| format!("{} != {}", address(*a), address(*b))).collect();
    // A negative counter that is compared without a sign fails the test, where its last lane passes.
    let is_signed =
        |expr: &Expr| expr.ty.number().is_some_and(|number| number.kind == NumberKind::Signed);
    let has_no_sign = !(is_signed(counter) && is_signed(bound));
    if has_no_sign || plan.sums.iter().any(|sum| sum.variable().is_none()) {
        conditions.push(test(""));
    }
    (last, (!conditions.is_empty()).then(|| conditions.join(" && ")))
}
