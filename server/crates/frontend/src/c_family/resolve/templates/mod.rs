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
        let name = inner.field("name").or(inner.field("declarator"));
        let Some(name) = name.and_then(|name| name.declarators().last()) else { return };
        let (simple, current) = (name.simple_name(), self.current);
        let is_function =
            matches!(inner.kind(), FunctionDefinition | Declaration | FieldDeclaration);
        if let Some(owner) = name.field("scope").filter(|it| it.is(TemplateType) && is_function) {
            self.add_outside_member(&owner.simple_name(), parameters, inner);
        } else if let Some(list) = name.field("arguments") {
            if self.specialise(&simple, parameters, inner, list).is_none() {
                self.poison_template(&simple);
            }
        } else if parameters.is_empty() || parameters.iter().any(|it| it.is_variadic()) {
            self.poison(current, &simple);
        } else if is_function {
            let scope = self.with_placeholders(&parameters);
            self.in_scope(scope, |resolver| resolver.function_definition(inner, Some(parameters)));
        } else if inner.field("body").is_some() || inner.is(AliasDeclaration) {
            self.add_class_template(&simple, parameters, inner);
        }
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
            let name = parameter.field("name").or(parameter.field("declarator"));
            if let Some(name) = name.or(parameter.part(TypeIdentifier)) {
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
            Entity::Functions(_) => return entity,
            _ => return Entity::Unknown,
        };
        let given = self.template_arguments(list).into_iter().map(Some).collect();
        let ty = self.file.descend().ok().and_then(|_level| self.instantiate_class(id, given));
        ty.map_or(Entity::Unknown, Entity::Type)
    }
}
