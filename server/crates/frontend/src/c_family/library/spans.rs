//! `std::span`: a pointer to elements that something else owns, and their number.

use looplens_ir::{BinaryOp, Expr};

use crate::c_family::emit::{At, Val};
use crate::c_family::operators::plus;
use crate::c_family::types::{Kind, SIZE, Type};
use crate::c_family::{Lower, Lowerer, unsupported};

impl Lowerer<'_> {
    pub(super) fn span_type(&mut self, element: &Type) -> Kind {
        let template = if element.is_const { "span const" } else { "span" };
        let (pointer, size) = (element.clone().pointer(), SIZE.into());
        let kind = self.library_class(template, &[("data()", &pointer), ("size()", &size)]);
        // It runs none of its elements' code.
        if let Kind::Class(class) = kind {
            self.classes[class.0].is_plain = true;
        }
        kind
    }

    pub(in crate::c_family) fn is_span(&self, ty: &Type) -> bool {
        let key = self.key(&ty.unqualified());
        self.library_classes.contains_key(&key) && key.starts_with("span")
    }

    /// The address of the first element, and the length, of a span or of what it can be made from.
    pub(in crate::c_family) fn extent(&mut self, range: &Val) -> Lower<(Val, Expr)> {
        let (first, length) = if self.is_span(&range.ty) {
            let [first, length] = &self.members_of(range)?[..] else { unreachable!() };
            (first.clone(), length.clone())
        } else {
            (
                self.container_method(range.clone(), "data", Vec::new(), &range.at)?,
                self.length(range)?,
            )
        };
        let (address, ty) = self.read(first)?;
        Ok((range.at.value(address, ty), self.read(length)?.0))
    }

    pub(super) fn construct_span(&mut self, span: &Val, arguments: Vec<Val>) -> Lower<()> {
        let (first, length) = match &arguments[..] {
            [] => return self.overwrite(span, true, 0),
            [range] => self.extent(range)?,
            [first, length] if length.ty.is_integer() => {
                (first.clone(), self.read_as(length.clone(), &SIZE.into())?)
            }
            [first, last] => (first.clone(), self.span_of(first, last)?.1),
            _ => return unsupported(format!("constructs a {}", self.key(&span.ty))),
        };
        self.construct_members(span, vec![first, span.at.value(length, SIZE)])
    }

    pub(super) fn span_method(
        &mut self,
        span: &Val,
        name: &str,
        arguments: &[Val],
        at: &At,
    ) -> Lower<Val> {
        let (first, length) = self.extent(span)?;
        let (address, ty) = self.read(first.clone())?;
        let mut numbers = Vec::new();
        for argument in arguments {
            numbers.push(self.index(argument.clone())?);
        }
        let from = |index: &Expr| at.value(address.clone().offset(index.clone()), ty.clone());
        let size = self.value_type(&SIZE.into());
        let less =
            |count: &Expr| Expr::binary(BinaryOp::Subtract, size, length.clone(), count.clone());
        let (start, count) = match (name, &numbers[..]) {
            ("size", []) => return Ok(at.value(length, SIZE)),
            ("empty", []) => return Ok(at.value(length.negated(), Kind::Bool)),
            ("data" | "begin", []) => return Ok(first),
            ("end", []) => return Ok(from(&length)),
            ("[]", [index]) => return self.dereference(from(index), at),
            ("front", []) => return self.dereference(first, at),
            ("back", []) => return self.dereference(from(&plus(length, -1)), at),
            ("first", [count]) => (first, count.clone()),
            ("last", [count]) => (from(&less(count)), count.clone()),
            ("subspan", [offset]) => (from(offset), less(offset)),
            ("subspan", [offset, count]) => (from(offset), count.clone()),
            _ => return unsupported(format!("calls {}.{name}()", span.at.text)),
        };
        let part = self.temporary_object(&span.ty.unqualified(), at);
        self.construct_members(&part, vec![start, at.value(count, SIZE)]).map(|()| part)
    }
}
