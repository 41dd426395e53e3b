//! Walks from some lines of a module to all that they call or name, in the modules of a program.
//!
//! A function whose address is taken is entered only if the walk also meets a call that could lead
//! to it: an indirect one, or one that leaves the modules. So `table[i] = f` reaches no code, and
//! `qsort(a, n, size, f)` reaches all that `f` does.

use std::collections::VecDeque;

use rustc_hash::FxHashSet;

use crate::module::{Action, Kind, Linkage, Location, Module, Region, Step, Symbol};

/// Aliases lead no further, unless the text is damaged.
const MAX_ALIASES: usize = 8;

/// One thing that the lines lead to.
#[derive(Clone, Copy)]
pub struct Visit<'a> {
    pub reached: Reached<'a>,
    /// The earlier visit of the function that leads to it. `None` if the lines themselves do.
    pub from: Option<usize>,
    pub at: Option<&'a Location>,
}

#[derive(Clone, Copy)]
pub enum Reached<'a> {
    Function(&'a Symbol),
    /// A function that none of the modules defines.
    Outside(&'a Symbol),
    /// One that can change. A store through a pointer that was passed or loaded is not seen.
    Global {
        symbol: &'a Symbol,
        is_stored_to: bool,
    },
    /// `may_be_known` if a function on the way here has taken the address of one.
    IndirectCall {
        may_be_known: bool,
    },
    Assembly,
}

/// A step to take, in the function of the visit `from`.
#[derive(Clone, Copy)]
struct Pending<'a> {
    module: &'a Module,
    action: Action,
    from: Option<usize>,
    at: Option<&'a Location>,
}

#[derive(Default)]
struct Walk<'a> {
    others: &'a [&'a Module],
    visits: Vec<Visit<'a>>,
    pending: VecDeque<Pending<'a>>,
    /// The calls that functions whose addresses were taken would get.
    addressed: Vec<Pending<'a>>,
    takers: FxHashSet<Option<usize>>,
    entered: FxHashSet<*const Symbol>,
    may_call_addresses: bool,
}

/// All that the code of `home` in the `region` reaches, the nearest first. Of definitions
/// that are as strong as each other, that in the earliest of `others` is taken.
pub fn reach<'a>(home: &'a Module, others: &'a [&'a Module], region: &Region) -> Vec<Visit<'a>> {
    let mut walk = Walk { others, ..Walk::default() };
    walk.pending.extend(home.steps_in(region).map(|step| Pending::of(home, step, None)));
    while let Some(next) = walk.next() {
        walk.take(next);
    }
    for at in 0..walk.visits.len() {
        let mut path = std::iter::successors(Some(walk.visits[at].from), |from| {
            from.map(|it| walk.visits[it].from)
        });
        let has_taker = path.any(|from| walk.takers.contains(&from));
        if let Reached::IndirectCall { may_be_known } = &mut walk.visits[at].reached {
            *may_be_known = has_taker;
        }
    }
    walk.visits
}

impl<'a> Pending<'a> {
    fn of(module: &'a Module, step: &'a Step, from: Option<usize>) -> Self {
        Self { module, action: step.action, from, at: step.at.as_ref() }
    }
}

impl<'a> Walk<'a> {
    fn next(&mut self) -> Option<Pending<'a>> {
        if self.may_call_addresses {
            self.pending.extend(self.addressed.drain(..));
        }
        self.pending.pop_front()
    }

    fn take(&mut self, step: Pending<'a>) {
        let reached = match step.action {
            Action::Branch => None,
            Action::Assembly => Some(Reached::Assembly),
            Action::IndirectCall => Some(Reached::IndirectCall { may_be_known: false }),
            Action::Call(named) | Action::Name(named) | Action::Store(named) => {
                self.follow(step, named)
            }
        };
        self.may_call_addresses |=
            matches!(reached, Some(Reached::Outside(_) | Reached::IndirectCall { .. }));
        self.visits.extend(reached.map(|reached| Visit { reached, from: step.from, at: step.at }));
    }

    fn follow(&mut self, step: Pending<'a>, named: usize) -> Option<Reached<'a>> {
        let (module, symbol) = self.definition(step.module, named);
        match (symbol.kind, step.action) {
            (Kind::Variable, action) => {
                Some(Reached::Global { symbol, is_stored_to: matches!(action, Action::Store(_)) })
            }
            (Kind::Constant | Kind::Alias, _) => {
                // Each constructor of C++ names its table of virtual functions, and calls none of them.
                // Those of `std` count, since its own code does call them.
                let is_idle =
                    symbol.mangled.starts_with("_ZT") && !symbol.mangled.starts_with("_ZTVSt");
                if !is_idle && self.entered.insert(symbol) {
                    let inner = |it: &Step| Pending { module, action: it.action, ..step };
                    self.pending.extend(symbol.steps.iter().map(inner));
                }
                None
            }
            (Kind::Function, Action::Name(_) | Action::Store(_)) => {
                self.takers.insert(step.from);
                self.addressed.push(Pending { action: Action::Call(named), ..step });
                None
            }
            _ if symbol.linkage == Linkage::Declared => Some(Reached::Outside(symbol)),
            _ => self.entered.insert(symbol).then(|| {
                let from = Some(self.visits.len());
                self.pending.extend(symbol.steps.iter().map(|it| Pending::of(module, it, from)));
                Reached::Function(symbol)
            }),
        }
    }

    /// What the linker would take for a module's symbol.
    fn definition(&self, mut module: &'a Module, mut at: usize) -> (&'a Module, &'a Symbol) {
        for _ in 0..MAX_ALIASES {
            let own = &module.symbols[at];
            if own.linkage > Linkage::Strong {
                let rivals =
                    self.others.iter().filter_map(|it| Some((*it, it.symbol(&own.mangled)?)));
                let linkage = |(module, at): &(&Module, usize)| module.symbols[*at].linkage;
                let best = rivals.filter(|it| linkage(it) != Linkage::Internal).min_by_key(linkage);
                (module, at) = best.filter(|it| linkage(it) < own.linkage).unwrap_or((module, at));
            }
            match (module.symbols[at].kind, &module.symbols[at].steps[..]) {
                (Kind::Alias, [Step { action: Action::Name(target), .. }, ..]) => at = *target,
                _ => break,
            }
        }
        (module, &module.symbols[at])
    }
}
