//! Names in expressions: variables, constants, statics and constructors.

use std::rc::Rc;

use looplens_ir::{Expr, Linkage, Storage, ValueType, Variable};

use crate::rust::lower::lowerer::Lowerer;
use crate::rust::lower::value::{Binding, Env, Lvalue, MADE_ELSEWHERE, Provenance, Val};
use crate::rust::resolve::{
    AdtId, Def, InferKind, ItemData, NamedId, Ty, TyKind, TypeScope, is_standard,
};
use crate::rust::syntax::{Ast, Syntax, generic_names};

impl<'a> Lowerer<'a> {
    pub fn path(&mut self, node: &'a Ast) -> Val<'a> {
        if let Some(binding) = self.env.bindings.find(node.text()).cloned() {
            return self.mention(binding, node);
        }
        let segments = node.segments();
        let name = segments.last().copied().unwrap_or_default();
        if let Some(given) = self.env.scope.generic(node.text()).filter(|_| name != "Self") {
            return self.const_parameter(name, &given, node);
        }
        let defs = self.resolve(&segments);
        let owner = self.annotated(node.field("path"));
        let named = self.types.constants(&defs, &owner, name);
        if !named.is_empty() && !defs.iter().any(|it| it.is_foreign() || it.is_out_of_sight()) {
            return self.constant(&named, node);
        }
        if let Some((adt, variant)) = self.constructor(node)
            && self.types.fields(adt, variant, &[]).is_empty()
        {
            self.apply_type_arguments(adt, node, node);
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
        if name.contains(char::is_lowercase) && node.kind == Syntax::Identifier {
            self.note_unseen_implementation(name, &["Drop"], node);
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

    /// Gives the value that `node` constructs the types in `Ok::<T, E>` or `Result::<T, E>::Ok`.
    pub fn apply_type_arguments(&mut self, adt: AdtId, path: &'a Ast, node: &'a Ast) {
        let own = path.list("type_arguments").map(|it| self.annotated(Some(it)));
        for written in [Ty::new(TyKind::Adt(adt), own), self.annotated(path.field("path"))] {
            self.inference.unify(&self.fresh_adt(adt, node), &written);
        }
    }

    /// In an inlined function it is the caller's parameter, or else a number of this call's own.
    fn const_parameter(&mut self, name: &str, given: &Ty, node: &'a Ast) -> Val<'a> {
        let symbol = match (self.inference.resolve(given).kind, &given.kind) {
            (TyKind::Abstract(bounds), _) => bounds.name.clone(),
            (TyKind::Infer(key, _), _) => format!("{name}#{key}"),
            _ => format!("{name}#{}", self.env.context),
        };
        let ty = self.fresh_of(node, "constant", InferKind::Int);
        Val::Computed(Expr::Pure(symbol.into(), ty.value_type(), Vec::new()), ty)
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
        let lacks_field = |ty: &Ty| self.types.field_type(ty, node.field_text("field")).is_none();
        let calls_deref = self.types.autoderef(owner.clone()).take_while(lacks_field).any(|ty| {
            let is_built_in = ty.is_reference() || self.types.standard_name(&ty) == Some("Box");
            !is_built_in && self.types.deref_type(&ty).is_some()
        });
        let captured = (!is_split).then_some(owner);
        self.mentions.note_field(base, node, self.type_of(field), captured, calls_deref);
    }

    pub fn constant(&mut self, definitions: &[NamedId], node: &'a Ast) -> Val<'a> {
        let (id, item) = (definitions[0], &self.items[definitions[0]]);
        let declared = |item: &ItemData<'a>| {
            let ty = self.types.ty(item.node.field("type"), &self.types.abstract_scope(item));
            (ty, item.node.kind, item.node.is_mut())
        };
        let (first, all) = (
            declared(item),
            Vec::from_iter(definitions.iter().map(|it| declared(&self.items[*it]))),
        );
        let is_const = all.iter().all(|it| it.1 == Syntax::ConstItem);
        if is_const {
            // Each use makes a new value.
            all.iter().for_each(|(ty, ..)| self.call_implicit(ty, &["Drop"], node));
        }
        if all.iter().any(|other| *other != first) {
            let agreed = all.into_iter().map(|it| it.0).filter(|ty| !ty.is_abstract());
            let agreed = agreed.reduce(|one, other| shared_part(&one, &other));
            return match is_const {
                true => Val::unknown(agreed.unwrap_or_else(Ty::unknown)),
                false => {
                    self.opaque(format!("uses {}, which differs between builds", item.name()), node)
                }
            };
        }
        let ty = first.0;
        if is_const && ty.is_int() {
            return self.integer_constant(definitions, ty);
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

    fn integer_constant(&mut self, definitions: &[NamedId], ty: Ty) -> Val<'a> {
        let (id, item) = (definitions[0], &self.items[definitions[0]]);
        let owners = definitions.iter().filter_map(|it| self.items.owner_of(&self.items[*it]));
        let owners = Vec::from_iter(owners.map(|it| it.node));
        let is_of_trait = owners.iter().any(|it| it.kind == Syntax::TraitItem);
        let value = item.node.field("value").filter(|_| definitions.len() == 1 && !is_of_trait);
        if let Some(known) = value.and_then(|it| self.evaluate(it, self.types.abstract_scope(item)))
        {
            return Val::Computed(Expr::Int(known), ty);
        }
        // `Self::N` is another number for each type that `Self` may be.
        if is_of_trait
            || owners.len() > 1
            || owners.iter().any(|it| generic_names(it).next().is_some())
        {
            return Val::unknown(ty);
        }
        let name = format!("{}#{}", item.name(), id.0);
        Val::Computed(Expr::Pure(name.into(), ty.value_type(), Vec::new()), ty)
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

/// What two types have in common: `&[_]` for `&[i32]` and `&[i64]`.
fn shared_part(one: &Ty, other: &Ty) -> Ty {
    if one.kind != other.kind || one.args.len() != other.args.len() {
        return Ty::unknown();
    }
    Ty::new(one.kind.clone(), one.args.iter().zip(&*other.args).map(|(a, b)| shared_part(a, b)))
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
