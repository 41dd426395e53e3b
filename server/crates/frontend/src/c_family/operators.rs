//! Lowers unary, binary, conditional and assignment operators.

use looplens_ir::{BinaryOp, Block, Comparison, Expr, IntType, Place, Statement, ValueType};
use tree_sitter::Node;

use super::conversions::folded;
use super::emit::{At, Choice, Repr, Val, deref};
use super::library::may_be_packed_bit;
use super::syntax::{Syntax, descendants};
use super::types::{Kind, LONG, Type};
use super::{Lower, Lowerer, required, unsupported};

pub(super) fn comparison(operator: &str) -> Option<Comparison> {
    Some(match operator {
        "<" => Comparison::Less,
        "<=" => Comparison::LessOrEqual,
        ">" => Comparison::Greater,
        ">=" => Comparison::GreaterOrEqual,
        "==" => Comparison::Equal,
        "!=" | "not_eq" => Comparison::NotEqual,
        _ => return None,
    })
}

fn arithmetic(operator: &str) -> Option<BinaryOp> {
    Some(match operator {
        "+" => BinaryOp::Add,
        "-" => BinaryOp::Subtract,
        "*" => BinaryOp::Multiply,
        "/" => BinaryOp::Divide,
        "%" => BinaryOp::Remainder,
        "<<" => BinaryOp::ShiftLeft,
        ">>" => BinaryOp::ShiftRight,
        "&" | "bitand" => BinaryOp::BitAnd,
        "|" | "bitor" => BinaryOp::BitOr,
        "^" | "xor" => BinaryOp::BitXor,
        _ => return None,
    })
}

/// An index or a length moved by a constant, without wrapping round.
pub(super) fn plus(value: Expr, amount: i128) -> Expr {
    Expr::binary(BinaryOp::Add, ValueType::Int(IntType::INDEX), value, Expr::Int(amount))
}

pub(super) fn negative(offset: Expr) -> Expr {
    folded(Expr::binary(BinaryOp::Subtract, ValueType::Int(IntType::INDEX), Expr::Int(0), offset))
}

/// The language itself gives this type its operators.
fn is_built_in(value: &Val) -> bool {
    value.ty.decayed().is_scalar()
        || matches!((&value.ty.kind, &value.repr), (Kind::Unknown(_), Repr::Value(_)))
}

impl<'t> Lowerer<'t> {
    pub(super) fn binary(&mut self, node: Node<'t>) -> Lower<Val> {
        let (left, right, at) = (required(node, "left")?, required(node, "right")?, self.at(node));
        let op = match self.operator(required(node, "operator")?) {
            "&&" | "and" => BinaryOp::And,
            "||" | "or" => BinaryOp::Or,
            operator => {
                let (left, right) = (self.expression(left)?, self.expression(right)?);
                return self.apply(operator, left, right, &at);
            }
        };
        let first = self.condition(left)?;
        let (mut then, second) = self.block(|lowerer| lowerer.condition(right));
        if then.is_empty() {
            return Ok(at.value(Expr::binary(op, ValueType::Bool, first, second?), Kind::Bool));
        }
        let result =
            at.access(Place::Variable(self.temporary(&Kind::Bool.into(), &at)), ValueType::Bool);
        let set = |value| Statement::Assign { target: result.clone(), value, site: at.site };
        then.push(set(second?));
        let condition = if op == BinaryOp::And { first } else { first.negated() };
        self.out.push(Statement::If {
            condition,
            then,
            otherwise: vec![set(Expr::Int((op == BinaryOp::Or).into()))],
        });
        Ok(at.value(Expr::load(result), Kind::Bool))
    }

    pub(super) fn apply(&mut self, operator: &str, left: Val, right: Val, at: &At) -> Lower<Val> {
        if !is_built_in(&left) || !is_built_in(&right) {
            return self.operator_call(operator, vec![left, right], at);
        }
        let ((a, left), (b, right)) = (self.read(left)?, self.read(right)?);
        let are_numbers = left.is_arithmetic() && right.is_arithmetic();
        let (value, ty) =
            match (comparison(operator), arithmetic(operator), left.target(), right.target()) {
                (Some(comparison), ..) if are_numbers => {
                    let common = left.common(&right);
                    (
                        Expr::compare(
                            comparison,
                            self.value_type(&common),
                            self.convert(a, &left, &common),
                            self.convert(b, &right, &common),
                        ),
                        Kind::Bool.into(),
                    )
                }
                (Some(comparison), ..) => {
                    (Expr::compare(comparison, ValueType::Whole, a, b), Kind::Bool.into())
                }
                (_, Some(op), ..) if are_numbers => {
                    let is_shift = matches!(op, BinaryOp::ShiftLeft | BinaryOp::ShiftRight);
                    let ty = if is_shift { left.promoted() } else { left.common(&right) };
                    let b = if is_shift { b } else { self.convert(b, &right, &ty) };
                    (Expr::binary(op, self.value_type(&ty), self.convert(a, &left, &ty), b), ty)
                }
                (_, _, Some(target), _) if target.kind == Kind::Void => {
                    return unsupported("does arithmetic on a void pointer");
                }
                (_, Some(BinaryOp::Subtract), Some(_), Some(_)) => {
                    (Expr::Distance(Box::new(a), Box::new(b)), LONG.into())
                }
                (_, Some(BinaryOp::Subtract), Some(_), None) => (a.offset(negative(b)), left),
                (_, Some(BinaryOp::Add), Some(_), None) => (a.offset(b), left),
                (_, Some(BinaryOp::Add), None, Some(_)) => (b.offset(a), right),
                _ => return Ok(self.unknown(Kind::Unknown(at.text.clone()), vec![a, b], at)),
            };
        Ok(at.value(folded(value), ty))
    }

    pub(super) fn unary(&mut self, node: Node<'t>) -> Lower<Val> {
        let (operator, at) = (required(node, "operator")?.kind(), self.at(node));
        let operand = self.expression(required(node, "argument")?)?;
        match operator {
            "!" | "not" if !matches!(operand.ty.kind, Kind::Class(_)) => {
                Ok(at.value(folded(self.truth(operand)?.negated()), Kind::Bool))
            }
            _ if !is_built_in(&operand) => self.operator_call(operator, vec![operand], &at),
            "~" | "compl" => self.apply("-", self.int(-1, &at), operand, &at),
            _ => self.apply(operator, self.int(0, &at), operand, &at),
        }
    }

    pub(super) fn assignment(&mut self, node: Node<'t>, is_used: bool) -> Lower<Val> {
        let (operator, at, right) =
            (required(node, "operator")?.kind(), self.at(node), required(node, "right")?);
        let value = match (right.kind(), operator) {
            ("initializer_list", _) => None,
            (_, "=") => Some(self.expression(right)?),
            // An update stays in sight whatever it adds, so that a run can take it for a reduction.
            _ => self.guarded(right, |lowerer| lowerer.expression(right)),
        };
        let left = required(node, "left")?;
        if let Some(tied) = value.as_ref().and_then(|value| self.assign_tied(left, value, &at)) {
            return tied;
        }
        let value = match value {
            // Since C++17 the right side is read first.
            Some(value)
                if self.is_cpp && value.ty.is_scalar() && self.steps_any_of(left, right) =>
            {
                Some(self.settled(value)?)
            }
            value => value,
        };
        let target = self.stored_to(left, is_used)?;
        let value = match value {
            Some(value) => value,
            None if right.kind() != "initializer_list" && target.ty.is_arithmetic() => {
                at.value(Expr::Unknown(self.value_type(&target.ty), Vec::new()), target.ty.clone())
            }
            None if right.kind() != "initializer_list" => self.expression(right)?,
            None => {
                let object = self.temporary_object(&target.ty, &at);
                self.initialize(&object, Some(right)).map(|()| object)?
            }
        };
        match operator.strip_suffix('=') {
            Some("") => self.assign(&target, value, &at)?,
            Some(operator) if is_built_in(&target) => {
                let result = self.apply(operator, target.clone(), value, &at)?;
                self.assign(&target, result, &at)?;
            }
            _ => return self.operator_call(operator, vec![target, value], &at),
        }
        Ok(target)
    }

    /// The target of a store. If it is used afterwards, it stays the same object even where the store
    /// changes its own subscript, as in `j = t[t[0]] = 1`.
    fn stored_to(&mut self, node: Node<'t>, is_used: bool) -> Lower<Val> {
        let target = self.expression(node)?;
        let (Repr::Place(place), true) = (&target.repr, is_used && target.ty.is_scalar()) else {
            return Ok(target);
        };
        let (stored, mut may_move) = (self.value_type(&target.ty), false);
        looplens_ir::Node::Place(place).walk(&mut |inner| {
            if let looplens_ir::Node::Expr(Expr::Load(read)) = inner {
                may_move |= read.ty == stored && !matches!(read.place, Place::Variable(_));
            }
        });
        if !may_move {
            return Ok(target);
        }
        let pointer = target.ty.clone().pointer();
        let address = self.snapshot(Expr::address_of(place.clone()), &pointer, &target.at);
        Ok(Val { repr: Repr::Place(deref(address)), ..target })
    }

    /// `later` has a `++`, a `--` or an assignment of a name that stands in `earlier`.
    pub(super) fn steps_any_of(&self, later: Node<'t>, earlier: Node<'t>) -> bool {
        let mut changed = descendants(later).filter_map(|node| match node.kind() {
            "update_expression" => node.field("argument"),
            "assignment_expression" => node.field("left"),
            _ => None,
        });
        changed.any(|name| descendants(earlier).any(|it| self.spelling(it) == self.spelling(name)))
    }

    /// Stores a scalar. `statement` is the whole assignment.
    pub(super) fn assign_scalar(&mut self, target: &Val, value: Val, statement: &At) -> Lower<()> {
        let value = if target.ty.kind == Kind::Bool {
            self.truth(value)?
        } else {
            self.read_as(value, &target.ty)?
        };
        self.touch(target);
        if self.is_cpp && target.ty.is_enumeration() {
            self.unit.syntax.enumeration_stores.push(statement.site);
        }
        let target = target.at.access(target.place()?, self.value_type(&target.ty));
        self.out.push(Statement::Assign { target, value, site: statement.site });
        Ok(())
    }

    pub(super) fn update(&mut self, node: Node<'t>, is_used: bool) -> Lower<Val> {
        let (operator, operand, at) =
            (required(node, "operator")?, required(node, "argument")?, self.at(node));
        let is_postfix = operator.start_byte() > operand.start_byte();
        let target = self.stored_to(operand, is_used && !is_postfix)?;
        if !is_built_in(&target) {
            let operands =
                std::iter::once(target).chain(is_postfix.then(|| self.int(0, &at))).collect();
            return self.operator_call(operator.kind(), operands, &at);
        }
        let mut result = target.clone();
        if is_postfix && is_used {
            let (old, ty) = self.read(target.clone())?;
            result = at.value(self.snapshot(old, &ty, &at), ty);
        }
        let changed = self.apply(&operator.kind()[..1], target.clone(), self.int(1, &at), &at)?;
        self.assign_scalar(&target, changed, &at).map(|()| result)
    }

    pub(super) fn conditional(&mut self, node: Node<'t>) -> Lower<Val> {
        let at = self.at(node);
        let condition = self.condition(required(node, "condition")?)?;
        let mut side = |field| {
            let outer = std::mem::take(&mut self.out);
            let value =
                required(node, field).and_then(|side| self.expression(side.without_parentheses()));
            let code = std::mem::replace(&mut self.out, outer);
            value.map(|value| (code, value))
        };
        let sides = [side("consequence")?, side("alternative")?];
        let [a, b] = sides.each_ref().map(|(_, value)| value);
        // An object is chosen by its address, and a number by its value unless it is to be written.
        let is_written = node.parent().and_then(|parent| parent.parent()).is_some_and(|outer| {
            outer
                .field("left")
                .or(outer.field("argument"))
                .is_some_and(|target| target.without_parentheses() == node)
                && outer.kind() != "binary_expression"
        });
        let is_reference = node.parent().is_some_and(|parent| {
            parent.field("declarator").is_some_and(|name| name.kind() == "reference_declarator")
        });
        let are_places = a.ty.kind == b.ty.kind
            && !a.is_expiring
            && !b.is_expiring
            && a.place().is_ok()
            && b.place().is_ok();
        let are_proxies = may_be_packed_bit(a) && may_be_packed_bit(b);
        let by_address = are_places
            && (!a.ty.decayed().is_scalar()
                || self.is_cpp
                    && !a.ty.is_const
                    && !b.ty.is_const
                    && a.ty.is_scalar()
                    && (is_written || is_reference || are_proxies || self.may_bind(node)));
        let is_lvalue = self.is_cpp
            && a.ty.kind == b.ty.kind
            && a.ty.is_scalar()
            && a.has_address()
            && b.has_address();
        let choice = is_lvalue.then(|| match sides.iter().all(|(code, _)| code.is_empty()) {
            true => Choice::Between([a.clone(), b.clone()].into()),
            false => Choice::Computed,
        });
        let is_expiring = !is_lvalue || a.is_expiring || b.is_expiring;
        // C++ does not promote two operands of one type.
        let own_type = (self.is_cpp && a.ty.kind == b.ty.kind && a.ty.is_scalar()).then(|| Type {
            is_const: is_lvalue && (a.ty.is_const || b.ty.is_const),
            ..a.ty.unqualified()
        });
        let ty = match (a.ty.decayed(), b.ty.decayed()) {
            _ if by_address => a.ty.clone().pointer(),
            (a, b) if a.is_arithmetic() && b.is_arithmetic() => a.common(&b),
            (a, b)
                if a.is_arithmetic()
                    || a.target().is_some_and(|target| target.kind == Kind::Void)
                    || b.kind == Kind::Void =>
            {
                b
            }
            (a, _) => a,
        };
        let result = if ty.is_scalar() || ty.kind == Kind::Void {
            None
        } else {
            Some(self.temporary_object(&ty, &at))
        };
        let mut finish = |(code, value): (Block, Val)| -> Lower<(Block, Expr)> {
            let outer = std::mem::replace(&mut self.out, code);
            let value = match &result {
                _ if by_address => value.place().map(Expr::address_of),
                Some(object) => self.initialize_from(object, value).map(|()| Expr::Int(0)),
                None if ty.kind == Kind::Void => Ok(Expr::Int(0)),
                None => self.read_as(value, &ty),
            };
            let code = std::mem::replace(&mut self.out, outer);
            Ok((code, value?))
        };
        let [first, second] = sides;
        let ((mut then, a), (mut otherwise, b)) = (finish(first)?, finish(second)?);
        let value = if then.is_empty() && otherwise.is_empty() {
            folded(Expr::Select(Box::new(condition), Box::new(a), Box::new(b)))
        } else {
            let chosen = at.access(Place::Variable(self.temporary(&ty, &at)), self.value_type(&ty));
            then.push(Statement::Assign { target: chosen.clone(), value: a, site: at.site });
            otherwise.push(Statement::Assign { target: chosen.clone(), value: b, site: at.site });
            self.out.push(Statement::If { condition, then, otherwise });
            Expr::load(chosen)
        };
        Ok(match (result, ty.target()) {
            (Some(object), _) => object,
            (_, Some(target)) if by_address => at.place(deref(value), Type::clone(target)),
            _ if let Some(own_type) = own_type => {
                let value = self.read_as(at.value(value, ty), &own_type)?;
                Val { choice, is_expiring, ..at.value(value, own_type) }
            }
            _ => at.value(value, ty),
        })
    }

    /// The expression is returned by reference, so it must keep its address.
    fn may_bind(&self, node: Node<'t>) -> bool {
        let returns_reference =
            self.frame.decl.is_some_and(|decl| self.decls[decl.0].result.is_reference());
        returns_reference
            && std::iter::successors(node.parent(), Node::parent)
                .take(3)
                .any(|outer| outer.kind() == "return_statement")
    }
}
