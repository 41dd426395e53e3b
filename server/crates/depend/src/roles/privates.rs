//! Privatisation: finds the variables of which each iteration can have its own.
//!
//! ```c
//! for (int i = 0; i < n; i++) { t = a[i] * 2; b[i] = t + 1; }
//! return t;
//! ```
//!
//! 1. All uses of `t` are gathered. Each read must be covered by a write of the same iteration, or
//!    see what no iteration writes. Here the write comes first on every path.
//! 2. A clause must be able to name it: every use goes by the name `t`, and no address of it escapes.
//! 3. `t` is read after the loop, so the last iteration must set all that any other does. It does,
//!    and its copy is kept. Under `if (a[i] > 0) t = ...` it might not, and `t` would stay shared.

use looplens_ir::ValueType;
use looplens_symbolic::{Event, Location, Root, VisibleVariable, path_overlap};

use super::assignment::Roles;
use super::{Mention, Private};
use crate::conditions::Conditions;
use crate::dependence::{DependenceTest, Executions, Proviso};
use crate::traced::{Indexed, TracedLoop, distinct};

/// Why a copy for each iteration would not do.
#[derive(Clone, Copy)]
pub(crate) enum NotPrivate {
    /// This event may read what an earlier iteration left.
    Exposed(usize),
    /// Code after the loop reads it, and the last iteration may not write all that others did.
    LastValue,
    /// It is scratch space, but not a variable that the loop's text could give each thread.
    Unnamed,
    /// It is not scratch space.
    Shared,
}

/// Makes the variable that `write` changes private.
pub(crate) fn privatize(
    traced: &mut TracedLoop,
    test: &mut DependenceTest,
    roles: &mut Roles,
    conditions: &mut Conditions,
    write: &Event,
) -> Result<(), NotPrivate> {
    let (owner, storage) = owner_of(traced, write).unzip();
    let storage = storage.unwrap_or_else(|| write.location.shape());
    let uses: Vec<_> = traced.events().filter(|(_, event)| is_within(event, &storage)).collect();
    let writes = || uses.iter().copied().filter(|(_, event)| event.writes);
    let reads = check_reads(traced, test, &uses)?;

    let can_be_named = |named: &&VisibleVariable| {
        traced.variable(named.var).is_copyable
            && uses.iter().all(|(_, event)| event.origin == Some(named.var))
            && !traced.escapes(storage.root.base())
    };
    let Some(named) = owner.filter(can_be_named) else {
        let is_read = uses.iter().any(|(_, event)| !event.writes);
        return Err(if is_read { NotPrivate::Unnamed } else { NotPrivate::Shared });
    };

    let copy_out = traced.is_live(named.var);
    let at_end = (&storage, traced.trace.pass.inner);
    let all_writes = writes().map(|(_, write)| (write, Executions::Before));
    let always_sets = copy_out && test.is_covered(traced, at_end, all_writes, None);
    if copy_out && !always_sets && !are_alike_in_every_iteration(traced, test, &distinct(writes()))
    {
        let is_scalar = storage == write.location && write.ty != ValueType::Whole;
        return Err(if is_scalar { NotPrivate::LastValue } else { NotPrivate::Shared });
    }
    if !conditions.require_all(traced, &reads.provisos, write) {
        return Err(NotPrivate::Shared);
    }
    let owns_memory =
        uses.iter().any(|(_, it)| it.location.is_owned() || it.ty == ValueType::Whole);
    let private = Private {
        mention: Mention::new(traced, named, uses[0].1),
        copy_in: reads.see_original || owns_memory || copy_out && !(always_sets && traced.runs()),
        copy_out,
        is_always_set: always_sets && !reads.see_original,
    };
    roles.add_private(private, &uses);
    Ok(())
}

/// The variable whose copy would hold what `write` changes, with the memory of that variable.
fn owner_of<'t>(
    traced: &TracedLoop<'t, '_, '_>,
    write: &Event,
) -> Option<(&'t VisibleVariable, Location)> {
    let by_root = if let Root::Object(var, _) = write.location.root { Some(var) } else { None };
    let mut candidates =
        write.origin.into_iter().chain(by_root).filter_map(|var| traced.visible(var));
    candidates.find_map(|named| {
        Some((named, traced.storage(named).filter(|storage| storage.encloses(&write.location))?))
    })
}

fn is_within(event: &Event, storage: &Location) -> bool {
    match &event.location.root {
        root @ Root::View(..) => root.base() == storage.root.base(),
        root => {
            *root == storage.root && path_overlap(&event.location.steps, &storage.steps).is_some()
        }
    }
}

/// Reads of which none sees what another iteration wrote.
struct Reads {
    /// One sees a value from before the loop.
    see_original: bool,
    provisos: Vec<Proviso>,
}

fn check_reads(
    traced: &mut TracedLoop,
    test: &mut DependenceTest,
    uses: &[Indexed],
) -> Result<Reads, NotPrivate> {
    let writes = distinct(uses.iter().copied().filter(|(_, event)| event.writes));
    let mut reads = Reads { see_original: false, provisos: Vec::new() };
    for (index, read) in distinct(uses.iter().copied().filter(|(_, event)| !event.writes)) {
        let wanted = (&read.location, read.scope);
        let before = writes.iter().rev().filter(|(at, _)| *at < index);
        let before = before.map(|(_, write)| (*write, Executions::Before));
        let rounds = writes.iter().map(|(_, write)| (*write, Executions::EarlierRound));
        if test.is_covered(traced, wanted, before.clone().chain(rounds), None) {
            continue;
        }
        let is_element = read.location.indices().next().is_some();
        if !writes.iter().any(|(_, write)| test.may_meet(traced, read, write)) {
            reads.see_original = true;
        } else if !(is_element
            && test.is_covered(traced, wanted, before, Some(&mut reads.provisos)))
        {
            return Err(NotPrivate::Exposed(index));
        }
    }
    Ok(reads)
}

/// Whatever one iteration writes, every iteration writes.
fn are_alike_in_every_iteration(
    traced: &mut TracedLoop,
    test: &mut DependenceTest,
    writes: &[Indexed],
) -> bool {
    let all = || writes.iter().map(|(_, write)| (*write, Executions::EveryIteration));
    writes.iter().all(|(_, it)| test.is_covered(traced, (&it.location, it.scope), all(), None))
}
