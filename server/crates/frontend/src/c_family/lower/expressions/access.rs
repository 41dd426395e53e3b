//! Lowers the expressions that name an object: variables, `*p`, `a[i]` and `s.x`, and also `&x`.

use looplens_ir::{Effect, Expr, Place};

use crate::c_family::lower::Lowerer;
use crate::c_family::lower::call_site::LibraryCall;
use crate::c_family::lower::value::{CValue, Excerpt, Repr, deref};
use crate::c_family::resolve::Entity;
use crate::c_family::syntax::CNode;
use crate::c_family::types::{Kind, Type};
use crate::c_family::unsupported::{Result, unsupported};

impl<'t> Lowerer<'t> {
    pub fn entity(&mut self, entity: Entity, at: &Excerpt) -> Result<CValue> {
        match entity {
            Entity::Variable(id, ty, Some(value)) => {
                let place = Place::Variable(id);
                Ok(CValue { repr: Repr::Constant(place.clone(), value), ..at.place(place, ty) })
            }
            Entity::Variable(id, ty, None) => {
                if self.thread_locals.contains(&id) {
                    let what = format!("uses the thread-local {}", at.text);
                    self.out.effect(Effect::Unordered(what.into()), at);
                }
                self.through_reference(at.place(Place::Variable(id), ty))
            }
            Entity::Binding(place, ty) => self.through_reference(at.place(place, ty)),
            Entity::Constant(value, ty) => Ok(at.value(Expr::Int(value), ty)),
            Entity::Field(class, position) => {
                let this = self.this(at)?;
                self.through_reference(self.member_cell(&this, class, position)?)
            }
            Entity::Functions(decls) => {
                let (ty, repr) = (Kind::Function.into(), Repr::Functions(decls));
                Ok(CValue { ty, repr, at: at.clone(), is_expiring: false, selection: None })
            }
            Entity::Library(name) => self.library_value(&name, at),
            Entity::Foreign(name) => {
                unsupported(format!("uses {name}, which is not declared in the project"))
            }
            _ => unsupported(format!("uses {}, which is not understood", at.text)),
        }
    }

    /// `*this`
    pub fn this(&mut self, at: &Excerpt) -> Result<CValue> {
        let pointer = self.entity(self.symbols.lookup("this").unwrap_or(Entity::Unknown), at)?;
        self.dereference(pointer, at)
    }

    pub fn pointer_expression(&mut self, node: CNode<'t>) -> Result<CValue> {
        let (at, operand) = (self.at(node), self.expression(node.required("argument")?)?);
        if node.operator() == "*" {
            return self.dereference(operand, &at);
        }
        if let Repr::Functions(_) = operand.repr {
            return Ok(operand);
        }
        if self.symbols.overloads_address(&operand.ty) {
            return unsupported(format!("uses the operator& of {}", self.symbols.key(&operand.ty)));
        }
        let place = operand.place()?;
        // `&a[0][0]` is taken in order to walk over all the rows.
        let is_first =
            |it: &Place| matches!(it, Place::Element(_, index) if **index == Expr::Int(0));
        let is_row = |row: &Place| is_first(row) || matches!(row, Place::Deref(_));
        let is_corner = is_first(&place)
            && matches!(&place, Place::Element(row, _) if is_row(row))
            && at.text.ends_with("[0][0]");
        let (address, ty) = (Expr::address_of(place), operand.ty.pointer());
        let from = if is_corner { Type::void_pointer() } else { ty.clone() };
        Ok(at.value(self.convert(address, &from, &ty), ty))
    }

    pub fn dereference(&mut self, pointer: CValue, at: &Excerpt) -> Result<CValue> {
        let pointer = match pointer.ty.kind {
            Kind::Class(_) => return self.operator_call("*", vec![pointer], at),
            Kind::Smart(_) => self.smart_pointer(&pointer)?,
            _ => pointer,
        };
        let (address, ty) = self.read(&pointer)?;
        match (ty.target(), &ty.kind) {
            (Some(target), _) => Ok(at.place(deref(address), target.clone())),
            (_, Kind::Plain(_)) if !self.file.is_cpp => Ok(at.place(deref(address), ty.clone())),
            _ => self.refuse("follows", at, &ty),
        }
    }

    pub fn subscript_expression(&mut self, node: CNode<'t>) -> Result<CValue> {
        let object = self.expression(node.required("argument")?)?;
        let list = node.field("indices").filter(|list| list.named_child_count() == 1);
        let Some(index) = node.field("index").or(list.and_then(CNode::first_part)) else {
            return unsupported("has a subscript that is not understood");
        };
        let index = self.expression(index)?;
        self.subscript(object, index, &self.at(node))
    }

    pub fn subscript(&mut self, object: CValue, index: CValue, at: &Excerpt) -> Result<CValue> {
        match &object.ty.kind {
            Kind::Class(_) => self.operator_call("[]", vec![object, index], at),
            Kind::Map(..) => self.container_method(&object, LibraryCall::new("[]", &[index], at)),
            Kind::Array(..) | Kind::StdArray(..) | Kind::Vector(_) | Kind::String => {
                let index = self.index(&index)?;
                self.element(&object, index, at)
            }
            _ => {
                let is_smart = matches!(object.ty.kind, Kind::Smart(_));
                let pointer = if is_smart { self.smart_pointer(&object)? } else { object };
                let (address, ty) = self.read(&pointer)?;
                let moved = at.value(address.offset(self.index(&index)?), ty);
                self.dereference(moved, at)
            }
        }
    }

    /// The object of `a.x` or `p->x`.
    pub fn member_object(&mut self, node: CNode<'t>) -> Result<CValue> {
        let object = self.expression(node.required("argument")?)?;
        match (node.operator(), &object.ty.kind) {
            (".", _) => Ok(object),
            ("->", kind) if !matches!(kind, Kind::Class(_)) => {
                self.dereference(object.clone(), &object.at)
            }
            _ => unsupported(format!("reaches {} through an operator", self.file.display(node))),
        }
    }

    pub fn member_access(&mut self, object: &CValue, name: &str, at: &Excerpt) -> Result<CValue> {
        let object = CValue { at: at.clone(), ..object.clone() };
        if let Kind::Plain(key) = &object.ty.kind {
            let part = object.place()?.part(format!("the fields of {key} are not known"));
            return Ok(at.place(part, object.ty.clone()));
        }
        let class = self.symbols.known_class(&object.ty)?;
        match self.symbols.class_member(class, name) {
            Some(Entity::Field(owner, position)) => {
                self.through_reference(self.member_cell(&object, owner, position)?)
            }
            other => self.entity(other.unwrap_or(Entity::Unknown), at),
        }
    }
}
