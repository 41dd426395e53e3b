//! Picks the shape for a `for` loop: `for_each`, a sum, `par_extend`, or a `fold` for all else.

use looplens_ir::ReductionOp;
use looplens_ir::syntax::rust::{Body, Update};

use super::closure::Outcome;
use super::loop_body::{Draft, Share, overlap};
use super::text::{tight, tuple, words};
use super::{Replacement, Subject, fallible, gather, lanes, private, random, refuse};
use crate::Refusal;

/// Functions whose result takes the type that is asked of it.
const TYPED_BY_USE: &str = "parse into try_into sum product default from_str transmute zero one \
    cast gen random sample";

pub(super) fn rewrite(subject: &Subject, body: &Body) -> Result<Replacement, Refusal> {
    let mut draft = Draft::new(subject, body);
    private::add(&mut draft)?;
    for reduction in &subject.plan.reductions {
        draft.add_share(reduction)?;
    }
    let generators = random::take(&mut draft)?;
    let statements = match lanes::divide(&mut draft, !generators.is_empty()) {
        Ok(()) => {
            random::add(&mut draft, &generators)?;
            statements(&mut draft)?
        }
        Err(refusal) if generators.is_empty() => gather::statements(&mut draft).ok_or(refusal)?,
        Err(refusal) => return Err(refusal),
    };
    assemble(draft, statements)
}

fn statements(draft: &mut Draft) -> Result<Vec<String>, Refusal> {
    check_coercions(draft)?;
    if !draft.body.tries.is_empty() {
        return fallible::statements(draft);
    }
    if draft.shares.is_empty() {
        draft.borrow_buffers();
        let call = draft.call("for_each", &Outcome::default());
        return Ok(vec![draft.subject.lay_out("", &draft.pipeline.clone().then(call)) + ";"]);
    }
    Ok(match sole_update(draft).filter(|update| is_coerced_whole(draft, update)) {
        Some(update) if &*update.operator == "push" && !is_typed_by_itself(draft) => {
            pushed_in_order(draft, update)
        }
        Some(update) => vec![mapped(draft, update)],
        None => folded(draft),
    })
}

/// The value that is pushed can be made first, and converted afterwards. Branches and closures take
/// their types from where they go.
fn is_coerced_whole(draft: &Draft, update: &Update) -> bool {
    let value = draft.subject.text(update.value);
    let is_open = value.contains('|') || words(&value).any(|(_, it)| matches!(it, "if" | "match"));
    draft.shares[0].combiner.coercion().is_none_or(|it| !it.is_nested && !is_open)
}

/// A thread's own vector converts what is pushed only if its type is written out.
fn check_coercions(draft: &Draft) -> Result<(), Refusal> {
    let is_put_off = sole_update(draft).is_some_and(|update| is_coerced_whole(draft, update));
    let is_lost = |share: &&Share| {
        !is_put_off && share.combiner.coercion().is_some_and(|it| it.spelling.is_none())
    };
    match draft.shares.iter().find(is_lost) {
        Some(share) => refuse(format!(
            "the values may get their type only as they are pushed to {}. Make each in a function, and collect those",
            share.place
        )),
        None => Ok(()),
    }
}

/// The last statement, if it is the only one that names the only accumulator.
pub(super) fn sole_update<'a>(draft: &Draft<'a>) -> Option<&'a Update> {
    let (update, [share]) = (draft.body.last.as_ref()?, &draft.shares[..]) else { return None };
    let is_plain = match (&*update.operator, share.combiner.op) {
        ("push", ReductionOp::Append) => true,
        ("+=", ReductionOp::Sum) | ("*=", ReductionOp::Product) => {
            share.combiner.plain_type().is_some()
        }
        _ => false,
    };
    let is_read_elsewhere = draft.subject.form.uses.iter().any(|used| {
        let path = share.place.trim_start_matches('*');
        let is_captured_with = !draft.subject.form.splits_captures && overlap(&used.root, path);
        !update.target.encloses(used.span) && (overlap(&used.path, path) || is_captured_with)
    });
    (is_plain && !share.is_array && share.spans == [update.target] && !is_read_elsewhere)
        .then_some(update)
}

/// `.map` or `.filter_map`, with `value` in the place of the last statement.
pub(super) fn mapping(
    draft: &mut Draft,
    update: &Update,
    value: impl Fn(&Draft) -> String,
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
            let method = if is_trivial { "then_some(" } else { "then(|| " };
            format!("{}.{method}{value})", tight(&draft.edited(condition)))
        }
        None if filters => format!("Some({value})"),
        None => value,
    };
    let outcome = Outcome {
        value: Some(value),
        replaces: Some(update.statement),
        skipped: Some("None".into()),
    };
    Some(draft.call(if filters { "filter_map" } else { "map" }, &outcome))
}

/// `par_extend` converts nothing, and does not tell the closure which type is wanted, as `push` does.
fn is_typed_by_itself(draft: &Draft) -> bool {
    let text = draft.subject.text(draft.body.span);
    draft.shares[0].combiner.appends_numbers()
        && !text.contains(" as _")
        && !words(&text).any(|(_, word)| TYPED_BY_USE.split(' ').any(|it| it == word))
}

fn pushed_in_order(draft: &mut Draft, update: &Update) -> Vec<String> {
    let link = mapping(draft, update, |draft| draft.edited(update.value));
    let mut pipeline = draft.pipeline.clone();
    pipeline.links.extend(link);
    let [values, value] = ["values", "value"].map(|name| draft.fresh_name(name));
    let subject = draft.subject;
    let push = format!("{}.push({value});", subject.text(update.target));
    vec![
        subject.lay_out(&format!("let {values}: Vec<_> = "), &pipeline.then(".collect()")) + ";",
        format!("for {value} in {values} {}", subject.braced(&[push])),
    ]
}

fn mapped(draft: &mut Draft, update: &Update) -> String {
    let link = mapping(draft, update, |draft| draft.edited(update.value));
    let mut pipeline = draft.pipeline.clone();
    pipeline.links.extend(link);
    let Share { place, combiner, .. } = &draft.shares[0];
    let (subject, ty) = (draft.subject, combiner.plain_type().unwrap_or_default());
    match combiner.op {
        ReductionOp::Append => {
            subject.lay_out_argument(&format!("{}.par_extend", tight(place)), &pipeline) + ";"
        }
        ReductionOp::Sum => {
            subject.lay_out(&format!("{place} += "), &pipeline.then(format!(".sum::<{ty}>()")))
                + ";"
        }
        _ => {
            subject.lay_out(&format!("{place} *= "), &pipeline.then(format!(".product::<{ty}>()")))
                + ";"
        }
    }
}

/// Each thread folds its items into its own copies, and those are added up in order.
fn folded(draft: &mut Draft) -> Vec<String> {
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
    let body = draft.closure_body(&Outcome {
        value: Some(state.clone()),
        replaces: None,
        skipped: Some(state),
    });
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
    let pipeline = draft.pipeline.clone().then(fold).then(".collect()");
    vec![
        draft.subject.lay_out(&format!("let {parts}: Vec<_> = "), &pipeline) + ";",
        format!("for {pattern} in {parts} {}", draft.subject.braced(&merges)),
    ]
}

fn assemble(draft: Draft, mut statements: Vec<String>) -> Result<Replacement, Refusal> {
    let (subject, mut span) = (draft.subject, draft.subject.form.whole);
    let has_semicolon =
        subject.source.bytes().get(span.end) == Some(&b';') && subject.form.is_statement;
    span.end += usize::from(has_semicolon);
    if !draft.requirements.is_empty() {
        if draft.elsewhere.iter().any(|(_, new)| new.is_empty()) {
            return refuse(format!(
                "it can be divided only if {}, which is not known",
                draft.requirements.join(" and ")
            ));
        }
        let tests = [&draft.worth_running[..], &draft.requirements].concat().join(" && ");
        let original = subject.braced(&[subject.text(span)]);
        statements = vec![format!("if {tests} {} else {original}", subject.braced(&statements))];
    } else if !draft.worth_running.is_empty() {
        statements = vec![format!(
            "if {} {}",
            draft.worth_running.join(" && "),
            subject.braced(&statements)
        )];
    }
    let statements = [draft.prelude, statements].concat();
    // An attribute must go on covering all that takes the loop's place.
    let has_attribute = subject.source.bytes()[..span.start].trim_ascii_end().ends_with(b"]");
    let text = if subject.form.is_statement && !has_attribute {
        statements.join("\n")
    } else {
        subject.braced(&statements)
    };
    Ok(Replacement { span, text, elsewhere: draft.elsewhere })
}
