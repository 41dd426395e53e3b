//! What a reduction by `&&` or `||` needs, since each share evaluates operands that the serial loop skips.
//!
//! ```c++
//! for (int i = 0; i < n; i++) ok = ok && v[i] > 0;
//! ```
//!
//! Once `ok` is false the serial loop reads no more of `v`, which may be shorter than `n`. So each
//! index must be proved to lie within its array, or be tested: here, that `n <= v.size()`.

use looplens_ir::{Name, Node, Place, ValueType};
use looplens_symbolic::{
    Combining, Event, Location, Meaning, MemoryRef, Poly, Root, Step, Symbols, Value,
};

use crate::conditions::{Claim, Condition};
use crate::term::{Guard, Term};
use crate::traced::{Indexed, Side, TracedLoop};

/// `members` are the reads and the writes of the flag.
pub(super) fn conditions(
    traced: &mut TracedLoop,
    flag: &Name,
    members: &[Indexed],
) -> Vec<Condition> {
    let (mut conditions, mut skipped) = (Vec::new(), Vec::new());
    for pair in members.windows(2) {
        let [(from, read), (to, _)] = *pair else { continue };
        let Some(Combining::Skips { divides }) = read.update.map(|it| it.combining) else {
            continue;
        };
        if !read.writes {
            let claim = Claim::NoFaultWhenSettled(flag.clone());
            conditions.extend(divides.then(|| Condition::essential(claim, None)));
            skipped.extend(from + 1..to);
        }
    }
    if traced.unit().checks_accesses {
        return conditions;
    }
    for &index in &skipped {
        let event = traced.event(index);
        let is_made_anyway = traced.events().any(|(at, other)| {
            other.location == event.location
                && other.is_certain
                && !skipped.contains(&at)
                && traced.cx.scopes.common(other.scope, event.scope) == other.scope
        });
        if !is_made_anyway {
            let claim =
                Claim::ExistsWhenSettled { operand: event.text.clone(), flag: flag.clone() };
            let tests = tests_of_existence(traced, event);
            conditions.extend(tests.unwrap_or_else(|| vec![Condition::essential(claim, None)]));
        }
    }
    conditions
}

/// What makes sure that the access stays within an object. `None` if nothing can.
fn tests_of_existence(traced: &mut TracedLoop, event: &Event) -> Option<Vec<Condition>> {
    let location = &event.location;
    let pointers = traced.trace.visible.iter().filter(|named| {
        let variable = traced.variable(named.var);
        variable.is_reference || variable.is_never_null
    });
    let mut referred = pointers.filter_map(|named| named.value.target());
    let known_steps = match (referred.find(|it| it.encloses(location)), &location.root) {
        (Some(target), _) => target.steps.len(),
        (None, Root::Object(..) | Root::Heap(_) | Root::Target(_)) => 0,
        (None, _) => return None,
    };
    let mut tests = Vec::new();
    for (at, step) in location.steps.iter().enumerate().skip(known_steps) {
        match step {
            Step::Index(index) => tests.extend(test_of_index(traced, event, at, index)?),
            Step::Field(_) | Step::Owned(_) => {}
            Step::Part(_) => return None,
        }
    }
    Some(tests)
}

/// The inner `None` is for an index that needs no test.
fn test_of_index(
    traced: &mut TracedLoop,
    event: &Event,
    at: usize,
    index: &Poly,
) -> Option<Option<Condition>> {
    let (array, scope) = (event.location.prefix(at), event.scope);
    traced.cx.is_non_negative(scope, index).then_some(())?;
    // A block's size is in bytes.
    let (unit, lengths) = match (array.steps.last(), &array.root) {
        (None, root) if let Some(size) = size_of_flat(traced, event, root) => {
            (bytes(&event.ty)?, Vec::from_iter(size))
        }
        (Some(Step::Owned(_)), _) => (1, container_lengths(traced, &array.prefix(at - 1))),
        (Some(Step::Field(field)), _) => (1, vec![i128::from(field.elements?).into()]),
        _ => (1, vec![i128::from(traced.cx.row_length(&event.location, at)?).into()]),
    };
    let room = |length: &Poly, count: &Poly| Some(length - &count.times(&unit.into())?);
    let mut slacks = lengths.iter().filter_map(|length| room(length, &index.plus(1)));
    if slacks.any(|slack| traced.cx.is_non_negative(scope, &slack)) {
        return Some(None);
    }
    let count = traced.extreme(index, Side::High, None)?.plus(1);
    let slack = lengths.first().and_then(|length| room(length, &count));
    if slack.is_some_and(|slack| traced.cx.callers_prove(traced.func, &slack))
        || at == 0 && traced.cx.callers_pass_array(traced.func, &array.root, &count, unit)
    {
        return Some(None);
    }
    let length = match array.steps.last() {
        Some(Step::Owned(_)) => {
            let container = array.prefix(at - 1);
            traced.is_always_there(&container).then_some(())?;
            Term::Member(traced.name_place(&container, &mut None)?.into(), "size()".into())
        }
        _ => traced.name_int(
            &lengths.first()?.divide(&unit.into()).filter(|it| it.1.is_zero())?.0,
            &mut None,
        )?,
    };
    let count = traced.name_int(&count, &mut None)?;
    let guards = (!matches!((&count, &length), (Term::Int(_), Term::Int(_))))
        .then(|| vec![Guard::AtMost(count.clone(), length)])?;
    let claim =
        Claim::HasElements { array: traced.display_name(event), first: Term::Int(0), count };
    Some(Some(Condition::essential(claim, Some(guards))))
}

/// For an access to an element of a flat array whose length is not stated: the size of that, if it is known.
fn size_of_flat(traced: &TracedLoop, event: &Event, root: &Root) -> Option<Option<Poly>> {
    (event.location.steps.len() == 1).then_some(())?;
    match root {
        Root::Object(var, _) => {
            let variable = traced.variable(*var);
            variable.extents.is_empty().then(|| variable.bytes.map(|it| i128::from(it).into()))
        }
        _ => Some(traced.cx.block_bytes(root).cloned()),
    }
}

fn bytes(ty: &ValueType) -> Option<i128> {
    match ty {
        ValueType::Int(int) => Some(i128::from(int.bits / 8)),
        ValueType::Float { bits } => Some(i128::from(bits / 8)),
        ValueType::Bool => Some(1),
        ValueType::Pointer(_) | ValueType::Whole => None,
    }
}

/// The container's length before the loop, as each field of lengths that the function names has it.
/// That of another type of container gives a symbol about which nothing is known.
fn container_lengths(traced: &mut TracedLoop, container: &Location) -> Vec<Poly> {
    let mut fields = Vec::new();
    Node::walk_block(traced.cx.program.body(traced.func), &mut |node| {
        if let Node::Place(Place::Field(_, field)) = node
            && field.is_length
        {
            crate::list::push_new(&mut fields, field.clone());
        }
    });
    let ty = &ValueType::Int(looplens_ir::IntType { bits: 64, signed: false, wraps: true });
    let length = |field| {
        let mut location = container.clone();
        location.push(Step::Field(field));
        if traced
            .events()
            .any(|(_, it)| it.writes && it.location.shape().encloses(&location.shape()))
        {
            return None;
        }
        let cell = MemoryRef { location: &location, ty };
        match traced.cx.look_up(traced.trace.before.memory, cell, |_, _| false) {
            (_, Some(Value::Int(stored))) => Some(stored),
            (epoch, _) => Some(
                traced.cx.symbols.intern(Meaning::Load(location, epoch), Symbols::COUNT).into(),
            ),
        }
    };
    fields.into_iter().filter_map(length).collect()
}
