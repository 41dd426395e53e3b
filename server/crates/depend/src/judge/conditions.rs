//! Turns what a proof still needs about integers into conditions, with guards where it can.

use super::Judge;
use super::bounds::Side;
use super::clash::Proviso;
use crate::{Condition, Guard, Term};
use looplens_symbolic::{Constraint, Event, Meaning, Poly};

impl Proviso {
    pub fn is_arithmetic(&self) -> bool {
        !matches!(self, Self::NoRepeats(_))
    }
}

impl Judge<'_, '_, '_> {
    pub(super) fn add_condition(&mut self, condition: Condition) {
        let Some(known) =
            self.conditions.iter_mut().find(|known| known.message == condition.message)
        else {
            return self.conditions.push(condition);
        };
        known.needs_original |= condition.needs_original;
        known.guards = known.guards.take().zip(condition.guards).map(|(mut guards, more)| {
            more.into_iter().for_each(|guard| push_new(&mut guards, guard));
            guards
        });
    }

    /// Makes each proviso a condition. False, and nothing is added, if one cannot hold.
    pub(super) fn require_all(&mut self, provisos: &[Proviso], write: &Event) -> bool {
        let limits = |proviso: &Proviso| match proviso {
            Proviso::AtMost(small, large) => Some((small.clone(), large.clone())),
            Proviso::Fits(least, Side::Low, ty) => Some((ty.range().0.into(), least.clone())),
            Proviso::Fits(most, Side::High, ty) => Some((most.clone(), ty.range().1.into())),
            Proviso::NoRepeats(_) => None,
        };
        let facts = || self.cx.scopes.constraints(self.trace.pass.inner);
        let cannot_hold = |(small, large)| {
            self.cx.symbols.rules_out(&[Constraint::at_most(&small, &large)], facts())
        };
        if provisos.iter().filter_map(limits).any(cannot_hold) {
            return false;
        }
        for proviso in provisos {
            let message = match proviso {
                Proviso::AtMost(..) => None,
                Proviso::Fits(_, _, ty) => Some(format!(
                    "the index of {} fits in {} bits",
                    self.display_name(write),
                    ty.bits
                )),
                Proviso::NoRepeats(entry) => {
                    let Meaning::Load(cell, _) = self.cx.symbols.meaning(*entry) else { continue };
                    let table = self
                        .events()
                        .find(|(_, event)| event.location == *cell)
                        .map(|(_, event)| self.display_name(event));
                    Some(format!(
                        "{} has no repeats",
                        table.as_deref().unwrap_or("the table of indices")
                    ))
                }
            };
            match limits(proviso) {
                Some((small, large)) => self.require_at_most(&small, &large, message),
                None => self.add_condition(Condition {
                    message: message.unwrap_or_default(),
                    guards: None,
                    needs_original: false,
                }),
            }
        }
        true
    }

    pub(super) fn require_at_most(&mut self, small: &Poly, large: &Poly, message: Option<String>) {
        let slack = large - small;
        if self.cx.is_non_negative(self.trace.pass.inner, &slack)
            || self.cx.callers_prove(self.func, &slack)
        {
            return;
        }
        let mut guards = Some(Vec::new());
        let terms = self.name_int(small, &mut guards).zip(self.name_int(large, &mut guards));
        let message = message.unwrap_or_else(|| match &terms {
            Some((Term::Int(_), Term::Int(_))) => "no index wraps round".to_owned(),
            Some((small, large)) => format!("{} <= {}", self.show(small), self.show(large)),
            None => "the inner indices stay within one row".to_owned(),
        });
        let guards = terms
            .zip(guards)
            .map(|((small, large), first)| [first, vec![Guard::AtMost(small, large)]].concat());
        self.add_condition(Condition { message, guards, needs_original: true });
    }
}

pub(super) fn push_new<T: PartialEq>(list: &mut Vec<T>, item: T) {
    if !list.contains(&item) {
        list.push(item);
    }
}
