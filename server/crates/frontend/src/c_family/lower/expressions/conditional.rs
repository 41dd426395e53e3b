//! Lowers `condition ? a : b`.

use looplens_ir::{Block, Expr, Statement};

use crate::c_family::lower::Lowerer;
use crate::c_family::lower::constants::folded;
use crate::c_family::lower::value::{CValue, Excerpt, Selection, deref};
use crate::c_family::syntax::{CNode, NodeKind::*};
use crate::c_family::types::{Kind, Type};
use crate::c_family::unsupported::Result;

/// One of the two operands, with the code that runs only if it is chosen.
type Arm<T> = (Block, T);

impl<'t> Lowerer<'t> {
    pub fn conditional(&mut self, node: CNode<'t>) -> Result<CValue> {
        let at = self.at(node);
        let condition = self.condition(node.required("condition")?)?;
        let mut arm = |field| -> Result<Arm<CValue>> {
            let operand = node.required(field)?.without_parentheses();
            let (code, value) = self.collect(|lowerer| lowerer.expression(operand));
            Ok((code, value?))
        };
        let arms = [arm("consequence")?, arm("alternative")?];
        let [a, b] = &arms.each_ref().map(|(_, value)| value.clone());
        if self.is_chosen_by_address(node, a, b) {
            let pointer = a.ty.clone().pointer();
            let address = self.select(condition, arms, &pointer, &at, |_, it| it.address())?;
            return Ok(at.place(deref(address), a.ty.clone()));
        }
        let ty = common_type(a.ty.decayed(), b.ty.decayed());
        if !ty.is_scalar() && ty.kind != Kind::Void {
            let object = self.temporary_object(&ty, &at);
            let initialize =
                |it: &mut Self, value| it.initialize_from(&object, value).map(|()| Expr::Int(0));
            return self.select(condition, arms, &ty, &at, initialize).map(|_| object);
        }
        let has_code = arms.iter().any(|(code, _)| !code.is_empty());
        let value = self.select(condition, arms, &ty, &at, |lowerer, value| match ty.kind {
            Kind::Void => Ok(Expr::Int(0)),
            _ => lowerer.read_as(&value, &ty),
        })?;
        if !(self.file.is_cpp && a.ty.kind == b.ty.kind && a.ty.is_scalar()) {
            return Ok(at.value(value, ty));
        }
        // C++ does not promote two operands of one type, and a reference can bind to the chosen
        // one.
        let is_lvalue = a.has_address() && b.has_address();
        let own_type =
            Type { is_const: is_lvalue && (a.ty.is_const || b.ty.is_const), ..a.ty.unqualified() }
                .computed_from(&b.ty);
        let selection = is_lvalue.then(|| match has_code {
            true => Selection::Computed,
            false => Selection::Between([a.clone(), b.clone()].into()),
        });
        let value = self.read_as(&at.value(value, ty), &own_type)?;
        let is_expiring = !is_lvalue || a.is_expiring || b.is_expiring;
        Ok(CValue { selection, is_expiring, ..at.value(value, own_type) })
    }

    /// An object is chosen by its address, and a number by its value unless it may be written.
    fn is_chosen_by_address(&self, node: CNode<'t>, a: &CValue, b: &CValue) -> bool {
        let is_place = |value: &CValue| !value.is_expiring && value.place().is_ok();
        let may_be_written = || {
            let function = self.symbols.function();
            let returns_reference =
                function.is_some_and(|it| self.symbols[it].result.is_reference());
            is_written_or_bound(node)
                || a.may_be_packed_bit() && b.may_be_packed_bit()
                || returns_reference && node.ancestors().take(3).any(|it| it.is(ReturnStatement))
        };
        let is_mutable = self.file.is_cpp && a.ty.is_scalar() && !a.ty.is_const && !b.ty.is_const;
        a.ty.kind == b.ty.kind
            && is_place(a)
            && is_place(b)
            && (!a.ty.decayed().is_scalar() || is_mutable && may_be_written())
    }

    /// What `finish` makes of the chosen arm: one expression, or else a temporary set by a branch.
    fn select(
        &mut self,
        condition: Expr,
        arms: [Arm<CValue>; 2],
        ty: &Type,
        at: &Excerpt,
        finish: impl Fn(&mut Self, CValue) -> Result<Expr>,
    ) -> Result<Expr> {
        let mut finished = |(mut code, value): Arm<CValue>| -> Result<Arm<Expr>> {
            let (more, value) = self.collect(|lowerer| finish(lowerer, value));
            code.extend(more);
            Ok((code, value?))
        };
        let [first, second] = arms;
        let ((mut then, a), (mut otherwise, b)) = (finished(first)?, finished(second)?);
        if then.is_empty() && otherwise.is_empty() {
            return Ok(folded(Expr::Select(condition.into(), a.into(), b.into())));
        }
        let chosen = self.cell(ty, at);
        then.push(Statement::Assign { target: chosen.clone(), value: a, site: at.site });
        otherwise.push(Statement::Assign { target: chosen.clone(), value: b, site: at.site });
        self.out.push(Statement::If { condition, then, otherwise });
        Ok(Expr::load(chosen))
    }
}

/// `(c ? a : b) = 1`, `(c ? a : b)++` or `int &r = c ? a : b`
fn is_written_or_bound(node: CNode) -> bool {
    let is_written = node.ancestors().nth(1).is_some_and(|outer| {
        let target = outer.field("left").or(outer.field("argument"));
        target.is_some_and(|it| it.without_parentheses() == node) && !outer.is(BinaryExpression)
    });
    let declarator = node.parent().and_then(|parent| parent.field("declarator"));
    is_written || declarator.is_some_and(|it| it.is(ReferenceDeclarator))
}

fn common_type(a: Type, b: Type) -> Type {
    let is_untyped = a.target().is_some_and(|target| target.kind == Kind::Void);
    match a.is_arithmetic() {
        true if b.is_arithmetic() => a.common(&b),
        is_number if is_number || is_untyped || b.kind == Kind::Void => b,
        _ => a,
    }
}
