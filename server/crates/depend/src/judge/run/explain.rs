//! Finds each clash of a run among the loop's accesses, and says which role would remove it.

use looplens_ir::{Name, ReductionOp, Storage, ValueType};
use looplens_symbolic::{Event, Phase, VisibleVariable};

use crate::judge::{Judge, Role};
use crate::{Clash, End, Explanation, Guess, ReductionTarget, Remedy};

type Found<'j> = (usize, &'j Event);

/// A clash with the events that its ends are taken to be.
struct Match<'c, 'j> {
    clash: &'c Clash,
    name: Option<Name>,
    ends: [Option<Found<'j>>; 2],
    /// The variable that a clause would name.
    owner: Option<&'j VisibleVariable>,
}

pub(super) fn all(judge: &Judge, has_unseen_code: bool, clashes: &[Clash]) -> Vec<Explanation> {
    let matches: Vec<_> = clashes.iter().map(|clash| judge.find(clash)).collect();
    let proved: Vec<_> =
        matches.iter().map(|found| judge.proved_remedy(found, has_unseen_code)).collect();
    let explain = |found: &Match| {
        // A variable has one role, so it must remove all of its clashes or none.
        let of_owner = || {
            let owner = found.owner.map(|it| it.var);
            matches.iter().zip(&proved).filter(move |(other, _)| match owner {
                Some(owner) => other.owner.is_some_and(|it| it.var == owner),
                None => std::ptr::eq(*other, found),
            })
        };
        let own =
            of_owner().find(|(other, _)| std::ptr::eq(*other, found)).and_then(|it| it.1.clone());
        let remedy = own.or_else(|| {
            let clashes: Vec<_> = of_owner().map(|(other, _)| other.clash).collect();
            let guess = judge.guess(found.owner?, &clashes, has_unseen_code)?;
            Some(Remedy::Private { guess: Some(guess) })
        });
        let sites = found.ends.map(|end| Some(end?.1.at.site));
        Explanation { name: found.name.clone(), sites, remedy }
    };
    matches.iter().map(explain).collect()
}

impl<'j> Judge<'j, '_, '_> {
    fn find<'c>(&self, clash: &'c Clash) -> Match<'c, 'j> {
        let is_named = |event: &Event| {
            let reached = self.holder(event).or(event.origin).map(|var| &self.variable(var).name);
            clash
                .variable
                .as_ref()
                .is_some_and(|name| Some(name) == reached || *name == self.display_name(event))
        };
        // Memory that no watched variable holds is no register's either.
        let could_be = |event: &Event| {
            is_named(event)
                || self.holder(event).is_none_or(|var| {
                    !self.cx.program.is_register(var)
                        && self.variable(var).storage != Storage::Temporary
                })
        };
        let written = usize::from(!clash.ends[0].writes);
        let end = &clash.ends[written];
        let write = (self.on_line(end, &is_named))
            .or_else(|| self.on_line(end, &could_be))
            .or_else(|| self.near(end, &is_named));
        let name = write.map(|(_, event)| self.display_name(event));
        let is_same = |event: &Event| Some(self.display_name(event)) == name || is_named(event);
        let is_alike =
            |event: &Event| could_be(event) && write.is_some_and(|(_, it)| it.ty == event.ty);
        let end = &clash.ends[1 - written];
        // The load of a pointer can bear the name of what it leads to.
        let other = (self.on_line(end, &|event| is_same(event) && is_alike(event)))
            .or_else(|| self.on_line(end, &is_same))
            .or_else(|| self.on_line(end, &is_alike).filter(|_| clash.variable.is_none()))
            .or_else(|| self.near(end, &|event| is_same(event) && is_alike(event)))
            .or_else(|| self.near(end, &is_same));
        let by_name =
            |name: &Name| self.trace.visible.iter().find(|it| self.variable(it.var).name == *name);
        let by_write =
            write.filter(|(_, event)| event.location.is_owned()).and_then(|(_, event)| {
                self.named(event.origin?).filter(|named| {
                    self.storage(named).is_some_and(|it| it.encloses(&event.location))
                })
            });
        Match {
            clash,
            owner: clash.variable.as_ref().and_then(by_name).or(by_write),
            name: name
                .filter(|_| clash.variable.is_none() || write.is_some_and(|(_, it)| is_named(it))),
            ends: if written == 0 { [write, other] } else { [other, write] },
        }
    }

    /// The access on an end's line, the nearest to its column.
    fn on_line(&self, end: &End, is_wanted: &dyn Fn(&Event) -> bool) -> Option<Found<'j>> {
        let is_there = |event: &Event| {
            let in_text = |line: &String| squeezed(line).contains(&squeezed(stem(&event.text)));
            event.at.site.line == end.line
                && (event.writes == end.writes || event.update.is_some())
                && end
                    .callee_line
                    .as_ref()
                    .is_none_or(|line| event.at.callee.is_some() && in_text(line))
        };
        let found = self.events().filter(|(_, event)| is_there(event) && is_wanted(event));
        found.min_by_key(|(_, event)| {
            let span = event.at.site.span;
            let distance =
                span.start.saturating_sub(end.offset).max(end.offset.saturating_sub(span.end));
            (event.writes != end.writes, event.at.callee.is_some(), distance)
        })
    }

    /// The optimiser moves an access out of an inner loop, or folds it into a later line.
    fn near(&self, end: &End, is_wanted: &dyn Fn(&Event) -> bool) -> Option<Found<'j>> {
        let is_access = |event: &Event| event.writes == end.writes || event.update.is_some();
        let found = self
            .events()
            .filter(|(_, event)| end.callee_line.is_none() && is_access(event) && is_wanted(event));
        found.min_by_key(|(_, event)| {
            (event.at.site.line.abs_diff(end.line), event.phase != Phase::Body)
        })
    }

    /// The role that the analysis gave both ends, unless the run belies it.
    fn proved_remedy(&self, found: &Match, has_unseen_code: bool) -> Option<Remedy> {
        let is_counter =
            |name: &Name| self.counter().is_some_and(|var| self.variable(var).name == *name);
        let is_stepped =
            self.reasons.iter().all(|it| it.variable.as_ref().is_none_or(|name| !is_counter(name)))
                && found.clash.ends.iter().all(|end| !end.writes || end.callee_line.is_none());
        if found.clash.variable.as_ref().is_some_and(is_counter) && is_stepped {
            return Some(Remedy::Counter);
        }
        let [Some((first, source)), Some((second, _))] = found.ends else { return None };
        let role = self.roles.get(&first).filter(|role| self.roles.get(&second) == Some(role))?;
        let var = source.origin.or(self.holder(source));
        let is = |id| Some(self.cx.program.var(self.func.unit, id)) == var;
        match *role {
            Role::Reduction(index) => {
                let reduction = &self.reductions[index];
                // Another name on the same line may lead to the same place.
                let may_be_aliased = !matches!(reduction.target, ReductionTarget::Variable(_))
                    && (has_unseen_code || !self.conditions.is_empty() || !self.reasons.is_empty());
                let always_writes = matches!(
                    reduction.op,
                    ReductionOp::Sum | ReductionOp::Product | ReductionOp::BitXor
                );
                let is_only_read = found.clash.is_consumed || !found.clash.ends[0].writes;
                // The compiler can hand the running value to unseen code without reading it again.
                let is_handed_on = self.named_in_unseen_code().into_iter().any(is)
                    && self.variable(var?).ty == reduction.ty;
                (!(may_be_aliased && always_writes && is_only_read || is_handed_on))
                    .then_some(Remedy::Reduction(reduction.op))
            }
            Role::Private if self.inductions.iter().any(|it| is(it.mention.variable)) => {
                Some(Remedy::Induction)
            }
            Role::Private if var == self.counter() => is_stepped.then_some(Remedy::Counter),
            Role::Private => {
                let private = self.privates.iter().find(|it| is(it.mention.variable))?;
                let variable = self.variable(var?);
                // A compiler may load a scalar before it is needed, and a container reads its own capacity.
                let may_be_read_idly =
                    variable.extents.is_empty() && (!has_unseen_code || private.copy_in);
                let is_in_reach = has_unseen_code && matches!(variable.storage, Storage::Static(_));
                (!is_in_reach && (may_be_read_idly || !found.clash.is_exposed))
                    .then_some(Remedy::Private { guess: None })
            }
        }
    }

    /// The variable was scratch space in this run, and a clause could give each thread its own.
    fn guess(
        &self,
        owner: &VisibleVariable,
        clashes: &[&Clash],
        has_unseen_code: bool,
    ) -> Option<Guess> {
        let variable = self.variable(owner.var);
        let ends = || clashes.iter().flat_map(|clash| &clash.ends);
        let is_local = !matches!(variable.storage, Storage::Static(_)) && !variable.is_reference;
        let has_other_name =
            self.trace.before.pointers().any(|target| *target.root.base() == owner.object)
                || self.cx.program.usage().is_captured(owner.var)
                || !is_local && (has_unseen_code || ends().any(|end| end.callee_line.is_some()));
        // An array that is written and never read is a result, even if nothing reads it later.
        let is_scratch = variable.ty != ValueType::Whole || ends().any(|end| !end.writes);
        let copy_out = self.is_live_by_name(owner, is_local);
        let is_private = variable.is_copyable
            && is_scratch
            && !has_other_name
            && clashes.iter().all(|clash| !clash.is_exposed && (!copy_out || clash.is_rewritten));
        is_private.then(|| Guess { name: variable.name.clone(), copy_out })
    }

    /// Handing its address to a call in the loop does not keep a variable alive here.
    fn is_live_by_name(&self, owner: &VisibleVariable, is_local: bool) -> bool {
        !is_local
            || self.cx.program.usage().has_landings(self.func)
            || self.liveness.is_live_after(self.subject.id, owner.id)
    }
}

/// The text before the first subscript.
fn stem(text: &str) -> &str {
    text.split('[').next().unwrap_or(text).trim_start_matches(['*', '('])
}

fn squeezed(text: &str) -> String {
    text.split_whitespace().collect()
}
