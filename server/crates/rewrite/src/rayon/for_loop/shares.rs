//! Gives each thread its own share of a reduction, and adds the shares up after the loop.

use looplens_depend::{Reduction, ReductionTarget};
use looplens_ir::Site;
use looplens_ir::syntax::rust::{TypeShape, VariableUse};
use looplens_source::Span;

use super::draft::{ClosureDraft, Share};
use crate::fix::{Refusal, refuse};
use crate::rayon::code::{tight, tuple};
use crate::rayon::combiner::Combiner;
use crate::rayon::wrapping::Wrapped;

impl ClosureDraft<'_> {
    pub fn add_share(&mut self, reduction: &Reduction) -> Result<(), Refusal> {
        let (rust_loop, name) = (self.rust_loop, &reduction.name);
        let use_at = |access: &Option<Site>| {
            let span = access.filter(|site| site.verbatim)?.span;
            Some((rust_loop.form.uses.iter().find(|used| span.encloses(used.span))?, span))
        };
        let is_handed_on = |(used, span): &(&VariableUse, Span)| {
            used.is_reference && used.span == *span && !used.is_receiver
        };
        let uses = reduction.accesses.iter().map(use_at).collect::<Option<Vec<_>>>();
        let Some(uses) = uses.filter(|all| !all.iter().any(is_handed_on)) else {
            return refuse(format!(
                "{name} is updated by a function or through a reference, so a thread cannot be given its own"
            ));
        };
        let Some(&(first, span)) = uses.first() else { return Ok(()) };
        let is_array = matches!(reduction.target, ReductionTarget::Elements { .. });
        let is_valid = matches!(reduction.target, ReductionTarget::Cell { always_valid: true, .. });
        let is_nameable = first.subscript.as_ref().is_none_or(|at| {
            at.whole.end == span.end && (is_array || is_valid && rust_loop.is_outer(at.index, ""))
        });
        if !is_nameable || uses.iter().any(|(used, _)| used.path != first.path) {
            return refuse(format!(
                "{name} is a part of {} that code after the loop cannot safely name. Sum into a local variable",
                first.path
            ));
        }
        let shape = if first.subscript.is_some() { element(&first.shape) } else { &first.shape };
        let combiner = Combiner::of(rust_loop, reduction, shape)?;
        let place = if is_array { first.path.to_string() } else { rust_loop.text(span) };
        let is_name = place == *first.root || place.strip_prefix('*') == Some(&first.root);
        let same_path = rust_loop.form.uses.iter().filter(|used| used.path == first.path);
        let is_own = |used: &&VariableUse| uses.iter().any(|(own, _)| own.span == used.span);
        let (own, others): (Vec<&VariableUse>, Vec<&VariableUse>) = same_path.partition(is_own);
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
            self.name_after(&first.path, "")
        };
        // The share is a Vec, whose length cannot be read while it is indexed for writing.
        if is_array && !is_read {
            self.hoist_length(&first.path);
        }
        let start = start_of(&place, combiner.typed_identity(), is_array);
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
        self.type_vectors();
        for share in &self.shares {
            if let Some(Wrapped::Share(joints)) = &share.combiner.wrapped {
                self.changes.extend(joints.iter().map(|it| (it.span, it.text(&share.local))));
            }
            self.changes.extend(share.spans.iter().map(|span| (*span, share.local.clone())));
        }
    }

    /// `push` converts a value, or tells its type, only if the vector's own type is known by then.
    /// A type that cannot be written out is taken from the vector itself:
    ///
    /// ```text
    /// let found_empty = Vec::new;
    /// found.append(&mut found_empty());
    /// ```
    fn type_vectors(&mut self) {
        for share in &mut self.shares {
            let is_doubtful = self.rust_loop.form.picks_references;
            if !share.combiner.lacks_type(self.body.has_open_type, is_doubtful) {
                continue;
            }
            let empty = self.rust_loop.name_after(&share.local, "_empty", &mut self.names);
            let place = tight(&share.place);
            self.prelude.push(format!("let {empty} = Vec::new; // Its type is that of {place}."));
            self.prelude.push(match share.is_array {
                true => format!("{place}.iter_mut().for_each(|it| it.append(&mut {empty}()));"),
                false => format!("{place}.append(&mut {empty}());"),
            });
            share.start = start_of(&share.place, Some(format!("{empty}()")), share.is_array);
        }
    }

    /// The names for one thread's shares, and the statements that add them to the totals.
    pub fn merges(&mut self) -> (String, Vec<String>) {
        let name =
            |share: &Share| self.rust_loop.name_after(&share.local, "_part", &mut self.names);
        let parts: Vec<String> = self.shares.iter().map(name).collect();
        let statements = self.shares.iter().zip(&parts).map(|(share, part)| match share.is_array {
            true => {
                let merge = self.rust_loop.braced(&[share.combiner.merge(
                    self.rust_loop,
                    "*total",
                    "part",
                )]);
                format!("for (total, part) in {}.iter_mut().zip({part}) {merge}", share.place)
            }
            false => share.combiner.merge(self.rust_loop, &share.place, part),
        });
        let bound = self.shares.iter().zip(&parts).map(|(it, part)| it.combiner.binding(part));
        (tuple(&Vec::from_iter(bound)), statements.collect())
    }
}

fn start_of(place: &str, identity: Option<String>, is_array: bool) -> String {
    match (identity, is_array) {
        // `vec!` would ask the items of a vector to be `Clone`.
        (Some(empty), true) if empty.ends_with("()") => {
            format!("{place}.iter().map(|_| {empty}).collect::<Vec<_>>()")
        }
        (Some(identity), true) => format!("vec![{identity}; {place}.len()]"),
        (None, true) => format!("{place}.to_vec()"),
        (identity, false) => identity.unwrap_or_else(|| place.to_owned()),
    }
}

fn element(shape: &TypeShape) -> &TypeShape {
    if let TypeShape::Sequence { element, .. } = shape { element } else { &TypeShape::Other }
}
