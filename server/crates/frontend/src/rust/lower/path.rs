//! Names in expressions: variables, constants, statics and constructors.

use std::rc::Rc;

use looplens_ir::{Expr, Linkage, Place, Storage};

use super::closure::Closure;
use super::value::{Location, Value, Via};
use super::{Frame, Lowerer};
use crate::rust::infer::may_equal;
use crate::rust::items::{AdtId, Def};
use crate::rust::resolve::is_standard;
use crate::rust::syntax::Node;
use crate::rust::types::{Class, Kind, Ty};
use crate::rust::written::{Scope, generic_names};

impl<'a> Lowerer<'a> {
    pub(super) fn path(&mut self, node: &'a Node) -> Value<'a> {
        if let Some(binding) = self.frame.bindings.find(node.text()).cloned() {
            return self.mention(binding, node);
        }
        let segments = node.segments();
        let name = segments.last().copied().unwrap_or_default();
        if self.frame.scope.generic(node.text()).is_some() && name != "Self" {
            let ty = self.fresh(node, "constant", Class::Int);
            return Value::Computed(Expr::Pure(name.into(), ty.value_type(), Vec::new()), ty);
        }
        let defs = self.items.resolve(self.frame.scope.module, &segments);
        let owner = self.written_type(node.field("path"));
        let named = self.constants(&defs, &owner, name);
        if !named.is_empty() {
            return self.constant(&named, node);
        }
        if let Some((adt, variant)) = self.constructor(node)
            && self.items.fields(adt, variant, &[]).is_empty()
        {
            return self.construct((adt, variant), Vec::new(), node);
        }
        if defs.iter().all(|def| *def == Def::Veiled)
            && node.kind != "scoped_identifier"
            && !name.starts_with(char::is_uppercase)
        {
            return self.opaque(format!("uses {name}, whose declaration cannot be seen"), node);
        }
        if !name.starts_with(char::is_uppercase) || self.constructor(node).is_some() {
            return Value::Closure(Rc::new(Closure::new(node, self.frame.clone())));
        }
        match defs.first() {
            Some(Def::Foreign(path)) if is_standard(path) => {
                let ty = path.split("::").find_map(Ty::primitive).unwrap_or_else(Ty::unknown);
                limit(ty, name)
            }
            _ if owner.is_scalar() => limit(owner, name),
            Some(Def::Foreign(path)) => Value::unknown(Kind::Foreign(path.as_str().into()).into()),
            // Nothing is known of its type, so whatever is done with it is marked there.
            _ => Value::unknown(self.fresh(node, "constant", Class::Any)),
        }
    }

    fn constants(&self, defs: &[Def], owner: &Ty, name: &str) -> Vec<usize> {
        let free =
            defs.iter().filter_map(|def| if let Def::Named(id) = def { Some(*id) } else { None });
        let associated =
            self.items.associated.get(name).into_iter().flatten().copied().filter(|id| {
                let holder = self.items.named[*id].owner.map(|holder| self.items.self_type(holder));
                !owner.is_unknown() && holder.is_some_and(|holder| may_equal(&holder, owner))
            });
        free.chain(associated).filter(|id| self.items.named[*id].node.kind != "type_item").collect()
    }

    fn constant(&mut self, definitions: &[usize], node: &'a Node) -> Value<'a> {
        let id = definitions[0];
        let item = &self.items.named[id];
        let scope = self.items.abstract_scope(item);
        let ty = self.items.ty(item.node.field("type"), &scope);
        let is_const = item.node.kind == "const_item";
        if is_const && ty.is_int() {
            let is_certain = definitions.len() == 1
                && item.owner.is_none_or(|owner| self.items.owners[owner].node.kind == "impl_item");
            let known = item.node.field("value").filter(|_| is_certain);
            let known = known.and_then(|value| self.evaluate(value, scope));
            let symbol =
                Expr::Pure(format!("{}#{id}", node.text()).into(), ty.value_type(), Vec::new());
            return Value::Computed(known.map_or(symbol, Expr::Int), ty);
        }
        if is_const && (ty.is_float() || ty.kind == Kind::Bool) {
            return Value::unknown(ty);
        }
        let mutable = item.node.has("mutable_specifier");
        self.pass.static_muts.extend(mutable.then_some(self.site(node).span));
        let variable = match self.statics.get(&id) {
            Some(variable) => *variable,
            None => {
                let storage = Storage::Static(Linkage::Internal);
                let variable = self.variable(item.name(), ty.value_type(), storage, node);
                self.unit.variables[variable.0 as usize].is_constant = !mutable;
                *self.statics.entry(id).or_insert(variable)
            }
        };
        let via = Via { node, mutable, mention: None };
        Value::Place(Location { place: Place::Variable(variable), ty, via })
    }

    /// The value of an integer constant, if it is plain arithmetic.
    fn evaluate(&mut self, value: &'a Node, scope: Scope<'a>) -> Option<i128> {
        if self.pass.expanding.contains(&value.key()) || !self.may_expand() {
            return None;
        }
        let frame = Frame { is_hidden: true, ..Frame::of(self.frame.function, scope) };
        self.pass.expanding.push(value.key());
        let (_, result) = self.within(frame, |this| this.nested(|this| this.expr(value)));
        self.pass.expanding.pop();
        if let Value::Computed(Expr::Int(known), _) = result { Some(known) } else { None }
    }

    pub(super) fn fresh_adt(&self, adt: AdtId, node: &Node) -> Ty {
        let names = generic_names(self.items.adts[adt].node);
        Ty::new(Kind::Adt(adt), names.map(|name| self.fresh(node, name, Class::Any)))
    }

    /// Builds a struct or a variant from its fields. One that is not given comes from `..base`.
    pub(super) fn construct(
        &mut self,
        (adt, variant): (AdtId, Option<usize>),
        given: Vec<(String, Value<'a>)>,
        node: &'a Node,
    ) -> Value<'a> {
        let ty = self.fresh_adt(adt, node);
        let declared = self.items.fields(adt, variant, &ty.args);
        let fields: Rc<[_]> = given
            .into_iter()
            .map(|(name, value)| {
                let found = declared.iter().find(|(field, _)| *field == name);
                let value =
                    self.coerce(value, &found.map_or_else(Ty::unknown, |f| f.1.clone()), node);
                (name, self.read(value))
            })
            .collect();
        self.call_implicit(&ty, &["Drop"], node);
        let is_plain = variant.is_none() && fields.iter().all(|(name, _)| name != "..");
        let record = Value::Record(ty, fields);
        if is_plain {
            return record;
        }
        let (expr, ty) = self.release(record, node);
        Value::Computed(expr, ty)
    }
}

/// A constant of a primitive type, such as `u8::MAX` or `f64::EPSILON`.
fn limit<'a>(ty: Ty, name: &str) -> Value<'a> {
    let known = match (ty.value_type(), name) {
        (looplens_ir::ValueType::Int(int), "MIN") if int.bits <= 64 => int.range().0,
        (looplens_ir::ValueType::Int(int), "MAX") if int.bits <= 64 => int.range().1,
        (_, "BITS") => return Value::unknown(Kind::Int("u32").into()),
        _ => return Value::unknown(ty),
    };
    Value::Computed(Expr::Int(known), ty)
}
