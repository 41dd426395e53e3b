//! Gives each iteration its own element or row of every array that the loop writes by index.

mod counter_range;
mod output;
mod piece;

use looplens_ir::syntax::rust::VariableUse;
use looplens_source::Span;

use self::counter_range::CounterRange;
use self::output::{Dropped, Subscripting, WrittenArray};
use super::captures::leading_path;
use super::draft::ClosureDraft;
use crate::fix::{Refusal, refuse};
use crate::rayon::code::{overlap, range_of_usize, variables};

/// Sets the draft's pipeline. It changes nothing if it fails.
pub(super) fn divide(draft: &mut ClosureDraft, wants_positions: bool) -> Result<(), Refusal> {
    let rust_loop = draft.rust_loop;
    let mut written: Vec<&VariableUse> = Vec::new();
    for used in &draft.unexplained {
        written.extend((!written.iter().any(|known| known.path == used.path)).then_some(*used));
    }
    let needs_positions = wants_positions || !written.is_empty();
    let parallel = rust_loop.parallel(rust_loop.chain, needs_positions)?;
    if needs_positions {
        parallel.need_positions(if written.is_empty() { "enumerate" } else { "zip" })?;
    }
    let Some(first) = written.first() else {
        draft.pipeline = rust_loop.sized(parallel);
        return Ok(());
    };
    let Some(mut values) = CounterRange::of(draft) else {
        return refuse(format!("{} can be divided only along a plain range or slice", first.path));
    };
    let outputs = written.iter().map(|first| WrittenArray::of(draft, first, &values));
    let outputs: Vec<WrittenArray> = outputs.collect::<Result<_, _>>()?;
    draft.pipeline = parallel.pipeline;
    hoist(draft, &outputs, &mut values);
    zip_all(draft, &outputs, &values);
    draft.pipeline.links.extend(rust_loop.size_links());
    draft.unexplained.clear();
    Ok(())
}

fn zip_all(draft: &mut ClosureDraft, outputs: &[WrittenArray], values: &CounterRange) {
    let (mut names, mut dropped) = (Vec::new(), Dropped::default());
    for output in outputs {
        let kind = if matches!(output.stride, Subscripting::Row(_)) { "_row" } else { "_item" };
        let name = draft.name_after(output.variable, kind);
        output.redirect(draft, &name, values, &mut dropped);
        names.push(name);
    }
    mark_unused(draft, &dropped.spans);
    let is_dropped = |span| dropped.spans.iter().any(|it| it.encloses(span));
    draft.may_leave_unused |=
        outputs.iter().any(|it| matches!(it.stride, Subscripting::Shifted(_)))
            && draft.body.words.iter().any(|(word, span)| {
                **word != *values.counter && !draft.hides(word) && is_dropped(*span)
            });
    let is_counter_used =
        dropped.needs_counter || is_named(draft, &values.counter, draft.body.span, &dropped.spans);
    if !is_counter_used {
        let unused =
            variables(&draft.pattern).find(|(_, word)| *word == values.counter).map(|(at, _)| at);
        unused.inspect(|at| draft.pattern.replace_range(*at..at + values.counter.len(), "_"));
    }
    for (index, (output, name)) in outputs.iter().zip(names).enumerate() {
        let is_sole = outputs.len() == 1 && draft.shares.is_empty() && !changes_source(draft);
        let piece = piece::of(draft, output, values, is_sole);
        let replaces_range =
            index == 0 && piece.is_exact && values.is_plain_range && values.start == "0";
        draft.pattern = match replaces_range && !is_counter_used {
            true => name,
            false => format!("({}, {name})", draft.pattern),
        };
        if !replaces_range {
            let method = if piece.is_exact { "zip" } else { "zip_eq" };
            draft.pipeline.links.push(format!(".{method}({})", piece.pipeline.flat()));
            continue;
        }
        draft.pipeline = piece.pipeline;
        draft.pipeline.links.extend(is_counter_used.then(|| ".enumerate()".to_owned()));
    }
}

fn changes_source(draft: &ClosureDraft) -> bool {
    draft.rust_loop.chain.links.iter().any(|link| link.name.ends_with("_mut"))
}

/// Some code in the scope, outside the dropped parts, may name the variable.
fn is_named(draft: &ClosureDraft, name: &str, scope: Span, dropped: &[Span]) -> bool {
    draft.body.words.iter().any(|(word, span)| {
        **word == *name && scope.encloses(*span) && !dropped.iter().any(|it| it.encloses(*span))
    })
}

/// Puts an underscore before each variable that only the dropped subscripts used.
fn mark_unused(draft: &mut ClosureDraft, dropped: &[Span]) {
    for declared in &draft.body.lets {
        let name = draft.rust_loop.text(declared.name);
        if is_named(draft, &name, declared.scope, &[])
            && !is_named(draft, &name, declared.scope, dropped)
        {
            let unused = draft.fresh_name(&format!("_{}", name.trim_start_matches("r#")));
            draft.changes.push((declared.name, unused));
        }
    }
}

/// Names before the loop what has a cost, or reads an array that is about to be borrowed.
fn hoist(draft: &mut ClosureDraft, outputs: &[WrittenArray], values: &mut CounterRange) {
    for output in outputs {
        draft.hoist_length(output.variable);
    }
    // The range then gives way to the array's own iterator.
    if matches!(outputs, [only] if only.is_whole) && values.start == "0" && values.is_plain_range {
        return;
    }
    let borrows_source = changes_source(draft);
    for (wanted, bound) in [("start", &mut values.start), ("end", &mut values.end)] {
        let reads = |output: &WrittenArray| {
            bound.contains(output.variable) && bound.contains(['.', '['])
                || variables(bound)
                    .any(|(at, _)| overlap(leading_path(&bound[at..]), output.borrowed))
        };
        let is_costly = bound.replace(".len()", "").contains(['(', '{']);
        if is_costly || outputs.iter().any(reads) || borrows_source && wanted == "end" {
            let name = draft.fresh_name(wanted);
            draft.prelude.push(format!("let {name} = {bound};"));
            *bound = name;
        }
    }
    if values.is_plain_range {
        draft.pipeline.root = range_of_usize(&values.start, "..", &values.end);
    }
}
