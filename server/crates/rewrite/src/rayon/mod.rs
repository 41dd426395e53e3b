//! rayon fixes for Rust. A chain keeps its shape; a `for` loop takes the first shape that fits it.

mod accumulator;
mod arithmetic;
mod chain;
mod closure;
mod fallible;
mod fold;
mod gather;
mod lanes;
mod layout;
mod loop_body;
mod private;
mod random;
mod shapes;
mod terminal;
mod text;

use std::sync::Arc;

use looplens_depend::{Finding, Plan, Tested};
use looplens_ir::syntax::rust::{Chain, LoopForm};
use looplens_ir::{Loop, Unit};
use looplens_model::Tuning;
use looplens_source::{Edit, SourceFile, Span};

use crate::fix::{Title, refuse};
use crate::{Fix, FixKind, Refusal};

/// A loop with its plan.
struct Subject<'a> {
    source: &'a SourceFile,
    repeated: &'a Loop,
    form: &'a LoopForm,
    chain: &'a Chain,
    plan: &'a Plan,
    tuning: Tuning,
}

/// The text that takes the place of a span, without the indentation of the loop's first line.
struct Replacement {
    span: Span,
    text: String,
    /// Changes to statements before the loop.
    elsewhere: Vec<(Span, String)>,
}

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
    let subject = Subject { source, repeated: finding.ir_loop, form, chain, plan, tuning };
    subject.check()?;
    crate::stack::spare_stack(unit, finding.ir_loop)?;
    let keeps_shape =
        subject.plan.random_streams.is_empty() && !form.uses.iter().any(|used| used.mutates);
    let replacement = match (&form.terminal, &form.body) {
        (Some(terminal), None) => terminal::rewrite(&subject, terminal)?,
        (Some(terminal), Some(_)) if keeps_shape => terminal::rewrite(&subject, terminal)?,
        (_, Some(body)) => shapes::rewrite(&subject, body)?,
        (None, None) => return refuse("the loop has no body"),
    };
    let risks = plan.risks(Tested::Nothing).with_shared(form.doubt.clone());
    let title = Title { action: "Parallelize with rayon".into(), remarks: Vec::new(), risks };
    Ok(Fix::new(FixKind::Rayon, title, source, subject.edits(&replacement)))
}

impl Subject<'_> {
    fn check(&self) -> Result<(), Refusal> {
        let may_lock = !self.plan.conditions.is_empty() || self.plan.nesting.is_some();
        let links = self.chain.links.iter().chain(self.form.terminal.iter().map(|it| &it.link));
        let mut arguments = links.filter(|it| it.other.is_none()).flat_map(|it| &it.arguments);
        let is_lent = |it: &&Span| self.source.slice(**it).starts_with(b"&mut ");
        match (&self.form.held_guard, self.plan.inductions.first()) {
            (Some(guard), _) if may_lock => refuse(format!(
                "the lock guard {guard} is held, and what the loop runs could wait for that lock"
            )),
            (_, Some(counted)) => refuse(format!(
                "{} is counted up by hand. Compute it from the position, which enumerate() gives",
                counted.mention.name
            )),
            _ if let Some(lent) = arguments.find(is_lent) => refuse(format!(
                "threads cannot share {}. Pass it without the `&mut`",
                self.text(*lent)
            )),
            _ if self.form.has_multiline_string => {
                refuse("a string in it spans lines, and indenting would change that")
            }
            _ => Ok(()),
        }
    }

    fn edits(&self, replacement: &Replacement) -> Vec<Edit> {
        let newline = self.source.line_end(replacement.span.start);
        let indented = text::indent_rest(&replacement.text, &self.indentation());
        let mut edits =
            vec![Edit::replace(replacement.span, text::encode(&indented.replace('\n', newline)))];
        edits.extend(replacement.elsewhere.iter().map(|(span, new)| {
            Edit::replace(
                if new.is_empty() { self.with_its_line(*span) } else { *span },
                text::encode(new),
            )
        }));
        edits.extend(self.form.import.iter().map(|import| {
            let gap = if import.stands_alone { newline } else { "" };
            Edit::insert(
                import.offset,
                format!("{}use rayon::prelude::*;{newline}{gap}", import.indentation),
            )
        }));
        edits
    }

    /// The span with its indentation and line end, if nothing else is on the line.
    fn with_its_line(&self, span: Span) -> Span {
        let number = self.source.position(span.start).line;
        match (self.source.line(number), self.source.line(number + 1)) {
            (Some(line), Some(next))
                if self.source.slice(line).trim_ascii() == self.source.slice(span) =>
            {
                Span::new(line.start, next.start)
            }
            _ => span,
        }
    }
}
