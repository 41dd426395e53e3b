//! Templates of classes and of aliases, and their instances.

use std::mem;

use looplens_ir::Name;

use super::specialisations::Specialisation;
use super::{MAX_INSTANCES, TemplateBindings, are_identical};
use crate::c_family::resolve::scopes::{Entity, NameScopeId};
use crate::c_family::resolve::{Resolver, SymbolTable};
use crate::c_family::syntax::{CNode, NodeKind::*};
use crate::c_family::types::{ClassId, DeclId, Kind, TemplateId, Type};

pub struct ClassTemplate<'t> {
    name: Name,
    parameters: Vec<CNode<'t>>,
    /// The class, or an alias.
    node: CNode<'t>,
    scope: NameScopeId,
    instances: Vec<ClassInstance>,
    /// Methods defined outside the class, with their own names for the parameters.
    members: Vec<(Vec<CNode<'t>>, CNode<'t>)>,
    specialisations: Vec<Specialisation<'t>>,
    /// It has a specialisation or a member that is not understood.
    is_poisoned: bool,
}

#[derive(Clone)]
struct ClassInstance {
    arguments: Vec<Type>,
    class: ClassId,
    /// How many of the template's `members` it has been given.
    attached: usize,
}

impl<'t> SymbolTable<'t> {
    pub(super) fn add_class_template(
        &mut self,
        name: &str,
        parameters: Vec<CNode<'t>>,
        node: CNode<'t>,
    ) {
        // What was not understood may have followed a declaration without a body.
        let is_poisoned = matches!(self[self.current].names.get(name), Some(Entity::Unknown));
        self.bind(name, Entity::Template(TemplateId(self.templates.len())));
        let (name, scope) = (format!("{}{name}", self[self.current].prefix).into(), self.current);
        let (instances, members, specialisations) = Default::default();
        self.templates.push(ClassTemplate {
            name,
            parameters,
            node,
            scope,
            instances,
            members,
            specialisations,
            is_poisoned,
        });
    }

    /// `template <class T> void Grid<T>::clear() {…}`, with its own names for the parameters.
    /// `member` is `None` for one that is not understood, or is for only some instances.
    pub(super) fn add_outside_member(
        &mut self,
        home: NameScopeId,
        owner: &str,
        member: Option<(Vec<CNode<'t>>, CNode<'t>)>,
    ) {
        let Some(Entity::Template(id)) = self.member(home, owner) else {
            return self.poison(home, owner);
        };
        match member.filter(|it| it.0.len() == self.templates[id.0].parameters.len()) {
            Some(member) => self.templates[id.0].members.push(member),
            None => self.poison_template(id),
        }
    }

    /// Its instances become unknown too, since an alias may have named one already.
    pub(in crate::c_family::resolve) fn poison_template(&mut self, id: TemplateId) {
        self.templates[id.0].is_poisoned = true;
        for ClassInstance { class, .. } in self.templates[id.0].instances.clone() {
            self.class_mut(class).is_known = false;
            let scope = self.scope_mut(self[class].scope);
            scope.is_uncertain = true;
            scope.names.clear();
        }
    }
}

impl<'t> Resolver<'_, 't> {
    /// `None` if it is not understood, or comes after an instance that it is for.
    pub(super) fn specialise(
        &mut self,
        home: NameScopeId,
        name: &str,
        parameters: Vec<CNode<'t>>,
        node: CNode<'t>,
        list: CNode<'t>,
    ) -> Option<()> {
        let Entity::Template(id) = self.member(home, name)? else { return None };
        let scope = self.with_placeholders(&parameters);
        let patterns = self.in_scope(scope, |resolver| resolver.template_arguments(list));
        let new = Specialisation { parameters, patterns, node, scope: home };
        let template = &mut self.templates[id.0];
        let is_usable = node.kind() == template.node.kind()
            && node.field("body").is_some()
            && new.patterns.len() == template.parameters.len()
            && new.is_understood()
            && template.instances.iter().all(|it| new.arguments_for(&it.arguments).is_none());
        is_usable.then(|| template.specialisations.push(new))
    }

    pub(super) fn instantiate_class(
        &mut self,
        id: TemplateId,
        given: TemplateBindings,
    ) -> Option<Type> {
        let ClassTemplate { name, parameters, node, scope, is_poisoned, .. } =
            &self.templates[id.0];
        (!is_poisoned).then_some(())?;
        let (name, parameters, node, outer) = (name.clone(), parameters.clone(), *node, *scope);
        let arguments = self.complete(outer, &parameters, given)?;
        if let Some(known) = self.templates[id.0]
            .instances
            .iter()
            .find(|it| are_identical(&it.arguments, &arguments))
        {
            return Some(known.class.into());
        }
        let scope = self.bind_arguments(outer, &parameters, &arguments);
        if let Some(aliased) = node.field("type") {
            return Some(self.in_scope(scope, |resolver| resolver.type_descriptor(aliased)));
        }
        if arguments.iter().any(Type::is_deduced) {
            return Some(Kind::Pattern(id, arguments).into());
        }
        (self.templates[id.0].instances.len() < MAX_INSTANCES).then_some(())?;
        let all = self.templates[id.0].specialisations.clone();
        let fitting =
            Vec::from_iter(all.iter().filter_map(|it| Some((it, it.arguments_for(&arguments)?))));
        let (node, scope) = match &fitting[..] {
            _ if !all.is_empty()
                && arguments.iter().any(|it| it.has_unknown() || it.is_inexact()) =>
            {
                return None;
            }
            [] => (node, scope),
            [(only, own)] => (only.node, self.bind_arguments(only.scope, &only.parameters, own)),
            _ => return None,
        };
        let name = self.instance_name(&name, &arguments)?;
        let class = self.new_class(scope, name);
        self.class_mut(class).instance_of = Some((id, arguments.clone()));
        self.templates[id.0].instances.push(ClassInstance { arguments, class, attached: 0 });
        self.in_scope(scope, |resolver| resolver.define_class(class, node));
        Some(class.into())
    }

    /// Gives each instance of a class template the methods that are defined outside it.
    pub(in crate::c_family::resolve) fn attach_template_members(&mut self) {
        for id in 0..self.templates.len() {
            for instance in 0..self.templates[id].instances.len() {
                self.attach_members(TemplateId(id), instance);
            }
        }
    }

    fn attach_members(&mut self, id: TemplateId, instance: usize) {
        let ClassTemplate { instances, members, scope, specialisations, .. } =
            &mut self.templates[id.0];
        let ClassInstance { arguments, class, attached } = &mut instances[instance];
        if *attached == members.len()
            || specialisations.iter().any(|it| it.arguments_for(arguments).is_some())
        {
            return;
        }
        let new = members[mem::replace(attached, members.len())..].to_vec();
        let (arguments, class, outer) = (arguments.clone(), *class, *scope);
        for (parameters, definition) in new.into_iter().filter(|it| it.1.is(FunctionDefinition)) {
            let scope = self.bind_arguments(outer, &parameters, &arguments);
            self.in_scope(scope, |resolver| resolver.function_definition(definition, None));
        }
        // A method may have been called while it had no body.
        for decl in (0..self.decls.len()).map(DeclId) {
            if self[decl].receiver == Some(class) && self[decl].is_wanted {
                self.want(decl);
            }
        }
    }
}
