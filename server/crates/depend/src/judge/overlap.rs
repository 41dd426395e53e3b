//! Turns pointers that could overlap into conditions, with guards where their ranges can be computed.

use super::Judge;
use super::bounds::Side;
use super::conditions::push_new;
use super::naming::Prelude;
use crate::{Condition, Extent, Guard, Term};
use looplens_symbolic::{
    Constraint, Event, Location, Meaning, OverlapKind, Phase, Poly, Root, ScopeId, Step,
};

/// The accesses through two roots that would clash if the roots overlapped.
struct Suspect {
    roots: [Root; 2],
    contact: OverlapKind,
    events: [Vec<usize>; 2],
}

#[derive(Default)]
pub(super) struct Suspects(Vec<Suspect>);

impl Suspects {
    pub fn add(&mut self, judge: &Judge, write: usize, other: usize, contact: &OverlapKind) {
        judge.cx.budget().spend(self.0.len() + judge.trace.events.len() / 4);
        let mut pair = [write, other];
        let roots = |pair: [usize; 2]| pair.map(|index| judge.event(index).location.root.clone());
        let find = |roots: [Root; 2]| {
            self.0.iter().position(|known| known.roots == roots && known.contact == *contact)
        };
        let known =
            find(roots(pair)).or_else(|| find(roots([other, write])).inspect(|_| pair.reverse()));
        let position = known.unwrap_or_else(|| {
            self.0.push(Suspect {
                roots: roots(pair),
                contact: contact.clone(),
                events: Default::default(),
            });
            self.0.len() - 1
        });
        self.0[position]
            .events
            .iter_mut()
            .zip(pair)
            .for_each(|(events, index)| push_new(events, index));
    }
}

/// The elements of one array between the least of some indices and the greatest of others.
struct Span {
    array: Location,
    lows: Vec<Bound>,
    highs: Vec<Bound>,
}

/// An index, with the scopes of the accesses that it bounds.
type Bound = (Poly, Vec<ScopeId>);

impl<'j> Judge<'j, '_, '_> {
    pub(super) fn require_apart(&mut self, suspects: Suspects) {
        for suspect in suspects.0 {
            if self.is_restricted(&suspect.roots[0], &suspect.roots[1])
                || self.is_restricted(&suspect.roots[1], &suspect.roots[0])
                || self.callers_separate(&suspect)
                || self.points_to_separates(&suspect)
            {
                continue;
            }
            let [a, b] = suspect.events.each_ref().map(|events| self.event(events[0]));
            if let Some(lost) =
                [a, b].into_iter().find(|event| self.is_untraced(&event.location.root))
            {
                self.refuse_untraced(lost, if std::ptr::eq(lost, a) { b } else { a });
                continue;
            }
            let (first, second) = (self.display_name(a), self.display_name(b));
            let message = match suspect.contact {
                _ if first == second => format!("the rows of {first} do not overlap"),
                OverlapKind::SameContainer => format!("{first} and {second} are different objects"),
                _ if self.is_row(a) || self.is_row(b) => {
                    let name = |event: &Event, name| {
                        if self.is_row(event) {
                            format!("the rows of {name}")
                        } else {
                            format!("{name}")
                        }
                    };
                    format!("{} and {} do not overlap", name(a, &first), name(b, &second))
                }
                _ => format!("{first} and {second} do not overlap"),
            };
            let is_special = |index: &usize| {
                self.roles.contains_key(index) || self.event(*index).phase == Phase::Control
            };
            let needs_original = suspect.events.iter().flatten().any(is_special);
            let guards = self.overlap_guards(&suspect);
            self.add_condition(Condition { message, guards, needs_original });
        }
    }

    /// The access goes through an entry of a table of pointers.
    fn is_row(&self, event: &Event) -> bool {
        let Root::Target(pointer) = event.location.root.base() else { return false };
        matches!(self.cx.symbols.meaning(*pointer), Meaning::Load(cell, _) if cell.last_index().is_some())
    }

    /// The pointer changes within the loop in a way that was not followed.
    fn is_untraced(&self, root: &Root) -> bool {
        let Root::Target(pointer) = root.base() else { return false };
        match self.cx.symbols.meaning(*pointer) {
            _ if self.cx.symbols.born(*pointer) < self.start => false,
            Meaning::Load(cell, epoch) => *epoch >= self.start || self.is_untraced(&cell.root),
            _ => true,
        }
    }

    /// `restricted` is reached by a `restrict` pointer, and `other` cannot have been derived from that.
    pub(super) fn is_restricted(&self, restricted: &Root, other: &Root) -> bool {
        let promise = |root: &Root| {
            let mut exclusive = self
                .trace
                .visible
                .iter()
                .filter(|named| named.is_used_in_loop && self.variable(named.var).is_exclusive);
            exclusive.find(|named| {
                named.value.target().is_some_and(|target| target.root.base() == root.base())
            })
        };
        promise(restricted).is_some_and(|named| match other.base() {
            Root::Target(pointer) => self.cx.symbols.pointer_age(*pointer) < named.declared,
            _ => true,
        })
    }

    fn callers_separate(&mut self, suspect: &Suspect) -> bool {
        let [first, second] = suspect.events.each_ref().map(|events| {
            let mut shapes = Vec::new();
            events.iter().map(|index| self.event(*index)).for_each(|event| {
                push_new(&mut shapes, (event.location.shape(), event.ty.clone()))
            });
            shapes
        });
        first.iter().all(|a| second.iter().all(|b| self.cx.callers_separate(self.func, a, b)))
    }

    fn sides(&self, suspect: &Suspect) -> [Vec<&'j Event>; 2] {
        suspect.events.each_ref().map(|events| events.iter().map(|it| self.event(*it)).collect())
    }

    fn points_to_separates(&mut self, suspect: &Suspect) -> bool {
        self.cx.points_to_separates(self.sides(suspect))
    }

    fn overlap_guards(&mut self, suspect: &Suspect) -> Option<Vec<Guard>> {
        let mut guards = Some(Vec::new());
        let mut sides = self.sides(suspect);
        let owners = |location: &Location| {
            (0..location.steps.len())
                .filter(|at| matches!(location.steps[*at], Step::Owned(_)))
                .collect::<Vec<_>>()
        };
        let depth = sides.iter().flatten().map(|event| owners(&event.location).len()).min()?;
        let is_containers = suspect.contact == OverlapKind::SameContainer;
        if is_containers
            && sides.iter().any(|side| {
                side.iter()
                    .any(|event| owners(&event.location).len() != owners(&side[0].location).len())
            })
        {
            return None;
        }
        let [first, second] = sides.each_mut().map(|events| {
            // Containers are apart if the outermost ones that could be the same are.
            let outermost = |location: &Location| {
                location.prefix(owners(location)[owners(location).len() - depth])
            };
            let mut locations = Vec::new();
            events.iter().for_each(|event| {
                push_new(
                    &mut locations,
                    if is_containers { outermost(&event.location) } else { event.location.clone() },
                )
            });
            locations
        });
        let is_fixed = |location: &Location| self.cx.symbols.location_born(location) < self.start;
        let mut tests = Vec::new();
        if is_containers && first.iter().chain(&second).all(is_fixed) {
            for (a, b) in first.iter().flat_map(|a| second.iter().map(move |b| (a, b))) {
                let [a, b] = [a, b].map(|container| {
                    self.make_sure_of_owner(container, &mut guards)?;
                    self.name_place(container, &mut guards).map(address_of)
                });
                tests.push(Guard::Distinct(a?, b?));
            }
        } else {
            let [first, second] =
                [(first, &sides[0]), (second, &sides[1])].map(|(locations, events)| {
                    let scopes = |location: &Location| {
                        let own = events
                            .iter()
                            .filter(|event| is_containers || event.location == *location);
                        own.map(|event| event.scope).collect()
                    };
                    let reached: Vec<_> =
                        locations.iter().map(|it| (it.clone(), scopes(it))).collect();
                    self.extents(&reached, &mut guards)
                });
            let (first, second) = (first?, second?);
            tests.extend(
                first
                    .iter()
                    .flat_map(|a| second.iter().map(|b| Guard::Disjoint(a.clone(), b.clone()))),
            );
        }
        Some([guards?, tests].concat())
    }

    fn extents(
        &mut self,
        locations: &[(Location, Vec<ScopeId>)],
        prelude: &mut Prelude,
    ) -> Option<Vec<Extent>> {
        let (mut extents, mut spans) = (Vec::new(), Vec::<Span>::new());
        let mut required = Vec::new();
        for (location, scopes) in locations {
            let at = location
                .steps
                .iter()
                .rposition(|step| matches!(step, Step::Owned(_)))
                .map_or(0, |owned| owned + 1);
            let array = location.prefix(at);
            (self.cx.symbols.location_born(&array) < self.start).then_some(())?;
            if at == 0 && matches!(location.root, Root::Object(..)) {
                let start = address_of(self.name_place(&array, prelude)?);
                push_new(
                    &mut extents,
                    Extent { end: Term::Offset(start.clone().into(), Term::Int(1).into()), start },
                );
                continue;
            }
            let Some(Step::Index(index)) = location.steps.get(at) else { return None };
            let mut signs = Vec::new();
            let scope = scopes.iter().copied().reduce(|a, b| self.cx.scopes.common(a, b))?;
            let reach = self.reach(index, scope, &mut signs)?;
            signs.sort_by_key(Poly::constant_term);
            for sign in signs {
                let is_implied = |known: &Poly| sign.gap(known).is_some_and(|gap| gap >= 0);
                if required.iter().any(is_implied) {
                    continue;
                }
                required.push(sign.clone());
                let guard = Guard::AtMost(Term::Int(0), self.name_int(&sign, prelude)?);
                push_new(prelude.as_mut()?, guard);
            }
            let position = spans.iter().position(|span| span.array == array).unwrap_or_else(|| {
                spans.push(Span { array, lows: Vec::new(), highs: Vec::new() });
                spans.len() - 1
            });
            let Span { lows, highs, .. } = &mut spans[position];
            for [low, high] in reach {
                self.keep_extremes(lows, (low, scopes.clone()), Side::Low);
                self.keep_extremes(highs, (high.plus(1), scopes.clone()), Side::High);
            }
        }
        for Span { array, lows, highs } in spans {
            extents.push(Extent {
                start: self.name_element(&array, &lows, Term::Min, prelude)?,
                end: self.name_element(&array, &highs, Term::Max, prelude)?,
            });
        }
        Some(extents)
    }

    /// Adds a bound, and keeps only those that no other passes whenever their accesses are made.
    fn keep_extremes(&self, bounds: &mut Vec<Bound>, mut bound: Bound, side: Side) {
        let passes = |a: &Poly, (b, scopes): &Bound| {
            let goal = if side == Side::Low {
                Constraint::at_most(a, b)
            } else {
                Constraint::at_most(b, a)
            };
            scopes.iter().all(|scope| self.cx.proves(*scope, &goal))
        };
        if let Some(known) = bounds.iter_mut().find(|known| passes(&known.0, &bound)) {
            return bound.1.into_iter().for_each(|scope| push_new(&mut known.1, scope));
        }
        let passed: Vec<_> = bounds.extract_if(.., |known| passes(&bound.0, known)).collect();
        passed.into_iter().flat_map(|(_, scopes)| scopes).for_each(|it| push_new(&mut bound.1, it));
        bounds.push(bound);
    }

    /// The address of the element whose index is the `pick` of `indices`.
    fn name_element(
        &self,
        array: &Location,
        indices: &[Bound],
        pick: fn(Box<Term>, Box<Term>) -> Term,
        prelude: &mut Prelude,
    ) -> Option<Term> {
        self.make_sure_of_owner(array, prelude)?;
        let (pointer, at) = self.name_array(array, prelude)?;
        let offsets = indices.iter().map(|(index, _)| self.name_int(&(index - &at), prelude));
        let offset = offsets.reduce(|a, b| Some(pick(a?.into(), b?.into())))??;
        Some(if offset == Term::Int(0) {
            pointer
        } else {
            Term::Offset(pointer.into(), offset.into())
        })
    }
}

fn address_of(place: Term) -> Term {
    if let Term::Deref(pointer) = place { *pointer } else { Term::AddressOf(place.into()) }
}
