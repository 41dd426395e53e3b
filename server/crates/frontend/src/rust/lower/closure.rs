//! Closures, which are expanded where they are called.

use std::rc::Rc;

use looplens_ir::{Expr, Statement};

use super::control::Target;
use super::pattern::Bindings;
use super::value::Value;
use super::{Frame, Lowerer};
use crate::rust::syntax::Node;
use crate::rust::types::{Class, Ty};

/// Expansions nest no deeper, and one function has no more of them.
const MAX_DEPTH: usize = 24;
const MAX_EXPANSIONS: usize = 20_000;

/// A closure, or the path of a function used as a value.
pub(super) struct Closure<'a> {
    pub node: &'a Node,
    frame: Frame<'a>,
}

impl<'a> Closure<'a> {
    pub fn new(node: &'a Node, frame: Frame<'a>) -> Self {
        Self { node, frame }
    }

    /// A `move` closure keeps the old value of a variable that changes later.
    pub fn may_outlive_captures(&self) -> bool {
        moves_variable(self.node, &self.frame.bindings)
    }
}

fn moves_variable(closure: &Node, bindings: &Bindings) -> bool {
    let is_variable = |part: &Node| {
        let binding = bindings.find(part.text());
        binding.is_some_and(|found| matches!(&found.value, Value::Place(at) if at.via.mutable))
    };
    closure.has("move") && closure.any(&mut |part| part.kind == "identifier" && is_variable(part))
}

impl<'a> Lowerer<'a> {
    pub(super) fn may_expand(&mut self) -> bool {
        self.pass.expansion_count += 1;
        self.pass.expanding.len() < MAX_DEPTH && self.pass.expansion_count < MAX_EXPANSIONS
    }

    /// Calls anything that can be called.
    pub(super) fn invoke(
        &mut self,
        callee: &Value<'a>,
        arguments: Vec<Value<'a>>,
        node: &'a Node,
    ) -> Value<'a> {
        let closure = match self.peel(callee.clone(), node) {
            Value::Closure(closure) => closure,
            other => return self.call_unseen_closure(other, arguments, node),
        };
        if !self.may_expand() {
            return self.opaque("nests its closures too deeply".into(), node);
        }
        self.pass.expanding.push(closure.node.key());
        let result = self.within(closure.frame.clone(), |this| match closure.node.kind {
            "closure_expression" => this.expand_closure(closure.node, arguments),
            _ => {
                this.pass.fold_states.clear();
                this.call_path(closure.node, arguments, closure.node)
            }
        });
        self.pass.expanding.pop();
        result
    }

    fn expand_closure(&mut self, node: &'a Node, arguments: Vec<Value<'a>>) -> Value<'a> {
        for (parameter, argument) in node.list("parameters").zip(arguments) {
            let argument = match parameter.field("type").filter(|_| parameter.kind == "parameter") {
                Some(declared) => {
                    self.coerce(argument, &self.written_type(Some(declared)), parameter)
                }
                None => argument,
            };
            self.unify(&argument, &self.fresh(parameter, "parameter", Class::Any));
            match parameter.kind {
                "parameter" => self.bind_declared(parameter, argument),
                _ => self.bind(parameter, argument),
            };
        }
        self.pass.fold_states.clear();
        self.frame.result = match node.field("return_type") {
            Some(declared) => self.written_type(Some(declared)),
            None => self.fresh(node, "result", Class::Any),
        };
        node.field("body").map_or_else(Value::unit, |body| self.expand_body(body))
    }

    /// Lowers the body of a closure or of a function that is expanded in place.
    pub(super) fn expand_body(&mut self, body: &'a Node) -> Value<'a> {
        self.frame.targets.clear();
        if !body.any(&mut |part| matches!(part.kind, "return_expression" | "try_expression")) {
            let value = self.expr(body);
            self.unify(&value, &self.frame.result.clone());
            return self.read(value);
        }
        let (label, result) = (self.label(), self.slot(body, "returned"));
        self.inference.unify(&result.ty, &self.frame.result);
        self.frame.exit =
            Some(Target { label, name: None, result: Some(result.clone()), is_loop: false });
        let (block, ()) = self.nested(|this| {
            let value = this.expr(body);
            this.fill(&result, value);
        });
        self.emit(Statement::Labelled(label, block));
        self.filled(result)
    }

    /// Accounts for any number of calls with any arguments. `signature` ends in the result.
    pub(super) fn call_any_times(
        &mut self,
        closure: &Rc<Closure<'a>>,
        signature: Option<&[Ty]>,
        node: &'a Node,
    ) -> Expr {
        let is_literal = closure.node.kind == "closure_expression";
        let own = closure.node.list("parameters");
        let own = self.within(closure.frame.clone(), |this| {
            own.map(|parameter| this.fresh(parameter, "parameter", Class::Any)).collect::<Vec<_>>()
        });
        let (result, parameters) = match signature.and_then(<[Ty]>::split_last) {
            Some((result, parameters)) => (result.clone(), parameters),
            None if is_literal => (Ty::unknown(), &own[..]),
            // A function that is only named does nothing; a call of it through a value is marked there.
            None => return Expr::Int(0),
        };
        self.repeat_hidden(node, |this| {
            let arguments = parameters.iter().map(|ty| Value::unknown(this.inference.resolve(ty)));
            let value = this.invoke(&Value::Closure(closure.clone()), arguments.collect(), node);
            let (expr, ty) = this.release(value, node);
            this.inference.unify(&ty, &result);
            this.discard(Value::Computed(expr, ty), node);
        });
        Expr::Int(0)
    }

    /// The expression holds a closure that [may outlive its captures](Closure::may_outlive_captures).
    pub(super) fn moves_variables(&self, node: &Node) -> bool {
        node.any(&mut |part| moves_variable(part, &self.frame.bindings))
    }

    /// A named closure can be called from many places, so its loops are judged for any arguments.
    pub(super) fn bind_closure(&mut self, name: &'a Node, closure: &Rc<Closure<'a>>) {
        let has_loop = closure.node.any(&mut |part| {
            matches!(part.kind, "for_expression" | "while_expression" | "loop_expression")
                || part.kind == "field_identifier" && super::terminal::is_terminal(part.text())
        });
        if has_loop && !closure.frame.is_hidden {
            self.call_any_times(closure, None, name);
        }
        let frame = Frame { is_hidden: true, ..closure.frame.clone() };
        self.name(name, Value::Closure(Rc::new(Closure::new(closure.node, frame))));
    }
}
