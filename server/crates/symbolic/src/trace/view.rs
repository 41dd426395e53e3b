//! A trace in the user's names, for people to read. Nothing is decided from it.
//!
//! Iteration numbers count from 0. `i0` is the traced loop's, and `i1`, `i2` and so on are those of
//! the loops within it. A variable stands for its value before the loop, `x'` for one that the loop
//! may have changed, and `?` for a value that is not followed.

use super::{Trace, TracedCall};
use crate::context::Context;
use crate::execute::CallHandling;
use crate::record::{Event, Phase};
use crate::value::{Constraint, Fact, Location, Meaning, Poly, Root, Step, Sym, Value};
use crate::wording;

impl Context<'_, '_> {
    /// A line for each loop's bound, access, followed call, note, and pair that was taken not to
    /// alias. Each kind is in the order of one iteration, without repeats.
    pub fn describe(&self, trace: &Trace) -> Vec<String> {
        let names = Names { cx: self, trace };
        let bounds = trace.passes.iter().map(|iteration| match &self.loops[iteration].last {
            Some(last) => format!("{} <= {}", names.symbol(*iteration), names.poly(last)),
            None => format!("{} has no known bound", names.symbol(*iteration)),
        });
        let shown = trace.events.iter().filter(|event| names.is_shown(event));
        let accesses = shown.map(|event| (names.access(event), &event.at));
        let calls = trace.calls.iter().filter_map(|it| Some((call(it)?, &it.at)));
        let notes = trace.notes.iter().filter_map(|it| Some((wording::note(&it.kind)?, &it.at)));
        let clauses = accesses.chain(calls).chain(notes).map(|(clause, at)| {
            let within = at.callee.as_ref().map_or(String::new(), |it| format!(", in {it}()"));
            format!("line {} {clause}{within}", at.site.line)
        });
        let pairs = trace.assumed_apart.iter().map(|(a, b)| {
            format!("assumes that {} and {} are apart", names.root(a), names.root(b))
        });
        bounds.chain(without_repeats(clauses.chain(pairs))).collect()
    }
}

fn without_repeats<T: PartialEq>(items: impl Iterator<Item = T>) -> impl Iterator<Item = T> {
    let mut kept = Vec::new();
    for item in items {
        if !kept.contains(&item) {
            kept.push(item);
        }
    }
    kept.into_iter()
}

/// `None` for a function that is not in the program, since a note tells of that.
fn call(TracedCall { callee, handling, .. }: &TracedCall) -> Option<String> {
    match handling {
        CallHandling::Expanded => Some(format!("expands {callee}()")),
        CallHandling::Summarised => Some(format!("applies the summary of {callee}()")),
        CallHandling::Undefined => None,
    }
}

struct Names<'n, 'p, 'a> {
    cx: &'n Context<'p, 'a>,
    trace: &'n Trace,
}

impl Names<'_, '_, '_> {
    /// All are but the loop's setup, its counter, and the reads of locals that it never writes.
    fn is_shown(&self, event: &Event) -> bool {
        let mut in_body =
            self.trace.events.iter().filter(|it| it.writes && it.phase == Phase::Body);
        match event.location.as_variable() {
            _ if matches!(event.phase, Phase::Setup | Phase::Count) => false,
            Some(var) if self.cx.program.is_register(var) => {
                in_body.any(|it| it.location == event.location)
            }
            _ => true,
        }
    }

    /// "reads a[i + 1] as a[i0 + 1]"
    fn access(&self, Event { text, writes, location, scope, .. }: &Event) -> String {
        let (verb, location) = (if *writes { "writes" } else { "reads" }, self.location(location));
        let resolved = if **text == *location { String::new() } else { format!(" as {location}") };
        let facts = self.cx.scopes.below(*scope, self.trace.pass.inner);
        let mut guards = Vec::from_iter(facts.filter_map(|(_, fact)| self.guard(fact)));
        guards.reverse();
        let when =
            if guards.is_empty() { String::new() } else { format!(" if {}", guards.join(" and ")) };
        format!("{verb} {text}{resolved}{when}")
    }

    fn guard(&self, fact: &Fact) -> Option<String> {
        let Fact::Guard(constraint) = fact else { return None };
        let sign = match constraint {
            Constraint::Zero(_) => "==",
            Constraint::NonZero(_) => "!=",
            Constraint::NonNegative(_) => ">=",
        };
        Some(format!("{} {sign} 0", self.poly(constraint.poly())))
    }

    fn poly(&self, poly: &Poly) -> String {
        let terms = poly.terms().iter().map(|(monomial, coefficient)| {
            let scale = (coefficient.abs() != 1).then(|| coefficient.abs().to_string());
            let factors = scale.into_iter().chain(monomial.factors().map(|sym| self.symbol(sym)));
            (*coefficient < 0, Vec::from_iter(factors).join(" * "))
        });
        let constant = Some(poly.constant_term()).filter(|it| *it != 0 || poly.is_zero());
        let mut text = String::new();
        for (is_negative, term) in terms.chain(constant.map(|it| (it < 0, it.abs().to_string()))) {
            text += match (text.is_empty(), is_negative) {
                (true, true) => "-",
                (true, false) => "",
                (false, true) => " - ",
                (false, false) => " + ",
            };
            text += &term;
        }
        text
    }

    fn symbol(&self, sym: Sym) -> String {
        let meaning = self.cx.symbols.meaning(sym);
        let function = match meaning {
            Meaning::Entry(var) => return self.cx.program.variable(*var).name.to_string(),
            Meaning::Load(cell, epoch) => {
                return self.location(cell) + if *epoch < self.trace.pass.start { "" } else { "'" };
            }
            Meaning::Iteration | Meaning::Unknown => {
                return match self.trace.passes.iter().position(|it| *it == sym) {
                    Some(depth) => format!("i{depth}"),
                    None => self.holder(|value| value.as_int().and_then(Poly::as_sym) == Some(sym)),
                };
            }
            Meaning::Floor(..) | Meaning::Quotient(..) => "div",
            Meaning::Min(..) => "min",
            Meaning::Max(..) => "max",
            Meaning::Wrapped(..) => "wrap",
            Meaning::Pure(name, _) => name,
        };
        let operands = Vec::from_iter(meaning.operands().into_iter().map(|it| self.poly(it)));
        format!("{function}({})", operands.join(", "))
    }

    /// The name of a variable that has such a value before the loop.
    fn holder(&self, is_wanted: impl Fn(&Value) -> bool) -> String {
        let found = self.trace.visible.iter().find(|it| is_wanted(&it.value));
        found.map_or("?".into(), |it| self.cx.program.variable(it.var).name.to_string())
    }

    fn root(&self, root: &Root) -> String {
        match root {
            Root::Object(var, _) => self.cx.program.variable(*var).name.to_string(),
            Root::Target(pointer) if *self.cx.symbols.meaning(*pointer) != Meaning::Unknown => {
                self.symbol(*pointer)
            }
            Root::Target(_) | Root::Heap(_) => {
                self.holder(|value| value.target().is_some_and(|it| it.root == *root))
            }
            Root::View(viewed, _) => format!("cast(&{})", self.location(viewed)),
            Root::Null => "null".into(),
            Root::Constant => "literal".into(),
        }
    }

    fn location(&self, location: &Location) -> String {
        let (mut text, mut dot) = (self.root(&location.root), ".");
        let mut steps = &location.steps[..];
        // The one object that a pointer leads to is no element of an array to the user.
        if let [Step::Index(first), Step::Field(_) | Step::Owned(_), ..] = steps
            && first.is_zero()
            && !matches!(location.root, Root::Object(..))
        {
            (steps, dot) = (&steps[1..], "->");
        }
        for step in steps {
            match step {
                Step::Field(field) => text.extend([dot, &field.name]),
                Step::Index(index) => text += &format!("[{}]", self.poly(index)),
                Step::Owned(_) => {}
                Step::Part(_) => text += ".?",
            }
            dot = ".";
        }
        text
    }
}
