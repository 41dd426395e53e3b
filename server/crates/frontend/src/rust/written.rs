//! Turns the types that the text spells out into [`Ty`].

use std::cell::Cell;
use std::rc::Rc;

use super::infer::same_head;
use super::items::{AdtId, Def, Item, Items, ModuleId, OwnerId};
use super::syntax::Node;
use super::types::{Bounds, Class, Kind, Ty};

/// Bounds the expansion of aliases and supertraits, which half-typed code can make circular.
const MAX_EXPANSIONS: u8 = 8;
/// The aliases that one alias may stand for, at all depths together.
const MAX_ALIASES: u32 = 256;

/// What the names in a type mean.
#[derive(Clone)]
pub(super) struct Scope<'a> {
    pub module: ModuleId,
    /// `Self` and the generic parameters.
    pub generics: Vec<(&'a str, Ty)>,
    expansions: u8,
    /// Counts those within the outermost alias that is being expanded.
    aliases: Option<Rc<Cell<u32>>>,
}

impl<'a> Scope<'a> {
    pub fn of(module: ModuleId) -> Self {
        Self { module, generics: Vec::new(), expansions: 0, aliases: None }
    }

    pub fn generic(&self, name: &str) -> Option<Ty> {
        self.generics.iter().rev().find(|(bound, _)| *bound == name).map(|(_, ty)| ty.clone())
    }

    fn inside(&self, item: &Item<'a>, args: &[Ty]) -> Option<Self> {
        let args = args.iter().cloned().chain(std::iter::repeat(Ty::unknown()));
        let generics = generic_names(item.node).zip(args).collect();
        let expansions = self.expansions + 1;
        (expansions <= MAX_EXPANSIONS).then_some(Self {
            module: item.module,
            generics,
            expansions,
            aliases: self.aliases.clone(),
        })
    }
}

pub(super) fn generic_names(item: &Node) -> impl Iterator<Item = &str> {
    let parameters = item.list("type_parameters").filter(|node| node.kind != "lifetime_parameter");
    parameters.map(|node| node.field_text("name"))
}

/// The traits that an item asks of one of its generic parameters.
pub(super) fn bounds_on<'a>(item: &'a Node, name: &str) -> Vec<&'a Node> {
    let declared = item.list("type_parameters").filter(|node| node.field_text("name") == name);
    let predicates = item.child("where_clause").into_iter().flat_map(Node::parts);
    let predicates = predicates.filter(|node| node.field_text("left") == name);
    declared.chain(predicates).flat_map(|node| node.list("bounds")).collect()
}

impl<'a> Items<'a> {
    pub fn ty(&self, node: Option<&'a Node>, scope: &Scope<'a>) -> Ty {
        let Some(node) = node else { return Ty::unknown() };
        let of = |field| self.ty(node.field(field), scope);
        match node.kind {
            "reference_type" => of("type").reference(node.has("mutable_specifier")),
            "pointer_type" => Kind::RawPointer.into(),
            "never_type" => Kind::Never.into(),
            "unit_type" => Ty::unit(),
            "tuple_type" if !node.has(",") => self.ty(node.first(), scope),
            "tuple_type" => Ty::new(Kind::Tuple, node.parts().map(|n| self.ty(Some(n), scope))),
            "array_type" => {
                let length = node.field("length").map(|length| length.text().parse().ok());
                Ty::new(length.map_or(Kind::Slice, Kind::Array), [of("element")])
            }
            "abstract_type" | "dynamic_type" | "bounded_type" | "function_type" => {
                self.bounded(&node.summary(), &[node], scope)
            }
            "bracketed_type" => self.ty(node.first(), scope),
            "qualified_type" => of("type"),
            _ if node.text() == "_" => Kind::Infer(node.key() as u64, Class::Any).into(),
            _ => self.path_type(node, scope),
        }
    }

    fn path_type(&self, node: &'a Node, scope: &Scope<'a>) -> Ty {
        let path = node.segments();
        let args = node.list("type_arguments").filter(|arg| arg.kind != "type_binding");
        let args: Vec<Ty> = args.map(|arg| self.ty(Some(arg), scope)).collect();
        match (path.first().and_then(|first| scope.generic(first)), &path[..]) {
            (Some(ty), [_]) => return ty,
            (Some(ty), [_, name]) => return self.associated_type(&ty, name, scope),
            _ => {}
        }
        let mut found = self.resolve(scope.module, &path).into_iter();
        let primitive = path.last().and_then(|name| Ty::primitive(name));
        let Some(first) = found.find_map(|def| self.def_type(&def, &args, scope)) else {
            let glob = || self.foreign_glob(scope.module);
            let foreign =
                || Some(Kind::Foreign(format!("{}::{}", glob()?, path.join("::")).into()));
            return primitive.unwrap_or_else(|| foreign().unwrap_or(Kind::Unknown).into());
        };
        let mut others = found.filter_map(|def| self.def_type(&def, &args, scope));
        match others.find(|other| *other != first) {
            _ if matches!(first.kind, Kind::Foreign(_)) => primitive.unwrap_or(first),
            None => first,
            // Which one counts depends on `cfg`.
            Some(other) if first.is_float() && other.is_float() => {
                Kind::Infer(0, Class::Float).into()
            }
            Some(other) if first.is_int() && other.is_int() => {
                Kind::Infer(node.key() as u64, Class::Int).into()
            }
            Some(_) => Ty::unknown(),
        }
    }

    fn def_type(&self, def: &Def, args: &[Ty], scope: &Scope<'a>) -> Option<Ty> {
        match def {
            Def::Adt(id) => {
                let count = generic_names(self.adts[*id].node).count();
                let args = args.iter().cloned().chain(std::iter::repeat(Ty::unknown()));
                Some(Ty::new(Kind::Adt(*id), args.take(count)))
            }
            Def::Named(id) if self.named[*id].node.kind == "type_item" => {
                let alias = &self.named[*id];
                let mut inner = scope.inside(alias, args)?;
                let aliases = inner.aliases.get_or_insert_default();
                if aliases.replace(aliases.get() + 1) >= MAX_ALIASES {
                    return Some(Ty::unknown());
                }
                Some(self.ty(alias.node.field("type"), &inner))
            }
            Def::Foreign(path) => Some(Ty::new(Kind::Foreign(path.as_str().into()), args.to_vec())),
            _ => None,
        }
    }

    fn associated_type(&self, of: &Ty, name: &str, scope: &Scope<'a>) -> Ty {
        let candidates = self.associated.get(name).into_iter().flatten().map(|id| &self.named[*id]);
        let mut found = candidates.filter_map(|item| {
            let owner = &self.owners[item.owner?];
            let mut inner = scope.inside(owner, &of.args)?;
            let own = self.ty(owner.node.field("type"), &inner);
            inner.generics.push(("Self", of.clone()));
            same_head(&own, of).then(|| self.ty(item.node.field("type"), &inner))
        });
        let first = found.next().unwrap_or_else(Ty::unknown);
        if found.all(|other| other == first) { first } else { Ty::unknown() }
    }

    /// A type about which nothing is known but the traits that it has.
    pub fn bounded(&self, name: &str, traits: &[&'a Node], scope: &Scope<'a>) -> Ty {
        let mut bounds = Bounds { name: name.into(), ..Bounds::default() };
        traits.iter().for_each(|node| self.add_bound(node, scope, &mut bounds));
        Kind::Abstract(Rc::new(bounds)).into()
    }

    fn add_bound(&self, node: &'a Node, scope: &Scope<'a>, bounds: &mut Bounds) {
        match node.kind {
            "abstract_type" | "dynamic_type" | "bounded_type" | "higher_ranked_trait_bound" => {
                node.parts().for_each(|part| self.add_bound(part, scope, bounds));
            }
            "function_type" => {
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
                bounds.names.extend(path.last().map(|name| name.to_string()));
                let item = node.list("type_arguments").find(|n| n.field_text("name") == "Item");
                item.inspect(|item| bounds.item = Some(self.ty(item.field("type"), scope)));
                for def in self.resolve(scope.module, &path) {
                    if let Def::Trait(id) = def {
                        self.add_trait(id, scope, bounds);
                    }
                }
            }
        }
    }

    fn add_trait(&self, id: OwnerId, scope: &Scope<'a>, bounds: &mut Bounds) {
        bounds.traits.push(id);
        if let Some(inner) = scope.inside(&self.owners[id], &[]) {
            self.owners[id].node.list("bounds").for_each(|n| self.add_bound(n, &inner, bounds));
        }
    }

    pub fn result_type(&self, function: &'a Node, scope: &Scope<'a>) -> Ty {
        function.field("return_type").map_or_else(Ty::unit, |node| self.ty(Some(node), scope))
    }

    /// The scope inside an item, where `generic` gives the type of each parameter by its declarer.
    pub fn scope_of(
        &self,
        item: &Item<'a>,
        generic: &mut dyn FnMut(&'a Node, &'a str, &Scope<'a>) -> Ty,
    ) -> Scope<'a> {
        let mut scope = match item.owner {
            Some(owner) => self.scope_of(&self.owners[owner], generic),
            None => Scope::of(item.module),
        };
        for name in generic_names(item.node) {
            let ty = generic(item.node, name, &scope);
            scope.generics.push((name, ty));
        }
        let own = match item.node.kind {
            "impl_item" => self.ty(item.node.field("type"), &scope),
            "trait_item" => generic(item.node, "Self", &scope),
            _ => return scope,
        };
        scope.generics.push(("Self", own));
        scope
    }

    /// The scope in which a function's own text is read.
    pub fn abstract_scope(&self, function: &Item<'a>) -> Scope<'a> {
        self.scope_of(function, &mut |declarer, name, scope| {
            let mut traits = bounds_on(declarer, name);
            traits.extend(bounds_on(function.node, name));
            traits.extend(declarer.field("name").filter(|_| name == "Self"));
            self.bounded(name, &traits, scope)
        })
    }

    /// The type that an `impl` is for, with its parameters unknown.
    pub fn self_type(&self, owner: OwnerId) -> Ty {
        let find =
            || self.scope_of(&self.owners[owner], &mut |_, _, _| Ty::unknown()).generic("Self");
        let mut known = self.self_types.borrow_mut();
        known.entry(owner).or_insert_with(|| find().unwrap_or_else(Ty::unknown)).clone()
    }

    /// The names and types of the fields of a struct, or of one variant of an enum.
    pub fn fields(&self, adt: AdtId, variant: Option<usize>, args: &[Ty]) -> Vec<(String, Ty)> {
        let item = &self.adts[adt];
        let Some(mut scope) = Scope::of(item.module).inside(item, args) else { return Vec::new() };
        scope.generics.push(("Self", Ty::new(Kind::Adt(adt), args.to_vec())));
        let holder = variant.map_or(Some(item.node), |index| item.node.list("body").nth(index));
        let fields = holder.into_iter().flat_map(|holder| holder.list("body")).enumerate();
        fields
            .filter(|(_, node)| node.kind != "enum_variant")
            .map(|(index, node)| match node.kind {
                "field_declaration" => {
                    (node.field_text("name").into(), self.ty(node.field("type"), &scope))
                }
                _ => (index.to_string(), self.ty(Some(node), &scope)),
            })
            .collect()
    }

    /// Visits a type and each type that a value of it can hold, until `visit` returns false for one.
    pub fn walk_type(&self, ty: &Ty, seen: &mut Vec<Ty>, visit: &mut dyn FnMut(&Ty) -> bool) {
        if seen.contains(ty) || seen.len() > 200 || !visit(ty) {
            return;
        }
        seen.push(ty.clone());
        ty.args.iter().for_each(|arg| self.walk_type(arg, seen, visit));
        if let Kind::Adt(adt) = ty.kind {
            let variants = self.adts[adt].node.list("body").filter(|n| n.kind == "enum_variant");
            for variant in (0..variants.count()).map(Some).chain([None]) {
                for (_, field) in self.fields(adt, variant, &ty.args) {
                    self.walk_type(&field, seen, visit);
                }
            }
        }
    }

    /// The name of a primitive or modelled type, without its arguments.
    pub fn standard_name(&self, ty: &Ty) -> Option<&'a str> {
        match ty.kind {
            Kind::Int(name) | Kind::Float(name) => Some(name),
            Kind::Adt(adt) => self.library_name(adt),
            _ => None,
        }
    }

    pub fn library_type(&self, name: &'a str, args: impl IntoIterator<Item = Ty>) -> Ty {
        match self.resolve(super::items::LIBRARY, &[name]).first() {
            Some(Def::Adt(adt)) => Ty::new(Kind::Adt(*adt), args),
            _ => Ty::unknown(),
        }
    }

    /// Whether a modelled type is marked with the attribute.
    pub fn is_marked(&self, ty: &Ty, attribute: &str) -> bool {
        matches!(ty.kind, Kind::Adt(adt)
            if self.library_name(adt).is_some() && self.adts[adt].attribute(attribute).is_some())
    }
}
