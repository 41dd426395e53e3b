//! Lowers calls: to functions, methods, operators and closures.

use looplens_ir::{Call, Effect, Expr, Jump, Node as IrNode, Place, Statement};
use tree_sitter::Node;

use super::emit::{At, Repr, Val};
use super::scope::Entity;
use super::syntax::{Syntax, descendants};
use super::types::{AUTO, DeclId, Kind, Type};
use super::{Lower, Lowerer, required, unsupported};

impl<'t> Lowerer<'t> {
    /// Lowers arguments. A braced list takes its type from `expected`.
    pub(super) fn arguments(
        &mut self,
        list: Node<'t>,
        expected: impl Fn(&Self, usize) -> Option<Type>,
    ) -> Lower<Vec<Val>> {
        let parts = list.parts();
        let has_steps = |later: &Node| {
            descendants(*later)
                .any(|it| matches!(it.kind(), "update_expression" | "assignment_expression"))
        };
        // Braces are evaluated from left to right, but an argument is read only when it is passed.
        let is_overtaken = |(position, later): (usize, &Node<'t>)| {
            has_steps(later)
                && parts[..position]
                    .iter()
                    .any(|earlier| self.steps_any_of(*later, *earlier) && !has_steps(earlier))
        };
        if list.kind() == "initializer_list" && parts.iter().enumerate().any(is_overtaken) {
            return unsupported(format!("changes a variable within {}", self.display(list)));
        }
        let argument = |(position, node): (usize, Node<'t>)| match expected(self, position)
            .filter(|_| node.kind() == "initializer_list")
        {
            Some(ty) => {
                let object = self.temporary_object(ty.referent(), &self.at(node));
                self.initialize(&object, Some(node)).map(|()| object)
            }
            None => self.expression(node),
        };
        parts.into_iter().enumerate().map(argument).collect()
    }

    /// The type that all the overloads have at this position.
    pub(super) fn agreed_type(&self, decls: &[DeclId], position: usize) -> Option<Type> {
        let mut types = decls
            .iter()
            .filter_map(|decl| self.decls[decl.0].parameters.get(position))
            .map(|parameter| parameter.ty.referent().unqualified());
        let first = types.next()?;
        types.all(|other| other == first).then_some(first)
    }

    pub(super) fn call(&mut self, node: Node<'t>) -> Lower<Val> {
        let (callee, list, at) = (
            required(node, "function")?.without_parentheses(),
            required(node, "arguments")?,
            self.at(node),
        );
        let (_, last) = self.qualifier(callee.field("field").unwrap_or(callee));
        let name = self.simple_name(last);
        let explicit = last
            .field("arguments")
            .filter(|list| list.kind() == "template_argument_list")
            .map(|list| self.template_arguments(list))
            .unwrap_or_default();
        let entity = match callee.kind() {
            "field_expression" => return self.method_call(callee, &name, &explicit, list, &at),
            "primitive_type" | "sized_type_specifier" => Entity::Type(self.specifier(callee)),
            "identifier" | "qualified_identifier" | "template_function" => self.resolve(callee),
            _ => Entity::Unknown,
        };
        let decls = match entity {
            Entity::Type(ty) => return self.functional_cast(&ty, list, &at),
            Entity::Functions(decls) => decls,
            Entity::Library(_) => Vec::new(),
            _ => {
                let function = self.expression(callee)?;
                let arguments = self.arguments(list, |_, _| None)?;
                return self.call_value(function, arguments, &at);
            }
        };
        if let Some(result) = self.special_form(&name, list, &at).filter(|_| decls.is_empty()) {
            return result;
        }
        if super::library::is_mpi_function(&name)
            && decls.iter().all(|decl| self.decls[decl.0].definition.is_none())
        {
            return self.mpi_call(&name, node, list);
        }
        let arguments =
            self.arguments(list, |lowerer, position| lowerer.agreed_type(&decls, position))?;
        let library_name =
            if let Entity::Library(full) = self.resolve(callee) { full } else { name.clone() };
        let mut decls: Vec<DeclId> =
            decls.into_iter().filter(|decl| self.is_declared_before(*decl, node)).collect();
        if callee.kind() != "qualified_identifier"
            && decls.iter().all(|decl| self.decls[decl.0].receiver.is_none())
        {
            decls.extend(self.associated(&name, &arguments));
        }
        let this = decls
            .iter()
            .any(|decl| self.decls[decl.0].receiver.is_some())
            .then(|| self.this(&at).ok())
            .flatten();
        let is_modelled = super::library::is_function(&library_name) && this.is_none();
        match self.choose(&decls, this.as_ref(), &explicit, &arguments)? {
            // A program may declare a library function itself.
            Some(choice)
                if is_modelled
                    && self.decls[choice.decl.0].definition.is_none()
                    && self.text.is_expanded
                    && super::library::is_c_function(&name) =>
            {
                self.library_call(&library_name, &explicit, arguments, &at)
            }
            Some(choice)
                if is_modelled
                    && !choice.is_exact
                    && matches!(&*name, "min" | "max" | "abs" | "swap" | "pow")
                    && callee.kind() == "identifier" =>
            {
                unsupported(format!("calls {name}(), which may be the library's"))
            }
            Some(choice) => self.invoke(
                choice.decl,
                this,
                callee.kind() == "qualified_identifier",
                arguments,
                &at,
            ),
            None => {
                self.unit.hidden_stores.anywhere |= !is_modelled && !decls.is_empty();
                self.library_call(&library_name, &explicit, arguments, &at)
            }
        }
    }

    fn is_declared_before(&self, decl: DeclId, call: Node<'t>) -> bool {
        let is_late = self.frame.class.is_some()
            || self.frame.decl.is_some_and(|own| self.decls[own.0].offset == 0);
        !self.is_cpp || is_late || self.decls[decl.0].offset <= call.start_byte()
    }

    /// The functions of this name in the namespaces of the arguments' classes.
    pub(super) fn associated(&self, name: &str, arguments: &[Val]) -> Vec<DeclId> {
        let mut found = Vec::new();
        for argument in arguments {
            let Kind::Class(class) = argument.ty.target().unwrap_or(&argument.ty).kind else {
                continue;
            };
            let home = self
                .enclosing(self.classes[class.0].scope)
                .find(|scope| self.scope(*scope).kind == super::scope::ScopeKind::Namespace);
            if let Some(Entity::Functions(decls)) = home.and_then(|home| self.member(home, name)) {
                found.extend(decls);
            }
        }
        found
    }

    fn functional_cast(&mut self, ty: &Type, list: Node<'t>, at: &At) -> Lower<Val> {
        if let ([only], true) = (&list.parts()[..], ty.is_scalar() || ty.kind == Kind::Void) {
            let value = self.expression(*only)?;
            return self.cast(value, ty, at);
        }
        let object = self.temporary_object(ty, at);
        self.initialize(&object, Some(list)).map(|()| object)
    }

    fn method_call(
        &mut self,
        callee: Node<'t>,
        name: &str,
        explicit: &[Type],
        list: Node<'t>,
        at: &At,
    ) -> Lower<Val> {
        let object = self.member_object(callee)?;
        let decls = match &object.ty.kind {
            Kind::Class(class) if !self.classes[class.0].is_plain => {
                match self.member(self.classes[self.known_class(&object.ty)?.0].scope, name) {
                    Some(Entity::Functions(decls))
                        if callee
                            .field("field")
                            .is_some_and(|field| field.kind() != "qualified_identifier") =>
                    {
                        decls
                    }
                    _ => return unsupported(format!("calls {}()", self.display(callee))),
                }
            }
            _ => {
                let stored = object.ty.element().or_else(|| {
                    if let Kind::Table(_, entry) = &object.ty.kind {
                        Some(Type::clone(entry))
                    } else {
                        None
                    }
                });
                let arguments = self.arguments(list, |_, _| stored.clone())?;
                return self.library_method(object, name, arguments, at);
            }
        };
        let arguments =
            self.arguments(list, |lowerer, position| lowerer.agreed_type(&decls, position))?;
        let Some(choice) = self.choose(&decls, Some(&object), explicit, &arguments)? else {
            return unsupported(format!("calls {}()", self.display(callee)));
        };
        let is_concrete = matches!(object.place(), Ok(Place::Variable(_)));
        self.invoke(choice.decl, Some(object), is_concrete, arguments, at)
    }

    /// Calls what is not a plain name: a closure, an object or a pointer.
    pub(super) fn call_value(&mut self, function: Val, arguments: Vec<Val>, at: &At) -> Lower<Val> {
        let decls = match (&function.repr, &function.ty.kind) {
            (Repr::Functions(decls), _) => decls.clone(),
            (_, Kind::Closure(decl)) => vec![*decl],
            (_, Kind::Class(_)) => {
                return self.operator_call("()", [vec![function], arguments].concat(), at);
            }
            (_, Kind::Engine(_) | Kind::Distribution { .. }) => {
                return self.draw(function, arguments, at);
            }
            _ => return unsupported(format!("calls {}() through a pointer", function.at.text)),
        };
        match self.choose(&decls, None, &[], &arguments)? {
            Some(choice) => self.invoke(choice.decl, None, true, arguments, at),
            None => unsupported(format!("calls {}()", function.at.text)),
        }
    }

    pub(super) fn operator_call(
        &mut self,
        operator: &str,
        mut operands: Vec<Val>,
        at: &At,
    ) -> Lower<Val> {
        let name = format!("operator{operator}");
        let mut member = None;
        if let Kind::Class(class) = operands[0].ty.kind {
            match self.member(self.classes[class.0].scope, &name) {
                Some(Entity::Functions(decls)) => {
                    member = self.choose(&decls, Some(&operands[0]), &[], &operands[1..])?
                }
                Some(_) => {
                    return unsupported(format!("uses {name} of {}", self.key(&operands[0].ty)));
                }
                None => {}
            }
        }
        let mut free = self.associated(&name, &operands);
        for entity in self.enclosing(self.current).filter_map(|scope| self.member(scope, &name)) {
            match entity {
                Entity::Functions(decls) => free
                    .extend(decls.into_iter().filter(|decl| self.decls[decl.0].receiver.is_none())),
                _ => return unsupported(format!("uses {name}, which is not understood")),
            }
        }
        let free = self.choose(&free, None, &[], &operands)?;
        match (member, free) {
            (Some(member), Some(free)) if member.is_exact == free.is_exact => {
                unsupported(format!("uses an overload of {name} that is not resolved"))
            }
            (Some(member), free) if member.is_exact || free.is_none() => {
                let object = operands.remove(0);
                self.invoke(member.decl, Some(object), false, operands, at)
            }
            (_, Some(free))
                if free.is_exact || operands.iter().any(|operand| self.is_users(&operand.ty)) =>
            {
                self.invoke(free.decl, None, true, operands, at)
            }
            _ => self.library_operator(operator, operands, at),
        }
    }

    pub(super) fn is_users(&self, ty: &Type) -> bool {
        ty.contains(&|kind| {
            matches!(kind, Kind::Class(class) if !self.classes[class.0].is_plain)
                || matches!(kind, Kind::Unknown(_) | Kind::Closure(_))
        })
    }

    /// Calls a chosen function. A virtual one is understood only if the call `is_direct`.
    pub(super) fn invoke(
        &mut self,
        id: DeclId,
        object: Option<Val>,
        is_direct: bool,
        mut arguments: Vec<Val>,
        at: &At,
    ) -> Lower<Val> {
        self.want(id);
        if self.decls[id.0].result.is_deduced() {
            self.deeper(|lowerer| {
                lowerer.lower_body(id);
                Ok(())
            })?;
        }
        let decl = self.decls[id.0].clone();
        let name = self.unit.function(decl.id).name.clone();
        if decl.is_virtual && !is_direct {
            return unsupported(format!("calls the virtual {name}()"));
        }
        if decl.result.contains(&|kind| *kind == AUTO)
            || decl.is_variadic && decl.definition.is_some()
        {
            return unsupported(format!("calls {name}()"));
        }
        for parameter in decl.parameters.iter().skip(arguments.len()) {
            let Some(default) = parameter.default else {
                return unsupported(format!("calls {name}() with too few arguments"));
            };
            let value = self.in_scope(decl.scope, |lowerer| lowerer.expression(default))?;
            arguments.push(Val { at: at.clone(), ..value });
        }
        let own = self
            .frame
            .decl
            .and_then(|own| self.decls[own.0].definition)
            .map(|(node, _)| node.span());
        if self
            .hazards
            .throwing_calls
            .iter()
            .any(|offset| !own.is_some_and(|own| own.contains(*offset)))
        {
            self.may_throw(at)?;
        }
        let returned = decl.returns_object().then(|| self.temporary_object(&decl.result, at));
        let mut passed = returned
            .iter()
            .map(|object| object.place().map(Expr::address_of))
            .collect::<Lower<Vec<_>>>()?;
        if decl.receiver.is_some() {
            let Some(object) = object else {
                return unsupported(format!("calls {name}() without an object"));
            };
            passed.push(Expr::address_of(object.place()?));
        }
        for (position, argument) in arguments.into_iter().enumerate() {
            passed.push(match decl.parameters.get(position).map(|parameter| &parameter.ty) {
                Some(ty) if ty.is_reference() => self.bind_reference(ty.referent(), argument)?,
                Some(ty) if ty.is_scalar() => self.read_as(argument, ty)?,
                Some(ty) => {
                    let copy = self.temporary_object(ty, &argument.at);
                    self.initialize_from(&copy, argument)?;
                    Expr::address_of(copy.place()?)
                }
                None => self.read(argument)?.0,
            });
        }
        let result = (returned.is_none() && decl.result.kind != Kind::Void)
            .then(|| self.temporary(&decl.result, at));
        self.out.push(Statement::Call(Call {
            callee: decl.id,
            arguments: passed,
            result,
            site: at.site,
        }));
        match (returned, result) {
            (Some(object), _) => Ok(object),
            (_, Some(result)) if decl.result.is_reference() => {
                self.through_reference(at.place(Place::Variable(result), decl.result))
            }
            (_, Some(result)) => Ok(at.value(
                Expr::load(at.access(Place::Variable(result), self.value_type(&decl.result))),
                decl.result.unqualified(),
            )),
            _ => Ok(at.void()),
        }
    }

    /// A function of which nothing is known. It gets what the arguments lead to, and no more.
    pub(super) fn unknown_call(&mut self, name: &str, arguments: Vec<Val>, at: &At) -> Lower<Val> {
        let mut named = Vec::new();
        for argument in arguments {
            self.expose(&argument.ty);
            let holds_pointers = !argument.ty.is_arithmetic()
                && !argument.ty.decayed().target().is_some_and(Type::is_arithmetic);
            let is_by_reference = self.is_cpp && !(argument.ty.is_scalar() && argument.ty.is_const)
                || !argument.ty.decayed().is_scalar();
            let ty = argument.ty.decayed();
            let passed = match is_by_reference && argument.has_address() {
                true => self.address(argument)?,
                false => self.read(argument)?.0,
            };
            self.hide_stores_of_call(&ty, &passed);
            IrNode::Expr(&passed).walk(&mut |node| {
                if let (IrNode::Place(Place::Variable(id)), true) = (node, holds_pointers) {
                    named.push(*id);
                }
            });
            self.out.push(Statement::Evaluate(passed));
        }
        self.unit.unseen_names.push(name.into());
        self.note_undeclared(name);
        self.effect(Effect::Opaque(format!("calls {name}()").into(), named), at);
        let unknown = Type::from(Kind::Unknown(format!("{name}()").into()));
        Ok(self.unknown(unknown, Vec::new(), at))
    }

    /// An exception from the library leaves a loop only where the function is ready to catch it.
    pub(super) fn may_throw(&mut self, at: &At) -> Lower<()> {
        if !self.frame.in_try {
            return Ok(());
        }
        self.perhaps(|lowerer| {
            lowerer.jump(Jump::Escape(format!("an exception from `{}`", at.text).into()), at);
            Ok(())
        })
    }

    pub(super) fn jump(&mut self, jump: Jump, at: &At) {
        self.out.push(Statement::Jump(jump, at.site));
    }
}
