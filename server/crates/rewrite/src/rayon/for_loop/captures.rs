//! Before the 2021 edition, a closure borrows all of a variable for one of its fields.
//!
//! So the body of `for p in &mut self.items { *p *= self.dt; }` cannot be a closure as it stands.
//! After `let dt = &self.dt;` it can, as `*p *= *dt`.

use looplens_ir::syntax::rust::{ChainSource, IteratorChain, Taken};

use super::draft::ClosureDraft;
use crate::rayon::code::{overlap, tight, variables};
use crate::rayon::rust_loop::RustLoop;

/// Gives the closures a reference of its own for each field that they read beside the loop's source.
pub(super) fn bind_fields(draft: &mut ClosureDraft) {
    let mut bound = Vec::new();
    for used in &draft.rust_loop.form.uses {
        let in_share =
            draft.shares.iter().flat_map(|it| &it.spans).any(|it| it.encloses(used.span));
        let is_written = draft.unexplained.iter().any(|it| overlap(&it.path, &used.path));
        if !in_share && !is_written && is_beside_source(draft.rust_loop, &used.path) {
            let name = bind(draft, &draft.rust_loop.text(used.span), &mut bound);
            let is_tried = draft.rust_loop.source.bytes().get(used.span.end) == Some(&b'?');
            let access = draft.through(&name, used);
            draft.changes.push((used.span, if is_tried { tight(&access) } else { access }));
        }
    }
    for index in 0..draft.shares.len() {
        let place = draft.shares[index].place.clone();
        if draft.shares[index].start.contains(&place)
            && is_beside_source(draft.rust_loop, leading_path(&place))
        {
            let name = bind(draft, &place, &mut bound);
            let share = &mut draft.shares[index];
            share.start = if share.is_array {
                share.start.replace(&place, &name)
            } else {
                format!("*{name}")
            };
        }
    }
}

fn bind(draft: &mut ClosureDraft, place: &str, bound: &mut Vec<(String, String)>) -> String {
    if let Some((_, name)) = bound.iter().find(|(known, _)| known == place) {
        return name.clone();
    }
    let name = draft.name_after(place, "");
    draft.prelude.push(format!("let {name} = &{place};"));
    bound.push((place.to_owned(), name.clone()));
    name
}

/// A closure that names the path would borrow a field that the loop's iterator has to itself.
pub(super) fn is_beside_source(rust_loop: &RustLoop, path: &str) -> bool {
    !rust_loop.form.splits_captures && takes_sibling(rust_loop, rust_loop.chain, path)
}

fn takes_sibling(rust_loop: &RustLoop, chain: &IteratorChain, path: &str) -> bool {
    let is_unique = match chain.source {
        ChainSource::Range(_) => false,
        ChainSource::Sequence(taken) | ChainSource::Unindexed(taken) => match taken {
            Taken::Borrowed { mutable, .. } | Taken::Reference { mutable } => mutable,
            Taken::ByMethod => chain
                .links
                .first()
                .is_some_and(|it| it.name.ends_with("_mut") || &*it.name == "into_iter"),
            Taken::Moved => true,
        },
    };
    let root = rust_loop.text(chain.root).replace("&mut ", "").replace(char::is_whitespace, "");
    let source = leading_path(&root);
    let mut others = chain.links.iter().filter_map(|link| link.other.as_deref());
    is_unique && source.split('.').next() == path.split('.').next() && !overlap(source, path)
        || others.any(|other| takes_sibling(rust_loop, other, path))
}

/// The first variable in the code, with its fields: `self.rows` for `*self.rows[k]`.
pub(super) fn leading_path(code: &str) -> &str {
    let code = &code[variables(code).next().map_or(0, |(at, _)| at)..];
    let end = code.find(|c: char| !c.is_alphanumeric() && !"_.".contains(c)).unwrap_or(code.len());
    match code[..end].rsplit_once('.') {
        Some((receiver, _)) if code[end..].starts_with('(') => receiver,
        _ => &code[..end],
    }
}
