//! Finds what a call means: a function, a method, a closure, a conversion or a library's model.

use looplens_ir::OpaqueConstruct;

use super::assignments::steps_any_of;
use crate::c_family::lower::Lowerer;
use crate::c_family::lower::call_site::{CallSyntax, Dispatch, LibraryCall};
use crate::c_family::lower::library::Callee;
use crate::c_family::lower::value::{CValue, Excerpt, Repr};
use crate::c_family::resolve::{Entity, Meaning, Overload};
use crate::c_family::syntax::{CNode, NodeKind::*};
use crate::c_family::types::{DeclId, Kind, Type};
use crate::c_family::unsupported::{Result, unsupported};

impl<'t> Lowerer<'t> {
    pub fn call(&mut self, node: CNode<'t>) -> Result<CValue> {
        let (callee, at) = (node.required("function")?.without_parentheses(), self.at(node));
        let list = node.required("arguments")?;
        let (_, last) = self.resolver().qualifier(callee.field("field").unwrap_or(callee));
        let explicit = last.field("arguments").filter(|list| list.is(TemplateArgumentList));
        let explicit =
            explicit.map(|it| self.resolver().template_arguments(it)).unwrap_or_default();
        let call = CallSyntax { node, callee, list, name: last.simple_name(), explicit, at };
        let only = |entity| Meaning { entity, namespaces: Vec::new() };
        let meaning = match callee.kind() {
            FieldExpression => return self.method_call(&call),
            PrimitiveType | SizedTypeSpecifier => {
                only(Entity::Type(self.resolver().specifier(callee)))
            }
            Identifier | QualifiedIdentifier | TemplateFunction => self.resolver().meaning(callee),
            _ => only(Entity::Unknown),
        };
        match meaning.entity {
            Entity::Type(ty) => self.functional_cast(&ty, list, &call.at),
            Entity::Functions(_) | Entity::Library(_) | Entity::Foreign(_) => {
                self.named_call(&call, meaning)
            }
            _ => {
                let function = self.expression(callee)?;
                let arguments = self.arguments(list, |_| None)?;
                self.call_value(function, arguments, &call.at)
            }
        }
    }

    /// Gathers the program's functions that the call may mean, and lets the best meet the library's.
    fn named_call(&mut self, call: &CallSyntax<'t>, meaning: Meaning) -> Result<CValue> {
        let (
            CallSyntax { node, callee, name, explicit, at, .. },
            Meaning { entity, mut namespaces },
        ) = (call, meaning);
        let (mut decls, outside) = match entity {
            Entity::Functions(decls) => {
                (decls, self.symbols.outside_entity(name.clone(), &namespaces))
            }
            outside => (Vec::new(), outside),
        };
        if let Some(result) = self.call_by_syntax(call, &decls, &outside) {
            return result;
        }
        let arguments = self.arguments_for(call.list, &decls, None)?;
        let (is_member, mut late) =
            (decls.iter().any(|it| self.symbols.is_member(*it)), Vec::new());
        if !is_member && !callee.is(QualifiedIdentifier) && node.field("function") == Some(*callee)
        {
            let types = arguments.iter().map(|it| &it.ty);
            let found = self.symbols.associated_with(name, types, node.start_byte())?;
            if !found.late.is_empty() && self.symbols.is_in_template() {
                late = found.late;
            }
            decls.extend(found.decls.iter().chain(&late));
            namespaces.extend(found.namespaces);
        }
        decls.retain(|it| !callee.is(TemplateFunction) || self.symbols[*it].template.is_some());
        let has_method = decls.iter().any(|it| self.symbols[*it].receiver.is_some());
        let this = has_method.then(|| self.this(at).ok()).flatten();
        let own = self.choose(&decls, this.as_ref(), explicit, &arguments)?;
        own.iter().try_for_each(|own| self.check_early(own, &late))?;
        let lowered = LibraryCall { name, explicit, arguments: &arguments, at };
        match self.callee_of(lowered, own.as_ref(), outside, &namespaces)? {
            Callee::Own(decl) => {
                let dispatch = Dispatch::static_if(callee.is(QualifiedIdentifier));
                self.invoke(decl, this, dispatch, arguments, at)
            }
            Callee::Library(name) => {
                self.modelled_call(call, LibraryCall { name: &name, ..lowered })
            }
            Callee::Unknown(name) => {
                if !decls.is_empty() {
                    self.unseen.stores.by_unlowered_function();
                }
                self.unknown_call(LibraryCall { name: &name, ..lowered })
            }
        }
    }

    /// A function that is declared after a template's call counts only if the arguments depend on
    /// the template's parameters. That is not known, so it must be the only way to read the call.
    pub fn check_early(&self, own: &Overload, late: &[DeclId]) -> Result<()> {
        if late.contains(&own.declared) && own.beaten.iter().any(|it| !late.contains(it)) {
            let what = format!("an overload of {}", self.symbols.name_of(own.decl));
            return unsupported(OpaqueConstruct::call(&what, " that is not resolved"));
        }
        Ok(())
    }

    fn functional_cast(&mut self, ty: &Type, list: CNode<'t>, at: &Excerpt) -> Result<CValue> {
        if let ([only], true) = (&list.parts()[..], ty.is_scalar() || ty.kind == Kind::Void) {
            let value = self.expression(*only)?;
            return self.cast(value, ty, at);
        }
        self.listed_object(ty, Some(list), at)
    }

    fn method_call(&mut self, call: &CallSyntax<'t>) -> Result<CValue> {
        let CallSyntax { callee, list, name, explicit, at, .. } = call;
        let (object, written) = (self.member_object(*callee)?, self.file.display(*callee));
        if object.ty.class().is_none_or(|class| self.symbols[class].is_plain) {
            let arguments = self.arguments(*list, |_| object.ty.entry())?;
            let lowered = LibraryCall::new(name, &arguments, at);
            self.call_back_from_method(&object, lowered)?;
            let value = self.library_method(&object, lowered)?;
            self.note_member_model(&written, &object.ty, name, at);
            return Ok(self.method_result(name, value));
        }
        let is_qualified = callee.field("field").is_none_or(|field| field.is(QualifiedIdentifier));
        let member = self.symbols.class_member(self.symbols.known_class(&object.ty)?, name);
        if let Some(Entity::Functions(decls)) = member.filter(|_| !is_qualified) {
            let arguments = self.arguments_for(*list, &decls, None)?;
            if let Some(method) = self.choose(&decls, Some(&object), explicit, &arguments)? {
                let dispatch = Dispatch::static_if(object.variable().is_some());
                return self.invoke(method.decl, Some(object), dispatch, arguments, at);
            }
        }
        unsupported(OpaqueConstruct::call(&written, ""))
    }

    /// Calls what is not a plain name: a closure, an object or a pointer.
    pub fn call_value(
        &mut self,
        function: CValue,
        arguments: Vec<CValue>,
        at: &Excerpt,
    ) -> Result<CValue> {
        let decls = match (&function.repr, &function.ty.kind) {
            (Repr::Functions(decls), _) => decls.clone(),
            (_, Kind::Closure(decl)) => vec![*decl],
            (_, Kind::Class(_)) => {
                return self.operator_call("()", [vec![function], arguments].concat(), at);
            }
            (_, Kind::Engine(_) | Kind::Distribution { .. }) => {
                self.note_member_model(&function.at.text, &function.ty, "operator()", at);
                return self.draw(&function, &arguments, at);
            }
            _ => {
                return unsupported(OpaqueConstruct::call(&function.at.text, " through a pointer"));
            }
        };
        match self.choose(&decls, None, &[], &arguments)? {
            Some(choice) => self.invoke(choice.decl, None, Dispatch::Static, arguments, at),
            None => unsupported(OpaqueConstruct::call(&function.at.text, "")),
        }
    }

    /// `None` if no overload takes these arguments.
    pub fn choose(
        &mut self,
        decls: &[DeclId],
        object: Option<&CValue>,
        explicit: &[Type],
        arguments: &[CValue],
    ) -> Result<Option<Overload>> {
        let arguments = Vec::from_iter(arguments.iter().map(CValue::as_argument));
        self.resolver().choose(
            decls,
            object.map(CValue::as_argument).as_ref(),
            explicit,
            &arguments,
        )
    }

    /// Lowers the arguments for one of `decls`. A braced list takes the type that they agree on.
    pub fn arguments_for(
        &mut self,
        list: CNode<'t>,
        decls: &[DeclId],
        otherwise: Option<Type>,
    ) -> Result<Vec<CValue>> {
        let agreed = |at| self.symbols.agreed_type(decls, at).or(otherwise.clone());
        let types = Vec::from_iter((0..list.named_child_count()).map(agreed));
        self.arguments(list, |position| types[position].clone())
    }

    /// Lowers arguments. A braced list takes its type from `expected`.
    pub fn arguments(
        &mut self,
        list: CNode<'t>,
        expected: impl Fn(usize) -> Option<Type>,
    ) -> Result<Vec<CValue>> {
        let parts = list.parts();
        let has_steps = |node: &CNode| {
            node.descendants()
                .any(|it| matches!(it.kind(), UpdateExpression | AssignmentExpression))
        };
        // Braces are evaluated from left to right, but an argument is read only when it is passed.
        let is_overtaken = |(position, later): (usize, &CNode)| {
            let is_changed =
                |earlier: &CNode| steps_any_of(*later, *earlier) && !has_steps(earlier);
            has_steps(later) && parts[..position].iter().any(is_changed)
        };
        if list.is(InitializerList) && parts.iter().enumerate().any(is_overtaken) {
            return unsupported(format!("changes a variable within {}", self.file.display(list)));
        }
        let argument = |(position, node): (usize, CNode<'t>)| match expected(position) {
            Some(ty) if node.is(InitializerList) => {
                self.listed_object(ty.referent(), Some(node), &self.at(node))
            }
            _ => self.expression(node),
        };
        parts.into_iter().enumerate().map(argument).collect()
    }
}
