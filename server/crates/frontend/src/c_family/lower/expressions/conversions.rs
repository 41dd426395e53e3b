//! Reads values, converts them, and binds references to them.

use looplens_ir::{Effect, Expr, ValueType};

use crate::c_family::lower::Lowerer;
use crate::c_family::lower::constants::folded;
use crate::c_family::lower::value::{CValue, Excerpt, Repr, Selection, any_value, deref};
use crate::c_family::syntax::CNode;
use crate::c_family::types::{Kind, LONG, Type};
use crate::c_family::unsupported::{Result, unsupported};

impl<'t> Lowerer<'t> {
    pub fn rvalue(&mut self, node: CNode<'t>) -> Result<(Expr, Type)> {
        let value = self.expression(node)?;
        self.read(&value)
    }

    /// Notes an access whose order matters whatever it touches.
    pub fn touch(&mut self, value: &CValue) {
        if value.ty.is_volatile {
            let what = format!("uses the volatile or atomic {}", value.at.text);
            self.out.effect(Effect::Unordered(what.into()), &value.at);
        }
    }

    /// A scalar's value; an array or a function decays to a pointer.
    pub fn read(&mut self, value: &CValue) -> Result<(Expr, Type)> {
        let ty = value.ty.decayed();
        let expr = match (&value.repr, &value.ty.kind) {
            (Repr::Value(expr), _) => expr.clone(),
            (Repr::Constant(_, constant), _) => Expr::Int(*constant),
            (Repr::Functions(decls), _) => {
                decls.iter().for_each(|decl| self.symbols.take_address(*decl));
                Expr::Literal(value.at.text.clone())
            }
            (Repr::Place(place), Kind::Array(..)) => {
                Expr::address_of(place.clone().element(Expr::Int(0)))
            }
            (Repr::Place(place), kind)
                if value.ty.is_scalar() || matches!(kind, Kind::Plain(_)) =>
            {
                self.touch(value);
                Expr::load(value.at.access(place.clone(), self.value_type(&ty)))
            }
            _ => return self.refuse("uses", &value.at, &ty),
        };
        Ok((expr, ty))
    }

    /// The same, without its type.
    pub fn load(&mut self, value: &CValue) -> Result<Expr> {
        Ok(self.read(value)?.0)
    }

    pub fn read_as(&mut self, value: &CValue, ty: &Type) -> Result<Expr> {
        let (expr, from) = self.read(value)?;
        Ok(self.convert(expr, &from, ty))
    }

    pub fn convert(&self, value: Expr, from: &Type, to: &Type) -> Expr {
        let (source, target) = (self.value_type(from), self.value_type(to));
        let keeps_view = match (from.target().map(|ty| &ty.kind), to.target().map(|ty| &ty.kind)) {
            (Some(_), Some(Kind::Void)) => true,
            (Some(Kind::Class(a)), Some(Kind::Class(b))) => {
                self.symbols.derives(*a, *b) || self.symbols.derives(*b, *a)
            }
            (_, Some(_)) => matches!(value, Expr::Allocate(_) | Expr::Int(0)),
            _ => false,
        };
        if source == target || keeps_view {
            value
        } else {
            folded(Expr::Convert(source, target, Box::new(value)))
        }
    }

    /// A subscript or an offset, as a signed number.
    pub fn index(&mut self, value: &CValue) -> Result<Expr> {
        let (expr, ty) = self.read(value)?;
        Ok(if ty.is_integer() { expr } else { self.convert(expr, &ty, &LONG.into()) })
    }

    /// Something that is zero exactly when the value is false.
    pub fn truth(&mut self, value: &CValue) -> Result<Expr> {
        match &value.ty.kind {
            Kind::Stream => Ok(any_value(ValueType::Bool)),
            Kind::Smart(_) => {
                let pointer = self.smart_pointer(value)?;
                self.truth(&pointer)
            }
            _ => self.read_as(value, &Kind::Bool.into()),
        }
    }

    pub fn condition(&mut self, node: CNode<'t>) -> Result<Expr> {
        let value = self.expression(node)?;
        self.truth(&value)
    }

    pub fn cast(&mut self, value: CValue, ty: &Type, at: &Excerpt) -> Result<CValue> {
        self.symbols.note_cast(&value.ty, ty);
        match &ty.kind {
            Kind::Void => {
                self.keep_checks(&value);
                Ok(at.void())
            }
            Kind::Bool => Ok(at.value(self.truth(&value)?, Kind::Bool)),
            Kind::Reference(target) if target.kind == value.ty.kind => {
                Ok(CValue { ty: (**target).clone(), ..value })
            }
            Kind::Reference(target) => {
                let (from, to) = (value.ty.clone().pointer(), Type::clone(target).pointer());
                let address = self.convert(value.address()?, &from, &to);
                Ok(at.place(deref(address), (**target).clone()))
            }
            _ if ty.is_scalar() => Ok(at.value(self.read_as(&value, ty)?, ty.unqualified())),
            _ => {
                let object = self.temporary_object(ty, at);
                self.construct(&object, vec![value]).map(|()| object)
            }
        }
    }

    /// The address of the value's own object, or else of a copy.
    pub fn materialize(&mut self, value: &CValue) -> Result<Expr> {
        match &value.selection {
            None if value.has_address() => value.address(),
            None => {
                let (expr, ty) = self.read(value)?;
                Ok(Expr::address_of(self.spill(expr, &ty, &value.at).place))
            }
            Some(Selection::Computed) => {
                unsupported(format!("binds a reference to {}", value.at.text))
            }
            Some(Selection::Between(operands)) => {
                let [a, b] =
                    operands.each_ref().map(|it| self.bind_reference(&value.ty, it.clone()));
                let which = Expr::Unknown(ValueType::Bool, vec![self.load(value)?]);
                Ok(Expr::Select(Box::new(which), Box::new(a?), Box::new(b?)))
            }
        }
    }

    /// The address that a reference to `target` gets from the value.
    pub fn bind_reference(&mut self, target: &Type, value: CValue) -> Result<Expr> {
        let is_direct = match (&target.kind, &value.ty.kind) {
            (Kind::Class(base), Kind::Class(class)) => self.symbols.derives(*class, *base),
            (Kind::Pointer(_), Kind::Pointer(_)) | (Kind::Array(..), Kind::Array(..)) => {
                self.symbols.key(target) == self.symbols.key(&value.ty)
            }
            (a, b) => a == b,
        };
        if matches!(target.kind, Kind::Closure(_) | Kind::Stream) {
            return Ok(Expr::Literal(value.at.text));
        }
        if is_direct {
            return self.materialize(&value);
        }
        // A copy constructor fits a value of unknown type, and would ask for this conversion again.
        // And what is written through a reference must not be lost in a copy.
        if matches!((&target.kind, &value.ty.kind), (Kind::Class(_), Kind::Unknown(_)))
            || !target.is_const && !value.is_expiring && value.has_address()
        {
            return unsupported(format!(
                "makes a {} of {}",
                self.symbols.key(target),
                value.at.text
            ));
        }
        let copy = self.temporary_object(target, &value.at);
        let _level = self.file.descend()?;
        self.initialize_from(&copy, value)?;
        copy.address()
    }
}
