//! Copies, assigns, reads and destroys objects, member by member.

use looplens_ir::{Expr, Place, ValueType};

use super::classes::MAX_NESTING;
use super::emit::{At, Val, deref};
use super::functions::Special;
use super::scope::Entity;
use super::types::{ClassId, DeclId, Kind, Type};
use super::{Lower, Lowerer, unsupported};

/// An array up to this long is handled element by element, which keeps their values apart.
const MAX_UNROLLED: u64 = 9;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Transfer {
    Construct,
    Assign,
    /// The bytes are copied, and none of the user's code runs.
    Bytes,
}

impl Lowerer<'_> {
    fn written_copies(&self, class: ClassId, decls: &[DeclId]) -> Vec<DeclId> {
        let takes_own = |decl: &DeclId| {
            self.decls[decl.0]
                .parameters
                .first()
                .is_some_and(|first| first.ty.referent().kind == Kind::Class(class))
        };
        decls
            .iter()
            .copied()
            .filter(|decl| self.decls[decl.0].special == Special::None && takes_own(decl))
            .collect()
    }

    pub(super) fn assignments(&self, class: ClassId) -> Vec<DeclId> {
        if let Some(Entity::Functions(decls)) =
            self.scope(self.classes[class.0].scope).names.get("operator=")
        {
            decls.clone()
        } else {
            Vec::new()
        }
    }

    pub(super) fn has_own_copy(&self, class: ClassId) -> bool {
        !self
            .written_copies(
                class,
                &[&self.classes[class.0].constructors[..], &self.assignments(class)].concat(),
            )
            .is_empty()
    }

    pub(super) fn assign(&mut self, target: &Val, value: Val, at: &At) -> Lower<()> {
        if target.ty.is_scalar() {
            return self.assign_scalar(target, value, at);
        }
        if target.ty.kind == value.ty.kind {
            return self.transfer(target, value, Transfer::Assign, 0);
        }
        if let Kind::Class(class) = target.ty.kind
            && let Some(choice) = self.choose(
                &self.assignments(class),
                Some(target),
                &[],
                std::slice::from_ref(&value),
            )?
            && self.decls[choice.decl.0].special == Special::None
        {
            return self
                .invoke(choice.decl, Some(target.clone()), false, vec![value], at)
                .map(drop);
        }
        let converted = self.temporary_object(&target.ty, &value.at);
        self.initialize_from(&converted, value)?;
        self.transfer(target, converted, Transfer::Assign, 0)
    }

    /// Runs `each` for every index of an array, or once for any index.
    pub(super) fn for_elements(
        &mut self,
        length: Option<u64>,
        at: &At,
        mut each: impl FnMut(&mut Self, Expr) -> Lower<()>,
    ) -> Lower<()> {
        match length {
            Some(length @ ..=MAX_UNROLLED) => {
                self.parts.count(length as usize)?;
                (0..length).try_for_each(|index| each(self, Expr::Int(index.into())))
            }
            Some(length) => self.repeat(Expr::Int(length.into()), at, each),
            None => each(self, Expr::any_index()),
        }
    }

    /// Copies or moves between two objects of one type.
    pub(super) fn transfer(&mut self, to: &Val, from: Val, how: Transfer, depth: u32) -> Lower<()> {
        if depth > MAX_NESTING {
            return unsupported(format!("copies {}, whose type is recursive", from.at.text));
        }
        match &to.ty.kind {
            Kind::Reference(_) => {
                let ty = self.value_type(&to.ty);
                self.store(
                    to.place()?,
                    ty.clone(),
                    Expr::load(from.at.access(from.place()?, ty)),
                    &to.at,
                );
                Ok(())
            }
            _ if to.ty.is_scalar() => self.assign_scalar(to, from, &to.at),
            Kind::Array(_, length) | Kind::StdArray(_, length) => {
                self.for_elements(*length, &to.at, |lowerer, index| {
                    let (to, from) = (
                        lowerer.element(to, index.clone(), &to.at)?,
                        lowerer.element(&from, index, &from.at)?,
                    );
                    lowerer.transfer(&to, from, how, depth + 1)
                })
            }
            Kind::Class(class) => {
                let decls = if how == Transfer::Construct {
                    self.classes[class.0].constructors.clone()
                } else {
                    self.assignments(*class)
                };
                if how != Transfer::Bytes && !self.written_copies(*class, &decls).is_empty() {
                    let choice = self.choose(&decls, None, &[], std::slice::from_ref(&from))?;
                    let Some(choice) = choice else {
                        return unsupported(format!("copies {}", from.at.text));
                    };
                    if self.decls[choice.decl.0].special == Special::None {
                        return self
                            .invoke(choice.decl, Some(to.clone()), true, vec![from], &to.at)
                            .map(drop);
                    }
                }
                let from = Val { ty: to.ty.within(&from.ty), ..from };
                let mut pairs = self.members_of(to)?.into_iter().zip(self.members_of(&from)?);
                pairs.try_for_each(|(to, from)| self.transfer(&to, from, how, depth + 1))
            }
            Kind::Vector(_) | Kind::String | Kind::Table(..) | Kind::Smart(_) => {
                self.transfer_container(to, from, how, depth)
            }
            Kind::Closure(_) => Ok(()),
            Kind::Engine(_) | Kind::Distribution { .. } | Kind::Plain(_) => {
                self.copy_untyped(to, &from)
            }
            _ => unsupported(format!("copies {}, of type {}", from.at.text, self.key(&to.ty))),
        }
    }

    pub(super) fn copy_untyped(&mut self, to: &Val, from: &Val) -> Lower<()> {
        let contents = Expr::Unknown(ValueType::Whole, self.contents(from)?);
        self.store(to.place()?, ValueType::Whole, contents, &to.at);
        Ok(())
    }

    /// Every scalar of an object, with any index for its arrays.
    pub(super) fn leaves(&mut self, object: &Val, depth: u32) -> Lower<Vec<Val>> {
        let parts = match &object.ty.kind {
            _ if depth > MAX_NESTING => {
                return unsupported(format!("uses {}, whose type is recursive", object.at.text));
            }
            Kind::Class(_) => self.members_of(object)?,
            Kind::Array(..) | Kind::StdArray(..) => {
                vec![self.element(object, Expr::any_index(), &object.at)?]
            }
            Kind::Vector(_) | Kind::String | Kind::Table(..) => {
                vec![self.length(object)?, self.element(object, Expr::any_index(), &object.at)?]
            }
            Kind::Smart(_) => vec![self.smart_pointer(object)?],
            Kind::Unknown(name) if object.place().is_ok() => {
                return unsupported(format!("uses {}, of type {name}", object.at.text));
            }
            _ => return Ok(vec![object.clone()]),
        };
        Ok(parts
            .iter()
            .map(|part| self.leaves(part, depth + 1))
            .collect::<Lower<Vec<_>>>()?
            .concat())
    }

    /// Expressions that together read all of a value.
    pub(super) fn contents(&mut self, value: &Val) -> Lower<Vec<Expr>> {
        let leaves = self.leaves(value, 0)?;
        let read = |leaf: Val| match leaf.place() {
            Ok(place) if !leaf.ty.is_scalar() => {
                Ok(Expr::load(leaf.at.access(place, self.value_type(&leaf.ty))))
            }
            _ => self.read(leaf).map(|(value, _)| value),
        };
        leaves.into_iter().map(read).collect()
    }

    /// Gives every scalar of an object zero, or a value that is not known.
    pub(super) fn overwrite(&mut self, object: &Val, is_zero: bool, depth: u32) -> Lower<()> {
        match &object.ty.kind {
            Kind::Array(_, length) | Kind::StdArray(_, length) => {
                self.for_elements(*length, &object.at, |lowerer, index| {
                    let element = lowerer.element(object, index, &object.at)?;
                    lowerer.overwrite(&element, is_zero, depth + 1)
                })
            }
            Kind::Class(_) if depth < MAX_NESTING => self
                .members_of(object)?
                .iter()
                .try_for_each(|member| self.overwrite(member, is_zero, depth + 1)),
            Kind::Vector(_) | Kind::String | Kind::Table(..) => {
                self.refill(object, is_zero.then_some(Expr::Int(0)), &object.at)
            }
            Kind::Unknown(name) => {
                unsupported(format!("writes {}, of type {name}", object.at.text))
            }
            _ => {
                let ty = self.value_type(&object.ty);
                let value =
                    if is_zero { Expr::Int(0) } else { Expr::Unknown(ty.clone(), Vec::new()) };
                self.touch(object);
                self.store(object.place()?, ty, value, &object.at);
                Ok(())
            }
        }
    }

    fn has_destructor(&self, ty: &Type) -> bool {
        let is_trivial = |ty: &Type| match &ty.kind {
            Kind::Class(class) => self.classes[class.0].destructor.is_none(),
            Kind::Smart(owned) => {
                !matches!(owned.kind, Kind::Class(_) | Kind::Unknown(_))
                    || matches!(owned.kind, Kind::Class(class) if self.classes[class.0].destructor.is_none() && self.classes[class.0].members.iter().all(|member| member.ty.is_scalar() || member.ty.element().is_some_and(|element| element.is_scalar())))
            }
            _ => true,
        };
        self.is_cpp && !self.throughout(ty, 0, &is_trivial)
    }

    pub(super) fn destroy_later(&mut self, object: &Val) {
        if self.has_destructor(&object.ty) {
            self.frame.cleanups.push(object.clone());
        }
    }

    pub(super) fn destroy(&mut self, object: &Val) -> Lower<()> {
        if !self.has_destructor(&object.ty) {
            return Ok(());
        }
        self.deeper(|lowerer| match &object.ty.kind {
            Kind::Class(class) => {
                if let Some(destructor) = lowerer.classes[class.0].destructor {
                    let is_concrete = !matches!(object.place(), Ok(Place::Deref(_)));
                    lowerer.invoke(
                        destructor,
                        Some(object.clone()),
                        is_concrete,
                        Vec::new(),
                        &object.at,
                    )?;
                }
                lowerer.members_of(object)?.iter().try_for_each(|member| lowerer.destroy(member))
            }
            Kind::Smart(_) => unsupported(format!("may destroy what {} owns", object.at.text)),
            _ => {
                let element = lowerer.element(object, Expr::any_index(), &object.at)?;
                lowerer.perhaps(|lowerer| lowerer.destroy(&element))
            }
        })
    }

    /// `free` and `delete` end the life of a block, which counts as writing all of it.
    pub(super) fn release(
        &mut self,
        pointer: Val,
        is_array: bool,
        runs_destructors: bool,
    ) -> Lower<()> {
        let at = pointer.at.clone();
        let (address, ty) = self.read(pointer)?;
        let Some(target) = ty.target() else { return unsupported(format!("frees {}", at.text)) };
        let block = at.place(
            deref(if is_array { address.offset(Expr::any_index()) } else { address }),
            target.clone(),
        );
        if runs_destructors {
            self.destroy(&block)?;
        }
        self.perhaps(|lowerer| lowerer.spoil(&block))
    }

    /// Writes every scalar with what dead memory holds: no pointer to follow, and no known number.
    pub(super) fn spoil(&mut self, object: &Val) -> Lower<()> {
        for leaf in self.leaves(object, 0)? {
            let ty = self.value_type(&leaf.ty);
            let value = if leaf.ty.target().is_some() {
                Expr::Int(0)
            } else {
                Expr::Unknown(ty.clone(), Vec::new())
            };
            self.store(leaf.place()?, ty, value, &object.at);
        }
        Ok(())
    }
}
