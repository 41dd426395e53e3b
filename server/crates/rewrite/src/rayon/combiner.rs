//! How each thread's share of a reduction starts, and how the shares are put together.

use looplens_depend::{Hazard, Pick, Reduction};
use looplens_ir::syntax::rust::{Coercion, TypeShape};
use looplens_ir::{BinaryOp, Expr, Name, ReductionOp, ValueType};

use super::code::tight;
use super::rust_loop::RustLoop;
use super::wrapping::{self, WRAPPING, Wrapped};
use crate::fix::{Refusal, refuse};

pub struct Combiner {
    pub op: ReductionOp,
    shape: TypeShape,
    wraps: bool,
    /// The loop takes a minimum or a maximum by comparing, which treats NaN unlike `f64::max`.
    compares: bool,
    /// Of two values that compare equal, as the two zeros do, it keeps the later.
    pub keeps_last: bool,
    /// Shares could overflow, and are made to wrap.
    pub wrapped: Option<Wrapped>,
}

/// The reductions whose shares, put together in order, give the serial result in spite of their hazards.
pub fn exact(rust_loop: &RustLoop) -> Vec<Name> {
    let is_exact = |reduction: &&Reduction| match &reduction.extremum {
        Some(extremum) => matches!(extremum.pick, Pick::First | Pick::Last | Pick::Number),
        None => {
            wrapping::is_count(rust_loop, reduction) || wrapping::of(rust_loop, reduction).is_some()
        }
    };
    rust_loop.plan.reductions.iter().filter(is_exact).map(|it| it.name.clone()).collect()
}

impl Combiner {
    /// `shape` is that of one value, or of the sequence that is appended to.
    pub fn of(
        rust_loop: &RustLoop,
        reduction: &Reduction,
        shape: &TypeShape,
    ) -> Result<Self, Refusal> {
        let values = wrapping::assignments(rust_loop, reduction).into_iter();
        let operations = Vec::from_iter(values.filter_map(|(_, value)| match value {
            Expr::Binary(op, ty, ..) => Some((*op, ty)),
            _ => None,
        }));
        let wrapped = wrapping::of(rust_loop, reduction);
        let wraps = operations.iter().any(|(_, ty)| matches!(ty, ValueType::Int(int) if int.wraps));
        let is_unsigned = matches!(reduction.ty, ValueType::Int(int) if !int.signed);
        let name = &reduction.name;
        let subtracts = operations.iter().any(|(op, _)| *op == BinaryOp::Subtract);
        if is_unsigned && subtracts && !wraps && wrapped.is_none() {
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
        let keeps_last = reduction.extremum.as_ref().is_some_and(|it| it.pick == Pick::Last)
            && (reduction.has(Hazard::Zeros) || reduction.has(Hazard::Start));
        Ok(Self { op: reduction.op, shape: shape.clone(), wraps, compares, keeps_last, wrapped })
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
            // A share that starts from a zero would hand that on as the latest.
            (op, TypeShape::Float(name)) if self.keeps_last => {
                return Some(match (name, op == ReductionOp::Max) {
                    (Some(name), true) => format!("{name}::NEG_INFINITY"),
                    (Some(name), false) => format!("{name}::INFINITY"),
                    (None, true) => "-1.0 / 0.0".to_owned(),
                    (None, false) => "1.0 / 0.0".to_owned(),
                });
            }
            _ => return None,
        };
        Some(match self.wrapped {
            Some(Wrapped::Share(_)) => format!("{WRAPPING}({})", self.typed(number)),
            _ => self.typed(number),
        })
    }

    /// The same, with the type of a vector's numbers.
    pub fn typed_identity(&self) -> Option<String> {
        self.appended_type().map(|name| format!("Vec::<{name}>::new()")).or_else(|| self.identity())
    }

    /// [`Self::typed_identity`] is a vector that does not say all that `push` needs to know.
    pub fn lacks_type(&self, has_open_type: bool, is_doubtful: bool) -> bool {
        let is_vec = matches!(self.shape, TypeShape::Sequence { .. });
        let is_needed = has_open_type || self.coercion().is_some_and(|it| it.spelling.is_none());
        is_vec && (is_doubtful || is_needed && self.appended_type().is_none())
    }

    fn appended_type(&self) -> Option<&str> {
        let TypeShape::Sequence { element, .. } = &self.shape else { return None };
        let (TypeShape::Int(name) | TypeShape::Float(name)) = &**element else { return None };
        name.as_deref()
    }

    /// An expression for two shares together.
    pub fn combined(&self, rust_loop: &RustLoop, left: &str, right: &str) -> String {
        let receiver = tight(left);
        match self.op {
            op if self.wrapped.is_some() => match self.plain_type() {
                Some(ty) => format!("{}({left}, {right})", wrapping::function(op, ty)),
                None => wrapping::of_any_type(rust_loop, op, left, right),
            },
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
                format!("{place} = {};", self.combined(rust_loop, place, share))
            }
            _ if self.wrapped.is_some() => {
                format!("{place} = {};", self.combined(rust_loop, place, &format!("{share}.0")))
            }
            _ if self.wraps => format!("{place} = {};", self.combined(rust_loop, place, share)),
            op => format!("{place} {}= {share};", &op.symbol()[..1]),
        }
    }

    fn comparison(&self) -> &'static str {
        match (self.op == ReductionOp::Min, self.keeps_last) {
            (true, false) => "<",
            (true, true) => "<=",
            (false, false) => ">",
            (false, true) => ">=",
        }
    }
}
