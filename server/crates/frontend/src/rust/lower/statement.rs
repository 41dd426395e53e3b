//! Blocks and `let`.

use looplens_ir::{Expr, Statement};

use super::control::Target;
use super::value::Value;
use super::{Lowerer, maybe};
use crate::rust::items::is_item;
use crate::rust::syntax::Node;
use crate::rust::types::{Class, Kind, Ty};

impl<'a> Lowerer<'a> {
    pub(super) fn block(&mut self, node: &'a Node) -> Value<'a> {
        let Some(name) = node.child("label") else { return self.statements(node) };
        let (label, result) = (self.label(), self.slot(node, "block"));
        let target =
            Target { label, name: Some(name.text()), result: Some(result.clone()), is_loop: false };
        self.frame.targets.push(target);
        let (block, ()) = self.nested(|this| {
            let value = this.statements(node);
            this.fill(&result, value);
        });
        self.frame.targets.pop();
        self.emit(Statement::Labelled(label, block));
        self.filled(result)
    }

    fn statements(&mut self, block: &'a Node) -> Value<'a> {
        let bindings = self.frame.bindings.clone();
        if block.has_error && !block.named().any(|child| child.has_error) {
            self.opaque(format!("{} after line {}", block.fault(), block.line), block);
        }
        let statements = block.attributed();
        let mut result = Value::unit();
        for (index, (node, attributes)) in statements.iter().enumerate() {
            let is_configured =
                attributes.iter().any(|attribute| attribute.text().starts_with("cfg("));
            if is_configured && node.kind == "let_declaration" {
                self.opaque(format!("depends on the cfg of line {}", node.line), node);
            } else if is_configured {
                self.when(maybe(Vec::new()), |this| {
                    let value = this.statement(node);
                    this.discard(value, node);
                });
                result = Value::unknown(self.fresh(block, "configured", Class::Any));
                continue;
            }
            let value = self.statement(node);
            let diverges = self.type_of(&value).kind == Kind::Never;
            if diverges || index + 1 == statements.len() && !node.has(";") {
                result = self.read(value);
            } else {
                self.discard(value, node);
            }
        }
        self.frame.bindings = bindings;
        result
    }

    fn statement(&mut self, node: &'a Node) -> Value<'a> {
        let is_simple = || !node.any(&mut |part| part.kind == "block" && part.has_error);
        if node.has_error && (node.kind == "ERROR" || is_simple()) {
            self.opaque(format!("{} on line {}", node.fault(), node.line), node);
        }
        match node.kind {
            "expression_statement" => return self.optional(node.first()),
            "let_declaration" => self.declaration(node),
            "empty_statement" | "inner_attribute_item" | "ERROR" => {}
            "macro_definition" => self.define_macro(node),
            _ if is_item(node) => {}
            _ => return self.expr(node),
        }
        Value::unit()
    }

    fn declaration(&mut self, node: &'a Node) {
        let annotation = node.field("type").map(|ty| self.written_type(Some(ty)));
        let Some(initialiser) = node.field("value") else {
            let ty = annotation.unwrap_or_else(|| self.fresh(node, "let", Class::Any));
            return self.declare_unset(node.field("pattern").unwrap_or(node), ty);
        };
        let mut value = self.expr(initialiser);
        if let Some(annotation) = annotation {
            value = self.coerce(value, &annotation, node);
            value = self.with_type(value, annotation, node);
        }
        if matches!(value, Value::Stream(_) | Value::Record(..) | Value::Borrow(..))
            && self.moves_variables(initialiser)
        {
            let (expr, ty) = self.release(value, node);
            value = Value::Computed(expr, ty);
        }
        let outer = self.frame.bindings.clone();
        let matches = self.bind_declared(node, value);
        if let Some(alternative) = node.field("alternative") {
            self.when(matches.negated(), |this| {
                this.frame.bindings = outer;
                let value = this.expr(alternative);
                this.discard(value, alternative);
            });
        }
    }

    /// Takes the declared type for a value, as after `Box<T>` becomes `Box<dyn Trait>`.
    fn with_type(&mut self, value: Value<'a>, declared: Ty, node: &'a Node) -> Value<'a> {
        let value = self.erase(value, &declared, node);
        match self.read(value) {
            Value::Computed(expr, ty) if ty.is_unknown() => {
                Value::Computed(Expr::Unknown(declared.value_type(), vec![expr]), declared)
            }
            Value::Computed(expr, Ty { kind: known @ Kind::Array(Some(_)), .. }) => {
                Value::Computed(expr, Ty::new(known, [declared.arg(0)]))
            }
            Value::Computed(expr, _) => Value::Computed(expr, declared),
            other => other,
        }
    }

    /// Forgets the type of a value that becomes a trait object, since another may take its place.
    pub(super) fn erase(&mut self, value: Value<'a>, declared: &Ty, node: &'a Node) -> Value<'a> {
        let (declared, own) = (self.inference.resolve(declared), self.type_of(&value));
        if !declared.holds_dyn() || own.common(&declared) == own || own.kind == Kind::Never {
            return value;
        }
        let (expr, _) = self.release(value, node);
        let holder = self.temporary(expr, declared, node);
        self.read(Value::Place(holder))
    }

    fn declare_unset(&mut self, pattern: &'a Node, ty: Ty) {
        if pattern.kind == "identifier" {
            let location = self.declare_local(pattern, ty);
            return self.name(pattern, Value::Place(location));
        }
        for (index, part) in pattern.parts().enumerate() {
            let part_type = match pattern.kind {
                "mut_pattern" => ty.clone(),
                _ if ty.kind == Kind::Tuple => ty.arg(index),
                _ => self.fresh(part, "let", Class::Any),
            };
            self.declare_unset(part, part_type);
        }
    }
}
