//! The clauses for private and induction variables.

use looplens_depend::{Induction, Private, Term};
use looplens_ir::{ValueType, VariableId};

use super::draft::Draft;
use super::subject::Subject;
use super::{refuse, term};
use crate::{Refusal, stack};

/// The most that one variable of a size known only at run time may take of a thread's stack.
pub const MAX_RUN_TIME_COPY_BYTES: u64 = 512 << 10;

pub fn add(
    subject: &Subject,
    draft: &mut Draft,
    is_wanted: impl Fn(VariableId) -> bool,
) -> Result<(), Refusal> {
    let plan = subject.plan;
    for private in plan.privates.iter().filter(|it| is_wanted(it.mention.variable)) {
        add_private(subject, draft, private)?;
    }
    for induction in plan.inductions.iter().filter(|it| is_wanted(it.mention.variable)) {
        add_induction(subject, draft, induction)?;
    }
    Ok(())
}

fn add_private(subject: &Subject, draft: &mut Draft, private: &Private) -> Result<(), Refusal> {
    let (variable, name) = (subject.unit.variable(private.mention.variable), &private.mention.name);
    if variable.name.contains("::") {
        return refuse(format!(
            "g++ gives a thread no copy of a static member. Make {name} a local"
        ));
    }
    let is_array = variable.ty == ValueType::Whole && subject.is_built_in(variable);
    match variable.bytes {
        Some(bytes) if bytes > draft.stack_left => return stack::too_large(name),
        Some(bytes) => draft.stack_left -= bytes,
        None if is_array => {
            let limit = (draft.stack_left / 2).min(MAX_RUN_TIME_COPY_BYTES);
            draft.stack_left -= limit;
            draft.test_size(format!("sizeof {name} <= {limit}"), name);
        }
        None => {}
    }
    // After a loop that does not run, `lastprivate` may store a copy that nothing has set.
    let may_not_run = subject.plan.trip_count.is_none_or(|trips| trips == 0);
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

fn add_induction(subject: &Subject, draft: &mut Draft, found: &Induction) -> Result<(), Refusal> {
    let (variable, name) = (subject.unit.variable(found.mention.variable), &found.mention.name);
    let is_pointer = matches!(variable.ty, ValueType::Pointer(_)) && !variable.is_reference;
    if (is_pointer && !subject.is_built_in(variable)) || !term::is_stable(subject, &found.step) {
        return refuse(format!(
            "OpenMP cannot step {name} beside the counter. Index from its start"
        ));
    }
    // clang multiplies the step by an unsigned iteration number before it widens the product.
    let is_wide = !matches!(variable.ty, ValueType::Int(int) if int.bits <= 32);
    draft.clauses.push(match &found.step {
        Term::Int(1) => format!("linear({name})"),
        Term::Int(step) if is_wide => format!("linear({name}:{step}L)"),
        step if is_wide => format!("linear({name}:(long){})", term::place(subject, step)),
        step => format!("linear({name}:{})", term::index(subject, step)),
    });
    draft.copies_out |= found.is_live;
    Ok(())
}
