//! Temporaries and scratch buffers that are declared before the loop.

use looplens_depend::Private;
use looplens_ir::syntax::rust::{TypeShape, VariableUse};
use looplens_source::Span;

use super::closure::own_copy;
use super::draft::ClosureDraft;
use crate::fix::{Refusal, refuse};

pub(super) fn add(draft: &mut ClosureDraft) -> Result<(), Refusal> {
    for private in &draft.rust_loop.plan.privates {
        let name = &private.mention.name;
        let used =
            draft.rust_loop.form.uses.iter().find(|used| used.root == *name && used.path == *name);
        let Some(used) = used.filter(|used| !private.copy_out && !used.is_reference) else {
            return refuse(format!(
                "{name} is scratch space whose last contents outlive the loop. Declare it inside the loop"
            ));
        };
        draft.unexplained.retain(|other| other.root != *name);
        let is_scalar =
            matches!(used.shape, TypeShape::Int(_) | TypeShape::Float(_) | TypeShape::Bool);
        // What is assigned as a whole may be moved too, which a borrowed buffer cannot be.
        let needs_value = |it: &VariableUse| {
            it.path == *name && it.is_assigned || it.root == *name && it.is_in_move_closure
        };
        let known = draft.elsewhere.len();
        match !is_scalar && used.declaration.as_ref().is_none_or(|it| it.is_initialised) {
            true if draft.rust_loop.form.uses.iter().any(needs_value) => {
                draft.locals.push(own_copy(used))
            }
            true => draft.buffers.push(used),
            false => add_scalar(draft, private, used)?,
        }
        if draft.elsewhere.len() == known {
            draft.spare_muts.extend(spare_mut(draft, used));
        }
    }
    Ok(())
}

/// Nothing but the loop's body names the variable.
fn is_body_only(draft: &ClosureDraft, used: &VariableUse) -> bool {
    used.declaration.as_ref().is_some_and(|it| it.is_loop_only)
        && draft.rust_loop.form.header_uses.iter().all(|it| it.root != used.root)
}

fn spare_mut(draft: &ClosureDraft, used: &VariableUse) -> Option<Span> {
    let statement = used.declaration.as_ref()?.statement?;
    let is_spare =
        is_body_only(draft, used) && draft.rust_loop.text(statement).starts_with("let mut ");
    is_spare.then(|| Span::new(statement.start + "let ".len(), statement.start + "let mut ".len()))
}

fn add_scalar(
    draft: &mut ClosureDraft,
    private: &Private,
    used: &VariableUse,
) -> Result<(), Refusal> {
    let name = &used.root;
    let Some(declared) = &used.declaration else {
        draft.locals.push(format!("let mut {name} = {name};"));
        return Ok(());
    };
    let can_move = is_body_only(draft, used)
        && !private.copy_in
        && (declared.is_literal || !declared.is_initialised);
    let local = match (declared.statement.filter(|_| can_move), &used.shape) {
        (Some(statement), _) => {
            draft.elsewhere.push((statement, String::new()));
            draft.rust_loop.text(statement)
        }
        _ if declared.is_initialised => format!("let mut {name} = {name};"),
        (_, TypeShape::Int(Some(ty)) | TypeShape::Float(Some(ty)))
            if declared.is_typed || declared.statement.is_some() =>
        {
            let typed = format!("let mut {name}: {ty};");
            // Without the loop, nothing might say what type the outer one has.
            draft.elsewhere.extend(
                declared
                    .statement
                    .filter(|_| !declared.is_typed)
                    .map(|outer| (outer, typed.clone())),
            );
            typed
        }
        _ => {
            return refuse(format!(
                "each iteration needs its own {name}. Declare it inside the loop"
            ));
        }
    };
    let mut changes = draft.rust_loop.form.uses.iter().filter(|it| it.root == *name && it.mutates);
    let is_set_once = changes.next().is_some_and(|it| it.is_assigned && !it.is_repeated)
        && changes.next().is_none();
    let is_immutable = is_set_once && !declared.is_initialised;
    draft.locals.push(if is_immutable { local.replacen("let mut ", "let ", 1) } else { local });
    Ok(())
}
