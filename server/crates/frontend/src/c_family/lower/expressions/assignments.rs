//! Lowers `=`, `+=` and its kin, `++` and `--`.

use looplens_ir::{self as ir, Expr, Place, Statement};

use super::ResultUse;
use super::operators::is_built_in;
use crate::c_family::lower::Lowerer;
use crate::c_family::lower::value::{CValue, Excerpt, Repr, has_node};
use crate::c_family::syntax::{CNode, NodeKind::*};
use crate::c_family::types::Kind;
use crate::c_family::unsupported::Result;

/// `later` has a `++`, a `--` or an assignment of a name that stands in `earlier`.
pub fn steps_any_of(later: CNode, earlier: CNode) -> bool {
    let mut changed = later.descendants().filter_map(|node| match node.kind() {
        UpdateExpression => node.field("argument"),
        AssignmentExpression => node.field("left"),
        _ => None,
    });
    changed.any(|name| earlier.descendants().any(|it| it.bytes() == name.bytes()))
}

impl<'t> Lowerer<'t> {
    pub(super) fn assignment(&mut self, node: CNode<'t>, usage: ResultUse) -> Result<CValue> {
        let (operator, at, right) = (node.operator(), self.at(node), node.required("right")?);
        let mut value = match (right.kind(), operator) {
            (InitializerList, _) => None,
            (_, "=") => Some(self.expression(right)?),
            // An update stays in sight whatever it adds, so that a run can take it for a reduction.
            _ => self.or_opaque(right, |lowerer| lowerer.expression(right)),
        };
        let left = node.required("left")?;
        if let Some(value) = &mut value {
            if let Some(targets) = self.tied(left, value) {
                return self.assign_tied(targets, value, &at);
            }
            // Since C++17 the right side is read first.
            if self.file.is_cpp && value.ty.is_scalar() && steps_any_of(left, right) {
                *value = self.settled(value)?;
            }
        }
        let target = self.stored_to(left, usage)?;
        let value = match value {
            Some(value) => value,
            None if right.is(InitializerList) => {
                self.listed_object(&target.ty, Some(right), &at)?
            }
            None if target.ty.is_arithmetic() => self.unknown(target.ty.clone(), Vec::new(), &at),
            None => self.expression(right)?,
        };
        let value = match operator.strip_suffix('=') {
            Some("") => value,
            Some(plain) if is_built_in(&target) && is_built_in(&value) => {
                self.check_enumerations(operator, &[&target, &value])?;
                self.apply(plain, target.clone(), value, &at)?
            }
            _ => return self.operator_call(operator, vec![target, value], &at),
        };
        self.assign(&target, value, &at).map(|()| target)
    }

    /// The target of a store. If it is used afterwards, it stays the same object even where the
    /// store changes its own subscript, as in `j = t[t[0]] = 1`.
    fn stored_to(&mut self, node: CNode<'t>, usage: ResultUse) -> Result<CValue> {
        let target = self.expression(node)?;
        let may_be_stored = |inner: ir::Node| match inner {
            ir::Node::Expr(Expr::Load(read)) => {
                read.ty == self.value_type(&target.ty) && !matches!(read.place, Place::Variable(_))
            }
            _ => false,
        };
        let reads_itself = |place| has_node(ir::Node::Place(place), may_be_stored);
        let may_move = usage == ResultUse::Used
            && target.ty.is_scalar()
            && matches!(&target.repr, Repr::Place(place) if reads_itself(place));
        if may_move { self.pinned(target) } else { Ok(target) }
    }

    /// Stores a scalar. `statement` is the whole assignment.
    pub fn assign_scalar(
        &mut self,
        target: &CValue,
        value: CValue,
        statement: &Excerpt,
    ) -> Result<()> {
        let value = match target.ty.kind {
            Kind::Bool => self.truth(&value)?,
            _ => self.read_as(&value, &target.ty)?,
        };
        self.touch(target);
        if self.file.is_cpp && target.ty.is_enumeration() {
            self.out.syntax().enumeration_stores.push(statement.site);
        }
        let target = target.at.access(target.place()?, self.value_type(&target.ty));
        self.out.push(Statement::Assign { target, value, site: statement.site });
        Ok(())
    }

    pub(super) fn update(&mut self, node: CNode<'t>, usage: ResultUse) -> Result<CValue> {
        let (operator, operand, at) = (node.operator(), node.required("argument")?, self.at(node));
        let is_postfix = node.required("operator")?.start_byte() > operand.start_byte();
        let target =
            self.stored_to(operand, if is_postfix { ResultUse::Discarded } else { usage })?;
        if !is_built_in(&target) {
            let operands = std::iter::once(target).chain(is_postfix.then(|| at.int(0))).collect();
            return self.operator_call(operator, operands, &at);
        }
        self.check_enumerations(operator, &[&target])?;
        let mut result = target.clone();
        if is_postfix && usage == ResultUse::Used {
            let (old, ty) = self.read(&target)?;
            result = self.snapshot_value(old, ty, &at);
        }
        let changed = self.apply(&operator[..1], target.clone(), at.int(1), &at)?;
        self.assign_scalar(&target, changed, &at).map(|()| result)
    }
}
