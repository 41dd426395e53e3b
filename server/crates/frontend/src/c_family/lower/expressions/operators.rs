//! Lowers unary and binary operators, and finds the overloads that replace them.

use looplens_ir::{BinaryOp, Expr, Statement, ValueType};

use crate::c_family::lower::Lowerer;
use crate::c_family::lower::call_site::{Dispatch, LibraryCall};
use crate::c_family::lower::constants::{arithmetic, comparison, folded, negative};
use crate::c_family::lower::value::{CValue, Excerpt, Repr};
use crate::c_family::resolve::{Entity, Fit, FunctionDecl, Overload};
use crate::c_family::syntax::CNode;
use crate::c_family::types::{DeclId, Kind};
use crate::c_family::unsupported::{Result, unsupported};

/// The language itself gives this type its operators.
pub fn is_built_in(value: &CValue) -> bool {
    value.ty.decayed().is_scalar()
        || matches!((&value.ty.kind, &value.repr), (Kind::Unknown(_), Repr::Value(_)))
}

impl<'t> Lowerer<'t> {
    pub fn binary(&mut self, node: CNode<'t>) -> Result<CValue> {
        let (left, right, at) = (node.required("left")?, node.required("right")?, self.at(node));
        let op = match node.operator() {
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
        let result = self.cell(&Kind::Bool.into(), &at);
        let set = |value| Statement::Assign { target: result.clone(), value, site: at.site };
        then.push(set(second?));
        let condition = if op == BinaryOp::And { first } else { first.negated() };
        let otherwise = vec![set(Expr::Int((op == BinaryOp::Or).into()))];
        self.out.push(Statement::If { condition, then, otherwise });
        Ok(at.value(Expr::load(result), Kind::Bool))
    }

    pub fn apply(
        &mut self,
        operator: &str,
        left: CValue,
        right: CValue,
        at: &Excerpt,
    ) -> Result<CValue> {
        if !is_built_in(&left) || !is_built_in(&right) {
            return self.operator_call(operator, vec![left, right], at);
        }
        self.check_enumerations(operator, &[&left, &right])?;
        let ((a, left), (b, right)) = (self.read(&left)?, self.read(&right)?);
        let are_numbers = left.is_arithmetic() && right.is_arithmetic();
        if let Some(comparison) = comparison(operator) {
            let (ty, a, b) = match left.common(&right) {
                ty if are_numbers => (
                    self.value_type(&ty),
                    self.convert(a, &left, &ty),
                    self.convert(b, &right, &ty),
                ),
                _ => (ValueType::Whole, a, b),
            };
            return Ok(at.value(folded(Expr::compare(comparison, ty, a, b)), Kind::Bool));
        }
        let (value, ty) = match (arithmetic(operator), left.target(), right.target()) {
            (Some(op), ..) if are_numbers => {
                let is_shift = matches!(op, BinaryOp::ShiftLeft | BinaryOp::ShiftRight);
                let ty = if is_shift { left.promoted() } else { left.common(&right) };
                let b = if is_shift { b } else { self.convert(b, &right, &ty) };
                (Expr::binary(op, self.value_type(&ty), self.convert(a, &left, &ty), b), ty)
            }
            (_, Some(target), _) if target.kind == Kind::Void => {
                return unsupported("does arithmetic on a void pointer");
            }
            (Some(BinaryOp::Subtract), Some(_), Some(_)) => {
                (Expr::Distance(a.into(), b.into()), self.file.difference_type().into())
            }
            (Some(BinaryOp::Subtract), Some(_), None) => (a.offset(negative(b)), left),
            (Some(BinaryOp::Add), Some(_), None) => (a.offset(b), left),
            (Some(BinaryOp::Add), None, Some(_)) => (b.offset(a), right),
            _ => return Ok(self.unknown(Kind::Unknown(at.text.clone()), vec![a, b], at)),
        };
        Ok(at.value(folded(value), ty))
    }

    pub fn unary(&mut self, node: CNode<'t>) -> Result<CValue> {
        let (operator, at) = (node.operator(), self.at(node));
        let operand = self.expression(node.required("argument")?)?;
        self.check_enumerations(operator, &[&operand])?;
        match operator {
            "!" | "not" if !matches!(operand.ty.kind, Kind::Class(_)) => {
                Ok(at.value(folded(self.truth(&operand)?.negated()), Kind::Bool))
            }
            _ if !is_built_in(&operand) => self.operator_call(operator, vec![operand], &at),
            "~" | "compl" => self.apply("-", at.int(-1), operand, &at),
            _ => self.apply(operator, at.int(0), operand, &at),
        }
    }

    /// An operator with an operand that is not built in: a member, a free function or the
    /// library's.
    pub fn operator_call(
        &mut self,
        operator: &str,
        mut operands: Vec<CValue>,
        at: &Excerpt,
    ) -> Result<CValue> {
        let name = format!("operator{operator}");
        let has_model = self.library_has_operator(operator, &operands);
        let own = self.own_operator(&name, &operands, |_| true)?;
        self.check_rewriting(operator, &operands, own.as_ref())?;
        match own {
            Some(own) if has_model && own.fit == Fit::Beatable && !self.has_own_type(&operands) => {
                return unsupported(format!("uses an overload of {name} that is not resolved"));
            }
            Some(own)
                if has_model && own.fit == Fit::Constructed && !self.has_own_type(&operands) => {}
            Some(own) if self.symbols.is_member(own.decl) => {
                let object = operands.remove(0);
                return self.invoke(own.decl, Some(object), Dispatch::Dynamic, operands, at);
            }
            Some(own) => return self.invoke(own.decl, None, Dispatch::Static, operands, at),
            None if has_model => {}
            None => {
                return unsupported(format!(
                    "uses {name} of {}",
                    self.symbols.key(&operands[0].ty)
                ));
            }
        }
        let value = self.library_operator(LibraryCall::new(operator, &operands, at))?;
        self.note_member_model(&at.text, &operands[0].ty, &name, at);
        Ok(value)
    }

    /// C++20 also tries `b == a` for `a == b`, both for `a != b`, and `<=>` for the other four.
    fn check_rewriting(
        &mut self,
        operator: &str,
        operands: &[CValue],
        own: Option<&Overload>,
    ) -> Result<()> {
        let (name, orders) = match operator {
            _ if !self.file.is_cpp || comparison(operator).is_none() => return Ok(()),
            "==" => ("operator==", &[true][..]),
            "!=" | "not_eq" => ("operator==", &[false, true][..]),
            _ => ("operator<=>", &[false, true][..]),
        };
        let arguments = Vec::from_iter(operands.iter().map(CValue::as_argument));
        for &is_reversed in orders {
            let mut passed = operands.to_vec();
            passed.rotate_left(is_reversed.into());
            let (rivals, _) = self.operators_named(name, &passed)?;
            if self.resolver().may_rewrite(
                own.map(|it| it.declared),
                &rivals,
                &arguments,
                is_reversed,
            ) {
                return unsupported(format!("uses {operator}, which may be rewritten with {name}"));
            }
        }
        Ok(())
    }

    fn has_own_type(&self, operands: &[CValue]) -> bool {
        let is_own = |it: &CValue| it.ty.class().is_some_and(|it| !self.symbols[it].is_of_library);
        operands.iter().any(is_own)
    }

    /// The best of the program's members and free functions of this name, of those that may fit.
    fn own_operator(
        &mut self,
        name: &str,
        operands: &[CValue],
        may_fit: fn(&FunctionDecl) -> bool,
    ) -> Result<Option<Overload>> {
        let (mut decls, late) = self.operators_named(name, operands)?;
        decls.retain(|it| may_fit(&self.symbols[*it]));
        let operands = Vec::from_iter(operands.iter().map(CValue::as_argument));
        let own = self.resolver().choose_operator(&decls, &operands)?;
        own.iter().try_for_each(|own| self.check_early(own, &late))?;
        Ok(own)
    }

    /// All that these operands find, and those of them that are declared after the use.
    fn operators_named(
        &self,
        name: &str,
        operands: &[CValue],
    ) -> Result<(Vec<DeclId>, Vec<DeclId>)> {
        let (symbols, types) = (&self.symbols, operands.iter().map(|it| &it.ty));
        let found = symbols.associated_with(name, types, symbols.position_in_body())?;
        let members = operands[0].ty.class().and_then(|class| symbols.class_member(class, name));
        let mut decls = [&found.decls[..], &found.late].concat();
        for entity in members.into_iter().chain(symbols.free_operators(name)) {
            let Entity::Functions(more) = entity else {
                return unsupported(format!("uses {name}, which is not understood"));
            };
            decls.extend(more);
        }
        Ok((decls, found.late))
    }

    /// An enumeration is lowered as a number, unless the program gives it an operator of its own.
    pub(super) fn check_enumerations(
        &mut self,
        operator: &str,
        operands: &[&CValue],
    ) -> Result<()> {
        if !self.file.is_cpp || !operands.iter().any(|it| it.ty.is_enumeration()) {
            return Ok(());
        }
        let (name, operands) =
            (format!("operator{operator}"), Vec::from_iter(operands.iter().copied().cloned()));
        let takes_enumeration = |decl: &FunctionDecl| {
            let mut types = decl.parameters.iter().map(|it| it.ty.referent());
            types.all(|it| it.is_arithmetic() || matches!(it.kind, Kind::Parameter(_)))
        };
        match self.own_operator(&name, &operands, takes_enumeration)? {
            Some(_) => unsupported(format!("uses the {name} of an enumeration")),
            None => Ok(()),
        }
    }
}
