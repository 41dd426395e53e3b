//! Deduces `auto`, and the arguments of a function template, and makes that template's instances.

use looplens_ir::Function;

use super::{MAX_INSTANCES, TemplateBindings, are_identical};
use crate::c_family::resolve::signatures::{FunctionDecl, ParameterDecl};
use crate::c_family::resolve::{CallArgument, Resolver, SymbolTable};
use crate::c_family::syntax::NodeKind::*;
use crate::c_family::types::{AUTO, DeclId, Kind, Type};

impl CallArgument {
    /// The type that a copy takes. What a `vector<bool>` or its iterator gives is no `bool`: a copy
    /// of it still reads and writes the vector.
    pub fn deducible(&self) -> Type {
        match self.may_be_packed_bit {
            true => Kind::Unknown("vector<bool>::reference".into()).into(),
            false => self.ty.clone(),
        }
    }
}

impl SymbolTable<'_> {
    fn unify(&self, pattern: &Type, actual: &Type, bindings: &mut TemplateBindings) -> Option<()> {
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
                let (_, arguments) = self[*class].instance_of.as_ref().filter(|it| it.0 == *id)?;
                patterns.iter().zip(arguments).try_for_each(|(p, a)| self.unify(p, a, bindings))
            }
            _ => None,
        }
    }

    fn deduce(
        &self,
        parameter: &Type,
        argument: &Type,
        bindings: &mut TemplateBindings,
    ) -> Option<()> {
        let passed = if parameter.is_reference() { argument.clone() } else { argument.decayed() };
        self.unify(parameter.referent(), &passed, bindings)
    }

    /// The type that `auto`, `const auto &` or `auto *` takes from a value.
    pub fn deduce_auto(&self, written: &Type, value: &CallArgument) -> Option<Type> {
        let value = &if written.is_reference() { value.ty.clone() } else { value.deducible() };
        self.deduce(written, value, &mut vec![None])?;
        let constant = |ty: Type, is_const: bool| Type { is_const: is_const || ty.is_const, ..ty };
        Some(if written.is_reference() {
            constant(value.clone(), written.referent().is_const).reference()
        } else {
            constant(value.decayed(), written.is_const)
        })
    }
}

impl Resolver<'_, '_> {
    /// The function that a template gives for these arguments. Any other function gives itself.
    pub(in crate::c_family::resolve) fn instantiate(
        &mut self,
        id: DeclId,
        explicit: &[Type],
        arguments: &[CallArgument],
    ) -> Option<DeclId> {
        let Some(parameters) = self[id].template.clone() else { return Some(id) };
        let mut bindings =
            Vec::from_iter((0..parameters.len()).map(|at| explicit.get(at).cloned()));
        let is_open = |kind: &Kind| matches!(kind, Kind::Parameter(at) if *at >= explicit.len());
        let mut autos = Vec::new();
        for (parameter @ ParameterDecl { ty, .. }, argument) in
            self[id].parameters.iter().zip(arguments)
        {
            // For `T &&`, an object that does not expire makes `T` a reference.
            let is_forwarded = parameter.takes_expiring && parameter.takes_anything();
            if ty.contains(&|kind| *kind == AUTO) {
                autos.push(self.deduce_auto(ty, argument)?);
            } else if is_forwarded && !argument.is_expiring && ty.contains(&is_open) {
                self.unify(ty.referent(), &argument.deducible().reference(), &mut bindings)?;
            } else if ty.contains(&is_open) {
                self.deduce(ty, &argument.deducible(), &mut bindings)?;
            }
        }
        let (node, outer) = self[id].definition?;
        let chosen = self.complete(outer, &parameters, bindings)?;
        let key = [&chosen[..], &autos].concat();
        if let Some((_, known)) =
            self[id].instances.iter().find(|(known, _)| are_identical(known, &key))
        {
            return Some(*known);
        }
        (self[id].instances.len() < MAX_INSTANCES).then_some(())?;
        let scope = self.bind_arguments(outer, &parameters, &chosen);
        let instance = self.in_scope(scope, |resolver| {
            let base =
                if node.is(LambdaExpression) { AUTO.into() } else { resolver.base_type(node) };
            let declared = resolver.declarator(base, node.field("declarator"));
            resolver.signature(node, declared.function, declared.ty)
        });
        let made = self.add_instance(id, instance, autos, &chosen);
        self.decls[id.0].instances.push((key, made));
        Some(made)
    }
}

impl<'t> SymbolTable<'t> {
    /// `autos` holds the types of the parameters that are written with `auto`.
    fn add_instance(
        &mut self,
        template: DeclId,
        mut instance: FunctionDecl<'t>,
        autos: Vec<Type>,
        arguments: &[Type],
    ) -> DeclId {
        let FunctionDecl { receiver, home, .. } = self[template];
        (instance.receiver, instance.home, instance.offset) = (receiver, home, 0);
        let deduced = instance.parameters.iter_mut().filter(|parameter| parameter.ty.is_deduced());
        deduced.zip(autos).for_each(|(parameter, ty)| parameter.ty = ty);
        // `T &&` is a plain reference if `T` is one, and `auto &&` takes anything.
        for (own, written) in instance.parameters.iter_mut().zip(&self[template].parameters) {
            if let Kind::Parameter(at) = written.ty.referent().kind {
                own.takes_expiring &= arguments.get(at).is_some_and(|it| !it.is_reference());
            }
        }
        let Function { name, owner, has_unknown_callers, .. } = &self.headers[template.0];
        let (name, owner, has_unknown_callers) =
            (name.clone(), owner.clone(), *has_unknown_callers);
        self.add_decl(
            instance,
            Function { name, owner, has_unknown_callers, ..Function::default() },
        )
    }
}
