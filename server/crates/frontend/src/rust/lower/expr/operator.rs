//! Operators.

use looplens_ir::{BinaryOp, Comparison, Expr, Observed, Place, ValueType};

use crate::rust::lower::lowerer::Lowerer;
use crate::rust::lower::value::{MethodCall, Val, const_fold, is_panic, is_remark};
use crate::rust::resolve::{Ty, TyKind};
use crate::rust::syntax::{Ast, Syntax, is_repeatable};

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
fn is_plain_factor(node: &Ast) -> bool {
    is_repeatable(node)
        && !node.any(&mut |part| part.kind == Syntax::IndexExpr || part.is_token(&["-", "/", "%"]))
}

/// The method that overloads an arithmetic operator, and its operation.
pub fn arithmetic_operator(symbol: &str) -> Option<(&'static str, BinaryOp)> {
    ARITHMETIC.iter().find(|(known, ..)| *known == symbol).map(|&(_, method, op)| (method, op))
}

impl<'a> Lowerer<'a> {
    pub fn unary(&mut self, node: &'a Ast) -> Val<'a> {
        let operand = self.optional(node.first());
        let is_negation = node.has_token("-");
        if !self.type_of(&operand).peeled().is_scalar() {
            let method = if is_negation { "neg" } else { "not" };
            return self.overloaded(MethodCall::bare(operand, method, node));
        }
        match self.scalar(operand, node) {
            (expr, ty) if ty.kind == TyKind::Bool => Val::boolean(expr.negated()),
            (expr, ty) if is_negation && ty.is_int() => {
                let negated = const_fold(BinaryOp::Subtract, ty.value_type(), Expr::Int(0), expr);
                Val::Computed(negated, ty)
            }
            (expr, ty) => Val::derived(ty, vec![expr]),
        }
    }

    pub fn binary(&mut self, node: &'a Ast) -> Val<'a> {
        let symbol = node.field_text("operator");
        if matches!(symbol, "&&" | "||") {
            return self.lazy_binary(node, symbol == "&&");
        }
        let Ok(operands) = <[_; 2]>::try_from(self.operands(node.parts())) else {
            return self.syntax_error(node);
        };
        match COMPARISONS.iter().find(|(known, _)| *known == symbol) {
            Some((_, comparison)) => self.compare(*comparison, operands, node),
            None => self.arithmetic(symbol, operands, node),
        }
    }

    fn lazy_binary(&mut self, node: &'a Ast, is_and: bool) -> Val<'a> {
        let left = self.condition(node.field("left"));
        let (block, right) = self.nested(|this| this.condition(node.field("right")));
        // That an operand may panic is as true if it is stated before the test.
        // But `ok = ok && check(x)` is no reduction then: each thread would run checks that were
        // skipped.
        let is_variable =
            |place: &Place| place.variable().is_none_or(|id| !self.ir.variable(id).is_constant);
        let is_running = matches!(&left, Expr::Load(flag) if is_variable(&flag.place));
        if block.iter().all(is_remark) && !(is_running && block.iter().any(is_panic)) {
            self.ir.append(block);
            let op = if is_and { BinaryOp::And } else { BinaryOp::Or };
            return Val::boolean(Expr::binary(op, ValueType::Bool, left, right));
        }
        let result = self.temporary(left, TyKind::Bool.into(), node);
        let so_far = self.load(&result);
        self.when(if is_and { so_far } else { so_far.negated() }, |this| {
            this.ir.append(block);
            this.initialise(&result, right);
        });
        Val::Place(result)
    }

    fn compare(&mut self, how: Comparison, operands: [Val<'a>; 2], node: &'a Ast) -> Val<'a> {
        let types = operands.each_ref().map(|value| self.type_of(value).peeled());
        if types.iter().all(Ty::is_scalar) {
            self.inference.unify(&types[0], &types[1]);
            let [(left, ty), (right, _)] = operands.map(|value| self.scalar(value, node));
            return Val::boolean(Expr::compare(how, ty.value_type(), left, right));
        }
        for ty in &types {
            self.call_implicit(ty, &["PartialEq", "PartialOrd", "Ord"], node);
        }
        let operands = operands.map(|value| self.release(value.shared(), node).0);
        Val::derived(TyKind::Bool.into(), operands.into())
    }

    pub fn arithmetic(&mut self, symbol: &str, sides: [Val<'a>; 2], node: &'a Ast) -> Val<'a> {
        let Some((name, op)) = arithmetic_operator(symbol) else { return self.unsupported(node) };
        let [receiver, right] = sides;
        let call = MethodCall { receiver, name, arguments: vec![right], node };
        self.primitive(op, false, &call).unwrap_or_else(|| self.overloaded(call))
    }

    /// A method of a number that is an operation of the IR, such as `a.max(b)`.
    pub fn number_method(&mut self, call: &MethodCall<'a>) -> Option<Val<'a>> {
        let &(_, op, wraps) = METHODS.iter().find(|(known, ..)| *known == call.name)?;
        let ty = self.type_of(&call.receiver);
        if matches!(op, BinaryOp::Min | BinaryOp::Max) && ty.is_reference() && ty.peeled().is_int()
        {
            self.notes.add_picked_reference(call.node.span);
        }
        let result = self.primitive(op, wraps, call)?;
        self.note_model(call.node, call.name, "is one arithmetic operation");
        Some(result)
    }

    /// `None` unless both operands are numbers.
    fn primitive(&mut self, op: BinaryOp, wraps: bool, call: &MethodCall<'a>) -> Option<Val<'a>> {
        let &MethodCall { receiver: ref left, ref arguments, node, .. } = call;
        let [right] = &arguments[..] else { return None };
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
        if op == BinaryOp::Multiply && ty.is_int() && node.kind == Syntax::BinaryExpr {
            for (factor, side) in [(&left, "left"), (&right, "right")] {
                let text = node.field(side).filter(|text| is_plain_factor(text));
                let is_positive = matches!(factor, Expr::Int(1..));
                text.inspect(|text| self.notes.add_factor(text.span, ty.clone(), is_positive));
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
        let result =
            const_fold(op, if wraps { ty.wrapping() } else { ty.value_type() }, left, right);
        let is_computed = ty.is_int() && !matches!(result, Expr::Int(_));
        if can_fail && is_computed && !self.adds_tried_value(node) {
            self.may_panic(node);
        }
        Some(Val::Computed(result, ty))
    }

    /// `total += f(x)?`, which a parallel loop does in order, and so only where the serial one
    /// would.
    fn adds_tried_value(&self, node: &'a Ast) -> bool {
        let total = self.env.bindings.find(node.field_text("left"));
        let only_loop = self.loops.innermost().filter(|_| self.loops.depth() == 1);
        node.field_text("operator") == "+="
            && node.field("right").is_some_and(|value| value.kind == Syntax::TryExpr)
            && total.zip(only_loop).is_some_and(|(total, it)| total.serial <= it.last_binding)
    }

    fn overloaded(&mut self, call: MethodCall<'a>) -> Val<'a> {
        let MethodCall { receiver, name, arguments, node } = call;
        let (own, types) = (self.type_of(&receiver), self.types_of(&arguments));
        let candidates = self.types.operator_functions(&own, self.call_shape(name, &types));
        let operands: Vec<_> = std::iter::once(receiver).chain(arguments).collect();
        if !candidates.is_empty() {
            return self.call_functions(&candidates, Some(own), operands, node);
        }
        let is_seen = |ty: &Ty| {
            !matches!(ty.peeled().kind, TyKind::Foreign(_) | TyKind::Abstract(_))
                && !self.types.is_own(&ty.peeled())
        };
        if !matches!(own.kind, TyKind::Adt(adt) if self.items[adt].is_model)
            || !types.iter().all(is_seen)
        {
            self.assume_pure_operator(&[&types[..], std::slice::from_ref(&own)].concat(), node);
        }
        // `2.0 * v` has the type of `v`.
        let ty = types.into_iter().find(|_| own.peeled().is_scalar()).unwrap_or(own).peeled();
        Val::derived(ty, self.release_each(operands, node))
    }
}
