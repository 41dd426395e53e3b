//! The crate's code that runs where the text shows no call: the traits that the library calls back,
//! `Drop`, and the allocator.

use crate::rust::lower::lowerer::Lowerer;
use crate::rust::lower::value::maybe;
use crate::rust::resolve::{FnId, TraitBounds, Ty, TyKind, is_standard};
use crate::rust::syntax::Ast;

impl<'a> Lowerer<'a> {
    /// Runs the crate's own implementations of standard traits for all that the type holds, since
    /// the library, or the end of a value's life, calls them unseen.
    pub fn call_implicit(&mut self, ty: &Ty, traits: &[&str], node: &'a Ast) {
        let ty = self.inference.resolve(ty);
        if traits != ["Drop"] && traits != ["From"] {
            self.note_unseen_traits(&ty, traits, node);
            self.note_walked(&ty.peeled(), node);
        }
        let calls = self.types.implicit_calls(&ty, traits);
        if calls.is_open {
            let name = traits[0];
            self.assume(
                format!("{name} for a type that cannot be inferred has no side effects"),
                node,
            );
        }
        for adt in calls.own_types {
            let name = self.items[adt].name();
            self.note_unread_file(name, node);
            self.note_unseen_implementation(name, traits, node);
        }
        self.may_call(calls.functions, node);
    }

    /// The adapters of the crate's own iterator are lowered by way of its `next`. The library's
    /// may call `nth`, `fold` or `next_back` in its place.
    pub fn call_iterator_overrides(&mut self, iterator: &Ty, node: &'a Ast) {
        let traits = ["Iterator", "DoubleEndedIterator", "ExactSizeIterator"];
        let mut functions =
            self.types.implicit_calls(&self.inference.resolve(iterator), &traits).functions;
        functions.retain(|id| self.items[*id].name() != "next");
        self.may_call(functions, node);
    }

    fn may_call(&mut self, functions: Vec<FnId>, node: &'a Ast) {
        let caller = self.env.function;
        for id in functions.into_iter().filter(|id| *id != caller) {
            self.note_rewritten(id, node);
            self.when(maybe(Vec::new()), |this| {
                drop(this.emit_call(id, Vec::new(), Ty::unit(), node))
            });
        }
    }

    pub fn note_unseen_implementation(&mut self, name: &str, traits: &[&str], node: &'a Ast) {
        let unseen = self.items.unseen();
        if let Some((used, by)) =
            traits.iter().find_map(|it| Some((it, unseen.implementer(name, it)?)))
        {
            let verb = if *used == "Drop" { "drops" } else { "uses" };
            self.opaque(format!("{verb} a {name}, for which {by} may implement {used}"), node);
        }
    }

    /// A standard trait of a type that cannot be seen is code that cannot be seen.
    fn note_unseen_traits(&mut self, ty: &Ty, traits: &[&str], node: &'a Ast) {
        let is_harmless = |it: &TraitBounds| match traits {
            ["Pattern"] => it.signature.is_none(),
            _ => it.signature.is_some() || it.has("Copy") && traits == ["Clone"],
        };
        let mut unseen = None;
        self.types.walk_type(ty, &mut |part| {
            unseen = unseen.take().or_else(|| match &part.kind {
                TyKind::Abstract(bounds) if !is_harmless(bounds) => Some(bounds.name.clone()),
                TyKind::Foreign(path) if !is_standard(path) => Some(path.to_string()),
                _ => None,
            });
            unseen.is_none()
        });
        if let (Some(unseen), Some(name)) = (unseen, traits.first()) {
            self.assume(format!("{name} for {unseen} has no side effects"), node);
        }
    }

    /// Making or changing a value of the type may allocate, which runs the crate's `GlobalAlloc`.
    pub fn note_allocation(&mut self, ty: &Ty, node: &'a Ast) {
        if self.items.implementations("GlobalAlloc").is_empty() {
            return;
        }
        let mut allocates = false;
        self.types.walk_type(&self.inference.resolve(ty), &mut |part| {
            let is_inline = matches!(
                self.types.standard_name(part),
                Some("Option" | "Result" | "Ordering" | "Range")
            );
            allocates |=
                matches!(part.kind, TyKind::Adt(_)) && !self.types.is_own(part) && !is_inline;
            part.mutability() != Some(false)
        });
        if allocates {
            self.opaque("may allocate, which runs the crate's own GlobalAlloc", node);
        }
    }
}
