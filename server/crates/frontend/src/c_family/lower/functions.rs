//! Lowers the bodies of functions and lambdas.
//!
//! An object is passed by the address of a copy, and returned through a hidden first parameter.
//! A lambda is a function that names the variables it captures.

use std::mem;

use looplens_ir::{
    Block, Expr, Function, Place, Site, Statement, Storage, ValueType, Variable, VariableId,
};
use rustc_hash::FxHashMap;

use super::objects::Transfer;
use super::unseen::unsettled_at;
use super::value::{CValue, deref};
use super::{BodyState, Lowerer};
use crate::c_family::resolve::{Declared, Entity, FunctionDecl, ParameterDecl};
use crate::c_family::syntax::{CNode, NodeKind::*};
use crate::c_family::types::{AUTO, ClassId, DeclId, Kind, Type};
use crate::c_family::unsupported::{Result, Unsupported, unsupported};

/// The functions whose lowering has begun, with the bodies of those that are finished.
#[derive(Default)]
pub struct Bodies(FxHashMap<DeclId, Option<(Site, Vec<VariableId>, Block)>>);

impl Bodies {
    pub fn move_into(&mut self, functions: &mut [Function]) {
        for (id, (site, parameters, code)) in self.0.drain().filter_map(|(id, it)| Some((id, it?)))
        {
            let function = &mut functions[id.0];
            (function.site, function.parameters, function.body) = (site, parameters, Some(code));
        }
    }
}

impl<'t> Lowerer<'t> {
    pub fn lower_bodies(&mut self) {
        while let Some(id) = self.resolver().next_wanted() {
            self.lower_body(id);
        }
    }

    pub fn lower_body(&mut self, id: DeclId) {
        let definition = self.symbols[id].definition.filter(|_| !self.bodies.0.contains_key(&id));
        let Some((node, outer)) = definition else { return };
        self.bodies.0.insert(id, None);
        self.unseen.coverage.add_function(node);
        let is_stray = |inner: CNode| {
            inner.is_missing() && inner.kind_name() == "}"
                || inner.is_error() && inner.spelling().contains(['{', '}'])
        };
        let frame = BodyState {
            regions: self.regions_for(node),
            is_constexpr: node.says(&["constexpr", "consteval"]),
            is_broken: node.has_error() && node.descendants().any(is_stray),
            ..BodyState::default()
        };
        let outer_frame = mem::replace(&mut self.frame, frame);
        let outer_function = self.out.enter(Some(id.into()));
        let before = self.symbols.enter_body(id, outer);
        let (code, mut parameters) = self.block(|lowerer| {
            let parameters = lowerer.parameters(&lowerer.symbols[id].clone());
            lowerer.body(id, node);
            parameters
        });
        self.symbols.leave_body(before);
        // An `auto` function that returns nothing.
        if self.symbols[id].result.kind == AUTO {
            self.symbols.set_result(id, Kind::Void.into());
        }
        if self.symbols[id].returns_object() {
            parameters.insert(0, self.result_parameter());
        }
        self.frame = outer_frame;
        self.out.enter(outer_function);
        self.bodies.0.insert(id, Some((self.file.site(node), parameters, code)));
    }

    fn body(&mut self, id: DeclId, node: CNode<'t>) {
        let Some(body) = node.field("body") else { return };
        if let Some(doubt) = self.file.doubts.on_entry(node) {
            self.out.push(unsettled_at(self.file.site(node), doubt));
        }
        let constructs = |class: ClassId| {
            self.symbols[id].receiver == Some(class) && self.symbols[class].destructor != Some(id)
        };
        let has_no_type = node.is(FunctionDefinition) && node.field("type").is_none();
        if has_no_type && self.symbols.enclosing_class().is_some_and(constructs) {
            let list = node.part(FieldInitializerList);
            let written = list.or(node.field("declarator")).unwrap_or(node);
            self.or_opaque(written, |lowerer| lowerer.initialize_members(list, node));
        }
        match self.file.is_too_long(node) {
            true => self.opaque(body, Unsupported("is in a function that is too long".into())),
            false => self.statement(body),
        }
    }

    fn result_parameter(&mut self) -> VariableId {
        let (name, ty) = ("the result".into(), ValueType::POINTER);
        let variable =
            Variable { name, ty, is_reference: true, ..Variable::new(Storage::Temporary) };
        *self.frame.result.get_or_insert_with(|| self.out.add_variable(variable))
    }

    fn parameters(&mut self, decl: &FunctionDecl<'t>) -> Vec<VariableId> {
        let mut ids = Vec::new();
        if let Some(class) = decl.receiver {
            let pointer = Type { is_const: decl.is_const, ..class.into() }.pointer();
            let (name, ty) = ("this".into(), self.value_type(&pointer));
            let this =
                Variable { name, ty, is_never_null: true, ..Variable::new(Storage::Automatic) };
            ids.push(self.out.add_variable(this));
            self.symbols.bind("this", Entity::Variable(ids[0], pointer, None));
        }
        for ParameterDecl { ty, name, is_restrict, .. } in &decl.parameters {
            let is_copy = !ty.is_scalar() && !ty.is_reference();
            let passed = if is_copy { ty.reference() } else { ty.clone() };
            let id = match name {
                Some(name) => self.new_variable(*name, &passed, Storage::Automatic),
                None => {
                    let ty = self.value_type(&passed);
                    self.out.add_variable(Variable { ty, ..Variable::new(Storage::Temporary) })
                }
            };
            self.out.variable_mut(id).is_exclusive = *is_restrict || is_copy;
            if let Some(name) = name {
                self.symbols.bind(&name.spelling(), Entity::Variable(id, passed, None));
            }
            ids.push(id);
        }
        ids
    }

    /// What a `return` gives back as a scalar, if anything.
    pub fn returned(&mut self, node: Option<CNode<'t>>) -> Result<Option<Expr>> {
        let Some((node, decl)) = node.zip(self.symbols.function()) else { return Ok(None) };
        let at = self.at(node);
        let value = (!node.is(InitializerList)).then(|| self.expression(node)).transpose()?;
        if let Some(value) = value.as_ref().filter(|_| self.symbols[decl].result.is_deduced())
            && let Some(mut deduced) = self.deduce_auto(&self.symbols[decl].result, value)
        {
            // A closure's copies belong to the call that made it.
            if let Kind::Closure(_) = deduced.kind {
                deduced = Kind::Unknown("a returned lambda".into()).into();
            }
            self.symbols.set_result(decl, deduced);
        }
        let ty = self.symbols[decl].result.clone();
        if !self.symbols[decl].returns_object() {
            let result = match value {
                _ if ty.kind == Kind::Void => return Ok(None),
                Some(value) if ty.is_reference() => self.bind_reference(ty.referent(), value)?,
                Some(value) => self.read_as(&value, &ty)?,
                None => return unsupported("returns a list"),
            };
            let runs_destructors = self.frame.cleanups.count() > 0;
            return Ok(Some(if runs_destructors {
                self.snapshot(result, &ty, &at)
            } else {
                result
            }));
        }
        let pointer = at.access(Place::Variable(self.result_parameter()), ValueType::POINTER);
        let result = at.place(deref(Expr::load(pointer)), ty.unqualified());
        let is_local =
            |value: &CValue| value.variable().is_some_and(|id| self.out.is_automatic(id));
        match value {
            // A returned local is built in place, or else moved.
            Some(value) if value.ty.kind == ty.kind && is_local(&value) => {
                let is_in_place = !self.symbols.has_written_life(&ty) || is_only_result(node);
                let how = if is_in_place { Transfer::Bytes } else { Transfer::Construct };
                self.transfer(&result, value.expiring(true), how, 0)?
            }
            Some(value) => self.initialize_from(&result, value)?,
            None => self.initialize(&result, Some(node))?,
        }
        Ok(None)
    }

    pub fn lambda(&mut self, node: CNode<'t>) -> Result<CValue> {
        let is_mutable = node.field("declarator").is_some_and(|head| head.says(&["mutable"]));
        if is_mutable || node.field("template_parameters").is_some() {
            return unsupported("has a lambda that is mutable or a template");
        }
        let id = self
            .in_block_scope(|it| it.capture(node).map(|()| it.resolver().declare_lambda(node)))?;
        if self.symbols[id].template.is_none() {
            self.lower_body(id);
        }
        Ok(self.at(node).value(Expr::Int(0), Kind::Closure(id)))
    }

    /// Copies what is captured by value into the current scope.
    fn capture(&mut self, lambda: CNode<'t>) -> Result<()> {
        let items = lambda.required("captures")?.parts();
        let follows =
            |item: CNode, token| item.prev_sibling().is_some_and(|it| it.kind_name() == token);
        let is_reference = |item: CNode| follows(item, "&") || item.bytes().starts_with(b"&");
        let mut by_value = Vec::new();
        for &item in &items {
            match item.kind() {
                Identifier if !is_reference(item) => by_value.push(item),
                LambdaDefaultCapture if item.spelling() == "=" => {
                    let is_listed =
                        |name: &CNode| items.iter().any(|it| it.bytes() == name.bytes());
                    let used = lambda.required("body")?.descendants();
                    by_value.extend(used.filter(|name| name.is(Identifier) && !is_listed(name)));
                }
                Identifier | LambdaDefaultCapture => {}
                This if !follows(item, "*") => {}
                LambdaCaptureInitializer if !is_reference(item) => {
                    let ty = Type { is_const: true, ..AUTO.into() };
                    let declared = Declared::variable(ty, item.field("left"), item.field("right"));
                    self.local_variable(item, declared, None);
                }
                _ => return unsupported("has a capture that is not understood"),
            }
        }
        by_value.into_iter().try_for_each(|name| self.capture_copy(name))
    }

    fn capture_copy(&mut self, node: CNode<'t>) -> Result<()> {
        let name = node.spelling();
        match self.symbols.lookup(&name) {
            Some(Entity::Binding(..)) => {
                return unsupported(format!("copies the structured binding {name} into a lambda"));
            }
            Some(entity @ Entity::Variable(id, _, None))
                if self.out.is_automatic(id) && !self.symbols.is_in_current_scope(&name) =>
            {
                let at = self.at(node);
                let original = self.entity(entity, &at)?;
                let ty = Type { is_const: true, ..original.ty.clone() };
                let copy = self.new_variable(node, &ty, Storage::Automatic);
                self.out.push(Statement::Declare(copy));
                self.initialize_from(&at.place(Place::Variable(copy), ty.unqualified()), original)?;
                self.symbols.bind(&name, Entity::Variable(copy, ty, None));
            }
            _ => {}
        }
        Ok(())
    }
}

/// Every `return` of the function gives this local of its outermost block, so compilers elide the move.
fn is_only_result(returned: CNode) -> bool {
    let function = returned.ancestors().find(|it| it.is_function());
    function.and_then(|it| it.field("body")).is_some_and(|body| {
        let declarations = body.parts().into_iter().filter(|it| it.is(Declaration));
        let mut declared =
            declarations.flat_map(|it| it.fields("declarator")).filter_map(CNode::declared_name);
        let mut returns = body.descendants().filter(|it| it.is(ReturnStatement));
        declared.any(|name| name.bytes() == returned.bytes())
            && returns.all(|it| it.first_part().is_some_and(|it| it.bytes() == returned.bytes()))
    })
}
