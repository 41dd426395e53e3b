//! A loop whose last statement hands on one value becomes a `map` that gives that value.

use looplens_ir::ReductionOp;
use looplens_ir::syntax::rust::UpdateStatement;

use super::closure::ClosureValue;
use super::draft::ClosureDraft;
use crate::rayon::code::{overlap, tail, tight, variables};

/// The last statement, if it is the only one that names the only accumulator.
pub(super) fn sole_update<'a>(draft: &ClosureDraft<'a>) -> Option<&'a UpdateStatement> {
    let (update, [share]) = (draft.body.last.as_ref()?, &draft.shares[..]) else { return None };
    let is_plain = match (&*update.operator, share.combiner.op) {
        ("push", ReductionOp::Append) => true,
        ("+=", ReductionOp::Sum) | ("*=", ReductionOp::Product) => {
            share.combiner.plain_type().is_some()
        }
        _ => false,
    };
    let is_read_elsewhere = draft.rust_loop.form.uses.iter().any(|used| {
        let path = share.place.trim_start_matches('*');
        let is_captured_with = !draft.rust_loop.form.splits_captures && overlap(&used.root, path);
        !update.target.encloses(used.span) && (overlap(&used.path, path) || is_captured_with)
    });
    // Only the value and the condition are kept as they are written.
    let comments = |span| {
        ["//", "/*"].map(|it| draft.rust_loop.text(span).matches(it).count()).iter().sum::<usize>()
    };
    let kept: usize = update.condition.into_iter().chain([update.value]).map(comments).sum();
    (is_plain
        && kept == comments(update.statement)
        && !share.is_array
        && share.spans == [update.target]
        && !is_read_elsewhere)
        .then_some(update)
}

/// A temporary of the condition may borrow what the value moves or changes. An `if` drops it before
/// the value is made, and a chain of methods only afterwards.
fn may_hold(condition: &str, value: &str) -> bool {
    let has_temporary = condition.strip_suffix(')').unwrap_or(condition).contains([')', '{']);
    has_temporary && variables(value).any(|(_, name)| variables(condition).any(|it| it.1 == name))
}

/// `.map` or `.filter_map`, with `value` in the place of the last statement.
pub(super) fn mapping(
    draft: &mut ClosureDraft,
    update: &UpdateStatement,
    value: impl Fn(&ClosureDraft) -> String,
) -> Option<String> {
    let filters = update.condition.is_some() || !draft.body.skips.is_empty();
    if !filters {
        draft.borrow_buffers();
    }
    let known = draft.changes.len();
    draft.changes.extend(draft.body.skips.iter().map(|span| (*span, "return None".to_owned())));
    let value = value(draft);
    draft.changes.truncate(known);
    if !filters
        && value == draft.pattern
        && draft.body.statement_count == 1
        && !draft.edited(draft.body.span).contains('/')
    {
        return None;
    }
    let value = match update.condition {
        Some(condition) => {
            let is_trivial = value.chars().all(|c| c.is_alphanumeric() || "_(), ".contains(c))
                && !value.trim_start_matches('(').contains('(');
            let condition = draft.edited(condition);
            let is_chained = !may_hold(&condition, &value);
            if is_chained && is_trivial {
                format!("{}.then_some({value})", tight(&condition))
            } else if is_chained && draft.rust_loop.form.splits_captures {
                format!("{}.then(|| {value})", tight(&condition))
            } else {
                // Before the 2021 edition a closure would borrow the item itself, and could not
                // return what that leads to.
                format!("if {condition} {{ Some({value}) }} else {{ None }}")
            }
        }
        None if filters => format!("Some({value})"),
        None if update.holds_local => value,
        None => tail(value),
    };
    // The temporaries of a block's last expression are dropped after its locals.
    let value = match update.holds_local {
        true => format!("let {0} = {value};\n{0}", draft.fresh_name("item")),
        false => value,
    };
    let outcome = ClosureValue {
        value: Some(value),
        replaces: Some(update.statement),
        skipped: Some("None".into()),
    };
    Some(draft.call(if filters { "filter_map" } else { "map" }, &outcome))
}
