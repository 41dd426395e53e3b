//! The clauses for private and induction variables.

use looplens_depend::{Induction, Private, Term};
use looplens_ir::{Storage, ValueType, Variable, VariableId};

use crate::c_family::c_loop::CLoop;
use crate::c_family::draft::Draft;
use crate::c_family::term;
use crate::fix::{Refusal, refuse};
use crate::stack;

pub fn add(
    c_loop: &CLoop,
    draft: &mut Draft,
    is_wanted: impl Fn(VariableId) -> bool,
) -> Result<(), Refusal> {
    let plan = c_loop.plan;
    for private in plan.privates.iter().filter(|it| is_wanted(it.mention.variable)) {
        add_private(c_loop, draft, private)?;
    }
    for induction in plan.inductions.iter().filter(|it| is_wanted(it.mention.variable)) {
        add_induction(c_loop, draft, induction)?;
    }
    Ok(())
}

fn add_private(c_loop: &CLoop, draft: &mut Draft, private: &Private) -> Result<(), Refusal> {
    let (variable, name) = (c_loop.unit.variable(private.mention.variable), &private.mention.name);
    if variable.name.contains("::") {
        return refuse(format!(
            "g++ gives a thread no copy of a static member. Make {name} a local"
        ));
    }
    let is_array = variable.ty == ValueType::Whole && c_loop.is_built_in(private.mention.variable);
    match variable.bytes {
        Some(bytes) if bytes > draft.stack_left => return stack::too_large(name),
        Some(bytes) => draft.stack_left -= bytes,
        None if is_array && (variable.is_imported || lacks_length(c_loop, variable)) => {
            return refuse(format!("each thread needs its own {name}. Declare it with its length"));
        }
        None if variable.ty == ValueType::Whole => {
            let limit = draft.share_of_stack();
            draft.stack_left -= limit;
            draft.test_size(format!("sizeof {name} <= {limit}"), name);
        }
        None => {}
    }
    // After a loop that does not run, `lastprivate` may store a copy that nothing has set.
    let may_not_run = c_loop.plan.may_not_run();
    // `private` needs a default constructor, which would leave a container empty besides.
    let is_object = variable.ty == ValueType::Whole && !is_array && variable.extents.is_empty();
    let copy_in = private.copy_in || is_object || (private.copy_out && may_not_run);
    if copy_in {
        draft.list("firstprivate(", name);
    }
    if private.copy_out {
        draft.list("lastprivate(", name);
        draft.copies_out = true;
    } else if !copy_in {
        draft.list("private(", name);
    }
    Ok(())
}

fn lacks_length(c_loop: &CLoop, array: &Variable) -> bool {
    let name = c_loop.editable(&array.site);
    matches!(array.storage, Storage::Static(_))
        && name.is_ok_and(|it| c_loop.source.bytes()[it.end..].starts_with(b"[];"))
}

fn add_induction(c_loop: &CLoop, draft: &mut Draft, found: &Induction) -> Result<(), Refusal> {
    let (variable, name) = (c_loop.unit.variable(found.mention.variable), &found.mention.name);
    let is_pointer = matches!(variable.ty, ValueType::Pointer(_)) && !variable.is_reference;
    if (is_pointer && !c_loop.is_built_in(found.mention.variable))
        || !term::is_stable(c_loop, &found.step)
    {
        return refuse(format!(
            "OpenMP cannot step {name} beside the counter. Index from its start"
        ));
    }
    // clang multiplies the step by an unsigned iteration number before it widens the product.
    let is_wide = !matches!(variable.ty, ValueType::Int(int) if int.bits <= 32);
    draft.clauses.push(match &found.step {
        Term::Int(1) => format!("linear({name})"),
        Term::Int(step) if is_wide => format!("linear({name}:{step}L)"),
        step if is_wide => format!("linear({name}:(long){})", term::place(c_loop, step)),
        step => format!("linear({name}:{})", term::index(c_loop, step)),
    });
    draft.copies_out |= found.is_live;
    Ok(())
}
