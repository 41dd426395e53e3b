//! The algorithms of `std`, each as a loop over its range.

use looplens_ir::{BinaryOp, Comparison, Expr, IntType, OpaqueConstruct, ValueType};

use crate::c_family::lower::Lowerer;
use crate::c_family::lower::builder::if_then;
use crate::c_family::lower::call_site::LibraryCall;
use crate::c_family::lower::objects::Fill;
use crate::c_family::lower::value::{CValue, Excerpt};
use crate::c_family::models;
use crate::c_family::models::algorithms::Shape;
use crate::c_family::types::{Kind, LONG, Type};
use crate::c_family::unsupported::{Result, unsupported};

/// A call of an algorithm, with its arguments sorted by what they are for.
struct Algorithm<'n> {
    name: &'n str,
    at: &'n Excerpt,
    shape: Shape,
    start: CValue,
    /// The function that it is given, if any.
    function: Option<CValue>,
    /// What a fold accumulates in.
    total: Option<CValue>,
}

pub fn is_position(value: &CValue) -> bool {
    value.ty.pointee().is_some_and(|target| target.kind != Kind::Function)
}

/// `None` if the call is not of an algorithm, or not over a range that is understood.
pub fn shape_of(call: LibraryCall) -> Option<Shape> {
    let has_range = call.arguments.get(..2)?.iter().all(is_position);
    models::algorithms::find(call.name).filter(|_| has_range)
}

impl Lowerer<'_> {
    /// The start of a range, and its length.
    pub(super) fn range_of(&mut self, first: &CValue, last: &CValue) -> Result<(CValue, Expr)> {
        let start = self.settled(first)?;
        let length = Expr::Distance(self.load(last)?.into(), self.load(&start)?.into());
        Ok((start, length))
    }

    /// The name and the arguments of a call, with its range written as `first, last`.
    pub(super) fn with_plain_range(&mut self, call: LibraryCall) -> Result<(String, Vec<CValue>)> {
        let (mut name, mut arguments) = (call.name, call.arguments.to_vec());
        let plain = name.strip_suffix("_n").filter(|it| models::algorithms::find(it).is_some());
        if let (Some(plain), [first, count, ..]) = (plain, &mut arguments[..]) {
            (name, *count) = (plain, self.apply("+", first.clone(), count.clone(), call.at)?);
        }
        if matches!(name, "partial_sort" | "nth_element") && arguments.len() > 2 {
            let middle = self.load(&arguments.remove(1))?;
            self.out.evaluate(Expr::Distance(middle.clone().into(), middle.into()));
        }
        Ok((name.into(), arguments))
    }

    pub(super) fn algorithm(&mut self, call: LibraryCall, shape: Shape) -> Result<CValue> {
        let LibraryCall { name, arguments, at, .. } = call;
        let (start, count) = self.range_of(&arguments[0], &arguments[1])?;
        let (mut rest, is_fold) = (arguments[2..].to_vec(), shape == Shape::Fold);
        let takes_objects = !matches!(shape, Shape::Fill | Shape::Find);
        let is_callable = |ty: &Type| {
            matches!(ty.kind, Kind::Closure(_) | Kind::Function | Kind::Plain(_))
                || takes_objects && self.symbols.is_user_defined(ty)
        };
        let function = rest.pop_if(|it| is_callable(&it.ty) && (!is_fold || arguments.len() > 3));
        let has_more_ranges = is_fold || shape == Shape::Map;
        for other in rest.iter_mut().filter(|it| has_more_ranges && is_position(it)) {
            *other = self.settled(other)?;
        }
        let total =
            rest.pop_if(|_| is_fold).map(|first| self.object_from(&first.ty.decayed(), first, at));
        let call = Algorithm { name, at, shape, start, function, total: total.transpose()? };
        self.repeat(count.clone(), at, |lowerer, index| {
            let step = |it: &mut Self, rest: &[CValue]| it.algorithm_step(&call, rest, index);
            match shape {
                Shape::Pick | Shape::Reorder if rest.is_empty() => {
                    lowerer.with_any_item(&call.start, count, |it, other| step(it, &[other]))
                }
                _ => step(lowerer, &rest),
            }
        })?;
        Ok(match (shape, call.total) {
            (_, Some(total)) => total,
            (Shape::Count, _) => self.unknown(LONG, Vec::new(), at),
            (Shape::Find | Shape::Pick | Shape::Map, _) => {
                let range = rest.pop().filter(|_| shape == Shape::Map).unwrap_or(call.start);
                let (address, ty) = self.read(&range)?;
                self.snapshot_value(address.offset(Expr::any_index()), ty, at)
            }
            _ => at.void(),
        })
    }

    /// Runs `each` on some element of the range.
    fn with_any_item(
        &mut self,
        start: &CValue,
        count: Expr,
        each: impl FnOnce(&mut Self, CValue) -> Result<()>,
    ) -> Result<()> {
        let index = self.snapshot(Expr::any_index(), &LONG.into(), &start.at);
        let below = |a, b| Expr::compare(Comparison::Less, ValueType::Int(IntType::INDEX), a, b);
        let (low, high) = (below(Expr::Int(-1), index.clone()), below(index.clone(), count));
        let condition = Expr::binary(BinaryOp::And, ValueType::Bool, low, high);
        let (then, result) = self.block(|lowerer| {
            let item = lowerer.subscript(start.clone(), start.at.value(index, LONG), &start.at)?;
            each(lowerer, item)
        });
        self.out.push(if_then(condition, then));
        result
    }

    /// What the algorithm does at one index. `rest` holds its other ranges and values.
    fn algorithm_step(&mut self, call: &Algorithm, rest: &[CValue], index: Expr) -> Result<()> {
        let (at, index) = (call.at, call.at.value(index, LONG));
        let item =
            |it: &mut Self, range: &CValue| it.subscript(range.clone(), index.clone(), &range.at);
        let own = item(self, &call.start)?;
        match (call.shape, rest, &call.total) {
            (Shape::Fill, [value], _) if call.name == "iota" => {
                self.read_all([value]).and_then(|()| self.overwrite(&own, Fill::Unknown))
            }
            (Shape::Fill, [value], _) => self.assign(&own, value.expiring(false), at),
            (Shape::Map, [inputs @ .., output], _) => {
                let others = inputs.iter().map(|input| item(self, input));
                let operands = std::iter::once(Ok(own)).chain(others).collect::<Result<_>>()?;
                let (value, target) = (self.combine(call, "+", operands)?, item(self, output)?);
                self.assign(&target, value, at)
            }
            (Shape::Fold, [] | [_], Some(total)) => {
                let term = match rest.first() {
                    Some(second) => {
                        item(self, second).and_then(|it| self.apply("*", own, it, at))?
                    }
                    None => own,
                };
                let value = self.combine(call, "+", vec![total.clone(), term])?;
                self.assign(total, value, at)
            }
            (Shape::Visit, [], _) => self.combine(call, "", vec![own]).map(drop),
            (Shape::Find | Shape::Count | Shape::Pick | Shape::Reorder, [] | [_], _) => {
                self.perhaps(|lowerer| lowerer.compare_items(call, &own, rest))
            }
            _ => unsupported(OpaqueConstruct::call(call.name, "")),
        }
    }

    fn compare_items(&mut self, call: &Algorithm, own: &CValue, other: &[CValue]) -> Result<()> {
        let forward = Vec::from_iter(std::iter::once(own).chain(other).cloned());
        let backward = Vec::from_iter(forward.iter().rev().cloned());
        let orders = match call.name {
            "reverse" => vec![],
            "upper_bound" => vec![backward],
            "binary_search" => vec![forward, backward],
            _ => vec![forward],
        };
        for operands in orders {
            let operator = if matches!(call.name, "find" | "count") { "==" } else { "<" };
            let outcome = self.combine(call, operator, operands)?;
            self.truth(&outcome).map(|outcome| self.out.evaluate(outcome))?;
        }
        if call.shape == Shape::Reorder {
            self.swap(own, own, call.at)?;
            self.overwrite(own, Fill::Unknown)?;
        }
        Ok(())
    }

    /// Runs the algorithm's function `on` some operands, or else its default operator.
    fn combine(&mut self, call: &Algorithm, operator: &str, mut on: Vec<CValue>) -> Result<CValue> {
        let operator = match &call.function {
            Some(function) if !matches!(function.ty.kind, Kind::Plain(_)) => {
                return self.call_value(function.clone(), on, call.at);
            }
            _ if on.len() == 1 => return Ok(on.remove(0)),
            // Which operator a functor of the library applies does not matter to the accesses of a
            // number.
            Some(_) if operator == "+" => "/",
            _ => operator,
        };
        self.apply(operator, on.remove(0), on.remove(0), call.at)
    }
}
