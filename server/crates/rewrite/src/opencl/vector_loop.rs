//! Puts a vector loop before a work-item's own loop, which is left to do the last few iterations.

use std::sync::Arc;

use looplens_ir::kernel::{Expr, NumberKind, StatementKind};
use looplens_opencl::{LaneShape, LoopPlan, Separation, WIDTH};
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
    let guards = open_guards(&mut out, source, plan);
    let test = test(&out.spelling, plan, WIDTH - 1);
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
    (0..guards).for_each(|_| out.close());
    out.line("for (; ");
    let rest = repeated.condition.as_ref().map_or(span.start, |condition| condition.span.start);
    out.copy(source.slice(Span::new(rest, span.end)), 1);
    out.close();

    let action =
        format!("Run the loop at line {} on vectors of {WIDTH}", source.position(span.start).line);
    let title = Title { action, remarks: vec![super::SAME_LAUNCH], risks: plan.risks.clone() };
    Ok(super::fix(source, Edit::replace(span, out.bytes), title, None))
}

/// The loop's test, for the lane that is so many after the first.
fn test(spelling: &Spelling, plan: &LoopPlan, lane: u8) -> String {
    let (counter, comparison, bound) = plan.test;
    let ahead = if lane == 0 { String::new() } else { format!(" + {lane}") };
    format!("{}{ahead} {comparison} {}", spelling.scalar(counter), spelling.scalar(bound))
}

/// Opens a block for each thing that must hold for the vector loop to be entered, and counts them.
fn open_guards(out: &mut VectorWriter, source: &SourceFile, plan: &LoopPlan) -> usize {
    let (counter, comparison, bound) = plan.test;
    // A negative counter that is compared without a sign fails the test, where its last lane passes.
    let is_signed =
        |expr: &Expr| expr.ty.number().is_some_and(|number| number.kind == NumberKind::Signed);
    let has_no_sign = !(is_signed(counter) && is_signed(bound));
    let adds_to_element = plan.sums.iter().any(|sum| sum.variable().is_none());
    if !has_no_sign && !adds_to_element && plan.separations.is_empty() {
        return 0;
    }
    out.open(&format!("if ({})", test(&out.spelling, plan, 0)));
    if plan.separations.is_empty() {
        return 1;
    }
    let (count, last) = (fresh_name(source, "count"), if comparison == "<" { "" } else { " + 1" });
    let [from, to] = [counter, bound].map(|it| out.spelling.enclosed(it));
    out.line("/* Use vectors only if no iteration writes what another uses. */");
    out.line(format!("const size_t {count} = {to} - {from}{last};"));
    let (mut stretches, mut tests) = (Vec::new(), Vec::new());
    for Separation { elements, may_coincide } in &plan.separations {
        let [[a, a_end], [b, b_end]] = elements.map(|it| stretch(out, &mut stretches, it, &count));
        let same = if *may_coincide { format!("{a} == {b} || ") } else { String::new() };
        tests.push(format!("{same}{a_end} <= {b} || {b_end} <= {a}"));
    }
    out.open(&match &tests[..] {
        [only] => format!("if ({only})"),
        _ => format!("if (({}))", tests.join(") && (")),
    });
    2
}

/// The names of the addresses between which the loop uses an element. They are declared unless
/// they are `known`. `count` is the number of iterations.
fn stretch<'a>(
    out: &mut VectorWriter,
    known: &mut Vec<(&'a Expr, [String; 2])>,
    element: &'a Expr,
    count: &str,
) -> [String; 2] {
    if let Some((_, names)) = known.iter().find(|(it, _)| it.is_same(element)) {
        return names.clone();
    }
    let (spelling, array) = (&out.spelling, &element.operands[0]);
    let earlier = known.iter().filter(|(it, _)| it.operands[0].is_same(array)).count();
    let number = if earlier == 0 { String::new() } else { (earlier + 1).to_string() };
    let name = spelling.scalar(array.bare());
    let names =
        ["start", "end"].map(|it| fresh_name(spelling.source, &format!("{name}_{it}{number}")));
    let ([start, end], first) = (&names, spelling.before_the_lanes(element));
    let times =
        if spelling.shape(element) == LaneShape::Uniform { "" } else { &format!("{count} * ") };
    out.line(format!(
        "const size_t {start} = (size_t)&{first}, {end} = {start} + {times}sizeof *{name};"
    ));
    known.push((element, names.clone()));
    names
}
