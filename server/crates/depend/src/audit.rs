//! Checks the directive that a loop already has against what the loop needs.

use looplens_ir::{Directive, Site, VariableId};
use looplens_symbolic::{Event, Meaning, Poly};

use crate::judge::Judge;
use crate::reason::Reason;
use crate::roles::{Induction, Mention, Private, Reduction, ReductionTarget, Role};
use crate::traced::TracedLoop;

#[derive(Clone, Debug, PartialEq)]
pub struct Race {
    /// The offending write.
    pub site: Site,
    pub cause: RaceCause,
}

/// The role that the directive does not give a variable, or the dependence that no role removes.
#[derive(Clone, Debug, PartialEq)]
pub enum RaceCause {
    Private(Private),
    Induction(Induction),
    Reduction(Reduction),
    Carried(Reason),
}

impl Race {
    /// The variable whose role the directive lacks, if a clause would mend the race.
    pub fn missing_clause(&self) -> Option<VariableId> {
        match &self.cause {
            RaceCause::Private(Private { mention, .. })
            | RaceCause::Induction(Induction { mention, .. }) => Some(mention.variable),
            RaceCause::Reduction(Reduction { target: ReductionTarget::Variable(id), .. }) => {
                Some(*id)
            }
            RaceCause::Reduction(_) | RaceCause::Carried(_) => None,
        }
    }
}

/// `carried` has the pairs of events that certainly carry a dependence.
pub(crate) fn races(judge: &Judge, carried: Vec<((usize, usize), Reason)>) -> Vec<Race> {
    let Judge { traced, roles, .. } = judge;
    let Some(directive) = traced.ir_loop.directive.as_ref().filter(|it| it.is_audited) else {
        return Vec::new();
    };
    let audit = Audit { traced, directive };
    let race = |write: &Event, cause| Race { site: write.at.site, cause };
    let privates = roles.privates().iter().filter_map(|private| {
        Some(race(audit.shared_write(&private.mention)?, RaceCause::Private(private.clone())))
    });
    let inductions = roles.inductions().iter().filter_map(|induction| {
        Some(race(audit.shared_write(&induction.mention)?, RaceCause::Induction(induction.clone())))
    });
    let reductions = roles.reductions().iter().enumerate().filter_map(|(position, reduction)| {
        let write = audit.unprotected_write(|index, event| {
            roles.of(index) == Some(Role::Reduction(position))
                && !event.update.is_some_and(|update| update.sets_flag)
        })?;
        Some(race(write, RaceCause::Reduction(reduction.clone())))
    });
    let dependences = carried.into_iter().filter_map(|((write, other), reason)| {
        let (write, other) = (traced.event(write), traced.event(other));
        let is_safe = audit.is_protected(write) && audit.is_protected(other);
        (!is_safe).then(|| race(write, RaceCause::Carried(reason)))
    });
    privates.chain(inductions).chain(reductions).chain(dependences).collect()
}

struct Audit<'r, 't, 'p, 'a> {
    traced: &'r TracedLoop<'t, 'p, 'a>,
    directive: &'r Directive,
}

impl<'t> Audit<'_, 't, '_, '_> {
    /// The variables of which each thread has its own.
    fn in_clauses(&self) -> impl Iterator<Item = VariableId> {
        let Directive { private, copied_out, reductions, .. } = self.directive;
        private.iter().chain(copied_out).chain(reductions).copied()
    }

    /// A write to a variable that no clause names.
    fn shared_write(&self, mention: &Mention) -> Option<&'t Event> {
        if self.in_clauses().any(|id| id == mention.variable) {
            return None;
        }
        self.unprotected_write(|_, event| event.origin == Some(self.traced.var(mention.variable)))
    }

    fn unprotected_write(&self, is_wanted: impl Fn(usize, &Event) -> bool) -> Option<&'t Event> {
        let mut wanted = self.traced.events().filter(|(at, it)| it.writes && is_wanted(*at, it));
        wanted.find(|(_, write)| !self.is_protected(write)).map(|(_, write)| write)
    }

    /// The access is in a critical section or in code for one thread, or its address may differ
    /// from thread to thread.
    fn is_protected(&self, event: &Event) -> bool {
        let traced = self.traced;
        let copies = self.in_clauses().filter_map(|id| traced.visible(traced.var(id)));
        let depends_on_copy = copies.filter(|it| Some(it.var) != traced.counter()).any(|named| {
            let own_syms = || named.value.as_int().into_iter().flat_map(|value| value.syms());
            event.origin == Some(named.var)
                || event.location.root == named.object
                || event.location.indices().any(|index| own_syms().any(|sym| index.mentions(sym)))
        });
        event.is_synchronized || depends_on_copy || self.is_for_one_thread(event)
    }

    /// The access is made only if the program has been given one thread.
    fn is_for_one_thread(&self, event: &Event) -> bool {
        let cx = &self.traced.cx;
        let syms = cx.scopes.constraints(event.scope).flat_map(|fact| fact.poly().syms());
        let mut counts = syms.filter(|sym| {
            matches!(cx.symbols.meaning(*sym), Meaning::Pure(name, _) if &**name == "omp_get_max_threads")
        });
        counts.any(|count| cx.is_non_negative(event.scope, &(-&Poly::from(count)).plus(1)))
    }
}
