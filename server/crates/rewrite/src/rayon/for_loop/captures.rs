//! Before the 2021 edition, a closure borrows all of a variable for one of its fields.
//!
//! So the body of `for p in &mut self.items { *p *= self.dt; }` cannot be a closure as it stands.
//! After `let dt = &self.dt;` it can, as `*p *= *dt`.

use super::draft::ClosureDraft;
use crate::rayon::code::{overlap, tight, variables};

/// Gives the closures a reference of its own for each field that they read beside a loan.
pub(super) fn bind_fields(draft: &mut ClosureDraft) {
    let mut bound = Vec::new();
    for used in &draft.rust_loop.form.uses {
        let in_share =
            draft.shares.iter().flat_map(|it| &it.spans).any(|it| it.encloses(used.span));
        let is_written = draft.unexplained.iter().any(|it| overlap(&it.path, &used.path));
        if !in_share && !is_written && used.is_beside_loan && draft.body.span.encloses(used.span) {
            let name = bind(draft, &draft.rust_loop.text(used.span), &mut bound);
            let is_tried = draft.rust_loop.source.bytes().get(used.span.end) == Some(&b'?');
            let access = draft.through(&name, used);
            draft.changes.push((used.span, if is_tried { tight(&access) } else { access }));
        }
    }
    for index in 0..draft.shares.len() {
        let place = draft.shares[index].place.clone();
        if draft.shares[index].start.contains(&place)
            && !draft.rust_loop.form.splits_captures
            && leading_path(&place).contains('.')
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

/// The first variable in the code, with its fields: `self.rows` for `*self.rows[k]`.
pub(super) fn leading_path(code: &str) -> &str {
    let code = &code[variables(code).next().map_or(0, |(at, _)| at)..];
    let end = code.find(|c: char| !c.is_alphanumeric() && !"_.".contains(c)).unwrap_or(code.len());
    match code[..end].rsplit_once('.') {
        Some((receiver, _)) if code[end..].starts_with('(') => receiver,
        _ => &code[..end],
    }
}
