//! The run-time tests that keep the two sides of a may-alias pair apart.

use looplens_symbolic::{Constraint, Event, Location, OverlapKind, Poly, Root, ScopeId, Step};

use crate::list::{push_new, unique};
use crate::term::{AddressRange, Guard, Term};
use crate::traced::{Prelude, Side, TracedLoop, array_of};

/// A location, with the scopes of the accesses to it.
type Reached = (Location, Vec<ScopeId>);

/// An index, with the scopes of the accesses that it bounds.
type ScopedIndex = (Poly, Vec<ScopeId>);

/// The elements of one array between the least of some indices and the greatest of others.
struct Hull {
    array: Location,
    lows: Vec<ScopedIndex>,
    highs: Vec<ScopedIndex>,
}

/// `None` if the memory of a side cannot be named before the loop.
pub(super) fn for_sides(
    traced: &mut TracedLoop,
    sides: &[Vec<&Event>; 2],
    kind: &OverlapKind,
) -> Option<Vec<Guard>> {
    let mut prelude = Some(Vec::new());
    let reached = match kind {
        OverlapKind::SameContainer => containers(sides)?,
        _ => sides.each_ref().map(|side| locations(side)),
    };
    let are_fixed = reached.iter().flatten().all(|(location, _)| traced.is_fixed(location));
    let mut tests = Vec::new();
    if *kind == OverlapKind::SameContainer && are_fixed {
        for ((a, _), (b, _)) in product(&reached[0], &reached[1]) {
            let [a, b] = [a, b].map(|container| {
                traced.make_sure_of_owner(container, &mut prelude)?;
                traced.name_place(container, &mut prelude).map(Term::address)
            });
            tests.push(Guard::Distinct(a?, b?));
        }
    } else {
        let [first, second] = reached.map(|side| address_ranges(traced, &side, &mut prelude));
        tests
            .extend(product(&first?, &second?).map(|(a, b)| Guard::Disjoint(a.clone(), b.clone())));
    }
    Some([prelude?, tests].concat())
}

fn product<'i, T>(first: &'i [T], second: &'i [T]) -> impl Iterator<Item = (&'i T, &'i T)> {
    first.iter().flat_map(move |a| second.iter().map(move |b| (a, b)))
}

fn locations(events: &[&Event]) -> Vec<Reached> {
    let scopes = |location: &Location| {
        events.iter().filter(|it| it.location == *location).map(|it| it.scope).collect()
    };
    let locations = unique(events.iter().map(|event| &event.location));
    locations.into_iter().map(|location| (location.clone(), scopes(location))).collect()
}

/// Containers are apart if the outermost ones that could be the same are.
fn containers(sides: &[Vec<&Event>; 2]) -> Option<[Vec<Reached>; 2]> {
    let entries = |event: &Event| -> Vec<usize> {
        let steps = &event.location.steps;
        (0..steps.len()).filter(|at| matches!(steps[*at], Step::Owned(_))).collect()
    };
    let [first, second] =
        sides.each_ref().map(|side| unique(side.iter().map(|it| entries(it).len())));
    let (&[first], &[second]) = (&first[..], &second[..]) else { return None };
    let container = |event: &&Event| {
        let entries = entries(event);
        event.location.prefix(entries[entries.len() - first.min(second)])
    };
    Some(sides.each_ref().map(|side| {
        let scopes = || side.iter().map(|event| event.scope).collect();
        unique(side.iter().map(container)).into_iter().map(|it| (it, scopes())).collect()
    }))
}

/// One range for each variable and each array.
fn address_ranges(
    traced: &mut TracedLoop,
    reached: &[Reached],
    prelude: &mut Prelude,
) -> Option<Vec<AddressRange>> {
    let (mut ranges, mut hulls, mut required) = (Vec::new(), Vec::<Hull>::new(), Vec::new());
    for (location, scopes) in reached {
        let array = Some(array_of(location)).filter(|array| traced.is_fixed(array))?;
        if array.steps.is_empty() && matches!(location.root, Root::Object(..)) {
            let start = traced.name_place(&array, prelude)?.address();
            push_new(&mut ranges, AddressRange { end: start.clone().offset(Term::Int(1)), start });
            continue;
        }
        let Some(Step::Index(index)) = location.steps.get(array.steps.len()) else { return None };
        let scope = scopes.iter().copied().reduce(|a, b| traced.cx.scopes.common(a, b))?;
        let mut signs = Vec::new();
        let ends = traced.index_ranges(index, scope, &mut signs)?;
        require_non_negative(traced, signs, &mut required, prelude)?;
        let position = hulls.iter().position(|hull| hull.array == array).unwrap_or_else(|| {
            hulls.push(Hull { array, lows: Vec::new(), highs: Vec::new() });
            hulls.len() - 1
        });
        let Hull { lows, highs, .. } = &mut hulls[position];
        for [low, high] in ends {
            keep_extremes(traced, lows, (low, scopes.clone()), Side::Low);
            keep_extremes(traced, highs, (high.plus(1), scopes.clone()), Side::High);
        }
    }
    for Hull { array, lows, highs } in hulls {
        ranges.push(AddressRange {
            start: name_element(traced, &array, &lows, Term::Min, prelude)?,
            end: name_element(traced, &array, &highs, Term::Max, prelude)?,
        });
    }
    Some(ranges)
}

/// Adds a guard for each value whose sign does not follow from those that are `required` already.
fn require_non_negative(
    traced: &TracedLoop,
    mut values: Vec<Poly>,
    required: &mut Vec<Poly>,
    prelude: &mut Prelude,
) -> Option<()> {
    values.sort_by_key(Poly::constant_term);
    for value in values {
        if !required.iter().any(|known| value.gap(known).is_some_and(|gap| gap >= 0)) {
            let guard = Guard::AtMost(Term::Int(0), traced.name_int(&value, prelude)?);
            push_new(prelude.as_mut()?, guard);
            required.push(value);
        }
    }
    Some(())
}

/// Adds a bound, and keeps only those that no other passes whenever their accesses are made.
fn keep_extremes(
    traced: &TracedLoop,
    bounds: &mut Vec<ScopedIndex>,
    mut bound: ScopedIndex,
    side: Side,
) {
    let passes = |a: &Poly, (b, scopes): &ScopedIndex| {
        let goal =
            if side == Side::Low { Constraint::at_most(a, b) } else { Constraint::at_most(b, a) };
        scopes.iter().all(|scope| traced.cx.proves(*scope, &goal))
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
    traced: &TracedLoop,
    array: &Location,
    indices: &[ScopedIndex],
    pick: fn(Box<Term>, Box<Term>) -> Term,
    prelude: &mut Prelude,
) -> Option<Term> {
    traced.make_sure_of_owner(array, prelude)?;
    let (pointer, at) = traced.name_array(array, prelude)?;
    let offsets = indices.iter().map(|(index, _)| traced.name_int(&(index - &at), prelude));
    Some(pointer.offset(offsets.reduce(|a, b| Some(pick(a?.into(), b?.into())))??))
}
