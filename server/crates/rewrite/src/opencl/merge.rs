//! Lets one work-item do the work of four neighbours, with the old body left for the last few.

use std::sync::Arc;

use looplens_ir::kernel::{Function, StatementKind};
use looplens_opencl::{LaneGuard, MergePlan, Opening, WIDTH};
use looplens_source::{Edit, SourceFile, Span, apply_edits};

use super::SAME_LAUNCH;
use super::expression::Spelling;
use super::writer::{VectorWriter, fresh_name};
use crate::fix::{Fix, Title};

const SHRINK_LAUNCH: &str = "Divide the launch's global size in dimension 0 by 4, rounding up to a \
    multiple of the work-group size.";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LaunchSize {
    /// The later work-items find nothing to do.
    Unchanged,
    /// The kernel's own guard ends the work, so the host can start a quarter as many.
    Quartered,
}

pub fn merge_items(
    source: &Arc<SourceFile>,
    kernel: &Function,
    plan: &MergePlan,
    launch: LaunchSize,
) -> Fix {
    let [first, end, item] = ["first", "end", "item"].map(|name| fresh_name(source, name));
    let spelling = Spelling { source, shapes: &plan.shapes, item: first.clone() };
    let inner = kernel.body.list().first().map_or(kernel.body.span.start, |it| it.span.start);
    let mut out = VectorWriter::new(spelling, kernel.body.span.end - 1, inner);
    out.open("");
    let whole = if launch == LaunchSize::Unchanged {
        out.line(
            "/* Each work-item takes four elements. Those in the last three quarters get none. */",
        );
        out.line(format!(
            "const size_t {first} = {WIDTH} * get_global_id(0) - {} * get_global_offset(0);",
            WIDTH - 1
        ));
        out.line(format!("const size_t {end} = get_global_offset(0) + get_global_size(0);"));
        format!("if ({first} + {WIDTH} <= {end})")
    } else {
        out.line("/* Each work-item takes four elements, so launch a quarter as many. */");
        out.line(format!("const size_t {first} = {WIDTH} * get_global_id(0);"));
        String::new()
    };
    vector_body(&mut out, plan, &whole);
    let within =
        if launch == LaunchSize::Unchanged { format!(" && {item} < {end}") } else { String::new() };
    out.line(format!(
        "for (size_t {item} = {first}; {item} < {first} + {WIDTH}{within}; {item}++) "
    ));
    out.copy(&scalar_body(source, kernel, plan, &item), 1);
    out.close();

    let (action, remarks, risks, follow_up) = match launch {
        LaunchSize::Unchanged => (
            "Merge 4 work-items into one with vectors",
            vec![SAME_LAUNCH],
            plan.risks.clone(),
            None,
        ),
        LaunchSize::Quartered => (
            "Merge 4 work-items into one, for a launch a quarter of the size",
            Vec::new(),
            plan.risks.clone().with_smaller_launch(),
            Some(SHRINK_LAUNCH),
        ),
    };
    let title = Title { action: action.into(), remarks, risks };
    super::fix(source, Edit::replace(kernel.body.span, out.bytes), title, follow_up)
}

/// Nothing is stored until all four lanes have passed every guard.
fn vector_body(out: &mut VectorWriter, plan: &MergePlan, header: &str) {
    out.open(header);
    for step in &plan.opening {
        match step {
            Opening::Declaration(declaration) => out.statement(declaration),
            Opening::Guards(guards) => {
                let terms: Vec<_> = guards.iter().map(|guard| term(&out.spelling, guard)).collect();
                out.open(&format!("if ({})", terms.join(" && ")));
            }
        }
    }
    plan.work.iter().for_each(|statement| out.statement(statement));
    out.line("return;");
    let guards = plan.opening.iter().filter(|step| matches!(step, Opening::Guards(_)));
    (0..=guards.count()).for_each(|_| out.close());
}

fn term(spelling: &Spelling, guard: &LaneGuard) -> String {
    match guard {
        LaneGuard::Uniform { test, holds } => {
            format!("{}{}", if *holds { "" } else { "!" }, spelling.enclosed(test))
        }
        LaneGuard::First { index, comparison, bound } => {
            format!("{} {comparison} {}", spelling.scalar(index), spelling.scalar(bound))
        }
        LaneGuard::Last { index, comparison, bound } => {
            format!(
                "{} + {} {comparison} {}",
                spelling.scalar(index),
                WIDTH - 1,
                spelling.scalar(bound)
            )
        }
    }
}

/// The body as it was, as that of a loop over the work-items that were merged.
fn scalar_body(source: &SourceFile, kernel: &Function, plan: &MergePlan, item: &str) -> Vec<u8> {
    let start = kernel.body.span.start;
    let replace = |span: Span, text: &str| {
        Edit::replace(Span::new(span.start - start, span.end - start), text)
    };
    let mut edits = Vec::new();
    kernel.body.walk_expressions(&mut |expr| {
        edits.extend(plan.shapes.is_item(expr).then(|| replace(expr.span, item)))
    });
    kernel.body.walk(&mut |statement| {
        edits.extend(
            matches!(statement.kind, StatementKind::Return(_))
                .then(|| replace(statement.span, "continue;")),
        );
    });
    apply_edits(source.slice(kernel.body.span), &edits).expect("calls and returns do not overlap")
}
