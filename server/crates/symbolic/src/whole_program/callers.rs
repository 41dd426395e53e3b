//! Proves things about a function's parameters from its calls, when all of those are known.

use looplens_ir::{Storage, ValueType};

use crate::context::Context;
use crate::memory::{MemoryRef, OverlapKind, Timeframe};
use crate::program::{Func, Reliance};
use crate::value::{Location, Meaning, Poly, Root, Step, Sym, Time, Value};

/// How many calls one proof may look at.
const MAX_CALLS: u32 = 400;
const MAX_DEPTH: usize = 8;

/// A location with open indices, and the type of its accesses.
type AccessPattern = (Location, ValueType);

impl Context<'_, '_> {
    /// Holds if `check` does for the arguments of every call.
    fn at_every_call(
        &mut self,
        func: Func,
        calls_left: &mut u32,
        mut check: impl FnMut(&mut Self, Func, &[Value], &mut u32) -> bool,
    ) -> bool {
        let Some(calls) = self.program.calls().all_calls_to(func) else { return false };
        calls.iter().all(|&(caller, call)| {
            *calls_left = calls_left.saturating_sub(1);
            *calls_left > 0
                && self
                    .walk(caller)
                    .arguments(call)
                    .is_some_and(|arguments| check(self, caller, arguments, calls_left))
        })
    }

    fn argument<'v>(&self, func: Func, sym: Sym, arguments: &'v [Value]) -> Option<&'v Value> {
        let Meaning::Entry(var) = self.symbols.meaning(sym) else { return None };
        arguments.get(
            self.program
                .function(func)
                .parameters
                .iter()
                .position(|id| var.unit == func.unit && *id == var.id)?,
        )
    }

    /// The polynomial over the function's parameters is not negative.
    pub fn callers_prove(&mut self, func: Func, slack: &Poly) -> bool {
        let is_proved = self.prove_upwards(func, slack, 0, &mut { MAX_CALLS });
        self.relying_on_callers(is_proved)
    }

    fn relying_on_callers(&mut self, is_proved: bool) -> bool {
        self.rely_on(if is_proved { Reliance::Proof } else { Reliance::Asked });
        is_proved
    }

    fn prove_upwards(
        &mut self,
        func: Func,
        slack: &Poly,
        depth: usize,
        calls_left: &mut u32,
    ) -> bool {
        depth < MAX_DEPTH
            && self.at_every_call(func, calls_left, |cx, caller, arguments, calls_left| {
                cx.passed(func, slack, arguments).is_some_and(|slack| {
                    cx.symbols.interval(&slack).0 >= 0
                        || cx.prove_upwards(caller, &slack, depth + 1, calls_left)
                })
            })
    }

    /// A polynomial over the function's parameters, as the caller knows it.
    fn passed(&self, func: Func, poly: &Poly, arguments: &[Value]) -> Option<Poly> {
        let value = |sym| self.argument(func, sym, arguments)?.as_int().cloned();
        poly.substitute(value).filter(|_| poly.syms().all(|sym| value(sym).is_some()))
    }

    /// The root is the target of a parameter, and every call passes at least `count` elements of `bytes` each.
    pub fn callers_pass_array(
        &mut self,
        func: Func,
        root: &Root,
        count: &Poly,
        bytes: i128,
    ) -> bool {
        let is_proved = self.pass_upwards(func, root, count, bytes, &mut { MAX_CALLS / 8 });
        self.relying_on_callers(is_proved)
    }

    fn pass_upwards(
        &mut self,
        func: Func,
        root: &Root,
        count: &Poly,
        bytes: i128,
        calls_left: &mut u32,
    ) -> bool {
        let Root::Target(pointer) = *root else { return false };
        self.at_every_call(func, calls_left, |cx, caller, arguments, calls_left| {
            let mut has_room = || {
                let first = cx.argument(func, pointer, arguments)?.target()?;
                let offset = first.last_index().filter(|it| cx.symbols.interval(it).0 >= 0)?;
                let end = offset + &cx.passed(func, count, arguments)?;
                let slack = match (cx.row_length(first, first.steps.len() - 1), &first.steps[..]) {
                    (Some(length), _) => (-&end).plus(length.into()),
                    (None, [_]) if let Some(size) = cx.block_bytes(&first.root) => {
                        size - &end.times(&bytes.into())?
                    }
                    (None, [_]) => {
                        return Some(cx.pass_upwards(caller, &first.root, &end, bytes, calls_left));
                    }
                    (None, _) => return None,
                };
                Some(
                    cx.symbols.interval(&slack).0 >= 0
                        || cx.prove_upwards(caller, &slack, 1, calls_left),
                )
            };
            has_room() == Some(true)
        })
    }

    /// No call makes the two overlap.
    pub fn callers_separate(&mut self, func: Func, a: &AccessPattern, b: &AccessPattern) -> bool {
        let is_proved = self.separate_upwards(func, a, b, &mut Vec::new(), &mut { MAX_CALLS });
        self.relying_on_callers(is_proved)
    }

    fn separate_upwards(
        &mut self,
        func: Func,
        a: &AccessPattern,
        b: &AccessPattern,
        asked: &mut Vec<(Func, AccessPattern, AccessPattern)>,
        calls_left: &mut u32,
    ) -> bool {
        let question = (func, a.clone(), b.clone());
        // A recursive call that passes the same two on adds no new case.
        if asked.contains(&question) || asked.len() >= MAX_DEPTH {
            return asked.contains(&question);
        }
        asked.push(question);
        let is_proved =
            self.at_every_call(func, calls_left, |cx, caller, arguments, calls_left| {
                let (Some(at_a), Some(at_b)) =
                    (cx.at_call(func, &a.0, arguments), cx.at_call(func, &b.0, arguments))
                else {
                    return false;
                };
                let overlaps = cx.overlaps(
                    MemoryRef { location: &at_a, ty: &a.1 },
                    MemoryRef { location: &at_b, ty: &b.1 },
                    Timeframe::SAME_ITERATION,
                );
                overlaps.is_empty()
                    || overlaps.iter().all(|overlap| {
                        matches!(overlap.kind, OverlapKind::MayAlias | OverlapKind::SameContainer)
                    }) && cx.separate_upwards(
                        caller,
                        &(at_a.shape(), a.1.clone()),
                        &(at_b.shape(), b.1.clone()),
                        asked,
                        calls_left,
                    )
            });
        asked.pop();
        is_proved
    }

    /// The location as the caller knows it.
    fn at_call(
        &mut self,
        func: Func,
        location: &Location,
        arguments: &[Value],
    ) -> Option<Location> {
        let root = match &location.root {
            Root::Object(var, _)
                if matches!(self.program.variable(*var).storage, Storage::Static(_)) =>
            {
                location.root.clone()
            }
            Root::View(viewed, ty) => {
                Root::View(Box::new(self.at_call(func, &viewed.shape(), arguments)?), ty.clone())
            }
            Root::Target(pointer) => {
                match self.aliases().unique_cell(*pointer).map(Location::shape) {
                    Some(cell) => {
                        let cell = self.at_call(func, &cell, arguments)?;
                        Root::Target(self.symbols.loaded_like(*pointer, cell, Time::MAX)?)
                    }
                    None => {
                        let mut passed =
                            self.argument(func, *pointer, arguments)?.target()?.clone();
                        // A pointer to one object stays there if fields follow, and else may be used as an array.
                        if passed.last_index().is_some()
                            || !matches!(
                                location.steps.get(1),
                                Some(Step::Field(_) | Step::Owned(_))
                            )
                        {
                            passed.advance(&Sym::ANY.into());
                        }
                        location.steps.iter().skip(1).for_each(|step| passed.push(step.clone()));
                        return Some(passed);
                    }
                }
            }
            _ => return None,
        };
        Some(Location { root, steps: location.steps.clone() })
    }
}
