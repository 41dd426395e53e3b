//! How each thread's share of a reduction starts, and how the shares are put together.

use looplens_depend::Reduction;
use looplens_ir::syntax::rust::{Coercion, TypeShape};
use looplens_ir::{BinaryOp, Expr, Node, ReductionOp, Statement, ValueType};

use super::code::tight;
use super::rust_loop::RustLoop;
use crate::fix::{Refusal, refuse};

pub struct Combiner {
    pub op: ReductionOp,
    shape: TypeShape,
    wraps: bool,
    /// The loop takes a minimum or a maximum by comparing, which treats NaN unlike `f64::max`.
    compares: bool,
}

impl Combiner {
    /// `shape` is that of one value, or of the sequence that is appended to.
    pub fn of(
        rust_loop: &RustLoop,
        reduction: &Reduction,
        shape: &TypeShape,
    ) -> Result<Self, Refusal> {
        let mut operations = Vec::new();
        Node::walk_iteration(rust_loop.ir_loop, &mut |node| {
            if let Node::Statement(Statement::Assign {
                value: Expr::Binary(op, ty, ..),
                site,
                target,
            }) = node
                && reduction.updates.contains(&Some(*site))
                && reduction.accesses.contains(&Some(target.site))
            {
                operations.push((*op, ty));
            }
        });
        let wraps = operations.iter().any(|(_, ty)| matches!(ty, ValueType::Int(int) if int.wraps));
        let is_unsigned = matches!(reduction.ty, ValueType::Int(int) if !int.signed);
        let name = &reduction.name;
        if is_unsigned && !wraps && operations.iter().any(|(op, _)| *op == BinaryOp::Subtract) {
            return refuse(format!(
                "a thread's share of {name} would start at 0 and go below it. Sum what is taken away, and subtract that once"
            ));
        }
        let fits = match shape {
            TypeShape::Sequence { is_vec: true, .. } | TypeShape::String => {
                reduction.op == ReductionOp::Append
            }
            TypeShape::Int(_) | TypeShape::Float(_) | TypeShape::Bool => {
                reduction.op != ReductionOp::Append
            }
            _ => false,
        };
        if !fits {
            return refuse(format!(
                "{name} is not a number, a Vec or a String, so a thread cannot start its own"
            ));
        }
        let compares =
            !operations.iter().any(|(op, _)| matches!(op, BinaryOp::Min | BinaryOp::Max));
        Ok(Self { op: reduction.op, shape: shape.clone(), wraps, compares })
    }

    /// The name of the number's type, if plain `sum` and `product` combine it as the loop does.
    pub fn plain_type(&self) -> Option<&str> {
        match &self.shape {
            TypeShape::Int(name) | TypeShape::Float(name) if !self.wraps => name.as_deref(),
            _ => None,
        }
    }

    /// A number with its type, which a closure needs to know before it calls a method on it.
    pub fn typed(&self, number: &str) -> String {
        let is_bare =
            number.trim_start_matches('-').chars().all(|c| c.is_ascii_digit() || c == '.');
        match &self.shape {
            TypeShape::Int(Some(name)) | TypeShape::Float(Some(name))
                if is_bare && !number.ends_with('.') =>
            {
                format!("{number}_{name}")
            }
            _ => number.to_owned(),
        }
    }

    /// The value that changes nothing. An operation that has none here gives the same result
    /// however often a value is combined, so each share can start from the starting value.
    pub fn identity(&self) -> Option<String> {
        let number = match (self.op, &self.shape) {
            (ReductionOp::Append, TypeShape::String) => "String::new()",
            (ReductionOp::Append, _) => match self.coercion().and_then(|it| it.spelling.as_ref()) {
                Some(element) => return Some(format!("Vec::<{element}>::new()")),
                None => "Vec::new()",
            },
            (ReductionOp::BitXor, TypeShape::Bool) => "false",
            (ReductionOp::Sum, TypeShape::Float(_)) => "0.0",
            (ReductionOp::Product, TypeShape::Float(_)) => "1.0",
            (ReductionOp::Sum | ReductionOp::BitXor, _) => "0",
            (ReductionOp::Product, _) => "1",
            _ => return None,
        };
        Some(self.typed(number))
    }

    /// An expression for two shares together.
    pub fn combined(&self, left: &str, right: &str) -> String {
        let receiver = tight(left);
        match self.op {
            ReductionOp::Sum if self.wraps => format!("{receiver}.wrapping_add({right})"),
            ReductionOp::Product if self.wraps => format!("{receiver}.wrapping_mul({right})"),
            ReductionOp::Min | ReductionOp::Max if self.compares => {
                format!("if {right} {} {left} {{ {right} }} else {{ {left} }}", self.comparison())
            }
            ReductionOp::Min | ReductionOp::Max => {
                format!("{receiver}.{}({right})", self.op.symbol())
            }
            ReductionOp::Append if self.shape == TypeShape::String => format!("{left} + &{right}"),
            ReductionOp::Append => format!("{left}.into_iter().chain({right}).collect()"),
            op => format!("{left} {} {right}", op.symbol()),
        }
    }

    pub fn coercion(&self) -> Option<&Coercion> {
        if let TypeShape::Sequence { coercion, .. } = &self.shape {
            coercion.as_ref()
        } else {
            None
        }
    }

    pub fn appends_numbers(&self) -> bool {
        matches!(&self.shape, TypeShape::Sequence { element, .. }
            if matches!(**element, TypeShape::Int(_) | TypeShape::Float(_) | TypeShape::Bool))
    }

    /// The pattern that binds a share for [`Self::merge`].
    pub fn binding(&self, share: &str) -> String {
        let is_vec = self.op == ReductionOp::Append && self.shape != TypeShape::String;
        if is_vec { format!("mut {share}") } else { share.to_owned() }
    }

    /// A statement that adds a share to the place.
    pub fn merge(&self, rust_loop: &RustLoop, place: &str, share: &str) -> String {
        match self.op {
            ReductionOp::Append if self.shape == TypeShape::String => {
                format!("{}.push_str(&{share});", tight(place))
            }
            // Unlike `extend`, this tells the share's type.
            ReductionOp::Append => format!("{}.append(&mut {share});", tight(place)),
            ReductionOp::Min | ReductionOp::Max if self.compares => {
                format!(
                    "if {share} {} {place} {}",
                    self.comparison(),
                    rust_loop.braced(&[format!("{place} = {share};")])
                )
            }
            ReductionOp::Min | ReductionOp::Max => {
                format!("{place} = {};", self.combined(place, share))
            }
            _ if self.wraps => format!("{place} = {};", self.combined(place, share)),
            op => format!("{place} {}= {share};", &op.symbol()[..1]),
        }
    }

    fn comparison(&self) -> &'static str {
        if self.op == ReductionOp::Min { "<" } else { ">" }
    }
}
