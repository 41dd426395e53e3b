//! Checks the directive that a loop already has against what the loop needs.

use looplens_ir::{Directive, Site, VariableId};
use looplens_symbolic::{Event, Fact, Meaning, Poly};

use super::{Judge, Role};
use crate::{Race, ReductionTarget};

impl Judge<'_, '_, '_> {
    pub(super) fn audit(&self) -> Vec<Race> {
        let Some(directive) =
            self.subject.directive.as_ref().filter(|directive| directive.is_audited)
        else {
            return Vec::new();
        };
        let mut races = Vec::new();
        let mut missing = |variable: VariableId, site: Site, message: String| {
            races.push(Race { site, message, missing_clause: Some(variable) })
        };
        let has_clause = |variable| {
            [&directive.private, &directive.copied_out, &directive.reductions]
                .iter()
                .any(|list| list.contains(variable))
        };
        for private in self.privates.iter().filter(|private| !has_clause(&private.mention.variable))
        {
            let name = &private.mention.name;
            if let Some(write) = self.unprotected_write(directive, |event| {
                self.is_named_by(event, private.mention.variable)
            }) {
                let clause = if private.copy_out { "lastprivate" } else { "private" };
                missing(
                    private.mention.variable,
                    write.at.site,
                    format!(
                        "All threads write `{name}`: the pragma lacks a {clause} clause for it."
                    ),
                );
            }
        }
        for induction in
            self.inductions.iter().filter(|induction| !has_clause(&induction.mention.variable))
        {
            if let Some(write) = self.unprotected_write(directive, |event| {
                self.is_named_by(event, induction.mention.variable)
            }) {
                let message = format!(
                    "All threads advance `{}`: the pragma lacks a linear clause for it.",
                    induction.mention.name
                );
                missing(induction.mention.variable, write.at.site, message);
            }
        }
        for (position, reduction) in self.reductions.iter().enumerate() {
            let mut members = self
                .events()
                .filter(|(index, _)| self.roles.get(index) == Some(&Role::Reduction(position)));
            let is_racy = |event: &Event| {
                event.writes
                    && !event.update.is_some_and(|update| update.sets_flag)
                    && !self.is_protected(directive, event)
            };
            let Some((_, write)) = members.find(|(_, event)| is_racy(event)) else { continue };
            let (name, operator) = (&reduction.name, reduction.op.symbol());
            let (missing_clause, cure) = match reduction.target {
                ReductionTarget::Variable(variable) => {
                    (Some(variable), format!("the pragma lacks reduction({operator}:{name})"))
                }
                _ => (None, "it needs a reduction or an atomic update".to_owned()),
            };
            races.push(Race {
                site: write.at.site,
                message: format!("All threads update `{name}`: {cure}."),
                missing_clause,
            });
        }
        for &(first, second, reason) in &self.carried {
            let (write, other) = (self.event(first), self.event(second));
            if !self.is_protected(directive, write) || !self.is_protected(directive, other) {
                races.push(Race {
                    site: write.at.site,
                    message: self.reasons[reason].message.clone(),
                    missing_clause: None,
                });
            }
        }
        races
    }

    /// The solver knows all about the inner loops' bounds and the indices, so a clash that it finds is real.
    pub(super) fn has_exact_bounds(&self, event: &Event) -> bool {
        let facts = self.cx.scopes.below(event.scope, self.trace.pass.inner);
        let bounds =
            facts.filter_map(
                |(_, fact)| if let Fact::Bound(bound) = fact { Some(bound.poly()) } else { None },
            );
        let is_exact = |sym| {
            self.cx.symbols.born(sym) < self.start
                || matches!(
                    self.cx.symbols.meaning(sym),
                    Meaning::Iteration | Meaning::Floor(..) | Meaning::Wrapped(..)
                )
        };
        bounds.chain(event.location.indices()).flat_map(Poly::syms).all(is_exact)
    }

    fn is_named_by(&self, event: &Event, variable: VariableId) -> bool {
        event.origin == Some(self.cx.program.var(self.func.unit, variable))
    }

    fn unprotected_write(
        &self,
        directive: &Directive,
        is_wanted: impl Fn(&Event) -> bool,
    ) -> Option<&Event> {
        self.events()
            .map(|(_, event)| event)
            .find(|event| event.writes && is_wanted(event) && !self.is_protected(directive, event))
    }

    /// The access is in a critical section or in code for one thread, or its address may differ from thread to thread.
    fn is_protected(&self, directive: &Directive, event: &Event) -> bool {
        let mut clauses =
            directive.private.iter().chain(&directive.copied_out).chain(&directive.reductions);
        let depends_on = |variable: &VariableId| {
            let named = self.named(self.cx.program.var(self.func.unit, *variable));
            let Some(named) = named.filter(|named| Some(named.var) != self.counter()) else {
                return false;
            };
            let own_syms = || named.value.as_int().into_iter().flat_map(|value| value.syms());
            event.origin == Some(named.var)
                || event.location.root == named.object
                || event.location.indices().any(|index| own_syms().any(|sym| index.mentions(sym)))
        };
        event.is_synchronized || clauses.any(depends_on) || self.is_for_one_thread(event)
    }

    /// The access is made only if the program has been given one thread.
    fn is_for_one_thread(&self, event: &Event) -> bool {
        let facts = self.cx.scopes.constraints(event.scope);
        let mut counts = facts.flat_map(|fact| fact.poly().syms()).filter(|sym| {
            matches!(self.cx.symbols.meaning(*sym), Meaning::Pure(name, _) if &**name == "omp_get_max_threads")
        });
        counts.any(|count| self.cx.is_non_negative(event.scope, &(-&Poly::from(count)).plus(1)))
    }
}
