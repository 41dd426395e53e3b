//! Takes an object apart into its members, elements and scalars.

use std::sync::Arc;

use looplens_ir::{Access, Expr, Field};

use crate::c_family::lower::Lowerer;
use crate::c_family::lower::value::{CValue, Excerpt, any_value, deref};
use crate::c_family::resolve::MAX_NESTING;
use crate::c_family::types::{ClassId, Kind, Type};
use crate::c_family::unsupported::{Result, unsupported};

/// An array up to this long is handled element by element, which keeps their values apart.
const MAX_UNROLLED: u64 = 9;
const MAX_PARTS_IN_STATEMENT: usize = 10_000;
const MAX_PARTS_IN_FILE: usize = 2_000_000;

/// Counts the members and elements that are handled one by one, since nesting multiplies them.
#[derive(Default)]
pub struct PartBudget {
    in_statement: usize,
    in_file: usize,
}

impl PartBudget {
    pub fn start_statement(&mut self) {
        self.in_statement = 0;
    }

    fn spend(&mut self, parts: usize) -> Result<()> {
        self.in_statement += parts;
        self.in_file += parts;
        if self.in_statement > MAX_PARTS_IN_STATEMENT || self.in_file > MAX_PARTS_IN_FILE {
            return unsupported("handles objects with too many parts to follow");
        }
        Ok(())
    }
}

/// What an object is overwritten with.
#[derive(Clone, Copy, PartialEq)]
pub enum Fill {
    Zero,
    Unknown,
}

impl Lowerer<'_> {
    /// The member as a place of its own type: a reference member is the reference itself.
    pub fn member_cell(&self, object: &CValue, class: ClassId, position: usize) -> Result<CValue> {
        let member = &self.symbols[class].members[position];
        let place = match member.sharing {
            Some(why) => object.place()?.part(why),
            None => {
                let owner_bytes = self.symbols.approximate_size(&class.into());
                object.place()?.field(Arc::new(Field { owner_bytes, ..(*member.field).clone() }))
            }
        };
        let ty = if member.is_mutable { member.ty.clone() } else { member.ty.within(&object.ty) };
        Ok(CValue { is_expiring: object.is_expiring, ..object.at.place(place, ty) })
    }

    /// Follows a cell that holds a reference.
    pub fn through_reference(&self, cell: CValue) -> Result<CValue> {
        let Kind::Reference(target) = &cell.ty.kind else { return Ok(cell) };
        Ok(cell.at.place(deref(Expr::load(self.access(&cell)?)), Type::clone(target)))
    }

    pub fn access(&self, object: &CValue) -> Result<Access> {
        Ok(object.at.access(object.place()?, self.value_type(&object.ty)))
    }

    /// Stores a scalar as it is, with no conversion.
    pub fn write(&mut self, object: &CValue, value: Expr) -> Result<()> {
        self.out.store(object.place()?, self.value_type(&object.ty), value, &object.at);
        Ok(())
    }

    /// The bases and then the members of a class, in the order in which they are made.
    pub fn members_of(&mut self, object: &CValue) -> Result<Vec<CValue>> {
        let class = self.symbols.known_class(&object.ty)?;
        let (bases, count) = (&self.symbols[class].bases, self.symbols[class].members.len());
        self.parts.spend(bases.len() + count)?;
        let base = |base: &ClassId| {
            Ok(CValue { ty: Type::from(*base).within(&object.ty), ..object.clone() })
        };
        let members = (0..count).map(|position| self.member_cell(object, class, position));
        bases.iter().map(base).chain(members).collect()
    }

    /// Runs `each` for every index of an array, or once for any index.
    pub fn for_elements(
        &mut self,
        length: Option<u64>,
        at: &Excerpt,
        mut each: impl FnMut(&mut Self, Expr) -> Result<()>,
    ) -> Result<()> {
        match length {
            Some(length @ ..=MAX_UNROLLED) => {
                self.parts.spend(length as usize)?;
                (0..length).try_for_each(|index| each(self, Expr::Int(index.into())))
            }
            Some(length) => self.repeat(Expr::Int(length.into()), at, each),
            None => each(self, Expr::any_index()),
        }
    }

    /// Every scalar of an object, with any index for its arrays.
    fn leaves(&mut self, object: &CValue, depth: u32) -> Result<Vec<CValue>> {
        let parts = match &object.ty.kind {
            _ if depth > MAX_NESTING => {
                return unsupported(format!("uses {}, whose type is recursive", object.at.text));
            }
            Kind::Class(_) => self.members_of(object)?,
            Kind::Array(..) | Kind::StdArray(..) => {
                vec![self.any_element(object)?]
            }
            Kind::Vector(_) | Kind::String | Kind::Map(..) => {
                vec![self.length(object)?, self.any_element(object)?]
            }
            Kind::Smart(_) => vec![self.smart_pointer(object)?],
            Kind::Unknown(name) if object.place().is_ok() => {
                return unsupported(format!("uses {}, of type {name}", object.at.text));
            }
            _ => return Ok(vec![object.clone()]),
        };
        let leaves = parts.iter().map(|part| self.leaves(part, depth + 1));
        Ok(leaves.collect::<Result<Vec<_>>>()?.concat())
    }

    /// Expressions that together read all of a value.
    pub fn contents(&mut self, value: &CValue) -> Result<Vec<Expr>> {
        let leaves = self.leaves(value, 0)?;
        let read = |leaf: &CValue| match self.access(leaf) {
            Ok(access) if !leaf.ty.is_scalar() => Ok(Expr::load(access)),
            _ => self.load(leaf),
        };
        leaves.iter().map(read).collect()
    }

    pub fn read_contents(&mut self, value: &CValue) -> Result<()> {
        self.contents(value)?.into_iter().for_each(|read| self.out.evaluate(read));
        Ok(())
    }

    /// Gives every scalar of an object a new value.
    pub fn overwrite(&mut self, object: &CValue, fill: Fill) -> Result<()> {
        self.overwrite_below(object, fill, 0)
    }

    pub fn may_overwrite(&mut self, object: &CValue) -> Result<()> {
        self.perhaps(|lowerer| lowerer.overwrite(object, Fill::Unknown))
    }

    fn overwrite_below(&mut self, object: &CValue, fill: Fill, depth: u32) -> Result<()> {
        let (zero, at) = ((fill == Fill::Zero).then_some(Expr::Int(0)), &object.at);
        match &object.ty.kind {
            Kind::Array(_, length) | Kind::StdArray(_, length) => {
                self.for_elements(*length, at, |lowerer, index| {
                    let element = lowerer.element(object, index, at)?;
                    lowerer.overwrite_below(&element, fill, depth + 1)
                })
            }
            Kind::Class(_) if depth < MAX_NESTING => {
                let members = self.members_of(object)?;
                members.iter().try_for_each(|member| self.overwrite_below(member, fill, depth + 1))
            }
            Kind::Vector(_) | Kind::String | Kind::Map(..) => self.refill(object, zero, at),
            Kind::Unknown(_) => self.refuse("writes", at, &object.ty),
            _ => {
                self.touch(object);
                self.write(object, zero.unwrap_or_else(|| any_value(self.value_type(&object.ty))))
            }
        }
    }

    /// Writes every scalar with what dead memory holds: no pointer to follow, and no known number.
    pub fn invalidate(&mut self, object: &CValue) -> Result<()> {
        for leaf in self.leaves(object, 0)? {
            let ty = self.value_type(&leaf.ty);
            let value =
                if leaf.ty.target().is_some() { Expr::Int(0) } else { any_value(ty.clone()) };
            self.out.store(leaf.place()?, ty, value, &object.at);
        }
        Ok(())
    }
}
