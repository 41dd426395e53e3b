//! A `for` loop on its way to becoming a closure. Each part of the plan adds to a [`Draft`].

use looplens_depend::{Reduction, ReductionTarget};
use looplens_ir::syntax::rust::{Body, Shape, Use};
use looplens_source::Span;

use super::accumulator::Combiner;
use super::layout::Pipeline;
use super::{Subject, refuse};
use crate::Refusal;

pub struct Draft<'a> {
    pub subject: &'a Subject<'a>,
    pub body: &'a Body,
    pub pipeline: Pipeline,
    pub pattern: String,
    /// Statements before the loop.
    pub prelude: Vec<String>,
    /// Statements at the start of each iteration.
    pub locals: Vec<String>,
    /// Changes to the text of the body.
    pub changes: Vec<(Span, String)>,
    /// Changes to statements before the loop. One that moves into the body becomes empty.
    pub elsewhere: Vec<(Span, String)>,
    /// The buffers of which each worker has a copy.
    pub buffers: Vec<&'a Use>,
    pub shares: Vec<Share>,
    /// The loop does nothing unless these hold, and its parallel form needs them.
    pub worth_running: Vec<String>,
    /// Unless these hold, the original loop must run.
    pub requirements: Vec<String>,
    /// The uses that need unique access and have no role yet.
    pub unexplained: Vec<&'a Use>,
    pub names: Vec<String>,
}

/// A thread's own copy of what a reduction updates.
pub struct Share {
    /// As code after the loop names it.
    pub place: String,
    pub local: String,
    pub start: String,
    pub combiner: Combiner,
    /// It is a whole array, combined element by element.
    pub is_array: bool,
    pub is_owned_local: bool,
    /// Where the loop names it.
    pub spans: Vec<Span>,
}

fn element(shape: &Shape) -> &Shape {
    if let Shape::Sequence { element, .. } = shape { element } else { &Shape::Other }
}

/// The last word of a path: `cells` for `self.cells`.
pub fn last_word(path: &str) -> &str {
    path.rsplit('.').find(|word| word.starts_with(char::is_alphabetic)).unwrap_or("part")
}

/// One path is the other, or leads through it.
pub fn overlap(a: &str, b: &str) -> bool {
    let leads = |short: &str, long: &str| {
        long.strip_prefix(short).is_some_and(|rest| rest.is_empty() || rest.starts_with('.'))
    };
    leads(a, b) || leads(b, a)
}

impl<'a> Draft<'a> {
    pub fn new(subject: &'a Subject<'a>, body: &'a Body) -> Self {
        Self {
            subject,
            body,
            pipeline: Pipeline::default(),
            pattern: subject.text(body.pattern),
            prelude: Vec::new(),
            locals: Vec::new(),
            changes: Vec::new(),
            elsewhere: Vec::new(),
            buffers: Vec::new(),
            shares: Vec::new(),
            worth_running: Vec::new(),
            requirements: Vec::new(),
            unexplained: subject.form.uses.iter().filter(|used| used.mutates).collect(),
            names: Vec::new(),
        }
    }

    pub fn fresh_name(&mut self, wanted: &str) -> String {
        self.subject.fresh_name(wanted, &mut self.names)
    }

    /// The body declares a variable of this name.
    pub fn hides(&self, name: &str) -> bool {
        self.body.declared.iter().any(|declared| **declared == *name)
    }

    pub fn add_share(&mut self, reduction: &Reduction) -> Result<(), Refusal> {
        let (subject, name) = (self.subject, &reduction.name);
        let mut uses: Vec<(&Use, Span)> = Vec::new();
        for access in &reduction.accesses {
            let span = access.filter(|site| site.verbatim).map(|site| site.span);
            let first = subject
                .form
                .uses
                .iter()
                .find(|used| span.is_some_and(|span| span.encloses(used.span)));
            match first.zip(span) {
                Some(found) => uses.push(found),
                None => {
                    return refuse(format!(
                        "{name} is updated by a function or through a reference, so a thread cannot be given its own"
                    ));
                }
            }
        }
        let Some(&(first, span)) = uses.first() else { return Ok(()) };
        let is_array = matches!(reduction.target, ReductionTarget::Elements { .. });
        let is_valid = matches!(reduction.target, ReductionTarget::Cell { always_valid: true, .. });
        let is_nameable = first.subscript.as_ref().is_none_or(|at| {
            at.whole.end == span.end && (is_array || is_valid && subject.is_outer(at.index, ""))
        });
        if !is_nameable || uses.iter().any(|(used, _)| used.path != first.path) {
            return refuse(format!(
                "{name} is a part of {} that code after the loop cannot safely name. Sum into a local variable",
                first.path
            ));
        }
        let shape = if first.subscript.is_some() { element(&first.shape) } else { &first.shape };
        let combiner = Combiner::of(subject, reduction, shape)?;
        let place = if is_array { first.path.to_string() } else { subject.text(span) };
        let is_name = place == *first.root || place.strip_prefix('*') == Some(&first.root);
        let same_path = subject.form.uses.iter().filter(|used| used.path == first.path);
        let is_own = |used: &&Use| uses.iter().any(|(own, _)| own.span == used.span);
        let (own, others): (Vec<&Use>, Vec<&Use>) = same_path.partition(is_own);
        if is_array && others.iter().any(|used| used.mutates) {
            return refuse(format!(
                "the loop also writes other elements of {place}. Accumulate into an array of its own"
            ));
        }
        // Any other read must find the array itself, which the share must then not hide.
        let is_read = is_array && others.iter().any(|used| used.length_call.is_none());
        let local = if is_name && !is_read && &*first.root != "self" && !self.hides(&first.root) {
            first.root.to_string()
        } else {
            self.fresh_name(last_word(&first.path))
        };
        let start = match (combiner.identity(), is_array) {
            (Some(identity), true) => format!("vec![{identity}; {place}.len()]"),
            (None, true) => format!("{place}.to_vec()"),
            (identity, false) => identity.unwrap_or_else(|| place.clone()),
        };
        let mut spans: Vec<Span> = if is_array {
            own.iter().chain(others.iter().filter(|_| !is_read)).map(|used| used.span).collect()
        } else {
            uses.iter().map(|(_, span)| *span).collect()
        };
        spans.sort();
        spans.dedup();
        self.unexplained.retain(|used| !spans.iter().any(|span| span.encloses(used.span)));
        let is_owned_local = first.declaration.is_some() && !first.is_reference;
        self.shares.push(Share { place, local, start, combiner, is_array, is_owned_local, spans });
        Ok(())
    }

    /// Makes the body update the thread's own copies.
    pub fn redirect_shares(&mut self) {
        for share in &self.shares {
            self.changes.extend(share.spans.iter().map(|span| (*span, share.local.clone())));
        }
    }

    /// The names for one thread's shares, and the statements that add them to the totals.
    pub fn merges(&mut self) -> (String, Vec<String>) {
        let wanted: Vec<String> =
            self.shares.iter().map(|share| format!("{}_part", share.local)).collect();
        let parts: Vec<String> = wanted.iter().map(|name| self.fresh_name(name)).collect();
        let statements = self.shares.iter().zip(&parts).map(|(share, part)| match share.is_array {
            true => {
                let merge =
                    self.subject.braced(&[share.combiner.merge(self.subject, "*total", "part")]);
                format!("for (total, part) in {}.iter_mut().zip({part}) {merge}", share.place)
            }
            false => share.combiner.merge(self.subject, &share.place, part),
        });
        let bound = self.shares.iter().zip(&parts).map(|(it, part)| it.combiner.binding(part));
        (super::text::tuple(&Vec::from_iter(bound)), statements.collect())
    }
}
