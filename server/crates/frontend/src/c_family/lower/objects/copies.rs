//! Copies, moves and assigns objects.

use looplens_ir::{Expr, ValueType};

use crate::c_family::lower::Lowerer;
use crate::c_family::lower::call_site::Dispatch;
use crate::c_family::lower::value::{CValue, Excerpt};
use crate::c_family::resolve::{MAX_NESTING, Overload, Special};
use crate::c_family::types::{ClassId, DeclId, Kind};
use crate::c_family::unsupported::{Result, unsupported};

#[derive(Clone, Copy, PartialEq)]
pub enum Transfer {
    Construct,
    Assign,
    /// The bytes are copied, and none of the user's code runs.
    Bytes,
}

impl Lowerer<'_> {
    pub fn assign(&mut self, target: &CValue, value: CValue, at: &Excerpt) -> Result<()> {
        if target.ty.is_scalar() {
            return self.assign_scalar(target, value, at);
        }
        if target.ty.kind == value.ty.kind {
            return self.transfer(target, value, Transfer::Assign, 0);
        }
        let operators =
            target.ty.class().map(|it| self.symbols.assignments(it)).unwrap_or_default();
        if target.ty.class().is_some_and(|it| self.symbols[it].has_unknown_makers) {
            return self.refuse("assigns to", &target.at, &target.ty);
        }
        let arguments = vec![value.clone()];
        if let Some(Overload { decl, .. }) =
            self.choose(&operators, Some(target), &[], &arguments)?
            && self.symbols[decl].special == Special::None
        {
            return self
                .invoke(decl, Some(target.clone()), Dispatch::Dynamic, arguments, at)
                .map(drop);
        }
        let converted = self.object_from(&target.ty, value.clone(), &value.at)?;
        self.transfer(target, converted, Transfer::Assign, 0)
    }

    /// Copies or moves between two objects of one type.
    pub fn transfer(&mut self, to: &CValue, from: CValue, how: Transfer, depth: u32) -> Result<()> {
        if depth > MAX_NESTING {
            return unsupported(format!("copies {}, whose type is recursive", from.at.text));
        }
        match &to.ty.kind {
            Kind::Reference(_) => {
                self.write(to, Expr::load(from.at.access(from.place()?, self.value_type(&to.ty))))
            }
            _ if to.ty.is_scalar() => self.assign_scalar(to, from, &to.at),
            Kind::Array(_, length) | Kind::StdArray(_, length) => {
                self.for_elements(*length, &to.at, |lowerer, index| {
                    let target = lowerer.element(to, index.clone(), &to.at)?;
                    let source = lowerer.element(&from, index, &from.at)?;
                    lowerer.transfer(&target, source, how, depth + 1)
                })
            }
            Kind::Class(class) => {
                if let Some(decl) = self.own_copy(*class, &from, how)? {
                    return self
                        .invoke(decl, Some(to.clone()), Dispatch::Static, vec![from], &to.at)
                        .map(drop);
                }
                let from = CValue { ty: to.ty.within(&from.ty), ..from };
                let mut pairs = self.members_of(to)?.into_iter().zip(self.members_of(&from)?);
                pairs.try_for_each(|(to, from)| self.transfer(&to, from, how, depth + 1))
            }
            Kind::Vector(_) | Kind::String | Kind::Map(..) | Kind::Smart(_) => {
                if how == Transfer::Assign && !from.is_expiring && depth == 0 {
                    self.call_back_on_elements(to, how)?;
                }
                self.transfer_container(to, from, how, depth)
            }
            Kind::Closure(_) => Ok(()),
            Kind::Void if how != Transfer::Bytes => self.refuse("copies", &from.at, &to.ty),
            // What these hold has no type, and is copied as a whole.
            Kind::Engine(_) | Kind::Distribution { .. } | Kind::Plain(_) | Kind::Void => {
                let contents = self.contents(&from)?;
                self.write(to, Expr::Unknown(ValueType::Whole, contents))
            }
            _ => self.refuse("copies", &from.at, &to.ty),
        }
    }

    /// The constructor or assignment that the program has written for this copy or move, if any.
    fn own_copy(&mut self, class: ClassId, from: &CValue, how: Transfer) -> Result<Option<DeclId>> {
        let decls = match how {
            Transfer::Construct => self.symbols[class].constructors.clone(),
            Transfer::Assign => self.symbols.assignments(class),
            Transfer::Bytes => Vec::new(),
        };
        // One that takes a derived class fits such an object better than the plain copy does.
        let takes_derived = from.ty.class().filter(|own| *own != class);
        let takers = takes_derived.into_iter().chain([class]);
        let is_written =
            |decl: &DeclId| takers.clone().any(|it| self.symbols.has_written_copy(it, &[*decl]));
        let is_unknown = how != Transfer::Bytes && self.symbols[class].has_unknown_makers;
        if !is_unknown && !decls.iter().any(is_written) {
            return Ok(None);
        }
        // The copy that the compiler writes is no candidate here, and may beat a template.
        let own = self.choose(&decls, None, &[], std::slice::from_ref(from))?;
        match own.filter(|own| !is_unknown && own.decl == own.declared) {
            Some(own) => Ok(Some(own.decl).filter(|it| self.symbols[*it].special == Special::None)),
            None => unsupported(format!("copies {}", from.at.text)),
        }
    }
}
