//! Finds what a call means: a function, a method, a closure, a conversion or a library's model.

use looplens_ir::OpaqueConstruct;

use super::assignments::steps_any_of;
use crate::c_family::lower::Lowerer;
use crate::c_family::lower::call_site::{CallSyntax, Dispatch, LibraryCall};
use crate::c_family::lower::value::{CValue, Excerpt, Repr};
use crate::c_family::models::{self, lists};
use crate::c_family::resolve::{Entity, Overload, SymbolTable};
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
        let entity = match callee.kind() {
            FieldExpression => return self.method_call(&call),
            PrimitiveType | SizedTypeSpecifier => Entity::Type(self.resolver().specifier(callee)),
            Identifier | QualifiedIdentifier | TemplateFunction => self.resolver().resolve(callee),
            _ => Entity::Unknown,
        };
        match entity {
            Entity::Type(ty) => self.functional_cast(&ty, list, &call.at),
            Entity::Functions(decls) => self.named_call(&call, decls),
            Entity::Library(_) => self.named_call(&call, Vec::new()),
            _ => {
                let function = self.expression(callee)?;
                let arguments = self.arguments(list, |_| None)?;
                self.call_value(function, arguments, &call.at)
            }
        }
    }

    /// Decides between the program's functions of this name and the library's.
    fn named_call(&mut self, call: &CallSyntax<'t>, mut decls: Vec<DeclId>) -> Result<CValue> {
        let CallSyntax { callee, name, explicit, at, .. } = call;
        if let Some(result) = self.special_form(call).filter(|_| decls.is_empty()) {
            return result;
        }
        let is_undefined = |symbols: &SymbolTable, decl: DeclId| symbols[decl].definition.is_none();
        if let Some(model) = models::mpi::find(name)
            && decls.iter().all(|decl| is_undefined(&self.symbols, *decl))
        {
            return self.mpi_call(call, model);
        }
        let arguments = self.arguments_for(call.list, &decls, None)?;
        let library_name = match self.resolver().resolve(*callee) {
            Entity::Library(full) => full,
            _ => name.clone(),
        };
        decls.retain(|decl| self.symbols.is_declared_before(*decl, call.node));
        let has_method =
            |decls: &[DeclId]| decls.iter().any(|it| self.symbols[*it].receiver.is_some());
        if !callee.is(QualifiedIdentifier) && !has_method(&decls) {
            decls.extend(self.symbols.associated(name, arguments.iter().map(|it| &it.ty)));
        }
        let this = has_method(&decls).then(|| self.this(at).ok()).flatten();
        let is_modelled = models::is_function(&library_name) && this.is_none();
        let is_in_c_library =
            is_modelled && self.file.text.is_expanded && models::functions::find(name).is_some();
        let is_overloaded =
            is_modelled && callee.is(Identifier) && lists("min max abs swap pow", name);
        match self.choose(&decls, this.as_ref(), explicit, &arguments)? {
            // A program may declare a library function itself.
            Some(own) if is_in_c_library && is_undefined(&self.symbols, own.decl) => {}
            Some(own) if is_overloaded && !own.is_exact => {
                return unsupported(OpaqueConstruct::call(name, ", which may be the library's"));
            }
            Some(own) => {
                let dispatch = Dispatch::static_if(callee.is(QualifiedIdentifier));
                return self.invoke(own.decl, this, dispatch, arguments, at);
            }
            None if !is_modelled && !decls.is_empty() => self.unseen.stores.by_unlowered_function(),
            None => {}
        }
        let call = LibraryCall { name: &library_name, explicit, arguments: &arguments, at };
        self.library_call(&self.file.display(*callee), call)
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
            let value = self.library_method(&object, LibraryCall::new(name, &arguments, at))?;
            self.note_member_model(&written, &object.ty, name, at);
            return Ok(value);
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
        self.resolver().choose(decls, object.map(|it| &it.ty), explicit, &arguments)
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
