//! A loop that ends in `out[index] = value`, where `out` cannot be divided among the threads: the
//! values are computed in parallel, and then stored in order.

use looplens_ir::form::rust::Shape;

use super::loop_body::Draft;
use super::shapes::mapping;

pub(super) fn statements(draft: &mut Draft) -> Option<Vec<String>> {
    let (subject, body) = (draft.subject, draft.body);
    let (update, [written]) = (body.last.as_ref()?, &draft.unexplained[..]) else { return None };
    let (written, subscript) = (*written, written.subscript.as_ref()?);
    let is_plain =
        matches!(&written.shape, Shape::Sequence { element, .. } if **element != Shape::Other);
    // With no work but the store, nothing is gained.
    let has_work = body.statement_count > 1 || subject.text(update.value).contains('(');
    let fits = subscript.whole == update.target && &*update.operator == "=" && is_plain && has_work;
    if !fits || !draft.shares.is_empty() || !body.tries.is_empty() {
        return None;
    }
    let mut pipeline = subject.parallel(subject.chain, false).ok()?.pipeline;
    let pair = |draft: &Draft| {
        format!("({}, {})", draft.edited(subscript.index), draft.edited(update.value))
    };
    pipeline.links.extend(mapping(draft, update, pair));
    let [values, index, value] = ["values", "index", "value"].map(|name| draft.fresh_name(name));
    let store = subject.braced(&[format!("{}[{index}] = {value};", written.path)]);
    Some(vec![
        subject.lay_out(&format!("let {values}: Vec<_> = "), &pipeline.then(".collect()")) + ";",
        format!("for ({index}, {value}) in {values} {store}"),
    ])
}
