//! `std::span`: a pointer to elements that something else owns, and their number.

use looplens_ir::{BinaryOp, Expr, OpaqueConstruct};

use crate::c_family::lower::Lowerer;
use crate::c_family::lower::call_site::LibraryCall;
use crate::c_family::lower::constants::plus;
use crate::c_family::lower::objects::Fill;
use crate::c_family::lower::value::CValue;
use crate::c_family::types::Kind;
use crate::c_family::unsupported::{Result, unsupported};

impl Lowerer<'_> {
    /// The address of the first element, and the length, of a span or of what it can be made from.
    pub fn extent(&mut self, range: &CValue) -> Result<(CValue, Expr)> {
        let (first, length) = if self.symbols.is_span(&range.ty) {
            let [first, length] = &self.members_of(range)?[..] else { unreachable!() };
            (first.clone(), length.clone())
        } else {
            let first = self.container_method(range, LibraryCall::new("data", &[], &range.at))?;
            (first, self.length(range)?)
        };
        let (address, ty) = self.read(&first)?;
        Ok((range.at.value(address, ty), self.load(&length)?))
    }

    pub(super) fn construct_span(&mut self, span: &CValue, arguments: &[CValue]) -> Result<()> {
        let (first, length) = match arguments {
            [] => return self.overwrite(span, Fill::Zero),
            [range] => self.extent(range)?,
            [first, length] if length.ty.is_integer() => {
                (first.clone(), self.read_as(length, &self.file.size_type().into())?)
            }
            [first, last] => (first.clone(), self.range_of(first, last)?.1),
            _ => return unsupported(format!("constructs a {}", self.symbols.key(&span.ty))),
        };
        self.construct_members(span, vec![first, span.at.value(length, self.file.size_type())])
    }

    pub fn span_method(&mut self, span: &CValue, call: LibraryCall) -> Result<CValue> {
        let LibraryCall { name, arguments, at, .. } = call;
        let (first, length) = self.extent(span)?;
        let (address, ty) = self.read(&first)?;
        let numbers = arguments.iter().map(|it| self.index(it)).collect::<Result<Vec<_>>>()?;
        let from = |index: &Expr| at.value(address.clone().offset(index.clone()), ty.clone());
        let size = self.value_type(&self.file.size_type().into());
        let less =
            |count: &Expr| Expr::binary(BinaryOp::Subtract, size, length.clone(), count.clone());
        let (start, count) = match (name, &numbers[..]) {
            ("size", []) => return Ok(at.value(length, self.file.size_type())),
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
            _ => {
                return unsupported(OpaqueConstruct::call(&format!("{}.{name}", span.at.text), ""));
            }
        };
        let part = self.temporary_object(&span.ty.unqualified(), at);
        self.construct_members(&part, vec![start, at.value(count, self.file.size_type())])
            .map(|()| part)
    }
}
