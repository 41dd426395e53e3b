//! Expressions and their types.

use looplens_ir::kernel::{Expr, ExprKind, Number, NumberKind, Space, Type};
use looplens_source::c_text::{Token, tokens};

use super::Lowerer;
use super::declarations::MACRO_DEPTH;
use crate::c_family::syntax::CNode;
use crate::c_family::syntax::NodeKind::*;

const ARITHMETIC: [&str; 10] = ["+", "-", "*", "/", "%", "&", "|", "^", "<<", ">>"];

const OPERATORS: &str =
    "+ - * / % & | ^ << >> += -= *= /= %= &= |= ^= <<= >>= = ++ -- ~ ! && || < <= > >= == != ->";

type Parts = (ExprKind, Type, Vec<Expr>);

impl Lowerer<'_> {
    pub(super) fn expression(&mut self, node: CNode) -> Expr {
        let (kind, ty, operands) = self.deeper(|this| this.parts(node)).unwrap_or((
            ExprKind::Opaque,
            Type::Unknown,
            vec![],
        ));
        Expr { span: node.span(), ty, kind, operands }
    }

    fn operands(&mut self, node: CNode, fields: &[&str]) -> Option<Vec<Expr>> {
        fields.iter().map(|field| Some(self.expression(node.field(field)?))).collect()
    }

    fn all(&mut self, nodes: Vec<CNode>) -> Vec<Expr> {
        nodes.into_iter().map(|node| self.expression(node)).collect()
    }

    fn parts(&mut self, node: CNode) -> Option<Parts> {
        let operator = node.operator();
        let operator = OPERATORS.split(' ').find(|known| *known == operator).unwrap_or_default();
        let (kind, operands) = match node.kind() {
            NumberLiteral | Identifier => return self.leaf(&node.spelling()),
            CharLiteral => {
                return Some((
                    ExprKind::Constant(node.spelling().into(), None),
                    Type::Number(Number::INT),
                    vec![],
                ));
            }
            SizeofExpression if self.is_size_of_type(node) => {
                return Some((
                    ExprKind::Constant(node.spelling().into(), None),
                    Type::Number(Number::SIZE),
                    vec![],
                ));
            }
            CastExpression => return self.cast(node),
            CallExpression => return self.call(node),
            ParenthesizedExpression => (ExprKind::Parentheses, self.all(node.parts())),
            SubscriptExpression => {
                (ExprKind::Element, self.operands(node, &["argument", "index"])?)
            }
            PointerExpression if operator == "*" => {
                (ExprKind::Element, self.operands(node, &["argument"])?)
            }
            PointerExpression | UnaryExpression => {
                (ExprKind::Unary(operator), self.operands(node, &["argument"])?)
            }
            FieldExpression => {
                let mut base = self.expression(node.field("argument")?);
                if operator == "->" {
                    let (span, operands) = (base.span, vec![base]);
                    let ty = result_type(&ExprKind::Element, &operands).unwrap_or_default();
                    base = Expr { span, ty, kind: ExprKind::Element, operands };
                }
                (ExprKind::Member(node.field("field")?.spelling().into()), vec![base])
            }
            BinaryExpression => {
                (ExprKind::Binary(operator), self.operands(node, &["left", "right"])?)
            }
            AssignmentExpression => {
                let combines = operator.strip_suffix('=').filter(|rest| !rest.is_empty());
                (ExprKind::Assign(combines), self.operands(node, &["left", "right"])?)
            }
            UpdateExpression => {
                (ExprKind::Assign(operator.get(..1)), self.operands(node, &["argument"])?)
            }
            ConditionalExpression => (
                ExprKind::Select,
                self.operands(node, &["condition", "consequence", "alternative"])?,
            ),
            _ => (ExprKind::Opaque, self.all(node.parts())),
        };
        let ty = result_type(&kind, &operands).unwrap_or_default();
        Some((kind, ty, operands))
    }

    fn is_size_of_type(&self, node: CNode) -> bool {
        let operand = node.field("value").map(|value| value.without_parentheses().spelling());
        operand.is_none_or(|name| self.named_type(&name, MACRO_DEPTH).is_some())
    }

    fn leaf(&self, word: &str) -> Option<Parts> {
        let mut visible = self.visible.iter().rev().map(|id| (*id, &self.module.variables[*id]));
        match visible.find(|(_, variable)| *variable.name == *word) {
            Some((id, variable)) if self.text.meanings(word).is_empty() => {
                Some((ExprKind::Variable(id), variable.ty.clone(), Vec::new()))
            }
            _ if self.named_type(word, MACRO_DEPTH).is_some() => None,
            _ => self
                .constant(word, MACRO_DEPTH)
                .map(|(v, ty)| (ExprKind::Constant(word.into(), v), ty, Vec::new())),
        }
    }

    /// A name that nothing declares must come from the build. `None` for a macro that hides more.
    fn constant(&self, text: &str, depth: u32) -> Option<(Option<i64>, Type)> {
        if let Some(literal) = literal(text.trim_matches(['(', ')', ' '])) {
            return Some(literal);
        }
        let each = self.text.meanings(text).iter().map(|meaning| {
            let words = tokens(meaning.as_bytes()).filter(|(token, _)| *token == Token::Word);
            let names: Vec<_> = words.map(|(_, span)| &meaning[span.range()]).collect();
            let is_fixed = |name: &&str| {
                name.starts_with(|first: char| first.is_ascii_digit())
                    || (depth > 0
                        && !self.text.meanings(name).is_empty()
                        && self.constant(name, depth / 2).is_some())
            };
            let is_sum = !meaning.starts_with('(') && names.len() > 1;
            match literal(meaning.trim_matches(['(', ')', ' '])) {
                Some(found) => Some(found),
                // Without parentheses, a sum would bind differently from the one name that it seems.
                None => (names.iter().all(is_fixed) && !is_sum).then_some((None, Type::Unknown)),
            }
        });
        let all: Vec<_> = each.collect::<Option<_>>()?;
        let built_in =
            (text.starts_with("M_") && text.ends_with("_F")) || text.starts_with("FLT_M");
        Some(match &all[..] {
            [only] => only.clone(),
            [(_, ty), others @ ..] if others.iter().all(|other| other.1 == *ty) => {
                (None, ty.clone())
            }
            [] if built_in => (None, Type::Number(Number::FLOAT)),
            _ => (None, Type::Unknown),
        })
    }

    fn cast(&mut self, node: CNode) -> Option<Parts> {
        let descriptor = node.field("type")?;
        let ty = match descriptor.field("declarator") {
            Some(declarator) => self.declared(descriptor, declarator).1,
            None => self.specified(descriptor.field("type")?),
        };
        let value = node.field("value")?;
        let listed = value.without_parentheses().comma_list();
        Some((ExprKind::Cast, ty, self.all(if listed.len() > 1 { listed } else { vec![value] })))
    }

    fn call(&mut self, node: CNode) -> Option<Parts> {
        let callee = node.field("function")?;
        let name = callee.without_parentheses().spelling();
        let operands = self.all(node.field("arguments")?.parts());
        // The parser cannot tell `(real)(x)` from a call.
        if let Some(ty) = self.named_type(&name, MACRO_DEPTH) {
            return Some((ExprKind::Cast, ty, operands));
        }
        if !self.text.meanings(&name).is_empty() {
            return Some((ExprKind::Opaque, Type::Unknown, operands));
        }
        let is_own = self.module.functions.iter().any(|function| *function.name == *name);
        let ty = built_in_type(&name, &operands).filter(|_| !is_own);
        Some((ExprKind::Call(name.into()), ty.map(Type::Number).unwrap_or_default(), operands))
    }
}

fn literal(text: &str) -> Option<(Option<i64>, Type)> {
    let text = text.to_lowercase();
    let (digits, sign) = text.strip_prefix('-').map_or((&*text, 1), |digits| (digits, -1));
    if !digits.starts_with(|first: char| first.is_ascii_digit() || first == '.') {
        return None;
    }
    let whole = digits.trim_end_matches(['u', 'l']);
    let value = match whole.strip_prefix("0x") {
        Some(hexadecimal) => u64::from_str_radix(hexadecimal, 16),
        None => u64::from_str_radix(whole, if whole.starts_with('0') { 8 } else { 10 }),
    };
    let Ok(value) = value else {
        digits.trim_end_matches('f').parse::<f64>().ok()?;
        let bytes = if digits.ends_with('f') { 4 } else { 8 };
        return Some((None, Type::Number(Number { bytes, ..Number::FLOAT })));
    };
    let may_be_unsigned = digits.contains('u') || digits.starts_with('0');
    let is_long = digits.ends_with('l') || value >> (31 + u32::from(may_be_unsigned)) > 0;
    let is_unsigned = digits.contains('u') || value >> if is_long { 63 } else { 31 } > 0;
    let kind = if is_unsigned { NumberKind::Unsigned } else { NumberKind::Signed };
    let number = Number { kind, bytes: if is_long { 8 } else { 4 }, lanes: 1 };
    Some((i64::try_from(value).ok().map(|value| sign * value), Type::Number(number)))
}

fn result_type(kind: &ExprKind, operands: &[Expr]) -> Option<Type> {
    let first = &operands.first()?.ty;
    let number = |at: usize| operands.get(at)?.ty.number();
    let pointer = operands.iter().map(|it| &it.ty).find(|ty| matches!(ty, Type::Pointer(..)));
    Some(Type::Number(match (kind, first) {
        (ExprKind::Parentheses | ExprKind::Assign(_), _) => return Some(first.clone()),
        (ExprKind::Element, Type::Pointer(_, element)) => return Some((**element).clone()),
        (ExprKind::Unary("&"), _) => {
            let space = match operands[0].bare().operands.first().map(|base| &base.ty) {
                Some(Type::Pointer(space, _)) => *space,
                _ => Space::Private,
            };
            return Some(Type::Pointer(space, Box::new(first.clone())));
        }
        (ExprKind::Binary("+" | "-"), _) if pointer.is_some() => return pointer.cloned(),
        (ExprKind::Member(name), Type::Struct(fields)) => {
            return fields.iter().find(|(field, _)| field == name).map(|(_, ty)| ty.clone());
        }
        (ExprKind::Member(name), Type::Number(vector)) => {
            let lanes = match &**name {
                "lo" | "hi" | "even" | "odd" => vector.lanes.div_ceil(2),
                swizzle => swizzle.trim_start_matches(['s', 'S']).len().min(16) as u8,
            };
            Number { lanes, ..*vector }
        }
        (ExprKind::Unary("-" | "+" | "~") | ExprKind::Binary("<<" | ">>"), _) => {
            number(0)?.promoted()
        }
        (ExprKind::Binary(operator), _) if ARITHMETIC.contains(operator) => {
            number(0)?.common(number(1)?)
        }
        (ExprKind::Unary(_) | ExprKind::Binary(_), _) => Number::INT,
        (ExprKind::Select, _) => number(1)?.common(number(2)?),
        _ => return None,
    }))
}

fn built_in_type(name: &str, arguments: &[Expr]) -> Option<Number> {
    if let Some(target) = name.strip_prefix("convert_").or(name.strip_prefix("as_")) {
        return Number::named(target.split('_').next()?);
    }
    if let Some(lanes) = name.strip_prefix("vload") {
        let Type::Pointer(_, element) = &arguments.get(1)?.ty else { return None };
        return Some(Number {
            lanes: lanes.parse().ok().filter(|n| *n <= 16)?,
            ..element.number()?
        });
    }
    if name.starts_with("get_") {
        return Some(Number::SIZE);
    }
    let numbers =
        arguments.iter().map(|argument| argument.ty.number()).collect::<Option<Vec<_>>>()?;
    let common = numbers.into_iter().reduce(|a, b| if a == b { a } else { a.common(b) })?;
    let is_of_whole = ["dot", "length", "distance"].contains(&name.trim_start_matches("fast_"));
    Some(if is_of_whole { Number { lanes: 1, ..common } } else { common })
}
