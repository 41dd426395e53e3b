//! A loop that ends in `out[index] = value` or `out.set(index, value)`, where `out` cannot be
//! divided among the threads: the values are computed in parallel, and then stored in order.

use looplens_ir::syntax::rust::{ChainSource, TypeShape, UpdateStatement};
use looplens_source::Span;

use super::draft::ClosureDraft;
use super::mapping::mapping;
use crate::rayon::code::{overlap, summand, tuple};

/// The last statement, the values that it needs with names for them, and its text with those names.
type Store<'a> = (&'a UpdateStatement, Vec<(Span, String)>, String);

pub(super) fn statements(draft: &mut ClosureDraft) -> Option<Vec<String>> {
    let (rust_loop, body) = (draft.rust_loop, draft.body);
    let (update, values, store) = assignment(draft).or_else(|| setter(draft))?;
    // With no work but the store, nothing is gained.
    let has_work = body.statement_count > 1
        || values.iter().any(|(span, _)| rust_loop.text(*span).contains('('));
    let written = draft.unexplained.first()?;
    let reads =
        || rust_loop.form.uses.iter().filter(|it| !it.mutates && overlap(&it.path, &written.path));
    let cannot_read = reads().any(|it| it.is_beside_loan) && reads().all(|it| it.path != it.root);
    if !has_work || cannot_read || !draft.shares.is_empty() || !body.tries.is_empty() {
        return None;
    }
    let (spans, names): (Vec<Span>, Vec<String>) = values.into_iter().unzip();
    let mut pipeline = rust_loop.sized(rust_loop.parallel(rust_loop.chain, false).ok()?);
    if let ChainSource::Range(range) = &rust_loop.chain.source
        && range.integer.as_deref() == Some("usize")
        && range.is_open
    {
        // The subscript that told the type leaves the closure.
        let start = rust_loop.text(range.start.span);
        let typed = match start.parse::<u64>() {
            Ok(_) => format!("{start}_usize"),
            Err(_) => format!("0_usize + {}", summand(&start)),
        };
        pipeline.root = pipeline.root.replacen(&start, &typed, 1);
    }
    let computed =
        |draft: &ClosureDraft| tuple(&Vec::from_iter(spans.iter().map(|it| draft.edited(*it))));
    pipeline.links.extend(mapping(draft, update, computed));
    let values = draft.fresh_name("values");
    Some(rust_loop.collected_then(pipeline, &values, &tuple(&names), &[store]))
}

fn assignment<'a>(draft: &mut ClosureDraft<'a>) -> Option<Store<'a>> {
    let (update, &[written]) = (draft.body.last.as_ref()?, &draft.unexplained[..]) else {
        return None;
    };
    let subscript = written.subscript.as_ref()?;
    let is_plain = matches!(&written.shape, TypeShape::Sequence { element, .. } if **element != TypeShape::Other);
    (subscript.whole == update.target && &*update.operator == "=" && is_plain).then_some(())?;
    let [index, value] = ["index", "value"].map(|name| draft.fresh_name(name));
    let store = format!("{}[{index}] = {value};", written.path);
    let mut operands = vec![(subscript.index, index), (update.value, value)];
    // An assignment evaluates its value first.
    if update.changes_local {
        operands.reverse();
    }
    Some((update, operands, store))
}

fn setter<'a>(draft: &mut ClosureDraft<'a>) -> Option<Store<'a>> {
    let (setter, &[written]) = (draft.body.setter.as_ref()?, &draft.unexplained[..]) else {
        return None;
    };
    (written.span == setter.call.target && !setter.arguments.is_empty()).then_some(())?;
    let mut values: Vec<(Span, String)> = Vec::new();
    for span in &setter.arguments {
        // A variable keeps its name, and so does a conversion of one.
        let text = draft.rust_loop.text(*span);
        let word = text.split(" as ").next().unwrap_or_default();
        let is_own = ![&*written.root, "self", "true", "false"].contains(&word)
            && word.chars().all(|c| c.is_lowercase() || c == '_')
            && values.iter().all(|(_, name)| name != word);
        values.push((*span, if is_own { word.to_owned() } else { draft.fresh_name("value") }));
    }
    let names = Vec::from_iter(values.iter().map(|(_, name)| name.as_str())).join(", ");
    let store =
        format!("{}.{}({names});", draft.rust_loop.text(written.span), setter.call.operator);
    Some((&setter.call, values, store))
}
