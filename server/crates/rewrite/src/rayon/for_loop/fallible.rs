//! A loop with `?`. Every item is run, and the outcomes are then gone through in order, so that the
//! first error is the one returned.

use looplens_ir::syntax::rust::TryType;
use looplens_source::Span;

use super::closure::ClosureValue;
use super::draft::ClosureDraft;
use super::mapping::{mapping, sole_update};
use crate::fix::{Refusal, refuse};
use crate::rayon::code::tuple;

pub(super) fn statements(draft: &mut ClosureDraft) -> Result<Vec<String>, Refusal> {
    let (outcomes, outcome) = (draft.fresh_name("outcomes"), draft.fresh_name("outcome"));
    let (link, each) = match last_value(draft, &outcome) {
        Some(found) => found,
        None => whole_body(draft, &outcome)?,
    };
    Ok(draft.rust_loop.collected_then(
        draft.pipeline.clone().then_any(link),
        &outcomes,
        &outcome,
        &each,
    ))
}

/// The only `?` is in `out.push(f(x)?)` or `total += f(x)?`, at the end.
fn last_value(draft: &mut ClosureDraft, outcome: &str) -> Option<(Option<String>, Vec<String>)> {
    let (update, [only]) = (sole_update(draft)?, &draft.body.tries[..]) else { return None };
    if only.span != update.value || !only.is_send {
        return None;
    }
    let operand = Span::new(only.span.start, only.span.end - 1);
    // A reference may lead into a local of the closure.
    let copy = if update.types_agree { "" } else { ".copied()" };
    let link = mapping(draft, update, |draft| draft.edited(operand) + copy);
    let target = draft.rust_loop.text(update.target);
    let each = match &*update.operator {
        "push" => format!("{target}.push({outcome}?);"),
        operator => format!("{target} {operator} {outcome}?;"),
    };
    Some((link, vec![each]))
}

fn whole_body(
    draft: &mut ClosureDraft,
    outcome: &str,
) -> Result<(Option<String>, Vec<String>), Refusal> {
    let Some(TryType { spelling: ty, success }) = &draft.body.try_type else {
        return refuse("the error that `?` returns may not be Send, so it cannot leave a thread");
    };
    if let Some(share) = draft.shares.iter().find(|share| !share.is_owned_local) {
        return refuse(format!(
            "the caller would see {} without what the failing item added",
            share.place
        ));
    }
    draft.redirect_shares();
    draft.copy_buffers_each_time();
    let starts =
        draft.shares.iter().map(|share| format!("let mut {} = {};", share.local, share.start));
    draft.locals.extend(starts.collect::<Vec<_>>());
    let locals: Vec<String> = draft.shares.iter().map(|share| share.local.clone()).collect();
    let value = format!("{success}({})", tuple(&locals));
    let body = draft.closure_body(&ClosureValue::always(value));
    let (pattern, merges) = draft.merges();
    let first = if merges.is_empty() {
        format!("{outcome}?;")
    } else {
        format!("let {pattern} = {outcome}?;")
    };
    Ok((Some(format!(".map(|{}| -> {ty} {body})", draft.pattern)), [vec![first], merges].concat()))
}
