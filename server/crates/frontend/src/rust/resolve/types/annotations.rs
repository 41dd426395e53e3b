//! Turns the types that the text spells out into [`Ty`].

use std::cell::Cell;
use std::rc::Rc;

use super::TypeResolver;
use super::infer::same_head;
use super::ty::{InferKind, TraitBounds, Ty, TyKind};
use crate::rust::resolve::items::{Def, ItemData, ModuleId, OwnerId, TraitId};
use crate::rust::syntax::{Ast, Syntax, bounds_on, generic_names};

/// Bounds the expansion of aliases and supertraits, which half-typed code can make circular.
const MAX_EXPANSIONS: u8 = 8;
/// The aliases that one alias may stand for, at all depths together.
const MAX_ALIASES: u32 = 256;

/// What the names in a type mean.
#[derive(Clone, Default)]
pub struct TypeScope<'a> {
    pub module: ModuleId,
    /// `Self` and the generic parameters.
    pub generics: Vec<(&'a str, Ty)>,
    expansions: u8,
    /// Counts those within the outermost alias that is being expanded.
    aliases: Option<Rc<Cell<u32>>>,
}

impl<'a> TypeScope<'a> {
    pub fn of(module: ModuleId) -> Self {
        Self { module, ..Self::default() }
    }

    pub fn generic(&self, name: &str) -> Option<Ty> {
        self.generics.iter().rev().find(|(bound, _)| *bound == name).map(|(_, ty)| ty.clone())
    }

    pub(super) fn inside(&self, item: &ItemData<'a>, args: &[Ty]) -> Option<Self> {
        let args = args.iter().cloned().chain(std::iter::repeat(Ty::unknown()));
        let generics = generic_names(item.node).zip(args).collect();
        let expansions = self.expansions + 1;
        let (module, aliases) = (item.module, self.aliases.clone());
        (expansions <= MAX_EXPANSIONS).then_some(Self { module, generics, expansions, aliases })
    }
}

impl<'a> TypeResolver<'a> {
    pub fn ty(&self, node: Option<&'a Ast>, scope: &TypeScope<'a>) -> Ty {
        let Some(node) = node else { return Ty::unknown() };
        let of = |field| self.ty(node.field(field), scope);
        match node.kind {
            Syntax::ReferenceType => of("type").reference(node.is_mut()),
            Syntax::PointerType => TyKind::RawPointer.into(),
            Syntax::NeverType => TyKind::Never.into(),
            Syntax::UnitType => Ty::unit(),
            Syntax::TupleType if !node.has_token(",") => self.ty(node.first(), scope),
            Syntax::TupleType => Ty::tuple(node.parts().map(|n| self.ty(Some(n), scope))),
            Syntax::ArrayType => {
                let length = node.field("length").map(|length| self.length(length, scope, 0));
                Ty::new(length.map_or(TyKind::Slice, TyKind::Array), [of("element")])
            }
            Syntax::AbstractType
            | Syntax::DynamicType
            | Syntax::BoundedType
            | Syntax::FunctionType => self.bounded(&node.summary(), &[node], scope),
            Syntax::BracketedType => self.ty(node.first(), scope),
            Syntax::QualifiedType => of("type"),
            _ if node.text() == "_" => TyKind::Infer(node.key() as u64, InferKind::Any).into(),
            _ => self.path_type(node, scope),
        }
    }

    fn path_type(&self, node: &'a Ast, scope: &TypeScope<'a>) -> Ty {
        let path = node.segments();
        let args = node.list("type_arguments").filter(|arg| arg.kind != Syntax::TypeBinding);
        let args: Vec<Ty> = args.map(|arg| self.ty(Some(arg), scope)).collect();
        match (path.first().and_then(|first| scope.generic(first)), &path[..]) {
            (Some(ty), [_]) => return ty,
            (Some(ty), [_, name]) => return self.associated_type(&ty, name, scope),
            _ => {}
        }
        let defs = self.items.resolve(scope.module, &path);
        let primitive = path.last().and_then(|name| Ty::primitive(name));
        if primitive.is_none() && defs.contains(&Def::Unseen) {
            return Ty::unknown();
        }
        let mut found = defs.into_iter();
        let Some(first) = found.find_map(|def| self.def_type(&def, &args, scope)) else {
            let glob = || self.items.foreign_glob(scope.module);
            let foreign = || Some(Ty::foreign(&format!("{}::{}", glob()?, path.join("::"))));
            return primitive.or_else(foreign).unwrap_or_else(Ty::unknown);
        };
        let mut others = found.filter_map(|def| self.def_type(&def, &args, scope));
        match others.find(|other| *other != first) {
            _ if matches!(first.kind, TyKind::Foreign(_)) => primitive.unwrap_or(first),
            None => first,
            // Which one counts depends on `cfg`.
            Some(other) if first.is_float() && other.is_float() => {
                TyKind::Infer(0, InferKind::Float).into()
            }
            Some(_) => Ty::unknown(),
        }
    }

    fn def_type(&self, def: &Def, args: &[Ty], scope: &TypeScope<'a>) -> Option<Ty> {
        match def {
            // `io::Result<T>` leads to this model too.
            Def::Adt(id) if args.len() == 1 && self.items.library_name(*id) == Some("Result") => {
                let value = args[0].clone();
                Some(Ty::new(TyKind::Adt(*id), [value, self.library_type("Error", [])]))
            }
            Def::Adt(id) => {
                let count = generic_names(self.items[*id].node).count();
                let args = args.iter().cloned().chain(std::iter::repeat(Ty::unknown()));
                Some(Ty::new(TyKind::Adt(*id), args.take(count)))
            }
            Def::Named(id) if self.items[*id].node.kind == Syntax::TypeItem => {
                let alias = &self.items[*id];
                let mut inner = scope.inside(alias, args)?;
                let aliases = inner.aliases.get_or_insert_default();
                if aliases.replace(aliases.get() + 1) >= MAX_ALIASES {
                    return Some(Ty::unknown());
                }
                Some(self.ty(alias.node.field("type"), &inner))
            }
            Def::Foreign(path) => {
                Some(Ty::new(TyKind::Foreign(path.as_str().into()), args.to_vec()))
            }
            _ => None,
        }
    }

    fn associated_type(&self, of: &Ty, name: &str, scope: &TypeScope<'a>) -> Ty {
        let candidates = self.items.associated(name).iter().map(|id| &self.items[*id]);
        let mut found = candidates.filter_map(|item| {
            let owner = &self.items[item.owner?];
            let mut inner = scope.inside(owner, &of.args)?;
            let own = self.ty(owner.node.field("type"), &inner);
            inner.generics.push(("Self", of.clone()));
            same_head(&own, of).then(|| self.ty(item.node.field("type"), &inner))
        });
        let first = found.next().unwrap_or_else(Ty::unknown);
        if found.all(|other| other == first) { first } else { Ty::unknown() }
    }

    /// A type about which nothing is known but the traits that it has.
    fn bounded(&self, name: &str, traits: &[&'a Ast], scope: &TypeScope<'a>) -> Ty {
        let mut bounds = TraitBounds { name: name.into(), ..TraitBounds::default() };
        traits.iter().for_each(|node| self.add_bound(node, scope, &mut bounds));
        TyKind::Abstract(Rc::new(bounds)).into()
    }

    fn add_bound(&self, node: &'a Ast, scope: &TypeScope<'a>, bounds: &mut TraitBounds) {
        match node.kind {
            Syntax::AbstractType
            | Syntax::DynamicType
            | Syntax::BoundedType
            | Syntax::HigherRankedTraitBound => {
                node.parts().for_each(|part| self.add_bound(part, scope, bounds));
            }
            Syntax::FunctionType => {
                let result = self.result_type(node, scope);
                let parameters = node.list("parameters").map(|n| self.ty(Some(n), scope));
                bounds.signature = Some(parameters.chain([result]).collect());
                match node.field("trait") {
                    Some(name) => bounds.names.push(name.text().into()),
                    None => bounds.names.extend(["Fn", "Send", "Sync"].map(String::from)),
                }
            }
            _ => {
                let path = node.segments();
                let item = node.list("type_arguments").find(|n| n.field_text("name") == "Item");
                let item = item.map(|item| self.ty(item.field("type"), scope));
                for found in self.items.resolve_trait(scope.module, &path) {
                    match found {
                        TraitId::Own(id) => self.add_trait(id, scope, bounds),
                        TraitId::Library(name) => bounds.names.push(name),
                    }
                }
                if item.is_some() && bounds.names.iter().any(|name| name.ends_with("Iterator")) {
                    bounds.item = item;
                }
            }
        }
    }

    fn add_trait(&self, id: OwnerId, scope: &TypeScope<'a>, bounds: &mut TraitBounds) {
        bounds.traits.push(id);
        if let Some(inner) = scope.inside(&self.items[id], &[]) {
            self.items[id].node.list("bounds").for_each(|n| self.add_bound(n, &inner, bounds));
        }
    }

    pub fn result_type(&self, function: &'a Ast, scope: &TypeScope<'a>) -> Ty {
        function.field("return_type").map_or_else(Ty::unit, |node| self.ty(Some(node), scope))
    }

    pub fn parameter_type(&self, parameter: &'a Ast, scope: &TypeScope<'a>) -> Ty {
        let own = || scope.generic("Self").unwrap_or_else(Ty::unknown);
        match (parameter.kind, parameter.has_token("&")) {
            (Syntax::SelfParameter, true) => own().reference(parameter.is_mut()),
            (Syntax::SelfParameter, false) => own(),
            _ => self.ty(parameter.field("type"), scope),
        }
    }

    /// The scope inside an item, where `generic` gives the type of each parameter by its declarer.
    pub fn scope_of(
        &self,
        item: &ItemData<'a>,
        generic: &mut dyn FnMut(&'a Ast, &'a str, &TypeScope<'a>) -> Ty,
    ) -> TypeScope<'a> {
        let mut scope = match item.owner {
            Some(owner) => self.scope_of(&self.items[owner], generic),
            None => TypeScope::of(item.module),
        };
        for name in generic_names(item.node) {
            let ty = generic(item.node, name, &scope);
            scope.generics.push((name, ty));
        }
        let own = match item.node.kind {
            Syntax::ImplItem => self.ty(item.node.field("type"), &scope),
            Syntax::TraitItem => generic(item.node, "Self", &scope),
            _ => return scope,
        };
        scope.generics.push(("Self", own));
        scope
    }

    /// The scope in which a function's own text is read.
    pub fn abstract_scope(&self, function: &ItemData<'a>) -> TypeScope<'a> {
        self.scope_of(function, &mut |declarer, name, scope| {
            let mut traits = bounds_on(declarer, name);
            traits.extend(bounds_on(function.node, name));
            traits.extend(declarer.field("name").filter(|_| name == "Self"));
            self.bounded(name, &traits, scope)
        })
    }
}
