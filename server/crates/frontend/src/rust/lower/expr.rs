//! The dispatch over kinds of expression, with literals and aggregates.

use std::rc::Rc;

use looplens_ir::Expr;

use super::Lowerer;
use super::closure::Closure;
use super::value::Value;
use crate::rust::syntax::Node;
use crate::rust::types::{Class, Kind, Ty};

impl<'a> Lowerer<'a> {
    pub(super) fn expr(&mut self, node: &'a Node) -> Value<'a> {
        self.place_expr(node, false)
    }

    pub(super) fn optional(&mut self, node: Option<&'a Node>) -> Value<'a> {
        node.map_or_else(Value::unit, |node| self.expr(node))
    }

    /// `mutable` says that the result will be assigned or borrowed mutably.
    pub(super) fn place_expr(&mut self, node: &'a Node, mutable: bool) -> Value<'a> {
        let inner = |this: &mut Self, inner: Option<&'a Node>, mutable| {
            inner.map_or_else(Value::unit, |inner| this.place_expr(inner, mutable))
        };
        match node.kind {
            "identifier" | "self" | "scoped_identifier" | "generic_function" => self.path(node),
            "metavariable" if let Some(value) = self.fragment(node, mutable) => value,
            "parenthesized_expression" => inner(self, node.first(), mutable),
            "field_expression" => {
                let base = inner(self, node.field("value"), mutable);
                let mention = base.via().and_then(|via| via.mention);
                let field = self.field(base, node.field_text("field"), mutable, node).at(node);
                self.extend_mention(mention, node, &field);
                field
            }
            "index_expression" => {
                let base = inner(self, node.first(), mutable);
                self.note_subscript(&base, node);
                let index = self.optional(node.parts().nth(1));
                self.index(base, index, mutable, node).at(node)
            }
            "unary_expression" if node.has("*") => {
                let pointer = inner(self, node.first(), mutable);
                self.deref(pointer, mutable, node).at(node)
            }
            "reference_expression" if !node.has("raw") => {
                let mutable = node.has("mutable_specifier");
                let target = inner(self, node.field("value"), mutable);
                self.borrow(target, mutable, node)
            }
            _ => self.value_expr(node),
        }
    }

    /// A record that is made of earlier ones can double at each step. A large one becomes one value.
    fn bounded(&mut self, record: Value<'a>, node: &'a Node) -> Value<'a> {
        const MAX_PARTS: usize = 500;
        if record.part_count() <= MAX_PARTS {
            return record;
        }
        let (expr, ty) = self.release(record, node);
        Value::Computed(expr, ty)
    }

    fn value_expr(&mut self, node: &'a Node) -> Value<'a> {
        match node.kind {
            "integer_literal" | "float_literal" => self.number(node),
            "boolean_literal" => Value::boolean(Expr::Int((node.text() == "true").into())),
            "char_literal" | "string_literal" | "raw_string_literal" => text_literal(node),
            "unit_expression" => Value::unit(),
            "tuple_expression" => {
                let tuple = Value::tuple(self.operands(node.parts()));
                self.bounded(tuple, node)
            }
            "array_expression" => self.array(node),
            "struct_expression" => {
                let literal = self.struct_literal(node);
                self.bounded(literal, node)
            }
            "range_expression" => self.range(node),
            "closure_expression" => Value::Closure(Rc::new(Closure::new(node, self.frame.clone()))),
            "unary_expression" => self.unary(node),
            "binary_expression" => self.binary(node),
            "type_cast_expression" => self.cast(node),
            "assignment_expression" => self.assignment(node),
            "compound_assignment_expr" => self.compound_assignment(node),
            "call_expression" => self.call(node),
            "macro_invocation" => self.macro_call(node),
            "block" => self.block(node),
            "unsafe_block" | "const_block" => self.optional(node.child("block")),
            "if_expression" => self.if_expression(node),
            "match_expression" => self.match_expression(node),
            "for_expression" => self.for_loop(node),
            "while_expression" | "loop_expression" => self.while_loop(node),
            "break_expression" | "continue_expression" | "return_expression" => self.jump(node),
            "try_expression" => self.try_expression(node),
            "async_block" | "await_expression" => {
                let inner = self.optional(node.first());
                self.discard(inner, node);
                self.opaque("is asynchronous".into(), node)
            }
            _ if node.has_error => {
                self.opaque(format!("has a syntax error on line {}", node.line), node)
            }
            _ => self.opaque(format!("uses {}", node.summary()), node),
        }
    }

    /// Evaluates from left to right. A value is set aside only if a later operand could change it.
    pub(super) fn operands(&mut self, nodes: impl Iterator<Item = &'a Node>) -> Vec<Value<'a>> {
        let mut values: Vec<(Value<'a>, &'a Node)> = Vec::new();
        for node in nodes {
            let mutations = self.pass.mutations;
            let (block, value) = self.nested(|this| this.expr(node));
            if self.pass.mutations != mutations {
                for (earlier, node) in &mut values {
                    *earlier = self.hold(earlier.clone(), node);
                }
            }
            self.pass.block.extend(block);
            values.push((value, node));
        }
        values.into_iter().map(|(value, _)| value).collect()
    }

    fn number(&mut self, node: &'a Node) -> Value<'a> {
        let (suffix, digits) = Ty::suffix_of(node.text());
        let class = if node.kind == "float_literal" { Class::Float } else { Class::Int };
        let ty = suffix.unwrap_or_else(|| self.fresh(node, "literal", class));
        let digits = digits.replace('_', "");
        let radix =
            [("0x", 16), ("0o", 8), ("0b", 2)].into_iter().find(|r| digits.starts_with(r.0));
        let known = match radix {
            _ if ty.is_float() => return Value::Computed(Expr::Literal(node.text().into()), ty),
            Some((_, radix)) => i128::from_str_radix(&digits[2..], radix),
            None => digits.parse(),
        };
        match known {
            Ok(known) if known <= u64::MAX.into() => Value::Computed(Expr::Int(known), ty),
            _ => Value::unknown(ty),
        }
    }

    /// The operands of `[a, b]` or `[a; n]`, the type of its elements, and their number.
    pub(super) fn elements(&mut self, node: &'a Node) -> (Vec<Expr>, Ty, Expr) {
        let element = self.fresh(node, "element", Class::Any);
        let mut values = self.operands(node.parts());
        let mut length = Expr::Int(values.len() as i128);
        if let Some(count) = values.pop_if(|_| node.field("length").is_some()) {
            self.unify(&count, &Ty::usize());
            length = self.scalar(count, node).0;
        }
        let (mut operands, types): (Vec<_>, Vec<_>) =
            values.into_iter().map(|value| self.release(value, node)).unzip();
        types.iter().for_each(|ty| self.inference.unify(ty, &element));
        let resolved = types.iter().map(|ty| self.inference.resolve(ty));
        let element = resolved.fold(self.inference.resolve(&element), |all, ty| all.common(&ty));
        operands.push(length.clone());
        (operands, element, length)
    }

    fn array(&mut self, node: &'a Node) -> Value<'a> {
        let (operands, element, length) = self.elements(node);
        let length = if let Expr::Int(length) = length { length.try_into().ok() } else { None };
        Value::derived(Ty::new(Kind::Array(length), [element]), operands)
    }

    fn struct_literal(&mut self, node: &'a Node) -> Value<'a> {
        let initialisers: Vec<(&str, &Node)> = node
            .list("body")
            .filter_map(|field| match field.kind {
                "field_initializer" => Some((field.field_text("field"), field.field("value")?)),
                "base_field_initializer" => Some(("..", field.first()?)),
                _ => field.first().map(|name| (name.text(), name)),
            })
            .collect();
        let values = self.operands(initialisers.iter().map(|(_, value)| *value));
        if let Some(constructor) = node.field("name").and_then(|name| self.constructor(name)) {
            let names = initialisers.iter().map(|(name, _)| name.to_string());
            return self.construct(constructor, names.zip(values).collect(), node);
        }
        let operands = values.into_iter().map(|value| self.release(value, node).0).collect();
        Value::derived(self.written_type(node.field("name")), operands)
    }
}

fn text_literal<'a>(node: &Node) -> Value<'a> {
    let byte = Ty::from(Kind::Int("u8"));
    let ty = match (node.kind == "char_literal", node.text().starts_with('b')) {
        (true, true) => return Value::unknown(byte),
        (true, false) => return Value::unknown(Kind::Char.into()),
        (false, true) => Ty::new(Kind::Slice, [byte]),
        (false, false) => Kind::Str.into(),
    };
    Value::Computed(Expr::Literal(node.summary().into()), ty.reference(false))
}
