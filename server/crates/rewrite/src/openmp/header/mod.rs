//! Brings a loop's header into OpenMP's canonical form, and keeps the counter's last value.

mod shifted;
mod start;
mod trip_count;

use looplens_ir::syntax::c_family::{Counting, Header, Irregularities};
use looplens_ir::{Comparison, Counter, Node, Site, Statement, ValueType};
use looplens_source::c_text::{occurrences, tokens};
use looplens_source::{Edit, Span};

use crate::c_family::body;
use crate::c_family::c_loop::CLoop;
use crate::c_family::draft::Draft;
use crate::callees::may_write;
use crate::fix::{Refusal, refuse};
use crate::text::enclosed;

struct LoopHeader<'a> {
    c_loop: &'a CLoop<'a>,
    counting: &'a Counting,
    counter: &'a Counter,
    name: &'a str,
}

pub fn make_canonical(c_loop: &CLoop, draft: &mut Draft) -> Result<(), Refusal> {
    for binding in &c_loop.form.bindings {
        hide_with(c_loop, draft, "auto &", binding);
    }
    if let Header::Range { range, initialisation } = &c_loop.form.header {
        if let Some(statement) = initialisation {
            draft.prologue.push(c_loop.text(statement)?.to_owned());
            draft.edits.push(Edit::replace(with_blanks_after(c_loop, statement.span), ""));
            draft.needs_scope = true;
        }
        return compute_range_once(c_loop, draft, range);
    }
    let (Some(counting), Some(counter), Some(variable)) =
        (c_loop.counting(), &c_loop.ir_loop.counter, c_loop.counter())
    else {
        return refuse("OpenMP must know the number of iterations before the loop starts");
    };
    let header =
        LoopHeader { c_loop, counting, counter, name: &c_loop.unit.variable(variable).name };
    trip_count::make_sure(c_loop, draft, counting, counter)?;
    match &c_loop.form.header {
        Header::Irregular(_, irregularities) => header.rewrite(draft, irregularities),
        _ => header.keep(draft),
    }
}

fn with_blanks_after(c_loop: &CLoop, span: Span) -> Span {
    let bytes = c_loop.source.bytes();
    Span::new(span.start, bytes.len() - bytes[span.end..].trim_ascii_start().len())
}

/// Hides a name that OpenMP cannot use with a plain local of this type. Gives a reference to the
/// one that is hidden.
fn hide_with(c_loop: &CLoop, draft: &mut Draft, ty: &str, name: &str) -> String {
    let outer = draft.fresh_name(c_loop, name, "outer");
    draft.prologue.extend([format!("auto &{outer} = {name};"), format!("{ty}{name} = {outer};")]);
    (draft.needs_scope, draft.shadows) = (true, true);
    outer
}

/// With g++, each thread computes the range for itself, from its own copies of variables.
fn compute_range_once(c_loop: &CLoop, draft: &mut Draft, range: &Site) -> Result<(), Refusal> {
    check_ends(c_loop)?;
    let mut does_work = c_loop.text(range).is_ok_and(|text| text.contains(['(', '[', '{', '+']));
    Node::walk_block(&c_loop.ir_loop.setup, &mut |node| {
        does_work |= matches!(node, Node::Statement(Statement::Call(_) | Statement::Effect(..)));
    });
    if does_work {
        let name = draft.fresh_name(c_loop, "", "items");
        draft.prologue.push(format!("auto &&{name} = {};", c_loop.text(range)?));
        draft.edits.push(Edit::replace(range.span, name));
        draft.needs_scope = true;
    }
    Ok(())
}

/// Each thread also calls `begin()` and `end()`, which in a class of the program's may fill or sort it.
fn check_ends(c_loop: &CLoop) -> Result<(), Refusal> {
    let unit = c_loop.unit;
    let ends = c_loop.ir_loop.setup.iter().filter_map(|statement| match statement {
        Statement::Call(call) => Some(call.callee),
        _ => None,
    });
    let is_end =
        |id: &_| ["::begin", "::end"].iter().any(|it| unit.function(*id).name.ends_with(it));
    let ends = Vec::from_iter(ends.filter(is_end));
    let is_unseen = ends.iter().any(|id| unit.function(*id).body.is_none());
    match is_unseen || may_write(unit, ends) {
        true => refuse(
            "each thread would call begin() and end(), which may change the range. Use an index",
        ),
        false => Ok(()),
    }
}

impl LoopHeader<'_> {
    fn keep(&self, draft: &mut Draft) -> Result<(), Refusal> {
        self.declare_iterator(draft)?;
        let Some(site) = self.counting.start.filter(|_| self.hoists_start() || self.is_live())
        else {
            return Ok(());
        };
        let mut start = self.c_loop.text(&site)?.to_owned();
        if self.hoists_start() {
            start = self.hoist(draft, &start);
            draft.edits.push(Edit::replace(site.span, start.clone()));
        }
        if self.is_live() {
            draft.prologue.push(format!("{} = {start};", self.name));
            self.keep_last_value(draft, self.name, self.c_loop.text(&self.counting.condition)?);
        }
        Ok(())
    }

    /// clang 14 miscompiles a loop over an iterator that was declared before it, unless a variable
    /// holds its start.
    fn is_outer_iterator(&self) -> bool {
        let c_loop = self.c_loop;
        matches!(self.counter.variable.ty, ValueType::Pointer(_))
            && c_loop.counter().is_some_and(|it| !c_loop.is_built_in(it))
            && !self.counting.declares_counter
    }

    fn hoists_start(&self) -> bool {
        self.c_loop.plan.hoists_start || self.is_outer_iterator() && self.is_live()
    }

    fn declare_iterator(&self, draft: &mut Draft) -> Result<(), Refusal> {
        if self.is_outer_iterator() && !self.is_live() {
            let header = self.c_loop.editable(&self.counting.header)?;
            let name = occurrences(self.c_loop.source.slice(header), self.name).next();
            draft.shadows = true;
            let at = name.map(|name| header.start + name.start);
            draft.edits.extend(at.map(|at| Edit::insert(at, self.c_loop.type_of(self.name) + " ")));
        }
        Ok(())
    }

    /// The counter's step, as every compiler takes it.
    fn step(&self, draft: &mut Draft, irregular: &Irregularities) -> Result<String, Refusal> {
        let (name, written) = (self.name, self.unwrapped(&self.counting.step)?);
        let is_by_one =
            written.contains("++") || written.contains("--") || written.ends_with("= 1");
        Ok(match (self.counter.comparison, self.c_loop.plan.step) {
            (Comparison::NotEqual, Some(1)) if !is_by_one => format!("++{name}"),
            (Comparison::NotEqual, Some(-1)) if !is_by_one => format!("--{name}"),
            _ if irregular.computes_step => {
                let (amount, is_added) = trip_count::step_amount(&written)?;
                let stride = draft.fresh_name(self.c_loop, name, "step");
                let (amount, ty) = (amount.trim(), self.c_loop.type_like(amount.trim()));
                draft.prologue.push(format!("const {ty} {stride} = {amount};"));
                format!("{name} {}= {stride}", if is_added { '+' } else { '-' })
            }
            _ => written,
        })
    }

    /// A part of the header, without parentheses around the counter.
    fn unwrapped(&self, site: &Site) -> Result<String, Refusal> {
        let mut text = self.c_loop.text(site)?.to_owned();
        loop {
            let spans = Vec::from_iter(tokens(text.as_bytes()).map(|(_, span)| span));
            let wraps =
                |run: &&[Span]| run.iter().map(|it| &text[it.range()]).eq(["(", self.name, ")"]);
            let Some(&[open, _, close]) = spans.windows(3).find(wraps) else { return Ok(text) };
            if text[..open.start].trim_end().ends_with(|c: char| c.is_alphanumeric() || c == '_') {
                return refuse(
                    "a macro writes the counter in the header, in a form that OpenMP may not take",
                );
            }
            text.replace_range(open.start..close.end, self.name);
        }
    }

    fn rewrite(&self, draft: &mut Draft, irregular: &Irregularities) -> Result<(), Refusal> {
        let c_loop = self.c_loop;
        // g++ takes no captured variable for a counter.
        let is_copied = irregular.is_captured && self.is_live();
        let outer = is_copied.then(|| hide_with(c_loop, draft, "auto ", self.name));
        let header = if (irregular.lead, irregular.step_in_test) == (0, 0) {
            let initialisation = self.initialisation(draft, irregular)?;
            let (condition, step) = (self.condition(irregular)?, self.step(draft, irregular)?);
            if self.is_live() {
                self.keep_last_value(draft, self.name, &condition);
            }
            format!("for ({initialisation}; {condition}; {step})")
        } else {
            self.shifted(draft, irregular)?
        };
        draft.edits.push(Edit::replace(c_loop.editable(&self.counting.header)?, header));
        draft.epilogue.extend(outer.map(|outer| format!("{outer} = {};", self.name)));
        if let Some(statement) = &irregular.step_statement {
            draft.edits.push(body::remove_statement(c_loop, c_loop.editable(statement)?));
        }
        if c_loop.form.has_continue && !irregular.other_steps.is_empty() {
            return refuse(
                "the header's other steps cannot move into a body that has a `continue`",
            );
        }
        for step in &irregular.other_steps {
            draft.body_end.push(format!("{};", c_loop.text(step)?));
        }
        Ok(())
    }

    fn operator(&self) -> Result<&'static str, Refusal> {
        let has_unit_step = matches!(self.c_loop.plan.step, Some(1 | -1));
        Ok(match self.counter.comparison {
            Comparison::Less => "<",
            Comparison::Greater => ">",
            Comparison::LessOrEqual => "<=",
            Comparison::GreaterOrEqual => ">=",
            Comparison::NotEqual if has_unit_step => "!=",
            // Such a loop is counted only where it could not step over its bound without overflow.
            Comparison::NotEqual if let Some(step) = self.c_loop.plan.step => {
                if step > 0 {
                    "<"
                } else {
                    ">"
                }
            }
            _ => return refuse("OpenMP needs a condition with <, <=, > or >="),
        })
    }

    fn condition(&self, irregular: &Irregularities) -> Result<String, Refusal> {
        let operator = self.operator()?;
        match irregular.whole_bound {
            Some(bound) => Ok(format!("{} {operator} {bound}", self.name)),
            None if matches!(self.counter.compared_as, ValueType::Float { .. }) => {
                refuse("OpenMP needs an integer bound. Compute one before the loop")
            }
            None if self.counter.comparison == Comparison::NotEqual && operator != "!=" => {
                let bound = self.c_loop.text(&self.counting.bound)?;
                Ok(format!(
                    "{} {operator} {}",
                    self.name,
                    enclosed(bound, self.counting.is_loose[1])
                ))
            }
            None => self.unwrapped(&self.counting.condition),
        }
    }

    fn counter_type(&self) -> Result<&str, Refusal> {
        match &self.c_loop.form.counter_type {
            Some(spelling) => Ok(spelling),
            None if self.c_loop.has_auto() => Ok("auto"),
            None => refuse(format!("the type of {} has no name here", self.name)),
        }
    }

    fn is_live(&self) -> bool {
        let CLoop { plan, unit, .. } = self.c_loop;
        let is_own = |id| self.c_loop.span().encloses(unit.variable(id).site.span);
        plan.counter_is_live
            && !self.counting.declares_counter
            && !self.c_loop.counter().is_some_and(is_own)
    }

    /// The prologue must have set the counter. After no iteration, `lastprivate` leaves any value.
    fn keep_last_value(&self, draft: &mut Draft, counter: &str, condition: &str) {
        draft.list("lastprivate(", counter);
        draft.copies_out = true;
        draft.runs_if = self.c_loop.plan.may_not_run().then(|| condition.to_owned());
    }
}

pub fn declaration(ty: &str, name: &str) -> String {
    if ty.is_empty() || ty.ends_with(" *") { format!("{ty}{name}") } else { format!("{ty} {name}") }
}
