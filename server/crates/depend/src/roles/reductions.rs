//! Finds the memory that a loop only ever combines values into, with one operation.
//!
//! ```c
//! for (int i = 0; i < n; i++) { sum += a[i]; hist[key[i]] += 1; }
//! ```
//!
//! The trace marks the read and the write of each `x = x op e` as an update. All accesses that can
//! meet such a write are gathered, and each must be an update with the same operation and name.
//! `sum` is one place in every iteration, so its target is that variable. `hist[key[i]]` moves, so
//! its target is the elements of `hist`. A further `b[i] = sum` would read the running value
//! outside an update, and `sum` would be no reduction.

use looplens_ir::{Expr, Node, ReductionOp, Site, Statement, ValueType};
use looplens_symbolic::{Event, Location, Poly, Step, Update, VisibleVariable};

use super::assignment::Roles;
use super::{Reduction, ReductionTarget, Section, hazards, skipped};
use crate::dependence::DependenceTest;
use crate::term::Term;
use crate::traced::{Indexed, Side, TracedLoop, distinct};

/// Why a write is not part of a reduction.
#[derive(Clone, Copy)]
pub(crate) enum NotReduction {
    NoUpdate,
    /// This event uses the running value, or sets it.
    AlsoUsed(usize),
    /// This event updates it with another operation.
    Mixed(usize),
    /// This event updates it under another name.
    TwoNames(usize),
}

/// The events of a reduction, and what they update.
type Membership<'t> = Result<(Vec<Indexed<'t>>, ReductionTarget), NotReduction>;

/// A write that may be part of a reduction.
struct ReducingWrite<'c> {
    write: &'c Event,
    update: Update,
    roles: &'c Roles,
}

/// Makes a reduction of what `write` updates.
pub(crate) fn reduce(
    traced: &mut TracedLoop,
    test: &mut DependenceTest,
    roles: &mut Roles,
    write: &Event,
) -> Result<(), NotReduction> {
    let update =
        write.update.filter(|_| !write.location.is_partial()).ok_or(NotReduction::NoUpdate)?;
    let candidate = ReducingWrite { write, update, roles };
    let in_one_place =
        traced.is_fixed(&write.location).then(|| candidate.in_one_place(traced, test));
    let (members, target) = match in_one_place {
        Some(Ok(found)) => found,
        Some(Err(why)) if write.location.indices().next().is_none() || update.sets_flag => {
            return Err(why);
        }
        _ => candidate.in_elements(traced, test)?,
    };
    let name = match target {
        ReductionTarget::Cell { .. } if write.at.callee.is_none() => write.text.clone(),
        _ => traced.display_name(write),
    };
    let mut accesses: Vec<_> = members.iter().map(|(_, event)| event.at.own_site()).collect();
    accesses.dedup();
    let statement = |event: &Event| Some(event.at.own_site().and(Some(event.update?.statement)));
    let writes = members.iter().filter(|(_, event)| event.writes);
    let updates: Vec<_> = writes.filter_map(|(_, event)| statement(event)).collect();
    accesses.extend(further_mentions(traced, &updates, &accesses));
    let (op, ty) = (update.op, write.ty.clone());
    let (extremum, hazards) = hazards::find(traced, &target, op, &members);
    let conditions = skipped::conditions(traced, &name, &members);
    let reduction =
        Reduction { name, op, ty, target, accesses, updates, extremum, hazards, conditions };
    roles.add_reduction(reduction, &members);
    Ok(())
}

/// In `m = x > m ? x : m` the trace has one read of `m`, and the text has two.
fn further_mentions(
    traced: &TracedLoop,
    updates: &[Option<Site>],
    known: &[Option<Site>],
) -> Vec<Option<Site>> {
    let mut sites = Vec::new();
    Node::walk_iteration(traced.ir_loop, &mut |node| {
        if let Node::Statement(Statement::Assign { target, value, site }) = node
            && updates.contains(&Some(*site))
            && known.contains(&Some(target.site))
        {
            Node::Expr(value).walk(&mut |node| match node {
                Node::Expr(Expr::Load(read)) if **read == *target => sites.push(Some(read.site)),
                _ => {}
            });
        }
    });
    sites.retain(|site| !known.contains(site));
    sites
}

impl ReducingWrite<'_> {
    fn check_member(&self, (index, event): Indexed) -> Result<(), NotReduction> {
        let Some(update) = event.update else { return Err(NotReduction::AlsoUsed(index)) };
        let is_alike =
            update.op == self.update.op && event.ty == self.write.ty && !self.roles.has(index);
        match is_alike {
            true if event.origin == self.write.origin => Ok(()),
            true => Err(NotReduction::TwoNames(index)),
            false if update.sets_flag => Err(NotReduction::AlsoUsed(index)),
            false => Err(NotReduction::Mixed(index)),
        }
    }

    fn in_one_place<'t>(
        &self,
        traced: &mut TracedLoop<'t, '_, '_>,
        test: &mut DependenceTest,
    ) -> Membership<'t> {
        let (write, op) = (self.write, self.update.op);
        let members: Vec<_> = (traced.events())
            .filter(|(_, it)| it.location == write.location || test.may_meet(traced, write, it))
            .collect();
        for &(index, event) in &members {
            self.check_member((index, event))?;
            if event.location != write.location {
                return Err(NotReduction::AlsoUsed(index));
            }
        }
        let origin = write.origin.and_then(|var| traced.visible(var));
        let owner = origin.filter(|named| traced.storage(named).as_ref() == Some(&write.location));
        // Combining with `||` turns any other value into 1, even if no iteration sets the flag.
        if matches!(op, ReductionOp::And | ReductionOp::Or) && write.ty != ValueType::Bool {
            let first = owner.and_then(|named| named.value.as_int());
            if !first.is_some_and(|first| traced.cx.fits(traced.trace.pass.outer, first, (0, 1))) {
                return Err(NotReduction::NoUpdate);
            }
        }
        let can_be_copied = || !traced.escapes(&write.location.root) || op == ReductionOp::Append;
        let target = match owner {
            Some(named) if can_be_copied() => ReductionTarget::Variable(named.id),
            _ => ReductionTarget::Cell {
                place: traced.name_place(&write.location, &mut None),
                always_valid: always_exists(traced, write, origin),
            },
        };
        Ok((members, target))
    }

    fn in_elements<'t>(
        &self,
        traced: &mut TracedLoop<'t, '_, '_>,
        test: &mut DependenceTest,
    ) -> Membership<'t> {
        use ReductionOp::{And, Append, Or};
        if self.update.sets_flag || matches!(self.update.op, Append | And | Or) {
            return Err(NotReduction::NoUpdate);
        }
        let anywhere = Event { location: self.write.location.shape(), ..self.write.clone() };
        let related = traced.events().filter(|(_, event)| traced.may_touch(&anywhere, event));
        let (members, others): (Vec<_>, Vec<_>) =
            related.partition(|member| self.check_member(*member).is_ok());
        let updates = distinct(members.iter().copied().filter(|(_, event)| event.writes));
        for other in distinct(others.into_iter()) {
            if updates.iter().any(|(_, update)| test.may_meet(traced, update, other.1)) {
                self.check_member(other)?;
            }
        }
        let origin = self.write.origin.and_then(|var| traced.visible(var));
        let array = origin.filter(|named| self.is_only_reduced(traced, named, &members));
        let section = array.and_then(|named| section(traced, named, &updates));
        Ok((members, ReductionTarget::Elements { variable: array.map(|named| named.id), section }))
    }

    /// The loop reaches the elements by this name alone, and uses it for nothing else.
    fn is_only_reduced(
        &self,
        traced: &TracedLoop,
        array: &VisibleVariable,
        members: &[Indexed],
    ) -> bool {
        let is_harmless = |(index, event): Indexed| {
            let Location { root, steps } = &event.location;
            let reaches = event.origin == Some(array.var) || *root == self.write.location.root;
            let is_own_pointer = *root == array.object && steps.is_empty();
            let is_length = matches!(steps.last(), Some(Step::Field(field)) if field.is_length);
            !reaches
                || !event.writes && (is_own_pointer || is_length)
                || members.iter().any(|(member, _)| *member == index)
        };
        traced.events().all(is_harmless)
            && members.iter().all(|(_, event)| element_index(traced, array, event).is_some())
    }
}

/// The cell exists even if the loop never gets to the update.
fn always_exists(traced: &TracedLoop, write: &Event, origin: Option<&VisibleVariable>) -> bool {
    let cell = &write.location;
    let was_stored =
        || traced.cx.look_up(traced.trace.before.memory, write.memory(), |_, _| true).1.is_some();
    cell.root.made().is_some() && cell.steps.iter().all(|step| matches!(step, Step::Field(_)))
        || origin.is_some_and(|named| traced.is_field_behind(named, cell))
        || write.scope == traced.trace.pass.inner && traced.runs()
        || was_stored()
}

/// The indices that lead from the variable to the element, if nothing else does.
fn element_index(traced: &TracedLoop, array: &VisibleVariable, event: &Event) -> Option<Vec<Poly>> {
    let location = &event.location;
    let Some(base) = traced.storage(array).filter(|it| it.encloses(location) && it != location)
    else {
        return Some(vec![location.distance_from(array.value.target()?)?]);
    };
    let steps = &location.steps[base.steps.len()..];
    let steps = if let [Step::Owned(_), rest @ ..] = steps { rest } else { steps };
    let index =
        |step: &Step| if let Step::Index(index) = step { Some(index.clone()) } else { None };
    steps.iter().map(index).collect()
}

/// The elements that are updated, if all of that range is known to exist.
fn section(
    traced: &mut TracedLoop,
    array: &VisibleVariable,
    updates: &[Indexed],
) -> Option<Section> {
    if let [length] = traced.variable(array.var).extents[..] {
        let (first, count) = (Term::Int(0), Term::Int(length.into()));
        return Some(Section { first, count, trip_counts: Vec::new() });
    }
    // Otherwise the ends are known to exist only if the loop is sure to touch them.
    let [(_, update)] = updates else { return None };
    let [index] = &element_index(traced, array, update)?[..] else { return None };
    let pass = &traced.trace.pass;
    let inner: Vec<_> = traced.cx.scopes.loops(update.scope, pass.inner).collect();
    let is_sure = !traced.is_guarded(update.scope, pass.inner)
        && inner.iter().all(|iteration| traced.fixed_trip_count(*iteration).is_some());
    let is_affine =
        index.syms().all(|it| !traced.sym_varies(it) || traced.cx.loops.contains_key(&it));
    (is_sure && is_affine).then_some(())?;
    let (low, high) =
        (traced.extreme(index, Side::Low, None)?, traced.extreme(index, Side::High, None)?);
    let mut trip_counts = Vec::new();
    for iteration in inner.iter().chain([&pass.iteration]) {
        let last = traced.cx.loops[iteration].last.as_ref()?;
        if !traced.cx.is_non_negative(pass.outer, last) {
            trip_counts.push(traced.name_int(&last.plus(1), &mut None)?);
        }
    }
    let first = traced.name_int(&low, &mut None)?;
    Some(Section {
        first,
        count: traced.name_int(&(&high - &low).plus(1), &mut None)?,
        trip_counts,
    })
}
