//! rayon fixes for Rust. A chain keeps its shape; a `for` loop takes the first shape that fits it.

mod chain;
mod code;
mod combiner;
mod for_loop;
mod pipeline;
mod rust_loop;
mod stacks;
mod terminal;
mod wrapping;

use std::sync::Arc;

use looplens_depend::{Finding, PoolUse};
use looplens_ir::{Name, PoolStacks, Unit};
use looplens_model::Tuning;
use looplens_source::{Edit, SourceFile, Span};

use self::code::{indent_rest, words};
use self::rust_loop::{NewText, RustLoop};
use crate::fix::{Fix, FixKind, Refusal, Title, refuse};

/// The fix for a loop of `source`. It does not add the dependency.
pub fn parallelize(
    source: &Arc<SourceFile>,
    unit: &Unit,
    finding: &Finding,
    tuning: Option<Tuning>,
) -> Result<Fix, Refusal> {
    let (Some(form), Some(plan)) = (unit.syntax.of_rust_loop(finding.ir_loop), &finding.plan)
    else {
        return refuse("the loop has no plan");
    };
    if let Some(obstacle) = &form.obstacle {
        return refuse(&**obstacle);
    }
    let chain = form.chain.as_ref().map_err(|why| Refusal(why.to_string()))?;
    let tuning = tuning.unwrap_or_default();
    let rust_loop = RustLoop { source, ir_loop: finding.ir_loop, form, chain, plan, tuning };
    check(&rust_loop)?;
    crate::stack::spare_stack(plan)?;
    let keeps_shape =
        rust_loop.plan.random_streams.is_empty() && !form.uses.iter().any(|used| used.mutates);
    let replacement = match (&form.terminal, &form.body) {
        (Some(terminal), None) => terminal::rewrite(&rust_loop, terminal)?,
        (Some(terminal), Some(_)) if keeps_shape => terminal::rewrite(&rust_loop, terminal)?,
        (_, Some(body)) => for_loop::rewrite(&rust_loop, body)?,
        (None, None) => return refuse("the loop has no body"),
    };
    check_names(&rust_loop, &replacement)?;
    let PoolUse { enlarges_stacks, risks } = plan.on_pool(&form.surroundings);
    let risks = risks.with_exact(&combiner::exact(&rust_loop)).with_shared(form.doubt.clone());
    let remarks = Vec::from_iter(enlarges_stacks.then_some("with larger stacks"));
    let title = Title { action: "Parallelize with rayon".into(), remarks, risks };
    let mut fix = Fix::new(FixKind::Rayon, title, source, edits(&rust_loop, &replacement));
    if let (true, PoolStacks::Enlargeable(entry, at)) = (enlarges_stacks, &form.surroundings.stacks)
    {
        stacks::enlarge(&mut fix, entry, *at, &rust_loop.step());
    }
    Ok(fix)
}

fn check(rust_loop: &RustLoop) -> Result<(), Refusal> {
    let may_lock = !rust_loop.plan.conditions.is_empty() || rust_loop.plan.nesting.is_some();
    let links =
        rust_loop.chain.links.iter().chain(rust_loop.form.terminal.iter().map(|it| &it.link));
    let mut arguments = links.filter(|it| it.other.is_none()).flat_map(|it| &it.arguments);
    let is_lent = |it: &&Span| rust_loop.source.slice(**it).starts_with(b"&mut ");
    match (&rust_loop.form.held_guard, rust_loop.plan.inductions.first()) {
        (Some(guard), _) if may_lock => refuse(format!(
            "the lock guard {guard} is held, and what the loop runs could wait for that lock"
        )),
        (_, Some(counted)) => refuse(format!(
            "{} is counted up by hand. Compute it from the position, which enumerate() gives",
            counted.mention.name
        )),
        _ if let Some(lent) = arguments.find(is_lent) => refuse(format!(
            "threads cannot share {}. Pass it without the `&mut`",
            rust_loop.text(*lent)
        )),
        _ if rust_loop.form.has_multiline_string => {
            refuse("a string in it spans lines, and indenting would change that")
        }
        _ => Ok(()),
    }
}

fn check_names(rust_loop: &RustLoop, replacement: &NewText) -> Result<(), Refusal> {
    let count = |code: &str, name: &str| words(code).filter(|(_, word)| *word == name).count();
    let is_added = |name: &&Name| {
        count(&replacement.text, name) > count(&rust_loop.text(replacement.span), name)
    };
    match rust_loop.form.hidden_names.iter().find(is_added) {
        Some(name) => refuse(format!(
            "the fix needs the standard {name}, which one of the crate's hides here"
        )),
        None => Ok(()),
    }
}

fn edits(rust_loop: &RustLoop, replacement: &NewText) -> Vec<Edit> {
    let newline = rust_loop.source.line_end(replacement.span.start);
    let indented = indent_rest(&replacement.text, &rust_loop.indentation());
    let mut edits = vec![Edit::replace(replacement.span, indented.replace('\n', newline))];
    edits.extend(replacement.elsewhere.iter().map(|(span, new)| {
        Edit::replace(
            if new.is_empty() { with_its_line(rust_loop.source, *span) } else { *span },
            new.as_str(),
        )
    }));
    edits.extend(rust_loop.form.import.iter().map(|import| {
        let gap = if import.stands_alone { newline } else { "" };
        let margin = &import.indentation;
        let allowance =
            import.may_be_unused.then(|| format!("{margin}#[allow(unused_imports)]{newline}"));
        let text = format!("{margin}use rayon::prelude::*;{newline}{gap}");
        Edit::insert(import.offset, allowance.unwrap_or_default() + &text)
    }));
    // A temporary that each iteration declares anew may leave the outer one, or a `mut`, unused.
    let may_warn = rust_loop.form.lint_place.iter().filter(|_| replacement.may_leave_unused);
    edits.extend(may_warn.map(|place| {
        Edit::insert(place.offset, format!("#[allow(unused)]{newline}{}", place.indentation))
    }));
    edits
}

/// The span with its indentation and line end, if nothing else is on the line.
fn with_its_line(source: &SourceFile, span: Span) -> Span {
    let number = source.position(span.start).line;
    match (source.line(number), source.line(number + 1)) {
        (Some(line), Some(next)) if source.slice(line).trim_ascii() == source.slice(span) => {
            Span::new(line.start, next.start)
        }
        _ => span,
    }
}
