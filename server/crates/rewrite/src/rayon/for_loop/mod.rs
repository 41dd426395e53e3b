//! Picks the shape for a `for` loop: `for_each`, a sum, `par_extend`, or a `fold` for all else.

mod captures;
mod closure;
mod draft;
mod fallible;
mod gather;
mod mapping;
mod private;
mod random;
mod shares;
mod slices;

use looplens_ir::ReductionOp;
use looplens_ir::syntax::rust::{LoopBody, UpdateStatement, VariableUse};

use self::closure::ClosureValue;
use self::draft::{ClosureDraft, Share};
use self::mapping::{mapping, sole_update};
use super::code::{overlap, tight, tuple, words};
use super::pipeline::Pipeline;
use super::rust_loop::{NewText, RustLoop};
use super::wrapping;
use crate::fix::{Refusal, refuse};

pub(super) fn rewrite(rust_loop: &RustLoop, body: &LoopBody) -> Result<NewText, Refusal> {
    let mut draft = ClosureDraft::new(rust_loop, body);
    private::add(&mut draft)?;
    for reduction in &rust_loop.plan.reductions {
        draft.add_share(reduction)?;
    }
    captures::bind_fields(&mut draft);
    let generators = random::take(&mut draft)?;
    let statements = match slices::divide(&mut draft, !generators.is_empty()) {
        Ok(()) => {
            random::add(&mut draft, &generators)?;
            statements(&mut draft)?
        }
        Err(refusal) if generators.is_empty() => gather::statements(&mut draft).ok_or(refusal)?,
        Err(refusal) => return Err(refusal),
    };
    Ok(assemble(draft, statements))
}

fn statements(draft: &mut ClosureDraft) -> Result<Vec<String>, Refusal> {
    if !draft.body.tries.is_empty() {
        return fallible::statements(draft);
    }
    if draft.shares.is_empty() {
        draft.borrow_buffers();
        let call = draft.call("for_each", &ClosureValue::default());
        return Ok(vec![draft.rust_loop.lay_out("", &draft.pipeline.clone().then(call)) + ";"]);
    }
    Ok(match sole_update(draft).filter(|update| is_coerced_whole(draft, update)) {
        Some(update) if &*update.operator == "push" && !can_extend(draft, update) => {
            pushed_in_order(draft, update)?
        }
        Some(update) => vec![mapped(draft, update)],
        None => folded(draft),
    })
}

/// The value that is pushed can be made first, and converted afterwards. Branches and closures take
/// their types from where they go.
fn is_coerced_whole(draft: &ClosureDraft, update: &UpdateStatement) -> bool {
    let value = draft.rust_loop.text(update.value);
    let is_open = value.contains('|') || words(&value).any(|(_, it)| matches!(it, "if" | "match"));
    draft.shares[0].combiner.coercion().is_none_or(|it| !it.is_nested && !is_open)
}

/// `par_extend` converts nothing, and does not tell the closure which type is wanted, as `push` does.
/// It also borrows the vector before the loop's iterator is made.
fn can_extend(draft: &ClosureDraft, update: &UpdateStatement) -> bool {
    let form = draft.rust_loop.form;
    let is_free = |target: &VariableUse| {
        let mut beside = form.header_uses.iter().filter(|it| it.root == target.root);
        !beside.any(|it| target.is_behind_deref || overlap(&it.path, &target.path))
    };
    draft.shares[0].combiner.appends_numbers()
        && !draft.body.has_open_type
        && form.uses.iter().filter(|it| update.target.encloses(it.span)).all(is_free)
}

fn hands_on_item(draft: &ClosureDraft, update: &UpdateStatement) -> bool {
    draft.body.binds_name
        && draft.edited(update.value) == draft.pattern
        && !draft.hides(&draft.pattern)
}

/// The pipeline whose items are the values that `update` is given.
fn values_of(draft: &mut ClosureDraft, update: &UpdateStatement) -> Pipeline {
    let is_copied = !update.types_agree && !hands_on_item(draft, update);
    let may_be_reference = update.types_agree
        && draft.rust_loop.form.picks_references
        && draft.shares[0].combiner.plain_type().is_some_and(|it| !it.starts_with('f'));
    let link = mapping(draft, update, |draft| match draft.edited(update.value) {
        // A reference may lead into a local of the closure.
        value if is_copied => format!("*{}", tight(&value)),
        // Addition takes a number and a reference alike.
        value if may_be_reference => {
            format!("{} + {}", draft.shares[0].combiner.typed("0"), tight(&value))
        }
        value => value,
    });
    draft.pipeline.clone().then_any(link)
}

fn pushed_in_order(
    draft: &mut ClosureDraft,
    update: &UpdateStatement,
) -> Result<Vec<String>, Refusal> {
    let pipeline = values_of(draft, update);
    if pipeline.links.iter().all(|link| link.ends_with("()")) {
        return refuse("the loop only moves its items, which threads would not speed up");
    }
    let [values, value] = ["values", "value"].map(|name| draft.fresh_name(name));
    let push = format!("{}.push({value});", draft.rust_loop.text(update.target));
    Ok(draft.rust_loop.collected_then(pipeline, &values, &value, &[push]))
}

fn mapped(draft: &mut ClosureDraft, update: &UpdateStatement) -> String {
    let pipeline = values_of(draft, update);
    let has_references = !update.types_agree && hands_on_item(draft, update);
    let Share { place, combiner, .. } = &draft.shares[0];
    let (rust_loop, ty) = (draft.rust_loop, combiner.plain_type().unwrap_or_default());
    if combiner.wrapped.is_some() {
        let values = pipeline.then_any(has_references.then(|| ".copied()".to_owned()));
        let (place, op) = (place.clone(), combiner.op);
        let total = rust_loop.name_after(&place, "_part", &mut draft.names);
        let computed =
            rust_loop.lay_out(&format!("let {total} = "), &values.then(wrapping::reduce(op, ty)));
        return format!("{computed};\n{place} = {};", combiner.combined(rust_loop, &place, &total));
    }
    let (operator, method) = match combiner.op {
        ReductionOp::Append => {
            return rust_loop.lay_out_argument(&format!("{}.par_extend", tight(place)), &pipeline)
                + ";";
        }
        ReductionOp::Sum => ("+=", "sum"),
        _ => ("*=", "product"),
    };
    rust_loop
        .lay_out(&format!("{place} {operator} "), &pipeline.then(format!(".{method}::<{ty}>()")))
        + ";"
}

/// Each thread folds its items into its own copies, and those are added up in order.
fn folded(draft: &mut ClosureDraft) -> Vec<String> {
    draft.redirect_shares();
    if draft.buffers.iter().any(|buffer| draft.hides(&buffer.root)) {
        draft.copy_buffers_each_time();
    }
    let buffers: Vec<String> =
        draft.buffers.drain(..).map(|buffer| buffer.root.to_string()).collect();
    let mut locals: Vec<String> = draft.shares.iter().map(|share| share.local.clone()).collect();
    let mut starts: Vec<String> = draft.shares.iter().map(|share| share.start.clone()).collect();
    locals.extend(buffers.iter().cloned());
    starts.extend(buffers.iter().map(|name| format!("{name}.clone()")));
    let state = tuple(&locals);
    let bound = tuple(&locals.iter().map(|name| format!("mut {name}")).collect::<Vec<_>>());
    let body = draft.closure_body(&ClosureValue::always(state));
    let fold = draft.two_closures(
        "fold",
        &tuple(&starts),
        &format!("|{bound}, {}| {body}", draft.pattern),
    );
    let parts = draft.fresh_name("parts");
    let (mut pattern, merges) = draft.merges();
    if !buffers.is_empty() {
        pattern = format!("({}, ..)", pattern.trim_matches(['(', ')']));
    }
    draft.rust_loop.collected_then(draft.pipeline.clone().then(fold), &parts, &pattern, &merges)
}

fn assemble(mut draft: ClosureDraft, mut statements: Vec<String>) -> NewText {
    let (rust_loop, mut span) = (draft.rust_loop, draft.rust_loop.form.whole);
    let has_semicolon =
        rust_loop.source.bytes().get(span.end) == Some(&b';') && rust_loop.form.is_statement;
    span.end += usize::from(has_semicolon);
    if draft.requirements.is_empty() {
        draft.elsewhere.extend(draft.spare_muts.iter().map(|span| (*span, String::new())));
    }
    if !draft.requirements.is_empty() {
        // The original loop still needs the declarations that the closure has copied.
        draft.elsewhere.retain(|(_, new)| !new.is_empty());
        let tests = [&draft.worth_running[..], &draft.requirements].concat().join(" && ");
        let original = rust_loop.braced(&[rust_loop.text(span)]);
        statements = vec![format!("if {tests} {} else {original}", rust_loop.braced(&statements))];
    } else if !draft.worth_running.is_empty() {
        statements = vec![format!(
            "if {} {}",
            draft.worth_running.join(" && "),
            rust_loop.braced(&statements)
        )];
    }
    let statements = [draft.prelude, statements].concat();
    // An attribute must go on covering all that takes the loop's place.
    let has_attribute = rust_loop.source.bytes()[..span.start].trim_ascii_end().ends_with(b"]");
    let text = if rust_loop.form.is_statement && !has_attribute {
        statements.join("\n")
    } else {
        rust_loop.braced(&statements)
    };
    let privates = rust_loop.plan.privates.len();
    let may_leave_unused = draft.may_leave_unused
        || privates > 0 && (!draft.locals.is_empty() || draft.elsewhere.len() < privates);
    NewText { span, text, elsewhere: draft.elsewhere, may_leave_unused }
}
