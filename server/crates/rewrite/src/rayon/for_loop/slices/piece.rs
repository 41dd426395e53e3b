//! The parallel iterator over the part of an array that a loop writes.
//!
//! It must panic for a short array where the serial loop would have, and nowhere else. So the array
//! is sliced only if each iteration is sure to index it, and `zip_eq` stands in for a slice whose
//! ends could cross.

use looplens_ir::syntax::rust::{InnerLoop, Range, TypeShape, VariableUse};

use super::counter_range::CounterRange;
use super::output::{Subscripting, Width, WrittenArray};
use crate::rayon::code::{bare, exceeds, may_fail, plus, tight};
use crate::rayon::for_loop::draft::ClosureDraft;
use crate::rayon::pipeline::Pipeline;
use crate::text::push_new;

pub struct Piece {
    pub pipeline: Pipeline,
    /// It is sure to have as many items as the loop.
    pub is_exact: bool,
}

/// `is_sole` says that the loop has no other result.
pub fn of(
    draft: &mut ClosureDraft,
    output: &WrittenArray,
    values: &CounterRange,
    is_sole: bool,
) -> Piece {
    let path = &*output.path;
    let [start, end] = [&values.start, &values.end].map(|bound| output.at(bound, &values.counter));
    let nest = output.reached_within.map(|depth| &draft.body.nest[..depth]);
    let (mut method, mut needed, mut fills_rows) =
        (".par_iter_mut()".to_owned(), end.clone(), false);
    if let Subscripting::Row(width) = &output.stride {
        let fills = |inner: &InnerLoop| {
            spans(draft, &inner.range, &width.code)
                && output.has_only_column(
                    draft,
                    &draft.rust_loop.text(inner.pattern),
                    &values.counter,
                )
        };
        fills_rows = start == "0" && matches!(nest, Some([only]) if fills(only));
        let is_empty_without_width = fills_rows || start == "0" && output.is_whole && is_sole;
        let is_idle = !draft.body.may_fail_early;
        let does_nothing = is_idle && (nest.is_some() || is_sole);
        method = rows(draft, width, is_idle && is_empty_without_width, does_nothing);
        needed = format!("{} * {}", tight(&end), width.code);
    }
    match nest {
        _ if output.is_whole || fills_rows => {}
        Some(nest) => nest.iter().for_each(|inner| require_iterations(draft, &inner.range)),
        None => {
            let needed =
                output.saturated_at(&values.end, &values.counter).unwrap_or(needed.clone());
            draft.requirements.push(format!("{path}.len() >= {needed}"));
        }
    }
    let skip = (start != "0").then(|| format!(".skip({start})"));
    let is_plain = output.stride == Subscripting::Shifted(0);
    let (root, rest, is_exact) = match () {
        () if output.is_whole => (path.to_owned(), vec![skip], true),
        () if fills_rows || is_plain && start == "0" => {
            (format!("{path}[..{needed}]"), Vec::new(), true)
        }
        () if is_plain && values.is_constant => {
            (format!("{path}[{start}..{end}]"), Vec::new(), true)
        }
        () => (path.to_owned(), vec![Some(format!(".take({end})")), skip], false),
    };
    // What the body computes may fail where the loop is empty, and so may the ends of a moved range.
    let is_risky = match &output.stride {
        Subscripting::Shifted(amount) => *amount < 0,
        Subscripting::Based(terms) => terms.iter().any(|term| may_fail(term)),
        Subscripting::Row(width) => may_fail(&width.code),
    } || draft.worth_running.iter().any(|test| may_fail(test))
        || draft.body.may_fail_early && draft.requirements.iter().any(|test| may_fail(test));
    // Nor does an empty loop pick the row.
    if (is_risky || path != output.variable) && !values.is_constant {
        let test = has_items(draft, &values.start, &values.end);
        draft.worth_running.retain(|it| *it != test);
        draft.worth_running.insert(0, test);
    }
    let links = std::iter::once(method).chain(rest.into_iter().flatten()).collect();
    Piece { pipeline: Pipeline { root, links }, is_exact }
}

/// A test that `start..end` is not empty. Only the standard sequences are sure to have `is_empty`.
fn has_items(draft: &ClosureDraft, start: &str, end: &str) -> String {
    let is_measured = |used: &&VariableUse| {
        matches!(used.shape, TypeShape::Sequence { .. })
            && end.strip_suffix(".len()") == Some(&used.path)
    };
    match draft.rust_loop.form.uses.iter().find(is_measured).filter(|_| start == "0") {
        Some(sequence) => format!("!{}.is_empty()", sequence.path),
        None => exceeds(end, start),
    }
}

fn spans(draft: &ClosureDraft, range: &Range, width: &str) -> bool {
    let [start, end] = [&range.start, &range.end].map(|bound| draft.rust_loop.text(bound.span));
    start == "0" && end == bare(width) && !range.inclusive
}

/// rayon refuses a width of 0, with which the serial loop writes no row.
fn rows(
    draft: &mut ClosureDraft,
    Width { code, is_positive, .. }: &Width,
    is_empty_then: bool,
    does_nothing_then: bool,
) -> String {
    let width = bare(code);
    if !is_positive && is_empty_then {
        return format!(".par_chunks_mut({}.max(1))", tight(width));
    }
    if !is_positive {
        let tests =
            if does_nothing_then { &mut draft.worth_running } else { &mut draft.requirements };
        push_new(tests, format!("{} > 0", tight(width)));
    }
    format!(".par_chunks_mut({width})")
}

/// If an inner loop has no iterations, the array is never indexed and may have any length.
fn require_iterations(draft: &mut ClosureDraft, range: &Range) {
    if range.start.constant.zip(range.end.constant).is_some_and(|(start, end)| start < end) {
        return;
    }
    let [start, end] = [&range.start, &range.end].map(|bound| draft.rust_loop.text(bound.span));
    let has_room = end.rsplit_once(" - ").is_some_and(|(_, it)| matches!(it.parse(), Ok(1_u64..)));
    let test = match range.inclusive && !has_room {
        // One more than the end may not fit its type.
        true => format!("!({start}..={end}).is_empty()"),
        false => has_items(draft, &start, &plus(&end, range.inclusive.into())),
    };
    // What comes before an empty loop must still be able to fail.
    let tests =
        if draft.body.may_fail_early { &mut draft.requirements } else { &mut draft.worth_running };
    if let Some((larger, _)) = test.split_once(" > ").filter(|_| range.start.constant >= Some(0)) {
        tests.retain(|weaker| *weaker != format!("{larger} > 0"));
    }
    push_new(tests, test);
}
