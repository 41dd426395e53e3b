//! Calls: of the crate's functions, of the library's models, and of the traits that those use.

use looplens_ir::{Effect, Expr, Jump, ReductionOp, Statement, ValueType};

use super::function::{has_receiver, parameters};
use super::value::Value;
use super::{Frame, Lowerer, maybe};
use crate::rust::items::{Def, FnId, Item};
use crate::rust::resolve::is_standard;
use crate::rust::syntax::Node;
use crate::rust::types::{Class, Kind, Ty};
use crate::rust::written::{Scope, generic_names};

/// A function this short that returns a reference is followed to what it refers to.
const ACCESSOR_BYTES: usize = 400;
/// How much text of other functions is expanded into one.
const EXPANSION_BYTES: usize = 24_000;

impl<'a> Lowerer<'a> {
    pub(super) fn call(&mut self, node: &'a Node) -> Value<'a> {
        let Some(function) = node.field("function") else { return Value::unit() };
        let callee = function.field("function").filter(|_| function.kind == "generic_function");
        let callee = callee.unwrap_or(function);
        if callee.kind == "field_expression" {
            return self.method_call(node, callee);
        }
        let is_path = matches!(callee.kind, "identifier" | "scoped_identifier");
        if is_path && self.frame.bindings.find(callee.text()).is_none() {
            let arguments = self.operands(node.list("arguments"));
            return self.call_path(function, arguments, node);
        }
        let callee = self.expr(callee);
        let arguments = self.operands(node.list("arguments"));
        self.invoke(&callee, arguments, node)
    }

    pub(super) fn call_path(
        &mut self,
        path: &'a Node,
        mut arguments: Vec<Value<'a>>,
        node: &'a Node,
    ) -> Value<'a> {
        let segments = path.segments();
        let name = segments.last().copied().unwrap_or_default();
        let defs = self.items.resolve(self.frame.scope.module, &segments);
        let functions: Vec<FnId> = defs
            .iter()
            .filter_map(|def| if let Def::Function(id) = def { Some(*id) } else { None })
            .collect();
        // `cmp::max(best, x)` must be seen as one update of `best`.
        if let ([only], "min" | "max", [first, rest @ ..]) = (&functions[..], name, &arguments[..])
            && self.items.is_library(self.items.functions[*only].module)
            && self.type_of(first).is_scalar()
            && let Some(result) = self.number_method(first, name, rest, node)
        {
            return result;
        }
        if !functions.is_empty() {
            return self.call_functions(&functions, None, arguments, node);
        }
        if let Some(constructor) = self.constructor(path) {
            let names = (0..).map(|index: usize| index.to_string());
            return self.construct(constructor, names.zip(arguments).collect(), node);
        }
        let prefix = path.field("function").unwrap_or(path).field("path");
        let mut owner = self.written_type(prefix);
        if let Kind::Adt(adt) = owner.kind {
            let written = std::mem::replace(&mut owner, self.fresh_adt(adt, node));
            self.inference.unify(&owner, &written);
        } else if name == "default"
            && arguments.is_empty()
            && prefix.is_some_and(|p| p.text() == "Default")
        {
            owner = self.fresh(node, "default", Class::Any);
        }
        let is_conversion = name == "from" && owner.is_scalar();
        match &arguments[..] {
            [first, rest @ ..] if owner.is_scalar() => {
                if let Some(result) = self.number_method(first, name, rest, node) {
                    return result;
                }
                if is_conversion && owner.is_int() && self.type_of(first).is_int() {
                    return Value::Computed(self.scalar(first.clone(), node).0, owner);
                }
            }
            _ => {}
        }
        let candidates = self.associated_functions(&owner, name, &arguments);
        if !candidates.is_empty() {
            return self.call_functions(&candidates, Some(owner), arguments, node);
        }
        // `Trait::method(x)`
        let owners = self
            .items
            .resolve(self.frame.scope.module, &segments[..segments.len().saturating_sub(1)]);
        let is_trait = |def: &Def| {
            matches!(def, Def::Foreign(path) if path.contains("::ops::") && is_standard(path))
                || matches!(def, Def::Trait(_))
        };
        if owners.iter().any(is_trait) && !arguments.is_empty() {
            let receiver = arguments.remove(0);
            return self.call_method(receiver, name, arguments, node);
        }
        self.call_unresolved(path, defs.first(), &owner, arguments, node)
    }

    /// Calls one of the functions, when `cfg` or a type that is not known decides which.
    pub(super) fn call_functions(
        &mut self,
        functions: &[FnId],
        own: Option<Ty>,
        arguments: Vec<Value<'a>>,
        node: &'a Node,
    ) -> Value<'a> {
        if let [only] = functions {
            return self.call_function(*only, own, arguments, node);
        }
        let arguments: Vec<_> = arguments.into_iter().map(|value| self.hold(value, node)).collect();
        let (label, context) = (self.label(), self.frame.context);
        let mut types = Vec::new();
        let (block, ()) = self.nested(|this| {
            for (index, function) in functions.iter().enumerate() {
                this.frame.context = context.wrapping_add(*function as u64 + 1);
                let condition =
                    if index + 1 == functions.len() { Expr::Int(1) } else { maybe(Vec::new()) };
                this.when(condition, |this| {
                    let result =
                        this.call_function(*function, own.clone(), arguments.clone(), node);
                    types.push(this.type_of(&result));
                    this.discard(result, node);
                    this.emit(Statement::Jump(Jump::Break(label), this.site(node)));
                });
            }
        });
        self.frame.context = context;
        self.emit(Statement::Labelled(label, block));
        types.dedup();
        let agreed = types.pop().filter(|_| types.is_empty());
        Value::unknown(agreed.unwrap_or_else(|| self.fresh(node, "result", Class::Any)))
    }

    fn call_function(
        &mut self,
        function: FnId,
        own: Option<Ty>,
        arguments: Vec<Value<'a>>,
        node: &'a Node,
    ) -> Value<'a> {
        let item = &self.items.functions[function];
        let scope = self.instantiate(item, own, node);
        let types: Vec<Ty> =
            parameters(item.node).map(|node| self.parameter_type(node, &scope)).collect();
        if types.len() != arguments.len() {
            arguments.into_iter().for_each(|argument| self.discard(argument, node));
            return self
                .opaque(format!("calls {}() with arguments that do not fit", item.name()), node);
        }
        let arguments: Vec<_> = arguments
            .into_iter()
            .zip(&types)
            .map(|(value, ty)| self.coerce(value, ty, node))
            .collect();
        let result = self.inference.resolve(&self.items.result_type(item.node, &scope));
        let is_model = self.items.is_library(item.module);
        if is_model && item.attribute("panics").is_some() {
            self.may_panic(node);
        }
        let Some(body) = item.node.field("body") else {
            if is_model {
                return self.call_model(item, arguments, &types, result, node);
            }
            arguments.into_iter().for_each(|argument| self.discard(argument, node));
            self.opaque(format!("calls {}(), whose body is not Rust", item.name()), node);
            return Value::unknown(result);
        };
        let is_recursive =
            self.frame.function == function || self.pass.expanding.contains(&body.key());
        if (is_model || self.is_worth_expanding(item, &scope, &arguments))
            && !is_recursive
            && self.may_expand()
        {
            return self.expand_function(function, scope, arguments, result, node);
        }
        let result = returned(result);
        self.emit_call(function, arguments, result, node)
    }

    /// Only at a call is it known what a generic function's parameters are.
    fn is_worth_expanding(
        &mut self,
        item: &Item<'a>,
        scope: &Scope<'a>,
        arguments: &[Value<'a>],
    ) -> bool {
        let is_generic = |item: &Item| {
            generic_names(item.node).next().is_some() || item.node.kind == "trait_item"
        };
        let is_generic = is_generic(item)
            || item.owner.is_some_and(|owner| is_generic(&self.items.owners[owner]))
            || parameters(item.node).any(|node| node.any(&mut |part| part.kind == "abstract_type"));
        let takes_code =
            arguments.iter().any(|value| matches!(value, Value::Closure(_) | Value::Stream(_)));
        let returns_parts = item
            .node
            .field("return_type")
            .is_some_and(|ty| matches!(ty.kind, "reference_type" | "tuple_type" | "abstract_type"));
        let size = item.node.span.range().len();
        let is_abstract = |ty: &Ty| {
            self.inference.resolve(ty).any(&mut |part| matches!(part.kind, Kind::Abstract(_)))
        };
        let is_concrete = !scope.generics.iter().any(|(_, ty)| is_abstract(ty));
        let is_worth =
            takes_code || is_generic && is_concrete || returns_parts && size < ACCESSOR_BYTES;
        let fits = is_worth && self.pass.expanded_bytes + size < EXPANSION_BYTES;
        self.pass.expanded_bytes += if fits { size } else { 0 };
        fits
    }

    fn expand_function(
        &mut self,
        function: FnId,
        mut scope: Scope<'a>,
        arguments: Vec<Value<'a>>,
        result: Ty,
        node: &'a Node,
    ) -> Value<'a> {
        let item = &self.items.functions[function];
        let Some(body) = item.node.field("body") else { return Value::unit() };
        scope.module = self.items.body_modules[function];
        let frame = Frame {
            call_site: Some(looplens_ir::Site { verbatim: false, ..self.site(node) }),
            is_hidden: true,
            context: self.context_of(node, item.name()),
            result: if self.items.is_library(item.module) { Ty::unknown() } else { result },
            ..Frame::of(function, scope)
        };
        self.pass.expanding.push(body.key());
        let value = self.within(frame, |this| {
            for (parameter, argument) in parameters(item.node).zip(arguments) {
                match parameter.child("self").filter(|_| parameter.kind == "self_parameter") {
                    Some(name) if parameter.has("&") => this.name(name, argument),
                    Some(name) => {
                        let argument = this.hold(argument, name);
                        let is_mut = parameter.has("mutable_specifier");
                        let argument = if is_mut {
                            Value::Place(this.locate(argument, name))
                        } else {
                            argument
                        };
                        this.name(name, argument);
                    }
                    None => drop(this.bind_declared(parameter, argument)),
                }
            }
            let value = this.expand_body(body);
            let result = this.frame.result.clone();
            let value = this.coerce(value, &result, body);
            this.erase(value, &result, body)
        });
        self.pass.expanding.pop();
        value.at(node)
    }

    /// The scope of a function for one call, with an inference variable for each generic parameter.
    pub(super) fn instantiate(
        &mut self,
        item: &Item<'a>,
        own: Option<Ty>,
        node: &'a Node,
    ) -> Scope<'a> {
        let role = |name| format!("{}::{name}", item.name());
        let mut scope =
            self.items.scope_of(item, &mut |_, name, _| self.fresh(node, &role(name), Class::Any));
        if let (Some(own), Some(declared)) = (own, scope.generic("Self")) {
            self.inference.unify(&declared, &own);
            let is_alias = self.items.is_library(item.module) && declared.kind != own.kind;
            if is_alias {
                declared.args.iter().zip(&*own.args).for_each(|(a, b)| self.inference.unify(a, b));
                scope.generics.push(("Self", own));
            }
        }
        scope.generics.push(("AnyInt", self.fresh(node, "AnyInt", Class::Int)));
        let written =
            node.field("function").into_iter().flat_map(|callee| callee.list("type_arguments"));
        for (name, written) in generic_names(item.node).zip(written) {
            let generic = scope.generic(name).unwrap_or_else(Ty::unknown);
            self.inference.unify(&generic, &self.written_type(Some(written)));
        }
        scope
    }

    fn call_model(
        &mut self,
        item: &Item<'a>,
        arguments: Vec<Value<'a>>,
        types: &[Ty],
        result: Ty,
        node: &'a Node,
    ) -> Value<'a> {
        let owner = item.owner.map(|owner| &self.items.owners[owner]);
        let is_marked = |mark| item.attribute(mark).or_else(|| owner?.attribute(mark)).is_some();
        let name = format!("{}()", super::foreign::callee_name(node));
        let mut arguments = arguments.into_iter().zip(types);
        let updates = has_receiver(item.node) && (is_marked("appends") || is_marked("overwrites"));
        let receiver = if updates { arguments.next() } else { None };
        let mut operands = Vec::new();
        for (argument, ty) in arguments {
            operands.push(match (argument, &ty.kind) {
                // A function passed as a pattern, as in `text.find(is_vowel)`.
                (Value::Closure(closure), kind)
                    if !matches!(kind, Kind::Abstract(bounds) if bounds.signature.is_some())
                        && closure.node.kind != "closure_expression" =>
                {
                    self.call_any_times(&closure, Some(&[Kind::Char.into(), Ty::unknown()]), node)
                }
                (Value::Closure(closure), Kind::Abstract(bounds)) => {
                    self.call_any_times(&closure, bounds.signature.as_deref(), node)
                }
                (argument, Kind::Abstract(bounds)) if bounds.signature.is_some() => {
                    let result = self.invoke(&argument, Vec::new(), node);
                    self.release(result, node).0
                }
                (argument, _) => self.release(argument, node).0,
            });
        }
        if let Some(uses) = item.attribute("uses") {
            let traits: Vec<&str> = uses.list("arguments").map(Node::text).collect();
            types.iter().chain([&result]).for_each(|ty| self.call_implicit(ty, &traits, node));
            if let Some(receiver) = types.first().filter(|_| traits.contains(&"Drop")) {
                let owner = self.inference.resolve(receiver).peeled();
                self.call_implicit(&owner, &["Drop"], node);
            }
        }
        // The caller now owns the result, and may drop it.
        self.call_implicit(&result, &["Drop"], node);
        if let Some((receiver, _)) = receiver {
            let target = self.peel(receiver, node);
            let target = self.locate(target, node);
            let value = Expr::Unknown(ValueType::Whole, std::mem::take(&mut operands));
            match is_marked("appends") {
                true => self.accumulate(&target, ReductionOp::Append, value, node),
                false => self.assign(&target, value, node),
            }
        }
        if is_marked("io") {
            self.effect(Effect::InputOutput(name.into()), node);
        } else if is_marked("state") {
            self.effect(Effect::HiddenState(name.into()), node);
        } else if is_marked("unordered") {
            self.effect(
                Effect::Unordered(
                    format!("uses {}, whose order among threads matters", node.summary()).into(),
                ),
                node,
            );
        } else if is_marked("exits") {
            self.emit(Statement::Jump(Jump::Escape(name.into()), self.site(node)));
        }
        let result = returned(self.inference.resolve(&result));
        let result = if result.is_float()
            && types.first().is_some_and(|ty| self.inference.resolve(ty).is_float())
        {
            // The name tells what the function costs. The operand keeps two calls from being taken as equal.
            let operand = Expr::Unknown(result.value_type(), operands);
            Value::Computed(
                Expr::Pure(
                    super::foreign::callee_name(node).into(),
                    result.value_type(),
                    vec![operand],
                ),
                result,
            )
        } else {
            Value::derived(result, operands)
        };
        if is_marked("members") { self.members(types.first(), result, node) } else { result }
    }

    /// Runs the crate's own implementations of standard traits for all that the type holds, since
    /// the library, or the end of a value's life, calls them unseen.
    pub(super) fn call_implicit(&mut self, ty: &Ty, traits: &[&str], node: &'a Node) {
        let items = self.items;
        let owners: Vec<usize> = traits
            .iter()
            .filter_map(|name| items.implementations.get(name))
            .flatten()
            .copied()
            .collect();
        let ty = self.inference.resolve(ty);
        if traits != ["Drop"] && traits != ["From"] {
            self.note_unseen_traits(&ty, traits, node);
        }
        if owners.is_empty() && items.veiled.dropped.is_empty() || ty.is_scalar() {
            return;
        }
        let mut held = Vec::new();
        items.walk_type(&ty, &mut Vec::new(), &mut |part| {
            held.push(part.kind.clone());
            traits != ["Drop"] || !matches!(part.kind, Kind::Ref(_))
        });
        for kind in held.iter().filter(|_| traits == ["Drop"]) {
            if let Kind::Adt(adt) = *kind
                && let name = items.adts[adt].name()
                && items.library_name(adt).is_none()
                && items.veiled.dropped.contains(name)
            {
                self.opaque(format!("drops a {name}, for which a macro may implement Drop"), node);
            }
        }
        let hides_drop =
            traits == ["Drop"] && held.iter().any(|kind| matches!(kind, Kind::Abstract(_)));
        let owners: Vec<usize> = owners
            .into_iter()
            .filter(|id| hides_drop || held.contains(&items.self_type(*id).kind))
            .collect();
        for (id, function) in items.functions.iter().enumerate().take_while(|_| !owners.is_empty())
        {
            if function.owner.is_some_and(|owner| owners.contains(&owner))
                && id != self.frame.function
            {
                self.when(maybe(Vec::new()), |this| {
                    drop(this.emit_call(id, Vec::new(), Ty::unit(), node))
                });
            }
        }
    }
}

/// An `impl Iterator` from a call is one whose making has been accounted for.
fn returned(result: Ty) -> Ty {
    match &result.kind {
        Kind::Abstract(bounds) if let Some(item) = &bounds.item => {
            Ty::new(Kind::Iter, [item.clone()])
        }
        _ => result,
    }
}
