//! Operators, casts and assignments.

use looplens_ir::{BinaryOp, Comparison, Effect, Expr, Observed, Statement, ValueType};

use super::Lowerer;
use super::value::{Value, fold};
use crate::rust::syntax::Node;
use crate::rust::types::{Class, Kind, Ty};

/// Each with the method that overloads it.
const ARITHMETIC: [(&str, &str, BinaryOp); 10] = [
    ("+", "add", BinaryOp::Add),
    ("-", "sub", BinaryOp::Subtract),
    ("*", "mul", BinaryOp::Multiply),
    ("/", "div", BinaryOp::Divide),
    ("%", "rem", BinaryOp::Remainder),
    ("<<", "shl", BinaryOp::ShiftLeft),
    (">>", "shr", BinaryOp::ShiftRight),
    ("&", "bitand", BinaryOp::BitAnd),
    ("|", "bitor", BinaryOp::BitOr),
    ("^", "bitxor", BinaryOp::BitXor),
];

const COMPARISONS: [(&str, Comparison); 6] = [
    ("<", Comparison::Less),
    ("<=", Comparison::LessOrEqual),
    (">", Comparison::Greater),
    (">=", Comparison::GreaterOrEqual),
    ("==", Comparison::Equal),
    ("!=", Comparison::NotEqual),
];

/// The methods of numbers that are operations of the IR, and whether each wraps round.
const METHODS: [(&str, BinaryOp, bool); 8] = [
    ("min", BinaryOp::Min, false),
    ("max", BinaryOp::Max, false),
    ("add", BinaryOp::Add, false),
    ("sub", BinaryOp::Subtract, false),
    ("mul", BinaryOp::Multiply, false),
    ("wrapping_add", BinaryOp::Add, true),
    ("wrapping_sub", BinaryOp::Subtract, true),
    ("wrapping_mul", BinaryOp::Multiply, true),
];

/// It can be evaluated before its loop without a panic.
fn is_plain_factor(node: &Node) -> bool {
    super::stream::is_repeatable(node)
        && !node.any(&mut |part| matches!(part.kind, "index_expression" | "-" | "/" | "%"))
}

fn comparison(symbol: &str) -> Option<Comparison> {
    COMPARISONS.iter().find(|(known, _)| *known == symbol).map(|(_, comparison)| *comparison)
}

impl<'a> Lowerer<'a> {
    pub(super) fn unary(&mut self, node: &'a Node) -> Value<'a> {
        let operand = self.optional(node.first());
        let is_negation = node.has("-");
        if !self.type_of(&operand).peeled().is_scalar() {
            return self.overloaded(
                operand,
                if is_negation { "neg" } else { "not" },
                Vec::new(),
                node,
            );
        }
        match self.scalar(operand, node) {
            (expr, ty) if ty.kind == Kind::Bool => Value::boolean(expr.negated()),
            (expr, ty) if is_negation && ty.is_int() => {
                Value::Computed(fold(BinaryOp::Subtract, ty.value_type(), Expr::Int(0), expr), ty)
            }
            (expr, ty) => Value::derived(ty, vec![expr]),
        }
    }

    pub(super) fn binary(&mut self, node: &'a Node) -> Value<'a> {
        let symbol = node.field_text("operator");
        if matches!(symbol, "&&" | "||") {
            return self.lazy_binary(node, symbol == "&&");
        }
        let Ok([left, right]) = <[_; 2]>::try_from(self.operands(node.parts())) else {
            return self.opaque(format!("has a syntax error on line {}", node.line), node);
        };
        match comparison(symbol) {
            Some(comparison) => self.compare(comparison, left, right, node),
            None => self.arithmetic(symbol, left, right, node),
        }
    }

    fn lazy_binary(&mut self, node: &'a Node, is_and: bool) -> Value<'a> {
        let left = self.condition(node.field("left"));
        let (mut block, right) = self.nested(|this| this.condition(node.field("right")));
        // That an operand may panic is as true if it is stated before the test.
        // But `ok = ok && check(x)` is no reduction then: each thread would run checks that were skipped.
        let is_running = matches!(&left, Expr::Load(flag) if flag.place.variable().is_none_or(|id| !self.unit.variable(id).is_constant));
        let may_panic = block
            .iter()
            .any(|statement| matches!(statement, Statement::Effect(Effect::MayPanic(_), _)));
        if block.iter().all(super::is_remark) && !(is_running && may_panic) {
            self.pass.block.append(&mut block);
            let op = if is_and { BinaryOp::And } else { BinaryOp::Or };
            return Value::boolean(Expr::binary(op, ValueType::Bool, left, right));
        }
        let result = self.temporary(left, Kind::Bool.into(), node);
        let so_far = self.load(&result);
        self.when(if is_and { so_far } else { so_far.negated() }, |this| {
            this.pass.block = block;
            this.initialise(&result, right);
        });
        Value::Place(result)
    }

    fn compare(
        &mut self,
        how: Comparison,
        left: Value<'a>,
        right: Value<'a>,
        node: &'a Node,
    ) -> Value<'a> {
        let types = [&left, &right].map(|value| self.type_of(value).peeled());
        if types.iter().all(Ty::is_scalar) {
            self.inference.unify(&types[0], &types[1]);
            let (left, ty) = self.scalar(left, node);
            let (right, _) = self.scalar(right, node);
            return Value::boolean(Expr::compare(how, ty.value_type(), left, right));
        }
        types
            .iter()
            .for_each(|ty| self.call_implicit(ty, &["PartialEq", "PartialOrd", "Ord"], node));
        let operands = [left, right].map(|value| self.release(value.shared(), node).0);
        Value::derived(Kind::Bool.into(), operands.into())
    }

    fn arithmetic(
        &mut self,
        symbol: &str,
        left: Value<'a>,
        right: Value<'a>,
        node: &'a Node,
    ) -> Value<'a> {
        let Some(&(_, method, op)) = ARITHMETIC.iter().find(|(known, ..)| *known == symbol) else {
            return self.opaque(format!("uses {}", node.summary()), node);
        };
        match self.primitive_operation(op, false, &left, &right, node) {
            Some(result) => result,
            None => self.overloaded(left, method, vec![right], node),
        }
    }

    fn primitive_operation(
        &mut self,
        op: BinaryOp,
        wraps: bool,
        left: &Value<'a>,
        right: &Value<'a>,
        node: &'a Node,
    ) -> Option<Value<'a>> {
        let types = [left, right].map(|value| self.type_of(value).peeled());
        if !types.iter().all(Ty::is_scalar) {
            return None;
        }
        let is_shift = matches!(op, BinaryOp::ShiftLeft | BinaryOp::ShiftRight);
        if !is_shift {
            self.inference.unify(&types[0], &types[1]);
        }
        let (left, ty) = self.scalar(left.clone(), node);
        let (right, _) = self.scalar(right.clone(), node);
        if op == BinaryOp::Multiply && ty.is_int() && node.kind == "binary_expression" {
            for (factor, side) in [(&left, "left"), (&right, "right")] {
                let text = node.field(side).filter(|text| is_plain_factor(text));
                self.observe(Observed::Factor, factor, text);
            }
        }
        let can_fail = match op {
            BinaryOp::Add | BinaryOp::Subtract | BinaryOp::Multiply => !wraps,
            BinaryOp::Divide | BinaryOp::Remainder => !matches!(right, Expr::Int(1..)),
            _ => is_shift && !matches!(right, Expr::Int(_)),
        };
        // A shift drops the bits that do not fit, in every build.
        let wraps = wraps || op == BinaryOp::ShiftLeft;
        let result = fold(op, if wraps { ty.wrapping() } else { ty.value_type() }, left, right);
        if can_fail
            && !self.adds_tried_value(node)
            && ty.is_int()
            && !matches!(result, Expr::Int(_))
        {
            self.may_panic(node);
        }
        Some(Value::Computed(result, ty))
    }

    /// `total += f(x)?`, which a parallel loop does in order, and so only where the serial one would.
    fn adds_tried_value(&self, node: &'a Node) -> bool {
        let total = self.frame.bindings.find(node.field_text("left"));
        let outermost = self.pass.open_loops.first();
        node.field_text("operator") == "+="
            && node.field("right").is_some_and(|value| value.kind == "try_expression")
            && self.pass.open_loops.len() == 1
            && total.zip(outermost).is_some_and(|(total, (_, last))| total.serial <= *last)
    }

    /// A method of a number that is an operation of the IR, such as `a.max(b)`.
    pub(super) fn number_method(
        &mut self,
        receiver: &Value<'a>,
        name: &str,
        arguments: &[Value<'a>],
        node: &'a Node,
    ) -> Option<Value<'a>> {
        let &(_, op, wraps) = METHODS.iter().find(|(known, ..)| *known == name)?;
        let [argument] = arguments else { return None };
        self.primitive_operation(op, wraps, receiver, argument, node)
    }

    fn overloaded(
        &mut self,
        left: Value<'a>,
        method: &str,
        right: Vec<Value<'a>>,
        node: &'a Node,
    ) -> Value<'a> {
        let own = self.type_of(&left);
        let types: Vec<Ty> = right.iter().map(|value| self.type_of(value)).collect();
        let candidates = self.operator_functions(&own, method, &types);
        let operands: Vec<_> = std::iter::once(left).chain(right).collect();
        if !candidates.is_empty() {
            return self.call_functions(&candidates, Some(own), operands, node);
        }
        let is_standard =
            matches!(own.kind, Kind::Adt(adt) if self.items.library_name(adt).is_some());
        if !is_standard {
            self.assume_pure_operator(types.iter().chain([&own]), node);
        }
        // `2.0 * v` has the type of `v`.
        let is_number = |ty: &Ty| ty.peeled().is_scalar();
        let ty = types.into_iter().find(|_| is_number(&own)).unwrap_or(own).peeled();
        Value::derived(ty, operands.into_iter().map(|value| self.release(value, node).0).collect())
    }

    pub(super) fn cast(&mut self, node: &'a Node) -> Value<'a> {
        let value = self.optional(node.field("value"));
        let to = self.written_type(node.field("type"));
        if matches!(to.kind, Kind::Ref(_)) {
            let value = self.coerce(value, &to, node);
            return self.erase(value, &to, node);
        }
        let (expr, from) = self.release(value, node);
        let ValueType::Int(target) = to.value_type() else { return Value::derived(to, vec![expr]) };
        let (least, greatest) = target.range();
        let converted = match (from.value_type(), expr) {
            (_, Expr::Int(known)) if (least..=greatest).contains(&known) => Expr::Int(known),
            (ValueType::Int(source), expr) if source == target => expr,
            (source @ ValueType::Int(_), expr) => {
                Expr::Convert(source, to.wrapping(), Box::new(expr))
            }
            (_, expr) => return Value::derived(to, vec![expr]),
        };
        Value::Computed(converted, to)
    }

    pub(super) fn assignment(&mut self, node: &'a Node) -> Value<'a> {
        let value = self.optional(node.field("right"));
        node.field("left").inspect(|target| self.assign_to(target, value, node));
        Value::unit()
    }

    fn assign_to(&mut self, target: &'a Node, value: Value<'a>, node: &'a Node) {
        if target.text() == "_" {
            return self.discard(value, node);
        }
        if target.kind == "tuple_expression" {
            let value = self.hold(value, node);
            for (index, part) in target.parts().enumerate() {
                let field = self.field(value.clone(), &index.to_string(), false, part);
                self.assign_to(part, field, node);
            }
            return;
        }
        let (location, value) = self.target_of(target, value);
        let Value::Place(location) = location else {
            self.discard(value, node);
            return drop(self.opaque(format!("assigns to {}", target.summary()), node));
        };
        let value = self.coerce(value, &location.ty, node);
        let (expr, ty) = self.release(value, node);
        self.inference.unify(&ty, &location.ty);
        self.call_implicit(&ty, &["Drop"], node);
        self.assign(&location, expr, node);
    }

    /// Evaluates the left side of an assignment after its right side.
    fn target_of(&mut self, target: &'a Node, value: Value<'a>) -> (Value<'a>, Value<'a>) {
        let mutations = self.pass.mutations;
        let (block, location) = self.nested(|this| this.place_expr(target, true));
        let value = if self.pass.mutations == mutations { value } else { self.hold(value, target) };
        self.pass.block.extend(block);
        (location, value)
    }

    pub(super) fn compound_assignment(&mut self, node: &'a Node) -> Value<'a> {
        let symbol = node.field_text("operator").trim_end_matches('=');
        let operator = ARITHMETIC.iter().find(|(known, ..)| *known == symbol);
        let (Some(left), Some((_, method, _))) = (node.field("left"), operator) else {
            return self.opaque(format!("uses {}", node.summary()), node);
        };
        let value = self.optional(node.field("right"));
        let (target, value) = self.target_of(left, value);
        let types = [&target, &value].map(|value| self.type_of(value));
        let method = format!("{method}_assign");
        let candidates = self.operator_functions(&types[0], &method, &types[1..]);
        match target {
            _ if !candidates.is_empty() && !types.iter().all(|ty| ty.peeled().is_scalar()) => {
                let target = self.borrow(target, true, node);
                let [own, _] = types;
                let result = self.call_functions(&candidates, Some(own), vec![target, value], node);
                self.discard(result, node);
            }
            Value::Place(location) => {
                let value = if types[0].is_scalar() && !types[1].peeled().is_scalar() {
                    self.assume_pure_operator(types.iter(), node);
                    Value::derived(types[0].clone(), vec![self.release(value, node).0])
                } else {
                    value
                };
                let result = self.arithmetic(symbol, Value::Place(location.clone()), value, node);
                let (expr, _) = self.release(result, node);
                self.inference.unify(&self.fresh(node, "operand", Class::Any), &types[1]);
                self.assign(&location, expr, node);
            }
            _ => {
                self.discard(value, node);
                self.opaque(format!("assigns to {}", left.summary()), node);
            }
        }
        Value::unit()
    }
}
