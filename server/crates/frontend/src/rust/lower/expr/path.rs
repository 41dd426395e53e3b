//! Names in expressions: variables, constants, statics and constructors.

use std::rc::Rc;

use looplens_ir::{Expr, Linkage, Storage, ValueType, Variable};

use crate::rust::lower::lowerer::Lowerer;
use crate::rust::lower::value::{Binding, Env, Lvalue, MADE_ELSEWHERE, Provenance, Val};
use crate::rust::resolve::{Def, InferKind, NamedId, Ty, TyKind, TypeScope, is_standard};
use crate::rust::syntax::{Ast, Syntax};

impl<'a> Lowerer<'a> {
    pub fn path(&mut self, node: &'a Ast) -> Val<'a> {
        if let Some(binding) = self.env.bindings.find(node.text()).cloned() {
            return self.mention(binding, node);
        }
        let segments = node.segments();
        let name = segments.last().copied().unwrap_or_default();
        if self.env.scope.generic(node.text()).is_some() && name != "Self" {
            let ty = self.fresh_of(node, "constant", InferKind::Int);
            return Val::Computed(Expr::Pure(name.into(), ty.value_type(), Vec::new()), ty);
        }
        let defs = self.resolve(&segments);
        let owner = self.annotated(node.field("path"));
        let named = self.types.constants(&defs, &owner, name);
        if !named.is_empty() && !defs.iter().any(Def::is_foreign) {
            return self.constant(&named, node);
        }
        if let Some((adt, variant)) = self.constructor(node)
            && self.types.fields(adt, variant, &[]).is_empty()
        {
            return self.construct((adt, variant), Vec::new(), node);
        }
        if defs.iter().all(|def| *def == Def::Unseen)
            && node.kind != Syntax::ScopedIdentifier
            && !name.starts_with(char::is_uppercase)
        {
            return self.opaque(format!("uses {name}, whose declaration cannot be seen"), node);
        }
        if !name.starts_with(char::is_uppercase) || self.constructor(node).is_some() {
            return Val::closure(node, self.env.clone());
        }
        match defs.first() {
            Some(Def::Foreign(path)) if is_standard(path) => {
                let ty = path.split("::").find_map(Ty::primitive).unwrap_or_else(Ty::unknown);
                limit(ty, name)
            }
            _ if owner.is_scalar() => limit(owner, name),
            Some(Def::Foreign(path)) => Val::unknown(Ty::foreign(path)),
            // Nothing is known of its type, so whatever is done with it is marked there.
            _ => Val::unknown(self.fresh(node, "constant")),
        }
    }

    /// The value of a variable, with a record of this use.
    pub fn mention(&mut self, binding: Rc<Binding<'a>>, node: &'a Ast) -> Val<'a> {
        let index = self.mentions.all().len();
        let value = match &binding.value {
            Val::Iter(iter) => iter.without_chain(MADE_ELSEWHERE).into(),
            value => value.clone().reached(&|via| (via.node, via.mention) = (node, Some(index))),
        };
        let ty = if matches!(value, Val::Closure(_)) { Ty::unit() } else { self.type_of(&value) };
        self.mentions.add(binding, node, ty);
        value
    }

    /// From the 2021 edition on, a closure captures just the field, unless it is behind a pointer.
    pub fn mention_field(&mut self, base: Provenance<'a>, node: &'a Ast, field: &Val<'a>) {
        let Some(mention) = self.mentions.of(base) else { return };
        let mut owner = self.inference.resolve(&mention.ty);
        while owner.kind == TyKind::Ref(true) {
            owner = owner.arg(0);
        }
        let is_split = self.items.edition() >= 2021 && self.types.deref_type(&owner).is_none();
        self.mentions.note_field(base, node, self.type_of(field), (!is_split).then_some(owner));
    }

    fn constant(&mut self, definitions: &[NamedId], node: &'a Ast) -> Val<'a> {
        let id = definitions[0];
        let item = &self.items[id];
        let scope = self.types.abstract_scope(item);
        let ty = self.types.ty(item.node.field("type"), &scope);
        let is_const = item.node.kind == Syntax::ConstItem;
        if is_const && ty.is_int() {
            let is_certain = definitions.len() == 1
                && self.items.owner_of(item).is_none_or(|it| it.node.kind == Syntax::ImplItem);
            let known = item.node.field("value").filter(|_| is_certain);
            let known = known.and_then(|value| self.evaluate(value, scope));
            let name = format!("{}#{}", node.text(), id.0);
            let symbol = Expr::Pure(name.into(), ty.value_type(), Vec::new());
            return Val::Computed(known.map_or(symbol, Expr::Int), ty);
        }
        if is_const && (ty.is_float() || ty.kind == TyKind::Bool) {
            return Val::unknown(ty);
        }
        let (mutable, site) = (item.node.is_mut(), self.site(node));
        if mutable {
            self.notes.add_static_mut(site.span);
        }
        let variable = self.ir.static_variable(id, || Variable {
            name: item.name().into(),
            site,
            ty: ty.value_type(),
            is_constant: !mutable,
            ..Variable::new(Storage::Static(Linkage::Internal))
        });
        Val::Place(Lvalue::variable(variable, ty, node, mutable))
    }

    /// The value of an integer constant, if it is plain arithmetic.
    fn evaluate(&mut self, value: &'a Ast, scope: TypeScope<'a>) -> Option<i128> {
        if self.inlining.is_inside(value) || !self.inlining.may_go_on() {
            return None;
        }
        let env = Env { is_hidden: true, ..Env::of(self.env.function, scope) };
        let (_, result) = self.inline(value, env, |this| this.nested(|this| this.expr(value)));
        if let Val::Computed(Expr::Int(known), _) = result { Some(known) } else { None }
    }
}

/// A constant of a primitive type, such as `u8::MAX` or `f64::EPSILON`.
fn limit<'a>(ty: Ty, name: &str) -> Val<'a> {
    let known = match (ty.value_type(), name) {
        (ValueType::Int(int), "MIN") if int.bits <= 64 => int.range().0,
        (ValueType::Int(int), "MAX") if int.bits <= 64 => int.range().1,
        (_, "BITS") => return Val::unknown(TyKind::Int("u32").into()),
        _ => return Val::unknown(ty),
    };
    Val::Computed(Expr::Int(known), ty)
}
