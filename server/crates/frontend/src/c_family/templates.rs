//! Templates, instantiated on demand. Packs, and specialisations of a function, make one unknown.

use looplens_ir::{Function, Name};
use tree_sitter::Node;

use super::Lowerer;
use super::emit::Val;
use super::library::may_be_packed_bit;
use super::limits;
use super::scope::{Entity, ScopeId, ScopeKind};
use super::specialisations::Specialisation;
use super::syntax::Syntax;
use super::types::{AUTO, ClassId, DeclId, INT, Kind, TemplateId, Type};

/// A template with more instances than this is taken to be computing with them.
const MAX_INSTANCES: usize = 64;

/// The type that is deduced from a value. What a `vector<bool>` or its iterator gives is no `bool`:
/// a copy of it still reads and writes the vector.
pub(super) fn deducible(value: &Val) -> Type {
    if may_be_packed_bit(value) {
        Kind::Unknown("vector<bool>::reference".into()).into()
    } else {
        value.ty.clone()
    }
}

pub(super) struct ClassTemplate<'t> {
    name: Name,
    parameters: Vec<Node<'t>>,
    /// The class, or an alias.
    node: Node<'t>,
    scope: ScopeId,
    /// Each with the number of `members` that it has been given.
    instances: Vec<(Vec<Type>, ClassId, usize)>,
    /// Methods defined outside the class, with their own names for the parameters.
    members: Vec<(Vec<Node<'t>>, Node<'t>)>,
    specialisations: Vec<Specialisation<'t>>,
}

#[derive(Clone, Default)]
pub(super) struct FunctionTemplate<'t> {
    parameters: Vec<Node<'t>>,
    instances: Vec<(Vec<Type>, DeclId)>,
}

type Bindings = Vec<Option<Type>>;

impl<'t> Lowerer<'t> {
    /// A scope in which each parameter has its argument.
    fn bind_arguments(
        &mut self,
        outer: ScopeId,
        parameters: &[Node<'t>],
        arguments: &[Type],
    ) -> ScopeId {
        let scope = self.new_scope(Some(outer), ScopeKind::Block);
        for (parameter, argument) in parameters.iter().zip(arguments) {
            let name = parameter
                .field("name")
                .or(parameter.field("declarator"))
                .or(parameter.part("type_identifier"));
            let entity = match argument.kind {
                Kind::Number(value) => Entity::Constant(
                    value,
                    Some(self.base_type(*parameter)).filter(Type::is_integer).unwrap_or(INT.into()),
                ),
                _ => Entity::Type(argument.clone()),
            };
            name.into_iter().for_each(|name| {
                self.in_scope(scope, |lowerer| {
                    lowerer.bind(&lowerer.spelling(name), entity.clone())
                })
            });
        }
        scope
    }

    /// The arguments, with defaults for those that are missing.
    fn complete(
        &mut self,
        outer: ScopeId,
        parameters: &[Node<'t>],
        given: Bindings,
    ) -> Option<Vec<Type>> {
        let mut arguments = Vec::new();
        for (position, parameter) in parameters.iter().enumerate() {
            let scope = self.bind_arguments(outer, parameters, &arguments);
            arguments.push(
                match (
                    given.get(position).cloned().flatten(),
                    parameter.field("default_type"),
                    parameter.field("default_value"),
                ) {
                    (Some(argument), ..) => argument,
                    (_, Some(ty), _) => self.in_scope(scope, |lowerer| lowerer.specifier(ty)),
                    (.., value) => {
                        Kind::Number(self.in_scope(scope, |lowerer| lowerer.constant_of(value?))?)
                            .into()
                    }
                },
            );
        }
        (given.len() <= parameters.len()).then_some(arguments)
    }

    pub(super) fn template_declaration(&mut self, node: Node<'t>) {
        let parameters = node.field("parameters").map(Syntax::parts).unwrap_or_default();
        let Some(inner) = node.parts().pop() else { return };
        let mut name = inner.field("name").or(inner.field("declarator"));
        while let Some(next) = name.and_then(Syntax::inner_declarator) {
            name = Some(next);
        }
        let Some(name) = name else { return };
        let simple = self.simple_name(name);
        let is_function =
            matches!(inner.kind(), "function_definition" | "declaration" | "field_declaration");
        if let Some(owner) =
            name.field("scope").filter(|scope| scope.kind() == "template_type" && is_function)
        {
            match self.lookup(&self.simple_name(owner)) {
                Some(Entity::Template(id))
                    if parameters.len() == self.templates[id.0].parameters.len() =>
                {
                    self.templates[id.0].members.push((parameters, inner))
                }
                _ => self.poison_template(&self.simple_name(owner)),
            }
        } else if let Some(list) = name.field("arguments") {
            if self.specialise(&simple, parameters, inner, list).is_none() {
                self.poison_template(&simple);
            }
        } else if parameters.is_empty()
            || parameters.iter().any(|parameter| parameter.kind().starts_with("variadic"))
        {
            self.poison(self.current, &simple);
        } else if is_function {
            let scope = self.with_placeholders(&parameters);
            self.in_scope(scope, |lowerer| {
                lowerer.function_definition(
                    inner,
                    Some(FunctionTemplate { parameters, instances: Vec::new() }),
                )
            });
        } else if inner.field("body").is_some() || inner.kind() == "alias_declaration" {
            let name = format!("{}{simple}", self.scope(self.current).prefix).into();
            self.bind(&simple, Entity::Template(TemplateId(self.templates.len())));
            self.templates.push(ClassTemplate {
                name,
                parameters,
                node: inner,
                scope: self.current,
                instances: Vec::new(),
                members: Vec::new(),
                specialisations: Vec::new(),
            });
        }
    }

    fn with_placeholders(&mut self, parameters: &[Node<'t>]) -> ScopeId {
        let placeholders = (0..parameters.len()).map(|position| Kind::Parameter(position).into());
        self.bind_arguments(self.current, parameters, &Vec::from_iter(placeholders))
    }

    /// An alias may have named an instance before this came into sight.
    fn poison_template(&mut self, name: &str) {
        if let Some(Entity::Template(id)) = self.lookup(name) {
            for (_, class, _) in self.templates[id.0].instances.clone() {
                self.classes[class.0].is_known = false;
                let scope = self.scope_mut(self.classes[class.0].scope);
                scope.is_uncertain = true;
                scope.names.clear();
            }
        }
        self.poison(self.current, name);
    }

    /// `None` if it is not understood, or comes after an instance that it is for.
    fn specialise(
        &mut self,
        name: &str,
        parameters: Vec<Node<'t>>,
        node: Node<'t>,
        list: Node<'t>,
    ) -> Option<()> {
        let Entity::Template(id) = self.lookup(name)? else { return None };
        let scope = self.with_placeholders(&parameters);
        let patterns = self.in_scope(scope, |lowerer| lowerer.template_arguments(list));
        let new = Specialisation { parameters, patterns, node, scope: self.current };
        let template = &mut self.templates[id.0];
        let is_usable = node.kind() == template.node.kind()
            && node.field("body").is_some()
            && new.patterns.len() == template.parameters.len()
            && new.is_understood()
            && template.instances.iter().all(|(arguments, ..)| new.fit(arguments).is_none());
        is_usable.then(|| template.specialisations.push(new))
    }

    pub(super) fn template_arguments(&mut self, list: Node<'t>) -> Vec<Type> {
        let argument = |node: Node<'t>| {
            let name = if node.kind() == "type_descriptor" {
                node.field("type").filter(|_| node.named_child_count() == 1)
            } else {
                Some(node)
            };
            match name
                .filter(|name| name.kind().ends_with("identifier"))
                .map(|name| self.resolve(name))
            {
                Some(Entity::Constant(value, _) | Entity::Variable(_, _, Some(value))) => {
                    Kind::Number(value).into()
                }
                Some(Entity::Type(ty)) => ty,
                _ if node.kind() == "type_descriptor" => self.type_descriptor(node),
                _ => self
                    .constant_of(node)
                    .map_or_else(|| Kind::Unknown(self.display(node)), Kind::Number)
                    .into(),
            }
        };
        list.parts().into_iter().map(argument).collect()
    }

    pub(super) fn apply_template(&mut self, entity: Entity, list: Node<'t>) -> Entity {
        let id = match &entity {
            Entity::Template(id) => *id,
            // Within a class template, its name alone means the instance.
            Entity::Type(Type { kind: Kind::Class(class), .. })
                if let Some((id, _)) = self.classes[class.0].instance_of =>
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
        self.deeper(|lowerer| Ok(lowerer.instantiate_class(id, given)))
            .ok()
            .flatten()
            .map_or(Entity::Unknown, Entity::Type)
    }

    fn instantiate_class(&mut self, id: TemplateId, given: Bindings) -> Option<Type> {
        let ClassTemplate { name, parameters, node, scope, .. } = &self.templates[id.0];
        let (name, parameters, node, outer) = (name.clone(), parameters.clone(), *node, *scope);
        let arguments = self.complete(outer, &parameters, given)?;
        if let Some((_, class, _)) =
            self.templates[id.0].instances.iter().find(|(known, ..)| *known == arguments)
        {
            return Some(Kind::Class(*class).into());
        }
        let scope = self.bind_arguments(outer, &parameters, &arguments);
        if let Some(aliased) = node.field("type") {
            return Some(self.in_scope(scope, |lowerer| lowerer.type_descriptor(aliased)));
        }
        if arguments.iter().any(Type::is_deduced) {
            return Some(Kind::Pattern(id, arguments).into());
        }
        (self.templates[id.0].instances.len() < MAX_INSTANCES).then_some(())?;
        let all = self.templates[id.0].specialisations.clone();
        let is_unknown = |ty: &Type| ty.contains(&|kind| matches!(kind, Kind::Unknown(_)));
        let fitting = Vec::from_iter(all.iter().filter_map(|it| Some((it, it.fit(&arguments)?))));
        let (node, scope) = match &fitting[..] {
            _ if !all.is_empty() && arguments.iter().any(is_unknown) => return None,
            [] => (node, scope),
            [(only, own)] => (only.node, self.bind_arguments(only.scope, &only.parameters, own)),
            _ => return None,
        };
        let keys: Vec<Name> = arguments.iter().map(|argument| self.key(argument)).collect();
        let name = Some(format!("{name}<{}>", keys.join(", ")));
        let name = name.filter(|name| !limits::is_oversized_name(name))?;
        let class = self.in_scope(scope, |lowerer| lowerer.new_class(name.into()));
        self.classes[class.0].instance_of = Some((id, arguments.clone()));
        self.templates[id.0].instances.push((arguments, class, 0));
        self.in_scope(scope, |lowerer| lowerer.define_class(class, node));
        Some(Kind::Class(class).into())
    }

    /// Gives each instance of a class template the methods that are defined outside it.
    pub(super) fn attach_template_members(&mut self) {
        for id in 0..self.templates.len() {
            for instance in 0..self.templates[id].instances.len() {
                let ClassTemplate { instances, members, scope, specialisations, .. } =
                    &mut self.templates[id];
                let (arguments, class, attached) = &mut instances[instance];
                if specialisations.iter().any(|it| it.fit(arguments).is_some()) {
                    continue;
                }
                let new = members[std::mem::replace(attached, members.len())..].to_vec();
                let (arguments, class, outer) = (arguments.clone(), *class, *scope);
                for (parameters, definition) in
                    new.iter().filter(|(_, definition)| definition.kind() == "function_definition")
                {
                    let scope = self.bind_arguments(outer, parameters, &arguments);
                    self.in_scope(scope, |lowerer| lowerer.function_definition(*definition, None));
                }
                let is_waiting = |decl: &usize| {
                    self.decls[*decl].receiver == Some(class) && self.decls[*decl].is_wanted
                };
                let waiting: Vec<_> = (0..self.decls.len())
                    .take_while(|_| !new.is_empty())
                    .filter(is_waiting)
                    .map(DeclId)
                    .collect();
                self.queue.extend(waiting);
            }
        }
    }

    fn unify(&self, pattern: &Type, actual: &Type, bindings: &mut Bindings) -> Option<()> {
        match (&pattern.kind, &actual.kind) {
            (Kind::Parameter(position), _) => {
                let slot = bindings.get_mut(if pattern.kind == AUTO { 0 } else { *position })?;
                let deduced =
                    Type { is_const: actual.is_const && !pattern.is_const, ..actual.clone() };
                (slot.get_or_insert(deduced).kind == actual.kind).then_some(())
            }
            _ if !pattern.is_deduced() => Some(()),
            (Kind::Pointer(p), Kind::Pointer(a))
            | (Kind::Vector(p), Kind::Vector(a))
            | (Kind::Smart(p), Kind::Smart(a)) => self.unify(p, a, bindings),
            (Kind::Array(p, _), Kind::Array(a, _))
            | (Kind::StdArray(p, _), Kind::StdArray(a, _)) => self.unify(p, a, bindings),
            (Kind::Pattern(id, patterns), Kind::Class(class)) => {
                let (_, arguments) = self.classes[class.0]
                    .instance_of
                    .as_ref()
                    .filter(|(template, _)| template == id)?;
                patterns
                    .iter()
                    .zip(arguments)
                    .try_for_each(|(pattern, argument)| self.unify(pattern, argument, bindings))
            }
            _ => None,
        }
    }

    fn deduce(&self, parameter: &Type, argument: &Type, bindings: &mut Bindings) -> Option<()> {
        self.unify(
            parameter.referent(),
            &if parameter.is_reference() { argument.clone() } else { argument.decayed() },
            bindings,
        )
    }

    /// The type that `auto`, `const auto &` or `auto *` takes from a value.
    pub(super) fn deduce_auto(&self, written: &Type, value: &Val) -> Option<Type> {
        let value = &if written.is_reference() { value.ty.clone() } else { deducible(value) };
        self.deduce(written, value, &mut vec![None])?;
        let constant = |ty: Type, is_const: bool| Type { is_const: is_const || ty.is_const, ..ty };
        Some(if written.is_reference() {
            constant(value.clone(), written.referent().is_const).reference()
        } else {
            constant(value.decayed(), written.is_const)
        })
    }

    /// The function that a template gives for these arguments.
    pub(super) fn instantiate(
        &mut self,
        id: DeclId,
        explicit: &[Type],
        arguments: &[Val],
    ) -> Option<DeclId> {
        let decl = self.decls[id.0].clone();
        let Some(template) = &decl.template else { return Some(id) };
        let mut bindings: Bindings = (0..template.parameters.len())
            .map(|position| explicit.get(position).cloned())
            .collect();
        let mut autos = Vec::new();
        for (parameter, argument) in decl.parameters.iter().zip(arguments) {
            if parameter.ty.contains(&|kind| *kind == AUTO) {
                autos.push(self.deduce_auto(&parameter.ty, argument)?);
            } else if parameter.ty.contains(
                &|kind| matches!(kind, Kind::Parameter(position) if *position >= explicit.len()),
            ) {
                self.deduce(&parameter.ty, &deducible(argument), &mut bindings)?;
            }
        }
        let (node, outer) = decl.definition?;
        let chosen = self.complete(outer, &template.parameters, bindings)?;
        let key = [&chosen[..], &autos].concat();
        if let Some((_, known)) = template.instances.iter().find(|(known, _)| *known == key) {
            return Some(*known);
        }
        (template.instances.len() < MAX_INSTANCES).then_some(())?;
        let scope = self.bind_arguments(outer, &template.parameters, &chosen);
        let mut instance = self.in_scope(scope, |lowerer| {
            let base = if node.kind() == "lambda_expression" {
                AUTO.into()
            } else {
                lowerer.base_type(node)
            };
            let declared = lowerer.declarator(base, node.field("declarator"));
            lowerer.signature(node, declared.function, declared.ty)
        });
        instance.receiver = decl.receiver;
        instance.offset = 0;
        let deduced = instance.parameters.iter_mut().filter(|parameter| parameter.ty.is_deduced());
        deduced.zip(autos).for_each(|(parameter, ty)| parameter.ty = ty);
        // `T&&` takes anything.
        instance
            .parameters
            .iter_mut()
            .zip(&decl.parameters)
            .for_each(|(own, written)| own.takes_expiring &= !written.ty.is_deduced());
        let model = self.unit.function(decl.id);
        let function = Function {
            name: model.name.clone(),
            owner: model.owner.clone(),
            has_unknown_callers: model.has_unknown_callers,
            ..Function::default()
        };
        let made = self.add_decl(instance, function);
        self.decls[id.0].template.as_mut()?.instances.push((key, made));
        Some(made)
    }
}
