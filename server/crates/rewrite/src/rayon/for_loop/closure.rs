//! The text of the closure that a loop's body becomes.

use looplens_ir::syntax::rust::VariableUse;
use looplens_source::Span;

use super::draft::ClosureDraft;
use crate::rayon::code::{indent_rest, tuple};

/// A closure with one expression keeps it on its line up to this width.
const MAX_INLINE: usize = 60;

/// What the closure gives back.
#[derive(Default)]
pub struct ClosureValue {
    /// The value at the end of the body.
    pub value: Option<String>,
    /// The value takes the place of this statement.
    pub replaces: Option<Span>,
    /// The value after a `continue`.
    pub skipped: Option<String>,
}

impl ClosureValue {
    /// The value both at the end and after a `continue`.
    pub fn always(value: String) -> Self {
        Self { value: Some(value.clone()), replaces: None, skipped: Some(value) }
    }
}

impl ClosureDraft<'_> {
    pub fn edited(&self, span: Span) -> String {
        self.rust_loop.edited(span, &self.changes)
    }

    /// The closure's body, with its braces if it needs them.
    pub fn closure_body(&self, outcome: &ClosureValue) -> String {
        let (rust_loop, body) = (self.rust_loop, self.body);
        let mut changes = self.changes.clone();
        let skip =
            outcome.skipped.as_ref().map_or("return".to_owned(), |value| format!("return {value}"));
        changes.extend(body.skips.iter().map(|span| (*span, skip.clone())));
        let mut appended = outcome.value.clone();
        if let Some(statement) = outcome.replaces {
            changes.retain(|(span, _)| !statement.encloses(*span));
            changes.push((statement, appended.take().unwrap_or_default()));
        } else if let (Some(end), Some(_)) = (body.open_end, &appended) {
            changes.push((Span::at(end), ";".to_owned()));
        }
        let mut statements = self.locals.clone();
        let written = rust_loop.edited(body.span, &changes);
        statements.extend(match body.has_braces {
            true => self.statements_of(&written),
            false => Some(written + if appended.is_some() { ";" } else { "" }),
        });
        statements.extend(appended);
        match &statements[..] {
            [only]
                if outcome.replaces.is_some() && body.statement_count == 1 && is_inline(only) =>
            {
                only.clone()
            }
            [only] if !body.has_braces && is_inline(only) => only.clone(),
            _ => rust_loop.braced(&statements),
        }
    }

    /// What stands between a block's braces, without its indentation.
    fn statements_of(&self, block: &str) -> Option<String> {
        let inner = block.strip_prefix('{')?.strip_suffix('}')?;
        let first = inner.lines().skip(1).find(|line| !line.trim().is_empty()).unwrap_or_default();
        let margin = &first[..first.len() - first.trim_start().len()];
        Some(inner.replace(&format!("\n{margin}"), "\n").trim().to_owned())
            .filter(|text| !text.is_empty())
    }

    /// `.method(|pattern| body)`, or its `_init` form that gives each worker its buffers.
    pub fn call(&mut self, method: &str, outcome: &ClosureValue) -> String {
        if self.buffers.is_empty() || method == "filter_map" {
            self.copy_buffers_each_time();
            return format!(".{method}(|{}| {})", self.pattern, self.closure_body(outcome));
        }
        let names: Vec<String> =
            self.buffers.iter().map(|buffer| buffer.root.to_string()).collect();
        let copies: Vec<String> = names.iter().map(|name| format!("{name}.clone()")).collect();
        let closure =
            format!("|{}, {}| {}", tuple(&names), self.pattern, self.closure_body(outcome));
        self.two_closures(&format!("{method}_init"), &tuple(&copies), &closure)
    }

    /// The buffers are reached through references in an `_init` closure.
    pub fn borrow_buffers(&mut self) {
        let uses = self
            .rust_loop
            .form
            .uses
            .iter()
            .filter(|used| self.buffers.iter().any(|buffer| buffer.root == used.root));
        let whole = uses.filter(|used| self.rust_loop.text(used.span) == *used.root);
        let changes = whole.map(|used| (used.span, self.through(&used.root, used)));
        self.changes.extend(changes.collect::<Vec<_>>());
    }

    /// What takes the place of a use, if `reference` leads to the same value.
    pub fn through(&self, reference: &str, used: &VariableUse) -> String {
        match used.is_receiver {
            _ if used.is_shorthand => format!("{}: *{reference}", used.root),
            true if self.rust_loop.would_take_method(used.span) => format!("(*{reference})"),
            true => reference.to_owned(),
            false => format!("*{reference}"),
        }
    }

    pub fn copy_buffers_each_time(&mut self) {
        self.locals.extend(self.buffers.drain(..).map(own_copy));
    }

    pub fn two_closures(&self, method: &str, start: &str, closure: &str) -> String {
        let start = start
            .strip_suffix("()")
            .filter(|path| path.ends_with("::new") || !path.contains(['.', '(', ':']))
            .map_or(format!("|| {start}"), str::to_owned);
        let arguments = format!("\n{start},\n{closure},");
        format!(".{method}({}\n)", indent_rest(&arguments, &self.rust_loop.step()))
    }
}

pub fn own_copy(buffer: &VariableUse) -> String {
    format!("let mut {0} = {0}.clone();", buffer.root)
}

fn is_inline(expression: &str) -> bool {
    !expression.contains(['\n', ';'])
        && !expression.contains("//")
        && expression.len() <= MAX_INLINE
}
