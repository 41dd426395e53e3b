//! The algorithms of `std`, each as a loop over its range.

use looplens_ir::{BinaryOp, Comparison, Expr, IntType, Statement, ValueType};

use crate::c_family::emit::{At, Val};
use crate::c_family::types::{Kind, LONG};
use crate::c_family::{Lower, Lowerer, unsupported};

#[derive(Clone, Copy, PartialEq)]
enum Shape {
    /// Sets each element to the third argument.
    Fill,
    /// Passes each element, through the function if there is one, to the output.
    Map,
    /// Folds the elements, with a second range's if there is one, into the value given.
    Fold,
    /// Calls the function on each element.
    Visit,
    /// Tests elements against a value or with a function, and gives a position in the range.
    Find,
    /// As `Find`, and gives a number or a truth.
    Count,
    /// Compares elements with each other, and gives a position.
    Pick,
    /// Compares elements with each other and moves them about.
    Reorder,
}

const ALGORITHMS: &[(Shape, &str)] = &[
    (Shape::Fill, "fill iota"),
    (Shape::Map, "copy transform"),
    (Shape::Fold, "accumulate inner_product"),
    (Shape::Visit, "for_each"),
    (Shape::Find, "find find_if lower_bound upper_bound"),
    (Shape::Count, "count count_if any_of all_of none_of binary_search"),
    (Shape::Pick, "min_element max_element"),
    (Shape::Reorder, "sort stable_sort partial_sort nth_element reverse"),
];

fn shape(name: &str) -> Option<Shape> {
    ALGORITHMS
        .iter()
        .find(|(_, names)| names.split(' ').any(|listed| listed == name))
        .map(|(shape, _)| *shape)
}

pub(super) fn is_algorithm(name: &str) -> bool {
    shape(name).is_some()
}

fn is_position(value: &Val) -> bool {
    value.ty.decayed().target().is_some_and(|target| target.kind != Kind::Function)
}

impl Lowerer<'_> {
    /// The start of a range, and its length.
    pub(super) fn span_of(&mut self, first: &Val, last: &Val) -> Lower<(Val, Expr)> {
        let start = self.settled(first.clone())?;
        let (end, begin) = (self.read(last.clone())?.0, self.read(start.clone())?.0);
        Ok((start, Expr::Distance(Box::new(end), Box::new(begin))))
    }

    pub(super) fn algorithm(&mut self, name: &str, mut arguments: Vec<Val>, at: &At) -> Lower<Val> {
        if let (Some(plain), [first, count, rest @ ..]) =
            (name.strip_suffix("_n").filter(|plain| is_algorithm(plain)), &arguments[..])
        {
            let last = self.apply("+", first.clone(), count.clone(), at)?;
            return self.algorithm(plain, [&[first.clone(), last], rest].concat(), at);
        }
        if matches!(name, "partial_sort" | "nth_element") && arguments.len() > 2 {
            let middle = arguments.remove(1);
            let middle = self.read(middle)?.0;
            self.out.push(Statement::Evaluate(Expr::Distance(
                Box::new(middle.clone()),
                Box::new(middle),
            )));
        }
        if let ("next" | "prev", [position, distance @ ..]) = (name, &arguments[..])
            && is_position(position)
        {
            let distance = distance.first().cloned().unwrap_or_else(|| self.int(1, at));
            return self.apply(
                if name == "next" { "+" } else { "-" },
                position.clone(),
                distance,
                at,
            );
        }
        let Some(shape) =
            shape(name).filter(|_| arguments.len() >= 2 && arguments[..2].iter().all(is_position))
        else {
            return self.unknown_call(name, arguments, at);
        };
        if shape == Shape::Reorder
            && self.is_users(&arguments[0].ty)
            && !self.associated("swap", &arguments).is_empty()
        {
            return unsupported(format!("calls {name}(), which may use the program's own swap()"));
        }
        let (start, count) = self.span_of(&arguments[0], &arguments[1])?;
        let is_callable = |value: &Val| {
            matches!(value.ty.kind, Kind::Closure(_) | Kind::Function | Kind::Plain(_))
                || self.is_users(&value.ty) && !matches!(shape, Shape::Fill | Shape::Find)
        };
        let function = arguments[2..]
            .last()
            .filter(|last| is_callable(last) && (shape != Shape::Fold || arguments.len() > 3))
            .cloned();
        arguments.truncate(arguments.len() - usize::from(function.is_some()));
        let mut rest = Vec::new();
        for argument in &arguments[2..] {
            rest.push(if is_position(argument) && matches!(shape, Shape::Map | Shape::Fold) {
                self.settled(argument.clone())?
            } else {
                argument.clone()
            });
        }
        let total = match rest.pop_if(|_| shape == Shape::Fold) {
            Some(first) => {
                let total = self.temporary_object(&first.ty.decayed(), at);
                Some(self.initialize_from(&total, first).map(|()| total)?)
            }
            None => None,
        };
        self.repeat(count.clone(), at, |lowerer, index| {
            let step = |lowerer: &mut Self, rest: &[Val]| {
                lowerer.algorithm_step(
                    name,
                    shape,
                    (&start, rest, function, total.as_ref()),
                    at.value(index, LONG),
                )
            };
            match shape {
                Shape::Pick | Shape::Reorder if rest.is_empty() => {
                    lowerer.with_any_item(&start, count, |lowerer, other| step(lowerer, &[other]))
                }
                _ => step(lowerer, &rest),
            }
        })?;
        Ok(match (shape, total) {
            (_, Some(total)) => total,
            (Shape::Count, _) => self.unknown(LONG, Vec::new(), at),
            (Shape::Find | Shape::Pick | Shape::Map, _) => {
                let (address, ty) =
                    self.read(rest.pop().filter(|_| shape == Shape::Map).unwrap_or(start))?;
                at.value(self.snapshot(address.offset(Expr::any_index()), &ty, at), ty)
            }
            _ => at.void(),
        })
    }

    /// Runs `each` on some element of the range.
    fn with_any_item(
        &mut self,
        start: &Val,
        count: Expr,
        each: impl FnOnce(&mut Self, Val) -> Lower<()>,
    ) -> Lower<()> {
        let index = self.snapshot(Expr::any_index(), &LONG.into(), &start.at);
        let below = |a, b| Expr::compare(Comparison::Less, ValueType::Int(IntType::INDEX), a, b);
        let (low, high) = (below(Expr::Int(-1), index.clone()), below(index.clone(), count));
        let condition = Expr::binary(BinaryOp::And, ValueType::Bool, low, high);
        let (then, result) = self.block(|lowerer| {
            let item = lowerer.subscript(start.clone(), start.at.value(index, LONG), &start.at)?;
            each(lowerer, item)
        });
        self.out.push(Statement::If { condition, then, otherwise: Vec::new() });
        result
    }

    fn algorithm_step(
        &mut self,
        name: &str,
        shape: Shape,
        (start, rest, function, total): (&Val, &[Val], Option<Val>, Option<&Val>),
        index: Val,
    ) -> Lower<()> {
        let at = index.at.clone();
        let item = |lowerer: &mut Self, range: &Val| {
            lowerer.subscript(range.clone(), index.clone(), &range.at)
        };
        let own = item(self, start)?;
        let call = |lowerer: &mut Self, operator: &str, mut operands: Vec<Val>| match function
            .clone()
            .filter(|function| !matches!(function.ty.kind, Kind::Plain(_)))
        {
            Some(function) => lowerer.call_value(function, operands, &at),
            None if operands.len() == 1 => Ok(operands.remove(0)),
            // Which operator a functor of the library applies does not matter to the accesses of a number.
            None => lowerer.apply(
                if function.is_some() && operator == "+" { "/" } else { operator },
                operands.remove(0),
                operands.remove(0),
                &at,
            ),
        };
        match (shape, rest, total) {
            (Shape::Fill, [value], _) if name == "iota" => {
                self.read_all(vec![value.clone()]).and_then(|()| self.overwrite(&own, false, 0))
            }
            (Shape::Fill, [value], _) => {
                self.assign(&own, Val { is_expiring: false, ..value.clone() }, &at)
            }
            (Shape::Map, [inputs @ .., output], _) => {
                let operands = std::iter::once(Ok(own))
                    .chain(inputs.iter().map(|input| item(self, input)))
                    .collect::<Lower<_>>()?;
                let (value, target) = (call(self, "+", operands)?, item(self, output)?);
                self.assign(&target, value, &at)
            }
            (Shape::Fold, [] | [_], Some(total)) => {
                let term = match rest.first() {
                    Some(second) => {
                        item(self, second).and_then(|other| self.apply("*", own, other, &at))?
                    }
                    None => own,
                };
                let value = call(self, "+", vec![total.clone(), term])?;
                self.assign(total, value, &at)
            }
            (Shape::Visit, [], _) => call(self, "", vec![own]).map(drop),
            (Shape::Find | Shape::Count | Shape::Pick | Shape::Reorder, [] | [_], _) => self
                .perhaps(|lowerer| {
                    let forward = Vec::from_iter(std::iter::once(&own).chain(rest).cloned());
                    let backward = Vec::from_iter(forward.iter().rev().cloned());
                    let orders = match name {
                        "reverse" => vec![],
                        "upper_bound" => vec![backward],
                        "binary_search" => vec![forward, backward],
                        _ => vec![forward],
                    };
                    for operands in orders {
                        let operator = if matches!(name, "find" | "count") { "==" } else { "<" };
                        let outcome = call(lowerer, operator, operands)?;
                        let outcome = lowerer.truth(outcome)?;
                        lowerer.out.push(Statement::Evaluate(outcome));
                    }
                    if shape == Shape::Reorder {
                        lowerer.swap(&own, &own, &at)?;
                        lowerer.overwrite(&own, false, 0)?;
                    }
                    Ok(())
                }),
            _ => unsupported(format!("calls {name}()")),
        }
    }
}
