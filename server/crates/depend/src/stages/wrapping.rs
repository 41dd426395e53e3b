//! Arithmetic that wraps round legally, where the proof has reckoned with whole numbers.

use looplens_ir::{Comparison, IntType, ValueType};
use looplens_symbolic::{Fact, Meaning, Poly, Sym};

use crate::conditions::{Claim, Conditions};
use crate::dependence::{DependenceTest, Order, Pair};
use crate::traced::TracedLoop;

/// No object has so many elements.
const MAX_OFFSET: i128 = 1 << 62;

/// The way of an integer counter from its first value to its bound.
struct Course {
    ty: IntType,
    first: Poly,
    /// How far the counter may go and still pass its test. It is negative if the loop does not run.
    room: Poly,
    /// The step, towards the bound.
    stride: Poly,
    falls: bool,
}

impl Course {
    fn of(traced: &TracedLoop) -> Option<Self> {
        let (counter, count) =
            traced.ir_loop.counter.as_ref().zip(traced.trace.pass.count.as_ref())?;
        let (&ValueType::Int(ty), last) = (&counter.variable.ty, traced.last_iteration()?) else {
            return None;
        };
        let falls = matches!(counter.comparison, Comparison::Greater | Comparison::GreaterOrEqual)
            || count.step.as_constant().is_some_and(|step| step < 0);
        let stride = if falls { -&count.step } else { count.step.clone() };
        let room = match last.as_sym().map(|sym| traced.cx.symbols.meaning(sym)) {
            Some(Meaning::Floor(room, divisor)) if *divisor == stride => room.clone(),
            _ => last.times(&stride)?,
        };
        Some(Self { ty, first: count.first.as_int()?.clone(), room, stride, falls })
    }

    fn after(&self, distance: &Poly) -> Poly {
        if self.falls { &self.first - distance } else { &self.first + distance }
    }

    /// It is a constant, and tiny beside the type's range.
    fn is_small(&self, value: &Poly) -> bool {
        value.as_constant().is_some_and(|it| it.abs() <= (self.ty.range().1 >> 15).max(1))
    }
}

/// The distance from the start to the bound, and one step more, may not fit the counter's type.
///
/// So it is from `INT_MAX` to `INT_MIN`, which is how an empty range often looks. With a small step
/// and a small constant at one end, the other is taken not to lie that near to the type's limit.
pub(crate) fn count_may_overflow(traced: &TracedLoop) -> bool {
    Course::of(traced).is_some_and(|course| {
        let (Course { ty, first, room, stride, .. }, (low, high)) = (&course, course.ty.range());
        let has_small_end = course.is_small(first) || course.is_small(&course.after(room));
        let is_ordinary =
            course.is_small(stride) && has_small_end || !ty.signed && *stride == 1.into();
        // Only a signed count is computed for a loop that does not run.
        let range = (if ty.signed { low } else { -high }, high);
        !is_ordinary && !traced.cx.fits(traced.trace.pass.outer, &(room + stride), range)
    })
}

/// With a long step, a 32-bit counter could wrap round past its bound, and meet it on a later lap.
pub(super) fn require_arrival(traced: &mut TracedLoop, conditions: &mut Conditions) {
    let may_lap = |it: &Course| it.ty.wraps && it.ty.bits == 32 && !it.is_small(&it.stride);
    let Some(course) = Course::of(traced).filter(may_lap) else { return };
    let (beyond, (low, high)) = (course.after(&(&course.room + &course.stride)), course.ty.range());
    let (small, large) = if course.falls { (low.into(), beyond) } else { (beyond, high.into()) };
    conditions.require_at_most(traced, &small, &large, Some(Claim::CounterFits));
}

/// For a pair that the test has kept apart. In `a[n + shift + i] = a[i]`, a `size_t shift` is not
/// negative, but one near `SIZE_MAX` acts as if it were.
pub(super) fn require_small_offsets(
    traced: &mut TracedLoop,
    test: &mut DependenceTest,
    conditions: &mut Conditions,
    pair: Pair,
) {
    let gaps = Vec::from_iter(pair.equations.iter().map(|(a, b)| a - b).filter(Poly::is_linear));
    let offsets = gaps.iter().flat_map(Poly::syms).filter(|sym| may_be_huge(traced, *sym, pair));
    for offset in Vec::from_iter(offsets) {
        let wrapped = |index: &Poly| {
            let value = |sym| (sym == offset).then(|| Poly::from(sym).plus(-(1 << 64)));
            index.substitute(value).unwrap_or_else(|| index.clone())
        };
        let equations =
            &Vec::from_iter(pair.equations.iter().map(|(a, b)| (wrapped(a), wrapped(b))));
        if !test.rules_out(traced, Pair { equations, ..pair }, Order::Different) {
            conditions.require_at_most(
                traced,
                &offset.into(),
                &MAX_OFFSET.into(),
                Some(Claim::NoWrapping),
            );
        }
    }
}

/// It is a 64-bit value that wraps, from outside the loop. A loop that ran up to it would never end.
fn may_be_huge(traced: &TracedLoop, sym: Sym, pair: Pair) -> bool {
    let wraps = |ty: &ValueType| matches!(ty, ValueType::Int(int) if int.wraps && !int.signed);
    let bounds_loop = |scope| {
        let mut facts = traced.cx.scopes.below(scope, Default::default());
        facts.any(|(_, fact)| matches!(fact, Fact::Bound(bound) if bound.poly().mentions(sym)))
    };
    traced.cx.symbols.range(sym).1 > MAX_OFFSET
        && !traced.sym_varies(sym)
        && match traced.cx.symbols.meaning(sym) {
            Meaning::Entry(var) => wraps(&traced.variable(*var).ty),
            Meaning::Load(cell, _) => {
                traced.events().any(|(_, it)| it.location == *cell && wraps(&it.ty))
            }
            _ => false,
        }
        && !bounds_loop(pair.first.scope)
        && !bounds_loop(pair.second.scope)
}
