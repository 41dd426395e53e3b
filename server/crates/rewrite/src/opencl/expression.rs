//! Writes an expression with vectors, keeping the conversions that C makes between scalars.

use looplens_ir::kernel::{Expr, ExprKind, Number, Type};
use looplens_opencl::{LaneShape, Shapes, WIDTH};
use looplens_source::{SourceFile, Span};

pub struct Spelling<'a> {
    pub source: &'a SourceFile,
    pub shapes: &'a Shapes<'a>,
    /// What stands for `get_global_id(0)`.
    pub item: String,
}

pub fn vector_type(number: Number) -> String {
    format!("{}{WIDTH}", number.element_name())
}

/// The plan has made sure that all which becomes a vector has a scalar type.
pub fn number(ty: &Type) -> Number {
    ty.number().unwrap_or(Number::INT)
}

impl Spelling<'_> {
    pub fn shape(&self, expr: &Expr) -> LaneShape {
        self.shapes.of(expr).unwrap_or(LaneShape::Vector)
    }

    /// Its text, as it is in the first lane.
    pub fn scalar(&self, expr: &Expr) -> String {
        match self.shapes.is_item(expr) {
            true => self.item.clone(),
            false => self.around(expr, expr.operands.iter().map(|operand| self.scalar(operand))),
        }
    }

    /// The same, with each variable of the lanes replaced by its value.
    pub fn before_the_lanes(&self, expr: &Expr) -> String {
        match expr.variable().and_then(|variable| self.shapes.first_value(variable)) {
            Some(value) if value.ty == expr.ty => format!("({})", self.before_the_lanes(value)),
            Some(value) => {
                format!("({})({})", number(&expr.ty).element_name(), self.before_the_lanes(value))
            }
            None => self.around(expr, expr.operands.iter().map(|it| self.before_the_lanes(it))),
        }
    }

    /// The same, safe to stand beside any arithmetic operator.
    pub fn enclosed(&self, expr: &Expr) -> String {
        let text = self.scalar(expr);
        if binds_loosely(expr) { format!("({text})") } else { text }
    }

    /// The expression's own text, with new operands.
    fn around(&self, expr: &Expr, operands: impl Iterator<Item = String>) -> String {
        let (mut text, mut copied) = (String::new(), expr.span.start);
        for (old, new) in expr.operands.iter().zip(operands) {
            text += &self.source.text(Span::new(copied, old.span.start));
            text += &new;
            copied = old.span.end;
        }
        text + &self.source.text(Span::new(copied, expr.span.end))
    }

    /// A vector of the given element type.
    pub fn vector(&self, expr: &Expr, wanted: Number) -> String {
        let own = number(&expr.ty);
        let text = match self.shape(expr) {
            LaneShape::Uniform => {
                return format!("({})({})", vector_type(wanted), self.scalar(expr.bare()));
            }
            LaneShape::Consecutive => {
                format!("({} + ({})(0, 1, 2, 3))", self.enclosed(expr), vector_type(own))
            }
            LaneShape::Vector => self.widened(expr, own),
        };
        converted(text, own, wanted)
    }

    /// Beside a vector, a scalar widens by itself.
    pub fn operand(&self, expr: &Expr, wanted: Number) -> String {
        if self.shape(expr) == LaneShape::Uniform {
            self.scalar(expr)
        } else {
            self.vector(expr, wanted)
        }
    }

    fn widened(&self, expr: &Expr, own: Number) -> String {
        let operands = &expr.operands[..];
        match (&expr.kind, operands) {
            (ExprKind::Element, _) => format!("vload{WIDTH}(0, {})", self.address(expr)),
            (ExprKind::Cast, [value]) if number(&value.ty) == own => self.vector(value, own),
            (ExprKind::Cast, [value]) => self.vector(value.bare(), own),
            (ExprKind::Select, [condition, then, otherwise]) => {
                let parts = [
                    self.condition(condition),
                    self.vector(then, own),
                    self.vector(otherwise, own),
                ];
                self.around(expr, parts.into_iter())
            }
            (ExprKind::Binary("<<" | ">>") | ExprKind::Call(_), _) => {
                self.around(expr, operands.iter().map(|operand| self.vector(operand, own)))
            }
            _ => self.around(expr, operands.iter().map(|operand| self.operand(operand, own))),
        }
    }

    fn condition(&self, condition: &Expr) -> String {
        match (&condition.kind, &condition.operands[..]) {
            (ExprKind::Parentheses, [inner]) => format!("({})", self.condition(inner)),
            (ExprKind::Binary("<" | "<=" | ">" | ">=" | "==" | "!="), [left, right]) => {
                let common = number(&left.ty).common(number(&right.ty));
                self.around(
                    condition,
                    [left, right].into_iter().map(|side| self.operand(side, common)),
                )
            }
            _ => self.scalar(condition),
        }
    }

    /// Of an element's first lane.
    pub fn address(&self, element: &Expr) -> String {
        let [array, index] = [&element.operands[0], &element.operands[1]];
        // Adding the terms to the pointer one by one would not wrap round as their sum does.
        match index.kind {
            ExprKind::Binary(_) => format!("&{}", self.scalar(element)),
            _ => format!("{} + {}", self.scalar(array), self.scalar(index)),
        }
    }

    /// The value that `target operator= value` stores. `++` has no value.
    pub fn updated(&self, target: &Expr, operator: &str, value: Option<&Expr>) -> String {
        let own = number(&target.ty);
        let common = match value {
            Some(value) if !matches!(operator, "<<" | ">>") => own.common(number(&value.ty)),
            _ => own.promoted(),
        };
        let right = value.map_or("1".into(), |value| {
            let text = if matches!(operator, "<<" | ">>") {
                self.vector(value, common)
            } else {
                self.operand(value, common)
            };
            if binds_loosely(value) { format!("({text})") } else { text }
        });
        converted(format!("{} {operator} {right}", self.vector(target, common)), common, own)
    }
}

fn binds_loosely(expr: &Expr) -> bool {
    matches!(expr.kind, ExprKind::Binary(_) | ExprKind::Select)
}

fn converted(text: String, from: Number, to: Number) -> String {
    if from == to { text } else { format!("convert_{}({text})", vector_type(to)) }
}
