//! Finds the places that a loop only ever combines values into, with one operation.

use looplens_ir::{ReductionOp, ValueType};
use looplens_symbolic::{Event, Fact, Location, Step, Update, VisibleVariable};

use super::bounds::Side;
use super::privates::distinct;
use super::{Judge, Role};
use crate::{Reduction, ReductionTarget, Section, Term};

/// Why an update is not a reduction.
#[derive(Clone, Copy)]
pub(super) enum NotReduction {
    NoUpdate,
    /// This event uses the running value, or sets it.
    AlsoUsed(usize),
    /// This event updates it with another operation.
    Mixed(usize),
    /// This event updates it under another name.
    TwoNames(usize),
}

type Members<'e> = Vec<(usize, &'e Event)>;

impl<'j> Judge<'j, '_, '_> {
    pub(super) fn reduce(&mut self, write: &'j Event) -> Result<(), NotReduction> {
        let update =
            write.update.filter(|_| !write.location.is_partial()).ok_or(NotReduction::NoUpdate)?;
        let is_fixed = self.cx.symbols.location_born(&write.location) < self.start;
        let (members, target) = match is_fixed.then(|| self.single(write, update)) {
            Some(Ok(found)) => found,
            Some(Err(why)) if write.location.indices().next().is_none() || update.sets_flag => {
                return Err(why);
            }
            _ => self.elements(write, update)?,
        };
        let name = match target {
            ReductionTarget::Cell { .. } if write.at.callee.is_none() => write.text.clone(),
            _ => self.display_name(write),
        };
        let own_site = |event: &Event, site| event.at.own_site().map(|_| site);
        let updates = members
            .iter()
            .filter(|(_, event)| event.writes)
            .filter_map(|(_, event)| Some(own_site(event, event.update?.statement)));
        let mut accesses: Vec<_> = members.iter().map(|(_, event)| event.at.own_site()).collect();
        accesses.dedup();
        self.roles.extend(
            members.iter().map(|(index, _)| (*index, Role::Reduction(self.reductions.len()))),
        );
        self.reductions.push(Reduction {
            name,
            op: update.op,
            ty: write.ty.clone(),
            target,
            accesses,
            updates: updates.collect(),
        });
        Ok(())
    }

    fn check_member(
        &self,
        write: &Event,
        update: Update,
        (index, event): (usize, &Event),
    ) -> Result<(), NotReduction> {
        match event.update {
            Some(other)
                if other.op == update.op
                    && event.ty == write.ty
                    && !self.roles.contains_key(&index) =>
            {
                if event.origin == write.origin {
                    Ok(())
                } else {
                    Err(NotReduction::TwoNames(index))
                }
            }
            Some(other) if !other.sets_flag => Err(NotReduction::Mixed(index)),
            _ => Err(NotReduction::AlsoUsed(index)),
        }
    }

    /// A reduction into one place.
    fn single(
        &mut self,
        write: &'j Event,
        update: Update,
    ) -> Result<(Members<'j>, ReductionTarget), NotReduction> {
        let members: Members = self
            .events()
            .filter(|(_, event)| event.location == write.location || self.meets(write, event))
            .collect();
        for member in &members {
            self.check_member(write, update, *member)?;
            (member.1.location == write.location)
                .then_some(())
                .ok_or(NotReduction::AlsoUsed(member.0))?;
        }
        let named = write.origin.and_then(|var| self.named(var));
        let owner = named.filter(|named| self.storage(named).as_ref() == Some(&write.location));
        // Combining with `||` turns any other value into 1, even if no iteration sets the flag.
        let is_logical = matches!(update.op, ReductionOp::And | ReductionOp::Or);
        if is_logical && write.ty != ValueType::Bool {
            let first = owner.and_then(|named| named.value.as_int());
            if !first.is_some_and(|first| self.cx.fits(self.trace.pass.outer, first, (0, 1))) {
                return Err(NotReduction::NoUpdate);
            }
        }
        let target = match owner
            .filter(|_| !self.escapes(&write.location.root) || update.op == ReductionOp::Append)
        {
            Some(named) => ReductionTarget::Variable(named.id),
            None => ReductionTarget::Cell {
                place: self.name_place(&write.location, &mut None),
                always_valid: self.is_valid(write, named),
            },
        };
        Ok((members, target))
    }

    /// The cell exists even if the loop never gets to the update.
    fn is_valid(&self, write: &Event, origin: Option<&VisibleVariable>) -> bool {
        let only_fields = |steps: &[Step]| steps.iter().all(|step| matches!(step, Step::Field(_)));
        let is_sure = |named: &VisibleVariable| {
            let variable = self.variable(named.var);
            let within = |target: &Location| {
                target.encloses(&write.location)
                    && only_fields(&write.location.steps[target.steps.len()..])
            };
            (variable.is_reference || variable.is_never_null)
                && named.value.target().is_some_and(within)
        };
        let was_stored =
            || self.cx.look_up(self.trace.before.memory, write.memory(), |_, _| true).1.is_some();
        write.location.root.made().is_some() && only_fields(&write.location.steps)
            || origin.is_some_and(is_sure)
            || write.scope == self.trace.pass.inner && self.runs()
            || was_stored()
    }

    /// A reduction into the elements of an array.
    fn elements(
        &mut self,
        write: &'j Event,
        update: Update,
    ) -> Result<(Members<'j>, ReductionTarget), NotReduction> {
        if update.sets_flag
            || matches!(update.op, ReductionOp::Append | ReductionOp::And | ReductionOp::Or)
        {
            return Err(NotReduction::NoUpdate);
        }
        let anywhere = Event { location: write.location.shape(), ..write.clone() };
        let related = self.events().filter(|(_, event)| self.may_touch(&anywhere, event));
        let (members, others): (Members, Members) =
            related.partition(|member| self.check_member(write, update, *member).is_ok());
        let updates = distinct(members.iter().copied().filter(|(_, event)| event.writes));
        for other in distinct(others.iter().copied()) {
            if updates.iter().any(|(_, update)| self.meets(update, other.1)) {
                self.check_member(write, update, other)?;
            }
        }
        let is_member = |index| members.iter().any(|(member, _)| *member == index);
        let variable = write.origin.and_then(|var| self.named(var)).filter(|named| {
            let is_own_pointer = |event: &Event| {
                !event.writes
                    && event.location.root == named.object
                    && event.location.steps.is_empty()
            };
            let reaches = |event: &Event| {
                event.origin == Some(named.var) || event.location.root == write.location.root
            };
            self.events().all(|(index, event)| {
                is_member(index) || !reaches(event) || is_own_pointer(event) || is_length(event)
            }) && members.iter().all(|(_, event)| self.element_index(named, event).is_some())
        });
        let section = variable.and_then(|named| self.section(named, &updates));
        Ok((
            members,
            ReductionTarget::Elements { variable: variable.map(|named| named.id), section },
        ))
    }

    /// The indices that lead from the variable to the element, if nothing else does.
    fn element_index(
        &self,
        named: &VisibleVariable,
        event: &Event,
    ) -> Option<Vec<looplens_symbolic::Poly>> {
        let location = &event.location;
        let Some(base) =
            self.storage(named).filter(|storage| storage.encloses(location) && storage != location)
        else {
            return Some(vec![location.distance_from(named.value.target()?)?]);
        };
        let steps = &location.steps[base.steps.len()..];
        let steps = if let [Step::Owned(_), rest @ ..] = steps { rest } else { steps };
        steps
            .iter()
            .map(|step| if let Step::Index(index) = step { Some(index.clone()) } else { None })
            .collect()
    }

    fn section(&mut self, named: &VisibleVariable, updates: &[(usize, &Event)]) -> Option<Section> {
        if let [length] = self.variable(named.var).extents[..] {
            let (first, count) = (Term::Int(0), Term::Int(length.into()));
            return Some(Section { first, count, trip_counts: Vec::new() });
        }
        // Otherwise the ends are known to exist only if the loop is sure to touch them.
        let [(_, update)] = updates else { return None };
        let [index] = &self.element_index(named, update)?[..] else { return None };
        let is_plain = |(_, fact): (_, &Fact)| match fact {
            Fact::Loop(inner) => {
                self.cx.loops[inner].is_complete
                    && self.cx.loops[inner].last.as_ref().is_some_and(|last| !self.varies(last))
            }
            fact => !matches!(fact, Fact::Guard(_)),
        };
        let is_sure = self.cx.scopes.below(update.scope, self.trace.pass.inner).all(is_plain);
        let is_affine =
            index.syms().all(|sym| !self.varies(&sym.into()) || self.cx.loops.get(&sym).is_some());
        (is_sure && is_affine).then_some(())?;
        let (low, high) =
            (self.extreme(index, Side::Low, None)?, self.extreme(index, Side::High, None)?);
        let pass = &self.trace.pass;
        let inner =
            self.cx.scopes.below(update.scope, pass.inner).filter_map(|(_, fact)| match fact {
                Fact::Loop(inner) => Some(inner),
                _ => None,
            });
        let mut trip_counts = Vec::new();
        for iteration in inner.chain([&pass.iteration]) {
            let last = self.cx.loops[iteration].last.as_ref()?;
            if !self.cx.is_non_negative(pass.outer, last) {
                trip_counts.push(self.name_int(&last.plus(1), &mut None)?);
            }
        }
        let first = self.name_int(&low, &mut None)?;
        Some(Section {
            first,
            count: self.name_int(&(&high - &low).plus(1), &mut None)?,
            trip_counts,
        })
    }
}

fn is_length(event: &Event) -> bool {
    !event.writes
        && matches!(event.location.steps.last(), Some(Step::Field(field)) if field.is_length)
}
