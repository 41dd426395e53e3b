//! The loop to be rewritten, and its text as strings: with `\n` for a line end, and without the
//! loop's own indentation.

use looplens_depend::Plan;
use looplens_ir::Loop;
use looplens_ir::syntax::rust::{IteratorChain, LoopForm, VariableUse};
use looplens_model::Tuning;
use looplens_source::{SourceFile, Span};

use super::code::{indent_rest, names, overlap, words};
use super::pipeline::Pipeline;
use crate::text::unused_name;

/// A root this short keeps the first call on its line.
const TAB_WIDTH: usize = 4;

/// A loop with its plan.
pub struct RustLoop<'a> {
    pub source: &'a SourceFile,
    pub ir_loop: &'a Loop,
    pub form: &'a LoopForm,
    pub chain: &'a IteratorChain,
    pub plan: &'a Plan,
    pub tuning: Tuning,
}

/// The text that takes the place of a span, without the indentation of the loop's first line.
#[derive(Default)]
pub struct NewText {
    pub span: Span,
    pub text: String,
    /// Changes to statements before the loop.
    pub elsewhere: Vec<(Span, String)>,
    pub may_leave_unused: bool,
}

impl RustLoop<'_> {
    pub fn indentation(&self) -> String {
        self.indentation_at(self.form.whole.start)
    }

    fn indentation_at(&self, offset: usize) -> String {
        String::from_utf8_lossy(self.source.indentation(offset)).into_owned()
    }

    /// One level of indentation, as this file writes it.
    pub fn step(&self) -> String {
        let lines = (1..=self.source.line_count()).filter_map(|line| self.source.line(line));
        let code = lines.filter(|line| !self.source.slice(*line).trim_ascii().starts_with(b"*"));
        let first = code
            .map(|line| self.source.indentation(line.start))
            .find(|blanks| *blanks == b"\t" || blanks.len() > 1);
        first
            .filter(|blanks| blanks.len() <= 4)
            .map_or("    ".into(), String::from_utf8_lossy)
            .into_owned()
    }

    pub fn text(&self, span: Span) -> String {
        self.edited(span, &[])
    }

    /// The text with the changes that lie within it, indented from the line on which it begins.
    /// A change inside another is left out.
    pub fn edited(&self, span: Span, changes: &[(Span, String)]) -> String {
        let mut changes: Vec<_> =
            changes.iter().filter(|(changed, _)| span.encloses(*changed)).collect();
        changes.sort_by_key(|(changed, _)| {
            (changed.start, !changed.range().is_empty(), std::cmp::Reverse(changed.end))
        });
        let (mut text, mut copied) = (String::new(), span.start);
        for (changed, new) in changes {
            if changed.start >= copied {
                text += &self.source.text(Span::new(copied, changed.start));
                // Together they would open a comment.
                if text.ends_with('/') && new.starts_with('*') {
                    text.push(' ');
                }
                text += &indent_rest(new, &self.indentation_at(changed.start));
                copied = changed.end;
            }
        }
        text += &self.source.text(Span::new(copied, span.end));
        let margin = format!("\n{}", self.indentation_at(span.start));
        text.replace("\r\n", "\n").replace(&margin, "\n")
    }

    /// The name, with a number after it if the function or `taken` has it already.
    pub fn fresh_name(&self, wanted: &str, taken: &mut Vec<String>) -> String {
        let is_taken = |name: &str| {
            taken.iter().any(|it| it == name)
                || self.form.taken_names.iter().any(|it| **it == *name)
        };
        let name = unused_name(wanted, is_taken);
        taken.push(name.clone());
        name
    }

    /// A fresh name for something that is made from the place, as `cells_row` is from `self.cells[k]`.
    pub fn name_after(&self, place: &str, suffix: &str, taken: &mut Vec<String>) -> String {
        let path = place.split('[').next().unwrap_or_default();
        let is_word = |it: &&str| !it.starts_with(|c: char| c.is_ascii_digit()) && *it != "self";
        let word = words(path).map(|(_, word)| word).filter(is_word).last().unwrap_or("field");
        let is_raw = suffix.is_empty() && path.contains(&format!("r#{word}"));
        self.fresh_name(&format!("{}{word}{suffix}", if is_raw { "r#" } else { "" }), taken)
    }

    /// A reference that takes the place of the span would itself receive the method that follows.
    pub fn would_take_method(&self, receiver: Span) -> bool {
        let rest = self.source.bytes()[receiver.end..].trim_ascii_start().strip_prefix(b".");
        let rest = rest.unwrap_or_default().trim_ascii_start();
        let name = rest.split(|it| !(it.is_ascii_alphanumeric() || *it == b'_')).next();
        self.form.reference_methods.iter().any(|method| Some(method.as_bytes()) == name)
    }

    /// The text of a number, which arithmetic takes by reference too.
    pub fn number(&self, span: Span, changes: &[(Span, String)]) -> String {
        let is_reference = self.form.uses.iter().any(|used| used.span == span && used.is_reference);
        format!("{}{}", if is_reference { "*" } else { "" }, self.edited(span, changes))
    }

    /// Code before the loop could evaluate this span: each variable in it is from outside, and is only read.
    pub fn is_outer(&self, span: Span, but: &str) -> bool {
        let code = self.source.text(span);
        let uses = &self.form.uses;
        let is_changed = |read: &VariableUse| {
            uses.iter().any(|other| other.mutates && overlap(&other.path, &read.path))
        };
        names(&code).all(|(at, word)| {
            word == but
                || self.is_outer_constant(word)
                || uses.iter().any(|used| used.span.start == span.start + at && !is_changed(used))
        })
    }

    /// The name is written as a constant's, and is neither a variable's nor declared by the loop.
    pub fn is_outer_constant(&self, name: &str) -> bool {
        let is_declared = self.form.body.as_ref().is_some_and(|body| {
            body.declared.iter().any(|it| **it == *name)
                || words(&self.text(body.pattern)).any(|(_, word)| word == name)
        });
        name.starts_with(char::is_uppercase)
            && !is_declared
            && self.form.uses.iter().all(|used| *used.root != *name)
    }

    /// The chain after `lead`, which opens its statement or is empty.
    pub fn lay_out(&self, lead: &str, pipeline: &Pipeline) -> String {
        let column = self.source.position(self.form.whole.start).column as usize - 1;
        if pipeline.fits_one_line(column + lead.len()) {
            return format!("{lead}{}", pipeline.flat());
        }
        let step = self.step();
        let offset = column + lead.len() - self.indentation().len().min(column);
        let mut text = format!("{lead}{}", pipeline.root);
        for (index, link) in pipeline.links.iter().enumerate() {
            let is_joined =
                index == 0 && offset + pipeline.root.len() <= TAB_WIDTH && !link.contains('\n');
            text +=
                &if is_joined { link.clone() } else { indent_rest(&format!("\n{link}"), &step) };
        }
        text
    }

    /// `receiver.method(chain)`
    pub fn lay_out_argument(&self, call: &str, pipeline: &Pipeline) -> String {
        match pipeline.fits_one_line(self.indentation().len() + call.len()) {
            true => format!("{call}({})", pipeline.flat()),
            false => {
                let argument = format!("\n{},", self.lay_out("", pipeline));
                format!("{call}({}\n)", indent_rest(&argument, &self.step()))
            }
        }
    }

    pub fn braced(&self, statements: &[String]) -> String {
        format!("{{{}\n}}", indent_rest(&format!("\n{}", statements.join("\n")), &self.step()))
    }

    /// Collects the items of the pipeline as `all`, and then runs `each` on them in order.
    pub fn collected_then(
        &self,
        pipeline: Pipeline,
        all: &str,
        pattern: &str,
        each: &[String],
    ) -> Vec<String> {
        vec![
            self.lay_out(&format!("let {all}: Vec<_> = "), &pipeline.then(".collect()")) + ";",
            format!("for {pattern} in {all} {}", self.braced(each)),
        ]
    }
}
