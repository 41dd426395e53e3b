//! Templates, instantiated on demand. Packs, and specialisations of a function, make one unknown.
//!
//! An instance is the template's syntax read again, in a scope that binds each parameter:
//!
//! ```cpp
//! template <class T, int N = 2> T first(const T *items);
//! double a[8];  first(a);
//! ```
//!
//! 1. The declaration is read once with placeholders, which gives the pattern `const T *`.
//! 2. The call unifies that pattern with the argument's type `double *`, so `T` is `double`.
//! 3. `N` was neither given nor deduced, and takes its default.
//! 4. The signature is read again with `T = double, N = 2`. The result is kept under those
//!    arguments, so that the next such call gets the same function.

mod classes;
mod deduction;
mod specialisations;

use super::Resolver;
use super::scopes::{Entity, NameScopeId, ScopeKind};
use super::signatures::part_named;
use crate::c_family::syntax::{CNode, NodeKind::*};
use crate::c_family::types::{INT, Kind, Type};

pub use self::classes::ClassTemplate;

/// A template with more instances than this is taken to be computing with them.
const MAX_INSTANCES: usize = 64;

/// For each parameter of a template, its argument if that is known.
type TemplateBindings = Vec<Option<Type>>;

impl<'t> Resolver<'_, 't> {
    pub(super) fn template_declaration(&mut self, node: CNode<'t>) {
        let parameters = node.field("parameters").map(CNode::parts).unwrap_or_default();
        let Some(inner) = node.last_part() else { return };
        let Some(path) = name_in(inner) else { return };
        let (name, is_function) = (path.simple_name(), is_function(inner));
        let (outer, last) = self.template_qualifier(path);
        let home = match &outer {
            None if inner.is(FriendDeclaration) => self.namespace_around(self.current),
            None => self.current,
            Some(outer) if let Some(scope) = self.scope_of(outer) => scope,
            Some(_) => {
                self.specialised_in_std.insert(last.simple_name().into());
                return;
            }
        };
        let is_plain = !parameters.is_empty()
            && !parameters.iter().any(|it| it.is_variadic())
            && !inner.is(TemplateDeclaration);
        if let Some(owner) = last.field("scope") {
            // A member of a class template.
            let member = is_general(owner, &parameters).then_some((parameters, inner));
            self.add_outside_member(home, &owner.simple_name(), member);
        } else if self[home].prefix == "std::" {
            self.specialised_in_std.insert(name.into());
        } else if let Some(list) = last.field("arguments") {
            let is_understood = !self.has_constraints(inner)
                && self.specialise(home, &name, parameters, inner, list).is_some();
            if !is_understood && !inner.is(FriendDeclaration) {
                self.poison_in(home, &name);
            }
        } else if is_plain && is_function {
            let scope = self.with_placeholders(&parameters);
            self.in_scope(scope, |resolver| match inner.kind() {
                FriendDeclaration => resolver.friend(inner, Some(parameters)),
                _ => resolver.function_definition(inner, Some(parameters)),
            });
        } else if !is_plain || outer.is_some() || inner.field("declarator").is_some() {
            self.poison_in(home, &name);
        } else if inner.field("body").is_some() || inner.is(AliasDeclaration) {
            self.add_class_template(&name, parameters, inner);
        } else {
            // Code between here and its definition can name it.
            let position = self.position;
            self.scope_mut(home).since.entry(name.into()).or_insert(position);
        }
    }

    /// What qualifies a template's name, up to the first class template, and the rest from there.
    fn template_qualifier(&mut self, mut path: CNode<'t>) -> (Option<Entity>, CNode<'t>) {
        let mut outer = None;
        while let (QualifiedIdentifier, Some(name)) = (path.kind(), path.field("name")) {
            outer = Some(match path.field("scope") {
                Some(scope) if scope.is(TemplateType) => break,
                Some(scope) => self.resolve_in(outer, scope).entity,
                None => Entity::Namespace(NameScopeId::GLOBAL),
            });
            path = name;
        }
        (outer, path)
    }

    /// Poisons a name where it is declared, which may be an inline namespace within `home`.
    fn poison_in(&mut self, home: NameScopeId, name: &str) {
        let is_namespace = self[home].kind == ScopeKind::Namespace;
        for inner in self[home].imports.clone().into_iter().filter(|_| is_namespace) {
            if self[inner].names.contains_key(name) {
                self.poison(inner, name);
            }
        }
        self.poison(home, name);
    }

    /// The template around this declaration may reject arguments that fit its parameters: by a
    /// `requires`, a concept, or a type that does not exist for them.
    pub(super) fn has_constraints(&mut self, declaration: CNode<'t>) -> bool {
        let Some(head) = declaration.ancestors().find(|it| it.is(TemplateDeclaration)) else {
            return false;
        };
        let is_free = |parameter: CNode<'t>| match parameter.kind() {
            TypeParameterDeclaration => true,
            OptionalTypeParameterDeclaration => parameter
                .field("default_type")
                .is_some_and(|it| !it.is(DependentType) && !self.specifier(it).has_unknown()),
            ParameterDeclaration | OptionalParameterDeclaration => {
                self.base_type(parameter).is_integer()
            }
            _ => false,
        };
        part_named(Some(head), "requires_clause").is_some()
            || !head.field("parameters").into_iter().flat_map(CNode::parts).all(is_free)
    }

    /// A scope in which each parameter has its argument.
    fn bind_arguments(
        &mut self,
        outer: NameScopeId,
        parameters: &[CNode<'t>],
        arguments: &[Type],
    ) -> NameScopeId {
        let scope = self.new_scope(outer, ScopeKind::Block);
        for (parameter, argument) in parameters.iter().zip(arguments) {
            let entity = match argument.kind {
                Kind::Number(value) => {
                    let ty = self.base_type(*parameter);
                    Entity::Constant(value, if ty.is_integer() { ty } else { INT.into() })
                }
                _ => Entity::Type(argument.clone()),
            };
            if let Some(name) = parameter_name(*parameter) {
                self.bind_in(scope, &name.spelling(), entity);
            }
        }
        scope
    }

    fn with_placeholders(&mut self, parameters: &[CNode<'t>]) -> NameScopeId {
        let placeholders = (0..parameters.len()).map(|position| Kind::Parameter(position).into());
        self.bind_arguments(self.current, parameters, &Vec::from_iter(placeholders))
    }

    /// The arguments, with defaults for those that are missing.
    fn complete(
        &mut self,
        outer: NameScopeId,
        parameters: &[CNode<'t>],
        given: TemplateBindings,
    ) -> Option<Vec<Type>> {
        let mut arguments = Vec::new();
        for (position, parameter) in parameters.iter().enumerate() {
            let scope = self.bind_arguments(outer, parameters, &arguments);
            let argument = given.get(position).cloned().flatten();
            arguments.push(
                argument.or_else(|| self.in_scope(scope, |it| it.default_argument(*parameter)))?,
            );
        }
        (given.len() <= parameters.len()).then_some(arguments)
    }

    fn default_argument(&mut self, parameter: CNode<'t>) -> Option<Type> {
        Some(match parameter.field("default_type") {
            Some(ty) => self.specifier(ty),
            None => {
                Kind::Number(self.evaluator.constant_of(parameter.field("default_value")?)?).into()
            }
        })
    }

    pub fn template_arguments(&mut self, list: CNode<'t>) -> Vec<Type> {
        list.parts().into_iter().map(|node| self.template_argument(node)).collect()
    }

    /// The grammar takes any lone name for a type, though it may be a constant.
    fn template_argument(&mut self, node: CNode<'t>) -> Type {
        let name = match node.kind() {
            TypeDescriptor => node.field("type").filter(|_| node.named_child_count() == 1),
            _ => Some(node),
        };
        match name.filter(|name| name.is_name()).map(|name| self.resolve(name)) {
            Some(Entity::Constant(value, _) | Entity::Variable(_, _, Some(value))) => {
                Kind::Number(value).into()
            }
            Some(Entity::Type(ty)) => ty,
            _ if node.is(TypeDescriptor) => self.type_descriptor(node),
            _ if let Some(value) = self.evaluator.constant_of(node) => Kind::Number(value).into(),
            _ => self.unknown_type(node),
        }
    }

    pub(super) fn apply_template(&mut self, entity: Entity, list: CNode<'t>) -> Entity {
        let id = match &entity {
            Entity::Template(id) => *id,
            // Within a class template, its name alone means the instance.
            Entity::Type(Type { kind: Kind::Class(class), .. })
                if let Some((id, _)) = self[*class].instance_of =>
            {
                id
            }
            Entity::Library(name) => {
                let arguments = self.template_arguments(list);
                return self.library_type(name, &arguments).map_or(entity, Entity::Type);
            }
            Entity::Functions(_) | Entity::Foreign(_) => return entity,
            _ => return Entity::Unknown,
        };
        let given = self.template_arguments(list).into_iter().map(Some).collect();
        let ty = self.file.descend().ok().and_then(|_level| self.instantiate_class(id, given));
        ty.map_or(Entity::Unknown, Entity::Type)
    }
}

fn are_identical(a: &[Type], b: &[Type]) -> bool {
    a.len() == b.len() && a.iter().zip(b).all(|(a, b)| a.is_identical(b))
}

/// `Grid<T, N>`, and not `Grid<T, 2>`: it names the template itself, and no specialisation.
fn is_general(owner: CNode, parameters: &[CNode]) -> bool {
    let names = parameters.iter().map(|it| parameter_name(*it).map(CNode::bytes));
    let arguments = owner.field("arguments").into_iter().flat_map(CNode::parts);
    names.eq(arguments.map(|it| Some(it.bytes())))
}

fn parameter_name(parameter: CNode) -> Option<CNode> {
    parameter.field("name").or(parameter.field("declarator")).or(parameter.part(TypeIdentifier))
}

/// The name that a template declares, as it is written.
fn name_in(declaration: CNode) -> Option<CNode> {
    match declaration.kind() {
        TemplateDeclaration => name_in(declaration.last_part()?),
        FriendDeclaration => name_in(declaration.last_part().filter(|it| is_function(*it))?),
        _ => declaration.field("name").or(declaration.field("declarator"))?.declarators().last(),
    }
}

fn is_function(declaration: CNode) -> bool {
    let mut declarators = declaration.field("declarator").into_iter().flat_map(CNode::declarators);
    declaration.is(FriendDeclaration) || declarators.any(|it| it.is(FunctionDeclarator))
}
